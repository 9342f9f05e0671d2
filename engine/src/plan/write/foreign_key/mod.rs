//! Foreign keys: which to check for a write, and the programs of their actions.

mod link;

use std::sync::Arc;

use super::planner::{Body, Planner, Purpose};
use super::row_change::Assigned;
use super::table::slot_of;
use super::{Delete, Feed, Images, Pace, ProgramId, Source, Step, Update};
use crate::catalog::{ForeignKey, Relation, Table};
use crate::plan::{Expr, Registers};
use crate::sql::ast::{Conflict, ForeignKeyAction};
use crate::{Error, Result, Value};
use link::Link;
pub(crate) use link::{ChildAccess, ChildScan, KeyPair, ParentKey, ParentLookup};

/// The searches that keep the count of violations right when a row changes.
#[derive(Debug, Default)]
pub(crate) struct ForeignKeyChecks {
    /// For the row as a child.
    pub parents: Vec<ParentLookup>,
    /// For the row as a parent.
    pub children: Vec<ChildScan>,
    /// Whether a missing parent is an error at once, as nothing could supply it later.
    pub fails_at_once: bool,
}

impl ForeignKeyChecks {
    pub(crate) fn is_empty(&self) -> bool {
        self.parents.is_empty() && self.children.is_empty()
    }
}

/// What is done about the children of a key that has gone.
#[derive(Debug)]
pub(crate) struct Action {
    pub children: ChildScan,
    pub effect: Effect,
}

#[derive(Debug)]
pub(crate) enum Effect {
    Restrict,
    Run(ProgramId),
}

#[derive(Clone, Copy)]
pub(super) enum KeyChange<'c> {
    Insert,
    /// With the slots that are assigned to.
    Update(&'c [bool]),
    Delete,
}

impl KeyChange<'_> {
    fn touches_child_key(self, child: &Table, key: &ForeignKey) -> bool {
        let Self::Update(assigned) = self else { return true };
        key.columns.iter().any(|&column| assigned[slot_of(child, column)])
    }

    /// It goes by names, so that a key that matches nothing is an error only if it is touched.
    fn touches_parent_key(self, parent: &Table, key: &ForeignKey) -> bool {
        let Self::Update(assigned) = self else { return true };
        parent.columns.iter().enumerate().any(|(position, column)| {
            let is_named = |name: &String| name.eq_ignore_ascii_case(&column.name);
            let is_in_key = match &key.parent_columns[..] {
                [] => column.primary_key_position > 0,
                names => names.iter().any(is_named),
            };
            is_in_key && assigned[slot_of(parent, position)]
        })
    }
}

impl<'a> Planner<'a> {
    /// Whether foreign keys are on, and the table is a child or a parent.
    pub(super) fn has_foreign_keys(&self, table: &Table) -> bool {
        self.settings.foreign_keys
            && !(table.foreign_keys.is_empty() && self.keys_to(table, KeyChange::Delete).is_empty())
    }

    /// The keys that refer to `parent` and that the change touches.
    fn keys_to(&self, parent: &Table, change: KeyChange<'_>) -> Vec<(&'a Arc<Table>, usize)> {
        if !self.settings.foreign_keys {
            return Vec::new();
        }
        let mut keys =
            self.environment.catalog.schema(parent.database).foreign_keys_to(&parent.name);
        keys.retain(|(child, key)| change.touches_parent_key(parent, &child.foreign_keys[*key]));
        keys
    }

    fn forgives_broken_keys(&self) -> bool {
        self.drops_table && self.is_outermost()
    }

    pub(super) fn foreign_key_checks(
        &mut self,
        table: &Arc<Table>,
        change: KeyChange<'_>,
    ) -> Result<ForeignKeyChecks> {
        let referring = self.keys_to(table, change);
        let is_touched = |key| change.touches_child_key(table, key);
        if !self.settings.foreign_keys
            || (referring.is_empty() && !table.foreign_keys.iter().any(is_touched))
        {
            return Ok(ForeignKeyChecks::default());
        }
        let fails_at_once = matches!(change, KeyChange::Insert)
            && self.is_outermost()
            && !self.plan.writes_many_rows
            && !self.settings.defer_foreign_keys;
        let mut checks = ForeignKeyChecks { fails_at_once, ..ForeignKeyChecks::default() };

        let mut own: Vec<_> = table.foreign_keys.iter().rev().collect();
        own.retain(|key| is_touched(key) || key.parent.eq_ignore_ascii_case(&table.name));
        own.sort_by_key(|key| key.deferred);
        for key in own {
            match self.parent_lookup(table, key) {
                Ok(ParentLookup { key: ParentKey::Missing, .. })
                    if !self.forgives_broken_keys() =>
                {
                    let name = self.environment.catalog.qualified(table.database, &key.parent);
                    return Err(Error::sql(format!("no such table: {name}")));
                }
                Err(_) if self.forgives_broken_keys() => {}
                lookup => checks.parents.push(lookup?),
            }
        }
        for (child, key) in referring {
            // A lone new parent can't repair anything that an immediate key has counted.
            let key = &child.foreign_keys[key];
            if key.deferred || !fails_at_once {
                checks.children.extend(self.child_scan_unless_forgiven(table, child, key)?);
            }
        }
        if matches!(change, KeyChange::Update(_)) && !self.forgives_broken_keys() {
            // Once an update touches any key, SQLite wants every key that refers to its table to be sound.
            for (child, key) in self.keys_to(table, KeyChange::Delete).into_iter().rev() {
                Link::new(table, child, &child.foreign_keys[key])?;
            }
        }
        Ok(checks)
    }

