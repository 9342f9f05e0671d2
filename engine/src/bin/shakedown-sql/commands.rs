//! The dot-commands.

use crate::failure::{Failure, Outcome};
use crate::files::{DatabaseFile, TEXT_MODE, database_name, file_name};
use crate::format::Mode;
use crate::input::Script;
use crate::opening::LazyDatabase;
use crate::output::{Output, standard};
use crate::shell::Shell;
use crate::words::{boolean, number, split_words};
use crate::{cdc, dump, import, rebuild, replicate, schema};
use std::fs::File;
use std::io;
use std::time::Duration;

/// Each command's name, arguments and purpose.
const COMMANDS: &[(&str, &str, &str)] = &[
    ("bail", "on|off", "Stop a script at its first error"),
    (
        "cdc",
        "[OPTION]... [ID]",
        "Print the changes after ID as Debezium's JSON; also --follow, --snapshot",
    ),
    ("connection", "[[close] N]", "List the database's connections, switch to one, or close one"),
    ("dump", "[PATTERN]...", "Print the database, or the matching tables, as SQL"),
    ("exit", "[STATUS]", "Leave the shell"),
    ("headers", "on|off", "Print column names in the list, csv, tabs and quote modes"),
    ("help", "", "Print this list"),
    ("import", "[--csv] [--skip N] FILE TABLE", "Add a file's rows to a table"),
    ("indexes", "[PATTERN]", "List the indexes of the matching tables"),
    ("mode", "[MODE]", "Print rows as list, box, csv, json, quote, tabs, line, table or markdown"),
    ("nullvalue", "TEXT", "Print this in place of NULL"),
    ("once", "FILE", "Send the next statement's or command's output to a file"),
    ("open", "[--readonly] [FILE]", "Close the database and open another"),
    ("output", "[FILE]", "Send the output to a file, or back to standard output"),
    ("print", "[TEXT]...", "Print text"),
    ("quit", "", "Leave the shell"),
    ("read", "FILE", "Run a script"),
    ("rebuild", "[--log TABLE] FILE", "Make a new database from a full change log"),
    (
        "replicate",
        "[OPTION]... FILE",
        "Update a replica; also --follow, --verify, --resync, --from, --after",
    ),
    ("schema", "[PATTERN]", "Print the CREATE statements of the matching tables"),
    ("separator", "COLUMN [ROW]", "Set what stands between columns, and between rows"),
    ("tables", "[PATTERN]", "List the matching tables and views"),
    ("timeout", "[MILLISECONDS]", "Wait this long for a lock"),
    ("timer", "on|off", "Print how long each statement takes"),
];

