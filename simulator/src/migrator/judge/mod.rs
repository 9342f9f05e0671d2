//! Holds what a crash or an error has left to the migration's undisturbed run.
//!
//! Each database must recover to one of its commits, and together they must hold what they did at a
//! [stop](super::undisturbed). The invariants must hold there.

mod wording;

use std::collections::BTreeMap;

use super::perform::{Run, Stop};
use super::plan::cut_of;
use super::undisturbed::Undisturbed;
use crate::allowance::{Allowance, Permits, Policy};
use crate::attempts::{Attempts, ErrorCount};
use crate::case::application::MIGRATION;
use crate::case::{Case, Fault, FaultKind};
use crate::check::{after, breach_in, broken_down, damage_in};
use crate::coverage::Counter;
use crate::history::{Breakdown, Occasion};
use crate::promise::Check;
use crate::recording::content::Content;
use crate::recording::crashes::{self, Harm};
use crate::recording::replay::{Crash, Cut, Replay, State};
use crate::sql::Kind;
use crate::verdict::{Failure, Verdict};
use wording::headed;

/// A run into an error has hung if it makes this many times the calls of an undisturbed one, and so many more.
const MOST_CALLS: (u64, u64) = (10, 2_000_000);

const HALF_DONE: &str = "the migration is left half done, as it commits more than once";
const OUT_OF_STEP: &str = "the migration is left half done, as its databases commit one by one";

type Checked<T = ()> = Result<T, Box<Failure>>;

/// It gives one verdict.
pub(super) struct Judge<'a> {
    undisturbed: &'a mut Undisturbed,
    policy: &'a Policy,
    permits: Permits,
    verdict: Verdict,
}

impl<'a> Judge<'a> {
    pub fn new(undisturbed: &'a mut Undisturbed, policy: &'a Policy) -> Self {
        let job = &undisturbed.job;
        let permits = policy.permits(&job.target.capabilities(), &job.settings);
        Self { undisturbed, policy, permits, verdict: Verdict::default() }
    }

    /// Of the undisturbed recording, cut off at the point.
    pub fn crash(mut self, replay: &mut Replay, point: usize, crash: Option<Fault>) -> Verdict {
        replay.advance(point);
        let ends = self.undisturbed.run.progress.ends.partition_point(|&end| end <= point);
        let held = self.state(replay, ends, crash);
        self.conclude(held, Attempts { crashed: 1, ..Attempts::default() }, 0)
    }

    /// Of a run of its own, unless the case has no faults.
    pub fn case(mut self, case: &Case) -> Verdict {
        let index = case.lone_migration().unwrap_or(0);
        let (steps, calm) = (&case.steps[index..], self.undisturbed.run.clone());
        let is_calm = steps.iter().all(|it| it.faults.is_empty() && it.action.crash().is_none());
        let most_calls = MOST_CALLS.0 * calm.calls + MOST_CALLS.1;
        let own = (!is_calm).then(|| self.undisturbed.job.perform(steps, 0, most_calls));
        let run = own.as_ref().unwrap_or(&calm);
        self.verdict.faults.clone_from(&run.faults);
        self.verdict.trace_hash = run.trace_hash;
        self.verdict.statements = run.progress.ends.len().saturating_sub(1) as u64;
        let held = self.run(run);
        let attempts = self.attempts(run);
        self.conclude(held, attempts, index)
    }

    fn conclude(mut self, held: Checked, attempts: Attempts, step: usize) -> Verdict {
        self.verdict.failure = held.err().map(|failure| Failure { step: Some(step), ..*failure });
        self.verdict.transactions = BTreeMap::from([(MIGRATION.to_owned(), attempts)]);
        self.verdict
    }

    fn allow(&mut self, allowance: Allowance) -> bool {
        let is_granted = self.permits.grants(allowance);
        if is_granted {
            *self.verdict.allowed.entry(allowance).or_default() += 1;
        }
        is_granted
    }

    fn run(&mut self, run: &Run) -> Checked {
        if let Some(cause) = run.breakdown.clone() {
            return Err(broken_down(&Breakdown { step: None, conn: None, cause }).into());
        }
        let (ends, is_calm) =
            (run.progress.ends.len(), run.faults.is_empty() && run.crash.is_none());
        match &run.progress.stop {
            Some(Stop::Error(error)) if is_calm && self.undisturbed.review.is_some() => {
                let failure = Failure::new(Check::Error, "a statement fails that SQLite runs");
                let sql = self.undisturbed.statement_after(ends).map(|it| it.sql.clone());
                let actual = vec![error.message.clone()];
                return Err(Failure { sql, ..failure.showing(Vec::new(), actual) }.into());
            }
            None if run.crash.is_none() => self.end(is_calm)?,
            _ => {}
        }
        let held = self.state(&Replay::whole(&run.recorded.recording), ends, run.crash);
        let bug = Allowance::UnreadStatistics;
        match held {
            Err(failure)
                if run.progress.has_ignored_fault
                    && self.permits.applies(bug)
                    && self.has_statistics() =>
            {
                let failure =
                    Failure { known_bug: bug.known_bug(), symptom: bug.to_string(), ..*failure };
                self.allow(bug).then_some(()).ok_or(failure.into())
            }
            held => held,
        }
    }

