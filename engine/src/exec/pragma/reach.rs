//! Which databases a pragma is about.

use std::sync::Arc;

use super::{Connection, Definition, Rows, single};
use crate::Result;
use crate::catalog::{Catalog, DatabaseId, NamedSchema, Schema};
use crate::exec::{Context, Focus, OpenDatabase};
use crate::sql::ast::{Name, ObjectKind, QualifiedName};
use crate::storage::{Pager, Store};

/// What a pragma means if it names no database.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Main,
    /// The one that has the table or view which the argument names.
    Table,
    /// The same for an index, or else a table.
    Index,
    /// The one that has the named table, or else each in turn. They all answer `ok`, or with faults.
    Check,
    /// Each in turn, with the rows of all.
    Listing,
    /// Each but `temp`, with the answer of `main`.
    Files,
    /// Whatever it names, it sets the same in each.
    Connection,
}

impl Reach {
    /// Whether it may look into any database.
    pub(super) fn searches(self) -> bool {
        matches!(self, Self::Table | Self::Index | Self::Check | Self::Listing)
    }
}

impl Focus for Connection<'_> {
    fn turn_to(&mut self, database: DatabaseId) -> DatabaseId {
        self.context.turn_to(database)
    }
}

fn holder(catalog: Catalog<'_>, kind: ObjectKind, name: &str) -> Option<DatabaseId> {
    let name = QualifiedName { schema: None, name: Name::new(name) };
    catalog.search(&name, |it: &Schema, bare| it.contains(kind, bare).then(|| it.database()))
}

impl Definition {
    /// A connection that hasn't opened `temp` is lent an empty database in its place.
    fn run_on(
        &self,
        connection: &mut Connection<'_>,
        database: DatabaseId,
        argument: Option<&str>,
    ) -> Result<Rows> {
        if database == DatabaseId::MAIN || !connection.context.others.is_empty() {
            return connection.within(database, |it| (self.run)(it, argument));
        }
        let (in_transaction, has_open_readers) =
            (connection.in_transaction, connection.has_open_readers);
        let context = connection.context.reborrow();
        let mut pager = Pager::new(Store::open_private(Arc::clone(context.pager.io()), u64::MAX)?);
        pager.begin_read()?;
        let others = &mut [OpenDatabase::new(database, "temp", None, pager)];
        let named = |name: &str, schema| NamedSchema { name: name.into(), schema };
        let catalog =
            &[named("main", Arc::clone(context.schema)), named("temp", Schema::empty(database))];
        let context = Context { others, catalog, ..context };
        let mut connection = Connection {
            context,
            options: connection.options,
            in_transaction,
            has_open_readers,
            is_writing: false,
        };
        connection.within(database, |it| (self.run)(it, argument))
    }

    pub(super) fn run_in(
        &self,
        connection: &mut Connection<'_>,
        named: Option<DatabaseId>,
        argument: Option<&str>,
    ) -> Result<Rows> {
        let context = &connection.context;
        let catalog = context.environment(context.schema).catalog;
        let find = |kind| holder(catalog, kind, argument?);
        let mut databases = context.databases();
        match (self.reach, named) {
            (Reach::Connection, _) => {
                databases.truncate(1);
                databases.extend(context.others.iter().map(|other| other.id));
            }
            (_, Some(named)) => databases = vec![named],
            (Reach::Main, None) => databases.truncate(1),
            (Reach::Table, None) => databases = vec![find(ObjectKind::Table).unwrap_or_default()],
            (Reach::Index, None) => {
                let found = find(ObjectKind::Index).or_else(|| find(ObjectKind::Table));
                databases = vec![found.unwrap_or_default()];
            }
            (Reach::Check, None) => {
                if argument.is_some_and(|it| it.parse::<i64>().is_err()) {
                    databases = vec![find(ObjectKind::Table).unwrap_or_default()];
                }
            }
            (Reach::Listing, None) => databases = catalog.all().map(|it| it.1.database()).collect(),
            (Reach::Files, None) => databases.retain(|&database| database != DatabaseId::TEMP),
        }
        let (mut rows, is_alone) = (Vec::new(), databases.len() == 1);
        for (position, database) in databases.into_iter().enumerate() {
            let mut more = self.run_on(connection, database, argument)?;
            match self.reach {
                Reach::Check if !is_alone && more == single("ok")? => {}
                Reach::Files | Reach::Connection if position > 0 => {}
                _ => rows.append(&mut more),
            }
        }
        if self.reach == Reach::Check && rows.is_empty() { single("ok") } else { Ok(rows) }
    }
}
