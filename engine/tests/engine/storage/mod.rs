//! Real files, real threads and real processes, with real SQLite as the judge.

mod attached;
mod backups;
mod files;
mod journals;
mod names;
mod processes;
mod sharing;
mod threads;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use shakedown_engine::io::{Access, File, Io, OsIo};
use shakedown_engine::{Connection, Database, ErrorCode, Result};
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

/// A database that SQLite has made, with one row in `t(x)`.
fn table_in(journal_mode: &str) -> Folder {
    let folder = Folder::new();
    let sql = format!(
        "PRAGMA journal_mode = {journal_mode}; CREATE TABLE t(x); INSERT INTO t VALUES (1)"
    );
    folder.sqlite().execute_batch(&sql).unwrap();
    folder
}

#[track_caller]
fn assert_busy(connection: &Connection, sql: &str) {
    assert_eq!(connection.execute_batch(sql).map_err(|it| it.code()), Err(ErrorCode::Busy));
}

/// The real files, for a user who may only read them. Modes would not stop root.
struct Unprivileged;

fn forbidden<T>() -> io::Result<T> {
    Err(io::ErrorKind::PermissionDenied.into())
}

impl Io for Unprivileged {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        if access == Access::Read { OsIo.open(path, access) } else { forbidden() }
    }

    fn open_temporary(&self) -> io::Result<Box<dyn File>> {
        OsIo.open_temporary()
    }

    fn remove(&self, _: &Path) -> io::Result<()> {
        forbidden()
    }

    fn rename(&self, _: &Path, _: &Path) -> io::Result<()> {
        forbidden()
    }

    fn sync_directory(&self, path: &Path) -> io::Result<()> {
        OsIo.sync_directory(path)
    }

    fn shares_memory(&self) -> bool {
        true
    }

    fn now(&self) -> SystemTime {
        OsIo.now()
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        OsIo.fill_random(buffer);
    }

    fn sleep(&self, duration: Duration) {
        OsIo.sleep(duration);
    }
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
