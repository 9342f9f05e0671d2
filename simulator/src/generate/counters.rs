//! A table of counters, one to a page.
//!
//! The other tables are small, so each of their few pages is soon written again, which covers up a
//! lost or misplaced copy of it. Here a page stays as it is for a long time, and a statement can
//! change any number of pages at little cost.

use super::grammar::{Grammar, counter};

const COUNTERS: usize = 24;

/// The statements that make the table, and that fill it.
pub(super) fn set_up(page_size: u32) -> [String; 2] {
    let (numbers, padding) = (counter(1, COUNTERS), page_size * 3 / 5);
    [
        "CREATE TABLE IF NOT EXISTS counters (id INTEGER PRIMARY KEY, n, padding)".to_owned(),
        format!(
            "{numbers}INSERT INTO counters SELECT i, 0, zeroblob({padding}) FROM n \
             WHERE i NOT IN (SELECT id FROM counters)"
        ),
    ]
}

/// Shows every counter.
pub(super) const READ_ALL: &str = "SELECT id, n FROM counters WHERE n > 0";

impl Grammar<'_> {
    /// Changes from one to `most` pages.
    pub fn count_up(&mut self, most: usize) -> String {
        format!("UPDATE counters SET n = n + 1 WHERE {}", self.some_counters(most))
    }

    pub fn read_counters(&mut self) -> String {
        format!("SELECT id, n FROM counters WHERE {}", self.some_counters(COUNTERS))
    }

    fn some_counters(&mut self, most: usize) -> String {
        let count = self.choices.magnitude(most.min(COUNTERS));
        match (self.choices.between(1, COUNTERS + 1 - count), count) {
            (first, 1) => format!("id = {first}"),
            (first, _) => format!("id BETWEEN {first} AND {}", first + count - 1),
        }
    }
}