    /// Whether SQLite checks every unique index for this update, also those that it doesn't change.
    /// It does if a key's action, or a key of the table to itself, could reach the row again.
    pub(super) fn rechecks_all_indexes(&self, table: &Table, change: KeyChange<'_>) -> bool {
        let is_own = |key: &ForeignKey| key.parent.eq_ignore_ascii_case(&table.name);
        let reacts = |(child, key): (&Arc<Table>, usize)| {
            child.foreign_keys[key].on_update != ForeignKeyAction::NoAction
                || child.name == table.name
        };
        let mut own = table.foreign_keys.iter().filter(|key| is_own(key));
        self.settings.foreign_keys && own.any(|key| change.touches_child_key(table, key))
            || self.keys_to(table, change).into_iter().any(reacts)
    }

    fn child_scan_unless_forgiven(
        &mut self,
        parent: &Arc<Table>,
        child: &Arc<Table>,
        key: &ForeignKey,
    ) -> Result<Option<ChildScan>> {
        match Link::new(parent, child, key) {
            Err(_) if self.forgives_broken_keys() => Ok(None),
            link => self.child_scan(parent, child, link?).map(Some),
        }
    }

    pub(super) fn all_parent_lookups(&mut self, table: &Arc<Table>) -> Result<Vec<ParentLookup>> {
        self.table_id(table);
        table.foreign_keys.iter().rev().map(|key| self.parent_lookup(table, key)).collect()
    }

    pub(super) fn foreign_key_actions(
        &mut self,
        parent: &Arc<Table>,
        change: KeyChange<'_>,
    ) -> Result<Vec<Action>> {
        let on_update = matches!(change, KeyChange::Update(_));
        let mut actions = Vec::new();
        for (child, position) in self.keys_to(parent, change) {
            let key = &child.foreign_keys[position];
            let action = if on_update { key.on_update } else { key.on_delete };
            let is_restrict = action == ForeignKeyAction::Restrict;
            if action == ForeignKeyAction::NoAction
                || (is_restrict && self.settings.defer_foreign_keys)
            {
                continue;
            }
            let Some(children) = self.child_scan_unless_forgiven(parent, child, key)? else {
                continue;
            };
            let effect = if is_restrict {
                Effect::Restrict
            } else {
                let purpose = Purpose::Action { child: children.child, key: position, on_update };
                let scan = children.clone();
                Effect::Run(self.program(purpose, |planner| {
                    let old = planner.allocate_row(parent);
                    let new = on_update.then(|| planner.allocate_row(parent));
                    let steps = vec![planner.action_step(child, scan, action, old, new)?];
                    Ok(Body { images: Images { old: Some(old), new }, when: None, steps })
                })?)
            };
            actions.push(Action { children, effect });
        }
        Ok(actions)
    }

    /// The DELETE or UPDATE of the children of the parent row in `old`.
    fn action_step(
        &mut self,
        child: &Arc<Table>,
        scan: ChildScan,
        action: ForeignKeyAction,
        old: Registers,
        new: Option<Registers>,
    ) -> Result<Step> {
        child.require_writable()?;
        let stored = self.allocate_row(child);
        let pairs = scan.pairs.clone();
        let layout = self.layout(child);
        let feed = Feed {
            source: Source::Children { scan: Box::new(scan), parent: old },
            targets: layout.key_registers(stored),
            pace: Pace::Sorted(layout.key_order()),
        };
        if action == ForeignKeyAction::Cascade && new.is_none() {
            let triggers = self.triggers_on(Relation::Table(child));
            let row = self.row_delete(child, stored, &triggers, None)?;
            return Ok(Step::Delete(Box::new(Delete { feed, clears_table: false, row })));
        }
        let mut set = Vec::new();
        for pair in pairs {
            let value = match (action, new) {
                (ForeignKeyAction::Cascade, Some(new)) => Expr::Register(new.get(pair.parent_slot)),
                (ForeignKeyAction::SetDefault, _) => {
                    self.default_value(child, pair.child_column)?
                }
                _ => Expr::Constant(Value::Null),
            };
            let name = &child.columns[pair.child_column].name;
            set.push(Assigned { name, slot: pair.child_slot, value });
        }
        let row = self.row_update(child, stored, set, Some(Conflict::Abort))?;
        Ok(Step::Update(Box::new(Update { feed, row })))
    }
}
