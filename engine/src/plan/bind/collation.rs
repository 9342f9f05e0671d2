//! The collations of one statement.
//!
//! As in SQLite, an unknown one is an error only if something would be compared by it.

use std::cell::Cell;

use compact_str::CompactString;

use super::Binder;
use crate::catalog::{Schema, no_such_collation};
use crate::unsafety::UnsafeReason;
use crate::value::{Collation, RegisteredCollations, TextEncoding};
use crate::{Error, Result};

pub(super) struct Collations {
    encoding: TextEncoding,
    registered: RegisteredCollations,
    /// The unknown names after COLLATE.
    unknown: Vec<CompactString>,
    /// The first unknown collation that has been put to use.
    missed: Cell<Option<Collation>>,
    uses_registered: Cell<bool>,
}

impl Collations {
    pub(super) fn new(schema: &Schema) -> Self {
        Self {
            encoding: schema.encoding(),
            registered: schema.collations().clone(),
            unknown: Vec::new(),
            missed: Cell::new(None),
            uses_registered: Cell::new(false),
        }
    }

    pub(super) fn named(&mut self, name: &CompactString) -> Collation {
        let collation = self.registered.find(name);
        if collation.is_unknown() {
            self.unknown.push(name.clone());
        }
        collation
    }

    /// The order in which to compare an expression that has this collation, or none.
    #[inline]
    pub(super) fn order(&self, collation: Option<Collation>) -> Collation {
        match collation {
            Some(Collation::Unknown(_)) => self.missed.set(self.missed.get().or(collation)),
            Some(Collation::Registered(_)) => self.uses_registered.set(true),
            _ => {}
        }
        collation.unwrap_or_default().in_file(self.encoding)
    }
}

impl Binder<'_> {
    /// Accounts for the collations that have been put to use since the last call.
    #[inline]
    pub(super) fn check_collations(&mut self) -> Result<()> {
        if self.collations.uses_registered.take() {
            self.survey.flag(UnsafeReason::RegisteredCollation);
        }
        self.collations.missed.take().map_or(Ok(()), |missed| Err(self.missing_collation(missed)))
    }

    #[cold]
    fn missing_collation(&self, missed: Collation) -> Error {
        let tables = self.environment.catalog.all().flat_map(|(_, schema)| schema.tables());
        let columns = tables.flat_map(|table| &table.columns);
        let of_columns = columns.filter_map(|column| column.collation_name.as_deref());
        let mut names = self.collations.unknown.iter().map(CompactString::as_str).chain(of_columns);
        let name = names.find(|name| Collation::unknown(name) == missed);
        Error::sql(no_such_collation(name.unwrap_or_default()))
    }
}
