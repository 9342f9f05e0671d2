//! Pages, the log and B-trees, in SQLite's file formats. This layer knows no SQL.
//!
//! A [`Store`] is one process's hold on a database, and a [`Pager`] one connection's transaction on it. Cursors
//! read and write trees through a pager, which they don't borrow.
//!
//! ```text
//! cursor → Pager → its write set → the Store's pool → the log → the database file
//! ```

mod auto_vacuum;
mod btree;
mod commit;
mod files;
mod free_list;
mod header;
mod integrity;
mod journal;
mod lock;
mod node;
mod page;
mod pager;
mod pointer_map;
mod pool;
pub(crate) mod record;
mod scratch;
mod settings;
mod store;
#[cfg(test)]
mod tests;
mod utf16;
pub(crate) mod varint;
mod wait;
mod wal;
mod write_set;

pub(crate) use btree::{IndexCursor, Seek, TableCursor, TreeCopy, TreeKind};
pub(crate) use header::{AutoVacuum, HeaderField};
pub(crate) use integrity::TreeToCheck;
pub(crate) use page::PageNumber;
pub(crate) use pager::{Layout, Member, Pager, TransactionState, commit_together};
pub(crate) use record::KeyOrder;
pub(crate) use settings::JournalMode;
pub(crate) use settings::{Settings, Synchronous};
pub(crate) use store::{Attachment, CheckpointMode, Store};
