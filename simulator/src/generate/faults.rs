//! Faults for a step.

use super::choices::Choices;
use super::guess::Traffic;
use super::profile::Profile;
use crate::case::{Action, Call, Fault, FaultKind, FileRole, JournalMode, Step};
use crate::feature::Feature;

pub(super) fn faults(choices: &mut Choices, profile: &Profile, traffic: Traffic) -> Vec<Fault> {
    if profile.is_solo {
        let fails = traffic != Traffic::None
            && profile.has(Feature::LowMemory)
            && profile.fault_kinds.contains(&FaultKind::AllocationError);
        return Vec::from_iter((fails && choices.percent(50)).then(|| allocation_error(choices)));
    }
    let (error_percent, crash_percent) = match traffic {
        Traffic::None => return Vec::new(),
        Traffic::Reads => (2, 0),
        Traffic::Spills => (4, 1),
        Traffic::Commits => (10, 2),
        Traffic::Checkpoints => (15, 8),
        Traffic::Recovers => (20, 10),
    };
    let mut faults = Vec::new();
    if choices.percent(profile.share(Feature::IoFault, error_percent)) {
        faults.extend(error(choices, profile, traffic));
        // A second fault hits the clean-up after the first.
        if choices.percent(15) {
            faults.extend(error(choices, profile, traffic));
        }
    }
    let after_error = if faults.is_empty() { 1 } else { 3 };
    if choices.percent(profile.share(Feature::Crash, crash_percent * after_error).min(50)) {
        faults.extend(crash(choices, profile, traffic));
    } else if profile.kill_rate > 0 {
        faults.extend(kill_beside_survivors(choices, profile, traffic));
    }
    faults
}

fn error(choices: &mut Choices, profile: &Profile, traffic: Traffic) -> Option<Fault> {
    use FaultKind::*;
    let weigh = |&kind: &FaultKind| {
        let weight = match (kind, traffic) {
            (ProcessKill | PowerLoss | TornWrite, _) => 0,
            (ReadError, _) | (OpenError | MapError, Traffic::Recovers) => 4,
            (CorruptRead | OpenError | LockError, _) => 1,
            (AllocationError, _) => 6,
            (MapError, _) | (_, Traffic::Reads) | (SyncError | LossySync, Traffic::Spills) => 0,
            (TruncateError, Traffic::Spills | Traffic::Commits) => 0,
            // Only runs with one process can have it.
            (LossySync, _) => 8,
            _ => 4,
        };
        (weight, kind)
    };
    let kinds = Vec::from_iter(profile.fault_kinds.iter().map(weigh).filter(|it| it.0 > 0));
    let kind = (!kinds.is_empty()).then(|| choices.weighted(&kinds))?;
    if kind == AllocationError {
        return Some(allocation_error(choices));
    }
    let calls = [Call::Read, Call::Write, Call::Sync, Call::Inspect, Call::Lock, Call::Map];
    let call = calls.into_iter().find(|call| kind.can_hit(*call)).unwrap_or(Call::Truncate);
    let seed = if kind == FaultKind::ShortWrite { choices.small_seed() } else { 0 };
    let until_healed = kind != FaultKind::DiskFull && choices.percent(15);
    Some(Fault { until_healed, seed, ..aim(choices, profile, kind, Some(call), traffic) })
}

/// Compiling a statement takes from ten allocations to a thousand, and running it some more.
pub(super) fn allocation_error(choices: &mut Choices) -> Fault {
    let most = choices.one_of(&[20, 60, 60, 200, 600]);
    Fault::new(FaultKind::AllocationError, choices.between(1, most) as u32)
}

fn crash(choices: &mut Choices, profile: &Profile, traffic: Traffic) -> Option<Fault> {
    let kind = crash_kind(choices, profile)?;
    let truncation = if traffic == Traffic::Checkpoints { 2 } else { 0 };
    let call = choices.weighted(&[
        (3, Some(Call::Write)),
        (4, Some(Call::Sync)),
        (truncation, Some(Call::Truncate)),
        (3, None),
    ]);
    let seed = if kind == FaultKind::ProcessKill { 0 } else { choices.small_seed() };
    Some(Fault { call, seed, ..aim(choices, profile, kind, call, traffic) })
}

