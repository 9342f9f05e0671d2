//! Takes a recorded program through its crashes and its trials.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::execution::{Execution, Unseen};
use super::findings::Investigation;
use super::goal::Goal;
use super::runner::{Purpose, Request, Runner};
use super::summary::{Check, Gap, Summary, Warning};
use super::trial::{self, Expectations, Trial};
use super::workspace::{Original, Workspace};
use super::{injections, jobs, states, undisturbed};
use crate::campaign::{Error, Folder, Result, Share, interrupt};
use crate::recording::Event;
use crate::recording::commits::{commits, databases};
use crate::recording::crashes::{Judge, Timeline, acknowledgements};
use crate::recording::replay::{Cut, Replay};

/// Each kind of trial is planned to take about this long, but gets no fewer runs than these.
const TRIAL_TIME: Duration = Duration::from_secs(45);
const LEAST_RUNS: usize = 40;

/// A time in whole seconds differs between runs that are this far apart.
const TICK: Duration = Duration::from_millis(1050);

/// What the test is busy with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Recording,
    Crashes,
    Trials(Check),
}

/// Is told the stage, how much of it is done, of how much, and how many trials have failed.
pub(crate) type Observer<'a> = &'a (dyn Fn(Stage, Share, usize) + Sync);

/// What is known once the program has been recorded.
pub(super) struct Test<'a> {
    pub scratch: &'a Path,
    pub original: &'a Original,
    pub folder: &'a Folder,
    pub observer: Observer<'a>,
    pub first: &'a Execution,
    pub recorded_at: Instant,
}

