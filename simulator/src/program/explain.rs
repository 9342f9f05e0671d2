//! Puts a failure in the terms of the program's own commits, tables and files, and tells like failures from others.

use std::mem::{Discriminant, discriminant};
use std::path::PathBuf;

use super::execution::{Action, Ending, Errno, FailableCall, OTHER_COMPLAINTS, SIGNS_OF_REPEAT};
use super::states::Harmed;
use super::summary::{Check, Cure, FileChange, Mishap, Occasion, Problem, Progress};
use super::workspace::Workspace;
use crate::allowance::Allowance;
use crate::recording::content::Content;
use crate::recording::crashes::{Harm, Timeline};
use crate::recording::database::belongs_to;
use crate::recording::replay::{Crash, Cut, Replay, State};
use crate::recording::varying::{Difference, Tolerance, Varying};
use crate::recording::{Event, Kind, Recording};

pub(super) struct Explainer<'a> {
    pub recording: &'a Recording,
    pub timelines: &'a mut [Timeline],
    pub workspace: &'a Workspace,
}

impl Explainer<'_> {
    pub fn harm(&mut self, Harmed { crash, database, harm }: &Harmed) -> (Problem, Cure) {
        let timeline = &mut self.timelines[*database];
        let (database, last) =
            (self.workspace.shown(&timeline.database.name), timeline.commit_at(crash.point));
        let cure = cure_of_harm(timeline, *crash, harm);
        let problem = match harm {
            Harm::Damaged(words) | Harm::Shrunk(words) => {
                Problem::Damaged { database, words: words.clone() }
            }
            Harm::NoCommit(content) => {
                let differences = differences(&timeline.inspect(last).unwrap_or_default(), content);
                Problem::NoCommit { database, differences }
            }
            Harm::Lost { left, owed, line } => Problem::Lost {
                database,
                left: *left,
                line: line.clone(),
                differences: between(timeline, *left, *owed),
            },
        };
        (problem, cure)
    }

    /// Also gives the state.
    pub fn crash(&mut self, Crash { point, cut }: Crash) -> (Occasion, State) {
        let replay = Replay::at(self.recording, point);
        let next = self.recording.events[point..].iter().find_map(|event| call_of(event, &replay));
        let mishap = if cut == Cut::Kill { Mishap::Kill } else { Mishap::PowerLoss };
        let state = replay.state(cut);
        (self.occasion(mishap, point, next, (self.recording, &state)), state)
    }

    /// `run` has met the error. What was to come is known only of the undisturbed one.
    pub fn error(
        &mut self,
        run: &Recording,
        (call, error): (&FailableCall, Errno),
        cut: Option<Cut>,
    ) -> (Occasion, State) {
        let mishap =
            if cut.is_some() { Mishap::ErrorAndPowerLoss(error) } else { Mishap::Error(error) };
        let state = Replay::whole(run).state(cut.unwrap_or(Cut::Kill));
        let failed = Some((call.site.action, call.name.clone()));
        (self.occasion(mishap, call.point, failed, (run, &state)), state)
    }

    fn occasion(
        &mut self,
        mishap: Mishap,
        point: usize,
        call: Option<(Action, PathBuf)>,
        (run, state): (&Recording, &State),
    ) -> Occasion {
        let call = call.map(|(action, name)| (action, self.workspace.shown(&name)));
        Occasion {
            mishap,
            point,
            call,
            progress: self.progress(point),
            files: self.files(run, state),
        }
    }

    fn progress(&mut self, point: usize) -> Vec<Progress> {
        let progress = |timeline: &mut Timeline| {
            let (commit, commits) = (timeline.commit_at(point), timeline.commits.len() - 1);
            let (last, next) = (
                between(timeline, commit.saturating_sub(1), commit),
                between(timeline, commit, commits.min(commit + 1)),
            );
            Progress {
                database: self.workspace.shown(&timeline.database.name),
                commit,
                commits,
                last,
                next,
            }
        };
        self.timelines.iter_mut().filter(|it| it.commits.len() > 1).map(progress).collect()
    }

    fn files(&self, run: &Recording, state: &State) -> Vec<(String, FileChange)> {
        let start = Replay::start_of(run);
        let is_other = |name: &&PathBuf| {
            self.workspace.is_in_folder(name)
                && !self.timelines.iter().any(|it| belongs_to(name, &it.database.name))
        };
        let change = |name: &PathBuf| {
            let change = match (start.get(name), state.get(name)) {
                (None, Some(now)) => FileChange::New(now.bytes.len()),
                (Some(_), None) => FileChange::Gone,
                (Some(then), Some(now))
                    if now.kind == Kind::Plain && then.bytes.hash() != now.bytes.hash() =>
                {
                    FileChange::Changed(now.bytes.len())
                }
                _ => return None,
            };
            Some((self.workspace.shown(name), change))
        };
        run.start.keys().filter(is_other).filter_map(change).collect()
    }
}

fn differences(before: &Content, after: &Content) -> Vec<Difference> {
    Varying::default().differences(before, after, Tolerance { varying: false, numbers: false })
}

/// What has changed from one commit to another, with the rows.
fn between(timeline: &mut Timeline, from: usize, to: usize) -> Vec<Difference> {
    let (Ok(before), Ok(after)) = (timeline.inspect(from), timeline.inspect(to)) else {
        return Vec::new();
    };
    let changed = before.differing(&after);
    let mut read = |commit: usize| {
        timeline.database.read(&timeline.commits[commit].state, &|it| changed.contains(it))
    };
    differences(&read(from).unwrap_or_default(), &read(to).unwrap_or_default())
}

