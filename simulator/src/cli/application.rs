//! `--workload` and `--from`: the user's files, made into a recipe or a case.

use std::path::PathBuf;

use clap::Args;

use super::args::Cli;
use crate::campaign::{Error, Result, Summary, Worker};
use crate::case::application::{
    Application, Program, Snapshot, Sources, Statement, Text, is_setting, refusal, setting_refusal,
};
use crate::case::{Case, SavedCase, Settings};
use crate::generate::application::{Workload, once_each};
use crate::generate::{Inputs, Recipe, Subject};
use crate::sql::Pragma;

#[derive(Args)]
pub(super) struct ApplicationOptions {
    /// Your schema, transactions and invariants, in place of generated SQL
    #[arg(long, global = true, value_name = "FILE.sql")]
    workload: Option<PathBuf>,
    /// Start from a copy of this database, which is never written to
    #[arg(long, global = true, value_name = "FILE.db")]
    from: Option<PathBuf>,
}

impl ApplicationOptions {
    pub fn is_given(&self) -> bool {
        self.workload.is_some() || self.from.is_some()
    }

    /// The options again, as words of a command line.
    pub fn words(&self) -> Vec<String> {
        let options = [("--workload", &self.workload), ("--from", &self.from)].into_iter();
        let given = options.filter_map(|(name, path)| Some((name, path.as_ref()?.display())));
        given.flat_map(|(name, path)| [name.to_owned(), path.to_string()]).collect()
    }

    fn application(&self, script: Option<Text>) -> Result<Application> {
        let workload =
            self.workload.as_deref().map(Text::read).transpose().map_err(Error::Input)?;
        let from = self.from.as_deref().map(Snapshot::read).transpose().map_err(Error::Input)?;
        let owes_commits = workload.is_some() || script.is_some();
        Application::try_from(Sources { owes_commits, workload, script, from })
            .map_err(Error::Input)
    }
}

/// Makes the recipe's cases from the user's files, if any are named.
pub(super) fn add_to_recipe(cli: &Cli, recipe: &mut Recipe) -> Result<()> {
    let options = &cli.application;
    if !options.is_given() {
        return Ok(());
    }
    let application = options.application(None)?;
    if let Some(path) = &options.workload
        && application.program().transactions.is_empty()
    {
        return Err(Error::Input(format!(
            "{}: the workload has no transaction: put `-- @transaction NAME` above each",
            path.display()
        )));
    }
    let mut worker = cli.target.worker(false)?;
    let (settings, stated) = settings(cli, &application, &mut worker)?;
    let digest = format!("{:032x}", application.digest());
    let varies = |name: &str| !stated.iter().any(|stated| stated == name);
    let (varies_cache, varies_checkpoints) = (varies("cache_size"), varies("wal_autocheckpoint"));
    recipe.inputs = Some(Inputs { words: options.words(), digest });
    recipe.subject = Some(match options.workload {
        Some(_) => Subject::Workload(Workload { settings, varies_cache, varies_checkpoints }),
        None => Subject::Database(application),
    });
    Ok(())
}

/// Loads a case or a script, with the user's workload, database and pragmas.
pub(super) fn load(cli: &Cli, script: &Text, worker: &mut Worker) -> Result<SavedCase> {
    if script.is_json() || !script.has_sections() && !cli.application.is_given() {
        return load_as_saved(cli, script, worker);
    }
    if !cli.application.is_given()
        && Program::of(script).map_err(Error::Input)?.transactions.is_empty()
    {
        return Err(Error::Input(format!(
            "{}: put `-- @migration` above the statements that the invariants must outlast",
            script.name
        )));
    }
    let application = cli.application.application(Some(script.clone()))?;
    let (settings, _) = settings(cli, &application, worker)?;
    Ok(SavedCase::new(Case::new(settings, once_each(application.program()))))
}