/// Runs a command line, given without its dot.
pub fn run(shell: &mut Shell, line: &str) -> Outcome {
    let words = split_words(line)?;
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let Some((word, arguments)) = words.split_first() else { return Ok(()) };
    let (name, usage) = find(word)?;
    let (database, output) = (&mut shell.database, &mut shell.output);
    match (name, arguments) {
        ("dump" | "indexes" | "schema" | "tables", _)
            if arguments.iter().any(|it| it.starts_with('-')) =>
        {
            return Err(format!(".{name} takes no options: .{name} {usage}").into());
        }
        ("bail", [switch]) => shell.bail = boolean(switch)?,
        ("cdc", _) => cdc::cdc(database, arguments, output)?,
        ("connection", []) => database.get()?.list(output)?,
        ("connection", ["close", text]) => database.get()?.close(number(text)?)?,
        ("connection", [text]) => database.get()?.switch_to(number(text)?)?,
        ("dump", patterns) => dump::dump(&database.get()?.active, patterns, output)?,
        ("exit" | "quit", []) => return Err(Failure::Exit(shell.exit_status())),
        ("exit", [status]) => return Err(Failure::Exit(number(status)?)),
        ("headers", [switch]) => output.format.headers = boolean(switch)?,
        ("help", _) => output.line(help())?,
        ("import", [_, _, ..]) => {
            shell.failed |= !import::import(&database.get()?.active, arguments, &output.format)?
        }
        ("indexes", [] | [_]) => schema::indexes(&database.get()?.active, arguments, output)?,
        ("mode", []) => {
            output.line(format!("current output mode: {}", output.format.mode.name()))?
        }
        ("mode", [mode]) => output.format.set_mode(Mode::named(mode)?),
        ("nullvalue", [text]) => output.format.null_text = (*text).to_owned(),
        ("once", [path]) => {
            redirect(output, &database.file(), path)?;
            shell.redirected_once = true;
        }
        ("open", ["--readonly", path]) => open(shell, Some(path), true)?,
        ("open", [] | [_]) => open(shell, arguments.first().copied(), false)?,
        ("output", []) => output.redirect(standard(io::stdout())?)?,
        ("output", [path]) => redirect(output, &database.file(), path)?,
        ("print", words) => output.line(words.join(" "))?,
        ("read", [path]) => shell.run(&mut Script::from_file(file_name(path)?)?)?,
        ("rebuild", ["--log", log, path]) => rebuild::rebuild(database.get()?, Some(log), path)?,
        ("rebuild", [path]) => rebuild::rebuild(database.get()?, None, path)?,
        ("replicate", _) => replicate::replicate(database, arguments, output)?,
        ("schema", [] | [_]) => schema::schema(&database.get()?.active, arguments, output)?,
        ("separator", [column, row @ ..]) if row.len() < 2 => {
            output.format.column_separator = (*column).to_owned();
            if let [row] = row {
                output.format.row_separator = (*row).to_owned();
            }
        }
        ("tables", [] | [_]) => schema::tables(&database.get()?.active, arguments, output)?,
        ("timeout", [] | [_]) => {
            let timeout_ms = arguments.first().copied().map_or(Ok(0), number::<i32>)?;
            database.set_busy_timeout(Duration::from_millis(timeout_ms.try_into().unwrap_or(0)))?;
        }
        ("timer", [switch]) => shell.timer = boolean(switch)?,
        _ => return Err(format!("usage: .{name} {usage}").into()),
    }
    Ok(())
}

/// The name and usage of the one command that starts with `word`.
fn find(word: &str) -> Outcome<(&'static str, &'static str)> {
    let candidates: Vec<_> = COMMANDS.iter().filter(|(name, ..)| name.starts_with(word)).collect();
    match candidates[..] {
        [(name, usage, _)] => Ok((name, usage)),
        [] => Err(format!("unknown command \".{word}\": enter .help for a list").into()),
        _ => {
            let names: Vec<_> = candidates.iter().map(|(name, ..)| *name).collect();
            Err(format!("\".{word}\" could be .{}", names.join(" or .")).into())
        }
    }
}

fn help() -> String {
    let line =
        |(name, usage, purpose): &(_, _, _)| format!("{:<39}{purpose}", format!(".{name} {usage}"));
    COMMANDS.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn redirect(output: &mut Output, database: &DatabaseFile, target: &str) -> Outcome {
    match target {
        "stdout" => output.redirect(standard(io::stdout())?),
        "stderr" => output.redirect(standard(io::stderr())?),
        "off" => output.redirect(File::create("/dev/null")?),
        _ => {
            let path = file_name(target)?;
            database.create_if_missing(path, TEXT_MODE)?;
            output.redirect(File::create(path).map_err(|error| Failure::cannot_open(path, error))?)
        }
    }
}

fn open(shell: &mut Shell, path: Option<&str>, read_only: bool) -> Outcome {
    let path = database_name(path.map(file_name).transpose()?)?;
    // The old database goes first, as it may be the same file and hold its lock.
    shell.database = LazyDatabase::new(None, false)?;
    shell.database = LazyDatabase::new(path, read_only)?;
    Ok(())
}
