//! Working out a row's generated columns.

use super::{Context, Frame};
use crate::Result;
use crate::plan::node::Computed;

impl Frame {
    #[inline(always)]
    pub(super) fn compute(
        &mut self,
        columns: &[Computed],
        context: &mut Context<'_>,
    ) -> Result<()> {
        if columns.is_empty() { Ok(()) } else { self.compute_each(columns, context) }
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
