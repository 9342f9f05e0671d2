//! Deterministic simulation testing for SQLite-compatible databases.
//!
//! A seed becomes a [`Case`]. The case runs on a [`Target`], over a simulated disk that fails and
//! loses power, with its connections interleaved. Real SQLite then judges what was observed, and
//! the result is a [`Verdict`].
//!
//! What these pages show is kept in later releases. Items that are hidden from them serve this
//! repository's program and tests, and may change.

mod allowance;
mod attempts;
mod beacon;
mod bytes;
mod campaign;
pub mod case;
mod check;
mod cli;
mod content;
mod coverage;
mod diagnosis;
mod feature;
mod generate;
mod history;
mod interference;
mod lock_bytes;
mod migration;
mod migrator;
mod privacy;
mod program;
mod promise;
mod recording;
mod replication;
mod report;
mod run;
mod seeds;
mod shrink;
mod simulator;
mod sql;
pub mod target;
mod value;
mod verdict;
mod whole_file;
mod world;

pub use allowance::{Allowance, KnownBug};
pub use case::Case;
#[doc(hidden)]
pub use cli::main as shakedown_main;
pub use cli::main_for;
pub use coverage::Coverage;
pub use feature::Feature;
pub use generate::Recipe;
pub use promise::Check;
pub use seeds::{Counterexample, Passed};
#[doc(hidden)]
pub use shrink::shrink;
pub use shrink::{Budget, Shrunk};
pub use simulator::Simulator;
pub use target::Target;
pub use value::{ErrorClass, Row, SqlError, Value};
pub use verdict::{Failure, Verdict};
pub use world::{Host, HostFile, Lock, Region};
