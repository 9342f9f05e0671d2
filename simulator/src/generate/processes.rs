//! Kills one process while the others go on.

use super::generator::Generator;
use super::guess::Guess;
use crate::case::{Action, ConnectionId, Step};

impl Generator<'_> {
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
