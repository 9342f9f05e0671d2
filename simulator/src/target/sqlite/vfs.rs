//! A SQLite VFS over the host, which behaves as SQLite's own Unix VFS does.
//!
//! The `unsafe` here relies on the VFS contract: SQLite passes valid pointers, gives each file
//! `szOsFile` bytes, and calls a file's methods only between a successful open and its close.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::{self, ErrorKind};
use std::time::Duration;

use rusqlite::ffi::*;

use super::wal_index::WalIndex;
use crate::case::Call;
use crate::lock_bytes::{PENDING, RESERVED, SHARED};
use crate::world::{Host, HostFile, Lock, Region};

pub(super) const NAME: &CStr = c"shakedown";

const HOST: Host = Host::CURRENT;

/// The Julian day of the Unix epoch, in milliseconds.
const UNIX_EPOCH_JULIAN_MS: i64 = 210_866_760_000_000;

#[repr(C)]
struct File {
    base: sqlite3_file,
    host_file: HostFile,
    path: String,
    level: c_int,
    /// A log that was opened to be created, even if it was there, has its directory synced once.
    owes_directory_sync: bool,
    wal_index: Option<WalIndex>,
}

pub(super) fn methods() -> sqlite3_vfs {
    sqlite3_vfs {
        iVersion: 2,
        szOsFile: size_of::<File>() as c_int,
        mxPathname: 512,
        zName: NAME.as_ptr(),
        xOpen: Some(open),
        xDelete: Some(delete),
        xAccess: Some(access),
        xFullPathname: Some(full_pathname),
        xDlOpen: Some(open_library),
        xDlError: Some(explain_library),
        xRandomness: Some(randomness),
        xSleep: Some(sleep),
        xCurrentTimeInt64: Some(current_time),
        // SAFETY: the rest are pointers and optional functions, for which zero means none.
        ..unsafe { std::mem::zeroed() }
    }
}

static FILE_METHODS: sqlite3_io_methods = sqlite3_io_methods {
    iVersion: 3,
    xClose: Some(close),
    xRead: Some(read),
    xWrite: Some(write),
    xTruncate: Some(truncate),
    xSync: Some(sync),
    xFileSize: Some(file_size),
    xLock: Some(lock),
    xUnlock: Some(unlock),
    xCheckReservedLock: Some(check_reserved_lock),
    xFileControl: Some(file_control),
    xSectorSize: Some(sector_size),
    xDeviceCharacteristics: Some(device_characteristics),
    xShmMap: Some(shm_map),
    xShmLock: Some(shm_lock),
    xShmBarrier: Some(shm_barrier),
    xShmUnmap: Some(shm_unmap),
    xFetch: Some(fetch),
    xUnfetch: Some(unfetch),
};

fn code_of(result: io::Result<()>, failure: c_int) -> c_int {
    match result {
        Ok(()) => SQLITE_OK,
        Err(error) if error.kind() == ErrorKind::StorageFull => SQLITE_FULL,
        Err(_) => failure,
    }
}

fn code_of_lock(granted: io::Result<bool>, failure: c_int) -> c_int {
    granted.map_or(failure, |granted| if granted { SQLITE_OK } else { SQLITE_BUSY })
}

unsafe fn file<'a>(base: *mut sqlite3_file) -> &'a mut File {
    unsafe { &mut *base.cast() }
}

unsafe fn path_of(name: *const c_char) -> String {
    unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned()
}

unsafe extern "C" fn open(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    base: *mut sqlite3_file,
    flags: c_int,
    granted_flags: *mut c_int,
) -> c_int {
    unsafe { (*base).pMethods = std::ptr::null() };
    let path = if name.is_null() { String::new() } else { unsafe { path_of(name) } };
    let opened = match path.as_str() {
        "" => HOST.open_temporary(),
        path => HOST.open(path, flags & SQLITE_OPEN_CREATE != 0),
    };
    let Ok(host_file) = opened else { return SQLITE_CANTOPEN };
    let is_log =
        flags & (SQLITE_OPEN_MAIN_JOURNAL | SQLITE_OPEN_SUPER_JOURNAL | SQLITE_OPEN_WAL) != 0;
    let owes_directory_sync = is_log && flags & SQLITE_OPEN_CREATE != 0;
    let methods = sqlite3_file { pMethods: &FILE_METHODS };
    let opened = File {
        base: methods,
        host_file,
        path,
        level: SQLITE_LOCK_NONE,
        owes_directory_sync,
        wal_index: None,
    };
    unsafe { base.cast::<File>().write(opened) };
    if let Some(granted_flags) = unsafe { granted_flags.as_mut() } {
        *granted_flags = flags;
    }
    SQLITE_OK
}

unsafe extern "C" fn delete(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    sync_directory: c_int,
) -> c_int {
    match HOST.remove(&unsafe { path_of(name) }) {
        Err(error) if error.kind() == ErrorKind::NotFound => SQLITE_IOERR_DELETE_NOENT,
        Err(_) => SQLITE_IOERR_DELETE,
        Ok(()) if sync_directory & 1 != 0 => code_of(HOST.sync_directory(), SQLITE_IOERR_DIR_FSYNC),
        Ok(()) => SQLITE_OK,
    }
}

