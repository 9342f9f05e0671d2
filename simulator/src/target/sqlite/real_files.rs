//! Closes the ways by which SQL can lead a SQLite library to a real file.
//!
//! A connection's own VFS is the simulated one, so a plain ATTACH or VACUUM INTO stays in the
//! simulation. What is left is a URI that names another VFS, and the functions and virtual tables
//! that use the C library directly. No authorizer is involved: it never sees a name that is computed.
//!
//! A build of SQLite may have any function at all, so workers are also confined by the kernel.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::{iter, ptr};

use rusqlite::ffi::{self, sqlite3, sqlite3_file, sqlite3_vfs};

use super::api::Api;
use super::vfs;
use crate::value::{ErrorClass, SqlError};

/// What SQLite's own extensions offer, each with its number of arguments. Given two,
/// `fts3_tokenizer` takes the address of any code.
const FUNCTIONS: [(&CStr, c_int); 6] = [
    (c"edit", 1),
    (c"edit", 2),
    (c"fts3_tokenizer", 2),
    (c"readfile", 1),
    (c"realpath", 1),
    (c"writefile", -1),
];
const VIRTUAL_TABLES: [&CStr; 4] = [c"csv", c"fsdir", c"vsv", c"zipfile"];

/// The `memdb` of early releases passes a journal on to the real VFS. From this one on, it doesn't.
const JOURNALS_IN_MEMORY: c_int = 3_040_001;

type Open = unsafe extern "C" fn(
    *mut sqlite3_vfs,
    *const c_char,
    *mut sqlite3_file,
    c_int,
    *mut c_int,
) -> c_int;

/// How the bundled library opens a real file.
static UNIX_OPEN: OnceLock<Open> = OnceLock::new();

thread_local! {
    /// How many calls of [`fenced`] are under way, paused ones included.
    static FENCES: Cell<usize> = const { Cell::new(0) };
    /// The name of the VFS that has just refused to open a file.
    static REFUSED: Cell<Option<String>> = const { Cell::new(None) };
}

/// Makes a call in which the bundled library opens no real file.
pub(super) fn fenced<T>(call: impl FnOnce() -> T) -> T {
    FENCES.set(FENCES.get() + 1);
    let result = call();
    FENCES.set(FENCES.get().saturating_sub(1));
    result
}

/// The error of a call that met the fence. It is that of a library which lacks the VFS, so that
/// a loaded library and the reference agree.
pub(super) fn take_refusal() -> Option<SqlError> {
    REFUSED.take().map(|name| SqlError::new(ErrorClass::Sql, format!("no such vfs: {name}")))
}

/// A call that hung never returns to take its fence down.
pub(super) fn drop_fences() {
    FENCES.set(0);
    REFUSED.set(None);
}

/// The bundled library may have other users in this process, who need their real files. So its
/// VFSes stay, and refuse only inside [`fenced`].
pub(super) fn guard_bundled(api: &Api) {
    for vfs in others(api) {
        // SAFETY: a registered VFS is alive and writable, as SQLite itself links it into its list.
        unsafe {
            if name_of(vfs).to_bytes().starts_with(b"unix")
                && let Some(open) = (*vfs).xOpen
                && ptr::fn_addr_eq(*UNIX_OPEN.get_or_init(|| open), open)
            {
                (*vfs).xOpen = Some(open_unless_fenced);
            }
        }
    }
}

/// A library that was loaded to be tested keeps only the simulated VFS, and the one in memory.
pub(super) fn strip_loaded(api: &Api) {
    for vfs in others(api) {
        // SAFETY: it is registered, and stays alive for whoever still uses it.
        unsafe {
            if name_of(vfs) != c"memdb" || api.version_number() < JOURNALS_IN_MEMORY {
                (api.sqlite3_vfs_unregister)(vfs);
            }
        }
    }
}

/// Removes what a build's extensions have added to a new connection.
///
/// # Safety
/// The connection is open, and the library's own.
pub(super) unsafe fn strip_connection(api: &Api, connection: *mut sqlite3) {
    let (remove, nothing) = (api.sqlite3_create_function_v2, ptr::null_mut());
    for (name, count) in FUNCTIONS {
        let (name, text) = (name.as_ptr(), ffi::SQLITE_UTF8);
        unsafe { remove(connection, name, count, text, nothing, None, None, None, None) };
    }
    for name in VIRTUAL_TABLES {
        unsafe {
            (api.sqlite3_create_module_v2)(connection, name.as_ptr(), ptr::null(), nothing, None)
        };
    }
}

/// Every registered VFS but the simulated one.
fn others(api: &Api) -> Vec<*mut sqlite3_vfs> {
    let present = |vfs: *mut sqlite3_vfs| Some(vfs).filter(|it| !it.is_null());
    // SAFETY: the default VFS heads a list of live ones, each with a name.
    unsafe {
        let first = present((api.sqlite3_vfs_find)(ptr::null()));
        let all = iter::successors(first, |&vfs| present((*vfs).pNext));
        all.filter(|&vfs| name_of(vfs) != vfs::NAME).collect()
    }
}

unsafe fn name_of<'a>(vfs: *mut sqlite3_vfs) -> &'a CStr {
    unsafe { CStr::from_ptr((*vfs).zName) }
}

unsafe extern "C" fn open_unless_fenced(
    vfs: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    granted_flags: *mut c_int,
) -> c_int {
    // SAFETY: the arguments are SQLite's, for this very method.
    unsafe {
        match UNIX_OPEN.get().filter(|_| FENCES.get() == 0) {
            Some(open) => open(vfs, name, file, flags, granted_flags),
            None => {
                REFUSED.set(Some(name_of(vfs).to_string_lossy().into_owned()));
                (*file).pMethods = ptr::null();
                ffi::SQLITE_CANTOPEN
            }
        }
    }
}