impl Test<'_> {
    pub fn run(
        &self,
        runner: &mut Runner,
        workspace: Workspace,
        summary: &mut Summary,
    ) -> Result<()> {
        let (recording, request) = (&self.first.recording, runner.request);
        let mut databases = databases(recording);
        databases.retain(|it| workspace.is_in_folder(it));
        let mut timelines = Vec::from_iter(databases.iter().map(|it| Timeline::of(recording, it)));
        let mut judge = Judge::new(recording, &mut timelines, &request.policy);
        self.describe(&mut judge, &workspace, summary)?;
        let mut goal = Goal::of(recording, &databases);
        if self.first.unseen.is_some() || request.check.is_none() && !summary.gaps.is_empty() {
            return Ok(());
        }
        if request.acknowledgement.is_some() && acknowledgements(recording).is_empty() {
            summary.gaps.push(Gap::NothingAcknowledged);
        }
        let began = Instant::now();
        let expectations =
            Expectations { runner, recording, databases: &databases, goal: &goal, seen: None };
        if let Some(problem) =
            expectations.check(&workspace, (recording, &Replay::start_of(recording)))?
        {
            return Err(undisturbed::refuse_check(&problem));
        }
        runner.check_time = Some(began.elapsed());
        let runner = &*runner;

        let began = Instant::now();
        let survey = states::survey(recording, &mut judge, &workspace, summary, |tried, all| {
            (self.observer)(Stage::Crashes, Share { tried, all }, 0);
            !runner.is_stopped()
        });
        (summary.judging_time, summary.allowed) =
            (began.elapsed(), std::mem::take(&mut judge.allowed));
        let undurable = survey.undurable.iter().filter(|_| survey.harmed.is_empty());
        summary
            .warnings
            .extend(undurable.map(|&it| Warning::NotDurableAtEnd(workspace.shown(&databases[it]))));
        let mut workspaces = vec![workspace];
        let (jobs, least) = (request.jobs, survey.for_program.len().max(recording.events.len()));
        for job in 1..jobs.min(least) {
            workspaces.push(undisturbed::copy(self.scratch, &format!("job-{job}"), self.original)?);
        }
        let mut investigation = Investigation {
            runner,
            recording,
            databases: &databases,
            timelines: judge.timelines,
            workspace: &workspaces[0],
            original: self.original,
            folder: self.folder,
            findings: Vec::new(),
            lessons: 0,
            unconfirmed: 0,
        };
        let tried =
            investigation.add_harm(&survey.harmed).and_then(|()| match survey.is_cut_short {
                true => Err(Error::Interrupted),
                false => self.try_all(&mut investigation, &workspaces, &mut goal, &survey, summary),
            });
        summary.warnings.extend(
            (investigation.unconfirmed > 0)
                .then_some(Warning::Unconfirmed(investigation.unconfirmed)),
        );
        summary.findings = investigation.findings.into_iter().map(|it| it.1).collect();
        for (name, target) in &goal.targets {
            summary.varying.extend(
                target
                    .varying
                    .columns(&target.content)
                    .map(|(table, column)| format!("{table}.{column}")),
            );
            let open = target.varying.open.iter();
            summary.gaps.extend(
                open.map(|table| {
                    Gap::OpenTable(format!("{table} in {}", workspaces[0].shown(name)))
                }),
            );
        }
        tried
    }

    /// Notes what the recording is of, and what it is no good for.
    fn describe(
        &self,
        judge: &mut Judge,
        workspace: &Workspace,
        summary: &mut Summary,
    ) -> Result<()> {
        let recording = &self.first.recording;
        let is_operation = |event: &&Event| !matches!(event, Event::Acknowledge { .. });
        (summary.operations, summary.recording_time) =
            (recording.events.iter().filter(is_operation).count(), self.first.time);
        summary.trace_hash = recording.hash();
        summary.warnings.extend(self.first.refused.clone().map(Warning::Refused));
        for timeline in judge.timelines.iter_mut() {
            let name = workspace.shown(&timeline.database.name);
            if let Err(words) = timeline.inspect(0) {
                return Err(Error::Input(format!(
                    "{name} is damaged before the program has run: {words}"
                )));
            }
            summary.databases.push((name, timeline.commits.len() - 1));
        }
        let shown = |name: &PathBuf| PathBuf::from(workspace.shown(name));
        summary.gaps.extend(match &self.first.unseen {
            Some(Unseen::Mapping(name)) => Some(Gap::Unseen(Unseen::Mapping(shown(name)))),
            Some(Unseen::Change(name)) => Some(Gap::Unseen(Unseen::Change(shown(name)))),
            Some(Unseen::Cache(name)) => Some(Gap::Unseen(Unseen::Cache(shown(name)))),
            None if summary.databases.is_empty() => Some(Gap::NoDatabase),
            None if summary.databases.iter().all(|it| it.1 == 0) => {
                Some(Gap::NoCommit(summary.databases.iter().map(|it| it.0.clone()).collect()))
            }
            None => None,
        });
        let empty = judge.empty_promises();
        // One commit may be told in several lines, but then the first of them follows it.
        let line = empty
            .first()
            .filter(|&&it| it == 0)
            .map(|&it| acknowledgements(recording)[it].1.to_owned());
        summary.warnings.extend(line.map(Warning::EmptyPromise));
        Ok(())
    }

    fn try_all(
        &self,
        investigation: &mut Investigation,
        workspaces: &[Workspace],
        goal: &mut Goal,
        survey: &states::Survey,
        summary: &mut Summary,
    ) -> Result<()> {
        let Investigation { runner, recording, databases, .. } = *investigation;
        let request = runner.request;
        std::thread::sleep(TICK.saturating_sub(self.recorded_at.elapsed()));
        // In another workspace, so that a path which gets into a row is seen to vary.
        let workspace = workspaces.last().expect("there is the first");
        let second = undisturbed::repeat(runner, workspace, Purpose::Survey)?;
        let end = Expectations { runner, recording, databases, goal, seen: None }
            .end_of(&second.recording, Cut::Kill);
        goal.learn(workspace.root(), &end);
        let mut ends = Vec::from_iter(
            databases.iter().flat_map(|it| commits(&second.recording, it)).map(|it| it.point),
        );
        ends.sort_unstable();
        let injections =
            injections::plan(&second.calls, |point| ends.partition_point(|&it| it <= point));

        let seen = Mutex::new(HashSet::new());
        let kinds: [(_, Vec<_>, _); 3] = [
            (
                Check::Invariant,
                survey.for_check.iter().copied().map(Trial::Check).collect(),
                runner.check_time,
            ),
            (
                Check::Resume,
                survey.for_program.iter().copied().map(Trial::Resume).collect(),
                Some(second.time),
            ),
            (Check::Error, injections.into_iter().map(Trial::Inject).collect(), Some(second.time)),
        ];
        for (check, all, time) in kinds {
            if !summary.applied.contains(&check)
                || request.fail_fast && !investigation.findings.is_empty()
            {
                continue;
            }
            let mut left = &all[..all.len().min(planned_runs(request, time.unwrap_or_default()))];
            let (planned, mut done) = (left.len(), 0);
            // Jobs stop early at failures that may then not be confirmed.
            while !left.is_empty() {
                let expectations =
                    Expectations { runner, recording, databases, goal, seen: Some(&seen) };
                let advanced = |tried, failed| {
                    (self.observer)(
                        Stage::Trials(check),
                        Share { tried: done + tried, all: planned },
                        failed,
                    )
                };
                let (outcomes, trouble) = jobs::attempt_all(
                    &expectations,
                    workspaces,
                    (left, planned_time(request)),
                    &advanced,
                );
                (done, left) = (done + outcomes.len(), &left[outcomes.len()..]);
                count(summary, check, Share { tried: done, all: all.len() }, &outcomes);
                let cut_short = outcomes.iter().filter_map(|it| it.1.cut_short.as_ref());
                summary.warnings.extend(cut_short.map(|it| Warning::CutShort(workspace.shown(it))));
                // After any other error, the workspaces are in no state to be used.
                if matches!(trouble, Ok(()) | Err(Error::Interrupted)) && !interrupt::is_requested()
                {
                    investigation.add_trials(goal, outcomes)?;
                }
                trouble?;
                if !investigation.findings.is_empty() {
                    break;
                }
            }
        }
        let missed = summary.errors.tried - summary.injected.values().sum::<u64>() as usize;
        summary
            .gaps
            .extend((2 * missed > summary.errors.tried).then_some(Gap::Unrepeatable(missed)));
        Ok(())
    }
}

fn planned_time(request: &Request) -> Duration {
    request.time.map_or(TRIAL_TIME, |it| it / 4)
}

fn planned_runs(request: &Request, each: Duration) -> usize {
    let time = planned_time(request);
    let cores = std::thread::available_parallelism().map_or(1, usize::from).min(request.jobs);
    // Laying a state out and judging the run take their time too.
    let fitting =
        time.div_duration_f64(each.mul_f64(1.2) + Duration::from_millis(5)) as usize * cores;
    request.runs.unwrap_or(fitting.max(LEAST_RUNS))
}

fn count(summary: &mut Summary, check: Check, share: Share, outcomes: &[(Trial, trial::Outcome)]) {
    *match check {
        Check::Invariant => &mut summary.checks,
        Check::Resume => &mut summary.resumes,
        _ => &mut summary.errors,
    } = share;
    for (trial, outcome) in outcomes {
        outcome.allowed.iter().for_each(|&it| *summary.allowed.entry(it).or_default() += 1);
        if let (Trial::Inject(injection), Some(_)) = (trial, &outcome.injected) {
            *summary.injected.entry((injection.site.action, injection.error)).or_default() += 1;
        }
    }
}
