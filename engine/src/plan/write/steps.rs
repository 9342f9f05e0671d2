//! What a planned write consists of.
//!
//! A row is a range of registers, called its slots: one for each column, then one for the rowid.
//! The slot of an INTEGER PRIMARY KEY stays NULL, as it does in the record.

use std::sync::Arc;

use super::{Action, Check, ChildScan, ForeignKeyChecks, Row, TableId};
use crate::plan::node::Computed;
use crate::plan::{Expr, FrameSize, Register, Registers, Select};
use crate::storage::KeyOrder;
use crate::value::Affinity;

/// A place in [`super::WritePlan::programs`].
pub(crate) type ProgramId = usize;

/// A statement, trigger or foreign-key action. Each run of it has a frame of its own.
#[derive(Debug)]
pub(crate) struct Program {
    /// Shared by the programs of one trigger, if that may not run inside itself.
    pub exclusive_as: Option<ProgramId>,
    pub frame_size: FrameSize,
    /// Where the program takes the row that set it off.
    pub images: Images,
    pub when: Option<Expr>,
    pub steps: Vec<Step>,
}

/// A row before and after a change. An insert has no `old`, and a delete no `new`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Images {
    pub old: Option<Registers>,
    pub new: Option<Registers>,
}

#[derive(Debug)]
pub(crate) enum Step {
    Select(Box<Select>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    View(Box<ViewWrite>),
}

/// The rows that a step works through.
#[derive(Debug)]
pub(crate) struct Feed {
    pub source: Source,
    /// Where each value of a row goes.
    pub targets: Vec<Register>,
    pub pace: Pace,
}

#[derive(Debug)]
pub(crate) enum Source {
    Values(Vec<Vec<Expr>>),
    Query(Box<Select>),
    /// The keys of the rows that refer to the row in `parent`.
    Children {
        scan: Box<ChildScan>,
        parent: Registers,
    },
}

/// How far reading runs ahead of writing.
#[derive(Debug)]
pub(crate) enum Pace {
    /// Not at all.
    RowByRow,
    /// By a few rows, for speed. The writes can't change which rows follow.
    Batches,
    /// All rows are read before the first is written.
    AllFirst,
    /// Likewise, and they are sorted by their leading values. Of equal ones, the last counts.
    Sorted(Arc<KeyOrder>),
}

/// What is set off by each row of a step, in the order of the fields.
#[derive(Debug, Default)]
pub(crate) struct Reactions {
    pub before: Vec<ProgramId>,
    pub foreign_keys: ForeignKeyChecks,
    pub actions: Vec<Action>,
    /// Whether the row goes to RETURNING.
    pub returns: bool,
    pub after: Vec<ProgramId>,
}

#[derive(Debug)]
pub(crate) struct Insert {
    pub feed: Feed,
    /// Used instead while the table is empty: it supplies the source table's rowids too.
    pub transfer: Option<Feed>,
    /// For the slots that the feed leaves out.
    pub defaults: Vec<(Register, Expr)>,
    pub table: TableId,
    pub new: Row,
    /// The table's place in [`super::WritePlan::sequences`].
    pub sequence: Option<usize>,
    pub constraints: Constraints,
    pub reactions: Reactions,
}

/// What a new or changed row must pass.
#[derive(Debug, Default)]
pub(crate) struct Constraints {
    pub generated: Vec<Computed>,
    /// The columns whose values may need converting, or are STRICT.
    pub typed_columns: Vec<usize>,
    pub checks: Vec<Check>,
    /// How a row that is in the way of REPLACE goes.
    pub displace: Option<Box<RowDelete>>,
    /// The DO UPDATE clauses.
    pub upserts: Vec<DoUpdate>,
}

#[derive(Debug)]
pub(crate) struct DoUpdate {
    pub filter: Option<Expr>,
    pub update: RowUpdate,
}

#[derive(Debug)]
pub(crate) struct Update {
    /// Puts a key into `row.stored`, and with FROM the new values where `row.assignments` read them.
    pub feed: Feed,
    pub row: RowUpdate,
}

/// The change of one row.
#[derive(Debug)]
pub(crate) struct RowUpdate {
    pub table: TableId,
    /// The row as it is in the table. It is read again after anything that could change it.
    pub stored: Row,
    /// The row as it was first read: the same registers, unless it may be read again.
    pub old: Registers,
    pub new: Row,
    pub assignments: Vec<(Register, Expr)>,
    /// The slots that aren't assigned.
    pub kept: Vec<usize>,
    pub sets_rowid: bool,
    /// One for each index.
    pub upkeep: Vec<Upkeep>,
    pub constraints: Constraints,
    pub reactions: Reactions,
}

/// What an UPDATE means for an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Upkeep {
    Untouched,
    /// Its own columns stay, but the row that it points to may move.
    RowMoves,
    KeyChanges,
}

#[derive(Debug)]
pub(crate) struct Delete {
    /// Puts a key into `row.stored`.
    pub feed: Feed,
    /// Whether every row goes, and nothing in the plan needs to see them.
    pub clears_table: bool,
    pub row: RowDelete,
}

/// The deletion of one row. The fields are as in [`RowUpdate`].
#[derive(Debug)]
pub(crate) struct RowDelete {
    pub table: TableId,
    pub stored: Row,
    pub old: Registers,
    pub reactions: Reactions,
}

/// A write to a view, which only fires INSTEAD OF triggers. They count as `before`.
#[derive(Debug)]
pub(crate) struct ViewWrite {
    pub feed: Feed,
    pub assignments: Vec<(Register, Expr)>,
    pub affinities: Vec<(Register, Affinity)>,
    /// An inserted row gets no affinities, but its triggers read an integer in these REAL columns as a real.
    pub reals: Vec<Register>,
    pub images: Images,
    pub reactions: Reactions,
}

impl Reactions {
    /// Whether other rows may be written on account of this one.
    pub(crate) fn run_programs(&self) -> bool {
        !(self.before.is_empty() && self.actions.is_empty() && self.after.is_empty())
    }

    /// Whether nothing looks at the rows one by one.
    pub(crate) fn are_none(&self) -> bool {
        !self.run_programs() && !self.returns && self.foreign_keys.is_empty()
    }
}

impl Step {
    /// The table that it writes itself.
    pub(crate) fn table(&self) -> Option<TableId> {
        match self {
            Self::Insert(insert) => Some(insert.table),
            Self::Update(update) => Some(update.row.table),
            Self::Delete(delete) => Some(delete.row.table),
            Self::Select(_) | Self::View(_) => None,
        }
    }
}
