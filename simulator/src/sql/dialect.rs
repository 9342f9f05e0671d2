//! What a target declares of its SQL that SQLite has no word for.

use super::Pragma;
use crate::value::Row;

/// The default is SQLite's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dialect {
    /// It reserves this prefix as SQLite does `sqlite_`. Such tables are no part of the content,
    /// whoever reads its files.
    pub private_prefix: Option<&'static str>,
    /// Its change capture, if that isn't the engine's.
    pub commit_log: Option<&'static CommitLog>,
    /// It has TEMP tables, which may hide those of the main database.
    pub has_schemas: bool,
    /// Its ANALYZE takes samples, as that of a build with SQLITE_ENABLE_STAT4 does.
    pub takes_samples: bool,
    /// Its ANALYZE makes `sqlite_stat4`, even if it takes no samples.
    pub makes_sample_table: bool,
}

/// A change log that has a record for each commit, and the SQL that keeps one on the reference.
#[derive(Debug, PartialEq, Eq)]
pub struct CommitLog {
    /// The pragma that switches it, to `off` or to one of the modes.
    pub pragma: &'static str,
    /// The modes.
    pub modes: &'static [&'static str],
    /// Its table.
    pub table: &'static str,
    /// A column that tells that table from another of its name.
    pub column: &'static str,
    /// A query for what the log must hold, whatever the order of a statement's rows and the numbers
    /// of its records. Two logs are compared by that alone.
    pub digest: &'static str,
    /// What switching it on does.
    pub set_up: &'static [&'static str],
    /// Takes the time, the transaction, the type of change, the table and the rowid.
    pub append_change: &'static str,
    /// Takes the time and the transaction, and appends nothing if that has logged nothing.
    pub append_commit: &'static str,
    /// Runs after either.
    pub after_append: &'static str,
}

impl Dialect {
    /// What stands before a name to say that it is the main database's.
    pub(crate) fn main(self) -> &'static str {
        if self.has_schemas { "main." } else { "" }
    }

    /// Whether a row of the schema is about a private table.
    pub(crate) fn is_private(self, row: &Row) -> bool {
        let mut texts = row.iter().filter_map(|value| value.as_str());
        self.private_prefix.is_some_and(|prefix| texts.any(|text| text.starts_with(prefix)))
    }

    /// The query by which a table is compared, if it is the log.
    pub(crate) fn digest_of(self, name: &str, definition: &str) -> Option<&'static str> {
        let log =
            self.commit_log.filter(|log| name == log.table && definition.contains(log.column));
        log.map(|log| log.digest)
    }
}

impl CommitLog {
    /// Whether the pragma turns capture on or off, if it does either.
    pub(crate) fn switch(&self, pragma: &Pragma) -> Option<bool> {
        let mode = pragma.value.as_deref().filter(|_| pragma.name == self.pragma)?;
        let is_on = self.modes.contains(&mode);
        (is_on || mode == "off").then_some(is_on)
    }
}
