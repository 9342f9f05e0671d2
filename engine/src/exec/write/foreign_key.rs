//! Foreign keys, enforced as SQLite does it: by counting.
//!
//! A child without a parent adds one to a count, whether it is the child that came or the parent
//! that went. Removing such a child, or supplying its parent, takes one off. The count of immediate
//! keys must be zero when the statement ends, and that of deferred keys when the transaction does.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use smallvec::SmallVec;

use super::table::{Cursors, Key, OpenTable, entry_without_row};
use super::writer::Writer;
use crate::catalog::Table;
use crate::exec::state::foreign_key_failed;
use crate::exec::{Context, Frame};
use crate::io::Io;
use crate::plan::write::{
    Action, ChildAccess, ChildScan, Effect, ForeignKeyChecks, Images, KeyPair, ParentKey,
    ParentLookup, TableId, VirtualKeys, plan_foreign_key_check,
};
use crate::storage::record::{Fields, KeyOrder};
use crate::storage::{IndexCursor, Pager, Seek};
use crate::value::{Affinity, compare};
use crate::{Error, Result, Value, ValueRef};

/// What is done with the key of each child.
type Visit<'v> = &'v mut dyn FnMut(&dyn Io, &[Value]) -> Result<()>;

impl Writer<'_, '_> {
    /// Adjusts the counts for a change to a row of `table` that is about to be made.
    pub(super) fn count_violations(
        &mut self,
        frame: &Frame,
        table: TableId,
        checks: &ForeignKeyChecks,
        row: Images,
    ) -> Result<()> {
        if checks.is_empty() {
            return Ok(());
        }
        let (old, new) = (row.old.map(|old| &frame[old]), row.new.map(|new| &frame[new]));
        if let Some(old) = old {
            for lookup in &checks.parents {
                if self.has_violations(lookup.deferred)
                    && !has_parent(&mut self.tables, self.context.pager, lookup, old, None)?
                {
                    self.add_violations(lookup.deferred, -1);
                }
            }
            for scan in &checks.children {
                let orphans = self.count_children(scan, old, Some(old))?;
                self.add_violations(scan.deferred, orphans);
            }
        }
        let Some(new) = new else { return Ok(()) };
        for lookup in &checks.parents {
            let is_own_table =
                matches!(lookup.key, ParentKey::Rowid(id) | ParentKey::Index(id, _) if id == table);
            let is_own_parent = is_own_table
                && lookup
                    .pairs
                    .iter()
                    .all(|pair| refers_to(pair, new[pair.child_slot].as_ref(), new));
            let replaced = old.filter(|_| is_own_table);
            if !is_own_parent
                && !has_parent(&mut self.tables, self.context.pager, lookup, new, replaced)?
            {
                if checks.fails_at_once && !lookup.deferred {
                    return Err(foreign_key_failed());
                }
                self.add_violations(lookup.deferred, 1);
            }
        }
        for scan in &checks.children {
            if self.has_violations(scan.deferred) {
                let adopted = self.count_children(scan, new, old)?;
                self.add_violations(scan.deferred, -adopted);
            }
        }
        Ok(())
    }

    fn has_violations(&self, deferred: bool) -> bool {
        let counts = self.context.write.deferred;
        counts.by_pragma != 0 || if deferred { counts.declared != 0 } else { self.violations != 0 }
    }

    fn add_violations(&mut self, deferred: bool, count: i64) {
        let state = &mut *self.context.write;
        if deferred {
            state.deferred.declared += count;
        } else if state.settings.defer_foreign_keys {
            state.deferred.by_pragma += count;
        } else {
            self.violations += count;
        }
    }

    pub(super) fn run_action(&mut self, frame: &Frame, action: &Action, row: Images) -> Result<()> {
        let Some(old) = row.old.map(|old| &frame[old]) else { return Ok(()) };
        let keeps_key = |new: &[Value]| {
            action.children.pairs.iter().all(|pair| {
                compare(
                    old[pair.parent_slot].as_ref(),
                    new[pair.parent_slot].as_ref(),
                    pair.collation,
                )
                .is_eq()
            })
        };
        if row.new.is_some_and(|new| keeps_key(&frame[new])) {
            return Ok(());
        }
        match action.effect {
            Effect::Run(program) => self.call(program, frame, row).map(drop),
            Effect::Restrict => self
                .for_each_child(&action.children, old, None, &mut |_, _| Err(foreign_key_failed())),
        }
    }

    fn count_children(
        &mut self,
        scan: &ChildScan,
        parent: &[Value],
        except: Option<&[Value]>,
    ) -> Result<i64> {
        let mut count = 0;
        self.for_each_child(scan, parent, except, &mut |_, _| {
            count += 1;
            Ok(())
        })?;
        Ok(count)
    }

