//! `--workload` and `--from`: the user's files, made into a recipe or a case.

use std::path::Path;

use super::args::{ApplicationOptions, Cli};
use super::attached;
use super::folder::MigrationFolder;
use super::scope::Scope;
use super::settings::{self, Stated};
use crate::campaign::{Error, Gap, Result, TargetKind, Worker};
use crate::case::application::{
    Application, MIGRATION, MOST_HELD_MIB, Migrations, Program, Snapshot, Sources, Statement, Text,
    refusal,
};
use crate::case::{Action, Case, SavedCase, Settings, Step};
use crate::generate::application::{Workload, once_each};
use crate::generate::{Inputs, Recipe, Subject};
use crate::migration::Applied;
use crate::sql::Pragma;

/// This many sets of values are tried, to find one with which each transaction commits.
const DRAWS: u64 = 16;

/// SQLite's default.
const USUAL_CACHE_BYTES: u32 = 2000 << 10;

/// What `replay` or `sweep` is given.
pub(super) enum Input {
    File(Text),
    Folder(MigrationFolder),
}

impl ApplicationOptions {
    /// Those of the options alone.
    fn sources(&self) -> Result<Sources> {
        let workload =
            self.workload.as_deref().map(Text::read).transpose().map_err(Error::Input)?;
        let from = self.from.as_deref().map(Snapshot::read).transpose().map_err(Error::Input)?;
        Ok(Sources { owes_commits: workload.is_some(), workload, from, ..Sources::default() })
    }
}

impl Input {
    pub fn read(path: &Path) -> Result<Self> {
        let folder = || MigrationFolder::list(path).map(Self::Folder);
        let file = || Text::read(path).map(Self::File);
        if path.is_dir() { folder() } else { file() }.map_err(Error::Input)
    }
}

/// With the databases that its migration attaches.
fn application_of(cli: &Cli, sources: Sources) -> Result<Application> {
    let application = Application::try_from(sources).map_err(Error::Input)?;
    let attached = attached::files_of(&application).map_err(Error::Input)?;
    let application = application.with(|sources| sources.attached = attached);
    match application.snapshots().find(|it| it.is_large() && cli.output.embed_database) {
        Some(large) => Err(Error::Input(format!(
            "{} is larger than {MOST_HELD_MIB} MiB, which a case can't hold: leave out --embed-database",
            large.name
        ))),
        None => Ok(application.clone()),
    }
}

/// A file of `replay` or `sweep`, ready to run.
pub(super) struct Loaded {
    pub saved: SavedCase,
    pub scope: Scope,
}

/// The target for a file, unless an option names one. A user's own SQL runs where their application
/// does, and so does a case that puts up with SQLite's bugs. Any other is about the engine.
pub(super) fn usual_target(cli: &Cli, input: &Input, is_swept: bool) -> TargetKind {
    let Input::File(file) = input else { return TargetKind::Sqlite };
    let is_own = if file.is_json() {
        file.holds_application()
            || file.to_case(None).is_ok_and(|it| it.case.settings.allow_known_bugs)
    } else {
        file.has_sections() || is_tools(cli, file) || is_swept && !was_saved(file)
    };
    let is_for_sqlite = (is_own || cli.application.is_given()) && !file.needs_engine();
    if is_for_sqlite { TargetKind::Sqlite } else { TargetKind::Engine }
}

/// Whether all of a script is a migration that a tool runs.
fn is_tools(cli: &Cli, script: &Text) -> bool {
    (script.has_up_section() || cli.application.file_transactions.is_some())
        && !script.is_json()
        && Program::of(script).is_ok_and(|it| it.transactions.is_empty())
}

/// Whether a script has the labels that Shakedown gives to those that it saves.
fn was_saved(script: &Text) -> bool {
    script
        .to_case(None)
        .is_ok_and(|it| it.check.is_some() || it.plant.is_some() || it.seed.is_some())
}

