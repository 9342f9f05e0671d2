//! `shakedown-sql`: a shell that behaves as `sqlite3` does. See `docs/shell.md`.

mod arguments;
mod cdc;
mod commands;
mod connections;
mod delivery;
mod dump;
mod error_log;
mod failure;
mod files;
mod follow;
mod format;
mod import;
mod input;
mod interrupt;
mod literal;
mod output;
mod pending;
mod rebuild;
mod records;
mod replicate;
mod schema;
mod shell;
mod spool;
mod words;

use arguments::Arguments;
use failure::{Failure, Outcome};
use files::DatabaseFile;
use format::Mode;
use input::{Script, Terminal};
use shell::Shell;
use std::io::IsTerminal;
use std::process::ExitCode;

fn start(arguments: &Arguments, interactive: bool) -> Outcome<Shell> {
    let database = DatabaseFile::at(files::database_name(arguments.file.as_deref())?);
    error_log::install(arguments.error_log.as_deref(), &database)?;

    let mut shell = Shell::open(arguments.file.as_deref(), arguments.readonly)?;
    shell.bail = arguments.bail;
    let format = &mut shell.output.format;
    let default_mode = if interactive { Mode::Box } else { Mode::List };
    format.set_mode(arguments.mode.unwrap_or(default_mode));
    // Unlike `.mode csv`, sqlite3's `-csv` ends rows with a bare newline.
    format.row_separator = "\n".to_owned();
    format.headers = arguments.header;
    format.null_text = arguments.nullvalue.clone().unwrap_or_default();
    if let Some(separator) = &arguments.separator {
        format.column_separator.clone_from(separator);
    }
    Ok(shell)
}

fn run(shell: &mut Shell, arguments: &Arguments, interactive: bool) -> Outcome {
    // The line editor takes over Ctrl-C when it is made, so the shell's handler must come second.
    let terminal = interactive.then(Terminal::new).transpose()?;
    interrupt::install()?;
    for command in &arguments.cmd {
        shell.run(&mut Script::from_argument(command))?;
    }
    if let Some(mut terminal) = terminal {
        shell.output.line("Enter SQL ending in a semicolon, or .help for the commands.")?;
        shell.run(&mut terminal)?;
        shell.failed = false;
    } else if arguments.sql.is_empty() {
        shell.run(&mut Script::from_standard_input())?;
    }
    shell.bail = true;
    arguments.sql.iter().try_for_each(|sql| shell.run(&mut Script::from_argument(sql)))
}

fn obey(arguments: &Arguments) -> Outcome {
    if let Some(command_shell) = arguments.completions {
        return arguments::print_completions(command_shell);
    }
    let on_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let interactive = on_terminal && arguments.sql.is_empty() && !arguments.batch;
    let mut shell = start(arguments, interactive)?;
    run(&mut shell, arguments, interactive)?;
    if shell.failed { Err(Failure::Exit(1)) } else { Ok(()) }
}

fn main() -> ExitCode {
    match obey(&Arguments::from_command_line()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Exit(status)) => ExitCode::from(status),
        Err(failure) => {
            failure::warn(&failure.describe(""));
            ExitCode::FAILURE
        }
    }
}
