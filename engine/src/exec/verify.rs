//! Checking a table's rows against its constraints and its indexes.
//!
//! Each row's entry is worked out afresh here, sharing no code with the writer that made it, and is
//! looked up in each index. Rows differ in their rowid or primary key, so they find different
//! entries. If the index has no more entries than were found, it holds exactly the table.

use std::sync::Arc;

use super::{Context, Frame};
use crate::catalog::{Column, Index, IndexSource, StrictType, Table};
use crate::plan::node::Computed;
use crate::plan::{Binder, Expr, Place, Registers};
use crate::storage::record::Fields;
use crate::storage::{IndexCursor, Seek, TableCursor};
use crate::value::{Affinity, Collation, compare};
use crate::{Result, Value, ValueRef};

pub(super) const DEFAULT_LIMIT: usize = 100;

/// What is wrong, up to a limit.
pub(super) struct Findings {
    pub(super) texts: Vec<String>,
    pub(super) limit: usize,
}

impl Findings {
    pub(super) fn add(&mut self, text: String) {
        if !self.is_full() {
            self.texts.push(text);
        }
    }

    fn is_full(&self) -> bool {
        self.texts.len() >= self.limit
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    /// Counts the entries of an index, but doesn't look them up.
    Quick,
    Full,
}

/// What `quick_check` finds wrong with the rows of one table.
pub(super) fn row_faults(context: &mut Context<'_>, table: &Arc<Table>) -> Result<Vec<String>> {
    let mut findings = Findings { texts: Vec::new(), limit: DEFAULT_LIMIT };
    check(context, table, Depth::Quick, &mut findings)?;
    Ok(findings.texts)
}

pub(super) fn check(
    context: &mut Context<'_>,
    table: &Arc<Table>,
    depth: Depth,
    findings: &mut Findings,
) -> Result<()> {
    let mut checker = Checker::new(context, table, depth)?;
    if let Some(key) = table.primary_key().filter(|key| key.is_table) {
        let mut cursor = IndexCursor::new(key.root, Arc::clone(&key.order));
        let mut on_row = cursor.first(context.pager)?;
        while on_row && !findings.is_full() {
            checker.load(cursor.record(), Value::Null)?;
            checker.check_row(context, findings)?;
            on_row = cursor.next(context.pager)?;
        }
    } else {
        let mut cursor = TableCursor::new(table.root);
        let mut on_row = cursor.first(context.pager)?;
        while on_row && !findings.is_full() {
            let rowid = Value::Integer(cursor.rowid());
            checker.load(cursor.record(context.pager)?, rowid)?;
            checker.check_row(context, findings)?;
            on_row = cursor.next(context.pager)?;
        }
    }
    for probe in &checker.probes {
        if context.pager.count_entries(probe.index.root)? != probe.expected_count {
            findings.add(format!("wrong # of entries in index {}", probe.index.name));
        }
    }
    Ok(())
}

struct Checker<'a> {
    table: &'a Table,
    depth: Depth,
    frame: Frame,
    /// The row's columns, and then its rowid.
    row: Registers,
    /// The table's column for each field of a record.
    record_columns: Vec<usize>,
    /// Those that there is something to check of. Another may fail, and the table is sound all the same.
    virtual_columns: Vec<Computed>,
    row_number: u64,
    checks: Vec<Expr>,
    probes: Vec<Probe<'a>>,
}

/// Finds rows in one index.
struct Probe<'a> {
    index: &'a Index,
    fields: Vec<Expr>,
    filter: Option<Expr>,
    cursor: IndexCursor,
    expected_count: u64,
}

impl<'a> Checker<'a> {
    /// Leaves out a CHECK or an index that calls a function which the connection lacks.
    fn new(context: &Context<'_>, table: &'a Arc<Table>, depth: Depth) -> Result<Self> {
        let (mut binder, row) = Binder::of_row(context.environment(context.schema), table);
        binder.place = Place::Check;
        let checks = table.checks.iter().filter_map(|check| binder.expression(&check.expr).ok());
        let checks: Vec<_> = checks.collect();
        let indexes = table.indexes.iter().filter(|index| !index.is_table);
        let probes =
            Vec::from_iter(indexes.filter_map(|index| Probe::new(&mut binder, row, index).ok()));
        let mut record_columns: Vec<usize> =
            (0..table.columns.len()).filter(|&it| !table.columns[it].is_virtual()).collect();
        if let Some(key) = table.primary_key().filter(|key| key.is_table) {
            record_columns = key.columns.iter().filter_map(|field| field.column()).collect();
        }
        let frame = Frame::new(binder.frame_size());
        let columns = table.columns.iter().zip(row.iter());
        let mut read = Vec::from_iter(columns.filter(|it| may_misfit(it.0)).map(|it| it.1));
        let indexed = probes.iter().flat_map(|probe| probe.fields.iter().chain(&probe.filter));
        indexed.chain(&checks).for_each(|expr| expr.for_each_register(&mut |it| read.push(it)));
        let virtual_columns =
            Computed::needed_for(read, &binder.generated_columns(table, row, false)?);
        Ok(Self {
            table,
            depth,
            frame,
            row,
            record_columns,
            virtual_columns,
            row_number: 0,
            checks,
            probes,
        })
    }

