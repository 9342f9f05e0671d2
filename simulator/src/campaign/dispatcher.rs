//! What a running campaign has done, and what each free job should do next.
//!
//! A seed that fails is a *suspect*, and waits with those that fail alike. To *examine* it is to
//! shrink it until it shows to be a bug that is known already, or a new one. The symptoms take
//! turns, so a rare one never waits for a common one. When time is short, a suspect of a common
//! symptom is examined only if one more run shows that it can't be a known bug.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::time::{Duration, Instant};

use super::cores::Core;
use super::worker::{Batch, FailedSeed};
use super::{Campaign, Effort, Ending, Error, Finding, SHRINK_TIME, Tally, interrupt};

/// Further symptoms wait in one queue for each check.
const MAX_QUEUES: usize = 400;

/// How many suspects a queue holds. Further ones are only counted.
const MAX_WAITING: usize = 250;

/// This many suspects of each symptom are examined, even if that takes more than its share of time.
const ALWAYS_EXAMINED: u64 = 20;

/// And this many, if the further ones stand out.
const MOST_EXAMINED: u64 = 40;

/// Once the seeds are done, shrinking may always have had this long.
const LEAST_SHRINKING: Duration = Duration::from_secs(10);

/// Once each job has shrunk for this much more than its share, only new symptoms are examined.
const MOST_OVERTIME: Duration = Duration::from_secs(120);

/// While seeds are left, one case gets at most this share of a timed campaign, and the rest later.
const CASE_SHARE: f64 = 0.1;

/// While seeds are left, shrinking waits whenever it has had this share of the time.
const SHRINK_SHARE: f64 = 0.25;

pub(super) struct Dispatcher<'a> {
    campaign: &'a Campaign<'a>,
    began: Instant,
    /// The positions that nobody has been given: each range's end, by its start.
    undealt: BTreeMap<u64, u64>,
    /// The CPU time of the seeds so far.
    cpu: Duration,
    shrinking: Duration,
    /// How many jobs are examining a suspect.
    examining: usize,
    queues: Vec<Queue>,
    findings: Vec<Finding>,
    /// Findings whose shrinking goes on once the seeds are done.
    cut_short: Vec<Finding>,
    pub tally: Tally,
    pub ending: Option<Ending>,
    pub error: Option<Error>,
}

/// The suspects that fail alike.
struct Queue {
    symptom: Likeness,
    waiting: VecDeque<Suspect>,
    examined: u64,
    /// The shortest of those that found no room or were passed over, and their number.
    dropped: Option<(Suspect, u64)>,
}

