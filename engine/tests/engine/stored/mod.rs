//! What each version has stored must keep working.
//!
//! A folder of `tests/stored/` has the files that one version wrote. They are never changed: when a
//! format grows, [`make`] adds a folder for that version.
//!
//! | File | What it is |
//! |---|---|
//! | `source.db`, `source.db-wal` | A database as a crash left it, with a full change log and a replication log. |
//! | `changes.txt` | The records of its change log, as that version read them. |
//! | `replica.db` | A replica that is behind it. |
//! | `stream` | A snapshot of the replica's age, and then the rest of the replication log. |
//! | `narrow.db` | A database with a change log of five columns, named `audit`. |
//! | `shell/` | Files that the version's shell made, for the shell's tests. |

mod make;

use std::fs;
use std::path::{Path, PathBuf};

use shakedown_engine::capture::{Change, DEFAULT_LOG, Image};
use shakedown_engine::replication::{Replica, Source};
use shakedown_engine::{Connection, Database, OpenOptions, Value};
use tempfile::TempDir;

use super::content::{content, values};
use super::pair::ask_sqlite;

fn versions_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored")
}

/// A scratch copy of one version's files.
struct Stored(TempDir);

impl Stored {
    fn every_version() -> Vec<Self> {
        let copy = |version: PathBuf| {
            let stored = Self(TempDir::new().unwrap());
            for file in version.read_dir().unwrap().map(Result::unwrap) {
                if file.path().is_file() {
                    fs::copy(file.path(), stored.0.path().join(file.file_name())).unwrap();
                }
            }
            stored
        };
        let folders = versions_folder().read_dir().unwrap();
        let versions: Vec<_> = folders.map(|folder| copy(folder.unwrap().path())).collect();
        assert!(!versions.is_empty());
        versions
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn open(&self, name: &str) -> Database {
        Database::open(self.path(name)).unwrap()
    }

    fn connect(&self, name: &str) -> Connection {
        self.open(name).connect().unwrap()
    }

    fn ask_sqlite(&self, name: &str, sql: &str) -> Vec<Value> {
        ask_sqlite(&rusqlite::Connection::open(self.path(name)).unwrap(), sql, &[]).unwrap()
    }
}

/// A line for each record of a change log.
fn changes(connection: &Connection, log: &str, after: i64) -> Vec<String> {
    let shown = |image: Option<Image>| image.map_or("-".to_owned(), |image| image.to_string());
    let mut lines = Vec::new();
    for transaction in connection.captured_changes(log, after).unwrap().map(Result::unwrap) {
        for record in transaction.records {
            let change = match record.change {
                Change::Row { table, key, before, after, .. } => {
                    let key = key.as_ref().to_text();
                    format!("{table} {} {} {}", key.escape_ascii(), shown(before), shown(after))
                }
                Change::Schema { name, sql, .. } => format!("{name} {}", sql.escape_default()),
                other => panic!("{other:?}"),
            };
            let (first, operation) = (transaction.id.unwrap_or(0), record.operation as i64);
            lines.push(format!("{} {first} {operation} {change}", record.id));
        }
    }
    lines
}

#[test]
fn a_database_and_its_wal_read_as_sqlite_reads_them() {
    for stored in Stored::every_version() {
        let read = |name| {
            let database = OpenOptions::new().read_only(true).open(stored.path(name)).unwrap();
            content(&database.connect().unwrap())
        };
        fs::copy(stored.path("source.db"), stored.path("without-wal.db")).unwrap();
        let whole = read("source.db");
        assert_ne!(whole, read("without-wal.db"));
        assert!(whole.contains(&("PRAGMA integrity_check".to_owned(), vec!["ok".into()])));
        for (query, rows) in whole {
            assert_eq!(rows, stored.ask_sqlite("source.db", &query), "{query}");
        }
    }
}

#[test]
fn change_logs_read_as_they_did() {
    for stored in Stored::every_version() {
        let expected = fs::read_to_string(stored.path("changes.txt")).unwrap();
        let expected: Vec<_> = expected.lines().collect();
        assert_eq!(changes(&stored.connect("source.db"), DEFAULT_LOG, 0), expected);

        let narrow = stored.connect("narrow.db");
        let widen = "PRAGMA unstable_capture_data_changes_conn('after,audit')";
        narrow.execute_batch(&format!("{widen}; INSERT INTO t VALUES ('c')")).unwrap();
        let expected =
            ["2 0 1 t 2 - -", "3 0 0 t 1 - -", "4 0 -1 t 2 - -", r#"5 5 1 t 2 - {"a":"c"}"#];
        assert_eq!(changes(&narrow, "audit", 1), expected);
    }
}

#[test]
fn a_change_log_rebuilds_its_database() {
    for stored in Stored::every_version() {
        let (source, mut rebuilt) = (stored.connect("source.db"), stored.connect("rebuilt.db"));
        rebuilt.rebuild_from(&source, DEFAULT_LOG).unwrap();
        let logged = |connection| {
            let mut all = content(connection);
            all.retain(|(query, _)| {
                !query.starts_with("PRAGMA") && !query.contains("sqlite_sequence")
            });
            all
        };
        assert_eq!(logged(&rebuilt), logged(&source));
    }
}

#[test]
fn a_stream_makes_a_replica_and_brings_an_old_one_up_to_date() {
    for stored in Stored::every_version() {
        let expected = content(&stored.connect("source.db"));
        for name in ["new.db", "replica.db"] {
            let mut replica = Replica::new(stored.connect(name));
            assert_ne!(content(replica.connection()), expected);
            replica.apply_stream(fs::File::open(stored.path("stream")).unwrap()).unwrap();
            assert_eq!(content(replica.connection()), expected, "{name}");
        }
    }
}

#[test]
fn a_source_goes_on_logging_and_its_old_replica_follows() {
    for stored in Stored::every_version() {
        let database = stored.open("source.db");
        let connection = database.connect().unwrap();
        let before = changes(&connection, DEFAULT_LOG, 0).len();
        let capture = "PRAGMA unstable_capture_data_changes_conn('full')";
        connection.execute_batch(&format!("{capture}; INSERT INTO memo VALUES (1)")).unwrap();
        assert_eq!(changes(&connection, DEFAULT_LOG, 0).len(), before + 1);

        let mut source = Source::new(&database).unwrap();
        let mut replica = Replica::new(stored.connect("replica.db"));
        assert_eq!(replica.catch_up(&mut source), source.position());
        assert_eq!(content(replica.connection()), content(&connection));
        let count = values(&connection, "SELECT count(*) FROM memo");
        drop((database, connection, source, replica));
        for name in ["source.db", "replica.db"] {
            assert_eq!(stored.ask_sqlite(name, "PRAGMA integrity_check"), ["ok".into()]);
            assert_eq!(stored.ask_sqlite(name, "SELECT count(*) FROM memo"), count);
        }
    }
}
