//! The `replica` check. It needs no reference: the source is the specification of its replica.
//!
//! After each entry, the replica must hold what the source held at the same position of the log. The
//! one excuse is a statement in that very transaction which was logged as text with a warning.
//! [`statements`] sees to it that warnings are given when they are due, and only then.
//!
//! All that source and replica promise:
//!
//! - After each transaction or snapshot, the replica equals the source at that position. Rows,
//!   rowids, the schema, `sqlite_sequence` and `user_version`, with no column masked. The only
//!   excuse is a statement of that same transaction that was logged as text with a warning. The
//!   replica is then given a snapshot, so the next transaction is judged by itself.
//! - Each transaction takes effect once. After a crash or an I/O error, the replica is as it was
//!   before the entry, or as it should be after it, however many faults follow each other. It is
//!   then offered the entry again.
//! - The replica is never ahead. After a crash, the source still has every transaction that it
//!   shipped.
//! - Neither side refuses without a reason. The reasons are a purge that reached the entry, a
//!   warned statement in it, or an attempt to switch the log off. After such an attempt, the
//!   promise above isn't checked either. In the end the source ships all that it has.
//! - Every unsafe execution warns. `SHOW WARNINGS` is read after each statement. It must show each
//!   statement that the log marks as unsafe. In `statement`, it must also show each write that
//!   changed rows and is [plainly unsafe](unsafety). In `mixed`, such a write isn't logged as text.
//! - No false alarms. Only a write in `statement` format warns, and only if the log has its text. A
//!   write that the check can prove safe, from its text and the schema, doesn't warn, and is logged
//!   as text unless the format is `row`.
//! - VACUUM changes no rowid in a database that has a change log or a replication log. The
//!   reference leaves its tables as they are, and later reads are compared.
//! - The replica takes no write of its own, and notices SQLite's. At the end, on copies, SQLite
//!   deletes rows from the source or vacuums it, deletes rows from the replica, and reads the
//!   replica. The replica must then catch up equal, or refuse if SQLite wrote.
//! - The replica is sound. At the end it passes the `integrity` and `index` checks.
//!
//! A statement is held against the log if its transaction was acknowledged and shipped, and no
//! schema change or `ROLLBACK TO` came after it in that transaction. The reference gets an empty
//! `sqlite_binlog`, whose rows aren't compared.

mod safety;
mod statements;
mod unsafety;

use super::compare::content::difference;
use super::notes::Notes;
use super::schedule::Schedule;
use super::structure;
use super::violation::{Checked, Detail, EntryForm, Problem, Shown, Violation, Witness};
use crate::allowance::Allowance;
use crate::coverage::Counter;
use crate::history::{Auditor, Record};
use crate::promise::Check;
use crate::replication::{Delivery, Look, Replication, Shipment, State};
use crate::sql::{LOG_PRAGMA, PURGE_PRAGMA, switch};
use crate::target::LogEntry;
use crate::value::ErrorClass;
use crate::world::Moment;
use statements::Statements;

pub(super) fn check(schedule: &Schedule, notes: &mut Notes) -> Option<Violation> {
    let seen = schedule.history.replication.as_ref()?;
    notes.coverage.add(Counter::ReplicaCrashes, seen.crashes);
    let judge = ReplicaJudge {
        records: &schedule.history.records,
        seen,
        statements: Statements::of(schedule, seen),
    };
    let violations = [
        judge.statements.check_warnings(&mut notes.coverage),
        seen.looks.iter().find_map(|it| Some(judge.look(it, notes)?.at(it.at, it.step))),
        seen.shipments.iter().find_map(|it| {
            Some(Violation {
                conn: Some(it.conn),
                ..judge.shipment(it, notes)?.at(it.end, it.step)
            })
        }),
        judge.deliveries(notes).err().map(|violation| *violation),
        judge.audit(notes),
    ];
    violations.into_iter().flatten().min_by_key(|violation| violation.at)
}

struct ReplicaJudge<'a> {
    records: &'a [Record],
    seen: &'a Replication,
    statements: Statements<'a>,
}

fn of_positions(problem: Problem, expected: Option<u64>, actual: Option<u64>) -> Violation {
    let show = |number: Option<u64>| {
        Shown::line(number.map_or("no position".to_owned(), |it| format!("position {it}")))
    };
    Violation::new(Check::Replica, problem).showing(show(expected), show(actual))
}

fn is_warned(entry: &LogEntry) -> bool {
    entry.statements.iter().any(|statement| statement.warned)
}

