//! UPDATE.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::constraints::{Writing, is_assigned};
use super::foreign_key::KeyChange;
use super::planner::{Planner, visible_name};
use super::row_change::Assigned;
use super::table::{plan_row, slot_named, slot_of, target_row};
use super::trigger::{Event, Triggers};
use super::{Feed, Pace, Reactions, Row, RowUpdate, Step, Update, Upkeep};
use crate::catalog::{Relation, Table};
use crate::limits::MAX_COLUMNS;
use crate::plan::{Expr, Registers, RowShape};
use crate::sql::ast::{self, Assignment, Conflict};
use crate::{Error, Result, planted};

impl Planner<'_> {
    pub(super) fn update(
        &mut self,
        update: &ast::Update,
        conflict: Option<Conflict>,
    ) -> Result<Step> {
        self.with_common_tables(&update.with, |planner| match planner.relation(&update.target)? {
            Relation::Table(table) => planner.update_table(update, table, conflict),
            Relation::View(view) => planner.update_view(update, view, conflict),
        })
    }

    fn update_table(
        &mut self,
        update: &ast::Update,
        table: &Arc<Table>,
        conflict: Option<Conflict>,
    ) -> Result<Step> {
        table.require_writable()?;
        self.note_many_rows(true);
        let (shape, stored) = (RowShape::Table(table), self.allocate_row(table));
        let (set, joined) = self.update_set_list(update, shape, stored)?;
        let filter = update.filter.as_ref();
        let mut feed = match joined {
            None => self.matching_keys(table, &update.target, filter, stored)?,
            Some(values) => {
                let layout = self.layout(table);
                let (key, order) = (layout.key.clone(), layout.key_order());
                let key = key.into_iter().map(|slot| table.without_rowid.then_some(slot));
                let targets =
                    layout.key_registers(stored).into_iter().chain(values.iter()).collect();
                let select = self.joined_rows(&update.target, key, Some(update), filter)?;
                Feed::query(select, targets, Pace::Sorted(order))
            }
        };
        let mut row = self.row_update(table, stored, set, conflict)?;
        row.reactions.returns = self.returning(&update.returning, &table.name, shape)?;
        let keeps_key = self.layout(table).key.iter().all(|slot| row.kept.contains(slot));
        let stays_in_place =
            keeps_key && row.reactions.are_none() && row.constraints.displace.is_none();
        if joined.is_none() && !stays_in_place {
            feed.pace = Pace::AllFirst;
        }
        Ok(Step::Update(Box::new(Update { feed, row })))
    }

    /// The SET of an UPDATE. With FROM, also the registers in which the join leaves the values.
    pub(super) fn update_set_list<'n>(
        &mut self,
        update: &'n ast::Update,
        shape: RowShape<'_>,
        old: Registers,
    ) -> Result<(Vec<Assigned<'n>>, Option<Registers>)> {
        let width = update.assignments.iter().map(|assignment| assignment.columns.len()).sum();
        let joined = (!update.from.is_empty()).then(|| self.binder.allocate(width));
        self.binder.push_rows(&[target_row(visible_name(&update.target), shape, old)]);
        let set = self.set_list(&update.assignments, shape, joined)?;
        self.binder.pop_rows();
        Ok((set, joined))
    }

    pub(super) fn set_list<'n>(
        &mut self,
        assignments: &'n [Assignment],
        shape: RowShape<'_>,
        joined: Option<Registers>,
    ) -> Result<Vec<Assigned<'n>>> {
        let mut set = Vec::with_capacity(assignments.len());
        for Assignment { columns, value } in assignments {
            let values = match joined {
                Some(joined) => {
                    joined.iter().skip(set.len()).take(columns.len()).map(Expr::Register).collect()
                }
                None if columns.len() == 1 && value.subquery().is_none() => {
                    SmallVec::from_buf([self.binder.expression(value)?])
                }
                None => self.binder.row_value(value)?.into(),
            };
            if values.len() != columns.len() {
                return Err(wrong_width(columns.len(), values.len()));
            }
            for (name, value) in columns.iter().zip(values) {
                let slot = slot_named(shape, &name.text);
                let slot = slot.ok_or_else(|| Error::sql(format!("no such column: {name}")))?;
                if shape.is_generated(slot) {
                    let name = shape.name_of(slot);
                    return Err(Error::sql(format!("cannot UPDATE generated column \"{name}\"")));
                }
                set.push(Assigned { name: &name.text, slot, value });
            }
        }
        if set.len() > MAX_COLUMNS {
            return Err(Error::sql("too many columns in set list"));
        }
        Ok(set)
    }

    /// Plans the change of the row in `stored`, to which the values of `set` are bound.
    pub(super) fn row_update(
        &mut self,
        table: &Arc<Table>,
        stored: Registers,
        set: Vec<Assigned<'_>>,
        conflict: Option<Conflict>,
    ) -> Result<RowUpdate> {
        let mut assigned: SmallVec<[bool; 32]> = smallvec![false; stored.len()];
        set.iter().for_each(|column| assigned[column.slot] = true);
        if table.has_generated_column() {
            for column in table.generation_order(true)? {
                assigned[column] = table.inputs_of(column).any(|it| assigned[slot_of(table, it)]);
            }
        }
        let sets_key = self.layout(table).key.iter().any(|&slot| assigned[slot]);
        let names: Vec<_> = set.iter().map(|column| column.name).collect();
        let (shape, event) = (RowShape::Table(table), Event::Update(&names));
        let all = &self.triggers_on(Relation::Table(table));
        let (before, after) = self.triggers_around(Triggers { all, shape, event, conflict })?;

        let slots = self.allocate_row(table);
        let new = plan_row(&mut self.binder, table, slots)?;
        let upkeep = index_upkeep(table, &new, &assigned, sets_key);
        let writing =
            Writing { table, slots, conflict, sets_key, update: Some((&assigned, &upkeep)) };
        let constraints = self.constraints(&writing, &[])?;
        let change = KeyChange::Update(&assigned);
        let mut keys = table.indexes.iter().filter(|index| index.unique && !index.is_table);
        if constraints.displace.is_none()
            && self.rechecks_all_indexes(table, change)
            && keys.any(|index| conflict.or(index.conflict) == Some(Conflict::Replace))
        {
            // No row can be displaced, but SQLite refuses the update if it couldn't delete one.
            self.displacement(table)?;
        }
        let foreign_keys = self.foreign_key_checks(table, change)?;
        let actions = self.foreign_key_actions(table, change)?;
        let reactions = Reactions { before, foreign_keys, actions, returns: false, after };
        self.note_many_rows(!reactions.are_none());

        let mut kept = Vec::with_capacity(assigned.len());
        kept.extend((0..assigned.len()).filter(|&slot| !assigned[slot]));
        let mut assignments = Vec::with_capacity(set.len());
        assignments.extend(in_column_order(set).map(|it| (slots.get(it.slot), it.value)));
        let is_read_again = !reactions.before.is_empty() || constraints.displace.is_some();
        Ok(RowUpdate {
            table: self.table_id(table),
            stored: plan_row(&mut self.binder, table, stored)?,
            old: if is_read_again { self.allocate_row(table) } else { stored },
            new,
            assignments,
            kept,
            sets_rowid: assigned[table.columns.len()],
            upkeep,
            constraints,
            reactions,
        })
    }
}

