//! Which crashes and errors a migration is to meet, and in which order.
//!
//! A kill after each commit comes first, as that shows any migration that isn't atomic. Then come the
//! points beside a sync, a truncation or a removal, and last those between two writes.

use std::hash::Hasher;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::undisturbed::Undisturbed;
use crate::case::{Action, Call, Case, Fault, FaultKind, Step};
use crate::recording::replay::{Cut, State};
use crate::recording::sample::{by_turns, spread};
use crate::recording::tap::Site;
use crate::target::Capabilities;

/// About what a state costs, and each byte of a journal or WAL that it has to recover from.
const STATE_NANOSECONDS: u64 = 400_000;
const BYTE_NANOSECONDS: u64 = 2;
const PLAN_NANOSECONDS: u64 = 20_000_000_000;
const LEAST_STATES: u64 = 40;
const MOST_STATES: u64 = 3000;

/// So many states are put in the order of their points, which spares going back in the recording.
const SORTED_STATES: usize = 64;

/// The steps of a trial's case: the migration, the close, and what follows that.
const AFTER_THE_CLOSE: u8 = 2;

/// A power loss with one of the highest seeds takes all or none of the names, and of the bytes.
const WHOLE_LOSSES: [(u32, Cut); 3] = [
    (u32::MAX, Cut::PowerLoss { keeps_names: false, keeps_bytes: true }),
    (u32::MAX - 1, Cut::PowerLoss { keeps_names: true, keeps_bytes: false }),
    (u32::MAX - 2, Cut::PowerLoss { keeps_names: false, keeps_bytes: false }),
];

/// A migration with one fault, or with none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trial {
    /// For a crash, where the undisturbed recording is cut off.
    pub point: Option<usize>,
    step: u8,
    pub fault: Option<Fault>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub crashes: Vec<Trial>,
    /// Each takes a run, so it is for the caller to say how many of them are made.
    pub errors: Vec<Trial>,
    /// How many there are to choose from.
    pub points: u64,
    pub all_errors: u64,
    pub io_calls: u64,
    /// Of the undisturbed run.
    pub time: Duration,
    /// Equal for runs that write the same.
    pub digest: u64,
}

pub(super) fn cut_of(crash: Fault) -> Cut {
    let whole = WHOLE_LOSSES.iter().find(|it| it.0 == crash.seed).map(|it| it.1);
    match crash.kind {
        FaultKind::PowerLoss => whole.unwrap_or(Cut::RandomLoss(crash.seed.into())),
        FaultKind::TornWrite => Cut::TornLoss(crash.seed.into()),
        _ => Cut::Kill,
    }
}

impl Trial {
    /// `calm` is the migration's step alone.
    pub fn case(&self, calm: &Case) -> Case {
        let mut steps = calm.steps.clone();
        let crash = |fault: Fault| match fault.kind {
            FaultKind::ProcessKill => Step::new(0, Action::ProcessKill),
            kind => {
                let torn = kind == FaultKind::TornWrite;
                Step::new(0, Action::PowerLoss { seed: fault.seed, torn })
            }
        };
        if let Some(fault) = self.fault {
            // What such a sync dropped stays readable until the power goes.
            let is_lossy = fault.kind == FaultKind::LossySync;
            steps.extend((self.step > 0 || is_lossy).then(|| Step::new(0, Action::Reopen)));
            steps.get_mut(usize::from(self.step)).into_iter().for_each(|it| it.faults.push(fault));
            steps.extend((self.step == AFTER_THE_CLOSE || is_lossy).then(|| crash(fault)));
        }
        Case::new(calm.settings.clone(), steps)
    }

    fn at(Site { step, call, at }: Site, kind: FaultKind, seed: u32) -> Self {
        let fault = Some(Fault { call: Some(call), seed, ..Fault::new(kind, at) });
        Self { point: None, step, fault }
    }
}

impl Plan {
    pub(super) fn of(undisturbed: &Undisturbed, target: &Capabilities, most_errors: usize) -> Self {
        let run = &undisturbed.run;
        let calls = run.recorded.last_calls.iter().filter(|it| Call::OF_DISK.contains(&it.call));
        let (errors, all_errors) = errors(calls.clone().copied(), target, most_errors);
        let mut hasher = Xxh3Default::new();
        let states = undisturbed.timelines.iter().flat_map(|it| &it.commits).map(|it| &it.state);
        states.flat_map(State::values).for_each(|file| hasher.write_u128(file.bytes.hash()));
        hasher.write_u64(run.recorded.recording.hash());
        Self {
            crashes: crashes(undisturbed),
            errors,
            points: run.recorded.points,
            all_errors,
            io_calls: calls.map(|it| u64::from(it.at)).sum(),
            time: undisturbed.time,
            digest: hasher.finish(),
        }
    }
}

