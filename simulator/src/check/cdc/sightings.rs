//! The target's own records, wherever the history shows them.

use std::collections::{BTreeMap, HashMap};

use super::table::COLUMNS;
use super::{Entry, image};
use crate::check::schedule::Schedule;
use crate::value::Value;

/// The records' columns from the type on: by their time, then by their own id.
pub(crate) struct Sightings<'a>(HashMap<i64, BTreeMap<i64, &'a [Value]>>);

impl<'a> Sightings<'a> {
    pub(in crate::check) fn of(schedule: &Schedule<'a>) -> Self {
        let mut sightings = Self(HashMap::new());
        if schedule.logs.is_empty() {
            return sightings;
        }
        for result in schedule.history.records.iter().filter_map(|record| record.rows()) {
            if COLUMNS.iter().any(|columns| result.columns == *columns) {
                result.rows.iter().for_each(|row| sightings.note(row));
            }
        }
        let inspections = schedule.history.inspections.iter();
        let tables = inspections
            .filter_map(|inspection| inspection.by_target.as_ref()?.content.as_ref().ok())
            .flat_map(|content| &content.tables);
        for (_, rows) in tables.filter(|(name, _)| schedule.is_log(name)) {
            rows.iter().for_each(|row| sightings.note(row.get(1..).unwrap_or_default()));
        }
        sightings
    }

    fn note(&mut self, row: &'a [Value]) {
        if let [Value::Integer(id), Value::Integer(time), rest @ ..] = row {
            self.0.entry(*time).or_default().entry(*id).or_insert(rest);
        }
    }

    pub fn any_at(&self, clock: i64) -> bool {
        self.0.contains_key(&clock)
    }

    /// Puts entries in the order in which they were seen, as far as that order is a legal one.
    /// Records that were purged before anyone saw them fill the gaps, which `first_id` places.
    /// Also tells whether any has moved.
    pub(in crate::check) fn arrange(
        &self,
        clock: i64,
        mut entries: Vec<Entry>,
        first_id: impl FnOnce() -> i64,
    ) -> (Vec<Entry>, bool) {
        let Some(seen) = self.0.get(&clock) else { return (entries, false) };
        let is_complete = seen.len() == entries.len();
        let first = seen.keys().next().copied().filter(|_| is_complete).unwrap_or_else(first_id);
        let (mut last, mut has_moved) = (Vec::new(), false);
        for id in (first..first.saturating_add(entries.len() as i64)).rev() {
            let last_row = entries.last().map(|entry| (entry.table.clone(), entry.id.clone()));
            let entry = match seen.get(&id) {
                Some(record) => take_seen(&mut entries, record),
                None => take_unseen(&mut entries, seen.range(..id).map(|(_, record)| *record)),
            };
            let Some(entry) = entry else { break };
            has_moved |= last_row.is_some_and(|(table, id)| table != entry.table || id != entry.id);
            last.push(entry);
        }
        entries.extend(last.into_iter().rev());
        (entries, has_moved)
    }
}

fn is_about(entry: &Entry, record: &[Value]) -> bool {
    matches!(record, [_, table, id, ..] if table.as_str() == Some(&entry.table) && entry.id == *id)
}

/// Takes out the entry that a record stands for, if it may come after all the others.
fn take_seen(entries: &mut Vec<Entry>, record: &[Value]) -> Option<Entry> {
    let at = entries.iter().rposition(|entry| is_about(entry, record))?;
    if !may_come_last(&entries[at..]) || record[0].as_integer() != Some(entries[at].operation) {
        return None;
    }
    let mut entry = entries.remove(at);
    for (image, seen) in entry.images.iter_mut().zip(record.iter().skip(4)) {
        if image != seen && image::are_alike(image, seen) {
            image.clone_from(seen);
        }
    }
    Some(entry)
}

/// Takes out the last entry that may come after all the others, and that no `earlier` record needs.
fn take_unseen<'a>(
    entries: &mut Vec<Entry>,
    earlier: impl Iterator<Item = &'a [Value]> + Clone,
) -> Option<Entry> {
    let is_spare = |&at: &usize| {
        let entry = &entries[at];
        let same_row = |other: &&Entry| other.table == entry.table && other.id == entry.id;
        let needed = earlier.clone().filter(|record| is_about(entry, record)).count();
        may_come_last(&entries[at..])
            && !entries[at + 1..].iter().any(|other| same_row(&other))
            && entries.iter().filter(same_row).count() > needed
    };
    (0..entries.len()).rev().find(is_spare).map(|at| entries.remove(at))
}

/// Whether the first entry may move behind the others. A schema change keeps its place at either end.
fn may_come_last(entries: &[Entry]) -> bool {
    match entries {
        [first, next, ..] if next.follows_previous || first.is_schema_change() => false,
        [_, .., last] => !last.is_schema_change(),
        _ => true,
    }
}
