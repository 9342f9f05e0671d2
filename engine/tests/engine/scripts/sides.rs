//! The two databases that a script runs on. Each opens its file at its first statement.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rusqlite::types::ValueRef as TheirValue;
use shakedown_engine::{Connection, Database, ValueRef};

/// All that can be seen of one statement.
#[derive(Clone, Default)]
pub struct Outcome {
    pub columns: Vec<String>,
    /// Each value is written so that its type shows.
    pub rows: Vec<String>,
    error: Option<(i32, String)>,
    state: String,
}

impl Outcome {
    /// Which rows come before an error depends on the plan, so those aren't compared.
    pub fn into_parts(mut self) -> [(&'static str, String); 4] {
        if self.error.is_some() {
            (self.columns, self.rows) = Default::default();
        }
        [
            ("error", format!("{:?}", self.error)),
            ("columns", format!("{:?}", self.columns)),
            ("rows", self.rows.join("\n              ")),
            ("state", self.state),
        ]
    }
}

fn state(changes: u64, last_insert_rowid: i64, autocommit: bool) -> String {
    format!("changes {changes}, last rowid {last_insert_rowid}, autocommit {autocommit}")
}

fn show<'a>(row: impl Iterator<Item = ValueRef<'a>>) -> String {
    let values = row.map(|value| match value {
        ValueRef::Null => "NULL".to_owned(),
        ValueRef::Integer(integer) => integer.to_string(),
        ValueRef::Real(real) => format!("{real:?}"),
        ValueRef::Text(text) => format!("'{}'", text.escape_ascii()),
        ValueRef::Blob(blob) => format!("blob'{}'", blob.escape_ascii()),
    });
    values.collect::<Vec<_>>().join(" | ")
}

pub struct Engine {
    path: PathBuf,
    connections: BTreeMap<usize, Connection>,
    database: Option<Database>,
}

impl Engine {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), connections: BTreeMap::new(), database: None }
    }

    pub fn run(&mut self, number: usize, sql: &str) -> Outcome {
        let database = self.database.get_or_insert_with(|| Database::open(&self.path).unwrap());
        let connection = self.connections.entry(number).or_insert_with(|| {
            let connection = database.connect().unwrap();
            connection.execute_batch("PRAGMA synchronous = OFF").unwrap();
            connection
        });
        let sql = &sql.replace("$FILE", &self.path.to_string_lossy());
        let mut outcome = Outcome::default();
        let mut run = || {
            let mut statement = connection.prepare(sql)?;
            while let Some(row) = statement.step()? {
                outcome.rows.push(show(row.values().iter().map(|value| value.as_ref())));
            }
            outcome.columns = statement.column_names().to_vec();
            Ok::<_, shakedown_engine::Error>(())
        };
        outcome.error = run().err().map(|error| (error.code() as i32, error.message().to_owned()));
        outcome.state =
            state(connection.changes(), connection.last_insert_rowid(), connection.is_autocommit());
        outcome
    }
}

pub struct Reference {
    path: PathBuf,
    connections: BTreeMap<usize, rusqlite::Connection>,
    /// The connection that is known to have the newest schema.
    last_ready: Option<usize>,
}

impl Reference {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), connections: BTreeMap::new(), last_ready: None }
    }

    pub fn run(&mut self, number: usize, sql: &str) -> Outcome {
        let connection = self.connections.entry(number).or_insert_with(|| {
            let connection = rusqlite::Connection::open(&self.path).unwrap();
            let settings =
                "PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF; PRAGMA busy_timeout = 0";
            connection.execute_batch(settings).unwrap();
            connection
        });
        let sql = &sql.replace("$FILE", &self.path.to_string_lossy());
        // Entering WAL mode fixes the page size, so it waits until a script has had its say on that.
        let is_ready = self.last_ready == Some(number);
        if !is_ready
            && connection.is_autocommit()
            && !sql.to_ascii_uppercase().starts_with("PRAGMA")
        {
            // Unlike the engine, SQLite compiles against the schema that it last read.
            connection
                .execute_batch(
                    "PRAGMA main.journal_mode = WAL; SELECT 1 FROM sqlite_schema LIMIT 0",
                )
                .unwrap();
            self.last_ready = Some(number);
        } else if !is_ready {
            self.last_ready = None;
        }
        let (mut outcome, last_rowid) = (Outcome::default(), connection.last_insert_rowid());
        outcome.error =
            run_on_sqlite(connection, sql, &mut outcome).err().map(|error| match error {
                rusqlite::Error::SqliteFailure(code, message) => {
                    (code.extended_code.get() & 0xff, message.unwrap_or_default())
                }
                rusqlite::Error::SqlInputError { error, msg, .. } => {
                    (error.extended_code.get() & 0xff, msg)
                }
                other => (-1, other.to_string()),
            });
        // SQLite's VACUUM leaves the rowid of the last view or trigger that it has copied.
        if sql.starts_with("VACUUM") {
            // SAFETY: the connection is open.
            unsafe {
                rusqlite::ffi::sqlite3_set_last_insert_rowid(connection.handle(), last_rowid)
            };
        }
        outcome.state =
            state(connection.changes(), connection.last_insert_rowid(), connection.is_autocommit());
        outcome
    }
}

fn run_on_sqlite(
    connection: &rusqlite::Connection,
    sql: &str,
    outcome: &mut Outcome,
) -> rusqlite::Result<()> {
    let mut statement = connection.prepare(sql)?;
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        let values =
            (0..row.as_ref().column_count()).map(|column| match row.get_ref_unwrap(column) {
                TheirValue::Null => ValueRef::Null,
                TheirValue::Integer(integer) => ValueRef::Integer(integer),
                TheirValue::Real(real) => ValueRef::Real(real),
                TheirValue::Text(text) => ValueRef::Text(text),
                TheirValue::Blob(blob) => ValueRef::Blob(blob),
            });
        outcome.rows.push(show(values));
    }
    drop(rows);
    outcome.columns = statement.column_names().map(String::from).collect();
    Ok(())
}
