//! Planning a join: which conditions each loop can use, what it then costs, and its nodes.

use smallvec::SmallVec;

use super::access::{Access, Request, TABLE_ROWS};
use super::assemble::{Loops, Prepared, assemble};
use super::conditions::{Conditions, Terms, lookup_keys, owned};
use super::constraint::Sides;
use super::demand::{Demand, Joined, no_solution};
use super::lone::plan_lone_table;
use super::order::{Estimate, Order, Sources, Step};
use super::search::WantedOrder;
use super::{Join, Joining, Source, SourceKind, TableSource};
use crate::Result;
use crate::plan::Expr;
use crate::plan::register::RegisterSet;

/// Loops that need a sort are no rival of those that don't, unless they cost less than this share.
const RIVAL_SHARE: f64 = 0.99;

pub(super) fn plan_join(join: &mut Join, demand: Demand<'_>) -> Result<Joined> {
    let is_lone = join.lone_table().is_some() || simplify(join, demand)?;
    join.add_implied_conditions();
    let mut joined = match &join.sources[..] {
        [Source { kind: SourceKind::Table(table), .. }] if is_lone && !demand.repeats => {
            plan_lone_table(table, &join.terms, demand)
        }
        _ => plan_loops(join, demand),
    };
    if let (Ok(joined), 2..) = (&mut joined, join.terms.len()) {
        joined.provide(join.preconditions());
    }
    joined
}

/// Returns whether that leaves a lone table.
#[inline(never)]
fn simplify(join: &mut Join, demand: Demand<'_>) -> Result<bool> {
    join.tighten_outer_joins();
    join.settle_arguments()?;
    join.drop_idle_left_joins(demand);
    Ok(join.lone_table().is_some())
}

#[inline(never)]
fn plan_loops(join: &mut Join, demand: Demand<'_>) -> Result<Joined> {
    let ordered_in_subquery = join.plan_subqueries(demand)?;
    let planner = Planner::new(join, &[], demand);
    let (best, rival) = planner.choose_order().ok_or_else(no_solution)?;
    let prepare = |(order, ordered_keys): (Order, usize)| {
        let rows = (order.rows / demand.runs()).max(1.0);
        (planner.prepare_steps(&order.steps, ordered_keys > 0), rows, ordered_keys)
    };
    let (best, rival) = (prepare(best), rival.map(prepare));
    drop(planner);
    let mut build = |(steps, rows, ordered_keys): (_, f64, usize), rival| -> Result<Joined> {
        let ordered_keys = ordered_keys.max(ordered_in_subquery);
        Ok(Joined { node: assemble(join, steps, demand)?, rows, ordered_keys, rival })
    };
    let rival = rival.map(|rival| build(rival, None).map(Box::new)).transpose()?;
    build(best, rival)
}

/// Guesses at the cost and the rows of a join of tables, if it had `more` conditions.
pub(super) fn estimate_join(
    join: &Join,
    more: &[Expr],
    needed: &RegisterSet,
) -> Option<(f64, f64)> {
    let ((order, _), _) = Planner::new(join, more, Demand::of(needed)).choose_order()?;
    Some((order.cost, order.rows))
}

