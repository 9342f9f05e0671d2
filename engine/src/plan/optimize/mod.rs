//! Choosing how a bound query runs.
//!
//! Without statistics from ANALYZE the planner, like SQLite's, takes every table to be large and every
//! equality to be selective. `outer`, `infer` and `derived` first put a join into the form that leaves
//! the most choice. `access` finds the cheapest `search` in one table, given the tables whose rows are
//! already at hand; `order` looks for the order of loops in which those costs add up to the least,
//! which `lone` can skip; `assemble` and `scan` turn the choice into nodes; and `query` puts grouping,
//! windows, DISTINCT and sorting on top, leaving out each sort that the loops make needless. Where only
//! the first rows are wanted, the best plan with a sort and the best without are both kept, to
//! [race](super::node::Race).

mod access;
mod assemble;
mod compound;
mod conditions;
mod constraint;
mod demand;
mod derived;
mod distinct;
mod function;
mod group;
mod infer;
mod join;
mod lone;
mod membership;
mod order;
mod outer;
mod precondition;
mod push_down;
mod query;
mod scan;
mod search;
mod window;

use std::sync::Arc;

use compact_str::CompactString;

pub(super) use compound::{CompoundQuery, combine};
pub(super) use derived::{Content, Derived};
pub(super) use function::FunctionSource;
pub(super) use query::{plan_keys, plan_query};

use super::node::{AggregateCall, Computed, Node, SortKey};
use super::window::Window;
use super::{Expr, Register, Registers};
use crate::catalog::{Index, Table};
use crate::value::{Affinity, Collation};

/// A plan, and a guess at its number of rows.
pub(super) struct Planned {
    pub node: Node,
    pub rows: f64,
}

/// One bound SELECT.
#[derive(Default)]
pub(super) struct Query {
    pub join: Join,
    pub grouping: Option<Grouping>,
    pub windows: Vec<Window>,
    pub columns: Vec<Expr>,
    /// With DISTINCT: the collation of each column.
    pub distinct: Option<Vec<Collation>>,
    /// Each key, and the column that has its value, if one does.
    pub order: Vec<(SortKey, Option<usize>)>,
    /// Whether it will run once for each row of another query.
    pub repeats: bool,
    /// Whether the query that reads it has a LIMIT.
    pub stops_early: bool,
}

impl Query {
    /// Whether a copy of a column can stand for it.
    fn may_copy(column: &Expr) -> bool {
        /// Keeps copies of copies from growing without bound.
        const MAX_OPERATORS: usize = 16;
        let mut count = 0;
        let is_large = column.any_operator(&mut |_| {
            count += 1;
            count > MAX_OPERATORS
        });
        !is_large && !column.is_volatile() && !column.has_subquery()
    }

    /// Whether a query that reads this one may read its tables instead, with copies of its columns.
    pub(super) fn is_mergeable(&self) -> bool {
        self.grouping.is_none()
            && self.windows.is_empty()
            && self.distinct.is_none()
            && self.order.is_empty()
            && !self.join.sources.is_empty()
            && self.columns.iter().all(Self::may_copy)
            && !self.join.terms.iter().any(Expr::is_volatile)
    }
}

pub(super) struct Grouping {
    pub keys: Vec<SortKey>,
    /// Room for the value of each key.
    pub key_registers: Registers,
    pub calls: Vec<AggregateCall>,
    pub having: Option<Expr>,
}

/// Tables in the order written, and the conditions of WHERE and of the inner joins.
#[derive(Default)]
pub(super) struct Join {
    pub sources: Vec<Source>,
    pub terms: Vec<Expr>,
}

pub(super) struct Source {
    pub kind: SourceKind,
    pub joining: Joining,
}

pub(super) enum Joining {
    Inner,
    /// Stays inside the loops of all sources before it.
    Cross,
    /// Likewise; with the conditions of its ON.
    Left(Vec<Expr>),
}

pub(super) enum SourceKind {
    Table(Box<TableSource>),
    Derived(Box<Derived>),
    Function(Box<FunctionSource>),
    /// A join in parentheses that has to stay together.
    Group(Join),
    RightJoin(Box<RightJoin>),
}

