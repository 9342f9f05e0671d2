//! The order in which cases count as smaller.

use std::collections::BTreeSet;

use super::parts::{self, statements};
use crate::case::{Action, Case, ConnectionId, Fault, FaultKind, Pace, Settings, Step, Timing};

/// What makes a case hard to read, weightiest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Size {
    pub steps: usize,
    faults: usize,
    overlaps: usize,
    /// Steps that are more than plain SQL.
    events: usize,
    connections: usize,
    processes: usize,
    settings: usize,
    parameters: usize,
    pub bytes: usize,
    conditions: u64,
    /// Among texts of one length, the order of the alphabet prefers lower numbers.
    text: String,
}

impl Size {
    pub fn of(case: &Case) -> Self {
        let steps = || case.steps.iter();
        let literals = || steps().flat_map(parts::parameters).map(ToString::to_string);
        let sql = statements(case).map(|(_, sql)| sql.to_owned());
        let text: String = sql.chain(literals()).collect();
        let acting = steps().filter(|step| step.action.has_connection());
        Self {
            steps: case.steps.len(),
            faults: steps().map(|step| step.faults.len()).sum(),
            overlaps: steps().filter(|step| step.timing.is_some()).count(),
            events: steps()
                .filter(|step| {
                    !matches!(step.action, Action::Sql { .. })
                        || step.cross_check
                        || step.retries > 0
                })
                .count(),
            connections: acting.map(|step| step.conn).collect::<BTreeSet<_>>().len(),
            processes: parts::processes_in_use(case).len(),
            settings: changed_setting_count(&case.settings),
            parameters: steps().map(|step| parts::parameters(step).len()).sum(),
            bytes: text.len(),
            conditions: weight(case).saturating_add(process_weight(case)),
            text,
        }
    }
}

/// A number that each merging of processes makes lower.
pub(super) fn process_weight(case: &Case) -> u64 {
    (0..=ConnectionId::MAX).map(|conn| u64::from(case.settings.processes.of(conn))).sum()
}

/// Each puts one setting back to its default. No default is less safe than another value, so
/// shrinking never turns a bug into a loss that the settings allow.
pub(super) const RESETS: &[fn(&mut Settings, Settings)] = &[
    |settings, default| settings.pragmas = default.pragmas,
    |settings, default| settings.allow_known_bugs = default.allow_known_bugs,
    |settings, default| settings.powersafe_overwrite = default.powersafe_overwrite,
    |settings, default| settings.strict_disk = default.strict_disk,
    |settings, default| settings.sector_bytes = default.sector_bytes,
    |settings, default| settings.foreign_keys = default.foreign_keys,
    |settings, default| settings.busy_timeout_ms = default.busy_timeout_ms,
    |settings, default| settings.journal_mode = default.journal_mode,
    |settings, default| settings.synchronous = default.synchronous,
    |settings, default| settings.autocheckpoint_frames = default.autocheckpoint_frames,
    |settings, default| settings.cache_pages = default.cache_pages,
    |settings, default| settings.page_size = default.page_size,
];

/// The kind that does a part of what this one does.
pub(super) fn milder(kind: FaultKind) -> Option<FaultKind> {
    match kind {
        FaultKind::TornWrite => Some(FaultKind::PowerLoss),
        FaultKind::PowerLoss => Some(FaultKind::ProcessKill),
        FaultKind::CorruptRead => Some(FaultKind::ReadError),
        FaultKind::LossySync => Some(FaultKind::SyncError),
        FaultKind::ShortWrite | FaultKind::DiskFull => Some(FaultKind::WriteError),
        _ => None,
    }
}

pub(super) fn changed_setting_count(settings: &Settings) -> usize {
    let is_changed = |reset: &&fn(&mut Settings, Settings)| {
        let mut plainer = settings.clone();
        reset(&mut plainer, Settings::default());
        plainer != *settings
    };
    RESETS.iter().filter(is_changed).count() + settings.pragmas.len()
}

/// A number that each simpler fault or timing, and numbering the connections in order, makes lower.
pub(super) fn weight(case: &Case) -> u64 {
    // A milder kind is worth more than any seed.
    const KIND: u64 = 1 << 34;
    let of_fault = |fault: &Fault| {
        let severity = std::iter::successors(milder(fault.kind), |&kind| milder(kind)).count();
        let options = [fault.until_healed, fault.file.is_some(), fault.call.is_some()];
        severity as u64 * KIND
            + options.map(u64::from).iter().sum::<u64>()
            + u64::from(fault.at)
            + u64::from(fault.seed)
    };
    let of_timing = |timing: Timing| {
        u64::from(timing.pace != Pace::Steady) + u64::from(timing.lead) + u64::from(timing.seed)
    };
    let of_action = |action: &Action| match *action {
        Action::ProcessKill => KIND,
        Action::KillOne { .. } => KIND + 1,
        Action::PowerLoss { seed, torn } => (2 + u64::from(torn)) * KIND + u64::from(seed),
        Action::Fetch { rows, .. } => rows.into(),
        _ => 0,
    };
    let of_step = |step: &Step| {
        of_action(&step.action)
            + step.timing.map_or(0, of_timing)
            + step.faults.iter().map(of_fault).sum::<u64>()
    };
    let order = (0u64..).zip(parts::connections(case));
    let disorder: u64 =
        order.map(|(place, conn)| place.abs_diff(conn.into()) + u64::from(conn)).sum();
    case.steps.iter().map(of_step).fold(disorder, u64::saturating_add)
}
