//! Keeping a copy of a database up to date.
//!
//! After `PRAGMA binlog = on`, a database logs each transaction that changes it. They are numbered
//! from 1. A [`Source`] reads the log, and a [`Replica`] applies it: directly, as [`Entry`] values,
//! or through a stream of bytes.
//!
//! ```
//! use shakedown_engine::Database;
//! use shakedown_engine::replication::{Replica, Source};
//!
//! let database = Database::open_in_memory()?;
//! let connection = database.connect()?;
//! connection.execute_batch("PRAGMA binlog = on; CREATE TABLE note(text)")?;
//!
//! let mut source = Source::new(&database)?;
//! let mut replica = Replica::new(Database::open_in_memory()?.connect()?);
//! assert_eq!(replica.catch_up(&mut source)?, 1);
//!
//! connection.execute("INSERT INTO note VALUES (random())", [])?;
//! assert_eq!(replica.differences(&mut source)?, ["note"]);
//! assert_eq!(replica.catch_up(&mut source)?, 2);
//! assert!(replica.differences(&mut source)?.is_empty());
//! # Ok::<(), shakedown_engine::Error>(())
//! ```

mod batch;
mod entry;
mod replica;
mod source;

pub use entry::{Entry, LoggedStatement};
pub use replica::Replica;
pub use source::Source;
