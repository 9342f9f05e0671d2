//! The nodes of a join whose order of loops has been chosen.

use std::sync::Arc;

use smallvec::SmallVec;

use super::conditions::{Conditions, lookup_keys, owned};
use super::constraint::Sides;
use super::demand::Demand;
use super::join::plan_join;
use super::order::Sources;
use super::{Join, Joining, RightJoin, Source, SourceKind};
use crate::Result;
use crate::plan::node::{self, LeftJoin, Lookup, LookupKey, Node};
use crate::plan::register::RegisterSet;
use crate::plan::{Expr, Register};

/// One loop, planned but for the rows of a source that is no table.
pub(super) struct Prepared {
    pub source: usize,
    /// A table's or function's rows.
    pub scan: Option<Node>,
    pub needed: RegisterSet,
    /// Tested on the rows of a source that is no table.
    pub local: Vec<Expr>,
    /// If the rows are stored.
    pub keys: Option<Vec<LookupKey>>,
    pub other: Vec<Expr>,
    /// Tested after a left join has added its row of NULLs.
    pub afterwards: Vec<Expr>,
}

pub(super) type Loops = Vec<Prepared>;

/// `before` is tested once, ahead of all loops.
pub(super) fn assemble(
    join: &mut Join,
    (before, steps): (Vec<Expr>, Loops),
    demand: Demand<'_>,
) -> Result<Node> {
    let mut loops = SmallVec::new();
    if !before.is_empty() {
        loops.push(Node::guard(before));
    }
    for step in steps {
        let source = &mut join.sources[step.source];
        let streams_first = step.scan.is_some();
        let mut node = match step.scan {
            Some(scan) => scan,
            None => {
                let mut needed = step.needed.clone();
                needed.add_reads(&step.local);
                let demand = Demand { repeats: demand.repeats, ..Demand::of(&needed) };
                source.rows(&step.local, demand)?.filtered(step.local)
            }
        };
        let carried = || step.needed.iter().collect();
        if let Some(keys) = step.keys {
            let (carried, outer) = (carried(), source.outer_reads());
            node =
                Node::Lookup(Arc::new(Lookup { input: node, keys, carried, outer, streams_first }));
        }
        node = node.filtered(step.other);
        if matches!(source.joining, Joining::Left(_)) {
            node = Node::LeftJoin(Arc::new(LeftJoin { input: node, registers: carried() }));
        }
        loops.push(node.filtered(step.afterwards));
    }
    Ok(Node::loops(loops))
}

impl Source {
    /// The sources that must be outside this one, which is at `position` as written.
    pub(super) fn required(&self, position: usize, all: &[Source]) -> Sources {
        let before = if matches!(self.joining, Joining::Inner) { 0 } else { (1 << position) - 1 };
        before
            | if let SourceKind::Function(function) = &self.kind { function.inputs(all) } else { 0 }
    }

    /// Its rows, perhaps without some that fail the `conditions`.
    fn rows(&mut self, conditions: &[Expr], demand: Demand<'_>) -> Result<Node> {
        match &mut self.kind {
            SourceKind::Table(_) | SourceKind::Function(_) => {
                unreachable!("its rows are planned with its conditions")
            }
            SourceKind::Derived(derived) => derived.node(conditions),
            SourceKind::Group(join) => Ok(plan_join(join, demand)?.node),
            SourceKind::RightJoin(both) => both.plan(demand),
        }
    }

    /// What its rows depend on in enclosing queries.
    fn outer_reads(&self) -> Vec<Register> {
        let mut reads = RegisterSet::default();
        self.add_reads(&mut reads);
        reads.iter().filter(|&register| !self.owns(register)).collect()
    }

    /// With those of its ON.
    pub(super) fn add_all_reads(&self, reads: &mut RegisterSet) {
        self.add_reads(reads);
        if let Joining::Left(conditions) = &self.joining {
            reads.add_reads(conditions);
        }
    }

    fn add_reads(&self, reads: &mut RegisterSet) {
        match &self.kind {
            SourceKind::Table(_) => {}
            SourceKind::Derived(derived) => {
                derived.outer.iter().for_each(|&register| reads.insert(register))
            }
            SourceKind::Function(function) => reads.add_reads(function.given()),
            SourceKind::Group(join) => join.add_reads(reads),
            SourceKind::RightJoin(both) => {
                both.left.add_reads(reads);
                both.right.add_reads(reads);
                reads.add_reads(&both.conditions);
            }
        }
    }
}

impl Join {
    pub(super) fn add_reads(&self, reads: &mut RegisterSet) {
        reads.add_reads(&self.terms);
        self.sources.iter().for_each(|source| source.add_all_reads(reads));
    }
}

impl RightJoin {
    fn plan(&mut self, demand: Demand<'_>) -> Result<Node> {
        let mut needed = demand.needed.clone();
        needed.add_reads(&self.conditions);
        // A function on the right may read the left side.
        self.right.add_reads(&mut needed);
        let demand = Demand { needed: &needed, ..demand };
        let left = plan_join(&mut self.left, demand)?.node;
        let input = plan_join(&mut self.right, demand)?.node;
        let is_own = |register| self.right.owns(register);
        let sides = Sides::Sources(&self.right.sources);
        let sorted = Conditions::sort(&self.conditions.iter().collect::<Vec<_>>(), sides);
        let mut reads = RegisterSet::default();
        self.right.add_reads(&mut reads);
        let right = Lookup {
            input,
            keys: lookup_keys(&sorted.keys),
            carried: needed.iter().filter(|&register| is_own(register)).collect(),
            outer: reads.iter().filter(|&register| !is_own(register)).collect(),
            streams_first: false,
        };
        Ok(Node::RightJoin(Arc::new(node::RightJoin {
            left,
            left_registers: needed.iter().filter(|&register| self.left.owns(register)).collect(),
            right: Arc::new(right),
            conditions: owned(&[&sorted.local[..], &sorted.other].concat()),
            is_full: self.is_full,
        })))
    }
}
