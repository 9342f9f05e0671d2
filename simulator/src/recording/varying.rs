//! Compares the contents that two runs of the same work have left, but for times and random values.
//!
//! Which those are is learned from runs that nothing disturbed. In a column where they differ, all
//! values of the same *shape* are left out from then on. So a table of settings may hold a time in
//! one row, and is still held to the version number in the next.

use std::collections::{BTreeMap, BTreeSet};

use super::content::{Content, Rows, Table};
use crate::value::{Row, Value};

/// A value's type, and whether it is as long as a time or a random id is.
type Shape = (u8, bool);

fn shape(value: &Value) -> Shape {
    match value {
        Value::Null => (0, false),
        Value::Integer(number) => (1, number.unsigned_abs() >= 1 << 24),
        Value::Real(_) => (2, true),
        Value::Text(bytes) => (3, bytes.len() >= 8),
        Value::Blob(bytes) => (4, bytes.len() >= 8),
    }
}

/// What varies in one database, by table.
#[derive(Clone, Debug, Default)]
pub(crate) struct Varying {
    columns: BTreeMap<String, BTreeMap<usize, BTreeSet<Shape>>>,
    /// The tables of which even the number of rows varies.
    pub open: BTreeSet<String>,
}

/// How one table differs.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub table: String,
    /// How many rows it should have, and how many it has. None if there is no such table.
    pub counts: [Option<u64>; 2],
    /// The rows that it lacks, and those that it shouldn't have. Neither is known of every table.
    pub missing: Vec<Row>,
    pub extra: Vec<Row>,
}

/// What a comparison may leave out.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    pub varying: bool,
    pub numbers: bool,
}

impl Varying {
    /// Both must have the rows of the tables in which they differ.
    pub fn learn(&mut self, one: &Content, other: &Content) {
        for name in one.differing(other) {
            let rows = |content: &'_ Content| content.0.get(name).and_then(|it| it.rows.clone());
            match (rows(one), rows(other)) {
                (Some(one), Some(other))
                    if one.rows.len() == other.rows.len() && one.columns == other.columns =>
                {
                    self.learn_columns(name, &one, &other);
                }
                _ => drop(self.open.insert(name.to_owned())),
            }
        }
    }

    fn learn_columns(&mut self, name: &str, one: &Rows, other: &Rows) {
        let tolerance = Tolerance { varying: true, numbers: false };
        // First the columns whose values differ. Then any, if equal values are paired in other ways.
        for is_forced in [false, true] {
            for column in 0..one.columns.len() {
                let [missing, extra] = self.unmatched(name, one, other, tolerance);
                let values = |rows: &[Row]| {
                    let mut values = Vec::from_iter(rows.iter().map(|row| row[column].clone()));
                    values.sort_unstable();
                    values
                };
                let (missing, extra) = (values(&missing), values(&extra));
                if !missing.is_empty() && (is_forced || missing != extra) {
                    let shapes =
                        self.columns.entry(name.to_owned()).or_default().entry(column).or_default();
                    shapes.extend(missing.iter().chain(&extra).map(shape));
                }
            }
        }
    }

    /// Each as its table and its column.
    pub fn columns<'a>(&'a self, content: &'a Content) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.columns.iter().flat_map(|(table, columns)| {
            let rows = content.0.get(table).and_then(|it| it.rows.as_ref());
            columns.keys().filter_map(move |&column| {
                Some((table.as_str(), rows?.columns.get(column)?.as_str()))
            })
        })
    }

    pub fn affects(&self, table: &str) -> bool {
        self.columns.contains_key(table) || self.open.contains(table)
    }

    pub fn differences(
        &self,
        expected: &Content,
        actual: &Content,
        tolerance: Tolerance,
    ) -> Vec<Difference> {
        let difference = |name: &str| {
            let tables = [expected, actual].map(|it| it.0.get(name));
            let rows = |table: Option<&'_ Table>| {
                table.map_or(Some(Rows::default()), |it| it.rows.clone())
            };
            let [missing, extra] = match tables.map(rows) {
                [Some(one), Some(other)] => {
                    let unmatched = self.unmatched(name, &one, &other, tolerance);
                    let is_same =
                        unmatched.iter().all(Vec::is_empty) && tables.iter().all(Option::is_some);
                    Some(unmatched).filter(|_| !is_same)?
                }
                _ => Default::default(),
            };
            let counts = tables.map(|table| table.map(|it| it.count));
            Some(Difference { table: name.to_owned(), counts, missing, extra })
        };
        let names = expected.differing(actual).into_iter();
        names
            .filter(|name| !(tolerance.varying && self.open.contains(*name)))
            .filter_map(difference)
            .collect()
    }

    /// The rows of each side that have no like on the other.
    fn unmatched(
        &self,
        name: &str,
        one: &Rows,
        other: &Rows,
        tolerance: Tolerance,
    ) -> [Vec<Row>; 2] {
        let shapes = self.columns.get(name).filter(|_| tolerance.varying);
        let is_left_out = |column: usize, value: &Value| {
            tolerance.numbers && one.numbered.contains(&column) && *value != Value::Null
                || shapes
                    .and_then(|it| it.get(&column))
                    .is_some_and(|it| it.contains(&shape(value)))
        };
        let mut balance = BTreeMap::<Vec<Option<&Value>>, [Vec<&Row>; 2]>::new();
        for (side, rows) in [one, other].into_iter().enumerate() {
            for row in &rows.rows {
                let key = row
                    .iter()
                    .enumerate()
                    .map(|(column, it)| (!is_left_out(column, it)).then_some(it));
                balance.entry(key.collect()).or_default()[side].push(row);
            }
        }
        [0, 1].map(|side| {
            let surplus =
                balance.values().flat_map(|sides| sides[side].iter().skip(sides[1 - side].len()));
            surplus.map(|&row| row.clone()).collect()
        })
    }
}
