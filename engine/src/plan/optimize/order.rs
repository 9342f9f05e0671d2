//! The order of a join's loops, found by a beam search.
//!
//! Orders grow by one loop at a time, and only the few most promising of each length are kept.
//! That is quadratic in the number of tables, where trying all orders would be factorial.

use smallvec::SmallVec;

/// Loops that are expected to give so few rows may well give none, and spare those inside them.
const FEW_ROWS: f64 = 50.0;
const CHANCE_OF_ANY: f64 = 0.8;

/// A set of a join's sources, one bit for each.
pub(super) type Sources = u64;

/// What one loop is expected to do.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    /// The cost of each pass, and the rows that it yields.
    pub cost: f64,
    pub rows: f64,
    /// If its rows can be kept in memory instead: the cost of storing them, and then of each pass.
    pub stored: Option<(f64, f64)>,
    /// Whether they are kept inside any other loop, however few passes are expected.
    pub is_always_stored: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub source: usize,
    pub is_stored: bool,
}

/// Some loops, the outermost first.
#[derive(Clone)]
pub(super) struct Order {
    pub steps: SmallVec<[Step; 3]>,
    pub sources: Sources,
    pub cost: f64,
    pub rows: f64,
}

/// An order with one more loop, before it is known to be worth copying the steps.
struct Candidate {
    parent: usize,
    step: Step,
    sources: Sources,
    cost: f64,
    rows: f64,
}

impl Candidate {
    /// Each row will cost something in the loops still to come.
    fn promise(&self) -> f64 {
        self.cost + 10.0 * self.rows
    }
}

impl Order {
    /// No loops yet, in a query that runs so many times.
    pub(super) fn empty(runs: f64) -> Self {
        Self { steps: SmallVec::new(), sources: 0, cost: 0.0, rows: runs }
    }

    /// This order with one more loop inside.
    pub(super) fn with(&self, source: usize, estimate: Estimate) -> Self {
        self.extended(&self.candidate(0, source, estimate))
    }

    fn candidate(&self, parent: usize, source: usize, estimate: Estimate) -> Candidate {
        let direct = self.rows * estimate.cost;
        let stored =
            estimate.stored.map_or(f64::INFINITY, |(setup, pass)| setup + self.rows * pass);
        let is_stored = stored < direct || (estimate.is_always_stored && !self.steps.is_empty());
        let may_be_spared = !self.steps.is_empty() && self.rows <= FEW_ROWS;
        Candidate {
            parent,
            step: Step { source, is_stored },
            sources: self.sources | 1 << source,
            cost: self.cost + direct.min(stored) * if may_be_spared { CHANCE_OF_ANY } else { 1.0 },
            rows: (self.rows * estimate.rows).clamp(1.0, 1e200),
        }
    }

    fn extended(&self, candidate: &Candidate) -> Self {
        let mut steps = SmallVec::from_slice(&self.steps);
        steps.push(candidate.step);
        Self { steps, sources: candidate.sources, cost: candidate.cost, rows: candidate.rows }
    }

    /// The best way to go on until all `count` sources have their loop. `estimate` is given a
    /// source and those outside it, and answers `None` if it can't stand there.
    pub(super) fn complete(
        self,
        count: usize,
        mut estimate: impl FnMut(usize, Sources) -> Option<Estimate>,
    ) -> Option<Self> {
        let width = if count <= 12 { 8 } else { 2 };
        let placed = self.steps.len();
        if placed == count {
            return Some(self);
        } else if count == 1 {
            return Some(self.with(0, estimate(0, 0)?));
        }
        let (mut beam, mut best) = (Vec::with_capacity(4), Vec::with_capacity(width + 1));
        beam.push(self);
        for _ in placed..count {
            for (parent, order) in beam.iter().enumerate() {
                for source in (0..count).filter(|source| order.sources & 1 << source == 0) {
                    if let Some(estimate) = estimate(source, order.sources) {
                        admit(&mut best, order.candidate(parent, source, estimate), width);
                    }
                }
            }
            let parents = beam.len();
            best.drain(..).for_each(|next| beam.push(beam[next.parent].extended(&next)));
            beam.drain(..parents);
        }
        beam.into_iter().next()
    }
}

/// Keeps `best` sorted, at most `width` long, and with one order for each set of sources.
/// A newcomer must be clearly better, so that among equals the order as written stands.
fn admit(best: &mut Vec<Candidate>, candidate: Candidate, width: usize) {
    let promise = candidate.promise() * 1.001;
    let place = best.iter().position(|other| promise < other.promise()).unwrap_or(best.len());
    if place >= width || best[..place].iter().any(|other| other.sources == candidate.sources) {
        return;
    }
    best.retain(|other| other.sources != candidate.sources);
    best.insert(place, candidate);
    best.truncate(width);
}
