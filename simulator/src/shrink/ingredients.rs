//! What a case uses, beyond tables, rows and queries.

use std::collections::BTreeSet;

use crate::case::{Action, Case, FaultKind, Step};
use crate::sql::{Kind, Pragma, Token, TokenKind, tokens};

/// The keywords that name a feature.
const FEATURES: &str = "ADD ALTER ANALYZE AUTOINCREMENT CASCADE CHECK COLLATE CONFLICT DELETE \
    DISTINCT DROP EXCEPT EXISTS FAIL FULL GROUP HAVING IGNORE INDEX INTERSECT JOIN LIMIT NATURAL \
    OVER RAISE RECURSIVE REFERENCES RENAME REPLACE RETURNING RIGHT ROLLBACK STORED STRICT TRIGGER \
    UNION UPDATE USING VACUUM VIEW WITH WITHOUT";

/// Functions that are mostly there to make a value long.
const FILLERS: [&str; 4] = ["hex", "printf", "replace", "zeroblob"];

/// The ingredient of a case whose steps must run at the same time.
const OVERLAP: &str = "overlap";

/// The features, events and faults in a case.
pub(crate) fn ingredients(case: &Case) -> BTreeSet<String> {
    let in_transaction =
        changes_schema_in_transaction(case).then(|| "DDL in a transaction".to_owned());
    let sharing = case.settings.processes.are_several().then(|| "several processes".to_owned());
    case.steps.iter().flat_map(of_step).chain(in_transaction).chain(sharing).collect()
}

/// Switching a log on creates its tables.
pub(super) fn changes_schema(sql: &str) -> bool {
    let creates_log =
        |it: Pragma| it.value.is_some() && it.name.contains("capture") || it.name == "binlog";
    Kind::of(sql) == Kind::Define || Pragma::parse(sql).is_some_and(creates_log)
}

/// Nearly every case creates a table, so that says nothing, unless it can be rolled back.
fn changes_schema_in_transaction(case: &Case) -> bool {
    let mut open = BTreeSet::new();
    case.steps.iter().any(|step| {
        let sql = step.action.sql().unwrap_or("");
        match Kind::of(sql) {
            Kind::Begin => _ = open.insert(step.conn),
            Kind::Commit => _ = open.remove(&step.conn),
            _ => {}
        }
        changes_schema(sql) && open.contains(&step.conn)
    })
}

fn of_step(step: &Step) -> Vec<String> {
    let event = match step.action {
        Action::ProcessKill | Action::KillOne { .. } => Some(of_fault(FaultKind::ProcessKill)),
        Action::PowerLoss { .. } => Some(of_fault(FaultKind::PowerLoss)),
        Action::OddFiles { .. } => Some("odd-files"),
        Action::Handover { .. } => Some("handover"),
        _ => None,
    };
    let sql = step.action.sql().unwrap_or("");
    let pragma = Pragma::parse(sql);
    let words = tokens(sql).filter(|_| pragma.is_none());
    let features = words.filter_map(|word| feature(sql, &word));
    let features = features.chain(qualifier(sql));
    let faults = step.faults.iter().map(|it| of_fault(it.kind));
    let named = features.chain(faults).chain(event).chain(step.timing.map(|_| OVERLAP));
    named.map(str::to_owned).chain(pragma.as_ref().map(|it| it.name.clone())).collect()
}

/// A feature that has no keyword of its own.
fn qualifier(sql: &str) -> Option<&'static str> {
    let has = |word| tokens(sql).any(|token| token.depth == 0 && token.is(word));
    match Kind::of(sql) {
        Kind::Define if has("INDEX") && has("WHERE") => Some("partial index"),
        Kind::Rollback if has("TO") => Some("ROLLBACK TO"),
        _ => None,
    }
}

/// The keyword or the function that a token is. Generated SQL has its functions in lower case, and
/// the names of a shrunk case are short.
fn feature<'a>(sql: &str, token: &Token<'a>) -> Option<&'a str> {
    let is_function = token.text.len() > 2
        && token.text.starts_with(|first: char| first.is_ascii_lowercase())
        && sql[token.span().end..].starts_with('(');
    match token.kind {
        TokenKind::Word if is_function => Some(token.text).filter(|it| !FILLERS.contains(it)),
        TokenKind::Word => FEATURES.split(' ').find(|feature| token.is(feature)),
        _ => None,
    }
}

/// Which call failed is mostly chance.
fn of_fault(kind: FaultKind) -> &'static str {
    match kind {
        FaultKind::TornWrite => FaultKind::PowerLoss.name(),
        _ if kind.is_crash() => kind.name(),
        _ => "an I/O error",
    }
}
