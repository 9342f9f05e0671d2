//! Has the bundled SQLite recover, check and read one database of a state, on the simulated disk.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rusqlite::{Connection, ErrorCode, Result, ffi};

use super::content::{Content, each_row};
use super::replay::State;
use super::{HEADER, JOURNAL, Kind, WAL, beside, is_super_journal};
use crate::target::Sqlite;
use crate::world::{Bytes, Disk, Files, World};

/// The content of a sound database, or else SQLite's words for what is wrong.
pub(crate) type Inspection = std::result::Result<Rc<Content>, String>;

pub(crate) fn has_header(bytes: &Bytes) -> bool {
    let mut start = [0; HEADER.len()];
    bytes.read(&mut start, 0);
    start == HEADER
}

/// Whether SQLite would look at the file when it opens the database.
pub(crate) fn belongs_to(name: &Path, database: &Path) -> bool {
    let suffix =
        name.as_os_str().as_encoded_bytes().strip_prefix(database.as_os_str().as_encoded_bytes());
    suffix.is_some_and(|it| ["", JOURNAL, WAL].iter().any(|own| it == own.as_bytes()))
        || is_super_journal(name)
}

/// One database of a recording. It opens no two sets of files that have the same bytes.
pub(crate) struct Database {
    pub name: PathBuf,
    root: PathBuf,
    /// By the hash of the files as they were left, that of the database after recovery.
    recovered: HashMap<Vec<(bool, u128)>, u128>,
    inspected: HashMap<u128, Inspection>,
}

impl Database {
    pub fn new(root: &Path, name: &Path) -> Self {
        let (recovered, inspected) = Default::default();
        Self { name: name.to_owned(), root: root.to_owned(), recovered, inspected }
    }

    /// The hash of its file after recovery.
    pub fn image(&mut self, state: &State) -> u128 {
        let own = state.iter().filter(|it| belongs_to(it.0, &self.name));
        let key = Vec::from_iter(own.map(|(name, it)| (*name == self.name, it.bytes.hash())));
        if let Some(&image) = self.recovered.get(&key) {
            return image;
        }
        let image = self.recover(state).hash();
        self.recovered.insert(key, image);
        image
    }

    pub fn inspect(&mut self, state: &State) -> Inspection {
        let image = self.image(state);
        if let Some(known) = self.inspected.get(&image) {
            return known.clone();
        }
        let inspection = self.read(state, &|_| false).map(Rc::new);
        self.inspected.insert(image, inspection.clone());
        inspection
    }

    /// Checks it, and keeps the rows of the tables that `keeps` names.
    pub fn read(
        &self,
        state: &State,
        keeps: &dyn Fn(&str) -> bool,
    ) -> std::result::Result<Content, String> {
        let files = self.files(state);
        if !files.contains_key(&self.path()) {
            return Ok(Content::default());
        }
        let read = || {
            let lacks_collation = Cell::new(false);
            let database = Sqlite::connect_to_world(&self.path())?;
            // SAFETY: the flag outlives the connection, and the handle is open.
            unsafe {
                let flag = std::ptr::from_ref(&lacks_collation).cast_mut().cast();
                ffi::sqlite3_collation_needed(database.handle(), flag, Some(make_up_collation));
            }
            // A program may break a CHECK on purpose, or call a function of its own in one.
            database.execute_batch("PRAGMA ignore_check_constraints = ON; BEGIN")?;
            match damage(&database, &lacks_collation)? {
                Some(damage) => Ok(Err(damage)),
                None => Content::read(&database, keeps).map(Ok),
            }
        };
        let read: Result<_> = World::new(Disk::with_files(files)).enter(read).0;
        read.unwrap_or_else(|error| Err(error.to_string()))
    }

    /// Its one file, as the next program to open and close it would leave it.
    pub fn recover(&self, state: &State) -> Bytes {
        let (mut files, path) = (self.files(state), self.path());
        let is_beside =
            |suffix| state.get(&beside(&self.name, suffix)).is_some_and(|it| it.bytes.len() > 0);
        if files.contains_key(&path) && (is_beside(JOURNAL) || is_beside(WAL)) {
            // What can't be recovered is left for the inspection to report.
            let open = || Sqlite::connect_to_world(&path)?.execute_batch("PRAGMA schema_version");
            files = World::new(Disk::with_files(files)).enter(open).1.disk.files().collect();
        }
        files.remove(&path).unwrap_or_default()
    }

    /// A journal knows its super-journal by the whole of its path.
    fn files(&self, state: &State) -> Files {
        let own = state
            .iter()
            .filter(|(name, it)| it.kind == Kind::Plain && belongs_to(name, &self.name));
        own.map(|(name, it)| {
            (self.root.join(name).to_string_lossy().into_owned(), it.bytes.clone())
        })
        .collect()
    }

    fn path(&self) -> String {
        self.root.join(&self.name).to_string_lossy().into_owned()
    }
}

/// The first thing that is wrong. Indexes can't be held against their tables without the program's
/// own collations and functions, and generated columns can't be computed.
fn damage(database: &Connection, lacks_collation: &Cell<bool>) -> Result<Option<String>> {
    let check = |pragma: &str| {
        let mut first = None;
        each_row(database, &format!("PRAGMA {pragma}(1)"), |row| {
            first = row[0].as_str().map(str::to_owned)
        })?;
        Ok(first.filter(|it| it != "ok").map(|it| it.replace("*** in database main ***\n", "")))
    };
    let is_lack = |result: &Result<_>| {
        result.as_ref().is_err_and(|it| {
            !matches!(
                it.sqlite_error_code(),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            )
        })
    };
    let mut found = check("integrity_check");
    if lacks_collation.get() || is_lack(&found) {
        // It reports on the pages first, and then holds a table's rows to the made-up order.
        let is_real = |it: &String| !(lacks_collation.get() && it.contains("PRIMARY KEY order"));
        found = check("quick_check").map(|it| it.filter(is_real));
    }
    if is_lack(&found) { Ok(None) } else { found }
}

/// Any order will do to read a table from end to end.
unsafe extern "C" fn make_up_collation(
    flag: *mut c_void,
    database: *mut ffi::sqlite3,
    _: c_int,
    name: *const c_char,
) {
    unsafe extern "C" fn compare(
        _: *mut c_void,
        _: c_int,
        _: *const c_void,
        _: c_int,
        _: *const c_void,
    ) -> c_int {
        -1
    }
    // SAFETY: SQLite passes the flag that it was given, its own handle, and a name that it keeps alive.
    unsafe {
        (*flag.cast::<Cell<bool>>()).set(true);
        let nothing = std::ptr::null_mut();
        ffi::sqlite3_create_collation_v2(
            database,
            name,
            ffi::SQLITE_UTF8,
            nothing,
            Some(compare),
            None,
        );
    }
}
