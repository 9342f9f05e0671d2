//! Cuts a recording off at its points, and checks the databases of each state that this leaves.
//!
//! A state is sound if each database passes SQLite's integrity check, and holds what one of its
//! commits left: none after the one that was under way, and none before the last that was acknowledged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use super::commits::{Commit, commits};
use super::content::Content;
use super::database::{Database, Inspection};
use super::replay::{Crash, Cut, Replay, State};
use super::sample::spread;
use super::{Event, JOURNAL, Recording, beside};
use crate::allowance::{Allowance, Policy};

/// About what a state costs, and each byte and each file of it. The plan fits about half a minute.
const STATE_NANOSECONDS: usize = 150_000;
const BYTE_NANOSECONDS: usize = 2;
const FILE_NANOSECONDS: usize = 3_000;
const PLAN_NANOSECONDS: usize = 30_000_000_000;
const LEAST_STATES: usize = 300;

/// A recording with no more points than this gets more random losses at each.
const FEW_POINTS: usize = 200;

/// The points to try, in their order.
pub(crate) struct Plan {
    /// Each with whether it is beside a sync, a truncation, a change of names or an acknowledgement.
    pub points: Vec<(usize, bool)>,
    /// Of how many.
    pub all: usize,
}

impl Plan {
    pub fn of(recording: &Recording) -> Self {
        let (events, all) = (&recording.events, recording.events.len() + 1);
        let is_plain = |place: Option<usize>| {
            matches!(place.and_then(|it| events.get(it)), Some(Event::Write { .. }))
        };
        let (plain, telling): (Vec<_>, Vec<_>) =
            (0..all).partition(|&point| is_plain(point.checked_sub(1)) && is_plain(Some(point)));
        let end = Replay::whole(recording).state(Cut::Kill);
        let bytes: usize = end.values().map(|it| it.bytes.len()).sum();
        let cost = STATE_NANOSECONDS + BYTE_NANOSECONDS * bytes + FILE_NANOSECONDS * end.len();
        let mut room = (PLAN_NANOSECONDS / cost).max(LEAST_STATES);
        let mut plan = Self { points: Vec::new(), all };
        // The points between two writes keep a fifth of the room.
        let reserved = (plain.len() * plan.cuts(0, false).len()).min(room / 5);
        for (points, is_telling, kept) in [(telling, true, reserved), (plain, false, 0)] {
            let each = plan.cuts(0, is_telling).len();
            let count = points.len().min((room - kept) / each);
            room -= count * each;
            plan.points.extend(spread(points).into_iter().take(count).map(|it| (it, is_telling)));
        }
        plan.points.sort_unstable();
        plan
    }

    pub fn cuts(&self, point: usize, is_telling: bool) -> Vec<Cut> {
        let whole =
            [(false, false), (true, false), (false, true)].into_iter().filter(|_| is_telling);
        let whole =
            whole.map(|(keeps_names, keeps_bytes)| Cut::PowerLoss { keeps_names, keeps_bytes });
        let count = if is_telling { 4 } else { 2 } * if self.all <= FEW_POINTS { 4 } else { 1 };
        let random = (0..count).map(|number| Cut::RandomLoss((point as u64) << 8 | number));
        [Cut::Kill].into_iter().chain(whole).chain(random).collect()
    }
}

/// What is wrong with one database of a state.
#[derive(Clone, Debug)]
pub(crate) enum Harm {
    /// In SQLite's words.
    Damaged(String),
    /// Damaged, by a known bug.
    Shrunk(String),
    /// It is sound, and no commit left it so.
    NoCommit(Rc<Content>),
    /// It is back at commit `left`, though this line promised commit `owed`.
    Lost { left: usize, owed: usize, line: String },
}

/// One database of a recording, with its commits.
pub(crate) struct Timeline {
    pub database: Database,
    pub commits: Vec<Commit>,
    images: BTreeMap<usize, u128>,
}

impl Timeline {
    pub fn of(recording: &Recording, name: &Path) -> Self {
        let database = Database::new(&recording.root, name);
        Self { database, commits: commits(recording, name), images: BTreeMap::new() }
    }

    /// The last commit that has happened at the point.
    pub fn commit_at(&self, point: usize) -> usize {
        self.commits.partition_point(|it| it.point <= point) - 1
    }

    /// The last commit that a line promises, which ends at the point. One that another thread has yet to sync is no part of that.
    fn promised_at(&self, recording: &Recording, point: usize) -> usize {
        let last = self.commit_at(point);
        let Some(place) = self.commits[last].point.checked_sub(1) else { return last };
        let (threads, events) = (&recording.threads, &recording.events);
        let mut later = (place + 1..events.len()).filter(|&it| threads[it] == threads[place]);
        let is_syncing = |next: usize| {
            next >= point && matches!(events[next], Event::Sync { .. } | Event::SyncFolder { .. })
        };
        last - usize::from(
            threads[place] != threads[point - 1] && later.next().is_some_and(is_syncing),
        )
    }

    fn find_by_rows(&mut self, state: &State, mut among: impl Iterator<Item = usize>) -> bool {
        let Ok(content) = self.database.inspect(state) else { return false };
        among.any(|commit| self.inspect(commit).is_ok_and(|it| it.differing(&content).is_empty()))
    }

