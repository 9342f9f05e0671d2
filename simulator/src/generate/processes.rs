//! Puts connections into processes, and kills one of them while the others go on.

use super::choices::Choices;
use super::faults::Traffic;
use super::guess::Guess;
use super::profile::Profile;
use super::workload::Workload;
use crate::case::{Action, Call, ConnectionId, Fault, FaultKind, ProcessId, Processes, Step};
use crate::target::Capabilities;

/// How many runs in a hundred have several processes, of those with several connections.
const SHARED_PERCENT: usize = 40;

const MOST_PROCESSES: usize = 4;

/// A target of two engines always gets both.
pub(super) fn draw(choices: &mut Choices, connections: usize, target: &Capabilities) -> Processes {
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

/// Beside a survivor, a kill matters at every call and not only at those that reach the disk:
/// locks and shared memory are left half changed.
pub(super) fn kill(choices: &mut Choices, profile: &Profile, traffic: Traffic) -> Option<Fault> {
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

impl Workload<'_> {
    /// Kills the process of the connection whose turn it is.
    pub(super) fn kill_own_process(&mut self) {
        let process = self.profile.settings.processes.of(self.conn as ConnectionId);
        self.steps.push(Step::new(0, Action::KillOne { process }));
        self.restart_own_process();
    }

    /// Follows a step that may have killed its process. One of its transactions that lived on would
    /// keep the lock from everyone else, so then the kill is made sure of.
    pub(super) fn after_possible_kill(&mut self) {
        if self.own_process().any(|guess| guess.in_transaction()) {
            self.kill_own_process();
        } else {
            self.restart_own_process();
        }
    }

    fn restart_own_process(&mut self) {
        self.own_process().for_each(|guess| *guess = Guess::default());
        self.is_cold = true;
    }

    fn own_process(&mut self) -> impl Iterator<Item = &mut Guess> {
        let processes = &self.profile.settings.processes;
        let own = processes.of(self.conn as ConnectionId);
        let numbered = (0..=ConnectionId::MAX).zip(&mut self.connections);
        numbered.filter(move |(conn, _)| processes.of(*conn) == own).map(|(_, guess)| guess)
    }
}
