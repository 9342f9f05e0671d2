//! The commands that take saved cases: `replay` and `shrink`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use super::args::Cli;
use super::{Outcome, application};
use crate::campaign::{
    Effort, Ending, Error, Finding, Folder, Replayed, Result, SHRUNK, Source, Summary, Tally,
    Worker, no_cases,
};
use crate::case::SavedCase;
use crate::case::application::Text;
use crate::report::Extras;

pub(super) fn replay(cli: &Cli, paths: &[PathBuf], fail_fast: bool) -> Result<Outcome> {
    let files = paths.iter().map(|path| case_files(path)).collect::<Result<Vec<_>>>()?.concat();
    let (mut outcome, worker) = run_files(cli, &files, fail_fast)?;
    outcome.summary.options.extend(cli.application.words());
    if cli.output.out.is_some() {
        let mut worker = worker.quiet_twin();
        let traced = outcome.summary.failures.iter_mut().try_for_each(|it| it.trace(&mut worker));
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
    let (mut outcome, worker) = run_files(cli, &[path.to_owned()], false)?;
    match outcome.summary.failures.first_mut() {
        Some(finding) => {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let time = Some(time.unwrap_or(Duration::MAX));
            outcome.trouble = finding.investigate(
                &mut worker.quiet_twin(),
                time,
                folder,
                &format!("{stem}{SHRUNK}"),
            );
        }
        None => outcome
            .extras
            .notes
            .push(("shrink", "the case passes, so there is nothing to shrink".into())),
    }
    Ok(outcome)
}

/// Loads every file before it runs any, so that a bad one is named at once.
fn run_files(cli: &Cli, files: &[PathBuf], fail_fast: bool) -> Result<(Outcome, Worker)> {
    let began = Instant::now();
    let read = |path: &PathBuf| Text::read(path).map_err(Error::Input);
    let texts = files.iter().map(read).collect::<Result<Vec<_>>>()?;
    let mut worker = cli.target.worker(true)?;
    let load = |text| application::load(cli, &text, &mut worker);
    let cases = texts.into_iter().map(load).collect::<Result<Vec<_>>>()?;
    let mut extras = Extras::default();
    if let [only] = &cases[..] {
        extras.case = Some(only.case.clone());
        if let Some(plant) = only.plant.as_ref().filter(|_| worker.target().plant.is_none()) {
            extras.notes.push(("note", format!("the case was saved with --plant {plant}")));
        }
    }
    let mut summary = Summary::new(&worker, Tally::default(), began);
    let mut trouble = Ok(());
    for (path, saved) in files.iter().zip(cases) {
        if fail_fast && summary.tally.failed > 0 {
            summary.ending = Ending::FirstFailure;
            break;
        }
        trouble = run_case(path.display().to_string(), saved, &mut worker, &mut summary);
        if let Err(error) = &trouble {
            summary.ending = Ending::of(error);
            break;
        }
    }
    let pragmas =
        cli.target.pragmas.iter().flat_map(|pragma| ["--pragma".to_owned(), pragma.clone()]);
    summary.options = cli.target.words().into_iter().chain(pragmas).collect();
    summary.seconds = began.elapsed().as_secs_f64();
    summary.cpu_seconds = worker.cpu_time().as_secs_f64();
    match trouble {
        Err(error) if summary.tally.seeds == 0 => Err(error),
        trouble => Ok((Outcome { summary, extras, trouble }, worker)),
    }
}

fn run_case(
    path: String,
    mut saved: SavedCase,
    worker: &mut Worker,
    summary: &mut Summary,
) -> Result<()> {
    let source = Source::Case(path.clone());
    let verdict = worker.replay(&saved.case).map_err(|error| error.at(&source))?;
    let tally = Tally::of(source, &verdict);
    let passed = verdict.failure.is_none();
    summary.replayed.push(Replayed { case: path.clone(), passed, trace_hash: tally.trace_hash });
    summary.tally += tally;
    if let Some(failure) = verdict.failure {
        saved.plant.clone_from(&worker.target().plant);
        summary
            .failures
            .push(Finding { case: path, ..Finding::new(saved, failure, Effort::default()) });
    }
    Ok(())
}

/// The file itself, or the cases in a folder and the folders below it, by name.
fn case_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    let problem = match collect(path, &mut files) {
        Err(cause) => cause.to_string(),
        Ok(()) if files.is_empty() => {
            "the folder holds no .json case and no .sql script".to_owned()
        }
        Ok(()) => return Ok(files),
    };
    Err(Error::Input(format!("{}: {problem}", path.display())))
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