    pub fn inspect(&mut self, commit: usize) -> Inspection {
        self.database.inspect(&self.commits[commit].state)
    }

    /// The last of these commits that left what the state has. Equal bytes spare reading the rows.
    fn find(
        &mut self,
        state: &State,
        among: impl Iterator<Item = usize> + Clone,
    ) -> Result<usize, Harm> {
        let content = self.database.inspect(state).map_err(Harm::Damaged)?;
        let image = self.database.image(state);
        let has_bytes = |&commit: &usize| {
            image
                == *self
                    .images
                    .entry(commit)
                    .or_insert_with(|| self.database.image(&self.commits[commit].state))
        };
        let same = among.clone().find(has_bytes);
        let has_rows = |&commit: &usize| {
            self.inspect(commit).is_ok_and(|it| it.differing(&content).is_empty())
        };
        same.or_else(|| among.clone().find(has_rows)).ok_or(Harm::NoCommit(content))
    }
}

pub(crate) struct Judge<'a> {
    recording: &'a Recording,
    policy: &'a Policy,
    pub timelines: Vec<Timeline>,
    /// Each with the point after it.
    acknowledgements: Vec<(usize, &'a str)>,
    pub allowed: BTreeMap<Allowance, u64>,
}

impl<'a> Judge<'a> {
    pub fn new(
        recording: &'a Recording,
        databases: &[impl AsRef<Path>],
        policy: &'a Policy,
    ) -> Self {
        let timelines =
            databases.iter().map(|name| Timeline::of(recording, name.as_ref())).collect();
        Self {
            recording,
            policy,
            timelines,
            acknowledgements: acknowledgements(recording),
            allowed: BTreeMap::new(),
        }
    }

    /// For each database, the commit that the state has. None if an allowance has let its damage go.
    pub fn judge(
        &mut self,
        replay: &Replay,
        crash: Crash,
        state: &State,
    ) -> Vec<Result<Option<usize>, Harm>> {
        (0..self.timelines.len()).map(|place| self.judge_one(place, replay, crash, state)).collect()
    }

    fn judge_one(
        &mut self,
        place: usize,
        replay: &Replay,
        crash: Crash,
        state: &State,
    ) -> Result<Option<usize>, Harm> {
        let timeline = &mut self.timelines[place];
        let (name, last) = (timeline.database.name.clone(), timeline.commit_at(crash.point));
        let next = (last + 1..timeline.commits.len()).take(1);
        let journal = beside(&name, JOURNAL);
        let is_journal_back =
            state.get(&journal).is_some_and(|it| Some(it.file) != replay.file(&journal));
        let left = match timeline.find(state, [last].into_iter().chain(next).chain((0..last).rev()))
        {
            Err(Harm::Damaged(words)) if is_journal_back && has_shrunk(timeline, last) => {
                return self
                    .allow(Allowance::ShrinkingCommit)
                    .then_some(None)
                    .ok_or(Harm::Shrunk(words));
            }
            found => found?,
        };
        let promises = &self.acknowledgements
            [..self.acknowledgements.partition_point(|it| it.0 <= crash.point)];
        let owed = promises.last().map_or(0, |it| timeline.promised_at(self.recording, it.0));
        // Later commits may have changed nothing, or have led back to the same content.
        if left >= owed || timeline.find_by_rows(state, owed..=last) {
            return Ok(Some(left));
        }
        let broken = promises.iter().find(|it| timeline.promised_at(self.recording, it.0) > left);
        let line = broken.map_or("", |it| it.1).to_owned();
        let is_undone =
            is_journal_back && left + 1 == owed && self.allow(Allowance::JournalReturns);
        if is_undone || crash.cut != Cut::Kill && self.allow(Allowance::LostCommits) {
            return Ok(Some(left));
        }
        Err(Harm::Lost { left, owed, line })
    }

    fn allow(&mut self, allowance: Allowance) -> bool {
        let is_granted = self.policy.grants_program(allowance);
        if is_granted {
            *self.allowed.entry(allowance).or_default() += 1;
        }
        is_granted
    }

    /// The acknowledgements that no commit of any database comes before, since the one before them.
    pub fn empty_promises(&self) -> BTreeSet<usize> {
        let commits =
            |point: usize| self.timelines.iter().map(|it| it.commit_at(point)).sum::<usize>();
        let counts = Vec::from_iter(
            [0].into_iter().chain(self.acknowledgements.iter().map(|it| commits(it.0))),
        );
        (0..self.acknowledgements.len())
            .filter(|&place| counts[place] == counts[place + 1])
            .collect()
    }
}

/// Each line, with the point after it.
pub(crate) fn acknowledgements(recording: &Recording) -> Vec<(usize, &str)> {
    let lines = recording.events.iter().zip(1..).filter_map(|(event, point)| match event {
        Event::Acknowledge { line } => Some((point, line.as_str())),
        _ => None,
    });
    lines.collect()
}

/// Whether the commit's header gives the database fewer pages than that of the one before.
fn has_shrunk(timeline: &Timeline, commit: usize) -> bool {
    let pages = |commit: &Commit| {
        let mut count = [0; 4];
        commit.state.get(&timeline.database.name).map(|it| it.bytes.read(&mut count, 28));
        u32::from_be_bytes(count)
    };
    commit > 0 && pages(&timeline.commits[commit]) < pages(&timeline.commits[commit - 1])
}
