//! The order in which a table's generated columns can be worked out.

use super::Table;
use crate::sql::ast::ExprKind;
use crate::{Error, Result};

impl Table {
    pub(crate) fn has_generated_column(&self) -> bool {
        self.columns.iter().any(|column| column.generated.is_some())
    }

    /// The columns that a generated one's expression names.
    pub(crate) fn inputs_of(&self, column: usize) -> impl Iterator<Item = usize> {
        let parts = self.columns[column].generated.iter().flat_map(|it| it.expr.descendants());
        parts.filter_map(|part| match &part.kind {
            ExprKind::Column(name) => self.column_position(&name.column.text),
            _ => None,
        })
    }

    /// The VIRTUAL columns, and `with_stored` the other generated ones, each after those that it reads.
    pub(crate) fn generation_order(&self, with_stored: bool) -> Result<Vec<usize>> {
        let is_waiting =
            |it: &super::Column| it.is_virtual() || with_stored && it.generated.is_some();
        let mut waits = Vec::from_iter(self.columns.iter().map(is_waiting));
        let mut order = Vec::new();
        while let Some(last) = waits.iter().rposition(|&waits| waits) {
            let done = order.len();
            for column in 0..=last {
                if waits[column] && !self.inputs_of(column).any(|input| waits[input]) {
                    waits[column] = false;
                    order.push(column);
                }
            }
            if order.len() == done {
                let name = &self.columns[last].name;
                return Err(Error::sql(format!("generated column loop on \"{name}\"")));
            }
        }
        Ok(order)
    }
}
