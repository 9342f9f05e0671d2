//! Functions and collations that the embedder registers.

use std::cmp::Ordering;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::connection::Connection;
use super::convert::ToSql;
use crate::value::Collation;
use crate::{Error, ErrorCode, Result, Value, ValueRef, function};

/// What the engine may assume of a registered function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FunctionFlags {
    deterministic: bool,
}

impl FunctionFlags {
    /// Nothing: each call may give another result.
    pub const NONE: Self = Self { deterministic: false };
    /// Equal arguments always give equal results. Only such a function may stand in an index.
    pub const DETERMINISTIC: Self = Self { deterministic: true };
}

/// The state of a registered aggregate function for one group of rows.
pub trait Accumulator: Send {
    /// Takes in one row's arguments.
    fn step(&mut self, arguments: &[ValueRef<'_>]) -> Result<()>;

    /// The result. It is asked for once, and for an empty group without any step before it.
    fn finish(&mut self) -> Result<Value>;
}

impl Connection {
    /// Makes `function` callable from this connection's SQL, in place of any other of that name
    /// and number of arguments. An `argument_count` of `None` stands for any number.
    ///
    /// ```
    /// # use shakedown_engine::{Database, FromSql, FunctionFlags};
    /// # let connection = Database::open_in_memory()?.connect()?;
    /// connection.create_scalar_function("halve", Some(1), FunctionFlags::DETERMINISTIC, |arguments| {
    ///     Ok(f64::from_sql(arguments[0])? / 2.0)
    /// });
    /// assert_eq!(connection.query_row("SELECT halve(5)", [], |row| row.get::<f64>(0))?, 2.5);
    /// # Ok::<(), shakedown_engine::Error>(())
    /// ```
    pub fn create_scalar_function<T: ToSql>(
        &self,
        name: &str,
        argument_count: Option<usize>,
        flags: FunctionFlags,
        function: impl Fn(&[ValueRef<'_>]) -> Result<T> + Send + Sync + 'static,
    ) {
        let function =
            Arc::new(move |arguments: &[ValueRef<'_>]| guarded(|| function(arguments)?.to_sql()));
        let mut session = self.session.borrow_mut();
        session.functions_mut().register_scalar(
            name,
            argument_count,
            flags.deterministic,
            function,
        );
    }

    /// Adds an aggregate function. `start` makes the state for each group of rows.
    ///
    /// ```
    /// # use shakedown_engine::{Accumulator, Database, FromSql, FunctionFlags, Result, Value, ValueRef};
    /// # let connection = Database::open_in_memory()?.connect()?;
    /// struct Product(f64);
    ///
    /// impl Accumulator for Product {
    ///     fn step(&mut self, arguments: &[ValueRef<'_>]) -> Result<()> {
    ///         self.0 *= f64::from_sql(arguments[0])?;
    ///         Ok(())
    ///     }
    ///
    ///     fn finish(&mut self) -> Result<Value> {
    ///         Ok(self.0.into())
    ///     }
    /// }
    ///
    /// connection.create_aggregate_function("product", Some(1), FunctionFlags::DETERMINISTIC, || Product(1.0));
    /// let sql = "SELECT product(column1) FROM (VALUES (2), (3), (7))";
    /// assert_eq!(connection.query_row(sql, [], |row| row.get::<f64>(0))?, 42.0);
    /// # Ok::<(), shakedown_engine::Error>(())
    /// ```
    pub fn create_aggregate_function<A: Accumulator + 'static>(
        &self,
        name: &str,
        argument_count: Option<usize>,
        flags: FunctionFlags,
        start: impl Fn() -> A + Send + Sync + 'static,
    ) {
        let start = Arc::new(move || {
            Box::new(Guarded(guarded(|| Ok(start())))) as Box<dyn function::Accumulator>
        });
        let mut session = self.session.borrow_mut();
        session.functions_mut().register_aggregate(
            name,
            argument_count,
            flags.deterministic,
            start,
        );
    }

    /// Makes `compare` this connection's collation of that name, for queries, columns and indexes.
    /// It replaces any other, NOCASE and RTRIM too.
    ///
    /// It must be a total order, and the same on every connection that uses a column or an index
    /// that has it. After changing it, run `REINDEX name`. It gets U+FFFD for bytes that aren't
    /// UTF-8, and if it panics, the statement fails and is undone.
    ///
    /// Fails for BINARY, and while the connection [holds a snapshot](Self::holds_snapshot).
    ///
    /// ```
    /// # use shakedown_engine::Database;
    /// # let connection = Database::open_in_memory()?.connect()?;
    /// connection.create_collation("folded", |a, b| a.to_lowercase().cmp(&b.to_lowercase()))?;
    /// connection.execute_batch("CREATE TABLE city(name TEXT COLLATE folded UNIQUE)")?;
    /// connection.execute("INSERT INTO city VALUES ('Århus')", [])?;
    /// assert!(connection.execute("INSERT INTO city VALUES ('århus')", []).is_err());
    /// # Ok::<(), shakedown_engine::Error>(())
    /// ```
    pub fn create_collation(
        &self,
        name: &str,
        compare: impl Fn(&str, &str) -> Ordering + Send + Sync + 'static,
    ) -> Result<()> {
        if Collation::named(name) == Some(Collation::Binary) {
            return Err(Error::new(ErrorCode::Misuse, "the collation BINARY can't be replaced"));
        }
        self.session.borrow_mut().collations_mut()?.register(name, Box::new(compare));
        Ok(())
    }
}

/// Turns a panic into an error, so that the statement is undone and not left half done.
fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(Error::sql("a registered function panicked")))
}

/// An embedder's accumulator, or the error from making it.
struct Guarded<A>(Result<A>);

impl<A: Accumulator> Guarded<A> {
    fn call<T>(&mut self, call: impl FnOnce(&mut A) -> Result<T>) -> Result<T> {
        let accumulator = self.0.as_mut().map_err(|error| error.clone())?;
        guarded(|| call(accumulator))
    }
}

impl<A: Accumulator> function::Accumulator for Guarded<A> {
    fn step(&mut self, arguments: &[ValueRef<'_>]) -> Result<()> {
        self.call(|accumulator| accumulator.step(arguments))
    }

    fn finish(&mut self) -> Result<Value> {
        self.call(A::finish)
    }
}
