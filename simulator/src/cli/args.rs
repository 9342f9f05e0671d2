//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use clap::{Args, Parser, Subcommand};
use regex::Regex;

use crate::allowance::Allowance;
use crate::campaign::{Folder, Limits, Purpose, SeedRange, Shard, TargetKind, Usage, worker};
use crate::case::Settings;
use crate::feature::Feature;

const EXAMPLES: &str = "\
Examples:
  shakedown run -- python manage.py migrate    your program, killed and cut off at every point
  shakedown --seed 43                          one run, on Shakedown's own engine
  shakedown --time 60 --target sqlite          a minute's campaign on the bundled SQLite
  shakedown --time 60 --target engine+sqlite   both on one file, in processes that get killed
  shakedown --seeds 0..1000 --plant ddl-commits --out out
                                               find a planted bug, shrink it, write the reports
  shakedown --seeds 0..100000 --target sqlite --library ./libsqlite3.so --fail-fast
  shakedown replay corpus/ migration.sql       run saved cases and plain scripts
  shakedown --workload app.sql --time 60       your own transactions and invariants, under faults
  shakedown sweep migration.sql --from app.db  your migration, on a copy of your data
  shakedown --seeds 0..1000000 --shard 3/16 --out shard-3
  shakedown merge shard-* --out all            the shards' results as one

Exit status: 0 PASSED, 1 FAILED, 2 bad usage or input, 3 the harness itself broke,
4 INCOMPLETE: nothing failed, but not all that was asked for was tested.";

/// More steps than this would only run out of memory.
const MAX_STEPS: u64 = 1_000_000;
const MAX_JOBS: usize = 1024;

/// Finds the database bugs that need a crash, a race or a rollback to show.
///
/// A seed becomes a workload. It runs on the target over a simulated disk that fails and loses
/// power, with its connections interleaved and its processes killed, and real SQLite judges the results.
#[derive(Parser)]
#[command(name = "shakedown", bin_name = "shakedown", version, after_help = EXAMPLES, disable_help_subcommand = true)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten, next_help_heading = "Seeds")]
    pub seeds: SeedOptions,
    #[command(flatten, next_help_heading = "Target")]
    pub target: TargetOptions,
    #[command(flatten, next_help_heading = "Your application")]
    pub application: ApplicationOptions,
    #[command(flatten, next_help_heading = "Output")]
    pub output: OutputOptions,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run saved cases, folders of them, or plain .sql scripts
    #[command(
        after_help = "Examples:\n  shakedown replay out/17.json --plant ddl-commits\n  shakedown replay corpus/sqlite --library ./libsqlite3.so"
    )]
    Replay {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Stop at the first failure
        #[arg(long)]
        fail_fast: bool,
    },
    /// Make a failing case small, and save it as NAME.shrunk.json
    #[command(after_help = "Example:\n  shakedown shrink case.json --target sqlite --time 60")]
    Shrink {
        case: PathBuf,
        /// Keep the smallest case so far after this long
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        time: Option<Duration>,
    },
    /// Try crashes and I/O errors all through a migration, a script or a case
    #[command(
        after_help = "Examples:\n  shakedown sweep migration.sql --from app.db\n  shakedown sweep db/migrations/ --from app.db"
    )]
    Sweep(SweepOptions),
    /// Crash-test any program that keeps its data in SQLite, unmodified
    #[command(after_help = ABOUT_RUN)]
    Run(RunOptions),
    /// Report the shards of a campaign as one
    #[command(after_help = "Example:\n  shakedown merge shard-* --out all")]
    Merge {
        /// Each shard's --out
        #[arg(required = true, value_name = "DIR")]
        folders: Vec<PathBuf>,
    },
    /// List the bugs that --plant can switch on
    Bugs,
    /// List what the checks let go, by the names that --allow and --deny take
    Allowances,
    /// List the features that --without can switch off
    Features,
    /// Print the script that lets a shell complete this program's words
    #[command(
        after_help = "Example:\n  shakedown completions bash > ~/.local/share/bash-completion/completions/shakedown"
    )]
    Completions { shell: clap_complete::Shell },
    #[command(name = worker::SUBCOMMAND, hide = true)]
    Worker,
}

