//! Queries that are prepared once, and run again each time that their tables have other rows.
//!
//! A wrong answer needs a rare plan and rows on which it shows. Making and compiling a query costs
//! several times as much as running it on small tables, so each plan is given several sets of rows.

use std::rc::Rc;

use super::generator::{Generator, values};
use super::guess::{SLOTS, Traffic};
use super::schema::Table;
use crate::case::{Action, Slot};

/// The slots before it are for single statements.
const FIRST_SLOT: usize = SLOTS + 1;

/// More than any query of a solo run gives.
const ALL_ROWS: u32 = 100_000;

impl Generator<'_> {
    pub(super) fn query_in_rounds(&mut self) {
        let (rounds, room) =
            (self.choices.between(1, 5), self.profile.step_count - self.steps.len());
        let count = self.choices.between(30, 80).min(room / (rounds + 2));
        let (tables, palette) = (self.schema().tables.clone(), self.schema().palette);
        let mut queries = Vec::new();
        for slot in (FIRST_SLOT..FIRST_SLOT + count).map(|it| it as Slot) {
            let (sql, params) = self.compose(false, |it| it.query());
            self.emit(Action::Prepare { slot, sql }, Traffic::Reads);
            self.emit(
                Action::Fetch { slot, rows: ALL_ROWS, params: values(&params) },
                Traffic::Reads,
            );
            queries.push((slot, params));
        }
        for round in 1..=rounds {
            // The queries' constants are of one palette. Rows of another still meet each other.
            let other = self.choices.below(self.profile.palettes.len());
            let palette = if round < rounds && self.choices.percent(40) { other } else { palette };
            self.committed.use_palette(palette);
            for table in &tables {
                if tables.len() == 1 || self.choices.percent(75) {
                    self.refill(table, round == rounds);
                }
            }
            for (slot, params) in &mut queries {
                self.draw_again(params);
                let fetch = Action::Fetch { slot: *slot, rows: ALL_ROWS, params: values(params) };
                self.emit(fetch, Traffic::Reads);
            }
        }
    }

    /// `table` is as it was when the queries were made, whose cost rests on its size.
    fn refill(&mut self, table: &Rc<Table>, is_last: bool) {
        let most = table.rows.max(3) * 3 / 2;
        let sizes = [(usize::from(!is_last), 0), (2, 1), (2, 2), (4, most / 2 + 1), (5, most)];
        let count = self.choices.weighted(&sizes);
        if table.rows > 2 * self.profile.most_rows || self.schema().has_triggers(table.name) {
            return;
        }
        self.change(false, |it| it.clear(table));
        if count > 0 {
            self.change(false, |it| it.fill_with(table, count));
        }
    }
}
