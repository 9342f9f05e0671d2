//! What a follower needs of the library: waiting, a snapshot to start from, and durability.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use shakedown_engine::capture::{Change, DEFAULT_LOG as LOG};
use shakedown_engine::replication::Source;
use shakedown_engine::{
    Connection, Database, ErrorCode, FunctionFlags, InterruptHandle, Result, ValueRef,
};

use super::{Disk, Twins, replica_on, values};

const CAPTURE: &str = "PRAGMA unstable_capture_data_changes_conn('full')";
const NO_TIME: Duration = Duration::ZERO;

fn after(database: &Database, script: &str) -> Connection {
    let connection = database.connect().unwrap();
    connection.execute_batch(script).unwrap();
    connection
}

/// Interrupts until the wait ends, as an interrupt that comes before it is lost.
fn interrupted(handle: &InterruptHandle, wait: impl FnOnce() -> Result<bool>) -> ErrorCode {
    let has_ended = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !has_ended.load(SeqCst) {
                handle.interrupt();
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        let outcome = wait();
        has_ended.store(true, SeqCst);
        outcome.unwrap_err().code()
    })
}

#[test]
fn a_wait_ends_with_a_commit_or_its_timeout_on_the_clock_of_its_io() {
    let database = Arc::new(Disk::default()).database().unwrap();
    let (waiter, minutes) = (database.connect().unwrap(), Duration::from_secs(600));
    let has_news = |after| waiter.wait_for_changes(LOG, after, minutes);
    assert_eq!([has_news(-1), has_news(0)], [Ok(false), Ok(false)]);
    assert_eq!(has_news(1).unwrap_err().message(), "no such change log: turso_cdc");

    let writer = after(&database, &format!("{CAPTURE}; BEGIN; CREATE TABLE t(a)"));
    assert_eq!([has_news(-1), has_news(0)], [Ok(true), Ok(false)]);
    writer.execute_batch("COMMIT; DELETE FROM turso_cdc").unwrap();
    assert_eq!([has_news(0), has_news(1)], [Ok(true), Ok(false)]);
    assert_eq!(has_news(2).unwrap_err().message(), "turso_cdc has no record 2: it ends at 1");
    assert!(!waiter.holds_snapshot());

    waiter.execute_batch("BEGIN").unwrap();
    assert_eq!(has_news(0).unwrap_err().code(), ErrorCode::Misuse);
}

#[test]
fn a_wait_without_end_is_woken_or_interrupted_by_another_thread() {
    let database = Database::open_in_memory().unwrap();
    let (waiter, mut source) = (database.connect().unwrap(), Source::new(&database).unwrap());
    let wait = || waiter.wait_for_changes(LOG, 0, Duration::MAX);
    assert_eq!(interrupted(&waiter.interrupt_handle(), wait), ErrorCode::Interrupt);
    let handle = source.interrupt_handle();
    let code = interrupted(&handle, || source.wait_for_entries(None, Duration::MAX));
    assert_eq!(code, ErrorCode::Interrupt);

    std::thread::scope(|scope| {
        let script = format!("PRAGMA binlog = on; {CAPTURE}; CREATE TABLE t(a)");
        let database = &database;
        scope.spawn(move || after(database, &script));
        assert_eq!((wait(), source.wait_for_entries(Some(0), Duration::MAX)), (Ok(true), Ok(true)));
    });
    let position = source.position().unwrap();
    assert_eq!(source.wait_for_entries(Some(position), NO_TIME), Ok(false));
}

#[test]
fn a_snapshot_shows_its_position_whatever_is_committed_meanwhile() {
    let database = Database::open_in_memory().unwrap();
    let writer = after(
        &database,
        &format!(
            "CREATE TABLE a(id INTEGER PRIMARY KEY AUTOINCREMENT); CREATE TABLE b(x UNIQUE);
             CREATE TABLE c(p, q, PRIMARY KEY (q, p)) WITHOUT ROWID; CREATE VIEW v AS SELECT 1;
             INSERT INTO a VALUES (4); PRAGMA binlog = on; {CAPTURE};
             INSERT INTO b VALUES ('x'); INSERT INTO c VALUES (1, 'y')"
        ),
    );
    let mut reader = database.connect().unwrap();
    let snapshot = reader.captured_snapshot(LOG).unwrap();
    assert_eq!(snapshot.position(), 2);
    let describe = |change: Result<Change>| {
        writer.execute_batch("INSERT INTO a VALUES (NULL); DELETE FROM b; DELETE FROM c").unwrap();
        match change.unwrap() {
            Change::Schema { name, .. } => name,
            Change::Row { table, key, after: Some(row), primary_key: Some(primary), .. } => {
                format!(
                    "{table} {} {primary} {row}",
                    String::from_utf8_lossy(&key.as_ref().to_text())
                )
            }
            other => panic!("{other:?}"),
        }
    };
    let rows = [
        r#"a 4 {"id":4} {"id":4}"#,
        r#"b 1 {"rowid":1} {"x":"x"}"#,
        r#"c ('y',1) {"q":"y","p":1} {"p":1,"q":"y"}"#,
    ];
    assert_eq!(
        snapshot.map(describe).collect::<Vec<_>>(),
        [&["a", "b", "c", "v"][..], &rows].concat()
    );
    assert!(!reader.holds_snapshot());

    reader.execute_batch("BEGIN; DELETE FROM a").unwrap();
    assert_eq!(reader.captured_snapshot(LOG).unwrap_err().code(), ErrorCode::Misuse);
}

