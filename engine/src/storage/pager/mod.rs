//! One connection's view of the database: a snapshot, and its own writes on top.

mod backup;
mod format;
mod joint;
mod rewrite;
mod transaction;

use std::sync::{Arc, LazyLock};

use super::Settings;
use super::header::{self, Format, HeaderField};
use super::node::empty_first_page;
use super::page::{Page, PageNumber};
use super::store::{Attachment, Lease, ReadAhead, Snapshot, Store};
use super::write_set::WriteSet;
use crate::io::{Io, MemoryIo, Permissions};
use crate::value::TextEncoding;
use crate::{ErrorCode, Result};
pub(crate) use joint::{Member, commit_together};
pub(crate) use rewrite::Layout;

const TREE_COUNTERS: usize = 64;
const MOST_RECENT_PAGES: usize = 64;

/// What a transaction may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TransactionState {
    None,
    Read,
    Write,
}

/// One connection's view of a [`Store`]. Dropping it rolls back.
pub(crate) struct Pager {
    pub(crate) settings: Settings,
    state: TransactionState,
    /// In the state `None`, the last one.
    snapshot: Snapshot,
    /// The snapshot's own format, while the transaction has put another in its place.
    former_format: Option<Format>,
    lease: Lease,
    /// How often a new snapshot has had commits of others.
    foreign_changes: u32,
    writes: WriteSet,
    /// Pages of the snapshot, by their number's low bits. They spare a visit to the shared pool, and
    /// are all the cache that an old snapshot has of pages that have changed since.
    recent: Vec<Option<(PageNumber, Page)>>,
    read_ahead: ReadAhead,
    /// The cache size that this connection last gave the pool.
    pool_pages: usize,
    checkpoint_due: bool,
    /// Counts the events that may change any tree, and below, those that change some trees.
    epoch: u64,
    tree_changes: [u64; TREE_COUNTERS],
    store: Arc<Store>,
}

fn scratch_io<'s>(settings: &Settings, store: &'s Store) -> &'s Arc<dyn Io> {
    static MEMORY: LazyLock<Arc<dyn Io>> = LazyLock::new(|| Arc::new(MemoryIo::default()));
    if settings.scratch_in_memory { &MEMORY } else { store.io() }
}

impl Pager {
    pub(crate) fn new(store: Arc<Store>) -> Self {
        let (settings, snapshot) = (Settings::default(), store.newest());
        Self {
            state: TransactionState::None,
            former_format: None,
            lease: Lease::default(),
            foreign_changes: 0,
            writes: WriteSet::default(),
            recent: Vec::new(),
            read_ahead: ReadAhead::default(),
            pool_pages: settings.cache_pages(snapshot.format.page_size),
            checkpoint_due: false,
            epoch: 0,
            tree_changes: [0; TREE_COUNTERS],
            settings,
            snapshot,
            store,
        }
    }

    /// A write transaction on an empty database that is never committed. Its trees take about
    /// as much memory as this connection's cache, and then a scratch file.
    pub(crate) fn temporary(&self) -> Result<Self> {
        let io = MemoryIo::with_temporary_files_of(self.scratch_io().clone());
        let mut pager = Self::new(Store::open_within(io)?);
        pager.settings.cache_size = -((self.working_bytes() / 1024 / 4) as i64);
        pager.begin_write()?;
        Ok(pager)
    }

    /// What opens this connection's scratch files.
    pub(crate) fn scratch_io(&self) -> &Arc<dyn Io> {
        scratch_io(&self.settings, &self.store)
    }

    /// Empties the cache.
    pub(crate) fn release_memory(&mut self) {
        self.store.set_pool_capacity(0);
        self.store.set_pool_capacity(self.pool_pages);
    }

    /// How much memory one set or list of a query may take before the rest goes to a scratch file.
    #[inline]
    pub(crate) fn working_bytes(&self) -> usize {
        let cache_bytes = self.pool_pages.saturating_mul(self.snapshot.format.page_size);
        cache_bytes.clamp(128 << 10, 16 << 20) * 4
    }

