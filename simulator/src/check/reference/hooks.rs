//! What the reference tells of a statement as it runs: its row changes, its triggers and its commit.
//!
//! SQLite hands each callback the pointer to the [`Hooks`], which outlive the connection.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::rc::Rc;

use rusqlite::ffi;

use super::Reference;
use super::row_order::without_placing;
use crate::sql::has_clause;
use crate::target::Sqlite;
use crate::value::{Row, Value};

/// A row change, as the pre-update hook tells it.
#[derive(Clone, Debug)]
pub(in crate::check) struct Change {
    pub table: Rc<str>,
    /// The row before, unless it is an insert.
    pub old: Option<HookRow>,
    /// The row after, unless it is a delete.
    pub new: Option<HookRow>,
    /// A trigger or a foreign key's action made it.
    pub is_indirect: bool,
}

#[derive(Clone, Debug)]
pub(in crate::check) struct HookRow {
    pub rowid: i64,
    /// The row's columns, if they were asked for or its rowid is 0: that is what the hook gives
    /// for a WITHOUT ROWID table.
    pub values: Row,
}

#[derive(Default)]
pub(super) struct Hooks {
    pub changes: RefCell<Vec<Change>>,
    pub keeps_values: Cell<bool>,
    pub triggers_fired: Cell<usize>,
    pub committed: Cell<bool>,
    /// What SQL's `changes()` says: the count belongs to the connection that is being replayed.
    pub change_count: Cell<u64>,
}

impl Hooks {
    /// They must stay where they are for as long as the connection is open.
    pub fn install(&self, handle: *mut ffi::sqlite3) {
        let hooks = std::ptr::from_ref(self).cast_mut().cast();
        let flags = ffi::SQLITE_UTF8 | ffi::SQLITE_INNOCUOUS;
        self.install_for_rows(handle);
        unsafe {
            ffi::sqlite3_commit_hook(handle, Some(on_commit), hooks);
            ffi::sqlite3_trace_v2(handle, ffi::SQLITE_TRACE_STMT, Some(on_trace), hooks);
            ffi::sqlite3_create_function_v2(
                handle,
                c"changes".as_ptr(),
                0,
                flags,
                hooks,
                Some(changes),
                None,
                None,
                None,
            );
        }
    }

    fn install_for_rows(&self, handle: *mut ffi::sqlite3) {
        let hooks = std::ptr::from_ref(self).cast_mut().cast();
        unsafe { ffi::sqlite3_preupdate_hook(handle, Some(on_change), hooks) };
    }
}

impl Reference {
    /// A DELETE without its INDEXED BY, if only the hook keeps it from compiling. SQLite empties a
    /// table without a scan, unless someone watches its rows.
    pub fn without_unused_index(&self, sql: &str) -> Option<String> {
        if !has_clause(sql, "INDEXED") || self.refusal(sql).is_none() {
            return None;
        }
        unsafe { ffi::sqlite3_preupdate_hook(self.handle(), None, std::ptr::null_mut()) };
        let compiles = self.refusal(sql).is_none();
        self.hooks.install_for_rows(self.handle());
        compiles.then(|| without_placing(sql))
    }
}

unsafe extern "C" fn on_change(
    hooks: *mut c_void,
    handle: *mut ffi::sqlite3,
    operation: c_int,
    _database: *const c_char,
    table: *const c_char,
    old: i64,
    new: i64,
) {
    let hooks = unsafe { &*hooks.cast::<Hooks>() };
    let mut changes = hooks.changes.borrow_mut();
    let name = unsafe { CStr::from_ptr(table) }.to_string_lossy();
    let table = changes
        .last()
        .filter(|last| *last.table == *name)
        .map_or_else(|| name.as_ref().into(), |last| last.table.clone());
    let row = |rowid, get: unsafe extern "C" fn(_, _, _) -> _| {
        let is_wanted = rowid == 0 || hooks.keeps_values.get();
        let count = if is_wanted { unsafe { ffi::sqlite3_preupdate_count(handle) } } else { 0 };
        let value = |column| {
            let mut value = std::ptr::null_mut();
            match unsafe { get(handle, column, &raw mut value) } {
                ffi::SQLITE_OK => unsafe { Sqlite::bundled().read_value(value) },
                _ => Value::Null,
            }
        };
        HookRow { rowid, values: (0..count).map(value).collect() }
    };
    changes.push(Change {
        table,
        old: (operation != ffi::SQLITE_INSERT).then(|| row(old, ffi::sqlite3_preupdate_old)),
        new: (operation != ffi::SQLITE_DELETE).then(|| row(new, ffi::sqlite3_preupdate_new)),
        is_indirect: unsafe { ffi::sqlite3_preupdate_depth(handle) } > 0,
    });
}

unsafe extern "C" fn on_commit(hooks: *mut c_void) -> c_int {
    unsafe { &*hooks.cast::<Hooks>() }.committed.set(true);
    0
}

/// SQLite traces the start of a trigger as a comment that names it.
unsafe extern "C" fn on_trace(
    _: c_uint,
    hooks: *mut c_void,
    _: *mut c_void,
    text: *mut c_void,
) -> c_int {
    let is_trigger = unsafe { CStr::from_ptr(text.cast()) }.to_bytes().starts_with(b"-- TRIGGER");
    unsafe { &*hooks.cast::<Hooks>() }
        .triggers_fired
        .update(|count| count + usize::from(is_trigger));
    0
}

unsafe extern "C" fn changes(
    context: *mut ffi::sqlite3_context,
    _: c_int,
    _: *mut *mut ffi::sqlite3_value,
) {
    unsafe {
        let hooks = &*ffi::sqlite3_user_data(context).cast::<Hooks>();
        ffi::sqlite3_result_int64(context, hooks.change_count.get() as i64);
    }
}
