//! Counts what a history shows to have happened. What only the reference can tell, the replay counts.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::schedule::{Line, Schedule};
use crate::case::JournalMode;
use crate::content::objects;
use crate::coverage::{Counter, Coverage};
use crate::diagnosis::{Constraint, Diagnosis};
use crate::history::{History, Inspection, Occasion, Operation, Origin, Outcome, Record, Sql};
use crate::sql::{
    Capture, DATE_FUNCTIONS, HARNESS_FUNCTION, Kind, Pragma, Token, TokenKind, tokens,
};
use crate::value::{ErrorClass, SqlError};
use crate::world::Upkeep;

const AGGREGATES: &[&str] =
    &["AVG", "COUNT", "GROUP_CONCAT", "MAX", "MIN", "STRING_AGG", "SUM", "TOTAL"];

pub(super) fn count(schedule: &Schedule, coverage: &mut Coverage) {
    let mut syntax = Syntax::default();
    let is_wal = schedule.history.settings.journal_mode == JournalMode::Wal;
    let records = &schedule.history.records;
    // Records are in order of their ends, so one overlaps a later one if that began before its end.
    let mut later_start = vec![crate::world::Moment(u64::MAX); records.len()];
    for index in (1..records.len()).rev() {
        later_start[index - 1] = later_start[index].min(records[index].start);
    }
    for (index, line) in
        schedule.lines.iter().enumerate().filter(|(_, line)| line.record.origin == Origin::Workload)
    {
        let record = line.record;
        coverage.mark(Counter::QueriesHalfRead, matches!(record.operation, Operation::Reset(_)));
        let read = record.rows().filter(|_| !matches!(record.operation, Operation::Connect));
        coverage.add(Counter::RowsRead, read.map_or(0, |result| result.rows.len()));
        let (Operation::Execute(sql) | Operation::Start(_, sql)) = &record.operation else {
            continue;
        };
        if record.outcome == Outcome::Interrupted {
            continue;
        }
        let overlaps_earlier =
            index.checked_sub(1).is_some_and(|earlier| records[earlier].end > record.start);
        coverage.mark(
            Counter::StatementsOverlapped,
            overlaps_earlier || later_start[index] < record.end,
        );
        match record.error() {
            Some(error) => count_error(coverage, sql, error),
            None => count_success(coverage, line, sql, &mut syntax, is_wal),
        }
    }
    schedule
        .history
        .inspections
        .iter()
        .for_each(|inspection| count_inspection(coverage, inspection));
    count_processes(schedule, coverage);
}

fn count_processes(schedule: &Schedule, coverage: &mut Coverage) {
    let History { records, kills, settings, .. } = schedule.history;
    let processes = BTreeSet::from_iter(records.iter().map(|it| settings.processes.of(it.conn)));
    let is_shared = processes.len() > 1 && schedule.capabilities.several_processes;
    coverage.mark(Counter::RunsWithProcesses, is_shared);
    let parts = BTreeSet::from_iter(schedule.lines.iter().map(|line| line.part));
    coverage.mark(Counter::RunsWithBothEngines, is_shared && parts.len() > 1);
    let mut earlier = 0;
    for kill in kills {
        let ended = records.partition_point(|it| it.end < kill.at);
        let since = records[std::mem::replace(&mut earlier, ended)..ended].iter().rev();
        let mut cut_short = since.take_while(|it| {
            it.outcome == Outcome::Interrupted && settings.processes.of(it.conn) == kill.process
        });
        let commits = |it: &Record| {
            let ends = |sql: &Sql| {
                sql.kind == Kind::Commit || sql.kind.can_commit() && !it.before.in_transaction
            };
            it.logged_at.is_some() && it.executed().is_some_and(ends)
        };
        coverage.mark(Counter::KillsBesideSurvivors, true);
        match kill.upkeep {
            Some(Upkeep::Recovery) => coverage.mark(Counter::KillsMidRecovery, true),
            Some(Upkeep::Checkpoint) => coverage.mark(Counter::KillsMidCheckpoint, true),
            None => coverage.mark(Counter::KillsMidCommit, cut_short.any(commits)),
        }
    }
}