fn crashes(undisturbed: &Undisturbed) -> Vec<Trial> {
    let (recorded, cost) = (&undisturbed.run.recorded, &undisturbed.run.cost);
    let (events, sites) = (&recorded.recording.events, &recorded.sites);
    let points = Vec::from_iter((0..=events.len()).filter(|&it| sites.get(it) != Some(&None)));
    let crash = |point: usize, kind, seed| match sites.get(point).copied().flatten() {
        Some(site) => Trial { point: Some(point), ..Trial::at(site, kind, seed) },
        None => {
            let fault = Some(Fault { seed, ..Fault::new(kind, 1) });
            Trial { point: Some(point), step: AFTER_THE_CLOSE, fault }
        }
    };
    let kill = |point| crash(point, FaultKind::ProcessKill, 0);
    let whole = |point, which: usize| crash(point, FaultKind::PowerLoss, WHOLE_LOSSES[which].0);
    let random = |point: usize, kind, round: u32| crash(point, kind, (point as u32) << 3 | round);

    let commits = undisturbed.timelines.iter().flat_map(|it| &it.commits[1..]);
    let first_after = |point| points[points.partition_point(|&it| it < point)];
    let mut settled = Vec::from_iter(commits.map(|it| first_after(it.point)).chain([events.len()]));
    settled.sort_unstable();
    settled.dedup();
    let mut trials = Vec::from_iter(settled.iter().map(|&it| kill(it)));
    trials.extend(settled.iter().map(|&it| whole(it, 0)));

    let room = PLAN_NANOSECONDS / (STATE_NANOSECONDS + BYTE_NANOSECONDS * cost.logged_bytes);
    let room = room.clamp(LEAST_STATES, MOST_STATES) as usize;
    let (telling, plain): (Vec<_>, Vec<_>) =
        points.iter().partition(|&&it| recorded.recording.is_telling(it));
    let kind =
        |point: usize| [point.wrapping_sub(1), point].map(|it| events.get(it).map(|it| it.rank()));
    let telling = by_turns(telling.into_iter().map(|it| (kind(it), it)));
    let plain = spread(plain);
    use FaultKind::{PowerLoss, TornWrite};
    let likely = telling.iter().flat_map(|&point| {
        let is_new = settled.binary_search(&point).is_err();
        let first = [kill(point), whole(point, 0)].into_iter().filter(move |_| is_new);
        first.chain([whole(point, 1), random(point, PowerLoss, 0), random(point, TornWrite, 1)])
    });
    let between = plain.iter().flat_map(|&it| [kill(it), random(it, PowerLoss, 0)]);
    let further = telling.iter().map(|&it| whole(it, 2)).chain((2..6).flat_map(|round| {
        let kind = if round == 2 { TornWrite } else { PowerLoss };
        telling.iter().chain(&plain).map(move |&it| random(it, kind, round))
    }));
    // The points between two writes keep a quarter of the room.
    let reserved = (2 * plain.len()).min(room / 4);
    let mut rest =
        Vec::from_iter(likely.take(room - reserved).chain(between).chain(further).take(room));
    rest.chunks_mut(SORTED_STATES).for_each(|chunk| chunk.sort_by_key(|it| it.point));
    trials.extend(rest);
    trials
}

/// Any first part of them has every kind of error, early and late. Also gives how many there are in all.
fn errors(
    last_calls: impl Iterator<Item = Site>,
    target: &Capabilities,
    most: usize,
) -> (Vec<Trial>, u64) {
    let (mut kinds, mut all) = (Vec::new(), 0);
    for last in last_calls {
        for (kind, until_healed) in FaultKind::errors_at(last.call, target.survives_lossy_sync) {
            let (count, calls) = (u64::from(last.at).min(most as u64), u64::from(last.at));
            let numbers = (1..=count).map(|it| (it * calls / count) as u32);
            let mut numbers = spread(numbers.rev());
            let turn = kinds.len() % numbers.len().clamp(1, 5);
            numbers.rotate_left(turn);
            kinds.push(Vec::from_iter(numbers.into_iter().map(|at| {
                let mut trial = Trial::at(Site { at, ..last }, kind, at);
                trial.fault.iter_mut().for_each(|fault| fault.until_healed = until_healed);
                trial
            })));
            all += calls;
        }
    }
    kinds.sort_by_key(|trials| trials.first().and_then(|it| it.fault).map(|it| it.until_healed));
    let turns = 0..kinds.iter().map(Vec::len).max().unwrap_or(0);
    let trials = turns.flat_map(|turn| kinds.iter().filter_map(move |trials| trials.get(turn)));
    (trials.copied().take(most).collect(), all)
}
