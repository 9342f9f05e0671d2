"""Bugs that need a second connection, a statement that is kept, or a system call that fails."""

import errno
import resource
import time

from bug import bug
from library import Connection, before, failing, name_of

WAL = "PRAGMA journal_mode = wal"
TRUNCATE = "PRAGMA journal_mode = truncate"
ONE_ROW = ("CREATE TABLE t(a)", "INSERT INTO t VALUES (0)")


@bug("3.40.1 3.55.0", should_give="error: disk I/O error", gives="no rows, and t has 1 column")
def unread_statistics_lose_commit() -> str:
    """A failed read of sqlite_stat1 rolls the transaction back and is then ignored, so ALTER TABLE
    succeeds and saves nothing. It takes SQLITE_IOERR_READ, which EIO doesn't give."""
    db = Connection("a.db", *ONE_ROW, "ANALYZE", "PRAGMA shrink_memory")
    statistics_page = 2 * 4096
    with before("pread", lambda _file, _bytes, _length, offset: offset == statistics_page):
        answer = db.run("ALTER TABLE t ADD b")
    count = Connection("a.db").run("SELECT count(*) FROM pragma_table_info('t')")
    return answer if answer.startswith("error") else f"{answer}, and t has {count} column"


@bug("3.40.1 3.55.0", should_give="in no transaction", gives="COMMIT succeeds, and t has 0 rows")
def failed_release_hides_rollback() -> str:
    """An I/O error in the outermost RELEASE rolls back, but sqlite3_get_autocommit() stays 0, which
    SQLite documents as the only way to learn of such a rollback."""
    db = Connection("a.db", WAL, "CREATE TABLE t(a)", "SAVEPOINT s", "INSERT INTO t VALUES (1)")
    with failing("pwrite"):
        db.run("RELEASE s")
    if not db.is_in_transaction():
        return "in no transaction"
    commit = "succeeds" if db.run("COMMIT") == "no rows" else "fails"
    return f"COMMIT {commit}, and t has {db.run('SELECT count(*) FROM t')} rows"


@bug("3.40.1 3.55.0", should_give="no rows", gives="1|")
def failed_alter_outlives_transaction() -> str:
    """A failed ALTER TABLE stays in its connection's memory for good, once another connection's
    change has brought the cookie to the same value. It then writes rows of the wrong shape."""
    trigger = "CREATE TRIGGER q UPDATE ON t BEGIN UPDATE t SET b = a; END"
    db = Connection("a.db", WAL, "CREATE TABLE t(a, b)", trigger)
    db.run("BEGIN", "ALTER TABLE t DROP a", "COMMIT")
    other = Connection("a.db", "DROP TRIGGER q")
    db.run("INSERT INTO t VALUES (1)")
    return other.run("SELECT * FROM t")


@bug("3.40.1 3.55.0", should_give="no rows", gives="0|1")
def stale_deferral_keeps_row() -> str:
    """An INSERT that was prepared under defer_foreign_keys isn't compiled again for a later
    transaction. If it breaks a key there, it fails, but its row stays and is committed."""
    table = "CREATE TABLE t(b PRIMARY KEY, a REFERENCES t)"
    db = Connection("a.db", "PRAGMA foreign_keys = 1", table)
    db.run("BEGIN", "PRAGMA defer_foreign_keys = 1")
    insert = db.prepare("INSERT INTO t VALUES (0, 1)")
    db.run("ROLLBACK", "BEGIN")
    db.finish(insert)
    return db.run("COMMIT", "SELECT * FROM t")


@bug("3.40.1 3.55.0", should_give="all or none", gives="it fails, and some rows have changed")
def unopened_journal_keeps_rows() -> str:
    """After a SAVEPOINT, an UPDATE fails as the file for the savepoint's pages can't be opened. What
    it has changed until then stays, and is committed."""
    rows = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 99) SELECT i FROM n"
    db = Connection("a.db", WAL, "CREATE TABLE t(a, b)", "PRAGMA temp_store = file")
    db.run(f"INSERT INTO t SELECT 0, zeroblob(3000) FROM ({rows})", "BEGIN", "SAVEPOINT p")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    has_failed = db.run("UPDATE t SET a = 1").startswith("error")
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    is_torn = db.run("COMMIT", "SELECT count(DISTINCT a) FROM t") == "2"
    return "it fails, and some rows have changed" if has_failed and is_torn else "all or none"


@bug("3.40.1 3.55.0", should_give="0", gives="46")
def failed_rollback_shows_header() -> str:
    """Beside an open query, a commit fails, and so does its rollback. Until the query ends, the
    header reads as if it had been committed."""
    db = Connection("a.db", TRUNCATE, *ONE_ROW)
    db.leave_open("SELECT * FROM t")
    with before("pread", lambda *_: True):
        answer = db.run("PRAGMA user_version = 46")
    return db.run("PRAGMA user_version") if answer.startswith("error") else "it didn't fail"


@bug("3.55.0", should_give="no damage", gives="error: malformed database schema")
def failed_load_feigns_corruption() -> str:
    """If an I/O error stops a connection from loading the schema again while one of its queries is
    open, its statements report a malformed schema until the query ends. The file is sound."""
    for write, read in ((write, read) for write in range(1, 9) for read in range(1, 5)):
        db = Connection(f"{write}-{read}.db", TRUNCATE, *ONE_ROW)
        update = db.prepare("UPDATE t SET a = 0")
        db.leave_open("SELECT * FROM t")
        with failing("pwrite", write), failing("pread", read):
            db.run("ALTER TABLE t RENAME TO f")
        db.run("SELECT * FROM sqlite_schema")
        if "malformed" in (answer := db.finish(update)):
            return answer
    return "no damage"


