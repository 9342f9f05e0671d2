//! Statements that are unsafe to replicate as text, for each reason, and safe ones that look alike.
//!
//! They keep to tables of their own, which the rest of the workload doesn't know. `stock` is only
//! read, and has keys of several kinds and columns full of ties. `sink` takes the results, in the
//! column that the reference comparison blanks. Which rows a statement writes never depends on
//! chance or on row order, so the run stays conclusive.
//!
//! A statement is a value (`value`) put into a write (`write`), which `route` may then hide behind
//! views, common tables, defaults, triggers and foreign keys.

mod route;
mod value;
mod write;

use std::rc::Rc;

use super::choices::Choices;
use super::generator::Generator;
use super::profile::Profile;
use super::schema::Fixtures;
use crate::feature::Feature;
use crate::sql::NOISE_COLUMN;

/// Every route costs each later look at the database some tables more.
const MAX_ROUTES: usize = 5;

/// Writes one statement, and what must come before it.
struct Builder<'a> {
    choices: &'a mut Choices,
    /// The objects that it needs.
    definitions: Vec<String>,
    /// Different for each statement of a run, to make its objects' names unique.
    number: usize,
    /// Whether it may make objects.
    may_define: bool,
    may_register: bool,
    is_safe: bool,
}

fn tables() -> [String; 3] {
    [
        format!("CREATE TABLE IF NOT EXISTS sink (id INTEGER PRIMARY KEY, {NOISE_COLUMN})"),
        "CREATE TABLE IF NOT EXISTS stock (id INTEGER PRIMARY KEY, code INTEGER NOT NULL UNIQUE, \
         spare INTEGER UNIQUE, bin INTEGER, tag TEXT COLLATE NOCASE, weight REAL, amount)"
            .to_owned(),
        "INSERT OR IGNORE INTO stock VALUES (1, 30, NULL, 1, 'a', 1e100, 1), \
         (2, 10, NULL, 1, 'A', 0.1, 1.0), (3, 50, 7, 2, 'b', -1e100, 2), \
         (4, 20, NULL, 2, 'B', 1e50, 2.0), (5, 40, 3, 1, 'b', -1e50, 1)"
            .to_owned(),
    ]
}

impl Profile {
    /// These statements mix many features, so a run that must do without one gets none of them.
    pub(super) fn has_hazards(&self) -> bool {
        use Feature::*;
        let queries = [Join, Subquery, Grouping, Compound, Cte, Date, OrderedAggregate, Collation];
        let writes = [ConflictMode, InsertSelect, Unique, DefaultValue, Autoincrement, ForeignKey];
        let mut needed =
            [Unsafe, View, Trigger, InsteadOf].into_iter().chain(queries).chain(writes);
        self.replicates && needed.all(|feature| self.allows(feature))
    }
}

impl Generator<'_> {
    pub(super) fn try_hazard(&mut self) {
        let fixtures = self.schema().fixtures.clone();
        // A fault or a lost race for the lock may have made the guess wrong.
        if !fixtures.has_tables || self.choices.percent(3) {
            self.make_objects(tables().into(), |fixtures| fixtures.has_tables = true);
        }
        if !fixtures.routes.is_empty() && self.choices.percent(20) {
            let statements = self.choices.one_of(&fixtures.routes);
            return statements.iter().for_each(|sql| self.change(false, |_| sql.clone()));
        }
        let mut builder = Builder {
            definitions: Vec::new(),
            number: self.steps.len(),
            may_define: fixtures.routes.len() < MAX_ROUTES && self.choices.percent(55),
            may_register: self.profile.capabilities.registered_functions,
            is_safe: self.choices.percent(30),
            choices: self.choices,
        };
        let statements: Rc<[String]> = builder.statements().into();
        let (definitions, mut route) = (builder.definitions, Some(statements.clone()));
        self.make_objects(definitions, |fixtures| fixtures.routes.extend(route.take()));
        statements.iter().for_each(|sql| self.change(false, |_| sql.clone()));
    }

    /// Mostly in one transaction, as each commit costs a look at the whole source and replica.
    fn make_objects(&mut self, statements: Vec<String>, mut note: impl FnMut(&mut Fixtures)) {
        let is_batch = statements.len() > 1
            && !self.me().in_transaction()
            && self.profile.allows(Feature::Transaction)
            && self.choices.percent(80);
        if is_batch {
            self.begin(self.connections.iter().all(|it| !it.is_writer));
        }
        for sql in statements {
            self.change(true, |it| {
                note(&mut it.schema.fixtures);
                sql
            });
        }
        // A crash may have ended it.
        if is_batch && self.me().in_transaction() {
            self.commit();
        }
    }
}

impl Builder<'_> {
    /// The key of a row that `sink` is likely to have.
    fn sink_key(&mut self) -> usize {
        self.choices.between(1, 4)
    }

    /// A name for the next object.
    fn name(&self, kind: &str) -> String {
        format!("{kind}_{}_{}", self.number, self.definitions.len())
    }
}
