//! One run of a program under the tracer: what it is given, and what comes of it.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use regex::Regex;

use super::workspace::Workspace;
use crate::recording::{JOURNAL, Recording, WAL, owner};

/// A recording is kept in a scratch file, which a program that writes without end mustn't fill.
pub(crate) const MOST_RECORDED_BYTES: u64 = 16 << 30;

/// What SQLite says of a step that was done before, or is yet to be. A program may wrap it in much else.
pub(super) const SIGNS_OF_REPEAT: [&str; 5] =
    ["already exists", "duplicate column", "no such table", "no such column", "no such index"];
pub(super) const OTHER_COMPLAINTS: [&str; 2] = ["constraint failed", "is locked"];

const KEPT_LINES: usize = 200;
const SHOWN_LINES: usize = 4;
/// The rest of a longer line is dropped.
const MOST_LINE_BYTES: usize = 4096;

pub(super) struct Launch<'a> {
    pub words: &'a [OsString],
    pub workspace: &'a Workspace,
    /// The file that it reads as its standard input.
    pub input: &'a Path,
    pub acknowledgement: Option<&'a Regex>,
    /// Reads are many and change nothing, so they are watched only to be failed, or listed for that.
    pub watches_reads: bool,
    pub injection: Option<Injection>,
    /// It is the run that is recorded: no other is under way, and the files are compared with the recording at its end.
    pub is_first: bool,
    /// How long it may go without changing a file, and how long it may take in all.
    pub most_idle: Duration,
    pub most_time: Option<Duration>,
    /// It is for a first run. A later one is let finish, as it has limits of its own.
    pub deadline: Option<Instant>,
}

pub(super) struct Execution {
    pub recording: Recording,
    pub ending: Ending,
    pub time: Duration,
    pub output: Output,
    /// Listed only if reads were watched, and none was to fail.
    pub calls: Vec<FailableCall>,
    /// The call that was failed, if the run got to it.
    pub injected: Option<FailableCall>,
    pub unseen: Option<Unseen>,
    /// The first file of the original folder that it was kept from changing.
    pub refused: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exited(i32),
    Signalled(i32),
    Hung(Duration),
    /// It was about to change this database, which isn't in its copy of the folder.
    Outside(PathBuf),
    TooLarge,
    /// It has ended, and the processes that it left were killed.
    LeftOthers,
    TimeUp,
    Interrupted,
}

/// It goes on from "the program".
impl Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(out, "exits with {status}"),
            Self::Signalled(libc::SIGSYS) => {
                out.write_str("is killed by SIGSYS, as any 32-bit program is")
            }
            Self::Signalled(signal) => write!(out, "is killed by signal {signal}"),
            Self::Hung(time) => {
                write!(out, "hangs, and was stopped after {:.1} s", time.as_secs_f64())
            }
            _ => out.write_str("was stopped"),
        }
    }
}

/// Why a recording may lack some of what was done to a file.
#[derive(Clone, Debug)]
pub(crate) enum Unseen {
    Mapping(PathBuf),
    Change(PathBuf),
    /// It is a database in a folder of dependencies or caches.
    Cache(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Action {
    Create,
    Read,
    Write,
    Resize,
    Sync,
    SyncFolder,
    Rename,
    Remove,
}

/// A kind of call. Those of a kind are counted, to find one again in the next run, where a file may have another name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Site {
    pub action: Action,
    /// The ending of a name that SQLite has made.
    pub suffix: Option<&'static str>,
}

impl Site {
    pub fn of(action: Action, name: &Path) -> Self {
        Self {
            action,
            suffix: [JOURNAL, WAL].into_iter().find(|suffix| owner(name, suffix).is_some()),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FailableCall {
    pub site: Site,
    pub number: usize,
    pub name: PathBuf,
    pub point: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Errno {
    Io,
    NoSpace,
}

impl Errno {
    pub fn number(self) -> i32 {
        match self {
            Self::Io => libc::EIO,
            Self::NoSpace => libc::ENOSPC,
        }
    }
}

/// One call that is to fail, once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Injection {
    pub site: Site,
    pub number: usize,
    pub error: Errno,
}

impl Injection {
    pub fn is_read(self) -> bool {
        self.site.action == Action::Read
    }
}

/// The end of what a program has printed.
#[derive(Default)]
pub(super) struct Output {
    lines: VecDeque<String>,
    unfinished: Vec<u8>,
}

impl Output {
    /// Gives the lines that the bytes have finished, and that match.
    pub fn add(&mut self, bytes: &[u8], pattern: Option<&Regex>) -> Vec<String> {
        let (is_end, mut matches) = (|byte: &u8| b"\r\n".contains(byte), Vec::new());
        for piece in bytes.split_inclusive(is_end) {
            let room = MOST_LINE_BYTES.saturating_sub(self.unfinished.len());
            self.unfinished.extend(piece.iter().filter(|it| !is_end(it)).take(room));
            if !piece.last().is_some_and(is_end) {
                continue;
            }
            let bytes = std::mem::take(&mut self.unfinished);
            let line = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
            if !line.trim().is_empty() {
                matches.extend(pattern.filter(|it| it.is_match(&line)).map(|_| line.clone()));
                self.lines.drain(..usize::from(self.lines.len() == KEPT_LINES));
                self.lines.push_back(line);
            }
        }
        matches
    }

    /// The last lines. Where a trace of the stack follows the error, the error's line comes first.
    pub fn excerpt(&self) -> Vec<String> {
        let start = self.lines.len().saturating_sub(SHOWN_LINES);
        let last_with = |words: &[&str]| {
            self.lines
                .iter()
                .rposition(|line| words.iter().any(|it| line.to_ascii_lowercase().contains(it)))
        };
        let error = last_with(&[&SIGNS_OF_REPEAT[..], &OTHER_COMPLAINTS].concat())
            .or_else(|| last_with(&["error:", "exception:", "fatal:"]));
        let earlier =
            error.filter(|&it| it < start).map(|it| [self.lines[it].clone(), "…".to_owned()]);
        let skipped = if earlier.is_some() { start + SHOWN_LINES / 2 } else { start };
        earlier.into_iter().flatten().chain(self.lines.iter().skip(skipped).cloned()).collect()
    }
}
