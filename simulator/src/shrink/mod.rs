//! Makes a failing case small, while it keeps failing the same check.
//!
//! Any subset of a case's steps is a case, and the reference judges any SQL, so shrinking needs no
//! model of what a case means. A *pass* proposes edits. The [`Search`] runs each edited case that
//! is smaller than the best so far, and keeps it if it still fails. Passes repeat until none gains:
//!
//! 1. [`steps`] deletes and merges steps, [`processes`] merges processes, and [`conditions`]
//!    takes away faults, timing and settings.
//! 2. [`tables`] and [`statements`] work inside the SQL. That often frees another step: once no
//!    statement reads a column, the ALTER TABLE that added it can go.
//! 3. A race or a crash hangs on exact calls, which deleting a step shifts.
//!    So [`perturb`] tries deletions again, with other timing, fault positions and sizes.
//!
//! Each edit that is kept makes the case smaller in one fixed order, so shrinking ends. It reads no
//! clock and seeds its own random choices, so one failure always shrinks to the same case.

mod conditions;
mod cores;
mod ingredients;
mod names;
mod parts;
mod perturb;
mod processes;
mod recursion;
mod search;
mod size;
mod statements;
mod steps;
mod syntax;
mod tables;
mod values;

use crate::case::{Action, Case, SavedCase, Step};
use crate::promise::Check;
use crate::simulator::Simulator;
use crate::verdict::Failure;
pub(crate) use cores::cores;
pub(crate) use ingredients::ingredients;
use search::Search;

/// In a longer case, work is better spent on removing steps than on tidying them.
const MOST_STEPS_TO_TIDY: usize = 30;

/// How much work shrinking may do. Work is counted from the size of each case that is tried, and
/// not by a clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget(u64);

impl Budget {
    /// Enough to run about this many steps.
    pub fn of_steps(steps: u64) -> Self {
        Self(steps)
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self(1_000_000)
    }
}

/// The smallest failing case that was found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shrunk {
    /// The case.
    pub case: Case,
    /// How it fails.
    pub failure: Failure,
    /// The form to save as a `.sql` script, if there is one that still fails the check. Where a
    /// probe of the harness showed the failure, the probe is its last step.
    pub script: Option<Case>,
    /// How many cases were tried.
    pub runs: u64,
}

/// Shrinks `case`, which ends in `failure`.
///
/// `attempt` runs a candidate and says how it failed. A failure of another check counts as none,
/// and so does one about a SQL error that `failure` doesn't have.
pub fn shrink(
    case: &Case,
    failure: &Failure,
    budget: Budget,
    attempt: impl FnMut(&Case) -> Option<Failure>,
) -> Shrunk {
    shrink_until(case, failure, budget, attempt, &|_, _| false)
}

/// As [`shrink`], but it stops at the first smaller case that `goal` accepts.
pub(crate) fn shrink_until(
    case: &Case,
    failure: &Failure,
    budget: Budget,
    mut attempt: impl FnMut(&Case) -> Option<Failure>,
    goal: &dyn Fn(&Case, &Failure) -> bool,
) -> Shrunk {
    let mut search = Search::new(case.clone(), failure.clone(), budget, &mut attempt);
    search.stop_at(goal);
    let mut perturber = perturb::Perturber::new();
    loop {
        search.until_stuck(|search| {
            search.until_stuck(trim);
            if search.case().steps.len() <= MOST_STEPS_TO_TIDY {
                tidy(search);
            }
        });
        if !perturber.remove_steps(&mut search) {
            break;
        }
    }
    search.until_stuck(|search| {
        tidy(search);
        names::shorten(search);
        trim(search);
    });
    let script = script_form(&mut search);
    search.finish(script)
}

fn trim(search: &mut Search) {
    steps::cut_after_failure(search);
    conditions::remove_all(search);
    steps::delete_groups(search);
    steps::delete_chunks(search);
    conditions::remove_each(search);
    steps::unprepare(search);
    processes::merge(search);
    steps::merge_connections(search);
}

fn tidy(search: &mut Search) {
    values::inline(search);
    tables::merge_steps(search);
    tables::replace_writes(search);
    tables::drop_columns(search);
    statements::simplify(search);
    values::simplify(search);
    conditions::simplify(search);
    steps::delete_pairs(search);
}

/// The case as a shell would run it, if that fails too: with the failing probe, or else without.
fn script_form(search: &mut Search) -> Option<Case> {
    let (case, failure) = (search.case().clone(), search.failure());
    let step = failure.step.and_then(|index| case.steps.get(index));
    let probe =
        failure.sql.as_deref().filter(|&sql| step.and_then(|it| it.action.sql()) != Some(sql));
    let mut with_probe = case.clone();
    with_probe.steps.retain(|step| step.action != Action::Audit);
    if probe.is_some() && failure.step.is_none() {
        // The harness ends what is left open before its last look.
        let open = steps::left_in_transaction(&case).into_iter();
        with_probe.steps.extend(open.map(|conn| Step::sql(conn, "ROLLBACK")));
    }
    with_probe.steps.extend(probe.map(|sql| Step::sql(failure.conn.unwrap_or(0), sql)));
    [with_probe, case].into_iter().find_map(|case| {
        let script = SavedCase::new(case).through_script()?;
        search.confirm(&script).then_some(script)
    })
}

/// The statement of a step that runs or prepares one.
fn sql_mut(step: &mut Step) -> Option<&mut String> {
    match &mut step.action {
        Action::Sql { sql, .. } | Action::Prepare { sql, .. } => Some(sql),
        _ => None,
    }
}

impl Simulator {
    /// Shrinks `case`, which ends in `failure`, in this process.
    pub fn shrink(&self, case: &Case, failure: &Failure, budget: Budget) -> Shrunk {
        let run = if failure.check == Check::Determinism { Self::replay } else { Self::run_once };
        shrink(case, failure, budget, |candidate| run(self, candidate).failure)
    }
}
