//! Turns a fuzzer's bytes into statements.
//!
//! Each statement has its own record of the input, so a mutation changes one statement. A record
//! that has run out gives the first option of every choice, which is always one that ends.
//!
//! Every table, view and subquery in FROM has the columns `a`, `b` and `c`. So a statement stays
//! valid whatever a mutation does to the others.
//!
//! Values that are equal and not the same, such as `1` and `1.0`, go through `plain()` wherever
//! either may be kept. Left out, as SQL leaves them open: the affinity of a compound's column,
//! times beyond the year 9999, a time with a zone and no date, and aggregates in an `IN` list of
//! rows.

mod change;
mod expression;
mod function;
mod literal;
mod query;

use arbitrary::Unstructured;

const RECORD_END: u8 = 0xff;
const MOST_RECORDS: usize = 40;
const COLUMNS: [&str; 3] = ["a", "b", "c"];
const TABLES: usize = 2;
/// Operators inside one another.
const DEPTH: usize = 3;

pub(super) struct Statement {
    pub sql: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It may change the database.
    Change,
    /// One call or operator on literals.
    Call,
    Query {
        /// The values are fixed, and not only up to `plain`.
        is_exact: bool,
        is_ordered: bool,
    },
}

pub(super) fn statements(input: &[u8]) -> Vec<Statement> {
    let (mut relations, mut statements) = (Vec::new(), Vec::new());
    for (number, record) in records(input).take(MOST_RECORDS).enumerate() {
        let mut generator = Generator {
            choices: Unstructured::new(record),
            relations: &mut relations,
            statements: &mut statements,
            scope: Scope::default(),
            aliases: 0,
            subqueries_left: 4,
        };
        generator.statement(number);
    }
    statements
}

/// Few statements use this many bytes, so a longer run without an end is cut.
fn records(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split(|&byte| byte == RECORD_END).flat_map(|record| record.chunks(160))
}

/// A table, view or common table.
#[derive(Clone)]
struct Relation {
    name: String,
    has_rowid: bool,
    /// The order in which an UPDATE meets its rows may decide the outcome.
    is_constrained: bool,
}

/// What an expression may read.
#[derive(Clone, Default)]
struct Scope {
    /// The columns of the innermost query, as SQL.
    own: Vec<String>,
    /// Those of the queries around it.
    outer: Vec<String>,
    /// Above a GROUP BY: its keys. `own` may then be read only inside an aggregate.
    group: Option<Vec<String>>,
}

/// Writes one record's statement.
struct Generator<'a> {
    choices: Unstructured<'a>,
    /// The tables come first.
    relations: &'a mut Vec<Relation>,
    statements: &'a mut Vec<Statement>,
    scope: Scope,
    aliases: usize,
    subqueries_left: usize,
}

impl Generator<'_> {
    fn statement(&mut self, number: usize) {
        if number < TABLES {
            return self.create_table();
        }
        if number < 2 * TABLES {
            return self.insert(number - TABLES);
        }
        let table = self.below(TABLES);
        match self.below(24) {
            0..11 => self.top_query(),
            11..15 => self.calls(),
            15 | 16 => self.insert(table),
            17..20 => self.create_index(table, number),
            20 | 21 => self.update(table),
            22 => self.delete(table),
            _ => self.create_view(number),
        }
    }

    fn emit(&mut self, kind: Kind, sql: String) {
        self.statements.push(Statement { sql, kind });
    }

    fn below(&mut self, bound: usize) -> usize {
        self.choices.choose_index(bound).unwrap_or(0)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// One of the parts of `options`, which semicolons separate.
    fn word(&mut self, options: &'static str) -> &'static str {
        let index = self.below(options.split(';').count());
        options.split(';').nth(index).unwrap_or_default()
    }

    /// A clause, one time in `count`.
    fn maybe(&mut self, count: usize, write: impl FnOnce(&mut Self) -> String) -> String {
        if self.one_in(count) { write(self) } else { String::new() }
    }

    /// `count` items, with commas between them.
    fn list(&mut self, count: usize, mut item: impl FnMut(&mut Self) -> String) -> String {
        Vec::from_iter((0..count).map(|_| item(self))).join(", ")
    }

    /// From one to `most` items.
    fn some(&mut self, most: usize, item: impl FnMut(&mut Self) -> String) -> String {
        let count = 1 + self.below(most);
        self.list(count, item)
    }

    fn within<T>(&mut self, scope: Scope, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let written = write(self);
        self.scope = outer;
        written
    }
}
