//! The state of a running write, and the running of its programs.

use super::backlog::Backlog;
use super::log;
use super::outcome::{Failure, Recovery};
use super::sequence::Sequence;
use super::spool::Spool;
use super::table::{Cursors, OpenTable};
use crate::catalog::DatabaseId;
use crate::exec::record;
use crate::exec::state::foreign_key_failed;
use crate::exec::{Context, Focus, Frame, SelectRun};
use crate::limits::MAX_TRIGGER_DEPTH;
use crate::plan::Registers;
use crate::plan::write::{Images, Program, ProgramId, Reactions, Step, TableId, WritePlan};
use crate::sql::ast::{Conflict, RaiseKind};
use crate::stack::with_stack_for_depth;
use crate::storage::TableCursor;
use crate::{Error, ErrorCode, Result, Value};

/// What the runs of one plan pass on to each other. A statement that runs again finds its buffers
/// allocated, and its cursors where the last row went.
#[derive(Default)]
pub(crate) struct Workspace {
    cursors: Vec<Cursors>,
    counters: Option<Box<(DatabaseId, TableCursor)>>,
    frames: Vec<(ProgramId, Frame)>,
    record: Vec<u8>,
}

impl Workspace {
    /// Lets the buffers go if a large row has been through them.
    pub(super) fn trim(&mut self) {
        const KEPT_BYTES: usize = 64 << 10;
        if self.record.capacity() > KEPT_BYTES {
            *self = Self::default();
        }
    }
}

pub(super) struct Writer<'w, 'c> {
    pub plan: &'w WritePlan,
    pub context: &'w mut Context<'c>,
    /// One set of cursors for each table serves all programs: none relies on a position.
    pub tables: Vec<OpenTable<'w>>,
    pub sequences: Vec<Sequence>,
    /// The rows that the innermost running statement has changed.
    pub changes: u64,
    /// Violations of immediate foreign keys, which must be repaired before the statement ends.
    pub violations: i64,
    /// Whether an insert sets `last_insert_rowid()`.
    pub reports_rowids: bool,
    /// Whether the statement's own rows are logged, and not only those of what it sets off.
    pub logs_own_rows: bool,
    pub returned: Spool,
    pub backlog: Backlog,
    /// The records that the change log of each database is owed.
    pub captured: Vec<(DatabaseId, Spool)>,
    /// Tables that no program deeper than the given depth may write.
    pub pinned: Vec<(TableId, usize)>,
    /// What the error that is on its way up asks for.
    pub recovery: Recovery,
    /// Scratch space.
    pub record: &'w mut Vec<u8>,
    /// On `sqlite_sequence`, once it is needed.
    pub counters: &'w mut Option<Box<(DatabaseId, TableCursor)>>,
    /// The triggers and actions that are running, the outermost first.
    running: Vec<&'w Program>,
    spare_frames: &'w mut Vec<(ProgramId, Frame)>,
}

/// Whether work on a row goes on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Proceed,
    SkipRow,
}

impl Focus for Writer<'_, '_> {
    #[inline]
    fn turn_to(&mut self, database: DatabaseId) -> DatabaseId {
        self.context.turn_to(database)
    }
}

impl<'w, 'c> Writer<'w, 'c> {
    pub(super) fn new(
        plan: &'w WritePlan,
        workspace: &'w mut Workspace,
        context: &'w mut Context<'c>,
    ) -> Self {
        let mut tables = OpenTable::all(&plan.tables, &mut workspace.cursors);
        if context.write.capture.is_some() {
            for table in &mut tables {
                table.is_logged = log::covers(context, &table.layout.table);
            }
        }
        Self {
            plan,
            tables,
            context,
            sequences: Vec::new(),
            changes: 0,
            violations: 0,
            reports_rowids: true,
            logs_own_rows: true,
            returned: Spool::default(),
            backlog: Backlog::default(),
            captured: Vec::new(),
            pinned: Vec::new(),
            recovery: Recovery::UndoStatement,
            record: &mut workspace.record,
            counters: &mut workspace.counters,
            running: Vec::new(),
            spare_frames: &mut workspace.frames,
        }
    }

