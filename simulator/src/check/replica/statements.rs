//! Warnings, and the form in which each statement was logged.
//!
//! An entry is traced to the transaction that wrote it by the first copy of the source's files that
//! has its position: the last commit to begin before that copy was made is the one. The same copy
//! gives the schema under which the transaction's last statements ran.

use std::collections::BTreeMap;

use super::safety::is_built_safe;
use super::unsafety::is_plainly_unsafe;
use crate::check::schedule::{LineId, Schedule, Transaction, View};
use crate::check::violation::{Checked, Problem, Shown, Violation};
use crate::coverage::{Counter, Coverage};
use crate::history::{Operation, Origin, Outcome, Record};
use crate::promise::Check;
use crate::replication::{Replication, State};
use crate::sql::{FORMAT_PRAGMA, Kind, Pragma};
use crate::target::LogEntry;
use crate::value::Row;
use crate::world::Moment;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Format {
    Statement,
    #[default]
    Mixed,
    Row,
}

impl Format {
    /// The format that a statement asks for.
    fn set_by(sql: &str) -> Option<Self> {
        let value = Pragma::parse(sql).filter(|pragma| pragma.name == FORMAT_PRAGMA)?.value?;
        match value.to_ascii_lowercase().as_str() {
            "statement" => Some(Self::Statement),
            "mixed" => Some(Self::Mixed),
            "row" => Some(Self::Row),
            _ => None,
        }
    }

    fn counter(self) -> Counter {
        match self {
            Self::Statement => Counter::ReplicatedInStatement,
            Self::Mixed => Counter::ReplicatedInMixed,
            Self::Row => Counter::ReplicatedInRow,
        }
    }
}

pub(super) struct Statements<'a> {
    schedule: &'a Schedule<'a>,
    seen: &'a Replication,
    /// For each line, its connection's format.
    formats: Vec<Format>,
}

impl<'a> Statements<'a> {
    pub fn of(schedule: &'a Schedule<'a>, seen: &'a Replication) -> Self {
        let settings = schedule.history.settings.statements();
        let first = settings.iter().rev().find_map(|sql| Format::set_by(sql)).unwrap_or_default();
        let mut current = BTreeMap::new();
        let format_of = |record: &Record| {
            let format = current.entry(record.conn).or_insert(first);
            *format = match &record.operation {
                Operation::Connect => first,
                Operation::Execute(sql) if record.rows().is_some() => {
                    Format::set_by(&sql.text).unwrap_or(*format)
                }
                _ => *format,
            };
            *format
        };
        Self {
            schedule,
            seen,
            formats: schedule.lines.iter().map(|line| line.record).map(format_of).collect(),
        }
    }

