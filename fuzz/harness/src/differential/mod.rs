//! Generated SQL on the engine and on the bundled SQLite: the same rows, and the same errors.
//!
//! SQL often has several right outcomes. Three things keep those from counting:
//!
//! 1. The generator writes queries whose rows are fixed, and says how exactly they are.
//! 2. An error that one value causes is compared only in a lone call, as it is open which other
//!    expressions are evaluated. Statements that read the clock, or meet a limit, aren't compared.
//! 3. After a difference, SQLite runs the script again in other [`PlanMode`]s. Where it disagrees with
//!    itself, the outcome depends on the plan or on chance.

mod generate;
pub(crate) mod sides;

use shakedown_engine::Value;

use generate::{Kind, Statement};
use sides::{Engine, Outcome, PlanMode, Sqlite};

/// The starts of the errors that a single value causes.
const VALUE_ERRORS: [&str; 3] = ["integer overflow", "ESCAPE expression", "invalid Unicode escape"];

pub(crate) fn run(input: &[u8]) {
    let statements = generate::statements(input);
    let (engine, sqlite) = (Engine::new(), Sqlite::new(PlanMode::Usual));
    for (index, statement) in statements.iter().enumerate() {
        let outcomes = engine.run(&statement.sql).and_then(|actual| {
            Some([actual, sqlite.run(&statement.sql)?].map(|it| essence(statement, it)))
        });
        match outcomes {
            Some([actual, expected]) if actual == expected => continue,
            Some([actual, expected]) if !is_open(&statements[..=index], &actual, &expected) => {
                let script = text_of(&statements[..=index]);
                panic!(
                    "the last statement differs:\n{script}SQLite: {expected:#?}\nengine: {actual:#?}"
                );
            }
            // The two databases may have parted ways.
            _ if statement.kind == Kind::Change => return,
            _ => {}
        }
    }
}

/// The SQL that an input of `sql_differential` stands for.
pub fn script(input: &[u8]) -> String {
    text_of(&generate::statements(input))
}

fn text_of(statements: &[Statement]) -> String {
    statements.iter().map(|statement| format!("{};\n", statement.sql)).collect()
}

/// All that is fixed about an outcome: lines for its rows, or its error.
type Essence = Result<Vec<String>, String>;

fn essence(statement: &Statement, outcome: Outcome) -> Essence {
    let rows = outcome?;
    let lines = |form: fn(&Value) -> Value| {
        let line =
            |row: &Vec<Value>| Vec::from_iter(row.iter().map(|it| show(&form(it)))).join(", ");
        Vec::from_iter(rows.iter().map(line))
    };
    let (is_exact, is_ordered) = match statement.kind {
        Kind::Query { is_exact, is_ordered } => (is_exact, is_ordered),
        Kind::Call | Kind::Change => (true, false),
    };
    let plain = |value: &Value| sides::plain(value.as_ref());
    let mut essence = lines(if is_exact { Value::clone } else { plain });
    essence.sort();
    if is_ordered && rows.len() > 1 {
        essence.push("in this order:".into());
        essence.extend(lines(plain));
    }
    Ok(essence)
}

fn show(value: &Value) -> String {
    match value {
        Value::Null => "NULL".into(),
        Value::Integer(integer) => integer.to_string(),
        Value::Real(real) => format!("{real:?}"),
        Value::Text(text) => format!("'{}'", text.escape_ascii()),
        Value::Blob(blob) => format!("blob '{}'", blob.escape_ascii()),
    }
}

/// Whether the last statement of the script may have both outcomes.
fn is_open(script: &[Statement], actual: &Essence, expected: &Essence) -> bool {
    let Some((last, earlier)) = script.split_last() else { return false };
    let is_value_error = |outcome: &Essence| {
        outcome.as_ref().is_err_and(|error| VALUE_ERRORS.iter().any(|it| error.starts_with(it)))
    };
    if last.kind != Kind::Call && (is_value_error(actual) || is_value_error(expected)) {
        return true;
    }
    PlanMode::OTHERS.into_iter().any(|mode| {
        let sqlite = Sqlite::new(mode);
        for change in earlier.iter().filter(|statement| statement.kind == Kind::Change) {
            sqlite.run(&change.sql);
        }
        sqlite.run(&last.sql).is_some_and(|outcome| essence(last, outcome) != *expected)
    })
}
