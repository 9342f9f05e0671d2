//! SQLite's C interface as a table of functions, so that one target serves the bundled build and any other.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use rusqlite::ffi::{
    self, sqlite3, sqlite3_api_routines, sqlite3_context, sqlite3_destructor_type, sqlite3_module,
    sqlite3_stmt, sqlite3_value, sqlite3_vfs,
};

use super::{memory, real_files, vfs};

/// The first release with all the functions below, and with the SQL that every run may use.
const OLDEST_VERSION: c_int = 3_035_000;

/// Makes a loaded library call its own functions, and not the bundled ones of the same names.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
const OWN_SYMBOLS_FIRST: c_int = libc::RTLD_DEEPBIND;
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
const OWN_SYMBOLS_FIRST: c_int = 0;

type Scalar = Option<unsafe extern "C" fn(*mut sqlite3_context, c_int, *mut *mut sqlite3_value)>;

/// Why a SQLite library can't be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LibraryError {
    /// The file is missing, or no shared library.
    #[error("cannot load {}: {cause}", path.display())]
    Unloadable {
        /// The file.
        path: PathBuf,
        /// What the system says.
        cause: String,
    },
    /// The library lacks a function of SQLite's C interface.
    #[error("{} has no function {symbol}: it must have SQLite's whole C interface", path.display())]
    MissingSymbol {
        /// The file.
        path: PathBuf,
        /// The function.
        symbol: &'static str,
    },
    /// The library is older than 3.35.0.
    #[error("{} is SQLite {version}: it must be 3.35.0 or later", path.display())]
    TooOld {
        /// The file.
        path: PathBuf,
        /// The version that it reports.
        version: String,
    },
}

/// The functions that a target can do without.
pub(super) struct Optional {
    pub sqlite3_config: Option<unsafe extern "C" fn(c_int, ...) -> c_int>,
    pub sqlite3_db_config: Option<unsafe extern "C" fn(*mut sqlite3, c_int, ...) -> c_int>,
    pub sqlite3_test_control: Option<unsafe extern "C" fn(c_int, ...) -> c_int>,
    pub sqlite3_auto_extension: Option<unsafe extern "C" fn(Option<Entry>) -> c_int>,
    sqlite3_compileoption_used: Option<unsafe extern "C" fn(*const c_char) -> c_int>,
}

impl Optional {
    fn linked() -> Self {
        Self {
            sqlite3_config: Some(ffi::sqlite3_config),
            sqlite3_db_config: Some(ffi::sqlite3_db_config),
            sqlite3_test_control: Some(ffi::sqlite3_test_control),
            sqlite3_auto_extension: Some(ffi::sqlite3_auto_extension),
            sqlite3_compileoption_used: Some(ffi::sqlite3_compileoption_used),
        }
    }

    fn find_in(library: &Library) -> Self {
        fn find<T: Copy>(library: &Library, name: &str) -> Option<T> {
            // SAFETY: the types are those of SQLite's interface, which never change.
            unsafe { library.get::<T>(name.as_bytes()) }.ok().map(|symbol| *symbol)
        }
        Self {
            sqlite3_config: find(library, "sqlite3_config"),
            sqlite3_db_config: find(library, "sqlite3_db_config"),
            sqlite3_test_control: find(library, "sqlite3_test_control"),
            sqlite3_auto_extension: find(library, "sqlite3_auto_extension"),
            sqlite3_compileoption_used: find(library, "sqlite3_compileoption_used"),
        }
    }
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            pub optional: Optional,
        }

        impl Api {
            fn linked() -> Self {
                Self { $($name: ffi::$name,)* optional: Optional::linked() }
            }

            fn find_in(library: &Library) -> Result<Self, &'static str> {
                // SAFETY: the types are those of SQLite's interface, which never change.
                Ok(Self {
                    $($name: *unsafe { library.get(stringify!($name).as_bytes()) }.map_err(|_| stringify!($name))?,)*
                    optional: Optional::find_in(library),
                })
            }
        }
    };
}

