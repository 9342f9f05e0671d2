//! The rows of `generate_series`.

use std::ops::RangeInclusive;

use crate::ValueRef;

/// The values that are still to come.
pub(crate) struct Series {
    next: i128,
    step: i128,
    /// The series ends when it leaves this range.
    range: RangeInclusive<i128>,
    /// The start, stop and step that are in effect.
    pub arguments: [i64; 3],
}

impl Series {
    /// Without a step, a series whose values the query bounds needs no start, and has no end.
    pub(crate) fn new([start, stop, step]: [Option<i64>; 3], is_bounded: bool) -> Self {
        let is_open = is_bounded && step.is_none();
        let start = start.unwrap_or(if is_open { i64::MIN } else { 0 });
        let stop = stop.unwrap_or(if is_open { i64::MAX } else { u32::MAX.into() });
        let step = step.filter(|&step| step != 0).unwrap_or(1);
        let (low, high) = if step > 0 { (start, stop) } else { (stop, start) };
        let range = low.into()..=high.into();
        Self { next: start.into(), step: step.into(), range, arguments: [start, stop, step] }
    }

    /// Skips values that lie below a bound, or above it. It may leave one that is equal.
    pub(crate) fn narrow(&mut self, bound: ValueRef<'_>, is_lower: bool) {
        let (mut low, mut high) = self.range.clone().into_inner();
        let bound = match bound {
            ValueRef::Integer(integer) => integer.into(),
            ValueRef::Real(real) => real.clamp(-1e30, 1e30) as i128,
            ValueRef::Null if is_lower => high + 1,
            ValueRef::Null => low - 1,
            ValueRef::Text(_) | ValueRef::Blob(_) => return,
        };
        if is_lower {
            low = low.max(bound)
        } else {
            high = high.min(bound)
        }
        let distance = if self.step > 0 { low - self.next } else { self.next - high };
        self.next += (distance.max(0) + self.step.abs() - 1) / self.step.abs() * self.step;
        self.range = low..=high;
    }
}

impl Iterator for Series {
    type Item = i64;

    #[inline]
    fn next(&mut self) -> Option<i64> {
        let value = self.range.contains(&self.next).then_some(self.next as i64)?;
        self.next += self.step;
        Some(value)
    }
}