    pub(super) fn run_statement(&mut self) -> Result<(), Failure> {
        record::begin_rows(self.context)?;
        let outcome = self.run_steps().map_err(|error| {
            let recovery = match self.context.raised.take() {
                Some(RaiseKind::Fail) => Recovery::KeepRows,
                Some(RaiseKind::Rollback) => Recovery::RollBackTransaction,
                _ if error.code() == ErrorCode::TooBig => self.recovery_from_excess(),
                _ => self.recovery,
            };
            Failure { error, recovery }
        });
        if outcome.as_ref().is_err_and(|failure| failure.recovery != Recovery::KeepRows) {
            return outcome;
        }
        if self.violations != 0 && !self.context.write.is_replaying {
            return Err(foreign_key_failed().into());
        }
        record::end_rows(self.context, outcome.is_err())?;
        self.write_log()?;
        self.returned.finish(self.context.scratch_io())?;
        outcome
    }

    /// After a value that is too big, or the last AUTOINCREMENT number. SQLite keeps no statement
    /// journal for a lone row, so it can only roll the transaction back.
    pub(super) fn recovery_from_excess(&self) -> Recovery {
        if self.plan.writes_many_rows {
            Recovery::UndoStatement
        } else {
            Recovery::RollBackTransaction
        }
    }

    fn run_steps(&mut self) -> Result<()> {
        let program = &self.plan.programs[0];
        let mut frame = self.take_frame(0);
        self.read_sequences()?;
        program.steps.iter().try_for_each(|step| self.run_step(&mut frame, step))?;
        self.keep_frame(0, frame);
        self.write_sequences()
    }

    fn run_step(&mut self, frame: &mut Frame, step: &'w Step) -> Result<()> {
        let database = step.table().map(|table| self.plan.tables[table].table.database);
        self.within(database.unwrap_or(self.context.database), |writer| {
            writer.run_step_here(frame, step)
        })
    }

    fn run_step_here(&mut self, frame: &mut Frame, step: &'w Step) -> Result<()> {
        match step {
            Step::Insert(insert) => self.insert(frame, insert),
            Step::Update(update) => self.update(frame, update),
            Step::Delete(delete) => self.delete(frame, delete),
            Step::View(write) => self.write_view(frame, write),
            Step::Select(select) => {
                let mut rows = SelectRun::new(select);
                while rows.next(frame, self.context)? {}
                Ok(())
            }
        }
    }

    /// Makes the count of a statement that has ended `changes()`, and adds it to the total.
    pub(super) fn publish_changes(&mut self) {
        let counters = &mut *self.context.counters;
        counters.changes = std::mem::take(&mut self.changes);
        counters.total_changes += counters.changes;
    }

    /// How many triggers and actions are running.
    pub(super) fn depth(&self) -> usize {
        self.running.len()
    }

    /// Fires triggers until one of them says `RAISE(IGNORE)`.
    pub(super) fn fire(
        &mut self,
        triggers: &[ProgramId],
        frame: &Frame,
        row: Images,
    ) -> Result<Flow> {
        for &trigger in triggers {
            if self.call(trigger, frame, row)? == Flow::SkipRow {
                return Ok(Flow::SkipRow);
            }
        }
        Ok(Flow::Proceed)
    }

