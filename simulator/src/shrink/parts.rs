//! The parts of a case that several passes go through.

use std::collections::BTreeSet;

use crate::case::{Action, Case, ConnectionId, ProcessId, Step};
use crate::value::Value;

pub(super) fn statements(case: &Case) -> impl Iterator<Item = (usize, &str)> {
    case.steps.iter().enumerate().filter_map(|(index, step)| Some((index, step.action.sql()?)))
}

/// The connections in the order of their first use.
pub(super) fn connections(case: &Case) -> Vec<ConnectionId> {
    let mut seen = BTreeSet::new();
    let acting = case.steps.iter().filter(|step| step.action.has_connection());
    acting.map(|step| step.conn).filter(|&conn| seen.insert(conn)).collect()
}

pub(super) fn parameters(step: &Step) -> &[Value] {
    match &step.action {
        Action::Sql { params, .. } | Action::Fetch { params, .. } => params,
        _ => &[],
    }
}

/// Those that have a connection which acts.
pub(super) fn processes_in_use(case: &Case) -> BTreeSet<ProcessId> {
    connections(case).into_iter().map(|conn| case.settings.processes.of(conn)).collect()
}
