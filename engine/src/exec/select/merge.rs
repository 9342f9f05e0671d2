//! Merging the rows of several queries that are each in order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use super::Rows;
use super::sort::make_sort_key;
use crate::Result;
use crate::exec::{Context, Frame};
use crate::plan::Registers;
use crate::plan::node::{Merge, SortKey};
use crate::value::key::{self, Ordered};

/// The next row of one term.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Head {
    key: Ordered,
    pub term: usize,
    pub record: Vec<u8>,
}

/// Some terms, and the next row of each that has one.
pub(super) struct Heads {
    terms: Vec<Box<dyn Rows>>,
    heap: BinaryHeap<Reverse<Head>>,
    /// The terms whose next rows are yet to be read.
    due: Range<usize>,
}

impl Heads {
    pub(super) fn new(terms: Vec<Box<dyn Rows>>) -> Self {
        Self { due: 0..terms.len(), terms, heap: BinaryHeap::new() }
    }

    pub(super) fn rewind(&mut self) {
        self.terms.iter_mut().for_each(|term| term.rewind());
        self.heap.clear();
        self.due = 0..self.terms.len();
    }

    pub(super) fn take_due(&mut self) -> Range<usize> {
        std::mem::take(&mut self.due)
    }

    /// Reads a term's next row, if it has one. It is in that order, and leaves it in those registers.
    pub(super) fn advance(
        &mut self,
        term: usize,
        (order, output): (&[SortKey], Registers),
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<bool> {
        if !self.terms[term].next(frame, context)? {
            return Ok(false);
        }
        let (mut key, mut record) = (Vec::new(), Vec::new());
        make_sort_key(order, &mut key, frame, context)?;
        frame.save(output.iter(), &mut record);
        self.heap.push(Reverse(Head { key: Ordered(key), term, record }));
        Ok(true)
    }

    /// The first in order, and among equals that of the first term.
    pub(super) fn pop(&mut self) -> Option<Head> {
        self.heap.pop().map(|Reverse(head)| head)
    }

    pub(super) fn pop_equal(&mut self, other: &Head) -> Option<Head> {
        let is_equal = key::are_equal(&self.heap.peek()?.0.key.0, &other.key.0);
        is_equal.then(|| self.pop())?
    }

    pub(super) fn clear(&mut self) {
        self.heap.clear();
    }
}

struct MergeRun {
    plan: Arc<Merge>,
    heads: Heads,
}

pub(super) fn open(plan: &Arc<Merge>) -> Box<dyn Rows> {
    let heads = Heads::new(plan.terms.iter().map(super::open).collect());
    Box::new(MergeRun { plan: plan.clone(), heads })
}

impl Rows for MergeRun {
    fn rewind(&mut self) {
        self.heads.rewind();
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let Merge { keys, output, .. } = &*self.plan;
        for term in self.heads.take_due() {
            self.heads.advance(term, (keys, *output), frame, context)?;
        }
        let Some(Head { term, record, .. }) = self.heads.pop() else { return Ok(false) };
        self.heads.due = term..term + 1;
        frame.restore(output.iter(), &record).map(|()| true)
    }
}
