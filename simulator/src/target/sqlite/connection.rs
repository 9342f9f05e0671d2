//! Connections and statements of a SQLite library.
//!
//! Every `unsafe` block here passes a handle that its owner keeps alive, and buffers that SQLite
//! copies before the call returns.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use rusqlite::ffi::{self, sqlite3, sqlite3_context, sqlite3_stmt, sqlite3_value};

use super::api::Api;
use super::chance::Draws;
use super::real_files::{self, fenced};
use super::{memory, vfs};
use crate::target::{Collation, Connection, Function, Statement};
use crate::value::{ErrorClass, Row, SqlError, Value};
use crate::world::Host;

/// Every optimisation but co-routines, without which a query may read an endless CTE to its end.
pub(crate) const OPTIMISATIONS: u64 = !(1 << 25);

const UTF8: u8 = ffi::SQLITE_UTF8 as u8;

thread_local! {
    /// The library that last ran a statement, for the functions that it calls back. While a step is
    /// paused, only connections of the same library run.
    static STEPPING: Cell<Option<&'static Api>> = const { Cell::new(None) };
}

pub(crate) struct SqliteConnection {
    api: &'static Api,
    handle: *mut sqlite3,
    draws: Box<Draws>,
}

struct SqliteStatement<'a> {
    connection: &'a SqliteConnection,
    /// Null for text that holds no statement.
    handle: *mut sqlite3_stmt,
}

impl SqliteConnection {
    pub(super) fn open(api: &'static Api, path: &str) -> Result<Self, SqlError> {
        let flags = ffi::SQLITE_OPEN_READWRITE
            | ffi::SQLITE_OPEN_CREATE
            | ffi::SQLITE_OPEN_NOMUTEX
            | ffi::SQLITE_OPEN_PRIVATECACHE;
        let mut connection = Self { api, handle: ptr::null_mut(), draws: Box::default() };
        let path = c_string(path)?;
        let code = unsafe {
            (api.sqlite3_open_v2)(path.as_ptr(), &mut connection.handle, flags, vfs::NAME.as_ptr())
        };
        connection.check(code)?;
        unsafe { memory::expose(api, connection.handle) };
        unsafe { real_files::strip_connection(api, connection.handle) };
        // An extension may register its VFS only now.
        if !api.is_bundled() {
            real_files::strip_loaded(api);
        }
        Ok(connection)
    }

    /// For calls that only the reference makes, and only to the bundled library.
    pub fn handle(&self) -> *mut sqlite3 {
        self.handle
    }

    /// Leaves just these of the planner's optimisations off.
    pub fn switch_off(&self, optimisations: u64) {
        if let Some(control) = self.api.optional.sqlite3_test_control {
            unsafe { control(ffi::SQLITE_TESTCTRL_OPTIMIZATIONS, self.handle, optimisations) };
        }
    }

    pub fn check(&self, code: c_int) -> Result<(), SqlError> {
        if code == ffi::SQLITE_OK { Ok(()) } else { Err(self.error(code)) }
    }

    fn error(&self, code: c_int) -> SqlError {
        real_files::take_refusal().unwrap_or_else(|| {
            let message = unsafe { owned((self.api.sqlite3_errmsg)(self.handle)) };
            SqlError::new(ErrorClass::of_code(code), message)
        })
    }
}

