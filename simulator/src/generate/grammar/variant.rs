//! Small changes to an expression. What is true of the original is often, and not always, true of
//! its variant, which is where a planner's proofs go wrong.

use std::rc::Rc;

use super::Grammar;
use crate::feature::Feature;
use crate::generate::tree::{Call, Core, Expr, Ordering, Over, Query, Select, Set};

impl Grammar<'_> {
    /// The expression with one of its parts changed.
    pub(super) fn variant_of(&mut self, mut expr: Expr) -> Expr {
        let mut count = 0;
        expr.visit(&mut |_| count += 1);
        // The whole is visited last.
        let chosen = if self.choices.percent(35) { count - 1 } else { self.choices.below(count) };
        let mut index = 0;
        expr.visit(&mut |part| {
            if index == chosen {
                *part = self.changed(part.clone());
            }
            index += 1;
        });
        expr
    }

    fn changed(&mut self, part: Expr) -> Expr {
        let is_reversed = self.choices.percent(40);
        match part {
            Expr::Value(value) => Expr::Value(self.neighbour(value)),
            Expr::Binary(left, operator, right) if is_reversed => right.with(operator, *left),
            Expr::Binary(left, operator @ ("AND" | "OR"), right) => {
                let other = if operator == "AND" { "OR" } else { "AND" };
                self.choices.one_of(&[*left.clone(), *right.clone(), left.with(other, *right)])
            }
            Expr::Binary(left, "=" | "<>" | "<" | "<=" | ">" | ">=" | "IS" | "IS NOT", right) => {
                left.with(self.comparison_operator(), *right)
            }
            Expr::Postfix(inner, _) => Expr::Postfix(inner, self.test_operator()),
            Expr::Prefix(_, inner) | Expr::Cast(inner, _) => *inner,
            Expr::Collate(inner, _) if is_reversed => *inner,
            Expr::Collate(inner, _) => inner.collate(self.collation()),
            Expr::In(inner, operator, Set::List(mut members))
                if is_reversed && members.len() > 1 =>
            {
                members.pop();
                Expr::In(inner, operator, Set::List(members))
            }
            Expr::In(inner, operator, Set::Query(query)) if is_reversed => {
                Expr::In(inner, operator, Set::Query(self.changed_query(query)))
            }
            Expr::In(inner, operator, set) => {
                Expr::In(inner, if operator == "IN" { "NOT IN" } else { "IN" }, set)
            }
            Expr::Call(call)
                if call.over.is_some() || call.filter.is_some() || call.is_distinct =>
            {
                Expr::Call(Box::new(self.changed_call(*call)))
            }
            Expr::Subquery(query) => Expr::Subquery(self.changed_query(query)),
            Expr::Exists(query) => Expr::Exists(self.changed_query(query)),
            Expr::Word(_) | Expr::Row(_) => part,
            _ => self.disguised(part),
        }
    }

    /// An aggregate or a window function, with one of its clauses changed.
    fn changed_call(&mut self, mut call: Call) -> Call {
        match (&mut call.over, call.filter.take()) {
            (Some(Over::Window(window)), filter)
                if filter.is_none() || self.choices.percent(50) =>
            {
                call.filter = filter;
                if window.order.is_empty() || self.choices.percent(40) {
                    window.partition.pop();
                } else {
                    let Ordering(_, direction) = &mut window.order[0];
                    *direction =
                        self.choices.one_of(&["", " DESC", " NULLS LAST", " DESC NULLS FIRST"]);
                }
            }
            (_, Some(filter)) => {
                call.filter = self.choices.percent(60).then(|| self.variant_of(filter))
            }
            (_, None) => call.is_distinct = false,
        }
        call
    }

    fn changed_query(&mut self, mut query: Rc<Query>) -> Rc<Query> {
        if let Query { first: Core::Select(select), rest, .. } = Rc::make_mut(&mut query)
            && rest.is_empty()
        {
            **select = self.variant_of_select(Select::clone(select));
        }
        query
    }

    /// The same value, with another affinity or collation, or out of the planner's sight.
    pub(super) fn disguised(&mut self, expr: Expr) -> Expr {
        #[derive(Clone, Copy)]
        enum Disguise {
            Plus,
            Collation,
            Cast,
            Hint,
        }
        let disguises = [
            (3, Disguise::Plus),
            (self.share(Feature::Collation, 5), Disguise::Collation),
            (3, Disguise::Cast),
            (self.share(Feature::Function, 1), Disguise::Hint),
        ];
        match self.pick("disguise", &disguises) {
            Disguise::Plus => expr.after("+"),
            Disguise::Collation => expr.collate(self.collation()),
            Disguise::Cast => expr.cast(self.cast_type()),
            Disguise::Hint => self.hinted(expr),
        }
    }

    /// Now and then, the same value as the outcome of a choice. Code for a place such as a rowid or
    /// a key is often written with a plain constant in mind.
    pub(super) fn roundabout(&mut self, expr: Expr) -> Expr {
        #[derive(Clone, Copy)]
        enum Way {
            Then,
            Else,
            Coalesce,
            Subquery,
        }
        if !self.chance("roundabout value", self.profile.computed_percent / 4) {
            return expr;
        }
        let ways = [
            (4, Way::Then),
            (2, Way::Else),
            (self.share(Feature::Function, 2), Way::Coalesce),
            (self.share(Feature::Subquery, 1), Way::Subquery),
        ];
        let (way, other) = (self.pick("way to a value", &ways), self.count(0, 3));
        let case = |holds: bool, then, otherwise: Option<Expr>| Expr::Case {
            operand: None,
            arms: vec![[Expr::integer(usize::from(holds)).with("=", Expr::integer(1)), then]],
            otherwise: otherwise.map(Box::new),
        };
        match way {
            Way::Then => case(true, expr, self.choices.percent(50).then_some(other)),
            Way::Else => case(false, other, Some(expr)),
            Way::Coalesce => Expr::call("coalesce", [Expr::NULL, expr]),
            Way::Subquery => Expr::subquery(Select::of(vec![expr], None, None).into_query()),
        }
    }

    pub(super) fn hinted(&mut self, expr: Expr) -> Expr {
        match self.choices.one_of(&["likely", "unlikely", "likelihood"]) {
            "likelihood" => {
                let odds = self.choices.one_of(&["0.0", "0.001", "0.5", "1.0"]);
                Expr::call("likelihood", [expr, Expr::word(odds)])
            }
            name => Expr::call(name, [expr]),
        }
    }
}
