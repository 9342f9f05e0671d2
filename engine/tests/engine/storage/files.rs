//! Databases that SQLite made, in every state that it leaves them in; and SQLite reading ours.

use std::ffi::{OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use shakedown_engine::{ErrorCode, OpenOptions};

use super::*;

/// Overflowing rows and keys, holes in pages, and a free list.
const FILL: &str = "
    CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, body TEXT);
    CREATE INDEX by_name ON t(name);
    CREATE INDEX by_body ON t(body COLLATE NOCASE DESC);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
    INSERT INTO t SELECT i, char(250 + i % 9, 65 + i % 26, 0x1f600) || i,
        i || hex(zeroblob(CASE WHEN i % 100 = 1 THEN 40000 ELSE i * 7 % 400 END)) FROM n;
    DELETE FROM t WHERE id % 7 = 0 OR id BETWEEN 100 AND 150;";

const CHANGE: &str = "
    UPDATE t SET body = body || 'x', id = id + 1000 WHERE id % 3 = 0;
    DELETE FROM t WHERE id % 5 = 1;
    INSERT INTO t(name, body) SELECT name || '!', body FROM t WHERE id % 4 = 0 ORDER BY id;";

const CONTENT: &str = "SELECT group_concat(id || name || body) FROM t NOT INDEXED";
const LOOKUP: &str =
    "SELECT count(*) FROM t AS a JOIN t AS b INDEXED BY by_name ON b.name = a.name";

fn made_by_sqlite(pragmas: &str) -> Folder {
    let folder = Folder::new();
    folder.sqlite().execute_batch(&format!("PRAGMA synchronous = OFF; {pragmas}; {FILL}")).unwrap();
    folder
}

/// However it is opened, we see what SQLite sees, and leave every file as it was. Only the index of
/// the log may go, and a hot journal be played back by an open that may write.
fn assert_reads(folder: &Folder) {
    let lasting = |folder: &Folder| {
        let mut contents = folder.contents();
        contents.remove("test.db-shm");
        contents
    };
    let (before, copy) = (lasting(folder), folder.copy());
    let is_hot = before.get("test.db-journal").and_then(|it| it.first()).is_some_and(|&it| it != 0);
    let sqlite = copy.sqlite();
    let read_only = OpenOptions::new().read_only(true);
    let forbidden = OpenOptions::new().io(Arc::new(Unprivileged));
    for (options, may_write) in [(read_only, false), (forbidden, false), (OpenOptions::new(), true)]
    {
        let opened = folder.copy();
        let ours = options.open(opened.database()).unwrap().connect().unwrap();
        assert!(ours.ask(CONTENT) == sqlite.ask(CONTENT));
        assert_eq!(ours.ask(LOOKUP), sqlite.ask(LOOKUP));
        ours.assert_sound();
        drop(ours);
        assert_eq!(lasting(&opened) == before, !(is_hot && may_write));
    }
}

/// The same change gives the same rows, seen through the live log and after closing.
fn assert_reads_and_writes(folder: &Folder) {
    assert_reads(folder);
    let reference = folder.copy();
    reference.sqlite().execute_batch(CHANGE).unwrap();
    let mode = reference.sqlite().ask("PRAGMA journal_mode");
    let ours = folder.ours();
    ours.execute_batch(CHANGE).unwrap();
    let live = folder.copy();
    drop(ours);
    assert_eq!(folder.contents().into_keys().collect::<Vec<_>>(), ["test.db"]);
    for sqlite in [live.sqlite(), folder.sqlite()] {
        sqlite.assert_sound();
        assert!(sqlite.ask(CONTENT) == reference.sqlite().ask(CONTENT));
        assert_eq!(sqlite.ask("PRAGMA journal_mode"), mode);
    }
}

#[test]
fn every_page_size() {
    for power in 9..=16 {
        assert_reads_and_writes(&made_by_sqlite(&format!("PRAGMA page_size = {}", 1 << power)));
    }
}

fn with_reserved_bytes() -> Folder {
    let folder = Folder::new();
    let sqlite = folder.sqlite();
    sqlite.execute_batch("PRAGMA page_size = 512").unwrap();
    let mut reserved: c_int = 31;
    // SAFETY: the connection is open, and this control takes a pointer to an int.
    unsafe {
        let control = rusqlite::ffi::SQLITE_FCNTL_RESERVE_BYTES;
        rusqlite::ffi::sqlite3_file_control(
            sqlite.handle(),
            c"main".as_ptr(),
            control,
            (&raw mut reserved).cast(),
        );
    }
    sqlite.execute_batch(FILL).unwrap();
    drop(sqlite);
    assert_eq!(folder.contents()["test.db"][20], 31);
    folder
}

