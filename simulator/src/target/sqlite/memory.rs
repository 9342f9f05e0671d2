//! An allocator for a SQLite library, whose allocations can fail as a step's faults say.
//!
//! A loaded library's blocks are filled with junk as they are given out and taken back. A read of
//! memory that was never set, or has been freed, then goes wrong, and in the same way in every run.
//!
//! Each block starts with its size. The `unsafe` here relies on SQLite handing back only what it was given.

use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::ptr::null_mut;

use rusqlite::ffi;

use super::api::Api;
use crate::world::Host;

/// It keeps the alignment that SQLite needs.
type Header = u64;

const UNSET_BYTE: u8 = 0xAB;
const FREED_BYTE: u8 = 0xDD;

/// It does nothing to a library that is in use already, whose allocations then never fail.
pub(super) fn install<const FILLS: bool>(api: &Api) {
    let methods = ffi::sqlite3_mem_methods {
        xMalloc: Some(allocate::<FILLS>),
        xFree: Some(free::<FILLS>),
        xRealloc: Some(resize::<FILLS>),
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

unsafe extern "C" fn allocate<const FILLS: bool>(bytes: c_int) -> *mut c_void {
    unsafe { place::<FILLS>(null_mut(), 0, bytes) }
}

unsafe extern "C" fn resize<const FILLS: bool>(block: *mut c_void, bytes: c_int) -> *mut c_void {
    unsafe { place::<FILLS>(block.cast::<Header>().sub(1), size(block), bytes) }
}

unsafe fn place<const FILLS: bool>(
    old: *mut Header,
    old_bytes: c_int,
    bytes: c_int,
) -> *mut c_void {
    if Host::CURRENT.fails_allocation() {
        return null_mut();
    }
    let new = unsafe { libc::realloc(old.cast(), bytes as usize + size_of::<Header>()) };
    let Some(header) = (unsafe { new.cast::<Header>().as_mut() }) else { return null_mut() };
    *header = bytes as Header;
    let block = unsafe { new.cast::<Header>().add(1).cast::<u8>() };
    if FILLS && bytes > old_bytes {
        unsafe {
            block.add(old_bytes as usize).write_bytes(UNSET_BYTE, (bytes - old_bytes) as usize)
        };
    }
    block.cast()
}

unsafe extern "C" fn free<const FILLS: bool>(block: *mut c_void) {
    if FILLS {
        unsafe { block.cast::<u8>().write_bytes(FREED_BYTE, size(block) as usize) };
    }
    // The compiler would drop a write to what it sees being freed.
    unsafe { libc::free(black_box(block).cast::<Header>().sub(1).cast()) }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_keeps_what_was_set_and_has_junk_in_the_rest() {
        unsafe {
            let block = allocate::<true>(2);
            *block.cast::<u8>() = 1;
            let block = resize::<true>(block, 4);
            assert_eq!(*block.cast::<[u8; 4]>(), [1, UNSET_BYTE, UNSET_BYTE, UNSET_BYTE]);
            free::<true>(block);
        }
    }
}
