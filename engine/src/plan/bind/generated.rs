//! Binding the expressions of a table's generated columns.

use std::sync::Arc;

use super::table::{Columns, ScopeTable};
use super::{Binder, Place};
use crate::Result;
use crate::catalog::Table;
use crate::plan::Registers;
use crate::plan::expression::Operator;
use crate::plan::node::Computed;

impl Binder<'_> {
    /// How to work out the generated columns of the row in `registers`, in that order.
    ///
    /// Without `with_stored`, only the VIRTUAL ones, for reading: one that calls a function which
    /// the connection lacks then fails only when it is worked out.
    #[inline]
    pub(crate) fn generated_columns(
        &self,
        table: &Arc<Table>,
        registers: Registers,
        with_stored: bool,
    ) -> Result<Vec<Computed>> {
        if !table.has_generated_column() {
            return Ok(Vec::new());
        }
        self.bind_generated(table, registers, with_stored)
    }

    #[inline(never)]
    fn bind_generated(
        &self,
        table: &Arc<Table>,
        registers: Registers,
        with_stored: bool,
    ) -> Result<Vec<Computed>> {
        let mut all = Vec::new();
        for position in table.generation_order(with_stored)? {
            let column = &table.columns[position];
            let Some(generated) = &column.generated else { continue };
            let mut binder = Binder::new(self.environment);
            let names = ScopeTable::new(&table.name, Columns::Table(table.clone(), registers));
            binder.open_scope(vec![names], false);
            binder.place = Place::GeneratedColumn;
            let expr = match binder.expression(&generated.expr) {
                Err(error) if !with_stored => Operator::Invalid(Arc::new(error)).of([]),
                bound => bound?,
            };
            all.push(Computed {
                register: registers.get(position),
                expr,
                affinity: column.affinity,
            });
        }
        Ok(all)
    }
}
