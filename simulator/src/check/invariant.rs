//! The `invariant` check: what an application promises of its own data.
//!
//! Its invariants give no rows to any reader, nor after any crash or reopen. Its migration leaves
//! the database as it was before, or as an undisturbed run of it does.

use super::state::changes;
use super::wording::{self, abridge};
use crate::case::application::Invariant;
use crate::content::Content;
use crate::coverage::{Counter, Coverage};
use crate::history::{History, Inspection, Observations, Occasion, Origin, Outcome};
use crate::promise::Check;
use crate::value::{ErrorClass, Rows, SqlError};
use crate::verdict::Failure;
use crate::world::Moment;

/// How many of an invariant's rows are shown, which leaves room for the database's state.
const SHOWN_ROWS: usize = 4;

pub(super) fn check(history: &History, coverage: &mut Coverage) -> Vec<(Moment, Failure)> {
    let (Some(application), Some(observations)) =
        (&history.settings.application, &history.observations)
    else {
        return Vec::new();
    };
    let invariants = &application.program().invariants;
    let mut findings = by_readers(history, invariants, coverage);
    // The last look follows the harness's own commit.
    let is_the_users = |it: &&Inspection| it.step.is_some() || it.occasion == Occasion::End;
    for inspection in history.inspections.iter().filter(is_the_users) {
        let failure = inspected(inspection, invariants, observations, coverage);
        findings.extend(
            failure.map(|failure| (inspection.at, Failure { step: inspection.step, ..failure })),
        );
    }
    findings
}

fn by_readers(
    history: &History,
    invariants: &[Invariant],
    coverage: &mut Coverage,
) -> Vec<(Moment, Failure)> {
    let asked = history.records.iter().filter(|it| it.origin == Origin::Invariant && !it.faulted);
    let findings = asked.filter_map(|record| {
        let sql = record.sql()?;
        let invariant = invariants.iter().find(|it| *it.query.sql == *sql.text)?;
        let result = match &record.outcome {
            Outcome::Done(rows) => Ok(rows),
            _ => Err(record.error()?),
        };
        coverage.mark(Counter::InvariantsChecked, true);
        Some((
            record.end,
            Failure { step: record.step, conn: Some(record.conn), ..breach(invariant, result)? },
        ))
    });
    findings.collect()
}

fn inspected(
    inspection: &Inspection,
    invariants: &[Invariant],
    observations: &Observations,
    coverage: &mut Coverage,
) -> Option<Failure> {
    let before = &observations.start.as_ref().ok()?.content;
    let audit = inspection.by_sqlite.as_ref().or(inspection.by_target.as_ref())?;
    let content = audit.content.as_ref().ok()?;
    let reading = observations.readings.iter().find(|reading| reading.at == inspection.at);
    let results = reading.map_or(&[][..], |reading| &reading.results);
    coverage.add(Counter::InvariantsChecked, results.len() + observations.migrated.iter().len());
    let broken =
        invariants.iter().zip(results).find_map(|(it, result)| breach(it, result.as_ref()));
    let mut failure =
        broken.or_else(|| half_done(before, observations.migrated.as_ref()?, content))?;
    failure.actual.push("the database is left with these changes:".to_owned());
    failure.actual.extend(changes(before, content));
    Some(failure)
}

fn breach(invariant: &Invariant, result: Result<&Rows, &SqlError>) -> Option<Failure> {
    let actual = match result {
        Ok(result) if result.rows.is_empty() => return None,
        Ok(Rows { columns, rows }) => {
            let shown = rows.iter().take(SHOWN_ROWS);
            let more = rows.len().saturating_sub(SHOWN_ROWS);
            let rest = Vec::from_iter((more > 0).then(|| format!("… and {more} more")));
            [vec![columns.join(", ")], wording::rows(shown), rest].concat()
        }
        // Other errors say nothing of the data, and the other checks judge them.
        Err(error) if error.class != ErrorClass::Sql => return None,
        Err(error) => wording::error(error),
    };
    let Invariant { name, query } = invariant;
    let summary = format!("the invariant is broken: {name} ({})", query.place);
    let failure = Failure::new(Check::Invariant, summary).showing(vec!["no rows".into()], actual);
    Some(Failure { sql: Some(abridge(&query.sql, 2000)), ..failure })
}

fn half_done(before: &Content, after: &Content, found: &Content) -> Option<Failure> {
    (found != before && found != after).then(|| {
        let expected = [vec!["no change, or all of these:".to_owned()], changes(before, after)];
        let summary = "the migration is left half done, as it commits more than once";
        Failure::new(Check::Invariant, summary).showing(expected.concat(), Vec::new())
    })
}
