//! Tells from its records how each attempt at a transaction ended.

use std::collections::BTreeMap;

use crate::attempts::{Attempts, ErrorCount};
use crate::case::application::Transaction;
use crate::history::{Attempt, History, Record};
use crate::sql::{Kind, Pragma, tokens};
use crate::value::ErrorClass;

/// By the transaction's name.
pub(in crate::check) fn count_attempts(history: &History) -> BTreeMap<String, Attempts> {
    let mut sums = BTreeMap::<String, Attempts>::new();
    let program = history.settings.application.as_ref().map(|it| it.program());
    for attempt in history.observations.iter().flat_map(|it| &it.attempts) {
        let Some(transaction) = program.and_then(|it| it.transaction(&attempt.transaction)) else {
            continue;
        };
        let records = Vec::from_iter(attempt.records.iter().map(|&at| &history.records[at]));
        let mut one = Attempts::default();
        count(transaction, attempt, &records, &mut one);
        if history.settings.foreign_keys {
            let is_refused =
                records.iter().any(|it| it.error_class() == Some(ErrorClass::Constraint));
            (one.committed_with_keys, one.refused_with_keys) = (one.committed, is_refused.into());
        }
        *sums.entry(transaction.name.clone()).or_default() += one;
    }
    sums
}

fn count(transaction: &Transaction, attempt: &Attempt, records: &[&Record], sum: &mut Attempts) {
    let place = |index: usize| transaction.statements[index].place.clone();
    let failure =
        records.split_last().and_then(|(last, earlier)| Some((last, last.error()?, earlier)));
    if let Some((last, error, earlier)) = failure {
        sum.failed += 1;
        let at = place(earlier.len());
        let is_busy = error.class == ErrorClass::Busy;
        if is_busy && is_write_after_read(last, earlier) {
            *sum.busy_after_read.entry(at.clone()).or_default() += 1;
        }
        if last.faulted {
            sum.faulted += 1;
        } else {
            sum.add_error(error.message.clone(), ErrorCount { count: 1, at, is_busy });
        }
    } else if let Some(index) = attempt.given_up_at {
        sum.given_up += 1;
        *sum.given_up_at.entry(place(index)).or_default() += 1;
    } else if records.get(transaction.statements.len() - 1).is_none_or(|it| it.rows().is_none()) {
        sum.crashed += 1;
    } else if keeps_a_change(records) {
        sum.committed += 1;
    } else if records.iter().any(|it| undoes_all(it)) {
        sum.rolled_back += 1;
    } else if records.iter().any(|it| kind(it) == Some(Kind::Write)) {
        sum.unchanged += 1;
    } else {
        sum.committed += 1;
    }
}

fn kind(record: &Record) -> Option<Kind> {
    record.sql().map(|sql| sql.kind)
}

fn undoes_all(record: &Record) -> bool {
    kind(record) == Some(Kind::Rollback) && !record.after.in_transaction
}

fn keeps_a_change(records: &[&Record]) -> bool {
    let mut has_changed = false;
    records.iter().any(|record| {
        // A write to a view counts no changes, but its commit is logged.
        has_changed |= kind(record) == Some(Kind::Write) && record.after.changes > 0
            || record.logged_at.is_some();
        has_changed &= !undoes_all(record);
        has_changed && !record.after.in_transaction
    })
}

/// Whether the statement is the first of its transaction to ask for the write lock, and a read has
/// gone before. To wait then could deadlock, or the snapshot is stale already, so SQLite doesn't.
fn is_write_after_read(record: &Record, earlier: &[&Record]) -> bool {
    let mut same_transaction = earlier.iter().rev().take_while(|it| it.after.in_transaction);
    record.before.holds_snapshot
        && takes_write_lock(record)
        && !same_transaction.any(|it| takes_write_lock(it))
}

fn takes_write_lock(record: &Record) -> bool {
    record.sql().is_some_and(|sql| match sql.kind {
        Kind::Write | Kind::Define => true,
        Kind::Begin => tokens(&sql.text).any(|it| it.is("IMMEDIATE") || it.is("EXCLUSIVE")),
        _ => Pragma::parse(&sql.text).is_some_and(|it| {
            it.value.is_some() && ["user_version", "application_id"].contains(&it.name.as_str())
        }),
    })
}
