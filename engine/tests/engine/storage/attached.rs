//! Commits over several files, and VACUUM, through crashes and beside real SQLite.

use std::fs;
use std::sync::Arc;

use shakedown_engine::{Connection, ErrorCode};

use super::{Ask, Folder};
use crate::disk::Disk;

/// The disk's paths are those of real files in `folder`, as a journal names its super-journal in full.
fn both_on(disk: &Arc<Disk>, folder: &Folder) -> Connection {
    let connection = disk.options().open(folder.database()).unwrap().connect().unwrap();
    connection.execute_batch(&attach(folder)).unwrap();
    connection
}

fn attach(folder: &Folder) -> String {
    format!("ATTACH '{}' AS other", folder.file("other.db").display())
}

/// Runs `work` with a crash at each write in turn, and gives what `question` then answers. SQLite,
/// recovering the same files, must answer the same.
fn answers_after_crashes(setup: &str, work: &str, question: &str) -> Vec<String> {
    let mut answers = Vec::new();
    for count in 0.. {
        let (disk, folder) = (Arc::new(Disk::default()), Folder::new());
        let connection = both_on(&disk, &folder);
        connection.execute_batch(setup).unwrap();
        disk.die_after(count);
        let is_acknowledged = connection.execute_batch(work).is_ok();
        for loses_power in [false, true] {
            let revived = both_on(&disk.after_crash(loses_power), &folder);
            revived.assert_sound();
            folder.contents().keys().for_each(|name| fs::remove_file(folder.file(name)).unwrap());
            disk.after_crash(loses_power).copy_to(folder.0.path());
            let sqlite = folder.sqlite();
            sqlite.execute_batch(&attach(&folder)).unwrap();
            sqlite.assert_sound();
            assert_eq!(revived.ask(question), sqlite.ask(question), "at write {count}");
            answers.push(revived.ask(question));
        }
        if is_acknowledged {
            break;
        }
    }
    answers
}

#[test]
fn a_commit_over_two_journaled_files_is_in_both_or_in_neither() {
    for mode in ["DELETE", "TRUNCATE", "PERSIST"] {
        let mut answers = answers_after_crashes(
            &format!(
                "PRAGMA journal_mode = {mode};
                 CREATE TABLE a(x); CREATE TABLE other.b(x); INSERT INTO a VALUES (0); INSERT INTO b VALUES (0)"
            ),
            "BEGIN; UPDATE a SET x = 1; UPDATE b SET x = 1; COMMIT",
            "SELECT a.x || b.x FROM a, b",
        );
        assert!(answers.len() > 20);
        answers.dedup();
        assert_eq!(answers, ["00", "11"], "{mode}");
    }
}

#[test]
fn a_vacuum_that_is_cut_off_loses_nothing() {
    for (mode, layout) in [("WAL", "auto_vacuum = FULL"), ("DELETE", "page_size = 512")] {
        let mut answers = answers_after_crashes(
            &format!(
                "PRAGMA journal_mode = {mode}; CREATE TABLE t(a UNIQUE, b);
                 INSERT INTO t SELECT value, zeroblob(900) FROM generate_series(1, 40);
                 DELETE FROM t WHERE a > 10; PRAGMA {layout}"
            ),
            "VACUUM",
            "SELECT sum(a) || ' ' || (freelist_count > 0) FROM t, pragma_freelist_count",
        );
        answers.sort();
        answers.dedup();
        assert_eq!(answers, ["55 0", "55 1"], "{mode}");
    }
}

#[test]
fn vacuum_keeps_a_virtual_table_that_sqlite_made() {
    let folder = Folder::new();
    let setup =
        "CREATE VIRTUAL TABLE words USING fts5(text); INSERT INTO words VALUES ('a b'), ('b c');
                 CREATE TABLE gone AS SELECT zeroblob(50000); DROP TABLE gone";
    folder.sqlite().execute_batch(setup).unwrap();
    let copy = folder.file("copy.db");
    folder.ours().execute_batch(&format!("VACUUM INTO '{}'; VACUUM", copy.display())).unwrap();
    for sqlite in [folder.sqlite(), rusqlite::Connection::open(copy).unwrap()] {
        sqlite.assert_sound();
        assert_eq!(sqlite.ask("PRAGMA freelist_count"), "0");
        assert_eq!(sqlite.ask("SELECT text FROM words WHERE words MATCH 'c'"), "b c");
    }
}

#[test]
fn a_connection_can_be_kept_from_other_files() {
    let folder = Folder::new();
    let connection = folder.ours();
    connection.forbid_attaching_files();
    for sql in [attach(&folder), format!("VACUUM INTO '{}'", folder.file("other.db").display())] {
        assert_eq!(connection.execute_batch(&sql).unwrap_err().code(), ErrorCode::CannotOpen);
    }
    assert!(!folder.file("other.db").exists());
    connection.execute_batch("ATTACH ':memory:' AS other; CREATE TABLE other.t(a)").unwrap();
}
