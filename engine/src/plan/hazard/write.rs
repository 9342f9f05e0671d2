//! The hazards of a whole write: those of all its programs, and those of the order of its rows.

use super::{RowOrder, Shape, Survey, TableRead, slot_bit};
use crate::catalog::Table;
use crate::plan::expression::Operator;
use crate::plan::write::{
    Check, Constraints, Effect, Feed, Insert, Pace, Program, ProgramId, Reactions, Resolution,
    Source, Step, TableId, Update, WritePlan,
};
use crate::planted;
use crate::sql::ast::Conflict;
use crate::unsafety::{Hazards, UnsafeReason};

/// `surveys` has one for each program.
pub(in crate::plan) fn of_write(plan: &WritePlan, surveys: &[Survey]) -> Hazards {
    let mut assessment = Assessment { plan, surveys, hazards: Hazards::default() };
    let mut counted_tables = Vec::new();
    for (id, (program, survey)) in plan.programs.iter().zip(surveys).enumerate() {
        if planted!(UnsafetyNotInheritedThroughTrigger) && id != 0 && !is_action(program) {
            continue;
        }
        assessment.hazards |= survey.hazards;
        program.steps.iter().for_each(|step| assessment.step(step));
        let tables = written_tables(program).filter(|&it| has_counter(&plan.tables[it].table));
        counted_tables.extend(tables.filter(|_| !is_action(program)));
    }
    let differs = |table: &TableId| *table != counted_tables[0];
    assessment.flag_if(counted_tables.iter().any(differs), UnsafeReason::Autoincrement);
    assessment.hazards
}

/// Whether it is an AUTOINCREMENT table, and no change log.
fn has_counter(table: &Table) -> bool {
    let names = table.columns.iter().map(|column| column.name.as_str());
    table.autoincrement && !names.take(2).eq(["operation_id", "operation_time"])
}

/// What all steps that write have in common.
#[derive(Clone, Copy)]
struct Writing<'p> {
    feed: &'p Feed,
    /// `None` for a view.
    table: Option<TableId>,
    constraints: Option<&'p Constraints>,
    reactions: &'p Reactions,
}

impl<'p> Writing<'p> {
    fn of(step: &'p Step) -> Option<Self> {
        let (feed, table, constraints, reactions) = match step {
            Step::Select(_) => return None,
            Step::Insert(it) => (&it.feed, Some(it.table), Some(&it.constraints), &it.reactions),
            Step::Update(it) => {
                (&it.feed, Some(it.row.table), Some(&it.row.constraints), &it.row.reactions)
            }
            Step::Delete(it) => (&it.feed, Some(it.row.table), None, &it.row.reactions),
            Step::View(it) => (&it.feed, None, None, &it.reactions),
        };
        Some(Self { feed, table, constraints, reactions })
    }

    fn checks(self) -> impl Iterator<Item = &'p Check> {
        self.constraints.into_iter().flat_map(|constraints| &constraints.checks)
    }

    /// The triggers and actions that a row may set off directly.
    fn programs(self) -> impl Iterator<Item = ProgramId> {
        let on_conflict = self.constraints.into_iter().flat_map(|constraints| {
            let upserts = constraints.upserts.iter().map(|upsert| &upsert.update.reactions);
            upserts.chain(constraints.displace.iter().map(|displace| &displace.reactions))
        });
        std::iter::once(self.reactions).chain(on_conflict).flat_map(|reactions| {
            let actions = reactions.actions.iter().filter_map(|action| match action.effect {
                Effect::Run(program) => Some(program),
                Effect::Restrict => None,
            });
            reactions.before.iter().chain(&reactions.after).copied().chain(actions)
        })
    }
}

fn writings(program: &Program) -> impl Iterator<Item = Writing<'_>> {
    program.steps.iter().filter_map(Writing::of)
}

fn written_tables(program: &Program) -> impl Iterator<Item = TableId> {
    writings(program).filter_map(|writing| writing.table)
}

/// Whether it is a foreign key's action, and so neither a trigger nor the statement.
fn is_action(program: &Program) -> bool {
    writings(program).any(|writing| matches!(writing.feed.source, Source::Children { .. }))
}

/// Whether it matters which of two rows meets the check first, though the statement keeps rows.
fn favours_a_row(check: &Check) -> bool {
    match check {
        Check::Unique { resolution: Resolution::Refuse(conflict), .. } => {
            matches!(conflict, Conflict::Ignore | Conflict::Fail)
        }
        Check::Unique { .. } => true,
        Check::NotNull { conflict, .. } | Check::Condition { conflict, .. } => {
            *conflict == Conflict::Fail
        }
        Check::Default { .. } | Check::Generated | Check::Types | Check::Entry(_) => false,
    }
}

struct Assessment<'p> {
    plan: &'p WritePlan,
    surveys: &'p [Survey],
    hazards: Hazards,
}