fn count_error(coverage: &mut Coverage, sql: &Sql, error: &SqlError) {
    let counter = match (error.class, Diagnosis::of(error)) {
        (ErrorClass::Busy, _) => Counter::BusyErrors,
        (ErrorClass::Io | ErrorClass::Full, _) => Counter::IoErrors,
        (_, Diagnosis::Violation(constraint)) => match constraint {
            Constraint::Check => Counter::CheckViolated,
            Constraint::Unique => Counter::UniqueViolated,
            Constraint::NotNull => Counter::NotNullViolated,
            Constraint::ForeignKey if sql.kind == Kind::Commit => Counter::ForeignKeyDeferred,
            Constraint::ForeignKey => Counter::ForeignKeyViolated,
            Constraint::StrictType => Counter::StrictViolated,
            Constraint::Raise => Counter::Raise,
        },
        _ => return coverage.mark(Counter::StatementsFailed, true),
    };
    coverage.mark(counter, true);
    coverage.mark(Counter::StatementsFailed, true);
    if error.class == ErrorClass::Constraint {
        let mode = tokens(&sql.text).nth(2);
        for (name, counter) in [
            ("ABORT", Counter::OrAbort),
            ("FAIL", Counter::OrFail),
            ("ROLLBACK", Counter::OrRollback),
        ] {
            coverage.mark(counter, mode.is_some_and(|mode| mode.is(name)));
        }
    }
}

fn count_success(
    coverage: &mut Coverage,
    line: &Line,
    sql: &Sql,
    syntax: &mut Syntax,
    is_wal: bool,
) {
    let record = line.record;
    coverage.add(Counter::ParametersBound, sql.params.len());
    coverage.mark(Counter::Spills, record.after.in_transaction && record.wrote && is_wal);
    match sql.kind {
        Kind::Rollback if record.after.in_transaction => {
            coverage.mark(Counter::SavepointRollbacks, true)
        }
        Kind::Rollback => coverage.mark(Counter::Rollbacks, true),
        Kind::Pragma | Kind::Physical => match Pragma::parse(&sql.text) {
            Some(pragma) => {
                coverage.mark(Counter::Pragma, true);
                coverage.mark(Counter::Checkpoints, pragma.name == "wal_checkpoint");
                coverage.mark(
                    Counter::CdcToggled,
                    match pragma.capture() {
                        Some(Capture::On { mode, log }) => {
                            line.session.log != Some(log) || line.session.capture_mode != mode
                        }
                        Some(Capture::Off) => line.session.log.is_some(),
                        _ => false,
                    },
                );
            }
            None => coverage.mark(Counter::ExplainQueryPlan, true),
        },
        Kind::Query | Kind::Write | Kind::Define => syntax.count(coverage, record, sql),
        Kind::Begin | Kind::Commit => {}
    }
}

/// Counts the features that statements use.
#[derive(Default)]
struct Syntax {
    views: BTreeSet<String>,
    /// Those of each prepared query, by the address of the text that its runs share.
    prepared: HashMap<*const str, Vec<Counter>>,
}

impl Syntax {
    /// A query counts only if it gave rows, and a write if it changed some.
    fn count(&mut self, coverage: &mut Coverage, record: &Record, sql: &Sql) {
        let head = || tokens(&sql.text).take(5);
        let did_something = match sql.kind {
            Kind::Query => record.rows().is_some_and(|result| !result.rows.is_empty()),
            Kind::Write => {
                let is_on_view =
                    !self.views.is_empty() && head().any(|it| self.views.contains(it.text));
                coverage.mark(Counter::InsteadOfTrigger, is_on_view);
                record.after.changes > 0
            }
            _ => match head().nth(1) {
                Some(view) if view.is("VIEW") && sql.begins_with("CREATE") => {
                    let name = tokens(&sql.text).take_while(|it| !it.is_any(&["AS", "("])).last();
                    return self.views.extend(name.map(|name| name.text.to_owned()));
                }
                second => !second.is_some_and(|it| it.is("TRIGGER")),
            },
        };
        let mark = |counter: &Counter| coverage.mark(*counter, true);
        match record.operation {
            _ if !did_something => {}
            Operation::Start(..) => {
                let known = self.prepared.entry(Rc::as_ptr(&sql.text));
                known.or_insert_with(|| features(sql, &self.views)).iter().for_each(mark);
            }
            _ => features(sql, &self.views).iter().for_each(mark),
        }
    }
}

