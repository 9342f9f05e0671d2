//! Finds a DROP TABLE that took rows of other tables with it.
//!
//! With foreign keys on, SQLite deletes a table's rows before it drops the table, and that fires
//! the ON DELETE actions of its children. It is harmless if the child is on its way out too, or if
//! the migration puts the rows back.

use super::lineage::{Lineage, Sides};
use super::schema::Schema;
use super::sql::{ask, count, hash, mentions, scan};
use super::{ColumnChange, Damage, Result, TableChange};
use crate::sql::{begins_with, quote_name};
use crate::target::Connection;

/// The tables that a drop can reach, as they were before it.
pub(super) struct Watch {
    table: String,
    descendants: Vec<(String, Digest)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Digest {
    rows: u64,
    sum: u64,
}

/// What one drop did to one other table.
pub(super) struct Cascade {
    at: String,
    table: String,
    /// Its number in the lineage.
    child: usize,
    child_name: String,
    /// How many rows it lost, or else how many it has.
    rows: u64,
    deletes: bool,
    /// A later statement may have refilled the child, or have copied what was left of it.
    is_used_later: bool,
}

impl Watch {
    pub fn before_drop(database: &dyn Connection, table: &str) -> Result<Self> {
        let mut family = vec![table.to_owned()];
        if ask(database, "PRAGMA foreign_keys")?.concat().iter().any(|it| count(it) == 1) {
            let schema = Schema::read(database)?;
            let has =
                |family: &[String], name| family.iter().any(|it| it.eq_ignore_ascii_case(name));
            while let Some(child) = schema.tables.values().find(|it| {
                !has(&family, &it.name)
                    && it.foreign_keys.iter().any(|key| has(&family, &key.parent))
            }) {
                family.push(child.name.clone());
            }
        }
        let descendants =
            family.drain(1..).map(|name| digest(database, &name).map(|it| (name, it)));
        Ok(Self { table: table.to_owned(), descendants: descendants.collect::<Result<_>>()? })
    }

    pub fn after_drop(
        self,
        database: &dyn Connection,
        at: &str,
        lineage: &mut Lineage,
    ) -> Result<Vec<Cascade>> {
        let mut cascades = Vec::new();
        for (name, before) in self.descendants {
            let after = digest(database, &name)?;
            let deletes = after.rows < before.rows;
            if after != before {
                cascades.push(Cascade {
                    at: at.to_owned(),
                    table: self.table.clone(),
                    child: lineage.identify(&name),
                    child_name: name,
                    rows: if deletes { before.rows - after.rows } else { before.rows },
                    deletes,
                    is_used_later: false,
                });
            }
        }
        Ok(cascades)
    }
}

impl Cascade {
    /// Follows a later statement.
    pub fn follow(&mut self, sql: &str, lineage: &Lineage) {
        let child = lineage.life(self.child);
        let moves_no_rows = ["DROP", "ALTER", "PRAGMA"].iter().any(|verb| begins_with(sql, verb));
        self.is_used_later |= !child.is_dropped
            && (begins_with(sql, "ROLLBACK") || !moves_no_rows && mentions(sql, &child.name));
    }
}

fn digest(database: &dyn Connection, table: &str) -> Result<Digest> {
    let mut digest = Digest::default();
    scan(database, &format!("SELECT * FROM {}", quote_name(table)), |row| {
        digest = Digest { rows: digest.rows + 1, sum: digest.sum.wrapping_add(hash(row)) };
        Ok(())
    })?;
    Ok(digest)
}

/// The cascades whose loss is still there at the end.
pub(super) fn lasting(cascades: &[Cascade], sides: &Sides, tables: &[TableChange]) -> Vec<Damage> {
    let damage = |cascade: &Cascade| {
        let life = sides.lineage.life(cascade.child);
        let survivor = match (life.is_dropped, cascade.is_used_later) {
            (false, _) => sides.new.table(&life.name)?,
            (true, true) => {
                sides.successor(&life.first_name).or(sides.new.table(&cascade.child_name))?
            }
            (true, false) => return None,
        };
        let change = tables.iter().find(|it| it.name == survivor.name)?;
        let is_changed = |it: &ColumnChange| matches!(it, ColumnChange::Values { .. });
        let shows_loss = match change.rows_before {
            None => change.rows_after < Some(cascade.rows) || !cascade.deletes,
            Some(_) if cascade.deletes => change.gone.is_some(),
            Some(_) => change.gone.is_some() || change.columns.iter().any(is_changed),
        };
        (shows_loss || !cascade.is_used_later).then(|| Damage::Cascade {
            at: cascade.at.clone(),
            table: cascade.table.clone(),
            child: survivor.name.clone(),
            rows: cascade.rows,
            deletes: cascade.deletes,
        })
    };
    cascades.iter().filter_map(damage).collect()
}
