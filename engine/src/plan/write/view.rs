//! Writes to a view, which its INSTEAD OF triggers carry out.

use std::sync::Arc;

use super::planner::Planner;
use super::trigger::{Event, Triggers};
use super::update::in_column_order;
use super::{Feed, Images, Pace, Reactions, Step, ViewWrite};
use crate::catalog::{Relation, View};
use crate::plan::{Expr, OutputColumn, Registers, RowShape};
use crate::sql::ast::{self, Conflict, ResultColumn, WriteTarget};
use crate::value::Affinity;
use crate::{Error, Result, Value};

impl Planner<'_> {
    pub(super) fn insert_into_view(
        &mut self,
        insert: &ast::Insert,
        view: &Arc<View>,
        conflict: Option<Conflict>,
    ) -> Result<Step> {
        let columns = self.view_columns(view)?;
        let shape = RowShape::View(&columns);
        let all = &self.triggers_on(Relation::View(view));
        let triggers = Triggers { all, shape, event: Event::Insert, conflict };
        require_trigger(view, triggers, &insert.returning)?;
        let new = self.binder.allocate(columns.len() + 1);
        let mut feed = self.inserted_rows(insert, shape, new)?;
        if !feed.is_one_row() {
            feed.pace = Pace::AllFirst;
        }
        if !insert.upserts.is_empty() {
            return Err(Error::sql("cannot UPSERT a view"));
        }
        let reals = new.iter().zip(&columns).filter(|(_, it)| it.affinity == Some(Affinity::Real));
        let omitted = new.iter().filter(|slot| !feed.targets.contains(slot));
        Ok(Step::View(Box::new(ViewWrite {
            assignments: omitted.map(|slot| (slot, Expr::Constant(Value::Null))).collect(),
            feed,
            affinities: Vec::new(),
            reals: reals.map(|(slot, _)| slot).collect(),
            images: Images { old: None, new: Some(new) },
            reactions: self.view_reactions(view, triggers, &insert.returning)?,
        })))
    }

    pub(super) fn update_view(
        &mut self,
        update: &ast::Update,
        view: &Arc<View>,
        conflict: Option<Conflict>,
    ) -> Result<Step> {
        let columns = self.view_columns(view)?;
        let shape = RowShape::View(&columns);
        let assigned = update.assignments.iter().flat_map(|assignment| &assignment.columns);
        let names: Vec<_> = assigned.map(|name| name.text.as_str()).collect();
        let all = &self.triggers_on(Relation::View(view));
        let triggers = Triggers { all, shape, event: Event::Update(&names), conflict };
        require_trigger(view, triggers, &update.returning)?;
        let old = self.binder.allocate(columns.len() + 1);
        let new = self.binder.allocate(columns.len() + 1);
        let (set, joined) = self.update_set_list(update, shape, old)?;
        let filter = update.filter.as_ref();
        let mut feed = self.view_rows(&update.target, &columns, old, Some(update), filter)?;
        feed.targets.extend(joined.iter().flat_map(|values| values.iter()));

        let mut assignments: Vec<_> = new.iter().zip(old.iter().map(Expr::Register)).collect();
        in_column_order(set).for_each(|column| assignments[column.slot].1 = column.value);
        let typed = new.iter().zip(&columns);
        Ok(Step::View(Box::new(ViewWrite {
            feed,
            assignments,
            affinities: typed.filter_map(|(slot, column)| Some((slot, column.affinity?))).collect(),
            reals: Vec::new(),
            images: Images { old: Some(old), new: Some(new) },
            reactions: self.view_reactions(view, triggers, &update.returning)?,
        })))
    }

    pub(super) fn delete_from_view(
        &mut self,
        delete: &ast::Delete,
        view: &Arc<View>,
    ) -> Result<Step> {
        let columns = self.view_columns(view)?;
        let shape = RowShape::View(&columns);
        let all = &self.triggers_on(Relation::View(view));
        let triggers = Triggers { all, shape, event: Event::Delete, conflict: None };
        require_trigger(view, triggers, &delete.returning)?;
        let old = self.binder.allocate(columns.len() + 1);
        Ok(Step::View(Box::new(ViewWrite {
            feed: self.view_rows(&delete.target, &columns, old, None, delete.filter.as_ref())?,
            assignments: Vec::new(),
            affinities: Vec::new(),
            reals: Vec::new(),
            images: Images { old: Some(old), new: None },
            reactions: self.view_reactions(view, triggers, &delete.returning)?,
        })))
    }

    fn view_columns(&mut self, view: &View) -> Result<Vec<OutputColumn>> {
        self.note_many_rows(true);
        // The view's query is only asked for its columns here, and doesn't run.
        self.binder.apart(|binder| binder.view_columns(view))
    }

    fn view_rows(
        &mut self,
        target: &WriteTarget,
        columns: &[OutputColumn],
        old: Registers,
        update: Option<&ast::Update>,
        filter: Option<&ast::Expr>,
    ) -> Result<Feed> {
        let select = self.joined_rows(target, (0..columns.len()).map(Some), update, filter)?;
        Ok(Feed::query(select, old.iter().take(columns.len()).collect(), Pace::AllFirst))
    }

    fn view_reactions(
        &mut self,
        view: &View,
        triggers: Triggers<'_>,
        returning: &[ResultColumn],
    ) -> Result<Reactions> {
        let before = self.triggers_before(triggers)?;
        let returns = self.returning(returning, &view.name, triggers.shape)?;
        Ok(Reactions { before, returns, ..Reactions::default() })
    }
}

/// With RETURNING, SQLite is content with a trigger for any event.
fn require_trigger(view: &View, triggers: Triggers<'_>, returning: &[ResultColumn]) -> Result<()> {
    if triggers.exist() || !(returning.is_empty() || triggers.all.is_empty()) {
        return Ok(());
    }
    Err(Error::sql(format!("cannot modify {} because it is a view", view.name)))
}
