//! Binding one term of a FROM clause: a table, view, common table or subquery.

use std::sync::Arc;

use super::Binder;
use super::columns::Naming;
use super::select::{Body, BoundSelect, Purpose};
use super::table::{Columns, ScopeTable};
use super::trees::no_such_index;
use crate::Result;
use crate::catalog::{Relation, Table};
use crate::plan::optimize::{
    CompoundQuery, Content, Derived, Join, Source, SourceKind, TableSource,
};
use crate::plan::{Expr, Register};
use crate::sql::ast::{self, IndexHint};
use crate::storage::TransactionState;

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
        let source = Box::new(TableSource {
            label: names.name.clone(),
            table: table.clone(),
            registers,
            trees: self.trees(table, registers, hint)?,
            virtual_columns: self.generated_columns(table, registers, false)?,
            is_forced: matches!(hint, IndexHint::IndexedBy(_)),
            may_hash: matches!(hint, IndexHint::None) && self.environment.settings.automatic_index,
        });
        Ok((source, names))
    }
}
