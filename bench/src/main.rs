//! Measures the engine beside SQLite, and prints Markdown tables. `docs/measurements.md` has the method.

mod capture;
mod compare;
mod contender;
mod digest;
mod items;
mod memory;
mod plans;
mod schema;
mod trial;
mod workloads;

use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum, value_parser};

use contender::{Contender, Settings};
use trial::Trials;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Measures the engine beside SQLite, in CPU time. Files go to the folder that TMPDIR names.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    part: Part,
    /// How many rows the table has
    #[arg(long, global = true, default_value_t = 100_000)]
    #[arg(value_parser = value_parser!(u64).range(100..=1 << 31))]
    rows: u64,
    /// How often each measurement is made; the best counts
    #[arg(long, global = true, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    rounds: u32,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Part {
    /// Reads and writes
    Workloads {
        /// The names of those to run, or parts of them; all by default
        filters: Vec<String>,
        /// Runs just this one, as for a profile
        #[arg(long)]
        only: Option<Contender>,
    },
    /// The work of generated statements; fails where the engine's plan is far worse than SQLite's
    Plans {
        /// The first seed; each stands for a schema and 100 statements
        #[arg(long, default_value_t = 0)]
        seed: u32,
        /// How many seeds
        #[arg(long, default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
        count: u32,
    },
    /// What a large schema costs
    Schema,
    /// What change capture and the replication log cost
    Capture,
    /// The engine's resident memory on a large table
    Memory {
        /// The size of the table; the disk needs several times as much room
        #[arg(long, default_value_t = 1000, value_parser = value_parser!(u64).range(1..=500_000))]
        megabytes: u64,
    },
}

fn run(Arguments { part, rows, rounds, settings }: Arguments) -> Result<()> {
    let trials = Trials::new(settings, rows, rounds)?;
    match part {
        Part::Workloads { filters, only: Some(only) } => {
            compare::report(&trials, &[only], &filters)
        }
        Part::Workloads { filters, only: None } => {
            compare::report(&trials, Contender::value_variants(), &filters)
        }
        Part::Plans { seed, count } => {
            plans::report(&trials, seed.into()..u64::from(seed) + u64::from(count))
        }
        Part::Schema => schema::report(&trials),
        Part::Capture => capture::report(&trials),
        Part::Memory { megabytes } => memory::report(&trials, megabytes),
    }
}

fn main() -> ExitCode {
    if cfg!(debug_assertions) {
        eprintln!("warning: these are the figures of a debug build; use --release");
    }
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_contenders_agree_on_a_few_rows() {
        for part in ["workloads", "capture"] {
            let words = ["bench", part, "--rows", "300", "--rounds", "1", "--synchronous", "off"];
            run(Arguments::parse_from(words)).unwrap();
        }
    }

    #[test]
    fn no_plan_is_far_worse_than_that_of_sqlite() {
        run(Arguments::parse_from(["bench", "plans", "--rows", "3000", "--count", "6"])).unwrap();
    }
}
