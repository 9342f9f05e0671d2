//! Collations that the embedder registers.

use std::cmp::Ordering;

use shakedown_engine::{Database, Value};

use super::content::values;
use super::pair::{Dice, Pair, ask_engine};

fn by_length(a: &str, b: &str) -> Ordering {
    a.len().cmp(&b.len()).then_with(|| b.to_lowercase().cmp(&a.to_lowercase()))
}

#[test]
fn a_registered_collation_gives_sqlites_answers() {
    let (mut pair, mut dice) = (Pair::new(""), Dice::new());
    pair.engine.create_collation("by_length", by_length).unwrap();
    pair.sqlite.create_collation("by_length", by_length).unwrap();
    pair.compare("CREATE TABLE t(a COLLATE by_length UNIQUE, b)", &[]);
    pair.compare("CREATE INDEX i ON t(b COLLATE by_length DESC)", &[]);
    for _ in 0..300 {
        let [a, b] = [(); 2].map(|()| Value::from(dice.words("a|A|b|é|É", 4)));
        pair.compare("INSERT INTO t VALUES (?, ?)", &[a.clone(), b]);
        for query in [
            "SELECT a FROM t WHERE a > ?1 ORDER BY a LIMIT 3",
            "SELECT count(*) FROM t WHERE b COLLATE by_length <= ?1",
            "SELECT count(DISTINCT +b COLLATE by_length), max(a), ?1 IN (SELECT a FROM t) FROM t",
            "SELECT count(*) FROM t WHERE b <> ?1 GROUP BY +b COLLATE by_length ORDER BY +b COLLATE by_length",
            "SELECT count(*) FROM t, t AS u WHERE +t.a = +u.b AND u.b > ?1",
            "SELECT count(*) FROM (SELECT a FROM t UNION SELECT b FROM t EXCEPT SELECT ?1)",
            "SELECT rank() OVER (ORDER BY b COLLATE by_length) FROM t WHERE a < ?1 ORDER BY a LIMIT 5",
        ] {
            pair.compare(query, std::slice::from_ref(&a));
        }
    }
    pair.compare("PRAGMA integrity_check", &[]);
    pair.assert_agreement();
}

#[test]
fn a_connection_without_the_collation_leaves_the_table_alone() {
    let database = Database::open_in_memory().unwrap();
    let (owner, other) = (database.connect().unwrap(), database.connect().unwrap());
    owner.create_collation("by_length", by_length).unwrap();
    owner.execute_batch("CREATE TABLE t(a COLLATE by_length UNIQUE)").unwrap();
    let error = ask_engine(&other, "INSERT INTO t VALUES ('x')", &[]).unwrap_err();
    assert!(error.contains("by_length"), "{error}");
    other.create_collation("by_length", by_length).unwrap();
    other.execute_batch("INSERT INTO t VALUES ('x')").unwrap();
    assert!(owner.execute_batch("INSERT INTO t VALUES ('X')").is_err());
}

#[test]
fn a_collation_that_panics_or_is_no_order_harms_nothing() {
    let connection = Database::open_in_memory().unwrap().connect().unwrap();
    let touchy = |a: &str, b: &str| if a == "!" || b == "!" { panic!("touched") } else { a.cmp(b) };
    connection.create_collation("touchy", touchy).unwrap();
    connection.create_collation("less", |_, _| Ordering::Less).unwrap();
    connection.execute_batch("CREATE TABLE t(a COLLATE touchy UNIQUE)").unwrap();
    assert!(connection.execute_batch("INSERT INTO t VALUES ('a'), ('!')").is_err());
    assert_eq!(values(&connection, "SELECT count(*) FROM t"), [Value::from(0)]);
    let sorted = "SELECT value FROM generate_series(1, 500) ORDER BY value || '' COLLATE less";
    assert_eq!(values(&connection, sorted).len(), 500);
}
