//! What a test of a user's own SQL is to cover, as its rehearsals show.
//!
//! SQLite's default for `foreign_keys` is off, but most drivers and frameworks switch it on. So
//! where the user doesn't state it, and it makes a difference, both ways are tried.

use super::Outcome;
use crate::campaign::{Error, Gap, Migrated, Result, Worker};
use crate::case::application::{MIGRATION, Program, Statement};
use crate::case::{Action, Case, Settings};
use crate::migration::{Damage, Review, Slip, Warning};
use crate::migrator::Cost;
use crate::report;
use crate::sql::{Pragma, tokens};

const BOTH_WAYS: &str = "foreign_keys isn't stated, so it is tried both off and on. To test only \
    what your application does, say --pragma foreign_keys=on or off";

#[derive(Default)]
pub(super) struct Scope {
    /// The values of `foreign_keys` to run with.
    pub ways: Vec<bool>,
    pub settings: Vec<String>,
    /// The transactions that have to commit.
    pub required: Vec<String>,
    pub left_out: Vec<Gap>,
    /// What the user should know of how their files were taken.
    pub notes: Vec<String>,
    migrations: Vec<Migrated>,
    slips: Vec<Warning>,
}

impl Scope {
    /// It fails unless the case's application, and the plain `script` beside it, can run in some way.
    pub fn of(
        case: &mut Case,
        is_stated: bool,
        script: &[Statement],
        worker: &mut Worker,
    ) -> Result<Self> {
        let mut scope = Self { ways: vec![case.settings.foreign_keys], ..Self::default() };
        let Some(application) = case.settings.application.clone() else { return Ok(scope) };
        let program = application.program();
        worker.admit(&case.settings);
        let makes_keys = script.iter().any(|it| tokens(&it.sql).any(|word| word.is("REFERENCES")));
        let is_unstated = !is_stated
            && !sets_keys_first(program)
            && (makes_keys || worker.has_foreign_keys(&case.settings)?);
        case.settings.guesses_foreign_keys |= is_unstated && ignores_keys(program);
        let ways = if is_unstated { vec![false, true] } else { scope.ways.clone() };
        let (mut tried, mut problems) = (Vec::new(), Vec::new());
        for foreign_keys in ways {
            let case = with_keys(case, foreign_keys);
            let rehearsed = match case.lone_migration() {
                Some(_) => worker.migration_cost(&case).map(Some),
                None => worker.rehearse(&case.settings, script.to_vec()).map(|()| None),
            };
            match rehearsed {
                Ok(cost) => tried.push((foreign_keys, worker.review(&case)?, cost)),
                Err(Error::Input(problem)) => problems.push((foreign_keys, problem)),
                Err(error) => return Err(error),
            }
        }
        if tried.is_empty() {
            return Err(Error::Input(problems.swap_remove(0).1));
        }
        let gap = |(foreign_keys, problem)| Gap::OneWayOnly { foreign_keys, problem };
        scope.left_out.extend(problems.into_iter().map(gap));
        if case.settings.guesses_foreign_keys {
            tried.iter_mut().flat_map(|(_, review, _)| review).for_each(warn_of_cascades);
        }
        scope.ways = tried.iter().map(|(foreign_keys, ..)| *foreign_keys).collect();
        scope.settings =
            report::settings(&with_keys(case, scope.ways[0]).settings, scope.ways.len() > 1);
        scope.slips = worker.slips(&case.settings)?;
        scope.migrations = migrations(program, tried);
        Ok(scope)
    }

    /// Has each transaction among the case's steps commit.
    pub fn require_steps(&mut self, case: &Case) {
        self.required.extend(case.steps.iter().filter_map(|step| match &step.action {
            Action::Transaction { name, .. } => Some(name.clone()),
            _ => None,
        }));
    }

    pub fn add_to(self, outcome: &mut Outcome) {
        let summary = &mut outcome.summary;
        for name in &self.required {
            summary.tally.transactions.entry(name.clone()).or_default();
        }
        (summary.settings, summary.required) = (self.settings, self.required);
        summary.migrations.extend(self.migrations);
        summary.slips.extend(self.slips);
        summary.left_out.extend(self.left_out);
        outcome.extras.notes.extend(self.notes.into_iter().map(|note| ("note", note)));
        let note = ("note", BOTH_WAYS.to_owned());
        if self.ways.len() > 1 && !outcome.extras.notes.contains(&note) {
            outcome.extras.notes.push(note);
        }
    }
}

pub(super) fn with_keys(case: &Case, foreign_keys: bool) -> Case {
    Case::new(Settings { foreign_keys, ..case.settings.clone() }, case.steps.clone())
}

/// The statements of a program that is a migration and nothing else.
fn only_migration(program: &Program) -> Option<&[Statement]> {
    let migration = program.transaction(MIGRATION).filter(|_| program.transactions.len() == 1)?;
    Some(&migration.statements)
}

fn sets_keys_first(program: &Program) -> bool {
    let statements = only_migration(program).unwrap_or_default().iter();
    let mut opening = statements.map_while(|it| Pragma::parse(&it.sql));
    opening.any(|pragma| pragma.name == "foreign_keys" && pragma.value.is_some())
}

/// Whether nothing in a migration, or its invariants, hints that the application enforces its keys.
fn ignores_keys(program: &Program) -> bool {
    only_migration(program).is_some_and(|statements| {
        let all = statements.iter().chain(program.invariants.iter().map(|it| &it.query));
        let mut words = all.flat_map(|it| tokens(&it.sql));
        !words.any(|word| word.text.to_ascii_lowercase().contains("foreign_key"))
    })
}

/// They may be let go, but mustn't go unsaid.
fn warn_of_cascades(review: &mut Review) {
    let warning = |damage: &Damage| match damage.clone() {
        Damage::Cascade { at, table, child, rows, deletes } => {
            Some(Warning { at: Some(at), slip: Slip::WouldCascade { table, child, rows, deletes } })
        }
        _ => None,
    };
    review.report.warnings.splice(0..0, review.damage.iter().filter_map(warning));
}

/// One report, or one for each way if they differ.
fn migrations(
    program: &Program,
    tried: Vec<(bool, Option<Review>, Option<Cost>)>,
) -> Vec<Migrated> {
    let file = program.transaction(MIGRATION).map(|it| it.place.clone()).unwrap_or_default();
    let reports =
        tried.into_iter().filter_map(|(way, review, cost)| Some((way, review?.report, cost)));
    let mut reports = Vec::from_iter(reports);
    reports.dedup_by(|one, other| one.1 == other.1);
    let differ = reports.len() > 1;
    let migrated = |(way, report, cost)| Migrated {
        file: file.clone(),
        foreign_keys: differ.then_some(way),
        report,
        cost,
    };
    reports.into_iter().map(migrated).collect()
}
