//! Passes over processes: merging them, and moving connections between them.

use super::parts::{connections, processes_in_use};
use super::search::Search;
use crate::case::{Action, Case, ConnectionId, ProcessId};

/// Tries one process for all, then each process and each connection in one with a lower number.
pub(super) fn merge(search: &mut Search) {
    if !search.case().settings.processes.are_several() {
        return;
    }
    search.edit(|case| renumber(case, |_| 0));
    search.edit(|case| renumber(case, |process| process));
    let lower = |process: ProcessId| (0..process).map(move |into| (process, into));
    search.sweep(
        |case| processes_in_use(case).into_iter().flat_map(lower).collect(),
        |search, (from, into)| {
            search.edit(|case| renumber(case, |it| if it == from { into } else { it }))
        },
    );
    let moves = |case: &Case| {
        let of = |conn| lower(case.settings.processes.of(conn)).map(move |(_, into)| (conn, into));
        connections(case).into_iter().flat_map(of).collect()
    };
    search.sweep(moves, |search, (moved, into)| {
        search.edit(|case| assign(case, |conn, process| if conn == moved { into } else { process }))
    });
}

fn renumber(case: &mut Case, number: impl Fn(ProcessId) -> ProcessId) {
    assign(case, |_, process| number(process));
    for step in &mut case.steps {
        if let Action::KillOne { process } = &mut step.action {
            *process = number(*process);
        }
    }
}

/// Connections without a step are left out.
fn assign(case: &mut Case, process: impl Fn(ConnectionId, ProcessId) -> ProcessId) {
    let old = &case.settings.processes;
    let pairs = connections(case).into_iter().map(|conn| (conn, process(conn, old.of(conn))));
    case.settings.processes = pairs.collect();
}
