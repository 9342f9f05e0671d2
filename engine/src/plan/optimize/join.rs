//! Planning a join: which conditions each loop can use, what it then costs, and its nodes.

use smallvec::SmallVec;

use super::access::{Access, Request, TABLE_ROWS, WantedOrder};
use super::assemble::{Loops, Prepared, assemble};
use super::conditions::{Conditions, Terms, lookup_keys, owned};
use super::constraint::{Sides, selectivity};
use super::lone::plan_lone_table;
use super::order::{Estimate, Order, Sources, Step};
use super::{Join, Joining, Planned, Sorted, Source, SourceKind, TableSource, Tree};
use crate::plan::Expr;
use crate::plan::node::SortKey;
use crate::plan::register::RegisterSet;
use crate::{Error, Result};

/// The guess at how often a correlated subquery runs.
const REPEATED_RUNS: f64 = 25.0;
/// The cost of sorting one row.
const SORT_COST: f64 = 6.0;

/// What the rest of a query asks of its join.
#[derive(Clone, Copy)]
pub(super) struct Demand<'a> {
    pub needed: &'a RegisterSet,
    pub order: &'a [SortKey],
    /// Whether only the first few rows in that order will be read.
    pub stops_early: bool,
    pub repeats: bool,
}

impl Demand<'_> {
    fn runs(self) -> f64 {
        if self.repeats { REPEATED_RUNS } else { 1.0 }
    }

    /// Under a LIMIT, rows in the order of the first key need be read only until that key moves on.
    pub(super) fn first_key_only(self) -> Option<Self> {
        (self.stops_early && self.order.len() > 1).then(|| Self { order: &self.order[..1], ..self })
    }

    /// What loops cost in all, if their rows must be sorted.
    pub(super) fn cost_with_sort(cost: f64, rows: f64) -> f64 {
        cost + rows * SORT_COST
    }

    /// What they cost if their rows come in order.
    pub(super) fn cost_in_order(self, cost: f64, rows: f64) -> f64 {
        if self.stops_early { cost * (100.0 * self.runs() / rows).clamp(0.01, 1.0) } else { cost }
    }
}

/// INDEXED BY names an index that can't be used.
pub(super) fn no_solution() -> Error {
    Error::sql("no query solution")
}

/// The plan, and how much of the demanded order its rows come in.
pub(super) fn plan_join(join: &mut Join, demand: Demand<'_>) -> Result<(Planned, Sorted)> {
    join.add_pattern_ranges();
    if !demand.repeats
        && let Some(table) = join.lone_table()
    {
        return plan_lone_table(table, &join.terms, demand);
    }
    join.tighten_outer_joins();
    join.settle_arguments()?;
    join.plan_subqueries(demand.needed)?;
    let (mut steps, mut rows, is_sorted) = choose_loops(join, demand)?;
    let mut sorted = Sorted::from(is_sorted);
    if let Some(less) = demand.first_key_only().filter(|_| !is_sorted)
        && let (other_steps, other_rows, true) = choose_loops(join, less)?
    {
        (steps, rows, sorted) = (other_steps, other_rows, Sorted::ByFirstKey);
    }
    Ok((Planned { node: assemble(join, steps, demand)?, rows }, sorted))
}

/// The loops, a guess at the number of their rows, and whether those come in the demanded order.
#[inline(never)]
fn choose_loops(join: &Join, demand: Demand<'_>) -> Result<((Vec<Expr>, Loops), f64, bool)> {
    let planner = Planner::new(join, demand);
    let runs = demand.runs();
    let mut known = vec![Vec::<(Sources, Option<Estimate>)>::new(); join.sources.len()];
    let mut estimate = |source: usize, outside: Sources| {
        let relevant = outside & planner.neighbours[source];
        if let Some((_, estimate)) = known[source].iter().find(|(sources, _)| *sources == relevant)
        {
            return *estimate;
        }
        let estimate = planner.estimate(source, outside, false);
        known[source].push((relevant, estimate));
        estimate
    };
    let count = join.sources.len();
    let unsorted = Order::empty(runs).complete(count, &mut estimate);
    let mut best = (unsorted.ok_or_else(no_solution)?, count == 0);
    let mut least_cost = Demand::cost_with_sort(best.0.cost, best.0.rows);
    for first in (0..count).filter(|&first| planner.may_give_order(first)) {
        let start =
            planner.estimate(first, 0, true).map(|loop_| Order::empty(runs).with(first, loop_));
        let Some(order) = start.and_then(|start| start.complete(count, &mut estimate)) else {
            continue;
        };
        let cost = demand.cost_in_order(order.cost, order.rows);
        if cost <= least_cost {
            least_cost = cost;
            best = (order, true);
        }
    }
    let (order, is_sorted) = best;
    Ok((planner.prepare_steps(&order.steps, is_sorted), (order.rows / runs).max(1.0), is_sorted))
}

