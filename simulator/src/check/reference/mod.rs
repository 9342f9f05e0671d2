//! The bundled SQLite, in memory and free of faults, which can be put back to any earlier state.
//!
//! Where the bundled release has a bug, the reference is asked in a way that avoids it, so that no
//! other target is held to that bug or excused by it.
//!
//! The `unsafe` here passes the connection's live handle to the bundled library.

mod compiled;
mod file;
mod footprint;
mod functions;
mod hooks;
mod jsonb;
mod mistakes;
mod orphans;
mod returning;
mod row_order;
mod side;

use std::cell::Cell;
use std::ffi::c_int;
use std::rc::Rc;

use rusqlite::ffi;

use crate::content::Content;
use crate::diagnosis::Diagnosis;
use crate::sql::{Dialect, FLAGS, HARNESS_COLLATION, HARNESS_FUNCTION};
use crate::target::{Connection, OPTIMISATIONS, Sqlite, SqliteConnection, Statement, query};
use crate::value::{Row, Rows, SqlError, Value};
use compiled::Compiled;
use file::File;
pub(super) use footprint::Footprint;
use hooks::Hooks;
pub(super) use hooks::{Change, HookRow};
pub(super) use row_order::Order;
pub(super) use side::Side;

/// The page size of a new database.
const PAGE_BYTES: usize = 1024;

/// Where the file header keeps its change counter and the schema cookie.
const COUNTER: std::ops::Range<usize> = 24..28;
const COOKIE: std::ops::Range<usize> = 40..44;

/// The last byte of the header's text encoding.
const ENCODING: usize = 59;

/// The optimisation that plans by the samples of `sqlite_stat4`.
const SAMPLES: u64 = 1 << 11;

/// What the reference made of a statement: the rows that it gave, up to the error if there was one.
#[derive(Debug, Default)]
pub(super) struct Answer {
    pub result: Rows,
    pub error: Option<SqlError>,
    /// The columns of a RETURNING clause that an expression computes.
    pub computed: Vec<usize>,
}

impl Answer {
    pub fn of_error(error: Option<SqlError>) -> Self {
        Self { error, ..Self::default() }
    }

    /// Runs a statement to its end, or to its error.
    pub fn of(connection: &dyn Connection, sql: &str, params: &[Value]) -> Self {
        match connection.prepare(sql) {
            Ok(mut statement) => Self::of_statement(statement.as_mut(), params),
            Err(error) => Self::of_error(Some(error)),
        }
    }

    fn of_statement(statement: &mut dyn Statement, params: &[Value]) -> Self {
        let mut answer = Self::without_names(statement, params);
        answer.result.columns = statement.column_names();
        answer
    }

    fn without_names(statement: &mut dyn Statement, params: &[Value]) -> Self {
        let mut result = Rows::default();
        let run = statement.restart(params).and_then(|()| {
            let mut rows = std::iter::from_fn(|| statement.step().transpose());
            crate::beacon::in_reference(|| {
                rows.try_for_each(|row| row.map(|it| result.rows.push(it)))
            })
        });
        Self { result, ..Self::of_error(run.err()) }
    }
}

/// A committed state.
#[derive(Clone, Default)]
pub(super) struct Image {
    file: Rc<file::State>,
    /// Shared by images whose schemas are known to be equal. Equal cookies don't show that, across branches.
    schema: Rc<()>,
    pub side: Side,
}

impl Image {
    pub fn has_schema_of(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.schema, &other.schema)
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.file, &other.file)
    }

    pub fn has_bytes_of(&self, other: &Self) -> bool {
        self.file.has_bytes_of(&other.file)
    }
}

pub(super) struct Reference {
    /// The target's, in which its content is read.
    pub dialect: Dialect,
    /// It is dropped before the connection.
    compiled: Compiled,
    connection: Box<SqliteConnection>,
    hooks: Box<Hooks>,
    /// It is dropped after the connection.
    file: File,
    image: Image,
    keeps_forgetting: Cell<bool>,
    /// `defer_foreign_keys` may be on.
    may_defer: Cell<bool>,
    /// A database beside the main one may have changed since the last image was taken.
    has_touched_side: Cell<bool>,
    flags: [String; FLAGS.len()],
}

