//! What scripts can't show of queries: the plans chosen, the limits, and interruption.

use shakedown_engine::{Connection, Database, Error, ErrorCode, Value};

fn connect(schema: &str) -> Connection {
    let connection = Database::open_in_memory().unwrap().connect().unwrap();
    connection.execute_batch(schema).unwrap();
    connection
}

/// The last column of each row.
fn run(connection: &Connection, sql: &str) -> Result<Vec<Value>, Error> {
    let mut statement = connection.prepare(sql)?;
    let mut values = Vec::new();
    while let Some(row) = statement.step()? {
        values.extend(row.values().last().cloned());
    }
    Ok(values)
}

fn plan(connection: &Connection, sql: &str) -> String {
    let lines = run(connection, &format!("EXPLAIN QUERY PLAN {sql}")).unwrap();
    let lines = lines.iter().map(|line| String::from_utf8(line.as_ref().to_text().into()).unwrap());
    lines.collect::<Vec<_>>().join("; ")
}

#[test]
fn plans_use_the_indexes_that_serve_them() {
    let connection = connect(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, a, b, c, d);
         CREATE INDEX ab ON t(a, b DESC);
         CREATE INDEX lowered ON t(lower(c));
         CREATE INDEX some ON t(d) WHERE d IS NOT NULL;
         CREATE TABLE u(x, y);
         CREATE TABLE p(kind TEXT, owner INTEGER, name TEXT, note);
         CREATE INDEX by_kind ON p(kind);
         CREATE INDEX by_owner ON p(owner);
         CREATE INDEX by_name ON p(name COLLATE NOCASE);
         CREATE TABLE w(k PRIMARY KEY, v) WITHOUT ROWID;
         CREATE VIEW plain AS SELECT id AS n, c FROM t;",
    );
    let cases = [
        ("* FROM plain WHERE n = ?", "SEARCH t USING INTEGER PRIMARY KEY (rowid=?)"),
        (
            "* FROM u LEFT JOIN p ON p.owner = u.x AND p.kind = 'k'",
            "SCAN u; SEARCH p USING INDEX by_owner (owner=?) LEFT-JOIN",
        ),
        (
            "* FROM p ORDER BY owner DESC, name LIMIT 3",
            "SCAN p USING INDEX by_owner; USE TEMP B-TREE FOR LAST TERM OF ORDER BY",
        ),
        (
            "owner FROM p GROUP BY owner HAVING owner = 3",
            "SEARCH p USING COVERING INDEX by_owner (owner=?)",
        ),
        (
            "* FROM p ORDER BY owner NULLS LAST LIMIT 3",
            "MULTI-INDEX OR; INDEX 1; SEARCH p USING INDEX by_owner (owner>?); INDEX 2; SEARCH p USING INDEX by_owner (owner=?)",
        ),
        (
            "* FROM p WHERE name LIKE ?",
            "MULTI-INDEX OR; INDEX 1; SEARCH p USING INDEX by_name (name>? AND name<?); INDEX 2; SEARCH p USING INDEX by_name (name>?)",
        ),
        ("* FROM p WHERE name LIKE '%a'", "SCAN p"),
        (
            "* FROM t JOIN (SELECT owner, count(*) FROM p GROUP BY owner) AS n ON owner = id WHERE id = 3",
            "SEARCH t USING INTEGER PRIMARY KEY (rowid=?); MATERIALIZE n; SEARCH p USING COVERING INDEX by_owner (owner=?); SEARCH n USING AUTOMATIC HASH INDEX",
        ),
        ("id FROM t WHERE a IN (1, 2) AND b > 3", "SEARCH t USING COVERING INDEX ab (a=? AND b>?)"),
        ("* FROM t WHERE +a = 1", "SCAN t"),
        ("* FROM t NOT INDEXED WHERE a = 1", "SCAN t"),
        ("* FROM t INDEXED BY ab", "SCAN t USING INDEX ab"),
        ("* FROM t WHERE lower(c) = 'x'", "SEARCH t USING INDEX lowered (<expr>=?)"),
        ("* FROM t WHERE d = 1", "SEARCH t USING INDEX some (d=?)"),
        ("* FROM w WHERE k < 1", "SEARCH w USING PRIMARY KEY (k<?)"),
        ("* FROM t ORDER BY a DESC, b", "SCAN t USING INDEX ab"),
        ("* FROM t ORDER BY c", "SCAN t; USE TEMP B-TREE FOR ORDER BY"),
        ("a, count(*) FROM t GROUP BY a", "SCAN t USING COVERING INDEX ab"),
        ("* FROM t, u WHERE id = x", "SCAN u; SEARCH t USING INTEGER PRIMARY KEY (rowid=?)"),
        ("* FROM t LEFT JOIN u ON c = x", "SCAN t; SEARCH u USING AUTOMATIC HASH INDEX LEFT-JOIN"),
        (
            "* FROM t WHERE a = 1 OR d = 2",
            "MULTI-INDEX OR; INDEX 1; SEARCH t USING INDEX ab (a=?); \
             INDEX 2; SEARCH t USING INDEX some (d=?)",
        ),
        (
            "* FROM (SELECT a, count(*) FROM t GROUP BY a) AS g WHERE a = 1",
            "CO-ROUTINE g; SEARCH t USING COVERING INDEX ab (a=?); SCAN g",
        ),
        (
            "(SELECT v FROM w WHERE k = x) FROM u",
            "SCAN u; CORRELATED SCALAR SUBQUERY 1; SEARCH w USING PRIMARY KEY (k=?)",
        ),
    ];
    assert_plans(&connection, &cases);
}