/// The check, the symptom, and the known bug if there is one.
type Likeness = (&'static str, String, Option<String>);

/// A seed that failed.
#[derive(Clone)]
pub(super) struct Suspect {
    pub failed: FailedSeed,
    pub effort: Effort,
}

pub(super) enum Task {
    Seeds(Range<u64>),
    Examine {
        subject: Box<Subject>,
        /// The cores of the findings so far.
        known: BTreeSet<Core>,
        time: Duration,
    },
}

pub(super) enum Subject {
    Fresh(Suspect),
    /// To be examined only if it stands out. With the index of its queue.
    Doubtful(usize, Suspect),
    Resumed(Box<Finding>),
}

impl<'a> Dispatcher<'a> {
    pub fn new(campaign: &'a Campaign<'a>) -> Self {
        let length = campaign.plan.length();
        Self {
            campaign,
            began: Instant::now(),
            undealt: BTreeMap::from_iter((length > 0).then_some((0, length))),
            cpu: Duration::ZERO,
            shrinking: Duration::ZERO,
            tally: Tally::default(),
            examining: 0,
            queues: Vec::new(),
            findings: Vec::new(),
            cut_short: Vec::new(),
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
        if self.campaign.time.is_some_and(|time| self.began.elapsed() >= time)
            && !self.undealt.is_empty()
        {
            self.ending.get_or_insert(Ending::TimeUp);
        }
        let has_seeds = self.ending.is_none() && !self.undealt.is_empty();
        let is_busy = self.examining > 0;
        let has_time =
            self.shrinking <= self.share() || !has_seeds && self.shrinking <= LEAST_SHRINKING;
        let is_overdue = (self.campaign.time)
            .is_some_and(|time| self.began.elapsed().saturating_sub(time) > time.max(SHRINK_TIME));
        let may_shrink =
            self.campaign.shrink && !is_overdue && (!has_seeds || !is_busy && has_time);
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
            if self.campaign.fail_fast {
                self.ending = self.ending.max(Some(Ending::FirstFailure));
            }
        }
        self.campaign.observer.advanced(self.tally.seeds, self.tally.failed);
    }

    /// Keeps a finding that matched none before it.
    pub fn file(&mut self, finding: Finding, is_cut_short: bool, took: Duration) {
        self.end_examination(took);
        if is_cut_short { &mut self.cut_short } else { &mut self.findings }.push(finding);
    }

    /// Counts a seed that came down to a core of an earlier finding.
    pub fn count_in(&mut self, seed: Finding, took: Duration) {
        self.end_examination(took);
        let bug = self.findings.iter_mut().find(|bug| !bug.cores.is_disjoint(&seed.cores));
        bug.expect("a finding stays once its cores are known").absorb(seed);
    }

    /// Takes back a doubtful suspect that didn't stand out.
    pub fn pass_over(&mut self, queue: usize, suspect: Suspect, took: Duration) {
        self.end_examination(took);
        self.queues[queue].examined -= 1;
        self.queues[queue].drop_suspect(suspect);
    }

    /// The findings that have been saved.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        self.findings.drain(..).chain(self.cut_short.drain(..)).collect()
    }

    /// For each symptom, the shortest of the suspects that were never examined, and their number.
    pub fn take_unexamined(&mut self) -> Vec<(Suspect, u64)> {
        let unexamined = |mut queue: Queue| {
            std::mem::take(&mut queue.waiting).into_iter().for_each(|it| queue.drop_suspect(it));
            queue.dropped
        };
        self.queues.drain(..).filter_map(unexamined).collect()
    }

    /// The time that shrinking may have had by now, over all jobs.
    fn share(&self) -> Duration {
        self.began.elapsed().mul_f64(SHRINK_SHARE * self.campaign.jobs.get() as f64)
    }

    fn end_examination(&mut self, took: Duration) {
        self.shrinking += took;
        self.examining -= 1;
    }

    /// The lowest positions, in smaller batches towards the end so that the jobs finish together.
    fn deal(&mut self, batch_size: u64) -> Option<Task> {
        let (start, end) = self.undealt.pop_first()?;
        let fair_share = (end - start).div_ceil(self.campaign.jobs.get() as u64);
        let cut = start + batch_size.min(fair_share);
        self.undealt.extend((cut < end).then_some((cut, end)));
        Some(Task::Seeds(start..cut))
    }

    fn take_suspect(&mut self, has_seeds: bool, has_time: bool) -> Option<Task> {
        let resumed = if has_seeds { None } else { self.cut_short.pop() };
        let subject = match resumed {
            Some(finding) => Subject::Resumed(Box::new(finding)),
            None => {
                let overtime = MOST_OVERTIME.mul_f64(self.campaign.jobs.get() as f64);
                let most = if self.shrinking > self.share() + overtime { 1 } else { MOST_EXAMINED };
                let is_due =
                    |it: &Queue| !it.waiting.is_empty() && (has_time || it.examined < most);
                let due = self.queues.iter_mut().enumerate().filter(|(_, queue)| is_due(queue));
                let (index, queue) = due.min_by_key(|(_, queue)| queue.examined)?;
                if has_time || queue.examined < ALWAYS_EXAMINED {
                    Subject::Fresh(queue.next()?)
                } else {
                    Subject::Doubtful(index, queue.next()?)
                }
            }
        };
        let slice = self.campaign.time.filter(|_| has_seeds).map(|time| time.mul_f64(CASE_SHARE));
        self.examining += 1;
        Some(Task::Examine {
            subject: Box::new(subject),
            known: self.findings.iter().flat_map(|it| it.cores.iter().cloned()).collect(),
            time: slice.map_or(SHRINK_TIME, |slice| slice.min(SHRINK_TIME)),
        })
    }

    fn note(&mut self, failed: FailedSeed) {
        let failure = &failed.failure;
        let known_bug = failure.known_bug.as_ref().map(|bug| bug.name.clone());
        let mut likeness = (failure.check.name(), failure.symptom.clone(), known_bug);
        if self.queues.len() >= MAX_QUEUES && self.queues.iter().all(|it| it.symptom != likeness) {
            likeness.1.clear();
        }
        let index = self.queues.iter().position(|it| it.symptom == likeness).unwrap_or_else(|| {
            self.campaign.observer.found(failed.seed, failure);
            let waiting = VecDeque::new();
            self.queues.push(Queue { symptom: likeness, waiting, examined: 0, dropped: None });
            self.queues.len() - 1
        });
        let effort =
            Effort { seeds_to_find: self.tally.seeds, cpu_seconds_to_find: self.cpu.as_secs_f64() };
        let (queue, suspect) = (&mut self.queues[index], Suspect { failed, effort });
        if queue.waiting.len() < MAX_WAITING {
            queue.waiting.push_back(suspect);
        } else {
            queue.drop_suspect(suspect);
        }
    }
}

impl Queue {
    /// First the shortest, for a quick report. Then the oldest, as a rare bug may need a long case.
    fn next(&mut self) -> Option<Suspect> {
        let shortest = (0..self.waiting.len()).min_by_key(|&index| self.waiting[index].size());
        self.examined += 1;
        self.waiting.remove(shortest.filter(|_| self.examined == 1).unwrap_or(0))
    }

    fn drop_suspect(&mut self, suspect: Suspect) {
        self.dropped = Some(match self.dropped.take() {
            None => (suspect, 1),
            Some((other, count)) => {
                let efforts = [suspect.effort, other.effort].into_iter();
                let effort = efforts.min_by_key(|it| it.seeds_to_find).unwrap_or_default();
                let shorter = if suspect.size() < other.size() { suspect } else { other };
                (Suspect { effort, ..shorter }, count + 1)
            }
        });
    }
}

impl Suspect {
    fn size(&self) -> (usize, u64) {
        (self.failed.steps, self.failed.seed)
    }
}
