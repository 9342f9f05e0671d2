//! Checks a new or changed row, and resolves its conflicts.

use super::change::{Cause, compute_entry, entry_fields};
use super::table::{OwnedKey, entry_without_row};
use super::writer::{Flow, Writer};
use crate::catalog::{Column, Index, StrictType, Table};
use crate::exec::Frame;
use crate::plan::Registers;
use crate::plan::write::{Check, Constraints, DoUpdate, Resolution, Row, TableId, UniqueKey};
use crate::sql::ast::Conflict;
use crate::storage::Seek;
use crate::{Error, ErrorCode, Result, Value, ValueRef};

/// A row that is about to be written.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'p> {
    pub table: TableId,
    pub row: &'p Row,
    pub constraints: &'p Constraints,
    /// In an update, the row that it takes the place of.
    pub old: Option<Registers>,
    /// Whether its rowid was just chosen to be free.
    pub has_fresh_rowid: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Write,
    /// As `Write`, but REPLACE set off programs, which may have changed anything.
    WriteAfterPrograms,
    Skip,
}

impl<'w> Writer<'w, '_> {
    pub(super) fn check_row(
        &mut self,
        frame: &mut Frame,
        candidate: Candidate<'w>,
    ) -> Result<Verdict> {
        let mut has_displaced = false;
        for check in &candidate.constraints.checks {
            if self.check(frame, candidate, check, &mut has_displaced)? == Flow::SkipRow {
                return Ok(Verdict::Skip);
            }
        }
        let displace = candidate.constraints.displace.as_ref();
        if !(has_displaced && displace.is_some_and(|delete| delete.reactions.run_programs())) {
            return Ok(Verdict::Write);
        }
        self.check_keys_again(frame, Candidate { has_fresh_rowid: false, ..candidate })?;
        Ok(Verdict::WriteAfterPrograms)
    }

    fn check(
        &mut self,
        frame: &mut Frame,
        candidate: Candidate<'w>,
        check: &Check,
        has_displaced: &mut bool,
    ) -> Result<Flow> {
        let (table, row) = (&*self.tables[candidate.table].layout.table, candidate.row);
        match check {
            Check::Default { register, value } => {
                if frame[*register] == Value::Null {
                    frame.evaluate_into(value, *register, self.context)?;
                }
            }
            Check::NotNull { column, conflict } => {
                if frame[row.slots.get(*column)] == Value::Null {
                    let name = &table.columns[*column].name;
                    return self.refuse(*conflict, || {
                        format!("NOT NULL constraint failed: {}.{name}", table.name)
                    });
                }
            }
            Check::Generated => {
                self.settle_values(frame, candidate.table, row, candidate.constraints)?
            }
            Check::Types => apply_types(table, candidate.constraints, &mut frame[row.slots])?,
            Check::Condition { position, expr, conflict } => {
                if frame.is_false(expr, self.context)? {
                    let label = &table.checks[*position].label;
                    return self.refuse(*conflict, || format!("CHECK constraint failed: {label}"));
                }
            }
            Check::Entry(index) => compute_entry(frame, self.context, &row.entries[*index])?,
            Check::Unique { key, resolution } => {
                if let Some(rival) = self.rival(frame, candidate, *key)? {
                    *has_displaced = true;
                    return self.resolve(frame, candidate, *key, *resolution, rival);
                }
            }
        }
        Ok(Flow::Proceed)
    }

    /// Makes the row what a BEFORE trigger sees. Every type is checked by then.
    pub(super) fn settle_for_triggers(
        &mut self,
        frame: &mut Frame,
        table: TableId,
        row: &Row,
        constraints: &Constraints,
    ) -> Result<()> {
        self.settle_values(frame, table, row, constraints)?;
        let table = &*self.tables[table].layout.table;
        let mut values =
            table.columns.iter().zip(&frame[row.slots]).filter(|it| it.0.generated.is_some());
        values.try_for_each(|(column, value)| check_type(table, column, value))
    }

    /// Applies the affinities, and works out the generated columns.
    fn settle_values(
        &mut self,
        frame: &mut Frame,
        table: TableId,
        row: &Row,
        constraints: &Constraints,
    ) -> Result<()> {
        constraints.generated.iter().for_each(|column| frame[column.register] = Value::Null);
        let table = &*self.tables[table].layout.table;
        // Text can become the real -2⁶³, and that an integer, which is what the row will hold.
        for _ in 0..2 {
            apply_types(table, constraints, &mut frame[row.slots])?;
        }
        for computed in &constraints.generated {
            frame.compute(std::slice::from_ref(computed), self.context)?;
            let column = &table.columns[computed.register.position() - row.slots.get(0).position()];
            // A STORED one's type is checked with the others'.
            if column.is_virtual() {
                check_type(table, column, &frame[computed.register])?;
            }
        }
        Ok(())
    }

    /// The key of another row that has the same value for a unique key.
    fn rival(
        &mut self,
        frame: &Frame,
        candidate: Candidate<'_>,
        key: UniqueKey,
    ) -> Result<Option<OwnedKey>> {
        let (table, pager) = (&mut self.tables[candidate.table], &mut *self.context.pager);
        let found = match key {
            UniqueKey::Rowid => {
                let row = &frame[candidate.row.slots];
                if candidate.has_fresh_rowid || !table.seek_key_of(pager, row)? {
                    return Ok(None);
                }
                table.current_key()?
            }
            UniqueKey::Index(index) if self.backlog.has(index) => return Ok(None),
            UniqueKey::Index(index) => {
                let Some(fields) = entry_fields(frame, &candidate.row.entries[index]) else {
                    return Ok(None);
                };
                let key = &fields[..table.layout.table.indexes[index].key_length];
                if key.contains(&ValueRef::Null)
                    || !table.indexes[index].seek(pager, key, Seek::Equal)?
                {
                    return Ok(None);
                }
                table.locate(index)?
            }
        };
        let is_itself = candidate.old.is_some_and(|old| table.is_key_of(&found, &frame[old]));
        Ok((!is_itself).then_some(found))
    }

    fn resolve(
        &mut self,
        frame: &mut Frame,
        candidate: Candidate<'w>,
        key: UniqueKey,
        resolution: Resolution,
        rival: OwnedKey,
    ) -> Result<Flow> {
        let (table, constraints) = (&self.tables[candidate.table], candidate.constraints);
        match resolution {
            Resolution::Refuse(conflict) => self.refuse_duplicate(candidate.table, key, conflict),
            Resolution::Update(clause) => {
                let upsert = &constraints.upserts[clause];
                table.set_key(rival, &mut frame[upsert.update.stored.slots]);
                self.do_update(frame, upsert).map(|()| Flow::SkipRow)
            }
            Resolution::Displace => {
                let delete =
                    constraints.displace.as_ref().expect("REPLACE is planned with its delete");
                table.set_key(rival, &mut frame[delete.stored.slots]);
                // SQLite forbids the triggers of a row that an UPDATE displaces to write its table.
                let has_triggers =
                    !(delete.reactions.before.is_empty() && delete.reactions.after.is_empty());
                let pins = self.pinned.len();
                if has_triggers && candidate.old.is_some() && key != UniqueKey::Rowid {
                    self.pinned.push((candidate.table, self.depth()));
                }
                let outcome = self.delete_row(frame, delete, Cause::Displacement);
                self.pinned.truncate(pins);
                outcome.map(|()| Flow::Proceed)
            }
        }
    }

    fn do_update(&mut self, frame: &mut Frame, upsert: &'w DoUpdate) -> Result<()> {
        let update = &upsert.update;
        if !self.load(frame, update.table, &update.stored)? {
            return Err(entry_without_row());
        }
        if let Some(filter) = &upsert.filter
            && !frame.is_true(filter, self.context)?
        {
            return Ok(());
        }
        self.update_row(frame, update, Cause::Upsert)
    }

    /// A conflict that is left, or that the programs of a displaced row have made, is final.
    fn check_keys_again(&mut self, frame: &Frame, candidate: Candidate<'_>) -> Result<()> {
        let indexes = candidate.constraints.checks.iter().filter_map(|check| match check {
            Check::Unique { key: key @ UniqueKey::Index(_), .. } => Some(*key),
            _ => None,
        });
        let has_rowid = self.tables[candidate.table].layout.clustered.is_none();
        for key in has_rowid.then_some(UniqueKey::Rowid).into_iter().chain(indexes) {
            if self.rival(frame, candidate, key)?.is_some() {
                self.refuse_duplicate(candidate.table, key, Conflict::Abort)?;
            }
        }
        Ok(())
    }

    fn refuse_duplicate(
        &mut self,
        table: TableId,
        key: UniqueKey,
        conflict: Conflict,
    ) -> Result<Flow> {
        let table = &*self.tables[table].layout.table;
        self.refuse(conflict, || match key {
            UniqueKey::Index(index) => duplicate_message(table, &table.indexes[index]),
            UniqueKey::Rowid => {
                let name = table.rowid_alias.map_or("rowid", |alias| &table.columns[alias].name);
                format!("UNIQUE constraint failed: {}.{name}", table.name)
            }
        })
    }
}

