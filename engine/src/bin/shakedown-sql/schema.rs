//! `.tables`, `.indexes` and `.schema`.

use crate::failure::Outcome;
use crate::literal::quote_name;
use crate::output::Output;
use shakedown_engine::{Connection, split_statement};
use std::collections::BTreeMap;

/// A row of `sqlite_schema`.
pub struct Object {
    pub kind: String,
    pub name: String,
    /// `None` for the index behind a constraint.
    pub sql: Option<String>,
}

/// The objects whose own or whose table's name is LIKE one of the patterns, or all without any.
pub fn objects(connection: &Connection, patterns: &[&str]) -> Outcome<Vec<Object>> {
    let mut statement = connection.prepare(
        "SELECT rowid, type, name, sql FROM sqlite_schema WHERE tbl_name LIKE ?1 OR name LIKE ?1",
    )?;
    let mut objects = BTreeMap::<i64, _>::new();
    for pattern in if patterns.is_empty() { &["%"] } else { patterns } {
        let mut rows = statement.query([*pattern])?;
        while let Some(row) = rows.next()? {
            objects.insert(
                row.get(0)?,
                Object { kind: row.get(1)?, name: row.get(2)?, sql: row.get(3)? },
            );
        }
    }
    Ok(objects.into_values().collect())
}

impl Object {
    pub fn is_internal(&self) -> bool {
        self.name.get(..7).is_some_and(|prefix| prefix.eq_ignore_ascii_case("sqlite_"))
    }
}

/// `sql` with its semicolon, placed outside any comment that it ends in.
pub fn terminated(sql: &str) -> String {
    let mut candidates = [";", "\n;", "*/;"].into_iter().map(|ending| format!("{sql}{ending}"));
    candidates.find(|text| split_statement(text).is_some()).unwrap_or_else(|| format!("{sql};"))
}

pub fn tables(connection: &Connection, patterns: &[&str], output: &mut Output) -> Outcome {
    let wanted =
        |object: &Object| matches!(&*object.kind, "table" | "view") && !object.is_internal();
    print_names(objects(connection, patterns)?.into_iter().filter(wanted), output)
}

pub fn indexes(connection: &Connection, patterns: &[&str], output: &mut Output) -> Outcome {
    print_names(
        objects(connection, patterns)?.into_iter().filter(|object| object.kind == "index"),
        output,
    )
}

/// Prints names in sorted columns, as many as fit in 80 characters.
fn print_names(objects: impl Iterator<Item = Object>, output: &mut Output) -> Outcome {
    let mut names: Vec<_> = objects.map(|object| object.name).collect();
    names.sort_unstable();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let row_count = names.len().div_ceil((80 / (width + 2)).max(1));
    let padded = |name: &String| name.clone() + &" ".repeat(width - name.chars().count());
    (0..row_count).try_for_each(|row| {
        output
            .line(names[row..].iter().step_by(row_count).map(padded).collect::<Vec<_>>().join("  "))
    })
}

pub fn schema(connection: &Connection, patterns: &[&str], output: &mut Output) -> Outcome {
    for object in objects(connection, patterns)? {
        let Some(mut sql) = object.sql else { continue };
        if object.kind == "view"
            && let Ok(view) =
                connection.prepare(&format!("SELECT * FROM {}", quote_name(&object.name)))
        {
            let signature = format!("{}({})", object.name, view.column_names().join(","));
            sql += &format!("\n/* {} */", signature.replace("*/", "* /"));
        }
        output.line(terminated(&sql))?;
    }
    Ok(())
}

/// The quoted names of the columns that an INSERT gives values for, which generated ones are not.
pub fn given_columns(
    connection: &Connection,
    table: &str,
) -> shakedown_engine::Result<Vec<String>> {
    let mut columns = connection.prepare(&format!("PRAGMA table_info({})", quote_name(table)))?;
    columns.query_map((), |column| Ok(quote_name(&column.get::<String>("name")?)))?.collect()
}
