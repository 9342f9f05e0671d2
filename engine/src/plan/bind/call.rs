//! Binding function calls, and finding the query that an aggregate belongs to.

use std::sync::Arc;

use super::collation::Collations;
use super::expression::apply;
use super::scope::{AggregateUse, misplaced};
use super::{Binder, Place, Typed};
use crate::function::{Aggregate, Blobs, Body, Function, Lazy};
use crate::plan::Expr;
use crate::plan::expression::{Call, Operator};
use crate::plan::node::{AggregateCall, SortKey};
use crate::sql::ast::{self, ExprKind, FunctionCall};
use crate::value::Collation;
use crate::{Error, Result, Value};

fn first_collation(arguments: &[Typed], orders: &Collations) -> Collation {
    orders.order(arguments.iter().find_map(|argument| argument.collation))
}

fn is_probability(expr: &ast::Expr) -> bool {
    matches!(expr.kind, ExprKind::Literal(Value::Real(real)) if real <= 1.0)
}

/// Refuses what only an aggregate may have.
fn check_scalar_call(call: &FunctionCall) -> Result<()> {
    let name = &call.name;
    let message = if call.filter.is_some() {
        format!("FILTER may not be used with non-aggregate {name}()")
    } else if !call.order_by.is_empty() && !call.arguments.is_empty() {
        format!("ORDER BY may not be used with non-aggregate {name}()")
    } else if name.is("likelihood") && call.arguments.get(1).is_some_and(|p| !is_probability(p)) {
        format!("second argument to {name}() must be a constant between 0.0 and 1.0")
    } else {
        return Ok(());
    };
    Err(Error::sql(message))
}

pub(super) fn is_same_call(a: &AggregateCall, b: &AggregateCall) -> bool {
    a.name.eq_ignore_ascii_case(&b.name)
        && (a.distinct, a.collation) == (b.distinct, b.collation)
        && (&a.arguments, &a.filter, &a.order) == (&b.arguments, &b.filter, &b.order)
}

pub(super) fn sort_key(value: Typed, term: &ast::OrderingTerm, orders: &Collations) -> SortKey {
    SortKey {
        collation: orders.order(value.collation),
        expr: value.expr,
        descending: term.descending,
        nulls_first: term.nulls_first.unwrap_or(!term.descending),
    }
}