#[track_caller]
fn assert_plans(connection: &Connection, cases: &[(&str, &str)]) {
    let mut differences = String::new();
    for (query, expected) in cases {
        let found = plan(connection, &format!("SELECT {query}"));
        if found != *expected {
            differences += &format!("{query}\n  {found}\n");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn plans_follow_the_statistics_and_what_conditions_imply() {
    let connection = connect(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, kind, n, rare, note);
         INSERT INTO t SELECT value, value % 2, value, value, '' FROM generate_series(1, 1000);
         CREATE INDEX by_rare ON t(rare);
         CREATE INDEX by_kind ON t(kind, n);
         CREATE TABLE u(id INTEGER PRIMARY KEY, x);",
    );
    let cases = [
        ("* FROM t WHERE n = 5", "SCAN t"),
        ("* FROM t WHERE (kind, n) > (1, 990)", "SEARCH t USING INDEX by_kind ((kind,n)>(?,?))"),
        ("* FROM t WHERE rare = 1 OR rare = 2", "SEARCH t USING INDEX by_rare (rare=?)"),
        ("t.* FROM t LEFT JOIN u ON u.id = n", "SCAN t"),
    ];
    assert_plans(&connection, &cases);
    connection.execute_batch("ANALYZE").unwrap();
    let cases = [
        ("* FROM t WHERE n = 5", "SEARCH t USING INDEX by_kind (ANY(kind) AND n=?)"),
        ("* FROM t WHERE kind = 1 AND rare = 5", "SEARCH t USING INDEX by_rare (rare=?)"),
    ];
    assert_plans(&connection, &cases);
}

#[test]
fn the_first_rows_take_little_work_wherever_the_data_has_them() {
    let connection = connect(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, owner, time, kind INTEGER);
         INSERT INTO t SELECT value, iif(value < 4, 'few', 'many'), value, value % 2
             FROM generate_series(1, 20000);
         CREATE INDEX by_owner ON t(owner);
         CREATE INDEX by_time ON t(time);
         CREATE INDEX by_kind ON t(kind, time);",
    );
    for (query, first) in [
        ("id FROM t WHERE owner = 'few' ORDER BY time DESC LIMIT 5", 3),
        ("id FROM t WHERE owner = 'many' ORDER BY time DESC LIMIT 5", 20000),
        ("max(time) FROM t WHERE owner = 'many'", 20000),
        ("min(time) FROM t INDEXED BY by_kind WHERE kind IN (0, 1)", 1),
        ("id FROM t EXCEPT SELECT time FROM t WHERE time <> 7 ORDER BY 1 LIMIT 1", 7),
        ("id FROM t NOT INDEXED WHERE kind IS 0 ORDER BY kind, id LIMIT 5", 2),
        ("count(*) FROM t WHERE kind = 1 AND kind < 1", 0),
    ] {
        connection.set_work_limit(Some(500));
        let found = run(&connection, &format!("SELECT {query}"));
        assert_eq!(found.map(|it| it[0].clone()), Ok(Value::Integer(first)), "{query}");
    }
    connection.set_work_limit(Some(5000));
    let slow = "SELECT id FROM t WHERE owner = 'many' AND +id < 0 ORDER BY time LIMIT 1";
    assert_eq!(run(&connection, slow).unwrap_err().code(), ErrorCode::Interrupt);
    assert_eq!(connection.work_left(), 0);
}

fn listed(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (1..=count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn a_join_of_64_tables_follows_its_keys() {
    let connection = connect(
        "CREATE TABLE t(id INTEGER PRIMARY KEY, next); INSERT INTO t VALUES (1, 2), (2, 1)",
    );
    let query = |count: usize| {
        let tables = listed(count, ", ", |number| format!("t t{}", number * 27 % count));
        let links =
            listed(count - 1, " AND ", |number| format!("t{number}.id = t{}.next", number - 1));
        format!("SELECT t63.id FROM {tables} WHERE {links} AND t0.id = 1")
    };
    assert!(!plan(&connection, &query(64)).contains("SCAN"));
    assert_eq!(run(&connection, &query(64)).unwrap(), [Value::Integer(2)]);
    assert_eq!(run(&connection, &query(65)).unwrap_err().message(), "at most 64 tables in a join");
}

/// Test threads have two megabytes of stack.
#[test]
fn nesting_works_up_to_its_limits_and_is_an_error_beyond() {
    let connection = connect("CREATE TABLE v0(x); INSERT INTO v0 VALUES (1)");
    let views = listed(1010, ";", |n| {
        format!("CREATE VIEW v{n} AS SELECT DISTINCT (SELECT x FROM v{}) AS x", n - 1)
    });
    connection.execute_batch(&views).unwrap();
    let error = |sql: &str| run(&connection, sql).unwrap_err().message().to_owned();
    let one = [Value::Integer(1)];

    assert_eq!(run(&connection, "SELECT * FROM v990").unwrap(), one);
    assert!(error("SELECT * FROM v1010").contains("nested too deeply"));
    for operator in ["*", "=", "IS", "BETWEEN 0 AND"] {
        let chain = format!("SELECT x {} FROM v0", format!(" {operator} x").repeat(990));
        assert_eq!(run(&connection, &chain).unwrap(), one);
    }
    let tall = " * 1".repeat(600);
    assert!(error(&format!("SELECT x {tall} AS y FROM v0 WHERE y {tall}")).contains("too large"));

    let with =
        |body: fn(usize) -> String| listed(500, ", ", |n| format!("c{n} AS ({})", body(n - 1)));
    let uses = listed(500, ", ", |n| format!("(SELECT x FROM c{n})"));
    let chained = with(|previous| format!("SELECT DISTINCT x FROM c{previous}"));
    let last = run(&connection, &format!("WITH c0(x) AS (SELECT 1), {chained} SELECT {uses}"));
    assert_eq!(last.unwrap(), one);
    let chained = with(|previous| {
        format!(
            "SELECT DISTINCT x FROM (SELECT x FROM (SELECT x FROM (SELECT x FROM c{previous})))"
        )
    });
    assert!(
        error(&format!("WITH c0(x) AS (SELECT 1), {chained} SELECT {uses}"))
            .contains("nested too deeply")
    );
    let doubled = with(|previous| format!("SELECT a.x FROM c{previous} a, c{previous} b"));
    let doubling = format!("WITH c0 AS (SELECT x FROM v0), {doubled} SELECT * FROM c40");
    assert!(error(&doubling).contains("too many references"));
}

#[test]
fn an_endless_query_can_be_interrupted() {
    let connection = connect("");
    let endless =
        "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i < 2";
    let mut statement = connection.prepare(endless).unwrap();
    assert!(statement.step().unwrap().is_some());
    connection.interrupt_handle().interrupt();
    assert_eq!(statement.step().err().map(|error| error.code()), Some(ErrorCode::Interrupt));
}
