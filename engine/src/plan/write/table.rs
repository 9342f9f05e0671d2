//! How a table's rows and index entries map to registers.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::Result;
use crate::catalog::{Index, IndexSource, ROWID_NAMES, Table};
use crate::plan::node::Computed;
use crate::plan::{
    Binder, Environment, Expr, FrameSize, NamedRow, Place, Register, Registers, RowRole, RowShape,
};
use crate::sql::ast;
use crate::storage::KeyOrder;
use crate::storage::record::KeyColumn;

/// A place in [`super::WritePlan::tables`].
pub(crate) type TableId = usize;

type Places = SmallVec<[usize; 2]>;

/// Where a table keeps what finds a row.
#[derive(Debug)]
pub(crate) struct Layout {
    pub table: Arc<Table>,
    /// The slots of the rowid, or of a WITHOUT ROWID table's primary key.
    pub key: Places,
    /// Which of the indexes is a WITHOUT ROWID table itself.
    pub clustered: Option<usize>,
    /// For each index, the fields of its entries that hold `key`.
    pub locators: SmallVec<[Places; 2]>,
}

impl Layout {
    pub(crate) fn new(table: &Arc<Table>) -> Self {
        let clustered = table.indexes.iter().position(|index| index.is_table);
        let key: Places = match clustered {
            Some(index) => {
                table.indexes[index].key().iter().filter_map(|field| field.column()).collect()
            }
            None => smallvec![table.columns.len()],
        };
        let locator = |index: &Arc<Index>| match clustered {
            Some(_) => key.iter().filter_map(|&column| index.field_of(column)).collect(),
            None => smallvec![index.columns.len() - 1],
        };
        let locators = table.indexes.iter().map(locator).collect();
        Self { table: table.clone(), key, clustered, locators }
    }

    pub(crate) fn rowid_slot(&self) -> usize {
        self.table.columns.len()
    }

    /// The order of the table's rows, by `key`.
    pub(crate) fn key_order(&self) -> Arc<KeyOrder> {
        match self.clustered {
            Some(index) => self.table.indexes[index].order.clone(),
            None => Arc::new(KeyOrder { columns: vec![KeyColumn::default()] }),
        }
    }

    pub(super) fn key_registers(&self, row: Registers) -> Vec<Register> {
        self.key.iter().map(|&slot| row.get(slot)).collect()
    }
}

/// The slot that holds a column's value.
pub(super) fn slot_of(table: &Table, column: usize) -> usize {
    if table.rowid_alias == Some(column) { table.columns.len() } else { column }
}

/// The slot that a name in a column list or a SET stands for.
pub(super) fn slot_named(shape: RowShape<'_>, name: &str) -> Option<usize> {
    let RowShape::Table(table) = shape else {
        // A view takes a value for the rowid, which no trigger can read.
        let is_rowid = ROWID_NAMES.iter().any(|rowid| rowid.eq_ignore_ascii_case(name));
        return shape.position(name).or(is_rowid.then_some(shape.width()));
    };
    match table.column_position(name) {
        Some(column) => Some(slot_of(table, column)),
        None => table.is_rowid_name(name).then_some(table.columns.len()),
    }
}

/// A row in registers, and the entry that it has in each of its table's indexes.
#[derive(Debug)]
pub(crate) struct Row {
    pub slots: Registers,
    pub entries: Vec<Entry>,
    /// The VIRTUAL columns that are worked out when the row is loaded.
    pub virtual_columns: Vec<Computed>,
}

impl Row {
    /// The VIRTUAL columns that an index or one of `readers` needs. A row for which another fails
    /// can still be mended or deleted.
    pub(crate) fn needed_virtual_columns<'e>(
        &self,
        readers: impl IntoIterator<Item = &'e Expr>,
    ) -> Vec<Computed> {
        if self.virtual_columns.is_empty() {
            return Vec::new();
        }
        let mut read = Vec::new();
        readers.into_iter().for_each(|expr| expr.for_each_register(&mut |it| read.push(it)));
        self.entries
            .iter()
            .for_each(|it| it.for_each_input(it.fields.len(), &mut |it| read.push(it)));
        Computed::needed_for(read, &self.virtual_columns)
    }
}

