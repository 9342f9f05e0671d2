//! Which triggers a write fires, and their programs.

use std::sync::Arc;

use super::planner::{Body, Planner, Purpose};
use super::{Images, ProgramId, Step};
use crate::Result;
use crate::catalog::Trigger;
use crate::plan::{NamedRow, RowRole, RowShape};
use crate::sql::ast::{Conflict, TriggerEvent, TriggerStep, TriggerTiming};

/// What happens to a row.
#[derive(Clone, Copy)]
pub(super) enum Event<'e> {
    Insert,
    /// With the names that SET assigns to.
    Update(&'e [&'e str]),
    Delete,
}

/// The triggers of one table or view that one event fires.
#[derive(Clone, Copy)]
pub(super) struct Triggers<'t> {
    pub all: &'t [Arc<Trigger>],
    pub shape: RowShape<'t>,
    pub event: Event<'t>,
    /// The statement's OR mode, which overrides those in the triggers.
    pub conflict: Option<Conflict>,
}

impl<'t> Triggers<'t> {
    fn fired(self) -> impl Iterator<Item = &'t Arc<Trigger>> {
        self.all.iter().filter(move |trigger| match (&trigger.definition.event, self.event) {
            (TriggerEvent::Insert, Event::Insert) | (TriggerEvent::Delete, Event::Delete) => true,
            (TriggerEvent::Update(watched), Event::Update(assigned)) => {
                let is_assigned = |name: &&str| watched.iter().any(|watched| watched.is(name));
                watched.is_empty() || assigned.iter().any(is_assigned)
            }
            _ => false,
        })
    }

    pub(super) fn exist(self) -> bool {
        self.fired().next().is_some()
    }
}

fn is_after(trigger: &Trigger) -> bool {
    trigger.definition.timing == TriggerTiming::After
}

impl Planner<'_> {
    /// The BEFORE or INSTEAD OF triggers.
    pub(super) fn triggers_before(&mut self, triggers: Triggers<'_>) -> Result<Vec<ProgramId>> {
        let fired = triggers.fired().filter(|trigger| !is_after(trigger));
        fired.map(|trigger| self.trigger(trigger, triggers)).collect()
    }

    pub(super) fn triggers_after(&mut self, triggers: Triggers<'_>) -> Result<Vec<ProgramId>> {
        let fired = triggers.fired().filter(|trigger| is_after(trigger));
        fired.map(|trigger| self.trigger(trigger, triggers)).collect()
    }

    /// Both kinds, planned newest first whatever their timing, as for UPDATE and DELETE.
    pub(super) fn triggers_around(
        &mut self,
        triggers: Triggers<'_>,
    ) -> Result<(Vec<ProgramId>, Vec<ProgramId>)> {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for trigger in triggers.fired() {
            let list = if is_after(trigger) { &mut after } else { &mut before };
            list.push(self.trigger(trigger, triggers)?);
        }
        Ok((before, after))
    }

    fn trigger(&mut self, trigger: &Trigger, on: Triggers<'_>) -> Result<ProgramId> {
        let purpose = Purpose::Trigger {
            name: (trigger.database, trigger.name.clone()),
            conflict: on.conflict,
        };
        self.program(purpose, |planner| {
            let images = planner.bring_into_scope(on.shape, on.event);
            let definition = &trigger.definition;
            let when = definition.when.as_ref().map(|when| planner.binder.expression(when));
            let when = when.transpose()?;
            let steps = definition.steps.iter().map(|step| planner.trigger_step(step, on.conflict));
            Ok(Body { images, when, steps: steps.collect::<Result<_>>()? })
        })
    }

    /// Makes OLD and NEW visible to the rest of the program.
    fn bring_into_scope(&mut self, shape: RowShape<'_>, event: Event<'_>) -> Images {
        let mut rows = Vec::new();
        let mut row = |name| {
            let registers = self.binder.allocate(shape.width() + 1);
            rows.push(NamedRow { name, shape, registers, role: RowRole::Trigger });
            registers
        };
        let old = (!matches!(event, Event::Insert)).then(|| row("old"));
        let new = (!matches!(event, Event::Delete)).then(|| row("new"));
        self.binder.push_rows(&rows);
        Images { old, new }
    }

    fn trigger_step(&mut self, step: &TriggerStep, inherited: Option<Conflict>) -> Result<Step> {
        match step {
            TriggerStep::Select(select) => {
                // Nobody reads the rows. As in SQLite, ORDER BY needn't even make sense.
                let mut unordered = select.clone();
                unordered.order_by.clear();
                Ok(Step::Select(Box::new(self.binder.select(&unordered)?)))
            }
            TriggerStep::Insert(insert) => self.insert(insert, inherited.or(insert.conflict)),
            TriggerStep::Update(update) => self.update(update, inherited.or(update.conflict)),
            TriggerStep::Delete(delete) => self.delete(delete),
        }
    }
}
