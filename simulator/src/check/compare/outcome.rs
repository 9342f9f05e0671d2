//! Compares a statement's rows or error with the reference's.

use super::{blank, drop_unused_sequences, surrogates, ties};
use crate::allowance::Allowance;
use crate::check::notes::Notes;
use crate::check::reference::Answer;
use crate::check::violation::{Checked, Problem, Shown, Violation};
use crate::diagnosis::Diagnosis;
use crate::history::{Outcome, Sql};
use crate::promise::Check;
use crate::sql::{self, Dialect, Kind, NOISE_COLUMN, tokens};
use crate::value::{ErrorClass, Row, Rows, SqlError, Value, without};

/// A statement, and what the target made of it.
#[derive(Clone, Copy)]
pub(in crate::check) struct Observed<'a> {
    pub sql: &'a Sql,
    pub outcome: &'a Outcome,
    /// The harness's own queries ask for sets of rows, so their order is no difference.
    pub is_probe: bool,
    pub dialect: Dialect,
}

pub(in crate::check) fn compare(observed: Observed, answer: Answer, notes: &mut Notes) -> Checked {
    let check_for = |is_about_schema| if is_about_schema { Check::Schema } else { Check::Error };
    let is_about_schema = |error: &SqlError| Diagnosis::of(error).is_about_schema();
    match (observed.outcome, &answer.error) {
        (Outcome::Interrupted, _) => Ok(()),
        (Outcome::Done(result), None) => rows(observed, answer, result, true, notes),
        (Outcome::Paused(result), None) => rows(observed, answer, result, false, notes),
        (Outcome::Done(result) | Outcome::Paused(result), Some(expected)) => {
            let violation = || {
                Violation::new(check_for(is_about_schema(expected)), Problem::ShouldHaveFailed)
                    .showing(Shown::Error(expected.clone()), Shown::Success(result.rows.clone()))
            };
            // The rows so far came before the error that awaits this query, in whatever order it reads them.
            if matches!(observed.outcome, Outcome::Paused(_)) && !answer.result.columns.is_empty() {
                return notes.allow_or(Allowance::HalfReadQuery, violation);
            }
            Err(violation().into())
        }
        (Outcome::Rejected(error) | Outcome::Failed(error), None) => {
            let mut expected = answer.result.rows;
            expected.sort_unstable();
            let violation =
                Violation::new(check_for(is_about_schema(error)), Problem::ShouldHaveSucceeded);
            Err(violation.showing(Shown::Success(expected), Shown::Error(error.clone())).into())
        }
        (Outcome::Rejected(error) | Outcome::Failed(error), Some(expected)) => {
            // A report of damage may go on to say what is damaged.
            let says_more = [error.class, expected.class] == [ErrorClass::Corrupt; 2]
                && error.message.starts_with(&expected.message);
            if error == expected
                || says_more
                || error.class == expected.class && notes.allow(Allowance::OwnWording)
            {
                return Ok(());
            }
            let check = check_for(is_about_schema(error) != is_about_schema(expected));
            let sides = (Shown::Error(expected.clone()), Shown::Error(error.clone()));
            Err(Violation::new(check, Problem::WrongError).showing(sides.0, sides.1).into())
        }
    }
}

fn columns(sql: &Sql, expected: &Rows, actual: &Rows, notes: &mut Notes) -> Checked {
    let means_nothing = !matches!(sql.kind, Kind::Query | Kind::Write) && expected.rows.is_empty();
    let stems = |rows: &Rows| Vec::from_iter(rows.columns.iter().map(|it| stem(it).to_owned()));
    if expected.columns == actual.columns
        || stems(expected) == stems(actual) && notes.allow(Allowance::NumberedColumns)
        || means_nothing && notes.allow(Allowance::UnusedColumns)
        || expected.columns.len() == actual.columns.len() && notes.allow(Allowance::OwnWording)
    {
        return Ok(());
    }
    let [expected, actual] = [expected, actual].map(|it| Shown::line(it.columns.join(", ")));
    Err(Violation::new(Check::Schema, Problem::WrongColumns).showing(expected, actual).into())
}

/// A column's name without the number that tells it from others of that name.
fn stem(name: &str) -> &str {
    if name.contains(':') { name.trim_end_matches(|it: char| it.is_ascii_digit()) } else { name }
}

fn rows(
    observed: Observed,
    answer: Answer,
    actual: &Rows,
    is_whole: bool,
    notes: &mut Notes,
) -> Checked {
    let (sql, Answer { result, computed, .. }) = (observed.sql, answer);
    columns(sql, &result, actual, notes)?;
    if result.rows == actual.rows {
        return Ok(());
    }
    let is_ordered = sql::is_ordered(&sql.text);
    let mut pair = Pair { expected: result.rows, found: actual.rows.clone(), is_whole };
    let mut named = None;
    let halves = pair.has_own_half_pair().then_some((Allowance::InvalidUtf16, Mask::HalfPairs));
    let mut masks = masks(&result.columns, &computed, observed.dialect).into_iter().chain(halves);
    loop {
        if pair.are_equal() {
            return Ok(());
        }
        let is_tied = || ties::are_tied(&pair.expected, &pair.found);
        let is_reordered = (!is_ordered || is_tied()) && pair.are_equal_as_sets();
        let by_loops =
            || ties::by_order_of_loops(&sql.text, is_ordered, &pair.expected, &pair.found);
        if is_reordered && (observed.is_probe || notes.allow(Allowance::RowOrder))
            || is_whole && by_loops().is_some_and(|it| notes.allow(it))
        {
            return Ok(());
        }
        let Some((allowance, mask)) = masks.next().filter(|_| !is_reordered) else {
            let violation = pair.violation(sql, is_ordered || is_reordered);
            return Err(Violation { named, ..violation }.into());
        };
        if notes.allow(allowance) {
            pair.apply(mask);
        } else if notes.applies(allowance) {
            let mut masked = pair.clone();
            masked.apply(mask);
            named = named.or(masked.are_equal_as_sets().then_some(allowance));
        }
    }
}

