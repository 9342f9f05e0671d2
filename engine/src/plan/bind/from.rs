//! Binding one term of a FROM clause: a table, view, common table or subquery.

use std::sync::Arc;

use super::columns::Naming;
use super::select::{Body, BoundSelect, Purpose};
use super::table::{Columns, ScopeTable};
use super::{Binder, Place};
use crate::catalog::{Index, IndexSource, Relation, Table};
use crate::plan::optimize::{
    CompoundQuery, Content, Derived, Join, Key, Source, SourceKind, TableSource, Tree,
};
use crate::plan::{Expr, Register, Registers};
use crate::sql::ast::{self, IndexHint};
use crate::storage::TransactionState;
use crate::value::Affinity;
use crate::{Error, Result};

fn no_such_index(name: &ast::Name) -> Error {
    Error::sql(format!("no such index: {name}"))
}

fn single(source: Source) -> Join {
    Join { sources: vec![source], terms: Vec::new() }
}

impl Binder<'_> {
    /// A subquery's tables are merged into the join if there is `room` for that many.
    pub(super) fn named_source(
        &mut self,
        name: &ast::QualifiedName,
        alias: Option<&ast::Name>,
        hint: &IndexHint,
        room: usize,
    ) -> Result<(Join, ScopeTable)> {
        let label = &alias.unwrap_or(&name.name).text;
        let mark = self.references.len();
        let common = self.common_table(name)?;
        let found = common.is_none().then(|| self.environment.catalog.find_relation(name));
        if matches!(found, Some(None))
            && let Some(function) = self.function_source(name, alias)?
        {
            let IndexHint::IndexedBy(index) = hint else { return Ok(function) };
            return Err(no_such_index(index));
        }
        let ((bound, reads), database) = match common {
            Some(common) => (common, None),
            None => match found.flatten().ok_or_else(|| self.environment.catalog.missing(name))? {
                Relation::View(view) => ((self.bind_view(view)?, Vec::new()), Some(view.database)),
                Relation::Table(table) => {
                    table.require_readable()?;
                    let label = alias.map_or(table.name.as_str(), |alias| &alias.text);
                    let (source, names) = self.table_source(table, label, hint)?;
                    return Ok((single(Source::table(source)), names));
                }
            },
        };
        if let IndexHint::IndexedBy(index) = hint {
            return Err(no_such_index(index));
        }
        let outer = [reads, self.registers_read_since(mark)].concat();
        let (join, names) = self.derived_source(bound, label, outer, room);
        Ok((join, ScopeTable { database, ..names }))
    }

    pub(super) fn subquery_source(
        &mut self,
        select: &ast::Select,
        alias: Option<&ast::Name>,
        room: usize,
    ) -> Result<(Join, ScopeTable)> {
        let mark = self.references.len();
        let bound = self.bind_select(select, Purpose::Rows(Naming::Written))?;
        let label = alias.map_or("", |alias| &alias.text);
        Ok(self.derived_source(bound, label, self.registers_read_since(mark), room))
    }

    #[inline(never)]
    fn derived_source(
        &mut self,
        bound: BoundSelect,
        label: &str,
        outer: Vec<Register>,
        room: usize,
    ) -> (Join, ScopeTable) {
        let BoundSelect { body, mut columns, shape, .. } = bound;
        for column in &mut columns {
            column.collation = Some(self.collations.order(column.collation));
        }
        let (join, exprs) = match body {
            Body::Query(mut query) if query.is_mergeable() && query.join.sources.len() <= room => {
                query.columns.iter_mut().for_each(|column| self.drop_subtype(column));
                (query.join, query.columns)
            }
            body => {
                let (output, content) = match body {
                    Body::Query(query) => {
                        (self.allocate(columns.len()), Content::Pending(CompoundQuery::of(*query)))
                    }
                    Body::Compound(compound) => {
                        (self.allocate(columns.len()), Content::Pending(compound))
                    }
                    Body::Planned(planned, output) => (output, Content::Planned(planned)),
                };
                let name = if label.is_empty() { "(subquery)" } else { label };
                let derived = Derived::new(name, (output, shape), outer, content);
                let exprs = output.iter().map(Expr::Register).collect();
                (single(Source::new(SourceKind::Derived(Box::new(derived)))), exprs)
            }
        };
        (join, ScopeTable::new(label, Columns::of_output(&columns, exprs)))
    }

    #[inline(never)]
    pub(super) fn table_source(
        &mut self,
        table: &Arc<Table>,
        label: &str,
        hint: &IndexHint,
    ) -> Result<(Box<TableSource>, ScopeTable)> {
        if !self.reads(table) {
            self.tables_read.push(table.tree());
            self.environment.need(table.database, TransactionState::Read);
        }
        let registers = self.allocate(table.columns.len() + 1);
        let names = ScopeTable::new(label, Columns::Table(table.clone(), registers));
        // Trees are large, so each is filled where it will stay.
        let mut source = Box::new(TableSource {
            label: names.name.clone(),
            table: table.clone(),
            registers,
            virtual_columns: Vec::new(),
            own: Tree::default(),
            indexes: Vec::with_capacity(table.indexes.len()),
            is_forced: matches!(hint, IndexHint::IndexedBy(_)),
            may_hash: matches!(hint, IndexHint::None) && self.environment.settings.automatic_index,
        });
        match table.indexes.iter().find(|index| index.is_table) {
            Some(index) => self.fill_tree(&mut source.own, (table, registers), index)?,
            None => source.own.keys.push(Key::of_rowid(registers.get(table.columns.len()))),
        }
        let mut add = |index| {
            let place = source.indexes.len();
            source.indexes.resize_with(place + 1, Tree::default);
            let filled = self.fill_tree(&mut source.indexes[place], (table, registers), index);
            filled.inspect_err(|_| drop(source.indexes.pop()))
        };
        match hint {
            IndexHint::NotIndexed => {}
            IndexHint::IndexedBy(name) => {
                add(table.index(&name.text).ok_or_else(|| no_such_index(name))?)?;
            }
            // An index whose expressions need a missing function is of no use, and no obstacle.
            IndexHint::None => {
                table.indexes.iter().filter(|index| !index.is_table).for_each(|it| drop(add(it)));
            }
        }
        source.virtual_columns = self.generated_columns(table, registers, false)?;
        Ok((source, names))
    }

    /// Makes an empty tree that of an index, in terms of the registers of one use of its table.
    fn fill_tree(
        &self,
        tree: &mut Tree,
        (table, registers): (&Arc<Table>, Registers),
        index: &Arc<Index>,
    ) -> Result<()> {
        let bind = |expr: &ast::Expr| {
            let mut binder = Binder::new(self.environment);
            let names = ScopeTable::new(&table.name, Columns::Table(table.clone(), registers));
            binder.open_scope(vec![names], false);
            binder.place = Place::PartialIndex;
            binder.typed(expr)
        };
        let (rowid, encoding) = (registers.get(table.columns.len()), self.encoding());
        for column in &index.columns[..index.order.columns.len()] {
            let (expr, affinity) = match (&column.source, column.column()) {
                (IndexSource::Expr(expr), _) => bind(expr).map(|it| (it.expr, it.affinity))?,
                (_, Some(position)) if table.rowid_alias != Some(position) => (
                    Expr::Register(registers.get(position)),
                    Some(table.columns[position].affinity),
                ),
                _ => (Expr::Register(rowid), Some(Affinity::Integer)),
            };
            let is_rowid = matches!(expr, Expr::Register(register) if register == rowid);
            tree.keys.push(Key {
                expr,
                affinity: affinity.unwrap_or(Affinity::Blob),
                collation: (!is_rowid).then_some(column.collation.in_file(encoding)),
                descending: column.descending,
            });
        }
        if let Some(filter) = &index.filter {
            bind(filter)?.expr.split_into(&mut tree.conditions);
        }
        tree.index = Some(index.clone());
        Ok(())
    }
}
