//! The file by which a transaction over several databases commits in all of them at once.
//!
//! ```text
//! 1. a.db-mj…     lists a.db-journal and b.db-journal
//! 2. each journal is made hot, and ends with that file's name
//! 3. each database is written
//! 4. a.db-mj…     is removed: the commit
//! 5. the journals are cleared away
//! ```
//!
//! A journal that names a missing super-journal is never played back. So that file must stay for as
//! long as a journal of a transaction that didn't commit names it.

use std::ffi::{OsStr, c_char};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::format::MAGIC;
use crate::Result;
use crate::io::{Access, File, Io};
use crate::storage::files::{
    cannot_open, length_of, open, open_if_present, remove_if_present, with_suffix,
};
use crate::storage::page::{PageNumber, read_u32};

const LONGEST_NAME: u64 = 4096;
/// More than SQLite's most databases can fill.
const LONGEST_LIST: u64 = 128 * LONGEST_NAME;

pub(crate) struct SuperJournal<'a> {
    io: &'a dyn Io,
    pub(crate) path: PathBuf,
    list: Vec<u8>,
    syncs: bool,
}

impl<'a> SuperJournal<'a> {
    /// Makes it beside `database`, under a name of the form that SQLite insists on.
    pub(crate) fn create(
        io: &'a dyn Io,
        database: &Path,
        journals: &[&Path],
        syncs: bool,
    ) -> Result<Self> {
        let mut random = [0; 4];
        io.fill_random(&mut random);
        let mut number = u32::from_le_bytes(random);
        let path = loop {
            let path =
                with_suffix(database, &format!("-mj{:06X}9{:02X}", number >> 8, number & 0xff));
            if length_of(io, &path)?.is_none() {
                break path;
            }
            number = number.wrapping_add(1);
        };
        let names = journals.iter().map(|journal| [journal.as_os_str().as_bytes(), &[0]].concat());
        let created = Self { io, path, list: names.flatten().collect(), syncs };
        created.write().map(|()| created)
    }

    /// After an error it is gone again.
    fn write(&self) -> Result<()> {
        let file = open(self.io, &self.path, Access::Create)?;
        let mut outcome = file.write_at(&self.list, 0);
        if self.syncs {
            outcome = outcome
                .and_then(|()| file.sync())
                .and_then(|()| self.io.sync_directory(&self.path));
        }
        Ok(outcome.inspect_err(|_| _ = self.io.remove(&self.path))?)
    }

    /// After an error the journals are still in force, unless the file couldn't be put back.
    pub(crate) fn commit(&self) -> Result<()> {
        self.io.remove(&self.path)?;
        if self.syncs {
            self.io.sync_directory(&self.path).inspect_err(|_| _ = self.write())?;
        }
        Ok(())
    }
}

/// What a journal ends with, to name its super-journal.
pub(super) fn trailer(path: &Path, lock_page: PageNumber) -> Vec<u8> {
    let name = path.as_os_str().as_bytes();
    let sum = name.iter().fold(0_u32, |sum, &byte| sum.wrapping_add(byte as c_char as u32));
    let [page, length, sum] = [lock_page.0, name.len() as u32, sum].map(u32::to_be_bytes);
    [&page, name, &length, &sum, &MAGIC].concat()
}

/// The super-journal that a journal names.
pub(crate) fn named_by(journal: &dyn File, length: u64) -> Result<Option<PathBuf>> {
    let mut trailer = [0; 16];
    let Some(name_end) = length.checked_sub(trailer.len() as u64) else { return Ok(None) };
    journal.read_at(&mut trailer, name_end)?;
    let name_length = u64::from(read_u32(&trailer, 0));
    if !trailer.ends_with(&MAGIC) || !(1..=name_end.min(LONGEST_NAME)).contains(&name_length) {
        return Ok(None);
    }
    let mut name = vec![0; name_length as usize];
    journal.read_at(&mut name, name_end - name_length)?;
    // The sum is over C's `char`, which is signed on some machines.
    let unsigned: u32 = name.iter().map(|&byte| u32::from(byte)).sum();
    let signed: i32 = name.iter().map(|&byte| i32::from(byte as i8)).sum();
    if ![unsigned, signed as u32].contains(&read_u32(&trailer, 4)) {
        return Ok(None);
    }
    let name = name.split(|&byte| byte == 0).next().filter(|name| !name.is_empty());
    Ok(name.map(|name| OsStr::from_bytes(name).into()))
}

/// Whether its transaction has committed.
pub(super) fn is_gone(io: &dyn Io, path: &Path) -> Result<bool> {
    // SQLite takes an empty file for a missing one, and must decide alike for the other databases.
    match io.open(path, Access::Read) {
        Ok(file) => Ok(file.length()? == 0),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(true),
        Err(error) => Err(cannot_open(path, error)),
    }
}

/// Makes sure that a super-journal which is gone stays so. Its writer may have died before its sync.
pub(crate) fn confirm_gone(io: &dyn Io, path: &Path) -> Result<()> {
    match io.sync_directory(path) {
        Err(error) if !matches!(error.kind(), NotFound | NotADirectory) => Err(error.into()),
        _ => Ok(()),
    }
}

/// Removes the super-journal of `journal`, which has been played back, unless another still needs it.
/// One that stays does no harm.
pub(crate) fn release(io: &dyn Io, path: &Path, journal: &Path) {
    if let Err(error) = try_release(io, path, journal) {
        log::warn!("{} is left behind: {error}", path.display());
    }
}

fn try_release(io: &dyn Io, path: &Path, journal: &Path) -> Result<()> {
    // A journal can name any file at all, so only one that looks the part is removed.
    let ending = path.as_os_str().as_bytes().last_chunk::<12>();
    if !ending.is_some_and(|it| it.starts_with(b"-mj") && it[3..].iter().all(u8::is_ascii_hexdigit))
    {
        return Ok(());
    }
    let Some(file) = open_if_present(io, path, Access::Read)? else { return Ok(()) };
    let length = file.length()?;
    let mut list = vec![0; if length <= LONGEST_LIST { length as usize } else { 0 }];
    file.read_at(&mut list, 0)?;
    let names = list.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    let journals = Vec::from_iter(names.map(|name| Path::new(OsStr::from_bytes(name))));
    if !journals.contains(&journal) {
        return Ok(());
    }
    for journal in journals {
        if let Some(file) = open_if_present(io, journal, Access::Read)?
            && named_by(&*file, file.length()?)?.as_deref() == Some(path)
        {
            return Ok(());
        }
    }
    remove_if_present(io, path)?;
    Ok(())
}