/// The assignments that count, which is the last to each column, as SQLite evaluates them.
pub(super) fn in_column_order(mut set: Vec<Assigned<'_>>) -> impl Iterator<Item = Assigned<'_>> {
    if !set.is_sorted_by(|one, next| one.slot < next.slot) {
        set.reverse();
        set.sort_by_key(|column| column.slot);
        set.dedup_by_key(|column| column.slot);
    }
    set.into_iter()
}

fn wrong_width(columns: usize, values: usize) -> Error {
    Error::sql(if columns == 1 {
        format!("sub-select returns {values} columns - expected 1")
    } else {
        format!("{columns} columns assigned {values} values")
    })
}

fn index_upkeep(table: &Table, new: &Row, assigned: &[bool], sets_key: bool) -> Vec<Upkeep> {
    let indexes = table.indexes.iter().zip(&new.entries);
    let upkeep = indexes.map(|(index, entry)| {
        let mut changes = index.is_table;
        entry.for_each_input(index.key_length, &mut |input| {
            changes |= is_assigned(new.slots, assigned, input);
        });
        if planted!(PartialIndexIgnoresFilterUpdate) {
            let key = &entry.fields[..index.key_length];
            changes &= !entry.computed.is_empty()
                || index.is_table
                || key.iter().any(|&field| is_assigned(new.slots, assigned, field));
        }
        match (changes, sets_key) {
            (true, _) => Upkeep::KeyChanges,
            (false, true) => Upkeep::RowMoves,
            (false, false) => Upkeep::Untouched,
        }
    });
    upkeep.collect()
}