impl Assessment<'_> {
    fn flag_if(&mut self, holds: bool, reason: UnsafeReason) {
        if holds {
            self.hazards.certain |= reason;
        }
    }

    fn step(&mut self, step: &Step) {
        if let Step::Select(select) = step {
            let Shape { order, exits, .. } = select.shape;
            let exits_compete = order == RowOrder::Any && exits.keeping_rows > 0 && exits.all > 1;
            self.flag_if(exits_compete, UnsafeReason::ConflictOrder);
        }
        let Some(writing) = Writing::of(step) else { return };
        let shape = match &writing.feed.source {
            Source::Query(select) if select.shape.order == RowOrder::Any => &select.shape,
            Source::Query(_) | Source::Values(_) => return,
            // All children get the same values and none is refused, so only triggers see an order.
            Source::Children { .. } => return self.consequences(writing),
        };
        self.consequences(writing);
        let may_keep_some = shape.exits.keeping_rows > 0 || writing.checks().any(favours_a_row);
        self.flag_if(may_keep_some, UnsafeReason::ConflictOrder);
        match step {
            Step::Insert(insert) => self.unordered_insert(insert),
            Step::Update(update) => self.unordered_update(update, shape),
            Step::Select(_) | Step::Delete(_) | Step::View(_) => {}
        }
    }

    fn unordered_insert(&mut self, insert: &Insert) {
        let layout = &self.plan.tables[insert.table];
        if layout.table.without_rowid {
            return;
        }
        if insert.feed.targets.contains(&insert.new.slots.get(layout.rowid_slot())) {
            // A key is still generated for a NULL.
            self.hazards.possible |= UnsafeReason::GeneratedKeys;
        } else {
            self.hazards.certain |= UnsafeReason::GeneratedKeys;
        }
        let reads_last_rowid = self.surveys.iter().any(|survey| survey.reads_last_rowid);
        self.flag_if(reads_last_rowid, UnsafeReason::SelfReference);
    }

    fn unordered_update(&mut self, Update { feed, row }: &Update, shape: &Shape) {
        let layout = &self.plan.tables[row.table];
        let mut checks = row.constraints.checks.iter();
        let sets_unique = checks.any(|check| matches!(check, Check::Unique { .. }));
        self.flag_if(sets_unique, UnsafeReason::UniqueUpdate);

        // With FROM, the query's columns are the target's key and then the new values.
        let has_one_match = shape.follow_first_column
            || shape.keys.iter().any(|key| key.iter().all(|it| it.position < layout.key.len()));
        let has_from = matches!(feed.pace, Pace::Sorted(_));
        self.flag_if(has_from && !has_one_match, UnsafeReason::UpdateFrom);

        let assigned = (0..=layout.rowid_slot()).filter(|slot| !row.kept.contains(slot));
        let assigned = assigned.fold(0, |all, slot| all | slot_bit(slot));
        let sees_change =
            |read: &TableRead| read.tree == layout.table.tree() && read.slots & assigned != 0;
        // A subquery that reads nothing of the row runs only once.
        let mut rereads = |operator: &Operator| {
            let subquery = operator.subquery().filter(|subquery| !subquery.outer.is_empty());
            subquery.is_some_and(|subquery| subquery.reads.iter().any(sees_change))
        };
        let rereads = row.assignments.iter().any(|(_, value)| value.any_operator(&mut rereads));
        self.flag_if(rereads, UnsafeReason::SelfReference);
    }

    /// What the triggers do that are set off, at any depth, by rows in no unique order.
    fn consequences(&mut self, writing: Writing<'_>) {
        let (plan, surveys) = (self.plan, self.surveys);
        let reached = self.reach(writing);
        if reached.is_empty() {
            return;
        }
        let programs = || reached.iter().map(|&id| &plan.programs[id]);
        if programs().any(|program| !is_action(program) && writings(program).next().is_some()) {
            return self.flag_if(true, UnsafeReason::TriggerOrder);
        }
        let written = programs().flat_map(written_tables).chain(writing.table);
        let written: Vec<_> = written.map(|table| plan.tables[table].table.tree()).collect();
        for survey in reached.iter().map(|&id| &surveys[id]) {
            let sees_changes = survey.reads.iter().any(|read| written.contains(&read.tree));
            self.flag_if(sees_changes, UnsafeReason::SelfReference);
            self.flag_if(survey.raises_fail, UnsafeReason::ConflictOrder);
        }
    }

    fn reach(&self, writing: Writing<'_>) -> Vec<ProgramId> {
        let (mut reached, mut pending) = (Vec::new(), Vec::from_iter(writing.programs()));
        while let Some(id) = pending.pop() {
            if !reached.contains(&id) {
                reached.push(id);
                pending.extend(writings(&self.plan.programs[id]).flat_map(Writing::programs));
            }
        }
        reached
    }
}
