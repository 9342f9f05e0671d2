//! Copies of a live database.

use std::os::unix::fs::PermissionsExt;

use super::*;

const SUM: &str = "SELECT sum(length(y)) FROM u";

fn source(pragmas: &str) -> Folder {
    let folder = Folder::new();
    let rows = "CREATE TABLE u(y); INSERT INTO u VALUES (zeroblob(300000)), ('café')";
    folder.sqlite().execute_batch(&format!("{pragmas}; {rows}")).unwrap();
    folder
}

#[test]
fn a_new_copy_has_the_bytes_of_any_kind_of_database_and_is_as_private() {
    for pragmas in [
        "PRAGMA journal_mode = WAL",
        "PRAGMA page_size = 512; PRAGMA auto_vacuum = FULL",
        "PRAGMA encoding = 'UTF-16be'",
    ] {
        let (source, copy) = (source(pragmas), Folder::new());
        fs::set_permissions(source.database(), fs::Permissions::from_mode(0o600)).unwrap();
        source.ours().backup(copy.database()).unwrap();
        assert!(copy.contents() == source.contents(), "{pragmas}");
        assert_eq!(fs::metadata(copy.database()).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_copy_has_the_snapshot_and_nothing_uncommitted() {
    let (source, copy) = (source("PRAGMA journal_mode = WAL"), Folder::new());
    let (reader, writer) = (source.ours(), source.ours());
    writer.execute_batch("INSERT INTO u VALUES ('a')").unwrap();
    reader.execute_batch("BEGIN; PRAGMA schema_version").unwrap();
    writer.execute_batch("DELETE FROM u; PRAGMA wal_checkpoint; BEGIN; DROP TABLE u").unwrap();
    reader.backup(copy.database()).unwrap();
    assert!(writer.backup(copy.database()).unwrap_err().message().contains("that writes"));
    assert_eq!(copy.sqlite().ask(SUM), "300005");
}

#[test]
fn a_database_that_is_there_is_replaced_under_its_readers() {
    for (mode, page_size, is_open) in
        [("DELETE", 4096, true), ("DELETE", 1024, true), ("WAL", 4096, true), ("WAL", 8192, false)]
    {
        let (source, copy) = (source(""), Folder::new());
        let setup = format!("PRAGMA page_size = {page_size}; PRAGMA journal_mode = {mode}");
        let old = copy.ours();
        old.execute_batch(&format!("{setup}; CREATE TABLE t AS SELECT zeroblob(900000)")).unwrap();
        let old = is_open.then_some(old);
        source.ours().backup(copy.database()).unwrap();
        let reader = old.unwrap_or_else(|| copy.ours());
        assert_eq!(reader.ask(SUM), "300004");
        reader.assert_sound();
        drop(reader);
        copy.sqlite().assert_sound();
        assert_eq!(copy.contents()["test.db"].len(), source.contents()["test.db"].len());
    }
}

#[test]
fn neither_the_source_nor_a_file_that_is_no_database_is_overwritten() {
    let source = source("");
    fs::write(source.file("notes"), "some notes").unwrap();
    std::os::unix::fs::symlink(source.database(), source.file("link")).unwrap();
    let (before, ours) = (source.contents(), source.ours());
    assert_eq!(ours.backup(source.file("notes")).unwrap_err().code(), ErrorCode::NotADatabase);
    assert_eq!(ours.backup(source.file("link")).unwrap_err().code(), ErrorCode::Misuse);
    assert!(source.contents() == before);
}

#[test]
fn a_database_in_memory_is_copied_to_a_file_even_if_it_is_empty() {
    let (memory, copy) = (Database::open_in_memory().unwrap().connect().unwrap(), Folder::new());
    memory.backup(copy.database()).unwrap();
    assert_eq!(copy.sqlite().ask("SELECT count(*) FROM sqlite_schema"), "0");
    memory.execute_batch("CREATE TABLE u AS SELECT 'abc' AS y").unwrap();
    memory.backup(copy.database()).unwrap();
    assert_eq!(copy.sqlite().ask(SUM), "3");
}
