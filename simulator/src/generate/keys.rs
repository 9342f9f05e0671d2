//! The guess at which integer keys a table has. A write that names a missing row tests next to nothing.

use super::choices::Choices;

/// Of more keys than this, the older half is forgotten.
const MOST_KEYS: usize = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct Keys(Vec<i64>);

impl Keys {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, key: i64) {
        self.remove(key);
        if self.0.len() == MOST_KEYS {
            self.0.drain(..MOST_KEYS / 2);
        }
        self.0.push(key);
    }

    /// For so many rows that are given the next rowids.
    pub fn add_next(&mut self, count: usize) {
        let last = self.0.iter().max().copied().unwrap_or(0);
        (1..=count as i64).for_each(|step| self.add(last.saturating_add(step)));
    }

    pub fn remove(&mut self, key: i64) {
        self.0.retain(|it| *it != key);
    }

    /// The lowest is the likeliest to be referred to, and the newest to share a transaction.
    pub fn draw(&self, choices: &mut Choices) -> Option<i64> {
        let any = choices.any_of(&self.0);
        choices.weighted(&[(3, any), (1, self.0.iter().min()), (1, self.0.last())]).copied()
    }
}
