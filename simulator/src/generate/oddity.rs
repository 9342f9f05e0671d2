//! Statements that no ordinary schema leads to: definitions that must be refused, and tables at the
//! edges of the format.

use super::generator::Generator;
use super::grammar::Grammar;
use super::tree::List;
use crate::feature::Feature;

/// Each has one mistake. `{table}` and `{view}` stand for objects that are likely to exist.
const MISTAKES: &[&str] = &[
    "CREATE TABLE odd(a, A)",
    "CREATE TABLE odd(a PRIMARY KEY, b, PRIMARY KEY (b))",
    "CREATE TABLE odd(a INT PRIMARY KEY AUTOINCREMENT)",
    "CREATE TABLE odd(a INTEGER PRIMARY KEY AUTOINCREMENT) WITHOUT ROWID",
    "CREATE TABLE odd(a UNIQUE) WITHOUT ROWID",
    "CREATE TABLE odd(a, b DEFAULT (a))",
    "CREATE TABLE odd(a DEFAULT (?))",
    "CREATE TABLE odd(a COLLATE unknown)",
    "CREATE TABLE odd(a CHECK (z > 0))",
    "CREATE TABLE odd(a CHECK (a IN (SELECT 1)))",
    "CREATE TABLE odd(a REFERENCES {table}(a, b))",
    "CREATE TABLE odd(a, FOREIGN KEY (a) REFERENCES {table}(a, b))",
    "CREATE TABLE odd(a, FOREIGN KEY (z) REFERENCES {table})",
    "CREATE TABLE odd(a, UNIQUE (a + 1))",
    "CREATE TABLE odd(a, PRIMARY KEY (z))",
    "CREATE TABLE odd(a, PRIMARY KEY (a + z))",
    "CREATE TABLE odd(a, PRIMARY KEY (odd.a))",
    "CREATE TABLE odd(a UNIQUE ON CONFLICT FAIL, UNIQUE (a) ON CONFLICT IGNORE)",
    "CREATE TABLE odd(a INT, b) STRICT",
    "CREATE TABLE odd(a SMALLINT) STRICT",
    "CREATE TABLE sqlite_odd(a)",
    "CREATE VIEW {table} AS SELECT 1",
    "CREATE INDEX {table} ON {table}(1)",
    "CREATE INDEX odd ON {view}(p)",
    "CREATE INDEX odd ON sqlite_schema(name)",
    "CREATE INDEX odd ON {table}(changes())",
    "CREATE TRIGGER odd INSTEAD OF INSERT ON {table} BEGIN SELECT 1; END",
    "CREATE TRIGGER odd BEFORE DELETE ON {view} BEGIN SELECT 1; END",
    "CREATE TRIGGER odd AFTER UPDATE ON {view} BEGIN SELECT 1; END",
    "CREATE TRIGGER odd AFTER INSERT ON sqlite_schema BEGIN SELECT 1; END",
    "ALTER TABLE {table} ADD COLUMN y UNIQUE",
    "ALTER TABLE {table} RENAME TO {table}",
    "ALTER TABLE {view} ADD COLUMN y",
    "DROP VIEW {table}",
    "DROP TABLE {view}",
    "DELETE FROM sqlite_schema",
];

/// The words by which a mistake shows that it needs a feature.
const MARKS: &[(&str, Feature)] = &[
    ("ALTER", Feature::Alter),
    ("AUTOINCREMENT", Feature::Autoincrement),
    ("CHECK", Feature::Check),
    ("COLLATE", Feature::Collation),
    ("DEFAULT", Feature::DefaultValue),
    ("DROP", Feature::Drop),
    ("INSTEAD OF", Feature::InsteadOf),
    ("ON CONFLICT", Feature::ConflictMode),
    ("REFERENCES", Feature::ForeignKey),
    ("STRICT", Feature::Strict),
    ("TRIGGER", Feature::Trigger),
    ("UNIQUE", Feature::Unique),
    ("VIEW", Feature::View),
    ("WITHOUT ROWID", Feature::WithoutRowid),
];

/// Beyond 126 columns, the length of a record's header takes two bytes.
const WIDE_COLUMNS: std::ops::RangeInclusive<usize> = 120..=135;

impl Grammar<'_> {
    pub fn mistake(&mut self) -> String {
        let table = self.any_table().name;
        let view = self.choices.any_of(&self.schema.views).map_or("v0", |view| view.name);
        let is_allowed = |sql: &&str| {
            MARKS.iter().all(|(mark, feature)| self.profile.allows(*feature) || !sql.contains(mark))
        };
        let allowed = Vec::from_iter(MISTAKES.iter().copied().filter(is_allowed));
        self.choices.one_of(&allowed).replace("{table}", table).replace("{view}", view)
    }
}

impl Generator<'_> {
    /// Uses a table that the rest of the workload doesn't know.
    pub(super) fn try_edge(&mut self) {
        // Whether running out of rowids ends a transaction is left open.
        let may_run_out =
            self.profile.allows(Feature::Autoincrement) && !self.me().in_transaction();
        let statements = if may_run_out && self.choices.percent(50) {
            self.last_rowids()
        } else {
            self.wide_row()
        };
        for sql in statements {
            self.change(false, |_| sql);
        }
    }

    fn wide_row(&mut self) -> [String; 3] {
        let count = self.choices.between(*WIDE_COLUMNS.start(), *WIDE_COLUMNS.end());
        let [one, other] = [(); 2].map(|()| self.choices.below(*WIDE_COLUMNS.start()));
        let (columns, length) = ((0..count).map(|at| format!("c{at}")), self.choices.magnitude(99));
        [
            format!("CREATE TABLE IF NOT EXISTS wide ({})", List(&Vec::from_iter(columns))),
            format!("INSERT INTO wide(c{one}) VALUES (zeroblob({length}))"),
            format!("UPDATE wide SET c{other} = coalesce(c{one}, {length})"),
        ]
    }

    /// Without AUTOINCREMENT, the rowids after the largest would be random.
    fn last_rowids(&mut self) -> [String; 3] {
        let rowid = i64::MAX - self.choices.below(4) as i64;
        let rows = self.choices.one_of(&["(0)", "(0), (0)"]);
        [
            "CREATE TABLE IF NOT EXISTS brim (id INTEGER PRIMARY KEY AUTOINCREMENT, a)".to_owned(),
            format!("INSERT INTO brim VALUES ({rowid}, 1)"),
            format!("INSERT INTO brim(a) VALUES {rows}"),
        ]
    }
}
