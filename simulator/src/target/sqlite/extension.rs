//! A user's loadable extensions, which every connection of the process then has.
//!
//! An extension keeps one pointer to the library that it serves. So a library that is under test
//! gets a copy of its own, beside the bundled one's.

use std::ffi::{c_char, c_int};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use rusqlite::ffi::{self, sqlite3, sqlite3_api_routines};

use super::api::{Api, Entry};
use super::connection::SqliteConnection;
use crate::world::World;

/// For the bundled library, and for the one that was loaded.
static ENTRIES: [RwLock<Vec<Entry>>; 2] = [const { RwLock::new(Vec::new()) }; 2];

pub(super) fn load(api: &'static Api, given: &Path) -> Result<(), String> {
    let unusable = |cause: String| format!("can't load the extension {}: {cause}", given.display());
    let entry = find_entry(given, !api.is_bundled()).map_err(unusable)?;
    let (entries, start): (_, Entry) =
        if api.is_bundled() { (&ENTRIES[0], start::<0>) } else { (&ENTRIES[1], start::<1>) };
    let register = api.optional.sqlite3_auto_extension.ok_or("the library takes no extensions")?;
    entries.write().unwrap_or_else(PoisonError::into_inner).push(entry);
    // SAFETY: the function has the type that SQLite calls it with. A second time changes nothing.
    unsafe { register(Some(start)) };
    let tried = World::default().enter(|| SqliteConnection::open(api, ":memory:").map(drop)).0;
    tried.map_err(|error| unusable(error.message))
}

/// As the shell's `.load` does, it tries the path with and without the system's ending.
fn find_entry(given: &Path, is_copied: bool) -> Result<Entry, String> {
    let whole = given.to_string_lossy();
    let (name, symbol) = match whole.rsplit_once(':').filter(|_| !given.exists()) {
        Some((name, symbol)) => (name, Some(symbol.to_owned())),
        None => (&*whole, None),
    };
    let ending = std::env::consts::DLL_SUFFIX;
    let path =
        [PathBuf::from(name), format!("{name}{ending}").into()].into_iter().find(|it| it.is_file());
    let path = path.ok_or("there is no such file")?;
    let copy = is_copied.then(|| {
        let copy = tempfile::NamedTempFile::new()?;
        std::fs::copy(&path, &copy).map(|_| copy.into_temp_path())
    });
    let copy = copy.transpose().map_err(|cause| cause.to_string())?;
    let file =
        copy.as_deref().unwrap_or(&path).canonicalize().map_err(|cause| cause.to_string())?;
    // SAFETY: loading runs the extension's code, which is what the user asks for.
    let library = unsafe { Library::open(Some(file), RTLD_NOW | RTLD_LOCAL) };
    let library = std::mem::ManuallyDrop::new(library.map_err(|cause| cause.to_string())?);
    let symbols = symbol.map_or_else(|| usual_symbols(&path), |it| vec![it]);
    // SAFETY: an entry point has this type, and the library stays loaded.
    let entry = symbols.iter().find_map(|it| unsafe { library.get::<Entry>(it.as_bytes()) }.ok());
    entry.map(|it| *it).ok_or_else(|| {
        format!(
            "it has no function {}. Name its entry point, as in PATH:NAME",
            symbols.join(" or ")
        )
    })
}

/// `libfoo2.so` has the general name, or else `sqlite3_foo_init`, with or without its digits.
fn usual_symbols(path: &Path) -> Vec<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let stem = name.strip_prefix("lib").unwrap_or(&name).split('.').next().unwrap_or_default();
    let only = |keeps: fn(&char) -> bool| String::from_iter(stem.chars().filter(keeps));
    let mut names = vec![
        "extension".to_owned(),
        only(char::is_ascii_alphabetic),
        only(char::is_ascii_alphanumeric),
    ];
    names.dedup();
    names.into_iter().map(|name| format!("sqlite3_{name}_init")).collect()
}

/// An extension may ask to stay loaded, which SQLite would take for an error here.
unsafe extern "C" fn start<const LIBRARY: usize>(
    connection: *mut sqlite3,
    message: *mut *mut c_char,
    routines: *const sqlite3_api_routines,
) -> c_int {
    let entries = ENTRIES[LIBRARY].read().unwrap_or_else(PoisonError::into_inner).clone();
    // SAFETY: the arguments are SQLite's, for just such a function.
    let mut codes = entries.iter().map(|entry| unsafe { entry(connection, message, routines) });
    let is_error = |code: &c_int| ![ffi::SQLITE_OK, ffi::SQLITE_OK_LOAD_PERMANENTLY].contains(code);
    codes.find(is_error).unwrap_or(ffi::SQLITE_OK)
}
