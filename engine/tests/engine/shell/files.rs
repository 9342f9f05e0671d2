//! The files that the shell makes, and the requests that it can't meet.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::Folder;

const SETUP: &str =
    "PRAGMA binlog = on; PRAGMA unstable_capture_data_changes_conn('full'); CREATE TABLE t(a)";

#[test]
fn no_copy_is_more_readable_than_its_source() {
    let folder = Folder::new();
    folder.output(&["a.db", SETUP, ".replicate older.db"], "");
    folder.write("empty.db", "");
    for (name, mode) in [("a.db", 0o600), ("older.db", 0o644), ("empty.db", 0o666)] {
        fs::set_permissions(folder.path(name), Permissions::from_mode(mode)).unwrap();
    }
    let script = ".rebuild rebuilt.db\n.replicate new.db\n.replicate older.db\n.replicate empty.db
        .once dump.sql\n.dump\n.once stream\n.replicate -";
    folder.output(&["--error-log", "errors", "a.db"], script);
    folder.output(&["far.db", ".replicate --from stream"], "");
    for name in "rebuilt.db new.db older.db empty.db dump.sql stream errors far.db".split(' ') {
        let mode = fs::metadata(folder.path(name)).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{name}");
    }
}

#[test]
fn no_command_writes_over_the_open_database() {
    let folder = Folder::new();
    folder.output(&["a.db", SETUP], "");
    symlink("a.db-wal", folder.path("link")).unwrap();
    for command in [
        ".output a.db",
        ".once ./a.db-wal",
        ".once link",
        ".rebuild a.db-journal",
        ".replicate a.db-wal",
    ] {
        folder.refuses(&["a.db", command], "a file of the open database");
    }
    folder.refuses(&["--error-log", "a.db", "a.db", "SELECT 1"], "a file of the open database");
    assert_eq!(folder.output(&["a.db", "PRAGMA integrity_check"], ""), "ok\n");
}

#[test]
fn what_sqlite3_would_do_is_done_or_refused() {
    let folder = Folder::new();
    for (command, phrase) in [
        (".output |cat", "piping"),
        (".read |date", "piping"),
        (".import |date t", "piping"),
        (".once -x", "unknown option"),
        (".schema --indent", "takes no options"),
        (".dump -data-only", "takes no options"),
        (".open file:a.db?mode=ro", "URIs"),
        (".rebuild :memory:", "needs a file"),
        (".timeout 4000000000", "bad number"),
        (".separator , ;\n.import rows.csv t", "rows that don't end"),
    ] {
        folder.refuses(&[":memory:", command], phrase);
    }
    folder.refuses(&["file:a.db", "SELECT 1"], "URIs");
    folder.refuses(&["--readonly"], "needs a database file");
    assert!(folder.run(&[], b".once caf\xe9").errors.contains("not UTF-8"));
    assert!(folder.run(&[], "-- note\rSELECT 1;").errors.contains("bare CR"));
    assert_eq!(folder.output(&[], "SELECT hex('--\r-');"), "2D2D0D2D\n");
    let run = folder.run(&[], ".output off\nSELECT 1;\n.output stderr\nSELECT 2;");
    assert_eq!((&*run.out, &*run.errors), ("", "2\n"));
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 1, "only the test's input is there");
}
