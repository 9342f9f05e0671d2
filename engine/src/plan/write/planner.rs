//! The state that the parts of a write's plan share.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::table::{Layout, TableId};
use super::{Images, Program, ProgramId, Step, WritePlan, WriteSettings};
use crate::catalog::{DatabaseId, Relation, SEQUENCE_TABLE, Table, Trigger};
use crate::limits::MAX_TRIGGER_DEPTH;
use crate::plan::hazard::{self, Survey};
use crate::plan::{Binder, Environment, Expr, Place, Registers};
use crate::sql::ast::{CommonTable, Conflict, WriteTarget};
use crate::stack::with_stack_for_depth;
use crate::storage::TransactionState;
use crate::{Error, Result, Value};

pub(super) struct Planner<'a> {
    pub environment: Environment<'a>,
    pub settings: WriteSettings,
    pub plan: WritePlan,
    /// The binder of the program that is being planned.
    pub binder: Binder<'a>,
    /// What each program is for.
    purposes: SmallVec<[Purpose; 1]>,
    /// What the binder of each program has met.
    surveys: SmallVec<[Survey; 1]>,
    /// How many programs are being planned around this one.
    depth: usize,
    /// Whether the statement is DROP TABLE, which passes over its table's broken foreign keys.
    pub drops_table: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Statement,
    /// A trigger is planned anew for each OR mode that it inherits.
    Trigger {
        name: (DatabaseId, String),
        conflict: Option<Conflict>,
    },
    Action {
        child: TableId,
        key: usize,
        on_update: bool,
    },
}

/// The parts of a program that depend on what it is for.
pub(super) struct Body {
    pub images: Images,
    pub when: Option<Expr>,
    pub steps: Vec<Step>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(environment: Environment<'a>, settings: WriteSettings) -> Self {
        Self {
            environment,
            settings,
            plan: WritePlan::default(),
            binder: Binder::of_write(environment),
            purposes: SmallVec::new(),
            surveys: SmallVec::new(),
            depth: 0,
            drops_table: false,
        }
    }

    pub(super) fn finish(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<Step>,
    ) -> Result<WritePlan> {
        let id = self.reserve_program(Purpose::Statement);
        let steps = vec![step(self)?];
        self.complete_program(id, Body { images: Images::default(), when: None, steps });
        if self.environment.schema.has_replication_log() {
            self.plan.hazards = hazard::of_write(&self.plan, &self.surveys);
        }
        Ok(std::mem::take(&mut self.plan))
    }

    /// The program for `purpose`, which is planned by `body` unless that has been done or begun.
    pub(super) fn program(
        &mut self,
        purpose: Purpose,
        body: impl FnOnce(&mut Self) -> Result<Body>,
    ) -> Result<ProgramId> {
        if let Some(id) = self.purposes.iter().position(|known| *known == purpose) {
            return Ok(id);
        }
        if self.depth >= MAX_TRIGGER_DEPTH {
            return Err(Error::sql("triggers nested too deep"));
        }
        let id = self.reserve_program(purpose);
        let catalog = self.environment.catalog;
        if let Purpose::Trigger { name: (database, _), .. } = self.purposes[id] {
            self.environment.need(database, TransactionState::Read);
            self.environment.catalog = catalog.seen_from(database);
        }
        let outer = std::mem::replace(&mut self.binder, Binder::of_write(self.environment));
        self.binder.place = Place::Trigger;
        self.depth += 1;
        let body = with_stack_for_depth(self.depth, || body(self))?;
        self.depth -= 1;
        self.complete_program(id, body);
        (self.binder, self.environment.catalog) = (outer, catalog);
        Ok(id)
    }

    fn reserve_program(&mut self, purpose: Purpose) -> ProgramId {
        let id = self.purposes.len();
        let exclusive_as = match &purpose {
            Purpose::Trigger { name, .. } if !self.settings.recursive_triggers => {
                let is_same = |known: &Purpose| matches!(known, Purpose::Trigger { name: known, .. } if known == name);
                Some(self.purposes.iter().position(is_same).unwrap_or(id))
            }
            _ => None,
        };
        self.purposes.push(purpose);
        self.surveys.push(Survey::default());
        self.plan.programs.push(Program {
            exclusive_as,
            frame_size: self.binder.frame_size(),
            images: Images::default(),
            when: None,
            steps: Vec::new(),
        });
        id
    }

