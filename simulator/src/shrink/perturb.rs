//! The pass for failures that hang on exact calls or sizes: races, crashes, full caches.
//!
//! Such a failure may need only a few steps, and still vanish when any other is deleted, because
//! the deletion shifts the call at which a fault fires or two connections meet. So each deletion
//! here comes with a few random changes that may bring the failure back. Some tries delete nothing:
//! they walk among failing cases of one length, and from one of those a deletion may work.
//!
//! A race between many randomly paced steps is first restated, if it can be, as one step that
//! pauses at one call while the others run in turn. That form survives most deletions.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::search::Search;
use super::{conditions, parts, sql_mut, syntax};
use crate::case::{Action, Case, Pace, Step, Timing};
use crate::sql::{Kind, Token, TokenKind, tokens};

/// The share of the budget after which the rest is left for tidying.
const BUDGET_PERCENT: u64 = 85;

/// How many tries each step gets before the pass gives up, in a case with faults or overlaps.
const TRIES_PER_STEP: usize = 150;

/// The same in a case that has none, where only sizes and order matter.
const CALM_TRIES_PER_STEP: usize = 25;

/// The calls of a step at which a pause is tried in turn.
const PAUSE_CALLS: u32 = 48;

/// A pause in which the next steps can run to their end.
const LONG_PAUSE: u32 = 1000;

pub(super) struct Perturber {
    random: ChaCha8Rng,
}

impl Perturber {
    pub fn new() -> Self {
        Self { random: ChaCha8Rng::seed_from_u64(0) }
    }