    fn load(&mut self, record: &[u8], rowid: Value) -> Result<()> {
        let values = &mut self.frame[self.row];
        let mut fields = Fields::new(record)?;
        for &position in &self.record_columns {
            let column = &self.table.columns[position];
            values[position].assign(match fields.next().transpose()? {
                Some(ValueRef::Integer(whole)) if column.affinity == Affinity::Real => {
                    ValueRef::Real(whole as f64)
                }
                Some(stored) => stored,
                None => column.missing_value.as_ref(),
            });
        }
        fields.finish()?;
        if let Some(alias) = self.table.rowid_alias {
            values[alias] = rowid.clone();
        }
        values[self.table.columns.len()] = rowid;
        self.row_number += 1;
        Ok(())
    }

    fn check_row(&mut self, context: &mut Context<'_>, findings: &mut Findings) -> Result<()> {
        self.frame.compute(&self.virtual_columns, context)?;
        context.check_interrupt()?;
        let table = &self.table.name;
        for (column, value) in self.table.columns.iter().zip(&self.frame[self.row]) {
            if let Some(fault) = misfit(column, value.as_ref()) {
                findings.add(format!("{fault} value in {table}.{}", column.name));
            }
        }
        for check in &self.checks {
            if self.frame.is_false(check, context)? {
                findings.add(format!("CHECK constraint failed in {table}"));
                break;
            }
        }
        for probe in &mut self.probes {
            if let Some(filter) = &probe.filter
                && !self.frame.is_true(filter, context)?
            {
                continue;
            }
            probe.expected_count += 1;
            if self.depth == Depth::Full {
                let entry = probe.fields.iter().map(|field| self.frame.evaluate(field, context));
                let entry = entry.collect::<Result<Vec<_>>>()?;
                if let Some(fault) = probe.look_up(context, &entry, self.row_number)? {
                    findings.add(fault);
                }
            }
        }
        Ok(())
    }
}

impl<'a> Probe<'a> {
    fn new(binder: &mut Binder<'_>, row: Registers, index: &'a Index) -> Result<Self> {
        binder.place = Place::PartialIndex;
        let filter = index.filter.as_ref().map(|filter| binder.expression(filter)).transpose()?;
        binder.place = Place::IndexExpression;
        let fields = index.columns.iter().map(|field| match &field.source {
            IndexSource::Column(position) => Ok(Expr::Register(row.get(*position))),
            IndexSource::Rowid => Ok(Expr::Register(row.get(row.len() - 1))),
            IndexSource::Expr(expr) => binder.expression(expr),
        });
        let fields = fields.collect::<Result<_>>()?;
        let cursor = IndexCursor::new(index.root, Arc::clone(&index.order));
        Ok(Self { index, fields, filter, cursor, expected_count: 0 })
    }

    /// What is wrong with the index's copy of `entry`, if anything.
    fn look_up(
        &mut self,
        context: &mut Context<'_>,
        entry: &[Value],
        row: u64,
    ) -> Result<Option<String>> {
        let (index, name) = (self.index, &self.index.name);
        let entry: Vec<ValueRef<'_>> = entry.iter().map(Value::as_ref).collect();
        if !self.cursor.seek(context.pager, &entry, Seek::Equal)? {
            return Ok(Some(format!("row {row} missing from index {name}")));
        }
        // The seek is blind to what a collation ignores.
        let mut stored = Fields::new(self.cursor.record())?;
        for &expected in &entry {
            let found = stored.next().transpose()?;
            if found.is_none_or(|found| compare(found, expected, Collation::Binary).is_ne()) {
                return Ok(Some(format!("row {row} values differ from index {name}")));
            }
        }
        stored.finish()?;
        let key = &entry[..index.key_length];
        let is_repeated = index.unique
            && !key.iter().any(|value| value.is_null())
            && self.cursor.next(context.pager)?
            && index.order.compare_with_key(self.cursor.record(), key)?.is_eq();
        Ok(is_repeated.then(|| format!("non-unique entry in index {name}")))
    }
}

fn may_misfit(column: &Column) -> bool {
    let is_typed =
        column.strict_type.map_or(column.affinity != Affinity::Blob, |it| it != StrictType::Any);
    is_typed || column.not_null.is_some()
}

/// SQLite's word for a value that its column could never have been given.
fn misfit(column: &Column, value: ValueRef<'_>) -> Option<String> {
    use StrictType::{Any, Blob, Int, Integer, Real, Text};
    let word = match (column.strict_type, value) {
        (_, ValueRef::Null) => column.not_null.map(|_| "NULL"),
        (Some(Any), _)
        | (Some(Int | Integer), ValueRef::Integer(_))
        | (Some(Real), ValueRef::Real(_))
        | (Some(Text), ValueRef::Text(_))
        | (Some(Blob), ValueRef::Blob(_)) => None,
        (Some(declared), _) => return Some(format!("non-{}", declared.name())),
        (None, ValueRef::Integer(_) | ValueRef::Real(_)) => {
            (column.affinity == Affinity::Text).then_some("NUMERIC")
        }
        (None, ValueRef::Text(_)) if column.affinity.is_numeric() => {
            (!matches!(value.with_numeric_affinity(), ValueRef::Text(_))).then_some("TEXT")
        }
        (None, _) => None,
    };
    word.map(String::from)
}
