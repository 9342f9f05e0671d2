//! Values that the reference can't predict, and the SQL for them that SQLite lacks.
//!
//! Generated statements put such values only into columns named [`NOISE_COLUMN`], and everything
//! else that they do is predictable: which rows they write, and how many. The comparison with the
//! reference blanks those columns. The comparison of a replica with its source doesn't.

use std::borrow::Cow;
use std::ffi::{CStr, c_int};

use rusqlite::ffi;

use super::reference::Reference;
use crate::content::{self, Content};
use crate::history::Sql;
use crate::sql::{HARNESS_FUNCTION, NOISE_COLUMN, UNDECLARED_FUNCTION, tokens};
use crate::value::Value;

/// MySQL's functions, each with a query that stands in for it.
const STAND_INS: [(&CStr, &CStr); 2] =
    [(c"uuid", c"SELECT lower(hex(randomblob(18)))"), (c"sysdate", c"SELECT datetime('now')")];

pub(super) fn blanked(mut content: Cow<'_, Content>) -> Cow<'_, Content> {
    let is_noisy = |it: &content::Object| it.kind == "table" && it.sql.contains(NOISE_COLUMN);
    if !content::objects(&content.schema).any(|it| is_noisy(&it)) {
        return content;
    }
    let Content { schema, tables, .. } = content.to_mut();
    for table in content::objects(schema).filter(is_noisy) {
        let words: Vec<_> = tokens(table.sql).filter(|word| word.depth == 1).collect();
        let mut definitions = words.split(|word| word.is(",")).filter_map(<[_]>::first);
        let Some(column) = definitions.position(|name| name.is(NOISE_COLUMN)) else { continue };
        // The rowid comes before the columns.
        let column = column + usize::from(table.has_rowid());
        for (_, rows) in tables.iter_mut().filter(|(name, _)| name == table.name) {
            rows.iter_mut().filter_map(|row| row.get_mut(column)).for_each(|it| *it = Value::Null);
            rows.sort_unstable();
        }
    }
    content
}

/// The statement without the `DELAYED` of an INSERT, which only decides how it is replicated.
pub(super) fn without_delayed(sql: &Sql) -> Cow<'_, Sql> {
    let mut pairs = tokens(&sql.text).zip(tokens(&sql.text).skip(1)).take(4);
    let Some((word, _)) = pairs.find(|(word, next)| word.is("DELAYED") && next.is("INTO")) else {
        return Cow::Borrowed(sql);
    };
    let text = [&sql.text[..word.start], &sql.text[word.span().end..]].concat();
    Cow::Owned(Sql::new(&text, &sql.params))
}

impl Reference {
    /// Adds the functions that a target with replication has.
    pub(super) fn learn_unsafe_functions(&self) {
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
