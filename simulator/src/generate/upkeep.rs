//! What an application does to a database as a whole: it gathers statistics, compacts the file,
//! copies a table, or keeps something huge in it.

use super::generator::Generator;
use super::grammar::counter;
use super::guess::Traffic;
use crate::feature::Feature;

/// Beyond 4,096 pages or frames, engines move on to a second level of their bookkeeping.
const MOST_BALLAST_PAGES: usize = 5000;

/// Enough for a tree of four levels in small pages, and for a sort that leaves memory.
const MOST_BALLAST_ROWS: usize = 2000;

impl Generator<'_> {
    /// A file that exists can change to auto-vacuum only by being rebuilt.
    pub(super) fn start_auto_vacuum(&mut self) {
        let mode = self.choices.one_of(&["FULL", "INCREMENTAL"]);
        self.say(format!("PRAGMA auto_vacuum = {mode}"), Traffic::None);
        self.change(true, |_| "VACUUM".to_owned());
    }

    pub(super) fn vacuum(&mut self) {
        if self.profile.auto_vacuums && self.choices.percent(80) {
            let pages = self.choices.magnitude(32) - 1;
            self.change(false, |_| format!("PRAGMA incremental_vacuum({pages})"));
        } else {
            self.change(false, |_| "VACUUM".to_owned());
        }
    }

    /// Copies a table whole into an empty one of the same shape, which engines do by a path of its own.
    pub(super) fn copy_table(&mut self) {
        let mut copy = None;
        self.change(true, |it| {
            let (clearing, copying) = it.table_copy();
            copy = copying;
            clearing
        });
        if let Some(copy) = copy {
            self.change(false, |_| copy);
            self.look_at_change();
        }
    }

    /// Fills, reads or empties a table that the rest of the workload doesn't know, and so never
    /// multiplies. The other tables then live in a large file, a long log and a long free list.
    pub(super) fn shift_ballast(&mut self) {
        if !self.schema().has_ballast {
            self.change(true, |it| {
                it.schema.has_ballast = true;
                "CREATE TABLE IF NOT EXISTS ballast (id INTEGER PRIMARY KEY, tag TEXT, load)"
            });
            if self.profile.allows(Feature::Index) && self.choices.percent(60) {
                self.change(true, |_| "CREATE INDEX IF NOT EXISTS by_tag ON ballast(tag)");
            }
        }
        let (low, modulus) = (self.choices.below(MOST_BALLAST_ROWS), self.choices.between(2, 9));
        let sql = match self.choices.below(12) {
            0..=2 => self.huge_value(),
            3..=5 => self.many_rows(),
            6 if self.profile.allows(Feature::Drop) => "REINDEX ballast".to_owned(),
            6 | 7 => format!("DELETE FROM ballast WHERE id % {modulus} = 0"),
            8 => format!("DELETE FROM ballast WHERE id > {}", low / modulus),
            9 => format!("UPDATE ballast SET tag = substr(tag, 1, id % 99) WHERE id > {low}"),
            10 => {
                let groups = "SELECT count(*) AS n FROM ballast GROUP BY substr(tag, 2)";
                return self.read(|_| format!("SELECT count(*), max(n) FROM ({groups})"));
            }
            _ => {
                let totals = "count(*), sum(length(tag)), max(substr(load, -9))";
                return self.read(|_| format!("SELECT {totals} FROM ballast"));
            }
        };
        self.change(false, |_| sql);
    }

    fn huge_value(&mut self) -> String {
        let pages = MOST_BALLAST_PAGES / self.choices.magnitude(15);
        let (units, tag) =
            (pages * self.profile.settings.page_size as usize / 127, self.choices.below(100));
        // A pattern whose period is prime, so that neighbouring pages differ.
        let load = format!("replace(hex(zeroblob({units})), '00', printf('%0127d', {tag}))");
        self.change(false, |_| "DELETE FROM ballast WHERE id = 0".to_owned());
        format!("INSERT INTO ballast VALUES (0, NULL, {load})")
    }

    /// Tags of very different lengths make a page's parent overflow when a key is replaced.
    fn many_rows(&mut self) -> String {
        let count = MOST_BALLAST_ROWS / self.choices.magnitude(7);
        let counter = counter(1, count);
        let tag = "printf('%-*d', 5 + i * 37 % 99, i * 7919 % 10007)";
        let room = format!("(SELECT count(*) FROM ballast) < {MOST_BALLAST_ROWS}");
        format!("{counter}INSERT INTO ballast(tag) SELECT {tag} FROM n WHERE {room}")
    }
}
