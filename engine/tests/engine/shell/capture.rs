//! `.cdc` and `.rebuild`.

use super::Folder;

pub fn capture(mode: &str) -> String {
    format!("PRAGMA unstable_capture_data_changes_conn('{mode}')")
}

#[test]
fn an_event_is_the_same_wherever_reading_began() {
    let folder = Folder::new();
    let (narrow, wide) = (capture("rowid-only"), capture("full"));
    let script = format!(
        "CREATE TABLE a(x); {narrow}; INSERT INTO a VALUES (1);
         BEGIN; INSERT INTO a VALUES (2); {wide}; INSERT INTO a VALUES (3), (4); COMMIT;
         BEGIN; CREATE TABLE b(x); INSERT INTO a VALUES (5); INSERT INTO b VALUES (1), (2);
         INSERT INTO a VALUES (6); COMMIT; DELETE FROM b"
    );
    let all = folder.output(&["app.db", &script, ".cdc --events all"], "");
    let all: Vec<_> = all.lines().collect();
    assert_eq!(all.len(), 11);
    assert!(all[8].ends_with(r#"{"id":"5","total_order":5,"data_collection_order":2}}"#));
    for after in 0..=all.len() {
        let rest = folder.output(&["app.db", &format!(".cdc --events all {after}")], "");
        assert_eq!(rest.lines().collect::<Vec<_>>(), all[after..]);
    }
    let purge = "DELETE FROM turso_cdc WHERE operation_id <= 8";
    let rest = folder.output(&["app.db", purge, ".cdc 8"], "");
    assert!(rest.contains(r#""total_order":5,"data_collection_order":null"#), "{rest}");
}

#[test]
fn every_purge_that_a_consumer_would_miss_is_told() {
    for (purged, printed, message) in [
        ("< 3", 0, "records 1 to 2 of"),
        ("> 0", 0, "records 1 to 4 of"),
        ("= 2", 1, "records 2 to 2 of"),
        ("= 4", 3, "records 4 to 4 of"),
    ] {
        let folder = Folder::new();
        let inserts = "INSERT INTO t VALUES (1);".repeat(4);
        let purge = format!("DELETE FROM turso_cdc WHERE operation_id {purged}");
        folder.output(&["a.db", "CREATE TABLE t(x)", &capture("after"), &inserts, &purge], "");
        for command in [".cdc", ".cdc 0", ".cdc -1"] {
            let run = folder.run(&["a.db", command], "");
            assert_eq!((run.status, run.out.lines().count()), (1, printed), "{purged}");
            assert!(run.errors.contains(message) && run.errors.contains("purged"), "{run:?}");
        }
    }
}

#[test]
fn a_rebuild_fails_unless_it_equals_its_source() {
    for (uncaptured, name) in [
        ("INSERT INTO t VALUES (2)", "t"),
        ("UPDATE t SET v = 1.0", "t"),
        ("UPDATE t SET rowid = 5", "t"),
        ("CREATE INDEX i ON t(v)", "t"),
        ("CREATE VIEW w AS SELECT 1", "w"),
        ("DROP TABLE t", "t"),
    ] {
        let folder = Folder::new();
        folder
            .output(&["a.db", &capture("full"), "CREATE TABLE t(v); INSERT INTO t VALUES (1)"], "");
        let message = format!("it lacks changes to {name}, so the copy would differ");
        folder.refuses(&["a.db", uncaptured, ".rebuild b.db"], &message);
        assert!(!folder.path("b.db").exists() && !folder.path("b.db-wal").exists());
    }
}

#[test]
fn a_rebuild_has_what_no_log_tells() {
    let folder = Folder::new();
    let script = "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO t VALUES (1);
        UPDATE sqlite_sequence SET seq = 70 WHERE name = 't';
        PRAGMA user_version = 3; PRAGMA application_id = 4; PRAGMA binlog = on";
    folder.output(&["a.db", &capture("full"), script], "");
    folder.sqlite("a.db", "ANALYZE");
    folder.output(&["a.db", ".rebuild b.db"], "");
    let read = "PRAGMA user_version; PRAGMA application_id; PRAGMA integrity_check;
        SELECT * FROM sqlite_sequence; SELECT * FROM sqlite_stat1";
    assert_eq!(folder.output(&["b.db", read], ""), folder.output(&["a.db", read], ""));
}

#[test]
fn generated_columns_are_in_the_images_and_are_rebuilt() {
    let script = "CREATE TABLE t(v AS (a + 1), a, s AS (v * 2) STORED UNIQUE);
        INSERT INTO t VALUES (1), (2); ALTER TABLE t ADD w AS (-s);
        UPDATE t SET a = 7 WHERE a = 2; ALTER TABLE t DROP w; DELETE FROM t WHERE v = 2";
    let folder = Folder::new();
    let events = folder.output(&["a.db", &capture("full"), script, ".cdc", ".rebuild b.db"], "");
    assert!(events.contains(r#""after":{"v":8,"a":7,"s":16,"w":-16,"#), "{events}");
    let read = "SELECT * FROM t; PRAGMA integrity_check";
    assert_eq!(folder.output(&["b.db", read], ""), "8|7|16\nok\n");
}

#[test]
fn a_log_of_the_first_release_rebuilds_its_database() {
    let folder = Folder::of_first_release();
    folder.output(&["source.db", ".rebuild copy.db"], "");
    assert_eq!(folder.output(&["copy.db", "SELECT * FROM due"], ""), "amy|1\nben|2\n");
}
