//! UNION, INTERSECT and EXCEPT of queries that are yet to be planned.

use std::sync::Arc;

use super::{Planned, Query, plan_query};
use crate::Result;
use crate::plan::Registers;
use crate::plan::node::{Compound, Node};
use crate::sql::ast::CompoundOperator;
use crate::value::Collation;

/// One or more SELECTs, without an ORDER BY or LIMIT of the whole.
pub(in crate::plan) struct CompoundQuery {
    /// The first has the operator UNION ALL.
    pub terms: Vec<(CompoundOperator, Query)>,
    /// By which rows are compared. `None` if every operator is UNION ALL.
    pub collations: Option<Vec<Collation>>,
}

impl CompoundQuery {
    pub(in crate::plan) fn of(query: Query) -> Self {
        Self { terms: vec![(CompoundOperator::UnionAll, query)], collations: None }
    }

    pub(super) fn queries(&self) -> impl Iterator<Item = &Query> {
        self.terms.iter().map(|(_, query)| query)
    }

    pub(in crate::plan) fn plan(self, output: Registers) -> Result<Planned> {
        let (mut terms, mut rows) = (Vec::new(), 0.0);
        for (operator, mut query) in self.terms {
            let planned = plan_query(&mut query, output, None)?;
            rows += planned.rows;
            terms.push((operator, planned.node));
        }
        Ok(Planned { node: combine(terms, output, &self.collations.unwrap_or_default()), rows })
    }
}

/// Terms up to the last operator that compares rows go through one sort; the rest follow it.
pub(in crate::plan) fn combine(
    mut terms: Vec<(CompoundOperator, Node)>,
    output: Registers,
    collations: &[Collation],
) -> Node {
    let compares =
        |(operator, _): &(CompoundOperator, Node)| *operator != CompoundOperator::UnionAll;
    let sorted = terms.iter().rposition(compares).map_or(0, |last| last + 1);
    let mut chain: Vec<Node> = terms.drain(sorted..).map(|(_, node)| node).collect();
    if sorted > 0 {
        let compound = Compound { terms, output, collations: collations.to_vec() };
        chain.insert(0, Node::Compound(Arc::new(compound)));
    }
    Node::union_all(chain)
}
