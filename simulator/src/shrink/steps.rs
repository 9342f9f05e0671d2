//! Passes over whole steps: deleting them, making them plain SQL, moving them between connections.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use super::parts::{self, connections};
use super::search::Search;
use super::{MOST_STEPS_TO_TIDY, syntax, tables};
use crate::case::{Action, Case, ConnectionId, Slot, Step};
use crate::sql::Kind;

/// The indexes of some steps, in order.
type Group = Vec<usize>;

pub(super) fn cut_after_failure(search: &mut Search) {
    if let Some(last) = search.failure().step {
        search.edit(|case| case.steps.truncate(last.saturating_add(1)));
    }
}

pub(super) fn delete_chunks(search: &mut Search) {
    in_chunks(search, |case, chunk| drop(case.steps.drain(chunk)));
}

/// Offers an edit of each run of steps: halves first, single steps last. It goes from the end, as a
/// step is needed by later ones only.
pub(super) fn in_chunks(search: &mut Search, edit: impl Fn(&mut Case, Range<usize>)) {
    let mut length = search.case().steps.len().next_power_of_two();
    while length > 0 {
        let mut end = search.case().steps.len();
        while end > 0 {
            let start = end.saturating_sub(length);
            search.edit(|case| edit(case, start..end));
            end = start;
        }
        length /= 2;
    }
}

/// Deletes steps that belong together, wherever they stand.
pub(super) fn delete_groups(search: &mut Search) {
    search.sweep(groups, delete);
}

/// Deletes steps that can only go together, such as a BEGIN and its COMMIT.
pub(super) fn delete_pairs(search: &mut Search) {
    let pairs = |case: &Case| {
        let count = Some(case.steps.len()).filter(|&count| count <= MOST_STEPS_TO_TIDY);
        let seconds = (0..count.unwrap_or(0)).rev();
        seconds.flat_map(|second| (0..second).map(move |first| vec![first, second])).collect()
    };
    search.sweep(pairs, delete);
}

fn delete(search: &mut Search, group: Group) -> bool {
    search.edit(|case| group.iter().rev().for_each(|&index| drop(case.steps.remove(index))))
}

/// The steps of each connection, process, table, kind of statement and transaction, the largest group first.
fn groups(case: &Case) -> Vec<Group> {
    let select = |wanted: &dyn Fn(&Step) -> bool| -> Group {
        (0..case.steps.len()).filter(|&index| wanted(&case.steps[index])).collect()
    };
    let mut groups = vec![select(&|step| !matches!(step.action, Action::Sql { .. }))];
    for conn in connections(case) {
        let own = select(&|step| step.action.has_connection() && step.conn == conn);
        groups.extend(transactions(case, &own));
        groups.push(own);
    }
    for process in parts::processes_in_use(case) {
        let is_in_it = |conn| case.settings.processes.of(conn) == process;
        groups.push(select(&|step| step.action.has_connection() && is_in_it(step.conn)));
    }
    for table in tables::names(case) {
        let is_on_table = |sql: &str| syntax::mentions(sql, &table);
        groups.push(select(&|step| step.action.sql().is_some_and(is_on_table)));
    }
    for kind in [Kind::Query, Kind::Write, Kind::Pragma, Kind::Physical] {
        groups.push(select(&|step| kind_of(step) == Some(kind)));
    }
    groups.push(select(&|step| kind_of(step).is_some_and(Kind::is_control)));
    groups.retain(|group| group.len() > 1);
    groups.sort_by_key(|group| Reverse(group.len()));
    groups
}

fn kind_of(step: &Step) -> Option<Kind> {
    step.action.sql().map(Kind::of)
}

/// Among one connection's steps: each transaction whole, and its two ends alone.
fn transactions(case: &Case, own: &[usize]) -> Vec<Group> {
    let (mut groups, mut begin) = (Vec::new(), None);
    for (position, &index) in own.iter().enumerate() {
        let sql = case.steps[index].action.sql().unwrap_or_default();
        match (Kind::of(sql), begin) {
            (Kind::Begin, None) => begin = Some(position),
            (_, Some(first)) if ends_transaction(sql) => {
                groups.extend([own[first..=position].to_vec(), vec![own[first], index]]);
                begin = None;
            }
            _ => {}
        }
    }
    groups
}

fn ends_transaction(sql: &str) -> bool {
    let is_inner = syntax::mentions(sql, "RELEASE") || syntax::mentions(sql, "TO");
    matches!(Kind::of(sql), Kind::Commit | Kind::Rollback) && !is_inner
}

/// The connections that begin a transaction, and neither commit nor roll it back.
pub(super) fn left_in_transaction(case: &Case) -> BTreeSet<ConnectionId> {
    let mut open = BTreeSet::new();
    for step in &case.steps {
        if kind_of(step) == Some(Kind::Begin) {
            open.insert(step.conn);
        } else if step.action.sql().is_some_and(ends_transaction) {
            open.remove(&step.conn);
        }
    }
    open
}

/// Gives one connection's steps to another, then numbers those that are left from 0.
pub(super) fn merge_connections(search: &mut Search) {
    let pairs = |case: &Case| {
        let all = connections(case);
        let pairs = all.iter().flat_map(|&from| all.iter().map(move |&into| (from, into)));
        let is_apart = |(from, into): &(_, _)| {
            case.settings.processes.of(*from) != case.settings.processes.of(*into)
        };
        // Between processes, it matters which of the two is left.
        pairs.filter(|pair| pair.0 > pair.1 || is_apart(pair)).collect()
    };
    search.sweep(pairs, |search, (from, into)| {
        search.edit(|case| renumber(case, |conn| if conn == from { into } else { conn }))
    });
    // A tie in time goes to the lower connection, so a race may need the old order of the numbers.
    let mut order = connections(search.case());
    for _ in 0..2 {
        let place = |conn| (0..=ConnectionId::MAX).zip(&order).find(|(_, it)| **it == conn);
        search.edit(|case| renumber(case, |conn| place(conn).map_or(0, |(place, _)| place)));
        order = connections(search.case());
        order.sort_unstable();
    }
}

fn renumber(case: &mut Case, number: impl Fn(ConnectionId) -> ConnectionId) {
    // A connection that is given another's steps stays in its own process, and so comes last.
    let mut members = connections(case);
    members.sort_by_key(|&conn| number(conn) == conn);
    let old = &case.settings.processes;
    case.settings.processes = members.into_iter().map(|it| (number(it), old.of(it))).collect();
    for step in &mut case.steps {
        step.conn = if step.action.has_connection() { number(step.conn) } else { 0 };
    }
}

/// Runs a statement directly in place of preparing or fetching it.
pub(super) fn unprepare(search: &mut Search) {
    search.replace_steps(|case, index| {
        let step = &case.steps[index];
        let (sql, params) = match &step.action {
            Action::Prepare { sql, .. } => (Some(sql.clone()), Vec::new()),
            Action::Fetch { slot, params, .. } => {
                (prepared(&case.steps[..index], step.conn, *slot), params.clone())
            }
            _ => return Vec::new(),
        };
        Vec::from_iter(sql.map(|sql| Step { action: Action::Sql { sql, params }, ..step.clone() }))
    });
}

/// The statement that these steps last put in a slot.
fn prepared(steps: &[Step], conn: ConnectionId, wanted: Slot) -> Option<String> {
    steps.iter().rev().find_map(|step| match &step.action {
        Action::Prepare { slot, sql } if step.conn == conn && *slot == wanted => Some(sql.clone()),
        _ => None,
    })
}
