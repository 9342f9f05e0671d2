//! Past a limit, the answer is an error, and the memory is never taken.

use shakedown_engine::Value;

use crate::library::connect;
use crate::pair::ask_engine;

/// The shell has room for one value of the greatest length, but not for two. `BIG` stands for a blob
/// of nearly that length, which takes only address space as long as nobody writes to it.
#[cfg(target_os = "linux")]
#[test]
fn what_would_be_too_long_is_refused_before_it_is_made() {
    const TOO_BIG: &str = "string or blob too big";
    for (sql, expected) in [
        ("INSERT INTO t VALUES (BIG, BIG, BIG)", TOO_BIG),
        ("INSERT INTO t VALUES (BIG, BIG, 1), (1, 2, 3) RETURNING 1", TOO_BIG),
        ("INSERT INTO t SELECT BIG, BIG, BIG", TOO_BIG),
        ("INSERT INTO t SELECT x, x, x FROM (SELECT zeroblob(4e8) AS x)", TOO_BIG),
        ("UPDATE t SET a = BIG, b = BIG", TOO_BIG),
        ("DELETE FROM t RETURNING BIG, BIG", TOO_BIG),
        ("CREATE TABLE u(a DEFAULT (BIG), b DEFAULT (BIG)); INSERT INTO u DEFAULT VALUES", TOO_BIG),
        ("CREATE INDEX i ON t(BIG, BIG)", TOO_BIG),
        ("CREATE INDEX i ON t(a, a, a); INSERT INTO t(a) VALUES (zeroblob(4e8))", TOO_BIG),
        ("SELECT BIG, BIG", TOO_BIG),
        ("SELECT zeroblob(1e9 + 1)", TOO_BIG),
        ("SELECT randomblob(1e18)", TOO_BIG),
        ("SELECT BIG || zeroblob(2e8)", TOO_BIG),
        ("SELECT concat(BIG, zeroblob(2e8))", TOO_BIG),
        ("SELECT concat_ws(BIG, 1, 2, 3)", TOO_BIG),
        ("SELECT replace('aaa', 'a', BIG)", TOO_BIG),
        ("SELECT hex(BIG)", TOO_BIG),
        ("SELECT quote(BIG)", TOO_BIG),
        ("SELECT group_concat(1, zeroblob(1e9)) FROM (VALUES (1), (2))", TOO_BIG),
        ("SELECT printf('%2000000000d', 1)", TOO_BIG),
        ("SELECT printf('%,.900000000d', 1)", TOO_BIG),
        ("SELECT printf('%.600000000c', 'é')", TOO_BIG),
        ("SELECT max(BIG, BIG, BIG)", "out of memory"),
    ] {
        let sql = sql.replace("BIG", "zeroblob(9e8)");
        let output = std::process::Command::new("sh")
            .args(["-c", "ulimit -v 1500000; exec \"$@\"", "sh"])
            .args([env!("CARGO_BIN_EXE_shakedown-sql"), ":memory:"])
            .arg(format!("CREATE TABLE t(a, b, c); INSERT INTO t VALUES (1, 2, 3); {sql}"))
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && errors.contains(expected), "{sql}: {errors}");
    }
}

