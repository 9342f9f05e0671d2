//! Stacking a query's windows on its rows, each with the sort that it needs.
//!
//! The window that the query names first is applied last, as in SQLite, so the rows come in its order.

use std::sync::Arc;

use crate::plan::Register;
use crate::plan::node::{Node, Sort, SortKey, Windowed};
use crate::plan::register::RegisterSet;
use crate::plan::window::Window;

/// Whether rows in the one order are in the other too.
pub(super) fn serves(given: &[SortKey], wanted: &[SortKey]) -> bool {
    given.starts_with(wanted)
}

/// Returns the order that the rows then have. `read` is what the query reads above its windows,
/// and `order` the order of the `input`.
pub(super) fn apply(
    windows: Vec<Window>,
    (mut input, mut order): (Node, Vec<SortKey>),
    read: &RegisterSet,
) -> (Node, Vec<SortKey>) {
    let mut needed = read.clone();
    let mut stages = Vec::new();
    for window in windows {
        needed.add_reads(window.exprs());
        let mut results = RegisterSet::default();
        window.calls.iter().for_each(|call| results.insert(call.result));
        needed.remove_all(&results);
        stages.push((window, needed.iter().collect::<Vec<Register>>()));
    }
    for (window, carried) in stages.into_iter().rev() {
        let keys = Vec::from_iter(window.keys().cloned());
        if !serves(&order, &keys) {
            order.clone_from(&keys);
            input = Node::Sort(Arc::new(Sort::new(input, keys, carried.clone(), "ORDER BY")));
        }
        input = Node::Window(Arc::new(Windowed { input, window, carried }));
    }
    (input, order)
}
