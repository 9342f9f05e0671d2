//! Crash-tests a program that keeps its data in SQLite, without its help.
//!
//! ```text
//! record     one undisturbed run under the tracer, in a copy of the folder
//! states     a kill and power loss at each point of the recording: integrity, durability
//! goal       a second undisturbed run shows what varies, and which calls can fail
//! trials     the check and the program from each different state: invariant, resume
//!            the program with one call failing: error
//! findings   one of each kind of failure is repeated alone, explained and saved
//! ```
//!
//! All that it knows of crashes and commits is in [`crate::recording`].

mod execution;
mod explain;
mod findings;
mod goal;
mod injections;
mod jobs;
mod runner;
mod stages;
mod states;
pub(crate) mod summary;
#[cfg(target_arch = "x86_64")]
mod tracer;
mod trial;
mod undisturbed;
mod workspace;

#[cfg(not(target_arch = "x86_64"))]
mod tracer {
    pub(super) fn execute(
        _: &super::execution::Launch,
    ) -> std::io::Result<super::execution::Execution> {
        Err(std::io::Error::other("programs can be traced only on x86-64"))
    }
}

use std::time::Instant;

pub(crate) use execution::{Action, Errno, Unseen};
pub(crate) use runner::Request;
pub(crate) use stages::Stage;

use crate::campaign::{Error, Folder, Result, Share, interrupt};
use runner::{Runner, in_scratch};
use stages::{Observer, Test};
use summary::{Check, Gap, Summary};
use workspace::Original;

/// Also returns what cut the test short, if an error did after there was something to report.
pub(crate) fn test(
    request: &Request,
    folder: &Folder,
    observer: Observer,
) -> Result<(Summary, Result<()>)> {
    let began = Instant::now();
    let scratch = in_scratch(tempfile::Builder::new().prefix("shakedown-").tempdir())?;
    let scratch_path = in_scratch(scratch.path().canonicalize())?;
    let left_out = [Some(scratch_path.clone()), folder.path().canonicalize().ok()];
    let mut original = Original {
        path: request.folder.clone(),
        left_out: left_out.into_iter().flatten().collect(),
        links_dependencies: true,
    };
    let deadline = request.time.map(|it| began + it);
    let mut runner = Runner { request, deadline, program_time: None, check_time: None };
    let asked = [true, true, request.resumes, true, request.check.is_some()];
    let all = [Check::Integrity, Check::Durability, Check::Resume, Check::Error, Check::Invariant];
    let mut summary = Summary {
        applied: all.into_iter().zip(asked).filter(|it| it.1).map(|it| it.0).collect(),
        ..Summary::default()
    };
    observer(Stage::Recording, Share::default(), 0);
    let tested = undisturbed::record(&runner, &scratch_path, &mut original).and_then(
        |(workspace, first)| {
            runner.program_time = Some(first.time);
            let test = Test {
                scratch: &scratch_path,
                original: &original,
                folder,
                observer,
                first: &first,
                recorded_at: Instant::now(),
            };
            test.run(&mut runner, workspace, &mut summary)
        },
    );
    summary.time = began.elapsed();
    match tested {
        Err(Error::Interrupted) if interrupt::is_requested() && summary.operations == 0 => {
            return Err(Error::Interrupted);
        }
        Err(Error::Interrupted) => summary.gaps.push(if interrupt::is_requested() {
            Gap::Interrupted
        } else {
            Gap::TimeUp
        }),
        Err(error) if summary.findings.is_empty() => return Err(error),
        Err(error) => return Ok((summary, Err(error))),
        Ok(()) => {}
    }
    Ok((summary, Ok(())))
}
