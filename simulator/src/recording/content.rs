//! What a database holds, whatever its pages look like.
//!
//! A table is kept as the sum of its rows' hashes, so that neither order nor size matters. Its rows
//! are kept only on request. The schema and the header count as two more tables.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, Result};
use xxhash_rust::xxh3::Xxh3Default;

use crate::sql::{quote_name, tokens};
use crate::value::{Row, Value};

/// No table of a user's can have these names.
pub(crate) const SCHEMA: &str = "sqlite_schema";
pub(crate) const HEADER: &str = "sqlite_header";

pub(crate) const COUNTERS: &str = "sqlite_sequence";

/// Statistics and counters are upkeep.
const OBJECTS: &str = "SELECT type, name, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'";
const HEADER_FIELDS: [&str; 2] = ["application_id", "user_version"];

/// An empty database has none of the tables, and so equals one that is missing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Content(pub BTreeMap<String, Table>);

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub count: u64,
    pub hash: u128,
    pub rows: Option<Rows>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rows {
    pub columns: Vec<String>,
    /// The places of its AUTOINCREMENT key, and of the columns that refer to such keys.
    pub numbered: BTreeSet<usize>,
    pub rows: Vec<Row>,
}

impl Table {
    pub fn equals(&self, other: &Self) -> bool {
        (self.count, self.hash) == (other.count, other.hash)
    }

    fn of(columns: &[&str], rows: Vec<Row>) -> Self {
        let mut table = Self::default();
        rows.iter().for_each(|row| table.add(row));
        let columns = columns.iter().map(|&it| it.to_owned()).collect();
        Self { rows: Some(Rows { columns, rows, ..Rows::default() }), ..table }
    }

    fn add(&mut self, row: &[Value]) {
        let mut hasher = Xxh3Default::new();
        row.hash(&mut hasher);
        (self.count, self.hash) = (self.count + 1, self.hash.wrapping_add(hasher.digest128()));
    }
}

impl Content {
    /// Keeps the rows of the tables that `keeps` names.
    pub fn read(database: &Connection, keeps: &dyn Fn(&str) -> bool) -> Result<Self> {
        let mut objects = Vec::new();
        each_row(database, OBJECTS, |row| objects.push(row.to_vec()))?;
        let text = |row: &Row, column: usize| row[column].as_str().unwrap_or_default().to_owned();
        let tables = objects.iter().filter(|row| text(row, 0) == "table");
        let tables = BTreeMap::from_iter(tables.map(|row| (text(row, 1), text(row, 2))));
        let mut content = Self::default();
        // What a full-text index keeps in its own tables follows the history of its writes.
        let mut shadows = BTreeSet::new();
        for (name, _) in tables.iter().filter(|it| is_virtual(it.1)) {
            match read_table(database, name, &tables, keeps(name)) {
                Ok(table) => {
                    content.0.insert(name.clone(), table);
                    shadows.extend(shadows_of(database, name)?);
                }
                // Its module is the program's own, or it stores no text.
                Err(error) if error.sqlite_error_code() != Some(ErrorCode::DatabaseCorrupt) => {}
                Err(error) => return Err(error),
            }
        }
        for (name, _) in tables.iter().filter(|it| !is_virtual(it.1) && !shadows.contains(it.0)) {
            content.0.insert(name.clone(), read_table(database, name, &tables, keeps(name))?);
        }
        let mut header = Vec::new();
        for field in HEADER_FIELDS {
            let value = database.pragma_query_value(None, field, |row| row.get(0))?;
            header.extend((value != 0).then(|| vec![Value::text(field), Value::Integer(value)]));
        }
        let own =
            [(SCHEMA, &["type", "name", "sql"][..], objects), (HEADER, &["name", "value"], header)];
        for (name, columns, rows) in own.into_iter().filter(|it| !it.2.is_empty()) {
            content.0.insert(name.to_owned(), Table::of(columns, rows));
        }
        Ok(content)
    }

    /// A hash of the schema, the header and the AUTOINCREMENT counters, which are quick to read.
    pub fn outline(database: &Connection) -> Result<u128> {
        let mut outline = Table::default();
        let header = HEADER_FIELDS.map(|field| format!("SELECT '{field}', * FROM pragma_{field}"));
        let has_counters = database.table_exists(None, COUNTERS)?;
        let counters = has_counters.then(|| format!("SELECT * FROM {COUNTERS}"));
        for sql in [OBJECTS.to_owned()].into_iter().chain(header).chain(counters) {
            each_row(database, &sql, |row| outline.add(row))?;
        }
        Ok(outline.hash)
    }

