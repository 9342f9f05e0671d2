//! Running a query on a stack of its own.

use std::sync::Arc;

use super::Rows;
use crate::Result;
use crate::exec::{Context, Frame};
use crate::plan::node::Deep;
use crate::stack::Stack;

struct DeepRun {
    plan: Arc<Deep>,
    /// From the first row on.
    running: Option<(Stack, Box<dyn Rows>)>,
}

pub(super) fn open(plan: &Arc<Deep>) -> Box<dyn Rows> {
    Box::new(DeepRun { plan: plan.clone(), running: None })
}

impl Rows for DeepRun {
    fn rewind(&mut self) {
        if let Some((stack, input)) = &mut self.running {
            stack.run(|| input.rewind());
        }
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        let (stack, input) = match &mut self.running {
            Some(running) => running,
            none => {
                let mut stack = Stack::new()?;
                let input = stack.run(|| super::open(&self.plan.0));
                none.insert((stack, input))
            }
        };
        stack.run(|| input.next(frame, context))
    }
}

impl Drop for DeepRun {
    fn drop(&mut self) {
        if let Some((mut stack, input)) = self.running.take() {
            stack.run(|| drop(input));
        }
    }
}