functions! {
    sqlite3_libversion_number() -> c_int;
    sqlite3_vfs_register(*mut sqlite3_vfs, c_int) -> c_int;
    sqlite3_vfs_unregister(*mut sqlite3_vfs) -> c_int;
    sqlite3_vfs_find(*const c_char) -> *mut sqlite3_vfs;
    sqlite3_randomness(c_int, *mut c_void);
    sqlite3_open_v2(*const c_char, *mut *mut sqlite3, c_int, *const c_char) -> c_int;
    sqlite3_close(*mut sqlite3) -> c_int;
    sqlite3_errmsg(*mut sqlite3) -> *const c_char;
    sqlite3_get_autocommit(*mut sqlite3) -> c_int;
    sqlite3_txn_state(*mut sqlite3, *const c_char) -> c_int;
    sqlite3_changes(*mut sqlite3) -> c_int;
    sqlite3_last_insert_rowid(*mut sqlite3) -> i64;
    sqlite3_prepare_v2(*mut sqlite3, *const c_char, c_int, *mut *mut sqlite3_stmt, *mut *const c_char) -> c_int;
    sqlite3_step(*mut sqlite3_stmt) -> c_int;
    sqlite3_reset(*mut sqlite3_stmt) -> c_int;
    sqlite3_finalize(*mut sqlite3_stmt) -> c_int;
    sqlite3_bind_parameter_count(*mut sqlite3_stmt) -> c_int;
    sqlite3_bind_null(*mut sqlite3_stmt, c_int) -> c_int;
    sqlite3_bind_int64(*mut sqlite3_stmt, c_int, i64) -> c_int;
    sqlite3_bind_double(*mut sqlite3_stmt, c_int, f64) -> c_int;
    sqlite3_bind_text64(*mut sqlite3_stmt, c_int, *const c_char, u64, sqlite3_destructor_type, u8) -> c_int;
    sqlite3_bind_blob64(*mut sqlite3_stmt, c_int, *const c_void, u64, sqlite3_destructor_type) -> c_int;
    sqlite3_column_count(*mut sqlite3_stmt) -> c_int;
    sqlite3_column_name(*mut sqlite3_stmt, c_int) -> *const c_char;
    sqlite3_column_value(*mut sqlite3_stmt, c_int) -> *mut sqlite3_value;
    sqlite3_value_type(*mut sqlite3_value) -> c_int;
    sqlite3_value_int64(*mut sqlite3_value) -> i64;
    sqlite3_value_double(*mut sqlite3_value) -> f64;
    sqlite3_value_text(*mut sqlite3_value) -> *const u8;
    sqlite3_value_blob(*mut sqlite3_value) -> *const c_void;
    sqlite3_value_bytes(*mut sqlite3_value) -> c_int;
    sqlite3_create_function_v2(
        *mut sqlite3, *const c_char, c_int, c_int, *mut c_void, Scalar, Scalar,
        Option<unsafe extern "C" fn(*mut sqlite3_context)>, Option<unsafe extern "C" fn(*mut c_void)>
    ) -> c_int;
    sqlite3_create_collation_v2(
        *mut sqlite3, *const c_char, c_int, *mut c_void,
        Option<unsafe extern "C" fn(*mut c_void, c_int, *const c_void, c_int, *const c_void) -> c_int>,
        Option<unsafe extern "C" fn(*mut c_void)>
    ) -> c_int;
    sqlite3_create_module_v2(
        *mut sqlite3, *const c_char, *const sqlite3_module, *mut c_void, Option<unsafe extern "C" fn(*mut c_void)>
    ) -> c_int;
    sqlite3_user_data(*mut sqlite3_context) -> *mut c_void;
    sqlite3_result_null(*mut sqlite3_context);
    sqlite3_result_int64(*mut sqlite3_context, i64);
    sqlite3_result_double(*mut sqlite3_context, f64);
    sqlite3_result_text64(*mut sqlite3_context, *const c_char, u64, sqlite3_destructor_type, u8);
    sqlite3_result_blob64(*mut sqlite3_context, *const c_void, u64, sqlite3_destructor_type);
}

