//! `run`: any program, crashed at every point.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::os::fd::AsRawFd;
use std::path::Path;

use tempfile::NamedTempFile;

use super::args::{Cli, RunOptions};
use crate::campaign::{Conclusion, Error, Folder, Result, Usage, interrupt};
use crate::privacy;
use crate::program::{self, Request};
use crate::report::{ProgramProgress, ProgramReport};

/// A pipe that stays silent this long is one that a CI system has left open.
const INPUT_WAIT_MS: i32 = 300;

/// Gives the text for standard output, and what went wrong after there was something to report.
pub(super) fn run(cli: &Cli, options: &RunOptions) -> Result<(Conclusion, String, Result<()>)> {
    if let Some(option) = cli.option_of_simulations() {
        return Err(Error::Input(format!(
            "{option} isn't for `run`, as the program brings its own SQLite, SQL and database"
        )));
    }
    let unusable = |cause| Error::Input(format!("--dir {}: {cause}", options.dir.display()));
    let dir = options.dir.read_dir().and_then(|_| options.dir.canonicalize()).map_err(unusable)?;
    let folder = results_folder(cli, &dir)?;
    privacy::note_database();
    folder.begin()?;
    let input = keep_input()
        .map_err(|cause| Error::Input(format!("can't keep standard input: {cause}")))?;
    let request = Request {
        folder: dir,
        program: options.program.clone(),
        input: input.as_ref().map_or("/dev/null".into(), |it| it.path().to_owned()),
        check: options.check.clone(),
        acknowledgement: options.ack.clone(),
        resumes: !options.no_resume,
        jobs: options.effort.jobs().get(),
        time: options.effort.time,
        runs: options.runs.map(NonZeroUsize::get),
        hang_after: cli.target.hang_after,
        fail_fast: options.effort.fail_fast,
        policy: cli.target.policy()?,
    };
    interrupt::listen();
    let _ = writeln!(
        io::stderr(),
        "note: the program is run many times, in copies of the folder. Its other effects, such as on the network, are real"
    );
    let progress = ProgramProgress::new();
    let (summary, trouble) = program::test(&request, &folder, &|stage, share, failed| {
        progress.show(stage, share, failed)
    })?;
    drop(progress);
    let report = ProgramReport::new(
        &summary,
        &options.program,
        &Vec::from_iter(std::env::args_os().skip(1)),
    );
    let written = (cli.output.out.is_some() || !summary.findings.is_empty())
        .then(|| report.write_all(&folder))
        .transpose();
    folder.notes().iter().for_each(|note| drop(writeln!(io::stderr(), "note: {note}")));
    let text = if cli.output.json {
        report.json()
    } else {
        report.text(written.iter().flatten().next().map(String::as_str))
    };
    Ok((summary.conclusion(), text, trouble.and(written.map(drop))))
}

/// The usual `out` won't do if it would lie in the folder that is to stay as it is.
fn results_folder(cli: &Cli, dir: &Path) -> Result<Folder> {
    let is_inside = std::env::current_dir().is_ok_and(|it| it.starts_with(dir));
    match &cli.output.out {
        Some(out) if out.canonicalize().is_ok_and(|it| it == dir) => Err(Error::Input(
            "--out names the program's own folder, which is to stay as it is".into(),
        )),
        None if is_inside => {
            let name = format!(
                "shakedown-out-{}-{}",
                std::process::id(),
                std::time::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos()
            );
            Ok(Folder::used(std::env::temp_dir().join(name), Usage::default()))
        }
        _ => Ok(cli.folder()),
    }
}

/// Saves what is piped in, as every run needs it.
fn keep_input() -> io::Result<Option<NamedTempFile<File>>> {
    let mut input = io::stdin().lock();
    let mut waiting = libc::pollfd { fd: input.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the one entry outlives the call.
    if input.is_terminal() || unsafe { libc::poll(&mut waiting, 1, INPUT_WAIT_MS) } < 1 {
        return Ok(None);
    }
    let mut file = NamedTempFile::new()?;
    io::copy(&mut input, &mut file)?;
    Ok(Some(file))
}
