//! The functions of a target with replication that SQLite lacks.

use std::ffi::{CStr, c_int};

use rusqlite::ffi;

use super::Reference;
use crate::sql::{HARNESS_FUNCTION, UNDECLARED_FUNCTION};

/// MySQL's functions, each with a query that stands in for it.
const STAND_INS: [(&CStr, &CStr); 2] =
    [(c"uuid", c"SELECT lower(hex(randomblob(18)))"), (c"sysdate", c"SELECT datetime('now')")];

impl Reference {
    /// Adds the functions that a target with replication has.
    pub fn learn_unsafe_functions(&self) {
        self.connection()
            .register_function(UNDECLARED_FUNCTION, HARNESS_FUNCTION.1)
            .expect("a valid function");
        for (name, query) in STAND_INS {
            // The handle is live, and the query is static.
            unsafe {
                ffi::sqlite3_create_function_v2(
                    self.handle(),
                    name.as_ptr(),
                    0,
                    ffi::SQLITE_UTF8 | ffi::SQLITE_INNOCUOUS,
                    query.as_ptr().cast_mut().cast(),
                    Some(answer_by_query),
                    None,
                    None,
                    None,
                );
            }
        }
    }
}

/// Its user data is the text of a query with one value.
unsafe extern "C" fn answer_by_query(
    context: *mut ffi::sqlite3_context,
    _: c_int,
    _: *mut *mut ffi::sqlite3_value,
) {
    unsafe {
        let handle = ffi::sqlite3_context_db_handle(context);
        let (query, mut statement) = (ffi::sqlite3_user_data(context).cast(), std::ptr::null_mut());
        ffi::sqlite3_prepare_v2(handle, query, -1, &raw mut statement, std::ptr::null_mut());
        if ffi::sqlite3_step(statement) == ffi::SQLITE_ROW {
            ffi::sqlite3_result_value(context, ffi::sqlite3_column_value(statement, 0));
        }
        ffi::sqlite3_finalize(statement);
    }
}
