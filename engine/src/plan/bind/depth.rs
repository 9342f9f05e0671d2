//! How deep queries nest.
//!
//! Binding, planning and running all recurse through the queries inside a query. So that a long
//! chain of views can't overflow a stack, every so many levels a query is bound and planned on a
//! new one, and its plan is marked to run on another.

use super::Binder;
use super::select::{Body, BoundSelect};
use crate::limits::{MAX_EXPANDED_DEPTH, MAX_JOIN_TABLES};
use crate::plan::optimize::Planned;
use crate::stack::on_new_stack;
use crate::{Error, Result};

/// The most levels on one stack.
const MOST_LEVELS: usize = USUAL_LEVELS + MAX_JOIN_TABLES;

/// From here on, a query gets a new stack. The rest is for its joins.
const USUAL_LEVELS: usize = 32;

impl Binder<'_> {
    fn levels_on_stack(&self) -> usize {
        self.query_depth - self.depth_below_stack
    }

    /// Makes sure that so many more levels are allowed. Returns whether they fit on this stack.
    pub(super) fn reach_query_depth(&mut self, levels: usize) -> Result<bool> {
        if self.query_depth + levels > MAX_EXPANDED_DEPTH {
            return Err(Error::sql(format!(
                "queries are nested too deeply (maximum depth {MAX_EXPANDED_DEPTH})"
            )));
        }
        self.deepest.1 = self.deepest.1.max(self.query_depth + levels);
        Ok(self.levels_on_stack() + levels <= MOST_LEVELS)
    }

    /// Runs `bind` that many levels further in.
    pub(super) fn nested<T>(
        &mut self,
        levels: usize,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if !self.reach_query_depth(levels)? {
            return Err(Error::sql(format!("at most {MAX_JOIN_TABLES} tables in a join")));
        }
        self.query_depth += levels;
        let result = bind(self);
        self.query_depth -= levels;
        result
    }

    /// As [`Self::nested`], for a part of a FROM clause that has so many RIGHT or FULL joins.
    pub(super) fn within_right_joins<T>(
        &mut self,
        count: usize,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.join_depth += count;
        let result = self.nested(count, bind);
        self.join_depth -= count;
        result
    }

    /// Binds a query one level further in.
    pub(super) fn nested_query(
        &mut self,
        bind: impl FnOnce(&mut Self) -> Result<BoundSelect>,
    ) -> Result<BoundSelect> {
        if self.levels_on_stack() < USUAL_LEVELS {
            return self.nested(1, bind);
        }
        let below = std::mem::replace(&mut self.depth_below_stack, self.query_depth);
        let bound = on_new_stack(|| {
            let bound = self.nested(1, bind)?;
            let (select, rows) = self.finish(bound)?;
            let body =
                Body::Planned(Planned { node: select.root.on_own_stack(), rows }, select.output);
            Ok(BoundSelect { body, columns: select.columns, shape: select.shape })
        });
        self.depth_below_stack = below;
        bound
    }
}
