//! The calls that a target makes to the simulated outside.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use super::dice::Dice;
use super::disk::SECTOR_BYTES;
use super::locks::Lock;
use super::memory::Region;
use super::open_files::OpenFile;
use super::{
    Change, EPOCH_SECONDS, Handle, LOW_ON_MEMORY, Request, TICK_MICROSECONDS, World, call,
    try_with, wait_turn,
};
use crate::case::{Call, Fault, FaultKind, FileRole};

/// No file grows beyond this, so that a wild offset is an error and not the machine's memory.
const MAX_FILE_BYTES: u64 = 4 << 30;

/// The simulated machine. It works on the thread of the run that handed it out, during that run.
///
/// Other connections may run during any call that touches a file, and during [`Host::sleep`] and
/// [`Host::barrier`]. So a lock of the real machine may be held across one only inside
/// [`Host::without_switching`].
#[derive(Clone, Copy, Debug)]
pub struct Host(());

/// An open file. Dropping it releases its locks.
#[derive(Debug)]
pub struct HostFile {
    handle: Handle,
    role: FileRole,
}

pub(super) fn role_of(path: &str) -> FileRole {
    match path.rsplit_once('-') {
        Some((_, "wal")) => FileRole::Wal,
        Some((_, "journal")) => FileRole::Journal,
        Some(_) => FileRole::Other,
        None => FileRole::Database,
    }
}

fn fail_under(fault: Option<Fault>) -> io::Result<()> {
    match fault {
        None => Ok(()),
        Some(fault) if fault.kind == FaultKind::DiskFull => Err(ErrorKind::StorageFull.into()),
        Some(Fault { kind, .. }) => {
            let class = if kind == FaultKind::CorruptRead {
                ErrorKind::InvalidData
            } else {
                ErrorKind::Other
            };
            Err(io::Error::new(class, format!("simulated {}", kind.name())))
        }
    }
}

fn within_limit(world: &World, end: u64) -> io::Result<()> {
    world.disk.store.iter().try_for_each(|store| store.check()).map_err(io::Error::other)?;
    if end > MAX_FILE_BYTES + world.extra_file_bytes {
        Err(ErrorKind::FileTooLarge.into())
    } else {
        Ok(())
    }
}

/// Notes a change to the WAL or journal, by which commits are put in order.
///
/// Both are made under the write lock. A WAL's first write comes before the commit is visible, and
/// later ones may belong to a checkpoint. A journal's last change is the commit itself, and earlier
/// ones may belong to the rollback of a hot journal.
fn note_logged(world: &mut World, role: FileRole, call: Call) {
    let now = world.stamp();
    let logged_at = &mut world.current().effects.logged_at;
    match (role, call) {
        (FileRole::Wal, Call::Write) => *logged_at = logged_at.or(Some(now)),
        (FileRole::Journal, _) => *logged_at = Some(now),
        _ => {}
    }
}

fn sync_names(world: &mut World) {
    world.disk.sync_directory();
    world.tell(Change::SyncNames);
}

fn note_refusal(world: &mut World, is_refused: bool) -> bool {
    if is_refused {
        world.current().effects.waits.refused_at = Some(world.moment);
    }
    is_refused
}

impl Host {
    pub(crate) const CURRENT: Self = Self(());

    /// The unit in which unsynced writes are kept or lost.
    pub const SECTOR_BYTES: usize = SECTOR_BYTES;

    /// Opens a file. One that is missing, and not to be created, is [`ErrorKind::NotFound`].
    pub fn open(self, path: &str, create: bool) -> io::Result<HostFile> {
        let role = role_of(path);
        call(
            |_| Request::new(Call::Inspect, role),
            |world, fault| {
                fail_under(fault)?;
                let inode =
                    world.disk.find(path).or_else(|| create.then(|| world.disk.create(path)));
                let handle = world
                    .open_files
                    .open(inode.ok_or(ErrorKind::NotFound)?, world.running_process());
                world.tell(Change::Open(handle, Some(path)));
                Ok(HostFile { handle, role })
            },
        )
    }

    /// Makes a nameless file, which is gone once it is dropped.
    pub fn open_temporary(self) -> io::Result<HostFile> {
        let role = FileRole::Other;
        call(
            |_| Request::new(Call::Inspect, role),
            |world, fault| {
                fail_under(fault)?;
                let handle =
                    world.open_files.open(world.disk.create_unnamed(), world.running_process());
                world.tell(Change::Open(handle, None));
                Ok(HostFile { handle, role })
            },
        )
    }

