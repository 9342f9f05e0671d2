//! Waiting for other connections and processes, by sleeping through [`Io`].

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::io::{File, Io};
use crate::{Error, ErrorCode, Result};

/// How long a step that takes no more than the disk's time is waited for, if the timeout is shorter.
const PATIENCE: Duration = Duration::from_secs(10);
/// How often an [unsettled](Stop::Unsettled) attempt is repeated before the first sleep.
const QUICK_ATTEMPTS: u32 = 5;
/// About as long as a system call takes.
const SPINS: u32 = 200;

pub(super) fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sleeps that grow longer, and add up to no more than a timeout.
pub(super) struct Backoff {
    remaining: Duration,
    next: Duration,
}

impl Backoff {
    const FIRST: Duration = Duration::from_micros(50);
    const LONGEST: Duration = Duration::from_millis(25);

    pub(super) fn new(timeout: Duration) -> Self {
        Self { remaining: timeout, next: Self::FIRST }
    }

    /// Sleeps once, or returns `false` if the time is used up.
    fn wait(&mut self, io: &dyn Io) -> bool {
        let pause = self.next.min(self.remaining);
        if pause.is_zero() {
            return false;
        }
        io.sleep(pause);
        self.remaining -= pause;
        self.next = (self.next * 2).min(Self::LONGEST);
        true
    }

    /// Repeats an attempt until it gives something, or the time is used up.
    pub(super) fn until<T>(
        &mut self,
        io: &dyn Io,
        mut attempt: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        loop {
            match attempt()? {
                None if self.wait(io) => {}
                outcome => return Ok(outcome),
            }
        }
    }
}

/// Why an attempt came to nothing. It has given up the locks that it took.
pub(super) enum Stop {
    Failed(Error),
    /// Another transaction holds a lock, for as long as it likes.
    Locked,
    /// The same, with a cause to report.
    LockedBecause(&'static str),
    /// Another is in the middle of a short step, or has just changed what the attempt relied on.
    Unsettled,
}

pub(super) type Attempt<T> = Result<T, Stop>;

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// Repeats an attempt until it succeeds or fails. Past the `timeout` it is Busy.
#[inline]
pub(super) fn retry<T>(
    io: &dyn Io,
    timeout: Duration,
    mut attempt: impl FnMut() -> Attempt<T>,
) -> Result<T> {
    let (mut for_lock, mut for_step) = (Backoff::new(timeout), Backoff::new(timeout.max(PATIENCE)));
    let mut quick_attempts = 0..QUICK_ATTEMPTS;
    let busy = || Error::from(ErrorCode::Busy);
    loop {
        match attempt() {
            Ok(outcome) => return Ok(outcome),
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Locked | Stop::LockedBecause(_)) if for_lock.wait(io) => {}
            Err(Stop::Locked) => return Err(busy()),
            Err(Stop::LockedBecause(cause)) => return Err(busy().with_cause(cause)),
            Err(Stop::Unsettled) if quick_attempts.next().is_some() || for_step.wait(io) => {}
            Err(Stop::Unsettled) => {
                return Err(busy().with_cause("another process is at work on its log's index"));
            }
        }
    }
}

/// Waits for another connection of this process, which itself waits for nothing but the disk. So
/// this is no matter for the busy timeout.
#[inline]
pub(super) fn wait_for_neighbour<T>(
    io: &dyn Io,
    file: &dyn File,
    mut take: impl FnMut() -> Option<T>,
) -> Result<T> {
    let mut backoff = Backoff::new(Duration::MAX);
    let mut spins = 0..SPINS;
    loop {
        if let Some(taken) = take() {
            return Ok(taken);
        }
        if spins.next().is_some() {
            std::hint::spin_loop();
        } else {
            backoff.wait(io);
            // A sleep can't fail. This call ends the wait if the disk has gone.
            file.length()?;
        }
    }
}

/// A mutex that may be held across calls to [`Io`].
pub(super) struct IoMutex<T>(Mutex<Option<Box<T>>>);

impl<T> IoMutex<T> {
    pub(super) fn new(value: T) -> Self {
        Self(Mutex::new(Some(Box::new(value))))
    }

    pub(super) fn lock(&self, io: &dyn Io, file: &dyn File) -> Result<IoMutexGuard<'_, T>> {
        let value = wait_for_neighbour(io, file, || hold(&self.0).take())?;
        Ok(IoMutexGuard { mutex: self, value: Some(value) })
    }
}

pub(super) struct IoMutexGuard<'a, T> {
    mutex: &'a IoMutex<T>,
    value: Option<Box<T>>,
}

impl<T> Deref for IoMutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("held until dropped")
    }
}

impl<T> DerefMut for IoMutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("held until dropped")
    }
}

impl<T> Drop for IoMutexGuard<'_, T> {
    fn drop(&mut self) {
        *hold(&self.mutex.0) = self.value.take();
    }
}
