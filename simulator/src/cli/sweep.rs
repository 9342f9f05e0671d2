//! `sweep`: a campaign whose cases are one case under every fault.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::application::Loaded;
use super::args::{Cli, jobs, seconds};
use super::scope::with_keys;
use super::{Outcome, application};
use crate::campaign::{
    Error, Finding, Folder, Gap, Observer, Plan, Result, Search, SeedRange, Shard, Swept,
};
use crate::case::application::{Statement, Text};
use crate::case::{Action, Case, Step};
use crate::generate::sweep::{StepError, Survey, Sweep};
use crate::generate::{Recipe, Subject};
use crate::report::{Extras, Progress};
use crate::sql::Kind;
use crate::verdict::Failure;

const PLAIN_SCRIPT: &str = "each transaction was checked by itself. To demand all or nothing of \
    several, put `-- @migration` above them, or give their starting point with --from";

#[derive(Args)]
pub(super) struct SweepOptions {
    /// A script, a workload or a saved case
    pub file: PathBuf,
    /// Start no run after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time: Option<Duration>,
    /// How many worker processes [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = jobs)]
    jobs: Option<NonZeroUsize>,
    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// Save failing cases as they were tried
    #[arg(long)]
    no_shrink: bool,
}

pub(super) fn run(cli: &Cli, options: &SweepOptions, folder: &Folder) -> Result<Outcome> {
    let text = Text::read(&options.file).map_err(Error::Input)?;
    let mut worker = cli.target.worker(application::usual_target(cli, &text, true), false)?;
    let (Loaded { saved, mut scope }, script) =
        application::load_strictly(cli, &text, &mut worker)?;
    let mut case = saved.case;
    let mut notes =
        Vec::from_iter(is_plain_script(&case).then(|| ("note", PLAIN_SCRIPT.to_owned())));
    let is_own = case.settings.application.is_some();
    // A close has calls of its own: it may run a checkpoint.
    case.steps.push(Step::new(0, Action::Reopen));
    let surveys = scope.ways.iter().map(|&way| worker.survey(&with_keys(&case, way)));
    let surveys = surveys.collect::<Result<Vec<_>>>()?;
    if !script.is_empty() {
        scope
            .left_out
            .extend(surveys[0].is_left_open.then(|| Gap::LeftOpen { file: text.name.clone() }));
        for (statement, error) in failing_statements(&case, &script, &surveys[0]) {
            let is_write = matches!(Kind::of(&statement.sql), Kind::Write | Kind::Define);
            if is_write && !error.compiles {
                let (at, error) = (statement.place.clone(), error.message.clone());
                scope.left_out.push(Gap::NeverCompiles { at, error });
            } else {
                notes.push((
                    "note",
                    format!("{} fails even without faults: {}", statement.place, error.message),
                ));
            }
        }
    }
    let sweep = Sweep { surveys, settings: case.settings, steps: case.steps };
    let (runs, io_calls) = (sweep.length(), sweep.io_calls());
    let recipe = Recipe { subject: Some(Subject::Sweep(sweep)), ..Recipe::default() };
    let plan = Plan { range: SeedRange { start: 0, end: Some(runs) }, shard: Shard::WHOLE, recipe };
    let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let search = Search {
        plan: &plan,
        jobs: options.jobs.unwrap_or(cores),
        time: options.time,
        fail_fast: options.fail_fast,
        shrink: !options.no_shrink,
        folder,
        observer: &Bar(Progress::new(Some(runs), options.time)),
    };
    let (mut summary, trouble) = search.run(&mut worker);
    let pragmas = cli.target.pragmas.iter().flat_map(|it| ["--pragma".to_owned(), it.clone()]);
    let words = cli.application.words().into_iter().chain(pragmas).collect();
    summary.sweep = Some(Swept { file: options.file.display().to_string(), io_calls, runs, words });
    summary.plan = None;
    summary.options = cli.target.words(is_own.then_some(worker.target().kind));
    // No `--seed` leads back to a run of a sweep.
    summary.failures.iter_mut().flat_map(|it| &mut it.symptoms).for_each(|it| it.seed = None);
    let mut outcome = Outcome { summary, extras: Extras { case: None, notes }, trouble };
    scope.add_to(&mut outcome);
    Ok(outcome)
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
