//! Gives the reference a change log.
//!
//! What a statement must log comes from the reference's pre-update hook and its schema table. The
//! records go into a real table, so every later read of the log, by a probe, an audit or the
//! workload, checks the target's: ids, transaction ids and images too. The target decides one thing:
//! the order of a statement's rows. That is taken from wherever its records were seen, which their
//! time tells, as no two steps share a second.

pub(super) mod commit_log;
mod definition;
mod entries;
mod generated;
mod image;
mod sightings;
mod table;
mod transaction;

use std::rc::Rc;

pub(super) use entries::Watch;
pub(super) use sightings::Sightings;
pub(super) use table::{LogState, log_state, next_id, write, wrong_shape};
pub(super) use transaction::FirstRecords;

use super::schedule::Log;
use crate::coverage::{Counter, Coverage};
use crate::value::Value;

const INSERT: i64 = 1;
const UPDATE: i64 = 0;
const DELETE: i64 = -1;

/// The `table_name` of a schema change.
const SCHEMA: &str = "sqlite_schema";

impl Log<'_> {
    /// Whether changes to the table of that name are logged.
    fn covers(&self, table: &str) -> bool {
        !table.eq_ignore_ascii_case(self.name) && !is_internal(table)
    }
}

/// A record that must be logged.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    operation: i64,
    table: Rc<str>,
    id: Value,
    /// `row_before` and `row_after`.
    images: [Value; 2],
    /// It is the insert of a key change, and so comes after the delete before it.
    follows_previous: bool,
}

impl Entry {
    fn is_schema_change(&self) -> bool {
        *self.table == *SCHEMA
    }
}

pub(super) fn is_internal(name: &str) -> bool {
    name.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("sqlite_"))
}

fn count(entries: &[Entry], coverage: &mut Coverage) {
    coverage.add(Counter::CdcRecordsChecked, entries.len());
    for entry in entries {
        let is_row = !entry.is_schema_change();
        coverage.mark(Counter::CdcSchemaChangesChecked, !is_row);
        coverage.mark(Counter::CdcBeforeImagesChecked, is_row && entry.images[0] != Value::Null);
        coverage.mark(Counter::CdcAfterImagesChecked, is_row && entry.images[1] != Value::Null);
    }
}
