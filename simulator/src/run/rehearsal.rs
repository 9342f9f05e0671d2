//! Tries an application's SQL once, without faults, to refuse what a run could only misjudge.
//!
//! Whether a statement depends on chance is read off the program that SQLite compiles for it. That
//! holds the defaults, views, triggers and foreign key actions that the statement reaches, and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::isolated::{aside, at_length, bundled};
use super::reading::check_invariants;
use super::{setup, start};
use crate::case::Settings;
use crate::case::application::{Application, Invariant, MIGRATION, Statement, Transaction};
use crate::content::{Content, SCHEMA_QUERY, objects};
use crate::diagnosis::is_lack;
use crate::history::Start;
use crate::migration::{Slip, Warning, drifted_indexes, slips_in};
use crate::sql::{Kind, begins_with, tokens};
use crate::target::{Connection, Target, drain, query, rows_of};
use crate::value::{ErrorClass, Rows, SqlError, Value};
use crate::world::{EPOCH_SECONDS, Files};

/// Functions whose results the reference can't know.
const CHANCE_FUNCTIONS: &[&str] = &[
    "sqlite_compileoption_get",
    "sqlite_compileoption_used",
    "sqlite_source_id",
    "sqlite_version",
    "total_changes",
];

/// The columns of EXPLAIN that hold an instruction's name, and the function that it calls.
const OPCODE_COLUMN: usize = 1;
const FUNCTION_COLUMN: usize = 5;

pub(crate) const OTHER_TARGET: &str = "--target sqlite runs all of SQLite";

/// A statement with values for its parameters.
type BoundStatement = (Statement, Vec<Value>);

/// What came of one statement.
struct Trial {
    compiles: bool,
    result: Result<Rows, SqlError>,
    columns: Vec<String>,
    chance: Option<&'static str>,
    leaves_transaction: bool,
}

/// Finds the first reason why the application can't be run on the target. `script` holds the
/// statements that are steps of their own.
pub(crate) fn rehearse(
    target: &Rc<dyn Target>,
    settings: &Settings,
    script: &[Statement],
) -> Result<(), String> {
    let Some(application) = &settings.application else { return Ok(()) };
    application.program().check_predictable(settings.journal_mode)?;
    let start = start::of(application, settings)?;
    let rehearsal = Rehearsal { target, settings, application, start };
    rehearsal.open()?;
    rehearsal.script(script)?;
    let program = application.program();
    let migration = program.transaction(MIGRATION).map(cues_of).unwrap_or_default();
    for transaction in &program.transactions {
        let others = if transaction.name == MIGRATION { &[][..] } else { &migration };
        rehearsal.transaction(transaction, others)?;
    }
    check_invariants(settings, &rehearsal.start.files)?;
    let mut read = program.invariants.iter().filter(|it| !it.is_for_recovered);
    read.try_for_each(|it| rehearsal.invariant(it, &migration))
}

/// Whether the database has a foreign key, or the application's SQL makes one.
pub(crate) fn has_foreign_keys(settings: &Settings) -> Result<bool, String> {
    let Some(application) = &settings.application else { return Ok(false) };
    let files = Files::clone(&*setup::files(application, settings)?);
    // A database that can't be read is for the rehearsal to refuse.
    let schema = at_length(files, EPOCH_SECONDS, |it| rows_of(it, SCHEMA_QUERY));
    let schema = schema.map(|(schema, _)| schema).unwrap_or_default();
    let statements = application.program().transactions.iter().flat_map(|it| &it.statements);
    let mut texts = objects(&schema).map(|it| it.sql).chain(statements.map(|it| &*it.sql));
    Ok(texts.any(|sql| tokens(sql).any(|word| word.is("REFERENCES"))))
}

/// What SQLite accepts and nobody means in the application's invariants, and in its transactions
/// unless a migration changes the schema under them. A migration's own are in its review.
pub(crate) fn slips(settings: &Settings) -> Result<Vec<Warning>, String> {
    let Some(application) = &settings.application else { return Ok(Vec::new()) };
    let program = application.program();
    let transactions =
        program.transactions.iter().filter(|_| program.transaction(MIGRATION).is_none());
    let queries = program.invariants.iter().map(|it| &it.query);
    let statements =
        Vec::from_iter(transactions.flat_map(|it| &it.statements).chain(queries).cloned());
    let files = Files::clone(&*setup::files(application, settings)?);
    let opening = setup::temporaries(settings);
    let found = at_length(files, EPOCH_SECONDS, move |connection| {
        opening.iter().for_each(|sql| drop(query(connection, sql)));
        let drifted = drifted_indexes(connection)?.into_iter();
        let drifted = drifted.map(|index| Warning { at: None, slip: Slip::Drifted { index } });
        let mut warnings = Vec::from_iter(drifted);
        for Statement { sql, place, .. } in &statements {
            let slips = slips_in(connection, sql)?.into_iter();
            warnings.extend(slips.map(|slip| Warning { at: Some(place.clone()), slip }));
        }
        Ok(warnings)
    });
    found.map(|(warnings, _)| warnings)
}

