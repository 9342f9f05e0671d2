//! Limits on what a connection's statements may cost.

use super::connection::Connection;
use crate::limits::MAX_LENGTH;

impl Connection {
    /// Lets this connection's statements visit about `rows` more rows between them, in tables,
    /// indexes and intermediate results. After that they fail as if
    /// [interrupted](crate::InterruptHandle::interrupt), until a new limit is set. `None` lifts it.
    ///
    /// Unlike a timeout, it stops the same work at the same place on any machine.
    ///
    /// ```
    /// # use shakedown_engine::{Database, ErrorCode};
    /// # let connection = Database::open_in_memory()?.connect()?;
    /// let endless = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";
    /// connection.set_work_limit(Some(1000));
    /// assert_eq!(connection.execute(endless, []).unwrap_err().code(), ErrorCode::Interrupt);
    /// assert_eq!(connection.work_left(), 0);
    /// connection.set_work_limit(None);
    /// connection.execute("SELECT 1", [])?;
    /// # Ok::<(), shakedown_engine::Error>(())
    /// ```
    pub fn set_work_limit(&self, rows: Option<u64>) {
        self.session.borrow().allowance.rows_left.set(rows.unwrap_or(u64::MAX));
    }

    /// How many more rows the [limit on work](Self::set_work_limit) allows. What it falls by is a
    /// measure of a statement's work.
    pub fn work_left(&self) -> u64 {
        self.session.borrow().allowance.rows_left.get()
    }

    /// Makes `||` and the built-in functions fail with [`TooBig`](crate::ErrorCode::TooBig) where
    /// their result would be longer than `bytes`. It can't go above the default of 1,000,000,000.
    ///
    /// ```
    /// # use shakedown_engine::{Database, ErrorCode};
    /// # let connection = Database::open_in_memory()?.connect()?;
    /// connection.set_length_limit(100);
    /// connection.execute("SELECT zeroblob(100)", [])?;
    /// for too_long in ["zeroblob(101)", "hex(zeroblob(51))", "printf('%.200f', 1) || 1"] {
    ///     let error = connection.execute(&format!("SELECT {too_long}"), []).unwrap_err();
    ///     assert_eq!(error.code(), ErrorCode::TooBig);
    /// }
    /// # Ok::<(), shakedown_engine::Error>(())
    /// ```
    pub fn set_length_limit(&self, bytes: usize) {
        self.session.borrow_mut().allowance.max_length = bytes.min(MAX_LENGTH);
    }
}
