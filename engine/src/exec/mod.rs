//! Running plans.
//!
//! A run is a [`Frame`] of registers and a tree of row sources. Neither borrows anything: the
//! connection is lent to each step as a [`Context`], so a statement may stay half-read while its
//! connection runs others.
//!
//! Each of these imports only from those after it:
//!
//! ```text
//! pragma → binlog → ddl → write, verify → record → queries and expressions → context → state
//! ```

pub(crate) mod binlog;
mod condition;
mod context;
mod databases;
pub(crate) mod ddl;
mod expression;
mod frame;
mod generated;
mod held;
pub(crate) mod pragma;
pub(crate) mod record;
mod select;
mod sorter;
mod state;
mod subquery;
mod subtype;
pub(crate) mod vacuum;
mod verify;
pub(crate) mod write;

pub(crate) use context::{Context, Counters, QuerySettings};
pub(crate) use databases::{Focus, OpenDatabase};
pub(crate) use frame::Frame;
pub(crate) use select::SelectRun;
pub(crate) use sorter::Sorter;
pub(crate) use state::{DeferredViolations, Recorder, Work, WriteState};
