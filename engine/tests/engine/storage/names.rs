//! Files that are moved, replaced or linked, and who may read them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::process::Command;

use shakedown_engine::io::Permissions;

use super::*;

const FIRST: &str = "CREATE TABLE t(n); INSERT INTO t VALUES (1)";
const SECOND: &str = "INSERT INTO t VALUES (2)";
const ROWS: &str = "SELECT group_concat(n) FROM t";

fn written(folder: &Folder) -> Connection {
    let ours = folder.ours();
    ours.execute_batch(FIRST).unwrap();
    ours
}

fn rename(folder: &Folder, from: &str, to: &str) {
    fs::rename(folder.file(from), folder.file(to)).unwrap();
}

#[track_caller]
fn assert_refused(outcome: Result<()>, phrase: &str) {
    let error = outcome.unwrap_err();
    assert!(error.to_string().contains(phrase), "{error}");
}

#[test]
fn a_database_that_has_lost_its_name_takes_no_commit() {
    let losses: [fn(&Folder); 3] = [
        |folder| fs::remove_file(folder.database()).unwrap(),
        |folder| rename(folder, "test.db", "moved.db"),
        |folder| {
            fs::copy(folder.database(), folder.file("copy.db")).unwrap();
            rename(folder, "copy.db", "test.db");
        },
    ];
    for (lose, has_log) in losses.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let folder = Folder::new();
        let ours = Some(written(&folder)).filter(|_| has_log).unwrap_or_else(|| folder.ours());
        lose(&folder);
        let before = folder.contents();
        assert_refused(ours.execute_batch(SECOND), "moved or deleted");
        assert_refused(ours.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"), "moved or deleted");
        assert!(folder.contents() == before);
        assert_eq!(ours.ask(ROWS), "1");
        drop(ours);
        assert!(!folder.file("test.db-wal").exists());
    }
}

#[test]
fn a_database_whose_index_was_deleted_takes_no_commit_and_loses_none() {
    let folder = Folder::new();
    let ours = written(&folder);
    fs::remove_file(folder.file("test.db-shm")).unwrap();
    assert_refused(ours.execute_batch(SECOND), "its -shm file has been deleted");
    drop(ours);
    assert_eq!(folder.sqlite().ask(ROWS), "1");
}

#[test]
fn closing_saves_the_commits_of_a_log_that_was_deleted() {
    let folder = Folder::new();
    let ours = written(&folder);
    fs::remove_file(folder.file("test.db-wal")).unwrap();
    assert_refused(ours.execute_batch(SECOND), "its log has been moved or deleted");
    drop(ours);
    assert_eq!(folder.sqlite().ask(ROWS), "1");
}

#[test]
fn a_moved_database_and_the_one_that_took_its_name_both_keep_their_commits() {
    for (moves_log, is_sqlite) in [(true, true), (true, false), (false, true), (false, false)] {
        let folder = Folder::new();
        let old = written(&folder);
        rename(&folder, "test.db", "moved.db");
        if moves_log {
            rename(&folder, "test.db-wal", "moved.db-wal");
        }
        // SQLite would use an index that it finds, whosever it is.
        if moves_log || is_sqlite {
            rename(&folder, "test.db-shm", "moved.db-shm");
        }
        let sql = "PRAGMA journal_mode = WAL; CREATE TABLE t(n); INSERT INTO t VALUES (7)";
        let sqlite =
            is_sqlite.then(|| folder.sqlite()).inspect(|it| it.execute_batch(sql).unwrap());
        let ours = (!is_sqlite).then(|| folder.ours()).inspect(|it| it.execute_batch(sql).unwrap());
        drop(old);
        let killed = folder.copy();
        drop((sqlite, ours));
        assert_eq!(killed.sqlite().ask(ROWS), "7");
        assert_eq!(connect(&killed.file("moved.db")).unwrap().ask(ROWS), "1");
    }
}

