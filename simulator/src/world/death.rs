//! How processes end: one by a kill, or all of them at once.
//!
//! A crash only marks its victims dead. From then on every call fails without effect, and their
//! tasks run out by themselves, as a paused C function can't be dropped. No living task runs
//! meanwhile, and what the dead write to shared memory is undone afterwards. So to a survivor, the
//! process has vanished between two of its calls.

use super::{Dice, Tearing, World};
use crate::case::{Fault, FaultKind, ProcessId};
use crate::lock_bytes::{RESERVED, SHARED, WAL_CHECKPOINT, WAL_IN_USE, WAL_RECOVERY};

/// A crash whose tasks haven't run out yet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Death {
    /// The crash, or none if the harness ended the run.
    pub fault: Option<Fault>,
    pub step: Option<usize>,
    /// The one process that died, unless all did.
    pub victim: Option<ProcessId>,
}

/// Work on the files that a process's locks show it to be in the middle of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Upkeep {
    /// Building the WAL's index, or playing a hot journal back.
    Recovery,
    Checkpoint,
}

impl World {
    /// Ends every process. A crash that came first keeps its cause.
    pub fn kill(&mut self, fault: Option<Fault>, step: Option<usize>) {
        self.die(Death { fault, step, victim: None }).victim = None;
    }

    pub fn kill_one(&mut self, process: ProcessId, step: Option<usize>) {
        let fault = Some(Fault::new(FaultKind::ProcessKill, 1));
        self.die(Death { fault, step, victim: self.is_shared().then_some(process) });
    }

    fn die(&mut self, death: Death) -> &mut Death {
        if self.death.is_none() && death.fault.is_some() {
            self.mappings.save();
        }
        self.death.get_or_insert(death)
    }

    pub fn upkeep_of(&self, process: ProcessId) -> Option<Upkeep> {
        let holds = |range| self.open_files.excludes_others(process, &range);
        let has_journal = || self.disk.names().any(|name| name.ends_with("-journal"));
        let rolls_back = holds(SHARED) && !holds(RESERVED) && has_journal();
        if holds(WAL_RECOVERY) || holds(WAL_IN_USE) || rolls_back && !holds(WAL_CHECKPOINT) {
            Some(Upkeep::Recovery)
        } else {
            holds(WAL_CHECKPOINT).then_some(Upkeep::Checkpoint)
        }
    }

    /// Once the tasks of a lone victim have run out: lets the other processes go on.
    pub fn reap(&mut self, process: ProcessId) {
        self.death = None;
        self.mappings.restore();
        self.open_files.close_all_of(process);
        self.count(FaultKind::ProcessKill);
    }

    /// Once all tasks have run out: applies the death's effect on the disk, and readies the world
    /// for new processes.
    pub fn reboot(&mut self) {
        self.mappings.restore();
        if let Some(Death { fault: Some(fault), .. }) = self.death.take() {
            if fault.kind == FaultKind::ProcessKill {
                self.count(fault.kind);
            } else {
                self.lose_power(fault);
            }
        }
        self.open_files = Default::default();
        self.heal();
    }

    fn lose_power(&mut self, fault: Fault) {
        let tearing = match (fault.kind, self.fragile_sector_bytes) {
            (FaultKind::TornWrite, None) => Tearing::WithinWrite,
            (FaultKind::TornWrite, Some(bytes)) => Tearing::WithinSector(bytes),
            _ => Tearing::None,
        };
        self.count(FaultKind::PowerLoss);
        if self.disk.lose_power(&mut Dice::new(fault.seed.into()), tearing) {
            self.count(FaultKind::TornWrite);
        }
    }
}
