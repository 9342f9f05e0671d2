//! Keeps the queries that the workload has prepared compiled, as compiling is most of their cost.
//!
//! SQLite's own test of whether a statement is stale is among what is being checked, so it isn't
//! relied on. Anything but a query or a write drops them all.

use std::cell::RefCell;
use std::collections::HashMap;

use super::{Answer, Reference};
use crate::sql::Kind;
use crate::target::{Connection, Statement};
use crate::value::{SqlError, Value};

/// More than a connection has slots.
const MOST_QUERIES: usize = 512;

/// By their text. They borrow the reference's connection.
#[derive(Default)]
pub(super) struct Compiled(RefCell<HashMap<Box<str>, Box<dyn Statement>>>);

impl Compiled {
    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }

    /// Runs a query if it is kept. Any other statement is about to be run by the caller.
    pub fn answer(&self, sql: &str, params: &[Value]) -> Option<Answer> {
        let mut queries = self.0.borrow_mut();
        if let Some(query) = queries.get_mut(sql) {
            return Some(Answer::of_statement(query.as_mut(), params));
        }
        if !queries.is_empty() && !matches!(Kind::of(sql), Kind::Query | Kind::Write) {
            queries.clear();
        }
        None
    }
}

impl Reference {
    /// Compiles a query that is likely to be run again.
    pub fn keep(&self, sql: &str) -> Result<(), SqlError> {
        let mut queries = self.compiled.0.borrow_mut();
        if queries.len() == MOST_QUERIES {
            queries.clear();
        }
        if !queries.contains_key(sql) {
            let query = self.connection.prepare(sql)?;
            // SAFETY: the connection is boxed, so it stays where it is, and is dropped after this.
            let query = unsafe {
                std::mem::transmute::<Box<dyn Statement + '_>, Box<dyn Statement>>(query)
            };
            queries.insert(sql.into(), query);
        }
        Ok(())
    }
}
