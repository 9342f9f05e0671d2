//! From the rows of `sqlite_schema` to a [`Schema`].
//!
//! This is the only way for an object to enter a schema: DDL writes a row and then adds it here.
//! So a schema that was built up statement by statement is the one that a later open will read.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use super::entry::{Entry, malformed};
use super::{
    BINLOG_TABLE, DatabaseId, Index, REPLICA_TABLE, Relation, SCHEMA_TABLE, Schema,
    TEMP_SCHEMA_TABLE, Table, Trigger, View,
};
use crate::sql::ast::{
    CreateIndex, CreateTrigger, Name, ObjectKind, QualifiedName, Statement, TableContent,
    TriggerTiming,
};
use crate::storage::{HeaderField, PageNumber, Pager};
use crate::value::RegisteredCollations;
use crate::{Error, Result, sql};

/// The first schema format in which `DESC` in an index has any effect.
pub(crate) const CURRENT_FORMAT: u32 = 4;

impl Schema {
    /// The schema of an empty database, which has only `sqlite_schema` itself.
    pub(crate) fn empty(database: DatabaseId) -> Arc<Self> {
        static MAIN: LazyLock<Arc<Schema>> = LazyLock::new(|| Schema::new(DatabaseId::MAIN).into());
        match database {
            DatabaseId::MAIN => Arc::clone(&MAIN),
            DatabaseId::TEMP => Arc::clone(Self::empty_temp()),
            _ => Self::new(database).into(),
        }
    }

