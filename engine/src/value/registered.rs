//! The collations that an embedder registers.
//!
//! Plans, key orders and sort keys hold a [`Collation`], which is plain data. So a registered one
//! is a number there, by which its function is found for as long as anything owns it. Its
//! connection does, and so does each schema that was read with it, which outlives its plans.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock, Weak};

use super::Collation;
use crate::{Error, Result};

pub(crate) type CompareTexts = dyn Fn(&str, &str) -> Ordering + Send + Sync;

static BY_NUMBER: RwLock<BTreeMap<u32, Weak<Registration>>> = RwLock::new(BTreeMap::new());
static HAS_ANY: AtomicBool = AtomicBool::new(false);

struct Registration {
    name: String,
    number: u32,
    compare: Box<CompareTexts>,
    has_panicked: AtomicBool,
}

impl Drop for Registration {
    fn drop(&mut self) {
        BY_NUMBER.write().unwrap_or_else(PoisonError::into_inner).remove(&self.number);
    }
}

/// False if no connection of this process has ever registered one.
#[inline(always)]
pub(super) fn may_be_in_use() -> bool {
    HAS_ANY.load(Relaxed)
}

#[cold]
pub(super) fn compare(number: u32, left: &[u8], right: &[u8]) -> Ordering {
    let all = BY_NUMBER.read().unwrap_or_else(PoisonError::into_inner);
    let registration = all.get(&number).and_then(Weak::upgrade);
    drop(all);
    let Some(registration) = registration.filter(|it| !it.has_panicked.load(Relaxed)) else {
        return left.cmp(right);
    };
    let [left_text, right_text] = [left, right].map(String::from_utf8_lossy);
    let call = AssertUnwindSafe(|| (registration.compare)(&left_text, &right_text));
    catch_unwind(call).unwrap_or_else(|_| {
        registration.has_panicked.store(true, Relaxed);
        left.cmp(right)
    })
}

/// Those of one connection, oldest first. Cloning is cheap.
#[derive(Clone, Default)]
pub(crate) struct RegisteredCollations(Option<Arc<[Arc<Registration>]>>);

impl RegisteredCollations {
    fn iter(&self) -> impl DoubleEndedIterator<Item = &Arc<Registration>> {
        self.0.iter().flat_map(|all| all.iter())
    }

    /// Adds one, in place of any other of that name.
    pub(crate) fn register(&mut self, name: &str, compare: Box<CompareTexts>) {
        HAS_ANY.store(true, Relaxed);
        let mut all = BY_NUMBER.write().unwrap_or_else(PoisonError::into_inner);
        let after_last = all.last_key_value().map_or(Some(0), |(last, _)| last.checked_add(1));
        let mut candidates = after_last.into_iter().chain(0..u32::MAX);
        let number = candidates.find(|it| !all.contains_key(it)).expect("they fit in memory");
        let (name, has_panicked) = (name.to_owned(), AtomicBool::new(false));
        let new = Arc::new(Registration { name, number, compare, has_panicked });
        all.insert(number, Arc::downgrade(&new));
        drop(all);
        let others = self.iter().filter(|it| !it.name.eq_ignore_ascii_case(&new.name)).cloned();
        self.0 = Some(others.chain([Arc::clone(&new)]).collect());
    }

    /// The registered collation of that name, or else the built-in one, or else an unknown one.
    pub(crate) fn find(&self, name: &str) -> Collation {
        let registered = self.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        let registered = registered.map(|it| Collation::Registered(it.number));
        registered.or_else(|| Collation::named(name)).unwrap_or_else(|| Collation::unknown(name))
    }

    /// Newest first.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().rev().map(|it| it.name.as_str())
    }

    /// Whether the two give every name the same meaning, as one is a clone of the other.
    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Some(one), Some(other)) => Arc::ptr_eq(one, other),
            (one, other) => one.is_none() && other.is_none(),
        }
    }

    /// Fails if one has panicked since the last call. No work since then may be kept.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        match self.iter().filter(|it| it.has_panicked.swap(false, Relaxed)).reduce(|first, _| first)
        {
            Some(it) => Err(Error::sql(format!("the registered collation {} panicked", it.name))),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for RegisteredCollations {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.names()).finish()
    }
}