/// Makes the recipe's cases from the user's files, if any are named.
pub(super) fn add_to_recipe(cli: &Cli, recipe: &mut Recipe, worker: &mut Worker) -> Result<Scope> {
    let options = &cli.application;
    if !options.is_given() {
        return Ok(Scope::default());
    }
    let application = application_of(cli, options.sources()?)?;
    let program = application.program();
    if let Some(path) = &options.workload
        && program.transactions.is_empty()
    {
        return Err(Error::Input(format!(
            "{}: the workload has no transaction: put `-- @transaction NAME` above each",
            path.display()
        )));
    }
    let (settings, stated) = settings::of(cli, &application, worker)?;
    let digest = format!("{:032x}", application.digest());
    recipe.inputs = Some(Inputs { words: options.words(), digest });
    if options.workload.is_none() {
        worker.rehearse(&settings, Vec::new())?;
        recipe.subject = Some(Subject::Database(application, settings.journal_mode));
        // The generator picks the rest.
        let mut scope = Scope::default();
        scope.settings.push(format!("journal_mode={}", settings.journal_mode.name()));
        return Ok(scope);
    }
    let mut sample = Case::new(settings, once_each(program, 0));
    // Among other transactions, a migration doesn't have the database to itself.
    let rival =
        program.transactions.iter().find(|it| it.name != MIGRATION).map(|it| it.name.clone());
    let rival = rival.map(|name| Action::Transaction { name, params: Default::default() });
    sample.steps.extend(rival.map(|action| Step::new(0, action)));
    let mut scope = Scope::of(&mut sample, stated.has("foreign_keys"), &[], worker)?;
    scope.required.extend(program.transactions.iter().map(|it| it.name.clone()));
    recipe.subject = Some(Subject::Workload(Workload {
        settings: Settings { foreign_keys: scope.ways[0], ..sample.settings },
        varies_cache: !stated.has("cache_size"),
        varies_checkpoints: !stated.has("wal_autocheckpoint"),
        varies_foreign_keys: scope.ways.len() > 1,
    }));
    Ok(scope)
}

/// Loads a case, a script or a folder of migrations, with the user's workload, database and pragmas.
pub(super) fn load(cli: &Cli, input: &Input, worker: &mut Worker) -> Result<Loaded> {
    let (options, mut notes) = (&cli.application, Vec::new());
    let sources = match input {
        Input::Folder(folder) => {
            let sources = options.sources()?;
            let applied = applied(cli, &sources, worker)?;
            let pending = folder.pending(&applied, options.file_transactions);
            let (migrations, said) = pending.map_err(Error::Input)?;
            notes = said;
            Sources { migrations: Some(migrations), ..sources }
        }
        Input::File(script) if is_tools(cli, script) => {
            let files = script.migration_files(options.file_transactions == Some(true));
            let (name, files) = (script.name.clone(), files.map_err(Error::Input)?);
            Sources { migrations: Some(Migrations { name, files }), ..options.sources()? }
        }
        Input::File(script)
            if script.is_json() || !script.has_sections() && !options.is_given() =>
        {
            let mut saved = load_as_saved(cli, script)?;
            return Ok(Loaded { scope: Scope::of(&mut saved.case, true, &[], worker)?, saved });
        }
        Input::File(script) => {
            if !options.is_given()
                && Program::of(script).map_err(Error::Input)?.transactions.is_empty()
            {
                return Err(Error::Input(format!(
                    "{}: put `-- @migration` above the statements that the invariants must outlast",
                    script.name
                )));
            }
            Sources { script: Some(script.clone()), ..options.sources()? }
        }
    };
    let mut sources = Sources { owes_commits: true, ..sources };
    let files = sources.migrations.iter_mut().flat_map(|it| &mut it.files);
    files.for_each(|file| file.is_wrapped &= options.file_transactions != Some(false));
    let application = application_of(cli, sources)?;
    let attached = application.attached().values();
    notes.extend(
        attached.map(|it| format!("ATTACH gets a copy of {}, which is never written to", it.name)),
    );
    let (mut settings, stated) = settings::of(cli, &application, worker)?;
    let steps = once_each(application.program(), 0);
    // With a rollback journal, readers are locked out from when the cache first spills.
    if application.program().transaction(MIGRATION).is_some() && !stated.has("cache_size") {
        settings.cache_pages = USUAL_CACHE_BYTES / settings.page_size;
    }
    let mut case = Case::new(settings, steps);
    let mut scope = Scope::of(&mut case, stated.has("foreign_keys"), &[], worker)?;
    scope.notes = notes;
    scope.require_steps(&case);
    // With foreign keys on, fewer values will do.
    case.settings.foreign_keys = scope.ways.contains(&true);
    if let Some(steps) = steps_that_commit(application.program(), &case.settings, &scope, worker)? {
        case.steps = steps;
    }
    Ok(Loaded { saved: SavedCase::new(case), scope })
}

