//! What became of each of a workload's transactions.

use std::cmp::Reverse;

use super::words::number;
use crate::attempts::Attempts;
use crate::campaign::Summary;

/// Each transaction's name and outcomes. Among several replayed files, a name means nothing.
pub(super) fn lines(summary: &Summary) -> Vec<(&str, String)> {
    let all = summary.tally.transactions.iter().filter(|_| summary.replayed.len() <= 1);
    all.map(|(name, attempts)| (name.as_str(), outcomes(attempts))).collect()
}

fn outcomes(attempts: &Attempts) -> String {
    let rare = [
        (attempts.unchanged, "changed no row"),
        (attempts.rolled_back, "rolled back as written"),
        (attempts.crashed, "cut off by a crash"),
    ];
    let ends = [(attempts.committed, "committed"), (attempts.given_up, "given up")].into_iter();
    let ends =
        ends.chain(rare.into_iter().filter(|it| it.0 > 0)).chain([(attempts.failed, "failed")]);
    let ends =
        Vec::from_iter(ends.map(|(count, end)| format!("{} {end}", number(count)))).join(", ");

    let errors = attempts.errors.iter().map(|(message, it)| (it.count, format!("`{message}`")));
    let mut causes = Vec::from_iter(errors);
    causes.sort_by_key(|cause| Reverse(cause.0));
    let listed = attempts.faulted + causes.iter().map(|cause| cause.0).sum::<u64>();
    causes.push((attempts.failed.saturating_sub(listed), "other errors".to_owned()));
    causes.push((attempts.faulted, "injected faults".to_owned()));
    let causes = causes
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(count, cause)| format!("{} by {cause}", number(*count)));
    match Vec::from_iter(causes) {
        causes if causes.is_empty() => ends,
        causes => format!("{ends}: {}", causes.join(", ")),
    }
}
