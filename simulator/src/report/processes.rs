//! Which process each of a case's connections is in, and what that process runs.

use std::collections::{BTreeMap, BTreeSet};

use crate::campaign::Summary;
use crate::case::{Case, ConnectionId, ProcessId};
use crate::target::Mixed;

pub(super) struct Layout<'a> {
    case: &'a Case,
    is_mixed: bool,
}

impl<'a> Layout<'a> {
    pub fn new(summary: &Summary, case: &'a Case) -> Self {
        Self { case, is_mixed: summary.is_mixed }
    }

    /// `process 1 (SQLite): c0 c2`, for each. A run of one process on one engine has none.
    pub fn processes(&self) -> Vec<String> {
        let mut members = BTreeMap::<_, BTreeSet<_>>::new();
        for step in self.case.steps.iter().filter(|it| it.action.has_connection()) {
            members
                .entry(self.case.settings.processes.of(step.conn))
                .or_default()
                .insert(step.conn);
        }
        let line = |(process, members): (_, BTreeSet<_>)| {
            let members = Vec::from_iter(members.iter().map(|conn| format!("c{conn}")));
            format!("{}: {}", self.process(process), members.join(" "))
        };
        members.into_iter().filter(|_| self.matters()).map(line).collect()
    }

    /// `connection 2 in process 1 (SQLite)`.
    pub fn connection(&self, conn: ConnectionId) -> String {
        let process = self.process(self.case.settings.processes.of(conn));
        let place = self.matters().then(|| format!(" in {process}"));
        format!("connection {conn}{}", place.unwrap_or_default())
    }

    /// `p1 c2`.
    pub fn tag(&self, conn: ConnectionId) -> String {
        let process =
            self.matters().then(|| format!("p{} ", self.case.settings.processes.of(conn)));
        format!("{}c{conn}", process.unwrap_or_default())
    }

    fn process(&self, process: ProcessId) -> String {
        let engine = if Mixed::runs_sqlite(process) { " (SQLite)" } else { " (engine)" };
        format!("process {process}{}", if self.is_mixed { engine } else { "" })
    }

    fn matters(&self) -> bool {
        self.is_mixed || self.case.settings.processes.are_several()
    }
}
