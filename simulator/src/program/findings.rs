//! Turns failures into findings: it sorts out the like ones, confirms one of each kind, and saves its folder.
//!
//! A trial may fail only because it ran beside others, in another workspace than the recorded run,
//! or at a time that shows in its rows. So it counts only if it fails again, alone, in the first
//! workspace, after further undisturbed runs have shown what varies.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::explain::{Explainer, Likeness, cure, cure_of_harm, likeness};
use super::goal::Goal;
use super::runner::{Purpose, Runner};
use super::states::Harmed;
use super::summary::{Finding, Problem};
use super::trial::{Expectations, Outcome, Trial};
use super::undisturbed;
use super::workspace::{Original, Workspace};
use crate::campaign::{Folder, Result};
use crate::recording::Recording;
use crate::recording::crashes::{Harm, Timeline};
use crate::recording::replay::{Cut, State};

/// Beyond these, findings get no folder.
const MOST_FOLDERS: usize = 10;

/// How many more undisturbed runs a difference in content is worth. A value that is one of two may well be the same twice.
const MOST_LESSONS: usize = 6;

pub(super) struct Investigation<'a> {
    pub runner: &'a Runner<'a>,
    pub recording: &'a Recording,
    pub databases: &'a [PathBuf],
    pub timelines: &'a mut [Timeline],
    pub workspace: &'a Workspace,
    pub original: &'a Original,
    pub folder: &'a Folder,
    pub findings: Vec<(Likeness, Finding)>,
    pub lessons: usize,
    pub unconfirmed: usize,
}

impl Investigation<'_> {
    pub fn add_harm(&mut self, harmed: &[Harmed]) -> Result<()> {
        let mut kinds = BTreeMap::<_, Vec<&Harmed>>::new();
        for it in harmed {
            let cure = cure_of_harm(&self.timelines[it.database], it.crash, &it.harm);
            // A file that power loss has torn may as well be empty, or sound by chance.
            kinds
                .entry((it.database, cure, matches!(it.harm, Harm::Lost { .. })))
                .or_default()
                .push(it);
        }
        for like in kinds.into_values() {
            let rank =
                |it: &&&Harmed| (matches!(it.harm, Harm::NoCommit(_)), it.crash.cut != Cut::Kill);
            let first = like.iter().min_by_key(rank).expect("a kind has a member");
            let (problem, cure) = self.explainer().harm(first);
            let (mut occasion, state) = self.explainer().crash(first.crash);
            let timeline = &self.timelines[first.database];
            let name = self.workspace.shown(&timeline.database.name);
            occasion.progress.sort_by_key(|it| it.database != name);
            let commits = like.iter().map(|it| timeline.commit_at(it.crash.point)).collect();
            let (folder, kind) = (self.save(self.recording, &state)?, likeness(&problem));
            self.findings.push((
                kind,
                Finding { problem, occasion, count: like.len(), commits, cure: Some(cure), folder },
            ));
        }
        Ok(())
    }

    pub fn add_trials(&mut self, goal: &mut Goal, outcomes: Vec<(Trial, Outcome)>) -> Result<()> {
        let mut failed = Vec::from_iter(
            outcomes.into_iter().filter_map(|(trial, it)| Some((trial, it.problem?))),
        );
        failed.sort_by_key(|(trial, _)| match trial {
            Trial::Resume(crash) | Trial::Check(crash) => (crash.cut != Cut::Kill, crash.point),
            Trial::Inject(_) => (false, 0),
        });
        for (trial, problem) in failed {
            if !self.count_in(trial, &problem) {
                self.confirm(goal, trial, &problem)?;
            }
        }
        Ok(())
    }

    /// Adds a failure to the finding that it is like, if there is one.
    fn count_in(&mut self, trial: Trial, problem: &Problem) -> bool {
        let kind = likeness(problem);
        let Some((_, finding)) = self.findings.iter_mut().find(|it| it.0 == kind) else {
            return false;
        };
        finding.count += 1;
        let timeline = self.timelines.iter().find(|it| it.commits.len() > 1);
        if let (Trial::Resume(crash) | Trial::Check(crash), Some(timeline)) = (trial, timeline) {
            // Power loss may have taken the state back to any commit.
            finding
                .commits
                .extend((crash.cut == Cut::Kill).then(|| timeline.commit_at(crash.point)));
        }
        true
    }

    fn confirm(&mut self, goal: &mut Goal, trial: Trial, first: &Problem) -> Result<()> {
        while self.lessons < MOST_LESSONS && may_be_chance(first) {
            self.lessons += 1;
            let run = undisturbed::repeat(self.runner, self.workspace, Purpose::Repeat)?;
            let end = self.expectations(goal).end_of(&run.recording, Cut::Kill);
            goal.learn(self.workspace.root(), &end);
        }
        let Outcome { problem, injected, cut, recording, .. } =
            self.expectations(goal).attempt(self.workspace, trial)?;
        let Some(problem) = problem else {
            self.unconfirmed += usize::from(!may_be_chance(first));
            return Ok(());
        };
        if self.count_in(trial, &problem) {
            return Ok(());
        }
        let (occasion, folder) = match (trial, injected.zip(recording)) {
            (Trial::Inject(injection), Some((call, recording))) => {
                let (occasion, state) =
                    self.explainer().error(&recording, (&call, injection.error), cut);
                (occasion, self.save(&recording, &state)?)
            }
            (Trial::Resume(crash) | Trial::Check(crash), _) => {
                let (occasion, state) = self.explainer().crash(crash);
                (occasion, self.save(self.recording, &state)?)
            }
            (Trial::Inject(_), None) => unreachable!("a run that met no error has no problem"),
        };
        let (cure, commits) = (
            cure(&problem, &occasion),
            occasion.progress.iter().take(1).map(|it| it.commit).collect(),
        );
        self.findings.push((
            likeness(&problem),
            Finding { problem, occasion, count: 1, commits, cure, folder },
        ));
        Ok(())
    }

    fn expectations<'a>(&'a self, goal: &'a Goal) -> Expectations<'a> {
        Expectations {
            runner: self.runner,
            recording: self.recording,
            databases: self.databases,
            goal,
            seen: None,
        }
    }

    fn explainer(&mut self) -> Explainer<'_> {
        Explainer {
            recording: self.recording,
            timelines: self.timelines,
            workspace: self.workspace,
        }
    }

    fn save(&self, recording: &Recording, state: &State) -> Result<Option<String>> {
        let number = self.findings.len() + 1;
        let save = |path: &_| self.workspace.save(self.original, recording, state, path);
        (number <= MOST_FOLDERS)
            .then(|| self.folder.save_folder(&format!("state-{number}"), save))
            .transpose()
    }
}

/// Whether all tables have as many rows as they should, and only values differ.
fn may_be_chance(problem: &Problem) -> bool {
    matches!(problem, Problem::Unfinished { differences, .. } if differences.iter().all(|it| it.counts[0] == it.counts[1]))
}
