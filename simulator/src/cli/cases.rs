//! The commands that take saved cases: `replay` and `shrink`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io, mem};

use super::application::{Input, Loaded};
use super::args::Cli;
use super::folder::MigrationFolder;
use super::{Outcome, application};
use crate::campaign::{
    Effort, Ending, Error, Finding, Folder, Gap, Replayed, Result, SHRUNK, Source, Summary, Tally,
    Worker, no_cases,
};
use crate::report::Extras;

pub(super) fn replay(cli: &Cli, paths: &[PathBuf], fail_fast: bool) -> Result<Outcome> {
    let files =
        paths.iter().map(|path| case_files(cli, path)).collect::<Result<Vec<_>>>()?.concat();
    let (mut outcome, mut workers) = run_files(cli, &files, fail_fast)?;
    outcome.summary.options.extend(cli.application.words());
    if cli.output.out.is_some() {
        let mut failures = outcome.summary.failures.iter_mut().zip(workers.drain(..));
        let traced = failures.try_for_each(|(finding, mut worker)| finding.trace(&mut worker));
        outcome.trouble = outcome.trouble.and(traced);
    }
    Ok(outcome)
}

pub(super) fn shrink(
    cli: &Cli,
    path: &Path,
    time: Option<Duration>,
    folder: &Folder,
) -> Result<Outcome> {
    let (mut outcome, mut workers) = run_files(cli, &[path.to_owned()], false)?;
    match outcome.summary.failures.first_mut().zip(workers.first_mut()) {
        Some((finding, worker)) => {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let time = Some(time.unwrap_or(Duration::MAX));
            outcome.trouble = finding.investigate(worker, time, folder, &format!("{stem}{SHRUNK}"));
        }
        None => outcome
            .extras
            .notes
            .push(("shrink", "the case doesn't fail, so there is nothing to shrink".into())),
    }
    Ok(outcome)
}

/// Loads every file before it runs any, so that a bad one is named at once. Also returns, for each
/// failure, a quiet worker for the target on which it showed.
fn run_files(cli: &Cli, files: &[PathBuf], fail_fast: bool) -> Result<(Outcome, Vec<Worker>)> {
    let began = Instant::now();
    let inputs = files.iter().map(|path| Input::read(path)).collect::<Result<Vec<_>>>()?;
    let (mut workers, mut cases) = (Vec::<Worker>::new(), Vec::new());
    for (input, path) in inputs.iter().zip(files) {
        let kind = cli.target.kind(application::usual_target(cli, input, false));
        let index = workers.iter().position(|it| it.target().kind == kind).unwrap_or(workers.len());
        if index == workers.len() {
            workers.push(cli.target.worker(kind, true)?);
        }
        cases.push((
            application::load(cli, input, &mut workers[index])?,
            index,
            path.display().to_string(),
        ));
    }
    let mut summary = Summary::new(&workers[0], Tally::default(), began);
    summary.target = Vec::from_iter(workers.iter().map(Worker::target_name)).join(" and ");
    let mut outcome = Outcome { summary, extras: Extras::default(), trouble: Ok(()) };
    if let [(Loaded { saved, .. }, ..)] = &cases[..] {
        outcome.extras.case = Some(saved.case.clone());
        if let Some(plant) = saved.plant.as_ref().filter(|_| workers[0].target().plant.is_none()) {
            outcome.extras.notes.push(("note", format!("the case was saved with --plant {plant}")));
        }
    }
    let mut twins = Vec::new();
    for (loaded, index, path) in cases {
        if fail_fast && outcome.summary.tally.failed > 0 {
            outcome.summary.ending = Ending::FirstFailure;
            break;
        }
        outcome.trouble = run_case(path, loaded, &mut workers[index], &mut outcome);
        twins.resize_with(outcome.summary.failures.len(), || workers[index].quiet_twin());
        if let Err(error) = &outcome.trouble {
            outcome.summary.ending = Ending::of(error);
            break;
        }
    }
    let summary = &mut outcome.summary;
    if files.len() > 1 {
        summary.settings.clear();
    }
    let pragmas =
        cli.target.pragmas.iter().flat_map(|pragma| ["--pragma".to_owned(), pragma.clone()]);
    summary.options = cli.target.words(None).into_iter().chain(pragmas).collect();
    summary.not_replayed = (files.len() - summary.replayed.len()) as u64;
    summary.seconds = began.elapsed().as_secs_f64();
    summary.cpu_seconds = workers.iter().map(Worker::cpu_time).sum::<Duration>().as_secs_f64();
    match outcome.trouble {
        Err(error) if summary.tally.seeds == 0 => Err(error),
        _ => Ok((outcome, twins)),
    }
}

