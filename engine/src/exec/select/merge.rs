//! Merging the rows of several queries that are each in order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::Rows;
use super::sort::make_sort_key;
use crate::Result;
use crate::exec::{Context, Frame};
use crate::plan::node::Merge;
use crate::value::key::Ordered;

struct MergeRun {
    plan: Arc<Merge>,
    terms: Vec<Box<dyn Rows>>,
    /// The next row of each term that has one: its key, the term's number, and its record.
    heads: BinaryHeap<Reverse<(Ordered, usize, Vec<u8>)>>,
    /// The terms whose next rows are yet to be read.
    due: std::ops::Range<usize>,
}

pub(super) fn open(plan: &Arc<Merge>) -> Box<dyn Rows> {
    let terms = Vec::from_iter(plan.terms.iter().map(super::open));
    Box::new(MergeRun { plan: plan.clone(), due: 0..terms.len(), terms, heads: BinaryHeap::new() })
}

impl Rows for MergeRun {
    fn rewind(&mut self) {
        self.terms.iter_mut().for_each(|term| term.rewind());
        self.heads.clear();
        self.due = 0..self.terms.len();
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        for term in self.due.by_ref() {
            if self.terms[term].next(frame, context)? {
                let (mut key, mut record) = (Vec::new(), Vec::new());
                make_sort_key(&self.plan.keys, &mut key, frame, context)?;
                frame.save(self.plan.output.iter(), &mut record);
                self.heads.push(Reverse((Ordered(key), term, record)));
            }
        }
        let Some(Reverse((_, term, record))) = self.heads.pop() else { return Ok(false) };
        self.due = term..term + 1;
        frame.restore(self.plan.output.iter(), &record).map(|()| true)
    }
}
