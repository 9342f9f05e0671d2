//! Replays one transaction on the reference, and compares each of its statements.

mod binlog;
mod compare;
mod execute;
mod mismatch;

use std::collections::{BTreeMap, BTreeSet};

use super::cdc::Sightings;
use super::equivalence::{
    Discrepancy, differs_in_equal_values, differs_in_window_sum, discrepancy,
};
use super::notes::Notes;
use super::open::{OpenTables, Openness};
use super::reference::{Footprint, Image, Order, Reference};
use super::schedule::{Line, LineId, Role, Schedule, Transaction, View};
use super::violation::{Gap, Violation};
use crate::allowance::Allowance;
use crate::coverage::Counter;
use crate::history::Sql;
use crate::sql::{Kind, is_about, quote_name, tokens};
use crate::value::ErrorClass;
use execute::{Effect, Executor};

/// What the database holds, as far as that is known.
#[derive(Clone)]
pub(super) struct State {
    pub image: Image,
    pub open: OpenTables,
}

/// How a replay departs from running each statement as it stands.
#[derive(Clone)]
pub(super) struct Plan {
    /// The order in which writes meet their rows.
    pub order: Order,
    pub treatments: BTreeMap<LineId, Treatment>,
    /// Whether to follow what each statement reads and writes.
    pub tracks_openness: bool,
    /// A deferral of foreign keys from before the transaction has lapsed.
    pub ends_deferral: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Treatment {
    InOrder(Order),
    /// It had no effect on the target, so it isn't run.
    Omit(Allowance),
    /// The target's outcome is taken as it came, and all that the statement writes is open.
    Follow(Openness),
}

/// The first statement at which the target and the reference part.
#[derive(Clone)]
pub(super) struct Mismatch {
    pub line: LineId,
    pub violation: Violation,
    /// What it rests on that is open, if anything.
    pub openness: Option<Openness>,
}

/// A transaction that fits the version on which it was replayed.
pub(super) struct Fit {
    /// The state after it.
    pub state: State,
    /// The open tables of TEMP and attached databases, which change without a commit to the main one.
    pub open_on_side: OpenTables,
    /// Whether its last statement committed a write transaction.
    pub committed: bool,
    /// Whether one of its writes reads any rows. It is known only if the plan tracks openness.
    pub reads_to_write: bool,
    pub notes: Notes,
}

pub(super) struct Replay<'a> {
    executor: Executor<'a>,
    plan: &'a Plan,
    open: OpenTables,
    /// The tables that the transaction has written to, if the plan tracks openness.
    written: BTreeSet<String>,
    reads_to_write: bool,
    notes: Notes,
}

impl<'a> Replay<'a> {
    pub fn new(
        (schedule, sightings): (&'a Schedule<'a>, &'a Sightings<'a>),
        reference: &'a mut Reference,
        plan: &'a Plan,
        notes: Notes,
    ) -> Self {
        Self {
            executor: Executor::new(schedule, sightings, reference),
            plan,
            open: OpenTables::default(),
            written: BTreeSet::new(),
            reads_to_write: false,
            notes,
        }
    }

    pub fn run(
        mut self,
        transaction: &Transaction,
        base: &State,
    ) -> Result<Box<Fit>, Box<Mismatch>> {
        self.executor.reference.load(&base.image);
        self.open = base.open.clone();
        let result = self.statements(transaction);
        let image = self.executor.reference.settle();
        let mut open_on_side = self.open.clone();
        if !self.open.is_empty() {
            let on_side = self.side_tables();
            open_on_side.forget_dropped(&on_side);
            self.open.forget_dropped(&(&self.tables() | &on_side));
        }
        let Self { open, reads_to_write, notes, .. } = self;
        // What an open statement did is unknown, so the reference may have had nothing to commit.
        let committed = result? || transaction.view.may_commit() && open != base.open;
        Ok(Box::new(Fit {
            state: State { image, open },
            open_on_side,
            committed,
            reads_to_write,
            notes,
        }))
    }

