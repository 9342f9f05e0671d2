//! `.replicate` ends with status 0 only if the replica equals its source.

use super::Folder;

const SETUP: &str = "PRAGMA binlog = on; CREATE TABLE due(who, cents);
    INSERT INTO due VALUES ('ann', 1), ('ben', 2), ('cat', 3); DELETE FROM due WHERE who = 'ann'";

/// Most of these leave no trace in the header of an ordinary file.
const FOREIGN_WRITES: [&str; 6] = [
    "UPDATE due SET cents = 7 WHERE who = 'ben'",
    "INSERT INTO due VALUES ('dan', 4)",
    "VACUUM",
    "CREATE INDEX by_who ON due(who)",
    "PRAGMA user_version = 5",
    "PRAGMA journal_mode = DELETE; DELETE FROM due WHERE who = 'ben'",
];

fn replicated() -> Folder {
    let folder = Folder::new();
    folder.output(&["a.db", SETUP, ".replicate b.db"], "");
    folder
}

#[track_caller]
fn assert_follows(folder: &Folder) {
    let write = "UPDATE due SET cents = cents + 1";
    folder.output(&["a.db", write, ".replicate b.db", ".replicate --verify b.db"], "");
}

/// Leaves the transactions that `b.db` lacks in the file `stream`.
fn write_stream(folder: &Folder, options: &[&str], source: &str, replica: &str) {
    let reached = folder.output(&[replica, "SELECT number FROM sqlite_replica"], "");
    let command = format!(".replicate --after {} -", reached.trim());
    folder.output(&[options, &[source, ".once stream", &command]].concat(), "");
}

#[test]
fn a_write_by_sqlite_to_either_file_asks_for_a_resync() {
    for (file, sql) in
        ["a.db", "b.db"].into_iter().flat_map(|it| FOREIGN_WRITES.map(|sql| (it, sql)))
    {
        let folder = replicated();
        folder.sqlite(file, sql);
        folder.refuses(&["--readonly", "a.db", ".replicate b.db"], "--resync");
        for _ in 0..2 {
            folder.refuses(&["a.db", ".replicate b.db"], "--resync");
            folder.output(&["a.db", "INSERT INTO due VALUES ('eve', 5)"], "");
        }
        folder.output(&["a.db", ".replicate --resync b.db"], "");
        assert_follows(&folder);
        folder.sqlite(file, "UPDATE due SET cents = 0");
        folder.refuses(&["a.db", ".replicate b.db"], "--resync");
    }
}

#[test]
fn a_stream_tells_of_it_too() {
    for (file, options) in [("a.db", &[][..]), ("a.db", &["--readonly"]), ("b.db", &[])] {
        let folder = replicated();
        folder.sqlite(file, FOREIGN_WRITES[0]);
        write_stream(&folder, options, "a.db", "b.db");
        folder.refuses(&["b.db", ".replicate --from stream"], "--resync");
        folder.refuses(&["b.db", ".replicate --resync --from stream"], "only a snapshot");
        folder.output(&[options, &["a.db", ".once stream", ".replicate -"]].concat(), "");
        folder.output(&["b.db", ".replicate --from stream"], "");
        assert_follows(&folder);
    }
}

#[test]
fn a_stream_can_resynchronise_a_replica_of_another_log() {
    let folder = replicated();
    let renew = "PRAGMA binlog = off; PRAGMA binlog = on";
    folder.output(&["a.db", renew, ".once stream", ".replicate -"], "");
    folder.refuses(&["b.db", ".replicate --from stream"], "another source");
    folder.output(&["b.db", ".replicate --resync --from stream"], "");
    assert_follows(&folder);
    folder.refuses(&["new.db", ".replicate --from -"], "the stream is empty");
}

#[test]
fn a_write_is_noticed_while_another_connection_has_the_write_lock() {
    let folder = replicated();
    folder.sqlite("a.db", FOREIGN_WRITES[0]);
    folder.refuses(&["a.db", "BEGIN IMMEDIATE", ".replicate b.db"], "--resync");
}

