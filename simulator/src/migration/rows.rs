//! How each table's rows changed.
//!
//! A row is *kept* if the new table has one with its primary key, or else with its rowid. A rebuilt
//! table has new rowids, so if it has no key, rows with equal values are kept. If that leaves some
//! over and the table is as long as it was, rows are paired in their order, which a copy keeps.

use std::collections::HashMap;
use std::mem::discriminant;

use super::lineage::Sides;
use super::schema::Table;
use super::sql::{ask, count, first_row, hash, scan, show, show_row};
use super::{ColumnChange, Difference, Result, RowSample, Slip, TableChange};
use crate::sql::quote_name;
use crate::target::Connection;
use crate::value::{Row, Value};

/// Tables without a key are matched in parts of about this many rows.
const MOST_HASHES: u64 = 1_500_000;

pub(super) fn changes(sides: &Sides, warn: &mut impl FnMut(Slip)) -> Result<Vec<TableChange>> {
    let mut changes = Vec::new();
    for table in sides.old.tables.values().filter(|it| sides.successor(&it.name).is_none()) {
        let (rows, gone) = Side { database: sides.before, table }.all_rows()?;
        let name = table.name.clone();
        changes.push(TableChange { name, rows_before: Some(rows), gone, ..Default::default() });
    }
    for table in sides.new.tables.values() {
        let new = Side { database: sides.after, table };
        let Some(former) = sides.predecessor(table) else {
            let (name, (rows, new)) = (table.name.clone(), new.all_rows()?);
            changes.push(TableChange { name, rows_after: Some(rows), new, ..Default::default() });
            continue;
        };
        let old = Side { database: sides.before, table: former };
        let pair = Pair::new(old, new, sides.column_origins(former, table));
        changes.push(pair.compare(sides.is_rebuilt(former, table), warn)?);
    }
    Ok(changes)
}

/// A table whose rows are read as their columns, and then the rowid or NULL.
#[derive(Clone, Copy)]
struct Side<'a> {
    database: &'a dyn Connection,
    table: &'a Table,
}

impl Side<'_> {
    fn rowid(self) -> usize {
        self.table.columns.len()
    }

    fn name(self, at: usize) -> String {
        self.table.columns.get(at).map_or("rowid".to_owned(), |column| column.name.clone())
    }

    fn term(self, at: usize) -> String {
        let rowid = self.table.rowid.unwrap_or("NULL");
        self.table.columns.get(at).map_or(rowid.to_owned(), |column| quote_name(&column.name))
    }

    fn select(self, terms: &str) -> String {
        format!("SELECT {terms} FROM {}", quote_name(&self.table.name))
    }

    fn rows(self) -> String {
        self.select(&format!("*, {}", self.term(self.rowid())))
    }

    fn rows_in_order(self) -> String {
        let order = self.table.rowid.map(|rowid| format!(" ORDER BY {rowid}"));
        self.rows() + &order.unwrap_or_default()
    }

    fn rows_by(self, key: &[usize]) -> String {
        let terms = Vec::from_iter(key.iter().map(|&at| format!("{} = ?", self.term(at))));
        format!("{} WHERE {}", self.rows(), terms.join(" AND "))
    }

    fn length(self) -> Result<u64> {
        Ok(count(&ask(self.database, &self.select("count(*)"))?[0][0]))
    }

    fn all_rows(self) -> Result<(u64, Option<RowSample>)> {
        let (count, first) =
            (self.length()?, ask(self.database, &(self.select("*") + " LIMIT 1"))?);
        Ok((count, first.first().map(|row| RowSample { count, example: show_row(row) })))
    }

    /// A primary key can hold NULL, and then it tells no row from another.
    fn is_key(self, key: &[usize]) -> Result<bool> {
        let terms = Vec::from_iter(key.iter().map(|&at| format!("{} IS NULL", self.term(at))));
        let sql = format!("{} WHERE {} LIMIT 1", self.select("1"), terms.join(" OR "));
        Ok(key.len() == self.table.key.len() && ask(self.database, &sql)?.is_empty())
    }

    /// A column's values that aren't NULL, and whether all rows have the same.
    fn values(self, at: usize) -> Result<(Option<RowSample>, bool)> {
        let term = self.term(at) + " COLLATE BINARY";
        let sql = self.select(&format!("count(*), count({term}), min({term}), max({term})"));
        let row = &ask(self.database, &sql)?[0];
        let sample = RowSample { count: count(&row[1]), example: show(&row[3]) };
        Ok(((sample.count > 0).then_some(sample), row[0] == row[1] && row[2] == row[3]))
    }

    fn sample(self, rows: &mut Option<RowSample>, row: &Row) {
        let first = || RowSample { count: 0, example: show_row(&row[..self.rowid()]) };
        rows.get_or_insert_with(first).count += 1;
    }
}

