//! The public API, and the connection state behind it.

pub mod capture;
mod connection;
mod convert;
mod database;
mod functions;
mod limits;
mod names;
mod params;
pub mod replication;
mod row;
mod session;
mod statement;
mod transaction;
mod warning;

pub use connection::{Connection, InterruptHandle};
pub use convert::{FromSql, ToSql};
pub use database::{Database, OpenOptions};
pub use functions::{Accumulator, FunctionFlags};
pub use params::{Params, params_from_iter};
pub use row::{OptionalRow, Row, RowIndex, Rows};
pub use statement::Statement;
pub use transaction::Transaction;
pub use warning::Warning;