#[test]
fn a_file_that_replaces_an_open_database_doesnt_take_its_log() {
    let (folder, other) = (Folder::new(), Folder::new());
    other.ours().execute_batch("CREATE TABLE t(n); INSERT INTO t VALUES (7)").unwrap();
    let old = written(&folder);
    fs::rename(other.database(), folder.database()).unwrap();
    assert_refused(folder.ours().execute_batch(ROWS), "belongs to a database that had this name");
    drop(old);
    assert_eq!(folder.ours().ask(ROWS), "7");
}

#[test]
fn nothing_is_written_through_a_link_with_a_side_files_name() {
    let links: [fn(PathBuf, PathBuf) -> std::io::Result<()>; 2] = [symlink, fs::hard_link];
    for (link, side) in
        links.iter().flat_map(|it| ["wal", "wal-new", "journal", "shm"].map(|side| (it, side)))
    {
        let source = Folder::new();
        let _writer = written(&source);
        for is_empty in [false, true] {
            let folder = if is_empty { Folder::new() } else { source.copy() };
            fs::write(folder.file("other"), "an unrelated file, of some length").unwrap();
            fs::remove_file(folder.file(&format!("test.db-{side}"))).ok();
            link(folder.file("other"), folder.file(&format!("test.db-{side}"))).unwrap();
            let write =
                connect(&folder.database()).and_then(|it| it.execute_batch("CREATE TABLE u(n)"));
            assert!(
                write.as_ref().err().is_none_or(|it| it.to_string().contains(" link")),
                "{write:?}"
            );
            assert_eq!(
                fs::read(folder.file("other")).unwrap(),
                b"an unrelated file, of some length"
            );
        }
    }
}

#[test]
fn a_named_pipe_is_refused_without_waiting() {
    let folder = Folder::new();
    drop(written(&folder));
    assert!(Command::new("mkfifo").arg(folder.file("test.db-journal")).status().unwrap().success());
    assert_refused(connect(&folder.database()).map(drop), "not a regular file");
}

#[test]
fn a_database_with_two_names_is_only_read() {
    let folder = Folder::new();
    drop(written(&folder));
    fs::hard_link(folder.database(), folder.file("twin.db")).unwrap();
    let ours = folder.ours();
    assert_eq!(ours.ask(ROWS), "1");
    assert_refused(ours.execute_batch(SECOND), "2 hard links");
    fs::remove_file(folder.file("twin.db")).unwrap();
    ours.execute_batch(SECOND).unwrap();
}

#[test]
fn the_log_has_the_databases_owner_and_mode_whatever_was_there() {
    let owner_and_mode =
        |path| fs::metadata(path).map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
    for (mode, leftover) in [(0o660, "none"), (0o600, "empty"), (0o666, "commits")] {
        let source = Folder::new();
        let _writer = written(&source);
        let folder = Folder::new();
        let [database, log] = [&b"caf\xe9"[..], b"caf\xe9-wal"]
            .map(|name| folder.0.path().join(OsStr::from_bytes(name)));
        fs::copy(source.database(), &database).unwrap();
        match leftover {
            "empty" => fs::write(&log, "").unwrap(),
            "commits" => _ = fs::copy(source.file("test.db-wal"), &log).unwrap(),
            _ => {}
        }
        fs::set_permissions(&database, fs::Permissions::from_mode(mode)).unwrap();
        // Only root can. For anyone else the owner is the same in any case.
        chown(&database, Some(65534), Some(65534)).ok();
        let ours = connect(&database).unwrap();
        ours.execute_batch("CREATE TABLE u(n)").unwrap();
        assert_eq!(owner_and_mode(log), owner_and_mode(database), "{leftover}");
    }
}

#[test]
fn a_copy_in_another_group_is_closed_to_that_group() {
    for (mode, in_same_group, in_another) in
        [(0o644, 0, 0), (0o640, 0o007, 0o077), (0o604, 0o070, 0o077), (0o622, 0o077, 0o077)]
    {
        let source = Permissions { mode, group: 1 };
        assert_eq!([1, 2].map(|group| source.withheld_from(group)), [in_same_group, in_another]);
    }
}