    /// The length of a file, if it exists.
    pub fn length_of(self, path: &str) -> io::Result<Option<u64>> {
        call(
            |_| Request::new(Call::Inspect, role_of(path)),
            |world, fault| {
                fail_under(fault)
                    .map(|()| world.disk.find(path).map(|inode| inode.borrow().length()))
            },
        )
    }

    /// Removes a file. Power loss may bring it back, until the directory is synced.
    pub fn remove(self, path: &str) -> io::Result<()> {
        call(
            |_| Request::new(Call::Remove, role_of(path)),
            |world, fault| {
                fail_under(fault)?;
                world.disk.remove(path).then_some(()).ok_or(ErrorKind::NotFound)?;
                world.tell(Change::Remove(path));
                note_logged(world, role_of(path), Call::Remove);
                world.current().effects.marks.removed_journal |= role_of(path) == FileRole::Journal;
                Ok(())
            },
        )
    }

    /// Renames a file in one step, over any file called `to`. Power loss may undo it, until the
    /// directory is synced.
    pub fn rename(self, from: &str, to: &str) -> io::Result<()> {
        call(
            |_| Request::new(Call::Remove, role_of(to)),
            |world, fault| {
                fail_under(fault)?;
                world.disk.rename(from, to).then_some(()).ok_or(ErrorKind::NotFound)?;
                world.tell(Change::Rename(from, to));
                Ok(())
            },
        )
    }

    /// Makes all changes of names durable. Without [`strict_disk`](crate::case::Settings::strict_disk),
    /// the first sync of a new file does so too.
    pub fn sync_directory(self) -> io::Result<()> {
        call(
            |_| Request::new(Call::Sync, FileRole::Other),
            |world, fault| fail_under(fault).map(|()| sync_names(world)),
        )
    }

    /// Lets other connections run, as another core could at this point.
    pub fn barrier(self) {
        // A dead process learns of it at its next call that can fail.
        let _ = self.announce(Call::Barrier);
    }

    /// Runs `body` with all other connections held back. Its calls still meet their faults.
    pub fn without_switching<T>(self, body: impl FnOnce() -> T) -> T {
        super::task::without_pausing(body)
    }

    /// Runs calls between which only another process could come, and whose failure would change
    /// nothing for a lone one. In a run with one process they take no turn and meet no fault.
    pub(crate) fn between_processes<T>(self, body: impl FnOnce() -> T) -> T {
        let set = |is_on| try_with(|world| world.is_seamless = is_on && !world.is_shared());
        let _ = set(true);
        let result = body();
        let _ = set(false);
        result
    }

    /// Whether the run has several processes.
    pub(crate) fn is_shared(self) -> bool {
        try_with(|world| world.is_shared()).unwrap_or(false)
    }

    /// Whether the caller's simulated process still runs. After a crash every call fails without effect,
    /// and the target has only to return from what it was doing.
    pub fn is_alive(self) -> bool {
        try_with(|world| world.death.is_none()).unwrap_or(false)
    }

    /// A call whose effect is the target's own.
    pub(crate) fn announce(self, kind: Call) -> io::Result<()> {
        call(|_| Request::new(kind, FileRole::Other), |_, _| Ok(()))
    }

    /// Lets other connections run for a stretch of virtual time.
    pub fn sleep(self, duration: Duration) {
        let ticks = u64::try_from(duration.as_micros() / TICK_MICROSECONDS).unwrap_or(u64::MAX);
        let _ = try_with(|world| {
            let now = world.moment;
            let waits = &mut world.current().effects.waits;
            (waits.slept, waits.slept_at) = (waits.slept.saturating_add(duration), Some(now));
        });
        let _ = wait_turn(ticks.max(1)).and_then(|()| {
            try_with(|world| world.admit(Request::new(Call::Sleep, FileRole::Other)))
        });
    }

    /// Whether the allocation that is about to be made is to fail. A target that offers
    /// [`Feature::AllocationFault`](crate::Feature::AllocationFault) asks before each, inside
    /// [`Host::allocating`]. Other connections don't run meanwhile.
    pub fn fails_allocation(self) -> bool {
        self.is_low_on_memory() && try_with(World::fails_allocation).unwrap_or(false)
    }