impl Connection for SqliteConnection {
    fn prepare(&self, sql: &str) -> Result<Box<dyn Statement + '_>, SqlError> {
        let length = c_int::try_from(sql.len()).unwrap_or(c_int::MAX);
        let mut handle = ptr::null_mut();
        self.check(statement_call(|| unsafe {
            (self.api.sqlite3_prepare_v2)(
                self.handle,
                sql.as_ptr().cast(),
                length,
                &mut handle,
                ptr::null_mut(),
            )
        }))?;
        Ok(Box::new(SqliteStatement { connection: self, handle }))
    }

    fn is_autocommit(&self) -> bool {
        unsafe { (self.api.sqlite3_get_autocommit)(self.handle) != 0 }
    }

    fn changes(&self) -> u64 {
        unsafe { (self.api.sqlite3_changes)(self.handle) }.unsigned_abs().into()
    }

    fn last_insert_rowid(&self) -> i64 {
        unsafe { (self.api.sqlite3_last_insert_rowid)(self.handle) }
    }

    fn holds_snapshot(&self) -> Option<bool> {
        Some(
            unsafe { (self.api.sqlite3_txn_state)(self.handle, ptr::null()) }
                != ffi::SQLITE_TXN_NONE,
        )
    }

    fn set_optimising(&self, is_on: bool) {
        self.switch_off(if is_on { 0 } else { OPTIMISATIONS });
    }

    fn repeat_chance(&self) {
        unsafe { self.draws.install(self.api, self.handle) };
    }

    fn register_function(&self, name: &str, function: Function) -> Result<(), SqlError> {
        let name = c_string(name)?;
        let registration = Box::into_raw(Box::new(function));
        let flags = ffi::SQLITE_UTF8 | ffi::SQLITE_DETERMINISTIC;
        self.check(unsafe {
            (self.api.sqlite3_create_function_v2)(
                self.handle,
                name.as_ptr(),
                1,
                flags,
                registration.cast(),
                Some(call_function),
                None,
                None,
                Some(drop_registration),
            )
        })
    }

    fn register_collation(&self, name: &str, compare: Collation) -> Result<(), SqlError> {
        let (name, create) = (c_string(name)?, self.api.sqlite3_create_collation_v2);
        self.check(unsafe {
            create(
                self.handle,
                name.as_ptr(),
                ffi::SQLITE_UTF8,
                compare as *mut c_void,
                Some(call_collation),
                None,
            )
        })
    }
}

impl Drop for SqliteConnection {
    fn drop(&mut self) {
        unsafe { (self.api.sqlite3_close)(self.handle) };
    }
}

impl Statement for SqliteStatement<'_> {
    fn restart(&mut self, params: &[Value]) -> Result<(), SqlError> {
        let (api, handle, copy) = (self.connection.api, self.handle, ffi::SQLITE_TRANSIENT());
        self.connection.draws.start_over();
        // Its result repeats the last step's error, which was reported then.
        unsafe { (api.sqlite3_reset)(handle) };
        let count = unsafe { (api.sqlite3_bind_parameter_count)(handle) };
        for (index, value) in (1..=count).zip(params.iter().chain(std::iter::repeat(&Value::Null)))
        {
            self.connection.check(unsafe {
                match value {
                    Value::Null => (api.sqlite3_bind_null)(handle, index),
                    Value::Integer(integer) => (api.sqlite3_bind_int64)(handle, index, *integer),
                    Value::Real(real) => (api.sqlite3_bind_double)(handle, index, *real),
                    Value::Text(text) => (api.sqlite3_bind_text64)(
                        handle,
                        index,
                        start(text),
                        text.len() as u64,
                        copy,
                        UTF8,
                    ),
                    Value::Blob(blob) => (api.sqlite3_bind_blob64)(
                        handle,
                        index,
                        start(blob),
                        blob.len() as u64,
                        copy,
                    ),
                }
            })?;
        }
        Ok(())
    }

    fn step(&mut self) -> Result<Option<Row>, SqlError> {
        let (api, handle) = (self.connection.api, self.handle);
        if handle.is_null() {
            return Ok(None);
        }
        STEPPING.set(Some(api));
        match statement_call(|| unsafe { (api.sqlite3_step)(handle) }) {
            ffi::SQLITE_DONE => Ok(None),
            ffi::SQLITE_ROW => {
                let columns = 0..unsafe { (api.sqlite3_column_count)(handle) };
                Ok(Some(
                    columns
                        .map(|at| unsafe { read(api, (api.sqlite3_column_value)(handle, at)) })
                        .collect(),
                ))
            }
            code => Err(self.connection.error(code)),
        }
    }

    fn column_names(&self) -> Vec<String> {
        let (api, handle) = (self.connection.api, self.handle);
        let columns = 0..unsafe { (api.sqlite3_column_count)(handle) };
        columns.map(|at| unsafe { owned((api.sqlite3_column_name)(handle, at)) }).collect()
    }
}

