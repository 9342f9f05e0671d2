//! Journal modes: keeping a file's, and changing it.

use super::*;

const MODE: &str = "PRAGMA journal_mode";

#[test]
fn each_mode_leaves_its_own_kind_of_journal() {
    for (mode, length) in [("delete", None), ("truncate", Some(false)), ("persist", Some(true))] {
        let folder = table_in("DELETE");
        let ours = folder.ours();
        assert_eq!(ours.ask(&format!("{MODE} = {mode}")), mode);
        ours.execute_batch("UPDATE t SET x = 2; UPDATE t SET x = 3").unwrap();
        assert_eq!(folder.contents().get("test.db-journal").map(|it| !it.is_empty()), length);
        assert_eq!(folder.copy().sqlite().ask("SELECT x FROM t"), "3");
        assert_eq!(folder.ours().ask(MODE), "delete");
    }
}

#[test]
fn a_new_file_is_in_wal_mode_unless_it_is_asked_not_to_be() {
    for (sql, mode, page_size) in [
        ("CREATE TABLE t(x)", "wal", "4096"),
        ("PRAGMA journal_mode = DELETE", "delete", "4096"),
        ("PRAGMA journal_mode = DELETE; PRAGMA journal_mode = WAL", "wal", "4096"),
        (
            "PRAGMA journal_mode = PERSIST; PRAGMA page_size = 512; CREATE TABLE t(x)",
            "delete",
            "512",
        ),
    ] {
        let folder = Folder::new();
        folder.ours().execute_batch(sql).unwrap();
        assert_eq!(folder.ours().ask(MODE), mode);
        let sqlite = folder.sqlite();
        assert_eq!([sqlite.ask(MODE), sqlite.ask("PRAGMA page_size")], [mode, page_size]);
    }
}

#[test]
fn leaving_wal_mode_takes_the_file_to_oneself() {
    let folder = table_in("DELETE");
    let database = Database::open(folder.database()).unwrap();
    let [ours, neighbour] = [(); 2].map(|()| database.connect().unwrap());
    let other = folder.ours();
    assert_eq!(ours.ask(&format!("{MODE} = WAL")), "wal");
    assert_eq!(other.ask(MODE), "wal");
    ours.execute_batch("UPDATE t SET x = 2").unwrap();
    let leave = format!("{MODE} = DELETE");
    assert_busy(&ours, &leave);
    drop(other);
    neighbour.execute_batch("BEGIN; SELECT * FROM t").unwrap();
    assert_busy(&ours, &leave);
    let error = neighbour.execute_batch(&leave).unwrap_err();
    assert_eq!(error.message(), "cannot change out of wal mode from within a transaction");
    neighbour.execute_batch("COMMIT").unwrap();
    assert_eq!(ours.ask(&leave), "delete");
    assert_eq!(folder.contents().len(), 1);
    neighbour.execute_batch("UPDATE t SET x = x + 1").unwrap();
    assert_eq!(
        [folder.sqlite().ask(MODE), folder.sqlite().ask("SELECT x FROM t")],
        ["delete", "3"]
    );
}

#[test]
fn connections_of_one_process_lock_as_processes_do() {
    let folder = table_in("DELETE");
    let database = Database::open(folder.database()).unwrap();
    let [writer, reader] = [(); 2].map(|()| database.connect().unwrap());
    reader.execute_batch("BEGIN; SELECT * FROM t").unwrap();
    assert_busy(&writer, "BEGIN EXCLUSIVE");
    assert_busy(&writer, "UPDATE t SET x = 9");
    writer.execute_batch("SAVEPOINT s; UPDATE t SET x = 2").unwrap();
    assert_busy(&writer, "RELEASE s");
    reader.execute_batch("COMMIT").unwrap();
    assert_busy(&reader, "SELECT * FROM t");
    writer.execute_batch("RELEASE s; BEGIN EXCLUSIVE").unwrap();
    assert_busy(&reader, "SELECT * FROM t");
    writer.execute_batch("COMMIT").unwrap();
    assert_eq!(reader.ask("SELECT x FROM t"), "2");
}
