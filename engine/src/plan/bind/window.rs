//! Binding calls with OVER.

use super::call::{is_same_call, sort_key};
use super::{Binder, Typed};
use crate::function::{Aggregate, Body, Dependency};
use crate::limits::MAX_COLUMNS;
use crate::plan::Expr;
use crate::plan::node::SortKey;
use crate::plan::window::{Positional, Window, WindowCall, WindowFunction};
use crate::sql::ast::{
    self, ExprKind, FrameBound, FrameUnit, FunctionCall, Name, Over, WindowFrame,
};
use crate::value::Collation;
use crate::{Error, Result};

pub(super) fn misuse(name: impl std::fmt::Display) -> Error {
    Error::sql(format!("misuse of window function {name}()"))
}

/// A later definition hides an earlier one. As in SQLite, quotes are part of a window's name.
fn find<'w>(defined: &'w [(Name, ast::Window)], name: &Name) -> Result<&'w ast::Window> {
    let name = name.as_written();
    let found = defined.iter().rfind(|(own, _)| own.as_written().eq_ignore_ascii_case(&name));
    found.map(|(_, window)| window).ok_or_else(|| Error::sql(format!("no such window: {name}")))
}

/// The window with all that it takes from its base.
fn completed(defined: &[(Name, ast::Window)], window: &ast::Window) -> Result<ast::Window> {
    let Some(name) = &window.base else { return Ok(window.clone()) };
    let base = find(defined, name)?;
    let clashes = [
        (!window.partition_by.is_empty(), "PARTITION clause"),
        (!window.order_by.is_empty() && !base.order_by.is_empty(), "ORDER BY clause"),
        (base.frame.is_some(), "frame specification"),
    ];
    if let Some((_, part)) = clashes.iter().find(|(clashes, _)| *clashes) {
        return Err(Error::sql(format!("cannot override {part} of window: {}", name.as_written())));
    }
    let order_by = base.order_by.iter().chain(&window.order_by).cloned().collect();
    Ok(ast::Window { order_by, frame: window.frame.clone(), ..base.clone() })
}

/// The windows of a WINDOW clause, each whole. As in SQLite, a base of the first is disregarded.
#[inline(never)]
pub(super) fn named_windows(clause: &[(Name, ast::Window)]) -> Result<Vec<(Name, ast::Window)>> {
    let mut defined = Vec::new();
    for (name, window) in clause {
        let window = if defined.is_empty() { window.clone() } else { completed(&defined, window)? };
        defined.push((name.clone(), window));
    }
    Ok(defined)
}

fn is_same_function(one: &WindowFunction, other: &WindowFunction) -> bool {
    use WindowFunction::{Aggregate, Positional};
    match (one, other) {
        (Aggregate(one), Aggregate(other)) => is_same_call(one, other),
        (Positional(one, these), Positional(other, those)) => (one, these) == (other, those),
        _ => false,
    }
}

