//! The `shakedown` program.

mod application;
mod args;
mod attached;
mod cases;
mod folder;
mod program;
mod scope;
mod seeds;
mod settings;
mod sweep;
mod target;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use shakedown_engine::plant::Plant;

use crate::campaign::{self, Conclusion, Error, Folder, Gap, Result, Summary, outside, worker};
use crate::feature::Feature;
use crate::report::{self, Extras};
use crate::simulator::Simulator;
use crate::target::Target;
use args::{Cli, Command, OutputOptions, SeedOptions};

const CHECK_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const HARNESS_BROKE: u8 = 3;
const INCOMPLETE: u8 = 4;
/// As a shell reports Ctrl-C. It is for commands that were stopped before they had any verdict.
const INTERRUPTED: u8 = 130;

/// What a command has to report.
struct Outcome {
    summary: Summary,
    extras: Extras,
    /// What went wrong after there was something to report.
    trouble: Result<()>,
}

/// Runs the command line that the process was started with.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = match cli.command {
        Some(Command::Worker) => worker::serve().map(|()| 0).map_err(|cause| {
            Error::Input(format!("only shakedown itself can start a worker: {cause}"))
        }),
        _ => {
            exit_on_panic();
            run(&cli)
        }
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        // If standard error is closed too, the exit status is all that is left.
        let _ = writeln!(io::stderr(), "error: {error}");
        match error {
            Error::Input(_) => BAD_INPUT,
            Error::Harness(_) => HARNESS_BROKE,
            Error::Interrupted => INTERRUPTED,
        }
    }))
}

/// The whole `shakedown` program, with your engine in the place of Shakedown's own: campaigns in
/// worker processes, shrinking, reports and shards. Call it first thing in `main`, which the
/// workers run too.
pub fn main_for<T: Target + 'static>(engine: impl Fn() -> T + Send + Sync + 'static) -> ExitCode {
    outside::adopt(Box::new(move || Simulator::new(engine())));
    main()
}

fn run(cli: &Cli) -> Result<u8> {
    if cli.command.is_some() && cli.seeds != SeedOptions::default() {
        return Err(Error::Input("the options for seeds don't go before a subcommand".into()));
    }
    let listing = match cli.command {
        Some(Command::Bugs) => Some(bugs(cli.output.json)),
        Some(Command::Allowances) => Some(report::allowances(cli.output.json)),
        Some(Command::Features) => Some(features(cli.output.json)),
        Some(Command::Completions { shell }) => Some(completions(shell)),
        _ => None,
    };
    if let Some(text) = listing {
        return print(&text).map(|()| 0);
    }
    if let Some(Command::Run(options)) = &cli.command {
        let (conclusion, text, trouble) = program::run(cli, options)?;
        return trouble.and(print(&text)).map(|()| status(conclusion));
    }
    settings::Stated::on_command_line(cli)?;
    let folder = cli.folder();
    if cli.output.out.is_some() {
        folder.probe()?;
    }
    let baseline = cli.target.baseline()?;
    let mut outcome = match &cli.command {
        Some(Command::Replay { paths, fail_fast }) => cases::replay(cli, paths, *fail_fast)?,
        Some(Command::Shrink { case, time }) => cases::shrink(cli, case, *time, &folder)?,
        Some(Command::Sweep(options)) => sweep::run(cli, options, &folder)?,
        Some(Command::Merge { folders }) => {
            merge(folders, cli.output.out.as_ref().map(|_| &folder))?
        }
        _ => seeds::run(cli, &folder)?,
    };
    if let Some(mut worker) = baseline {
        let tried =
            outcome.summary.failures.iter_mut().try_for_each(|it| it.try_on_baseline(&mut worker));
        outcome.trouble = outcome.trouble.and(tried);
    }
    let is_search = matches!(cli.command, None | Some(Command::Sweep(_)));
    let has_saved = is_search && !outcome.summary.failures.is_empty();
    conclude(outcome, &cli.output, &folder, has_saved || cli.output.out.is_some())
}

/// Writes the reports and prints the verdict. Neither is skipped because the other failed.
fn conclude(
    outcome: Outcome,
    output: &OutputOptions,
    folder: &Folder,
    reports: bool,
) -> Result<u8> {
    let Outcome { summary, mut extras, trouble } = outcome;
    let written = reports.then(|| report::write_all(&summary, folder)).transpose();
    folder.notes().iter().for_each(|note| drop(writeln!(io::stderr(), "note: {note}")));
    extras.notes.extend(written.iter().flatten().map(|path| ("report", path.clone())));
    let printed =
        print(&if output.json { report::json(&summary) } else { report::text(&summary, &extras) });
    // The verdict tells of an interrupt.
    let trouble =
        trouble.or_else(|it| if matches!(it, Error::Interrupted) { Ok(()) } else { Err(it) });
    trouble.and(written).and(printed)?;
    Ok(status(summary.conclusion()))
}

fn status(conclusion: Conclusion) -> u8 {
    match conclusion {
        Conclusion::Passed => 0,
        Conclusion::Failed => CHECK_FAILED,
        Conclusion::Incomplete => INCOMPLETE,
    }
}

fn merge(paths: &[PathBuf], out: Option<&Folder>) -> Result<Outcome> {
    let (mut summary, cut_short) =
        campaign::merge(&paths.iter().map(Folder::new).collect::<Vec<_>>())?;
    let save = |folder: &Folder| {
        summary.failures.iter_mut().try_for_each(|it| folder.save(&it.file_name(), it))
    };
    let trouble = out.map_or(Ok(()), save);
    // What the others found is worth a report, but the command was given too little.
    let trouble = trouble.and(summary.left_out.iter().try_for_each(|gap| match gap {
        Gap::MissingShards { shards } => Err(Error::Input(shards.clone())),
        _ => Ok(()),
    }));
    let mut notes = vec![("merged", report::counted(paths.len() as u64, "shard"))];
    notes.extend(cut_short.iter().map(|shard| ("", format!("shard {shard} was cut short"))));
    Ok(Outcome { summary, extras: Extras { case: None, notes }, trouble })
}

fn bugs(json: bool) -> String {
    let rows = Vec::from_iter(
        Plant::all().iter().filter(|_| !outside::is_adopted()).map(|it| (it.name(), it.effect())),
    );
    listing(json.then_some("bugs"), &rows)
}

fn features(json: bool) -> String {
    let rows = Vec::from_iter(Feature::ALL.iter().map(|it| (it.name(), it.description())));
    listing(json.then_some("features"), &rows)
}

fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "shakedown", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// Names with their effects: a line for each, or a JSON array under the given key.
fn listing(json_key: Option<&str>, rows: &[(&str, &str)]) -> String {
    if let Some(key) = json_key {
        let rows = rows.iter().map(|it| serde_json::json!({"name": it.0, "effect": it.1}));
        return format!("{:#}\n", serde_json::json!({key: rows.collect::<Vec<_>>()}));
    }
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter().map(|(name, effect)| format!("{name:width$}  {effect}\n")).collect()
}

/// Colours reach only a terminal, and not even that under `NO_COLOR`. A reader that has left, as
/// `head` does, has all that it wants, so the exit status stays the verdict's.
fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Input(format!("can't write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// No target runs in this process, so any panic in it is the harness's own.
fn exit_on_panic() {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print_panic(panic);
        let _ = writeln!(io::stderr(), "error: the harness itself broke");
        std::process::exit(HARNESS_BROKE.into());
    }));
}