impl Reference {
    /// The database in `file`, which is not in WAL mode, and may be empty. It then gets pages of
    /// `page_bytes`, if that matters.
    pub fn new(file: &[u8], page_bytes: Option<u32>, dialect: Dialect) -> Self {
        let connection = Box::new(connect(file));
        let mut reference = Self {
            dialect,
            compiled: Compiled::default(),
            file: File::new(connection.handle(), file.len()),
            connection,
            hooks: Box::default(),
            image: Image::default(),
            keeps_forgetting: Cell::new(false),
            may_defer: Cell::new(false),
            has_touched_side: Cell::new(false),
            flags: FLAGS.map(|(_, default)| default.to_owned()),
        };
        reference.switch_off(0);
        reference.hooks.install(reference.handle());
        let (name, function) = HARNESS_FUNCTION;
        reference.connection.register_function(name, function).expect("a valid function");
        let (name, compare) = HARNESS_COLLATION;
        reference.connection.register_collation(name, compare).expect("a valid collation");
        reference.learn_identity();
        reference.learn_spacing();
        // A rollback doesn't restore the free pages that a spill has written to, and in an earlier
        // image they may be in use.
        let page_size = format!("page_size = {}", page_bytes.unwrap_or(PAGE_BYTES as u32));
        for pragma in [&page_size, "temp_store = memory", "foreign_keys = 0", "cache_spill = off"] {
            reference.must(&format!("PRAGMA {pragma}"));
        }
        if file.is_empty() {
            reference.must("PRAGMA user_version = 0");
        }
        reference.settle();
        reference
    }

    /// An empty database in UTF-16, if one of a case's pragmas asks for that.
    pub fn blank_file(pragmas: &[String]) -> Option<Vec<u8>> {
        let value = pragmas.iter().rev().find_map(|it| it.strip_prefix("encoding="))?;
        let name = value.to_ascii_lowercase().replace(['-', '\'', '"'], "");
        let code =
            [("utf16", 2), ("utf16le", 2), ("utf16be", 3)].into_iter().find(|it| it.0 == name)?.1;
        let mut file = Self::new(&[], None, Dialect::default()).file.bytes().to_vec();
        file[ENCODING] = code;
        Some(file)
    }

    pub fn handle(&self) -> *mut ffi::sqlite3 {
        self.connection.handle()
    }

    pub fn connection(&self) -> &dyn Connection {
        &*self.connection
    }

    /// Runs a statement to its end, or to its error.
    pub fn answer(&self, sql: &str, params: &[Value]) -> Answer {
        self.answer_by(sql, |statement| Answer::of_statement(statement, params))
    }

    fn answer_by(&self, sql: &str, run: impl FnOnce(&mut dyn Statement) -> Answer) -> Answer {
        let answer = self.run_compiled(sql, run);
        if self.keeps_forgetting.get() {
            self.forget_schema();
        }
        answer
    }

    /// Why the statement doesn't compile, if it doesn't.
    pub fn refusal(&self, sql: &str) -> Option<SqlError> {
        let error = self.connection.prepare(sql).err();
        error.filter(|error| Diagnosis::of(error) != Diagnosis::PlannerFailure)
    }

    pub fn unoptimised<T>(&self, work: impl FnOnce() -> T) -> T {
        self.without(OPTIMISATIONS, work)
    }

    fn without<T>(&self, optimisations: u64, work: impl FnOnce() -> T) -> T {
        self.switch_off(optimisations);
        let result = work();
        self.switch_off(0);
        result
    }

