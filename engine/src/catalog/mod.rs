//! The schema, as an immutable shared value.
//!
//! A [`Schema`] is the rows of `sqlite_schema`, parsed. It is held in an `Arc` and never changed
//! once shared: DDL changes a copy, which shares every untouched object with the original. So a
//! savepoint keeps a schema by keeping a pointer, a commit publishes one by handing a pointer over,
//! and a compiled statement is current exactly if it was made from the same pointer. Cookies can't
//! tell that, as two transactions may use one number for different schemas if the first rolls back.

mod built_in;
mod databases;
mod default;
mod entry;
mod generated;
mod index;
mod load;
mod names;
mod objects;
mod roots;
mod statistics;
mod table;

use std::sync::Arc;

use crate::sql::ast::ObjectKind;
use crate::value::{RegisteredCollations, TextEncoding};
pub(crate) use built_in::{is_table_function, missing_table};
pub(crate) use databases::{Catalog, DatabaseId, NamedSchema, TreeId};
pub(crate) use default::literal_value;
pub(crate) use entry::{Entry, kind_name};
pub(crate) use index::{automatic_index_name, no_such_collation};
pub(crate) use load::CURRENT_FORMAT;
use names::NameMap;
pub(crate) use objects::*;
pub(crate) use statistics::STATISTICS_TABLE;

/// The table that holds the schema, under the name that SQLite's errors use.
pub(crate) const SCHEMA_TABLE: &str = "sqlite_master";
/// The same in the TEMP database.
pub(crate) const TEMP_SCHEMA_TABLE: &str = "sqlite_temp_master";
/// The table of AUTOINCREMENT counters.
pub(crate) const SEQUENCE_TABLE: &str = "sqlite_sequence";
/// The replication log, which is on while this table exists.
pub(crate) const BINLOG_TABLE: &str = "sqlite_binlog";
/// The table in which a replica keeps its position.
pub(crate) const REPLICA_TABLE: &str = "sqlite_replica";

/// Whether only replication writes the table of that name.
pub(crate) fn belongs_to_replication(table: &str) -> bool {
    [BINLOG_TABLE, REPLICA_TABLE].iter().any(|own| own.eq_ignore_ascii_case(table))
}

/// Whether it is one of the names that the table of the schema has in every database.
pub(crate) fn is_schema_table(name: &str) -> bool {
    name.eq_ignore_ascii_case(SCHEMA_TABLE) || name.eq_ignore_ascii_case("sqlite_schema")
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Schema {
    database: DatabaseId,
    /// The TEMP triggers whose tables are in other databases, oldest first, with those databases.
    foreign_triggers: Vec<(String, DatabaseId)>,
    tables: NameMap<Table>,
    views: NameMap<View>,
    indexes: NameMap<Index>,
    triggers: NameMap<Trigger>,
    /// The file is of a format so old that all its indexes ascend, whatever they declare.
    ignores_descending: bool,
    encoding: TextEncoding,
    /// Those of the connection that has read it. One with others must read it for itself.
    collations: RegisteredCollations,
    /// Whether there is a [`BINLOG_TABLE`]. Every write asks.
    has_replication_log: bool,
    /// The same for a [`REPLICA_TABLE`].
    has_replica_table: bool,
}

/// What a name in FROM, or the target of a write, stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Relation<'schema> {
    Table(&'schema Arc<Table>),
    View(&'schema Arc<View>),
}

impl<'schema> Relation<'schema> {
    pub(crate) fn database(self) -> DatabaseId {
        match self {
            Self::Table(table) => table.database,
            Self::View(view) => view.database,
        }
    }

    pub(crate) fn name(self) -> &'schema str {
        match self {
            Self::Table(table) => &table.name,
            Self::View(view) => &view.name,
        }
    }

    /// Those of its own database.
    pub(crate) fn triggers(self) -> &'schema [Arc<Trigger>] {
        match self {
            Self::Table(table) => &table.triggers,
            Self::View(view) => &view.triggers,
        }
    }
}

impl Schema {
    pub(crate) fn database(&self) -> DatabaseId {
        self.database
    }

    /// The table of that name, even an unsupported one. `sqlite_schema` is a table too.
    pub(crate) fn table(&self, name: &str) -> Option<&Arc<Table>> {
        self.tables.get(name).or_else(|| match self.database {
            DatabaseId::TEMP => {
                let is_alias =
                    is_schema_table(name) || name.eq_ignore_ascii_case("sqlite_temp_schema");
                self.tables.get(TEMP_SCHEMA_TABLE).filter(|_| is_alias)
            }
            _ => is_schema_table(name).then(|| self.tables.get(SCHEMA_TABLE))?,
        })
    }

    pub(crate) fn encoding(&self) -> TextEncoding {
        self.encoding
    }

    pub(crate) fn collations(&self) -> &RegisteredCollations {
        &self.collations
    }

    pub(crate) fn has_replication_log(&self) -> bool {
        self.has_replication_log
    }

    /// Whether the database follows a source, and hasn't become one.
    pub(crate) fn is_replica(&self) -> bool {
        !self.has_replication_log && self.has_replica_table
    }

    pub(crate) fn view(&self, name: &str) -> Option<&Arc<View>> {
        self.views.get(name)
    }

    pub(crate) fn index(&self, name: &str) -> Option<&Arc<Index>> {
        self.indexes.get(name)
    }

    pub(crate) fn trigger(&self, name: &str) -> Option<&Arc<Trigger>> {
        self.triggers.get(name)
    }

    /// Whether the table that a row of this schema names is in this database.
    pub(crate) fn owns_table_of(&self, entry: &Entry) -> bool {
        entry.kind != ObjectKind::Trigger || self.target_of(&entry.name) == self.database
    }

    /// The database of a trigger's table.
    pub(crate) fn target_of(&self, trigger: &str) -> DatabaseId {
        let foreign =
            self.foreign_triggers.iter().find(|(name, _)| name.eq_ignore_ascii_case(trigger));
        foreign.map_or(self.database, |&(_, database)| database)
    }

    /// The table or view of that name, even an unsupported one.
    pub(crate) fn relation_named(&self, name: &str) -> Option<Relation<'_>> {
        self.table(name).map(Relation::Table).or_else(|| self.view(name).map(Relation::View))
    }

    /// All tables, by name.
    pub(crate) fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.tables.iter()
    }

    pub(crate) fn has_views_or_triggers(&self) -> bool {
        self.views.iter().len() + self.triggers.iter().len() > 0
    }

    /// All views, by name.
    pub(crate) fn views(&self) -> impl Iterator<Item = &Arc<View>> {
        self.views.iter()
    }

    /// The foreign keys that name `parent`, newest first, each as its table and its position in
    /// that table's `foreign_keys`.
    pub(crate) fn foreign_keys_to(&self, parent: &str) -> Vec<(&Arc<Table>, usize)> {
        let mut found = Vec::new();
        for child in self.tables() {
            let keys = child.foreign_keys.iter().enumerate();
            let keys = keys.filter(|(_, key)| key.parent.eq_ignore_ascii_case(parent));
            found.extend(keys.map(|(position, _)| (child, position)));
        }
        found.sort_by_key(|(child, position)| std::cmp::Reverse((child.entry, *position)));
        found
    }
}