struct Planner<'a> {
    sources: &'a [Source],
    /// The conditions outside any left join's ON, each with the sources that it reads.
    terms: SmallVec<[(&'a Expr, Sources); 6]>,
    /// For each source, those whose being outside it changes its estimate.
    neighbours: SmallVec<[Sources; 4]>,
    /// What the conditions and the rest of the query read.
    all_needed: RegisterSet,
    demand: Demand<'a>,
}

impl<'a> Planner<'a> {
    fn new(join: &'a Join, demand: Demand<'a>) -> Self {
        let sources = &join.sources[..];
        let reads = |term: &Expr| {
            let mut set: Sources = 0;
            term.for_each_register(&mut |register| {
                set |=
                    sources.iter().position(|source| source.owns(register)).map_or(0, |at| 1 << at);
            });
            set
        };
        let terms: SmallVec<[_; 6]> = join.terms.iter().map(|term| (term, reads(term))).collect();
        let mut all_needed = demand.needed.clone();
        all_needed.add_reads(&join.terms);
        let mut neighbours = SmallVec::new();
        for (position, source) in sources.iter().enumerate() {
            let shared = terms.iter().map(|term| term.1).filter(|reads| reads & 1 << position != 0);
            neighbours
                .push(shared.fold(source.required(position, sources), |all, reads| all | reads));
            if let SourceKind::Function(function) = &source.kind {
                all_needed.add_reads(function.given());
            }
            if let Joining::Left(conditions) = &source.joining {
                all_needed.add_reads(conditions);
            }
        }
        Self { sources, terms, neighbours, all_needed, demand }
    }

    /// Whether it is worth asking this source for the demanded order.
    fn may_give_order(&self, source: usize) -> bool {
        let (Some(first), SourceKind::Table(table)) =
            (self.demand.order.first(), &self.sources[source].kind)
        else {
            return false;
        };
        let has_key =
            |tree: &Tree| tree.keys.iter().any(|key| key.is(&first.expr, first.collation));
        self.sources.len() == 1 || table.trees().any(has_key)
    }

    /// The conditions of WHERE that can be tested in this loop, and in none outside it.
    fn due(&self, source: usize, outside: Sources) -> impl Iterator<Item = &'a Expr> {
        let is_due = move |reads: Sources| reads & !outside == 1 << source;
        self.terms.iter().filter(move |term| is_due(term.1)).map(|term| term.0)
    }

    /// The conditions that decide which rows a loop finds.
    fn terms_of(&self, source: usize, outside: Sources) -> Terms<'a> {
        let mut terms = Terms::new();
        match &self.sources[source].joining {
            Joining::Left(conditions) => terms.extend(conditions),
            _ => self.due(source, outside).for_each(|term| terms.push(term)),
        }
        terms
    }

    /// The conditions given to a loop read only its own registers and known ones.
    fn access(
        &self,
        table: &'a TableSource,
        terms: &[&'a Expr],
        is_sorted: bool,
    ) -> Option<Access<'a>> {
        let order = WantedOrder { keys: self.demand.order, is_alone: self.sources.len() == 1 };
        let request = Request {
            table,
            terms,
            sides: Sides::Table(table.registers),
            needed: &self.all_needed,
        };
        request.cheapest(is_sorted.then_some(order))
    }

    /// With `is_sorted`, the loop must give the demanded order.
    fn estimate(&self, position: usize, outside: Sources, is_sorted: bool) -> Option<Estimate> {
        let source = &self.sources[position];
        if source.required(position, self.sources) & !outside != 0 {
            return None;
        }
        let terms = self.terms_of(position, outside);
        let conditions = || Conditions::sort(&terms, Sides::of(source));
        let mut estimate = match &source.kind {
            SourceKind::Table(table) => {
                let access = self.access(table, &terms, is_sorted);
                let access = access.as_ref()?;
                let has_passes = self.sources.len() > 1 || self.demand.repeats;
                let may_store = has_passes && table.may_hash && !is_sorted && access.rows > 1000.0;
                let stored = may_store
                    .then(conditions)
                    .filter(|c| c.local.len() + c.keys.len() > 0)
                    .and_then(|c| {
                        let narrower = (c.local.len() < terms.len())
                            .then(|| self.access(table, &c.local, false));
                        let input = narrower.as_ref().map_or(Some(access), Option::as_ref)?;
                        Some(c.stored_costs(input.cost, input.rows_after(c.local.iter().copied())))
                    });
                let (cost, rows) = (access.cost, access.rows_after(terms.iter().copied()));
                Estimate { cost, rows, stored }
            }
            _ if is_sorted => return None,
            SourceKind::Function(function) => function.estimate(&terms, self.sources),
            kind => {
                let rows =
                    if let SourceKind::Derived(derived) = kind { derived.rows } else { TABLE_ROWS };
                let share: f64 = terms.iter().map(|term| selectivity(term)).product();
                let stored = Some(conditions().stored_costs(rows, rows));
                Estimate { cost: rows, rows: (rows * share).max(0.5), stored }
            }
        };
        if matches!(source.joining, Joining::Left(_)) {
            estimate.rows = estimate.rows.max(1.0);
        }
        Some(estimate)
    }

    /// The conditions to test before all loops, and the loops.
    fn prepare_steps(&self, steps: &[Step], is_sorted: bool) -> (Vec<Expr>, Loops) {
        let unattached = self.terms.iter().filter(|term| term.1 == 0);
        let (before, mut extra): (Vec<_>, Vec<_>) = unattached
            .map(|term| term.0.clone())
            .partition(|term| steps.is_empty() || !(term.is_volatile() || term.has_subquery()));
        // From the innermost loop outwards, gathering what is read further in.
        let mut outside = steps.iter().fold(0, |all, step| all | 1 << step.source);
        let mut needed = self.demand.needed.clone();
        let mut loops = Loops::with_capacity(steps.len());
        for (depth, &step) in steps.iter().enumerate().rev() {
            outside &= !(1 << step.source);
            let mut prepared = self.prepare(step, outside, is_sorted && depth == 0, &mut needed);
            if depth == 0 {
                prepared.afterwards.append(&mut extra);
            }
            loops.push(prepared);
        }
        loops.reverse();
        (before, loops)
    }

    /// Adds what the loop reads to `needed`.
    fn prepare(
        &self,
        step: Step,
        outside: Sources,
        is_sorted: bool,
        needed: &mut RegisterSet,
    ) -> Prepared {
        let source = &self.sources[step.source];
        let terms = self.terms_of(step.source, outside);
        let is_left = matches!(source.joining, Joining::Left(_));
        let afterwards =
            if is_left { self.due(step.source, outside).cloned().collect() } else { Vec::new() };
        needed.add_reads(&afterwards);
        let is_subquery = !matches!(source.kind, SourceKind::Table(_) | SourceKind::Function(_));
        // A subquery is never run again for each row outside it: it might not give the same rows.
        let is_stored = step.is_stored || (is_subquery && outside != 0);
        let conditions = match is_stored {
            true => Conditions::sort(&terms, Sides::of(source)),
            false => {
                Conditions { local: Terms::from_slice(&terms), keys: Vec::new(), other: Vec::new() }
            }
        };
        needed.add_reads(
            conditions.other.iter().copied().chain(conditions.keys.iter().map(|key| key.0)),
        );
        let scan = match &source.kind {
            SourceKind::Table(table) => {
                let access = self.access(table, &conditions.local, is_sorted);
                let access = access.as_ref().expect("the order was found with this access");
                Some(table.node(access, &conditions.local, needed, self.demand.order.is_empty()))
            }
            SourceKind::Function(function) => {
                needed.add_reads(function.given());
                Some(function.node(&conditions.local, needed))
            }
            _ => None,
        };
        let mut own_needed = RegisterSet::default();
        if is_stored || is_left || scan.is_none() {
            let own = needed.iter().filter(|&register| source.owns(register));
            own.for_each(|register| own_needed.insert(register));
        }
        if outside != 0 {
            needed.add_reads(terms);
        }
        Prepared {
            source: step.source,
            local: if scan.is_some() { Vec::new() } else { owned(&conditions.local) },
            scan,
            needed: own_needed,
            keys: is_stored.then(|| lookup_keys(&conditions.keys)),
            other: owned(&conditions.other),
            afterwards,
        }
    }
}