/// A way to hide, on both sides, what an allowance lets go.
#[derive(Clone, Copy)]
enum Mask {
    Column(usize),
    SchemaText(usize, Dialect),
    UnusedSequences,
    WholeReals(usize),
    HalfPairs,
}

fn masks(columns: &[String], computed: &[usize], dialect: Dialect) -> Vec<(Allowance, Mask)> {
    let by_name = columns.iter().enumerate().filter_map(|(column, name)| match name.as_str() {
        "rootpage" => Some((Allowance::PhysicalAnswer, Mask::Column(column))),
        NOISE_COLUMN => Some((Allowance::NoiseColumn, Mask::Column(column))),
        "sql" | "dflt_value" => Some((Allowance::SchemaText, Mask::SchemaText(column, dialect))),
        _ => None,
    });
    let sequences =
        (columns == ["name", "seq"]).then_some((Allowance::SchemaText, Mask::UnusedSequences));
    let indexes = (columns == ["seq", "name", "unique", "origin", "partial"])
        .then_some((Allowance::SchemaText, Mask::Column(0)));
    let reals = computed.iter().map(|&it| (Allowance::ReturningLosesReal, Mask::WholeReals(it)));
    by_name.chain(sequences).chain(indexes).chain(reals).collect()
}

#[derive(Clone)]
struct Pair {
    expected: Vec<Row>,
    found: Vec<Row>,
    /// If not, the target has given only its first rows.
    is_whole: bool,
}

fn sorted(rows: &[Row]) -> Vec<Row> {
    let mut rows = rows.to_vec();
    rows.sort_unstable();
    rows
}

impl Pair {
    fn are_equal(&self) -> bool {
        if self.is_whole {
            self.expected == self.found
        } else {
            self.expected.starts_with(&self.found)
        }
    }

    fn are_equal_as_sets(&self) -> bool {
        (!self.is_whole || self.expected.len() == self.found.len())
            && without(&sorted(&self.found), &sorted(&self.expected)).is_empty()
    }

    /// Whether the target has given text with half a surrogate pair, and the reference hasn't.
    fn has_own_half_pair(&self) -> bool {
        let halves = self.found.iter().flatten().filter(|it| surrogates::joined(it).is_some());
        halves.take(1).any(|half| !self.expected.iter().flatten().any(|it| it == half))
    }

    fn apply(&mut self, mask: Mask) {
        let whole_reals = |column: usize| {
            let reals = self.expected.iter().filter_map(|row| match row.get(column)? {
                Value::Real(real) if real.fract() == 0.0 => Some(*real as i64),
                _ => None,
            });
            Vec::from_iter(reals)
        };
        let reals =
            if let Mask::WholeReals(column) = mask { whole_reals(column) } else { Vec::new() };
        for rows in [&mut self.expected, &mut self.found] {
            match mask {
                Mask::Column(column) => blank(rows, column),
                Mask::SchemaText(column, dialect) => {
                    rows.retain(|row| !dialect.is_private(row));
                    blank(rows, column);
                }
                Mask::UnusedSequences => drop_unused_sequences(rows),
                Mask::HalfPairs => {
                    for value in rows.iter_mut().flatten() {
                        if let Some(joined) = surrogates::joined(value) {
                            *value = joined;
                        }
                    }
                }
                Mask::WholeReals(column) => {
                    for value in rows.iter_mut().filter_map(|row| row.get_mut(column)) {
                        if let Some(integer) = value.as_integer().filter(|it| reals.contains(it)) {
                            *value = Value::Real(integer as f64);
                        }
                    }
                }
            }
        }
    }

    fn violation(mut self, sql: &Sql, shows_order: bool) -> Violation {
        let names_schema =
            || tokens(&sql.text).any(|it| it.is("sqlite_schema") || it.is("sqlite_master"));
        let check = match sql.pragma() {
            Some(pragma) if pragma.checks_integrity() => Check::Integrity,
            Some(pragma) if pragma.shows_schema() => Check::Schema,
            _ if names_schema() => Check::Schema,
            _ => Check::Result,
        };
        let problem = match sql.kind {
            Kind::Write => Problem::WrongReturning,
            _ if self.is_whole => Problem::WrongRows,
            _ => Problem::WrongFirstRows,
        };
        let violation = Violation::new(check, problem);
        if !shows_order {
            return violation.showing(
                Shown::Sorted(sorted(&self.expected)),
                Shown::Sorted(sorted(&self.found)),
            );
        }
        if !self.is_whole {
            self.expected.truncate(self.found.len());
        }
        violation.showing(Shown::Ordered(self.expected), Shown::Ordered(self.found))
    }
}