pub(super) struct RightJoin {
    pub left: Join,
    pub right: Join,
    pub conditions: Vec<Expr>,
    pub is_full: bool,
}

pub(super) struct TableSource {
    pub label: CompactString,
    pub table: Arc<Table>,
    /// The columns, then the rowid.
    pub registers: Registers,
    pub virtual_columns: Vec<Computed>,
    pub trees: Arc<Trees>,
    /// With INDEXED BY: the one index must be used.
    pub is_forced: bool,
    pub may_hash: bool,
}

pub(super) struct Trees {
    /// The one that holds the rows.
    pub own: Tree,
    pub indexes: Vec<Tree>,
}

/// A B-tree in which a table's rows can be sought.
pub(super) struct Tree {
    /// `None` for the tree of rowids.
    pub index: Option<Arc<Index>>,
    /// All the fields by which it is ordered. Together they are unique.
    pub keys: Vec<Key>,
    /// What holds for the rows of a partial index.
    pub conditions: Vec<Expr>,
}

pub(super) struct Key {
    pub expr: Expr,
    pub affinity: Affinity,
    /// `None` for the rowid, which suits any.
    pub collation: Option<Collation>,
    pub descending: bool,
}

impl Key {
    pub(super) fn of_rowid(rowid: Register) -> Self {
        let expr = Expr::Register(rowid);
        Self { expr, affinity: Affinity::Integer, collation: None, descending: false }
    }

    fn sort_key(&self) -> SortKey {
        SortKey::new(self.expr.clone(), self.collation.unwrap_or_default(), self.descending)
    }

    #[inline]
    fn is(&self, expr: &Expr, collation: Collation) -> bool {
        self.expr.is(expr) && self.collation.is_none_or(|own| own == collation)
    }
}

impl TableSource {
    /// The column that one of its registers holds. That after the last column is the rowid.
    #[inline]
    pub(super) fn slot_of(&self, register: Register) -> usize {
        register.position() - self.registers.positions().start
    }

    /// Whether one of its trees is ordered by that key, at least among equals.
    fn has_key_column(&self, key: &SortKey) -> bool {
        self.trees().flat_map(|tree| &tree.keys).any(|own| own.is(&key.expr, key.collation))
    }

    /// The rowid or primary key, in the table's own order.
    pub(super) fn row_key(&self) -> impl Iterator<Item = SortKey> {
        self.trees.own.keys.iter().map(Key::sort_key)
    }
}

impl Source {
    pub(super) fn new(kind: SourceKind) -> Self {
        Self { kind, joining: Joining::Inner }
    }

    pub(super) fn table(table: Box<TableSource>) -> Self {
        Self::new(SourceKind::Table(table))
    }

    /// Whether it is this source that fills the register.
    #[inline]
    pub(super) fn owns(&self, register: Register) -> bool {
        match &self.kind {
            SourceKind::Table(table) => table.registers.contains(register),
            SourceKind::Derived(derived) => derived.output.contains(register),
            SourceKind::Function(function) => function.registers.contains(register),
            SourceKind::Group(join) => join.owns(register),
            SourceKind::RightJoin(both) => both.left.owns(register) || both.right.owns(register),
        }
    }
}

impl Join {
    pub(super) fn owns(&self, register: Register) -> bool {
        self.sources.iter().any(|source| source.owns(register))
    }

    /// Visits its sources, and those of the joins inside it.
    pub(super) fn for_each_source<'q>(&'q self, visit: &mut impl FnMut(&'q Source)) {
        for source in &self.sources {
            visit(source);
            match &source.kind {
                SourceKind::Table(_) | SourceKind::Derived(_) | SourceKind::Function(_) => {}
                SourceKind::Group(join) => join.for_each_source(visit),
                SourceKind::RightJoin(both) => {
                    both.left.for_each_source(visit);
                    both.right.for_each_source(visit);
                }
            }
        }
    }

    /// The whole join as one source.
    pub(super) fn into_source(mut self) -> Source {
        if self.sources.len() == 1 && self.terms.is_empty() {
            return self.sources.remove(0);
        }
        Source::new(SourceKind::Group(self))
    }
}
