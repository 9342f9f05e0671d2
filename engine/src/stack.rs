//! Room for deep recursion: triggers inside triggers, views of views, and the tallest expressions.
//!
//! Work moves to a new stack by its depth, not by the room that is left, which can't be known on a
//! coroutine's stack.

use corosensei::stack::DefaultStack;

use crate::{Error, ErrorCode, Result};

/// How many levels share one stack. The first levels use the caller's.
const LEVELS_PER_STACK: usize = 24;

/// Enough for those levels and the deepest expression. Only the part in use takes memory.
const STACK_BYTES: usize = 4 << 20;

pub(crate) struct Stack(DefaultStack);

impl Stack {
    pub(crate) fn new() -> Result<Self> {
        let stack = DefaultStack::new(STACK_BYTES).map(Self);
        stack.map_err(|cause| Error::from(ErrorCode::NoMemory).with_cause(cause.to_string()))
    }

    pub(crate) fn run<T>(&mut self, work: impl FnOnce() -> T) -> T {
        corosensei::on_stack(&mut self.0, work)
    }
}

/// Runs work that is `depth` levels deep, moving to a new stack every few levels.
pub(crate) fn with_stack_for_depth<T>(depth: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if !depth.is_multiple_of(LEVELS_PER_STACK) {
        return work();
    }
    on_new_stack(work)
}

pub(crate) fn on_new_stack<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    Stack::new()?.run(work)
}
