//! Which calls are made to fail, and in which order.

use std::collections::{BTreeMap, BTreeSet};

use super::execution::{Action, Errno, FailableCall, Injection};
use crate::recording::sample::{by_turns, spread};

/// Each call with each error that it can meet. Any first part of them is spread over the program's
/// commits, which `stretch` counts up to a point, and over the kinds of call.
pub(super) fn plan(calls: &[FailableCall], stretch: impl Fn(usize) -> usize) -> Vec<Injection> {
    let injection =
        |call: &FailableCall, error| Injection { site: call.site, number: call.number, error };
    // A transaction's first write is mostly a statement's, and its last is the commit's.
    let mut ends = BTreeMap::new();
    for call in calls.iter().filter(|it| it.site.action == Action::Write) {
        ends.entry(stretch(call.point)).or_insert([call; 2])[1] = call;
    }
    let ends = spread(ends.into_values()).into_iter();
    let by_commit = ends
        .flat_map(|[first, last]| [injection(last, Errno::NoSpace), injection(first, Errno::Io)]);
    let errors = |call: &FailableCall| match call.site.action {
        Action::Read | Action::Remove => &[Errno::Io][..],
        _ => &[Errno::Io, Errno::NoSpace],
    };
    let all = calls.iter().flat_map(|call| {
        errors(call).iter().map(move |&error| ((call.site, error), injection(call, error)))
    });
    let mut by_commit = by_commit.fuse();
    let turns = by_turns(all).into_iter().flat_map(|it| by_commit.next().into_iter().chain([it]));
    let mut seen = BTreeSet::new();
    turns.filter(|&it| seen.insert(it)).collect()
}