    /// Runs an ANALYZE so that it makes the tables that the target's does.
    pub fn analyzing<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.dialect.makes_sample_table {
            self.connection.switch_off(0);
        }
        let result = work();
        self.switch_off(0);
        result
    }

    /// With the target's statistics it makes the target's plans, and no other orders need be tried.
    fn switch_off(&self, optimisations: u64) {
        self.compiled.clear();
        self.connection
            .switch_off(optimisations | if self.dialect.takes_samples { 0 } else { SAMPLES });
    }

    /// Runs a statement of the harness's own, for its rows.
    pub fn ask(&self, sql: &str, params: &[Value]) -> Result<Vec<Row>, SqlError> {
        // One that doesn't compile gives its error again below.
        let _ = self.keep(sql);
        let answer = self.answer_by(sql, |statement| Answer::without_names(statement, params));
        answer.error.map_or(Ok(answer.result.rows), Err)
    }

    /// Likewise, for one that can't fail.
    pub fn must(&self, sql: &str) -> Vec<Row> {
        self.ask(sql, &[])
            .unwrap_or_else(|error| panic!("the reference failed at `{sql}`: {error}"))
    }

    pub fn content(&self) -> Result<Content, SqlError> {
        Content::read(&mut |sql| self.ask(sql, &[]), self.dialect)
    }

    pub fn set_flags<'a>(&mut self, values: impl Iterator<Item = &'a str>) {
        for (index, value) in values.enumerate() {
            if self.flags[index] != value {
                self.must(&format!("PRAGMA {} = {}", FLAGS[index].0, Value::text(value)));
                value.clone_into(&mut self.flags[index]);
            }
        }
    }

    /// Switching it off also forgets the violations so far.
    pub fn defer_foreign_keys(&self, defers: bool) {
        // Loading the schema is a transaction, whose end would switch it off again.
        self.refusal("SELECT 1 FROM sqlite_schema");
        self.must(&format!("PRAGMA defer_foreign_keys = {}", u8::from(defers)));
        self.may_defer.set(defers);
    }

    /// Notes that a statement may have left `defer_foreign_keys` on, for [`Self::settle`] to undo.
    pub fn note_deferral(&self) {
        self.may_defer.set(true);
    }

    /// Notes that a statement may change a database beside the main one.
    pub fn note_side(&self) {
        self.has_touched_side.set(true);
    }

    pub fn set_counters(&self, changes: u64, last_insert_rowid: i64) {
        self.hooks.change_count.set(changes);
        unsafe { ffi::sqlite3_set_last_insert_rowid(self.connection.handle(), last_insert_rowid) };
    }

    /// Does some work with triggers and foreign keys off. All statements are then compiled again.
    pub fn unwatched<T>(&self, work: impl FnOnce() -> T) -> T {
        let has_keys = self.must("PRAGMA foreign_keys")[0][0] == Value::Integer(1);
        self.configure(ffi::SQLITE_DBCONFIG_ENABLE_TRIGGER, false);
        self.configure(ffi::SQLITE_DBCONFIG_ENABLE_FKEY, false);
        let result = work();
        self.configure(ffi::SQLITE_DBCONFIG_ENABLE_TRIGGER, true);
        self.configure(ffi::SQLITE_DBCONFIG_ENABLE_FKEY, has_keys);
        result
    }

    /// Runs a statement that writes the schema's own table, or uses a reserved name. The pragma for
    /// that wouldn't do, as [`Self::forget_schema`] undoes it.
    pub fn write_schema(&self, sql: &str) -> Result<(), SqlError> {
        self.configure(ffi::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true);
        let result = self.ask(sql, &[]).map(drop);
        self.configure(ffi::SQLITE_DBCONFIG_WRITABLE_SCHEMA, false);
        result
    }

    fn configure(&self, option: c_int, is_on: bool) {
        self.compiled.clear();
        let no_report = std::ptr::null_mut::<c_int>();
        unsafe { ffi::sqlite3_db_config(self.handle(), option, c_int::from(is_on), no_report) };
    }

    /// Whether the changes from now on come with their rows' values.
    pub fn keep_values(&self, keeps: bool) {
        self.hooks.keeps_values.set(keeps);
    }

    /// The row changes since the last call, undone ones included, and how many triggers fired.
    pub fn take_changes(&self) -> (Vec<Change>, usize) {
        (self.hooks.changes.take(), self.hooks.triggers_fired.take())
    }

    /// Whether a write transaction has committed since the last call.
    pub fn take_committed(&self) -> bool {
        self.hooks.committed.take()
    }

    /// A failed ALTER TABLE is undone in the file, but can leave SQLite compiling against its result.
    /// Dropping that schema also makes SQLite overlook that a rollback must drop it, so it is dropped
    /// after each statement until the transaction has ended.
    pub fn forget_schema(&self) {
        self.compiled.clear();
        query(self.connection(), "PRAGMA writable_schema = RESET").expect("a valid pragma");
        self.keeps_forgetting.set(!self.connection.is_autocommit());
    }

    pub fn roll_back(&self) {
        if !self.connection.is_autocommit() {
            self.must("ROLLBACK");
        }
    }

    /// Ends any transaction, and returns the state that is left.
    pub fn settle(&mut self) -> Image {
        self.roll_back();
        if self.may_defer.get() {
            self.defer_foreign_keys(false);
        }
        self.take_changes();
        self.take_committed();
        let (new, old) = (self.file.read::<{ COOKIE.end }>(self.handle(), 0), self.file.bytes());
        if old.get(COUNTER) != Some(&new[COUNTER]) {
            if old.get(COOKIE) != Some(&new[COOKIE]) {
                self.image.schema = Rc::default();
            }
            self.image.file = self.file.commit(self.handle());
        }
        if self.has_touched_side.take() {
            self.image.side = self.read_side();
        }
        self.image.clone()
    }

    /// Takes back what has been committed since the reference was last settled.
    pub fn take_back(&mut self) {
        let before = self.image.clone();
        self.settle();
        self.load(&before);
    }

    /// Goes to another state. The reference must be settled.
    pub fn load(&mut self, image: &Image) {
        if !image.has_schema_of(&self.image) || !image.side.is(&self.image.side) {
            self.compiled.clear();
        }
        if !image.side.is(&self.image.side) {
            self.load_side(&image.side);
            self.image.side = image.side.clone();
        }
        if image.is(&self.image) {
            return;
        }
        let counter = self.file.bytes()[COUNTER].to_vec();
        let changed = self.file.go_to(&image.file);
        if image.has_schema_of(&self.image) && self.file.bytes()[COUNTER] != counter {
            self.overwrite(changed);
        } else if self.file.bytes()[ENCODING] > 1 || self.is_in_utf16() {
            // SQLite takes what it deserializes for UTF-8, once it has read any schema.
            let (handle, nothing) = (self.handle(), std::ptr::null_mut());
            let reset = ffi::SQLITE_FCNTL_RESET_CACHE;
            unsafe { ffi::sqlite3_file_control(handle, c"main".as_ptr(), reset, nothing) };
            self.overwrite(changed);
            self.forget_schema();
        } else {
            self.compiled.clear();
            deserialize(&self.connection, self.file.bytes());
            self.file.watch(self.handle());
            // A TEMP trigger would stay with the schema that has been replaced, and never fire.
            self.forget_schema();
        }
        self.image = image.clone();
    }

    /// A step can make it so while the database is empty, which leaves no mark in the file.
    fn is_in_utf16(&self) -> bool {
        let encoding = || query(self.connection(), "PRAGMA encoding");
        self.file.bytes()[ENCODING] == 0
            && encoding().is_ok_and(|it| it.rows != [[Value::text("UTF-8")]])
    }

    /// Writes the bytes that differ behind SQLite's back, which spares it parsing the schema again.
    /// Its next read finds another change counter, and drops its cache.
    fn overwrite(&self, changed: Vec<std::ops::Range<usize>>) {
        self.file.write_out(self.handle(), changed);
        // Reading now keeps the counter that SQLite remembers in step with `self.image`.
        self.must("PRAGMA schema_version");
    }
}

fn deserialize(connection: &SqliteConnection, bytes: &[u8]) {
    let (length, room) = (bytes.len() as i64, bytes.len() as i64 + 32 * PAGE_BYTES as i64);
    let flags = ffi::SQLITE_DESERIALIZE_FREEONCLOSE | ffi::SQLITE_DESERIALIZE_RESIZEABLE;
    let code = unsafe {
        let copy = ffi::sqlite3_malloc64(room as u64).cast::<u8>();
        assert!(!copy.is_null(), "memory for the reference");
        copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        ffi::sqlite3_deserialize(connection.handle(), c"main".as_ptr(), copy, length, room, flags)
    };
    connection.check(code).expect("the reference loads its own image");
}

/// A new connection to a copy of the file.
fn connect(file: &[u8]) -> SqliteConnection {
    let connection = Sqlite::bundled().in_memory().expect("memory for the reference");
    // A connection keeps the first text encoding that it meets.
    let encoding = match file.get(ENCODING) {
        Some(2) => "UTF-16le",
        Some(3) => "UTF-16be",
        _ => "UTF-8",
    };
    query(&connection, &format!("PRAGMA encoding = '{encoding}'")).expect("a valid pragma");
    deserialize(&connection, file);
    connection
}
