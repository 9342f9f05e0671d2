//! Crash-tests a migration that has its database to itself.
//!
//! ```text
//! perform       the target runs it once, on the simulated disk, under a recorder and a meter
//! undisturbed   that recording tells its commits, and which of them are safe places to stop
//! plan          the points to crash at and the calls to fail, the likeliest first
//! judge         a crash state comes from the recording; an error takes a run of its own
//! ```
//!
//! Nothing is predicted, so the migration may hold any SQL. All that this knows of crashes is in
//! [`crate::recording`]. A trial is also a [`Case`], whose replay makes the same state by running
//! into its fault.

mod describe;
mod judge;
mod meter;
mod perform;
mod plan;
mod undisturbed;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use crate::allowance::Policy;
use crate::bytes::Store;
use crate::case::{Action, Case, Settings};
use crate::recording::replay::Replay;
use crate::target::Target;
use crate::verdict::Verdict;
use judge::Judge;
pub(crate) use meter::Cost;
pub(crate) use plan::{Plan, Trial};
use undisturbed::Undisturbed;

/// One for each way of `foreign_keys`.
const REMEMBERED: usize = 2;

/// Or why the migration can't be tested.
type Result<T> = std::result::Result<T, String>;

type Known = (Settings, Action, Rc<RefCell<Undisturbed>>);

/// The cases that it is given must be [lone migrations](Case::lone_migration).
#[derive(Clone)]
pub(crate) struct Migrator {
    target: Rc<dyn Target>,
    recent: Rc<RefCell<VecDeque<Known>>>,
}

impl Migrator {
    pub fn new(target: Rc<dyn Target>) -> Self {
        Self { target, recent: Rc::default() }
    }

    pub fn cost(&self, case: &Case) -> Result<Cost> {
        Ok(self.undisturbed(case)?.borrow().run.cost.clone())
    }

    /// It lists at least `errors` runs into errors, if there are so many.
    pub fn plan(&self, case: &Case, errors: usize) -> Result<Plan> {
        Ok(Plan::of(&self.undisturbed(case)?.borrow(), &self.target.capabilities(), errors))
    }

    /// Runs the case with its faults.
    pub fn judge(&self, case: &Case, policy: &Policy) -> Result<Verdict> {
        let undisturbed = self.undisturbed(case)?;
        let verdict = Judge::new(&mut undisturbed.borrow_mut(), policy).case(case);
        Store::shared().check().map(|()| verdict)
    }

    /// Hands `goes_on` the verdict on each trial of the case, until it says no.
    pub fn try_each(
        &self,
        case: &Case,
        trials: &[Trial],
        policy: &Policy,
        mut goes_on: impl FnMut(Verdict) -> bool,
    ) -> Result<()> {
        let undisturbed = self.undisturbed(case)?;
        let run = undisturbed.borrow().run.clone();
        let mut replay = None;
        for trial in trials {
            let mut undisturbed = undisturbed.borrow_mut();
            let judge = Judge::new(&mut undisturbed, policy);
            let verdict = match trial.point {
                Some(point) => {
                    let replay = replay.get_or_insert_with(|| Replay::new(&run.recorded.recording));
                    judge.crash(replay, point, trial.fault)
                }
                None => judge.case(&trial.case(case)),
            };
            Store::shared().check()?;
            if !goes_on(verdict) {
                break;
            }
        }
        Ok(())
    }

    fn undisturbed(&self, case: &Case) -> Result<Rc<RefCell<Undisturbed>>> {
        let index = case.lone_migration().ok_or("the case is no migration")?;
        let (settings, action) = (&case.settings, &case.steps[index].action);
        let mut recent = self.recent.borrow_mut();
        if let Some((.., known)) = recent.iter().find(|it| (&it.0, &it.1) == (settings, action)) {
            return Ok(known.clone());
        }
        recent.truncate(REMEMBERED - 1);
        let made = Undisturbed::record(self.target.clone(), settings, action);
        let made = Rc::new(RefCell::new(Store::shared().check().and(made)?));
        recent.push_front((settings.clone(), action.clone(), made.clone()));
        Ok(made)
    }
}
