//! Looks for the ways in which a transaction fits a version.
//!
//! Whether an outcome is open is asked of the reference, by running the statement again with its rows
//! in other [orders](Order):
//!
//! 1. If one of them gives the target's outcome, that is accepted.
//! 2. If none does but they disagree, the outcome is open. It must still have what they all share.
//! 3. If several fit the whole transaction and leave other rows behind, those rows are open.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Judge;
use super::versions::VersionId;
use crate::allowance::Allowance;
use crate::check::compare::content::masked;
use crate::check::open::{OpenTables, Openness};
use crate::check::reference::Order;
use crate::check::replay::{Fit, Mismatch, Plan, Replay, Treatment};
use crate::check::schedule::Transaction;
use crate::check::violation::{Problem, Shown, Violation};
use crate::content::{Object, objects};
use crate::diagnosis::Diagnosis;
use crate::promise::Check;
use crate::sql::{Kind, quote_name, tokens};
use crate::value::{Row, Value};

/// With any of these, SQLite sorts rows on its way, which undoes the order in which it has met them.
const SORTING: [&str; 4] = ["OVER", "UNION", "INTERSECT", "EXCEPT"];

pub(super) struct Fits {
    /// One for each state that the transaction may leave. There is at least one.
    pub outcomes: Vec<Fit>,
    /// No statement had to be skipped as open.
    pub is_exact: bool,
}

