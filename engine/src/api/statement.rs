//! A compiled statement.

use std::fmt;

use super::connection::Connection;
use super::params::Params;
use super::row::{Row, Rows};
use super::session::Prepared;
use crate::sql::Parsed;
use crate::{Error, ErrorCode, Result, Value};

/// A compiled statement, which can run many times. It compiles itself again when the schema has
/// changed.
///
/// A query finds its rows as they are asked for. Until it ends, is [reset](Self::reset) or is
/// dropped, it holds its connection's snapshot, and the connection can run other statements.
pub struct Statement<'connection> {
    connection: &'connection Connection,
    prepared: Box<Prepared>,
}

impl<'connection> Statement<'connection> {
    pub(super) fn new(
        connection: &'connection Connection,
        text: &str,
        parsed: Option<Parsed>,
    ) -> Result<Self> {
        let prepared = connection.session.borrow_mut().prepare(text, parsed)?;
        Ok(Self { connection, prepared })
    }

    /// The names of the result's columns. A change of schema may change them at the first step.
    pub fn column_names(&self) -> &[String] {
        self.prepared.column_names().as_strings()
    }

    /// The largest parameter number.
    pub fn parameter_count(&self) -> usize {
        self.prepared.parameter_names.len()
    }

    /// The number of a named parameter. The name includes its prefix, as in `:id`.
    pub fn parameter_index(&self, name: &str) -> Option<usize> {
        let mut names = self.prepared.parameter_names.iter();
        names.position(|known| known.as_deref() == Some(name)).map(|position| position + 1)
    }

    /// Sets the parameter of that number, from 1, for all later runs. One that is never set is NULL.
    pub fn bind(&mut self, index: usize, value: impl Into<Value>) -> Result<()> {
        if self.prepared.is_running() {
            return Err(Error::from(ErrorCode::Misuse).with_cause("reset the statement to bind"));
        }
        let slot = index.checked_sub(1).and_then(|index| self.prepared.parameters.get_mut(index));
        *slot.ok_or_else(|| Error::from(ErrorCode::Range))? = match value.into() {
            Value::Real(real) => Value::real(real),
            other => other,
        };
        Ok(())
    }

    /// Runs until the next row. After `None` or an error, the next step starts a new run.
    ///
    /// A write does all its work in the first step. Outside a transaction it also commits there,
    /// before any row of its RETURNING is seen.
    pub fn step(&mut self) -> Result<Option<Row<'_>>> {
        let has_row = self.connection.session.borrow_mut().step(&mut self.prepared)?;
        Ok(has_row
            .then(|| Row { names: self.prepared.column_names(), values: self.prepared.row() }))
    }

    /// Ends the run, if one is under way. The parameters stay.
    pub fn reset(&mut self) {
        if self.prepared.is_running() {
            self.connection.session.borrow_mut().reset(&mut self.prepared);
        }
    }

    /// Runs to the end, and returns how many rows this statement inserted, updated or deleted.
    pub fn execute(&mut self, params: impl Params) -> Result<usize> {
        self.restart(params)?;
        while self.step()?.is_some() {}
        let changes = if self.prepared.changes_rows() { self.connection.changes() } else { 0 };
        Ok(usize::try_from(changes).unwrap_or(usize::MAX))
    }

    /// Starts a run whose rows are read one at a time.
    pub fn query(&mut self, params: impl Params) -> Result<Rows<'_, 'connection>> {
        self.restart(params)?;
        Ok(Rows::new(self))
    }

    /// Starts a run whose rows are converted as they are read.
    pub fn query_map<'statement, T, P: Params, F: FnMut(&Row<'_>) -> Result<T>>(
        &'statement mut self,
        params: P,
        mut convert: F,
    ) -> Result<impl Iterator<Item = Result<T>> + use<'statement, 'connection, T, P, F>> {
        let mut rows = self.query(params)?;
        Ok(std::iter::from_fn(move || Some(rows.next().transpose()?.and_then(|row| convert(&row)))))
    }

    /// Converts the first row and ignores the rest. Without any, the error's code is
    /// [`ErrorCode::NoRows`], which [`OptionalRow::optional`](crate::OptionalRow::optional) turns
    /// into `None`.
    pub fn query_row<T>(
        &mut self,
        params: impl Params,
        convert: impl FnOnce(&Row<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut rows = self.query(params)?;
        convert(&rows.next()?.ok_or_else(|| Error::from(ErrorCode::NoRows))?)
    }

    fn restart(&mut self, params: impl Params) -> Result<()> {
        self.reset();
        params.bind_to(self)
    }
}

impl Drop for Statement<'_> {
    fn drop(&mut self) {
        self.reset();
    }
}

impl fmt::Debug for Statement<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Statement")
            .field("sql", &self.prepared.text)
            .finish_non_exhaustive()
    }
}
