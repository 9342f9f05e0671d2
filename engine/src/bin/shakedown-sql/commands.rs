//! The dot-commands.

use crate::connections::Connections;
use crate::failure::{Failure, Outcome};
use crate::files::{DatabaseFile, TEXT_MODE, database_name, file_name};
use crate::format::Mode;
use crate::input::Script;
use crate::output::{Output, standard};
use crate::shell::Shell;
use crate::words::{boolean, number, split_words};
use crate::{cdc, dump, import, rebuild, replicate, schema};
use std::fs::File;
use std::io;

/// Each command's name, arguments and purpose.
const COMMANDS: &[(&str, &str, &str)] = &[
    ("backup", "[main] FILE", "Copy the database, even while others write to it"),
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
    let (connection, output) = (&shell.connections.active, &mut shell.output);
    match (name, arguments) {
        ("dump" | "indexes" | "schema" | "tables", _)
            if arguments.iter().any(|it| it.starts_with('-')) =>
        {
            return Err(format!(".{name} takes no options: .{name} {usage}").into());
        }
        ("backup", [path]) => backup(&shell.connections, "main", path)?,
        ("backup", [schema, path]) => backup(&shell.connections, schema, path)?,
        ("bail", [switch]) => shell.bail = boolean(switch)?,
        ("cdc", _) => cdc::cdc(&mut shell.connections, arguments, output)?,
        ("connection", []) => shell.connections.list(output)?,
        ("connection", ["close", text]) => shell.connections.close(number(text)?)?,
        ("connection", [text]) => shell.connections.switch_to(number(text)?)?,
        ("dump", patterns) => dump::dump(connection, patterns, output)?,
        ("exit" | "quit", []) => return Err(Failure::Exit(shell.exit_status())),
        ("exit", [status]) => return Err(Failure::Exit(number(status)?)),
        ("headers", [switch]) => output.format.headers = boolean(switch)?,
        ("help", _) => output.line(help())?,
        ("import", [_, _, ..]) => {
            shell.failed |= !import::import(connection, arguments, &output.format)?
        }
        ("indexes", [] | [_]) => schema::indexes(connection, arguments, output)?,
        ("mode", []) => {
            output.line(format!("current output mode: {}", output.format.mode.name()))?
        }
        ("mode", [mode]) => output.format.set_mode(Mode::named(mode)?),
        ("nullvalue", [text]) => output.format.null_text = (*text).to_owned(),
        ("once", [path]) => {
            redirect(output, &shell.connections.file, path)?;
            shell.redirected_once = true;
        }
        ("open", ["--readonly", path]) => open(shell, Some(path), true)?,
        ("open", [] | [_]) => open(shell, arguments.first().copied(), false)?,
        ("output", []) => output.redirect(standard(io::stdout())?)?,
        ("output", [path]) => redirect(output, &shell.connections.file, path)?,
        ("print", words) => output.line(words.join(" "))?,
        ("read", [path]) => shell.run(&mut Script::from_file(file_name(path)?)?)?,
        ("rebuild", ["--log", log, path]) => rebuild::rebuild(&shell.connections, Some(log), path)?,
        ("rebuild", [path]) => rebuild::rebuild(&shell.connections, None, path)?,
        ("replicate", _) => replicate::replicate(&shell.connections, arguments, output)?,
        ("schema", [] | [_]) => schema::schema(connection, arguments, output)?,
        ("separator", [column, row @ ..]) if row.len() < 2 => {
            output.format.column_separator = (*column).to_owned();
            if let [row] = row {
                output.format.row_separator = (*row).to_owned();
            }
        }
        ("tables", [] | [_]) => schema::tables(connection, arguments, output)?,
        ("timeout", [] | [_]) => {
            let timeout_ms = arguments.first().copied().map_or(Ok(0), number::<i32>)?;
            connection.execute_batch(&format!("PRAGMA busy_timeout = {}", timeout_ms.max(0)))?;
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

fn backup(connections: &Connections, schema: &str, path: &str) -> Outcome {
    if !schema.eq_ignore_ascii_case("main") {
        let what = if schema.starts_with('-') { "option" } else { "database" };
        return Err(format!("unknown {what}: {schema}").into());
    }
    let path = database_name(Some(file_name(path)?))?;
    let path = path.ok_or_else(|| "a backup needs a file".to_owned())?;
    connections.file.require_other(path)?;
    let context = format!("cannot back up to \"{}\"", path.display());
    connections.active.backup(path).map_err(|error| Failure::in_context(&context, &error))
}

fn open(shell: &mut Shell, path: Option<&str>, read_only: bool) -> Outcome {
    let path = database_name(path.map(file_name).transpose()?)?;
    // The old database goes first, as it may be the same file and hold its lock.
    shell.connections = Connections::open(None, false)?;
    shell.connections = Connections::open(path, read_only)?;
    Ok(())
}
