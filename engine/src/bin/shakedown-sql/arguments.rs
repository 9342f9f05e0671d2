//! The command line.

use crate::failure::Outcome;
use crate::format::Mode;
use clap::{Arg, CommandFactory, Parser, ValueHint};
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

const NAME: &str = "shakedown-sql";

const EXAMPLES: &str = "\
Examples:
  shakedown-sql shop.db                                  a prompt; .help lists its commands
  shakedown-sql shop.db < script.sql                     a script
  shakedown-sql -csv -header shop.db 'SELECT * FROM t'   one query
  shakedown-sql shop.db '.import prices.csv price'       a new table from a file
  shakedown-sql shop.db .cdc                             the captured changes, as JSON lines
  shakedown-sql shop.db '.replicate copy.db'             a replica, after PRAGMA binlog = on

Exit status: 0 nothing failed, 1 a statement or command failed, 2 bad options.
NO_COLOR turns colour off.";

/// Runs SQL on a SQLite database file. As with sqlite3, options may have one dash or two.
#[derive(Parser)]
#[command(name = NAME, version, after_help = EXAMPLES)]
pub struct Arguments {
    /// The database; without it, or as `:memory:`, one in memory
    pub file: Option<PathBuf>,
    /// SQL or dot-commands to run instead of standard input, up to the first error
    #[arg(value_hint = ValueHint::Other)]
    pub sql: Vec<String>,
    /// Open the file without the right to write
    #[arg(long)]
    pub readonly: bool,
    /// Append the error log to FILE instead of standard error
    #[arg(long, value_name = "FILE")]
    pub error_log: Option<PathBuf>,
    /// Stop at the first error
    #[arg(long)]
    pub bail: bool,
    /// Act as in a pipe, even on a terminal
    #[arg(long)]
    pub batch: bool,
    /// Run COMMAND before the rest
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    pub cmd: Vec<String>,
    /// Print column names
    #[arg(long, alias = "headers", overrides_with = "noheader")]
    pub header: bool,
    /// Print no column names
    #[arg(long)]
    noheader: bool,
    /// How to print rows; `--csv`, `--json` and so on are short for this
    #[arg(long, overrides_with = "mode")]
    pub mode: Option<Mode>,
    /// What stands between columns
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub separator: Option<String>,
    /// What stands for NULL
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub nullvalue: Option<String>,
    /// Print a completion script for a command shell, and exit
    #[arg(long, value_name = "SHELL", exclusive = true)]
    pub completions: Option<clap_complete::Shell>,
}

impl Arguments {
    /// Ends the process after `--help`, `--version` or a mistake.
    pub fn from_command_line() -> Self {
        let mut options = Self::command();
        options.build();
        let (mut words, mut respelled) = (std::env::args_os(), Vec::new());
        while let Some(word) = words.next() {
            let (word, following_values) = respell(word, &options);
            respelled.push(word);
            respelled.extend(words.by_ref().take(following_values));
        }
        Self::parse_from(respelled)
    }
}

/// Turns sqlite3's spellings, like `-readonly` and `-csv`, into the ones that clap knows. Also
/// returns how many of the next words are values, which must stay as they are.
fn respell(word: OsString, options: &clap::Command) -> (OsString, usize) {
    let Some(text) = word.to_str().filter(|text| text.starts_with('-')) else { return (word, 0) };
    let name = text.trim_start_matches('-');
    let has_name = |option: &&Arg| {
        option
            .get_long()
            .into_iter()
            .chain(option.get_all_aliases().into_iter().flatten())
            .any(|it| it == name)
    };
    match options.get_arguments().find(has_name) {
        Some(option) => (format!("--{name}").into(), option.get_action().takes_values().into()),
        None if Mode::named(name).is_ok() => (format!("--mode={name}").into(), 0),
        None if text == "--" => (word, usize::MAX),
        None => (word, 0),
    }
}

pub fn print_completions(shell: clap_complete::Shell) -> Outcome {
    // The generator panics if it can't write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), NAME, &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