    pub(super) fn empty_temp() -> &'static Arc<Self> {
        static TEMP: LazyLock<Arc<Schema>> = LazyLock::new(|| Schema::new(DatabaseId::TEMP).into());
        &TEMP
    }

    fn new(database: DatabaseId) -> Self {
        let name = if database == DatabaseId::TEMP { TEMP_SCHEMA_TABLE } else { SCHEMA_TABLE };
        let columns = "type text, name text, tbl_name text, rootpage int, sql text";
        let sql = format!("CREATE TABLE {name}({columns})");
        let entry = Entry::new(ObjectKind::Table, name, name, Some(sql));
        let mut schema = Self { database, ..Self::default() };
        let added = schema.add(&Entry { root: PageNumber::SCHEMA_ROOT, ..entry });
        added.expect("the definition of sqlite_schema is valid");
        schema
    }

    /// Reads the schema of the pager's snapshot. `former` is any earlier one of the same database.
    pub(crate) fn read(
        pager: &mut Pager,
        former: &Self,
        collations: &RegisteredCollations,
    ) -> Result<Self> {
        let entries = Entry::read_all(pager)?;
        let (encoding, collations) = (pager.text_encoding(), collations.clone());
        let mut schema =
            Self { encoding, collations, ignores_descending: false, ..former.emptied() };
        if entries.is_empty() {
            return Ok(schema);
        }
        schema.ignores_descending = pager.header_field(HeaderField::SchemaFormat)? < CURRENT_FORMAT;
        let mut roots = BTreeSet::from([PageNumber::SCHEMA_ROOT]);
        for entry in &entries {
            let root = entry.root;
            if root.0 > pager.page_count() || (root.0 != 0 && !roots.insert(root)) {
                return Err(malformed(&entry.name, "invalid rootpage"));
            }
            schema.add(entry).map_err(|error| malformed(&entry.name, error.message()))?;
        }
        schema.load_statistics(pager)?;
        let rootless = schema.indexes.iter().find(|index| index.root.0 == 0);
        match rootless {
            Some(index) => Err(malformed(&index.name, "invalid rootpage")),
            None => Ok(schema),
        }
    }

    /// A schema without objects for the same file, to which altered entries can be added.
    pub(crate) fn emptied(&self) -> Self {
        let Self { database, ignores_descending, encoding, .. } = *self;
        let foreign_triggers = self.foreign_triggers.clone();
        Self {
            foreign_triggers,
            collations: self.collations.clone(),
            ignores_descending,
            encoding,
            ..Self::clone(&Self::empty(database))
        }
    }

    /// Tells where the table is of a trigger that is about to be added.
    pub(crate) fn aim_trigger(&mut self, trigger: &str, target: DatabaseId) {
        if target != self.database {
            self.foreign_triggers.push((trigger.to_owned(), target));
        }
    }

    /// Adds the object that a row describes.
    pub(crate) fn add(&mut self, entry: &Entry) -> Result<()> {
        let Some(sql) = &entry.sql else { return self.place_automatic_index(entry) };
        let statement = sql::parse(sql)?.statement;
        let (kind, name) = created_object(&statement).ok_or_else(|| Error::sql(""))?;
        if kind != entry.kind || !name.name.is(&entry.name) {
            return Err(Error::sql(""));
        }
        self.require_unused(kind, name, sql)?;
        let name = name.name.text.to_string();
        match statement {
            Statement::CreateTable(create) => {
                let TableContent::Definition(definition) = &create.source else {
                    return Err(Error::sql(""));
                };
                let table = Table::define(&name, definition, self)?;
                self.add_table(table, entry)?;
            }
            Statement::CreateVirtualTable { module, .. } => {
                let reason = Error::unsupported(&format!("virtual tables ({name} uses {module})"));
                let unsupported = Some(reason.message().to_owned());
                let table = Table { entry: entry.rowid, unsupported, ..Table::named(&name, self) };
                self.tables.insert(Arc::new(table));
            }
            Statement::CreateIndex(create) => self.add_index(&create, entry)?,
            Statement::CreateView(create) => {
                let columns = create.columns.into_iter().map(|column| column.text.into()).collect();
                let select = create.select.into();
                let (database, triggers) = (self.database, Vec::new());
                self.views.insert(Arc::new(View { database, name, columns, select, triggers }));
            }
            Statement::CreateTrigger(create) => self.add_trigger(*create)?,
            _ => {}
        }
        Ok(())
    }

    /// Whether an object of this kind, or one that `IF NOT EXISTS` takes for it, has the name.
    pub(crate) fn contains(&self, kind: ObjectKind, name: &str) -> bool {
        match kind {
            ObjectKind::Table | ObjectKind::View => {
                self.table(name).is_some() || self.view(name).is_some()
            }
            ObjectKind::Index => self.index(name).is_some(),
            ObjectKind::Trigger => self.trigger(name).is_some(),
        }
    }

    /// Fails if a new object can't have this name, which stands in the text `sql`.
    pub(crate) fn require_unused(
        &self,
        kind: ObjectKind,
        name: &QualifiedName,
        sql: &str,
    ) -> Result<()> {
        let Name { text, span, .. } = &name.name;
        let written = span.text(sql);
        let is_relation = self.contains(ObjectKind::Table, text);
        let is_index = self.contains(ObjectKind::Index, text);
        Err(Error::sql(match kind {
            ObjectKind::Table | ObjectKind::View if is_relation => {
                let existing = if self.view(text).is_some() { "view" } else { "table" };
                format!("{existing} {written} already exists")
            }
            ObjectKind::Table | ObjectKind::View if is_index => {
                format!("there is already an index named {text}")
            }
            ObjectKind::Index if is_relation => format!("there is already a table named {text}"),
            ObjectKind::Index if is_index => format!("index {text} already exists"),
            ObjectKind::Trigger if self.contains(kind, text) => {
                format!("trigger {written} already exists")
            }
            _ => return Ok(()),
        }))
    }

    fn add_table(&mut self, mut table: Table, entry: &Entry) -> Result<()> {
        (table.root, table.entry) = (require_root(entry)?, entry.rowid);
        self.has_replication_log |= table.name.eq_ignore_ascii_case(BINLOG_TABLE);
        self.has_replica_table |= table.name.eq_ignore_ascii_case(REPLICA_TABLE);
        for index in table.indexes.iter_mut().chain(&mut table.unusable_indexes) {
            if index.is_table {
                Arc::make_mut(index).root = entry.root;
            }
            self.indexes.insert(Arc::clone(index));
        }
        self.tables.insert(Arc::new(table));
        Ok(())
    }

    /// Gives its root to an index that its table's definition has already made.
    fn place_automatic_index(&mut self, entry: &Entry) -> Result<()> {
        let orphan = || Error::sql("orphan index");
        let table = self.tables.get_mut(&entry.table).ok_or_else(orphan)?;
        let index = table
            .indexes
            .iter_mut()
            .chain(&mut table.unusable_indexes)
            .find(|index| index.root.0 == 0 && index.name.eq_ignore_ascii_case(&entry.name));
        let index = index.ok_or_else(orphan)?;
        Arc::make_mut(index).root = require_root(entry)?;
        self.indexes.insert(Arc::clone(index));
        Ok(())
    }

    /// The table that CREATE INDEX names.
    pub(crate) fn indexed_table(&self, name: &Name) -> Result<&Arc<Table>> {
        match self.own_relation(name)? {
            Relation::View(_) => Err(Error::sql("views may not be indexed")),
            Relation::Table(table) if table.is_virtual() => {
                Err(Error::sql("virtual tables may not be indexed"))
            }
            Relation::Table(table) => Ok(table),
        }
    }

    /// The table or view that an index or trigger of this schema is on.
    fn own_relation(&self, name: &Name) -> Result<Relation<'_>> {
        let relation = self.relation_named(&name.text);
        relation.ok_or_else(|| Error::sql(format!("no such table: main.{name}")))
    }

    fn add_index(&mut self, create: &CreateIndex, entry: &Entry) -> Result<()> {
        let index = Index::define(create, self.indexed_table(&create.table)?, self)?;
        let index = Arc::new(Index { root: require_root(entry)?, ..index });
        self.indexes.insert(Arc::clone(&index));
        if let Some(table) = self.tables.get_mut(&create.table.text) {
            table.attach(index);
        }
        Ok(())
    }

    /// Checks that a trigger can be put on the table or view that it names.
    pub(crate) fn check_trigger_target(&self, create: &CreateTrigger) -> Result<()> {
        let target = &create.table.name;
        let is_view = matches!(self.own_relation(target)?, Relation::View(_));
        Err(Error::sql(match create.timing {
            TriggerTiming::Before if is_view => {
                format!("cannot create BEFORE trigger on view: {target}")
            }
            TriggerTiming::After if is_view => {
                format!("cannot create AFTER trigger on view: {target}")
            }
            TriggerTiming::InsteadOf if !is_view => {
                format!("cannot create INSTEAD OF trigger on table: {target}")
            }
            _ => return Ok(()),
        }))
    }

    fn add_trigger(&mut self, definition: CreateTrigger) -> Result<()> {
        let is_own = self.target_of(&definition.name.name.text) == self.database;
        if is_own {
            self.check_trigger_target(&definition)?;
        }
        let (name, table) =
            (definition.name.name.text.to_string(), definition.table.name.text.to_string());
        let trigger = Arc::new(Trigger { database: self.database, name, table, definition });
        if is_own && let Some(triggers) = self.triggers_mut(&trigger.table) {
            triggers.insert(0, Arc::clone(&trigger));
        }
        self.triggers.insert(trigger);
        Ok(())
    }

    fn triggers_mut(&mut self, relation: &str) -> Option<&mut Vec<Arc<Trigger>>> {
        let of_table = self.tables.get_mut(relation).map(|table| &mut table.triggers);
        of_table.or_else(|| self.views.get_mut(relation).map(|view| &mut view.triggers))
    }

    /// Takes out one object. The indexes and triggers of a table must be taken out too.
    pub(crate) fn remove(&mut self, kind: ObjectKind, name: &str) {
        match kind {
            ObjectKind::Table => {
                let table = self.tables.remove(name);
                self.has_replication_log &= !name.eq_ignore_ascii_case(BINLOG_TABLE);
                self.has_replica_table &= !name.eq_ignore_ascii_case(REPLICA_TABLE);
                // A WITHOUT ROWID table's key has no row of its own to be removed by.
                if let Some(key) = table.as_ref().and_then(|table| table.primary_key()) {
                    self.indexes.remove(&key.name);
                }
            }
            ObjectKind::View => drop(self.views.remove(name)),
            ObjectKind::Index => {
                if let Some(index) = self.indexes.remove(name)
                    && let Some(table) = self.tables.get_mut(&index.table)
                {
                    table.indexes.retain(|other| other.name != index.name);
                    table.unusable_indexes.retain(|other| other.name != index.name);
                }
            }
            ObjectKind::Trigger => {
                self.foreign_triggers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
                if let Some(trigger) = self.triggers.remove(name)
                    && let Some(triggers) = self.triggers_mut(&trigger.table)
                {
                    triggers.retain(|other| other.name != trigger.name);
                }
            }
        }
    }
}

fn require_root(entry: &Entry) -> Result<PageNumber> {
    if entry.root.0 == 0 { Err(Error::sql("invalid rootpage")) } else { Ok(entry.root) }
}

/// What a CREATE statement makes.
fn created_object(statement: &Statement) -> Option<(ObjectKind, &QualifiedName)> {
    Some(match statement {
        Statement::CreateTable(create) => (ObjectKind::Table, &create.name),
        Statement::CreateVirtualTable { name, .. } => (ObjectKind::Table, name),
        Statement::CreateIndex(create) => (ObjectKind::Index, &create.name),
        Statement::CreateView(create) => (ObjectKind::View, &create.name),
        Statement::CreateTrigger(create) => (ObjectKind::Trigger, &create.name),
        _ => return None,
    })
}