#[test]
fn reserved_bytes_that_nothing_uses() {
    assert_reads_and_writes(&with_reserved_bytes());
}

#[test]
fn reserved_bytes_that_are_in_use_keep_a_file_from_being_written() {
    let sound = with_reserved_bytes().contents().remove("test.db").unwrap();
    for marked_pages in [0..1, 1..sound.len() / 512] {
        let (folder, mut bytes) = (Folder::new(), sound.clone());
        marked_pages.for_each(|page| bytes[page * 512 + 490] = 1);
        fs::write(folder.database(), bytes).unwrap();
        assert_reads(&folder);
        let before = folder.contents();
        let error =
            folder.ours().execute_batch("UPDATE t SET name = 'x' WHERE id = 2").unwrap_err();
        assert!(error.message().contains("reserved bytes are in use"), "{error}");
        assert!(folder.contents() == before);
    }
}

#[test]
fn journals_that_are_not_hot() {
    for mode in ["PERSIST", "TRUNCATE"] {
        let folder = made_by_sqlite(&format!("PRAGMA journal_mode = {mode}"));
        assert!(folder.contents().contains_key("test.db-journal"));
        assert_reads_and_writes(&folder);
    }
}

#[test]
fn a_hot_journal() {
    for synchronous in ["OFF", "FULL"] {
        let folder = made_by_sqlite("PRAGMA page_size = 1024");
        let before = folder.contents();
        let sqlite = folder.sqlite();
        let settings = format!("PRAGMA synchronous = {synchronous}; PRAGMA cache_size = 30");
        sqlite.execute_batch(&format!("{settings}; BEGIN; {CHANGE} {CHANGE}")).unwrap();
        let crashed = folder.copy();
        assert!(crashed.contents()["test.db"] != before["test.db"]);
        assert_reads_and_writes(&crashed);
    }
}

#[test]
fn a_hot_journal_of_a_commit_over_two_files() {
    let folder = made_by_sqlite("PRAGMA page_size = 1024");
    let (sqlite, before) = (folder.sqlite(), folder.copy().ours().ask(CONTENT));
    sqlite.execute_batch(&format!("PRAGMA cache_size = 30; BEGIN; {CHANGE} {CHANGE}")).unwrap();
    let mut journal = folder.contents().remove("test.db-journal").unwrap();
    let interrupted = folder.copy();
    sqlite.execute_batch("COMMIT").unwrap();

    let super_journal = folder.0.path().join(OsStr::from_bytes(b"caf\xe9.db-mj1234569AB"));
    let name = super_journal.as_os_str().as_bytes();
    let sum: u32 = name.iter().map(|&byte| u32::from(byte)).sum();
    let (lock_page, magic) = ((1_u32 << 20) + 1, journal[..8].to_vec());
    let numbers = [name.len() as u32, sum].map(u32::to_be_bytes).concat();
    journal.extend([&lock_page.to_be_bytes(), name, &numbers, &magic].concat());

    fs::write(&super_journal, "the names of both journals").unwrap();
    fs::write(interrupted.file("test.db-journal"), &journal).unwrap();
    assert!(interrupted.ours().ask(CONTENT) == before);

    // Removing the super-journal is the commit, and SQLite takes an empty one for removed.
    let after = sqlite.ask(CONTENT);
    drop(sqlite);
    fs::write(folder.file("test.db-journal"), &journal).unwrap();
    fs::write(&super_journal, "").unwrap();
    assert!(folder.ours().ask(CONTENT) == after);
    fs::remove_file(&super_journal).unwrap();
    assert!(folder.ours().ask(CONTENT) == after);
}

#[test]
fn a_leftover_log() {
    for ending in ["", "VACUUM", "PRAGMA cache_size = 5; BEGIN; UPDATE t SET body = body || 'lost'"]
    {
        let folder = made_by_sqlite("PRAGMA journal_mode = WAL");
        let sqlite = folder.sqlite();
        sqlite.execute_batch(&format!("DELETE FROM t WHERE id > 200; {ending}")).unwrap();
        let crashed = folder.copy();
        assert_eq!(crashed.contents().len(), 3);
        assert_reads_and_writes(&crashed);
    }
}

#[test]
fn utf16_and_auto_vacuum_files_are_read_and_written() {
    for pragmas in [
        "PRAGMA encoding = 'UTF-16le'",
        "PRAGMA encoding = 'UTF-16be'; PRAGMA journal_mode = WAL",
        "PRAGMA page_size = 512; PRAGMA auto_vacuum = FULL",
        "PRAGMA page_size = 512; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL",
        "PRAGMA auto_vacuum = INCREMENTAL",
    ] {
        assert_reads_and_writes(&made_by_sqlite(pragmas));
    }
}

