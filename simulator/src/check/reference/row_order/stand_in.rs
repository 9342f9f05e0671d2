//! Virtual tables that stand in for real ones, with the same rows in a given order and no index.
//!
//! A view wouldn't do: it can have a rowid only as one more column, which `*` would show.
//!
//! SQLite hands each callback the structure that an earlier one made, whose first field is its own.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use rusqlite::ffi::{self, SQLITE_OK, sqlite3_vtab, sqlite3_vtab_cursor};
use xxhash_rust::xxh3::xxh3_64;

use crate::check::reference::Reference;
use crate::content::Object;
use crate::sql::{quote_name, tokens};
use crate::value::{Row, Value};

struct Content {
    declaration: CString,
    /// Each begins with its rowid.
    rows: Vec<Row>,
    /// Unless it is 0, it makes up the cost of each scan, and moves on with each.
    salt: Cell<u64>,
    /// The cheap scans and the dear ones change places, and so do the loops of a join.
    is_inverted: bool,
}

#[repr(C)]
struct Table {
    base: sqlite3_vtab,
    /// It lives as long as the module, and so as long as the table.
    content: *const Content,
}

#[repr(C)]
struct Cursor {
    base: sqlite3_vtab_cursor,
    place: usize,
}

static MODULE: ffi::sqlite3_module = ffi::sqlite3_module {
    xCreate: Some(connect),
    xConnect: Some(connect),
    xBestIndex: Some(scan_all),
    xDisconnect: Some(disconnect),
    xDestroy: Some(disconnect),
    xOpen: Some(open),
    xClose: Some(close),
    xFilter: Some(rewind),
    xNext: Some(next),
    xEof: Some(is_at_end),
    xColumn: Some(column),
    xRowid: Some(rowid),
    ..unsafe { std::mem::zeroed() }
};

impl Reference {
    /// The statement that hides a table behind a TEMP one, whose rows are sorted by `terms`.
    pub(super) fn stand_in(&self, table: &Object, terms: &str, salt: u8) -> Option<String> {
        let (name, rowid) =
            (quote_name(table.name), if table.has_rowid() { "_rowid_" } else { "0" });
        let all = format!("SELECT {rowid}, * FROM main.{name} NOT INDEXED ORDER BY {terms}");
        let answer = self.answer(&all, &[]);
        // Salts that are two apart share a first row in a table of two, and so nest loops both ways.
        let is_inverted = salt > 0 && (salt - 1) & 2 != 0;
        let salt = if is_inverted { salt - 2 } else { salt };
        let salt = Cell::new(u64::from(salt).wrapping_mul(xxh3_64(name.as_bytes())));
        let declaration = self.declaration(table, answer.result.columns.get(1..)?)?;
        let content = answer.error.is_none().then_some(Content {
            declaration,
            rows: answer.result.rows,
            salt,
            is_inverted,
        })?;
        let module = format!("shakedown {}", table.name);
        let (key, content) = (CString::new(&*module).ok()?, Box::into_raw(Box::new(content)));
        let handle = self.handle();
        unsafe {
            ffi::sqlite3_create_module_v2(handle, key.as_ptr(), &MODULE, content.cast(), Some(free))
        };
        Some(format!("CREATE VIRTUAL TABLE temp.{name} USING {}", quote_name(&module)))
    }

    /// A table whose columns have the same affinities and collations.
    fn declaration(&self, table: &Object, columns: &[String]) -> Option<CString> {
        let is_strict = tokens(table.sql).any(|it| it.depth == 0 && it.is("STRICT"));
        let (mut parts, mut key) = (Vec::new(), Vec::new());
        for column in columns {
            let (own, name) = (CString::new(table.name).ok()?, CString::new(&**column).ok()?);
            let (mut declared, mut collation, mut is_key) = (null(), null(), 0);
            let [declared, collation] = unsafe {
                let (main, unasked) = (c"main".as_ptr(), null_mut());
                ffi::sqlite3_table_column_metadata(
                    self.handle(),
                    main,
                    own.as_ptr(),
                    name.as_ptr(),
                    &mut declared,
                    &mut collation,
                    unasked,
                    &mut is_key,
                    unasked,
                );
                [declared, collation].map(|it| {
                    if it.is_null() { "".into() } else { CStr::from_ptr(it).to_string_lossy() }
                })
            };
            let is_untyped =
                declared.is_empty() || is_strict && declared.eq_ignore_ascii_case("ANY");
            let declared = if is_untyped { String::new() } else { quote_name(&declared) };
            parts.push(format!(
                "{} {declared} COLLATE {}",
                quote_name(column),
                quote_name(&collation)
            ));
            key.extend((is_key != 0).then(|| quote_name(column)));
        }
        let ending = match table.has_rowid() {
            true => ")".to_owned(),
            false => format!(", PRIMARY KEY ({})) WITHOUT ROWID", key.join(", ")),
        };
        CString::new(format!("CREATE TABLE x({}{ending}", parts.join(", "))).ok()
    }
}

