//! The operators of which a query's plan is made.
//!
//! A node yields rows, and a row is no more than the values that the node has left in registers.
//! So a join passes nothing along: when its innermost loop has a row, the registers of all its
//! tables are filled.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use compact_str::CompactString;
use smallvec::SmallVec;

pub(crate) use super::aggregate::{AggregateCall, SortKey};
use super::expression::{Expr, Subquery};
use super::register::{Register, Registers, Slot};
use super::window::Window;
use crate::Value;
use crate::catalog::{Index, Table};
use crate::function::TableFunction;
use crate::sql::ast::CompoundOperator;
use crate::stack::Stack;
use crate::value::{Affinity, Collation, Rule};

/// Cloning a node shares it.
#[derive(Clone, Debug)]
pub(crate) enum Node {
    Scan(Arc<Scan>),
    Count(Arc<Count>),
    Values(Arc<Values>),
    Function(Arc<FunctionScan>),
    /// Nested loops, the outermost first. Without any, there is one row.
    Loops(Arc<[Node]>),
    /// The rows of one node after those of another.
    Chain(ChainKind, Arc<[Node]>),
    Merge(Arc<Merge>),
    Race(Arc<Race>),
    Filter(Arc<Filter>),
    LeftJoin(Arc<LeftJoin>),
    RightJoin(Arc<RightJoin>),
    Lookup(Arc<Lookup>),
    Project(Arc<Project>),
    Distinct(Arc<Distinct>),
    Sort(Arc<Sort>),
    Group(Arc<Group>),
    Window(Arc<Windowed>),
    Limit(Arc<Limit>),
    Compound(Arc<Compound>),
    Recursion(Arc<Recursion>),
    /// The rows of a common table, in these registers.
    Common(Arc<Common>, Registers),
    /// A subquery in FROM, with the name by which EXPLAIN QUERY PLAN shows it.
    Named(Arc<(String, Node)>),
    Deep(Arc<Deep>),
}

/// A query so far inside others that whatever recurses into it moves to a new stack.
#[derive(Debug)]
pub(crate) struct Deep(pub Node);

