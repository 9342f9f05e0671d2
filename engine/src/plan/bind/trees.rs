//! A table's B-trees, in terms of the registers of one use of it.

use std::cell::RefCell;
use std::sync::Arc;

use super::table::{Columns, ScopeTable};
use super::{Binder, Place};
use crate::catalog::{Index, IndexSource, Table};
use crate::plan::optimize::{Key, Tree, Trees};
use crate::plan::{Expr, Registers};
use crate::sql::ast::{self, IndexHint};
use crate::value::Affinity;
use crate::{Error, Result};

const CACHE_SLOTS: usize = 32;

/// The trees that a connection has bound lately. Statements number their registers alike, so the same
/// ones come again. Those with expressions aren't kept, as they depend on its functions.
#[derive(Default)]
pub(crate) struct TreeCache(RefCell<[Option<Kept>; CACHE_SLOTS]>);

struct Kept {
    table: Arc<Table>,
    registers: Registers,
    trees: Arc<Trees>,
}

pub(super) fn no_such_index(name: &ast::Name) -> Error {
    Error::sql(format!("no such index: {name}"))
}

fn has_expression(index: &Arc<Index>) -> bool {
    index.filter.is_some()
        || index.columns.iter().any(|column| matches!(column.source, IndexSource::Expr(_)))
}

impl Binder<'_> {
    #[inline]
    pub(super) fn trees(
        &self,
        table: &Arc<Table>,
        registers: Registers,
        hint: &IndexHint,
    ) -> Result<Arc<Trees>> {
        let (Some(TreeCache(slots)), IndexHint::None) = (self.environment.trees, hint) else {
            return self.bind_trees(table, registers, hint);
        };
        let slot = (table.root.0 as usize + 7 * registers.positions().start) % CACHE_SLOTS;
        if let Some(kept) = &slots.borrow()[slot]
            && Arc::ptr_eq(&kept.table, table)
            && kept.registers == registers
        {
            return Ok(kept.trees.clone());
        }
        let trees = self.bind_trees(table, registers, hint)?;
        if !table.indexes.iter().any(has_expression) {
            slots.borrow_mut()[slot] =
                Some(Kept { table: table.clone(), registers, trees: trees.clone() });
        }
        Ok(trees)
    }

    #[inline(never)]
    fn bind_trees(
        &self,
        table: &Arc<Table>,
        registers: Registers,
        hint: &IndexHint,
    ) -> Result<Arc<Trees>> {
        let bind = |index| self.bind_tree(table, registers, index);
        let own = match table.indexes.iter().find(|index| index.is_table) {
            Some(index) => bind(index)?,
            None => {
                let keys = vec![Key::of_rowid(registers.get(table.columns.len()))];
                Tree { index: None, keys, conditions: Vec::new() }
            }
        };
        let indexes = match hint {
            IndexHint::NotIndexed => Vec::new(),
            IndexHint::IndexedBy(name) => {
                vec![bind(table.index(&name.text).ok_or_else(|| no_such_index(name))?)?]
            }
            // An index whose expressions need a missing function is of no use, and no obstacle.
            IndexHint::None => {
                table.indexes.iter().filter(|it| !it.is_table).flat_map(bind).collect()
            }
        };
        Ok(Arc::new(Trees { own, indexes }))
    }

    fn bind_tree(
        &self,
        table: &Arc<Table>,
        registers: Registers,
        index: &Arc<Index>,
    ) -> Result<Tree> {
        let bind = |expr: &ast::Expr| {
            let mut binder = Binder::new(self.environment);
            let names = ScopeTable::new(&table.name, Columns::Table(table.clone(), registers));
            binder.open_scope(vec![names], false);
            binder.place = Place::PartialIndex;
            binder.typed(expr)
        };
        let (rowid, encoding) = (registers.get(table.columns.len()), self.encoding());
        let columns = &index.columns[..index.order.columns.len()];
        let (mut keys, mut conditions) = (Vec::with_capacity(columns.len()), Vec::new());
        for column in columns {
            let (expr, affinity) = match (&column.source, column.column()) {
                (IndexSource::Expr(expr), _) => bind(expr).map(|it| (it.expr, it.affinity))?,
                (_, Some(position)) if table.rowid_alias != Some(position) => (
                    Expr::Register(registers.get(position)),
                    Some(table.columns[position].affinity),
                ),
                _ => (Expr::Register(rowid), Some(Affinity::Integer)),
            };
            let is_rowid = matches!(expr, Expr::Register(register) if register == rowid);
            keys.push(Key {
                expr,
                affinity: affinity.unwrap_or(Affinity::Blob),
                collation: (!is_rowid).then_some(column.collation.in_file(encoding)),
                descending: column.descending,
            });
        }
        if let Some(filter) = &index.filter {
            bind(filter)?.expr.split_into(&mut conditions);
        }
        Ok(Tree { index: Some(index.clone()), keys, conditions })
    }
}
