//! An outer join needn't add the rows of NULLs that WHERE would reject. Without them it is a
//! simpler join, whose loops can be reordered and whose tables can be searched. And a left join that
//! neither adds rows nor is read needn't run at all.

use super::access::Request;
use super::constraint::Sides;
use super::demand::Demand;
use super::{Join, Joining, RightJoin, Source, SourceKind};
use crate::limits::MAX_JOIN_TABLES;
use crate::plan::expression::Operator;
use crate::plan::{Expr, Register};

/// Whether the conditions can hold only if one of those registers isn't NULL.
fn requires_any(terms: &[Expr], is_among: impl Fn(Register) -> bool) -> bool {
    let is_null = |expr: &Expr| matches!(expr, Expr::Register(register) if is_among(*register));
    terms.iter().any(|term| fails_with_nulls(term, &is_null))
}

fn fails_with_nulls(term: &Expr, is_null: &dyn Fn(&Expr) -> bool) -> bool {
    let Expr::Apply(operator, operands) = term else { return is_null(term) };
    let required = match operator {
        Operator::And => return operands.iter().any(|it| fails_with_nulls(it, is_null)),
        Operator::Or => return operands.iter().all(|it| fails_with_nulls(it, is_null)),
        Operator::Call(call) if call.is_pattern_match() => operands,
        _ => term.non_null_operands(),
    };
    term.is_null_if(is_null) || required.iter().any(|operand| operand.is_null_if(is_null))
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
        for source in self.sources.iter_mut().filter(|it| !matches!(it.joining, Joining::Left(_))) {
            if let SourceKind::RightJoin(both) = &mut source.kind {
                both.narrow_right_side(&self.terms);
            }
        }
    }

    pub(super) fn drop_idle_left_joins(&mut self, demand: Demand<'_>) {
        for position in (0..self.sources.len()).rev() {
            let Source { kind: SourceKind::Table(table), joining: Joining::Left(conditions) } =
                &self.sources[position]
            else {
                continue;
            };
            let mut needed = demand.needed.clone();
            needed.add_reads(&self.terms);
            if needed.within(table.registers).next().is_some() {
                continue;
            }
            let others = self.sources.iter().enumerate().filter(|(other, _)| *other != position);
            others.for_each(|(_, source)| source.add_all_reads(&mut needed));
            let (terms, sides) = (&Vec::from_iter(conditions), Sides::Table(table.registers));
            let adds_no_rows =
                Request { table, terms, sides, needed: &needed }.cheapest(None).is_some_and(|it| {
                    demand.is_distinct || (it.more.is_empty() && it.search.finds_one_row_at_most())
                });
            if adds_no_rows && needed.within(table.registers).next().is_none() {
                self.sources.remove(position);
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

impl RightJoin {
    /// Gives the right side those conditions of WHERE that are about it alone.
    fn narrow_right_side(&mut self, terms: &[Expr]) {
        self.is_full &= !requires_any(terms, |register| self.right.owns(register));
        let sides = Sides::Sources(&self.right.sources);
        let is_own = |term: &&Expr| sides.read_by(term) == (true, false) && !term.is_volatile();
        let own = Vec::from_iter(terms.iter().filter(|_| !self.is_full).filter(is_own).cloned());
        self.right.terms.extend(own);
    }
}