unsafe extern "C" fn access(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    _: c_int,
    found: *mut c_int,
) -> c_int {
    // An empty file counts as missing.
    let length = HOST.length_of(&unsafe { path_of(name) });
    code_of(
        length.map(|length| unsafe { *found = c_int::from(length > Some(0)) }),
        SQLITE_IOERR_ACCESS,
    )
}

unsafe extern "C" fn full_pathname(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    room: c_int,
    out: *mut c_char,
) -> c_int {
    let length = unsafe { CStr::from_ptr(name) }.count_bytes() + 1;
    if length > room as usize {
        return SQLITE_CANTOPEN;
    }
    unsafe { out.copy_from(name, length) };
    SQLITE_OK
}

/// The simulated machine has no extensions to load.
unsafe extern "C" fn open_library(_: *mut sqlite3_vfs, _: *const c_char) -> *mut c_void {
    std::ptr::null_mut()
}

/// SQLite has put a message there already.
unsafe extern "C" fn explain_library(_: *mut sqlite3_vfs, _: c_int, _: *mut c_char) {}

/// It must not pause: SQLite holds a static mutex.
unsafe extern "C" fn randomness(_: *mut sqlite3_vfs, length: c_int, out: *mut c_char) -> c_int {
    HOST.fill_random(unsafe { std::slice::from_raw_parts_mut(out.cast(), length as usize) });
    length
}

unsafe extern "C" fn sleep(_: *mut sqlite3_vfs, microseconds: c_int) -> c_int {
    HOST.sleep(Duration::from_micros(microseconds.unsigned_abs().into()));
    microseconds
}

unsafe extern "C" fn current_time(_: *mut sqlite3_vfs, julian_ms: *mut i64) -> c_int {
    unsafe { *julian_ms = UNIX_EPOCH_JULIAN_MS + HOST.now_seconds() * 1000 };
    SQLITE_OK
}

unsafe extern "C" fn close(base: *mut sqlite3_file) -> c_int {
    unsafe { base.cast::<File>().drop_in_place() };
    SQLITE_OK
}

unsafe extern "C" fn read(
    base: *mut sqlite3_file,
    out: *mut c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    let buffer = unsafe { std::slice::from_raw_parts_mut(out.cast::<u8>(), length as usize) };
    match unsafe { file(base) }.host_file.read_at(buffer, offset as u64) {
        Ok(count) if count == buffer.len() => SQLITE_OK,
        Ok(count) => {
            buffer[count..].fill(0);
            SQLITE_IOERR_SHORT_READ
        }
        Err(error) if error.kind() == ErrorKind::InvalidData => SQLITE_IOERR_CORRUPTFS,
        Err(_) => SQLITE_IOERR_READ,
    }
}

unsafe extern "C" fn write(
    base: *mut sqlite3_file,
    bytes: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    let bytes = unsafe { std::slice::from_raw_parts(bytes.cast(), length as usize) };
    code_of(unsafe { file(base) }.host_file.write_at(bytes, offset as u64), SQLITE_IOERR_WRITE)
}

unsafe extern "C" fn truncate(base: *mut sqlite3_file, length: i64) -> c_int {
    code_of(unsafe { file(base) }.host_file.truncate(length as u64), SQLITE_IOERR_TRUNCATE)
}

unsafe extern "C" fn sync(base: *mut sqlite3_file, _: c_int) -> c_int {
    let file = unsafe { file(base) };
    let synced = file.host_file.sync_and(file.owes_directory_sync);
    file.owes_directory_sync &= synced.is_err();
    code_of(synced, SQLITE_IOERR_FSYNC)
}

unsafe extern "C" fn file_size(base: *mut sqlite3_file, out: *mut i64) -> c_int {
    let length = unsafe { file(base) }.host_file.length();
    code_of(length.map(|length| unsafe { *out = length as i64 }), SQLITE_IOERR_FSTAT)
}

impl File {
    fn raise_lock(&mut self, level: c_int) -> io::Result<bool> {
        let file = &self.host_file;
        let granted = match level {
            _ if level <= self.level => return Ok(true),
            // The pending byte is held meanwhile, which only another process can run into.
            SQLITE_LOCK_SHARED if HOST.is_shared() => {
                if !file.try_lock(PENDING, Lock::Shared)? {
                    return Ok(false);
                }
                let granted = file.try_lock(SHARED, Lock::Shared);
                file.try_lock(PENDING, Lock::Unlocked).and(granted)?
            }
            SQLITE_LOCK_SHARED => {
                !file.is_locked_by_another(PENDING)? && file.try_lock(SHARED, Lock::Shared)?
            }
            SQLITE_LOCK_RESERVED => file.try_lock(RESERVED, Lock::Exclusive)?,
            _ => {
                // Only a writer keeps new readers out while it waits for the old ones.
                if self.level == SQLITE_LOCK_RESERVED {
                    if !file.try_lock(PENDING, Lock::Exclusive)? {
                        return Ok(false);
                    }
                    self.level = SQLITE_LOCK_PENDING;
                }
                file.try_lock(SHARED, Lock::Exclusive)?
            }
        };
        if granted {
            self.level = level;
        }
        Ok(granted)
    }