    pub(crate) fn store(&self) -> &Arc<Store> {
        &self.store
    }

    #[inline]
    pub(crate) fn io(&self) -> &Arc<dyn Io> {
        self.store.io()
    }

    #[inline]
    pub(crate) fn state(&self) -> TransactionState {
        self.state
    }

    /// The attachment that belongs to the snapshot.
    pub(crate) fn attachment(&self) -> Option<&Attachment> {
        self.snapshot.attachment.as_ref()
    }

    /// Supplies the snapshot's attachment when it has none: the schema as read from the file.
    pub(crate) fn set_attachment(&mut self, attachment: Attachment) {
        self.store.attach(self.snapshot.version, attachment.clone());
        self.snapshot.attachment = Some(attachment);
    }

    /// Opens a savepoint, in any state, and returns its depth (0 for the outermost). No I/O.
    pub(crate) fn open_savepoint(&mut self) -> usize {
        self.writes.open_savepoint()
    }

    /// Closes the savepoint at `depth` and those inside it, keeping their writes.
    pub(crate) fn release_savepoint(&mut self, depth: usize) {
        self.writes.release_savepoint(depth);
    }

    /// Undoes the writes since the savepoint at `depth`, which stays open; inner ones close.
    /// After any error in a B-tree write, call this or `rollback`. It can't fail.
    pub(crate) fn rollback_to_savepoint(&mut self, depth: usize) {
        self.writes.rollback_to_savepoint(depth);
        self.epoch += 1;
    }

    /// Needs a snapshot.
    pub(crate) fn header_field(&mut self, field: HeaderField) -> Result<u32> {
        Ok(field.get(&self.page(PageNumber::SCHEMA_ROOT)?))
    }

    /// Needs the write lock.
    pub(crate) fn set_header_field(&mut self, field: HeaderField, value: u32) -> Result<()> {
        field.set(self.page_mut(PageNumber::SCHEMA_ROOT)?, value);
        Ok(())
    }

    /// Whether only this engine has written since [`Self::set_sealed`]. Needs a snapshot.
    pub(crate) fn is_sealed(&mut self) -> Result<bool> {
        Ok(header::is_sealed(&self.page(PageNumber::SCHEMA_ROOT)?))
    }

    /// Needs the write lock.
    pub(crate) fn set_sealed(&mut self, sealed: bool) -> Result<()> {
        header::set_sealed(self.page_mut(PageNumber::SCHEMA_ROOT)?, sealed);
        Ok(())
    }

    pub(crate) fn permissions(&self) -> Result<Option<Permissions>> {
        self.store.permissions()
    }

    /// Closes the database's files to those who may not read `source`.
    pub(crate) fn restrict_to(&self, source: Permissions) {
        self.store.restrict_to(source);
    }

    /// Needs a snapshot. 0 before the first write.
    #[inline]
    pub(crate) fn page_count(&self) -> u32 {
        match self.state {
            TransactionState::Write => self.writes.page_count,
            _ => self.snapshot.page_count,
        }
    }

    pub(crate) fn page_size(&self) -> u32 {
        self.current_format().page_size as u32
    }

    #[inline]
    pub(crate) fn text_encoding(&self) -> TextEncoding {
        self.snapshot.format.encoding
    }

    fn current_format(&self) -> Format {
        match self.state {
            TransactionState::None => self.store.newest().format,
            _ => self.snapshot.format,
        }
    }

    #[inline]
    pub(super) fn format(&self) -> &Format {
        &self.snapshot.format
    }

    /// A number that differs from its last value if the tree may have changed.
    #[inline]
    pub(super) fn tree_generation(&self, root: PageNumber) -> u64 {
        self.epoch + self.tree_changes[root.0 as usize % TREE_COUNTERS]
    }

    #[inline]
    pub(super) fn note_tree_change(&mut self, root: PageNumber) {
        self.tree_changes[root.0 as usize % TREE_COUNTERS] += 1;
    }

