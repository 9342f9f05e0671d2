//! Replication and change capture beside TEMP objects, attached databases, VACUUM and other formats.

use shakedown_engine::Value;

use super::{FORMATS, Twins, values};

#[test]
fn what_comes_from_another_database_is_logged_as_rows() {
    for format in FORMATS {
        let mut twins = Twins::new(format, "CREATE TABLE t(a)");
        let elsewhere =
            "ATTACH ':memory:' AS other; CREATE TABLE other.u(a); INSERT INTO u VALUES (1);
                         CREATE TEMP TABLE v(a); INSERT INTO v VALUES (2)";
        assert!(twins.write(elsewhere).is_empty());
        let copies = "INSERT INTO t SELECT a FROM u; INSERT INTO t SELECT a FROM v";
        assert_eq!(twins.replicate(copies), [false, false], "{format}");
        let through_trigger =
            "CREATE TEMP TRIGGER copy AFTER INSERT ON v BEGIN INSERT INTO t VALUES (new.a); END;
                               INSERT INTO v VALUES (3)";
        assert_eq!(twins.replicate(through_trigger), [false], "{format}");
        assert_eq!(values(twins.replica.connection(), "SELECT sum(a) FROM t"), [Value::from(6)]);
    }
}

#[test]
fn a_replica_goes_on_after_either_side_is_vacuumed() {
    for format in FORMATS {
        let mut twins = Twins::new(format, "CREATE TABLE t(a)");
        twins.replicate("INSERT INTO t VALUES (1), (2), (3); DELETE FROM t WHERE a = 1");
        assert!(twins.write("VACUUM").is_empty());
        twins.replicate("UPDATE t SET a = -a WHERE a = 2");
        twins.replica.connection().execute_batch("VACUUM").unwrap();
        twins.replicate("UPDATE t SET a = -a WHERE a = 3; INSERT INTO t VALUES (4)");
    }
}

#[test]
fn vacuum_keeps_the_rowids_that_a_change_log_names() {
    let twins = Twins::new("row", "CREATE TABLE t(a)");
    let script = "PRAGMA unstable_capture_data_changes_conn('rowid-only');
                  INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE a = 1; VACUUM";
    twins.connection.execute_batch(script).unwrap();
    assert_eq!(values(&twins.connection, "SELECT rowid FROM t"), [Value::from(2)]);
    assert_eq!(values(&twins.connection, "SELECT count(*) FROM turso_cdc"), [Value::from(3)]);
}

#[test]
fn a_utf16_source_with_auto_vacuum_has_an_equal_replica() {
    for format in FORMATS {
        let setup =
            "PRAGMA encoding = 'UTF-16be'; PRAGMA auto_vacuum = FULL; CREATE TABLE t(a UNIQUE, b)";
        let mut twins = Twins::new(format, setup);
        twins.replicate("INSERT INTO t VALUES ('\u{ff5e}', 0), ('\u{1f600}', zeroblob(9000))");
        // The two are in the other order in UTF-8.
        twins.replicate("UPDATE t SET b = hex(a) WHERE a = (SELECT min(a) FROM t)");
        let hex = values(twins.replica.connection(), "SELECT max(b) FROM t");
        assert_eq!(hex, [Value::from("D83DDE00")]);
    }
}