/// How to work out the VIRTUAL columns that a table's foreign keys have, in a frame of their own.
#[derive(Debug)]
pub(crate) struct VirtualKeys {
    pub slots: Registers,
    pub columns: Vec<Computed>,
    pub frame_size: FrameSize,
}

impl VirtualKeys {
    /// `None` if they have none.
    pub(crate) fn plan(environment: Environment<'_>, table: &Arc<Table>) -> Result<Option<Self>> {
        let keys = table.foreign_keys.iter().flat_map(|key| &key.columns);
        let wanted = Vec::from_iter(keys.filter(|&&column| table.columns[column].is_virtual()));
        if wanted.is_empty() {
            return Ok(None);
        }
        let mut binder = Binder::new(environment);
        let slots = binder.allocate(table.columns.len() + 1);
        let virtual_columns = binder.generated_columns(table, slots, false)?;
        let readers = Vec::from_iter(wanted.iter().map(|&&it| Expr::Register(slots.get(it))));
        let row = Row { slots, entries: Vec::new(), virtual_columns };
        let columns = row.needed_virtual_columns(&readers);
        Ok(Some(Self { slots, columns, frame_size: binder.frame_size() }))
    }
}

#[derive(Debug)]
pub(crate) struct Entry {
    /// A partial index's condition, and the register that is NULL if the row doesn't meet it.
    pub filter: Option<(Register, Expr)>,
    /// The fields that are expressions.
    pub computed: Vec<(Register, Expr)>,
    pub fields: SmallVec<[Register; 4]>,
}

impl Entry {
    /// Visits the registers that decide whether there is an entry, and its first `length` fields.
    pub(crate) fn for_each_input(&self, length: usize, visit: &mut dyn FnMut(Register)) {
        for (_, expr) in self.filter.iter().chain(&self.computed) {
            expr.for_each_register(&mut |register| visit(register));
        }
        self.fields[..length].iter().for_each(|&field| visit(field));
    }
}

pub(super) fn plan_row(
    binder: &mut Binder<'_>,
    table: &Arc<Table>,
    slots: Registers,
) -> Result<Row> {
    let mut entries = Vec::with_capacity(table.indexes.len());
    for index in &table.indexes {
        entries.push(plan_entry(binder, table, index, slots)?);
    }
    Ok(Row { slots, entries, virtual_columns: binder.generated_columns(table, slots, false)? })
}

/// Plans the entry that the row in `slots` has in `index`.
pub(crate) fn plan_entry(
    binder: &mut Binder<'_>,
    table: &Arc<Table>,
    index: &Index,
    slots: Registers,
) -> Result<Entry> {
    let mut bind = |place, expr| -> Result<(Register, Expr)> {
        let bound = bind_for_row(binder, table, slots, place, expr)?;
        Ok((binder.allocate(1).get(0), bound))
    };
    let filter = index.filter.as_ref().map(|expr| bind(Place::PartialIndex, expr)).transpose()?;
    let mut entry = Entry { filter, computed: Vec::new(), fields: SmallVec::new() };
    for field in &index.columns {
        entry.fields.push(match &field.source {
            IndexSource::Column(column) => slots.get(slot_of(table, *column)),
            IndexSource::Rowid => slots.get(table.columns.len()),
            IndexSource::Expr(expr) => {
                let (register, bound) = bind(Place::IndexExpression, expr)?;
                entry.computed.push((register, bound));
                register
            }
        });
    }
    Ok(entry)
}

/// Binds an expression from a table's definition to the row in `slots`.
pub(super) fn bind_for_row(
    binder: &mut Binder<'_>,
    table: &Arc<Table>,
    slots: Registers,
    place: Place,
    expr: &ast::Expr,
) -> Result<Expr> {
    let outer = std::mem::replace(&mut binder.place, place);
    binder.push_rows(&[target_row(&table.name, RowShape::Table(table), slots)]);
    let bound = binder.expression(expr);
    binder.pop_rows();
    binder.place = outer;
    bound
}

/// A row whose columns need no qualifier.
pub(super) fn target_row<'r>(
    name: &'r str,
    shape: RowShape<'r>,
    registers: Registers,
) -> NamedRow<'r> {
    NamedRow { name, shape, registers, role: RowRole::Target }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UniqueKey {
    Rowid,
    /// By its position among the table's indexes.
    Index(usize),
}
