//! Where in a run the judge looks for what SQL leaves open, which costs five times a plain replay.
//!
//! The first pass looks nowhere. What a mismatch rests on was mostly written since the last
//! inspection, so in a long run the next pass looks only there. If that doesn't explain it, the
//! last pass looks everywhere, and only that one's violation stands.

use std::ops::RangeInclusive;

/// In a run of fewer events, a pass more would cost as much as it may save.
const LEAST_EVENTS: usize = 200;

/// Each costs a pass of its own.
const MOST_STRETCHES: usize = 4;

#[derive(Default)]
pub(super) struct Thoroughness {
    /// The places of events, in rising order.
    stretches: Vec<RangeInclusive<usize>>,
    is_everywhere: bool,
}

impl Thoroughness {
    pub fn covers(&self, place: usize) -> bool {
        self.is_everywhere || self.stretches.iter().any(|it| it.contains(&place))
    }

    /// After a pass has failed at this place among so many events. Returns whether there is more to try.
    pub fn widen(
        &mut self,
        place: usize,
        count: usize,
        is_inspection: impl Fn(usize) -> bool,
    ) -> bool {
        if self.is_everywhere {
            return false;
        }
        let is_new = self.stretches.last().is_none_or(|last| *last.end() < place);
        self.is_everywhere =
            !is_new || count < LEAST_EVENTS || self.stretches.len() == MOST_STRETCHES;
        self.stretches.push((0..place).rfind(|&it| is_inspection(it)).unwrap_or(0)..=place);
        true
    }
}
