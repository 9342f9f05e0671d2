//! `.import`: a file of separated values into a table.

use crate::failure::{Outcome, warn};
use crate::files::file_name;
use crate::format::Format;
use crate::literal::quote_name;
use crate::records::Records;
use crate::schema::given_columns;
use crate::words::number;
use shakedown_engine::{Connection, ErrorCode, Value};

struct Request<'a> {
    path: &'a str,
    table: &'a str,
    delimiter: u8,
    skipped_records: usize,
}

impl<'a> Request<'a> {
    fn parse(arguments: &[&'a str], format: &Format) -> Outcome<Self> {
        let (mut names, mut csv, mut skipped_records) = (Vec::new(), false, 0);
        let mut arguments = arguments.iter().copied();
        while let Some(argument) = arguments.next() {
            match argument {
                "--csv" | "-csv" => csv = true,
                "--skip" | "-skip" => {
                    skipped_records = number(arguments.next().unwrap_or_default())?
                }
                _ if argument.starts_with('-') => {
                    return Err(format!("unknown option: {argument}").into());
                }
                _ => names.push(argument),
            }
        }
        let [path, table] = names[..] else {
            return Err("expected a file and a table; put a name with spaces in quotes"
                .to_owned()
                .into());
        };
        file_name(path)?;
        if !csv && !matches!(&*format.row_separator, "\n" | "\r\n" | "\r") {
            return Err("not supported: importing rows that don't end with a line's end"
                .to_owned()
                .into());
        }
        let delimiter = match format.column_separator.as_bytes() {
            _ if csv => b',',
            b"|" if path.to_ascii_lowercase().ends_with(".csv") => b',',
            b"|" if path.to_ascii_lowercase().ends_with(".tsv") => b'\t',
            [delimiter] if !b"\"\r\n".contains(delimiter) => *delimiter,
            _ => {
                return Err("the separator must be one ASCII character, and no quote or line end"
                    .to_owned()
                    .into());
            }
        };
        Ok(Self { path, table, delimiter, skipped_records })
    }
}

/// Returns whether every record went in as it was. After an error, none has.
pub fn import(connection: &Connection, arguments: &[&str], format: &Format) -> Outcome<bool> {
    let request = Request::parse(arguments, format)?;
    let mut records = Records::open(request.path, request.delimiter)?;
    let owns_transaction = connection.is_autocommit();
    connection.execute_batch("SAVEPOINT import")?;
    let outcome = load(connection, &request, &mut records).and_then(|clean| {
        connection.execute_batch("RELEASE import")?;
        Ok(clean)
    });
    if outcome.is_err() && !connection.is_autocommit() {
        connection.execute_batch(if owns_transaction {
            "ROLLBACK"
        } else {
            "ROLLBACK TO import; RELEASE import"
        })?;
    }
    outcome
}

fn load(
    connection: &Connection,
    request: &Request<'_>,
    records: &mut Records<'_>,
) -> Outcome<bool> {
    for _ in 0..request.skipped_records {
        if !records.advance()? {
            break;
        }
    }
    let table = quote_name(request.table);
    let width = match connection.prepare(&format!("SELECT * FROM {table}")) {
        Ok(_) => given_columns(connection, request.table)?.len(),
        Err(error) if error.message().starts_with("no such table") => {
            create_table(connection, &table, records)?
        }
        Err(error) => return Err(error.into()),
    };
    let mut insert = connection
        .prepare(&format!("INSERT INTO {table} VALUES({})", vec!["?"; width].join(",")))?;
    let (mut clean, mut has_met_blank_row) = (true, false);
    while records.advance()? {
        let found = records.fields.len();
        if found == 0 || (found == 1 && width > 1 && records.fields[0].trim().is_empty()) {
            continue;
        }
        let is_blank = width > 1 && records.fields.iter().all(String::is_empty);
        if is_blank && !std::mem::replace(&mut has_met_blank_row, true) {
            warn(&records.locate("warning: a row of nothing but separators is imported too"));
        }
        if found != width {
            let remedy =
                if found < width { "filling the rest with NULL" } else { "extras ignored" };
            warn(
                &records.locate(&format!("expected {width} columns but found {found} - {remedy}")),
            );
            clean = false;
        }
        for index in 0..width {
            let field = records.fields.get(index);
            insert.bind(index + 1, field.map_or(Value::Null, |field| field.as_str().into()))?;
        }
        if let Err(error) = insert.step() {
            let message = records.locate(&format!("INSERT failed: {error}"));
            if connection.is_autocommit()
                || !matches!(error.code(), ErrorCode::Constraint | ErrorCode::Mismatch)
            {
                return Err(message.into());
            }
            warn(&message);
            clean = false;
        }
        insert.reset();
    }
    Ok(clean)
}

/// Makes a table of TEXT columns that the next record names, and returns their number.
fn create_table(connection: &Connection, table: &str, records: &mut Records<'_>) -> Outcome<usize> {
    loop {
        if !records.advance()? {
            return Err(format!("{}: empty file", records.path).into());
        }
        if !records.fields.is_empty() {
            break;
        }
    }
    let header = &records.fields;
    if header.len() == 1
        && let Some(other) = header[0].chars().find(|character| ",;\t|".contains(*character))
    {
        let problem = format!(
            "the header is one column with {other:?} in it: \
             set that with .separator, or create the table first"
        );
        return Err(records.locate(&problem).into());
    }
    if let Some(doubt) = doubt_about(header) {
        warn(&records.locate(&doubt));
    }
    let names: Vec<_> =
        header.iter().map(|name| if name.is_empty() { "?" } else { name.as_str() }).collect();
    let definition = |(name, position): (&&str, usize)| {
        let is_repeated = names.iter().filter(|other| other.eq_ignore_ascii_case(name)).count() > 1;
        let suffix = if is_repeated { format!("_{position}") } else { String::new() };
        format!("{} TEXT", quote_name(&format!("{name}{suffix}")))
    };
    let columns: Vec<_> = names.iter().zip(1..).map(definition).collect();
    connection.execute_batch(&format!("CREATE TABLE {table}({})", columns.join(", ")))?;
    Ok(columns.len())
}

/// What suggests that the file isn't laid out as it has been taken to be.
fn doubt_about(header: &[String]) -> Option<String> {
    header.iter().zip(1..).find_map(|(name, position)| match name.trim() {
        "" => Some(format!(
            "warning: column {position} has no name; if the header is further down, give --skip"
        )),
        trimmed if trimmed != name => {
            Some(format!("warning: spaces are kept in names and values, as in {name:?}"))
        }
        _ => None,
    })
}