/// Runs the case in each way of `foreign_keys` until one fails, and counts all that as one run.
fn run_case(
    path: String,
    loaded: Loaded,
    worker: &mut Worker,
    outcome: &mut Outcome,
) -> Result<()> {
    let Loaded { mut saved, mut scope } = loaded;
    let (source, mut tally, mut failure) = (Source::Case(path.clone()), Tally::default(), None);
    for &foreign_keys in &scope.ways {
        saved.case.settings.foreign_keys = foreign_keys;
        let verdict = worker.replay(&saved.case).map_err(|error| error.at(&source))?;
        tally += Tally::of(source.clone(), &verdict);
        failure = verdict.failure;
        if failure.is_some() {
            break;
        }
    }
    tally.inconclusive_runs.truncate(usize::from(failure.is_none()));
    (tally.seeds, tally.inconclusive) = (1, tally.inconclusive_runs.len() as u64);
    let mut left_out = mem::take(&mut scope.left_out);
    left_out.extend(Gap::in_runs(&mem::take(&mut scope.required), &tally));
    left_out.retain(|_| failure.is_none());
    let (passed, trace_hash) = (failure.is_none() && left_out.is_empty(), tally.trace_hash);
    let summary = &mut outcome.summary;
    summary.replayed.push(Replayed { case: path.clone(), passed, trace_hash, left_out });
    summary.tally += tally;
    if let Some(failure) = failure {
        saved.plant.clone_from(&worker.target().plant);
        summary
            .failures
            .push(Finding { case: path, ..Finding::new(saved, failure, Effort::default()) });
    }
    scope.add_to(outcome);
    Ok(())
}

/// The file itself, a folder of migrations as one, or the cases in a folder and those below it, by name.
fn case_files(cli: &Cli, path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    let problem = match collect(path, &mut files) {
        Err(cause) => cause.to_string(),
        Ok(()) if files.is_empty() => {
            "the folder holds no .json case and no .sql script".to_owned()
        }
        Ok(()) if are_migrations(cli, path, &files) => return Ok(vec![path.to_owned()]),
        Ok(()) => return Ok(files),
    };
    Err(Error::Input(format!("{}: {problem}", path.display())))
}

/// Numbered scripts may as well be tests, each by itself, unless they are given a database.
fn are_migrations(cli: &Cli, folder: &Path, files: &[PathBuf]) -> bool {
    let is_case =
        |it: &PathBuf| it.parent() == Some(folder) && it.extension().is_some_and(|it| it == "json");
    let is_meant = |it: MigrationFolder| cli.application.is_given() || it.is_a_tools();
    !files.iter().any(is_case) && MigrationFolder::list(folder).is_ok_and(is_meant)
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    let is_no_case = no_cases(folder);
    entries.retain(|it| {
        !is_no_case(&it.path()) && !it.file_name().as_encoded_bytes().starts_with(b".")
    });
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        let extension = path.extension().unwrap_or_default();
        if entry.file_type()?.is_dir() {
            collect(&path, files)?;
        } else if extension.eq_ignore_ascii_case("json") || extension.eq_ignore_ascii_case("sql") {
            files.push(path);
        }
    }
    Ok(())
}