unsafe extern "C" fn free(content: *mut c_void) {
    drop(unsafe { Box::from_raw(content.cast::<Content>()) });
}

unsafe extern "C" fn connect(
    handle: *mut ffi::sqlite3,
    content: *mut c_void,
    _: c_int,
    _: *const *const c_char,
    table: *mut *mut sqlite3_vtab,
    _: *mut *mut c_char,
) -> c_int {
    let content = content.cast_const().cast::<Content>();
    unsafe {
        let code = ffi::sqlite3_declare_vtab(handle, (*content).declaration.as_ptr());
        if code == SQLITE_OK {
            *table = Box::into_raw(Box::new(Table { base: std::mem::zeroed(), content })).cast();
        }
        code
    }
}

unsafe extern "C" fn disconnect(table: *mut sqlite3_vtab) -> c_int {
    drop(unsafe { Box::from_raw(table.cast::<Table>()) });
    SQLITE_OK
}

unsafe extern "C" fn scan_all(
    table: *mut sqlite3_vtab,
    plan: *mut ffi::sqlite3_index_info,
) -> c_int {
    let Content { salt, is_inverted, .. } = unsafe { &*(*table.cast::<Table>()).content };
    salt.update(|it| it.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    // The dearer a scan, the further out a planner puts its loop.
    let rank = if *is_inverted { !salt.get() } else { salt.get() } >> 61;
    unsafe { (*plan).estimatedCost = 25.0 * 4f64.powi(rank as i32) };
    SQLITE_OK
}

unsafe extern "C" fn open(
    table: *mut sqlite3_vtab,
    cursor: *mut *mut sqlite3_vtab_cursor,
) -> c_int {
    let new = Cursor { base: sqlite3_vtab_cursor { pVtab: table }, place: 0 };
    unsafe { *cursor = Box::into_raw(Box::new(new)).cast() };
    SQLITE_OK
}

unsafe extern "C" fn close(cursor: *mut sqlite3_vtab_cursor) -> c_int {
    drop(unsafe { Box::from_raw(cursor.cast::<Cursor>()) });
    SQLITE_OK
}

unsafe extern "C" fn rewind(
    cursor: *mut sqlite3_vtab_cursor,
    _: c_int,
    _: *const c_char,
    _: c_int,
    _: *mut *mut ffi::sqlite3_value,
) -> c_int {
    unsafe { (*cursor.cast::<Cursor>()).place = 0 };
    SQLITE_OK
}

unsafe extern "C" fn next(cursor: *mut sqlite3_vtab_cursor) -> c_int {
    unsafe { (*cursor.cast::<Cursor>()).place += 1 };
    SQLITE_OK
}

unsafe fn row<'a>(cursor: *mut sqlite3_vtab_cursor) -> Option<&'a Row> {
    let (content, place) =
        unsafe { (&*(*(*cursor).pVtab.cast::<Table>()).content, (*cursor.cast::<Cursor>()).place) };
    content.rows.get(place)
}

unsafe extern "C" fn is_at_end(cursor: *mut sqlite3_vtab_cursor) -> c_int {
    unsafe { row(cursor) }.is_none().into()
}

unsafe extern "C" fn column(
    cursor: *mut sqlite3_vtab_cursor,
    context: *mut ffi::sqlite3_context,
    column: c_int,
) -> c_int {
    let value = unsafe { row(cursor) }.and_then(|row| row.get(column as usize + 1));
    // The bytes of an empty value have no address that C may be given.
    let span = |bytes: &[u8]| (bytes.first().unwrap_or(&0) as *const u8, bytes.len() as c_int);
    let copy = ffi::SQLITE_TRANSIENT();
    unsafe {
        match value {
            None | Some(Value::Null) => {}
            Some(Value::Integer(integer)) => ffi::sqlite3_result_int64(context, *integer),
            Some(Value::Real(real)) => ffi::sqlite3_result_double(context, *real),
            Some(Value::Text(it)) => {
                ffi::sqlite3_result_text(context, span(it).0.cast(), span(it).1, copy)
            }
            Some(Value::Blob(it)) => {
                ffi::sqlite3_result_blob(context, span(it).0.cast(), span(it).1, copy)
            }
        }
    }
    SQLITE_OK
}

unsafe extern "C" fn rowid(cursor: *mut sqlite3_vtab_cursor, rowid: *mut i64) -> c_int {
    unsafe { *rowid = row(cursor).and_then(|row| row[0].as_integer()).unwrap_or_default() };
    SQLITE_OK
}