#[test]
fn what_changes_nothing_stops_no_replica() {
    let folder = replicated();
    for file in ["a.db", "b.db"] {
        let read = "PRAGMA integrity_check; PRAGMA wal_checkpoint(TRUNCATE)";
        folder.sqlite(file, &format!("{read}; BEGIN; DELETE FROM due; ROLLBACK"));
        std::fs::copy(folder.path(file), folder.path("copy")).unwrap();
        std::fs::rename(folder.path("copy"), folder.path(file)).unwrap();
        assert_follows(&folder);
    }
    folder.sqlite("a.db", "UPDATE due SET cents = -cents; UPDATE due SET cents = -cents");
    assert_follows(&folder);
}

#[test]
fn a_sealed_file_that_was_cut_short_is_damaged() {
    let folder = replicated();
    let bytes = std::fs::read(folder.path("a.db")).unwrap();
    folder.write("a.db", &bytes[..bytes.len() - 4096]);
    folder.refuses(&["a.db", "SELECT 1"], "too short");
}

#[test]
fn a_replica_refuses_writes_until_it_is_promoted() {
    let folder = replicated();
    for sql in [
        "UPDATE due SET cents = 0",
        "CREATE TABLE t(a)",
        "DROP TABLE due",
        "ANALYZE",
        "PRAGMA user_version = 3",
        "PRAGMA unstable_capture_data_changes_conn('full')",
        ".import a.csv due",
    ] {
        folder.write("a.csv", "dan,4");
        folder.refuses(&["b.db", "PRAGMA binlog = off", sql], "it is a replica");
    }
    assert_follows(&folder);
    folder.output(&["b.db", "PRAGMA binlog = on; UPDATE due SET cents = 0"], "");
    folder.refuses(&["a.db", ".replicate b.db"], "a log of its own");
    folder.output(&["b.db", "PRAGMA binlog = off; DELETE FROM due"], "");
    folder.refuses(&["a.db", ".replicate --resync b.db"], "not a replica");
}

#[test]
fn replaying_an_unsafe_statement_gives_a_warning() {
    let folder = replicated();
    folder.run(&["a.db", "PRAGMA binlog_format = statement; UPDATE due SET cents = random()"], "");
    let run = folder.run(&["a.db", ".replicate b.db"], "");
    assert!(run.status == 0 && run.errors.contains("may differ"), "{run:?}");
}

#[test]
fn a_replica_of_the_first_release_goes_on_following_and_is_then_guarded() {
    for options in [&[][..], &["--readonly"]] {
        let folder = Folder::of_first_release();
        let update = ["source.db", ".replicate replica.db", ".replicate --verify replica.db"];
        folder.output(&[options, &update].concat(), "");
        folder.output(&["source.db", "INSERT INTO due VALUES ('cat', 3)"], "");
        folder.output(&update, "");
        let rows = folder.output(&["replica.db", "SELECT * FROM due"], "");
        assert_eq!(rows, "amy|1\nben|2\ncat|3\n");
        folder.sqlite("replica.db", "UPDATE due SET cents = 0");
        folder.refuses(&update, "another program has written to it");
    }
}

#[test]
fn it_follows_a_stream_too() {
    let folder = Folder::of_first_release();
    write_stream(&folder, &[], "source.db", "replica.db");
    folder.output(&["replica.db", ".replicate --from stream"], "");
    folder.output(&["source.db", ".replicate --verify replica.db"], "");
    folder.refuses(&["written.db", ".replicate --from stream"], "they differ in due");
}

#[test]
fn what_was_written_under_the_first_release_is_found() {
    let folder = Folder::of_first_release();
    folder.refuses(&["written.db", "DELETE FROM due"], "it is a replica");
    folder.refuses(&["source.db", ".replicate written.db"], "--resync");
    folder.output(&["promoted.db", "DELETE FROM due; PRAGMA binlog = off; DROP TABLE due"], "");

    let folder = Folder::of_first_release();
    folder.sqlite("source.db", "UPDATE due SET cents = 0");
    folder.refuses(&["source.db", ".replicate replica.db"], "--resync");
}
