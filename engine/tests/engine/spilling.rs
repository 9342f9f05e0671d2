//! Statements that hold more than their memory allows: they go on in scratch files, with the same
//! answers as SQLite's.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use shakedown_engine::io::{Access, File, Io, MemoryIo};
use shakedown_engine::{Connection, OpenOptions};

use crate::pair::{ask_engine, ask_sqlite};

/// Can refuse scratch files, which shows whether a statement needs one.
#[derive(Default)]
struct Watched {
    files: MemoryIo,
    refuses_scratch: AtomicBool,
}

impl Io for Watched {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        self.files.open(path, access)
    }

    fn open_temporary(&self) -> io::Result<Box<dyn File>> {
        if self.refuses_scratch.load(Relaxed) {
            return Err(ErrorKind::StorageFull.into());
        }
        self.files.open_temporary()
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.files.remove(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.files.rename(from, to)
    }

    fn sync_directory(&self, path: &Path) -> io::Result<()> {
        self.files.sync_directory(path)
    }

    fn now(&self) -> SystemTime {
        self.files.now()
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        self.files.fill_random(buffer);
    }

    fn sleep(&self, duration: Duration) {
        self.files.sleep(duration);
    }
}

/// 4,000 different words of 250 bytes, each of them twice, and a few NULLs.
const SETUP: &str = "
    CREATE TABLE t(id INTEGER PRIMARY KEY, word, number);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 8000)
    INSERT INTO t SELECT i, iif(i % 997, printf('%0250d', i * 7 % 4000), NULL), i * 7 % 4000 FROM n;
    CREATE TABLE indexed_words(word, id);
    INSERT INTO indexed_words SELECT word, id FROM t WHERE id % 3 = 0;
    CREATE INDEX by_word ON indexed_words(word, id);
    PRAGMA cache_size = 10";

const QUERIES: [&str; 13] = [
    "SELECT DISTINCT word FROM t",
    "SELECT count(DISTINCT word) FROM t",
    "SELECT id, word IN (SELECT word FROM t WHERE number % 8 AND word NOT NULL) FROM t",
    "SELECT id, word IN (SELECT word FROM t WHERE number % 8) FROM t",
    "SELECT id, (word, NULL) IN (SELECT word, id FROM t WHERE number % 8 AND word NOT NULL)
     FROM t WHERE id % 100 < 1 + (id > 7980) * 99",
    "SELECT id FROM indexed_words WHERE word IN (SELECT word FROM t) ORDER BY word DESC, id DESC",
    "SELECT id FROM t WHERE id IN (SELECT iif(number % 5, id, word) FROM t
                                   UNION ALL SELECT word || id FROM t) ORDER BY id",
    "SELECT a.id, b.id FROM t a JOIN t b ON a.word = b.word ORDER BY 1, 2",
    "SELECT a.id, b.word FROM t a LEFT JOIN t b ON a.number = b.number + 9 ORDER BY 1, b.id",
    "SELECT a.id, b.id FROM (SELECT * FROM t WHERE id % 40 = 0) a FULL JOIN t b ON a.word = b.word
     ORDER BY 1, 2",
    "WITH c AS (SELECT word, id FROM t ORDER BY id LIMIT 7000)
     SELECT * FROM c UNION ALL SELECT * FROM c",
    "WITH RECURSIVE r(word) AS (SELECT word FROM t UNION SELECT word FROM r) SELECT count(*) FROM r",
    "SELECT id, printf('%.1200c', 'x') || word FROM t ORDER BY 2 DESC, id",
];

fn connect() -> (Connection, Arc<Watched>) {
    let io = Arc::new(Watched::default());
    let connection = OpenOptions::new().io(io.clone()).open("test.db").unwrap().connect().unwrap();
    connection.execute_batch(SETUP).unwrap();
    (connection, io)
}

#[test]
fn large_sets_and_lists_go_to_scratch_files() {
    let ((engine, io), sqlite) = (connect(), rusqlite::Connection::open_in_memory().unwrap());
    sqlite.execute_batch(SETUP).unwrap();
    for sql in QUERIES {
        io.refuses_scratch.store(true, Relaxed);
        let refused = ask_engine(&engine, sql, &[]).err();
        assert_eq!(refused.as_deref(), Some("database or disk is full"), "{sql}");
        io.refuses_scratch.store(false, Relaxed);
        let expected = ask_sqlite(&sqlite, sql, &[]).unwrap();
        assert!(ask_engine(&engine, sql, &[]).unwrap() == expected, "{sql}");
    }
}

#[test]
fn temp_store_memory_opens_no_scratch_file() {
    let (engine, io) = connect();
    io.refuses_scratch.store(true, Relaxed);
    engine.execute_batch("PRAGMA temp_store = MEMORY").unwrap();
    let write = "UPDATE t SET number = -id RETURNING zeroblob(2000)";
    for sql in [QUERIES[0], QUERIES[7], QUERIES[12], write] {
        ask_engine(&engine, sql, &[]).unwrap_or_else(|error| panic!("{sql}: {error}"));
    }
}

#[test]
fn many_returned_rows_are_set_aside_before_the_commit() {
    let (engine, io) = connect();
    engine.execute_batch("PRAGMA cache_size = -20000").unwrap();
    let sql = "UPDATE t SET number = -id RETURNING number, zeroblob(2000)";

    io.refuses_scratch.store(true, Relaxed);
    assert_eq!(ask_engine(&engine, sql, &[]).unwrap_err(), "database or disk is full");
    assert_eq!(ask_engine(&engine, "SELECT id FROM t WHERE number < 0", &[]), Ok(Vec::new()));

    io.refuses_scratch.store(false, Relaxed);
    let mut statement = engine.prepare(sql).unwrap();
    let numbers = statement.query_map([], |row| row.get::<i64>(0)).unwrap();
    assert!(numbers.map(Result::unwrap).eq((-8000..0).rev()));
}
