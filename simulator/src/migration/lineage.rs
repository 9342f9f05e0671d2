//! Which table and column of the old schema each of the new one stands for.
//!
//! The name decides first, as the application knows no other identity: a rebuilt table is the same
//! table. Only a name that is new is followed back through the migration's renames.

use super::schema::{Schema, Table};
use super::sql::{Ddl, fold};
use crate::target::Connection;

/// The tables that the migration has renamed or dropped, or that were asked about meanwhile.
#[derive(Default)]
pub(super) struct Lineage {
    lives: Vec<TableHistory>,
}

/// One table, from the name under which it was first met. All names are folded.
pub(super) struct TableHistory {
    pub first_name: String,
    pub name: String,
    pub is_dropped: bool,
    /// The renames of its columns, in order.
    columns: Vec<(String, String)>,
}

impl Lineage {
    /// Follows a statement that has succeeded.
    pub fn follow(&mut self, ddl: &Ddl) {
        if ddl.kind != "table" || ddl.verb.is("CREATE") {
            return;
        }
        let id = self.identify(&ddl.name);
        let life = &mut self.lives[id];
        life.is_dropped = ddl.verb.is("DROP");
        match &ddl.rest[..] {
            [rename, to, name] if rename.is("RENAME") && to.is("TO") => {
                life.name = fold(&name.unquoted());
            }
            [rename, .., old, to, new] if rename.is("RENAME") && to.is("TO") => {
                life.columns.push((fold(&old.unquoted()), fold(&new.unquoted())));
            }
            _ => {}
        }
    }

    /// A number for the table that has this name now, which stays with it.
    pub fn identify(&mut self, name: &str) -> usize {
        let name = fold(name);
        self.lives.iter().position(|it| !it.is_dropped && it.name == name).unwrap_or_else(|| {
            let first_name = name.clone();
            self.lives.push(TableHistory {
                first_name,
                name,
                is_dropped: false,
                columns: Vec::new(),
            });
            self.lives.len() - 1
        })
    }

    pub fn life(&self, id: usize) -> &TableHistory {
        &self.lives[id]
    }

    /// What became of the table that had this name at the start, if anything did.
    fn of_original(&self, name: &str) -> Option<&TableHistory> {
        self.lives.iter().find(|life| life.first_name.eq_ignore_ascii_case(name))
    }
}

/// The database before and after.
pub(super) struct Sides<'a> {
    pub before: &'a dyn Connection,
    pub after: &'a dyn Connection,
    pub old: &'a Schema,
    pub new: &'a Schema,
    pub lineage: &'a Lineage,
}

impl Sides<'_> {
    /// The new table that an old one has become.
    pub fn successor(&self, name: &str) -> Option<&Table> {
        self.new.table(name).or_else(|| {
            let life = self.lineage.of_original(name).filter(|life| !life.is_dropped)?;
            self.new.table(&life.name).filter(|_| self.old.table(&life.name).is_none())
        })
    }

    /// The old table that a new one stands for.
    pub fn predecessor(&self, new: &Table) -> Option<&Table> {
        let leads_here =
            |old: &&Table| self.successor(&old.name).is_some_and(|it| it.name == new.name);
        self.old.table(&new.name).or_else(|| self.old.tables.values().find(leads_here))
    }

    /// Whether the new table is a copy, and so has rowids of its own.
    pub fn is_rebuilt(&self, old: &Table, new: &Table) -> bool {
        let life = self.lineage.of_original(&old.name);
        life.is_some_and(|life| life.is_dropped || life.name != fold(&new.name))
    }

    /// For each new column, the position of the old one that it stands for.
    pub fn column_origins(&self, old: &Table, new: &Table) -> Vec<Option<usize>> {
        let is_related =
            |it: &&TableHistory| it.first_name == fold(&old.name) || it.name == fold(&new.name);
        let renames = self.lineage.lives.iter().filter(is_related).flat_map(|life| &life.columns);
        let origin = |name: &str| {
            old.position(name).or_else(|| {
                let undo = |now, (from, to): &(String, String)| {
                    if *to == now { from.clone() } else { now }
                };
                let first = renames.clone().rev().fold(fold(name), undo);
                old.position(&first).filter(|_| new.position(&first).is_none())
            })
        };
        new.columns.iter().map(|column| origin(&column.name)).collect()
    }
}
