//! The shell's state, and the loop that reads and runs its input.

use crate::connections::Connections;
use crate::failure::{Failure, Outcome, warn};
use crate::input::{Input, Line, MAX_TEXT_BYTES, too_long};
use crate::output::{Output, standard};
use crate::pending::Pending;
use crate::{commands, interrupt};
use shakedown_engine::split_statement;
use std::path::Path;
use std::time::Instant;

/// Scripts that `.read` one another.
const MAX_SCRIPT_DEPTH: usize = 25;

pub struct Shell {
    pub connections: Connections,
    pub output: Output,
    pub bail: bool,
    pub timer: bool,
    /// Whether anything has failed, for the exit status.
    pub failed: bool,
    /// Whether the output goes back to standard output after the next statement or command.
    pub redirected_once: bool,
    script_depth: usize,
    /// Whether a person is at the prompt, whom errors don't send away.
    attended: bool,
}

impl Shell {
    pub fn open(path: Option<&Path>, read_only: bool) -> Outcome<Self> {
        Ok(Self {
            connections: Connections::open(path, read_only)?,
            output: Output::new()?,
            bail: false,
            timer: false,
            failed: false,
            redirected_once: false,
            script_depth: 0,
            attended: false,
        })
    }

    /// Runs all of `input`. A statement or command that fails is reported, and isn't an error here.
    pub fn run(&mut self, input: &mut dyn Input) -> Outcome {
        if self.script_depth == MAX_SCRIPT_DEPTH {
            return Err(format!("scripts nest at most {MAX_SCRIPT_DEPTH} deep").into());
        }
        self.attended |= input.is_interactive();
        self.script_depth += 1;
        let outcome = self.run_lines(input);
        self.script_depth -= 1;
        outcome
    }

    /// The status for `.quit`.
    pub fn exit_status(&self) -> u8 {
        (self.failed && !self.attended).into()
    }

    fn run_lines(&mut self, input: &mut dyn Input) -> Outcome {
        let mut pending = Pending::default();
        for number in 1.. {
            self.output.flush()?;
            // A script may be a pipe that has nothing more to say.
            let is_stopped = !input.is_interactive() && interrupt::is_requested();
            let line = if is_stopped { Line::End } else { input.read_line(!pending.is_blank())? };
            if input.is_interactive() {
                interrupt::clear();
            } else if interrupt::is_requested() {
                return self.abandon_script(interrupt::STATUS);
            }
            let goes_on = match line {
                Line::End if pending.is_blank() => break,
                Line::End => return self.run_pending(pending, input).map(drop),
                Line::Cancelled => {
                    pending = Pending::default();
                    true
                }
                Line::Text(line) if pending.is_blank() && line.starts_with(b"#") => true,
                Line::Text(line)
                    if pending.is_blank() && line.trim_ascii_start().starts_with(b".") =>
                {
                    self.attempt(input, number, |shell| {
                        let command = str::from_utf8(&line.trim_ascii()[1..]);
                        commands::run(
                            shell,
                            command.or(Err("the command is not UTF-8".to_owned()))?,
                        )
                    })?
                }
                Line::Text(line) => {
                    if pending.length() + line.len() > MAX_TEXT_BYTES {
                        return Err(too_long("a statement").into());
                    }
                    pending.push_line(&line, number);
                    !pending.is_complete()
                        || self.run_pending(std::mem::take(&mut pending), input)?
                }
            };
            if !goes_on {
                break;
            }
        }
        Ok(())
    }

    /// Goes back to the prompt, or without one ends the shell.
    fn abandon_script(&self, status: u8) -> Outcome {
        if self.attended { Ok(()) } else { Err(Failure::Exit(status)) }
    }

    /// Does the work of one line and reports its failure. Returns whether the input is to go on.
    fn attempt(
        &mut self,
        input: &dyn Input,
        line: usize,
        work: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome<bool> {
        let restores_output = std::mem::take(&mut self.redirected_once);
        let outcome = work(self);
        self.output.flush()?;
        if restores_output && !self.redirected_once {
            self.output.redirect(standard(std::io::stdout())?)?;
        }
        let failure = match outcome {
            Ok(()) => return Ok(true),
            Err(exit @ Failure::Exit(_)) => return Err(exit),
            Err(failure) => failure,
        };
        warn(&failure.describe(&input.place(line)));
        self.failed = true;
        if self.bail && !input.is_interactive() {
            return self.abandon_script(1).map(|()| false);
        }
        Ok(true)
    }

    fn run_pending(&mut self, pending: Pending, input: &dyn Input) -> Outcome<bool> {
        let line = pending.first_line;
        self.attempt(input, line, |shell| {
            let (sql, has_raw_string) = pending.into_sql()?;
            if has_raw_string {
                warn(&format!(
                    "Warning{}: a string is not UTF-8; its bytes are kept",
                    input.place(line)
                ));
            }
            let start = Instant::now();
            let outcome = shell.run_statements(&sql);
            if shell.timer {
                shell
                    .output
                    .line(format!("Run Time: real {:.3}", start.elapsed().as_secs_f64()))?;
            }
            outcome
        })
    }

    /// As in sqlite3, an error skips the statements that follow on the same line.
    fn run_statements(&mut self, mut rest: &str) -> Outcome {
        while !rest.trim_ascii().is_empty() {
            interrupt::check().map_err(Failure::Step)?;
            let sql;
            (sql, rest) = split_statement(rest).unwrap_or((rest, ""));
            let mut statement = self.connections.active.prepare(sql).map_err(Failure::Prepare)?;
            let explains = sql
                .trim_ascii_start()
                .get(..7)
                .is_some_and(|word| word.eq_ignore_ascii_case("explain"));
            if explains {
                self.output.query_plan(&mut statement)?;
            } else {
                self.output.rows(&mut statement)?;
            }
        }
        Ok(())
    }
}