impl ReplicaJudge<'_> {
    /// The values that this pragma was given before `moment`, whatever came of it.
    fn values_tried(&self, name: &str, moment: Moment) -> impl Iterator<Item = String> {
        let earlier = self.records.iter().filter(move |record| record.start < moment);
        let pragmas = earlier.filter_map(Record::pragma);
        pragmas.filter(move |pragma| pragma.name == name).filter_map(|pragma| pragma.value)
    }

    /// A log that is switched on again is another log, which the replica doesn't follow.
    fn may_have_ended(&self, moment: Moment) -> bool {
        self.values_tried(LOG_PRAGMA, moment).any(|value| switch(&value) == Some(false))
    }

    fn may_have_purged(&self, number: u64, moment: Moment) -> bool {
        let spares_it = |bound: String| bound.parse().is_ok_and(|through: u64| through < number);
        !self.values_tried(PURGE_PRAGMA, moment).all(spares_it)
    }

    /// A crash leaves the source all that it has shipped.
    fn look(&self, look: &Look, notes: &mut Notes) -> Option<Violation> {
        if let Err(error) = &look.sight {
            return Some(Violation::of_error(Check::Integrity, Problem::UnreadableCopy, error));
        }
        let earlier = self.seen.shipments.iter().filter(|shipment| shipment.end < look.at);
        let shipped = earlier.map(|shipment| shipment.reached).max()?;
        let kept = look.state().map(|state| state.position.number);
        let is_ahead = look.follows_crash && kept < shipped;
        let is_wrong =
            is_ahead && !(self.may_have_ended(look.at) && notes.allow(Allowance::LogGone));
        is_wrong.then(|| of_positions(Problem::ReplicaAhead, shipped, kept))
    }

    /// The source refuses only with a reason, and in the end ships all that it has.
    fn shipment(&self, shipment: &Shipment, notes: &mut Notes) -> Option<Violation> {
        let Shipment { step, end, reached, refusal, .. } = shipment;
        notes.coverage.mark(Counter::ReplicationRefusals, refusal.is_some());
        if let Some((number, error)) = refusal {
            let may_be_gone = self.may_have_purged(number + 1, *end) || self.may_have_ended(*end);
            if !(may_be_gone && notes.allow(Allowance::LogGone)) {
                return Some(Violation::of_error(
                    Check::Replica,
                    Problem::NotShipped { number: *number },
                    error,
                ));
            }
        }
        let newest = self.seen.looks.iter().find(|look| look.at > *end)?.state()?.position.number;
        let is_behind = step.is_none() && *reached != Some(newest);
        is_behind.then(|| of_positions(Problem::ReplicaBehind, Some(newest), *reached))
    }

    fn deliveries(&self, notes: &mut Notes) -> Checked {
        let mut previous: Option<&State> = None;
        // What a kill leaves of an entry isn't durable yet, so a second fault may take it back.
        let mut before_entry = None;
        for delivery in &self.seen.deliveries {
            let Delivery { entry, was_interrupted, .. } = delivery;
            let state = delivery.sight.as_ref().map(Option::as_ref);
            if *was_interrupted && (state == Ok(previous) || state == Ok(before_entry)) {
                continue;
            }
            let detail = Detail::Entry {
                number: entry.number,
                form: form(entry),
                was_interrupted: *was_interrupted,
            };
            let is_equal = self
                .delivery(delivery, notes)
                .map_err(|it| it.with(detail).at(delivery.at, delivery.step))?;
            let coverage = &mut notes.coverage;
            if entry.is_snapshot && !was_interrupted {
                let is_first = before_entry.is_none();
                coverage.mark(Counter::ReplicaSnapshots, is_first);
                coverage.mark(Counter::ReplicaResynchronised, !is_first);
            } else if !was_interrupted && (is_equal || is_warned(entry)) {
                coverage.mark(Counter::TransactionsReplicated, true);
                coverage.mark(Counter::WarnedDifferences, !is_equal);
                if let Ok(Some(state)) = state {
                    self.statements.check_entry(entry, state, is_equal, coverage)?;
                }
            }
            previous = state.unwrap_or(previous);
            if !was_interrupted {
                before_entry = previous;
            }
        }
        Ok(())
    }

    /// Whether the replica equals the source. If it doesn't and has no excuse, that is a violation.
    fn delivery(&self, delivery: &Delivery, notes: &mut Notes) -> Checked<bool> {
        let entry = &delivery.entry;
        let state = match &delivery.sight {
            Ok(state) => state.as_ref(),
            Err(error) => {
                let may_refuse = error.class == ErrorClass::Sql
                    && !delivery.was_interrupted
                    && !entry.is_snapshot
                    && (is_warned(entry) && notes.allow(Allowance::UnsafeStatement)
                        || self.may_have_ended(delivery.at) && notes.allow(Allowance::LogGone));
                let violation = Violation::of_error(Check::Replica, Problem::ReplicaFails, error);
                return if may_refuse { Ok(false) } else { Err(violation.into()) };
            }
        };
        let number = state.map(|state| state.position.number);
        let Some(state) = state.filter(|_| number == Some(entry.number)) else {
            let problem = if delivery.was_interrupted {
                Problem::ReplicaChanged
            } else {
                Problem::WrongPosition
            };
            return Err(of_positions(problem, Some(entry.number), number).into());
        };
        let states = self.seen.looks.iter().filter_map(Look::state);
        let sources: Vec<&State> = states.filter(|it| it.position == state.position).collect();
        if sources.is_empty() {
            return Err(Violation::new(Check::Replica, Problem::UnknownPosition).into());
        }
        match sources.iter().filter(|source| **source != state).find_map(|source| {
            difference(Check::Replica, Witness::Replica, &source.to_content(), &state.to_content())
        }) {
            None => Ok(true),
            Some(_) if is_warned(entry) && notes.allow(Allowance::UnsafeStatement) => Ok(false),
            Some(violation) => Err(violation.into()),
        }
    }

    /// The replica's indexes and pages are as sound as the source's must be.
    fn audit(&self, notes: &mut Notes) -> Option<Violation> {
        let (at, audit) = self.seen.audit.as_ref()?;
        let violation = structure::audit(Auditor::Target, audit, notes)?;
        Some(Violation { check: Check::Replica, ..violation.with(Detail::OnReplica).at(*at, None) })
    }
}

fn form(entry: &LogEntry) -> EntryForm {
    match entry.statements.iter().filter(|statement| statement.sql.is_some()).count() {
        _ if entry.is_snapshot => EntryForm::Snapshot,
        0 => EntryForm::Rows,
        texts if texts == entry.statements.len() => EntryForm::Text,
        _ => EntryForm::TextAndRows,
    }
}
