//! Runs a program under ptrace, and records what it does to the files of its workspace.
//!
//! A seccomp filter stops a thread only at the [calls](calls) that can change a file. The
//! [recorder](recorder) then lets the call pass, answers it itself, or wants to see it through. Only
//! one call is seen through at a time, while the others wait, so the recording has one order.

mod calls;
mod effects;
mod guard;
mod inodes;
mod launch;
mod recorder;
mod thread;

use std::collections::{HashSet, VecDeque};
use std::ffi::c_int;
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::execution::{Ending, Execution, Launch};
use crate::campaign::interrupt;
use calls::Call;
use effects::Pending;
use guard::Decision;
use recorder::Recorder;
use thread::Thread;

/// Once the program has ended, the processes that it has left behind may go this long without changing a file.
const GRACE: Duration = Duration::from_secs(1);
/// With a core to spare, the tracer waits this long for the next call before it sleeps. Waking takes longer than a write.
const SPIN: Duration = Duration::from_micros(200);
const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// What the tracer shares with the thread that keeps the time.
struct Watch {
    threads: HashSet<Thread>,
    /// When a file was last changed, or else the program began or ended.
    active_at: Instant,
    has_ended: bool,
    /// From now on, every thread is killed.
    stopped: Option<Ending>,
}

impl Watch {
    fn stop(&mut self, ending: Ending) {
        self.stopped.get_or_insert(ending);
        self.threads.iter().for_each(|thread| thread.kill());
    }
}

pub(super) fn execute(launch: &Launch) -> io::Result<Execution> {
    let began = Instant::now();
    let (first, terminal) = launch::start(launch)?;
    let watch = Mutex::new(Watch {
        threads: [first].into(),
        active_at: began,
        has_ended: false,
        stopped: None,
    });
    let recorder = Recorder::new(launch, terminal.path.clone());
    let mut tracer = Tracer {
        recorder,
        watch: &watch,
        first,
        status: None,
        in_flight: None,
        waiting: VecDeque::new(),
    };
    std::thread::scope(|scope| {
        let (_running, done) = mpsc::channel::<()>();
        let watch = &watch;
        scope.spawn(move || {
            while done.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                keep_time(&mut lock(watch), launch, began);
            }
        });
        tracer.trace(if launch.is_first { SPIN } else { Duration::ZERO });
    });
    let by_status = tracer.status.map(|status| match libc::WIFEXITED(status) {
        true => Ending::Exited(libc::WEXITSTATUS(status)),
        false => Ending::Signalled(libc::WTERMSIG(status)),
    });
    let ending = match lock(&watch).stopped.take() {
        Some(Ending::LeftOthers) | None => {
            by_status.ok_or_else(|| io::Error::other("the program was lost"))?
        }
        Some(ending) => ending,
    };
    tracer.recorder.finish(ending, began.elapsed())
}

fn keep_time(watch: &mut Watch, launch: &Launch, began: Instant) {
    let idle = watch.active_at.elapsed();
    if interrupt::is_requested() {
        watch.stop(Ending::Interrupted);
    } else if launch.deadline.is_some_and(|it| Instant::now() > it) {
        watch.stop(Ending::TimeUp);
    } else if watch.has_ended && idle > GRACE {
        watch.stop(Ending::LeftOthers);
    } else if idle > launch.most_idle || launch.most_time.is_some_and(|it| began.elapsed() > it) {
        watch.stop(Ending::Hung(began.elapsed()));
    }
}

fn lock(watch: &Mutex<Watch>) -> MutexGuard<'_, Watch> {
    watch.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Tracer<'a> {
    recorder: Recorder<'a>,
    watch: &'a Mutex<Watch>,
    first: Thread,
    status: Option<c_int>,
    in_flight: Option<(Thread, Pending)>,
    /// The threads that stand before a call, until the one in flight is done.
    waiting: VecDeque<Thread>,
}

impl Tracer<'_> {
    fn trace(&mut self, spin: Duration) {
        let mut is_followed = false;
        while let Some((thread, status)) = Thread::wait(spin) {
            let operations = self.recorder.operations();
            if !libc::WIFSTOPPED(status) {
                self.forget(thread);
                if thread == self.first {
                    self.status = Some(status);
                    let mut watch = lock(self.watch);
                    (watch.has_ended, watch.active_at) = (true, Instant::now());
                }
            } else if !std::mem::replace(&mut is_followed, true) {
                if thread.follow() { thread.resume(0) } else { thread.kill() }
            } else {
                self.handle_stop(thread, libc::WSTOPSIG(status), status >> 16);
            }
            while self.in_flight.is_none()
                && let Some(thread) = self.waiting.pop_front()
            {
                self.enter(thread);
            }
            if self.recorder.operations() > operations {
                lock(self.watch).active_at = Instant::now();
            }
        }
    }

    fn handle_stop(&mut self, thread: Thread, signal: c_int, event: c_int) {
        const AFTER_CALL: c_int = libc::SIGTRAP | 0x80;
        let mut watch = lock(self.watch);
        let is_new = watch.threads.insert(thread);
        if watch.stopped.is_some() {
            return thread.kill();
        }
        drop(watch);
        match (signal, event) {
            (_, libc::PTRACE_EVENT_SECCOMP) => self.waiting.push_back(thread),
            (AFTER_CALL, _) => {
                self.leave(thread);
                thread.resume(0);
            }
            (_, libc::PTRACE_EVENT_EXEC) => {
                // It has taken the id of its process's first thread, and neither's end is reported.
                if let Some(former) = thread.former_id().filter(|&it| it != thread) {
                    self.forget(former);
                    self.forget(thread);
                    lock(self.watch).threads.insert(thread);
                }
                thread.resume(0);
            }
            (libc::SIGSTOP, _) if is_new => thread.resume(0),
            (_, 0) if thread.has_signal() => thread.resume(signal),
            _ => thread.resume(0),
        }
    }

    fn enter(&mut self, thread: Thread) {
        let call =
            thread.call().and_then(|(number, arguments)| Call::of(thread, number, arguments));
        match call.ok_or(Decision::Pass).and_then(|call| self.recorder.enter(thread, call)) {
            Err(Decision::Pass) => thread.resume(0),
            Err(Decision::Answer(result)) => thread.answer(result),
            Ok(pending) => {
                self.in_flight = Some((thread, pending));
                thread.step();
            }
            Err(Decision::Stop(ending)) => lock(self.watch).stop(ending),
        }
    }

    fn leave(&mut self, thread: Thread) {
        let Some((_, pending)) = self.in_flight.take_if(|it| it.0 == thread) else { return };
        let result = thread.result().and_then(|it| u64::try_from(it).ok());
        if let Some(result) = result {
            self.recorder.leave(thread, pending, result);
        }
    }

    fn forget(&mut self, thread: Thread) {
        lock(self.watch).threads.remove(&thread);
        self.in_flight.take_if(|it| it.0 == thread);
        self.waiting.retain(|&it| it != thread);
    }
}
