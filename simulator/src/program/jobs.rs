//! Makes trials side by side, each job in a workspace of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::execution::Ending;
use super::summary::Problem;
use super::trial::{Expectations, Outcome, Trial};
use super::workspace::Workspace;
use crate::campaign::{Error, Result};

/// Each takes long, and a few tell all that there is to tell.
const MOST_HANGS: usize = 2;

/// The outcomes of the trials that were made, in their order, and what kept the others from being
/// made. They were planned to take `time`. `advanced` is told how many are done, and how many of them have failed.
pub(super) fn attempt_all(
    expectations: &Expectations,
    workspaces: &[Workspace],
    (trials, time): (&[Trial], Duration),
    advanced: &(dyn Fn(usize, usize) + Sync),
) -> (Vec<(Trial, Outcome)>, Result<()>) {
    let began = Instant::now();
    let [next, failed, hung] = [const { AtomicUsize::new(0) }; 3];
    let (outcomes, trouble) = (Mutex::new(Vec::new()), Mutex::new(Ok(())));
    let work = |workspace| {
        while let Some((place, &trial)) =
            trials.iter().enumerate().nth(next.fetch_add(1, Ordering::Relaxed))
        {
            let attempt = if expectations.runner.is_stopped() {
                Err(Error::Interrupted)
            } else {
                expectations.attempt(workspace, trial)
            };
            let mut is_last = attempt.is_err();
            match attempt {
                Ok(outcome) => {
                    let has_hung = matches!(
                        outcome.problem,
                        Some(
                            Problem::Stuck { ending: Ending::Hung(_), .. }
                                | Problem::Broken { ending: Ending::Hung(_), .. }
                        )
                    );
                    failed.fetch_add(outcome.problem.is_some().into(), Ordering::Relaxed);
                    is_last |= has_hung && hung.fetch_add(1, Ordering::Relaxed) + 1 >= MOST_HANGS;
                    // A run that fails may first wait long, as for a lock, and then the plan doesn't hold.
                    let is_enough = expectations.runner.request.fail_fast || began.elapsed() > time;
                    is_last |= outcome.problem.is_some() && is_enough;
                    let mut outcomes = outcomes.lock().unwrap_or_else(PoisonError::into_inner);
                    outcomes.push((place, trial, Outcome { recording: None, ..outcome }));
                    advanced(outcomes.len(), failed.load(Ordering::Relaxed));
                }
                Err(error) => *trouble.lock().unwrap_or_else(PoisonError::into_inner) = Err(error),
            }
            if is_last {
                next.store(trials.len(), Ordering::Relaxed);
            }
        }
    };
    thread::scope(|scope| {
        workspaces.iter().for_each(|workspace| drop(scope.spawn(|| work(workspace))))
    });
    let mut outcomes = outcomes.into_inner().unwrap_or_else(PoisonError::into_inner);
    outcomes.sort_by_key(|it| it.0);
    let outcomes = outcomes.into_iter().map(|(_, trial, outcome)| (trial, outcome));
    (outcomes.collect(), trouble.into_inner().unwrap_or_else(PoisonError::into_inner))
}
