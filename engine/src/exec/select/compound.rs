//! Compounds and recursive common tables.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;

use super::Rows;
use super::sort::make_sort_key;
use super::watch::NumberKinds;
use crate::Result;
use crate::exec::held::SeenKeys;
use crate::exec::{Context, Frame, Sorter};
use crate::plan::node::{Compound, Node, Recursion};
use crate::sql::ast::CompoundOperator;
use crate::storage::varint;
use crate::value::key;

struct ChainRun {
    terms: Vec<Box<dyn Rows>>,
    position: usize,
}

pub(super) fn open_chain(terms: &[Node]) -> Box<dyn Rows> {
    Box::new(ChainRun { terms: terms.iter().map(super::open).collect(), position: 0 })
}

impl Rows for ChainRun {
    fn rewind(&mut self) {
        self.terms.iter_mut().for_each(|term| term.rewind());
        self.position = 0;
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        while let Some(term) = self.terms.get_mut(self.position) {
            if term.next(frame, context)? {
                return Ok(true);
            }
            self.position += 1;
        }
        Ok(false)
    }
}

/// Sorts the rows of all terms together, each marked with its term's number. Equal rows then come
/// side by side and in the order of their terms, which is all it takes to tell if one is kept.
struct CompoundRun {
    plan: Arc<Compound>,
    terms: Vec<Box<dyn Rows>>,
    sorter: Sorter,
    is_filled: bool,
    /// The rows with one key, as far as they have been read.
    equals: Equals,
}

#[derive(Default)]
struct Equals {
    key: Vec<u8>,
    /// How many terms have been applied.
    applied: usize,
    /// The record that stands for them in the result so far; empty if they aren't in it.
    kept: Vec<u8>,
}

impl Equals {
    /// Applies the terms before `end` that have no such row.
    fn skip_to(&mut self, end: usize, terms: &[(CompoundOperator, Node)]) {
        if terms[self.applied..end].iter().any(|term| term.0 == CompoundOperator::Intersect) {
            self.kept.clear();
        }
        self.applied = end;
    }

    /// Which of several equal rows is shown follows SQLite: UNION prefers its right side.
    fn add(&mut self, term: usize, record: &[u8], terms: &[(CompoundOperator, Node)]) {
        if term < self.applied {
            return;
        }
        self.skip_to(term, terms);
        self.applied += 1;
        match terms[term].0 {
            CompoundOperator::UnionAll if !self.kept.is_empty() => {}
            CompoundOperator::Union | CompoundOperator::UnionAll => {
                record.clone_into(&mut self.kept)
            }
            CompoundOperator::Except => self.kept.clear(),
            CompoundOperator::Intersect => {}
        }
    }
}

pub(super) fn open(plan: &Arc<Compound>) -> Box<dyn Rows> {
    Box::new(CompoundRun {
        plan: plan.clone(),
        terms: plan.terms.iter().map(|(_, term)| super::open(term)).collect(),
        sorter: Sorter::new(),
        is_filled: false,
        equals: Equals::default(),
    })
}

