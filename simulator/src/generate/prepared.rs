//! Statements that are prepared once, and run later or again.

use super::generator::{Generator, values};
use super::guess::{PreparedGuess, SLOTS, Traffic};
use super::schema::Column;
use crate::case::{Action, Slot};
use crate::feature::Feature;
use crate::value::Value;

impl Generator<'_> {
    /// Prepares a statement, or runs, half-reads or abandons one that was prepared some time ago.
    pub(super) fn use_slot(&mut self) {
        let index = self.choices.below(SLOTS);
        let slot = index as Slot;
        let sizes = Vec::from_iter(self.schema().tables.iter().map(|it| it.inserted));
        let is_cheap = |held: &PreparedGuess| {
            held.is_open || held.sizes.iter().zip(&sizes).all(|(then, now)| *now <= 2 * then + 4)
        };
        let held = self.me().slots[index].take().filter(is_cheap);
        let Some(mut held) = held.filter(|_| self.choices.percent(85)) else {
            let writes = self.choices.percent(30);
            let (sql, params) = self.compose(false, |it| {
                it.params = it.profile.allows(Feature::Parameter).then(Vec::new);
                if writes { it.write().to_string() } else { it.query().to_string() }
            });
            self.me().slots[index] = Some(PreparedGuess { params, writes, sizes, is_open: false });
            return self.emit(Action::Prepare { slot, sql }, Traffic::Reads);
        };
        let abandons = held.is_open && self.choices.percent(30);
        let rows =
            if held.writes || self.choices.percent(if self.profile.is_solo { 80 } else { 40 }) {
                1000
            } else {
                self.choices.magnitude(4) as u32
            };
        let params = if held.is_open { Vec::new() } else { values(&held.params) };
        self.draw_again(&mut held.params);
        held.is_open = !abandons && rows < 1000;
        let traffic = if held.writes { self.take_write_lock() } else { None };
        let me = self.me();
        me.slots[index] = Some(held);
        me.is_stale &= me.schema.is_some() || me.has_open_query();
        let action =
            if abandons { Action::Reset { slot } } else { Action::Fetch { slot, rows, params } };
        self.emit(action, traffic.unwrap_or(Traffic::Reads));
    }

    /// Gives some of a statement's parameters other values, for its next run.
    pub(super) fn draw_again(&mut self, params: &mut [(Value, Column)]) {
        if !params.is_empty() {
            self.compose(true, |it| {
                params.iter_mut().for_each(|(value, column)| it.draw_again(value, column));
                ""
            });
        }
    }
}
