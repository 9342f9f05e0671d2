//! An application's invariants hold for any reader, and after any crash or reopen. So do those that
//! go without saying: each full-text index is in step with its table.

use std::collections::BTreeSet;

use super::Checker;
use super::breach::Breach;
use crate::allowance::Allowance;
use crate::case::application::Program;
use crate::coverage::Counter;
use crate::history::{Origin, Reading, Record};
use crate::verdict::Failure;
use crate::world::Moment;

impl<'a> Checker<'a> {
    pub(super) fn invariants_of_readers(&mut self) -> Option<(Moment, Failure)> {
        let mut asked = self.history.records.iter().filter(|it| it.origin == Origin::Invariant);
        let (record, breach) = asked.find_map(|it| Some((it, self.as_read_by(it)?)))?;
        Some((record.end, Failure { step: record.step, conn: Some(record.conn), ..breach.into() }))
    }

    pub(super) fn invariants_of(&mut self, reading: &Reading) -> Option<Failure> {
        self.notes.coverage.add(Counter::InvariantsChecked, reading.results.len());
        breach_in(self.program, reading, &self.start.drifted, &mut |it| self.notes.allow(it))
    }

    fn as_read_by(&mut self, record: &'a Record) -> Option<Breach<'a>> {
        let sql = record.sql()?;
        let invariant = self.program.invariants.iter().find(|it| *it.query.sql == *sql.text)?;
        // Under a fault, an error is no answer. Rows are one all the same.
        let error = || record.error().filter(|_| !record.faulted).map(Err);
        let result = record.rows().map(Ok).or_else(error)?;
        let holds = invariant.holds(result)?;
        self.notes.coverage.mark(Counter::InvariantsChecked, true);
        (!holds).then_some(Breach::Invariant { invariant, result })
    }
}

/// The first promise that a reading breaks. The indexes in `drifted` were out of step from the start.
pub(crate) fn breach_in(
    program: &Program,
    reading: &Reading,
    drifted: &BTreeSet<String>,
    allow: &mut dyn FnMut(Allowance) -> bool,
) -> Option<Failure> {
    let mut results = program.invariants.iter().zip(reading.results.iter().map(Result::as_ref));
    let broken = results.find(|(invariant, result)| invariant.holds(*result) == Some(false));
    let breach = broken.map(|(invariant, result)| Breach::Invariant { invariant, result });
    let drift = || {
        let index = reading.drifted.difference(drifted).next()?;
        (!allow(Allowance::SearchDrift)).then_some(Breach::Drift { index })
    };
    breach.or_else(drift).map(Failure::from)
}
