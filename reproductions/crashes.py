"""Bugs that need a crash. SQLite writes real files, and each reproduction copies them as that crash
may leave them. Whether a file system does leave them so is not shown here."""

from pathlib import Path

from bug import bug
from library import Connection, before, name_of

WAL = "PRAGMA journal_mode = wal"
SMALL_PAGES = "PRAGMA page_size = 512"
CHECK = "PRAGMA integrity_check"

# Where a journal's header has the size of the database, in pages.
JOURNALED_SIZE = slice(16, 20)


def read(name: str) -> bytearray:
    return bytearray(Path(name).read_bytes())


def reboot(name: str, database: bytearray, side_file: str, side: bytearray) -> str:
    """Makes a database of this name with its `wal` or `journal`, and gives the name."""
    Path(name).write_bytes(database)
    Path(f"{name}-{side_file}").write_bytes(side)
    return name


def journal_of(db: Connection, sql: str) -> bytearray:
    """The statement's journal, as it is when SQLite begins to write a.db."""
    journals = []

    def look(descriptor: int, *_: object) -> None:
        if name_of(descriptor) == "a.db":
            journals.append(read("a.db-journal"))

    with before("pwrite", look):
        db.run(sql)
    return journals[0]


@bug("3.40.1 3.55.0", should_give="no rows", gives="0")
def lost_commit_returns() -> str:
    """With synchronous=NORMAL, power loss takes a commit, and so the one after it. If the first is
    repeated byte for byte, the checksums join up again, and the next recovery brings the second
    back. That is arguably within what NORMAL allows."""
    first = ("PRAGMA synchronous = normal", "CREATE TABLE v(a)")
    Connection("a.db", WAL, "CREATE TABLE t(a)")
    gap = len(read("a.db-wal"))
    Connection("a.db", *first, "INSERT INTO t VALUES (0)")
    log = read("a.db-wal")
    log[gap : gap + 512] = bytes(512)
    Connection(reboot("b.db", read("a.db"), "wal", log), *first)
    return Connection(reboot("c.db", read("b.db"), "wal", read("b.db-wal"))).run("SELECT * FROM t")


def after_torn_header(offset: int) -> str:
    """Power loss garbles a byte in the header of a file that is being created. SQLite reads the
    header before it plays the journal back, and makes the new database with what it found."""
    journal = journal_of(Connection("a.db", SMALL_PAGES), "CREATE TABLE t(a)")
    database = read("a.db")
    database[offset] = 0xFF
    Connection(reboot("b.db", database, "journal", journal), "CREATE TABLE t(a)").close()
    return Connection("b.db").run(CHECK)


@bug("3.40.1 3.55.0", should_give="ok", gives="incremental_vacuum enabled")
def torn_header_sets_vacuum_flag() -> str:
    return after_torn_header(67)


@bug("3.40.1 3.55.0", should_give="ok", gives="error: file is not a database")
def torn_header_sets_reserved_bytes() -> str:
    return after_torn_header(20)


@bug("3.40.1 3.55.0", should_give="t", gives="no rows")
def padded_commit_is_torn() -> str:
    """Without powersafe overwrite, a spare frame is to keep the next commit out of a commit's last
    sector, but only a part of it is synced. If power loss takes the rest, the next commit goes
    into that sector after all, and a second power loss can destroy the first."""
    sector = 4096
    Connection("file:a.db?psow=0", WAL, "PRAGMA synchronous = full", "CREATE TABLE t(a)")
    log = read("a.db-wal")
    synced = log[: len(log) // sector * sector]
    db = Connection(f"file:{reboot('b.db', read('a.db'), 'wal', synced)}?psow=0")
    written = []

    def note(descriptor: int, _bytes: int, _length: int, offset: int) -> None:
        if name_of(descriptor) == "b.db-wal":
            written.append(offset)

    with before("pwrite", note):
        db.run("INSERT INTO t VALUES (0)")
    untouched = synced[: min(written) // sector * sector]
    return Connection(reboot("c.db", read("b.db"), "wal", untouched)).run(
        "SELECT name FROM sqlite_schema"
    )


@bug("3.40.1 3.55.0", should_give="ok", gives="error: database disk image is malformed")
def shrinking_commit() -> str:
    """With journal_mode=DELETE and synchronous=FULL, a commit truncates the file after removing the
    journal, with no sync between. If power loss undoes only the removal, which depends on the file
    system, the journal is played back into a file whose last pages are gone."""
    db = Connection("a.db", "PRAGMA page_size = 1024", "PRAGMA auto_vacuum = full")
    db.run("CREATE TABLE t(a)", "INSERT INTO t VALUES (zeroblob(2048))", "CREATE INDEX i ON t(a)")
    journal = journal_of(db, "DROP INDEX i")
    return Connection(reboot("b.db", read("a.db"), "journal", journal)).run(CHECK)


@bug("3.40.1 3.55.0", should_give="ok", gives="index i")
def reused_journal_undoes_half() -> str:
    """A process dies between emptying its journal and syncing that, and the next transaction writes
    its own over it. A disk that reorders unsynced writes may keep the old header and first page."""
    db = Connection("a.db", SMALL_PAGES, "PRAGMA journal_mode = truncate")
    db.run("CREATE TABLE t(a)", "CREATE INDEX i ON t(a)")
    old = journal_of(db, "INSERT INTO t VALUES (0)")
    committed = read("a.db")
    new = journal_of(db, "DELETE FROM t")
    kept = 3 * 512
    return Connection(reboot("b.db", committed, "journal", old[:kept] + new[kept:])).run(CHECK)


@bug("3.40.1 3.55.0", should_give="2 pages", gives="5000 pages")
def torn_journal_sets_size() -> str:
    """With journal_mode=PERSIST, power loss garbles the write that zeroes the journal's header, and
    spares the magic number. No checksum covers the database's size, and recovery obeys it."""
    db = Connection("a.db", SMALL_PAGES, "PRAGMA journal_mode = persist", "CREATE TABLE t(a)")
    journal = journal_of(db, "INSERT INTO t VALUES (0)")
    journal[JOURNALED_SIZE] = (5000).to_bytes(4, "big")
    Connection(reboot("b.db", read("a.db"), "journal", journal), CHECK)
    return f"{len(read('b.db')) // 512} pages"


@bug("3.40.1", should_give="6", gives="0")
def rollback_to_breaks_checksums() -> str:
    """After ROLLBACK TO has undone pages that were spilled to the WAL, the commit is acknowledged,
    and recovery rejects it. So a kill loses it."""
    Connection(
        "a.db",
        "PRAGMA page_size = 1024",
        WAL,
        "PRAGMA cache_size = 2",
        "CREATE TABLE t(b TEXT, c, a TEXT UNIQUE, PRIMARY KEY (b, c)) WITHOUT ROWID",
        "BEGIN",
        """INSERT INTO t VALUES (0, 0, zeroblob(100)), ('a', 1, zeroblob(40)),
            (2, 1, replace(hex(zeroblob(9)), 0, 'k00023_')), ('a', 0, hex(zeroblob(50))),
            (2, 0, zeroblob(300)), (1, 0, zeroblob(214))""",
        "SAVEPOINT p",
        """WITH n(i) AS (SELECT 6 UNION ALL SELECT i + 1 FROM n WHERE i < 27)
            INSERT INTO t SELECT 0 || i, 0, i * 500 FROM n""",
        "ROLLBACK TO p",
        "COMMIT",
    )
    killed = reboot("b.db", read("a.db"), "wal", read("a.db-wal"))
    return Connection(killed).run("SELECT count(*) FROM t")