    /// Whether any allocation of this run may fail.
    pub(crate) fn is_low_on_memory(self) -> bool {
        LOW_ON_MEMORY.get()
    }

    /// Runs the only part of a step's work in which allocations may fail.
    pub fn allocating<T>(self, body: impl FnOnce() -> T) -> T {
        let set = |may_fail| {
            self.is_low_on_memory() && try_with(|it| it.current().is_allocating = may_fail).is_ok()
        };
        set(true);
        let result = body();
        set(false);
        result
    }

    /// The wall clock, in Unix seconds. It stands still during a step.
    pub fn now_seconds(self) -> i64 {
        try_with(|world| world.current().clock).unwrap_or(EPOCH_SECONDS)
    }

    /// Fills `buffer` with bytes that are the same in every run of the case.
    pub fn fill_random(self, buffer: &mut [u8]) {
        if try_with(|world| world.randomness.fill(buffer)).is_err() {
            Dice::default().fill(buffer);
        }
    }

    /// Whether power loss damages only bytes that were being written, and not the rest of their sectors.
    pub fn is_powersafe_overwrite(self) -> bool {
        try_with(|world| world.fragile_sector_bytes.is_none()).unwrap_or(true)
    }

    /// How far the damage of a torn write can reach, if overwrites aren't powersafe.
    pub fn sector_bytes(self) -> usize {
        try_with(|world| world.fragile_sector_bytes).ok().flatten().unwrap_or(SECTOR_BYTES)
    }
}

impl HostFile {
    fn call<T>(
        &self,
        kind: Call,
        range: Range<u64>,
        effect: impl FnOnce(&mut World, &OpenFile, Option<Fault>) -> io::Result<T>,
    ) -> io::Result<T> {
        let request = |world: &World| self.request(world, kind, &range);
        call(request, |world, fault| {
            effect(world, &world.open_files.get(self.handle)?.clone(), fault)
        })
    }

    fn request(&self, world: &World, kind: Call, range: &Range<u64>) -> Request {
        let is_short = |file: &OpenFile| (file.inode.borrow().bytes().len() as u64) < range.end;
        Request {
            offset: range.start,
            length: range.end - range.start,
            grows: kind == Call::Write && world.open_files.get(self.handle).is_ok_and(is_short),
            acquires: kind == Call::Map,
            ..Request::new(kind, self.role)
        }
    }

