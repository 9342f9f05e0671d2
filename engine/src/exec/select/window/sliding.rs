//! An aggregate over a frame that moves.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::Range;

use super::bounds::Span;
use super::partition::Reader;
use crate::exec::select::group::admit_result;
use crate::function::{Accumulator, Aggregate};
use crate::plan::Expr;
use crate::plan::node::AggregateCall;
use crate::sql::ast::{Exclusion, FrameBound, WindowFrame};
use crate::value::compare;
use crate::{Result, Value, ValueRef};

pub(super) struct Sliding {
    method: Method,
    /// The rows that have been taken in and not given up.
    held: Range<usize>,
    /// The result for those.
    last: Option<Value>,
}

enum Method {
    /// The accumulator has them. It can give up a row, or never has to.
    Running(Box<dyn Accumulator>),
    /// For `min` and `max`: the rows that no later one beats or equals. The best is the first.
    Candidates(VecDeque<(usize, Value)>),
    /// The result is as long as the frame, so nothing is lost by making it anew from the rows that
    /// pass the FILTER.
    Listed(VecDeque<usize>),
    /// With EXCLUDE, rows come and go in the middle.
    Anew,
}

impl Sliding {
    pub(super) fn new(call: &AggregateCall, frame: &WindowFrame<Expr>) -> Self {
        let method = match call.function {
            _ if frame.exclusion != Exclusion::Unstated => Method::Anew,
            _ if frame.start == FrameBound::Unbounded => Method::Running(start(call)),
            Aggregate::Count | Aggregate::Sum(_) => Method::Running(start(call)),
            Aggregate::Min | Aggregate::Max => Method::Candidates(VecDeque::new()),
            _ => Method::Listed(VecDeque::new()),
        };
        Self { method, held: 0..0, last: None }
    }

    /// The result of the window's `number`th call for the next row's frame.
    pub(super) fn value(
        &mut self,
        call: &AggregateCall,
        number: usize,
        span: &Span,
        rows: &mut Reader<'_, '_>,
    ) -> Result<Value> {
        if let Method::Anew = self.method {
            return over(call, number, span.iter(), rows);
        }
        while self.held.start < span.rows.start.min(self.held.end) {
            self.give_up(number, rows)?;
        }
        if self.held.start < span.rows.start {
            self.held = span.rows.start..span.rows.start;
        }
        while self.held.end < span.rows.end {
            self.take_in(call, number, rows)?;
        }
        let value = match (self.last.take(), &mut self.method) {
            (Some(last), _) => last,
            (None, Method::Running(accumulator)) => {
                admit_result(call, accumulator.peek()?, rows.context)?
            }
            (None, Method::Candidates(best)) => best.front().map_or(Value::Null, |it| it.1.clone()),
            (None, Method::Listed(taken)) => over(call, number, taken.iter().copied(), rows)?,
            (None, Method::Anew) => unreachable!("it holds no rows"),
        };
        Ok(self.last.insert(value).clone())
    }

    fn take_in(
        &mut self,
        call: &AggregateCall,
        number: usize,
        rows: &mut Reader<'_, '_>,
    ) -> Result<()> {
        let row = self.held.end;
        self.held.end += 1;
        rows.with_arguments(row, number, |arguments| {
            self.last = None;
            match (&mut self.method, arguments) {
                (Method::Running(accumulator), _) => accumulator.step(arguments)?,
                (Method::Candidates(_), [ValueRef::Null]) | (Method::Anew, _) => {}
                (Method::Candidates(candidates), _) => {
                    let is_max = matches!(call.function, Aggregate::Max);
                    let better = if is_max { Ordering::Greater } else { Ordering::Less };
                    let is_beaten =
                        |old: &Value| compare(old.as_ref(), arguments[0], call.collation) != better;
                    while candidates.back().is_some_and(|(_, old)| is_beaten(old)) {
                        candidates.pop_back();
                    }
                    candidates.push_back((row, arguments[0].into()));
                }
                (Method::Listed(taken), _) => taken.push_back(row),
            }
            Ok(())
        })
    }

    fn give_up(&mut self, number: usize, rows: &mut Reader<'_, '_>) -> Result<()> {
        let row = self.held.start;
        self.held.start += 1;
        rows.with_arguments(row, number, |arguments| {
            self.last = None;
            match &mut self.method {
                Method::Running(accumulator) => accumulator.undo_step(arguments),
                Method::Candidates(best) if best.front().is_some_and(|it| it.0 == row) => {
                    _ = best.pop_front()
                }
                Method::Listed(taken) => _ = taken.pop_front(),
                Method::Candidates(_) | Method::Anew => {}
            }
            Ok(())
        })
    }
}

fn start(call: &AggregateCall) -> Box<dyn Accumulator> {
    call.function.start(call.collation)
}

/// The aggregate of just these rows.
fn over(
    call: &AggregateCall,
    number: usize,
    frame: impl Iterator<Item = usize>,
    rows: &mut Reader<'_, '_>,
) -> Result<Value> {
    let mut accumulator = start(call);
    for row in frame {
        rows.with_arguments(row, number, |arguments| accumulator.step(arguments))?;
    }
    admit_result(call, accumulator.finish()?, rows.context)
}
