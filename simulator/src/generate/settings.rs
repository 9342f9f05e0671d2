//! Draws a run's settings, its processes, and the kinds of fault that are fair under them.

use super::choices::Choices;
use super::focus::Focus;
use crate::case::{FaultKind, JournalMode, ProcessId, Processes, Settings, Synchronous};
use crate::feature::{Area, Feature};
use crate::sql::{FORMAT_PRAGMA, LOG_PRAGMA};
use crate::target::Capabilities;

pub(super) fn draw_settings(
    choices: &mut Choices,
    capabilities: &Capabilities,
    focus: Focus,
) -> Settings {
    let is_contended = focus.has(Area::Contention);
    // Connections meet in the log, while the rollback modes differ only under faults.
    let wal_weight = match (is_contended, focus.has(Area::Faults)) {
        (true, _) => 24,
        (false, true) => 3,
        (false, false) => 9,
    };
    let weigh = |&mode: &JournalMode| (if mode == JournalMode::Wal { wal_weight } else { 1 }, mode);
    let journal_mode =
        choices.weighted(&capabilities.journal_modes.iter().map(weigh).collect::<Vec<_>>());
    let synchronous = match journal_mode {
        JournalMode::Wal => choices.weighted(&[(3, Synchronous::Full), (2, Synchronous::Normal)]),
        _ => choices.one_of(&[Synchronous::Full, Synchronous::Extra]),
    };
    let sizes = [
        (90, 512),
        (50, 1024),
        (15, 2048),
        (30, 4096),
        (4, 8192),
        (2, 16384),
        (2, 32768),
        (4, 65536),
    ];
    // Only a synced commit is padded to a whole sector, out of reach of the next write.
    let damages_sectors = capabilities.survives_sector_damage
        && synchronous >= Synchronous::Full
        && choices.percent(if focus.has(Area::Faults) { 30 } else { 10 });
    let spills = focus.has(Area::Storage) || focus.has(Area::Transactions);
    Settings {
        page_size: choices.weighted(&sizes),
        cache_pages: choices.one_of(if spills {
            &[2, 2, 5, 10, 100]
        } else {
            &[2, 5, 10, 20, 100, 2000]
        }),
        journal_mode,
        synchronous,
        busy_timeout_ms: choices.one_of(if is_contended { &[0, 0, 1, 5] } else { &[0, 2, 10, 50] }),
        autocheckpoint_frames: choices.one_of(&[0, 1, 1, 5, 20, 100, 1000]),
        foreign_keys: choices.percent(80),
        powersafe_overwrite: !damages_sectors,
        sector_bytes: if damages_sectors { choices.one_of(&[512, 512, 2048, 4096]) } else { 512 },
        ..Settings::default()
    }
}

/// Settings that change how files and memory are used, and no result.
pub(super) fn draw_tuning(choices: &mut Choices, connections: usize) -> Vec<String> {
    let pragmas: [(usize, &[&str]); 6] = [
        (25, &["secure_delete=1", "secure_delete=fast"]),
        (30, &["journal_size_limit=0", "journal_size_limit=3000"]),
        (10, &["cache_spill=0", "cache_spill=20"]),
        (15, &["temp_store=memory"]),
        (10, &["automatic_index=0"]),
        (if connections == 1 { 50 } else { 0 }, &["locking_mode=exclusive"]),
    ];
    let draw = |(percent, forms): (usize, &[&str])| {
        choices.percent(percent).then(|| choices.one_of(forms).to_owned())
    };
    pragmas.into_iter().filter_map(draw).collect()
}

pub(super) fn draw_fault_kinds(
    choices: &mut Choices,
    settings: &Settings,
    capabilities: &Capabilities,
    banned: &[Feature],
) -> Vec<FaultKind> {
    let least_safe = if settings.journal_mode == JournalMode::Wal {
        Synchronous::Normal
    } else {
        Synchronous::Full
    };
    let is_fair = |kind: &FaultKind| match kind {
        FaultKind::LossySync => {
            capabilities.survives_lossy_sync && !settings.processes.are_several()
        }
        FaultKind::PowerLoss | FaultKind::TornWrite => settings.synchronous >= least_safe,
        FaultKind::AllocationError => !banned.contains(&Feature::AllocationFault),
        FaultKind::OpenError | FaultKind::LockError | FaultKind::MapError => {
            !banned.contains(&Feature::SystemFault)
        }
        _ => true,
    };
    let percent_on = choices.one_of(&[40, 70, 100]);
    // A write that was never synced is missed only after power loss, so few runs go without that.
    let is_on = |&kind: &FaultKind| {
        choices.percent(if kind == FaultKind::PowerLoss { percent_on.max(90) } else { percent_on })
    };
    FaultKind::ALL.iter().copied().filter(is_fair).filter(is_on).collect()
}

/// How many runs in a hundred have several processes, of those with several connections.
const SHARED_PERCENT: usize = 40;

const MOST_PROCESSES: usize = 4;

/// A target of two engines always gets both.
pub(super) fn draw_processes(
    choices: &mut Choices,
    connections: usize,
    target: &Capabilities,
) -> Processes {
    let percent = if target.is_mixed() { 100 } else { SHARED_PERCENT };
    if connections < 2 || !target.several_processes || !choices.percent(percent) {
        return Processes::default();
    }
    let count = choices.between(2, connections.min(MOST_PROCESSES));
    let mut list = Vec::from_iter((0..connections).map(|conn| match conn < count {
        true => conn as ProcessId,
        false => choices.below(count) as ProcessId,
    }));
    // Connection 0 makes the file, which any of the processes may do.
    list.swap(0, choices.below(connections));
    list.into()
}

/// One shared run in this many has a replica. It costs nearly three times as much as another.
const REPLICA_RARITY: usize = 9;

pub(super) fn asks_for_replication(pragmas: &[String]) -> bool {
    pragmas.iter().any(|it| switches_on(it))
}

fn switches_on(pragma: &str) -> bool {
    pragma.eq_ignore_ascii_case(&format!("{LOG_PRAGMA}=on"))
}

/// Decides whether the run has a replica, and gives its connections the format that they start with.
///
/// Asking for `binlog=on` gives every run one. That pragma writes, so it becomes a step.
pub(super) fn draw_replication(
    choices: &mut Choices,
    capabilities: &Capabilities,
    settings: &mut Settings,
) -> bool {
    if !capabilities.replication {
        return false;
    }
    let is_asked = settings.pragmas.extract_if(.., |it| switches_on(it)).count() > 0;
    let replicates = choices.below(REPLICA_RARITY) == 0 || is_asked;
    let format = choices.weighted(&[(2, None), (2, Some("statement")), (1, Some("row"))]);
    if let Some(format) = format.filter(|_| replicates) {
        settings.pragmas.insert(0, format!("{FORMAT_PRAGMA}={format}"));
    }
    replicates
}
