//! An embedded SQL engine with SQLite's file format, built so that all of it can be simulated.
//!
//! Open a [`Database`], make a [`Connection`] for each thread, and run SQL on it:
//!
//! ```
//! use shakedown_engine::{Database, params};
//!
//! let database = Database::open_in_memory()?;
//! let mut connection = database.connect()?;
//! connection.execute_batch("CREATE TABLE account(name TEXT PRIMARY KEY, cents INTEGER)")?;
//!
//! let transaction = connection.transaction()?;
//! transaction.execute("INSERT INTO account VALUES (?, ?)", params!["cash", 1250])?;
//! transaction.execute("INSERT INTO account VALUES (?, ?)", ("bank", 99_000))?;
//! transaction.commit()?;
//!
//! let mut statement = connection.prepare("SELECT name FROM account WHERE cents > ?")?;
//! let rich: Result<Vec<String>, _> = statement.query_map([5000], |row| row.get("name"))?.collect();
//! assert_eq!(rich?, ["bank"]);
//! # Ok::<(), shakedown_engine::Error>(())
//! ```
//!
//! One connection writes at a time, while the others read snapshots. Every [`Error`] has SQLite's
//! code and text. All contact with the outside goes through [`io::Io`].
//!
//! # What later versions keep
//!
//! Everything in this reference, and the files, change logs and replication streams that a version
//! has written. Types marked `#[non_exhaustive]` will grow, and a trait that you can implement
//! gains only methods that have a default. Items that the reference hides, and the feature
//! `planted-bugs`, are there for Shakedown's simulator and may change in any version.
//!
//! # Features
//!
//! | Feature | |
//! |---|---|
//! | `shell` (default) | Builds the program `shakedown-sql`. The library needs none of it. |
//! | `planted-bugs` | Compiles in bugs that the simulator can switch on, to test itself. |

#![warn(missing_docs, missing_debug_implementations)]

mod api;
mod catalog;
mod change;
mod error;
mod exec;
mod function;
mod limits;
mod plan;
mod sql;
mod stack;
mod storage;
mod unsafety;
mod value;

pub mod io;

#[cfg(feature = "planted-bugs")]
#[doc(hidden)]
pub mod plant;

pub use api::{
    Accumulator, Connection, Database, FromSql, FunctionFlags, InterruptHandle, OpenOptions,
    OptionalRow, Params, Row, RowIndex, Rows, Statement, ToSql, Transaction, Warning, capture,
    params_from_iter, replication,
};
pub use error::{Error, ErrorCode, Result};
pub use sql::split_statement;
pub use unsafety::UnsafeReason;
pub use value::{Value, ValueRef};

/// Whether the named planted bug is switched on. Without the `planted-bugs` feature: `false`.
macro_rules! planted {
    ($bug:ident) => {{
        #[cfg(feature = "planted-bugs")]
        let on = $crate::plant::is_on($crate::plant::Bug::$bug);
        #[cfg(not(feature = "planted-bugs"))]
        let on = false;
        on
    }};
}
pub(crate) use planted;

/// Runs the manual's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
#[doc = include_str!("../../docs/cdc.md")]
#[doc = include_str!("../../docs/unsafe-statements.md")]
#[doc = include_str!("../../docs/replication.md")]
struct Manual;
