//! What the databases hold when the program has done its whole job.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3Default;

use crate::allowance::{Allowance, Policy};
use crate::recording::Recording;
use crate::recording::content::Content;
use crate::recording::database::Database;
use crate::recording::replay::{Cut, Replay, State};
use crate::recording::varying::{Difference, Leeway, Varying};

pub(super) struct Goal(pub BTreeMap<PathBuf, Target>);

/// Of one database.
pub(super) struct Target {
    /// It has the rows of the tables that the program changes.
    pub content: Content,
    pub varying: Varying,
    /// An undisturbed run has left none of this name, as when the name has a time in it.
    is_named_by_chance: bool,
}

pub(super) enum Miss {
    Damaged(PathBuf, String),
    Differs(PathBuf, Vec<Difference>),
}

impl Goal {
    /// It leaves out a database that the run has damaged by itself.
    pub fn of(recording: &Recording, databases: &[PathBuf]) -> Self {
        let [start, end] =
            [Replay::new(recording), Replay::whole(recording)].map(|it| it.state(Cut::Kill));
        let target = |name: &PathBuf| {
            let database = Database::new(&recording.root, name);
            let before = database.read(&start, &|_| false).unwrap_or_default();
            let content = read_unlike(&database, &end, &before).ok()?;
            Some((
                name.clone(),
                Target { content, varying: Varying::default(), is_named_by_chance: false },
            ))
        };
        Self(databases.iter().filter_map(target).collect())
    }

    /// Learns what varies from the end of another undisturbed run.
    pub fn learn(&mut self, root: &Path, end: &State) {
        for (name, target) in &mut self.0 {
            target.is_named_by_chance |= !end.contains_key(name) && !target.content.0.is_empty();
            if let Ok(content) = read_unlike(&Database::new(root, name), end, &target.content)
                && !target.is_named_by_chance
            {
                target.varying.learn(&target.content, &content);
            }
        }
    }

    /// If the state is at the goal, the allowances that it takes for that.
    pub fn compare(
        &self,
        root: &Path,
        state: &State,
        policy: &Policy,
    ) -> Result<BTreeSet<Allowance>, Miss> {
        let mut used = BTreeSet::new();
        for (name, target) in self.0.iter().filter(|it| !it.1.is_named_by_chance) {
            let content = read_unlike(&Database::new(root, name), state, &target.content)
                .map_err(|words| Miss::Damaged(name.clone(), words))?;
            let mut leeway = Leeway { varying: false, numbers: false };
            let mut differences = target.varying.differences(&target.content, &content, leeway);
            for allowance in [Allowance::VaryingValue, Allowance::RenumberedRows] {
                if differences.is_empty() || !policy.grants_program(allowance) {
                    continue;
                }
                leeway.varying |= allowance == Allowance::VaryingValue;
                leeway.numbers |= allowance == Allowance::RenumberedRows;
                let left = target.varying.differences(&target.content, &content, leeway);
                used.extend((size(&left) < size(&differences)).then_some(allowance));
                differences = left;
            }
            if !differences.is_empty() {
                return Err(Miss::Differs(name.clone(), differences));
            }
        }
        Ok(used)
    }

    /// Equal for contents that differ only in tables with varying values, and have as many rows there.
    pub fn outline(&self, name: &Path, content: &Content) -> u64 {
        let varies = |table| self.0.get(name).is_some_and(|it| it.varying.affects(table));
        let mut hasher = Xxh3Default::new();
        for (name, table) in &content.0 {
            (name, table.count, (!varies(name)).then_some(table.hash)).hash(&mut hasher);
        }
        hasher.finish()
    }
}

fn size(differences: &[Difference]) -> usize {
    differences.iter().map(|it| 1 + it.missing.len() + it.extra.len()).sum()
}

/// Keeps the rows of the tables that differ from the other content's.
fn read_unlike(database: &Database, state: &State, other: &Content) -> Result<Content, String> {
    let content = database.read(state, &|_| false)?;
    let differing = content.differing(other);
    if differing.is_empty() {
        Ok(content.clone())
    } else {
        database.read(state, &|it| differing.contains(it))
    }
}
