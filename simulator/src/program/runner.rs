//! Runs the user's commands in a workspace, within their limits.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use regex::Regex;

use super::execution::{Ending, Execution, Injection, Launch, MOST_RECORDED_BYTES};
use super::tracer::execute;
use super::workspace::{Place, Workspace};
use crate::allowance::Policy;
use crate::campaign::{Error, Result, interrupt};

/// A first run that changes no file for this long has hung.
const MOST_IDLE: Duration = Duration::from_secs(60);

/// What the user has asked for.
pub(crate) struct Request {
    pub folder: PathBuf,
    pub program: Vec<OsString>,
    /// The file that the program reads as its standard input.
    pub input: PathBuf,
    pub check: Option<String>,
    pub acknowledgement: Option<Regex>,
    pub resumes: bool,
    pub jobs: usize,
    pub time: Option<Duration>,
    /// The most runs of each kind.
    pub runs: Option<usize>,
    pub hang_after: Option<Duration>,
    pub fail_fast: bool,
    pub policy: Policy,
}

pub(super) struct Runner<'a> {
    pub request: &'a Request,
    pub deadline: Option<Instant>,
    /// How long an undisturbed run of each has taken, once that is known.
    pub program_time: Option<Duration>,
    pub check_time: Option<Duration>,
}

/// Why a run of the program is made.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Record,
    /// To list the calls that can fail.
    Survey,
    Repeat,
    Inject(Injection),
}

impl Runner<'_> {
    pub fn program(&self, workspace: &Workspace, purpose: Purpose) -> Result<Execution> {
        let injection = if let Purpose::Inject(it) = purpose { Some(it) } else { None };
        let launch = Launch {
            input: &self.request.input,
            acknowledgement: self.request.acknowledgement.as_ref(),
            watches_reads: matches!(purpose, Purpose::Survey)
                || injection.is_some_and(|it| it.is_read()),
            injection,
            is_first: matches!(purpose, Purpose::Record),
            ..self.launch(&self.request.program, workspace, self.program_time)
        };
        execute(&launch).map_err(cant_run)
    }

    pub fn check(&self, workspace: &Workspace, command: &str) -> Result<Execution> {
        let words = ["sh", "-c", command].map(OsString::from);
        execute(&self.launch(&words, workspace, self.check_time)).map_err(cant_run)
    }

    fn launch<'a>(
        &self,
        words: &'a [OsString],
        workspace: &'a Workspace,
        usual: Option<Duration>,
    ) -> Launch<'a> {
        // Jobs may share cores, and a program may wait a few seconds before it tries again.
        let by_usual = usual.map(|it| 10 * it + Duration::from_secs(10));
        Launch {
            words,
            workspace,
            input: "/dev/null".as_ref(),
            acknowledgement: None,
            watches_reads: false,
            injection: None,
            is_first: false,
            most_idle: self.request.hang_after.or(by_usual).unwrap_or(MOST_IDLE),
            most_time: by_usual.map(|it| it + self.request.hang_after.unwrap_or_default()),
            deadline: self.deadline.filter(|_| usual.is_none()),
        }
    }

    /// Whether the time is up, or the user has interrupted.
    pub fn is_stopped(&self) -> bool {
        interrupt::is_requested() || self.deadline.is_some_and(|it| Instant::now() > it)
    }
}

fn cant_run(cause: io::Error) -> Error {
    Error::Input(format!("can't run the program: {cause}"))
}

pub(super) fn in_scratch<T>(result: io::Result<T>) -> Result<T> {
    result.map_err(|cause| {
        Error::Input(format!("can't write to the scratch copy of the folder: {cause}"))
    })
}

/// Ends the command if the run was stopped for something that is no failure of the program's.
pub(super) fn admit(execution: Execution, workspace: &Workspace) -> Result<Execution> {
    execution.recording.store.check().map_err(Error::Input)?;
    match &execution.ending {
        Ending::Interrupted | Ending::TimeUp => Err(Error::Interrupted),
        Ending::TooLarge => Err(Error::Input(format!(
            "the files that the program changes, with all that it writes, come to more than {} GiB. \
             Try it on less data",
            MOST_RECORDED_BYTES >> 30
        ))),
        Ending::Outside(path) => {
            let advice = match workspace.place(path) {
                Place::Original => {
                    "That is the original, and the program runs in a copy of the folder. \
                     Have it open the file by a relative path, or by one that it finds from $PWD"
                }
                _ => {
                    "Copy it into the folder and have the program open it by a relative path, or give \
                     --dir a folder that holds both the file and the program"
                }
            };
            Err(Error::Input(format!(
                "the program was about to write to the database {}, outside its scratch copy of the folder. \
                 It was stopped before that. {advice}",
                workspace.unmirrored(path).display()
            )))
        }
        _ => Ok(execution),
    }
}
