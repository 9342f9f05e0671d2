//! One seed, or a campaign of them.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::time::Instant;

use super::args::Cli;
use super::{Outcome, application};
use crate::campaign::{
    Campaign, Effort, Error, Finding, Folder, Plan, Result, SHRINK_TIME, SeedRange, Shard, Source,
    Summary, Tally, TargetKind, Worker,
};
use crate::case::SavedCase;
use crate::generate::Recipe;
use crate::report::{self, Extras, Progress};

pub(super) fn run(cli: &Cli, folder: &Folder) -> Result<Outcome> {
    let options = &cli.seeds;
    let mut recipe = Recipe {
        steps: options.steps,
        pragmas: cli.target.pragmas.clone(),
        without: options.without.clone(),
        ..Recipe::default()
    };
    let is_campaign = options.seeds.is_some() || options.time.is_some();
    let is_own = cli.application.is_given();
    let usual = if is_own { TargetKind::Sqlite } else { TargetKind::Engine };
    let mut worker = cli.target.worker(usual, !is_campaign)?;
    let mut scope = application::add_to_recipe(cli, &mut recipe, &mut worker)?;
    let start = options.seed.unwrap_or_else(random_seed);
    let end = if is_campaign { None } else { start.checked_add(1) };
    let range = options.seeds.unwrap_or(SeedRange { start, end });
    let plan = Plan { range, shard: options.shard.unwrap_or(Shard::WHOLE), recipe };
    let mut outcome = if is_campaign {
        campaign(cli, &plan, folder, &mut worker)
    } else {
        let outcome = one_seed(cli, plan, folder, &mut worker)?;
        // The seed has chosen among the settings, and among the transactions.
        scope.settings = outcome
            .extras
            .case
            .iter()
            .filter(|_| is_own)
            .flat_map(|it| report::settings(&it.settings, false))
            .collect();
        scope.ways.truncate(1);
        scope.required.retain(|name| outcome.summary.tally.transactions.contains_key(name));
        outcome
    };
    scope.add_to(&mut outcome);
    outcome.summary.options = cli.target.words(is_own.then_some(worker.target().kind));
    // A summary names the user's files, and holds none of their data.
    outcome.summary.plan.iter_mut().for_each(|plan| plan.recipe.subject = None);
    Ok(outcome)
}

/// Short enough to type.
fn random_seed() -> u64 {
    RandomState::new().hash_one(()) >> 32
}

fn campaign(cli: &Cli, plan: &Plan, folder: &Folder, worker: &mut Worker) -> Outcome {
    let options = &cli.seeds;
    let cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let search = Campaign {
        plan,
        jobs: options.jobs.unwrap_or_else(cores),
        time: options.time,
        fail_fast: options.fail_fast,
        shrink: !options.no_shrink,
        folder,
        observer: &Progress::new(plan.range.end.map(|_| plan.length()), options.time),
    };
    let (mut summary, trouble) = search.run(worker);
    summary.time_limit = options.time.map(|time| time.as_secs_f64());
    Outcome { summary, extras: Extras::default(), trouble }
}

fn one_seed(cli: &Cli, plan: Plan, folder: &Folder, worker: &mut Worker) -> Result<Outcome> {
    let (began, seed) = (Instant::now(), plan.range.start);
    let at_seed = |error: Error| error.at(&Source::Seed(seed));
    let case = worker.generate(seed, &plan.recipe).map_err(at_seed)?;
    let verdict = worker.replay(&case).map_err(at_seed)?;
    let tally = Tally::of(Source::Seed(seed), &verdict);
    let mut summary = Summary { plan: Some(plan), ..Summary::new(worker, tally, began) };
    let plant = worker.target().plant.clone();
    let saved = SavedCase { seed: Some(seed), plant, ..SavedCase::new(case.clone()) };
    let mut extras = Extras { case: Some(case), notes: Vec::new() };
    let mut trouble = Ok(());
    if let Some(failure) = verdict.failure {
        let effort = Effort { seeds_to_find: 1, cpu_seconds_to_find: summary.cpu_seconds };
        let mut finding = Finding::new(saved, failure, effort);
        let time = (!cli.seeds.no_shrink).then_some(SHRINK_TIME);
        trouble = finding.investigate(&mut worker.quiet_twin(), time, folder, &seed.to_string());
        summary.failures.push(finding);
    } else if cli.output.out.is_some() {
        let path = folder.save_case(&seed.to_string(), &saved)?;
        extras.notes.push(("case", path.clone()));
        summary.case = Some(path);
    }
    Ok(Outcome { summary, extras, trouble })
}
