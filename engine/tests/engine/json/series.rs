//! `generate_series`, which the bundled SQLite lacks. A recursive query stands in for it there.

use shakedown_engine::Value;

use crate::library::{column, connect};
use crate::pair::{Dice, Pair, ask_engine, ask_sqlite, rounds};

#[test]
fn a_series_has_the_rows_of_the_recursive_query() {
    const RECURSIVE: &str = "WITH series(value) AS (
            SELECT ?1 WHERE sign(?2 - ?1) <> -sign(?3)
            UNION ALL SELECT value + ?3 FROM series WHERE sign(?2 - value - ?3) <> -sign(?3))
        SELECT value FROM series";
    let (pair, mut dice) = (Pair::new(""), Dice::new());
    for _ in 0..rounds(2000) {
        let mut arguments = [0; 3].map(|_| Value::Integer(dice.below(41) as i64 - 20));
        arguments[2] = Value::Integer(dice.pick(&[1, 2, 7, -1, -3]));
        let mut condition = || {
            format!(
                "value {} {}",
                dice.word("<|<=|=|>|>=|IS|<>"),
                dice.word("0|3|-4|2.5|-2.5|NULL|'1'|1e99")
            )
        };
        let filter = format!("WHERE {} AND {}", condition(), condition());
        assert_eq!(
            ask_engine(
                &pair.engine,
                &format!("SELECT * FROM generate_series(?, ?, ?) {filter}"),
                &arguments
            ),
            ask_sqlite(&pair.sqlite, &format!("{RECURSIVE} {filter}"), &arguments),
            "{arguments:?} {filter}"
        );
    }
}

#[test]
fn a_series_makes_only_the_rows_that_are_read() {
    let connection = connect("CREATE TABLE t(n); INSERT INTO t VALUES (2), (4000000000)");
    connection.set_work_limit(Some(1000));
    for (sql, expected) in [
        ("generate_series(5) LIMIT 2", vec![5, 6]),
        ("generate_series(4294967294)", vec![4294967294, 4294967295]),
        ("generate_series(1, 2, 0)", vec![1, 2]),
        ("generate_series('1', 2.9)", vec![1, 2]),
        ("generate_series(1, NULL)", vec![]),
        ("generate_series(9223372036854775806, 1e30, 9223372036854775807)", vec![i64::MAX - 1]),
        ("generate_series(0, -1e30, -9223372036854775808)", vec![0, i64::MIN]),
        ("generate_series WHERE start = 3 AND stop = 9 AND step = 5", vec![3, 8]),
        ("generate_series WHERE value BETWEEN -1 AND 1", vec![-1, 0, 1]),
        ("generate_series(1) JOIN t ON value = n", vec![2, 4000000000]),
        ("t, generate_series(n, n + 1)", vec![2, 3, 4000000000, 4000000001]),
    ] {
        assert_eq!(column(&connection, &format!("SELECT value FROM {sql}")), Ok(expected), "{sql}");
    }
    let error = ask_engine(&connection, "SELECT * FROM generate_series", &[]).unwrap_err();
    assert_eq!(error, "first argument to \"generate_series()\" missing or unusable");
}
