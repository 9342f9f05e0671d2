//! Has the bundled SQLite recover, check and read one database of a state, on the simulated disk.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rusqlite::{Connection, ErrorCode, Result, ffi};
use xxhash_rust::xxh3::Xxh3Default;

use super::content::{Content, each_row};
use super::pages::has_pages_of;
use super::replay::State;
use super::{HEADER, JOURNAL, Kind, WAL, is_super_journal};
use crate::bytes::Bytes;
use crate::target::Sqlite;
use crate::world::{Disk, Files, World};

/// The content of a sound database, or else SQLite's words for what is wrong.
pub(crate) type Inspection = std::result::Result<Rc<Content>, String>;

/// Opens the database of that path before the bundled SQLite does, and gives the files as it leaves
/// them, or else what went wrong.
pub(crate) type Recovery = Rc<dyn Fn(Files, &str) -> std::result::Result<Files, String>>;

/// This many recovered files are kept.
const RECENT_IMAGES: usize = 4;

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
#[derive(Default)]
pub(crate) struct Database {
    pub name: PathBuf,
    root: PathBuf,
    pub recovery: Option<Recovery>,
    /// By the hash of the files as they were left, that of the database after recovery.
    recovered: HashMap<u128, u128>,
    /// Likewise the database itself, the latest first. None if it can't be recovered.
    recent: VecDeque<(u128, Option<Bytes>)>,
    inspected: HashMap<u128, Inspection>,
    outlines: HashMap<u128, Option<u128>>,
}

impl Database {
    pub fn new(root: &Path, name: &Path) -> Self {
        Self { name: name.to_owned(), root: root.to_owned(), ..Self::default() }
    }

    /// The hash of its file after recovery.
    pub fn image(&mut self, state: &State) -> u128 {
        let key = self.key(state);
        if let Some(&image) = self.recovered.get(&key) {
            return image;
        }
        let image = self.recover(state).map_or(key, |it| it.hash());
        self.recovered.insert(key, image);
        image
    }

    /// Whether the state recovers to the file of a sound one, but for the pages that are free.
    /// If so, it has that one's image from now on.
    pub fn has_pages_of(&mut self, state: &State, sound: &State) -> bool {
        let files = self.recover(state).zip(self.recover(sound));
        let is_same = files.is_some_and(|(file, sound)| has_pages_of(&file, &sound));
        if is_same {
            let (key, image) = (self.key(state), self.image(sound));
            self.recovered.insert(key, image);
        }
        is_same
    }

    /// It reads the rows only if neither the bytes nor the outlines tell.
    pub fn holds_the_same(&mut self, one: &State, other: &State) -> bool {
        self.image(one) == self.image(other)
            || self.outline(one) == self.outline(other)
                && (self.inspect(one).ok().zip(self.inspect(other).ok()))
                    .is_some_and(|(one, other)| one.differing(&other).is_empty())
    }

    fn outline(&mut self, state: &State) -> Option<u128> {
        let image = self.image(state);
        if !self.outlines.contains_key(&image) {
            let outline = self.ask(state, Content::outline).ok();
            self.outlines.insert(image, outline);
        }
        self.outlines[&image]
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
        &mut self,
        state: &State,
        keeps: &dyn Fn(&str) -> bool,
    ) -> std::result::Result<Content, String> {
        let lacks_collation = Cell::new(false);
        self.ask(state, |database| {
            // SAFETY: the flag outlives the connection, and the handle is open.
            unsafe {
                let flag = std::ptr::from_ref(&lacks_collation).cast_mut().cast();
                ffi::sqlite3_collation_needed(database.handle(), flag, Some(make_up_collation));
            }
            // A program may break a CHECK on purpose, or call a function of its own in one.
            database.execute_batch("PRAGMA ignore_check_constraints = ON; BEGIN")?;
            match damage(database, &lacks_collation)? {
                Some(damage) => Ok(Err(damage)),
                None => Content::read(database, keeps).map(Ok),
            }
        })?
    }

    /// Hands `question` a connection to a copy of the recovered database.
    pub fn ask<T>(
        &mut self,
        state: &State,
        question: impl FnOnce(&Connection) -> Result<T>,
    ) -> std::result::Result<T, String> {
        let path = self.path();
        let files = match self.recover(state) {
            Some(file) => Files::from([(path.clone(), file)]),
            // SQLite is to say what is wrong.
            None => self.first_recovery(state)?,
        };
        let ask = || question(&Sqlite::connect_to_world(&path)?);
        World::new(Disk::with_files(files)).enter(ask).0.map_err(|error| error.to_string())
    }

    /// Its one file, as the next program to open and close it would leave it. None if that fails.
    pub fn recover(&mut self, state: &State) -> Option<Bytes> {
        let key = self.key(state);
        let known = self.recent.iter().position(|it| it.0 == key);
        let (_, file) = match known.and_then(|place| self.recent.remove(place)) {
            Some(known) => known,
            None => (key, self.recover_anew(state)),
        };
        self.recent.push_front((key, file.clone()));
        self.recent.truncate(RECENT_IMAGES);
        file
    }

    fn recover_anew(&self, state: &State) -> Option<Bytes> {
        let (mut files, path) = (self.first_recovery(state).ok()?, self.path());
        if needs_recovery(&files, &path) {
            let open = || Sqlite::connect_to_world(&path)?.execute_batch("PRAGMA schema_version");
            let (opened, world) = World::new(Disk::with_files(files)).enter(open);
            files = opened.ok().map(|()| world.disk.files().collect())?;
            // The close has failed to move the WAL into the database.
            files.get(&format!("{path}{WAL}")).is_none_or(|it| it.len() == 0).then_some(())?;
        }
        Some(files.remove(&path).unwrap_or_default())
    }

    fn first_recovery(&self, state: &State) -> std::result::Result<Files, String> {
        let (files, path) = (self.files(state), self.path());
        match self.recovery.as_ref().filter(|_| needs_recovery(&files, &path)) {
            Some(recover) => recover(files, &path),
            None => Ok(files),
        }
    }

    fn key(&self, state: &State) -> u128 {
        let mut hasher = Xxh3Default::new();
        for (name, entry) in state.iter().filter(|it| belongs_to(it.0, &self.name)) {
            hasher.update(name.as_os_str().as_encoded_bytes());
            hasher.update(&entry.bytes.hash().to_le_bytes());
        }
        hasher.digest128()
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

fn needs_recovery(files: &Files, path: &str) -> bool {
    let is_beside = |suffix| files.get(&format!("{path}{suffix}")).is_some_and(|it| it.len() > 0);
    files.contains_key(path) && (is_beside(JOURNAL) || is_beside(WAL))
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
