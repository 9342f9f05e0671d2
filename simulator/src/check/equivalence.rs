//! Compares a statement with its own [rewritten forms](crate::sql::Rewrite), all as the target
//! answered them. No reference has a say, so this finds the bugs that the reference shares.
//!
//! A difference is a violation unless the statement's outcome is open, which the replay finds out.

use super::schedule::{LineId, Schedule};
use super::violation::{Problem, Shown, Violation};
use crate::history::{Origin, Record, Sql};
use crate::promise::Check;
use crate::sql::{Kind, Rewrite, is_about, tokens};
use crate::value::{Row, Value, has_integers_for_reals};

/// A difference, and the queries whose rows it rests on.
pub(super) struct Discrepancy<'a> {
    pub violation: Violation,
    pub queries: Vec<&'a Sql>,
}

/// The forms are run just before their statement. One that fails says nothing: which expressions
/// are evaluated is each plan's choice.
pub(super) fn discrepancy<'a>(schedule: &Schedule<'a>, id: LineId) -> Option<Discrepancy<'a>> {
    let record = schedule.lines[id].record;
    let earlier = schedule.lines[..id].iter().rev().map(|line| line.record);
    let forms = Vec::from_iter(earlier.map_while(|it| match it.origin {
        Origin::Rewrite(rewrite) if it.step == record.step => Some((rewrite, it)),
        _ => None,
    }));
    let of = |wanted| Vec::from_iter(forms.iter().filter(|it| it.0 == wanted).map(|it| it.1));
    let differ = |problem, expected: Vec<&'a Record>, actual: Vec<&'a Record>| {
        let sides = (sorted_rows(&expected)?, sorted_rows(&actual)?);
        let queries = expected.iter().chain(&actual).filter_map(|it| it.sql()).collect();
        let violation = || Violation::new(Check::Equivalence, problem);
        (sides.0 != sides.1).then(|| Discrepancy {
            violation: violation().showing(Shown::Sorted(sides.0), Shown::Sorted(sides.1)),
            queries,
        })
    };
    if forms.is_empty() {
        return None;
    }
    if record.sql()?.kind == Kind::Write {
        return miscount(schedule, record, of(Rewrite::Selection).first()?);
    }
    differ(Problem::PlanChangesRows, of(Rewrite::Unplanned), vec![record]).or_else(|| {
        differ(
            Problem::PartsDontAddUp,
            of(Rewrite::Whole),
            [of(Rewrite::Rest), vec![record]].concat(),
        )
    })
}

fn sorted_rows(records: &[&Record]) -> Option<Vec<Row>> {
    let results = Option::<Vec<_>>::from_iter(records.iter().map(|it| it.rows()))?;
    let mut rows = Vec::from_iter(results.iter().flat_map(|it| it.rows.iter().cloned()));
    rows.sort_unstable();
    (!records.is_empty()).then_some(rows)
}

fn miscount<'a>(
    schedule: &Schedule,
    write: &Record,
    selection: &'a Record,
) -> Option<Discrepancy<'a>> {
    // A trigger, a foreign key or a conflict clause may take a row out of the write's way.
    let meddles = |sql: &&str| {
        tokens(sql).any(|it| ["TRIGGER", "REFERENCES", "CONFLICT"].iter().any(|word| it.is(word)))
    };
    let (selected, changed) =
        (selection.rows()?.rows.len() as u64, write.rows().map(|_| write.after.changes)?);
    let count = |count: u64| Shown::Ordered(vec![vec![Value::Integer(count as i64)]]);
    (selected != changed && !schedule.definitions.iter().any(meddles)).then(|| Discrepancy {
        violation: Violation::new(Check::Equivalence, Problem::WriteMissesRows)
            .showing(count(selected), count(changed)),
        queries: Vec::from_iter(selection.sql()),
    })
}

/// Whether the two sides are the same but for which of several equal values stands for them all, or comes first.
pub(super) fn differs_in_equal_values(
    schedule: &Schedule,
    queries: &[&Sql],
    violation: &Violation,
) -> bool {
    const CHOOSING: [&str; 9] =
        ["DISTINCT", "EXCEPT", "GROUP", "INTERSECT", "LIMIT", "OVER", "UNION", "max", "min"];
    let views = schedule.definitions.iter().copied().filter(|sql| is_about(sql, "VIEW"));
    let mut words = queries.iter().map(|it| &*it.text).chain(views).flat_map(tokens);
    let plain_rows = |shown: &Shown| {
        let Shown::Sorted(rows) = shown else { return None };
        let mut rows: Vec<Row> =
            rows.iter().map(|row| row.iter().map(Value::folded).collect()).collect();
        rows.sort_unstable();
        Some(rows)
    };
    plain_rows(&violation.expected).is_some_and(|rows| Some(rows) == plain_rows(&violation.actual))
        && words.any(|word| CHOOSING.iter().any(|it| word.is(it)))
}

/// Whether a window's sum is a real where, added up afresh for each row, it is an integer that
/// rounds to it, or whether it has had to take an infinity away again.
pub(super) fn differs_in_window_sum(
    schedule: &Schedule,
    queries: &[&Sql],
    violation: &Violation,
) -> bool {
    let (Shown::Sorted(afresh), Shown::Sorted(sliding)) = (&violation.expected, &violation.actual)
    else {
        return false;
    };
    let has =
        |sql: &str, words: &[&str]| tokens(sql).any(|it| words.iter().any(|word| it.is(word)));
    let slides = |sql: &str| has(sql, &["avg", "sum", "total"]) && has(sql, &["OVER"]);
    let is_infinite = |it: &Value| matches!(it, Value::Real(real) if real.is_infinite());
    let has_infinity = afresh.iter().flatten().any(is_infinite) && afresh.len() == sliding.len();
    let mut texts = queries.iter().map(|it| &*it.text).chain(schedule.definitions.iter().copied());
    let round = |it: &Value| {
        it.as_integer().map_or_else(|| it.clone(), |it| Value::Integer(it as f64 as i64))
    };
    let [afresh, sliding] = [afresh, sliding]
        .map(|rows| Vec::from_iter(rows.iter().map(|row| row.iter().map(round).collect())));
    (has_infinity || has_integers_for_reals(&afresh, &sliding)) && texts.any(slides)
}
