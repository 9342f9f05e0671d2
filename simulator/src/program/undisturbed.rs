//! The runs that nothing disturbs. The first is the one that is recorded.

use std::path::Path;

use super::execution::{Ending, Execution};
use super::runner::{Purpose, Runner, admit, in_scratch};
use super::summary::Problem;
use super::workspace::{Original, Place, Workspace};
use crate::campaign::{Error, Result};

pub(super) fn copy(scratch: &Path, name: &str, original: &Original) -> Result<Workspace> {
    Workspace::new(scratch.join(name), original)
        .map_err(|cause| Error::Input(format!("can't copy {}: {cause}", original.path.display())))
}

/// Makes the first workspace, and records the program in it.
pub(super) fn record(
    runner: &Runner,
    scratch: &Path,
    original: &mut Original,
) -> Result<(Workspace, Execution)> {
    let mut workspace = copy(scratch, "linked", original)?;
    let mut run = runner.program(&workspace, Purpose::Record)?;
    let meets_original = run.refused.is_some()
        || matches!(&run.ending, Ending::Outside(path) if matches!(workspace.place(path), Place::Original));
    // It may have got there through a link to its dependencies.
    if meets_original && workspace.has_dependencies() {
        original.links_dependencies = false;
        workspace = copy(scratch, "whole", original)?;
        run = runner.program(&workspace, Purpose::Record)?;
    }
    let run = succeeded(run, &workspace, "with nothing to disturb it")?;
    Ok((workspace, run))
}

pub(super) fn repeat(
    runner: &Runner,
    workspace: &Workspace,
    purpose: Purpose,
) -> Result<Execution> {
    let when = "in a fresh copy of the folder, though it worked there before. Does it keep something elsewhere?";
    succeeded(runner.program(workspace, purpose)?, workspace, when)
}

fn succeeded(run: Execution, workspace: &Workspace, when: &str) -> Result<Execution> {
    let run = admit(run, workspace)?;
    in_scratch(workspace.undo(&run.recording))?;
    if run.ending == Ending::Exited(0) {
        return Ok(run);
    }
    let mut message =
        format!("the program {} {when}{}", run.ending, quoted(run.output.excerpt().iter()));
    if let Ending::Hung(_) = run.ending {
        message += "\nIt must end by itself. If it only needs longer between two writes, raise --hang-after";
    }
    if let Some(path) = &run.refused {
        message += &format!(
            "\nIt was kept from changing {}, as it runs in a copy of that folder. Have it use a relative path",
            path.display()
        );
    }
    Err(Error::Input(message))
}

/// The error for a check that doesn't hold before the program has run.
pub(super) fn refuse_check(problem: &Problem) -> Error {
    let Problem::Broken { ending, output } = problem else {
        return Error::Harness(format!("a check gave {problem:?}"));
    };
    Error::Input(format!(
        "--check {ending} in the folder as it is, before the program has run. A crash can leave just that, \
         so the check must hold there too{}",
        quoted(output.iter())
    ))
}

fn quoted<'a>(lines: impl Iterator<Item = &'a String>) -> String {
    lines
        .map(|line| {
            format!("\n  | {}", line.replace(|it: char| it.is_control() && it != '\t', "\u{fffd}"))
        })
        .collect()
}
