//! What a file remembers beside its schema and rows: its header, its counters and its statistics.

use std::collections::{BTreeMap, BTreeSet};

use super::lineage::Sides;
use super::sql::{ask, fold, text};
use super::{PropertyChange, Result, Slip};
use crate::sql::tokens;
use crate::target::Connection;
use crate::value::{Row, Value};

const HEADER: [&str; 6] =
    ["user_version", "application_id", "journal_mode", "auto_vacuum", "page_size", "encoding"];

pub(super) fn changes(sides: &Sides, warn: &mut impl FnMut(Slip)) -> Result<Vec<PropertyChange>> {
    let mut changes = Vec::new();
    let mut note = |name: String, before: Option<&Value>, after: Option<&Value>| {
        let show = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if before != after {
            changes.push(PropertyChange { name, before: before.map(show), after: after.map(show) });
        }
    };
    for name in HEADER {
        let sql = format!("PRAGMA {name}");
        let (before, after) = (ask(sides.before, &sql)?.concat(), ask(sides.after, &sql)?.concat());
        note(name.to_owned(), before.first(), after.first());
    }

    let counters = |database| own_table(database, "sqlite_sequence", "name, seq");
    let (old_counters, new_counters) = (counters(sides.before)?, counters(sides.after)?);
    for table in sides.new.tables.values() {
        let former = sides.predecessor(table);
        let before = former.and_then(|it| old_counters.get(&fold(&it.name)));
        let after = new_counters.get(&fold(&table.name));
        note(format!("the AUTOINCREMENT counter of {}", table.name), before, after);
        let number = |counter: Option<&Value>| counter.and_then(Value::as_integer).unwrap_or(0);
        if number(after) < number(before) && tokens(&table.sql).any(|it| it.is("AUTOINCREMENT")) {
            warn(Slip::CounterFell { table: table.name.clone() });
        }
    }

    let statistics = |database| own_table(database, "sqlite_stat1", "coalesce(idx, tbl), stat");
    let (before, after) = (statistics(sides.before)?, statistics(sides.after)?);
    for name in BTreeSet::from_iter(before.keys().chain(after.keys())) {
        if let Some(object) = sides.new.object("index", name).or(sides.new.object("table", name)) {
            note(format!("the statistics of {}", object.name), before.get(name), after.get(name));
        }
    }
    Ok(changes)
}

/// Two columns of a table that SQLite makes when it first needs it: a folded name, and its value.
fn own_table(
    database: &dyn Connection,
    table: &str,
    terms: &str,
) -> Result<BTreeMap<String, Value>> {
    if ask(database, &format!("PRAGMA table_info({table})"))?.is_empty() {
        return Ok(BTreeMap::new());
    }
    let entry = |row: Row| (fold(&text(&row[0])), row[1].clone());
    Ok(ask(database, &format!("SELECT {terms} FROM {table}"))?.into_iter().map(entry).collect())
}
