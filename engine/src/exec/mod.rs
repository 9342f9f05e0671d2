//! Running plans.
//!
//! A run is a [`Frame`] of registers and a tree of row sources. Neither borrows anything: the
//! connection is lent to each step as a [`Context`], so a statement may stay half-read while its
//! connection runs others.

pub(crate) mod binlog;
mod condition;
mod context;
pub(crate) mod ddl;
mod expression;
mod frame;
mod held;
pub(crate) mod pragma;
mod select;
mod sorter;
mod subquery;
pub(crate) mod write;

pub(crate) use context::{Context, Counters, QuerySettings};
pub(crate) use frame::Frame;
pub(crate) use select::SelectRun;
pub(crate) use sorter::Sorter;
