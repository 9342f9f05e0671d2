//! One child process: starting it, talking to it, and learning how it died.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::SUBCOMMAND;
use super::death::Death;
use super::protocol::{Request, send};
use crate::beacon::SharedBeacon;
use crate::campaign::interrupt;

/// How often a waiting parent looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(100);

/// How much of what a worker printed last is kept, to explain its death.
const LAST_WORDS_BYTES: usize = 8 << 10;

pub(super) struct Process {
    child: Child,
    channel: BufReader<UnixStream>,
    pub beacon: SharedBeacon,
    echo: bool,
    last_words: Option<JoinHandle<Vec<u8>>>,
}

/// What came of a request.
pub(super) enum Response {
    Line(Vec<u8>),
    Silence,
    Interrupt,
}

impl Process {
    /// With `echo`, what the process prints is passed on to standard error.
    pub fn spawn(echo: bool) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(POLL))?;
        let beacon_file = tempfile::tempfile()?;
        let beacon = SharedBeacon::map(&beacon_file)?;
        let mut command = Command::new(own_program()?);
        command.arg0("shakedown").arg(SUBCOMMAND);
        // A case that uses 'localtime' must replay alike everywhere.
        command.env("TZ", "UTC");
        command.stdin(OwnedFd::from(theirs)).stdout(beacon_file).stderr(Stdio::piped());
        // SAFETY: setting a signal's disposition is safe between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                interrupt::ignore();
                Ok(())
            })
        };
        let mut child = command.spawn()?;
        let last_words = child.stderr.take().map(|pipe| thread::spawn(move || listen(pipe, echo)));
        Ok(Self { child, channel: BufReader::new(ours), beacon, echo, last_words })
    }

    /// Sends a request and waits for its reply. If `is_patient`, Ctrl-C doesn't cut the wait short.
    pub fn ask(&mut self, request: &Request, is_patient: bool) -> io::Result<Response> {
        if let Err(error) = send(self.channel.get_ref(), request) {
            return silence_or(error);
        }
        let mut line = Vec::new();
        while is_patient || !interrupt::is_requested() {
            match self.channel.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => return Ok(Response::Line(line)),
                Ok(_) => return Ok(Response::Silence),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return silence_or(error),
            }
        }
        Ok(Response::Interrupt)
    }

    /// Waits for a process that has fallen silent to end.
    pub fn death(&mut self) -> io::Result<Death> {
        let status = self.child.wait()?;
        let last_words = self.last_words.take().and_then(|listener| listener.join().ok());
        Ok(Death::new(status, &self.beacon, &last_words.unwrap_or_default(), self.echo))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It has nothing to save, and these fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = self.last_words.take().map(JoinHandle::join);
    }
}

/// On Linux, the very build that is running, even if its file has been replaced since.
fn own_program() -> io::Result<PathBuf> {
    let link = PathBuf::from("/proc/self/exe");
    if link.exists() { Ok(link) } else { std::env::current_exe() }
}

fn silence_or(error: io::Error) -> io::Result<Response> {
    match error.kind() {
        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => Ok(Response::Silence),
        _ => Err(error),
    }
}

fn listen(mut pipe: ChildStderr, echo: bool) -> Vec<u8> {
    let (mut kept, mut buffer) = (Vec::new(), [0; 4096]);
    while let Ok(length @ 1..) = pipe.read(&mut buffer) {
        if echo {
            let _ = io::stderr().write_all(&buffer[..length]);
        }
        kept.extend(&buffer[..length]);
        kept.drain(..kept.len().saturating_sub(LAST_WORDS_BYTES));
    }
    kept
}
