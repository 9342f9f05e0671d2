//! Nested loops and outer joins.

use std::sync::Arc;

use super::lookup::LookupRun;
use super::{Rows, open};
use crate::Result;
use crate::exec::{Context, Frame};
use crate::plan::node::{LeftJoin, Node, RightJoin};

struct LoopsRun {
    loops: Vec<Box<dyn Rows>>,
    is_started: bool,
    /// A bit for each loop that has been asked whether it is always empty.
    asked: u128,
}

pub(super) fn open_loops(loops: &[Node]) -> Box<dyn Rows> {
    Box::new(LoopsRun { loops: loops.iter().map(open).collect(), is_started: false, asked: 0 })
}

impl Rows for LoopsRun {
    fn rewind(&mut self) {
        (self.is_started, self.asked) = (false, 0);
        if let Some(outermost) = self.loops.first_mut() {
            outermost.rewind();
        }
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let was_started = std::mem::replace(&mut self.is_started, true);
        let Some(innermost) = self.loops.len().checked_sub(1) else { return Ok(!was_started) };
        let mut depth = if was_started { innermost } else { 0 };
        loop {
            match self.loops[depth].next(frame, context)? {
                true if depth == innermost => return Ok(true),
                true => {
                    depth += 1;
                    self.loops[depth].rewind();
                }
                false if depth == 0 => return Ok(false),
                false => {
                    if self.asked & 1 << depth == 0 {
                        self.asked |= 1 << depth;
                        if self.loops[depth].is_always_empty(context)? {
                            return Ok(false);
                        }
                    }
                    depth -= 1;
                }
            }
        }
    }
}

/// How far one pass over the inner side of an outer join has come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Unmatched,
    Matched,
    Over,
}

struct LeftJoinRun {
    plan: Arc<LeftJoin>,
    input: Box<dyn Rows>,
    pass: Pass,
}

pub(super) fn open_left(plan: &Arc<LeftJoin>) -> Box<dyn Rows> {
    Box::new(LeftJoinRun { plan: plan.clone(), input: open(&plan.input), pass: Pass::Unmatched })
}

impl Rows for LeftJoinRun {
    fn rewind(&mut self) {
        self.input.rewind();
        self.pass = Pass::Unmatched;
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        if self.pass != Pass::Over && self.input.next(frame, context)? {
            self.pass = Pass::Matched;
            return Ok(true);
        }
        let is_unmatched = std::mem::replace(&mut self.pass, Pass::Over) == Pass::Unmatched;
        if is_unmatched {
            frame.set_null(&self.plan.registers);
        }
        Ok(is_unmatched)
    }
}

struct RightJoinRun {
    plan: Arc<RightJoin>,
    left: Box<dyn Rows>,
    right: LookupRun,
    pass: Pass,
    /// For the rows on the right, by number; false past the end.
    matched: Vec<bool>,
    /// Once the left side is over: the next row on the right to look at.
    leftover: Option<usize>,
}

pub(super) fn open_right(plan: &Arc<RightJoin>) -> Box<dyn Rows> {
    Box::new(RightJoinRun {
        plan: plan.clone(),
        left: open(&plan.left),
        right: LookupRun::new(&plan.right),
        pass: Pass::Over,
        matched: Vec::new(),
        leftover: None,
    })
}

impl RightJoinRun {
    /// The next joined row for the current row on the left.
    fn next_partner(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        while let Some(number) = self.right.next_stored(frame, context)? {
            if frame.all_true(&self.plan.conditions, context)? {
                self.matched.resize(self.matched.len().max(number + 1), false);
                self.matched[number] = true;
                self.pass = Pass::Matched;
                return Ok(true);
            }
        }
        let is_kept =
            std::mem::replace(&mut self.pass, Pass::Over) == Pass::Unmatched && self.plan.is_full;
        frame.set_null(&self.plan.right.carried);
        Ok(is_kept)
    }
}

impl Rows for RightJoinRun {
    fn rewind(&mut self) {
        self.left.rewind();
        self.matched.clear();
        (self.pass, self.leftover) = (Pass::Over, None);
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let start = loop {
            if let Some(start) = self.leftover {
                break start;
            }
            if self.pass != Pass::Over && self.next_partner(frame, context)? {
                return Ok(true);
            }
            if self.left.next(frame, context)? {
                self.right.rewind();
                self.pass = Pass::Unmatched;
            } else {
                // A function on the right may read the left side, which has no row now.
                frame.set_null(&self.plan.left_registers);
                self.right.store(frame, context)?;
                self.leftover = Some(0);
            }
        };
        let mut numbers = start..self.right.stored_count();
        let Some(number) = numbers.find(|&number| self.matched.get(number) != Some(&true)) else {
            return Ok(false);
        };
        self.leftover = Some(number + 1);
        frame.set_null(&self.plan.left_registers);
        self.right.load(number, frame, context)?;
        Ok(true)
    }
}