#[derive(Args, Default, PartialEq)]
pub(super) struct SeedOptions {
    /// Run one seed [default: a random one]
    #[arg(long, value_name = "N", conflicts_with_all = ["seeds", "time", "shard"])]
    pub seed: Option<u64>,
    /// Run a campaign from A up to, not including, B; `A..` runs until --time or Ctrl-C
    #[arg(long, value_name = "A..B")]
    pub seeds: Option<SeedRange>,
    /// Start no seed after this long; without --seeds, begin at a random one
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time: Option<Duration>,
    /// How many worker processes [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = jobs)]
    pub jobs: Option<NonZeroUsize>,
    /// Run every Nth seed of the range, beginning with the Kth, counted from 0
    #[arg(long, value_name = "K/N", requires = "seeds")]
    pub shard: Option<Shard>,
    /// How many steps each case has [default: each seed picks]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_STEPS))]
    pub steps: Option<usize>,
    /// Generate none of these features, to go on past known bugs; `shakedown features` lists them
    #[arg(long, value_name = "FEATURE,...", value_delimiter = ',')]
    pub without: Vec<Feature>,
    /// Stop at the first failure
    #[arg(long)]
    pub fail_fast: bool,
    /// Save failing cases as they were generated
    #[arg(long)]
    pub no_shrink: bool,
}

/// Those that `run` and `sweep` share.
#[derive(Args)]
pub(super) struct EffortOptions {
    /// Start no run after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time: Option<Duration>,
    /// How many runs at once [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = jobs)]
    jobs: Option<NonZeroUsize>,
    /// Stop at the first failure
    #[arg(long)]
    pub fail_fast: bool,
}

impl EffortOptions {
    pub fn jobs(&self) -> NonZeroUsize {
        self.jobs.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }
}

#[derive(Args)]
pub(super) struct TargetOptions {
    /// What to test [default: sqlite for your own SQL or database and with --library, else engine]
    #[arg(long, global = true)]
    pub target: Option<TargetKind>,
    /// A shared library with SQLite's C interface
    #[arg(long, global = true, value_name = "PATH")]
    pub library: Option<PathBuf>,
    /// A loadable extension that your SQL or database needs, or PATH:ENTRY; may be repeated
    #[arg(long = "extension", global = true, value_name = "PATH")]
    pub extensions: Vec<PathBuf>,
    /// Run each failure on this library too, to tell new bugs from those inherited from it
    #[arg(long, global = true, value_name = "PATH")]
    pub baseline: Option<PathBuf>,

    /// Switch on one of the bugs that `shakedown bugs` lists, or two with a comma between
    #[arg(long, global = true, value_name = "BUG")]
    pub plant: Option<String>,
    /// A setting for every connection, such as journal_mode=delete; may be repeated
    #[arg(long = "pragma", global = true, value_name = "NAME=VALUE", value_parser = pragma)]
    pub pragmas: Vec<String>,
    /// Accept these findings, such as lost-commits; `shakedown allowances` lists them
    #[arg(long, global = true, value_name = "NAME,...", value_delimiter = ',')]
    pub allow: Vec<Allowance>,
    /// Withdraw these allowances, so that what they let go is a failure
    #[arg(long, global = true, value_name = "NAME,...", value_delimiter = ',')]
    pub deny: Vec<Allowance>,
    /// The CPU time without any I/O after which a target has hung [default: 5, in a migration 120]; for `run`, the time without a write [default: 60]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    pub hang_after: Option<Duration>,
    /// The memory that a run may use [default: 2048]
    #[arg(long, global = true, value_name = "MIB", value_parser = clap::value_parser!(u64).range(Limits::LEAST_MEMORY_MIB..))]
    pub memory_limit: Option<u64>,
}

#[derive(Args)]
pub(super) struct OutputOptions {
    /// Where cases and reports go [default: `out`, and only if there is a failure to save]
    #[arg(long, global = true, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print one JSON object in place of the verdict
    #[arg(long, global = true)]
    pub json: bool,
    /// Save the whole of the --from database in each case, and not just its path and hash
    #[arg(long, global = true)]
    pub embed_database: bool,
}

