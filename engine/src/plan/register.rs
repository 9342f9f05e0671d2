//! Registers: the numbered places in which a running plan keeps its values.

use std::ops::Range;

/// The place of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Register(usize);

impl Register {
    #[inline]
    pub(crate) fn position(self) -> usize {
        self.0
    }
}

/// The places of one row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Registers {
    start: usize,
    end: usize,
}

impl Registers {
    pub(crate) fn len(self) -> usize {
        self.end - self.start
    }

    #[inline]
    pub(crate) fn get(self, position: usize) -> Register {
        debug_assert!(position < self.len());
        Register(self.start + position)
    }

    #[inline]
    pub(crate) fn iter(self) -> impl Iterator<Item = Register> + Clone {
        self.positions().map(Register)
    }

    #[inline]
    pub(crate) fn positions(self) -> Range<usize> {
        self.start..self.end
    }

    #[inline]
    pub(crate) fn contains(self, register: Register) -> bool {
        self.positions().contains(&register.0)
    }

    /// Which column of the row a register is.
    #[inline]
    pub(super) fn column_of(self, register: Register) -> Option<usize> {
        self.contains(register).then(|| register.0 - self.start)
    }

    /// The row that is only the last of these.
    pub(super) fn last(self) -> Self {
        Self { start: self.end - 1, end: self.end }
    }
}

/// Where a run keeps the state of one subquery or common table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot(usize);

impl Slot {
    pub(crate) fn position(self) -> usize {
        self.0
    }
}

/// How much room a run of some plans needs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FrameSize {
    pub registers: usize,
    pub slots: usize,
}

impl FrameSize {
    pub(super) fn allocate(&mut self, count: usize) -> Registers {
        self.registers += count;
        Registers { start: self.registers - count, end: self.registers }
    }

    pub(super) fn allocate_slot(&mut self) -> Slot {
        self.slots += 1;
        Slot(self.slots - 1)
    }
}

/// Some registers, in order. Most statements need only the first 64, which are bits.
#[derive(Clone, Debug, Default)]
pub(super) struct RegisterSet {
    first: u64,
    rest: Option<Box<Far>>,
}

/// The registers beyond those, sorted. All that touches them is kept out of line.
#[derive(Debug, Default)]
struct Far(Vec<Register>);

impl Clone for Far {
    #[cold]
    #[inline(never)]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl Far {
    #[cold]
    #[inline(never)]
    fn within(&self, row: Registers) -> &[Register] {
        let place = |position| self.0.partition_point(|register| register.0 < position);
        &self.0[place(row.start)..place(row.end)]
    }

    #[cold]
    #[inline(never)]
    fn remove_all(&mut self, other: &Self) {
        self.0.retain(|register| other.0.binary_search(register).is_err());
    }
}

/// The bit of a position, or none if it is too far.
#[inline]
fn bit(position: usize) -> u64 {
    if position < u64::BITS as usize { 1 << position } else { 0 }
}

impl RegisterSet {
    #[inline]
    pub(super) fn insert(&mut self, register: Register) {
        match bit(register.0) {
            0 => self.insert_far(register),
            bit => self.first |= bit,
        }
    }

    #[cold]
    #[inline(never)]
    fn insert_far(&mut self, register: Register) {
        let Far(rest) = &mut **self.rest.get_or_insert_default();
        if let Err(position) = rest.binary_search(&register) {
            rest.insert(position, register);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.first == 0 && self.rest.as_ref().is_none_or(|rest| rest.0.is_empty())
    }

    /// Adds those that the expressions read.
    #[inline]
    pub(super) fn add_reads<'a>(&mut self, exprs: impl IntoIterator<Item = &'a super::Expr>) {
        exprs.into_iter().for_each(|expr| self.add_reads_of(expr));
    }

    fn add_reads_of(&mut self, expr: &super::Expr) {
        expr.for_each_register(&mut |register| self.insert(register));
    }

    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = Register> + Clone {
        Members {
            first: self.first,
            rest: self.rest.as_ref().map_or(&[][..], |rest| &rest.0).iter(),
        }
    }

    /// Those among `row`.
    #[inline]
    pub(super) fn within(&self, row: Registers) -> impl Iterator<Item = Register> + Clone {
        let below = |position: usize| bit(position).wrapping_sub(1);
        let rest = self.rest.as_ref().map_or(&[][..], |rest| rest.within(row));
        let first = self.first & below(row.end) & !below(row.start);
        Members { first, rest: rest.iter() }
    }

    pub(super) fn remove_all(&mut self, other: &Self) {
        self.first &= !other.first;
        if let (Some(rest), Some(other)) = (&mut self.rest, &other.rest) {
            rest.remove_all(other);
        }
    }
}

#[derive(Clone)]
struct Members<'s> {
    first: u64,
    rest: std::slice::Iter<'s, Register>,
}

impl Iterator for Members<'_> {
    type Item = Register;

    #[inline]
    fn next(&mut self) -> Option<Register> {
        if self.first == 0 {
            return self.rest.next().copied();
        }
        let position = self.first.trailing_zeros() as usize;
        self.first &= self.first - 1;
        Some(Register(position))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.first.count_ones() as usize + self.rest.len();
        (count, Some(count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_is_the_same_on_both_sides_of_its_last_bit() {
        let (mut set, mut gone) = (RegisterSet::default(), RegisterSet::default());
        [200, 64, 0, 63, 65, 64, 5].into_iter().for_each(|it| set.insert(Register(it)));
        [5, 65].into_iter().for_each(|it| gone.insert(Register(it)));
        set.remove_all(&gone);
        let within =
            |start, end| Vec::from_iter(set.within(Registers { start, end }).map(|it| it.0));
        assert_eq!(within(0, 300), [0, 63, 64, 200]);
        assert_eq!(within(1, 64), [63]);
        assert_eq!(within(63, 65), [63, 64]);
        assert_eq!(within(64, 200), [64]);
    }
}