/// Picks which of the step's calls of this kind is hit. Steps make few syncs, and many calls in all.
fn aim(
    choices: &mut Choices,
    profile: &Profile,
    kind: FaultKind,
    call: Option<Call>,
    traffic: Traffic,
) -> Fault {
    let is_wal = profile.settings.journal_mode == JournalMode::Wal;
    let at = match call {
        // Making a file, or rolling a journal back, comes on top of the step's own commit.
        Some(Call::Sync) if traffic == Traffic::Recovers => choices.magnitude(8),
        // One sync commits to a WAL. More come only with a new header or a checkpoint.
        Some(Call::Sync) if traffic == Traffic::Commits && is_wal => {
            choices.weighted(&[(12, 1), (3, 2), (1, 3)])
        }
        Some(Call::Sync) => choices.weighted(&[(10, 1), (6, 2), (3, 3), (1, 4), (1, 5)]),
        Some(Call::Read | Call::Write) => {
            let most = choices.one_of(&[1, 4, 24]);
            choices.magnitude(most)
        }
        Some(Call::Inspect | Call::Lock) => choices.magnitude(8),
        Some(_) => 1,
        None => choices.magnitude(32) + choices.below(12),
    };
    let is_aimed =
        traffic == Traffic::Checkpoints && call.is_some() && at == 1 && choices.percent(40);
    Fault {
        file: is_aimed.then(|| choices.one_of(&[FileRole::Database, FileRole::Wal])),
        ..Fault::new(kind, at as u32)
    }
}

fn crash_kind(choices: &mut Choices, profile: &Profile) -> Option<FaultKind> {
    choices.any_of(profile.fault_kinds.iter().copied().filter(|kind| kind.is_crash()))
}

/// Power loss for a step whose success promises that the commits so far are on the disk. It strikes
/// only if something isn't, which for a sound target is a rival's write or a failed one.
pub(super) fn loss_if_unsynced(choices: &mut Choices, profile: &Profile) -> Option<Fault> {
    // A checkpoint may leave the database unsynced, as long as the WAL has its pages.
    let file = (profile.settings.journal_mode == JournalMode::Wal).then_some(FileRole::Wal);
    let may_strike =
        profile.allows(Feature::Crash) && profile.fault_kinds.contains(&FaultKind::PowerLoss);
    (may_strike && !profile.is_solo).then(|| Fault {
        call: Some(Call::Return),
        file,
        seed: choices.small_seed(),
        ..Fault::new(FaultKind::PowerLoss, 1)
    })
}

/// Whether a step has a fault other than that one, which seldom strikes.
pub(super) fn has_fault(step: &Step) -> bool {
    step.faults.iter().any(|fault| fault.call != Some(Call::Return))
}

/// A crash as a step of its own.
pub(super) fn crash_event(choices: &mut Choices, profile: &Profile) -> Action {
    // Between two steps a kill leaves every write in place, so it has less to show.
    let kind = crash_kind(choices, profile).filter(|it| *it != FaultKind::ProcessKill);
    match kind.or_else(|| crash_kind(choices, profile)) {
        Some(FaultKind::ProcessKill) | None => Action::ProcessKill,
        Some(kind) => {
            Action::PowerLoss { seed: choices.small_seed(), torn: kind == FaultKind::TornWrite }
        }
    }
}

/// Beside a survivor, a kill matters at every call and not only at those that reach the disk:
/// locks and shared memory are left half changed.
fn kill_beside_survivors(
    choices: &mut Choices,
    profile: &Profile,
    traffic: Traffic,
) -> Option<Fault> {
    let weight = match traffic {
        Traffic::None => 0,
        Traffic::Reads | Traffic::Spills => 1,
        Traffic::Commits => 4,
        Traffic::Checkpoints => 8,
        Traffic::Recovers => 12,
    };
    if !choices.percent(weight * profile.kill_rate) {
        return None;
    }
    // Each with about as many calls of the kind as a small step makes.
    let (call, most) = choices.weighted(&match traffic {
        Traffic::Reads => [(2, (Some(Call::Barrier), 3)), (2, (Some(Call::Lock), 4)), ANY, ANY],
        Traffic::Recovers => {
            [(2, (Some(Call::Read), 12)), (2, (Some(Call::Lock), 24)), ANY, BARRIER]
        }
        _ => [(3, (Some(Call::Write), 8)), (2, (Some(Call::Sync), 2)), ANY, BARRIER],
    });
    let at = choices.between(1, most) as u32;
    Some(Fault { call, ..Fault::new(FaultKind::ProcessKill, at) })
}

const ANY: (usize, (Option<Call>, usize)) = (2, (None, 32));

const BARRIER: (usize, (Option<Call>, usize)) = (4, (Some(Call::Barrier), 8));
