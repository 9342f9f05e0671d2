//! What a migration did to a database, and whether it left the database broken.
//!
//! The usual accidents of a migration raise no error: a rebuild loses a trigger, a copy swaps two
//! columns, a DROP TABLE empties a child table. So the migration runs once on a copy of the
//! database, under a [`Trace`], and [`review`] then compares that copy with an untouched one:
//!
//! ```text
//! before ─────────────────────────────┐
//!                                     ├─ review ─→ Report (what changed), Damage (what is broken)
//! copy ─ Trace::run, each statement ─→ after
//! ```
//!
//! It needs only connections to SQLite, and knows nothing of runs or faults. Rows are streamed, so
//! memory doesn't follow the size of a table.

mod applied;
mod cascade;
mod definition;
mod lineage;
mod names;
mod orphans;
mod properties;
mod report;
mod rows;
mod schema;
mod search;
mod slips;
mod sql;
mod trace;

use serde::{Deserialize, Serialize};

pub(crate) use applied::Applied;
pub(crate) use report::{
    Change, ColumnChange, Damage, Difference, PropertyChange, Report, RowSample, SchemaChange,
    Slip, TableChange, Warning,
};
pub(crate) use search::drifted_indexes;
pub(crate) use slips::in_statement as slips_in;
pub(crate) use trace::Trace;

use crate::target::{Connection, query};
use crate::value::SqlError;
use lineage::Sides;
use schema::Schema;

type Result<T> = std::result::Result<T, SqlError>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Review {
    pub report: Report,
    /// Causes come before what follows from them.
    pub damage: Vec<Damage>,
}

impl Review {
    /// Adds that of an attached database, with its file's name before the names in it.
    pub fn add(&mut self, file: &str, Self { mut report, damage }: Self) {
        let schema = report.schema.iter_mut().map(|it| &mut it.name);
        let names = schema.chain(report.tables.iter_mut().map(|it| &mut it.name));
        let names = names.chain(report.properties.iter_mut().map(|it| &mut it.name));
        names.for_each(|name| *name = format!("{file}: {name}"));
        self.report.schema.extend(report.schema);
        self.report.tables.extend(report.tables);
        self.report.properties.extend(report.properties);
        self.report.warnings.extend(report.warnings);
        self.damage.extend(damage);
    }
}

/// Compares a database before and after the statements of `trace`. Both connections must be new.
/// They are left in transactions, and nothing is committed through them.
pub(crate) fn review(
    before: &dyn Connection,
    trace: Trace,
    after: &dyn Connection,
) -> Result<Review> {
    for database in [before, after] {
        query(database, "PRAGMA foreign_keys = OFF")?;
        // One transaction spares each of the many lookups its own locks.
        query(database, "BEGIN")?;
    }
    let (old, new) = (Schema::read(before)?, Schema::read(after)?);
    let sides = Sides { before, after, old: &old, new: &new, lineage: &trace.lineage };
    let mut warnings = trace.warnings.clone();
    let mut warn = |slip| warnings.push(Warning { at: None, slip });
    let schema = definition::changes(&sides, &trace.dropped, &mut warn);
    let tables = rows::changes(&sides, &mut warn)?;
    let properties = properties::changes(&sides, &mut warn)?;
    let mut damage = cascade::lasting(&trace.cascades, &sides, &tables);
    damage.extend(names::unresolved(&sides, &mut warn)?);
    damage.extend(orphans::new_ones(&sides)?);
    Ok(Review { report: Report { schema, tables, properties, warnings }, damage })
}
