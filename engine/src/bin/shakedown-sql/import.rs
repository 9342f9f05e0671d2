//! `.import`: a file of separated values into a table.

use crate::failure::{Outcome, warn};
use crate::format::Format;
use crate::input::open_text;
use crate::interrupt;
use crate::literal::quote_name;
use crate::words::number;
use csv::{ReaderBuilder, StringRecord};
use shakedown_engine::{Connection, ErrorCode, Value};
use std::io::Read;
use std::path::Path;

/// Follows the file's content. It is a record of its own only if no quote was left open.
const END_MARK: &str = "\n\0";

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
        let delimiter = match format.column_separator.as_bytes() {
            _ if csv => b',',
            b"|" if path.to_ascii_lowercase().ends_with(".csv") => b',',
            b"|" if path.to_ascii_lowercase().ends_with(".tsv") => b'\t',
            [delimiter] => *delimiter,
            _ => return Err("the separator must be one ASCII character".to_owned().into()),
        };
        Ok(Self { path, table, delimiter, skipped_records })
    }
}

struct Records<'a> {
    path: &'a str,
    reader: csv::Reader<Box<dyn Read>>,
    current: StringRecord,
}

impl<'a> Records<'a> {
    fn open(request: &Request<'a>) -> Outcome<Self> {
        let source: Box<dyn Read> =
            Box::new(open_text(Path::new(request.path))?.chain(END_MARK.as_bytes()));
        let reader = ReaderBuilder::new()
            .delimiter(request.delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(source);
        Ok(Self { path: request.path, reader, current: StringRecord::new() })
    }

    /// `problem`, with the place of the current record.
    fn locate(&self, problem: &str) -> String {
        format!(
            "{}:{}: {problem}",
            self.path,
            self.current.position().map_or(1, csv::Position::line)
        )
    }

    /// Moves to the next record, if there is one.
    fn advance(&mut self) -> Outcome<bool> {
        interrupt::check()?;
        let found =
            self.reader.read_record(&mut self.current).map_err(|error| match error.kind() {
                csv::ErrorKind::Utf8 { .. } => self.locate("not UTF-8: save the file as UTF-8"),
                _ => format!("cannot read {}: {error}", self.path),
            })?;
        let problem = match self.current.as_slice() {
            text if !found || text == END_MARK.trim_start() => return Ok(false),
            text if text.ends_with(END_MARK) => "a quote is never closed",
            text if text.contains('\0') => {
                "NUL byte: the file is binary, or UTF-16 without a byte order mark"
            }
            _ => return Ok(true),
        };
        Err(self.locate(problem).into())
    }
}

/// Returns whether every record went in as it was. After an error, none has.
pub fn import(connection: &Connection, arguments: &[&str], format: &Format) -> Outcome<bool> {
    let request = Request::parse(arguments, format)?;
    let mut records = Records::open(&request)?;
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
        Ok(statement) => statement.column_names().len(),
        Err(error) if error.message().starts_with("no such table") => {
            create_table(connection, &table, records)?
        }
        Err(error) => return Err(error.into()),
    };
    let mut insert = connection
        .prepare(&format!("INSERT INTO {table} VALUES({})", vec!["?"; width].join(",")))?;
    let mut clean = true;
    while records.advance()? {
        let found = records.current.len();
        if found == 1 && width > 1 && records.current[0].trim().is_empty() {
            continue;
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
            let field = records.current.get(index);
            insert.bind(index + 1, field.map_or(Value::Null, |field| Value::Text(field.into())))?;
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
    if !records.advance()? {
        return Err(format!("{}: empty file", records.path).into());
    }
    let header = &records.current;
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
        header.iter().map(|name| if name.is_empty() { "?" } else { name }).collect();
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
fn doubt_about(header: &StringRecord) -> Option<String> {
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
