//! An application's invariants give no rows to any reader, nor after any crash or reopen.

use super::Checker;
use super::breach::Breach;
use crate::case::application::Invariant;
use crate::coverage::Counter;
use crate::history::{Origin, Reading, Record};
use crate::value::{ErrorClass, Rows, SqlError};
use crate::verdict::Failure;
use crate::world::Moment;

impl<'a> Checker<'a> {
    pub(super) fn invariants_of_readers(&mut self) -> Option<(Moment, Failure)> {
        let mut asked = self.history.records.iter().filter(|it| it.origin == Origin::Invariant);
        let (record, breach) = asked.find_map(|it| Some((it, self.as_read_by(it)?)))?;
        Some((record.end, Failure { step: record.step, conn: Some(record.conn), ..breach.into() }))
    }

    pub(super) fn invariants_of(&mut self, reading: &'a Reading) -> Option<Breach<'a>> {
        let mut results = self.program.invariants.iter().zip(&reading.results);
        results.find_map(|(invariant, result)| self.judge(invariant, result.as_ref()))
    }

    fn as_read_by(&mut self, record: &'a Record) -> Option<Breach<'a>> {
        let sql = record.sql()?;
        let invariant = self.program.invariants.iter().find(|it| *it.query.sql == *sql.text)?;
        // Under a fault, an error is no answer. Rows are one all the same.
        let error = || record.error().filter(|_| !record.faulted).map(Err);
        self.judge(invariant, record.rows().map(Ok).or_else(error)?)
    }

    fn judge(
        &mut self,
        invariant: &'a Invariant,
        result: Result<&'a Rows, &'a SqlError>,
    ) -> Option<Breach<'a>> {
        // Other errors say nothing of the data, and the other checks judge them.
        let is_answer = result.err().is_none_or(|error| error.class == ErrorClass::Sql);
        self.notes.coverage.mark(Counter::InvariantsChecked, is_answer);
        let holds = result.is_ok_and(|result| result.rows.is_empty());
        (is_answer && !holds).then_some(Breach::Invariant { invariant, result })
    }
}
