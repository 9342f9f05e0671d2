//! Cases from a user's workload: which transaction runs where, with what values, and what hits it.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::choices::Choices;
use super::settings::draw_processes;
use crate::case::application::{Application, Domain, MIGRATION, Program, Snapshot, Transaction};
use crate::case::{
    Action, Call, Case, ConnectionId, Fault, FaultKind, Pace, Processes, Settings, Step, Timing,
};
use crate::target::Capabilities;
use crate::value::Value;

const USUAL_CONNECTIONS: ConnectionId = 4;

/// Each crash or reopen keeps a reading of the whole database. Together they stay near this size.
const READINGS_BYTES: usize = 32 << 20;

/// An application's settings, and which of them each seed may choose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Workload {
    pub settings: Settings,
    /// Small values bring on the spills and checkpoints that a longer life would.
    pub varies_cache: bool,
    pub varies_checkpoints: bool,
    /// Seeds take turns, so that any two in a row try both ways.
    pub varies_foreign_keys: bool,
}

impl Workload {
    pub(super) fn case(&self, seed: u64, steps: Option<usize>, target: &Capabilities) -> Case {
        let mut settings = self.settings.clone();
        let Some(application) = &self.settings.application else {
            return Case::new(settings, Vec::new());
        };
        let mut choices = Choices::from_seed(seed);
        if self.varies_cache {
            settings.cache_pages = choices.one_of(&[5, 20, 2000, 2000]);
        }
        if self.varies_checkpoints {
            settings.autocheckpoint_frames = choices.one_of(&[4, 20, 1000]);
        }
        if self.varies_foreign_keys {
            settings.foreign_keys = !seed.is_multiple_of(2);
        }
        let generator = WorkloadGenerator::new(choices, application, target);
        settings.processes = generator.processes.clone();
        Case::new(settings, generator.steps(steps))
    }
}

/// The migration, or else each transaction once, on one connection. The seed decides their values.
pub(crate) fn once_each(program: &Program, seed: u64) -> Vec<Step> {
    let mut choices = Choices::from_seed(seed);
    let migration = program.transaction(MIGRATION).map(std::slice::from_ref);
    let transactions = migration.unwrap_or(&program.transactions).iter();
    transactions.map(|transaction| Step::new(0, call(&mut choices, transaction))).collect()
}

/// How many crashes and reopens a run can afford.
pub(super) fn most_restarts(application: &Application) -> usize {
    let setup_bytes: usize = application.program().setup.iter().map(|it| it.sql.len()).sum();
    let size_bytes = setup_bytes + application.snapshot().map_or(0, Snapshot::size_bytes);
    (READINGS_BYTES / size_bytes.max(1)).max(1)
}

struct WorkloadGenerator<'a> {
    choices: Choices,
    program: &'a Program,
    weights: Vec<(usize, &'a Transaction)>,
    connections: usize,
    processes: Processes,
    overlap_percent: usize,
    longest_lead: usize,
    fault_percent: usize,
    fault_kinds: Vec<FaultKind>,
    restarts_left: usize,
    needs_healing: bool,
}

impl<'a> WorkloadGenerator<'a> {
    fn new(mut choices: Choices, application: &'a Application, target: &Capabilities) -> Self {
        let program = application.program();
        let repeated = program.transactions.iter().filter(|it| it.name != MIGRATION);
        let weights = repeated.map(|it| (it.weight * choices.one_of(&[1, 2, 2, 4]), it)).collect();
        let kinds = FaultKind::ALL.iter().copied().filter(|it| *it != FaultKind::AllocationError);
        let most = usize::from(program.connections.unwrap_or(USUAL_CONNECTIONS));
        let connections = choices.between(most.min(2), most);
        let processes = draw_processes(&mut choices, connections, target);
        let survives_lossy_sync = target.survives_lossy_sync && !processes.are_several();
        let kinds = kinds.filter(|kind| *kind != FaultKind::LossySync || survives_lossy_sync);
        Self {
            program,
            weights,
            connections,
            processes,
            overlap_percent: choices.one_of(&[30, 80, 100]),
            longest_lead: choices.one_of(&[4, 32, 128]),
            fault_percent: choices.one_of(&[0, 5, 15, 30]),
            fault_kinds: kinds.filter(|_| choices.percent(70)).collect(),
            restarts_left: most_restarts(application),
            needs_healing: false,
            choices,
        }
    }

    fn steps(mut self, count: Option<usize>) -> Vec<Step> {
        let usual = if self.weights.is_empty() { 4 } else { 8 + 4 * self.choices.magnitude(16) };
        let count = count.unwrap_or(usual);
        let migration = self.program.transaction(MIGRATION);
        let turn = self.choices.below(count);
        let step = |index| match migration.filter(|_| index == turn) {
            // It runs only once, so it takes most of the faults.
            Some(migration) => self.transaction(migration, 80),
            None => self.next(),
        };
        (0..count).map(step).collect()
    }

