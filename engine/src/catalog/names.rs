//! A map of named schema objects, whose names compare without regard to ASCII case.

use std::cmp::Ordering;
use std::sync::Arc;

/// A schema object.
pub(super) trait Named {
    fn name(&self) -> &str;
}

/// Objects sorted by name. A lookup allocates nothing, and a clone copies only pointers.
#[derive(Debug)]
pub(super) struct NameMap<T>(Vec<Arc<T>>);

impl<T> Default for NameMap<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Clone for NameMap<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// A name is mostly written as it was declared, so bytes are folded only where they differ.
#[inline]
fn first_difference(left: &str, right: &str) -> Option<(u8, u8)> {
    left.bytes()
        .zip(right.bytes())
        .find(|(a, b)| a != b && (a ^ b != 0x20 || !a.is_ascii_alphabetic()))
}

#[inline]
pub(super) fn is_same_name(left: &str, right: &str) -> bool {
    left.len() == right.len() && first_difference(left, right).is_none()
}

fn compare(left: &str, right: &str) -> Ordering {
    match first_difference(left, right) {
        Some((a, b)) => a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase()),
        None => left.len().cmp(&right.len()),
    }
}

impl<T: Named> NameMap<T> {
    fn search(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|object| compare(object.name(), name))
    }

    pub(super) fn get(&self, name: &str) -> Option<&Arc<T>> {
        self.search(name).ok().map(|position| &self.0[position])
    }

    /// The object to change, copied first if another schema shares it.
    pub(super) fn get_mut(&mut self, name: &str) -> Option<&mut T>
    where
        T: Clone,
    {
        self.search(name).ok().map(|position| Arc::make_mut(&mut self.0[position]))
    }

    /// Adds an object, in place of any other of its name.
    pub(super) fn insert(&mut self, object: Arc<T>) {
        match self.search(object.name()) {
            Ok(position) => self.0[position] = object,
            Err(position) => self.0.insert(position, object),
        }
    }

    pub(super) fn remove(&mut self, name: &str) -> Option<Arc<T>> {
        self.search(name).ok().map(|position| self.0.remove(position))
    }

    pub(super) fn iter(&self) -> std::slice::Iter<'_, Arc<T>> {
        self.0.iter()
    }
}
