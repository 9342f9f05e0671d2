//! What a statement reads and writes, as the reference's authorizer tells while it compiles.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_char, c_int, c_void};

use rusqlite::ffi;

use super::Reference;
use crate::sql::tokens;
use crate::value::Value;

/// It takes in the statement's views, triggers and foreign keys. All names are in lower case.
#[derive(Debug, Default)]
pub(in crate::check) struct Footprint {
    /// The columns by table. The rowid is `rowid`, unless a column is its alias.
    pub reads: BTreeMap<String, BTreeSet<String>>,
    pub writes: BTreeSet<String>,
    /// It calls `random()` or `randomblob()`.
    pub draws: bool,
}

impl Reference {
    /// A statement that doesn't compile touches nothing.
    pub fn footprint(&self, sql: &str) -> Footprint {
        let mut footprint = Footprint::default();
        // The authorizer is gone again before the footprint moves.
        let refusal = unsafe {
            ffi::sqlite3_set_authorizer(self.handle(), Some(note), (&raw mut footprint).cast());
            let refusal = self.refusal(sql);
            ffi::sqlite3_set_authorizer(self.handle(), None, std::ptr::null_mut());
            refusal
        };
        if refusal.is_some() {
            return Footprint::default();
        }
        self.add_merged_columns(sql, &mut footprint);
        // The schema is never open.
        let is_data = |name: &String| !["sqlite_master", "sqlite_temp_master"].contains(&&**name);
        footprint.reads.retain(|name, _| is_data(name));
        footprint.writes.retain(is_data);
        footprint
    }

    /// The authorizer doesn't tell of what USING and NATURAL compare. So beside those, in the statement
    /// or in a view that it names, every table counts as read whole.
    fn add_merged_columns(&self, sql: &str, footprint: &mut Footprint) {
        let names =
            |sql: &str| Vec::from_iter(tokens(sql).map(|it| it.unquoted().to_ascii_lowercase()));
        let mut named = BTreeSet::from_iter(names(sql));
        let objects = self.must("SELECT lower(name), type = 'view', sql FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY rowid DESC");
        let mut tables = Vec::new();
        for object in &objects {
            let name = object[0].as_str().filter(|it| named.contains(*it));
            match (name, object[1] == Value::Integer(1)) {
                (Some(_), true) => named.extend(names(object[2].as_str().unwrap_or_default())),
                (None, true) => {}
                (_, false) => tables.extend(object[0].as_str()),
            }
        }
        let merges = named.contains("using") || named.contains("natural");
        for table in tables.into_iter().filter(|it| merges && named.contains(*it)) {
            let columns =
                self.ask("SELECT lower(name) FROM pragma_table_xinfo(?1)", &[Value::text(table)]);
            let columns = columns.unwrap_or_default().concat();
            let read = footprint.reads.entry(table.to_owned()).or_default();
            read.extend(columns.iter().filter_map(Value::as_str).map(str::to_owned));
        }
    }
}

unsafe extern "C" fn note(
    footprint: *mut c_void,
    action: c_int,
    first: *const c_char,
    second: *const c_char,
    _database: *const c_char,
    _trigger_or_view: *const c_char,
) -> c_int {
    let footprint = unsafe { &mut *footprint.cast::<Footprint>() };
    let [first, second] = [first, second].map(|name| match name.is_null() {
        true => String::new(),
        false => unsafe { CStr::from_ptr(name) }.to_string_lossy().to_ascii_lowercase(),
    });
    match action {
        ffi::SQLITE_READ => _ = footprint.reads.entry(first).or_default().insert(second),
        ffi::SQLITE_INSERT | ffi::SQLITE_UPDATE | ffi::SQLITE_DELETE | ffi::SQLITE_CREATE_TABLE => {
            footprint.writes.insert(first);
        }
        ffi::SQLITE_ALTER_TABLE => _ = footprint.writes.insert(second),
        ffi::SQLITE_FUNCTION => footprint.draws |= second == "random" || second == "randomblob",
        _ => {}
    }
    ffi::SQLITE_OK
}
