//! Several opens of one file. Each has locks of its own, as another process would.

use shakedown_engine::OpenOptions;

use super::*;

const X: &str = "SELECT x FROM t";

fn observer(folder: &Folder) -> Connection {
    OpenOptions::new()
        .io(Arc::new(Unprivileged))
        .open(folder.database())
        .unwrap()
        .connect()
        .unwrap()
}

fn names(folder: &Folder) -> Vec<String> {
    folder.contents().into_keys().collect()
}

#[test]
fn the_last_to_close_removes_the_log_whoever_wrote_it() {
    let folder = table_in("WAL");
    let (writer, idle) = (folder.ours(), folder.ours());
    writer.execute_batch("UPDATE t SET x = 2").unwrap();
    drop(writer);
    assert_eq!(names(&folder), ["test.db", "test.db-shm", "test.db-wal"]);
    drop(idle);
    assert_eq!(names(&folder), ["test.db"]);
    assert_eq!(folder.sqlite().ask(X), "2");
}

#[test]
fn a_statement_follows_a_schema_that_another_has_changed() {
    for journal_mode in ["DELETE", "WAL"] {
        let folder = table_in(journal_mode);
        let (one, other) = (folder.ours(), folder.ours());
        let mut all = one.prepare("SELECT * FROM t").unwrap();
        let version = one.ask("PRAGMA data_version");
        one.execute_batch("UPDATE t SET x = 2").unwrap();
        assert_eq!(one.ask("PRAGMA data_version"), version);
        other.execute_batch("ALTER TABLE t ADD y DEFAULT 7; CREATE TABLE u(z)").unwrap();
        assert_eq!(one.ask("SELECT count(*) FROM u"), "0");
        assert_eq!(all.query_row((), |row| row.get::<i64>(1)).unwrap(), 7);
        assert_ne!(one.ask("PRAGMA data_version"), version);
    }
}

#[test]
fn more_snapshots_than_read_marks_all_stay_as_they_were() {
    let folder = table_in("WAL");
    let writer = folder.ours();
    let readers = [(); 8].map(|()| {
        writer.execute_batch("UPDATE t SET x = x + 1; PRAGMA wal_checkpoint").unwrap();
        let reader = folder.ours();
        reader.execute_batch("BEGIN; PRAGMA schema_version").unwrap();
        reader
    });
    for (reader, x) in readers.into_iter().zip(2..) {
        writer.execute_batch("UPDATE t SET x = 0; PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        assert_eq!(reader.ask(X), x.to_string());
    }
}

#[test]
fn a_query_keeps_the_snapshot_of_its_transaction_past_the_commit() {
    let folder = Folder::new();
    let (one, other) = (folder.ours(), folder.ours());
    let rows = "INSERT INTO t VALUES (1, zeroblob(3000)), (2, zeroblob(3000)), (3, zeroblob(3000))";
    one.execute_batch(&format!("PRAGMA cache_size = 2; BEGIN; CREATE TABLE t(x, y); {rows}"))
        .unwrap();
    let mut query = one.prepare(X).unwrap();
    let mut found = query.query_map((), |row| row.get::<i64>(0)).unwrap();
    assert_eq!(found.next().unwrap().unwrap(), 1);
    one.execute_batch("COMMIT; PRAGMA shrink_memory").unwrap();
    let change = "UPDATE t SET x = 0; PRAGMA wal_checkpoint(TRUNCATE)";
    other.execute_batch(&format!("{change}; {change}")).unwrap();
    assert_eq!(found.collect::<Result<Vec<_>>>().unwrap(), [2, 3]);
}

#[test]
fn one_who_may_not_write_follows_a_writer_and_keeps_its_snapshot() {
    let folder = table_in("WAL");
    let reader = observer(&folder);
    assert_eq!(reader.ask(X), "1");
    assert_eq!(names(&folder), ["test.db"]);
    for (x, ending) in (2..).zip(["", "PRAGMA wal_checkpoint(TRUNCATE)"].repeat(2)) {
        folder.ours().execute_batch(&format!("UPDATE t SET x = {x}; {ending}")).unwrap();
        assert_eq!(reader.ask(X), x.to_string());
    }
    let writer = folder.ours();
    reader.execute_batch("PRAGMA shrink_memory; BEGIN; PRAGMA schema_version").unwrap();
    writer.execute_batch("UPDATE t SET x = 9; PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    assert_eq!(reader.ask(X), "5");
    reader.execute_batch("COMMIT").unwrap();
    assert_eq!(reader.ask(X), "9");
}

#[test]
fn one_who_had_nothing_to_lock_notices_a_late_writer() {
    let folder = table_in("WAL");
    let reader = observer(&folder);
    reader.execute_batch("BEGIN; PRAGMA schema_version").unwrap();
    folder.ours().execute_batch("UPDATE t SET x = 2; PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    assert_busy(&reader, X);
    reader.execute_batch("ROLLBACK").unwrap();
    assert_eq!(reader.ask(X), "2");
}