impl Judge<'_> {
    pub(super) fn search(
        &mut self,
        transaction: &Transaction,
        version: VersionId,
    ) -> Result<Fits, Box<Mismatch>> {
        let mut plan = Plan {
            order: Order::Natural,
            treatments: Default::default(),
            tracks_openness: self.is_thorough,
            ends_deferral: false,
        };
        let result = self.search_by(transaction, version, plan.clone());
        if result.is_ok()
            || !transaction.defers_early
            || !self.notes.grants(Allowance::EarlyDeferral)
        {
            return result;
        }
        plan.ends_deferral = true;
        let Ok(mut fits) = self.search_by(transaction, version, plan) else { return result };
        fits.outcomes[0].notes.allow(Allowance::EarlyDeferral);
        Ok(fits)
    }

    fn search_by(
        &mut self,
        transaction: &Transaction,
        version: VersionId,
        mut plan: Plan,
    ) -> Result<Fits, Box<Mismatch>> {
        let mut is_exact = true;
        loop {
            let mut mismatches = Vec::new();
            let mut outcomes =
                Vec::from_iter(self.attempt(transaction, version, &mut plan, &mut mismatches));
            for order in self.other_orders(transaction, outcomes.first()) {
                let mut plan = Plan { order, ..plan.clone() };
                if let Some(mut fit) =
                    self.attempt(transaction, version, &mut plan, &mut mismatches)
                {
                    if outcomes.is_empty() {
                        fit.notes.allow(Allowance::RowOrder);
                    }
                    outcomes.push(fit);
                }
            }
            if !outcomes.is_empty() {
                return Ok(Fits { outcomes: self.distinct(transaction, outcomes), is_exact });
            }
            let line = mismatches.iter().map(|it| it.line).max().expect("a replay that failed");
            mismatches.retain(|it| it.line == line);
            let is_new = !matches!(plan.treatments.get(&line), Some(Treatment::Follow(_)));
            match openness(&mismatches).filter(|it| is_new && self.notes.grants(it.allowance())) {
                Some(openness) => plan.treatments.insert(line, Treatment::Follow(openness)),
                None => return Err(mismatches.swap_remove(0).into()),
            };
            is_exact = false;
        }
    }

    /// The orders in which the whole transaction is tried besides the natural one, which gave `natural`.
    fn other_orders(&self, transaction: &Transaction, natural: Option<&Fit>) -> Vec<Order> {
        let statements =
            transaction.lines.iter().filter_map(|&id| self.schedule.lines[id].record.executed());
        let mut writes = statements.filter(|sql| matches!(sql.kind, Kind::Write | Kind::Define));
        let has_write = writes.clone().next().is_some();
        if !self.is_thorough || !has_write || natural.is_some() && !transaction.view.may_commit() {
            Vec::new()
        } else if !self.notes.grants(Allowance::RowOrder) {
            // A second go still draws other random numbers.
            vec![Order::Natural]
        } else if natural.is_some_and(|fit| !fit.reads_to_write) {
            vec![Order::Reversed]
        } else if writes.any(|sql| tokens(&sql.text).any(|it| it.is_any(&SORTING))) {
            Order::others().collect()
        } else {
            Order::MAIN[1..].to_vec()
        }
    }

    /// Replays the transaction, and treats each statement that doesn't match until all do or one can't.
    fn attempt(
        &mut self,
        transaction: &Transaction,
        version: VersionId,
        plan: &mut Plan,
        mismatches: &mut Vec<Mismatch>,
    ) -> Option<Fit> {
        let mut result = self.replay(transaction, version, plan);
        loop {
            let mismatch = match result {
                Ok(fit) => return Some(*fit),
                Err(mismatch) => *mismatch,
            };
            let line = mismatch.line;
            let is_treated = plan.treatments.contains_key(&line);
            let mut treatments = Vec::new();
            match self.excuse(&mismatch).filter(|_| !is_treated) {
                Some(allowance) if self.notes.grants(allowance) => {
                    treatments.push(Treatment::Omit(allowance))
                }
                Some(allowance) => {
                    let violation = self.notes.name(allowance, mismatch.violation);
                    mismatches.push(Mismatch { violation, ..mismatch });
                    return None;
                }
                None => {}
            }
            let kind = self.schedule.lines[line].record.sql().map(|sql| sql.kind);
            let has_rows =
                matches!(kind, Some(Kind::Query | Kind::Write | Kind::Define | Kind::Physical));
            // With one connection a query has one version to fit, so no other pass need be awaited.
            let may_search = self.is_thorough || self.schedule.is_solo && kind == Some(Kind::Query);
            if has_rows && !is_treated && may_search && self.notes.grants(Allowance::RowOrder) {
                match plan.order {
                    Order::Natural => treatments.extend(Order::others().map(Treatment::InOrder)),
                    _ => treatments.push(Treatment::InOrder(Order::Natural)),
                }
            }
            mismatches.push(mismatch);
            result = treatments.into_iter().find_map(|treatment| {
                plan.treatments.insert(line, treatment);
                match self.replay(transaction, version, plan) {
                    Err(mismatch) if mismatch.line <= line => mismatches.push(*mismatch),
                    further => return Some(further),
                }
                plan.treatments.remove(&line);
                None
            })?;
        }
    }

    fn replay(
        &mut self,
        transaction: &Transaction,
        version: VersionId,
        plan: &Plan,
    ) -> Result<Box<Fit>, Box<Mismatch>> {
        let mut base = self.versions[version].state.clone();
        if let Some(side) = &self.temps.current {
            base.image.side = side.clone();
        }
        let replay = Replay::new(
            (self.schedule, &self.sightings),
            &mut self.reference,
            plan,
            self.notes.draft(),
        );
        let fit = replay.run(transaction, &base)?;
        let Some(&line) = transaction.lines.last().filter(|_| !transaction.view.may_commit())
        else {
            return Ok(fit);
        };
        if self.hold_the_same_beside(&fit.state.image, &base.image, &fit.state.open) {
            return Ok(fit);
        }
        let violation = Violation::new(Check::Result, Problem::NothingWritten);
        let violation = violation.in_record(self.schedule.lines[line].record);
        Err(Box::new(Mismatch { line, violation, openness: None }))
    }

    /// Keeps one fit for each state, and makes all that they differ in open.
    fn distinct(&mut self, transaction: &Transaction, fits: Vec<Fit>) -> Vec<Fit> {
        let (mut kept, mut open): (Vec<Fit>, _) = (Vec::new(), OpenTables::default());
        for fit in fits {
            open.merge(&fit.state.open);
            if !kept.iter().any(|other| self.hold_the_same(&fit.state.image, &other.state.image)) {
                kept.push(fit);
            }
        }
        let mut writes = transaction.lines.iter().map(|&id| self.schedule.lines[id].record);
        let step = writes
            .find(|it| it.executed().is_some_and(|sql| sql.kind.can_commit()))
            .and_then(|it| it.step);
        for other in kept.iter().skip(1) {
            let contents = [other, &kept[0]].map(|fit| self.content_of(&fit.state.image));
            let nothing = OpenTables::default();
            let [other, first] = masked(
                [&contents[0], &contents[1]],
                self.schedule,
                &nothing,
                &mut self.notes.draft(),
            );
            let tables = objects(&contents[1].schema).filter(Object::is_compared_table);
            let pairs = tables.zip(first.tables.iter().zip(&other.tables));
            for (table, (one, other)) in pairs
                .filter(|(_, (one, other_rows))| first.schema == other.schema && one != other_rows)
            {
                open.note_difference(
                    (table.name, &self.column_names(&table)),
                    (&one.1, &other.1),
                    step,
                );
            }
        }
        kept.iter_mut().for_each(|fit| fit.state.open = open.clone());
        kept
    }

    /// Of an audit's rows, in the state that the reference is in.
    fn column_names(&self, table: &Object) -> Vec<String> {
        let names = self
            .reference
            .answer(&format!("SELECT * FROM {} LIMIT 0", quote_name(table.name)), &[]);
        let rowid =
            (table.has_rowid() && table.name != "sqlite_sequence").then(|| "rowid".to_owned());
        rowid.into_iter().chain(names.result.columns).collect()
    }
}

