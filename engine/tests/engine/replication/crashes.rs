//! Exactly once, and only what is durable.

use std::sync::Arc;

use shakedown_engine::replication::Source;
use shakedown_engine::{Connection, Database, ErrorCode};

use super::{content, replica_on};
use crate::disk::Disk;

/// Applying one of its updates twice, or not at all, shows in the counter.
const COUNTER: &str = "PRAGMA binlog = on; CREATE TABLE counter(n); INSERT INTO counter VALUES (1)";
const STEP: &str = "UPDATE counter SET n = n * 3 + 1";

fn unsynced_source(disk: &Arc<Disk>) -> (Database, Connection) {
    let database = disk.database().unwrap();
    let connection = database.connect().unwrap();
    connection.execute_batch(&format!("{COUNTER}; PRAGMA synchronous = NORMAL; {STEP}")).unwrap();
    (database, connection)
}

fn position_after_power_loss(disk: &Disk) -> u64 {
    Source::new(&disk.after_crash(true).database().unwrap()).unwrap().position().unwrap()
}

#[test]
fn a_replica_that_crashes_at_any_write_applies_each_entry_once() {
    let database = Database::open_in_memory().unwrap();
    let (connection, mut source) = (database.connect().unwrap(), Source::new(&database).unwrap());
    connection.execute_batch(COUNTER).unwrap();
    let mut stream = Vec::new();
    let start = source.write_snapshot(&mut stream).unwrap();
    connection.execute_batch(&[STEP; 4].join(";")).unwrap();
    source.write_entries(start, &mut stream).unwrap();
    for (synchronous, loses_power) in [("FULL", false), ("FULL", true), ("NORMAL", true)] {
        for count in 0.. {
            let disk = Arc::new(Disk::default());
            let mut replica = replica_on(&disk);
            let pragma = format!("PRAGMA synchronous = {synchronous}");
            replica.connection().execute_batch(&pragma).unwrap();
            disk.die_after(count);
            let finished = replica.apply_stream(&stream[..]).is_ok();
            let mut revived = replica_on(&disk.after_crash(loses_power));
            if finished {
                assert_eq!(revived.position().unwrap(), Some(6));
                assert!(count > 5);
                break;
            }
            assert_eq!(revived.apply_stream(&stream[..]).unwrap(), Some(6));
            assert_eq!(content(revived.connection()), content(&connection), "at write {count}");
        }
    }
}

#[test]
fn a_source_that_crashes_at_any_write_keeps_all_that_it_shipped() {
    for loses_power in [false, true] {
        for count in 0.. {
            let disk = Arc::new(Disk::default());
            let (database, connection) = unsynced_source(&disk);
            let mut source = Source::new(&database).unwrap();
            let mut replica = replica_on(&Arc::default());
            disk.die_after(count);
            let finished = (0..3).all(|_| {
                replica.catch_up(&mut source).is_ok() && connection.execute_batch(STEP).is_ok()
            });
            let revived = disk.after_crash(loses_power).database().unwrap();
            let connection = revived.connect().unwrap();
            connection.execute_batch("UPDATE counter SET n = -n").unwrap();
            replica.catch_up(&mut Source::new(&revived).unwrap()).unwrap();
            assert_eq!(content(replica.connection()), content(&connection), "at write {count}");
            if finished {
                break;
            }
        }
    }
}

#[test]
fn reading_the_log_syncs_it_even_after_a_failed_sync() {
    let disk = Arc::new(Disk::default());
    let (database, _connection) = unsynced_source(&disk);
    let mut source = Source::new(&database).unwrap();
    assert_eq!(position_after_power_loss(&disk), 2);
    disk.fail_next_sync();
    assert_eq!(source.entry_after(2).unwrap_err().code(), ErrorCode::Io);
    assert_eq!(source.entry_after(2).unwrap().unwrap().number(), 3);
    assert_eq!(position_after_power_loss(&disk), 3);
}

#[test]
fn commits_that_recovery_found_are_made_durable_first() {
    let first = Arc::new(Disk::default());
    let (database, _connection) = unsynced_source(&first);
    first.fail_next_sync();
    Source::new(&database).unwrap().position().unwrap_err();
    let disk = first.after_crash(false);
    assert_eq!(position_after_power_loss(&disk), 2);

    let read_only = disk.options().read_only(true).open("test.db").unwrap();
    let refusal = Source::new(&read_only).unwrap().snapshot().unwrap_err();
    assert!(refusal.to_string().contains("open it for writing"), "{refusal}");

    let mut source = Source::new(&disk.database().unwrap()).unwrap();
    assert_eq!(source.snapshot().unwrap().number(), 3);
    assert_eq!(position_after_power_loss(&disk), 3);
}

#[test]
fn a_checkpoint_without_a_sync_is_caught_up_on() {
    let disk = Arc::new(Disk::default());
    let (database, connection) = unsynced_source(&disk);
    connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA wal_checkpoint(RESTART)").unwrap();
    connection.execute_batch(STEP).unwrap();
    assert_eq!(Source::new(&database).unwrap().position().unwrap(), 4);
    let revived = disk.after_crash(true).database().unwrap().connect().unwrap();
    assert_eq!(content(&revived), content(&connection));
}
