//! The schema, as an immutable shared value.
//!
//! A [`Schema`] is the rows of `sqlite_schema`, parsed. It is held in an `Arc` and never changed
//! once shared: DDL changes a copy, which shares every untouched object with the original. So a
//! savepoint keeps a schema by keeping a pointer, a commit publishes one by handing a pointer over,
//! and a compiled statement is current exactly if it was made from the same pointer. Cookies can't
//! tell that, as two transactions may use one number for different schemas if the first rolls back.

mod built_in;
mod default;
mod entry;
mod generated;
mod index;
mod load;
mod names;
mod objects;
mod roots;
mod table;

use std::sync::Arc;

use crate::Result;
use crate::sql::ast::QualifiedName;
use crate::value::TextEncoding;
pub(crate) use built_in::{TEMP_SCHEMA_TABLE, is_table_function, missing_table};
pub(crate) use default::literal_value;
pub(crate) use entry::{Entry, kind_name};
pub(crate) use index::{automatic_index_name, unknown_collation};
pub(crate) use load::CURRENT_FORMAT;
use names::NameMap;
pub(crate) use objects::*;

/// The table that holds the schema, under the name that SQLite's errors use.
pub(crate) const SCHEMA_TABLE: &str = "sqlite_master";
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

#[derive(Clone, Debug, Default)]
pub(crate) struct Schema {
    tables: NameMap<Table>,
    views: NameMap<View>,
    indexes: NameMap<Index>,
    triggers: NameMap<Trigger>,
    /// The file is of a format so old that all its indexes ascend, whatever they declare.
    ignores_descending: bool,
    encoding: TextEncoding,
    /// Whether there is a [`BINLOG_TABLE`]. Every write asks.
    has_replication_log: bool,
}

/// What a name in FROM, or the target of a write, stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Relation<'schema> {
    Table(&'schema Arc<Table>),
    View(&'schema Arc<View>),
}

impl Schema {
    /// The table of that name, even an unsupported one. `sqlite_schema` is a table too.
    pub(crate) fn table(&self, name: &str) -> Option<&Arc<Table>> {
        let is_alias = name.eq_ignore_ascii_case("sqlite_schema");
        self.tables.get(if is_alias { SCHEMA_TABLE } else { name })
    }

    pub(crate) fn encoding(&self) -> TextEncoding {
        self.encoding
    }

    pub(crate) fn has_replication_log(&self) -> bool {
        self.has_replication_log
    }

    /// Whether the database follows a source, and hasn't become one.
    pub(crate) fn is_replica(&self) -> bool {
        !self.has_replication_log && self.tables.get(REPLICA_TABLE).is_some()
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

    /// The table or view of that name, even an unsupported one.
    pub(crate) fn find_relation(&self, name: &QualifiedName) -> Option<Relation<'_>> {
        let is_in_main = name.schema.as_ref().is_none_or(|schema| schema.is("main"));
        let own = is_in_main.then(|| self.relation_named(&name.name.text)).flatten();
        own.or_else(|| built_in::temp_schema(name).map(Relation::View))
    }

    pub(crate) fn relation_named(&self, name: &str) -> Option<Relation<'_>> {
        self.table(name).map(Relation::Table).or_else(|| self.view(name).map(Relation::View))
    }

    /// The table or view that a statement names, or SQLite's error. Refuses an unsupported table.
    pub(crate) fn relation(&self, name: &QualifiedName) -> Result<Relation<'_>> {
        let relation = self.find_relation(name);
        let relation = relation.ok_or_else(|| missing_table("", name))?;
        if let Relation::Table(table) = relation {
            table.require_readable()?;
        }
        Ok(relation)
    }

    /// All tables, by name.
    pub(crate) fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.tables.iter()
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
