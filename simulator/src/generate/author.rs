//! The context in which one statement is written.

use std::rc::Rc;

use super::choices::Choices;
use super::profile::Profile;
use super::schema::{Column, Schema, Table};
use crate::feature::Feature;
use crate::value::Value;

/// Tables with more rows than this are joined only by their keys, and left out of correlated subqueries.
pub(super) const SMALL_TABLE_ROWS: usize = 40;

pub(super) struct Author<'a> {
    pub choices: &'a mut Choices,
    pub profile: &'a Profile,
    /// As the statement's connection is thought to see it. Writing a statement applies its effect.
    pub schema: &'a mut Schema,
    /// The values bound so far, if this statement takes parameters.
    pub params: Option<Vec<Value>>,
    /// The SQL goes into the schema, where only what depends on the row alone may stand.
    pub is_stored: bool,
    /// How many more subqueries may begin.
    pub subqueries_left: usize,
}

/// A column as an expression can name it.
#[derive(Clone, Debug)]
pub(super) struct Field {
    pub sql: String,
    pub column: Column,
}

impl Field {
    /// A table's columns, with `prefix` before each name.
    pub fn all_of(table: &Table, prefix: &str) -> Vec<Self> {
        table.columns.iter().map(|column| Self::of(*column, prefix)).collect()
    }

    pub fn of(column: Column, prefix: &str) -> Self {
        Self { sql: format!("{prefix}{}", column.name), column }
    }
}

impl Author<'_> {
    /// Whether to use a feature here, which a usual run does this many times in a hundred.
    pub fn wants(&mut self, feature: Feature, percent: usize) -> bool {
        self.profile.has(feature)
            && self.choices.percent(self.profile.share(feature, percent).min(90))
    }

    /// `text` this many times in a hundred, or else nothing.
    pub fn maybe(&mut self, percent: usize, text: &'static str) -> &'static str {
        if self.choices.percent(percent) { text } else { "" }
    }

    pub fn any_table(&mut self) -> Rc<Table> {
        self.choices.one_of(&self.schema.tables)
    }

    pub fn small_table(&mut self) -> Option<Rc<Table>> {
        self.choices.any_of(
            self.schema.tables.iter().filter(|table| table.rows <= SMALL_TABLE_ROWS).cloned(),
        )
    }

    /// From `low` to `high` items, with commas between them.
    pub fn list(
        &mut self,
        low: usize,
        high: usize,
        mut item: impl FnMut(&mut Self) -> String,
    ) -> String {
        let count = self.choices.between(low, high);
        commas((0..count).map(|_| item(self)))
    }
}

pub(super) fn commas(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    joined(items, ", ")
}

pub(super) fn joined(items: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    let mut text = String::new();
    for item in items {
        text += if text.is_empty() { "" } else { separator };
        text += item.as_ref();
    }
    text
}

pub(super) fn names<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    commas(columns.into_iter().map(|column| column.name))
}