    fn statements(&mut self, transaction: &Transaction) -> Result<bool, Box<Mismatch>> {
        let lines = &self.executor.schedule.lines;
        if transaction.defers_early && !self.plan.ends_deferral {
            self.executor.reference.defer_foreign_keys(true);
        }
        for line in transaction.preamble.iter().map(|&id| &lines[id]) {
            if line.hides_rollback {
                self.executor.start_over();
            } else if let Some(sql) = line.record.executed() {
                self.executor.execute(line, sql, Order::Natural, &mut Default::default());
            }
        }
        let mut committed = false;
        // The schema cookie before the transaction's first schema change, once it has made one.
        let mut first_cookie = None;
        for &id in &transaction.lines {
            let (line, record) = (&lines[id], lines[id].record);
            let is_in_doubt =
                transaction.view == View::InDoubt && transaction.lines.last() == Some(&id);
            let may_undo = record.sql().is_some_and(|sql| sql.kind == Kind::Rollback)
                || record.error().is_some();
            let cookie_before = first_cookie.filter(|_| may_undo).map(|_| self.cookie());
            if record.before.in_transaction
                && record.executed().is_some_and(|sql| sql.kind == Kind::Define)
                && record.after.holds_snapshot
            {
                first_cookie = first_cookie.or_else(|| Some(self.cookie()));
            }
            committed = match record.sql() {
                Some(sql) if is_in_doubt => self.execute(line, sql, self.plan.order).0.committed,
                Some(sql) if line.role == Role::Replayed => self.statement(id, line, sql)?,
                _ => false,
            };
            if !record.after.in_transaction {
                self.executor.reference.roll_back();
            } else if line.hides_rollback {
                self.executor.start_over();
            }
            let is_undone = cookie_before.is_some_and(|cookie| self.cookie() < cookie);
            self.notes.coverage.mark(Counter::DdlRolledBack, is_undone);
        }
        Ok(committed)
    }

    fn cookie(&self) -> i64 {
        self.executor.reference.must("PRAGMA schema_version")[0][0].as_integer().unwrap_or_default()
    }

    fn tables(&self) -> BTreeSet<String> {
        self.tables_in("main")
    }

    fn side_tables(&self) -> BTreeSet<String> {
        let databases = self.executor.reference.must("PRAGMA database_list");
        let names = databases.iter().skip(1).filter_map(|row| row[1].as_str());
        names.flat_map(|name| self.tables_in(name)).collect()
    }

    /// Their names, in lower case.
    fn tables_in(&self, database: &str) -> BTreeSet<String> {
        let schema = quote_name(database);
        let sql = format!("SELECT name FROM {schema}.sqlite_schema WHERE type = 'table'");
        let names = self.executor.reference.must(&sql);
        names.iter().filter_map(|row| Some(row[0].as_str()?.to_ascii_lowercase())).collect()
    }

    /// Returns whether it committed.
    fn statement(&mut self, id: LineId, line: &Line, sql: &Sql) -> Result<bool, Box<Mismatch>> {
        let order = match self.plan.treatments.get(&id) {
            Some(Treatment::Omit(allowance)) => {
                self.notes.allow(*allowance);
                return Ok(false);
            }
            Some(Treatment::Follow(openness)) => return Ok(self.follow(line, sql, openness)),
            Some(Treatment::InOrder(order)) => {
                if *order != Order::Natural {
                    self.notes.allow(Allowance::RowOrder);
                }
                *order
            }
            None if sql.kind == Kind::Query => Order::Natural,
            None => self.plan.order,
        };
        self.cross_check(id, line)?;
        let had_snapshot = self.executor.reference.connection().holds_snapshot() == Some(true);
        let (effect, openness) = self.execute(line, sql, order);
        let committed = effect.committed;
        match self.compare(line, sql, effect, had_snapshot) {
            Ok(()) => Ok(committed),
            Err(violation) => Err(Box::new(self.mismatch(id, sql, *violation, openness))),
        }
    }

    /// A statement must agree with its rewritten forms, unless their rows are open.
    fn cross_check(&mut self, id: LineId, line: &Line) -> Result<(), Box<Mismatch>> {
        let Some(Discrepancy { violation, queries }) = discrepancy(self.executor.schedule, id)
        else {
            return Ok(());
        };
        let schedule = self.executor.schedule;
        let violation = if differs_in_window_sum(schedule, &queries, &violation) {
            let Err(named) = self.notes.allow_or(Allowance::WindowSum, || violation) else {
                return Ok(());
            };
            *named
        } else if differs_in_equal_values(schedule, &queries, &violation)
            && self.notes.allow(Allowance::EqualValue)
        {
            return Ok(());
        } else {
            violation
        };
        self.executor.adopt(line);
        if queries.iter().any(|sql| self.executor.reference.depends_on_order(sql))
            && self.notes.allow(Allowance::OpenResult)
        {
            return Ok(());
        }
        Err(Box::new(Mismatch {
            line: id,
            violation: violation.in_record(line.record),
            openness: None,
        }))
    }

    /// A commit tests the deferred keys of all that its transaction has written.
    fn footprint(&self, line: &Line, sql: &Sql) -> Option<Footprint> {
        let mut footprint = match sql.kind {
            _ if !self.plan.tracks_openness => return None,
            Kind::Commit => {
                return Some(Footprint { writes: self.written.clone(), ..Footprint::default() });
            }
            Kind::Query | Kind::Write | Kind::Define => {
                self.executor.reference.footprint(&sql.text)
            }
            // Compiling any other pragma would obey it.
            Kind::Pragma if sql.pragma()?.name == "foreign_key_check" => {
                Footprint { writes: self.tables(), ..Footprint::default() }
            }
            _ => return None,
        };
        if sql.kind == Kind::Write || source_query(sql).is_some() {
            footprint.writes.extend(line.session.log.as_ref().map(|log| log.to_ascii_lowercase()));
        }
        Some(footprint)
    }

