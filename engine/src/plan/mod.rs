//! From syntax trees to plans.
//!
//! `bind` gives every name its meaning, and is the one place that sees each table, view, subquery
//! and function call of a statement. `optimize` chooses how the tables of each query are joined and
//! read. The result is a tree of [`node`]s over numbered registers, which is immutable, holds no
//! state of any run, and stays good for as long as the schema does.

mod aggregate;
mod bind;
mod explain;
pub(crate) mod expression;
mod hazard;
pub(crate) mod node;
mod optimize;
mod register;
mod usage;
pub(crate) mod window;
pub(crate) mod write;

pub(crate) use bind::{
    Binder, Environment, NamedRow, Place, PlanSettings, RowRole, RowShape, TreeCache,
};

pub(crate) use expression::Expr;
pub(crate) use hazard::hazards_of_table_from;
pub(crate) use register::{FrameSize, Register, Registers, Slot};
pub(crate) use usage::Usage;

use compact_str::CompactString;

use crate::value::{Affinity, Collation};

/// A planned query.
#[derive(Clone, Debug)]
pub(crate) struct Select {
    pub columns: Vec<OutputColumn>,
    /// Where each row is left.
    pub output: Registers,
    pub root: node::Node,
    /// Proved only for the queries of a write.
    pub shape: hazard::Shape,
}

/// A column of a query's result.
#[derive(Clone, Debug, Default)]
pub(crate) struct OutputColumn {
    /// As a statement reports it.
    pub name: CompactString,
    /// As a view or `CREATE TABLE … AS` names it: unique in the query.
    pub table_name: CompactString,
    pub affinity: Option<Affinity>,
    pub collation: Option<Collation>,
    /// Whether that comes from a COLLATE.
    pub is_explicit: bool,
    /// That of the table's column which it shows, or else empty.
    pub declared_type: CompactString,
}
