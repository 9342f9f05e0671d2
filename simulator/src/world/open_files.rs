//! The handles of all processes, and the locks that they hold.

use std::cell::RefCell;
use std::io;
use std::ops::Range;
use std::rc::Rc;

use super::Handle;
use super::disk::SharedInode;
use super::locks::Locks;
use crate::case::ProcessId;

#[derive(Default)]
pub(super) struct OpenFiles(Vec<Option<OpenFile>>);

#[derive(Clone)]
pub(super) struct OpenFile {
    pub inode: SharedInode,
    /// Those of all handles of the file.
    pub locks: Rc<RefCell<Locks>>,
    process: ProcessId,
}

impl OpenFiles {
    pub fn open(&mut self, inode: SharedInode, process: ProcessId) -> Handle {
        let same = self.0.iter().flatten().find(|file| Rc::ptr_eq(&file.inode, &inode));
        let locks = same.map_or_else(Rc::default, |file| file.locks.clone());
        let handle = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        self.0.resize(self.0.len().max(handle + 1), None);
        self.0[handle] = Some(OpenFile { inode, locks, process });
        handle
    }

    pub fn get(&self, handle: Handle) -> io::Result<&OpenFile> {
        let open = self.0.get(handle).and_then(Option::as_ref);
        open.ok_or_else(|| io::Error::other("the file belongs to a process that has ended"))
    }

    /// Returns whether it was open.
    pub fn close(&mut self, handle: Handle) -> bool {
        let file = self.0.get_mut(handle).and_then(Option::take);
        file.map(|file| file.locks.borrow_mut().release_all(handle)).is_some()
    }

    pub fn close_all_of(&mut self, process: ProcessId) {
        for handle in Vec::from_iter(self.of(process).map(|(handle, _)| handle)) {
            self.close(handle);
        }
    }

    /// Whether the process has these bytes of any file to itself.
    pub fn excludes_others(&self, process: ProcessId, range: &Range<u64>) -> bool {
        self.of(process).any(|(handle, file)| file.locks.borrow().is_exclusive_to(handle, range))
    }

    fn of(&self, process: ProcessId) -> impl Iterator<Item = (Handle, &OpenFile)> {
        let open = self.0.iter().enumerate().filter_map(|(at, file)| Some((at, file.as_ref()?)));
        open.filter(move |(_, file)| file.process == process)
    }
}