    /// Reads until `buffer` is full or the file ends, and returns the number of bytes read.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.call(
            Call::Read,
            offset..offset.saturating_add(buffer.len() as u64),
            |_, file, fault| {
                fail_under(fault)?;
                let offset = usize::try_from(offset).unwrap_or(usize::MAX);
                Ok(file.inode.borrow().bytes().read(buffer, offset))
            },
        )
    }

    /// Writes all of `bytes`. After an error, a prefix may have been written.
    pub fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let end = offset.saturating_add(bytes.len() as u64);
        self.call(Call::Write, offset..end, |world, file, fault| {
            within_limit(world, end)?;
            let landing = match fault {
                None => bytes,
                Some(Fault { kind: FaultKind::ShortWrite, seed, .. }) => {
                    &bytes[..Dice::new(seed.into()).below(bytes.len())]
                }
                Some(_) => &[],
            };
            if !landing.is_empty() {
                if matches!(self.role, FileRole::Wal | FileRole::Journal) {
                    world.before_log_write();
                }
                world.trace(&xxhash_rust::xxh3::xxh3_64(landing));
                let mut inode = file.inode.borrow_mut();
                // A tap keeps the versions itself.
                if world.is_strict && world.tap.is_none() {
                    inode.keep_version(offset as usize..offset as usize + landing.len());
                }
                inode.write(landing, offset as usize);
                crate::beacon::note_written(landing.len());
                world.tell(Change::Write(self.handle, offset as usize, landing));
                let effects = &mut world.current().effects;
                effects.wrote = true;
                effects.marks.restarted_wal |= self.role == FileRole::Wal && offset == 0;
                note_logged(world, self.role, Call::Write);
            }
            fail_under(fault)
        })
    }

    /// Makes the file's content and length durable.
    pub fn sync(&self) -> io::Result<()> {
        self.sync_and(false)
    }

    /// Syncs the file, and in the same call its directory too if asked.
    pub(crate) fn sync_and(&self, directory: bool) -> io::Result<()> {
        self.call(Call::Sync, 0..0, |world, file, fault| {
            let is_lossy = fault.is_some_and(|fault| fault.kind == FaultKind::LossySync);
            if is_lossy && file.inode.borrow_mut().forget_unsynced() {
                world.count(FaultKind::LossySync);
                world.tell(Change::DropUnsynced(self.handle));
            }
            fail_under(fault)?;
            let is_first = file.inode.borrow_mut().sync();
            world.tell(Change::Sync(self.handle));
            if directory || is_first && !world.is_strict {
                sync_names(world);
            }
            Ok(())
        })
    }

    /// Sets the file's length.
    pub fn truncate(&self, length: u64) -> io::Result<()> {
        self.call(Call::Truncate, length..length, |world, file, fault| {
            fail_under(fault).and(within_limit(world, length))?;
            let shrinks = length < file.inode.borrow().bytes().len() as u64;
            let marks = &mut world.current().effects.marks;
            marks.shrank_after_commit |=
                shrinks && marks.removed_journal && self.role == FileRole::Database;
            file.inode.borrow_mut().truncate(length as usize);
            world.tell(Change::Resize(self.handle, length as usize));
            note_logged(world, self.role, Call::Truncate);
            Ok(())
        })
    }

    /// The file's length.
    pub fn length(&self) -> io::Result<u64> {
        self.call(Call::Inspect, 0..0, |_, file, fault| {
            fail_under(fault).map(|()| file.inode.borrow().length())
        })
    }

    /// Whether `path` leads to this file. Nothing in a run moves a file under its target, so this
    /// takes no turn and meets no fault.
    pub(crate) fn is_named(&self, path: &str) -> io::Result<bool> {
        try_with(|world| {
            let inode = &world.open_files.get(self.handle)?.inode;
            Ok(world.disk.find(path).is_some_and(|named| Rc::ptr_eq(&named, inode)))
        })?
    }

    /// Sets this handle's advisory lock on a byte range, without waiting.
    /// Returns `false`, and changes nothing, if another handle's lock is in the way.
    pub fn try_lock(&self, range: Range<u64>, lock: Lock) -> io::Result<bool> {
        let is_raised = |world: &World| {
            world
                .open_files
                .get(self.handle)
                .is_ok_and(|it| it.locks.borrow().raises(self.handle, &range, lock))
        };
        let request = |world: &World| Request {
            acquires: is_raised(world),
            ..self.request(world, Call::Lock, &range)
        };
        call(request, |world, fault| {
            fail_under(fault)?;
            let (file, range) = (world.open_files.get(self.handle)?.clone(), range.clone());
            let is_set = file.locks.borrow_mut().try_set(self.handle, range.clone(), lock);
            if is_set {
                world.tell(Change::Lock(self.handle, &range, lock));
            }
            Ok(!note_refusal(world, !is_set))
        })
    }

    /// Whether another handle holds any lock within a byte range.
    pub fn is_locked_by_another(&self, range: Range<u64>) -> io::Result<bool> {
        self.call(Call::Lock, range.clone(), |world, file, _| {
            let is_locked = file.locks.borrow().conflicts(self.handle, &range, Lock::Exclusive);
            Ok(note_refusal(world, is_locked))
        })
    }

    /// The strongest lock that another handle has within a byte range.
    pub fn lock_of_others(&self, range: Range<u64>) -> io::Result<Lock> {
        self.call(Call::Lock, range.clone(), |world, file, _| {
            let lock = file.locks.borrow().of_others(self.handle, &range);
            note_refusal(world, lock == Lock::Exclusive);
            Ok(lock)
        })
    }

    /// Maps the file's `index`th region. A file that is too short grows by zeros if `grow` is set,
    /// and gives none if not. What is mapped outlasts a crash, and is emptied by a truncation. It
    /// counts towards the file's length, but reads and writes don't reach it.
    pub fn map(&self, index: usize, grow: bool) -> io::Result<Option<Region>> {
        self.call(Call::Map, 0..0, |world, file, fault| {
            let end = (index as u64).saturating_add(1).saturating_mul(Region::BYTES as u64);
            fail_under(fault).and(if grow { within_limit(world, end) } else { Ok(()) })?;
            Ok(file.inode.borrow_mut().memory.map(index, grow, &mut world.mappings))
        })
    }
}

impl Drop for HostFile {
    fn drop(&mut self) {
        let _ = try_with(|world| {
            if world.open_files.close(self.handle) {
                world.tell(Change::Close(self.handle));
            }
        });
    }
}
