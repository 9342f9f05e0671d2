//! Real files, real threads and real processes, with real SQLite as the judge.

mod files;
mod names;
mod processes;
mod threads;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use shakedown_engine::{Connection, Database, Result};
use tempfile::TempDir;

/// A folder with room for one database.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn database(&self) -> PathBuf {
        self.file("test.db")
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn contents(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.0.path()).unwrap().map(|entry| entry.unwrap());
        entries
            .map(|entry| {
                (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
            })
            .collect()
    }

    /// The files as a kill would leave them now.
    fn copy(&self) -> Self {
        let copy = Self::new();
        for (name, bytes) in self.contents() {
            fs::write(copy.file(&name), bytes).unwrap();
        }
        copy
    }

    fn ours(&self) -> Connection {
        connect(&self.database()).unwrap()
    }

    fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.database()).unwrap()
    }
}

fn connect(path: &Path) -> Result<Connection> {
    Database::open(path)?.connect()
}

/// The one value that a query gives, as text.
trait Ask {
    fn ask(&self, sql: &str) -> String;

    fn assert_sound(&self) {
        assert_eq!(self.ask("PRAGMA integrity_check"), "ok");
    }
}

impl Ask for Connection {
    fn ask(&self, sql: &str) -> String {
        let text = |row: &shakedown_engine::Row<'_>| {
            row.get::<i64>(0).map(|number| number.to_string()).or_else(|_| row.get(0))
        };
        self.query_row(sql, (), text).unwrap()
    }
}

impl Ask for rusqlite::Connection {
    fn ask(&self, sql: &str) -> String {
        let text = |row: &rusqlite::Row<'_>| {
            row.get::<_, i64>(0).map(|number| number.to_string()).or_else(|_| row.get(0))
        };
        self.query_row(sql, (), text).unwrap()
    }
}
