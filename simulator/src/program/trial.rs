//! One further run: of the program or the check from a crash state, or of the program into an error.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::execution::{Action, Ending, Execution, FailableCall, Injection};
use super::goal::{Contents, Goal, Miss, promises};
use super::runner::{Purpose, Runner, admit, in_scratch};
use super::states::Surroundings;
use super::summary::Problem;
use super::workspace::Workspace;
use crate::allowance::Allowance;
use crate::bytes::Bytes;
use crate::campaign::Result;
use crate::recording::Recording;
use crate::recording::database::{Database, belongs_to};
use crate::recording::replay::{Crash, Cut, Replay, State};

/// What power loss may do to the files at the end of a run that has ignored a failed sync.
const LOSSES: [Cut; 3] = [
    Cut::PowerLoss { keeps_names: true, keeps_bytes: false },
    Cut::RandomLoss(0),
    Cut::RandomLoss(1),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trial {
    Resume(Crash),
    Check(Crash),
    Inject(Injection),
}

/// Equal for states that a run would find alike: hashes of each database's content, and of the other files' names and bytes.
type Outline = (Vec<u64>, u64, u64);

/// All that a trial is held against.
pub(super) struct Expectations<'a> {
    pub runner: &'a Runner<'a>,
    pub recording: &'a Recording,
    pub databases: &'a [PathBuf],
    pub goal: &'a Goal,
    /// The outlines of the states that errors have left, if one of each is enough to go on from.
    pub seen: Option<&'a Mutex<HashSet<Outline>>>,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub problem: Option<Problem>,
    pub injected: Option<FailableCall>,
    /// The problem shows only after power loss at the run's end.
    pub cut: Option<Cut>,
    pub allowed: BTreeSet<Allowance>,
    /// A file that is no database, which a run that exits with 0 has left shorter than it should be.
    pub cut_short: Option<PathBuf>,
    /// Of a run into an error.
    pub recording: Option<Recording>,
}