    pub(super) fn note_change_of_any_tree(&mut self) {
        self.epoch += 1;
    }

    /// Fails unless a tree or the free list may link to this page.
    #[inline]
    pub(super) fn check_link(&self, number: PageNumber) -> Result<PageNumber> {
        if number.0 < 2 || number.0 > self.page_count() || number == self.format().lock_page() {
            return Err(number.damaged("invalid page number"));
        }
        Ok(number)
    }

    #[inline]
    pub(super) fn page(&mut self, number: PageNumber) -> Result<Page> {
        assert!(self.state != TransactionState::None, "a page is read without a snapshot");
        if self.state == TransactionState::Write
            && let Some(page) = self.writes.get(
                number,
                &**scratch_io(&self.settings, &self.store),
                self.pool_pages,
            )?
        {
            return Ok(page);
        }
        match self.recent.get(number.0 as usize & self.recent.len().wrapping_sub(1)) {
            Some(Some((held, page))) if *held == number => Ok(page.clone()),
            _ => self.fetch(number),
        }
    }

    /// A page of the snapshot that isn't among the recent ones.
    fn fetch(&mut self, number: PageNumber) -> Result<Page> {
        let page = match (number, self.snapshot.page_count) {
            (PageNumber::SCHEMA_ROOT, 0) => empty_first_page(self.format()),
            (_, count) if (1..=count).contains(&number.0) => {
                let Self { snapshot, lease, writes, read_ahead, .. } = self;
                self.store.read(number, (snapshot, lease), &mut writes.spares, read_ahead)?
            }
            _ => return Err(number.damaged("invalid page number")),
        };
        if self.recent.is_empty() {
            let length = (self.pool_pages / 8).clamp(1, MOST_RECENT_PAGES).next_power_of_two();
            self.recent.resize(length, None);
        }
        let position = number.0 as usize & (self.recent.len() - 1);
        let replaced = self.recent[position].replace((number, page.clone()));
        self.writes.spares.keep(replaced.map(|(_, page)| page));
        Ok(page)
    }

    #[inline(always)]
    pub(super) fn page_mut(&mut self, number: PageNumber) -> Result<&mut [u8]> {
        if !self.writes.is_writable(number) {
            self.make_writable(number)?;
        }
        Ok(self.writes.bytes_mut(number))
    }

    #[inline(never)]
    fn make_writable(&mut self, number: PageNumber) -> Result<()> {
        let page = self.page(number)?;
        self.put(number, page)
    }

    /// Like [`Pager::page_mut`] for a page whose content doesn't matter: it comes zeroed.
    pub(super) fn blank_page(&mut self, number: PageNumber) -> Result<&mut [u8]> {
        let page = self.writes.spares.zeroed(self.snapshot.format.page_size);
        self.put(number, page)?;
        Ok(self.writes.bytes_mut(number))
    }

    fn put(&mut self, number: PageNumber, page: Page) -> Result<()> {
        assert!(self.state == TransactionState::Write, "a page is written without the write lock");
        self.writes.page_count = self.writes.page_count.max(1);
        self.writes.put(number, page, &**scratch_io(&self.settings, &self.store), self.pool_pages)
    }

    /// Adds a page at the end of the database. The caller must write it.
    pub(super) fn grow(&mut self) -> Result<PageNumber> {
        loop {
            let next = PageNumber(self.writes.page_count.max(1) + 1);
            if next.0 == u32::MAX {
                return Err(ErrorCode::Full.into());
            }
            self.writes.page_count = next.0;
            if self.format().is_pointer_map(next) {
                self.blank_page(next)?;
            } else if next != self.format().lock_page() {
                return Ok(next);
            }
        }
    }

    /// Cuts off the pages after `last`, to which nothing may link.
    pub(super) fn truncate(&mut self, last: PageNumber) {
        self.writes.page_count = last.0;
    }
}

impl Drop for Pager {
    fn drop(&mut self) {
        self.forgo_checkpoint();
        self.end_read();
    }
}