    fn openness(&self, sql: &Sql, footprint: &Footprint) -> Option<Openness> {
        let schedule = self.executor.schedule;
        let is_noise = schedule.has_noise && sql.kind != Kind::Query;
        // SQLite draws for an application what the reference does.
        let repeats = schedule.history.settings.application.is_some()
            && schedule.capabilities.shares_sqlite_bugs;
        (footprint.draws && !is_noise && !repeats)
            .then_some(Openness::Chance)
            .or(self.open.bearing_on(footprint))
    }

    /// Runs a statement. If it is a write that rests on anything open, so does all that it writes.
    fn execute(&mut self, line: &Line, sql: &Sql, order: Order) -> (Effect, Option<Openness>) {
        let was_run = sql.kind == Kind::Write && line.record.error_class() != Some(ErrorClass::Sql);
        let plain = was_run.then(|| self.executor.reference.without_unused_index(&sql.text));
        let plain = plain.flatten().filter(|_| self.notes.allow(Allowance::UnusedIndex));
        let plain = plain.map(|text| Sql::new(&text, &sql.params));
        let sql = plain.as_ref().unwrap_or(sql);
        let is_write = matches!(sql.kind, Kind::Write | Kind::Define);
        let footprint = is_write.then(|| self.footprint(line, sql)).flatten();
        let openness = footprint.as_ref().and_then(|it| self.openness(sql, it));
        let tables_before = openness.is_some().then(|| self.tables());
        let effect = self.executor.execute(line, sql, order, &mut self.notes.coverage);
        if let Some(Footprint { reads, writes, .. }) = footprint {
            self.reads_to_write |= !reads.is_empty();
            self.written.extend(writes.iter().cloned());
            let new_name =
                tables_before.and_then(|it| self.tables().difference(&it).next().cloned());
            match new_name.filter(|_| sql.begins_with("ALTER")) {
                Some(new) => writes.iter().for_each(|old| self.open.rename(old, &new)),
                None if openness.is_some() => self.open.spread(writes, line.record.step),
                None => {}
            }
        }
        (effect, openness)
    }

    /// Takes the reference past a statement whose outcome is open. Returns whether it committed.
    fn follow(&mut self, line: &Line, sql: &Sql, openness: &Openness) -> bool {
        self.notes.allow(openness.allowance());
        if let Openness::Table { name, step } = openness {
            self.notes.gap.get_or_insert(Gap::OpenTable { name: name.clone(), step: *step });
        }
        let Some(Footprint { reads, writes, .. }) = self.footprint(line, sql) else { return false };
        let has_succeeded = line.record.rows().is_some();
        match sql.kind {
            Kind::Write => self.executor.make_log(line),
            // It has to succeed here too, and nothing that stands in its way is known anyway.
            Kind::Define if has_succeeded => {
                let is_open = |name: &&String| self.open.get(name).is_some_and(|it| it.is_whole);
                reads.keys().chain(&writes).filter(is_open).for_each(|it| self.executor.empty(it));
            }
            Kind::Commit if has_succeeded => self.executor.reference.defer_foreign_keys(false),
            _ => return false,
        }
        if sql.kind != Kind::Commit {
            self.written.extend(writes.iter().cloned());
            self.open.spread(writes, line.record.step);
        }
        let rowless = (*openness == Openness::Evaluation).then(|| without_rows(sql)).flatten();
        let sql = rowless.as_ref().unwrap_or(sql);
        sql.kind != Kind::Write && self.execute(line, sql, Order::Natural).0.committed
    }
}

/// Where the query of a CREATE TABLE AS begins.
fn source_query(sql: &Sql) -> Option<usize> {
    let is_table = sql.begins_with("CREATE") && is_about(&sql.text, "TABLE");
    let mut words = is_table.then(|| tokens(&sql.text))?;
    words.find(|it| it.depth == 0 && it.is("AS")).map(|it| it.span().end)
}

/// A CREATE TABLE AS that makes the same table, and evaluates nothing.
fn without_rows(sql: &Sql) -> Option<Sql> {
    let (head, query) = sql.text.split_at(source_query(sql)?);
    let query = query.trim_end().trim_end_matches(';');
    Some(Sql::new(&format!("{head} SELECT * FROM ({query}\n) LIMIT 0"), &sql.params))
}