impl Binder<'_> {
    #[inline(never)]
    pub(super) fn call(&mut self, call: &FunctionCall) -> Result<Typed> {
        if let Some(over) = &call.over {
            return self.window_call(call, over);
        }
        let function = self.function_for(call)?;
        if let Body::Aggregate(aggregate) = &function.body {
            return self.aggregate(call, aggregate, &function);
        }
        let arguments = self.arguments(call, &function)?;
        Ok(self.finish_call(call, &function, arguments))
    }

    fn arguments(&mut self, call: &FunctionCall, function: &Function) -> Result<Vec<Typed>> {
        let mut arguments = self.typed_list(&call.arguments)?;
        self.pass_subtypes(function, &mut arguments);
        let kept = match function.blobs {
            Blobs::AsText => 0,
            Blobs::FirstAsBytes => 1,
            Blobs::AsBytes => return Ok(arguments),
        };
        arguments.iter_mut().skip(kept).for_each(|argument| self.read_as_text(argument));
        Ok(arguments)
    }

    #[inline(never)]
    fn function_for(&mut self, call: &FunctionCall) -> Result<Function> {
        self.positional(call)?;
        // SQLite reports what is wrong with the arguments before what is wrong with the function.
        let found = self.environment.functions.find(&call.name.text, call.arguments.len());
        let function = found.or_else(|error| self.typed_list(&call.arguments).and(Err(error)))?;
        let is_in_schema = self.place != Place::Statement || !self.views.is_empty();
        if is_in_schema && !self.environment.settings.trusted_schema && function.is_registered() {
            return Err(Error::sql(format!("unsafe use of {}()", call.name)));
        }
        if !matches!(function.body, Body::Aggregate(_)) {
            if !function.dependency.is_deterministic() && self.place != Place::Check {
                self.place.prohibit("non-deterministic functions")?;
            }
            check_scalar_call(call)?;
        }
        Ok(function)
    }

    #[inline(never)]
    fn finish_call(
        &mut self,
        call: &FunctionCall,
        function: &Function,
        mut arguments: Vec<Typed>,
    ) -> Typed {
        let exprs = arguments.iter().map(|argument| &argument.expr);
        self.survey.call(&call.name, function.dependency, exprs);
        let operator = match &function.body {
            Body::Scalar(scalar) => Operator::Call(Arc::new(Call {
                name: call.name.text.to_ascii_lowercase(),
                function: scalar.clone(),
                dependency: function.dependency,
                collation: match ["min", "max", "nullif"].iter().any(|name| call.name.is(name)) {
                    true => first_collation(&arguments, &self.collations),
                    false => Collation::Binary,
                },
                loses_subtype: false,
                pure_place: match self.place {
                    Place::Statement | Place::Trigger | Place::Default => None,
                    Place::Check => Some("a CHECK constraint"),
                    Place::IndexExpression | Place::PartialIndex => Some("an index"),
                    Place::GeneratedColumn => Some("a generated column"),
                },
            })),
            Body::Lazy(Lazy::Coalesce) => Operator::Coalesce,
            Body::Lazy(Lazy::If) => {
                if arguments.len().is_multiple_of(2) {
                    arguments.push(Expr::NULL.into());
                }
                Operator::Case
            }
            Body::Lazy(Lazy::First) | Body::Aggregate(_) => {
                let first = arguments.swap_remove(0);
                let collation = first.collation.filter(|_| first.is_explicit);
                return Typed { affinity: None, collation, ..first };
            }
        };
        apply(operator, arguments)
    }

    /// An aggregate belongs to the innermost query whose columns it reads.
    #[inline(never)]
    fn aggregate(
        &mut self,
        call: &FunctionCall,
        aggregate: &Aggregate,
        function: &Function,
    ) -> Result<Typed> {
        let name = &call.name.text;
        let here = self.scopes.last().map_or(AggregateUse::Forbidden, |scope| scope.aggregate_use);
        if here == AggregateUse::Forbidden {
            here.check(name)?;
        }
        let mark = self.references.len();
        self.scope().aggregate_use = AggregateUse::Forbidden;
        self.scope().is_in_aggregate = true;
        let allowed_windows = std::mem::take(&mut self.scope().allows_windows);
        let (bound, explicit) = self.aggregate_call(call, aggregate, function)?;
        self.scope().is_in_aggregate = false;
        self.scope().allows_windows = allowed_windows;
        self.scope().aggregate_use = here;
        self.survey.call(&call.name, function.dependency, bound.arguments.iter());

        let innermost = self.scopes.len() - 1;
        let read = self.references[mark..].iter().map(|reference| reference.scope);
        let has_rows = |&scope: &usize| self.scopes[scope].is_query || self.scopes[scope].is_target;
        let owner = read.filter(has_rows).max().unwrap_or(innermost);
        let scope = &mut self.scopes[owner];
        if let Err(error) = scope.aggregate_use.check(name) {
            return match scope.aggregate_use {
                AggregateUse::InGroupBy => Err(error),
                _ => self.invalid(misplaced(name)),
            };
        }
        if let Some(inner) = bound.exprs().find_map(|expr| scope.aggregate_in(expr)) {
            return Err(misplaced(&inner.name));
        }
        let same = scope.aggregates.iter().find(|other| is_same_call(other, &bound));
        let result = same.unwrap_or(&bound).result;
        if same.is_none() {
            scope.aggregates.push(bound);
        }
        scope.plain_aggregates.push(result);
        let expr = Expr::Register(result);
        if owner != innermost {
            // What the arguments read of queries further out still makes the owner correlated.
            self.references.extract_if(mark.., |reference| reference.scope >= owner).for_each(drop);
        }
        self.note_reference(owner, &expr);
        Ok(Typed { expr, affinity: None, collation: explicit, is_explicit: explicit.is_some() })
    }

    /// The call, and the collation that a COLLATE among its arguments gives its result.
    pub(super) fn aggregate_call(
        &mut self,
        call: &FunctionCall,
        function: &Aggregate,
        found: &Function,
    ) -> Result<(AggregateCall, Option<Collation>)> {
        let arguments = self.arguments(call, found)?;
        if call.distinct && call.arguments.len() != 1 {
            return Err(Error::sql("DISTINCT aggregates must have exactly one argument"));
        }
        let explicit =
            arguments.iter().find(|argument| argument.is_explicit).and_then(|a| a.collation);
        let mut bound = AggregateCall {
            name: call.name.text.clone(),
            function: function.clone(),
            collation: match call.distinct || matches!(function, Aggregate::Min | Aggregate::Max) {
                true => first_collation(&arguments, &self.collations),
                false => Collation::Binary,
            },
            arguments: Vec::with_capacity(arguments.len()),
            distinct: call.distinct,
            filter: None,
            order: Vec::new(),
            result: self.allocate(1).get(0),
        };
        bound.arguments.extend(arguments.into_iter().map(|argument| argument.expr));
        for term in &call.order_by {
            bound.order.push(sort_key(self.typed(&term.expr)?, term, &self.collations));
        }
        if bound.is_extreme() || bound.arguments.is_empty() {
            bound.order.clear();
        }
        bound.filter = call.filter.as_ref().map(|filter| self.expression(filter)).transpose()?;
        Ok((bound, explicit))
    }
}
