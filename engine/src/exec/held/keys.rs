//! Sets of [keys](key). From the first opaque one on, they go to a tree, as if memory were full.

use std::sync::Arc;

use crate::storage::record::{self, Fields, KeyColumn};
use crate::storage::{IndexCursor, KeyOrder, Pager, Seek, TreeKind};
use crate::value::Collation;
use crate::value::key::{self, KeySet};
use crate::{Error, Result, ValueRef};

/// An index of pairs of a key and a number.
struct Spilled {
    pager: Pager,
    cursor: IndexCursor,
    record: Vec<u8>,
}

impl Spilled {
    #[cold]
    fn new(owner: &Pager) -> Result<Box<Self>> {
        let mut pager = owner.temporary()?;
        let columns = vec![KeyColumn { collation: Collation::Key, descending: false }];
        let order = Arc::new(KeyOrder { columns });
        let cursor = IndexCursor::new(pager.create_tree(TreeKind::Index)?, order);
        Ok(Box::new(Self { pager, cursor, record: Vec::new() }))
    }

    fn contains(&mut self, key: &[u8]) -> Result<bool> {
        self.cursor.seek(&mut self.pager, &[ValueRef::Text(key)], Seek::Equal)
    }

    fn insert(&mut self, key: &[u8], number: usize) -> Result<()> {
        let pair = [ValueRef::Text(key), ValueRef::Integer(number as i64)];
        self.record.clear();
        record::encode(pair.into_iter(), &mut self.record);
        self.cursor.insert(&mut self.pager, &pair, &self.record)
    }

    /// The key's least number, or its least above `after`.
    fn next(&mut self, key: &[u8], after: Option<usize>) -> Result<Option<usize>> {
        let pair = [ValueRef::Text(key), ValueRef::Integer(after.map_or(-1, |after| after as i64))];
        if !self.cursor.seek(&mut self.pager, &pair, Seek::After)? {
            return Ok(None);
        }
        let mut fields = Fields::new(self.cursor.record())?;
        match (fields.next().transpose()?, fields.next().transpose()?) {
            (Some(ValueRef::Text(found)), Some(ValueRef::Integer(number))) => {
                Ok(key::are_equal(found, key).then_some(number as usize))
            }
            _ => Err(Error::lost_scratch_data()),
        }
    }
}

/// A set of keys.
#[derive(Default)]
pub(in crate::exec) struct SeenKeys {
    keys: KeySet,
    spilled: Option<Box<Spilled>>,
}

impl SeenKeys {
    pub(in crate::exec) fn contains(&mut self, key: &[u8]) -> Result<bool> {
        if self.keys.find(key).is_some() {
            return Ok(true);
        }
        self.spilled.as_mut().map_or(Ok(false), |spilled| spilled.contains(key))
    }

    /// Returns whether the key is new.
    pub(in crate::exec) fn insert(&mut self, owner: &Pager, key: &[u8]) -> Result<bool> {
        if self.spilled.is_none()
            && (self.keys.size_bytes() > owner.working_bytes() || key::is_opaque(key))
        {
            self.spilled = Some(Spilled::new(owner)?);
        }
        let Some(spilled) = &mut self.spilled else { return Ok(self.keys.insert(key).1) };
        if self.keys.find(key).is_some() || spilled.contains(key)? {
            return Ok(false);
        }
        spilled.insert(key, 0).map(|()| true)
    }

    pub(in crate::exec) fn clear(&mut self) {
        self.keys.clear();
        self.spilled = None;
    }
}

/// For each key, the numbers of the rows that have it.
#[derive(Default)]
pub(in crate::exec) struct KeyedNumbers {
    keys: KeySet,
    /// For each key in memory, its first and last row; for each row, the next with its key, or 0.
    ends: Vec<(usize, usize)>,
    following: Vec<usize>,
    spilled: Option<Box<Spilled>>,
}

impl KeyedNumbers {
    pub(in crate::exec) fn is_empty(&self) -> bool {
        self.ends.is_empty() && self.spilled.is_none()
    }

    /// The numbers must rise from call to call.
    pub(in crate::exec) fn insert(
        &mut self,
        owner: &Pager,
        key: &[u8],
        number: usize,
    ) -> Result<()> {
        let links_bytes = size_of_val(&self.ends[..]) + number * size_of::<usize>();
        if self.spilled.is_none()
            && (self.keys.size_bytes() + links_bytes > owner.working_bytes() || key::is_opaque(key))
        {
            self.spilled = Some(Spilled::new(owner)?);
        }
        if let Some(spilled) = &mut self.spilled {
            return spilled.insert(key, number);
        }
        self.following.resize(number + 1, 0);
        match self.ends.get_mut(self.keys.insert(key).0) {
            Some((_, last)) => self.following[std::mem::replace(last, number)] = number,
            None => self.ends.push((number, number)),
        }
        Ok(())
    }

    /// The key's first number, or the one that follows its number `after`.
    #[inline]
    pub(in crate::exec) fn next(
        &mut self,
        key: &[u8],
        after: Option<usize>,
    ) -> Result<Option<usize>> {
        let in_memory = match after {
            None => self.keys.find(key).map(|key| self.ends[key].0),
            Some(after) => self.following.get(after).copied().filter(|&next| next != 0),
        };
        match (in_memory, &mut self.spilled) {
            (None, Some(spilled)) => spilled.next(key, after),
            _ => Ok(in_memory),
        }
    }

    pub(in crate::exec) fn clear(&mut self) {
        self.keys.clear();
        self.ends.clear();
        self.following.clear();
        self.spilled = None;
    }
}
