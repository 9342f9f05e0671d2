//! The engine and SQLite on one file, each in processes of its own.

use std::rc::Rc;

use super::{Capabilities, Database, Engine, Sqlite, Target};
use crate::case::ProcessId;
use crate::value::SqlError;
use crate::world::Host;

/// Runs the engine in the processes with even numbers, and SQLite in those with odd ones.
#[derive(Clone, Copy)]
pub struct Mixed {
    engine: Engine,
    sqlite: Sqlite,
}

impl Mixed {
    /// A target of these two.
    pub fn new(engine: Engine, sqlite: Sqlite) -> Self {
        Self { engine, sqlite }
    }

    /// Whether SQLite is the one that runs in this process.
    pub(crate) fn runs_sqlite(process: ProcessId) -> bool {
        process % 2 == 1
    }
}

impl Target for Mixed {
    fn name(&self) -> String {
        format!("{} beside {}", self.engine.name(), self.sqlite.name())
    }

    fn capabilities(&self) -> Capabilities {
        let (one, other) = (self.engine.capabilities(), self.sqlite.capabilities());
        Capabilities {
            sql_version: one.sql_version.min(other.sql_version),
            journal_modes: common(&one.journal_modes, &other.journal_modes),
            lacks: [&one.lacks[..], &other.lacks].concat(),
            offers: common(&one.offers, &other.offers),
            change_capture: one.change_capture && other.change_capture,
            dialect: one.dialect,
            replication: one.replication && other.replication,
            registered_functions: one.registered_functions && other.registered_functions,
            exact_texts: one.exact_texts && other.exact_texts,
            exact_schema: one.exact_schema && other.exact_schema,
            fresh_schema: one.fresh_schema && other.fresh_schema,
            shares_sqlite_bugs: one.shares_sqlite_bugs && other.shares_sqlite_bugs,
            locks_through_host: one.locks_through_host && other.locks_through_host,
            several_processes: one.several_processes && other.several_processes,
            empties_log_at_close: one.empties_log_at_close && other.empties_log_at_close,
            guards_files: one.guards_files && other.guards_files,
            survives_lossy_sync: one.survives_lossy_sync && other.survives_lossy_sync,
            survives_sector_damage: one.survives_sector_damage && other.survives_sector_damage,
            parts: vec![one, other],
        }
    }

    /// The harness has the engine read its copies of the files. SQLite audits each of them anyway.
    fn open(&self, host: Host, path: &str) -> Result<Box<dyn Database>, SqlError> {
        self.engine.open(host, path)
    }

    fn part(&self, process: ProcessId) -> Option<Rc<dyn Target>> {
        Some(if Self::runs_sqlite(process) { Rc::new(self.sqlite) } else { Rc::new(self.engine) })
    }
}

fn common<T: Copy + PartialEq>(one: &[T], other: &[T]) -> Vec<T> {
    one.iter().copied().filter(|it| other.contains(it)).collect()
}
