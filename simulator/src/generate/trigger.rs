//! CREATE TRIGGER.

use super::author::{Author, Field, commas, names};
use super::schema::{Attachment, Name, Table};
use crate::feature::Feature;

pub(super) const TRIGGER_NAMES: &[Name] = &["g0", "g1", "g2", "g3"];

impl Author<'_> {
    pub fn create_trigger(&mut self) -> String {
        // Recursion that branches takes exponential time, so such a run has one trigger of one statement.
        let may_recurse =
            self.profile.has(Feature::Setting) && self.profile.has(Feature::RecursiveTriggers);
        let name = self.fresh(if may_recurse { &TRIGGER_NAMES[..1] } else { TRIGGER_NAMES });
        let view = self
            .choices
            .any_of(self.schema.views.iter().cloned())
            .filter(|_| self.choices.percent(50) && self.profile.allows(Feature::InsteadOf));
        let timing = if view.is_some() {
            "INSTEAD OF"
        } else {
            self.choices.one_of(&["AFTER", "AFTER", "BEFORE"])
        };
        let table = view.unwrap_or_else(|| self.any_table());
        let (event, rows): (_, &[_]) = match self.choices.below(7) {
            0..=2 => ("INSERT".to_owned(), &["new."]),
            3 => ("UPDATE".to_owned(), &["old.", "new."]),
            4 => (
                format!("UPDATE OF {}", self.choices.one_of(&table.columns).name),
                &["old.", "new."],
            ),
            _ => ("DELETE".to_owned(), &["old."]),
        };
        // Before an insert, a key that is yet to be made has no defined value.
        let known = if timing == "BEFORE" && event == "INSERT" && !table.data_columns().is_empty() {
            table.data_columns()
        } else {
            &table.columns
        };
        let scope: Vec<Field> = rows
            .iter()
            .flat_map(|row| known.iter().map(|column| Field::of(*column, row)))
            .collect();
        let condition = if self.choices.percent(40) {
            format!(" WHEN {}", self.predicate(&scope, 0))
        } else {
            String::new()
        };
        let mut body = String::new();
        for _ in 0..self.choices.weighted(&[(3, 1), (usize::from(!may_recurse), 2)]) {
            // What becomes of a row that its own BEFORE trigger changes is left open.
            let targets = self
                .schema
                .tables
                .iter()
                .filter(|target| timing != "BEFORE" || target.name != table.name);
            let target = self.choices.any_of(targets.cloned()).filter(|_| self.choices.percent(80));
            if let Some((owner, target)) = self.schema.table_mut(table.name).zip(target.as_ref()) {
                owner.uses.push(target.name);
            }
            body += &(self.trigger_step(target.as_deref(), &scope) + "; ");
        }
        if !self.schema.has(name) {
            self.schema.triggers.push(Attachment {
                name,
                table: table.name,
                ..Attachment::default()
            });
        }
        format!(
            "CREATE TRIGGER {name} {timing} {event} ON {}{condition} BEGIN {body}END",
            table.name
        )
    }

    fn trigger_step(&mut self, target: Option<&Table>, rows: &[Field]) -> String {
        let Some(table) = target else {
            let action = self.choices.one_of(&[
                "IGNORE",
                "ABORT, 'no'",
                "ABORT, 'no'",
                "FAIL, 'stop'",
                "ROLLBACK, 'undo'",
            ]);
            return format!(
                "SELECT RAISE({action}) WHERE {} % 4 = {}",
                self.choices.one_of(rows).sql,
                self.choices.below(4)
            );
        };
        match self.choices.below(5) {
            0 | 1 => {
                let (mode, columns) = (
                    self.lenient_mode(&["", " OR IGNORE", " OR REPLACE"]),
                    self.inserted_columns(table),
                );
                let values = commas(columns.iter().map(|column| self.term_for(column, rows)));
                format!("INSERT{mode} INTO {}({}) VALUES ({values})", table.name, names(&columns))
            }
            2 | 3 => {
                let (scope, changes_key) = (
                    [rows, &Field::all_of(table, "")].concat(),
                    self.wants(Feature::KeyChange, 10),
                );
                format!(
                    "UPDATE {} SET {} WHERE {}",
                    table.name,
                    self.assignments(table, &scope, changes_key, false),
                    self.one_row(table)
                )
            }
            _ => format!("DELETE FROM {} WHERE {}", table.name, self.one_row(table)),
        }
    }
}
