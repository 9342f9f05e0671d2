//! A statement with several mistakes has several right errors.
//!
//! `SELECT missing_column FROM t JOIN missing_table` can be refused for either name, and SQLite's
//! documentation doesn't say for which. So where the reference refuses a statement for one thing and
//! the target for another, the reference is asked whether the target's complaint is true as well.
//! Two complaints about the same name must still be worded alike, unless the SQL spells that name
//! in both ways, as `a` and `t.a`.

use super::reference::Reference;
use crate::sql::{quote_name, tokens};
use crate::value::{ErrorClass, SqlError, Value};

/// What an error complains of.
#[derive(Debug, PartialEq, Eq)]
enum Complaint<'a> {
    MissingTable(&'a str),
    /// One that a view, a trigger or a foreign key names. SQLite words it with `main.`.
    MissingStoredTable(&'a str),
    MissingColumn(Column<'a>),
    /// One that USING names, and that one side of the join lacks.
    UnsharedColumn(&'a str),
    /// A foreign key has no matching key in its parent. Both names are quoted.
    UnmatchedKey {
        child: &'a str,
        parent: &'a str,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Column<'a> {
    qualifier: Option<&'a str>,
    name: &'a str,
}

impl<'a> Column<'a> {
    fn of(spelling: &'a str) -> Self {
        let mut parts = spelling.rsplit('.');
        Self { name: parts.next().unwrap_or(spelling), qualifier: parts.next() }
    }

    /// Whether the SQL has it, spelled in just this way.
    fn stands_in(self, sql: &str) -> bool {
        let words = Vec::from_iter(tokens(sql));
        let is = |at: usize, name: &str| words[at].unquoted().eq_ignore_ascii_case(name);
        (0..words.len()).filter(|&at| is(at, self.name)).any(|at| {
            let is_qualified = at >= 2 && words[at - 1].is(".");
            self.qualifier.map_or(!is_qualified, |qualifier| is_qualified && is(at - 2, qualifier))
        })
    }
}

/// The SQL that a statement may run besides its own.
fn views_and_triggers(reference: &Reference) -> Vec<Value> {
    reference.must("SELECT sql FROM sqlite_schema WHERE type IN ('view', 'trigger')").concat()
}

impl<'a> Complaint<'a> {
    fn of(error: &'a SqlError) -> Option<Self> {
        let after = |phrase| error.message.split_once(phrase).map(|(_, rest)| rest);
        let column = || after("no such column: ").or(after(" has no column named "));
        let unshared =
            || after("cannot join using column ")?.split_once(" - ").map(|(name, _)| name);
        let key = || after("foreign key mismatch - ")?.split_once(" referencing ");
        (after("no such table: main.").map(Self::MissingStoredTable))
            .or_else(|| after("no such table: ").map(Self::MissingTable))
            .or_else(|| column().map(Column::of).map(Self::MissingColumn))
            .or_else(|| unshared().map(Self::UnsharedColumn))
            .or_else(|| key().map(|(child, parent)| Self::UnmatchedKey { child, parent }))
    }

    fn differs_from(&self, other: &Self, reference: &Reference, sql: &str) -> bool {
        match (self, other) {
            (Self::MissingColumn(one), Self::MissingColumn(other)) if one.name == other.name => {
                let stored = views_and_triggers(reference);
                let texts = || stored.iter().filter_map(Value::as_str).chain([sql]);
                one != other && [one, other].iter().all(|it| texts().any(|sql| it.stands_in(sql)))
            }
            (Self::UnmatchedKey { child, .. }, Self::UnmatchedKey { child: same, .. })
                if child == same =>
            {
                self != other && other.is_given_by_a_write(reference)
            }
            _ => self != other,
        }
    }

    /// Whether the reference names this very key, when a write involves few others.
    fn is_given_by_a_write(&self, reference: &Reference) -> bool {
        let Self::UnmatchedKey { child, parent } = self else { return false };
        let keys =
            reference.ask(&format!("PRAGMA foreign_key_list({child})"), &[]).unwrap_or_default();
        let columns = keys.iter().filter_map(|key| key[3].as_str()).map(quote_name);
        let updates = columns.map(|column| format!("UPDATE {child} SET {column} = NULL"));
        updates.chain([format!("DELETE FROM {parent}")]).any(|sql| {
            let error = reference.connection().prepare(&sql).err();
            error.is_some_and(|error| Complaint::of(&error).as_ref() == Some(self))
        })
    }

    fn is_true(&self, reference: &Reference, sql: &str) -> bool {
        let compile = |sql: String| reference.connection().prepare(&sql).err();
        let stored = reference.must("SELECT sql FROM sqlite_schema").concat();
        let mentions =
            |text, name| tokens(text).any(|token| token.unquoted().eq_ignore_ascii_case(name));
        let is_stored =
            |name| stored.iter().filter_map(Value::as_str).any(|text| mentions(text, name));
        let is_used = |name| mentions(sql, name) || is_stored(name);
        let is_missing = |name| compile(format!("SELECT 1 FROM {}", quote_name(name))).is_some();
        match *self {
            Self::MissingTable(name) => mentions(sql, name) && is_missing(name),
            Self::MissingStoredTable(name) => is_stored(name) && is_missing(name),
            Self::MissingColumn(Column { name, .. }) | Self::UnsharedColumn(name) => {
                let tables = reference
                    .must("SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')")
                    .concat();
                let lacks = |table| {
                    compile(format!("SELECT t.{} FROM {} t", quote_name(name), quote_name(table)))
                        .is_some()
                };
                let tables = || tables.iter().filter_map(Value::as_str);
                let reads_none = !tables().any(|table| mentions(sql, table));
                is_used(name) && (reads_none || tables().any(lacks))
            }
            Self::UnmatchedKey { child, .. } => {
                compile(format!("PRAGMA foreign_key_check({child})"))
                    .is_some_and(|error| error.message.starts_with("foreign key mismatch"))
            }
        }
    }
}

/// Whether `observed` names another mistake than `expected` does, and one that is really there.
pub(super) fn is_another_mistake(
    reference: &Reference,
    sql: &str,
    expected: &SqlError,
    observed: &SqlError,
) -> bool {
    expected.class == ErrorClass::Sql
        && observed.class == ErrorClass::Sql
        && Complaint::of(observed).is_some_and(|complaint| {
            Complaint::of(expected).is_none_or(|it| it.differs_from(&complaint, reference, sql))
                && complaint.is_true(reference, sql)
        })
}
