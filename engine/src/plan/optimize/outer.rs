//! An outer join needn't add the rows of NULLs that WHERE would reject. Without them it is a
//! simpler join, whose loops can be reordered and whose tables can be searched.

use super::{Join, Joining, RightJoin, Source, SourceKind};
use crate::limits::MAX_JOIN_TABLES;
use crate::plan::{Expr, Register};

/// Whether the conditions can hold only if one of those registers isn't NULL.
fn requires_any(terms: &[Expr], is_among: impl Fn(Register) -> bool) -> bool {
    let mut required = terms.iter().flat_map(Expr::non_null_operands);
    required.any(|operand| matches!(operand, Expr::Register(register) if is_among(*register)))
}

impl Join {
    pub(super) fn tighten_outer_joins(&mut self) {
        while let Some(position) = (0..self.sources.len()).find(|&it| self.may_open_right_join(it))
        {
            self.open_right_join(position);
        }
        for source in self.sources.iter_mut().rev() {
            if matches!(source.joining, Joining::Left(_))
                && requires_any(&self.terms, |register| source.owns(register))
                && let Joining::Left(conditions) =
                    std::mem::replace(&mut source.joining, Joining::Inner)
            {
                self.terms.extend(conditions);
            }
        }
    }

    /// Whether the source is a RIGHT or FULL join whose rows need one on the left.
    fn may_open_right_join(&self, position: usize) -> bool {
        let Source { kind: SourceKind::RightJoin(both), joining: Joining::Inner } =
            &self.sources[position]
        else {
            return false;
        };
        self.sources.len() + both.left.sources.len() <= MAX_JOIN_TABLES
            && requires_any(&self.terms, |register| both.left.owns(register))
    }

    /// Turns a RIGHT join into an inner one, and a FULL join into a LEFT one.
    fn open_right_join(&mut self, position: usize) {
        let SourceKind::RightJoin(both) = self.sources.remove(position).kind else {
            unreachable!("it has been found to be one")
        };
        let RightJoin { left, right, conditions, is_full } = *both;
        self.terms.extend(left.terms);
        let joining = if is_full {
            Joining::Left(conditions)
        } else {
            self.terms.extend(conditions);
            Joining::Inner
        };
        let right = Source { joining, ..right.into_source() };
        self.sources.splice(position..position, left.sources.into_iter().chain([right]));
    }
}
