//! Scans that need only one entry for each value of an index's leading columns: for DISTINCT over
//! those, or for the `min` or `max` of the next.

use std::sync::Arc;

use super::{Query, Tree};
use crate::plan::Expr;
use crate::plan::node::{Node, Scan, SortKey};
use crate::value::Collation;

impl Query {
    fn varying_columns<'q>(
        &'q self,
        collations: &'q [Collation],
    ) -> impl Iterator<Item = (&'q Expr, &'q Collation)> {
        self.columns
            .iter()
            .zip(collations)
            .filter(|(column, _)| !matches!(column, Expr::Constant(_)))
    }

    /// For a subquery whose reader has no use for a row that comes again: drops those too, if an index
    /// lets it pass over them.
    pub(super) fn drop_repeats(&mut self) {
        let is_exact =
            |column| self.columns[column] == Expr::NULL || self.equal_values_are_same(column);
        if self.distinct.is_none()
            && self.grouping.is_none()
            && self.windows.is_empty()
            && self.order.is_empty()
            && (0..self.columns.len()).all(is_exact)
        {
            self.distinct = Some(vec![Collation::Binary; self.columns.len()]);
            if self.order_of_distinct_values().is_none() {
                self.distinct = None;
            }
        }
    }

    /// How many leading keys of the tree it takes to have all columns of a DISTINCT among them.
    fn keys_with_all_columns(&self, tree: &Tree) -> Option<usize> {
        let collations = self.distinct.as_ref()?;
        self.varying_columns(collations).try_fold(0, |count, (column, &collation)| {
            Some(count.max(1 + tree.keys.iter().position(|key| key.is(column, collation))?))
        })
    }

    /// The order of a tree that starts with just those columns, if all rows are wanted.
    pub(super) fn order_of_distinct_values(&self) -> Option<Vec<SortKey>> {
        let table = self.join.lone_table().filter(|_| self.join.terms.is_empty())?;
        let count = self.varying_columns(self.distinct.as_ref()?).count();
        let tree = table.trees().find(|tree| {
            tree.conditions.is_empty() && self.keys_with_all_columns(tree) == Some(count)
        })?;
        Some(tree.keys[..count].iter().map(super::Key::sort_key).collect())
    }

    /// The scan that its join has become, and the index that it reads.
    fn index_scan<'n>(&self, join: &'n mut Node) -> Option<(&'n mut Scan, &Tree)> {
        let Node::Scan(scan) = join else { return None };
        let (scan, table) = (Arc::get_mut(scan)?, self.join.lone_table()?);
        let index = scan.index.as_ref()?;
        let is_scanned =
            |tree: &&Tree| tree.index.as_ref().is_some_and(|it| Arc::ptr_eq(it, index));
        let tree = table.trees().find(is_scanned)?;
        Some((scan, tree))
    }

    /// Has that scan pass over the entries that would give the same row.
    pub(super) fn skip_repeats(&self, join: &mut Node) -> Option<()> {
        let (scan, tree) = self.index_scan(join)?;
        let useful = scan.equal.len() + 1..tree.keys.len();
        scan.distinct_keys = self.keys_with_all_columns(tree).filter(|it| useful.contains(it));
        Some(())
    }

    /// Has it give only the first row in that order for each value that it seeks.
    pub(super) fn skip_all_but_first(&self, join: &mut Node, order: &SortKey) -> Option<()> {
        let (scan, tree) = self.index_scan(join)?;
        let sought = scan.equal.len();
        let key =
            tree.keys.get(sought).filter(|it| sought > 0 && it.is(&order.expr, order.collation))?;
        (scan.distinct_keys, scan.backwards) =
            (Some(sought), Some(key.descending != order.descending));
        Some(())
    }
}
