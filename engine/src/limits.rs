//! The engine's limits. Past one, the answer is an error.

use std::alloc::{Layout, alloc_zeroed};
use std::cell::Cell;
use std::ptr::NonNull;

use crate::{ErrorCode, Result, Value};

/// Bytes in a string, a blob or a row.
pub(crate) const MAX_LENGTH: usize = 1_000_000_000;

/// Bytes in one statement.
pub(crate) const MAX_SQL_LENGTH: usize = 1_000_000_000;

/// Columns in a table, index, view or result; terms in GROUP BY, ORDER BY or SET.
pub(crate) const MAX_COLUMNS: usize = 2000;

/// The height of an expression's tree, counted through its subqueries.
pub(crate) const MAX_EXPRESSION_DEPTH: usize = 1000;

/// Parentheses, calls, CASEs and operators' right sides inside one another.
pub(crate) const MAX_NESTING: usize = 2500;

/// Subqueries inside one another, in the text of one statement.
pub(crate) const MAX_QUERY_DEPTH: usize = 500;

/// Parentheses inside one another in FROM, those of subqueries included.
pub(crate) const MAX_FROM_DEPTH: usize = 1250;

/// Subqueries and joins inside one another, counted through views and common tables.
pub(crate) const MAX_EXPANDED_DEPTH: usize = 2000;

/// SELECTs in one compound. The rows of a VALUES don't count.
pub(crate) const MAX_COMPOUND_TERMS: usize = 500;

/// Tables in one join.
pub(crate) const MAX_JOIN_TABLES: usize = 64;

/// Arguments in one function call.
pub(crate) const MAX_FUNCTION_ARGUMENTS: usize = 1000;

/// The largest parameter number.
pub(crate) const MAX_PARAMETERS: usize = 32766;

/// Bytes in a LIKE or GLOB pattern.
pub(crate) const MAX_PATTERN_LENGTH: usize = 50_000;

/// Triggers and foreign key actions running inside one another.
pub(crate) const MAX_TRIGGER_DEPTH: usize = 1000;

/// Uses of views and common tables in one statement, those inside views included. Each use of a
/// column's alias counts once for every 32 operands that it stands for.
pub(crate) const MAX_EXPANSIONS: usize = 65535;

/// The limits that an embedder can lower for one connection.
#[derive(Debug)]
pub(crate) struct Allowance {
    /// Bytes in a string or blob that an expression computes.
    pub max_length: usize,
    pub rows_left: Cell<u64>,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { max_length: MAX_LENGTH, rows_left: Cell::new(u64::MAX) }
    }
}

impl Allowance {
    /// Counts one turn of a loop over rows, unless none is left.
    #[inline]
    pub(crate) fn take_row(&self) -> bool {
        self.rows_left.get().checked_sub(1).map(|left| self.rows_left.set(left)).is_some()
    }

    /// Gives `work` so many turns of loops at most. `None` if it was stopped for that alone.
    pub(crate) fn within<T>(
        &self,
        rows: u64,
        work: impl FnOnce() -> Result<T>,
    ) -> Option<Result<T>> {
        let withheld = self.rows_left.get().saturating_sub(rows);
        self.rows_left.set(self.rows_left.get() - withheld);
        let outcome = work();
        let left = self.rows_left.replace(self.rows_left.get().saturating_add(withheld));
        let is_stopped = outcome.as_ref().is_err_and(|error| error.code() == ErrorCode::Interrupt);
        (!is_stopped || left > 0 || withheld == 0).then_some(outcome)
    }

    #[inline]
    pub(crate) fn length_limit(&self) -> LengthLimit {
        LengthLimit(self.max_length)
    }
}

/// The most bytes that a value being made may have. Whatever makes one asks before it takes memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LengthLimit(usize);

impl LengthLimit {
    /// For one value, or for all those of a row.
    pub(crate) const MAX: Self = Self(MAX_LENGTH);

    #[inline]
    pub(crate) fn check(self, length: usize) -> Result<()> {
        if length > self.0 { Err(ErrorCode::TooBig.into()) } else { Ok(()) }
    }

    /// The value, unless it is over the limit.
    #[inline]
    pub(crate) fn admit(self, value: Value) -> Result<Value> {
        self.check(value.size_bytes()).map(|()| value)
    }

    /// Leaves what the rest of a row may have, after a value of that length.
    #[inline(always)]
    pub(crate) fn spend(&mut self, length: usize) -> Result<()> {
        self.check(length).map(|()| self.0 -= length)
    }

    /// Makes room for `more` bytes. Like SQLite, it reports a lack of memory and doesn't abort.
    #[inline]
    pub(crate) fn reserve(self, buffer: &mut Vec<u8>, more: usize) -> Result<()> {
        let length = buffer.len().saturating_add(more);
        self.check(length)?;
        if length > buffer.capacity() {
            let capacity = (2 * buffer.capacity()).clamp(length, self.0);
            buffer.try_reserve_exact(capacity - buffer.len()).or(Err(ErrorCode::NoMemory))?;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn append(self, buffer: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
        self.reserve(buffer, bytes.len()).map(|()| buffer.extend_from_slice(bytes))
    }

    /// That many zeros. Their pages take no memory until they are written.
    pub(crate) fn zeros(self, length: usize) -> Result<Vec<u8>> {
        self.check(length)?;
        let Some(layout) = Layout::array::<u8>(length).ok().filter(|_| length > 0) else {
            return Ok(Vec::new());
        };
        // SAFETY: the layout isn't empty.
        let start = NonNull::new(unsafe { alloc_zeroed(layout) }).ok_or(ErrorCode::NoMemory)?;
        // SAFETY: the global allocator has just made `length` initialised bytes at `start`.
        Ok(unsafe { Vec::from_raw_parts(start.as_ptr(), length, length) })
    }
}
