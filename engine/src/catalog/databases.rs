//! The databases of one connection, and which of them a name means.
//!
//! A bare name is sought in `temp`, then in `main`, then in the attached databases, oldest first.
//! Within a view or trigger that isn't TEMP, every name means that object's own database, so that
//! a file means the same under any name.

use std::sync::Arc;

use compact_str::CompactString;

use super::{Relation, Schema, Trigger, missing_table};
use crate::sql::ast::{Name, QualifiedName, TriggerTiming};
use crate::storage::PageNumber;
use crate::{Error, Result};

/// A database of a connection. An attached one keeps its id when others come and go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct DatabaseId(pub u32);

impl DatabaseId {
    pub(crate) const MAIN: Self = Self(0);
    pub(crate) const TEMP: Self = Self(1);
}

/// A B-tree among those of all the databases.
pub(crate) type TreeId = (DatabaseId, PageNumber);

/// A schema, under the name that a connection has for its database.
#[derive(Clone, Debug)]
pub(crate) struct NamedSchema {
    pub name: CompactString,
    pub schema: Arc<Schema>,
}

/// All the schemas that a statement may name. Their positions are those of `PRAGMA database_list`.
#[derive(Clone, Copy)]
pub(crate) struct Catalog<'a> {
    /// It stands in for the listed schema of its database, which may be older.
    current: &'a Schema,
    /// Empty while the connection has used no database but `main`.
    listed: &'a [NamedSchema],
    /// Within a view or trigger that isn't TEMP: its database.
    home: Option<DatabaseId>,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(current: &'a Schema, listed: &'a [NamedSchema]) -> Self {
        Self { current, listed, home: None }
    }

    /// As an object that is stored in `database` sees it.
    pub(crate) fn seen_from(self, database: DatabaseId) -> Self {
        Self { home: Some(database).filter(|&it| it != DatabaseId::TEMP), ..self }
    }

    /// Whether the connection has used any database but `main`.
    #[inline]
    pub(crate) fn has_several(self) -> bool {
        !self.listed.is_empty()
    }

    fn at(self, position: usize) -> (&'a str, &'a Schema) {
        match self.listed.get(position) {
            Some(it) if it.schema.database == self.current.database => (&it.name, self.current),
            Some(it) => (&it.name, &it.schema),
            None if position == 0 => ("main", self.current),
            None => ("temp", Schema::empty_temp()),
        }
    }

    /// Each with its name.
    pub(crate) fn all(self) -> impl Iterator<Item = (&'a str, &'a Schema)> {
        (0..self.listed.len().max(2)).map(move |position| self.at(position))
    }

    /// In the order in which a bare name is sought.
    pub(crate) fn search_order(self) -> impl Iterator<Item = &'a Schema> {
        [1, 0].into_iter().chain(2..self.listed.len()).map(move |position| self.at(position).1)
    }

    #[inline]
    pub(crate) fn position(self, database: DatabaseId) -> usize {
        match database {
            DatabaseId::MAIN | DatabaseId::TEMP => database.0 as usize,
            _ => (self.listed.iter().position(|it| it.schema.database == database))
                .expect("a statement names only databases that are attached"),
        }
    }

    pub(crate) fn schema(self, database: DatabaseId) -> &'a Schema {
        self.at(self.position(database)).1
    }

    pub(crate) fn name(self, database: DatabaseId) -> &'a str {
        self.at(self.position(database)).0
    }

    /// The database of that name.
    pub(crate) fn find(self, name: &str) -> Option<&'a Schema> {
        self.all().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, schema)| schema)
    }

    pub(crate) fn require(self, name: &Name) -> Result<&'a Schema> {
        let unknown = || Error::sql(format!("unknown database {}", name.as_written()));
        self.find(&name.text).ok_or_else(unknown)
    }

    /// A name that no common table and no other database's object can hide.
    pub(crate) fn qualified(self, database: DatabaseId, name: &str) -> QualifiedName {
        QualifiedName { schema: Some(Name::new(self.name(database))), name: Name::new(name) }
    }

    /// The first thing that `look` finds in the databases that `name` may mean.
    pub(crate) fn search<T>(
        self,
        name: &QualifiedName,
        look: impl Fn(&'a Schema, &str) -> Option<T>,
    ) -> Option<T> {
        let bare = name.name.text.as_str();
        match (self.home, &name.schema) {
            (Some(home), _) => look(self.schema(home), bare),
            (None, Some(database)) => look(self.find(&database.text)?, bare),
            (None, None) if super::is_schema_table(bare) => look(self.at(0).1, bare),
            (None, None) => self.search_order().find_map(|schema| look(schema, bare)),
        }
    }

    /// The table or view of that name, even an unsupported one.
    #[inline]
    pub(crate) fn find_relation(self, name: &QualifiedName) -> Option<Relation<'a>> {
        if !self.has_several()
            && name.schema.is_none()
            && let Some(relation) = self.current.relation_named(&name.name.text)
        {
            return Some(relation);
        }
        self.search(name, Schema::relation_named)
    }

    /// The table or view that a statement names, or SQLite's error. Refuses an unsupported table.
    pub(crate) fn relation(self, name: &QualifiedName) -> Result<Relation<'a>> {
        let relation = self.find_relation(name).ok_or_else(|| self.missing(name))?;
        if let Relation::Table(table) = relation {
            table.require_readable()?;
        }
        Ok(relation)
    }

    /// Inside a view or trigger, SQLite names a missing table with its database.
    #[cold]
    pub(crate) fn missing(self, name: &QualifiedName) -> Error {
        match self.home {
            Some(home) => missing_table(&self.qualified(home, &name.name.text)),
            None => missing_table(name),
        }
    }

    /// The TEMP triggers on a table or view of another database, oldest first.
    pub(crate) fn temp_triggers_on(self, relation: Relation<'_>) -> Vec<Arc<Trigger>> {
        let (database, name) = (relation.database(), relation.name());
        if !self.has_several() || database == DatabaseId::TEMP {
            return Vec::new();
        }
        // Another connection may have put a view in the place of a table.
        let is_view = matches!(relation, Relation::View(_));
        let temp = self.schema(DatabaseId::TEMP);
        let on_it = temp.foreign_triggers.iter().filter(|(_, target)| *target == database);
        (on_it.filter_map(|(trigger, _)| temp.trigger(trigger)))
            .filter(|trigger| trigger.table.eq_ignore_ascii_case(name))
            .filter(|trigger| (trigger.definition.timing == TriggerTiming::InsteadOf) == is_view)
            .cloned()
            .collect()
    }
}