    /// Runs a trigger or an action for a row of the caller's frame.
    pub(super) fn call(&mut self, id: ProgramId, caller: &Frame, row: Images) -> Result<Flow> {
        let program = &self.plan.programs[id];
        let is_running = |running: &&Program| running.exclusive_as == program.exclusive_as;
        if program.exclusive_as.is_some() && self.running.iter().any(is_running) {
            return Ok(Flow::Proceed);
        }
        if self.depth() >= MAX_TRIGGER_DEPTH {
            return Err(Error::sql("triggers nested too deep"));
        }
        let mut frame = self.take_frame(id);
        for (from, to) in
            [row.old.zip(program.images.old), row.new.zip(program.images.new)].into_iter().flatten()
        {
            assign_all(&mut frame[to], &caller[from]);
        }

        let (counters, changes) = (*self.context.counters, std::mem::take(&mut self.changes));
        self.running.push(program);
        let outcome = with_stack_for_depth(self.depth(), || self.run_body(&mut frame, program));
        self.running.pop();
        let is_ignored = self.context.raised.take_if(|kind| *kind == RaiseKind::Ignore).is_some();
        if is_ignored {
            self.publish_changes();
        }
        self.changes = changes;
        self.context.counters.changes = counters.changes;
        self.context.counters.last_insert_rowid = counters.last_insert_rowid;
        self.keep_frame(id, frame);
        if is_ignored { Ok(Flow::SkipRow) } else { outcome.map(|()| Flow::Proceed) }
    }

    pub(super) fn take_frame(&mut self, id: ProgramId) -> Frame {
        match self.spare_frames.iter().rposition(|(owner, _)| *owner == id) {
            Some(spare) => self.spare_frames.swap_remove(spare).1,
            None => Frame::new(self.plan.programs[id].frame_size),
        }
    }

    pub(super) fn keep_frame(&mut self, id: ProgramId, mut frame: Frame) {
        frame.reset();
        self.spare_frames.push((id, frame));
    }

    fn run_body(&mut self, frame: &mut Frame, program: &'w Program) -> Result<()> {
        if let Some(when) = &program.when
            && !frame.is_true(when, self.context)?
        {
            return Ok(());
        }
        for step in &program.steps {
            self.run_step(frame, step)?;
            if !matches!(step, Step::Select(_)) {
                self.publish_changes();
            }
        }
        Ok(())
    }

    /// All that follows the change of a row.
    pub(super) fn react(
        &mut self,
        frame: &mut Frame,
        reactions: &Reactions,
        row: Images,
    ) -> Result<()> {
        for action in &reactions.actions {
            self.run_action(frame, action, row)?;
        }
        if reactions.returns
            && let Some(image) = row.new.or(row.old)
        {
            self.return_row(frame, image)?;
        }
        self.fire(&reactions.after, frame, row).map(drop)
    }

    fn return_row(&mut self, frame: &mut Frame, row: Registers) -> Result<()> {
        let Some(returning) = &self.plan.returning else { return Ok(()) };
        frame.reset_slots(returning.stale_slots.clone());
        copy_row(frame, row, returning.row);
        let mut values = frame.row_values(&returning.values, self.context)?;
        for &position in &returning.reals {
            if let Value::Integer(whole) = values[position] {
                values[position] = Value::Real(whole as f64);
            }
        }
        self.returned.push(self.context.scratch_io(), &values)
    }

    /// What a failed constraint comes to under an OR mode.
    #[cold]
    pub(super) fn refuse(
        &mut self,
        conflict: Conflict,
        message: impl FnOnce() -> String,
    ) -> Result<Flow> {
        self.recovery = match conflict {
            Conflict::Ignore => return Ok(Flow::SkipRow),
            Conflict::Fail => Recovery::KeepRows,
            Conflict::Rollback => Recovery::RollBackTransaction,
            Conflict::Abort | Conflict::Replace => Recovery::UndoStatement,
        };
        Err(Error::new(ErrorCode::Constraint, message()))
    }
}

fn assign_all(targets: &mut [Value], sources: &[Value]) {
    targets.iter_mut().zip(sources).for_each(|(target, source)| target.assign(source.as_ref()));
}

pub(super) fn copy_row(frame: &mut Frame, source: Registers, target: Registers) {
    source.iter().zip(target.iter()).for_each(|(source, target)| frame.copy(source, target));
}
