//! Judges the crash states of the first run, and picks those from which the user's commands are run.
//!
//! Those commands are dear. So states count as one if they have the same contents, and the others
//! are put in an order in which the most telling come first.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::path::PathBuf;

use xxhash_rust::xxh3::Xxh3Default;

use super::summary::Summary;
use super::workspace::Workspace;
use crate::recording::crashes::{Harm, Judge, Plan};
use crate::recording::database::belongs_to;
use crate::recording::replay::{Crash, Cut, Replay, State};
use crate::recording::sample::by_turns;
use crate::recording::{JOURNAL, Recording, beside, content};

/// A state in which one database has come to harm.
pub(super) struct Harmed {
    pub crash: Crash,
    /// The place of its timeline.
    pub database: usize,
    pub harm: Harm,
}

#[derive(Default)]
pub(super) struct Survey {
    pub harmed: Vec<Harmed>,
    /// The sound states that differ for the program, and those that differ for a check.
    pub for_program: Vec<Crash>,
    pub for_check: Vec<Crash>,
    /// The places of the databases whose last commit power loss can take after the program's end.
    pub undurable: BTreeSet<usize>,
    pub is_cut_short: bool,
}

/// What a state has beside its databases' contents, each as a hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Surroundings {
    pub names: u64,
    pub bytes: u64,
    /// Whether a journal or a WAL is there to be recovered.
    pub needs_recovery: bool,
}

impl Surroundings {
    pub fn of(state: &State, databases: &[PathBuf], workspace: &Workspace) -> Self {
        let (mut names, mut bytes, mut needs_recovery) =
            (Xxh3Default::new(), Xxh3Default::new(), false);
        for (name, entry) in state.iter().filter(|it| workspace.is_in_folder(it.0)) {
            match databases.iter().find(|database| belongs_to(name, database)) {
                Some(database) if database != name => needs_recovery |= entry.bytes.len() > 0,
                Some(_) => name.hash(&mut names),
                None => {
                    (name, entry.bytes.len() == 0).hash(&mut names);
                    entry.bytes.hash().hash(&mut bytes);
                }
            }
        }
        Self { names: names.finish(), bytes: bytes.finish(), needs_recovery }
    }
}

/// A sound state.
#[derive(Clone)]
struct Sound {
    crash: Crash,
    /// The hash of each database's content.
    contents: Vec<u64>,
    surroundings: Surroundings,
    /// Which tables its last commits have changed. States of one kind are likely to fare alike.
    kind: u64,
}

/// `goes_on` is told of each point that is done.
pub(super) fn survey(
    recording: &Recording,
    judge: &mut Judge,
    workspace: &Workspace,
    summary: &mut Summary,
    mut goes_on: impl FnMut(usize, usize) -> bool,
) -> Survey {
    let databases = Vec::from_iter(judge.timelines.iter().map(|it| it.database.name.clone()));
    let (plan, mut replay, mut survey) =
        (Plan::of(recording), Replay::new(recording), Survey::default());
    let mut sound = BTreeMap::new();
    summary.points.all = plan.all;
    for &(point, is_telling) in &plan.points {
        replay.advance(point);
        for cut in plan.cuts(point, is_telling) {
            *if cut == Cut::Kill { &mut summary.kills } else { &mut summary.power_losses } += 1;
            let (crash, state) = (Crash { point, cut }, replay.state(cut));
            let mut commits = Vec::new();
            for (database, judged) in judge.judge(&replay, crash, &state).into_iter().enumerate() {
                match judged {
                    Ok(commit) => commits.extend(commit),
                    Err(harm) => survey.harmed.push(Harmed { crash, database, harm }),
                }
            }
            if commits.len() < databases.len() {
                continue;
            }
            let contents = judge
                .timelines
                .iter_mut()
                .map(|it| it.database.inspect(&state).map_or(0, |it| it.hash()));
            let (contents, surroundings) =
                (Vec::from_iter(contents), Surroundings::of(&state, &databases, workspace));
            let has_journal =
                || databases.iter().any(|it| state.contains_key(&beside(it, JOURNAL)));
            if point + 1 == plan.all && !has_journal() {
                let timelines = judge.timelines.iter_mut().zip(&contents).enumerate();
                let behind = timelines.filter_map(|(place, (it, &hash))| {
                    (it.inspect(it.commits.len() - 1).ok()?.hash() != hash).then_some(place)
                });
                survey.undurable.extend(behind);
            }
            match sound.entry((contents.clone(), surroundings)) {
                Entry::Vacant(slot) => drop(slot.insert(Sound {
                    crash,
                    contents,
                    surroundings,
                    kind: kind(judge, &commits),
                })),
                // A kill is the likelier, and the easier to try for oneself.
                Entry::Occupied(mut it) if cut == Cut::Kill && it.get().crash.cut != cut => {
                    it.get_mut().crash = crash
                }
                Entry::Occupied(_) => {}
            }
        }
        summary.points.tried += 1;
        if !goes_on(summary.points.tried, plan.points.len()) {
            survey.is_cut_short = true;
            break;
        }
    }
    let mut sound = Vec::from_iter(sound.into_values());
    sound.sort_by_key(|it| (it.crash.cut != Cut::Kill, it.crash.point));
    survey.for_program = in_order(&sound);
    // A check is given the databases as recovery leaves them.
    let mut seen = BTreeSet::new();
    sound.retain(|it| {
        seen.insert((it.contents.clone(), it.surroundings.names, it.surroundings.bytes))
    });
    survey.for_check = in_order(&sound);
    survey
}

fn kind(judge: &mut Judge, commits: &[usize]) -> u64 {
    let mut hasher = Xxh3Default::new();
    for (timeline, &commit) in judge.timelines.iter_mut().zip(commits) {
        let [before, after] =
            [commit.saturating_sub(1), commit].map(|it| timeline.inspect(it).unwrap_or_default());
        let changed = before.differing(&after);
        // Each change of the schema is a kind of its own.
        (changed.contains(content::SCHEMA).then_some(commit), changed).hash(&mut hasher);
    }
    hasher.finish()
}

/// One state for each content and set of names comes first, and then those that differ only in other files' bytes.
fn in_order(states: &[Sound]) -> Vec<Crash> {
    let mut seen = BTreeSet::new();
    let (first, rest): (Vec<_>, Vec<_>) =
        states.iter().partition(|it| seen.insert((&it.contents, it.surroundings.names)));
    let ordered = |states: Vec<&Sound>| by_turns(states.into_iter().map(|it| (it.kind, it.crash)));
    [ordered(first), ordered(rest)].concat()
}