impl Cli {
    /// One of the options given that say what to simulate, if there is one.
    pub fn option_of_simulations(&self) -> Option<String> {
        let mut words = [self.target.words(None), self.application.words()].concat();
        words.extend(
            (!self.target.pragmas.is_empty())
                .then(|| ["--pragma".to_owned(), String::new()])
                .into_iter()
                .flatten(),
        );
        words.extend(self.output.embed_database.then(|| "--embed-database".to_owned()));
        words
            .into_iter()
            .step_by(2)
            .find(|it| !["--allow", "--deny", "--hang-after"].contains(&it.as_str()))
    }

    /// Where the command's results go.
    pub fn folder(&self) -> Folder {
        let (purpose, inputs) = match &self.command {
            Some(Command::Replay { paths, .. }) => (Purpose::Replay, paths.clone()),
            Some(Command::Shrink { case, .. }) => (Purpose::Shrink, vec![case.clone()]),
            Some(Command::Sweep(options)) => (Purpose::Search, vec![options.file.clone()]),
            _ => (Purpose::Search, Vec::new()),
        };
        let (is_named, embeds_database) = (self.output.out.is_some(), self.output.embed_database);
        let usage = Usage { purpose, is_named, inputs, embeds_database };
        Folder::used(self.output.out.clone().unwrap_or_else(|| "out".into()), usage)
    }
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a number of seconds, above 0")
}

fn jobs(text: &str) -> std::result::Result<NonZeroUsize, String> {
    let jobs = text.parse().ok().filter(|jobs: &NonZeroUsize| jobs.get() <= MAX_JOBS);
    jobs.ok_or_else(|| format!("expected a number from 1 to {MAX_JOBS}"))
}

fn pragma(text: &str) -> std::result::Result<String, String> {
    Settings::default().set_pragma(text).map(|()| text.to_owned())
}

#[derive(Args)]
pub(super) struct SweepOptions {
    /// A script, a folder of numbered migrations, a workload or a saved case
    pub file: PathBuf,
    #[command(flatten)]
    pub effort: EffortOptions,
    /// How many runs a migration makes into I/O errors [default: what fits into 20 seconds, from 12 to 400]
    #[arg(long, value_name = "N")]
    pub runs: Option<NonZeroUsize>,
    /// Save failing cases as they were tried
    #[arg(long)]
    pub no_shrink: bool,
}

const ABOUT_RUN: &str = "\
The program runs many times, each in a scratch copy of the folder. Only what it does to that folder is
contained: its other effects, such as on the network, are real every time.

Examples:
  shakedown run -- python manage.py migrate
  shakedown run --check ./books-balance.sh --ack '^saved' -- ./importer orders.csv";

#[derive(Args)]
pub(super) struct RunOptions {
    /// The folder to run in a copy of
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub dir: PathBuf,
    /// A shell command that must exit with 0 in every state's folder
    #[arg(long, value_name = "CMD")]
    pub check: Option<String>,
    /// A line of output that matches promises the commits before it
    #[arg(long, value_name = "REGEX")]
    pub ack: Option<Regex>,
    /// Don't run the program again from what a crash has left
    #[arg(long)]
    pub no_resume: bool,
    /// The most runs for each of resume, error and invariant [default: what fits into 45 seconds]
    #[arg(long, value_name = "N")]
    pub runs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub effort: EffortOptions,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub program: Vec<OsString>,
}

#[derive(Args)]
pub(super) struct ApplicationOptions {
    /// Your schema, transactions and invariants, in place of generated SQL
    #[arg(long, global = true, value_name = "FILE.sql")]
    pub workload: Option<PathBuf>,
    /// Start from a copy of this database, which is never written to
    #[arg(long, global = true, value_name = "FILE.db")]
    pub from: Option<PathBuf>,
    /// Whether your migration tool opens a transaction for each file [default: as the files suggest]
    #[arg(long, global = true, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub file_transactions: Option<bool>,
}

impl ApplicationOptions {
    pub fn is_given(&self) -> bool {
        self.workload.is_some() || self.from.is_some()
    }

    /// The options again, as words of a command line.
    pub fn words(&self) -> Vec<String> {
        let options = [("--workload", &self.workload), ("--from", &self.from)].into_iter();
        let given = options.filter_map(|(name, path)| Some((name, path.as_ref()?.display())));
        let given = given.map(|(name, path)| [name.to_owned(), path.to_string()]);
        let switch =
            |is_on| ["--file-transactions", if is_on { "on" } else { "off" }].map(str::to_owned);
        given.chain(self.file_transactions.map(switch)).flatten().collect()
    }
}
