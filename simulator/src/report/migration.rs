//! What a migration changed.

use serde::Serialize;

use super::cost;
use super::words::{counted, number};
use crate::campaign::Migrated;
use crate::migration::{
    Change, ColumnChange, Difference, PropertyChange, RowSample, SchemaChange, TableChange,
};

/// One migration's changes, as lines under labels.
#[derive(Serialize)]
pub(super) struct Changes {
    pub title: String,
    pub groups: Vec<(&'static str, Vec<String>)>,
    /// Each table that is as it was, with its number of rows.
    pub unchanged: Vec<String>,
}

pub(super) fn changes(migrated: &Migrated) -> Changes {
    let report = &migrated.report;
    let way = migrated.foreign_keys.map(|is_on| if is_on { "on" } else { "off" });
    let way = way.map(|way| format!(", with foreign_keys={way}")).unwrap_or_default();
    let (unchanged, changed): (Vec<_>, Vec<_>) =
        report.tables.iter().partition(|it| it.is_unchanged());
    let mut groups = vec![
        ("schema", report.schema.iter().map(of_schema).collect()),
        ("file", report.properties.iter().map(of_property).collect()),
        ("rows", changed.into_iter().flat_map(of_table).collect::<Vec<_>>()),
    ];
    groups.extend(migrated.cost.iter().flat_map(cost::groups));
    groups.retain(|group| !group.1.is_empty());
    let sized = |table: &TableChange| {
        format!("{} ({})", table.name, counted(table.rows_after.unwrap_or(0), "row"))
    };
    let unchanged = unchanged.into_iter().map(sized).collect();
    Changes { title: format!("What {} changes{way}", migrated.file), groups, unchanged }
}

fn of_schema(SchemaChange { kind, name, change }: &SchemaChange) -> String {
    let what = match change {
        Change::Gone { sql } => format!("is gone: {sql}"),
        Change::New { sql } => format!("is new: {sql}"),
        Change::Renamed { from } => format!("was named {from}"),
        Change::Redefined { after, .. } => format!("is now {after}"),
        Change::Part { before: Some(before), after: Some(after) } => {
            format!("has `{after}` for `{before}`")
        }
        Change::Part { before: Some(before), after: None } => format!("loses `{before}`"),
        Change::Part { before: None, after } => {
            format!("gains `{}`", after.as_deref().unwrap_or_default())
        }
        Change::Reordered { before, after } => {
            format!(
                "has its columns in the order ({}), and had ({})",
                after.join(", "),
                before.join(", ")
            )
        }
    };
    format!("{kind} {name} {what}")
}

fn of_property(PropertyChange { name, before, after }: &PropertyChange) -> String {
    let [before, after] = [before, after].map(|it| it.as_deref().unwrap_or("none"));
    format!("{name}: {before} → {after}")
}

fn of_table(table: &TableChange) -> Vec<String> {
    let name = &table.name;
    let such_as = |rows: &Option<RowSample>| {
        rows.as_ref().map(|it| format!(", such as {}", it.example)).unwrap_or_default()
    };
    let (before, after) = match (table.rows_before, table.rows_after) {
        (Some(before), Some(after)) => (before, after),
        (Some(rows), None) => {
            return vec![format!(
                "{name} is gone with its {}{}",
                counted(rows, "row"),
                such_as(&table.gone)
            )];
        }
        (None, rows) => {
            return vec![format!(
                "{name} is new with {}{}",
                counted(rows.unwrap_or(0), "row"),
                such_as(&table.new)
            )];
        }
    };
    let mut lines = vec![match before == after {
        true => format!("{name} has {}, as before", counted(after, "row")),
        false => format!("{name} has {}, and had {}", counted(after, "row"), number(before)),
    }];
    for (rows, verb) in [(&table.gone, "loses"), (&table.new, "gains")] {
        lines.extend(
            rows.as_ref()
                .map(|it| format!("{name} {verb} {}{}", counted(it.count, "row"), such_as(rows))),
        );
    }
    lines.extend(table.columns.iter().map(|column| format!("{name}.{}", of_column(column, after))));
    lines
        .extend(table.renumbered.then(|| format!("{name} has other rowids in rows that it keeps")));
    lines
}

fn of_column(change: &ColumnChange, rows: u64) -> String {
    let example = |Difference { count, row, before, after }: &Difference| {
        format!("in {}, such as {before} → {after} where {row}", counted(*count, "row"))
    };
    let some = |it: &RowSample| format!("{}, such as {}", counted(it.count, "value"), it.example);
    match change {
        ColumnChange::Gone { name, values: Some(values) } => {
            format!("{name} is gone with its {}", some(values))
        }
        ColumnChange::Gone { name, values: None } => format!("{name} is gone, and held no value"),
        ColumnChange::New { name, copy_of: Some(other), .. } => {
            format!("{name} is new, and holds what {other} held")
        }
        ColumnChange::New { name, values: Some(values), is_constant: true, .. } if rows > 1 => {
            format!("{name} is new, and is {} in every row", values.example)
        }
        ColumnChange::New { name, values: Some(values), .. } => {
            format!("{name} is new, and holds {}", some(values))
        }
        ColumnChange::New { name, values: None, .. } => {
            format!("{name} is new, and is NULL in every row")
        }
        ColumnChange::Values { name, difference } => {
            format!("{name} changes its value {}", example(difference))
        }
        ColumnChange::Types { name, difference, types: [before, after] } => {
            format!("{name} changes its type {} ({before} to {after})", example(difference))
        }
    }
}
