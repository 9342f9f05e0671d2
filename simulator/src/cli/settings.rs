//! The settings under which a user's own SQL runs: what they state, and else what SQLite would do.

use std::collections::BTreeMap;

use super::args::Cli;
use crate::campaign::{Error, Result, Worker};
use crate::case::application::{Application, Snapshot, Statement, is_setting, setting_refusal};
use crate::case::{JournalMode, Settings};
use crate::sql::Pragma;

/// What the user has said of settings: each one's `name=value` and its place, by name.
#[derive(Default)]
pub(super) struct Stated(BTreeMap<String, (String, String)>);

impl Stated {
    /// What `--pragma` says.
    pub fn on_command_line(cli: &Cli) -> Result<Self> {
        let mut stated = Self::default();
        let mut pragmas = cli.target.pragmas.iter();
        pragmas.try_for_each(|it| stated.add(it.clone(), format!("--pragma {it}"))).map(|()| stated)
    }

    /// Also what the statements say, of the settings that `--pragma` leaves to them.
    pub fn with<'a>(cli: &Cli, statements: impl Iterator<Item = &'a Statement>) -> Result<Self> {
        let (mut given, mut stated) = (Self::on_command_line(cli)?, Self::default());
        for statement in statements {
            let pragma =
                Pragma::parse(&statement.sql).filter(|it| is_setting(it) && !given.has(&it.name));
            if let Some(Pragma { name, value: Some(value) }) = pragma {
                stated.add(format!("{name}={value}"), statement.place.clone())?;
            }
        }
        stated.0.append(&mut given.0);
        Ok(stated)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn add(&mut self, pragma: String, place: String) -> Result<()> {
        let name = Pragma::parse(&format!("PRAGMA {pragma}")).map(|it| it.name).unwrap_or_default();
        let meaning =
            |it| Settings::meaning_of(it).map_err(|why| Error::Input(format!("{place}: {why}")));
        if let Some((earlier, there)) = self.0.get(&name)
            && meaning(earlier)? != meaning(&pragma)?
        {
            return Err(Error::Input(format!(
                "{place}: {pragma} contradicts {earlier} ({there}). Every connection gets the same \
                 settings, so keep the one that your application runs with"
            )));
        }
        self.0.insert(name, (pragma, place));
        Ok(())
    }
}

/// The settings of an application, and which of them were stated.
pub(super) fn of(
    cli: &Cli,
    application: &Application,
    worker: &mut Worker,
) -> Result<(Settings, Stated)> {
    let setup = &application.program().setup;
    let own = (0..setup.len()).filter(|&at| !opens_dump(&setup[at..]));
    let stated = Stated::with(cli, own.map(|at| &setup[at]))?;
    let journal_mode = usual_journal_mode(application.snapshot(), worker)?;
    let mut settings = Settings { journal_mode, strict_disk: true, ..Settings::default() };
    for (pragma, place) in stated.0.values() {
        let applied = setting_refusal(pragma).map_or_else(|| settings.set_pragma(pragma), Err);
        applied.map_err(|problem| Error::Input(format!("{place}: {problem}")))?;
    }
    start_from(cli, &mut settings, application.clone())?;
    worker.admit(&settings);
    Ok((settings, stated))
}

/// The file's mode, or SQLite's default. A target that lacks it has only a WAL.
pub(super) fn usual_journal_mode(
    file: Option<&Snapshot>,
    worker: &mut Worker,
) -> Result<JournalMode> {
    let mode = file.map_or(JournalMode::Delete, Snapshot::journal_mode);
    Ok(if worker.journal_modes()?.contains(&mode) { mode } else { JournalMode::Wal })
}

/// A database that exists keeps its page size, whatever the application's own pragma says.
pub(super) fn start_from(
    cli: &Cli,
    settings: &mut Settings,
    application: Application,
) -> Result<()> {
    if let Some((file, size)) = application.snapshot().and_then(|it| Some((it, it.page_size()?))) {
        if let Some((_, place)) = Stated::on_command_line(cli)?.0.get("page_size")
            && settings.page_size != size
        {
            let name = &file.name;
            return Err(Error::Input(format!(
                "{place} contradicts {name}, whose pages have {size} bytes"
            )));
        }
        settings.page_size = size;
    }
    settings.application = Some(application);
    Ok(())
}

/// `.dump` begins with a pragma for its own sake, which says nothing of the application.
fn opens_dump(statements: &[Statement]) -> bool {
    let texts = statements.iter().take(2).map(|it| it.sql.as_str());
    texts.eq(["PRAGMA foreign_keys=OFF", "BEGIN TRANSACTION"])
}