/// An order of loops, and how many keys of the demanded order its rows come in.
type Choice = (Order, usize);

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
    fn new(join: &'a Join, more: &'a [Expr], demand: Demand<'a>) -> Self {
        let sources = &join.sources[..];
        let reads = |term: &Expr| {
            let mut set: Sources = 0;
            term.for_each_register(&mut |register| {
                set |=
                    sources.iter().position(|source| source.owns(register)).map_or(0, |at| 1 << at);
            });
            set
        };
        let terms: SmallVec<[_; 6]> =
            join.terms.iter().chain(more).map(|term| (term, reads(term))).collect();
        let mut all_needed = demand.needed.clone();
        all_needed.add_reads(terms.iter().map(|term| term.0));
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

    /// The cheapest order of loops, and its rival.
    #[inline(never)]
    fn choose_order(&self) -> Option<(Choice, Option<Choice>)> {
        let (count, demand) = (self.sources.len(), self.demand);
        let mut known = SmallVec::<[(usize, Sources, Option<Estimate>); 6]>::new();
        let mut estimate = |source: usize, outside: Sources| {
            let wanted = (source, outside & self.neighbours[source]);
            let place =
                known.binary_search_by_key(&wanted, |it| (it.0, it.1)).unwrap_or_else(|place| {
                    known.insert(place, (wanted.0, wanted.1, self.estimate(source, outside)));
                    place
                });
            known[place].2
        };
        let unsorted = Order::empty(demand.runs()).complete(count, &mut estimate)?;
        let mut sorted: Option<Choice> = None;
        for first in 0..count {
            let Some((outermost, ordered_keys)) = self.estimate_in_order(first) else { continue };
            let start = Order::empty(demand.runs()).with(first, outermost);
            if let Some(order) = start.complete(count, &mut estimate)
                && sorted.as_ref().is_none_or(|(best, _)| order.cost <= best.cost)
            {
                sorted = Some((order, ordered_keys));
            }
        }
        let Some(sorted) = sorted else {
            return Some(((unsorted, if count == 0 { demand.order.len() } else { 0 }), None));
        };
        let (cost, rows) = (unsorted.cost, unsorted.rows);
        Some(if demand.cost_in_order(sorted.0.cost) > demand.cost_with_sort(cost, rows) {
            ((unsorted, 0), demand.may_race.then_some(sorted))
        } else {
            let is_open = demand.may_race && cost < sorted.0.cost * RIVAL_SHARE;
            (sorted, is_open.then_some((unsorted, 0)))
        })
    }

    /// A source as the outermost loop, if it can give the demanded order, with how many of its keys.
    fn estimate_in_order(&self, position: usize) -> Option<(Estimate, usize)> {
        let (first, source) = (self.demand.order.first()?, &self.sources[position]);
        let SourceKind::Table(table) = &source.kind else { return None };
        if source.required(position, self.sources) != 0
            || (self.sources.len() > 1 && !table.has_key_column(first))
        {
            return None;
        }
        let terms = self.terms_of(position, 0);
        let access = self.access(table, &terms, true)?;
        let (cost, rows) = (access.cost, access.rows_after(terms.iter().copied()));
        Some((
            Estimate { cost, rows, stored: None, is_always_stored: false },
            access.search.ordered_keys,
        ))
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
        let Demand { order: keys, stops_early: accepts_part, .. } = self.demand;
        let order = WantedOrder { keys, is_alone: self.sources.len() == 1, accepts_part };
        let request = Request {
            table,
            terms,
            sides: Sides::Table(table.registers),
            needed: &self.all_needed,
        };
        request.cheapest(is_sorted.then_some(order))
    }

    fn estimate_table(&self, table: &'a TableSource, terms: &Terms<'a>) -> Option<Estimate> {
        let access = self.access(table, terms, false);
        let access = access.as_ref()?;
        let has_passes = self.sources.len() > 1 || self.demand.repeats;
        let is_long = access.rows > (table.rows() / 8.0).clamp(20.0, 1000.0);
        let conditions = (has_passes && table.may_hash && is_long)
            .then(|| Conditions::sort(terms, Sides::Table(table.registers)))
            .filter(|it| it.local.len() + it.keys.len() > 0);
        let stored = conditions.as_ref().and_then(|it| {
            let narrower =
                (it.local.len() < terms.len()).then(|| self.access(table, &it.local, false));
            let input = narrower.as_ref().map_or(Some(access), Option::as_ref)?;
            Some(it.stored_costs(input.cost, input.rows_after(it.local.iter().copied())))
        });
        // The first pass keeps nothing, so a table that is passed over once loses nothing by it.
        let is_always_stored = stored.is_some()
            && conditions.is_some_and(|it| !it.keys.is_empty())
            && !access.depends_on_others();
        let (cost, rows) = (access.cost, access.rows_after(terms.iter().copied()));
        Some(Estimate { cost, rows, stored, is_always_stored })
    }

    fn estimate(&self, position: usize, outside: Sources) -> Option<Estimate> {
        let source = &self.sources[position];
        if source.required(position, self.sources) & !outside != 0 {
            return None;
        }
        let terms = self.terms_of(position, outside);
        let conditions = || Conditions::sort(&terms, Sides::of(source));
        let mut estimate = match &source.kind {
            SourceKind::Table(table) => self.estimate_table(table, &terms)?,
            SourceKind::Function(function) => function.estimate(&terms, self.sources),
            SourceKind::Derived(derived) => derived.estimate(&terms, &conditions()),
            SourceKind::Group(_) | SourceKind::RightJoin(_) => {
                conditions().estimate_whole(TABLE_ROWS, TABLE_ROWS, terms.iter().copied())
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
        let is_stored = step.is_stored;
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
