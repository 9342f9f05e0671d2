//! Gaps, forks, strangers and replicas that have gone their own way.

use std::fmt::Debug;
use std::sync::Arc;

use shakedown_engine::replication::{Replica, Source};
use shakedown_engine::{FunctionFlags, Result};

use super::{Twins, content, replica_on, values};
use crate::disk::Disk;

#[track_caller]
pub fn assert_refused(outcome: Result<impl Debug>, phrase: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(phrase), "{message}");
}

#[test]
fn purging_leaves_a_gap_only_for_a_replica_that_is_behind() {
    let mut twins = Twins::new("row", "CREATE TABLE t(a)");
    twins.replicate("INSERT INTO t VALUES (zeroblob(70000)), (1); INSERT INTO t VALUES (2)");
    twins.source.purge(2).unwrap();
    twins.source.purge(1).unwrap();
    twins.replicate("INSERT INTO t VALUES (3)");
    assert_refused(twins.source.purge(4), "the log ends at 3");
    let entries = twins.write("INSERT INTO t VALUES (4); INSERT INTO t VALUES (5)");
    let script = "BEGIN; INSERT INTO t VALUES (6); PRAGMA binlog_purge = 'all'; COMMIT";
    twins.connection.execute_batch(script).unwrap();
    assert_eq!(values(&twins.connection, "PRAGMA binlog_status"), [5.into(), 6.into()]);
    assert_eq!(values(&twins.connection, "SELECT count(*) FROM sqlite_binlog"), [4.into()]);

    assert_refused(twins.replica.catch_up(&mut twins.source), "gap in the log");
    assert_refused(twins.replica.apply(&entries[1]), "needs transaction 4, but was given 5");
    assert_refused(replica_on(&Arc::default()).apply(&entries[0]), "needs a snapshot");
    assert_refused(twins.replica.resynchronise(&entries[0]), "only a snapshot");
    assert_eq!(twins.replica.resynchronise_from(&mut twins.source).unwrap(), 6);
    twins.replicate("INSERT INTO t VALUES (7)");
}

#[test]
fn a_source_that_was_restored_from_a_backup_is_a_fork() {
    let disk = Arc::new(Disk::default());
    let database = disk.database().unwrap();
    let connection = database.connect().unwrap();
    connection.execute_batch("PRAGMA binlog = on; CREATE TABLE t(a)").unwrap();
    let backup = disk.after_crash(false).database().unwrap();
    connection.execute_batch("INSERT INTO t VALUES ('lost')").unwrap();
    let mut replica = replica_on(&Arc::default());
    replica.catch_up(&mut Source::new(&database).unwrap()).unwrap();

    let mut restored = Source::new(&backup).unwrap();
    assert_refused(replica.catch_up(&mut restored), "fork in the log");
    for number in 1..3 {
        backup.connect().unwrap().execute_batch("INSERT INTO t VALUES ('other')").unwrap();
        assert_refused(replica.catch_up(&mut restored), "fork in the log");
        assert_refused(replica.apply(&restored.entry_after(number).unwrap().unwrap()), "fork");
    }
    assert_eq!(content(replica.connection()), content(&connection));
}

#[test]
fn only_a_replica_of_this_source_is_written() {
    let (mut ours, mut theirs) = (Twins::new("mixed", ""), Twins::new("mixed", ""));
    let entries = ours.write("CREATE TABLE t(a)");
    let snapshot = ours.source.snapshot().unwrap();
    assert_refused(theirs.replica.catch_up(&mut ours.source), "another source");
    assert_refused(theirs.replica.differences(&mut ours.source), "another source");
    assert_refused(theirs.replica.apply(&entries[0]), "another source");
    assert_refused(theirs.replica.apply(&snapshot), "another source");

    let mut stranger = Replica::new(theirs.database.connect().unwrap());
    theirs.connection.execute_batch("PRAGMA binlog = off; CREATE TABLE precious(a)").unwrap();
    assert_refused(stranger.resynchronise(&snapshot), "not a replica");
    assert_refused(theirs.replica.catch_up(&mut theirs.source), "log is off");
    theirs.connection.execute_batch("PRAGMA binlog = on").unwrap();
    assert_refused(theirs.replica.catch_up(&mut theirs.source), "switched off");

    ours.replica.connection().execute_batch("PRAGMA binlog = on").unwrap();
    assert_refused(ours.replica.apply(&entries[0]), "a log of its own");
}

#[test]
fn a_replica_that_has_diverged_stops_without_harm() {
    let setup = "CREATE TABLE t(id INTEGER PRIMARY KEY, u UNIQUE); INSERT INTO t VALUES (1, 1)";
    for (format, on_replica, logged) in [
        ("row", "DELETE FROM t WHERE id = 5 OR on_replica()", "UPDATE t SET u = 2 WHERE id = 1"),
        ("row", "INSERT INTO t VALUES (iif(on_replica(), 2, 7), 0)", "INSERT INTO t VALUES (2, 2)"),
        (
            "row",
            "INSERT INTO t VALUES (9, iif(on_replica(), 2, 7))",
            "UPDATE t SET u = 2 WHERE id = 1",
        ),
        (
            "mixed",
            "INSERT INTO t VALUES (9, iif(on_replica(), 2, 7))",
            "INSERT INTO t VALUES (2, 2)",
        ),
    ] {
        let mut twins = Twins::new("statement", &format!("{setup}; INSERT INTO t VALUES (5, 5)"));
        for (connection, answer) in [(&twins.connection, 0), (twins.replica.connection(), 1)] {
            connection.create_scalar_function(
                "on_replica",
                Some(0),
                FunctionFlags::NONE,
                move |_| Ok(answer),
            );
        }
        twins.write(on_replica);
        twins.replica.catch_up(&mut twins.source).unwrap();
        assert_eq!(twins.replica.differences(&mut twins.source).unwrap(), ["t"]);
        let before = content(twins.replica.connection());
        twins.write(&format!(
            "PRAGMA binlog_format = {format}; BEGIN; PRAGMA user_version = 1; {logged}; COMMIT"
        ));
        assert_refused(twins.replica.catch_up(&mut twins.source), "has diverged");
        assert_eq!(content(twins.replica.connection()), before);
        twins.replica.resynchronise_from(&mut twins.source).unwrap();
        twins.assert_equal(on_replica);
    }
}

#[test]
fn sql_cannot_harm_the_log_or_the_position() {
    let twins = Twins::new("mixed", "");
    for (sql, phrase) in [
        ("DELETE FROM sqlite_binlog", "may not be modified"),
        ("DROP TABLE sqlite_binlog", "may not be dropped"),
        ("ALTER TABLE sqlite_binlog RENAME TO t", "may not be altered"),
        ("PRAGMA binlog = perhaps", "takes on or off"),
        ("PRAGMA binlog_format = rows", "use statement, mixed or row"),
        ("PRAGMA binlog_purge", "a transaction's number, or 'all'"),
        ("PRAGMA binlog_purge = -1", "a transaction's number, or 'all'"),
    ] {
        assert_refused(twins.connection.execute_batch(sql), phrase);
    }
    let replica = twins.replica.connection();
    assert_refused(replica.execute_batch("UPDATE sqlite_replica SET number = 9"), "may not be");
    let mut reader = twins.connection.prepare("SELECT * FROM sqlite_binlog").unwrap();
    reader.step().unwrap();
    assert_refused(twins.connection.execute_batch("PRAGMA binlog = off"), "locked");
}
