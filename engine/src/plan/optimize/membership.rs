//! `x IN (SELECT column FROM table)` as searches of an index, where one has that column first.

use super::Query;
use super::demand::Demand;
use super::lone::plan_search;
use crate::plan::expression::{Comparison, Membership, Operator};
use crate::plan::node::{Node, Probe, ProbeValues};
use crate::plan::register::RegisterSet;
use crate::plan::{Expr, Register};
use crate::value::Rule;

impl Query {
    /// The searches for a value in the register `sought`, if this query is all of an indexed column.
    pub(in crate::plan) fn membership(&self, sought: Register, rule: Rule) -> Option<Membership> {
        let ([column @ Expr::Register(_)], [], []) =
            (&self.columns[..], &self.join.terms[..], &self.windows[..])
        else {
            return None;
        };
        let table = self.join.lone_table().filter(|_| self.grouping.is_none())?;
        // DISTINCT could drop the one of two rows that this comparison would find.
        self.distinct.as_ref().is_none_or(|it| it[0] == rule.collation).then_some(())?;
        let needed = &RegisterSet::default();
        let demand = Demand::of(needed);
        let plan = |terms: &[Expr]| Some(plan_search(table, terms, demand).ok()?.node);
        let search = |comparison, value| {
            let node = plan(&[Operator::Compare(comparison, rule).of([column.clone(), value])])?;
            matches!(&node, Node::Scan(scan) if matches!(&scan.equal[..], [Probe { values: ProbeValues::Equal(_) | ProbeValues::Is(_), .. }])).then_some(node)
        };
        let equal = search(Comparison::Equal, Expr::Register(sought))?;
        Some(Membership {
            sought,
            searches: [equal, search(Comparison::Is, Expr::NULL)?, plan(&[])?],
        })
    }
}
