//! Errors that count only if their expression would be evaluated.
//!
//! SQLite finds some faults as it makes code, and so misses them in what it leaves out: an ORDER BY
//! that needs no sort, the columns of an EXISTS, an unused column of a view. Here such an expression
//! is bound as a placeholder. If the finished plan still holds that, the error is reported.

use std::sync::{Arc, Weak};

use super::{Binder, Typed};
use crate::plan::expression::Operator;
use crate::{Error, Result};

impl Binder<'_> {
    #[cold]
    pub(super) fn invalid(&mut self, error: Error) -> Result<Typed> {
        let error = Arc::new(error);
        self.invalid.push(Arc::downgrade(&error));
        Ok(Operator::Invalid(error).of([]).into())
    }

    /// Passes on what has been bound, unless it is a whole plan and holds a placeholder.
    #[inline]
    pub(super) fn validated<T>(&mut self, bound: T) -> Result<T> {
        if self.query_depth == 0 && self.expression_depth == 0 {
            if !self.invalid.is_empty() {
                self.refuse_placeholders()?;
            }
            self.check_collations()?;
        }
        Ok(bound)
    }

    #[cold]
    fn refuse_placeholders(&mut self) -> Result<()> {
        let kept = self.invalid.drain(..).find_map(|error| Weak::upgrade(&error));
        kept.map_or(Ok(()), |error| Err(Error::clone(&error)))
    }
}
