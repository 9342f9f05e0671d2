//! UNION ALL, UNION, INTERSECT and EXCEPT.

use std::sync::Arc;

use super::Rows;
use super::merge::Heads;
use super::watch::NumberKinds;
use crate::Result;
use crate::exec::{Context, Frame, Sorter};
use crate::plan::node::{Compound, Node};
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

/// The terms that have every row of the result, so that it ends where one of them does.
fn bounding_terms(terms: &[(CompoundOperator, Node)]) -> impl Iterator<Item = usize> {
    use CompoundOperator::{Except, Intersect};
    let last_union = terms.iter().rposition(|term| !matches!(term.0, Intersect | Except));
    let last_union = last_union.unwrap_or(0);
    (last_union..terms.len()).filter(|&number| number == 0 || terms[number].0 == Intersect)
}

pub(super) fn open(plan: &Arc<Compound>) -> Box<dyn Rows> {
    let terms = plan.terms.iter().map(|(_, term)| super::open(term)).collect();
    if !plan.order.is_empty() {
        let (heads, kinds) = (Heads::new(terms), NumberKinds::default());
        return Box::new(MergingRun { plan: plan.clone(), heads, kinds });
    }
    Box::new(CompoundRun {
        plan: plan.clone(),
        terms,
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
        let mut first_rows = vec![None; self.terms.len()];
        for number in bounding_terms(&self.plan.terms) {
            self.terms[number].rewind();
            if !self.terms[number].next(frame, context)? {
                return Ok(());
            }
            first_rows[number] = Some(frame[*output].to_vec());
        }
        let (mut key, mut kinds) = (Vec::new(), NumberKinds::default());
        for (number, (term, mut at_hand)) in self.terms.iter_mut().zip(first_rows).enumerate() {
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

/// The same for terms that are in order, which needs no more of them than the rows asked for.
struct MergingRun {
    plan: Arc<Compound>,
    heads: Heads,
    kinds: NumberKinds,
}

impl Rows for MergingRun {
    fn rewind(&mut self) {
        self.heads.rewind();
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let Compound { terms, output, order, .. } = &*self.plan;
        let mut advance = |heads: &mut Heads, number, frame: &mut Frame| -> Result<bool> {
            let has_row = heads.advance(number, (order, *output), frame, context)?;
            if has_row {
                self.kinds.see_row(output.iter(), frame, context);
            }
            Ok(has_row)
        };
        let is_bounding = |number| bounding_terms(terms).any(|it| it == number);
        let mut is_over = false;
        for number in self.heads.take_due() {
            is_over = is_over || (!advance(&mut self.heads, number, frame)? && is_bounding(number));
        }
        while !is_over {
            let (mut equals, mut next) = (Equals::default(), self.heads.pop());
            if next.is_none() {
                break;
            }
            while let Some(head) = next {
                equals.add(head.term, &head.record, terms);
                is_over |= !advance(&mut self.heads, head.term, frame)? && is_bounding(head.term);
                next = self.heads.pop_equal(&head);
            }
            equals.skip_to(terms.len(), terms);
            if !equals.kept.is_empty() {
                if is_over {
                    self.heads.clear();
                }
                return frame.restore(output.iter(), &equals.kept).map(|()| true);
            }
        }
        Ok(false)
    }
}