struct Rehearsal<'a> {
    target: &'a Rc<dyn Target>,
    settings: &'a Settings,
    application: &'a Application,
    start: Rc<Start>,
}

impl Rehearsal<'_> {
    /// Whether the target takes the settings, reads the whole database, and can write to it.
    fn open(&self) -> Result<(), String> {
        let (name, mode) = (self.target.name(), self.settings.journal_mode);
        if !self.target.capabilities().journal_modes.contains(&mode) {
            return Err(format!("{name} has no journal_mode={}; {OTHER_TARGET}", mode.name()));
        }
        let dialect = self.target.capabilities().dialect;
        let read = self.connected(self.target.clone(), move |connection| {
            Content::read(&mut |sql| rows_of(connection, sql), dialect)?;
            query(connection, "PRAGMA user_version = 1")
        });
        let database = self.application.snapshot().map_or("the database", |it| &it.name);
        read.map(drop).map_err(|why| format!("{name} can't use {database}: {why}; {OTHER_TARGET}"))
    }

    /// A plain script's errors are steps like any other, which the target has to get right.
    fn script(&self, script: &[Statement]) -> Result<(), String> {
        let cues: Vec<BoundStatement> = script.iter().map(|it| (it.clone(), Vec::new())).collect();
        self.predictable(&[], &cues).map(drop)
    }

    /// A transaction has to make sense before the migration or after it.
    fn transaction(
        &self,
        transaction: &Transaction,
        migration: &[BoundStatement],
    ) -> Result<(), String> {
        let cues = cues_of(transaction);
        let before = check_transaction(transaction, &self.predictable(&[], &cues)?);
        if migration.is_empty() {
            return before;
        }
        before.or(check_transaction(transaction, &self.predictable(migration, &cues)?))
    }

    fn invariant(&self, invariant: &Invariant, migration: &[BoundStatement]) -> Result<(), String> {
        let cues = [(invariant.query.clone(), Vec::new())];
        if !migration.is_empty() {
            self.predictable(migration, &cues)?;
        }
        self.predictable(&[], &cues).map(drop)
    }

    /// SQLite's trials of `cues`, after `lead`. It fails at a statement that depends on chance,
    /// or that the target lacks the means for.
    fn predictable(
        &self,
        lead: &[BoundStatement],
        cues: &[BoundStatement],
    ) -> Result<Vec<Trial>, String> {
        let expected = self.trials(bundled(), true, lead, cues)?;
        // A target that breaks down has a bug, which a run will report.
        let mut actual = self.trials(self.target.clone(), false, lead, cues).into_iter().flatten();
        let is_bundled_release =
            self.target.capabilities().sql_version == bundled().capabilities().sql_version;
        for ((statement, _), trial) in cues.iter().zip(&expected) {
            if let Some(function) = trial.chance {
                return Err(statement.says(self.about_chance(statement, function)));
            }
            let error = actual.next().and_then(|it| it.result.err()).filter(is_lack);
            let analyzes = begins_with(statement.predictable_sql(), "ANALYZE");
            let why = match error.filter(|_| trial.result.is_ok()) {
                Some(error) => error.message,
                None if analyzes && !is_bundled_release => "builds keep other statistics".into(),
                None => continue,
            };
            let name = self.target.name();
            return Err(statement.says(format!("this can't run on {name}: {why}; {OTHER_TARGET}")));
        }
        Ok(expected)
    }

    fn about_chance(&self, statement: &Statement, function: &str) -> String {
        let calls = |sql: &str| tokens(sql).any(|word| word.is(function));
        let holders = objects(&self.start.content.schema).filter(|object| calls(object.sql));
        let holders = Vec::from_iter(holders.map(|it| format!("the {} {}", it.kind, it.name)));
        let through = match &holders[..] {
            _ if calls(&statement.sql) => String::new(),
            [] => " through a default, view or trigger".to_owned(),
            _ => format!(" through {}", holders.join(" or ")),
        };
        format!(
            "the statement calls {function}(){through}, whose result can't be predicted: give \
             the value as a literal, or from a `-- @param`"
        )
    }

    fn trials(
        &self,
        target: Rc<dyn Target>,
        explains: bool,
        lead: &[BoundStatement],
        cues: &[BoundStatement],
    ) -> Result<Vec<Trial>, String> {
        let (all, skipped) = ([lead, cues].concat(), lead.len());
        self.connected(target, move |connection| {
            let mut trials = Vec::from_iter(all.iter().map(|cue| trial(connection, cue, explains)));
            Ok(trials.split_off(skipped))
        })
    }

    fn connected<T: 'static>(
        &self,
        target: Rc<dyn Target>,
        body: impl FnOnce(&dyn Connection) -> Result<T, SqlError> + 'static,
    ) -> Result<T, String> {
        let (setup, files) = (setup::opening(self.settings), self.start.files.clone());
        let outcome = aside(target, files, EPOCH_SECONDS, move |connection| {
            setup.iter().try_for_each(|sql| query(connection, sql).map(drop))?;
            body(connection)
        });
        outcome.map(|(result, _)| result)
    }
}

