//! `random()` and `randomblob()` that any connection can repeat.
//!
//! Their values follow from the wall clock, which no two of an application's statements share, and
//! from how many values the statement has drawn. So the reference draws what the target did.
//!
//! The `unsafe` here relies on SQLite passing its own context and arguments, while the connection
//! that owns the [`Draws`] is open.

use std::cell::Cell;
use std::ffi::{CStr, c_int};

use rusqlite::ffi::{self, sqlite3, sqlite3_context, sqlite3_value};

use super::api::Api;
use super::connection::stepping;
use crate::world::{Dice, Host};

/// SQLite's usual limit on a value's length. Past it, SQLite is left to refuse the result.
const MOST_BYTES: i64 = 1_000_000_000;

/// How many values the running statement has drawn.
#[derive(Default)]
pub(super) struct Draws(Cell<u64>);

type Function = unsafe extern "C" fn(*mut sqlite3_context, c_int, *mut *mut sqlite3_value);

impl Draws {
    pub fn start_over(&self) {
        self.0.set(0);
    }

    /// # Safety
    /// The connection is open, and is closed before this moves or is dropped.
    pub unsafe fn install(&self, api: &Api, connection: *mut sqlite3) {
        let functions: [(&CStr, c_int, Function); 2] =
            [(c"random", 0, random), (c"randomblob", 1, blob)];
        let (flags, own) = (ffi::SQLITE_UTF8 | ffi::SQLITE_INNOCUOUS, std::ptr::from_ref(self));
        for (name, count, function) in functions {
            let (create, own) = (api.sqlite3_create_function_v2, own.cast_mut().cast());
            unsafe {
                create(
                    connection,
                    name.as_ptr(),
                    count,
                    flags,
                    own,
                    Some(function),
                    None,
                    None,
                    None,
                )
            };
        }
    }
}

unsafe fn next_dice(context: *mut sqlite3_context) -> Dice {
    let Draws(count) = unsafe { &*(stepping().sqlite3_user_data)(context).cast() };
    let seed = [Host::CURRENT.now_seconds() as u64, count.replace(count.get() + 1)];
    Dice::new(xxhash_rust::xxh3::xxh3_64(seed.map(u64::to_le_bytes).as_flattened()))
}

unsafe extern "C" fn random(context: *mut sqlite3_context, _: c_int, _: *mut *mut sqlite3_value) {
    // SQLite's own never gives the one integer that abs() fails on.
    unsafe {
        (stepping().sqlite3_result_int64)(
            context,
            (next_dice(context).next() as i64).max(-i64::MAX),
        )
    }
}

unsafe extern "C" fn blob(
    context: *mut sqlite3_context,
    _: c_int,
    arguments: *mut *mut sqlite3_value,
) {
    let api = stepping();
    unsafe {
        let mut bytes =
            vec![0u8; (api.sqlite3_value_int64)(*arguments).clamp(1, MOST_BYTES + 1) as usize];
        next_dice(context).fill(&mut bytes);
        let (start, length) = (bytes.as_ptr().cast(), bytes.len() as u64);
        (api.sqlite3_result_blob64)(context, start, length, ffi::SQLITE_TRANSIENT());
    }
}
