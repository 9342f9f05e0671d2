//! The `replica` check. It needs no reference: the source is the specification of its replica.
//!
//! After each entry, the replica must hold what the source held at the same position of the log. The
//! one excuse is a statement in that very transaction which was logged as text with a warning.
//! [`statements`] sees to it that warnings are given when they are due, and only then, and
//! [`mirror`] lets the other checks live with the log.

pub(super) mod mirror;
mod statements;

use super::script::Script;
use super::{Finding, compare, structure};
use crate::coverage::{Counter, Coverage};
use crate::history::Record;
use crate::promise::Check;
use crate::replication::{Delivery, Look, Replication, Shipment, State};
use crate::sql::{LOG_PRAGMA, PURGE_PRAGMA, Pragma};
use crate::target::LogEntry;
use crate::value::{ErrorClass, SqlError};
use crate::verdict::Failure;
use crate::world::Moment;
use statements::Statements;

pub(super) fn check(script: &Script, coverage: &mut Coverage) -> Vec<Finding> {
    let Some(seen) = &script.history.replication else { return Vec::new() };
    coverage.add(Counter::ReplicaCrashes, seen.crashes);
    let judge =
        Judge { records: &script.history.records, seen, statements: Statements::of(script, seen) };
    let findings = [
        judge.statements.check_warnings(coverage),
        seen.looks.iter().find_map(|look| judge.look(look)),
        seen.shipments.iter().find_map(|shipment| judge.shipment(shipment, coverage)),
        judge.deliveries(coverage).err().map(|finding| *finding),
        judge.audit(),
    ];
    findings.into_iter().flatten().collect()
}

struct Judge<'a> {
    records: &'a [Record],
    seen: &'a Replication,
    statements: Statements<'a>,
}

fn failure(summary: impl Into<String>) -> Failure {
    Failure::new(Check::Replica, summary)
}

fn unexpected(summary: String, error: &SqlError) -> Failure {
    failure(summary).showing(vec!["success".to_owned()], compare::show_error(error))
}

fn show_position(number: Option<u64>) -> Vec<String> {
    vec![number.map_or("no position".to_owned(), |number| format!("position {number}"))]
}

fn is_warned(entry: &LogEntry) -> bool {
    entry.statements.iter().any(|statement| statement.warned)
}