/// The transaction with sample values. Those that it reads for itself are NULL.
fn cues_of(transaction: &Transaction) -> Vec<BoundStatement> {
    let samples: BTreeMap<String, Value> = transaction.samples();
    let value = |name| samples.get(name).cloned().unwrap_or(Value::Null);
    let statements = transaction.statements.iter();
    statements.map(|it| (it.clone(), it.parameters().into_iter().map(value).collect())).collect()
}

fn trial(
    connection: &dyn Connection,
    (statement, params): &BoundStatement,
    explains: bool,
) -> Trial {
    let chance = explains.then(|| chance_function(connection, &statement.sql)).flatten();
    let prepared = connection.prepare(&statement.sql);
    let (compiles, columns) = (prepared.is_ok(), prepared.as_ref().map(|it| it.column_names()));
    let columns = columns.unwrap_or_default();
    let result = prepared.and_then(|mut prepared| drain(prepared.as_mut(), params));
    Trial { compiles, result, columns, chance, leaves_transaction: !connection.is_autocommit() }
}

fn chance_function(connection: &dyn Connection, sql: &str) -> Option<&'static str> {
    if !matches!(Kind::of(sql), Kind::Query | Kind::Write | Kind::Define) {
        return None;
    }
    let program = query(connection, &format!("EXPLAIN {sql}")).ok()?;
    program.rows.iter().find_map(|instruction| {
        instruction.get(OPCODE_COLUMN)?.as_str().filter(|opcode| opcode.contains("Func"))?;
        let (name, _) = instruction.get(FUNCTION_COLUMN)?.as_str()?.split_once('(')?;
        CHANCE_FUNCTIONS.iter().copied().find(|function| *function == name)
    })
}

/// Finds the mistakes that no values of the parameters would cure.
fn check_transaction(transaction: &Transaction, trials: &[Trial]) -> Result<(), String> {
    let mut known: BTreeSet<&str> = transaction.params.keys().map(String::as_str).collect();
    let mut has_failed = false;
    let has_parameters = transaction.statements.iter().any(|it| !it.parameters().is_empty());
    for (statement, trial) in transaction.statements.iter().zip(trials) {
        if let Some(name) = statement.parameters().into_iter().find(|name| !known.contains(name)) {
            return Err(statement.says(format!(
                ":{name} has no value: declare it with `-- @param {name} 1..100`, or select a \
                 column of that name in an earlier statement"
            )));
        }
        known.extend(trial.columns.iter().map(String::as_str));
        let Err(error) = &trial.result else { continue };
        let is_misplaced =
            Kind::of(&statement.sql).is_control() && error.class == ErrorClass::Sql && !has_failed;
        if !trial.compiles || is_misplaced || transaction.name == MIGRATION && !has_parameters {
            return Err(statement.says(&error.message));
        }
        has_failed = true;
    }
    if !has_failed && trials.last().is_some_and(|last| last.leaves_transaction) {
        let Transaction { place, name, .. } = transaction;
        return Err(format!("{place}: `{name}` begins a transaction, and has no COMMIT"));
    }
    Ok(())
}
