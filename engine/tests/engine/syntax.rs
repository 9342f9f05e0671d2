//! The parser accepts what SQLite accepts, and names the same token in the rest.

use super::pair::{Dice, Pair, ask_engine, rounds, sqlite_message};
use shakedown_engine::{Database, Value, split_statement};

/// One valid statement a line, with spaces between all its tokens.
const GRAMMAR: &str = include_str!("grammar.txt");

const SCHEMA: &str = "CREATE TABLE t(a, b, c); CREATE TABLE u(a UNIQUE); CREATE INDEX i ON t(a);
    CREATE VIEW v AS SELECT a FROM t";

fn is_syntax_error(message: &str) -> bool {
    message.ends_with("syntax error")
        || message == "incomplete input"
        || message.starts_with("unrecognized token")
}

fn compare_syntax(pair: &mut Pair, sql: &str) {
    let actual = pair.engine.prepare(sql).err().map(|error| error.message().to_owned());
    let expected = pair.sqlite.prepare(sql).err().map(sqlite_message);
    let agrees = match (&expected, &actual) {
        (Some(expected), Some(actual)) if is_syntax_error(expected) && is_syntax_error(actual) => {
            expected == actual
        }
        // A statement with a second mistake may be refused for either.
        (Some(_), Some(_)) => true,
        _ => !expected.iter().chain(&actual).any(|message| is_syntax_error(message)),
    };
    if !agrees {
        pair.differ(format!("{sql}\n  SQLite: {expected:?}\n  engine: {actual:?}"));
    }
}

#[test]
fn statements_with_one_token_changed() {
    let (mut pair, mut dice) = (Pair::new(SCHEMA), Dice::new());
    let statements: Vec<Vec<_>> = GRAMMAR.lines().map(|line| line.split(' ').collect()).collect();
    let mut vocabulary = statements.concat();
    vocabulary.sort_unstable();
    vocabulary.dedup();
    vocabulary.retain(|token| *token != ";");
    for statement in &statements {
        let whole = statement.join(" ");
        pair.sqlite.prepare(&whole).unwrap_or_else(|error| panic!("{error}"));
        compare_syntax(&mut pair, &whole);
        for _ in 0..rounds(10 * statement.len()) {
            let (mut tokens, position) = (statement.clone(), dice.below(statement.len()));
            match dice.below(8) {
                0 => tokens.truncate(position + 1),
                1 => drop(tokens.remove(position)),
                2..=4 => tokens.insert(position + 1, dice.pick(&vocabulary)),
                _ => tokens[position] = dice.pick(&vocabulary),
            }
            let sql = tokens.join(" ");
            if split_statement(&sql).is_none() {
                compare_syntax(&mut pair, &sql);
            }
        }
    }
    pair.assert_agreement();
}

#[test]
fn tokens() {
    const PIECES: &str = "1|0|9223372036854775808|.|e|x|0x|f|1_0|'|'|\"|`|[|]|-|+|/|*|<|>|=|!|(|)|?|:|$|@|#a| |\n|é|\u{feff}";
    let (mut pair, mut dice) = (Pair::new(""), Dice::new());
    for _ in 0..rounds(8000) {
        compare_syntax(&mut pair, &format!("SELECT {}", dice.words(PIECES, 6)));
    }
    pair.assert_agreement();
}

#[test]
fn operator_precedence() {
    const INFIX: &str = "OR|AND|=|<>|IS|IS NOT|<|>=|&|<<|+|-|*|/|%|LIKE|NOT GLOB|BETWEEN 1 AND|ISNULL +|IN (1) *|NOT NULL =";
    let (mut pair, mut dice) = (Pair::new(""), Dice::new());
    for _ in 0..rounds(2500) {
        let mut sql = "SELECT 2".to_owned();
        for _ in 0..=dice.below(4) {
            let operator = if dice.below(12) == 0 { "||" } else { dice.word(INFIX) };
            sql += &format!(
                " {operator} {} {}",
                dice.word("||||-|~|NOT"),
                dice.word("0|1|2|3|'1'|NULL")
            );
        }
        pair.compare(&sql, &[]);
    }
    pair.assert_agreement();
}