/// What a migration tool has noted in the database that the sources start from.
fn applied(cli: &Cli, sources: &Sources, worker: &mut Worker) -> Result<Applied> {
    let application = Application::try_from(sources.clone()).map_err(Error::Input)?;
    let (settings, _) = settings::of(cli, &application, worker)?;
    worker.applied(&settings)
}

/// Each transaction once, with the values that let the most of them commit, if there is a choice.
fn steps_that_commit(
    program: &Program,
    settings: &Settings,
    scope: &Scope,
    worker: &mut Worker,
) -> Result<Option<Vec<Step>>> {
    let is_drawn = |step: &Step| matches!(&step.action, Action::Transaction { params, .. } if !params.is_empty());
    let has_choice = once_each(program, 0).iter().any(is_drawn);
    let mut best: Option<(usize, Vec<Step>)> = None;
    for seed in (0..DRAWS).filter(|_| has_choice) {
        let case = Case::new(settings.clone(), once_each(program, seed));
        let verdict = worker.replay(&case)?;
        let gaps = Gap::in_transactions(&scope.required, &verdict.transactions).len();
        if gaps == 0 || verdict.failure.is_some() {
            return Ok(Some(case.steps));
        }
        best = best.filter(|best| best.0 <= gaps).or(Some((gaps, case.steps)));
    }
    Ok(best.map(|(_, steps)| steps))
}

/// As [`load`], but it holds a plain script to an application's rules too: the script must be
/// predictable, and is owed its commits. Also returns such a script's statements, if the user
/// wrote it.
pub(super) fn load_strictly(
    cli: &Cli,
    input: &Input,
    worker: &mut Worker,
) -> Result<(Loaded, Vec<Statement>)> {
    let mut loaded = load(cli, input, worker)?;
    let case = &mut loaded.saved.case;
    let script = match input {
        Input::File(script) if !script.is_json() && case.settings.application.is_none() => script,
        _ => return Ok((loaded, Vec::new())),
    };
    let Program { setup, allows_lost_commits, .. } = Program::of(script).map_err(Error::Input)?;
    // The opening pragmas have become settings.
    let steps: Vec<&str> = case.steps.iter().filter_map(|step| step.action.sql()).collect();
    let is_step =
        |it: &Statement| Pragma::parse(&it.sql).is_none() || steps.contains(&it.sql.as_str());
    let (statements, opening): (Vec<_>, Vec<_>) = setup.into_iter().partition(is_step);
    let captures =
        |it: &&Statement| Pragma::parse(&it.sql).is_some_and(|it| it.capture().is_some());
    let mut judged = statements.iter().filter(|it| !captures(it));
    if let Some(problem) = judged.find_map(|it| Some(it.says(refusal(&it.sql)?))) {
        return Err(Error::Input(problem));
    }
    let (stated, is_own) = (Stated::with(cli, opening.iter())?, !was_saved(script));
    if !stated.has("journal_mode") {
        case.settings.journal_mode = settings::usual_journal_mode(None, worker)?;
    }
    let sources = Sources { owes_commits: !allows_lost_commits, ..Sources::default() };
    case.settings.application = Some(sources.try_into().map_err(Error::Input)?);
    loaded.scope = Scope::of(case, stated.has("foreign_keys") || !is_own, &statements, worker)?;
    Ok((loaded, if is_own { statements } else { Vec::new() }))
}

fn load_as_saved(cli: &Cli, text: &Text) -> Result<SavedCase> {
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
        settings::start_from(cli, settings, application_of(cli, cli.application.sources()?)?)?;
    }
    Ok(saved)
}
