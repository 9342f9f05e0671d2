//! Keeps statements compiled that will be run again, as compiling is most of their cost: those that
//! the workload has prepared, and the harness's own.
//!
//! SQLite's own test of whether a statement is stale is among what is being checked, so it isn't
//! relied on. Any statement that may change the schema or a setting drops them all, and so does a
//! rollback after one.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_128;

use super::{Answer, Reference};
use crate::sql::Kind;
use crate::target::{Connection, Statement};
use crate::value::SqlError;

/// More than a connection has slots.
const MOST_STATEMENTS: usize = 512;

/// The pragmas that act as they run, and not as they are compiled.
const HEADER_PRAGMAS: [&str; 2] = ["PRAGMA schema_version", "PRAGMA user_version"];

#[derive(Default)]
pub(super) struct Compiled {
    /// By the hash of their text. They borrow the reference's connection.
    statements: RefCell<HashMap<u128, Box<dyn Statement>>>,
    /// The open transaction may have changed the schema, which its end or any error may undo.
    is_tentative: Cell<bool>,
}

/// Whether compiling or running it leaves all other statements as they were.
fn is_harmless(sql: &str, kind: Kind) -> bool {
    matches!(kind, Kind::Query | Kind::Write) || kind.is_control() || HEADER_PRAGMAS.contains(&sql)
}

impl Compiled {
    pub fn clear(&self) {
        self.statements.borrow_mut().clear();
    }
}

impl Reference {
    /// Runs a statement with `run`, and compiles it unless it is kept.
    pub(super) fn run_compiled(
        &self,
        sql: &str,
        run: impl FnOnce(&mut dyn Statement) -> Answer,
    ) -> Answer {
        let (Compiled { statements, is_tentative }, kind) = (&self.compiled, Kind::of(sql));
        let kept = is_harmless(sql, kind).then(|| statements.borrow_mut().remove_entry(&key(sql)));
        let answer = match kept {
            Some(Some((key, mut statement))) => {
                let answer = run(statement.as_mut());
                // One that has failed may still be active, as a COMMIT that a deferred key refuses is.
                if answer.error.is_some() {
                    let _ = statement.restart(&[]);
                }
                statements.borrow_mut().insert(key, statement);
                answer
            }
            _ => match self.connection.prepare(sql) {
                Ok(mut statement) => run(statement.as_mut()),
                Err(error) => Answer::of_error(Some(error)),
            },
        };
        let may_undo = kind == Kind::Rollback || answer.error.is_some();
        if !is_harmless(sql, kind) || may_undo && is_tentative.get() {
            self.compiled.clear();
        }
        is_tentative
            .update(|was| (was || kind == Kind::Define) && !self.connection.is_autocommit());
        answer
    }

    /// Compiles a statement that is likely to be run again, unless it is of a kind that is never kept.
    pub fn keep(&self, sql: &str) -> Result<(), SqlError> {
        let mut statements = self.compiled.statements.borrow_mut();
        if statements.len() >= MOST_STATEMENTS {
            statements.clear();
        }
        if !statements.contains_key(&key(sql)) && is_harmless(sql, Kind::of(sql)) {
            let statement = self.connection.prepare(sql)?;
            // SAFETY: the connection is boxed, so it stays where it is, and is dropped after this.
            let statement = unsafe {
                std::mem::transmute::<Box<dyn Statement + '_>, Box<dyn Statement>>(statement)
            };
            statements.insert(key(sql), statement);
        }
        Ok(())
    }
}

fn key(sql: &str) -> u128 {
    xxh3_128(sql.as_bytes())
}