#[test]
fn views_and_common_tables_nest_deeply_on_a_small_stack() {
    let run = || {
        let connection = connect("CREATE TABLE v0(n); INSERT INTO v0 VALUES (0), (0)");
        let ask = |sql: &str| ask_engine(&connection, sql, &[]);
        let bodies = ["n + 1 AS n FROM", "DISTINCT n + 1 AS n FROM", "max(n) + 1 AS n FROM"];
        let level = |number: usize| format!("SELECT {} v{}", bodies[number % 3], number - 1);
        let chain = |length| {
            let tables: Vec<_> = (1..=length).map(|n| format!("v{n} AS ({})", level(n))).collect();
            format!("WITH {} SELECT max(n) FROM v{length}", tables.join(", "))
        };
        assert_eq!(ask(&chain(1990)), Ok(vec![Value::Integer(1990)]));
        assert!(ask(&format!("EXPLAIN QUERY PLAN {}", chain(1990))).is_ok());
        assert!(ask(&chain(2010)).unwrap_err().contains("nested too deeply"));

        for number in 1..=200 {
            ask(&format!("CREATE VIEW v{number} AS {}", level(number))).unwrap();
        }
        ask("ALTER TABLE v0 RENAME TO base").unwrap();
        let twice = "SELECT (SELECT max(v200.n) + base.n FROM v200) FROM base";
        assert_eq!(ask(twice), Ok(vec![Value::Integer(200); 2]));
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

fn listed(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn nested(before: &str, middle: &str, after: &str, depth: usize) -> String {
    format!("{}{middle}{}", before.repeat(depth), after.repeat(depth))
}

fn from_subqueries(depth: usize) -> String {
    format!("SELECT {}", nested("max(a) AS a FROM (SELECT ", "a FROM t", ")", depth))
}

fn joined(kind: &str, count: usize) -> String {
    let tables = listed(count - 1, " ", |n| format!("{kind} JOIN t t{n} ON t{n}.a = 1"));
    format!("count(*) FROM t {tables}")
}

/// A size that is at least the greatest that SQLite takes, and a script of a given size.
type Limit = (usize, fn(usize) -> String);

const LIMITS: &[Limit] = &[
    (2493, |n| format!("SELECT {}", nested("(", "1", ")", n))),
    (999, |n| format!("SELECT 1{}", " + 1".repeat(n))),
    (831, |n| format!("SELECT {}", nested("abs(", "1", ")", n))),
    (498, |n| format!("SELECT {}", nested("(SELECT ", "x.a", " FROM t)", n) + " FROM t x")),
    (498, from_subqueries),
    (498, |n| format!("SELECT {}", nested("1 UNION SELECT * FROM (SELECT ", "1", ")", n))),
    (498, |n| nested("WITH c AS (", "SELECT 1", ") SELECT * FROM c", n)),
    (1245, |n| format!("SELECT * FROM {}", nested("(", "t", ")", n))),
    (490, |n| {
        let query = from_subqueries(n);
        format!(
            "CREATE VIEW v AS {query};
            CREATE TRIGGER g AFTER DELETE ON t BEGIN INSERT INTO t {query}; END;
            ALTER TABLE t RENAME TO u; PRAGMA binlog = on; DELETE FROM u; SELECT * FROM v"
        )
    }),
    (500, |n| listed(n, " UNION ", |n| format!("SELECT {n}"))),
    (2000, |n| format!("CREATE TABLE w({})", listed(n, ", ", |n| format!("c{n}")))),
    (2000, |n| format!("CREATE INDEX i ON t({})", listed(n, ", ", |_| "a".into()))),
    (2000, |n| format!("SELECT {}", listed(n, ", ", |n| n.to_string()))),
    (2000, |n| format!("SELECT a FROM t ORDER BY {}", listed(n, ", ", |n| format!("a + {n}")))),
    (2000, |n| format!("UPDATE t SET {}", listed(n, ", ", |_| "a = 1".into()))),
    (64, |n| format!("SELECT {}", joined("", n))),
    (64, |n| format!("SELECT {}", nested("* FROM (SELECT ", &joined("FULL", n), ")", 30))),
    (64, |n| {
        let tables = listed(n - 1, "", |n| format!("t t{n} LEFT JOIN ("));
        format!("SELECT count(*) FROM {tables}t{}", ")".repeat(n - 1))
    }),
    (32766, |n| format!("SELECT ?{n}")),
    (1000, |n| format!("SELECT char({})", listed(n, ", ", |_| "65".into()))),
    (50000, |n| format!("SELECT 'a' LIKE '{}'", "%a_".repeat(n).split_at(n).0)),
    (1000, |n| {
        format!(
            "PRAGMA recursive_triggers = ON;
            CREATE TRIGGER g AFTER INSERT ON t WHEN new.a < {n}
            BEGIN INSERT INTO t VALUES (new.a + 1); END;
            INSERT INTO t VALUES (1)"
        )
    }),
];

#[test]
fn what_is_within_sqlites_limits_works_on_a_small_stack_and_far_more_is_refused() {
    let run = || {
        for (size, script) in LIMITS {
            let run = |size| {
                connect("CREATE TABLE t(a); INSERT INTO t VALUES (1)").execute_batch(&script(size))
            };
            run(*size).unwrap_or_else(|error| panic!("{}: {error}", script(2)));
            for size in [3 * size, 18 * size] {
                assert!(run(size).is_err(), "{size} of {}", script(2));
            }
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}