    fn lower_lock(&mut self, level: c_int) -> io::Result<()> {
        if level >= self.level {
            return Ok(());
        }
        self.level = level;
        if level == SQLITE_LOCK_NONE {
            return self.host_file.try_lock(PENDING.start..SHARED.end, Lock::Unlocked).map(drop);
        }
        self.host_file.try_lock(SHARED, Lock::Shared)?;
        self.host_file.try_lock(PENDING.start..RESERVED.end, Lock::Unlocked).map(drop)
    }

    /// Opens it if need be. `false` stands for a lock that is in the way.
    fn with_wal_index(
        &mut self,
        body: impl FnOnce(&mut WalIndex) -> io::Result<bool>,
    ) -> io::Result<bool> {
        if self.wal_index.is_none() {
            self.wal_index = WalIndex::open(&self.path)?;
        }
        self.wal_index.as_mut().map_or(Ok(false), body)
    }
}

unsafe extern "C" fn lock(base: *mut sqlite3_file, level: c_int) -> c_int {
    code_of_lock(unsafe { file(base) }.raise_lock(level), SQLITE_IOERR_LOCK)
}

unsafe extern "C" fn unlock(base: *mut sqlite3_file, level: c_int) -> c_int {
    code_of(unsafe { file(base) }.lower_lock(level), SQLITE_IOERR_UNLOCK)
}

unsafe extern "C" fn check_reserved_lock(base: *mut sqlite3_file, out: *mut c_int) -> c_int {
    let file = unsafe { file(base) };
    let reserved = file.host_file.is_locked_by_another(RESERVED);
    let report = |by_another: bool| unsafe {
        *out = c_int::from(by_another || file.level > SQLITE_LOCK_SHARED)
    };
    code_of(reserved.map(report), SQLITE_IOERR_CHECKRESERVEDLOCK)
}

unsafe extern "C" fn file_control(_: *mut sqlite3_file, _: c_int, _: *mut c_void) -> c_int {
    SQLITE_NOTFOUND
}

unsafe extern "C" fn sector_size(_: *mut sqlite3_file) -> c_int {
    HOST.sector_bytes() as c_int
}

unsafe extern "C" fn device_characteristics(_: *mut sqlite3_file) -> c_int {
    SQLITE_IOCAP_SUBPAGE_READ
        | if HOST.is_powersafe_overwrite() { SQLITE_IOCAP_POWERSAFE_OVERWRITE } else { 0 }
}

unsafe extern "C" fn shm_map(
    base: *mut sqlite3_file,
    region: c_int,
    bytes: c_int,
    extend: c_int,
    out: *mut *mut c_void,
) -> c_int {
    unsafe { *out = std::ptr::null_mut() };
    if bytes as usize != Region::BYTES {
        return SQLITE_IOERR_SHMSIZE;
    }
    let mapped = unsafe { file(base) }.with_wal_index(|index| {
        unsafe { *out = index.map(region as usize, extend != 0)?.cast() };
        Ok(true)
    });
    code_of_lock(mapped, SQLITE_IOERR_SHMMAP)
}

unsafe extern "C" fn shm_lock(
    base: *mut sqlite3_file,
    first: c_int,
    count: c_int,
    flags: c_int,
) -> c_int {
    let lock = match flags {
        _ if flags & SQLITE_SHM_UNLOCK != 0 => Lock::Unlocked,
        _ if flags & SQLITE_SHM_SHARED != 0 => Lock::Shared,
        _ => Lock::Exclusive,
    };
    let locks = first as u64..(first + count) as u64;
    let granted = unsafe { file(base) }.with_wal_index(|index| index.try_lock(locks, lock));
    code_of_lock(granted, SQLITE_IOERR_SHMLOCK)
}

unsafe extern "C" fn shm_barrier(_: *mut sqlite3_file) {
    HOST.barrier();
}

unsafe extern "C" fn shm_unmap(base: *mut sqlite3_file, removes: c_int) -> c_int {
    let announced = HOST.announce(Call::Map);
    if let Some(index) = unsafe { file(base) }.wal_index.take().filter(|_| removes != 0) {
        index.remove();
    }
    code_of(announced, SQLITE_IOERR_SHMMAP)
}

/// No page is ever memory-mapped, so SQLite falls back on reading it.
unsafe extern "C" fn fetch(_: *mut sqlite3_file, _: i64, _: c_int, out: *mut *mut c_void) -> c_int {
    unsafe { *out = std::ptr::null_mut() };
    SQLITE_OK
}

unsafe extern "C" fn unfetch(_: *mut sqlite3_file, _: i64, _: *mut c_void) -> c_int {
    // Nothing is mapped, but a real unmapping is a system call, during which others can run.
    let _ = HOST.announce(Call::Map);
    SQLITE_OK
}