/// As [`load`], but it holds a plain script to an application's rules too: the script must be
/// predictable, and is owed its commits.
pub(super) fn load_strictly(cli: &Cli, script: &Text, worker: &mut Worker) -> Result<Case> {
    let mut case = load(cli, script, worker)?.case;
    if script.is_json() || case.settings.application.is_some() {
        return Ok(case);
    }
    let Program { setup: mut statements, allows_lost_commits, .. } =
        Program::of(script).map_err(Error::Input)?;
    // The opening pragmas have become settings.
    let steps: Vec<&str> = case.steps.iter().filter_map(|step| step.action.sql()).collect();
    statements.retain(|it| Pragma::parse(&it.sql).is_none() || steps.contains(&it.sql.as_str()));
    let captures =
        |it: &&Statement| Pragma::parse(&it.sql).is_some_and(|it| it.capture().is_some());
    let mut judged = statements.iter().filter(|it| !captures(it));
    if let Some(problem) = judged.find_map(|it| Some(it.says(refusal(&it.sql)?))) {
        return Err(Error::Input(problem));
    }
    let sources = Sources { owes_commits: !allows_lost_commits, ..Sources::default() };
    case.settings.application = Some(sources.try_into().map_err(Error::Input)?);
    worker.rehearse(&case.settings, statements)?;
    Ok(case)
}

/// What a verdict should add about losses that are no failure.
pub(super) fn note_on_losses(summary: &Summary) -> Option<(&'static str, String)> {
    let (_, count) = summary.tally.coverage.iter().find(|it| it.0 == "commits_lost" && it.1 > 0)?;
    let note = format!(
        "{count} of the power losses undid acknowledged commits, as the settings allow. \
         To keep them, use synchronous=FULL, or EXTRA with journal_mode=DELETE"
    );
    Some(("note", note))
}

fn load_as_saved(cli: &Cli, text: &Text, worker: &mut Worker) -> Result<SavedCase> {
    let from = cli.application.from.as_deref();
    let mut saved = text.to_case(from).map_err(Error::Input)?;
    // A case that has a database takes --from as the place where that is now.
    let is_relocated = saved.database().is_some() && cli.application.workload.is_none();
    let settings = &mut saved.case.settings;
    let pragmas = &cli.target.pragmas;
    pragmas.iter().try_for_each(|pragma| settings.set_pragma(pragma)).map_err(Error::Input)?;
    if cli.application.is_given() && !is_relocated {
        if cli.application.workload.is_some() || settings.application.is_some() {
            return Err(Error::Input(format!(
                "{}: a saved case holds its own workload and database: leave out {}",
                text.name,
                cli.application.words().join(" ")
            )));
        }
        start_from(settings, cli.application.application(None)?);
    }
    if settings.application.is_some() {
        worker.rehearse(settings, Vec::new())?;
    }
    Ok(saved)
}

/// The settings that the database, the setup and the command line give, each over the one before,
/// and the names of those that were stated. It fails unless the application can run with them.
fn settings(
    cli: &Cli,
    application: &Application,
    worker: &mut Worker,
) -> Result<(Settings, Vec<String>)> {
    let mut settings = Settings::default();
    if let Some(mode) = application.snapshot().map(Snapshot::journal_mode)
        && worker.journal_modes()?.contains(&mode)
    {
        settings.journal_mode = mode;
    }
    let in_setup = application.program().setup.iter().filter_map(|statement| {
        let Pragma { name, value } = Pragma::parse(&statement.sql).filter(is_setting)?;
        Some((statement.place.clone(), format!("{name}={}", value?)))
    });
    let given = cli.target.pragmas.iter().map(|it| (format!("--pragma {it}"), it.clone()));
    let mut stated = Vec::new();
    for (place, pragma) in in_setup.chain(given) {
        let name = Pragma::parse(&format!("PRAGMA {pragma}")).map(|it| it.name).unwrap_or_default();
        let applied = setting_refusal(&name).map_or_else(|| settings.set_pragma(&pragma), Err);
        applied.map_err(|problem| Error::Input(format!("{place}: {problem}")))?;
        stated.push(name);
    }
    start_from(&mut settings, application.clone());
    worker.rehearse(&settings, Vec::new())?;
    Ok((settings, stated))
}

/// A database that exists keeps its page size, whatever a pragma says.
fn start_from(settings: &mut Settings, application: Application) {
    let page_size = application.snapshot().and_then(Snapshot::page_size);
    settings.page_size = page_size.unwrap_or(settings.page_size);
    settings.application = Some(application);
}
