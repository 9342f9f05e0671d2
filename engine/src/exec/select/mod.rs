//! Running queries: one source of rows for each [`Node`] of a plan.

mod compound;
mod deep;
mod function;
mod group;
mod hashed_group;
mod index_walk;
mod join;
mod lookup;
mod merge;
mod probe;
mod race;
mod recursion;
mod rowid_walk;
mod scan;
mod sort;
mod stages;
mod watch;
mod window;

use super::{Context, Frame};
use crate::Result;
use crate::plan::Select;
use crate::plan::node::Node;

/// A node of a plan, running.
pub(super) trait Rows: Send {
    /// Goes back to before the first row, where a new source stands too.
    fn rewind(&mut self);

    /// Puts the next row into the registers, if there is one. After the last, or an error, the
    /// source must be rewound before it is asked again.
    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool>;

    /// As [`Self::next`], for a row that nobody will look at.
    fn skip(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        self.next(frame, context)
    }

    /// Whether it is sure to have no rows, whatever rows the loops around it are on. It is asked only
    /// after a last row.
    fn is_always_empty(&mut self, _: &mut Context<'_>) -> Result<bool> {
        Ok(false)
    }
}

pub(super) fn open(node: &Node) -> Box<dyn Rows> {
    match node {
        Node::Scan(plan) => scan::open(plan),
        Node::Count(plan) => scan::open_count(plan),
        Node::Values(plan) => stages::open_values(plan),
        Node::Function(plan) => function::open(plan),
        Node::Loops(loops) => join::open_loops(loops),
        Node::Chain(_, terms) => compound::open_chain(terms),
        Node::Merge(plan) => merge::open(plan),
        Node::Race(plan) => race::open(plan),
        Node::Filter(plan) => stages::open_filter(plan),
        Node::LeftJoin(plan) => join::open_left(plan),
        Node::RightJoin(plan) => join::open_right(plan),
        Node::Lookup(plan) => lookup::open(plan),
        Node::Project(plan) => stages::open_project(plan),
        Node::Distinct(plan) => stages::open_distinct(plan),
        Node::Sort(plan) => sort::open(plan),
        Node::Group(plan) => hashed_group::open(plan).unwrap_or_else(|| group::open(plan)),
        Node::Window(plan) => window::open(plan),
        Node::Limit(plan) => stages::open_limit(plan),
        Node::Compound(plan) => compound::open(plan),
        Node::Recursion(plan) => recursion::open(plan),
        Node::Common(plan, output) => lookup::open_common(plan, *output),
        Node::Named(named) => open(&named.1),
        Node::Deep(plan) => deep::open(plan),
    }
}

/// One run of a query. It belongs to one run of a [`Frame`].
pub(crate) struct SelectRun {
    source: Box<dyn Rows>,
    is_done: bool,
}

impl SelectRun {
    pub(crate) fn new(select: &Select) -> Self {
        Self { source: open(&select.root), is_done: false }
    }

    /// Makes this a new run of its query, which keeps the cursors; unless it holds on to rows.
    pub(crate) fn rewound(mut self, select: &Select) -> Option<Self> {
        select.root.only_streams().then(|| {
            self.source.rewind();
            Self { is_done: false, ..self }
        })
    }

    /// Puts the next row into the query's output registers, if there is one.
    #[inline]
    pub(crate) fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        if self.is_done {
            return Ok(false);
        }
        let result = self.source.next(frame, context);
        self.is_done = !matches!(result, Ok(true));
        result
    }
}
