//! Writes this version's folder of stored files:
//!
//! ```sh
//! cargo test -p shakedown-engine --test engine stored::make -- --ignored
//! ```

use std::fs;

use shakedown_engine::capture::DEFAULT_LOG;
use shakedown_engine::replication::{Replica, Source};
use shakedown_engine::{Connection, Database};

use super::{changes, versions_folder};

/// Every kind of object and of value, for the snapshot.
const BEFORE_SNAPSHOT: &str = "
    PRAGMA page_size = 512;
    PRAGMA binlog = on;
    PRAGMA foreign_keys = on;
    PRAGMA unstable_capture_data_changes_conn('full');
    CREATE TABLE item(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE COLLATE NOCASE, extra);
    CREATE TABLE stock(item REFERENCES item ON DELETE CASCADE ON UPDATE CASCADE, shelf, count,
        PRIMARY KEY (item, shelf)) WITHOUT ROWID;
    CREATE TABLE note(text);
    CREATE INDEX scarce ON stock(count * 2 DESC) WHERE count < 10;
    CREATE VIEW total AS SELECT item, sum(count) FROM stock GROUP BY item;
    CREATE TRIGGER sold_out AFTER DELETE ON item BEGIN INSERT INTO note VALUES (old.name); END;
    INSERT INTO item(name, extra) VALUES ('bolt', NULL), ('nut', -9223372036854775808), ('écrou', 0.1),
        ('a \"b\"' || char(10), x'00ff'), ('washer', CAST(x'ff' AS TEXT)), ('rod', -9e999);
    INSERT INTO stock VALUES (1, 'a', 5), (1, 'b', 50), (2, 'a', 7);
    PRAGMA user_version = 1;";

/// Every kind of event, as rows and as text.
const AFTER_SNAPSHOT: &str = "
    INSERT INTO note VALUES (random());
    BEGIN;
    UPDATE item SET id = 20 WHERE id = 2;
    ALTER TABLE item ADD COLUMN made TEXT;
    UPDATE item SET made = CURRENT_TIMESTAMP WHERE id = 1;
    COMMIT;
    CREATE TABLE draw AS SELECT random() AS number;
    INSERT INTO draw(rowid, number) VALUES (9223372036854775807, last_insert_rowid());
    INSERT INTO draw VALUES ('under a random rowid');
    PRAGMA application_id = 7;
    PRAGMA binlog_format = row;
    UPDATE stock SET count = count + 1 WHERE shelf = 'a';
    DELETE FROM item WHERE id = 20;
    INSERT INTO note VALUES (printf('%.17000c', 'x'));
    PRAGMA binlog_format = statement;
    UPDATE draw SET number = sqlite_version() IS NULL WHERE rowid = 1;
    PRAGMA binlog_format = mixed;
    PRAGMA wal_checkpoint(TRUNCATE);
    ALTER TABLE note RENAME TO memo;
    REPLACE INTO item(name) VALUES ('ROD');
    CREATE TABLE gone(a);
    DROP TABLE gone;";

const NARROW: &str = "
    PRAGMA page_size = 512;
    CREATE TABLE t(a);
    PRAGMA unstable_capture_data_changes_conn('rowid-only,audit');
    INSERT INTO t VALUES ('a'), ('b');
    UPDATE t SET a = 'A' WHERE rowid = 1;
    DELETE FROM t WHERE rowid = 2;
    DELETE FROM audit WHERE operation_id = 1;";

#[test]
#[ignore = "adds files to the repository"]
fn this_version() {
    let folder = versions_folder().join(env!("CARGO_PKG_VERSION"));
    fs::create_dir(&folder).expect("a version's files are written once");
    let connect = |name| Database::open(folder.join(name)).unwrap().connect().unwrap();
    connect("narrow.db").execute_batch(NARROW).unwrap();

    let scratch = tempfile::tempdir().unwrap();
    let database = Database::open(scratch.path().join("source.db")).unwrap();
    let (connection, mut source) = (database.connect().unwrap(), Source::new(&database).unwrap());
    connection.execute_batch(BEFORE_SNAPSHOT).unwrap();
    let stream = fs::File::create(folder.join("stream")).unwrap();
    let reached = source.write_snapshot(&stream).unwrap();
    let mut replica = Replica::new(connect("replica.db"));
    replica.connection().execute_batch("PRAGMA page_size = 512").unwrap();
    replica.catch_up(&mut source).unwrap();

    source.purge(reached - 1).unwrap();
    write_after_snapshot(&connection);
    source.write_entries(reached, &stream).unwrap();
    fs::write(folder.join("changes.txt"), changes(&connection, DEFAULT_LOG, 0).join("\n") + "\n")
        .unwrap();
    for name in ["source.db", "source.db-wal"] {
        fs::copy(scratch.path().join(name), folder.join(name)).unwrap();
    }
}

fn write_after_snapshot(connection: &Connection) {
    connection.execute_batch(AFTER_SNAPSHOT).unwrap();
    connection.execute("INSERT INTO item(name, extra) VALUES (?, ?)", ("pin", 2.5)).unwrap();
    let half_kept = "INSERT OR FAIL INTO item(name) VALUES ('clip'), ('BOLT')";
    connection.execute(half_kept, []).unwrap_err();
}