    fn record(&self, id: LineId) -> &'a Record {
        self.schedule.lines[id].record
    }

    fn warnings(&self, id: LineId) -> &'a [Row] {
        let record = self.record(id);
        let has_run = record.origin == Origin::Workload
            && record.executed().is_some()
            && !matches!(record.outcome, Outcome::Rejected(_));
        let warnings =
            record.step.filter(|_| has_run).and_then(|step| self.seen.warnings.get(&step));
        warnings.map_or(&[], Vec::as_slice)
    }

    fn messages(&self, id: LineId) -> impl Iterator<Item = &'a str> {
        self.warnings(id).iter().filter_map(|row| row.get(2)?.as_str())
    }

    /// The names that the messages give in square brackets.
    fn reasons(&self, id: LineId) -> impl Iterator<Item = &'a str> {
        let openings = self.messages(id).flat_map(|message| message.split('[').skip(1));
        openings.filter_map(|rest| Some(rest.split_once(']')?.0))
    }

    fn false_alarm(&self, id: LineId, problem: Problem) -> Violation {
        let warnings = Shown::Lines(self.messages(id).map(str::to_owned).collect());
        let violation =
            Violation::new(Check::Replica, problem).showing(Shown::line("no warning"), warnings);
        violation.in_record(self.record(id))
    }

    /// Only a write in the statement format may warn.
    pub fn check_warnings(&self, coverage: &mut Coverage) -> Option<Violation> {
        (0..self.formats.len()).filter(|&id| !self.warnings(id).is_empty()).find_map(|id| {
            self.reasons(id).for_each(|reason| coverage.mark_unsafe(reason));
            if self.formats[id] != Format::Statement {
                Some(self.false_alarm(id, Problem::WarningInOtherFormat))
            } else if !matches!(self.record(id).executed()?.kind, Kind::Write | Kind::Define) {
                Some(self.false_alarm(id, Problem::WarningWithoutWrite))
            } else {
                None
            }
        })
    }

    /// Holds an entry against the transaction that wrote it, if that was acknowledged and can be told.
    pub fn check_entry(
        &self,
        entry: &LogEntry,
        replica: &State,
        is_equal: bool,
        coverage: &mut Coverage,
    ) -> Checked {
        let Some((lines, source)) = self.origin(replica) else { return Ok(()) };
        let Some(&last) = lines.last() else { return Ok(()) };
        coverage.mark(self.formats[last].counter(), true);
        let shown = lines.iter().filter(|&&id| !self.warnings(id).is_empty()).count();
        let logged = entry.statements.iter().filter(|statement| statement.warned).count();
        if shown < logged {
            let count = |count| Shown::line(format!("{count} with a warning"));
            let violation = Violation::new(Check::Replica, Problem::WarningNotShown);
            return Err(violation
                .showing(count(logged), count(shown))
                .in_record(self.record(last))
                .into());
        }
        for &id in lines.iter().filter(|_| is_equal && logged > 0) {
            self.reasons(id).for_each(|reason| coverage.mark_harmless(reason));
        }
        // What comes before such a statement may have been undone, or have run under another schema.
        let may_cut = |&id: &LineId| {
            let sql = self.record(id).executed();
            sql.is_some_and(|sql| matches!(sql.kind, Kind::Define | Kind::Rollback))
        };
        let kept = lines.rsplit(may_cut).next().unwrap_or_default();
        kept.iter().try_for_each(|&id| {
            self.statement(id, entry, source, coverage).map_or(Ok(()), |it| Err(it.into()))
        })
    }

    /// The lines of the SQL transaction that brought the source to the replica's position, and the state that it left.
    fn origin(&self, replica: &State) -> Option<(&'a [LineId], &'a State)> {
        let mut last_without = None;
        let mut looks = self.seen.looks.iter().filter_map(|look| Some((look, look.state()?)));
        let (look, source) = looks.find(|(look, state)| {
            let has_it = state.position == replica.position;
            last_without = if has_it { last_without } else { Some(look.at) };
            has_it
        })?;
        let commits = self
            .schedule
            .transactions
            .iter()
            .filter(|it| matches!(it.view, View::Writer | View::InDoubt));
        let mut commit = commits.clone().take_while(|commit| commit.at < look.at).last()?;
        // A commit by journal counts from its last change to that, and a copy can show it sooner.
        if last_without.is_some_and(|at| self.has_ended_by(commit, at)) {
            commit = commits.clone().find(|commit| commit.at > look.at).unwrap_or(commit);
        }
        // A crash can bring back an older commit that had failed.
        if commit.view != View::Writer || look.follows_crash {
            return None;
        }
        // An open query can join earlier SQL transactions to it.
        let start = commit.lines.iter().rposition(|&id| !self.record(id).before.in_transaction);
        Some((&commit.lines[start.unwrap_or(0)..], source))
    }

    fn has_ended_by(&self, commit: &Transaction, at: Moment) -> bool {
        commit.lines.last().is_some_and(|&id| self.record(id).end < at)
    }

    fn statement(
        &self,
        id: LineId,
        entry: &LogEntry,
        source: &State,
        coverage: &mut Coverage,
    ) -> Option<Violation> {
        let record = self.record(id);
        let sql =
            record.executed().filter(|sql| sql.kind == Kind::Write && record.rows().is_some())?;
        let (format, has_warned) = (self.formats[id], !self.warnings(id).is_empty());
        let mut texts = entry.statements.iter().filter_map(|statement| statement.sql.as_deref());
        let is_text = texts.any(|text| sql.text.contains(text));
        let is_safe = format != Format::Row && is_built_safe(&sql.text, &source.schema);
        let is_unsafe = || is_plainly_unsafe(&sql.text, &source.schema);
        let is_all_text = entry.statements.iter().all(|it| it.sql.is_some() && !it.warned);
        let is_due = record.after.changes > 0;
        coverage.mark(Counter::SafeStatementsChecked, is_safe && is_due);
        let problem = if has_warned && is_safe {
            return Some(self.false_alarm(id, Problem::WarningWhenSafe));
        } else if has_warned && !is_text {
            return Some(self.false_alarm(id, Problem::WarningWithoutText));
        } else if is_due && is_safe && !is_text {
            Problem::SafeWithoutText
        } else if is_due && format == Format::Statement && !has_warned && is_unsafe() {
            Problem::UnsafeWithoutWarning
        } else if is_due && format == Format::Mixed && is_text && is_all_text && is_unsafe() {
            Problem::UnsafeAsText
        } else {
            return None;
        };
        Some(Violation::new(Check::Replica, problem).in_record(record))
    }
}
