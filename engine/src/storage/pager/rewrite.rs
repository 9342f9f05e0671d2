//! Writing a database anew, as VACUUM does: into a new file, or to take the place of the old pages.
//!
//! The new pages are a write set, so they spill to a scratch file, and one ordinary commit puts
//! them in place. That makes it as safe from crashes, and as visible to others, as any other.

use std::path::Path;
use std::sync::Arc;

use super::Pager;
use crate::io::{Io, MemoryIo};
use crate::storage::header::{AutoVacuum, Format, HeaderField, is_page_size};
use crate::storage::store::Store;
use crate::{Error, Result};

/// What is to differ from the database as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Layout {
    /// Ignored unless a power of two from 512 to 65536.
    pub(crate) page_size: Option<u32>,
    pub(crate) auto_vacuum: Option<AutoVacuum>,
}

impl Pager {
    /// A write transaction on an empty database, for [`Self::replace_pages`]. Needs a snapshot.
    pub(crate) fn begin_replacement(&mut self, layout: Layout) -> Result<Self> {
        assert!(layout.page_size.is_none() || !self.is_wal_mode(), "a log has one page size");
        let io = MemoryIo::with_temporary_files_of(self.scratch_io().clone());
        let mut copy = Self::new(Store::open_within(io)?);
        copy.settings.cache_size = self.settings.cache_size;
        copy.begin_write()?;
        self.prepare_copy(&mut copy, layout, self.is_wal_mode())?;
        let counter = self.header_field(HeaderField::ChangeCounter)?;
        copy.set_header_field(HeaderField::ChangeCounter, counter)?;
        Ok(copy)
    }

    /// A write transaction on the file at `path`, which must be missing or empty. Needs a snapshot.
    pub(crate) fn begin_copy(
        &mut self,
        io: Arc<dyn Io>,
        path: &Path,
        layout: Layout,
    ) -> Result<Self> {
        let exists = || Error::sql("output file already exists");
        if io.resolve(path).is_ok_and(|path| self.store.is_at(&path)) {
            return Err(exists());
        }
        let mut copy = Self::new(Store::open(io, path, false, self.settings.busy_timeout)?);
        copy.settings = self.settings.clone();
        copy.begin_read()?;
        if copy.page_count() > 0 {
            return Err(exists());
        }
        if let Some(permissions) = self.permissions()? {
            copy.restrict_to(permissions);
        }
        copy.begin_write()?;
        self.prepare_copy(&mut copy, layout, false)?;
        copy.set_header_field(HeaderField::ChangeCounter, 0)?;
        Ok(copy)
    }

    /// Gives an empty database this one's format and header, with the next schema cookie.
    fn prepare_copy(&mut self, copy: &mut Self, layout: Layout, wal_mode: bool) -> Result<()> {
        use HeaderField::{
            ApplicationId, DefaultCacheSize, SchemaCookie, SchemaFormat, UserVersion,
        };
        self.require_unused_reserved_bytes()?;
        let auto_vacuum = layout.auto_vacuum.unwrap_or(self.auto_vacuum()?);
        let format = Format { auto_vacuum, wal_mode, unwritable_kind: None, ..*self.format() };
        let page_size = layout.page_size.map(|size| size as usize).filter(|&it| is_page_size(it));
        copy.reformat(page_size.map_or(format, |size| format.with_page_size(size)));
        copy.pool_pages = copy.settings.cache_pages(copy.format().page_size);
        for field in [ApplicationId, DefaultCacheSize, SchemaFormat, UserVersion] {
            copy.set_header_field(field, self.header_field(field)?)?;
        }
        copy.set_header_field(SchemaCookie, self.header_field(SchemaCookie)?.wrapping_add(1))?;
        copy.set_sealed(self.is_sealed()?)
    }

    /// Makes the pages of `replacement` all that the database has. Needs the write lock, and no
    /// savepoint may be open.
    pub(crate) fn replace_pages(&mut self, mut replacement: Self) {
        std::mem::swap(&mut self.writes, &mut replacement.writes);
        self.reformat(*replacement.format());
    }
}