fn features(sql: &Sql, views: &BTreeSet<String>) -> Vec<Counter> {
    let (mut words, mut used) = (tokens(&sql.text), Vec::new());
    let Some(first) = words.next() else { return used };
    let mut previous = first;
    for next in words {
        let word = std::mem::replace(&mut previous, next);
        let counter = match word.kind {
            TokenKind::Word if word.is_any(&["FROM", "JOIN"]) && views.contains(next.text) => {
                Some(Counter::ViewRead)
            }
            TokenKind::Word if word.text.len() > 1 => feature(&first, &word, &next, sql.kind),
            _ => None,
        };
        used.extend(counter.filter(|counter| !used.contains(counter)));
    }
    used
}

fn feature(first: &Token, word: &Token, next: &Token, kind: Kind) -> Option<Counter> {
    let mut buffer = [0; 16];
    let name = word.in_upper_case(&mut buffer)?;
    let is_call = next.is("(") && next.start == word.span().end && kind != Kind::Define;
    Some(match name {
        "JOIN" => Counter::Join,
        "LEFT" => Counter::LeftJoin,
        "RIGHT" | "FULL" if next.is("JOIN") => Counter::RightJoin,
        "CROSS" => Counter::CrossJoin,
        "SELECT" if word.depth > 0 => Counter::Subquery,
        "SELECT" if kind == Kind::Write => Counter::InsertSelect,
        "SELECT" if kind == Kind::Define => Counter::CreateTableAs,
        "GROUP" => Counter::GroupBy,
        "HAVING" => Counter::Having,
        "DISTINCT" => Counter::Distinct,
        "UNION" | "INTERSECT" | "EXCEPT" => Counter::Compound,
        "WITH" => Counter::Cte,
        "RECURSIVE" => Counter::RecursiveCte,
        "DO" => Counter::Upsert,
        "RETURNING" => Counter::Returning,
        "OR" if next.is("IGNORE") => Counter::OrIgnore,
        "OR" if next.is("REPLACE") => Counter::OrReplace,
        "COLLATE" => Counter::Collation,
        "ADD" if first.is("ALTER") => Counter::AddColumn,
        "DROP" if first.is("ALTER") => Counter::DropColumn,
        "RENAME" if next.is("TO") => Counter::RenameTable,
        "RENAME" => Counter::RenameColumn,
        _ if !is_call || word.depth == 0 && kind == Kind::Write || name == "CAST" => return None,
        _ if AGGREGATES.contains(&name) => Counter::AggregateFunction,
        _ if DATE_FUNCTIONS.contains(&name) => Counter::DateFunction,
        _ if word.is(HARNESS_FUNCTION.0) => Counter::RegisteredFunction,
        _ => Counter::ScalarFunction,
    })
}

/// Kinds of index and table count each time that one is audited with rows in it.
fn count_inspection(coverage: &mut Coverage, inspection: &Inspection) {
    coverage.mark(
        Counter::Recoveries,
        matches!(inspection.occasion, Occasion::ProcessKill | Occasion::PowerLoss),
    );
    coverage.mark(
        Counter::Reopens,
        inspection.occasion == Occasion::Reopen && inspection.step.is_some(),
    );
    let Some((audit, Ok(content))) =
        inspection.by_target.as_ref().map(|audit| (audit, &audit.content))
    else {
        return;
    };
    coverage.add(Counter::IndexesProbed, audit.indexes.len());
    let indexes =
        objects(&content.schema).filter(|object| object.kind == "index").zip(&audit.indexes);
    for (index, _) in
        indexes.filter(|(_, probe)| probe.from_index.as_ref().is_ok_and(|rows| !rows.is_empty()))
    {
        let has = |wanted: fn(&Token) -> bool| tokens(index.sql).any(|token| wanted(&token));
        let mut terms = tokens(index.sql)
            .take_while(|token| !token.is("WHERE"))
            .filter(|token| token.depth > 0);
        coverage.mark(Counter::PartialIndex, has(|token| token.is("WHERE")));
        coverage.mark(Counter::DescendingIndex, has(|token| token.is("DESC")));
        coverage.mark(
            Counter::ExpressionIndex,
            terms.any(|token| token.kind == TokenKind::Symbol && !token.is(",")),
        );
    }
    let tables =
        objects(&content.schema).filter(|object| object.is_compared_table()).zip(&content.tables);
    coverage.add(
        Counter::WithoutRowid,
        tables.filter(|(table, (_, rows))| !rows.is_empty() && !table.has_rowid()).count(),
    );
}
