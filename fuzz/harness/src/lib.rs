//! The fuzz targets, without libFuzzer, so that ordinary tests can replay their inputs.
//!
//! A target takes any bytes, and panics at a finding. It reads no clock and no real randomness, so
//! one input always does the same work.

mod change_log;
mod differential;
mod files;
mod json_input;
mod memory;
mod mutator;
mod sandbox;
#[cfg(feature = "simulate")]
mod simulate;
mod sql_text;

pub use differential::script as differential_script;
pub use mutator::ByteMutator;
use mutator::Mutator;
#[cfg(feature = "simulate")]
pub use simulate::case as simulated_case;

/// One thing to fuzz.
pub struct Target {
    /// The name that `cargo fuzz run` takes, and that of its folder in `corpus/fuzz/`.
    pub name: &'static str,
    run: fn(&[u8]),
    mutate: fn(&mut Mutator, &mut Vec<u8>),
}

/// The simulator's generator, faults and schedule, with all its checks.
#[cfg(feature = "simulate")]
pub const SIMULATE: Target =
    Target { name: "simulate", run: simulate::run, mutate: Mutator::vary_choices };

/// Any text, as SQL.
pub const SQL_TEXT: Target =
    Target { name: "sql_text", run: sql_text::run, mutate: sql_text::mutate };

/// Generated SQL, on the engine and on SQLite.
pub const SQL_DIFFERENTIAL: Target =
    Target { name: "sql_differential", run: differential::run, mutate: Mutator::vary_choices };

/// JSON, JSON5 or JSONB and a path, on the engine and on SQLite.
pub const JSON_INPUT: Target =
    Target { name: "json_input", run: json_input::run, mutate: json_input::mutate };

/// A damaged database, and perhaps its hot journal.
pub const DATABASE_FILE: Target =
    Target { name: "database_file", run: files::database::run, mutate: files::database::mutate };

/// A damaged write-ahead log.
pub const WAL_FILE: Target =
    Target { name: "wal_file", run: files::wal::run, mutate: files::wal::mutate };

/// A damaged change log or replication stream.
pub const CHANGE_LOG: Target =
    Target { name: "change_log", run: change_log::run, mutate: change_log::mutate };

impl Target {
    /// Every target.
    pub const ALL: &[Self] = &[
        #[cfg(feature = "simulate")]
        SIMULATE,
        SQL_TEXT,
        SQL_DIFFERENTIAL,
        JSON_INPUT,
        DATABASE_FILE,
        WAL_FILE,
        CHANGE_LOG,
    ];

    /// Tries one input, and panics if that finds a bug.
    pub fn run(&self, input: &[u8]) {
        (self.run)(input);
    }

    /// Changes the input that is the first `length` bytes of `buffer`, and returns its new length,
    /// which is at most `room`. `bytes` does the part that needs no knowledge of the format.
    pub fn mutate(
        &self,
        buffer: &mut [u8],
        length: usize,
        room: usize,
        seed: u32,
        bytes: ByteMutator,
    ) -> usize {
        let mut input = buffer[..length].to_vec();
        (self.mutate)(&mut Mutator::new(seed, room, bytes), &mut input);
        input.truncate(room);
        buffer[..input.len()].copy_from_slice(&input);
        input.len()
    }
}