pub(super) fn duplicate_message(table: &Table, index: &Index) -> String {
    let columns = index.key().iter().map(|field| {
        field.column().map(|column| format!("{}.{}", table.name, table.columns[column].name))
    });
    match columns.collect::<Option<Vec<_>>>() {
        Some(columns) => format!("UNIQUE constraint failed: {}", columns.join(", ")),
        None => format!("UNIQUE constraint failed: index '{}'", index.name.replace('\'', "''")),
    }
}

/// Applies the columns' affinities, and checks the types of a STRICT table.
fn apply_types(table: &Table, constraints: &Constraints, row: &mut [Value]) -> Result<()> {
    for &position in &constraints.typed_columns {
        let (column, value) = (&table.columns[position], &mut row[position]);
        column.affinity.apply(value);
        check_type(table, column, value)?;
    }
    Ok(())
}

#[inline]
fn check_type(table: &Table, column: &Column, value: &Value) -> Result<()> {
    match column.strict_type {
        Some(declared) if !has_type(value, declared) => {
            Err(wrong_type(table, column, declared, value))
        }
        _ => Ok(()),
    }
}

fn has_type(value: &Value, declared: StrictType) -> bool {
    matches!(
        (value, declared),
        (Value::Null, _)
            | (_, StrictType::Any)
            | (Value::Integer(_), StrictType::Int | StrictType::Integer)
            | (Value::Real(_), StrictType::Real)
            | (Value::Text(_), StrictType::Text)
            | (Value::Blob(_), StrictType::Blob)
    )
}

#[cold]
fn wrong_type(table: &Table, column: &Column, declared: StrictType, value: &Value) -> Error {
    let found = match value {
        Value::Integer(_) => "INT".to_owned(),
        other => other.as_ref().type_name().to_uppercase(),
    };
    let (declared, table, column) = (declared.name(), &table.name, &column.name);
    let message = format!("cannot store {found} value in {declared} column {table}.{column}");
    Error::new(ErrorCode::Constraint, message)
}
