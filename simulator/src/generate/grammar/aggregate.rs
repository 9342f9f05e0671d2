//! Calls of aggregate functions.

use super::functions::{AGGREGATES, Function, JSON_LISTS, LISTS};
use super::{Grammar, when};
use crate::feature::Feature;
use crate::generate::schema::Field;
use crate::generate::tree::{Call, Expr, Ordering};

impl Grammar<'_> {
    /// An aggregate over the rows of the innermost query.
    pub(super) fn aggregate(&mut self) -> Field {
        let level = self.level();
        let outer = (level.groups.take(), std::mem::take(&mut level.takes_windows));
        let may_order = self.profile.knows(44) && self.profile.allows(Feature::OrderedAggregate);
        // No order of one table's rows tells in which order another planner would nest its loops.
        let is_settled = self.is_settled || self.is_portable;
        let (function, is_list) = self.aggregate_function(may_order || !is_settled);
        let mut call = self.aggregate_call(function);
        call.is_distinct = call.arguments.len() == 1
            && function.takes.len() == 1
            && self.chance("DISTINCT aggregate", 18);
        if may_order
            && !function.takes.is_empty()
            // Of the rows with one value, any may be the one that is sorted.
            && !(call.is_distinct && is_settled)
            && self.chance("ordered aggregate", if is_list { 50 } else { 4 })
        {
            call.order = self.uncorrelated(|it| it.nested(Self::orderings));
        }
        if is_list && is_settled {
            let exact =
                |it: &Expr| Ordering(Expr::call("quote", [it.clone()]).collate("BINARY"), "");
            call.order.extend(call.arguments.iter().map(exact));
        }
        (self.level().groups, self.level().takes_windows) = outer;
        Field::computed(Expr::Call(Box::new(call)), function.gives)
    }

    /// Gives a function, and whether it shows the order of its rows.
    pub(super) fn aggregate_function(&mut self, may_list: bool) -> (Function, bool) {
        let kinds = [
            (12, (AGGREGATES, false)),
            (when(may_list, 3), (LISTS, true)),
            (when(may_list, self.share(Feature::Json, 1)), (JSON_LISTS, true)),
        ];
        let (functions, is_list) = self.pick("kind of aggregate", &kinds);
        (self.function("aggregate function", functions), is_list)
    }

    /// With its arguments, and perhaps a FILTER.
    pub(super) fn aggregate_call(&mut self, function: Function) -> Call {
        let depth = self.depth.max(usize::from(self.choices.percent(15)) * 2);
        let mut call = self.at_depth(depth, |it| it.call_of(function));
        let own = self.relations().to_vec();
        let is_own = |part: &Expr| match part {
            Expr::Column(Some(table), _) => own.iter().any(|it| it.alias == *table),
            Expr::Column(None, name) => own.iter().any(|it| it.table.has_column(name)),
            _ => false,
        };
        // With only another query's columns, it would be that query's aggregate.
        if !call.arguments.iter().any(|it| it.has(is_own)) {
            call = self.uncorrelated(|it| it.call_of(function));
            // The pool may hold such terms too.
            let has_column =
                call.arguments.iter().any(|it| it.has(|part| matches!(part, Expr::Column(..))));
            let is_foreign = has_column && !call.arguments.iter().any(|it| it.has(is_own));
            let relation =
                self.choices.any_of(&own).filter(|_| is_foreign || self.choices.percent(70));
            if let Some((first, relation)) = call.arguments.first_mut().zip(relation) {
                let field = self.field_of(relation);
                *first = self.local(field.expr);
            }
        }
        if call.arguments.is_empty() && self.choices.percent(90) {
            call.arguments.push(Expr::word("*"));
        }
        call.filter =
            self.chance("FILTER", 18).then(|| self.uncorrelated(|it| it.nested(Self::condition)));
        call
    }
}
