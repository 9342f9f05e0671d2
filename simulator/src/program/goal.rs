//! What the databases hold when the program has done its whole job.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3Default;

use crate::allowance::{Allowance, Policy};
use crate::recording::Recording;
use crate::recording::commits::commits;
use crate::recording::content::Content;
use crate::recording::crashes::acknowledgements;
use crate::recording::database::Database;
use crate::recording::replay::{Cut, Replay, State};
use crate::recording::varying::{Difference, Tolerance, Varying};

pub(super) type Contents = BTreeMap<PathBuf, Content>;

pub(super) struct Goal {
    pub targets: BTreeMap<PathBuf, Target>,
    pub promises: Vec<(String, bool)>,
}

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
        let (start, end) = (Replay::start_of(recording), Replay::whole(recording).state(Cut::Kill));
        let target = |name: &PathBuf| {
            let mut database = Database::new(&recording.root, name);
            let before = database.read(&start, &|_| false).unwrap_or_default();
            let content = read_unlike(&mut database, &end, None, &before).ok()?;
            Some((
                name.clone(),
                Target { content, varying: Varying::default(), is_named_by_chance: false },
            ))
        };
        let targets = databases.iter().filter_map(target).collect();
        Self { targets, promises: promises(recording, databases) }
    }

    /// Learns what varies from the end of another undisturbed run.
    pub fn learn(&mut self, root: &Path, end: &State) {
        for (name, target) in &mut self.targets {
            target.is_named_by_chance |= !end.contains_key(name) && !target.content.0.is_empty();
            if let Ok(content) =
                read_unlike(&mut Database::new(root, name), end, None, &target.content)
                && !target.is_named_by_chance
            {
                target.varying.learn(&target.content, &content);
            }
        }
    }

    /// If the state is at the goal, the allowances that it takes for that. `known` has the
    /// contents that have been read from it already.
    pub fn compare(
        &self,
        root: &Path,
        (state, mut known): (&State, Contents),
        policy: &Policy,
    ) -> Result<BTreeSet<Allowance>, Miss> {
        let mut used = BTreeSet::new();
        for (name, target) in &self.targets {
            if target.is_named_by_chance && policy.grants_program(Allowance::VaryingValue) {
                used.insert(Allowance::VaryingValue);
                continue;
            }
            let content = read_unlike(
                &mut Database::new(root, name),
                state,
                known.remove(name),
                &target.content,
            )
            .map_err(|words| Miss::Damaged(name.clone(), words))?;
            let mut tolerance = Tolerance { varying: false, numbers: false };
            let mut differences = target.varying.differences(&target.content, &content, tolerance);
            for allowance in [Allowance::VaryingValue, Allowance::RenumberedRows] {
                if differences.is_empty() || !policy.grants_program(allowance) {
                    continue;
                }
                tolerance.varying |= allowance == Allowance::VaryingValue;
                tolerance.numbers |= allowance == Allowance::RenumberedRows;
                let left = target.varying.differences(&target.content, &content, tolerance);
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
        let varies = |table| self.targets.get(name).is_some_and(|it| it.varying.affects(table));
        let mut hasher = Xxh3Default::new();
        for (name, table) in &content.0 {
            (name, table.count, (!varies(name)).then_some(table.hash)).hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// Each acknowledgement, with whether a commit has come since the one before it.
pub(super) fn promises(recording: &Recording, databases: &[PathBuf]) -> Vec<(String, bool)> {
    let lines = acknowledgements(recording);
    let databases = databases.iter().filter(|_| !lines.is_empty());
    let commits = databases.flat_map(|name| commits(recording, name).into_iter().skip(1));
    let (points, mut since) = (BTreeSet::from_iter(commits.map(|it| it.point)), 0);
    let promise = |(point, line): (usize, &str)| {
        (
            line.to_owned(),
            points.range(std::mem::replace(&mut since, point)..point).next().is_some(),
        )
    };
    lines.into_iter().map(promise).collect()
}

fn size(differences: &[Difference]) -> usize {
    differences.iter().map(|it| 1 + it.missing.len() + it.extra.len()).sum()
}

/// Keeps the rows of the tables that differ from the other content's.
fn read_unlike(
    database: &mut Database,
    state: &State,
    known: Option<Content>,
    other: &Content,
) -> Result<Content, String> {
    let content = known.map_or_else(|| database.read(state, &|_| false), Ok)?;
    let differing = content.differing(other);
    if differing.is_empty() {
        Ok(content)
    } else {
        database.read(state, &|it| differing.contains(it))
    }
}