    /// What the migration leaves when it gets to its end.
    fn end(&mut self, is_calm: bool) -> Checked {
        for place in 0..self.undisturbed.timelines.len() {
            let timeline = &mut self.undisturbed.timelines[place];
            let last = timeline.commits.len() - 1;
            let inspection = timeline.inspect(last);
            self.verdict.coverage.add(Counter::Commits, if is_calm { last } else { 0 });
            inspection.map_err(|words| self.damaged(place, words))?;
        }
        let review = self.undisturbed.review.clone();
        match review.unwrap_or_else(|| Err("the bundled SQLite doesn't get to its end".into())) {
            Ok(review) => {
                let guesses_keys = self.undisturbed.job.settings.guesses_foreign_keys;
                damage_in(&review, guesses_keys, &mut |it| self.allow(it))
                    .map_or(Ok(()), |it| Err(it.into()))
            }
            Err(problem) => {
                self.verdict.inconclusive =
                    Some(format!("the migration can't be reviewed: {problem}"));
                Ok(())
            }
        }
    }

    fn has_statistics(&mut self) -> bool {
        let timeline = &mut self.undisturbed.timelines[0];
        let has = |it: &rusqlite::Connection| it.table_exists(None, "sqlite_stat1");
        timeline.commits.iter().any(|it| timeline.database.ask(&it.state, has) == Ok(true))
    }

    /// `ends` tells how far the run had got.
    fn state(&mut self, replay: &Replay, ends: usize, crash: Option<Fault>) -> Checked {
        let cut = crash.map_or(Cut::Kill, cut_of);
        let (occasion, kinds) = match crash.map(|it| it.kind) {
            None => (Occasion::Reopen, &[][..]),
            Some(FaultKind::ProcessKill) => (Occasion::ProcessKill, &[FaultKind::ProcessKill][..]),
            Some(FaultKind::TornWrite) => {
                (Occasion::PowerLoss, &[FaultKind::PowerLoss, FaultKind::TornWrite][..])
            }
            Some(_) => (Occasion::PowerLoss, &[FaultKind::PowerLoss][..]),
        };
        self.verdict.faults.extend(kinds.iter().map(|&kind| (kind, 1)));
        let state = replay.state(cut);
        let held = self.commits(replay, ends, cut, &state).and_then(|commits| match commits {
            Some(commits) => self.stop(&commits).and_then(|()| self.invariants(&state, &commits)),
            None => Ok(()),
        });
        held.map_err(|failure| {
            Failure { summary: after(occasion, failure.summary), ..*failure }.into()
        })
    }

    /// The commit that each database is at. None if an allowance has let its damage go.
    fn commits(
        &mut self,
        replay: &Replay,
        ends: usize,
        cut: Cut,
        state: &State,
    ) -> Checked<Option<Vec<usize>>> {
        let run = self.undisturbed.run.clone();
        let point = run.progress.ends.iter().take(ends).next_back().copied().unwrap_or(0);
        let granted =
            [Allowance::JournalReturns, Allowance::LostCommits, Allowance::ShrinkingCommit];
        let policy = Policy(granted.map(|it| (it, self.permits.grants(it))).into());
        let timelines = &mut self.undisturbed.timelines;
        let mut judge = crashes::Judge::new(&run.recorded.recording, timelines, &policy);
        let judged = judge.judge(replay, Crash { point, cut }, state);
        self.verdict.allowed.append(&mut judge.allowed);
        let mut commits = Vec::new();
        for (place, judged) in judged.into_iter().enumerate() {
            let last = self.undisturbed.timelines[place].commit_at(point);
            let commit = match judged {
                Ok(None) => return Ok(None),
                Ok(Some(commit)) => commit,
                Err(Harm::NoCommit(content)) if self.is_chance(place, ends, &content) => last,
                Err(Harm::NoCommit(content)) if self.is_chance(place, ends + 1, &content) => {
                    (last + 1).min(self.undisturbed.timelines[place].commits.len() - 1)
                }
                Err(harm) => return Err(self.harm(place, (last, ends), state, harm, cut).into()),
            };
            let is_in_doubt = commit > last && ends < run.progress.ends.len();
            if is_in_doubt && !self.allow(Allowance::CommitInDoubt) {
                let summary = "a commit that failed or was cut short is there";
                return Err(Failure::new(Check::Durability, summary).into());
            }
            commits.push(commit);
        }
        Ok(Some(commits))
    }

