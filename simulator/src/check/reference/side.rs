//! The databases that a connection has beside the main one: its TEMP one, and those it has attached.

use std::ffi::CString;
use std::rc::Rc;

use rusqlite::ffi;

use super::Reference;
use crate::sql::quote_name;
use crate::value::Value;
use crate::world::{self, Disk, Files};

const TEMP: &str = "temp";

/// Their state. Those in files are on the disk of the reference's world, with any that are detached.
#[derive(Clone, Default)]
pub(in crate::check) struct Side(Option<Rc<State>>);

#[derive(Default)]
struct State {
    databases: Vec<Database>,
    files: Files,
}

struct Database {
    name: String,
    /// Empty for one without a file, whose content is then in `bytes`.
    file: String,
    bytes: Vec<u8>,
}

impl Side {
    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// Whether those without files are equal.
    pub fn has_bytes_of(&self, other: &Self) -> bool {
        fn contents(side: &Side) -> impl Iterator<Item = (&str, &[u8])> {
            let databases = side.0.iter().flat_map(|it| &it.databases);
            databases.filter(|it| !it.bytes.is_empty()).map(|it| (it.name.as_str(), &it.bytes[..]))
        }
        self.is(other) || contents(self).eq(contents(other))
    }

    /// What is left of them once the connection has closed.
    pub fn closed(&self) -> Self {
        Self(
            self.0
                .as_ref()
                .map(|it| Rc::new(State { files: it.files.clone(), ..State::default() })),
        )
    }
}

impl Reference {
    pub(super) fn side_databases(&self) -> impl Iterator<Item = (String, String)> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let rows = self.must("PRAGMA database_list").into_iter().skip(1);
        rows.map(move |row| (text(&row[1]), text(&row[2])))
    }

    pub(super) fn read_side(&self) -> Side {
        let read = |(name, file): (String, String)| {
            let bytes = if file.is_empty() { self.serialize(&name) } else { Vec::new() };
            Database { name, file, bytes }
        };
        let databases = self.side_databases().map(read).collect();
        Side(Some(Rc::new(State { databases, files: world::with(|it| it.disk.files().collect()) })))
    }

    pub(super) fn load_side(&self, Side(state): &Side) {
        for (name, _) in self.side_databases().filter(|(name, _)| name != TEMP) {
            self.must(&format!("DETACH {}", quote_name(&name)));
        }
        // A change of this setting is what makes SQLite drop its TEMP database.
        self.must("PRAGMA temp_store = file");
        self.must("PRAGMA temp_store = memory");
        let State { databases, files } = &*state.clone().unwrap_or_default();
        world::with(|world| world.disk = Disk::with_files(files.clone()));
        for Database { name, file, bytes } in databases {
            if name != TEMP {
                self.must(&format!("ATTACH {} AS {}", Value::text(file), quote_name(name)));
            }
            if !bytes.is_empty() {
                self.copy_into(name, bytes);
            }
        }
    }

    fn serialize(&self, name: &str) -> Vec<u8> {
        let (name, mut length) = (CString::new(name).expect("a name that SQLite gave"), 0);
        // The copy is SQLite's to make and ours to free.
        unsafe {
            let start = ffi::sqlite3_serialize(self.handle(), name.as_ptr(), &raw mut length, 0);
            let bytes = (!start.is_null())
                .then(|| std::slice::from_raw_parts(start, length as usize).to_vec());
            ffi::sqlite3_free(start.cast());
            bytes.unwrap_or_default()
        }
    }

    /// SQLite won't deserialize into TEMP, but makes a backup there.
    fn copy_into(&self, name: &str, bytes: &[u8]) {
        let source = super::connect(bytes);
        let name = CString::new(name).expect("a name that SQLite gave");
        let code = unsafe {
            let backup = ffi::sqlite3_backup_init(
                self.handle(),
                name.as_ptr(),
                source.handle(),
                c"main".as_ptr(),
            );
            ffi::sqlite3_backup_step(backup, -1);
            ffi::sqlite3_backup_finish(backup)
        };
        self.connection.check(code).expect("the reference loads its own image");
    }
}
