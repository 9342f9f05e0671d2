//! What a running campaign has done, and what each free job should do next.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::group::symptom;
use super::worker::{Batch, FailedSeed};
use super::{Effort, Ending, Error, Finding, SHRINK_TIME, Search, Tally, interrupt};
use crate::promise::Check;

/// Further symptoms are counted with the first of their check.
const MAX_ENTRIES: usize = 400;

/// How many symptoms of one check are shrunk.
const SHRUNK_PER_CHECK: usize = 6;

/// Several bugs can have one symptom. So its seeds are cut into lots, and one of each lot is
/// shrunk, as far as time allows. These are the sizes of all lots but the last.
const LOTS: [u64; 5] = [2, 4, 8, 16, 64];

/// While seeds are left, one case gets at most this share of a timed campaign, and the rest later.
const CASE_SHARE: f64 = 0.1;

/// While seeds are left, shrinking waits whenever it has had this share of the time.
const SHRINK_SHARE: f64 = 0.25;

pub(super) struct Ledger<'a> {
    search: &'a Search<'a>,
    began: Instant,
    /// The positions that nobody has been given: each range's end, by its start.
    undealt: BTreeMap<u64, u64>,
    /// The CPU time of the seeds so far.
    cpu: Duration,
    shrinking: Duration,
    pub tally: Tally,
    /// One for each lot of each symptom, in the order of their discovery.
    pub entries: Vec<Entry>,
    pub ending: Option<Ending>,
    pub error: Option<Error>,
}

pub(super) struct Entry {
    check: Check,
    pattern: String,
    /// How many earlier entries have the same symptom.
    lot: usize,
    stage: Stage,
    pub count: u64,
    pub suspect: Suspect,
    pub finding: Option<Finding>,
}

/// How far an entry's shrinking has got.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Waiting,
    RunningSince(Instant),
    CutShort,
    Done,
}

/// The seed that stands for a lot.
#[derive(Clone)]
pub(super) struct Suspect {
    pub smallest: FailedSeed,
    pub effort: Effort,
}

pub(super) enum Task {
    Seeds(Range<u64>),
    Shrink {
        /// The entry's.
        index: usize,
        suspect: Box<Suspect>,
        /// What to go on from, if shrinking was cut short.
        earlier: Option<Box<Finding>>,
        time: Duration,
    },
}

impl<'a> Ledger<'a> {
    pub fn new(search: &'a Search<'a>) -> Self {
        let length = search.plan.length();
        Self {
            search,
            began: Instant::now(),
            undealt: BTreeMap::from_iter((length > 0).then_some((0, length))),
            cpu: Duration::ZERO,
            shrinking: Duration::ZERO,
            tally: Tally::default(),
            entries: Vec::new(),
            ending: None,
            error: None,
        }
    }

    /// None means that this job is done: whatever work turns up later, its finder will do.
    pub fn next_task(&mut self, batch_size: u64) -> Option<Task> {
        if interrupt::is_requested() || self.ending >= Some(Ending::Interrupted) {
            self.ending =
                self.ending.max((!self.undealt.is_empty()).then_some(Ending::Interrupted));
            return None;
        }
        if self.search.time.is_some_and(|time| self.began.elapsed() >= time)
            && !self.undealt.is_empty()
        {
            self.ending.get_or_insert(Ending::TimeUp);
        }
        let has_seeds = self.ending.is_none() && !self.undealt.is_empty();
        let is_busy = self.entries.iter().any(|it| matches!(it.stage, Stage::RunningSince(_)));
        let share = self.began.elapsed().mul_f64(SHRINK_SHARE * self.search.jobs.get() as f64);
        let has_time = self.shrinking <= share;
        let is_overdue = (self.search.time)
            .is_some_and(|time| self.began.elapsed().saturating_sub(time) > time.max(SHRINK_TIME));
        let may_shrink = self.search.shrink && !is_overdue && (!has_seeds || !is_busy && has_time);
        let shrink = may_shrink.then(|| self.take_suspect(has_seeds, has_time)).flatten();
        shrink.or_else(|| has_seeds.then(|| self.deal(batch_size)).flatten())
    }

    /// Adds a batch that took `cpu`, and takes back the positions that it left.
    pub fn record(&mut self, batch: Batch, left: [Range<u64>; 2], cpu: Duration) {
        if self.ending == Some(Ending::FirstFailure) && batch.failure.is_some() {
            return;
        }
        self.undealt.extend(left.iter().filter(|it| !it.is_empty()).map(|it| (it.start, it.end)));
        self.cpu += cpu;
        self.tally += batch.tally;
        if let Some(failed) = batch.failure {
            self.note(failed);
            if self.search.fail_fast {
                self.ending = self.ending.max(Some(Ending::FirstFailure));
            }
        }
        self.search.observer.advanced(self.tally.seeds, self.tally.failed);
    }