impl Drop for Deep {
    fn drop(&mut self) {
        let node = std::mem::replace(&mut self.0, Node::Loops(Arc::default()));
        if let Ok(mut stack) = Stack::new() {
            stack.run(|| drop(node));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChainKind {
    UnionAll,
    /// One search for each branch of an OR.
    Searches,
}

/// Reads a table, through its own tree or an index.
#[derive(Debug)]
pub(crate) struct Scan {
    /// The table's name in the query.
    pub label: CompactString,
    pub table: Arc<Table>,
    /// `None` for the tree of rowids.
    pub index: Option<Arc<Index>>,
    /// The values of the leading key columns.
    pub equal: Vec<Probe>,
    /// The range of the next key column's values.
    pub lower: Option<Box<Bound>>,
    pub upper: Option<Box<Bound>>,
    /// Whether that range leaves out NULL, even if it has no bound.
    pub skips_nulls: bool,
    /// If one row is enough for each value of some leading key columns: how many those are.
    pub distinct_keys: Option<usize>,
    /// `None` if the query doesn't care.
    pub backwards: Option<bool>,
    /// What is read from the scanned tree.
    pub early: Stage,
    /// What is read only for rows that pass the early filters.
    pub late: Stage,
    /// If the late stage reads the table beside an index: where the early one leaves the row's key.
    pub row_key: SmallVec<[Register; 2]>,
}

/// The values that one key column may have.
#[derive(Debug)]
pub(crate) struct Probe {
    pub values: ProbeValues,
    pub rule: Rule,
}

impl Probe {
    /// Whether it moves on together with the probe of the next key column.
    pub(crate) fn is_linked_to(&self, next: &Self) -> bool {
        matches!((&self.values, &next.values), (ProbeValues::Select(one, _), ProbeValues::Select(other, _)) if one == other)
    }
}

#[derive(Debug)]
pub(crate) enum ProbeValues {
    Equal(Expr),
    /// Finds NULL too.
    Is(Expr),
    List(Vec<Expr>),
    /// One column of its rows. Neighbouring probes of one subquery take their values from the same row.
    Select(Arc<Subquery>, usize),
    /// Each that the index has. Only other such probes come before it.
    Any,
}

#[derive(Debug)]
pub(crate) struct Bound {
    pub value: Expr,
    pub rule: Rule,
    pub inclusive: bool,
    /// From a comparison of rows: the values for the key columns after this one.
    pub further: Vec<(Expr, Rule)>,
}

/// Some fields of a record to load, and conditions to test then.
#[derive(Debug)]
pub(crate) struct Stage {
    /// Only when reading the tree of rowids.
    pub rowid: Option<Register>,
    /// In the order of the record.
    pub fields: Vec<Field>,
    /// The VIRTUAL columns that are worked out from those.
    pub computed: Vec<Computed>,
    pub filters: Vec<Expr>,
}

/// A generated column of a row in registers.
#[derive(Clone, Debug)]
pub(crate) struct Computed {
    pub register: Register,
    pub expr: Expr,
    pub affinity: Affinity,
}

impl Computed {
    /// Those of the `columns`, each of which follows its inputs, that the registers in `read` take.
    pub(crate) fn needed_for(mut read: Vec<Register>, columns: &[Self]) -> Vec<Self> {
        let mut needed = Vec::new();
        for column in columns.iter().rev() {
            if read.contains(&column.register) {
                column.expr.for_each_register(&mut |it| read.push(it));
                needed.insert(0, column.clone());
            }
        }
        needed
    }
}

#[derive(Debug)]
pub(crate) struct Field {
    pub position: usize,
    pub register: Register,
    /// A REAL column's whole numbers may be stored as integers.
    pub is_real: bool,
    /// Its value in a record that is too short.
    pub missing_value: Value,
}

/// One row: the number of rows in a table.
#[derive(Debug)]
pub(crate) struct Count {
    pub label: CompactString,
    pub table: Arc<Table>,
    pub result: Register,
}

#[derive(Debug)]
pub(crate) struct Values {
    pub rows: Vec<Vec<Expr>>,
    pub output: Registers,
}

/// Reads a table-valued function.
#[derive(Debug)]
pub(crate) struct FunctionScan {
    pub label: CompactString,
    pub function: Arc<TableFunction>,
    /// One for each parameter.
    pub arguments: Vec<Option<Expr>>,
    pub bounds: Vec<SeriesBound>,
    pub registers: Registers,
    /// The positions of the shown columns that are read.
    pub columns: Vec<usize>,
    /// Whether a hidden one is.
    pub shows_arguments: bool,
}

/// The values of a series beyond this one needn't be made.
#[derive(Debug)]
pub(crate) struct SeriesBound {
    pub value: Expr,
    pub is_lower: bool,
}

#[derive(Debug)]
pub(crate) struct Filter {
    pub input: Node,
    pub conditions: Vec<Expr>,
}

/// The input's rows, or one of NULLs if it has none.
#[derive(Debug)]
pub(crate) struct LeftJoin {
    pub input: Node,
    pub registers: Vec<Register>,
}

/// A join that ends with the rows of its right side that found no partner.
#[derive(Debug)]
pub(crate) struct RightJoin {
    pub left: Node,
    pub left_registers: Vec<Register>,
    pub right: Arc<Lookup>,
    pub conditions: Vec<Expr>,
    /// Whether rows on the left without a partner are kept too.
    pub is_full: bool,
}

/// The inner side of a join, kept in memory and hashed by its keys, if it has any.
#[derive(Debug)]
pub(crate) struct Lookup {
    pub input: Node,
    pub keys: Vec<LookupKey>,
    pub carried: Vec<Register>,
    /// What the input reads of enclosing queries. It runs again when one of these has changed.
    pub outer: Vec<Register>,
    /// Whether the first pass keeps nothing, in case it is the only one.
    pub streams_first: bool,
}

#[derive(Debug)]
pub(crate) struct LookupKey {
    pub stored: Expr,
    pub sought: Expr,
    pub rule: Rule,
    /// With IS in place of `=`.
    pub finds_null: bool,
}

#[derive(Debug)]
pub(crate) struct Project {
    pub input: Node,
    pub values: Vec<Expr>,
    pub output: Registers,
}

/// Passes the first row with each value of the key.
#[derive(Debug)]
pub(crate) struct Distinct {
    pub input: Node,
    pub key: Vec<(Register, Collation)>,
}

/// A stable sort.
#[derive(Debug)]
pub(crate) struct Sort {
    pub input: Node,
    pub keys: Vec<SortKey>,
    pub carried: Vec<Register>,
    /// See [`Limit::wanted`].
    pub wanted: Option<Register>,
    /// `ORDER BY` or `GROUP BY`.
    pub clause: &'static str,
    /// The input is in the order of so many keys. Rows that tie on those are sorted by themselves.
    pub ordered_keys: usize,
}

impl Sort {
    pub(super) fn new(
        input: Node,
        keys: Vec<SortKey>,
        carried: Vec<Register>,
        clause: &'static str,
    ) -> Self {
        Self { input, keys, carried, wanted: None, clause, ordered_keys: 0 }
    }
}

/// One row for each run of input rows with equal keys; exactly one if there are no keys.
#[derive(Debug)]
pub(crate) struct Group {
    pub input: Node,
    pub keys: Vec<(Register, Collation)>,
    pub calls: Vec<AggregateCall>,
    /// What is read outside the aggregates, and so is kept from one row of the group.
    pub bare: Vec<Register>,
    /// Whether the input comes in such an order that a lone `min` or `max` is its first value.
    pub stops_at_first_value: bool,
}

/// Each row of an input that is in the window's order, with the results of its calls.
#[derive(Debug)]
pub(crate) struct Windowed {
    pub input: Node,
    pub window: Window,
    pub carried: Vec<Register>,
}

#[derive(Debug)]
pub(crate) struct Limit {
    pub input: Node,
    pub count: Expr,
    pub offset: Option<Expr>,
    /// Tells a sort in the input how many rows will be read at most; NULL for all.
    pub wanted: Register,
}

/// UNION, INTERSECT and EXCEPT, applied from the left. The rows come sorted.
#[derive(Debug)]
pub(crate) struct Compound {
    /// Each leaves its rows in `output`. The first has the operator UNION.
    pub terms: Vec<(CompoundOperator, Node)>,
    pub output: Registers,
    pub collations: Vec<Collation>,
    /// If each term is in one order already: its keys, which have all columns by those collations.
    pub order: Vec<SortKey>,
}

/// Two plans of one query, of which only the data can tell the quicker. They take turns, with more
/// work allowed each time, and the rows are those of the first to have enough.
#[derive(Debug)]
pub(crate) struct Race {
    /// The favourite first.
    pub plans: [Node; 2],
    /// See [`Limit::wanted`]; with where both plans leave their rows. Without it, one row is enough.
    pub wanted: Option<(Register, Registers)>,
}

/// The UNION ALL of terms that are each in order, in that order. Among equals the first term leads.
#[derive(Debug)]
pub(crate) struct Merge {
    /// Each leaves its rows in `output`.
    pub terms: Vec<Node>,
    pub output: Registers,
    pub keys: Vec<SortKey>,
}

/// A recursive common table: each row taken from a queue is yielded, and fed to the step.
#[derive(Debug)]
pub(crate) struct Recursion {
    /// Like `step`, it leaves its rows in `output`.
    pub initial: Node,
    pub step: Node,
    /// Where the step finds its row.
    pub current: Registers,
    pub output: Registers,
    /// Under UNION, by which no row is queued twice.
    pub distinct: Option<Vec<Collation>>,
    /// The order of the queue; first in, first out among equals.
    pub order: Vec<SortKey>,
}

/// A common table that reads nothing of enclosing queries. Used twice or more, it runs once.
#[derive(Debug)]
pub(crate) struct Common {
    pub slot: Slot,
    pub root: Node,
    pub output: Registers,
    pub uses: AtomicUsize,
    /// With `AS MATERIALIZED`: it runs once even if its only use runs often.
    pub is_kept: bool,
}

impl Node {
    /// Whether a run of it holds no more than its current row.
    pub(crate) fn only_streams(&self) -> bool {
        match self {
            Self::Scan(scan) => {
                !scan.equal.iter().any(|probe| matches!(probe.values, ProbeValues::Select(..)))
            }
            Self::Count(_) | Self::Values(_) => true,
            Self::Loops(nodes) | Self::Chain(_, nodes) => nodes.iter().all(Self::only_streams),
            Self::Filter(filter) => filter.input.only_streams(),
            Self::LeftJoin(join) => join.input.only_streams(),
            Self::Project(project) => project.input.only_streams(),
            Self::Limit(limit) => limit.input.only_streams(),
            Self::Group(group) => {
                group.calls.iter().all(|call| !call.distinct && call.order.is_empty())
                    && group.input.only_streams()
            }
            _ => false,
        }
    }

    pub(super) fn on_own_stack(self) -> Self {
        Self::Deep(Arc::new(Deep(self)))
    }

    #[inline]
    pub(super) fn raced(self, rival: Option<Self>, wanted: Option<(Register, Registers)>) -> Self {
        let Some(rival) = rival else { return self };
        Self::Race(Arc::new(Race { plans: [self, rival], wanted }))
    }

    pub(super) fn filtered(self, conditions: Vec<Expr>) -> Self {
        if conditions.is_empty() {
            return self;
        }
        Self::Filter(Arc::new(Filter { input: self, conditions }))
    }

    pub(super) fn projected(self, values: Vec<Expr>, output: Registers) -> Self {
        let is_in_place = |(value, place)| matches!(value, &Expr::Register(it) if it == place);
        if values.iter().zip(output.iter()).all(is_in_place) {
            return self;
        }
        Self::Project(Arc::new(Project { input: self, values, output }))
    }

    pub(super) fn loops(mut loops: SmallVec<[Self; 4]>) -> Self {
        if loops.len() == 1 { loops.remove(0) } else { Self::Loops(loops.into_iter().collect()) }
    }

    /// One row if the conditions hold, to stand outside loops that needn't run otherwise.
    pub(super) fn guard(conditions: Vec<Expr>) -> Self {
        Self::loops(SmallVec::new()).filtered(conditions)
    }

    pub(super) fn union_all(mut terms: Vec<Self>) -> Self {
        if terms.len() == 1 {
            terms.remove(0)
        } else {
            Self::Chain(ChainKind::UnionAll, terms.into())
        }
    }
}