#[test]
fn no_power_loss_takes_back_a_record_or_a_snapshot_that_was_read() {
    let readers: [fn(&mut Connection) -> Result<usize>; 2] = [
        |reader| Ok(reader.captured_changes(LOG, 0)?.count()),
        |reader| Ok(reader.captured_snapshot(LOG)?.skip(1).count()),
    ];
    for read in readers {
        let disk = Arc::new(Disk::default());
        let database = disk.database().unwrap();
        let unsynced = "PRAGMA synchronous = NORMAL; INSERT INTO t VALUES (1)";
        let _writer = after(&database, &format!("CREATE TABLE t(a); {CAPTURE}; {unsynced}"));
        let surviving =
            || values(&after(&disk.after_crash(true).database().unwrap(), ""), "SELECT a FROM t");
        assert_eq!(surviving(), []);
        let mut reader = database.connect().unwrap();
        disk.fail_next_sync();
        assert_eq!(read(&mut reader).unwrap_err().code(), ErrorCode::Io);
        assert_eq!((read(&mut reader), surviving()), (Ok(1), vec![1.into()]));
    }
}

/// Gives its bytes, and then tells `on_end` each time that it is asked for more.
struct Pipe<'a, F>(&'a [u8], F);

impl<F: FnMut()> Read for Pipe<'_, F> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.0.is_empty() {
            self.1();
        }
        self.0.read(buffer)
    }
}

#[test]
fn a_replica_syncs_before_it_waits_for_more_of_a_stream() {
    let database = Database::open_in_memory().unwrap();
    after(&database, "PRAGMA binlog = on; CREATE TABLE t(a)");
    let snapshot = Source::new(&database).unwrap().snapshot().unwrap();
    let disk = Arc::new(Disk::default());
    let mut replica = replica_on(&disk);
    replica.connection().execute_batch("PRAGMA synchronous = NORMAL").unwrap();
    let mut durable = Vec::new();
    let note = || durable.push(replica_on(&disk.after_crash(true)).position().unwrap());
    replica.apply_stream(Pipe(snapshot.as_bytes(), note)).unwrap();
    assert_eq!(durable, [Some(1)]);
}

/// The replica's function `visit` stands for a writer that commits while a transaction is applied.
#[test]
fn catching_up_holds_no_snapshot_while_it_applies_and_ends_beside_a_faster_writer() {
    let database = Arc::new(Disk::default()).database().unwrap();
    let writer = after(&database, "PRAGMA binlog = on; CREATE TABLE t(a)");
    let (mut source, mut replica) = (Source::new(&database).unwrap(), replica_on(&Arc::default()));
    replica.catch_up(&mut source).unwrap();

    let write_megabyte = |writer: &Connection| {
        writer.execute("INSERT INTO t VALUES (visit(?))", [vec![0_u8; 1 << 20]]).unwrap();
    };
    let flags = FunctionFlags::DETERMINISTIC;
    writer.create_scalar_function("visit", Some(1), flags, |_| Ok(0));
    writer.execute_batch("PRAGMA binlog_format = statement").unwrap();
    (0..10).for_each(|_| write_megabyte(&writer));
    let writer = Mutex::new(writer);
    let visit = move |_: &[ValueRef<'_>]| {
        let writer = writer.lock().unwrap();
        write_megabyte(&writer);
        writer.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<i64>(0))
    };
    replica.connection().create_scalar_function("visit", Some(1), flags, visit);

    let reached = replica.catch_up(&mut source).unwrap();
    assert!((12..source.position().unwrap()).contains(&reached));
    assert_eq!(values(replica.connection(), "SELECT DISTINCT a FROM t"), [0.into()]);
}

#[test]
fn a_transaction_of_any_size_is_caught_up_on_between_others() {
    let mut twins = Twins::new("row", "CREATE TABLE t(a)");
    let small = "INSERT INTO t VALUES (1)";
    twins.replicate(&format!("{small}; INSERT INTO t VALUES (randomblob(5000000)); {small}"));
}
