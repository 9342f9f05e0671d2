//! One transaction's pages, on their way to the log or the database file.

use std::path::Path;

use super::Synchronous;
use super::page::PageNumber;
use crate::Result;

type CopyOut<'a> = dyn Fn(&[PageNumber], &mut [u8]) -> Result<()> + 'a;

pub(super) struct Commit<'a> {
    /// In order.
    pub(super) numbers: &'a [PageNumber],
    /// Fills the buffer with the content of some of the pages.
    pub(super) copy_out: &'a CopyOut<'a>,
    pub(super) page_size: usize,
    pub(super) page_count: u32,
    pub(super) synchronous: Synchronous,
}

/// What makes a commit through a journal one with those of other databases.
pub(super) struct Joint<'a> {
    /// If there is one, `decide` removes it, which commits.
    pub(super) super_journal: Option<&'a Path>,
    /// Called once the database is written. If it fails, the commit is undone.
    pub(super) decide: &'a mut dyn FnMut() -> Result<()>,
}