/// Why a statement's outcome is open, given each way in which it has failed to match.
fn openness(mismatches: &[Mismatch]) -> Option<Openness> {
    let violations = Vec::from_iter(mismatches.iter().map(|it| &it.violation));
    // Where the reference has no answer, nothing can be held against the target.
    let mut diagnoses = violations.iter().map(|it| it.expected.error().map(Diagnosis::of));
    if diagnoses.all(|it| it == Some(Diagnosis::PlannerFailure)) {
        return Some(Openness::Result);
    }
    let disagree = violations.iter().any(|it| it.expected != violations[0].expected);
    match mismatches.iter().find_map(|it| it.openness.clone()) {
        _ if violations.iter().any(|it| it.problem == Problem::WrongColumns) => None,
        Some(Openness::Table { .. }) | None if disagree && !is_ruled_out(&violations) => {
            Some(Openness::Result)
        }
        rests_on => rests_on,
    }
}

/// Whether the target's outcome lacks something that all of the reference's share.
fn is_ruled_out(violations: &[&Violation]) -> bool {
    let first = violations[0];
    match first.problem {
        _ if violations.iter().any(|it| it.problem != first.problem) => false,
        Problem::ShouldHaveFailed | Problem::ShouldHaveSucceeded => true,
        Problem::WrongRows | Problem::WrongReturning => {
            let found = running_sums(&first.actual);
            let expected = Vec::from_iter(violations.iter().map(|it| running_sums(&it.expected)));
            if expected.iter().any(|sums| sums.len() != expected[0].len()) {
                return false;
            }
            // Under an ORDER BY, the orders have given the same rows wherever a run of ties ends.
            let is_ordered = matches!(first.actual, Shown::Ordered(_));
            // No order breaks the tie between equal values of two types.
            let rows = if let Shown::Ordered(rows) = &first.expected { &rows[..] } else { &[] };
            let is_tie = |end: usize| {
                rows.get(end..end + 2).is_some_and(|it| {
                    it[0].iter().map(Value::folded).eq(it[1].iter().map(Value::folded))
                })
            };
            let mut ends = (0..found.len())
                .filter(|&end| is_ordered && !is_tie(end) || end + 1 == found.len());
            let is_shared = |end: usize| expected.iter().all(|sums| sums[end] == expected[0][end]);
            found.len() != expected[0].len()
                || ends.any(|end| is_shared(end) && found[end] != expected[0][end])
        }
        _ => false,
    }
}

/// For each row, a hash of all up to it that doesn't depend on their order.
fn running_sums(shown: &Shown) -> Vec<u64> {
    let (Shown::Sorted(rows) | Shown::Ordered(rows)) = shown else { return Vec::new() };
    let add = |sum: &mut u64, row: &Row| {
        let mut hasher = DefaultHasher::new();
        row.hash(&mut hasher);
        *sum = sum.wrapping_add(hasher.finish());
        Some(*sum)
    };
    rows.iter().scan(0, add).collect()
}