impl Drop for SqliteStatement<'_> {
    fn drop(&mut self) {
        unsafe { (self.connection.api.sqlite3_finalize)(self.handle) };
    }
}

/// A call that compiles or runs a statement: it opens no real file, and its allocations may fail.
fn statement_call(call: impl FnOnce() -> c_int) -> c_int {
    fenced(|| Host::CURRENT.allocating(call))
}

pub(super) fn stepping() -> &'static Api {
    STEPPING.get().expect("functions are called during a step")
}

unsafe extern "C" fn call_function(
    context: *mut sqlite3_context,
    _: c_int,
    arguments: *mut *mut sqlite3_value,
) {
    let api = stepping();
    let function = unsafe { *(api.sqlite3_user_data)(context).cast::<Function>() };
    let copy = ffi::SQLITE_TRANSIENT();
    unsafe {
        match &function(&read(api, *arguments)) {
            Value::Null => (api.sqlite3_result_null)(context),
            Value::Integer(integer) => (api.sqlite3_result_int64)(context, *integer),
            Value::Real(real) => (api.sqlite3_result_double)(context, *real),
            Value::Text(text) => {
                (api.sqlite3_result_text64)(context, start(text), text.len() as u64, copy, UTF8)
            }
            Value::Blob(blob) => {
                (api.sqlite3_result_blob64)(context, start(blob), blob.len() as u64, copy)
            }
        }
    }
}

unsafe extern "C" fn call_collation(
    compare: *mut c_void,
    left_length: c_int,
    left: *const c_void,
    right_length: c_int,
    right: *const c_void,
) -> c_int {
    let text = |start: *const c_void, length: c_int| match length {
        0 => "".into(),
        _ => String::from_utf8_lossy(unsafe {
            std::slice::from_raw_parts(start.cast(), length as usize)
        }),
    };
    let compare = unsafe { std::mem::transmute::<*mut c_void, Collation>(compare) };
    compare(&text(left, left_length), &text(right, right_length)) as c_int
}

unsafe extern "C" fn drop_registration(registration: *mut c_void) {
    drop(unsafe { Box::from_raw(registration.cast::<Function>()) });
}

pub(super) unsafe fn read(api: &Api, value: *mut sqlite3_value) -> Value {
    let bytes =
        |start: *const u8| match usize::try_from(unsafe { (api.sqlite3_value_bytes)(value) }) {
            Ok(length) if !start.is_null() => {
                unsafe { std::slice::from_raw_parts(start, length) }.to_vec()
            }
            _ => Vec::new(),
        };
    unsafe {
        match (api.sqlite3_value_type)(value) {
            ffi::SQLITE_INTEGER => Value::Integer((api.sqlite3_value_int64)(value)),
            ffi::SQLITE_FLOAT => Value::Real((api.sqlite3_value_double)(value)),
            ffi::SQLITE_TEXT => Value::Text(bytes((api.sqlite3_value_text)(value))),
            ffi::SQLITE_BLOB => Value::Blob(bytes((api.sqlite3_value_blob)(value).cast())),
            _ => Value::Null,
        }
    }
}

/// Where the bytes begin. An empty slice's own pointer is not one that C may be given.
fn start<T>(bytes: &[u8]) -> *const T {
    if bytes.is_empty() { c"".as_ptr().cast() } else { bytes.as_ptr().cast() }
}

unsafe fn owned(text: *const c_char) -> String {
    if text.is_null() {
        String::new()
    } else {
        unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
    }
}

fn c_string(text: &str) -> Result<CString, SqlError> {
    CString::new(text).map_err(|error| SqlError::new(ErrorClass::Other, error.to_string()))
}
