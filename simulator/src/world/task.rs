//! Stackful coroutines, so that blocking code, C included, can be paused at any call to the host.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::sync::Once;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

/// Reserved for each connection. Only the part that is used takes memory.
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    /// The way back to the scheduler, while a task runs.
    static YIELDER: Cell<Option<NonNull<Yielder<(), ()>>>> = const { Cell::new(None) };
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
    /// While a target's code runs, its panics are findings, and aren't printed.
    static IN_TARGET: Cell<bool> = const { Cell::new(false) };
    static PANIC_PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// A function that can pause itself with [`pause`].
pub(crate) struct Task(Option<Coroutine<(), (), ()>>);

/// Why a task gave control back.
pub(crate) enum Progress {
    Paused,
    Finished,
    Panicked(Panic),
}

/// What a task said as it panicked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Panic {
    pub message: String,
    /// Its file and line.
    pub place: Option<String>,
}

impl std::fmt::Display for Panic {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.message)?;
        self.place.iter().try_for_each(|place| write!(out, " (at {place})"))
    }
}

impl Task {
    pub fn new(body: impl FnOnce() + 'static) -> Self {
        let spare = SPARE_STACKS.with_borrow_mut(Vec::pop);
        let stack =
            spare.unwrap_or_else(|| DefaultStack::new(STACK_BYTES).expect("memory for a stack"));
        Self(Some(Coroutine::with_stack(stack, move |yielder, ()| {
            YIELDER.set(Some(NonNull::from(yielder)));
            body();
        })))
    }

    pub fn resume(&mut self) -> Progress {
        let coroutine = self.0.as_mut().expect("only drop takes the coroutine");
        let outer = IN_TARGET.replace(true);
        install_panic_hook();
        crate::beacon::in_target(true);
        let result = panic::catch_unwind(AssertUnwindSafe(|| coroutine.resume(())));
        IN_TARGET.set(outer);
        crate::beacon::in_target(outer);
        YIELDER.set(None);
        match result {
            Ok(_) if coroutine.done() => Progress::Finished,
            Ok(_) => Progress::Paused,
            Err(payload) => Progress::Panicked(describe(payload.as_ref())),
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        match self.0.take() {
            Some(coroutine) if coroutine.done() => {
                SPARE_STACKS.with_borrow_mut(|stacks| stacks.push(coroutine.into_stack()));
            }
            // Dropping it would unwind through C frames. Only a target that hangs gets here.
            unfinished => std::mem::forget(unfinished),
        }
    }
}

/// Gives control back to whoever resumed the running task. Outside a task it does nothing.
pub(crate) fn pause() {
    // A task that is unwinding must finish first: the thread's panic count is shared by all tasks.
    if std::thread::panicking() {
        return;
    }
    if let Some(yielder) = YIELDER.take() {
        // SAFETY: the pointer is set only while its task runs, and the yielder lives on that task's stack.
        unsafe { yielder.as_ref() }.suspend(());
        YIELDER.set(Some(yielder));
    } else if !IN_TARGET.get() {
        // The harness is reading files, and so hasn't hung.
        crate::beacon::in_target(false);
    }
}

/// Runs `body` with [`pause`] doing nothing.
pub(super) fn without_pausing<T>(body: impl FnOnce() -> T) -> T {
    let yielder = YIELDER.take();
    let result = body();
    YIELDER.set(yielder);
    result
}

fn install_panic_hook() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if IN_TARGET.get() {
                PANIC_PLACE
                    .set(info.location().map(|place| format!("{}:{}", place.file(), place.line())));
                super::note_panic();
            } else {
                previous(info);
            }
        }));
    });
}

fn describe(payload: &(dyn Any + Send)) -> Panic {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Panic { message: text.to_owned(), place: PANIC_PLACE.take() }
}
