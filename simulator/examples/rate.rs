//! Measures the default campaign on the engine beside plain SQLite, in CPU time.
//!
//! Each seed is generated, run under its faults and checked. Then its statements run once more, on
//! one connection to an in-memory SQLite, with nothing checked. The two take turns, so that a busy
//! machine slows both alike.

use std::collections::BTreeMap;
use std::time::Duration;

use clap::Parser;
use cpu_time::ThreadTime;
use rusqlite::types::ValueRef;
use simulator::case::Action;
use simulator::target::Engine;
use simulator::{Case, Feature, Recipe, Simulator, Value};

/// The program's own.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The lengths of a usual run, and of one ten times as long.
const LENGTHS: [usize; 2] = [100, 1000];

#[derive(Parser)]
struct Options {
    /// How many seeds to run
    #[arg(default_value_t = 2000)]
    seeds: u64,
    #[arg(long, default_value_t = 70_000_000)]
    first_seed: u64,
}

#[derive(Default)]
struct Tally {
    statements: u64,
    time: Duration,
}

impl Tally {
    /// Times `body`, which tells how many statements it ran.
    fn add(&mut self, body: impl FnOnce() -> u64) {
        let start = ThreadTime::now();
        self.statements += body();
        self.time += start.elapsed();
    }

    fn rate(&self) -> f64 {
        self.statements as f64 / self.time.as_secs_f64()
    }
}

fn main() {
    // On plain SQLite, ATTACH makes real files.
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::env::set_current_dir(&folder).expect("a folder that was just made");
    let (options, simulator) = (Options::parse(), Simulator::new(Engine::default()));
    let simulate = |seed, recipe: &Recipe| simulator.run_seed(seed, recipe).1.statements;
    // The recipes take turns too.
    let beside_sqlite = |seeds, recipes: &[Recipe]| {
        let mut tallies = Vec::from_iter(recipes.iter().map(|_| <[Tally; 2]>::default()));
        for seed in options.first_seed..options.first_seed + seeds {
            for (recipe, [checked, plain]) in recipes.iter().zip(&mut tallies) {
                checked.add(|| simulate(seed, recipe));
                let case = simulator.generate(seed, recipe);
                plain.add(|| run_plainly(&case));
            }
        }
        tallies
    };
    let [checked, plain] = beside_sqlite(options.seeds, &[Recipe::default()]).remove(0);
    let peak_mb = peak_memory_mb();
    let mut recipe = Recipe::default();
    recipe.without = vec![Feature::IoFault, Feature::Crash, Feature::LowMemory];
    let [calm, calm_plain] = beside_sqlite(options.seeds, &[recipe]).remove(0);
    let recipes = LENGTHS.map(|steps| {
        let mut recipe = Recipe::default();
        recipe.steps = Some(steps);
        recipe
    });
    let by_length = beside_sqlite(options.seeds.div_ceil(5), &recipes);
    let ([short, plain_short], [long, plain_long]) = (&by_length[0], &by_length[1]);
    let [few, many] = LENGTHS;
    println!("| Simulator | |\n|---|--:|");
    println!("| Checked statements a CPU-second, on the engine | {:.0} |", checked.rate());
    println!("| Unchecked statements a CPU-second, on in-memory SQLite | {:.0} |", plain.rate());
    println!("| The first over the second | {:.2} |", checked.rate() / plain.rate());
    println!("| The same in runs without faults | {:.2} |", calm.rate() / calm_plain.rate());
    println!("| Peak resident memory, MB | {peak_mb} |");
    let growth = long.time.div_duration_f64(short.time);
    println!("| Time for {many} steps over time for {few} | {growth:.1} |");
    let growth = plain_long.time.div_duration_f64(plain_short.time);
    println!("| The same on in-memory SQLite | {growth:.1} |");
}

fn peak_memory_mb() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("a peak");
    line.trim_end_matches("kB").trim().parse::<u64>().expect("a size") * 1024 / 1_000_000
}

/// Returns how many statements ran, to their end or to an error.
fn run_plainly(case: &Case) -> u64 {
    let connection = rusqlite::Connection::open_in_memory().expect("memory for a database");
    let (page_size, foreign_keys) = (case.settings.page_size, case.settings.foreign_keys);
    connection
        .execute_batch(&format!("PRAGMA page_size={page_size}; PRAGMA foreign_keys={foreign_keys}"))
        .expect("valid pragmas");
    let (mut slots, mut count) = (BTreeMap::new(), 0);
    for step in &case.steps {
        match &step.action {
            Action::Sql { sql, params } => {
                count += 1;
                let _ = connection.prepare(sql).and_then(|mut it| drain(&mut it, params));
            }
            Action::Prepare { slot, sql } => {
                slots.insert((step.conn, *slot), connection.prepare(sql));
            }
            Action::Fetch { slot, params, .. } => {
                if let Some(Ok(statement)) = slots.get_mut(&(step.conn, *slot)) {
                    count += 1;
                    let _ = drain(statement, params);
                }
            }
            _ => {}
        }
    }
    count
}

fn drain(statement: &mut rusqlite::Statement, params: &[Value]) -> rusqlite::Result<()> {
    for (index, value) in (1..=statement.parameter_count()).zip(params) {
        let value = match value {
            Value::Null => ValueRef::Null,
            Value::Integer(integer) => ValueRef::Integer(*integer),
            Value::Real(real) => ValueRef::Real(*real),
            Value::Text(text) => ValueRef::Text(text),
            Value::Blob(blob) => ValueRef::Blob(blob),
        };
        statement.raw_bind_parameter(index, value)?;
    }
    let mut rows = statement.raw_query();
    while rows.next()?.is_some() {}
    Ok(())
}
