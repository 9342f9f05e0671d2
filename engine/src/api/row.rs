//! Result rows, and streams of them.

use super::convert::FromSql;
use super::names::ColumnNames;
use super::statement::Statement;
use crate::error::{Error, ErrorCode, Result};
use crate::value::{Value, ValueRef};

/// One row of a result. It lasts until its statement takes the next step.
#[derive(Clone, Copy, Debug)]
pub struct Row<'statement> {
    pub(super) names: &'statement ColumnNames,
    pub(super) values: &'statement [Value],
}

impl<'statement> Row<'statement> {
    /// All the values, in column order.
    pub fn values(&self) -> &'statement [Value] {
        self.values
    }

    /// The names of the columns.
    pub fn column_names(&self) -> &'statement [String] {
        self.names.as_strings()
    }

    /// Converts one column, given by its position from 0 or by its name.
    pub fn get<T: FromSql>(&self, column: impl RowIndex) -> Result<T> {
        let position = column.position(self.names)?;
        T::from_sql(self.get_ref(position)?).map_err(|error| self.in_column(position, error))
    }

    /// Borrows one column, given by its position from 0 or by its name.
    pub fn get_ref(&self, column: impl RowIndex) -> Result<ValueRef<'statement>> {
        let position = column.position(self.names)?;
        self.values.get(position).map(Value::as_ref).ok_or_else(|| {
            let cause = format!("no column {position} among {}, counted from 0", self.values.len());
            Error::from(ErrorCode::Range).with_cause(cause)
        })
    }

    #[cold]
    fn in_column(&self, position: usize, error: Error) -> Error {
        let cause = error.cause().map(|cause| format!(": {cause}")).unwrap_or_default();
        error.with_cause(format!("column {}{cause}", self.column_names()[position]))
    }
}

/// What picks a column of a [`Row`]: a `usize` from 0, or a name in any ASCII case.
pub trait RowIndex: sealed::Position {}

impl<T: sealed::Position> RowIndex for T {}

mod sealed {
    pub trait Position {
        #[doc(hidden)]
        fn position(self, names: &super::ColumnNames) -> super::Result<usize>;
    }

    pub trait QueryResult {}

    impl<T> QueryResult for super::Result<T> {}
}

impl sealed::Position for usize {
    fn position(self, _names: &ColumnNames) -> Result<usize> {
        Ok(self)
    }
}

impl sealed::Position for &str {
    fn position(self, names: &ColumnNames) -> Result<usize> {
        let position = names.position(self);
        position.ok_or_else(|| Error::new(ErrorCode::Range, format!("no such column: {self}")))
    }
}

/// The rows of a running statement, read one at a time. Dropping it resets the statement.
#[derive(Debug)]
pub struct Rows<'statement, 'connection> {
    statement: &'statement mut Statement<'connection>,
    /// Another step would start the statement again.
    finished: bool,
}

impl<'statement, 'connection> Rows<'statement, 'connection> {
    pub(super) fn new(statement: &'statement mut Statement<'connection>) -> Self {
        Self { statement, finished: false }
    }

    /// The next row. After the last one, and after an error, it is `None`.
    #[expect(clippy::should_implement_trait, reason = "a row borrows from the stream")]
    pub fn next(&mut self) -> Result<Option<Row<'_>>> {
        if self.finished {
            return Ok(None);
        }
        let step = self.statement.step();
        self.finished = !matches!(step, Ok(Some(_)));
        step
    }
}

impl Drop for Rows<'_, '_> {
    fn drop(&mut self) {
        self.statement.reset();
    }
}

/// Makes a missing row no error.
///
/// ```
/// # use shakedown_engine::{Database, OptionalRow};
/// # let connection = Database::open_in_memory()?.connect()?;
/// let found = connection.query_row("SELECT 1 WHERE false", [], |row| row.get::<i64>(0));
/// assert_eq!(found.optional()?, None);
/// # Ok::<(), shakedown_engine::Error>(())
/// ```
pub trait OptionalRow<T>: sealed::QueryResult {
    /// `None` in place of an [`ErrorCode::NoRows`] error.
    fn optional(self) -> Result<Option<T>>;
}

impl<T> OptionalRow<T> for Result<T> {
    fn optional(self) -> Result<Option<T>> {
        match self {
            Err(error) if error.code() == ErrorCode::NoRows => Ok(None),
            other => other.map(Some),
        }
    }
}