fn call_of(event: &Event, replay: &Replay) -> Option<(Action, PathBuf)> {
    let named = |action, file| Some((action, replay.name(file)?.to_owned()));
    match event {
        Event::Create { name, .. } => Some((Action::Create, name.clone())),
        Event::Remove { name } => Some((Action::Remove, name.clone())),
        Event::Rename { from, .. } => Some((Action::Rename, from.clone())),
        Event::Write { file, .. } => named(Action::Write, *file),
        Event::Resize { file, .. } => named(Action::Resize, *file),
        Event::Sync { file } => named(Action::Sync, *file),
        Event::SyncFolder { name } => Some((Action::SyncFolder, name.clone())),
        Event::SyncAll | Event::DropUnsynced { .. } | Event::Acknowledge { .. } => None,
    }
}

pub(super) fn cure_of_harm(timeline: &Timeline, crash: Crash, harm: &Harm) -> Cure {
    let last = timeline.commit_at(crash.point);
    let (is_replaced, near) =
        (timeline.commits[last].is_replacement, timeline.commits.iter().skip(last));
    match harm {
        Harm::Shrunk(_) => Cure::Known(Allowance::ShrinkingCommit),
        Harm::Lost { owed, .. } if timeline.commits[*owed].is_replacement => Cure::SyncAfterRename,
        Harm::Lost { .. } => Cure::SyncCommits,
        _ if crash.cut != Cut::Kill && is_replaced => Cure::SyncBeforeRename,
        _ if crash.cut == Cut::Kill || near.take(2).any(|it| it.is_unguarded) => Cure::KeepJournal,
        _ => Cure::SyncCommits,
    }
}

pub(super) fn cure(problem: &Problem, occasion: &Occasion) -> Option<Cure> {
    let is_done = occasion.progress.iter().all(|it| it.commit == it.commits)
        && matches!(occasion.mishap, Mishap::Kill | Mishap::PowerLoss);
    Some(match problem {
        Problem::Stuck { is_next: false, .. } => return None,
        Problem::Unfinished { is_next: false, .. } | Problem::FalsePromise { .. } => {
            Cure::CheckResults
        }
        _ if matches!(occasion.mishap, Mishap::ErrorAndPowerLoss(_)) => Cure::CheckResults,
        Problem::Damaged { .. } | Problem::NoCommit { .. } | Problem::Lost { .. } => return None,
        Problem::Broken { .. } if occasion.files.is_empty() => Cure::OneTransaction,
        _ if is_done
            && occasion.call.is_none()
            && occasion.mishap == Mishap::Kill
            && !matches!(problem, Problem::Broken { .. }) =>
        {
            Cure::NotRepeatable
        }
        _ if !occasion.files.is_empty()
            && (occasion.mishap == Mishap::PowerLoss
                || occasion.progress.iter().all(|it| it.commit == 0)
                || is_done) =>
        {
            Cure::CopeWithFiles
        }
        Problem::Unfinished { differences, .. }
            if differences.iter().any(|it| it.counts[1] > it.counts[0]) =>
        {
            Cure::SkipWhatIsDone
        }
        _ => Cure::OneTransaction,
    })
}

/// Equal for failures that are alike but for their names and numbers.
#[derive(PartialEq)]
pub(super) struct Likeness {
    check: Check,
    problem: Discriminant<Problem>,
    ending: Option<Discriminant<Ending>>,
    /// The database and its table, or the gist of what was printed.
    subjects: Vec<String>,
}

pub(super) fn likeness(problem: &Problem) -> Likeness {
    let (ending, subjects) = match problem {
        Problem::Unfinished { is_next: true, database, differences, .. }
            if differences.len() == 1 =>
        {
            (None, vec![database.clone(), differences[0].table.clone()])
        }
        Problem::Damaged { database, .. }
        | Problem::NoCommit { database, .. }
        | Problem::Lost { database, .. }
        | Problem::Unfinished { database, .. } => (None, vec![database.clone()]),
        Problem::Stuck { ending, output, .. } => (Some(discriminant(ending)), vec![gist(output)]),
        Problem::Broken { .. } | Problem::FalsePromise { .. } => (None, Vec::new()),
    };
    Likeness { check: problem.check(), problem: discriminant(problem), ending, subjects }
}

/// SQLite's complaint if the output has one, and else the plain words of its error or its last line.
fn gist(output: &[String]) -> String {
    let is_said = |words: &&str| output.iter().any(|line| line.contains(words));
    let repeat = SIGNS_OF_REPEAT.iter().any(is_said).then_some("repeated");
    if let Some(complaint) = repeat.or(OTHER_COMPLAINTS.into_iter().find(is_said)) {
        return complaint.to_owned();
    }
    let is_plain =
        |word: &&str| word.trim_end_matches([':', ',', '.']).chars().all(char::is_alphabetic);
    let is_marked = output.get(1).is_some_and(|it| it == "…");
    let line = if is_marked { output.first() } else { output.last() };
    Vec::from_iter(line.iter().flat_map(|it| it.split_whitespace()).filter(is_plain)).join(" ")
}