/// An old table and its successor, with what has been seen of their rows so far.
struct Pair<'a> {
    old: Side<'a>,
    new: Side<'a>,
    /// One for each new column.
    columns: Vec<Comparison>,
    change: TableChange,
}

/// What the kept rows show of one new column.
struct Comparison {
    origin: Option<usize>,
    values: Option<Difference>,
    types: Option<(Difference, [String; 2])>,
    /// The old columns that it has equalled in every row.
    equals: Vec<usize>,
    has_value: bool,
}

impl<'a> Pair<'a> {
    fn new(old: Side<'a>, new: Side<'a>, origins: Vec<Option<usize>>) -> Self {
        let comparison = |origin| {
            let equals = (0..old.rowid()).collect();
            Comparison { origin, values: None, types: None, equals, has_value: false }
        };
        let change = TableChange { name: new.table.name.clone(), ..TableChange::default() };
        Self { old, new, columns: origins.into_iter().map(comparison).collect(), change }
    }

    fn compare(mut self, is_rebuilt: bool, warn: &mut impl FnMut(Slip)) -> Result<TableChange> {
        let (old, new) = (self.old, self.new);
        (self.change.rows_before, self.change.rows_after) =
            (Some(old.length()?), Some(new.length()?));
        let old_key: Option<Vec<usize>> =
            new.table.key.iter().map(|&at| self.columns[at].origin).collect();
        let is_shared =
            |key: &Vec<usize>| !key.is_empty() && key.iter().all(|at| old.table.key.contains(at));
        match old_key.filter(is_shared) {
            Some(key) if old.is_key(&key)? && new.is_key(&new.table.key)? => {
                self.pair_by_key(&key, &new.table.key)?;
            }
            _ if !is_rebuilt && old.table.rowid.and(new.table.rowid).is_some() => {
                self.pair_by_key(&[old.rowid()], &[new.rowid()])?;
            }
            _ => self.pair_by_values()?,
        }
        self.conclude(is_rebuilt, warn)
    }

    fn pair_by_key(&mut self, old_key: &[usize], new_key: &[usize]) -> Result<()> {
        let (old, new) = (self.old, self.new);
        let values =
            |row: &Row, key: &[usize]| Vec::from_iter(key.iter().map(|&at| row[at].clone()));
        let (mut lookup, mut kept) = (new.database.prepare(&new.rows_by(new_key))?, 0);
        scan(old.database, &old.rows(), |row| {
            match first_row(lookup.as_mut(), &values(&row, old_key))? {
                Some(twin) => {
                    kept += 1;
                    self.keep(&row, &twin, old_key);
                }
                None => old.sample(&mut self.change.gone, &row),
            }
            Ok(())
        })?;
        if Some(kept) == self.change.rows_after {
            return Ok(());
        }
        let mut lookup = old.database.prepare(&old.rows_by(old_key))?;
        scan(new.database, &new.rows(), |row| {
            if first_row(lookup.as_mut(), &values(&row, new_key))?.is_none() {
                new.sample(&mut self.change.new, &row);
            }
            Ok(())
        })
    }