@bug("3.40.1 3.55.0", should_give="A", gives="no rows")
def like_changes_for_whole_process() -> str:
    """PRAGMA case_sensitive_like beside an open query marks the LIKE of every connection in the
    process as case-sensitive, as far as the planner goes."""
    db = Connection("a.db", *ONE_ROW)
    db.leave_open("SELECT * FROM t")
    db.run("PRAGMA case_sensitive_like = 1")
    other = Connection("b.db", "CREATE TABLE u(b TEXT UNIQUE)", "INSERT INTO u VALUES ('A')")
    return other.run("SELECT b FROM u WHERE b LIKE 'a%'")


@bug("3.40.1 3.55.0", should_give="error: disk I/O error", gives="error: vtable constructor failed")
def fault_in_virtual_table() -> str:
    """An I/O error while a virtual table is being connected comes back as another error."""
    Connection("a.db", "CREATE VIRTUAL TABLE words USING fts5(a)").close()
    db = Connection("a.db", "SELECT * FROM sqlite_schema")
    with before("pread", lambda _file, _bytes, _length, offset: offset >= 4096):
        return db.run("SELECT * FROM words")


@bug("3.40.1 3.55.0", should_give="0", gives="error: disk I/O error")
def failed_commit_repeats_its_error() -> str:
    """An I/O error stops a COMMIT while FTS5 writes its index, in a transaction that has written to
    an R-tree too. The next statement fails as well, though the disk is sound again."""
    db = Connection("a.db", "PRAGMA page_size = 512", WAL, "PRAGMA cache_size = 2")
    db.run("CREATE VIRTUAL TABLE f USING fts5(a)", "CREATE VIRTUAL TABLE r USING rtree(id, a, b)")
    db.run("BEGIN", "INSERT INTO f VALUES ('a b')", "INSERT INTO r VALUES (1, 1, 2)")
    with failing("pwrite"):
        db.run("COMMIT")
    return db.run("SELECT count(*) FROM f")


@bug("3.40.1 3.55.0", should_give="it waits", gives="it fails at once")
def timeout_skipped_after_timeout() -> str:
    """After a statement has waited out the busy timeout, the next doesn't wait if it has to load
    the schema."""
    Connection("a.db", *ONE_ROW, "BEGIN EXCLUSIVE")
    db = Connection("a.db", "PRAGMA busy_timeout = 1000", "BEGIN IMMEDIATE")
    began = time.monotonic()
    db.run("SELECT * FROM t")
    return "it waits" if time.monotonic() - began >= 1 else "it fails at once"


@bug("3.40.1", should_give="2", gives="1")
def wal_reset_race() -> str:
    """A checkpoint goes on with a log header from before another connection started the log over,
    and marks frames as copied that it never copied. Unmapping the file lies in just that window."""
    db = Connection("a.db", WAL, *ONE_ROW, "CREATE TABLE u(a)", "PRAGMA wal_checkpoint(TRUNCATE)")
    checkpointer = Connection("a.db", "PRAGMA mmap_size = 1000000", "SELECT * FROM t")
    db.run(*["INSERT INTO u VALUES (0)"] * 9, "PRAGMA wal_checkpoint")
    rivals = ["INSERT INTO u VALUES (1)"]

    def start_log_over(*_: object) -> None:
        db.run(*rivals)
        rivals.clear()

    with before("munmap", start_log_over):
        checkpointer.run("PRAGMA wal_checkpoint")
    db.run("INSERT INTO t VALUES (1)")
    checkpointer.close()
    db.close()
    return "there was no race" if rivals else Connection("a.db").run("SELECT count(*) FROM t")


@bug("3.40.1 3.55.0", should_give="as before", gives="half undone")
def failed_rollback_to_damages_file() -> str:
    """ROLLBACK TO meets EIO halfway through the journal, and the transaction stays open. A query
    then spills a page, and the journal is written on from where the reading stopped."""
    rows = "WITH n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 200) SELECT i FROM n"
    state = "SELECT sum(a), (SELECT * FROM pragma_integrity_check) FROM t"

    def is_undone(nth: int) -> bool:
        db = Connection(f"{nth}.db", "CREATE TABLE t(a, b)", "CREATE INDEX i ON t(a)")
        earlier = db.run(f"INSERT INTO t SELECT i, zeroblob(500) FROM ({rows})", state)
        db.run("PRAGMA cache_size = 1", "SAVEPOINT p", "UPDATE t SET a = -a")
        reads = iter(range(1, 2**63))

        def is_it(file: int, *_: object) -> bool:
            return name_of(file).endswith("-journal") and next(reads) == nth

        with before("pread", is_it, errno.EIO):
            db.run("ROLLBACK TO p")
        db.run("SELECT sum(length(b)) FROM t", "ROLLBACK")
        db.close()
        return Connection(f"{nth}.db").run(state) == earlier

    return "as before" if all(map(is_undone, range(1, 30))) else "half undone"


@bug("3.55.0", should_give="error: no such table: v", gives="2")
def dropped_view_is_counted() -> str:
    """count(*) of a compound view that reads no table never looks at the schema's version."""
    db = Connection("a.db", "CREATE VIEW v AS VALUES (0), (0)")
    Connection("a.db", "DROP VIEW v")
    return db.run("SELECT count(*) FROM v")


@bug("3.40.1 3.55.0", should_give="main", gives="aux")
def prepared_statement_misses_new_table() -> str:
    """A statement that found its table in an attached database isn't compiled again when the main
    one, which is searched first, gets a table of that name."""
    db = Connection("a.db", "ATTACH ':memory:' AS aux", "CREATE TABLE aux.u AS SELECT 'aux' AS b")
    query = db.prepare("SELECT b FROM u")
    db.run("CREATE TABLE u AS SELECT 'main' AS b")
    return db.finish(query)
