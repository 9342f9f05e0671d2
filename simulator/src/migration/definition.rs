//! How the schema changed: each object, and each column and constraint of a table.

use std::collections::BTreeSet;

use super::lineage::Sides;
use super::schema::{Object, Table};
use super::sql::{Ddl, fold, is_alike, spell};
use super::{Change, SchemaChange, Slip, slips};
use crate::sql::{Token, tokens};

const CONSTRAINT_WORDS: [&str; 5] = ["CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN"];

/// `dropped` holds the objects that the migration dropped by name.
pub(super) fn changes(
    sides: &Sides,
    dropped: &BTreeSet<(String, String)>,
    warn: &mut impl FnMut(Slip),
) -> Vec<SchemaChange> {
    let mut changes = Vec::new();
    let mut note = |object: &Object, change| {
        changes.push(SchemaChange { kind: object.kind.clone(), name: object.name.clone(), change });
    };
    for (key, old) in &sides.old.objects {
        let is_renamed = old.kind == "table" && sides.successor(&old.name).is_some();
        if is_renamed || sides.new.objects.contains_key(key) {
            continue;
        }
        note(old, Change::Gone { sql: on_one_line(old) });
        let has_owner =
            sides.successor(&old.table).is_some() || sides.new.object("view", &old.table).is_some();
        if has_owner && old.table != old.name && !dropped.contains(key) {
            let (kind, name, table) = (old.kind.clone(), old.name.clone(), old.table.clone());
            warn(Slip::DroppedWithTable { kind, name, table });
        }
    }
    for (key, new) in &sides.new.objects {
        let table = sides.new.table(&new.name).filter(|_| new.kind == "table");
        let former = table.and_then(|table| sides.predecessor(table));
        if let Some(table) = table {
            slips::in_table(sides, former, table).into_iter().for_each(&mut *warn);
        }
        if let Some(former) = former.filter(|it| it.name != new.name) {
            note(new, Change::Renamed { from: former.name.clone() });
        }
        let old = former.and_then(|it| sides.old.object("table", &it.name));
        match (old.or(sides.old.objects.get(key)), former.zip(table)) {
            (None, _) => note(new, Change::New { sql: on_one_line(new) }),
            (_, Some((former, table))) if !former.is_virtual && !table.is_virtual => {
                parts(sides, former, table).into_iter().for_each(|change| note(new, change));
            }
            (Some(old), _) if defines_the_same(old, new) => {}
            (Some(old), _) => {
                note(new, Change::Redefined { before: on_one_line(old), after: on_one_line(new) });
            }
        }
    }
    changes.sort_by_key(|it| (it.kind != "table", it.kind.clone(), fold(&it.name)));
    changes
}

fn on_one_line(object: &Object) -> String {
    spell(&Vec::from_iter(tokens(&object.sql)))
}

fn defines_the_same(one: &Object, other: &Object) -> bool {
    Ddl::parse(&one.sql)
        .zip(Ddl::parse(&other.sql))
        .is_some_and(|(one, other)| one.is_alike(&other))
}

/// A table's column definitions, and then its constraints and options.
fn split(table: &Table) -> (Vec<Vec<Token<'_>>>, Vec<Vec<Token<'_>>>) {
    let body = Ddl::parse(&table.sql).map(|ddl| ddl.rest).unwrap_or_default();
    let is_border =
        |it: &Token| it.depth <= 1 && it.is(",") || it.depth == 0 && (it.is("(") || it.is(")"));
    let parts = body.split(is_border).filter(|part| !part.is_empty()).map(<[Token]>::to_vec);
    parts.partition(|part| part[0].depth > 0 && !CONSTRAINT_WORDS.iter().any(|it| part[0].is(it)))
}

fn parts(sides: &Sides, old: &Table, new: &Table) -> Vec<Change> {
    let ((old_columns, old_rest), (new_columns, new_rest)) = (split(old), split(new));
    let origins = sides.column_origins(old, new);
    let mut pairs = Vec::new();
    let gone = old_columns.iter().enumerate().filter(|(at, _)| !origins.contains(&Some(*at)));
    pairs.extend(gone.map(|(_, column)| (Some(column), None)));
    for (column, origin) in new_columns.iter().zip(&origins) {
        let former = origin.and_then(|at| old_columns.get(at));
        if !former.is_some_and(|former| is_alike(former, column)) {
            pairs.push((former, Some(column)));
        }
    }
    let lacks = |all: &[Vec<Token>], part: &[Token]| !all.iter().any(|it| is_alike(it, part));
    pairs.extend(old_rest.iter().filter(|it| lacks(&new_rest, it)).map(|it| (Some(it), None)));
    pairs.extend(new_rest.iter().filter(|it| lacks(&old_rest, it)).map(|it| (None, Some(it))));
    let spelled = |part: Option<&Vec<Token>>| part.map(|part| spell(part));
    let part = |(before, after)| Change::Part { before: spelled(before), after: spelled(after) };
    let mut changes = Vec::from_iter(pairs.into_iter().map(part));
    if !origins.iter().flatten().is_sorted() {
        let names = |table: &Table| table.columns.iter().map(|it| it.name.clone()).collect();
        changes.push(Change::Reordered { before: names(old), after: names(new) });
    }
    changes
}