#[test]
fn a_zero_length_file_is_an_empty_database_whatever_lies_beside_it() {
    let source = Folder::new();
    let writer = source.ours();
    writer.execute_batch("CREATE TABLE gone(x)").unwrap();
    let folder = source.copy();
    fs::write(folder.database(), "").unwrap();
    let before = folder.contents();
    assert_eq!(folder.ours().ask("SELECT count(*) FROM sqlite_schema"), "0");
    folder.ours().assert_sound();
    assert!(folder.contents() == before);

    let ours = folder.ours();
    ours.execute_batch(&format!("PRAGMA page_size = 512; {FILL}")).unwrap();
    let live = folder.copy();
    assert_reads(&live);
    live.sqlite().assert_sound();
    assert_eq!(live.sqlite().ask("PRAGMA page_size"), "512");
}

#[test]
fn a_read_only_open_neither_writes_nor_creates() {
    let folder = made_by_sqlite("");
    let options = OpenOptions::new().read_only(true);
    let ours = options.open(folder.database()).unwrap().connect().unwrap();
    assert_eq!(
        ours.execute_batch(CHANGE).unwrap_err().message(),
        "attempt to write a readonly database"
    );
    assert_eq!(
        options.open(folder.file("missing.db")).err().unwrap().code(),
        ErrorCode::CannotOpen
    );
    assert_eq!(folder.contents().len(), 1);
}

#[test]
fn what_is_damaged_or_no_database_is_named_and_left_alone() {
    let sound = made_by_sqlite("").contents().remove("test.db").unwrap();
    let changed =
        |at: usize, bytes: &[u8]| [&sound[..at], bytes, &sound[at + bytes.len()..]].concat();
    for (bytes, code) in [
        (b"id,name\n1,one\n".to_vec(), ErrorCode::NotADatabase),
        (sound[..50].to_vec(), ErrorCode::NotADatabase),
        (changed(16, &[3, 0]), ErrorCode::NotADatabase),
        (sound[..sound.len() / 2].to_vec(), ErrorCode::Corrupt),
        (changed(28, &[0x7f, 0, 0, 0]), ErrorCode::Corrupt),
        (changed(4096, &[0xff; 4096]), ErrorCode::Corrupt),
    ] {
        let folder = Folder::new();
        fs::write(folder.database(), bytes).unwrap();
        let before = folder.contents();
        let outcome = connect(&folder.database()).and_then(|ours| ours.execute_batch(CHANGE));
        assert_eq!(outcome.unwrap_err().code(), code);
        assert!(folder.contents() == before);
    }
    assert_eq!(connect(Folder::new().0.path()).err().unwrap().code(), ErrorCode::CannotOpen);
}

#[test]
fn the_log_lies_beside_the_real_file_and_is_as_private() {
    let (folder, elsewhere) = (made_by_sqlite("PRAGMA journal_mode = WAL"), Folder::new());
    fs::set_permissions(folder.database(), fs::Permissions::from_mode(0o600)).unwrap();
    symlink(folder.database(), elsewhere.database()).unwrap();
    let ours = elsewhere.ours();
    ours.execute_batch(CHANGE).unwrap();
    let mode_of = |name| fs::metadata(folder.file(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["test.db-wal", "test.db-shm"].map(mode_of), [0o600; 2]);
    ours.execute_batch("PRAGMA journal_mode = PERSIST; DELETE FROM t").unwrap();
    assert_eq!(mode_of("test.db-journal"), 0o600);
}

#[test]
fn a_growing_database_steps_over_the_lock_page() {
    const PAGE_SIZE: u64 = 65536;
    const LAST_BEFORE_LOCK_PAGE: u64 = (1 << 30) / PAGE_SIZE;
    let folder = Folder::new();
    folder.sqlite().execute_batch("PRAGMA page_size = 65536; CREATE TABLE t(x)").unwrap();
    // A sparse gigabyte of unused pages, which the header is made to count.
    let mut bytes = fs::read(folder.database()).unwrap();
    bytes[28..32].copy_from_slice(&(LAST_BEFORE_LOCK_PAGE as u32 - 1).to_be_bytes());
    fs::write(folder.database(), bytes).unwrap();
    let file = fs::File::options().write(true).open(folder.database()).unwrap();
    file.set_len((LAST_BEFORE_LOCK_PAGE - 1) * PAGE_SIZE).unwrap();

    folder.ours().execute_batch("INSERT INTO t VALUES (hex(zeroblob(100000)))").unwrap();
    assert_eq!(file.metadata().unwrap().len(), (LAST_BEFORE_LOCK_PAGE + 3) * PAGE_SIZE);
    assert_eq!(folder.sqlite().ask("SELECT x = hex(zeroblob(100000)) FROM t"), "1");
    assert_eq!(folder.sqlite().ask("PRAGMA integrity_check(t)"), "ok");
}
