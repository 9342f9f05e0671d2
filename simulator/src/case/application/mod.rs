//! A user's application: its database, schema, transactions and invariants.
//!
//! A case holds the user's SQL whole, beside its steps, and a step only names a transaction. So no
//! deletion of steps can take a transaction apart.

mod bindings;
mod directive;
mod domain;
mod limits;
mod lookalike;
mod program;
mod snapshot;
mod tools;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize, Serializer};
use xxhash_rust::xxh3::Xxh3Default;

use super::text::{is_json, read_text};
use super::{Case, SavedCase};
use crate::sql::{CAPTURE_PRAGMA, LOG_PRAGMA};
pub(crate) use bindings::Bindings;
pub(crate) use domain::Domain;
pub(crate) use limits::{is_setting, refusal, setting_refusal};
pub(crate) use program::{Invariant, MIGRATION, Program, Statement, Transaction};
pub(crate) use snapshot::{MOST_HELD_MIB, Snapshot};
pub(crate) use tools::{MigrationFile, Migrations};

/// The user's files, and what they say. Clones share both.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Sources")]
pub(crate) struct Application {
    sources: Arc<Sources>,
    program: Arc<Program>,
    digest: u128,
}

/// What an application is made from, as a case file holds it.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Sources {
    /// Whether the loss of an acknowledged commit is a failure even if `synchronous` allows it.
    pub owes_commits: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<Text>,
    /// Its transactions replace the workload's. If it marks none, all of it is a migration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub script: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Snapshot>,
    /// In place of a script.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub migrations: Option<Migrations>,
    /// The databases that a migration attaches, by the names that it gives their files.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub attached: BTreeMap<String, Snapshot>,
}

/// A file of SQL.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Text {
    pub name: String,
    lines: Vec<String>,
}

impl Text {
    /// It leaves out a migration's down sections, and fails at a line that only looks like a directive.
    pub fn read(path: &Path) -> Result<Self, String> {
        let mut text = read_text(path).map_err(|error| error.to_string())?;
        if !is_json(path, &text) {
            text = tools::without_downs(&text);
            let flaw = lookalike::check(&text, directive::has_sections(&text));
            flaw.map_err(|flaw| flaw.located(path, text.as_bytes()).to_string())?;
        }
        let lines = text.lines().map(str::to_owned).collect();
        Ok(Self { name: path.display().to_string(), lines })
    }

    /// Whether it is a case that was made from a user's own files.
    pub fn holds_application(&self) -> bool {
        #[derive(Deserialize)]
        struct Fields {
            application: Option<IgnoredAny>,
        }
        serde_json::from_slice(self.lines.join("\n").as_bytes())
            .is_ok_and(|it: Fields| it.application.is_some())
    }

    /// Whether it asks for change capture or replication, which SQLite would pass over in silence.
    pub fn needs_engine(&self) -> bool {
        let text = self.lines.join("\n").to_ascii_lowercase();
        text.contains(CAPTURE_PRAGMA) || text.contains(&format!("pragma {LOG_PRAGMA}"))
    }

    /// Whether it is a case, and no SQL.
    pub fn is_json(&self) -> bool {
        let first = self.lines.iter().find(|line| !line.trim().is_empty());
        is_json(Path::new(&self.name), first.map_or("", String::as_str))
    }

    /// The file as a case or a plain script. A database that it refers to may now be at `database`.
    pub fn to_case(&self, database: Option<&Path>) -> Result<SavedCase, String> {
        let path = Path::new(&self.name);
        let mut saved = Case::parse(path, &self.lines.join("\n")).map_err(|it| it.to_string())?;
        saved.find_database(path, database).map(|()| saved)
    }

    /// Whether a directive marks a transaction, a migration or an invariant.
    pub fn has_sections(&self) -> bool {
        directive::has_sections(&self.lines.join("\n"))
    }
}

impl Application {
    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.sources.from.as_ref()
    }

    pub fn attached(&self) -> &BTreeMap<String, Snapshot> {
        &self.sources.attached
    }

    pub fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        self.snapshot().into_iter().chain(self.attached().values())
    }

    /// The same application, with other sources but the same SQL.
    pub fn with(&self, change: impl FnOnce(&mut Sources)) -> Self {
        let mut sources = Sources::clone(&self.sources);
        change(&mut sources);
        sources.try_into().expect("its SQL is as sound as it was")
    }

    pub fn owes_commits(&self) -> bool {
        self.sources.owes_commits && !self.program.allows_lost_commits
    }

    /// Equal for equal sources.
    pub fn digest(&self) -> u128 {
        self.digest
    }
}

impl TryFrom<Sources> for Application {
    type Error = String;

    fn try_from(sources: Sources) -> Result<Self, String> {
        let mut program = sources.workload.as_ref().map_or(Ok(Program::default()), Program::of)?;
        if let Some(script) = &sources.script {
            program.overlay(Program::of(script)?.into_migration(script)?);
        }
        if let Some(migrations) = &sources.migrations {
            program.overlay(migrations.program()?);
        }
        program.check()?;
        let mut hasher = Xxh3Default::new();
        std::hash::Hash::hash(&sources, &mut hasher);
        let digest = hasher.digest128();
        Ok(Self { sources: Arc::new(sources), program: Arc::new(program), digest })
    }
}

impl Serialize for Application {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Sources::serialize(&self.sources, serializer)
    }
}

impl PartialEq for Application {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Application {}