impl Binder<'_> {
    /// The function that exists only with OVER, if the call is of one. An embedder's may hide it.
    pub(super) fn positional(&self, call: &FunctionCall) -> Result<Option<Positional>> {
        let (name, count) = (&call.name, call.arguments.len());
        let found = Positional::named(&name.text);
        match found.filter(|_| self.environment.functions.find(&name.text, count).is_err()) {
            None => Ok(None),
            Some((_, counts)) if !counts.contains(&count) => {
                Err(Error::sql(format!("wrong number of arguments to function {name}()")))
            }
            Some(_) if call.over.is_none() => Err(misuse(name)),
            Some((function, _)) => Ok(Some(function)),
        }
    }

    #[inline(never)]
    pub(super) fn window_call(&mut self, call: &FunctionCall, over: &Over) -> Result<Typed> {
        if call.distinct {
            return Err(Error::sql("DISTINCT is not supported for window functions"));
        }
        let allows_windows = self.scopes.last().is_some_and(|scope| scope.allows_windows);
        if allows_windows {
            self.scope().allows_windows = false;
        }
        let plain_count = self.scopes.last().map_or(0, |scope| scope.plain_aggregates.len());
        // Arguments and keys are worked out below the window, except for an aggregate that asks for subtypes.
        let was_above = self.scopes.last().is_some_and(|scope| scope.is_above_window);
        let found = self.environment.functions.find(&call.name.text, call.arguments.len());
        let is_json = found.is_ok_and(|it| matches!(it.body, Body::Aggregate(Aggregate::Json(..))));
        if was_above && !is_json {
            self.scope().is_above_window = false;
        }
        let (function, explicit) = self.window_function(call, allows_windows)?;
        self.scope().is_above_window = false;
        let mut above = Vec::from_iter(self.scope().plain_aggregates.drain(plain_count..));
        let defined = &self.scope().named_windows;
        let syntax = match over {
            Over::Named(name) => find(defined, name)?.clone(),
            Over::Defined(window) => completed(defined, window)?,
        };
        let mut frame = self.frame(&syntax)?;
        if matches!(function, WindowFunction::Positional(function, _) if !function.has_frame()) {
            frame = WindowFrame::default();
        }
        if syntax.partition_by.len() + syntax.order_by.len() > MAX_COLUMNS {
            return Err(Error::sql("too many terms in ORDER BY clause"));
        }
        let (mut partition, mut order) = (Vec::new(), Vec::new());
        for term in &syntax.partition_by {
            let value = self.typed(term)?;
            partition.push(SortKey::new(value.expr, self.collations.order(value.collation), false));
        }
        for term in &syntax.order_by {
            order.push(sort_key(self.typed(&term.expr)?, term, &self.collations));
        }
        self.scope().allows_windows = true;
        self.scope().is_above_window = was_above;
        above.retain(|&it| {
            is_json && !partition.iter().chain(&order).any(|key| key.expr == Expr::Register(it))
        });
        self.scope().plain_aggregates.truncate(plain_count);
        self.scope().plain_aggregates.extend(above);

        let call = WindowCall {
            name: call.name.text.clone(),
            function,
            frame,
            result: self.allocate(1).get(0),
        };
        let windows = &mut self.scope().windows;
        let same = windows.iter().position(|it| (&it.partition, &it.order) == (&partition, &order));
        let position = same.unwrap_or_else(|| {
            windows.push(Window { partition, order, calls: Vec::new() });
            windows.len() - 1
        });
        let calls = &mut windows[position].calls;
        let is_same = |other: &&WindowCall| {
            other.frame == call.frame
                && is_same_function(&other.function, &call.function)
                && !call.arguments().iter().any(Expr::is_volatile)
        };
        let result = calls.iter().find(is_same).unwrap_or(&call).result;
        if result == call.result {
            calls.push(call);
        }
        let expr = Expr::Register(result);
        Ok(Typed { expr, affinity: None, collation: explicit, is_explicit: explicit.is_some() })
    }

    /// The function, and the collation that a COLLATE among its arguments gives its result.
    fn window_function(
        &mut self,
        call: &FunctionCall,
        is_allowed: bool,
    ) -> Result<(WindowFunction, Option<Collation>)> {
        let name = &call.name;
        let check_place = || match is_allowed {
            false => Err(misuse(name)),
            true if call.order_by.is_empty() || call.arguments.is_empty() => Ok(()),
            true => {
                Err(Error::sql(format!("ORDER BY may not be used with non-aggregate {name}()")))
            }
        };
        if let Some(function) = self.positional(call)? {
            check_place()?;
            if call.filter.is_some() {
                return Err(Error::sql(
                    "FILTER clause may only be used with aggregate window functions",
                ));
            }
            let mut arguments = self.typed_list(&call.arguments)?;
            let count = arguments.get_mut(usize::from(function != Positional::Ntile));
            count.into_iter().for_each(|count| self.read_as_text(count));
            let explicit = arguments.iter().find(|it| it.is_explicit).and_then(|it| it.collation);
            let arguments = Vec::from_iter(arguments.into_iter().map(|argument| argument.expr));
            self.survey.call(name, Dependency::Pure, arguments.iter());
            return Ok((WindowFunction::Positional(function, arguments), explicit));
        }
        let function = self.environment.functions.find(&name.text, call.arguments.len())?;
        let aggregate = match &function.body {
            Body::Aggregate(aggregate) if !matches!(aggregate, Aggregate::Registered(_)) => {
                aggregate
            }
            _ => return Err(Error::sql(format!("{name}() may not be used as a window function"))),
        };
        check_place()?;
        let (bound, explicit) = self.aggregate_call(call, aggregate, &function)?;
        self.survey.call(name, function.dependency, bound.arguments.iter());
        Ok((WindowFunction::Aggregate(Box::new(bound)), explicit))
    }

    fn frame(&mut self, window: &ast::Window) -> Result<WindowFrame<Expr>> {
        let Some(frame) = &window.frame else { return Ok(WindowFrame::default()) };
        let WindowFrame { unit, exclusion, .. } = *frame;
        if unit == FrameUnit::Range
            && frame.offsets().next().is_some()
            && window.order_by.len() != 1
        {
            let message = "RANGE with offset PRECEDING/FOLLOWING requires one ORDER BY expression";
            return Err(Error::sql(message));
        }
        Ok(WindowFrame {
            unit,
            start: self.bound(&frame.start)?,
            end: self.bound(&frame.end)?,
            exclusion,
        })
    }

    /// As in SQLite, an offset that isn't constant is NULL, which is an error once there is a row.
    fn bound(&mut self, bound: &FrameBound<ast::Expr>) -> Result<FrameBound<Expr>> {
        let varies = |expr: &ast::Expr| match &expr.kind {
            ExprKind::Column(name) => name.table.is_some() || name.column.truth().is_none(),
            kind => matches!(kind, ExprKind::Function(_)) || expr.subquery().is_some(),
        };
        let mut offset = |expr: &ast::Expr| match expr.descendants().any(varies) {
            true => Ok(Expr::NULL),
            false => self.typed(expr).map(|offset| offset.expr),
        };
        Ok(match bound {
            FrameBound::Unbounded => FrameBound::Unbounded,
            FrameBound::Preceding(expr) => FrameBound::Preceding(offset(expr)?),
            FrameBound::CurrentRow => FrameBound::CurrentRow,
            FrameBound::Following(expr) => FrameBound::Following(offset(expr)?),
        })
    }
}