    /// Visits the children of `parent`. `except` is a row of the parent's table that doesn't count.
    pub(super) fn for_each_child(
        &mut self,
        scan: &ChildScan,
        parent: &[Value],
        except: Option<&[Value]>,
        visit: Visit<'_>,
    ) -> Result<()> {
        let wanted: Key<'_> =
            scan.pairs.iter().map(|pair| parent[pair.parent_slot].as_ref()).collect();
        if wanted.contains(&ValueRef::Null) {
            return Ok(());
        }
        let (table, except) =
            (&mut self.tables[scan.child], except.filter(|_| scan.refers_to_itself));
        let mut is_first = true;
        while next_candidate(
            table,
            self.context.pager,
            scan.access,
            &wanted,
            std::mem::take(&mut is_first),
        )? {
            self.context.check_interrupt()?;
            if is_child(table, self.context, scan, parent)? {
                let key = match scan.access {
                    ChildAccess::Index { index, .. } => table.locate(index)?,
                    ChildAccess::AllRows | ChildAccess::Rowid => table.current_key()?,
                };
                if !except.is_some_and(|except| table.is_key_of(&key, except)) {
                    visit(self.context.scratch_io(), &key)?;
                }
            }
        }
        Ok(())
    }
}

/// Moves to the next row or index entry that has those of the `wanted` values that are sought by.
fn next_candidate(
    table: &mut OpenTable<'_>,
    pager: &mut Pager,
    access: ChildAccess,
    wanted: &[ValueRef<'_>],
    is_first: bool,
) -> Result<bool> {
    match access {
        ChildAccess::AllRows => table.advance(pager, is_first),
        ChildAccess::Rowid => match wanted[0].to_exact_integer() {
            Some(rowid) if is_first => table.rows.seek(pager, rowid, Seek::Equal),
            _ => Ok(false),
        },
        ChildAccess::Index { index, length, skips_first } => {
            let (cursor, key) = (&mut table.indexes[index], &wanted[..length]);
            let order = &table.layout.table.indexes[index].order;
            match (skips_first, is_first) {
                (false, true) => cursor.seek(pager, key, Seek::Equal),
                (false, false) => {
                    Ok(cursor.next(pager)? && order.compare_with_key(cursor.record(), key)?.is_eq())
                }
                (true, true) => Ok(cursor.first(pager)? && skip_to(key, cursor, order, pager)?),
                (true, false) => Ok(cursor.next(pager)? && skip_to(key, cursor, order, pager)?),
            }
        }
    }
}

/// Moves on to an entry that has `wanted` after its first field, unless the current one has.
fn skip_to(
    wanted: &[ValueRef<'_>],
    cursor: &mut IndexCursor,
    order: &KeyOrder,
    pager: &mut Pager,
) -> Result<bool> {
    loop {
        let entry = cursor.record().to_vec();
        let first = Fields::new(&entry)?.next().transpose()?.unwrap_or(ValueRef::Null);
        let key: Key<'_> = [first].into_iter().chain(wanted.iter().copied()).collect();
        let (key, seek, least) = match order.compare_with_key(&entry, &key)? {
            Ordering::Equal => return Ok(true),
            Ordering::Less => (&key[..], Seek::AtOrAfter, Ordering::Equal),
            Ordering::Greater => (&key[..1], Seek::After, Ordering::Greater),
        };
        if !cursor.seek(pager, key, seek)? {
            return Ok(false);
        } else if order.compare_with_key(cursor.record(), key)? < least {
            return Err(Error::corrupt("an index is out of order"));
        }
    }
}

/// Compares the candidate's columns that the search didn't go by.
fn is_child(
    table: &mut OpenTable<'_>,
    context: &mut Context<'_>,
    scan: &ChildScan,
    parent: &[Value],
) -> Result<bool> {
    let mut unchecked = &scan.pairs[..];
    if let ChildAccess::Index { index, length, .. } = scan.access {
        unchecked = unchecked.get(length..).unwrap_or_default();
        if !unchecked.is_empty() && table.layout.clustered != Some(index) {
            let key = table.locate(index)?;
            if !table.seek(context.pager, &key.iter().map(Value::as_ref).collect::<Key<'_>>())? {
                return Err(entry_without_row());
            }
        }
    }
    if let Some(keys) = scan.virtual_keys.as_ref().filter(|_| !unchecked.is_empty()) {
        let row = with_virtual_keys(table, context, keys)?;
        return Ok(unchecked.iter().all(|it| refers_to(it, row[it.child_slot].as_ref(), parent)));
    }
    for pair in unchecked {
        if !refers_to(pair, table.slot(context.pager, pair.child_slot)?, parent) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The slots of the current row, with those of its VIRTUAL columns that are in a foreign key.
fn with_virtual_keys(
    table: &mut OpenTable<'_>,
    context: &mut Context<'_>,
    keys: &VirtualKeys,
) -> Result<Vec<Value>> {
    let mut frame = Frame::new(keys.frame_size);
    table.set_key(table.current_key()?, &mut frame[keys.slots]);
    table.load(context.pager, &mut frame[keys.slots])?;
    frame.compute(&keys.columns, context)?;
    Ok(frame[keys.slots].to_vec())
}

/// Whether a child's value equals the parent's, in one column of the key.
fn refers_to(pair: &KeyPair, child: ValueRef<'_>, parent: &[Value]) -> bool {
    let is_equal =
        |child| compare(child, parent[pair.parent_slot].as_ref(), pair.collation).is_eq();
    match (pair.affinity, child) {
        (_, ValueRef::Null) => false,
        (Affinity::Numeric, _) => is_equal(child.with_numeric_affinity()),
        (Affinity::Text, ValueRef::Integer(_) | ValueRef::Real(_)) => {
            is_equal(child.cast(Affinity::Text).as_ref())
        }
        _ => is_equal(child),
    }
}

/// Whether the child needs no parent or has one, not counting the row `except`.
fn has_parent(
    tables: &mut [OpenTable<'_>],
    pager: &mut Pager,
    lookup: &ParentLookup,
    child: &[Value],
    except: Option<&[Value]>,
) -> Result<bool> {
    if lookup.pairs.iter().any(|pair| child[pair.child_slot] == Value::Null) {
        return Ok(true);
    }
    let (table, index) = match lookup.key {
        ParentKey::Missing => return Ok(false),
        ParentKey::Index(table, index) => (&mut tables[table], index),
        ParentKey::Rowid(table) => {
            let Some(rowid) = child[lookup.pairs[0].child_slot].as_ref().to_exact_integer() else {
                return Ok(false);
            };
            let table = &mut tables[table];
            let is_excepted =
                except.is_some_and(|except| table.is_key_of(&[Value::Integer(rowid)], except));
            return Ok(!is_excepted && table.rows.seek(pager, rowid, Seek::Equal)?);
        }
    };
    let values: SmallVec<[_; 2]> =
        lookup.pairs.iter().map(|pair| converted(pair, &child[pair.child_slot])).collect();
    let key: Key<'_> = values.iter().map(|value| Value::as_ref(value)).collect();
    if !table.indexes[index].seek(pager, &key, Seek::Equal)? {
        return Ok(false);
    }
    match except {
        Some(except) => Ok(!table.is_key_of(&table.locate(index)?, except)),
        None => Ok(true),
    }
}

/// A child's value as the parent's column would hold it.
fn converted<'v>(pair: &KeyPair, value: &'v Value) -> Cow<'v, Value> {
    match (pair.affinity, value) {
        (Affinity::Numeric, Value::Text(_))
        | (Affinity::Text, Value::Integer(_) | Value::Real(_)) => {
            let mut value = value.clone();
            pair.affinity.apply(&mut value);
            Cow::Owned(value)
        }
        _ => Cow::Borrowed(value),
    }
}

/// The rows of `PRAGMA foreign_key_check` for one table: its name, the rowid of a row without a
/// parent, the parent's name and the key's number.
pub(crate) fn foreign_key_check(
    context: &mut Context<'_>,
    table: &Arc<Table>,
) -> Result<Vec<Vec<Value>>> {
    let mut orphans = Vec::new();
    let (layouts, lookups) = plan_foreign_key_check(context.environment(context.schema), table)?;
    let virtual_keys = VirtualKeys::plan(context.environment(context.schema), table)?;
    let (mut cursors, mut own_cursors) = (Vec::new(), Cursors::new(&layouts[0]));
    let mut parents = OpenTable::all(&layouts, &mut cursors);
    let mut children = OpenTable::new(&layouts[0], &mut own_cursors);
    let mut row = vec![Value::Null; table.columns.len() + 1];
    let mut is_first = true;
    while children.advance(context.pager, std::mem::take(&mut is_first))? {
        context.check_interrupt()?;
        if let Some(keys) = &virtual_keys {
            row = with_virtual_keys(&mut children, context, keys)?;
        }
        for (number, (lookup, key)) in
            (0..).zip(lookups.iter().zip(table.foreign_keys.iter().rev()))
        {
            for pair in lookup.pairs.iter().filter(|_| virtual_keys.is_none()) {
                row[pair.child_slot].assign(children.slot(context.pager, pair.child_slot)?);
            }
            if !has_parent(&mut parents, context.pager, lookup, &row, None)? {
                let rowid = children.slot(context.pager, table.columns.len())?.into();
                let text = |name: &str| Value::Text(name.into());
                orphans.push(vec![
                    text(&table.name),
                    rowid,
                    text(&key.parent),
                    Value::Integer(number),
                ]);
            }
        }
    }
    Ok(orphans)
}