    /// Searches until the case is shorter or has fewer overlaps, and says whether it is.
    pub fn remove_steps(&mut self, search: &mut Search) -> bool {
        if restate_race(search) {
            return true;
        }
        let (start, length) = (search.mark(), search.case().steps.len());
        let is_calm = !search.case().steps.iter().any(hangs_on_calls);
        for _ in 0..length * if is_calm { CALM_TRIES_PER_STEP } else { TRIES_PER_STEP } {
            if search.has_spent(BUDGET_PERCENT) || search.case().steps.len() < length {
                break;
            }
            let mut case = search.case().clone();
            if self.below(4) > 0 {
                self.delete(&mut case);
            }
            for _ in 0..=self.below(3) {
                self.change(&mut case);
            }
            search.wander(case);
        }
        search.go_back(start);
        search.case().steps.len() < length
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.random.next_u64() % bound.max(1) as u64) as usize
    }

    fn number_below(&mut self, bound: u32) -> u32 {
        self.random.next_u32() % bound.max(1)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len())).copied()
    }

    /// The index of one of the steps that are `wanted`.
    fn step(&mut self, case: &Case, wanted: impl Fn(&Step) -> bool) -> Option<usize> {
        let indexes = (0..case.steps.len()).filter(|&index| wanted(&case.steps[index]));
        self.pick(&indexes.collect::<Vec<_>>())
    }

    /// A number from 1 that is often close to `old`.
    fn near(&mut self, old: u32) -> u32 {
        let number = match self.below(3) {
            0 => old.saturating_add(self.number_below(7)).saturating_sub(3),
            1 => self.number_below(old.saturating_add(1)),
            _ => self.number_below(old.saturating_mul(2).saturating_add(8)),
        };
        number.max(1)
    }

    /// Deletes a step, or sometimes a run. Their faults pass to a neighbour.
    fn delete(&mut self, case: &mut Case) {
        let count = case.steps.len();
        let start = self.below(count);
        let length = if self.below(3) == 0 { 1 + self.below(count / 4 + 2) } else { 1 };
        let deleted = case.steps.drain(start..count.min(start + length));
        let faults: Vec<_> = deleted.flat_map(|step| step.faults).collect();
        let heir = start.saturating_sub(self.below(2));
        if let Some(step) = case.steps.get_mut(heir).filter(|step| step.action.has_connection()) {
            step.faults.extend(faults);
        }
    }

    /// Makes one change, of a kind that applies to the case.
    fn change(&mut self, case: &mut Case) {
        let changes: [fn(&mut Self, &mut Case) -> Option<()>; 12] = [
            Self::reseed_crashes,
            Self::reseed_crashes,
            Self::shift_fault,
            Self::shift_fault,
            Self::move_fault,
            Self::retime,
            Self::retime,
            Self::tighten_settings,
            Self::enlarge_value,
            Self::move_step,
            Self::repeat_step,
            Self::switch_connection,
        ];
        for _ in 0..changes.len() {
            if changes[self.below(changes.len())](self, case).is_some() {
                return;
            }
        }
    }

    fn reseed_crashes(&mut self, case: &mut Case) -> Option<()> {
        let mut changed = None;
        for step in &mut case.steps {
            if let Action::PowerLoss { seed, .. } = &mut step.action {
                (*seed, changed) = (self.number_below(1000), Some(()));
            }
            for fault in &mut step.faults {
                (fault.seed, changed) = (self.number_below(1000), Some(()));
            }
        }
        changed
    }

    fn shift_fault(&mut self, case: &mut Case) -> Option<()> {
        let index = self.step(case, |step| !step.faults.is_empty())?;
        let faults = &mut case.steps[index].faults;
        let which = self.below(faults.len());
        faults[which].at = self.near(faults[which].at);
        Some(())
    }

    /// Gives a fault to another step, or lets a crash happen between steps.
    fn move_fault(&mut self, case: &mut Case) -> Option<()> {
        let from = self.step(case, |step| !step.faults.is_empty())?;
        let to = self.step(case, |step| step.action.has_connection())?;
        let mut fault = case.steps[from].faults.pop()?;
        match conditions::crash_as_step(case, case.steps[from].conn, &fault)
            .filter(|_| self.below(3) == 0)
        {
            Some(crash) => case.steps[from] = crash,
            None => {
                fault.at = self.near(fault.at);
                case.steps[to].faults.push(fault);
            }
        }
        Some(())
    }

    fn retime(&mut self, case: &mut Case) -> Option<()> {
        let index = self.step(case, |step| step.timing.is_some())?;
        let old = case.steps[index].timing?;
        let seed = self.number_below(1000);
        case.steps[index].timing = Some(match (self.below(4), old.pace) {
            (0, _) => pause(self.number_below(PAUSE_CALLS), self.near(100)),
            (1, Pace::Pause(ticks)) => pause(old.lead, self.near(ticks)),
            (1, _) => Timing { pace: self.pick(&[Pace::Jitter, Pace::Stutter])?, seed, ..old },
            (2, Pace::Jitter | Pace::Stutter | Pace::Stall) => Timing { seed, ..old },
            _ => Timing { lead: self.near(old.lead), ..old },
        });
        Some(())
    }

    /// With small pages, a small cache or early checkpoints, fewer rows reach the same code.
    fn tighten_settings(&mut self, case: &mut Case) -> Option<()> {
        let settings = &mut case.settings;
        match self.below(3) {
            0 => settings.page_size = self.pick(&[512, 512, 1024, 4096])?,
            1 => settings.cache_pages = self.pick(&[1, 2, 5, 10])?,
            _ => settings.autocheckpoint_frames = self.pick(&[1, 2, 5, 10, 1000])?,
        }
        Some(())
    }

    /// One large value can fill as many pages as many rows did.
    fn enlarge_value(&mut self, case: &mut Case) -> Option<()> {
        let is_write = |step: &Step| step.action.sql().map(Kind::of) == Some(Kind::Write);
        let index = self.step(case, is_write)?;
        let bytes = case.settings.page_size * self.pick(&[1, 2, 4, 10, 20])?;
        let sql = sql_mut(&mut case.steps[index])?;
        let kinds = [TokenKind::Number, TokenKind::String, TokenKind::Blob];
        let literals: Vec<Token> = tokens(sql).filter(|it| kinds.contains(&it.kind)).collect();
        let place = self.pick(&literals)?.span();
        let is_length = sql[..place.start].ends_with("blob(");
        let text = if is_length { bytes.to_string() } else { format!("zeroblob({bytes})") };
        *sql = syntax::splice(sql, place, &text);
        Some(())
    }

    fn move_step(&mut self, case: &mut Case) -> Option<()> {
        let from = self.step(case, |_| true)?;
        let step = case.steps.remove(from);
        let to = (from + self.below(7)).saturating_sub(3).min(case.steps.len());
        case.steps.insert(to, step);
        Some(())
    }

    /// Puts one write in place of another, which may then need a table less.
    fn repeat_step(&mut self, case: &mut Case) -> Option<()> {
        let is_change = |step: &Step| matches!(&step.action, Action::Sql { sql, .. } if matches!(Kind::of(sql), Kind::Write | Kind::Define));
        let (from, to) = (self.step(case, is_change)?, self.step(case, is_change)?);
        case.steps[to].action = case.steps[from].action.clone();
        (from != to).then_some(())
    }

    fn switch_connection(&mut self, case: &mut Case) -> Option<()> {
        let index = self.step(case, |step| step.action.has_connection())?;
        let mut others = parts::connections(case);
        others.retain(|&conn| conn != case.steps[index].conn);
        case.steps[index].conn = self.pick(&others)?;
        Some(())
    }
}

fn hangs_on_calls(step: &Step) -> bool {
    step.timing.is_some()
        || !step.faults.is_empty()
        || matches!(step.action, Action::PowerLoss { .. })
}

fn pause(calls: u32, ticks: u32) -> Timing {
    Timing { lead: calls, pace: Pace::Pause(ticks), seed: 0 }
}

/// Tries one paused step in place of all the overlaps. The race is most likely near the last
/// overlap, as those after it have been taken away.
fn restate_race(search: &mut Search) -> bool {
    let steps = &search.case().steps;
    let timed: Vec<usize> = (0..steps.len()).filter(|&it| steps[it].timing.is_some()).collect();
    if timed.len() < 2 {
        return false;
    }
    let mut serial = search.case().clone();
    serial.steps.iter_mut().for_each(|step| step.timing = None);
    for &index in timed.iter().rev().take(12) {
        for calls in 0..PAUSE_CALLS {
            let mut case = serial.clone();
            case.steps[index].timing = Some(pause(calls, LONG_PAUSE));
            if !search.has_spent(BUDGET_PERCENT) && search.offer(case) {
                return true;
            }
        }
    }
    false
}