impl Api {
    /// The SQLite that is linked into this program.
    pub fn bundled() -> &'static Self {
        static BUNDLED: LazyLock<Api> = LazyLock::new(|| {
            let api = Api::linked();
            // It is the reference too, which a mistake of its own must not take down.
            memory::install::<false>(&api);
            api.register_vfs();
            real_files::guard_bundled(&api);
            api
        });
        &BUNDLED
    }

    /// Loads a shared library. It stays loaded for the life of the process.
    pub fn load(path: &Path) -> Result<&'static Self, LibraryError> {
        let unloadable = |cause: String| LibraryError::Unloadable { path: path.into(), cause };
        // A bare name would be looked for among the system's libraries, and might find another.
        let file = path.canonicalize().map_err(|error| unloadable(error.to_string()))?;
        // SAFETY: loading runs the library's code, which is what the caller asks for.
        let library =
            unsafe { Library::open(Some(&file), RTLD_NOW | RTLD_LOCAL | OWN_SYMBOLS_FIRST) };
        let library = library.map_err(|error| unloadable(error.to_string()))?;
        // An old release lacks functions too, but its age is the better thing to tell.
        // SAFETY: the type is that of SQLite's interface.
        let ask =
            unsafe { library.get::<unsafe extern "C" fn() -> c_int>(b"sqlite3_libversion_number") };
        if let Some(number) = ask.ok().map(|ask| unsafe { ask() }).filter(|it| *it < OLDEST_VERSION)
        {
            return Err(LibraryError::TooOld { path: path.into(), version: dotted(number) });
        }
        let api = Self::find_in(&library)
            .map_err(|symbol| LibraryError::MissingSymbol { path: path.into(), symbol })?;
        std::mem::forget(library);
        let _turn = take_turn();
        memory::install::<true>(&api);
        api.register_vfs();
        // SAFETY: the VFS was just registered. Now it becomes the default.
        unsafe { (api.sqlite3_vfs_register)((api.sqlite3_vfs_find)(vfs::NAME.as_ptr()), 1) };
        real_files::strip_loaded(&api);
        Ok(Box::leak(Box::new(api)))
    }

    pub fn is_bundled(&self) -> bool {
        std::ptr::eq(self, Self::bundled())
    }

    /// None if the build doesn't tell.
    pub fn is_built_with(&self, option: &CStr) -> Option<bool> {
        // SAFETY: the name outlives the call.
        self.optional
            .sqlite3_compileoption_used
            .map(|is_used| unsafe { is_used(option.as_ptr()) } != 0)
    }

    /// Gives the library the simulated machine's files.
    fn register_vfs(&self) {
        // SAFETY: the VFS is leaked, so it outlives its registration.
        unsafe { (self.sqlite3_vfs_register)(Box::leak(Box::new(vfs::methods())), 0) };
    }

    pub fn version_number(&self) -> c_int {
        // SAFETY: it takes no arguments and has no preconditions.
        unsafe { (self.sqlite3_libversion_number)() }
    }

    pub fn version(&self) -> String {
        dotted(self.version_number())
    }

    /// Seeds the library's one random generator from the host.
    ///
    /// It takes its seed from the default VFS. Ours is the default only for this moment, so that
    /// other users of the library in this process keep their real files.
    pub fn reseed(&self) {
        // SAFETY: both VFS pointers come from the library, and the byte outlives the call.
        unsafe {
            let usual = (self.sqlite3_vfs_find)(std::ptr::null());
            (self.sqlite3_vfs_register)((self.sqlite3_vfs_find)(vfs::NAME.as_ptr()), 1);
            (self.sqlite3_randomness)(0, std::ptr::null_mut());
            (self.sqlite3_randomness)(1, [0u8].as_mut_ptr().cast());
            (self.sqlite3_vfs_register)(usual, 1);
        }
    }
}

fn dotted(version: c_int) -> String {
    format!("{}.{}.{}", version / 1_000_000, version / 1000 % 1000, version % 1000)
}

/// The right to use SQLite, until it is dropped.
pub(crate) struct Turn {
    _guard: MutexGuard<'static, ()>,
}

impl Drop for Turn {
    fn drop(&mut self) {
        real_files::drop_fences();
    }
}

/// SQLite's random generator belongs to the process, so simulations in one process take turns.
pub(crate) fn take_turn() -> Turn {
    static TURN: Mutex<()> = Mutex::new(());
    Turn { _guard: TURN.lock().unwrap_or_else(PoisonError::into_inner) }
}

pub(super) type Entry =
    unsafe extern "C" fn(*mut sqlite3, *mut *mut c_char, *const sqlite3_api_routines) -> c_int;
