//! Choosing the format of a new database, and changing that of one whose content is replaced.

use super::{Pager, TransactionState};
use crate::Result;
use crate::storage::header::{AutoVacuum, Format, HeaderField, is_page_size};
use crate::value::TextEncoding;

impl Pager {
    /// Ignored after the first write, or unless a power of two from 512 to 65536.
    pub(crate) fn request_page_size(&mut self, size: u32) {
        if is_page_size(size as usize) {
            self.request(|format| format.with_page_size(size as usize));
        }
    }

    /// Ignored after the first write.
    pub(crate) fn request_auto_vacuum(&mut self, auto_vacuum: AutoVacuum) {
        self.request(|format| Format { auto_vacuum, ..format });
    }

    /// Ignored after the first write. A schema that has been read is then out of date.
    pub(crate) fn request_text_encoding(&mut self, encoding: TextEncoding) {
        self.request(|format| Format { encoding, ..format });
    }

    /// Whether [`Self::set_auto_vacuum`] has any effect, as far as is known without a snapshot.
    pub(crate) fn takes_auto_vacuum(&self) -> bool {
        self.is_new() || self.current_format().has_pointer_maps()
    }

    /// Likewise, whether the encoding can be changed to that one, but not by a mere request.
    pub(crate) fn must_write_encoding(&self, wanted: TextEncoding) -> bool {
        let Format { has_schema, encoding, .. } = self.current_format();
        !has_schema
            && encoding != wanted
            && (!self.is_new() || self.state != TransactionState::None)
    }

    fn is_new(&self) -> bool {
        match self.state {
            TransactionState::None => self.store.newest().page_count == 0,
            _ => self.page_count() == 0,
        }
    }

    fn request(&mut self, change: impl Fn(Format) -> Format) {
        let is_writer = self.state == TransactionState::Write;
        if self.state != TransactionState::None {
            if self.page_count() > 0 {
                return;
            }
            self.snapshot.format = change(self.snapshot.format);
            self.forget_pages();
        }
        self.store.request(is_writer, change);
    }

    /// For a database that holds no text. Needs the write lock. Only the rollback of the whole
    /// transaction undoes it.
    pub(crate) fn set_text_encoding(&mut self, encoding: TextEncoding) -> Result<()> {
        if encoding == self.text_encoding() {
            return Ok(());
        }
        self.reformat(Format { encoding, ..*self.format() });
        self.set_header_field(HeaderField::TextEncoding, encoding as u32)
    }

    /// Has the write transaction go on in another format.
    pub(super) fn reformat(&mut self, format: Format) {
        self.former_format.get_or_insert(self.snapshot.format);
        self.snapshot.format = format;
        self.forget_pages();
    }

    #[inline]
    pub(super) fn restore_format(&mut self) {
        if let Some(format) = self.former_format.take() {
            self.snapshot.format = format;
            self.forget_pages();
        }
    }

    fn forget_pages(&mut self) {
        self.recent.clear();
        self.note_change_of_any_tree();
    }
}