impl Expectations<'_> {
    /// Leaves the workspace as it was.
    pub fn attempt(&self, workspace: &Workspace, trial: Trial) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        match trial {
            Trial::Resume(crash) | Trial::Check(crash) => {
                let state = Replay::at(self.recording, crash.point).state(crash.cut);
                outcome.problem = match trial {
                    Trial::Resume(_) => {
                        self.resume(workspace, (self.recording, &state), &mut outcome.allowed)?
                    }
                    _ => self.check(workspace, (self.recording, &state))?,
                };
            }
            Trial::Inject(injection) => {
                let mut run = self.run(workspace, Purpose::Inject(injection))?;
                outcome.injected = run.injected.take();
                if outcome.injected.is_some() {
                    outcome.problem = self.judge_error(workspace, &run, injection, &mut outcome)?;
                }
                outcome.recording = Some(run.recording);
            }
        }
        Ok(outcome)
    }

    fn run(&self, workspace: &Workspace, purpose: Purpose) -> Result<Execution> {
        let run = admit(self.runner.program(workspace, purpose)?, workspace)?;
        in_scratch(workspace.undo(&run.recording)).map(|()| run)
    }

    fn resume(
        &self,
        workspace: &Workspace,
        (recording, state): (&Recording, &State),
        allowed: &mut BTreeSet<Allowance>,
    ) -> Result<Option<Problem>> {
        in_scratch(workspace.put(recording, state))?;
        let run = self.run(workspace, Purpose::Repeat)?;
        in_scratch(workspace.undo(recording))?;
        if run.ending != Ending::Exited(0) {
            return Ok(Some(Problem::Stuck {
                is_next: true,
                ending: run.ending,
                output: run.output.excerpt(),
            }));
        }
        let left = Replay::whole(&run.recording).state(Cut::Kill);
        let end = self.after(&[(recording, state), (&run.recording, &left)]);
        Ok(self.miss(workspace, &run, (&end, Contents::new()), true, allowed))
    }

    pub fn check(
        &self,
        workspace: &Workspace,
        (recording, state): (&Recording, &State),
    ) -> Result<Option<Problem>> {
        let Some(command) = &self.runner.request.check else { return Ok(None) };
        // A check may open a database only to read it, and then can't recover it.
        let mut state = state.clone();
        for name in self.databases {
            let Some(bytes) = Database::new(&recording.root, name).recover(&state) else {
                continue;
            };
            state.retain(|other, _| other == name || !belongs_to(other, name));
            state.entry(name.clone()).and_modify(|it| it.bytes = bytes);
        }
        state.retain(|name, _| recording.start.contains_key(name));
        in_scratch(workspace.put(recording, &state))?;
        let run = admit(self.runner.check(workspace, command)?, workspace)?;
        in_scratch(workspace.undo(&run.recording).and_then(|()| workspace.undo(recording)))?;
        Ok((run.ending != Ending::Exited(0))
            .then(|| Problem::Broken { ending: run.ending, output: run.output.excerpt() }))
    }

    fn judge_error(
        &self,
        workspace: &Workspace,
        run: &Execution,
        injection: Injection,
        outcome: &mut Outcome,
    ) -> Result<Option<Problem>> {
        if let Ending::Hung(_) = run.ending {
            let (ending, output) = (run.ending.clone(), run.output.excerpt());
            return Ok(Some(Problem::Stuck { is_next: false, ending, output }));
        }
        let left = Replay::whole(&run.recording).state(Cut::Kill);
        let end = self.after(&[(&run.recording, &left)]);
        let contents = match self.contents(workspace, &end) {
            Ok(contents) => contents,
            Err(damage) => return Ok(Some(damage)),
        };
        let outline = self.outline(workspace, &end, &contents);
        let has_succeeded = run.ending == Ending::Exited(0);
        let miss = has_succeeded
            .then(|| self.miss(workspace, run, (&end, contents), false, &mut outcome.allowed));
        if let Some(problem) = miss.flatten().or_else(|| self.false_promise(&run.recording)) {
            return Ok(Some(problem));
        }
        let name = outcome.injected.as_ref().map(|it| &it.name).filter(|_| has_succeeded);
        outcome.cut_short = name.filter(|name| self.is_cut_short(name, &end)).cloned();
        for cut in
            LOSSES.into_iter().filter(|_| has_succeeded && injection.site.action == Action::Sync)
        {
            // The undisturbed run must be safe from the same loss, or else this is no news.
            let damage = |recording| self.contents(workspace, &self.end_of(recording, cut)).err();
            if let Some(problem) =
                damage(&run.recording).filter(|_| damage(self.recording).is_none())
            {
                outcome.cut = Some(cut);
                return Ok(Some(problem));
            }
        }
        if self
            .seen
            .is_some_and(|it| !it.lock().unwrap_or_else(PoisonError::into_inner).insert(outline))
        {
            return Ok(None);
        }
        match self.check(workspace, (&run.recording, &left))? {
            None if !has_succeeded && self.runner.request.resumes => {
                self.resume(workspace, (&run.recording, &left), &mut outcome.allowed)
            }
            problem => Ok(problem),
        }
    }

    fn is_cut_short(&self, name: &Path, end: &State) -> bool {
        let is_other = !self.databases.iter().any(|it| belongs_to(name, it));
        let whole = || Replay::whole(self.recording).bytes(name).map(Bytes::len);
        is_other && end.get(name).map(|it| it.bytes.len()) < whole()
    }

    /// The files after a run that began at the start.
    pub fn end_of(&self, run: &Recording, cut: Cut) -> State {
        self.after(&[(run, &Replay::whole(run).state(cut))])
    }

    /// The files after some runs, each of which began with what the one before it left.
    fn after(&self, runs: &[(&Recording, &State)]) -> State {
        let mut state = Replay::start_of(self.recording);
        for &(recording, later) in runs {
            state.retain(|name, _| !recording.start.contains_key(name));
            state.extend(later.clone());
        }
        state
    }

    fn contents(
        &self,
        workspace: &Workspace,
        state: &State,
    ) -> std::result::Result<Contents, Problem> {
        let read =
            |name: &PathBuf| match Database::new(workspace.root(), name).read(state, &|_| false) {
                Ok(content) => Ok((name.clone(), content)),
                Err(words) => Err(Problem::Damaged { database: workspace.shown(name), words }),
            };
        self.databases.iter().map(read).collect()
    }

    fn outline(&self, workspace: &Workspace, state: &State, contents: &Contents) -> Outline {
        let contents = contents.iter().map(|(name, it)| self.goal.outline(name, it)).collect();
        let Surroundings { names, bytes, .. } = Surroundings::of(state, self.databases, workspace);
        // A log of the error would make every state a new one, which only a check is cheap enough for.
        (contents, names, if self.runner.request.check.is_some() { bytes } else { 0 })
    }

    fn miss(
        &self,
        workspace: &Workspace,
        run: &Execution,
        end: (&State, Contents),
        is_next: bool,
        allowed: &mut BTreeSet<Allowance>,
    ) -> Option<Problem> {
        match self.goal.compare(workspace.root(), end, &self.runner.request.policy) {
            Ok(used) => {
                allowed.extend(used);
                None
            }
            Err(Miss::Damaged(name, words)) => {
                Some(Problem::Damaged { database: workspace.shown(&name), words })
            }
            Err(Miss::Differs(name, differences)) => {
                let (database, output) = (workspace.shown(&name), run.output.excerpt());
                Some(Problem::Unfinished { is_next, database, differences, output })
            }
        }
    }

    /// A line that follows a commit in the undisturbed run, and none in this one, up to which both have said the same.
    fn false_promise(&self, run: &Recording) -> Option<Problem> {
        let usual = &self.goal.promises;
        // Lines that don't keep step with the commits, as another thread's needn't, can't be paired.
        if usual.iter().filter(|(_, follows_commit)| !follows_commit).count() > 1 {
            return None;
        }
        let own = promises(run, self.databases);
        let mut pairs = usual.iter().zip(own).take_while(|(usual, own)| usual.0 == own.0);
        let (_, (line, _)) = pairs.find(|(usual, own)| usual.1 && !own.1)?;
        Some(Problem::FalsePromise { line })
    }
}
