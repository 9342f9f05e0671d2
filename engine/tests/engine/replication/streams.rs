//! Streams of entries: live, cut short, damaged and forged.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use shakedown_engine::Database;
use shakedown_engine::replication::Source;

use super::refusals::assert_refused;
use super::{Twins, content, replica_on};
use crate::disk::Disk;

const SETUP: &str = "CREATE TABLE t(a UNIQUE); CREATE TABLE w(k PRIMARY KEY, v) WITHOUT ROWID;
    INSERT INTO t VALUES (0)";
const WRITES: &str = "BEGIN; INSERT INTO t VALUES (1); PRAGMA user_version = 1;
    PRAGMA binlog_format = row; INSERT INTO w VALUES ('k', 2); UPDATE t SET a = 5 WHERE a = 0;
    CREATE TABLE c AS SELECT 1; COMMIT";

/// The length of an entry's header with its hash, and of a hash.
const HEADER: usize = 114;
const HASH: usize = 32;

#[test]
fn a_replica_follows_a_pipe_while_the_source_is_written() {
    let mut twins = Twins::new("mixed", SETUP);
    let (reader, mut writer) = std::io::pipe().unwrap();
    let follower = std::thread::spawn(|| {
        let mut replica = replica_on(&Arc::default());
        assert_eq!(replica.apply_stream(reader).unwrap(), Some(20));
        content(replica.connection())
    });
    let mut sent = twins.source.write_snapshot(&mut writer).unwrap();
    for _ in 0..20 {
        twins.connection.execute_batch("INSERT INTO t VALUES (randomblob(20000))").unwrap();
        sent = twins.source.write_entries(sent, &mut writer).unwrap();
    }
    drop(writer);
    assert_eq!(follower.join().unwrap(), content(&twins.connection));
}

#[test]
fn every_cut_and_every_damaged_byte_is_an_error_that_changes_nothing() {
    let mut twins = Twins::new("mixed", SETUP);
    let entry = twins.write(WRITES).remove(0);
    let before = content(twins.replica.connection());
    for position in 1..entry.as_bytes().len() {
        let cut = &entry.as_bytes()[..position];
        assert_refused(twins.replica.apply_stream(cut), "ends in the middle of an entry");
        let mut damaged = entry.as_bytes().to_vec();
        damaged[position] ^= 0x40;
        assert_refused(twins.replica.apply_stream(&damaged[..]), "replication");
    }
    assert_refused(twins.replica.apply_stream(&b"SELECT 1;"[..]), "not a replication stream");
    assert_eq!(content(twins.replica.connection()), before);
    twins.replica.apply(&entry).unwrap();
    twins.assert_equal(WRITES);
}

#[test]
fn a_length_is_not_believed_before_its_bytes_arrive() {
    let mut twins = Twins::new("mixed", SETUP);
    let mut bytes = twins.write(WRITES)[0].as_bytes()[..HEADER].to_vec();
    bytes.extend([255, 255, 255, 255, 0, 0, 0, 0, 1]);
    assert_refused(twins.replica.apply_stream(&bytes[..]), "ends in the middle");
}

/// Gives an entry the hashes that the manual describes.
fn rehash(entry: &mut [u8]) {
    let mut hash = Sha256::digest(&entry[..HEADER - HASH]);
    entry[HEADER - HASH..HEADER].copy_from_slice(&hash);
    let mut rest = &mut entry[HEADER..];
    while let Some(length) = rest.first_chunk().map(|length| u32::from_be_bytes(*length) as usize)
        && rest.len() >= 8 + length + HASH
    {
        hash = Sha256::new_with_prefix(hash).chain_update(&rest[8..8 + length]).finalize();
        rest[8 + length..][..HASH].copy_from_slice(&hash);
        rest = &mut rest[8 + length + HASH..];
    }
}

#[test]
fn nonsense_under_a_right_hash_causes_no_panic() {
    let mut twins = Twins::new("mixed", SETUP);
    let snapshot = twins.source.snapshot().unwrap();
    let entry = twins.write(WRITES).remove(0);
    let mut rehashed = entry.as_bytes().to_vec();
    rehash(&mut rehashed);
    assert_eq!(rehashed, entry.as_bytes());

    let mut refused = 0;
    for original in [&entry, &twins.source.snapshot().unwrap()].map(|entry| entry.as_bytes()) {
        for (position, mask) in (0..original.len()).flat_map(|at| [(at, 1), (at, 0x86)]) {
            let mut forged = original.to_vec();
            forged[position] ^= mask;
            rehash(&mut forged);
            match twins.replica.apply_stream(&forged[..]) {
                Ok(_) => twins.replica.resynchronise(&snapshot).unwrap(),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 1000, "only {refused} were refused");
}

#[test]
fn damage_to_the_stored_log_is_found_before_it_is_shipped() {
    for damage in [
        "UPDATE sqlite_binlog SET events = x'00' WHERE id = 2",
        "UPDATE sqlite_binlog SET hash = 7 WHERE id = 3",
        "UPDATE sqlite_binlog SET number = 9223372036854775807 WHERE id = 2",
        "DELETE FROM sqlite_binlog WHERE id = 3",
        "DELETE FROM sqlite_binlog WHERE id = 1",
        "DELETE FROM sqlite_binlog",
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let script = format!("PRAGMA binlog = on; {SETUP}");
        Database::open(file.path()).unwrap().connect().unwrap().execute_batch(&script).unwrap();
        rusqlite::Connection::open(file.path()).unwrap().execute_batch(damage).unwrap();
        let database = Database::open(file.path()).unwrap();
        let outcome = Source::new(&database).unwrap().write_entries(0, Vec::new());
        assert_refused(outcome, "the replication log is damaged");
        let restart = "PRAGMA binlog = off; PRAGMA binlog = on; DELETE FROM t";
        database.connect().unwrap().execute_batch(restart).unwrap();
    }
}

#[test]
fn catching_up_reads_only_what_has_changed() {
    let [source_disk, replica_disk] = [(); 2].map(|()| Arc::new(Disk::default()));
    let write_and_catch_up = |sql: &str| {
        let before = source_disk.read_count() + replica_disk.read_count();
        let database = source_disk.database().unwrap();
        database.connect().unwrap().execute_batch(sql).unwrap();
        replica_on(&replica_disk).catch_up(&mut Source::new(&database).unwrap()).unwrap();
        source_disk.read_count() + replica_disk.read_count() - before
    };
    write_and_catch_up(
        "CREATE TABLE t(a);
         WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400)
         INSERT INTO t SELECT zeroblob(3000) FROM n; PRAGMA binlog = on",
    );
    for sql in ["UPDATE t SET a = 1 WHERE rowid = 200", ""] {
        let reads = write_and_catch_up(sql);
        assert!(reads < 40, "{reads} reads of two databases of 400 pages");
    }
}
