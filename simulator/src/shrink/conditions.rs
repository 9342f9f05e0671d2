//! Passes over what surrounds the SQL: faults, timing, events and settings.

use super::search::Search;
use super::size::{RESETS, milder};
use super::steps;
use super::values::lower_numbers;
use crate::case::{Action, Case, ConnectionId, Fault, FaultKind, Pace, Settings, Step, Timing};

/// Tries to do without all faults, all overlap, and the like. Most failures need none of them.
pub(super) fn remove_all(search: &mut Search) {
    search.edit(|case| case.steps.iter_mut().for_each(|step| step.faults.clear()));
    search.edit(|case| case.steps.iter_mut().for_each(|step| step.timing = None));
    search.edit(|case| case.steps.iter_mut().for_each(|step| step.retries = 0));
    search.edit(|case| case.steps.iter_mut().for_each(|step| step.cross_check = false));
    search.edit(|case| case.steps.retain(|step| step.action != Action::Audit));
}

pub(super) fn remove_each(search: &mut Search) {
    steps::in_chunks(search, |case, chunk| {
        case.steps[chunk].iter_mut().for_each(|step| step.timing = None);
    });
    search.replace_steps(|case, index| {
        let step = &case.steps[index];
        let without = |fault| changed(step, |step| _ = step.faults.remove(fault));
        let plain = Step { retries: 0, cross_check: false, ..step.clone() };
        (0..step.faults.len()).map(without).chain([plain]).collect()
    });
}

/// Makes the faults, timing, events and settings that are needed as plain as they can be.
pub(super) fn simplify(search: &mut Search) {
    search.edit(|case| {
        let processes = std::mem::take(&mut case.settings.processes);
        case.settings = Settings { processes, ..Settings::default() };
    });
    for reset in RESETS {
        search.edit(|case| reset(&mut case.settings, Settings::default()));
    }
    for index in (0..search.case().settings.pragmas.len()).rev() {
        search.edit(|case| drop(case.settings.pragmas.remove(index)));
    }
    search.replace_steps(|case, index| {
        let step = &case.steps[index];
        let mut steps =
            Vec::from_iter(step.faults.iter().filter_map(|it| crash_as_step(case, step.conn, it)));
        let actions = plainer_actions(&step.action).into_iter();
        steps.extend(actions.map(|action| Step { action, ..step.clone() }));
        for (index, &fault) in step.faults.iter().enumerate() {
            let faults = plainer_faults(fault).into_iter();
            steps.extend(faults.map(|fault| changed(step, |step| step.faults[index] = fault)));
        }
        let timings = step.timing.into_iter().flat_map(plainer_timings);
        steps.extend(timings.map(|timing| Step { timing: Some(timing), ..step.clone() }));
        steps
    });
}

fn changed(step: &Step, change: impl FnOnce(&mut Step)) -> Step {
    let mut step = step.clone();
    change(&mut step);
    step
}

/// A step that does nothing but crash, for when the statement around the crash doesn't matter.
pub(super) fn crash_as_step(case: &Case, conn: ConnectionId, fault: &Fault) -> Option<Step> {
    let processes = &case.settings.processes;
    let action = match fault.kind {
        FaultKind::ProcessKill if processes.are_several() => {
            Action::KillOne { process: processes.of(conn) }
        }
        FaultKind::ProcessKill => Action::ProcessKill,
        FaultKind::PowerLoss => Action::PowerLoss { seed: fault.seed, torn: false },
        FaultKind::TornWrite => Action::PowerLoss { seed: fault.seed, torn: true },
        _ => return None,
    };
    Some(Step::new(0, action))
}

fn small_seeds(below: u32) -> std::ops::Range<u32> {
    0..below.min(16)
}

fn lower(number: u32) -> impl Iterator<Item = u32> {
    lower_numbers(number.into()).into_iter().filter_map(|lower| u32::try_from(lower).ok())
}

fn plainer_actions(action: &Action) -> Vec<Action> {
    match action {
        Action::ProcessKill => vec![Action::Reopen],
        Action::KillOne { .. } => vec![Action::Reopen, Action::ProcessKill],
        Action::PowerLoss { seed, .. } => {
            let seeds = small_seeds(*seed).chain([*seed]);
            let losses = [false, true]
                .into_iter()
                .flat_map(|torn| seeds.clone().map(move |seed| Action::PowerLoss { seed, torn }));
            [Action::Reopen, Action::ProcessKill].into_iter().chain(losses).collect()
        }
        Action::Fetch { slot, rows, params } => {
            let fetch = |rows| Action::Fetch { slot: *slot, rows, params: params.clone() };
            lower(*rows).filter(|&rows| rows > 0).map(fetch).collect()
        }
        _ => Vec::new(),
    }
}

fn plainer_faults(fault: Fault) -> Vec<Fault> {
    let mut faults = Vec::from_iter(milder(fault.kind).map(|kind| Fault { kind, ..fault }));
    faults.push(Fault { until_healed: false, ..fault });
    faults.push(Fault { file: None, ..fault });
    faults.push(Fault { call: None, ..fault });
    faults.extend(lower(fault.at).filter(|&at| at > 0).map(|at| Fault { at, ..fault }));
    faults.extend(small_seeds(fault.seed).map(|seed| Fault { seed, ..fault }));
    faults
}

fn plainer_timings(timing: Timing) -> Vec<Timing> {
    let mut timings = vec![Timing { pace: Pace::Steady, seed: 0, ..timing }];
    timings.extend(lower(timing.lead).map(|lead| Timing { lead, ..timing }));
    timings.extend(small_seeds(timing.seed).map(|seed| Timing { seed, ..timing }));
    timings
}