impl Judge<'_> {
    /// The values that this pragma was given before `moment`, whatever came of it.
    fn values_tried(&self, name: &str, moment: Moment) -> impl Iterator<Item = String> {
        let earlier = self.records.iter().filter(move |record| record.start < moment);
        let pragmas = earlier.filter_map(|record| Pragma::parse(&record.executed()?.text));
        pragmas.filter(move |pragma| pragma.name == name).filter_map(|pragma| pragma.value)
    }

    /// A log that is switched on again is another log, which the replica doesn't follow.
    fn may_have_ended(&self, moment: Moment) -> bool {
        self.values_tried(LOG_PRAGMA, moment).any(|value| mirror::switch(&value) == Some(false))
    }

    fn may_have_purged(&self, number: u64, moment: Moment) -> bool {
        let spares_it = |bound: String| bound.parse().is_ok_and(|through: u64| through < number);
        !self.values_tried(PURGE_PRAGMA, moment).all(spares_it)
    }

    /// A crash leaves the source all that it has shipped.
    fn look(&self, look: &Look) -> Option<Finding> {
        let found = |failure| {
            Some(Finding { at: look.at, failure: Failure { step: look.step, ..failure } })
        };
        if let Err(error) = &look.sight {
            let summary = "the target can't read a copy of its files, as a kill would leave them";
            return found(Failure {
                check: Check::Integrity,
                ..unexpected(summary.to_owned(), error)
            });
        }
        let earlier = self.seen.shipments.iter().filter(|shipment| shipment.end < look.at);
        let shipped = earlier.map(|shipment| shipment.reached).max()?;
        let kept = look.state().map(|state| state.position.number);
        if !look.follows_crash || kept >= shipped || self.may_have_ended(look.at) {
            return None;
        }
        let summary = "after the crash, the replica is ahead of its source";
        found(failure(summary).showing(show_position(shipped), show_position(kept)))
    }

    /// The source refuses only with a reason, and in the end ships all that it has.
    fn shipment(&self, shipment: &Shipment, coverage: &mut Coverage) -> Option<Finding> {
        let Shipment { step, conn, end, reached, refusal } = shipment;
        let found = |failure| {
            Some(Finding {
                at: *end,
                failure: Failure { step: *step, conn: Some(*conn), ..failure },
            })
        };
        coverage.mark(Counter::ReplicationRefusals, refusal.is_some());
        if let Some((number, error)) = refusal
            && !self.may_have_purged(number + 1, *end)
            && !self.may_have_ended(*end)
        {
            return found(unexpected(
                format!("the source won't ship what follows transaction {number}"),
                error,
            ));
        }
        let newest = self.seen.looks.iter().find(|look| look.at > *end)?.state()?.position.number;
        if step.is_some() || *reached == Some(newest) {
            return None;
        }
        let summary = "the source doesn't bring the replica up to date";
        found(failure(summary).showing(show_position(Some(newest)), show_position(*reached)))
    }

    fn deliveries(&self, coverage: &mut Coverage) -> Result<(), Box<Finding>> {
        let mut previous: Option<&State> = None;
        // What a kill leaves of an entry isn't durable yet, so a second fault may take it back.
        let mut before_entry = None;
        for delivery in &self.seen.deliveries {
            let (entry, state) = (&delivery.entry, delivery.sight.as_ref().map(Option::as_ref));
            if delivery.was_interrupted && (state == Ok(previous) || state == Ok(before_entry)) {
                continue;
            }
            let place = |failure| Finding {
                at: delivery.at,
                failure: Failure { step: delivery.step, ..failure },
            };
            let is_equal = self.delivery(delivery).map_err(|failure| Box::new(place(*failure)))?;
            if entry.is_snapshot && !delivery.was_interrupted {
                let counter = if before_entry.is_some() {
                    Counter::ReplicaResynchronised
                } else {
                    Counter::ReplicaSnapshots
                };
                coverage.mark(counter, true);
            } else if !delivery.was_interrupted && (is_equal || is_warned(entry)) {
                coverage.mark(Counter::TransactionsReplicated, true);
                coverage.mark(Counter::WarnedDifferences, !is_equal);
                if let Ok(Some(state)) = state {
                    self.statements.check_entry(entry, state, is_equal, coverage)?;
                }
            }
            previous = state.unwrap_or(previous);
            if !delivery.was_interrupted {
                before_entry = previous;
            }
        }
        Ok(())
    }

    /// Whether the replica equals the source. If it doesn't and has no excuse, that is a failure.
    fn delivery(&self, delivery: &Delivery) -> Result<bool, Box<Failure>> {
        let entry = &delivery.entry;
        let what = describe(entry);
        let when = if delivery.was_interrupted {
            format!("after a fault during {what}")
        } else {
            format!("after {what}")
        };
        let state = match &delivery.sight {
            Ok(state) => state.as_ref(),
            Err(error) => {
                let may_refuse = error.class == ErrorClass::Sql
                    && !delivery.was_interrupted
                    && !entry.is_snapshot
                    && (is_warned(entry) || self.may_have_ended(delivery.at));
                let failure = unexpected(format!("the replica fails at {what}"), error);
                return if may_refuse { Ok(false) } else { Err(failure.into()) };
            }
        };
        let number = state.map(|state| state.position.number);
        let Some(state) = state.filter(|_| number == Some(entry.number)) else {
            let summary = if delivery.was_interrupted {
                format!("{when}, the replica has changed and its position hasn't")
            } else {
                format!("{when}, the replica is at another position")
            };
            return Err(failure(summary)
                .showing(show_position(Some(entry.number)), show_position(number))
                .into());
        };
        let states = self.seen.looks.iter().filter_map(Look::state);
        let sources: Vec<&State> = states.filter(|it| it.position == state.position).collect();
        if sources.is_empty() {
            return Err(failure(format!(
                "{when}, the replica is at a position that the source never had"
            ))
            .into());
        }
        match sources.iter().filter(|source| **source != state).find_map(|source| {
            compare::content(&source.to_content(), &state.to_content(), |_| false)
        }) {
            None => Ok(true),
            Some(_) if is_warned(entry) => Ok(false),
            Some(difference) => {
                let summary = format!(
                    "{when}, which gave no warning, the replica has {}",
                    difference.summary
                );
                Err(Failure { check: Check::Replica, summary, ..difference }.into())
            }
        }
    }

    /// The replica's indexes and pages are as sound as the source's must be.
    fn audit(&self) -> Option<Finding> {
        let (at, audit) = self.seen.audit.as_ref()?;
        let failure = structure::check_audit("the target", audit)?;
        let summary = format!("on the replica, {}", failure.summary);
        Some(Finding { at: *at, failure: Failure { check: Check::Replica, summary, ..failure } })
    }
}

/// `transaction 3 (logged as text)`.
fn describe(entry: &LogEntry) -> String {
    if entry.is_snapshot {
        return format!("the snapshot at position {}", entry.number);
    }
    let texts = entry.statements.iter().filter(|statement| statement.sql.is_some()).count();
    let form = match texts {
        0 => "rows",
        _ if texts == entry.statements.len() => "text",
        _ => "text and rows",
    };
    format!("transaction {} (logged as {form})", entry.number)
}