    /// Keeps the result of a `Shrink` task.
    pub fn file(&mut self, index: usize, finding: Finding, is_cut_short: bool) {
        let entry = &mut self.entries[index];
        if let Stage::RunningSince(taken) = entry.stage {
            self.shrinking += taken.elapsed();
        }
        entry.stage = if is_cut_short { Stage::CutShort } else { Stage::Done };
        entry.finding = Some(finding);
    }

    /// The lowest positions, in smaller batches towards the end so that the jobs finish together.
    fn deal(&mut self, batch_size: u64) -> Option<Task> {
        let (start, end) = self.undealt.pop_first()?;
        let fair_share = (end - start).div_ceil(self.search.jobs.get() as u64);
        let cut = start + batch_size.min(fair_share);
        self.undealt.extend((cut < end).then_some((cut, end)));
        Some(Task::Seeds(start..cut))
    }

    fn take_suspect(&mut self, has_seeds: bool, has_time: bool) -> Option<Task> {
        let unfinished = self.entries.iter().position(|it| it.stage == Stage::CutShort);
        let index = (unfinished.filter(|_| !has_seeds))
            .or_else(|| self.next_symptom())
            .or_else(|| self.next_lot().filter(|_| has_time))?;
        let slice = self.search.time.filter(|_| has_seeds).map(|time| time.mul_f64(CASE_SHARE));
        let entry = &mut self.entries[index];
        entry.stage = Stage::RunningSince(Instant::now());
        Some(Task::Shrink {
            index,
            suspect: Box::new(entry.suspect.clone()),
            earlier: entry.finding.clone().map(Box::new),
            time: slice.map_or(SHRINK_TIME, |slice| slice.min(SHRINK_TIME)),
        })
    }

    fn waiting(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.entries.iter().enumerate().filter(|(_, entry)| entry.stage == Stage::Waiting)
    }

    /// The first lot of the most frequent symptom of the check that has had the least attention.
    fn next_symptom(&self) -> Option<usize> {
        let attention = |check| {
            let taken = self.entries.iter().filter(|it| it.lot == 0 && it.stage != Stage::Waiting);
            taken.filter(|it| it.check == check).count()
        };
        let seeds = |first: &Entry| -> u64 {
            let lots = self.entries.iter().filter(|it| it.has(first.check, &first.pattern));
            lots.map(|it| it.count).sum()
        };
        let firsts = self.waiting().filter(|(_, entry)| entry.lot == 0);
        let ranked = firsts.map(|(index, it)| (attention(it.check), Reverse(seeds(it)), index));
        ranked.min().filter(|(attention, ..)| *attention < SHRUNK_PER_CHECK).map(|it| it.2)
    }

    fn next_lot(&self) -> Option<usize> {
        let later = self.waiting().filter(|(_, entry)| entry.lot > 0);
        later.min_by_key(|(_, entry)| entry.lot).map(|(index, _)| index)
    }

    fn note(&mut self, failed: FailedSeed) {
        let (check, pattern) = (failed.failure.check, symptom(&failed.failure));
        let alike = self.entries.iter().rposition(|entry| entry.has(check, &pattern));
        let of_check = self.entries.iter().position(|entry| entry.check == check);
        let is_full = self.entries.len() >= MAX_ENTRIES;
        // In an application, another case with the same symptom is another path to the same flaw.
        let has_lots = self.search.shrink && self.search.plan.recipe.subject.is_none() && !is_full;
        let has_room = |&index: &usize| {
            let entry = &self.entries[index];
            !has_lots || LOTS.get(entry.lot).is_none_or(|&size| entry.count < size)
        };
        if let Some(index) = alike.filter(has_room).or(of_check.filter(|_| is_full)) {
            let entry = &mut self.entries[index];
            entry.count += 1;
            let smallest = &mut entry.suspect.smallest;
            if alike.is_some() && (failed.steps, failed.seed) < (smallest.steps, smallest.seed) {
                *smallest = failed;
            }
            return;
        }
        if alike.is_none() {
            self.search.observer.found(failed.seed, &failed.failure);
        }
        let effort =
            Effort { seeds_to_find: self.tally.seeds, cpu_seconds_to_find: self.cpu.as_secs_f64() };
        self.entries.push(Entry {
            check,
            pattern,
            lot: alike.map_or(0, |index| self.entries[index].lot + 1),
            stage: Stage::Waiting,
            count: 1,
            suspect: Suspect { smallest: failed, effort },
            finding: None,
        });
    }
}

impl Entry {
    fn has(&self, check: Check, pattern: &str) -> bool {
        self.check == check && self.pattern == pattern
    }
}
