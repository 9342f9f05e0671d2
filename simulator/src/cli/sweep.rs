//! `sweep`: a migration on its recording, or a campaign whose cases are one case under every fault.

use std::num::NonZeroUsize;
use std::time::Instant;

use super::Outcome;
use super::application::{self, Input, Loaded};
use super::args::{Cli, SweepOptions};
use super::scope::{Scope, with_keys};
use crate::campaign::{
    Campaign, Finding, Folder, Gap, MigrationSweep, Observer, Plan, Result, SeedRange, Shard,
    Summary, Swept, Worker,
};
use crate::case::application::Statement;
use crate::case::{Action, Case, Step};
use crate::generate::sweep::{StepError, Survey, Sweep};
use crate::generate::{Recipe, Subject};
use crate::report::{Extras, MigrationProgress, Progress};
use crate::sql::Kind;
use crate::verdict::Failure;

const PLAIN_SCRIPT: &str = "each transaction was checked by itself. To demand all or nothing of \
    several, put `-- @migration` above them, or give their starting point with --from";

pub(super) fn run(cli: &Cli, options: &SweepOptions, folder: &Folder) -> Result<Outcome> {
    let (began, input) = (Instant::now(), Input::read(&options.file)?);
    let mut worker = cli.target.worker(application::usual_target(cli, &input, true), false)?;
    let progress = MigrationProgress::new();
    let (Loaded { saved, mut scope }, script) =
        application::load_strictly(cli, &input, &mut worker)?;
    let case = saved.case;
    let is_own = case.settings.application.is_some();
    let (mut summary, trouble) = match case.lone_migration() {
        Some(index) => {
            let calm =
                Case::new(case.settings, vec![Step::new(0, case.steps[index].action.clone())]);
            let sweep = MigrationSweep {
                cases: &Vec::from_iter(scope.ways.iter().map(|&way| with_keys(&calm, way))),
                jobs: options.effort.jobs(),
                deadline: options.effort.time.map(|time| began + time),
                runs: options.runs.map(NonZeroUsize::get),
                fail_fast: options.effort.fail_fast,
                folder,
                watcher: &|done, failed, time_left| progress.show(done, failed, time_left),
            };
            sweep.run(&mut worker, began)?
        }
        None => {
            drop(progress);
            every_call(options, folder, (case, &script), &mut scope, &mut worker)?
        }
    };
    let pragmas = cli.target.pragmas.iter().flat_map(|it| ["--pragma".to_owned(), it.clone()]);
    let runs = options.runs.iter().flat_map(|it| ["--runs".to_owned(), it.to_string()]);
    let sweep = summary.sweep.get_or_insert_default();
    sweep.words = cli.application.words().into_iter().chain(pragmas).chain(runs).collect();
    sweep.file = options.file.display().to_string();
    summary.options = cli.target.words(is_own.then_some(worker.target().kind));
    let mut outcome = Outcome { summary, extras: Extras::default(), trouble };
    scope.add_to(&mut outcome);
    Ok(outcome)
}

/// Runs the case once for each fault at each of its calls, and has the reference judge each run.
fn every_call(
    options: &SweepOptions,
    folder: &Folder,
    (mut case, script): (Case, &[Statement]),
    scope: &mut Scope,
    worker: &mut Worker,
) -> Result<(Summary, Result<()>)> {
    scope.notes.extend(is_plain_script(&case).then(|| PLAIN_SCRIPT.to_owned()));
    // A close has calls of its own: it may run a checkpoint.
    case.steps.push(Step::new(0, Action::Reopen));
    let surveys = scope.ways.iter().map(|&way| worker.survey(&with_keys(&case, way)));
    let surveys = surveys.collect::<Result<Vec<_>>>()?;
    if !script.is_empty() {
        scope.left_out.extend(
            surveys[0]
                .is_left_open
                .then(|| Gap::LeftOpen { file: options.file.display().to_string() }),
        );
        for (statement, error) in failing_statements(&case, script, &surveys[0]) {
            let is_write = matches!(Kind::of(&statement.sql), Kind::Write | Kind::Define);
            if is_write && !error.compiles {
                let (at, error) = (statement.place.clone(), error.message.clone());
                scope.left_out.push(Gap::NeverCompiles { at, error });
            } else {
                let (at, error) = (&statement.place, &error.message);
                scope.notes.push(format!("{at} fails even without faults: {error}"));
            }
        }
    }
    let sweep = Sweep { surveys, settings: case.settings, steps: case.steps };
    let (runs, io_calls) = (sweep.length(), sweep.io_calls());
    let recipe = Recipe { subject: Some(Subject::Sweep(sweep)), ..Recipe::default() };
    let plan = Plan { range: SeedRange { start: 0, end: Some(runs) }, shard: Shard::WHOLE, recipe };
    let search = Campaign {
        plan: &plan,
        jobs: options.effort.jobs(),
        time: options.effort.time,
        fail_fast: options.effort.fail_fast,
        shrink: !options.no_shrink,
        folder,
        observer: &Bar(Progress::new(Some(runs), options.effort.time)),
    };
    let (mut summary, trouble) = search.run(worker);
    (summary.sweep, summary.plan) = (Some(Swept { io_calls, runs, ..Swept::default() }), None);
    // No `--seed` leads back to a run of a sweep.
    summary.failures.iter_mut().flat_map(|it| &mut it.symptoms).for_each(|it| it.seed = None);
    Ok((summary, trouble))
}

/// The statements of a plain script that fail even without faults.
fn failing_statements<'a>(
    case: &Case,
    script: &'a [Statement],
    survey: &'a Survey,
) -> Vec<(&'a Statement, &'a StepError)> {
    // The script may also hold pragmas that have become settings.
    let mut rest = script.iter();
    let statement_of =
        |step: &Step| step.action.sql().and_then(|sql| rest.find(|it| it.sql == sql));
    let statements = Vec::from_iter(case.steps.iter().map(statement_of));
    survey
        .errors
        .iter()
        .filter_map(|error| Some(((*statements.get(error.step)?)?, error)))
        .collect()
}

fn is_plain_script(case: &Case) -> bool {
    let application = case.settings.application.as_ref();
    application.is_some_and(|it| it.program().transactions.is_empty() && it.snapshot().is_none())
}

/// The progress bar, without its news of seeds.
struct Bar(Progress);

impl Observer for Bar {
    fn advanced(&self, runs: u64, failed: u64) {
        self.0.advanced(runs, failed);
    }

    fn found(&self, _: u64, _: &Failure) {}

    fn saved(&self, _: &Finding) {}
}