impl CompoundRun {
    fn fill(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<()> {
        let Compound { output, collations, .. } = &*self.plan;
        self.sorter.restart(None);
        self.equals = Equals::default();
        // An INTERSECT with nothing needs none of the terms before it.
        let (last, mut first_row) = (self.terms.len() - 1, None);
        if self.plan.terms[last].0 == CompoundOperator::Intersect {
            self.terms[last].rewind();
            if !self.terms[last].next(frame, context)? {
                return Ok(());
            }
            first_row = Some(frame[*output].to_vec());
        }
        let (mut key, mut kinds) = (Vec::new(), NumberKinds::default());
        for (number, term) in self.terms.iter_mut().enumerate() {
            let mut at_hand = first_row.take_if(|_| number == last);
            if at_hand.is_none() {
                term.rewind();
            }
            while at_hand.take().map(|row| frame[*output].clone_from_slice(&row)).is_some()
                || term.next(frame, context)?
            {
                kinds.see_row(output.iter(), frame, context);
                key.clear();
                frame.append_key(output.iter().zip(collations.iter().copied()), &mut key);
                self.sorter.push(context.scratch_io(), &key, |out| {
                    varint::append(number as u64, out);
                    frame.save(output.iter(), out);
                })?;
            }
        }
        Ok(())
    }
}

impl Rows for CompoundRun {
    fn rewind(&mut self) {
        self.is_filled = false;
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        if !std::mem::replace(&mut self.is_filled, true) {
            self.fill(frame, context)?;
        }
        let (equals, terms) = (&mut self.equals, &self.plan.terms);
        loop {
            context.check_interrupt()?;
            let entry = self.sorter.next_entry(context.scratch_io())?;
            let mut has_row = false;
            if entry.is_none_or(|(key, _)| !key::are_equal(key, &equals.key)) {
                equals.skip_to(terms.len(), terms);
                has_row = !equals.kept.is_empty();
                if has_row {
                    frame.restore(self.plan.output.iter(), &equals.kept)?;
                }
                equals.kept.clear();
                equals.applied = 0;
            }
            let Some((key, marked)) = entry else { return Ok(has_row) };
            key.clone_into(&mut equals.key);
            let (term, length) = varint::read(marked).unwrap_or_default();
            equals.add((term as usize).min(terms.len() - 1), &marked[length..], terms);
            if has_row {
                return Ok(true);
            }
        }
    }
}

/// Ordered by key, and among equals by when they were queued.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Queued {
    key: key::Ordered,
    number: u64,
    record: Vec<u8>,
}

struct RecursionRun {
    plan: Arc<Recursion>,
    initial: Box<dyn Rows>,
    step: Box<dyn Rows>,
    is_started: bool,
    seen: SeenKeys,
    kinds: NumberKinds,
    /// The waiting records, without an ORDER BY.
    queue: VecDeque<Vec<u8>>,
    /// With one.
    ordered: BinaryHeap<Reverse<Queued>>,
    queued_count: u64,
    /// Buffers to use again.
    key: Vec<u8>,
    record: Vec<u8>,
}

pub(super) fn open_recursion(plan: &Arc<Recursion>) -> Box<dyn Rows> {
    Box::new(RecursionRun {
        plan: plan.clone(),
        initial: super::open(&plan.initial),
        step: super::open(&plan.step),
        is_started: false,
        seen: SeenKeys::default(),
        kinds: NumberKinds::default(),
        queue: VecDeque::new(),
        ordered: BinaryHeap::new(),
        queued_count: 0,
        key: Vec::new(),
        record: Vec::new(),
    })
}

impl RecursionRun {
    fn enqueue(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<()> {
        let Recursion { output, distinct, order, .. } = &*self.plan;
        if let Some(collations) = distinct {
            self.kinds.see_row(output.iter(), frame, context);
            self.key.clear();
            frame.append_key(output.iter().zip(collations.iter().copied()), &mut self.key);
            if !self.seen.insert(context.pager, &self.key)? {
                return Ok(());
            }
        }
        let mut record = std::mem::take(&mut self.record);
        record.clear();
        frame.save(output.iter(), &mut record);
        if order.is_empty() {
            self.queue.push_back(record);
        } else {
            make_sort_key(order, &mut self.key, frame, context)?;
            self.ordered.push(Reverse(Queued {
                key: key::Ordered(self.key.clone()),
                number: self.queued_count,
                record,
            }));
            self.queued_count += 1;
        }
        Ok(())
    }
}

impl Rows for RecursionRun {
    fn rewind(&mut self) {
        self.initial.rewind();
        self.is_started = false;
        self.seen.clear();
        self.queue.clear();
        self.ordered.clear();
    }

    /// The step for a row runs only when the next is asked for, so that a LIMIT can end it all.
    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        context.check_interrupt()?;
        let was_started = std::mem::replace(&mut self.is_started, true);
        self.step.rewind();
        while if was_started { &mut self.step } else { &mut self.initial }.next(frame, context)? {
            self.enqueue(frame, context)?;
        }
        let next = self
            .queue
            .pop_front()
            .or_else(|| self.ordered.pop().map(|Reverse(entry)| entry.record));
        let Some(record) = next else { return Ok(false) };
        let Recursion { current, output, .. } = *self.plan;
        frame.restore(current.iter(), &record)?;
        current.iter().zip(output.iter()).for_each(|(from, to)| frame.copy(from, to));
        self.record = record;
        Ok(true)
    }
}
