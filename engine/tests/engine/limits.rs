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
        assert_eq!(ask(&chain(990)), Ok(vec![Value::Integer(990)]));
        assert!(ask(&format!("EXPLAIN QUERY PLAN {}", chain(990))).is_ok());
        assert!(ask(&chain(1010)).unwrap_err().contains("nested too deeply"));

        for number in 1..=200 {
            ask(&format!("CREATE VIEW v{number} AS {}", level(number))).unwrap();
        }
        ask("ALTER TABLE v0 RENAME TO base").unwrap();
        let twice = "SELECT (SELECT max(v200.n) + base.n FROM v200) FROM base";
        assert_eq!(ask(twice), Ok(vec![Value::Integer(200); 2]));
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}
