//! Copying a snapshot, page by page, over another database.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use super::{Pager, TransactionState};
use crate::io::Io;
use crate::storage::commit::Commit;
use crate::storage::header;
use crate::storage::node::empty_first_page;
use crate::storage::page::{Page, PageNumber, Spares};
use crate::storage::store::{Outcome, ReadAhead, Store};
use crate::{Error, ErrorCode, Result};

impl Pager {
    /// Makes the database at `path` a copy of the snapshot, in one transaction of its own.
    pub(crate) fn back_up(&mut self, io: Arc<dyn Io>, path: &Path) -> Result<()> {
        assert_eq!(self.state, TransactionState::Read);
        let timeout = self.settings.busy_timeout;
        if io.resolve(path).is_ok_and(|path| self.store.is_at(&path)) {
            return Err(Error::new(ErrorCode::Misuse, "a database can't be its own backup"));
        }
        let store = Store::open(io, path, false, timeout)?;
        if let Some(permissions) = self.permissions()? {
            store.restrict_to(permissions);
        }
        let mut copy = Pager::new(store);
        copy.settings.busy_timeout = timeout;
        copy.adopt(copy.store.begin_write(timeout)?, TransactionState::Write);
        if copy.lease.uses_log() && copy.snapshot.format.page_size != self.snapshot.format.page_size
        {
            copy.end_read();
            copy.adopt(copy.store.begin_write_without_log(timeout)?, TransactionState::Write);
        }
        // A new file is written in place, whatever mode it is to be in.
        copy.snapshot.format.wal_mode &= copy.snapshot.page_count > 0;
        copy.replace_with(self)
    }

    /// This pager's store must not be used afterwards, but to close it.
    fn replace_with(&mut self, source: &mut Self) -> Result<()> {
        let (format, page_count) = (source.snapshot.format, source.snapshot.page_count);
        let mut first_page = match page_count {
            0 => empty_first_page(&format),
            _ => source.page(PageNumber::SCHEMA_ROOT)?,
        };
        if self.snapshot.page_count > 0 {
            if first_page[format.usable_size..].iter().any(|&byte| byte != 0) {
                let cause = "its reserved bytes are in use, so it can only be copied to a new file";
                return Err(Error::from(ErrorCode::ReadOnly).with_cause(cause));
            }
            let (header, old) =
                (Page::make_mut(&mut first_page), self.page(PageNumber::SCHEMA_ROOT)?);
            header::supersede(header, &old);
            header::set_wal_mode(header, format.wal_mode || self.is_wal_mode());
        }
        let buffers = RefCell::new((Spares::default(), ReadAhead::default()));
        let copy_out = |numbers: &[PageNumber], out: &mut [u8]| {
            for (&number, out) in numbers.iter().zip(out.chunks_exact_mut(format.page_size)) {
                let transaction = (&source.snapshot, &source.lease);
                let (spares, ahead) = &mut *buffers.borrow_mut();
                out.copy_from_slice(&match number {
                    PageNumber::SCHEMA_ROOT => first_page.clone(),
                    _ => source.store.read(number, transaction, spares, ahead)?,
                });
            }
            Ok(())
        };
        let page_count = page_count.max(1);
        let numbers = (1..=page_count).map(PageNumber).filter(|&it| it != format.lock_page());
        let commit = Commit {
            numbers: &numbers.collect::<Vec<_>>(),
            copy_out: &copy_out,
            page_size: format.page_size,
            page_count,
            synchronous: self.settings.synchronous,
        };
        let outcome = Outcome {
            joint: None,
            first_page: Some(first_page.clone()),
            resident: &|_| None,
            spares: &mut Spares::default(),
            attachment: None,
        };
        self.store.commit(
            (&mut self.snapshot, &mut self.lease),
            &commit,
            outcome,
            &self.settings,
        )?;
        self.end_read();
        Ok(())
    }
}