    /// After an error that it gets over, a run may draw other random numbers than the undisturbed one.
    fn is_chance(&mut self, timeline: usize, ends: usize, content: &Content) -> bool {
        let has_met_error = self.verdict.faults.keys().any(|it| !it.is_crash());
        let point = ends.checked_sub(1).and_then(|it| self.undisturbed.run.progress.ends.get(it));
        let Some(&point) = point.filter(|_| has_met_error) else { return false };
        let varying = self.undisturbed.varying(timeline, ends);
        let timeline = &mut self.undisturbed.timelines[timeline];
        let Ok(usual) = timeline.inspect(timeline.commit_at(point)) else { return false };
        let varies = |table: &str| {
            let is_as_long = usual.count(table) == content.count(table);
            varying.iter().any(|(name, is_open)| name == table && (is_as_long || *is_open))
        };
        let differing = usual.differing(content);
        let is_chance = !differing.is_empty()
            && differing.into_iter().all(varies)
            && self.policy.grants_program(Allowance::VaryingValue);
        if is_chance {
            *self.verdict.allowed.entry(Allowance::VaryingValue).or_default() += 1;
        }
        is_chance
    }

    /// The commit of each database at the point.
    fn commits_at(&self, point: usize) -> Vec<usize> {
        self.undisturbed.timelines.iter().map(|it| it.commit_at(point)).collect()
    }

    fn stop(&mut self, commits: &[usize]) -> Checked {
        self.verdict.coverage.mark(Counter::InvariantsChecked, true);
        let points =
            self.undisturbed.timelines.iter().zip(commits).map(|(it, &at)| it.commits[at].point);
        let (point, stops) = (points.max().unwrap_or(0), self.undisturbed.stops.clone());
        let next = stops.partition_point(|&it| it < point).clamp(1, stops.len().max(2) - 1);
        let around = [next - 1, next].map(|it| self.commits_at(stops[it.min(stops.len() - 1)]));
        if around.iter().any(|stop| stop == commits) {
            return Ok(());
        }
        for stop in &around {
            let (mut has_bytes, timelines) = (true, self.undisturbed.timelines.iter_mut());
            let is_same =
                timelines.zip(stop.iter().zip(commits)).all(|(timeline, (&one, &other))| {
                    has_bytes &= timeline.image(one) == timeline.image(other);
                    timeline.hold_the_same(one, other)
                });
            if is_same && (has_bytes || self.allow(Allowance::Upkeep)) {
                return Ok(());
            }
        }
        let (summary, start) = match self.commits_at(point) == commits {
            true if around[0].iter().all(|&it| it == 0) => (HALF_DONE, "no change".to_owned()),
            true => (
                HALF_DONE,
                format!("no change since {}", self.undisturbed.place_at(stops[next - 1])),
            ),
            false => (OUT_OF_STEP, "no change".to_owned()),
        };
        let expected =
            headed(&format!("{start}, or all of these:"), self.changes(&around[0], &around[1]));
        let actual =
            headed("the database is left with these changes:", self.changes(&around[0], commits));
        let failure = Failure::new(Check::Invariant, summary).showing(expected, actual);
        let summary = format!("{summary} ({})", self.undisturbed.place_at(point));
        Err(Failure { summary, ..failure }.into())
    }

    fn invariants(&mut self, state: &State, commits: &[usize]) -> Checked {
        let reading = self.undisturbed.reading(state).map_err(|words| self.damaged(0, words))?;
        let application = self.undisturbed.job.settings.application.clone();
        let (Some(application), drifted) = (application, self.undisturbed.drifted.clone()) else {
            return Ok(());
        };
        let allow = &mut |allowance| self.allow(allowance);
        let Some(mut failure) = breach_in(application.program(), &reading, &drifted, allow) else {
            return Ok(());
        };
        let changes = self.changes(&vec![0; commits.len()], commits);
        failure.actual.extend(headed("the database is left with these changes:", changes));
        Err(failure.into())
    }

    fn attempts(&self, run: &Run) -> Attempts {
        let (mut attempts, migration) = (Attempts::default(), &self.undisturbed.job.migration);
        let statement = self.undisturbed.statement_after(run.progress.ends.len());
        let at = statement.map_or(&migration.place, |it| &it.place).clone();
        let has_written = self.undisturbed.timelines.iter().any(|it| it.commits.len() > 1);
        let is_undone = || {
            let mut kinds = migration.statements.iter().map(|it| Kind::of(&it.sql));
            let review = self.undisturbed.review.iter().flatten();
            kinds.rfind(|it| it.is_control()) == Some(Kind::Rollback) && { review }
                .all(|it| it.report.changes_nothing())
        };
        match &run.progress.stop {
            _ if run.crash.is_some() && statement.is_some() => attempts.crashed = 1,
            Some(Stop::Error(error)) if run.faults.is_empty() => {
                attempts.failed = 1;
                attempts
                    .add_error(error.message.clone(), ErrorCount { count: 1, at, is_busy: false });
            }
            Some(Stop::Error(_) | Stop::LeftOpen) => (attempts.failed, attempts.faulted) = (1, 1),
            Some(Stop::GivenUp) => {
                (attempts.given_up, attempts.given_up_at) = (1, [(at, 1)].into())
            }
            None if is_undone() => attempts.rolled_back = 1,
            None if has_written => attempts.committed = 1,
            None => attempts.unchanged = 1,
        }
        attempts
    }
}
