//! An allocator for a SQLite library, whose allocations can fail as a step's faults say.
//!
//! Each block starts with its size. The `unsafe` here relies on SQLite handing back only what it was given.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use rusqlite::ffi;

use super::api::Api;
use crate::world::Host;

/// It keeps the alignment that SQLite needs.
type Header = u64;

/// It does nothing to a library that is in use already, whose allocations then never fail.
pub(super) fn install(api: &Api) {
    let methods = ffi::sqlite3_mem_methods {
        xMalloc: Some(allocate),
        xFree: Some(free),
        xRealloc: Some(resize),
        xSize: Some(size),
        xRoundup: Some(round_up),
        xInit: Some(start),
        xShutdown: None,
        pAppData: null_mut(),
    };
    if let Some(configure) = api.optional.sqlite3_config {
        unsafe {
            configure(ffi::SQLITE_CONFIG_MALLOC, &raw const methods);
            // These spare a lock for each allocation, and 80 KiB for each temporary table.
            configure(ffi::SQLITE_CONFIG_MEMSTATUS, 0);
            configure(ffi::SQLITE_CONFIG_PAGECACHE, null_mut::<c_void>(), 0, 0);
            configure(ffi::SQLITE_CONFIG_LOOKASIDE, 1200, 100);
        }
    }
}

/// Has a new connection take even its small blocks from the allocator, if the run makes any fail.
pub(super) unsafe fn expose(api: &Api, connection: *mut ffi::sqlite3) {
    if let Some(configure) =
        api.optional.sqlite3_db_config.filter(|_| Host::CURRENT.is_low_on_memory())
    {
        unsafe {
            configure(connection, ffi::SQLITE_DBCONFIG_LOOKASIDE, null_mut::<c_void>(), 0, 0)
        };
    }
}

unsafe extern "C" fn allocate(bytes: c_int) -> *mut c_void {
    unsafe { place(null_mut(), bytes) }
}

unsafe extern "C" fn resize(block: *mut c_void, bytes: c_int) -> *mut c_void {
    unsafe { place(block.cast::<Header>().sub(1), bytes) }
}

unsafe fn place(old: *mut Header, bytes: c_int) -> *mut c_void {
    if Host::CURRENT.fails_allocation() {
        return null_mut();
    }
    let new = unsafe { libc::realloc(old.cast(), bytes as usize + size_of::<Header>()) };
    let Some(header) = (unsafe { new.cast::<Header>().as_mut() }) else { return null_mut() };
    *header = bytes as Header;
    unsafe { new.cast::<Header>().add(1).cast() }
}

unsafe extern "C" fn free(block: *mut c_void) {
    unsafe { libc::free(block.cast::<Header>().sub(1).cast()) }
}

unsafe extern "C" fn size(block: *mut c_void) -> c_int {
    unsafe { *block.cast::<Header>().sub(1) as c_int }
}

unsafe extern "C" fn round_up(bytes: c_int) -> c_int {
    (bytes + 7) & !7
}

unsafe extern "C" fn start(_: *mut c_void) -> c_int {
    ffi::SQLITE_OK
}
