//! The collations of one statement.
//!
//! As in SQLite, an unknown name after COLLATE is an error only if something would be compared by it.

use std::cell::Cell;

use smol_str::SmolStr;

use crate::value::{Collation, TextEncoding};
use crate::{Error, Result};

pub(super) struct Collations {
    encoding: TextEncoding,
    /// The names that [`Collation::Unknown`] numbers.
    unknown: Vec<SmolStr>,
    /// The first of them that has been put to use.
    missed: Cell<Option<u8>>,
}

fn no_such_collation(name: &str) -> Error {
    Error::sql(format!("no such collation sequence: {name}"))
}

impl Collations {
    pub(super) fn new(encoding: TextEncoding) -> Self {
        Self { encoding, unknown: Vec::new(), missed: Cell::new(None) }
    }

    pub(super) fn named(&mut self, name: &SmolStr) -> Result<Collation> {
        if let Some(known) = Collation::named(name) {
            return Ok(known);
        }
        let number = self.unknown.iter().position(|other| other == name).unwrap_or_else(|| {
            self.unknown.push(name.clone());
            self.unknown.len() - 1
        });
        number.try_into().map(Collation::Unknown).map_err(|_| no_such_collation(name))
    }

    /// The order in which to compare an expression that has this collation, or none.
    #[inline]
    pub(super) fn order(&self, collation: Option<Collation>) -> Collation {
        if let Some(Collation::Unknown(number)) = collation {
            self.missed.set(self.missed.get().or(Some(number)));
        }
        collation.unwrap_or_default().in_file(self.encoding)
    }

    /// Fails if an unknown one has been put to use since the last call.
    #[inline]
    pub(super) fn check(&self) -> Result<()> {
        let missed = self.missed.take().map(|number| &self.unknown[usize::from(number)]);
        missed.map_or(Ok(()), |name| Err(no_such_collation(name)))
    }
}
