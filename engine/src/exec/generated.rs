//! Working out a row's generated columns.

use super::{Context, Frame};
use crate::plan::node::Computed;
use crate::{ErrorCode, Result, Value};

impl Frame {
    #[inline(always)]
    pub(super) fn compute(
        &mut self,
        columns: &[Computed],
        context: &mut Context<'_>,
    ) -> Result<()> {
        if columns.is_empty() { Ok(()) } else { self.compute_each(columns, context) }
    }

    /// A column whose expression fails is NULL, so that no log keeps its row from being mended.
    pub(super) fn compute_or_clear(
        &mut self,
        columns: &[Computed],
        context: &mut Context<'_>,
    ) -> Result<()> {
        for column in columns {
            match self.compute_each(std::slice::from_ref(column), context) {
                Err(error) if error.code() == ErrorCode::Error => {
                    self[column.register] = Value::Null
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn compute_each(&mut self, columns: &[Computed], context: &mut Context<'_>) -> Result<()> {
        for Computed { register, expr, affinity } in columns {
            self.evaluate_into(expr, *register, context)?;
            affinity.apply(&mut self[*register]);
        }
        Ok(())
    }
}
