//! Makes sure that the bundled SQLite has its pre-update hook, on which the `cdc` check rests.
//!
//! rusqlite's feature for the hook needs libclang. Inside this repository, `.cargo/config.toml`
//! passes the flag instead. `cargo install --git` and crates that depend on this one don't read that
//! file, so for them the same source is compiled again here, with the hook. The linker meets this
//! copy first, and takes nothing from the other.

use std::env;
use std::path::Path;

const HOOK: &str = "SQLITE_ENABLE_PREUPDATE_HOOK";

/// The options of the bundled build that bear on SQL or on rusqlite, and those that another crate's
/// features of rusqlite may ask for. A function that this copy lacked would bring in the other.
const OPTIONS: &[&str] = &[
    HOOK,
    "SQLITE_DEFAULT_FOREIGN_KEYS",
    "SQLITE_ENABLE_API_ARMOR",
    "SQLITE_ENABLE_COLUMN_METADATA",
    "SQLITE_ENABLE_DBSTAT_VTAB",
    "SQLITE_ENABLE_FTS3",
    "SQLITE_ENABLE_FTS3_PARENTHESIS",
    "SQLITE_ENABLE_FTS5",
    "SQLITE_ENABLE_MATH_FUNCTIONS",
    "SQLITE_ENABLE_RTREE",
    "SQLITE_ENABLE_STAT4",
    "SQLITE_ENABLE_UNLOCK_NOTIFY",
    "SQLITE_SOUNDEX",
    "SQLITE_USE_URI",
    "HAVE_ISNAN",
    "HAVE_LOCALTIME_R",
    "HAVE_USLEEP",
];

fn main() {
    println!("cargo::rerun-if-env-changed=LIBSQLITE3_FLAGS");
    if env::var("LIBSQLITE3_FLAGS").is_ok_and(|flags| flags.contains(HOOK)) {
        return;
    }
    let folder = env::var("DEP_SQLITE3_INCLUDE").expect("libsqlite3-sys tells where its source is");
    let mut build = cc::Build::new();
    build.file(Path::new(&folder).join("sqlite3.c")).warnings(false);
    for option in OPTIONS {
        build.define(option, "1");
    }
    build.define("SQLITE_DEFAULT_MEMSTATUS", "0").compile("sqlite3_with_hook");
}