    /// None if there is no such table.
    pub fn count(&self, table: &str) -> Option<u64> {
        self.0.get(table).map(|it| it.count)
    }

    /// The names of the tables that differ.
    pub fn differing<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        let differs = |name: &&String| match (self.0.get(*name), other.0.get(*name)) {
            (Some(one), Some(other)) => !one.equals(other),
            _ => true,
        };
        self.0.keys().chain(other.0.keys()).filter(differs).map(String::as_str).collect()
    }

    /// Equal for equal contents.
    pub fn hash(&self) -> u64 {
        let mut hasher = Xxh3Default::new();
        self.0.iter().for_each(|(name, table)| (name, table.count, table.hash).hash(&mut hasher));
        hasher.finish()
    }
}

fn is_virtual(sql: &str) -> bool {
    tokens(sql).nth(1).is_some_and(|word| word.is("VIRTUAL"))
}

fn shadows_of(database: &Connection, table: &str) -> Result<Vec<String>> {
    let sql =
        "SELECT name FROM pragma_table_list WHERE type = 'shadow' AND instr(name, ?1 || '_') = 1";
    database.prepare(sql)?.query_map([table], |row| row.get(0))?.collect()
}

fn read_table(
    database: &Connection,
    name: &str,
    definitions: &BTreeMap<String, String>,
    keeps_rows: bool,
) -> Result<Table> {
    let (mut table, mut rows) = (Table::default(), Vec::new());
    // A generated column may call a function of the program's own.
    let has_generated = tokens(&definitions[name]).any(|word| word.is("AS"));
    let mut columns = Vec::new();
    if keeps_rows || has_generated {
        let mut stored = database.prepare("SELECT name FROM pragma_table_info(?1)")?;
        columns =
            stored.query_map([name], |row| row.get::<_, String>(0))?.collect::<Result<_>>()?;
    }
    let listed = Vec::from_iter(columns.iter().map(|it| quote_name(it))).join(", ");
    let listed = if has_generated { &listed } else { "*" };
    each_row(database, &format!("SELECT {listed} FROM {} NOT INDEXED", quote_name(name)), |row| {
        table.add(row);
        rows.extend(keeps_rows.then(|| row.to_vec()));
    })?;
    if keeps_rows {
        let numbered = numbered_columns(database, name, definitions)?;
        let numbered = (0..columns.len()).filter(|&it| numbered.contains(&columns[it])).collect();
        table.rows = Some(Rows { columns, numbered, rows });
    }
    Ok(table)
}

fn numbered_columns(
    database: &Connection,
    name: &str,
    definitions: &BTreeMap<String, String>,
) -> Result<Vec<String>> {
    let is_numbered = |table: &str| {
        let found = definitions.iter().find(|it| it.0.eq_ignore_ascii_case(table));
        found.is_some_and(|(_, sql)| tokens(sql).any(|word| word.is("AUTOINCREMENT")))
    };
    let sql = "SELECT name, ?1 FROM pragma_table_info(?1) WHERE pk
        UNION ALL SELECT \"from\", \"table\" FROM pragma_foreign_key_list(?1) AS key
        WHERE \"to\" IS NULL OR \"to\" IN (SELECT name FROM pragma_table_info(key.\"table\") WHERE pk)";
    let mut keys = database.prepare(sql)?;
    let keys = keys.query_map([name], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))?;
    let keys = keys.collect::<Result<Vec<(String, _)>>>()?;
    Ok(keys.into_iter().filter(|(_, table)| is_numbered(table)).map(|it| it.0).collect())
}

pub(crate) fn each_row(
    database: &Connection,
    sql: &str,
    mut take: impl FnMut(&[Value]),
) -> Result<()> {
    let mut statement = database.prepare(sql)?;
    let width = statement.column_count();
    let (mut rows, mut values) = (statement.raw_query(), Vec::new());
    while let Some(row) = rows.next()? {
        values.clear();
        for column in 0..width {
            values.push(match row.get_ref(column)? {
                ValueRef::Null => Value::Null,
                ValueRef::Integer(integer) => Value::Integer(integer),
                ValueRef::Real(real) => Value::Real(real),
                ValueRef::Text(text) => Value::Text(text.to_vec()),
                ValueRef::Blob(blob) => Value::Blob(blob.to_vec()),
            });
        }
        take(&values);
    }
    Ok(())
}
