//! The values that a transaction's parameters have, as its statements run.

use std::collections::BTreeMap;

use super::Statement;
use crate::value::{Rows, Value};

pub(crate) struct Bindings<'a> {
    given: &'a BTreeMap<String, Value>,
    /// From the first row of the last result that had a column of that name.
    read: BTreeMap<String, Value>,
}

impl<'a> Bindings<'a> {
    pub fn new(given: &'a BTreeMap<String, Value>) -> Self {
        Self { given, read: BTreeMap::new() }
    }

    /// The statement's values, unless one had no row to come from.
    pub fn of(&self, statement: &Statement) -> Option<Vec<Value>> {
        let value = |name| self.given.get(name).or(self.read.get(name)).cloned();
        statement.parameters().into_iter().map(value).collect()
    }

    pub fn learn(&mut self, result: &Rows) {
        for (index, column) in result.columns.iter().enumerate() {
            match result.rows.first().and_then(|row| row.get(index)) {
                Some(value) => self.read.insert(column.clone(), value.clone()),
                None => self.read.remove(column),
            };
        }
    }
}
