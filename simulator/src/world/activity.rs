//! What one connection is doing now: its step's pace and faults, and what its calls have done.

use std::time::Duration;

use super::dice::Dice;
use super::{Moment, Request};
use crate::case::{Call, Fault, FaultKind, Pace, Timing};

#[derive(Debug, Default)]
pub(crate) struct Activity {
    pub step: Option<usize>,
    /// The wall clock during this step, in Unix seconds.
    pub clock: i64,
    /// The tick at which its next call is due.
    pub due: u64,
    pub sleeping: bool,
    /// While the harness probes, no fault applies.
    pub shielded: bool,
    /// The target is where its allocations may fail.
    pub is_allocating: bool,
    /// Of the current operation.
    pub effects: Effects,
    pace: Pace,
    dice: Dice,
    /// For [`Pace::Stall`] and [`Pace::Pause`]: how many calls pass before the pause.
    calls_to_stall: Option<usize>,
    /// The faults that haven't fired. Each one's `at` counts down.
    armed: Vec<Fault>,
}

/// What an operation's calls did.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Effects {
    pub calls: u64,
    pub faulted: bool,
    pub wrote: bool,
    pub logged_at: Option<Moment>,
    pub waits: Waits,
    pub marks: Marks,
}

/// How an operation fared with the locks that it asked the host for.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(crate) struct Waits {
    /// When another handle's lock was last in its way.
    pub refused_at: Option<Moment>,
    pub slept: Duration,
    /// When its last sleep began.
    pub slept_at: Option<Moment>,
}

/// Rare things that an operation did to the files, by which a known bug is told.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(crate) struct Marks {
    pub read_failed: bool,
    pub read_corrupt: bool,
    pub allocation_failed: bool,
    /// It wrote the WAL's header.
    pub restarted_wal: bool,
    pub removed_journal: bool,
    /// It made the database file shorter after it had removed the journal.
    pub shrank_after_commit: bool,
}

impl Activity {
    pub fn new(
        step: Option<usize>,
        clock: i64,
        timing: Option<Timing>,
        faults: Vec<Fault>,
    ) -> Self {
        let (pace, seed) = timing.map_or((Pace::Steady, 0), |timing| (timing.pace, timing.seed));
        let mut dice = Dice::new(seed.into());
        let reach = 8 << dice.below(4);
        let calls_to_stall = match pace {
            Pace::Pause(_) => timing.map(|timing| timing.lead as usize),
            _ => Some(dice.below(reach)),
        };
        Self { step, clock, pace, dice, calls_to_stall, armed: faults, ..Self::default() }
    }

    /// How many ticks pass before the next call takes effect.
    pub(super) fn delay(&mut self) -> u64 {
        let extra = match self.pace {
            Pace::Steady => 0,
            // Geometric delays have no memory, so every waiting connection is as likely to go next.
            Pace::Jitter => {
                (self.dice.next() | self.dice.next() | 1 << 63).trailing_ones() as usize
            }
            Pace::Stutter if self.dice.below(8) == 0 => {
                let reach = 4 << self.dice.below(7);
                self.dice.below(reach)
            }
            Pace::Stutter => 0,
            Pace::Stall | Pace::Pause(_) => {
                let now = self.calls_to_stall == Some(0);
                self.calls_to_stall = self.calls_to_stall.and_then(|calls| calls.checked_sub(1));
                match self.pace {
                    _ if !now => 0,
                    Pace::Pause(ticks) => ticks as usize,
                    _ => 30 + self.dice.below(400),
                }
            }
        };
        1 + extra as u64
    }

    /// Counts a call against each armed fault, and returns the one whose turn has come.
    pub(super) fn fault_at(&mut self, request: &Request) -> Option<Fault> {
        self.count_down(|fault| {
            request.can_meet(fault) && fault.call.is_none_or(|only| only == request.call)
        })
    }

    /// The first fault that waits for a [`Call::Return`].
    pub(super) fn fault_for_return(&self) -> Option<Fault> {
        self.armed.iter().copied().find(|fault| fault.call == Some(Call::Return))
    }

    pub(super) fn fails_allocation(&mut self) -> bool {
        let may_fail = self.is_allocating && !self.shielded;
        let fails =
            may_fail && self.count_down(|it| it.kind == FaultKind::AllocationError).is_some();
        self.effects.faulted |= fails;
        self.effects.marks.allocation_failed |= fails;
        fails
    }

    fn count_down(&mut self, is_aimed: impl Fn(&Fault) -> bool) -> Option<Fault> {
        let mut due = None;
        self.armed.retain_mut(|fault| {
            let aimed = is_aimed(fault);
            if aimed {
                fault.at = fault.at.saturating_sub(1);
            }
            let fires = aimed && fault.at == 0 && due.is_none();
            if fires {
                due = Some(*fault);
            }
            !fires
        });
        due
    }
}