#[test]
fn literals_and_the_parsers_own_errors() {
    let mut pair = Pair::new(SCHEMA);
    for sql in [
        "SELECT 1_000, 0x1_F, 0xFFFFFFFFFFFFFFFF, .5e1, 1e999, x'aB', 'it''s', 9223372036854775808",
        "SELECT -9223372036854775808, -(09223372036854775808), - -9223372036854775808, -9223372036854775808.0",
        "SELECT 0x10000000000000000",
        "SELECT -0x8000000000000000",
        "SELECT ?0",
        "SELECT #1",
        "SELECT 1__0",
        "SELECT 1_.0",
        "SELECT 0x1_",
        "SELECT ?32766, ?",
        "SELECT 0 AND missing, missing IN (), 2 IN ((SELECT 1 UNION SELECT 2))",
        "SELECT 1 ORDER BY 1 UNION SELECT 2",
        "SELECT 1 LIMIT 1 UNION ALL SELECT 2",
        "SELECT 1 FROM t ON 1",
        "SELECT 1 FROM t LEFT INNER JOIN u",
        "VALUES (1), (1, 2)",
        "WITH a AS (SELECT 1), A AS (SELECT 2) SELECT 1",
        "INSERT INTO u SELECT a FROM t ON CONFLICT DO NOTHING",
        "UPDATE t SET (a, b) = (1, 2, 3)",
        "CREATE INDEX n ON t(a NULLS LAST)",
        "CREATE TABLE n(a) WITHOUT oid",
        "CREATE VIEW n(a DESC) AS SELECT 1",
        "CREATE VIEW n AS SELECT ?",
        "CREATE TRIGGER n INSERT ON t BEGIN SELECT ?; END",
        "CREATE TRIGGER n INSERT ON t BEGIN DELETE FROM main.u; END",
        "CREATE TRIGGER n INSERT ON t BEGIN DELETE FROM u NOT INDEXED; END",
        "CREATE TRIGGER n INSERT ON t BEGIN INSERT INTO u VALUES (1) RETURNING a; END",
    ] {
        pair.compare(sql, &[]);
    }
    pair.assert_agreement();
}

#[test]
fn scripts_split_at_the_semicolons_that_end_statements() {
    for statement in [
        "SELECT ';', \";\", [;], `;` /* ; */ -- ;\n;",
        "CREATE TEMP TRIGGER n INSERT ON t BEGIN SELECT CASE 1 WHEN 1 THEN 2 END; SELECT 1; END;",
        "CREATE TABLE trigger(end);",
        " ;",
    ] {
        assert_eq!(split_statement(&format!("{statement} END;")), Some((statement, " END;")));
        assert_eq!(split_statement(&statement[..statement.len() - 1]), None);
    }
}

/// What is repeated before and after the middle, and a depth that must still work.
const NESTINGS: &[(&str, &str, &str, usize)] = &[
    ("", "a", " + a", 990),
    ("", "a", " OR a = 2", 990),
    ("", "a", " AND a", 990),
    ("", "a", " || a", 990),
    ("", "a", " IN (1, 2)", 990),
    ("", "a", " LIKE a", 990),
    ("", "a", " BETWEEN 0 AND 1", 990),
    ("", "a", " COLLATE nocase", 990),
    ("(", "a", ")", 990),
    ("(a + ", "a", ")", 990),
    ("NOT ", "a", "", 990),
    ("abs(", "a", ")", 990),
    ("coalesce(NULL, ", "a", ")", 990),
    ("CAST(", "a", " AS text)", 990),
    ("a IN (0, ", "a", ")", 990),
    ("CASE WHEN a THEN ", "a", " END", 990),
    ("(SELECT ", "a", ")", 30),
    ("EXISTS (SELECT 1 FROM t WHERE ", "a", ")", 60),
    ("(SELECT * FROM ", "t", " LIMIT 1)", 60),
    ("(WITH w AS (SELECT ", "1", ") SELECT * FROM w UNION SELECT 1)", 20),
    (
        "(SELECT abs(abs(abs(",
        "a + a + a + a + a + a + a + a + a + a + a",
        ")))+a+a+a+a+a+a+a+a+a+a+a FROM t)",
        30,
    ),
];

#[test]
fn deep_statements_work_or_fail_without_overflowing_the_stack() {
    let run = || {
        let connection = Database::open_in_memory().unwrap().connect().unwrap();
        connection.execute_batch("CREATE TABLE t(a); INSERT INTO t VALUES (1)").unwrap();
        for &(before, middle, after, working_depth) in NESTINGS {
            let ask = |depth: usize| {
                let expr = format!("{}{middle}{}", before.repeat(depth), after.repeat(depth));
                ask_engine(&connection, &format!("SELECT 1 FROM t WHERE {expr}"), &[])
            };
            ask(working_depth).unwrap_or_else(|error| panic!("{before}{middle}{after}: {error}"));
            let error = ask(20_000).unwrap_err();
            assert!(error == "Recursion limit" || error.contains("too large"), "{error}");
        }
        // The deepest queries around the tallest expressions.
        for link in [" BETWEEN 0 AND 1", " IN (1, 2)", " + a"] {
            for query in
                ["EXISTS (SELECT 1 FROM t WHERE ", "(SELECT DISTINCT 1 FROM t GROUP BY a HAVING "]
            {
                let sql =
                    format!("SELECT {}a{}{}", query.repeat(62), link.repeat(930), ")".repeat(62));
                assert_eq!(ask_engine(&connection, &sql, &[]), Ok(vec![Value::Integer(1)]));
            }
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}