    fn next(&mut self) -> Step {
        if self.needs_healing && self.choices.percent(40) {
            self.needs_healing = false;
            return Step::new(0, Action::Heal);
        }
        if !self.weights.is_empty() && self.choices.percent(80) {
            let transaction = self.choices.weighted(&self.weights);
            return self.transaction(transaction, self.fault_percent);
        }
        let (seed, torn) = (self.choices.small_seed(), self.choices.percent(30));
        let restart = usize::from(self.restarts_left > 0);
        let crash = restart * usize::from(self.fault_percent > 0);
        let process = self.processes.of(self.choices.below(self.connections) as ConnectionId);
        let action = self.choices.weighted(&[
            (3, Action::Close),
            (14 * usize::from(!self.program.invariants.is_empty()), Action::Invariants),
            (restart, Action::Reopen),
            (crash, Action::ProcessKill),
            (2 * crash * usize::from(self.processes.are_several()), Action::KillOne { process }),
            (2 * crash, Action::PowerLoss { seed, torn }),
        ]);
        if action.has_connection() {
            return self.placed(action);
        }
        self.restarts_left -= 1;
        Step::new(0, action)
    }

    fn transaction(&mut self, transaction: &Transaction, fault_percent: usize) -> Step {
        let action = call(&mut self.choices, transaction);
        let mut step = self.placed(action);
        if self.choices.percent(fault_percent) {
            step.faults.extend(self.fault(transaction.statements.len()));
        }
        step
    }

    fn placed(&mut self, action: Action) -> Step {
        let choices = &mut self.choices;
        let step = Step::new(choices.below(self.connections) as ConnectionId, action);
        let timing = (self.connections > 1 && choices.percent(self.overlap_percent)).then(|| {
            let lead = choices.magnitude(self.longest_lead) as u32 - 1;
            let pace = choices.one_of(&[Pace::Jitter, Pace::Jitter, Pace::Stutter, Pace::Stall]);
            Timing { lead, pace, seed: choices.small_seed() }
        });
        Step { timing, ..step }
    }

    fn fault(&mut self, statements: usize) -> Option<Fault> {
        let (choices, may_crash) = (&mut self.choices, self.restarts_left > 0);
        let kind =
            *choices.any_of(self.fault_kinds.iter().filter(|it| may_crash || !it.is_crash()))?;
        // About how many calls of each kind a statement makes.
        let calls = [(Call::Read, 2), (Call::Write, 4), (Call::Sync, 1), (Call::Barrier, 2)];
        let (call, each) = match choices.any_of(calls.into_iter().filter(|it| kind.can_hit(it.0))) {
            Some((call, each)) => (Some(call), each),
            None => (None, 0),
        };
        let until_healed = !kind.is_crash() && choices.percent(15);
        self.needs_healing |= until_healed || kind == FaultKind::DiskFull;
        self.restarts_left -= usize::from(kind.is_crash());
        let fault = Fault::new(kind, choices.magnitude((each * statements).max(1)) as u32);
        Some(Fault { call, until_healed, seed: choices.small_seed(), ..fault })
    }
}

fn call(choices: &mut Choices, transaction: &Transaction) -> Action {
    let params = transaction.params.iter().map(|(name, it)| (name.clone(), value(choices, it)));
    Action::Transaction { name: transaction.name.clone(), params: params.collect() }
}

fn value(choices: &mut Choices, domain: &Domain) -> Value {
    let mut bytes = |lengths: &RangeInclusive<usize>, first: u8, count: usize| {
        let length = choices.between(*lengths.start(), *lengths.end());
        (0..length).map(|_| first + choices.below(count) as u8).collect()
    };
    match domain {
        Domain::Text(lengths) => Value::Text(bytes(lengths, b'a', 26)),
        Domain::Blob(lengths) => Value::Blob(bytes(lengths, 0, 256)),
        Domain::OneOf(values) => choices.one_of(values),
        Domain::Integers(range) => {
            let count = u128::from(range.end().abs_diff(*range.start())) + 1;
            let offset = (u128::from(bits(choices)) % count) as u64;
            Value::Integer(range.start().wrapping_add_unsigned(offset))
        }
        Domain::Reals(range) => {
            let share = bits(choices) as f64 / u64::MAX as f64;
            Value::Real((range.start() + share * (range.end() - range.start())).min(*range.end()))
        }
    }
}

fn bits(choices: &mut Choices) -> u64 {
    (0..4).fold(0, |bits, _| bits << 16 | choices.below(1 << 16) as u64)
}
