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
use super::pages::page_count;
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

/// The last commit, the next and the one before are compared with a state page by page.
const NEAREST_COMMITS: usize = 3;

/// The points to try, in their order.
pub(crate) struct Plan {
    /// Each with whether it is beside a sync, a truncation, a change of names or an acknowledgement.
    pub points: Vec<(usize, bool)>,
    /// Of how many.
    pub all: usize,
}

impl Plan {
    pub fn of(recording: &Recording) -> Self {
        let all = recording.events.len() + 1;
        let (telling, plain): (Vec<_>, Vec<_>) =
            (0..all).partition(|&point| recording.is_telling(point));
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
    /// A state that has a commit's bytes is sound, without a look at that commit.
    pub trusts_commits: bool,
}

impl Timeline {
    pub fn of(recording: &Recording, name: &Path) -> Self {
        let database = Database::new(&recording.root, name);
        Self { database, commits: commits(recording, name), trusts_commits: false }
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

    /// The first of these commits that has the state's content.
    fn find_by_rows(
        &mut self,
        state: &State,
        mut among: impl Iterator<Item = usize>,
    ) -> Option<usize> {
        among.find(|&commit| self.database.holds_the_same(state, &self.commits[commit].state))
    }

    fn find_by_bytes(
        &mut self,
        state: &State,
        among: impl Iterator<Item = usize> + Clone,
    ) -> Option<usize> {
        let (database, commits) = (&mut self.database, &self.commits);
        let (image, mut nearest) = (database.image(state), among.clone().take(NEAREST_COMMITS));
        (nearest.clone().find(|&it| database.image(&commits[it].state) == image))
            .or_else(|| nearest.find(|&it| database.has_pages_of(state, &commits[it].state)))
            .or_else(|| { among }.find(|&it| database.image(&commits[it].state) == image))
    }

    pub fn image(&mut self, commit: usize) -> u128 {
        self.database.image(&self.commits[commit].state)
    }

    pub fn hold_the_same(&mut self, one: usize, other: usize) -> bool {
        one == other
            || self.database.holds_the_same(&self.commits[one].state, &self.commits[other].state)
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
        let same = self.find_by_bytes(state, among.clone());
        if let Some(commit) = same.filter(|_| self.trusts_commits) {
            return Ok(commit);
        }
        let content = self.database.inspect(state).map_err(Harm::Damaged)?;
        same.or_else(|| self.find_by_rows(state, among)).ok_or(Harm::NoCommit(content))
    }
}

pub(crate) struct Judge<'a> {
    recording: &'a Recording,
    policy: &'a Policy,
    pub timelines: &'a mut [Timeline],
    /// Each with the point after it.
    acknowledgements: Vec<(usize, &'a str)>,
    pub allowed: BTreeMap<Allowance, u64>,
}

impl<'a> Judge<'a> {
    pub fn new(
        recording: &'a Recording,
        timelines: &'a mut [Timeline],
        policy: &'a Policy,
    ) -> Self {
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
            Err(Harm::Damaged(words))
                if is_journal_back && (last..=last + 1).any(|it| has_shrunk(timeline, it)) =>
            {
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
        if left >= owed || timeline.find_by_rows(state, owed..=last).is_some() {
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
    let pages = |commit: usize| {
        Some(page_count(&timeline.commits.get(commit)?.state.get(&timeline.database.name)?.bytes))
    };
    commit > 0 && pages(commit).zip(pages(commit - 1)).is_some_and(|(now, then)| now < then)
}
