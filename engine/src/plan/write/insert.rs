//! INSERT.

use std::sync::Arc;

use super::constraints::Writing;
use super::foreign_key::KeyChange;
use super::planner::Planner;
use super::table::{plan_row, slot_named, slot_of};
use super::trigger::{Event, Triggers};
use super::{Feed, Insert, Pace, Reactions, Source, Step};
use crate::catalog::{Relation, Table};
use crate::plan::{Expr, Register, Registers, RowShape};
use crate::sql::ast::{self, Conflict};
use crate::unsafety::UnsafeReason;
use crate::{Error, Result, Value};

impl Planner<'_> {
    pub(super) fn insert(
        &mut self,
        insert: &ast::Insert,
        conflict: Option<Conflict>,
    ) -> Result<Step> {
        if insert.delayed.is_some() {
            self.binder.survey.flag(UnsafeReason::Delayed);
        }
        self.with_common_tables(&insert.with, |planner| match planner.relation(&insert.target)? {
            Relation::Table(table) => planner.insert_into_table(insert, table, conflict),
            Relation::View(view) => planner.insert_into_view(insert, view, conflict),
        })
    }

    fn insert_into_table(
        &mut self,
        insert: &ast::Insert,
        table: &Arc<Table>,
        conflict: Option<Conflict>,
    ) -> Result<Step> {
        table.require_writable()?;
        let shape = RowShape::Table(table);
        let all = &self.triggers_on(Relation::Table(table));
        let triggers = Triggers { all, shape, event: Event::Insert, conflict };
        let is_observed = triggers.exist() || !insert.returning.is_empty();
        let sequence = self.sequence(table)?;
        let slots = self.allocate_row(table);
        let copy = match is_observed {
            true => None,
            false => self.transfer_without_generated((insert, conflict), table, slots)?,
        };
        let mut feed = copy.map_or_else(|| self.inserted_rows(insert, shape, slots), Ok)?;
        let is_one_row = feed.is_one_row();
        self.note_many_rows(is_observed || !is_one_row);
        if !is_one_row && (is_observed || self.binder.reads(table)) {
            feed.pace = Pace::AllFirst;
        }
        let transfer = if is_observed { None } else { self.transfer(insert, table, slots, &feed)? };
        let upserts = self.upsert_clauses(insert, table, slots)?;
        let defaults = self.defaults(table, slots, &feed.targets)?;

        let mut reactions =
            Reactions { before: self.triggers_before(triggers)?, ..Reactions::default() };
        let new = plan_row(&mut self.binder, table, slots)?;
        let sets_key = feed.targets.contains(&slots.get(table.columns.len()));
        let writing = Writing { table, slots, conflict, sets_key, update: None };
        let constraints = self.constraints(&writing, &upserts)?;
        reactions.foreign_keys = self.foreign_key_checks(table, KeyChange::Insert)?;
        reactions.returns = self.returning(&insert.returning, &table.name, shape)?;
        reactions.after = self.triggers_after(triggers)?;
        let table = self.table_id(table);
        let insert =
            Insert { feed, transfer, defaults, table, new, sequence, constraints, reactions };
        Ok(Step::Insert(Box::new(insert)))
    }

    pub(super) fn plain_insert(
        &mut self,
        table: &Arc<Table>,
        select: Option<&ast::Select>,
    ) -> Result<Step> {
        table.require_writable()?;
        let slots = self.allocate_row(table);
        let targets: Vec<_> =
            (0..table.columns.len()).map(|column| slots.get(slot_of(table, column))).collect();
        let source = match select {
            Some(select) => Source::Query(Box::new(self.binder.select(select)?)),
            None => Source::Values(Vec::new()),
        };
        let conflict = Some(Conflict::Abort);
        let writing = Writing { table, slots, conflict, sets_key: true, update: None };
        Ok(Step::Insert(Box::new(Insert {
            defaults: self.defaults(table, slots, &targets)?,
            feed: Feed { source, targets, pace: Pace::RowByRow },
            transfer: None,
            table: self.table_id(table),
            new: plan_row(&mut self.binder, table, slots)?,
            sequence: self.sequence(table)?,
            constraints: self.constraints(&writing, &[])?,
            reactions: Reactions::default(),
        })))
    }

    /// Feeds the statement's rows to `slots`.
    pub(super) fn inserted_rows(
        &mut self,
        insert: &ast::Insert,
        shape: RowShape<'_>,
        slots: Registers,
    ) -> Result<Feed> {
        let mut targets = self.listed_slots(insert, shape, slots)?;
        let (mut source, width) = self.insert_source(insert.source.as_deref())?;
        let given = (0..shape.width()).filter(|&column| !shape.is_generated(column));
        let count = given.clone().count();
        if !insert.columns.is_empty() && width != targets.len() {
            return Err(Error::sql(format!("{width} values for {} columns", targets.len())));
        }
        if insert.columns.is_empty() && width != 0 {
            if width != count {
                let name = reported_name(insert);
                let message =
                    format!("table {name} has {count} columns but {width} values were supplied");
                return Err(Error::sql(message));
            }
            targets.extend(given.map(|column| match shape {
                RowShape::Table(table) => slots.get(slot_of(table, column)),
                RowShape::View(_) => slots.get(column),
            }));
        }
        // As in SQLite, a lone row is worked out in the table's order, which decides what fails first.
        if let Source::Values(rows) = &mut source
            && let [row] = &mut rows[..]
        {
            for next in 1..targets.len().min(row.len()) {
                let place = targets[..next].partition_point(|it| *it <= targets[next]);
                if place < next {
                    targets[place..=next].rotate_right(1);
                    row[place..=next].rotate_right(1);
                }
            }
        }
        Ok(Feed { source, targets, pace: Pace::RowByRow })
    }

    /// The registers of the column list. A repeated column takes its first value; the rowid its last.
    fn listed_slots(
        &mut self,
        insert: &ast::Insert,
        shape: RowShape<'_>,
        slots: Registers,
    ) -> Result<Vec<Register>> {
        let mut targets = Vec::with_capacity(slots.len());
        for name in &insert.columns {
            let slot = slot_named(shape, &name.text);
            let Some(slot) = slot else {
                let table = reported_name(insert);
                return Err(Error::sql(format!("table {table} has no column named {name}")));
            };
            if shape.is_generated(slot) {
                let name = shape.name_of(slot);
                return Err(Error::sql(format!("cannot INSERT into generated column \"{name}\"")));
            }
            let is_ignored = slot < shape.width() && targets.contains(&slots.get(slot));
            targets.push(if is_ignored { self.binder.allocate(1).get(0) } else { slots.get(slot) });
        }
        Ok(targets)
    }

    /// The source, and how many values its rows have.
    fn insert_source(&mut self, select: Option<&ast::Select>) -> Result<(Source, usize)> {
        let Some(select) = select else { return Ok((Source::Values(vec![Vec::new()]), 0)) };
        let is_list = |rows: &&[_]| rows.len() == 1 || self.binder.is_list_of_rows(select);
        if let Some(rows) = select.as_values().filter(is_list) {
            let width = ast::values_width(rows)?;
            let mut bound = Vec::with_capacity(rows.len());
            for row in rows {
                let mut values = Vec::with_capacity(row.len());
                for value in row {
                    values.push(self.binder.expression(value)?);
                }
                bound.push(values);
            }
            return Ok((Source::Values(bound), width));
        }
        let select = self.binder.select(select)?;
        let width = select.columns.len();
        Ok((Source::Query(Box::new(select)), width))
    }

    /// The values of the slots that aren't `supplied`.
    fn defaults(
        &mut self,
        table: &Table,
        slots: Registers,
        supplied: &[Register],
    ) -> Result<Vec<(Register, Expr)>> {
        let mut defaults = Vec::new();
        for column in (0..table.columns.len()).filter(|&column| table.rowid_alias != Some(column)) {
            if !supplied.contains(&slots.get(column)) {
                defaults.push((slots.get(column), self.default_value(table, column)?));
            }
        }
        let rowid = slots.get(table.columns.len());
        if !supplied.contains(&rowid) {
            defaults.push((rowid, Expr::Constant(Value::Null)));
        }
        Ok(defaults)
    }
}

fn reported_name(insert: &ast::Insert) -> String {
    let target = &insert.target;
    target.alias.as_ref().map_or_else(|| target.name.to_string(), ToString::to_string)
}