    fn pair_by_values(&mut self) -> Result<()> {
        let (old, new) = (self.old, self.new);
        let shared = self.columns.iter().enumerate().filter_map(|(at, it)| Some((it.origin?, at)));
        let (old_columns, new_columns): (Vec<usize>, Vec<usize>) = shared.unzip();
        let of =
            |row: &Row, columns: &[usize]| hash(Vec::from_iter(columns.iter().map(|&at| &row[at])));
        let sides = [(old, &old_columns, 1), (new, &new_columns, -1)];
        // For each side, the sum of its rows' hashes, without their rowids and with them.
        let mut sums = [[0u64; 2]; 2];
        for ((side, columns, _), [plain, numbered]) in sides.into_iter().zip(&mut sums) {
            scan(side.database, &side.rows(), |row| {
                *plain = plain.wrapping_add(of(&row, columns));
                *numbered = numbered.wrapping_add(hash((of(&row, columns), &row[side.rowid()])));
                Ok(())
            })?;
        }
        if self.change.rows_before == self.change.rows_after {
            if sums[0][0] != sums[1][0] {
                return self.pair_in_order();
            }
            self.change.renumbered =
                sums[0] != sums[1] && old.table.rowid.and(new.table.rowid).is_some();
            return Ok(());
        }
        let parts =
            self.change.rows_before.max(self.change.rows_after).unwrap_or(0).div_ceil(MOST_HASHES);
        for part in 0..parts {
            // For each hash of this part, how many more rows the old table has.
            let mut surplus = HashMap::<u64, i64>::new();
            for (side, columns, sign) in sides {
                scan(side.database, &side.rows(), |row| {
                    let hash = of(&row, columns);
                    if hash % parts == part {
                        *surplus.entry(hash).or_default() += sign;
                    }
                    Ok(())
                })?;
            }
            let samples = [&mut self.change.gone, &mut self.change.new];
            for ((side, columns, sign), sample) in sides.into_iter().zip(samples) {
                if !surplus.values().any(|count| count * sign > 0) {
                    continue;
                }
                scan(side.database, &side.rows(), |row| {
                    if let Some(count) =
                        surplus.get_mut(&of(&row, columns)).filter(|it| **it * sign > 0)
                    {
                        *count -= sign;
                        side.sample(sample, &row);
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn pair_in_order(&mut self) -> Result<()> {
        let (old, new) = (self.old, self.new);
        let key = if old.table.key.is_empty() { vec![old.rowid()] } else { old.table.key.clone() };
        let mut twins = new.database.prepare(&new.rows_in_order())?;
        scan(old.database, &old.rows_in_order(), |row| {
            twins.step()?.inspect(|twin| self.keep(&row, twin, &key));
            Ok(())
        })
    }

    /// Compares a kept row. `key` holds the old columns that name it.
    fn keep(&mut self, before: &Row, after: &Row, key: &[usize]) {
        let (old, new) = (self.old, self.new);
        let rowids = before[old.rowid()].as_integer().zip(after[new.rowid()].as_integer());
        self.change.renumbered |= rowids.is_some_and(|(one, other)| one != other);
        for (column, value) in self.columns.iter_mut().zip(after) {
            column.equals.retain(|&at| before[at] == *value);
            column.has_value |= *value != Value::Null;
            let Some(former) = column.origin.map(|at| &before[at]).filter(|it| *it != value) else {
                continue;
            };
            let example = |count| {
                let terms =
                    key.iter().map(|&at| format!("{} = {}", old.name(at), show(&before[at])));
                let row = Vec::from_iter(terms).join(", ");
                Difference { count, row, before: show(former), after: show(value) }
            };
            if discriminant(former) == discriminant(value)
                || [former, value].contains(&&Value::Null)
            {
                column.values.get_or_insert_with(|| example(0)).count += 1;
                continue;
            }
            let with_types =
                |count| (example(count), [former, value].map(|it| type_of(it).to_owned()));
            let (difference, _) = column.types.get_or_insert_with(|| with_types(0));
            difference.count += 1;
            // `'007'` to `7` is a better example than `'7'` to `7`.
            let reads_alike =
                |one: &str, other: &str| one.trim_matches('\'') == other.trim_matches('\'');
            if reads_alike(&difference.before, &difference.after)
                && !reads_alike(&show(former), &show(value))
            {
                column.types = Some(with_types(difference.count));
            }
        }
    }

    fn conclude(self, is_rebuilt: bool, warn: &mut impl FnMut(Slip)) -> Result<TableChange> {
        let Self { old, new, columns, mut change } = self;
        let is_kept = |at: usize| columns.iter().any(|it| it.origin == Some(at));
        for at in (0..old.rowid()).filter(|&at| !is_kept(at)) {
            change
                .columns
                .push(ColumnChange::Gone { name: old.name(at), values: old.values(at)?.0 });
        }
        for (at, column) in columns.iter().enumerate() {
            let name = || new.name(at);
            let source =
                column.equals.iter().filter(|_| column.has_value).min_by_key(|&&at| is_kept(at));
            if column.origin.is_none() {
                let ((values, is_constant), copy_of) =
                    (new.values(at)?, source.map(|&at| old.name(at)));
                change.columns.push(ColumnChange::New {
                    name: name(),
                    values,
                    is_constant,
                    copy_of,
                });
                continue;
            }
            // A copy of a column that stays as it is may well be meant.
            let has_moved = |at: usize| {
                !columns.iter().any(|it| it.origin == Some(at) && it.equals.contains(&at))
            };
            let is_changed = is_rebuilt && (column.values.is_some() || column.types.is_some());
            if let Some(&other) = source.filter(|&&at| is_changed && is_kept(at) && has_moved(at)) {
                let (table, other) = (change.name.clone(), old.name(other));
                warn(Slip::ColumnsMixedUp { table, column: name(), other });
            }
            let values = column.values.clone();
            change
                .columns
                .extend(values.map(|difference| ColumnChange::Values { name: name(), difference }));
            let types = column.types.clone();
            change.columns.extend(types.map(|(difference, types)| ColumnChange::Types {
                name: name(),
                difference,
                types,
            }));
        }
        Ok(change)
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Integer(_) => "integer",
        Value::Real(_) => "real",
        Value::Text(_) => "text",
        Value::Blob(_) => "blob",
    }
}