    fn complete_program(&mut self, id: ProgramId, Body { images, when, steps }: Body) {
        self.surveys[id] = std::mem::take(&mut self.binder.survey);
        let program = &mut self.plan.programs[id];
        let (exclusive_as, frame_size) = (program.exclusive_as, self.binder.frame_size());
        *program = Program { exclusive_as, frame_size, images, when, steps };
    }

    /// Whether the program being planned is the statement's own.
    pub(super) fn is_outermost(&self) -> bool {
        self.depth == 0
    }

    pub(super) fn note_many_rows(&mut self, many: bool) {
        self.plan.writes_many_rows |= many;
    }

    /// The table or view that a statement writes.
    pub(super) fn relation(&self, target: &WriteTarget) -> Result<Relation<'a>> {
        let relation = self.environment.catalog.relation(&target.name)?;
        self.environment.need(relation.database(), TransactionState::Write);
        Ok(relation)
    }

    /// The triggers on a table or view, in the order in which they fire.
    #[inline]
    pub(super) fn triggers_on<'r>(&self, relation: Relation<'r>) -> Cow<'r, [Arc<Trigger>]> {
        let mut triggers = self.environment.catalog.temp_triggers_on(relation);
        if triggers.is_empty() {
            return relation.triggers().into();
        }
        triggers.extend_from_slice(relation.triggers());
        triggers.into()
    }

    /// Plans something in the scope of a WITH clause.
    pub(super) fn with_common_tables<T>(
        &mut self,
        with: &[CommonTable],
        plan: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if with.is_empty() {
            return plan(self);
        }
        self.binder.push_common_tables(with);
        let planned = plan(self)?;
        self.binder.pop_common_tables();
        Ok(planned)
    }

    pub(super) fn table_id(&mut self, table: &Arc<Table>) -> TableId {
        let tables = &mut self.plan.tables;
        tables.iter().position(|known| known.table.tree() == table.tree()).unwrap_or_else(|| {
            tables.push(Layout::new(table));
            tables.len() - 1
        })
    }

    pub(super) fn layout(&mut self, table: &Arc<Table>) -> &Layout {
        let id = self.table_id(table);
        &self.plan.tables[id]
    }

    /// The table's place among the statement's AUTOINCREMENT counters, if it has one.
    pub(super) fn sequence(&mut self, table: &Arc<Table>) -> Result<Option<usize>> {
        if !table.autoincrement {
            return Ok(None);
        }
        let counters = self.environment.catalog.schema(table.database).table(SEQUENCE_TABLE);
        if !counters.is_some_and(|counters| counters.columns.len() == 2 && !counters.without_rowid)
        {
            return Err(Error::corrupt("sqlite_sequence is missing or has the wrong columns"));
        }
        let id = self.table_id(table);
        let sequences = &mut self.plan.sequences;
        Ok(Some(sequences.iter().position(|&known| known == id).unwrap_or_else(|| {
            sequences.push(id);
            sequences.len() - 1
        })))
    }

    pub(super) fn allocate_row(&mut self, table: &Table) -> Registers {
        self.binder.allocate(table.columns.len() + 1)
    }

    /// A column's DEFAULT, or NULL.
    pub(super) fn default_value(&mut self, table: &Table, column: usize) -> Result<Expr> {
        let Some(default) = &table.columns[column].default else {
            return Ok(Expr::Constant(Value::Null));
        };
        let outer = std::mem::replace(&mut self.binder.place, Place::Default);
        let value = self.binder.expression(&default.expr);
        self.binder.place = outer;
        value
    }
}

/// The name by which a statement's expressions know its target.
pub(super) fn visible_name(target: &WriteTarget) -> &str {
    &target.alias.as_ref().unwrap_or(&target.name.name).text
}
