//! Table-valued functions in a join. A function's loop stands inside those of the sources that its
//! arguments read.

use std::sync::Arc;

use compact_str::CompactString;

use super::conditions::Conditions;
use super::constraint::{Constraints, Sides, Test};
use super::order::{Estimate, Sources};
use super::{Join, Joining, Source, SourceKind, Tree};
use crate::function::{TableFunction, TableKind};
use crate::plan::expression::{Comparison, Operator};
use crate::plan::node::{FunctionScan, Node, SeriesBound, SortKey};
use crate::plan::register::RegisterSet;
use crate::plan::{Expr, Register, Registers};
use crate::value::Affinity;
use crate::{Error, Result};

/// The guess at how many rows a function has, and at what each costs.
const ROWS: f64 = 25.0;
const ROW_COST: f64 = 2.0;

pub(in crate::plan) struct FunctionSource {
    pub label: CompactString,
    pub function: Arc<TableFunction>,
    pub registers: Registers,
    /// One for each parameter.
    pub arguments: Vec<Option<Expr>>,
}

impl FunctionSource {
    pub(in crate::plan) fn given(&self) -> impl Iterator<Item = &Expr> + Clone {
        self.arguments.iter().flatten()
    }

    pub(in crate::plan) fn reads_any(&self, test: impl Fn(Register) -> bool) -> bool {
        self.given().any(|argument| argument.reads_any(&test))
    }

    /// The hidden column that shows an argument.
    pub(in crate::plan) fn parameter(&self, position: usize) -> Register {
        self.registers.get(self.function.shown + position)
    }

    /// The sources that its arguments read.
    pub(super) fn inputs(&self, sources: &[Source]) -> Sources {
        let is_read = |(_, source): &(usize, &Source)| self.reads_any(|it| source.owns(it));
        sources.iter().enumerate().filter(is_read).fold(0, |all, (position, _)| all | 1 << position)
    }

    /// Its rows may be kept in memory, if they are the same in each pass and are sought by a key.
    pub(super) fn estimate(&self, terms: &[&Expr], sources: &[Source]) -> Estimate {
        let conditions = Conditions::sort(terms, Sides::Table(self.registers));
        let may_store = !conditions.keys.is_empty()
            && !matches!(self.function.kind, TableKind::Series)
            && self.inputs(sources) == 0
            && !self.given().any(Expr::is_volatile);
        let is_sought = !conditions.keys.is_empty();
        let made = match self.function.kind {
            TableKind::Series if is_sought && !self.bounds(terms.iter().copied()).is_empty() => 1.0,
            TableKind::Series => self.series_length(terms),
            _ => ROWS,
        };
        let (cost, rows) = (made * ROW_COST, if is_sought { 1.0 } else { made });
        let stored = may_store.then(|| conditions.stored_costs(cost, made));
        Estimate { cost, rows, stored, is_always_stored: false }
    }

    fn series_length(&self, terms: &[&Expr]) -> f64 {
        let bounds = self.bounds(terms.iter().copied());
        let is_bounded = |is_lower| bounds.iter().any(|bound| bound.is_lower == is_lower);
        match &self.arguments[..2] {
            [None, _] if !is_bounded(true) => u64::MAX as f64,
            [_, None] if !is_bounded(false) => u32::MAX.into(),
            [Some(Expr::Constant(start)), Some(Expr::Constant(stop))] if bounds.is_empty() => {
                start.as_ref().to_integer().abs_diff(stop.as_ref().to_integer()) as f64 + 1.0
            }
            _ => ROWS,
        }
    }

    /// Yields the rows that meet `terms`, with those of its registers that are `needed` filled.
    pub(super) fn node(&self, terms: &[&Expr], needed: &RegisterSet) -> Node {
        let mut needed = needed.clone();
        needed.add_reads(terms.iter().copied());
        let start = self.registers.positions().start;
        let (columns, hidden): (Vec<_>, Vec<_>) = (needed.within(self.registers))
            .map(|register| register.position() - start)
            .filter(|&position| position < self.function.columns.len())
            .partition(|&position| position < self.function.shown);
        let scan = FunctionScan {
            label: self.label.clone(),
            function: self.function.clone(),
            arguments: self.arguments.clone(),
            bounds: self.bounds(terms.iter().copied()),
            registers: self.registers,
            columns,
            shows_arguments: !hidden.is_empty(),
        };
        Node::Function(Arc::new(scan)).filtered(terms.iter().map(|&term| term.clone()).collect())
    }

    /// What the conditions say about the values of a series.
    fn bounds<'e>(&self, terms: impl Iterator<Item = &'e Expr>) -> Vec<SeriesBound> {
        use Comparison::{Greater, GreaterOrEqual, Less, LessOrEqual};
        let (mut found, mut bounds) = (Constraints::new(), Vec::new());
        if matches!(self.function.kind, TableKind::Series) {
            let steady = terms.filter(|term| !term.is_volatile());
            steady.for_each(|term| Sides::Table(self.registers).collect(term, &mut found));
        }
        for constraint in found {
            if let Test::Compare(comparison, value) = constraint.test
                && *constraint.key == Expr::Register(self.registers.get(0))
                && constraint.rule.affinity != Affinity::Text
            {
                let bound = |is_lower| SeriesBound { value: value.clone(), is_lower };
                bounds.extend((!matches!(comparison, Less | LessOrEqual)).then(|| bound(true)));
                bounds.extend(
                    (!matches!(comparison, Greater | GreaterOrEqual)).then(|| bound(false)),
                );
            }
        }
        bounds
    }

    /// Gives each parameter without an argument the value that a condition equates its column with.
    /// An argument that reads a row which `isnt_there` yet counts as left out.
    fn settle_arguments(
        &mut self,
        terms: &mut Vec<Expr>,
        isnt_there: impl Fn(Register) -> bool,
    ) -> Result<()> {
        for position in 0..self.arguments.len() {
            let column = Expr::Register(self.parameter(position));
            let value_in = |term: &Expr| {
                let Expr::Apply(Operator::Compare(Comparison::Equal, _), sides) = term else {
                    return None;
                };
                let value = &sides[1 - sides.iter().position(|side| *side == column)?];
                (!value.reads_any(&isnt_there)).then(|| value.clone())
            };
            let argument = &mut self.arguments[position];
            argument.take_if(|argument| argument.reads_any(&isnt_there));
            if argument.is_none()
                && let Some(found) = terms.iter().position(|term| value_in(term).is_some())
            {
                *argument = value_in(&terms.remove(found));
            }
        }
        let usable = terms
            .iter()
            .filter(|term| !term.reads_any(|it| isnt_there(it) && !self.registers.contains(it)));
        let is_series = matches!(self.function.kind, TableKind::Series);
        if is_series && self.arguments[0].is_none() && self.bounds(usable).is_empty() {
            return Err(Error::sql("first argument to \"generate_series()\" missing or unusable"));
        }
        Ok(())
    }
}

impl Join {
    /// SQLite loses the subtype of `json_each`'s values when it sorts rows into groups. So does this,
    /// unless a table that may be outermost is in the order of one of the `keys`, and none reads a
    /// `json_each`. That way the result doesn't follow the plan.
    pub(super) fn without_subtypes(&self, keys: &[SortKey], mut rows: Node) -> Node {
        let (mut flags, mut has_order, mut is_key) = (Vec::new(), keys.is_empty(), false);
        let leads = |tree: &Tree| keys.iter().any(|key| tree.keys[0].is(&key.expr, key.collation));
        self.for_each_source(&mut |source| match &source.kind {
            SourceKind::Table(table) if matches!(source.joining, Joining::Inner) => {
                has_order |= table.trees().any(leads);
            }
            SourceKind::Function(source)
                if matches!(source.function.kind, TableKind::Json { .. }) =>
            {
                flags.push(source.registers.last());
                is_key |=
                    keys.iter().any(|key| key.expr.reads_any(|it| source.registers.contains(it)));
            }
            _ => {}
        });
        for flag in flags.into_iter().filter(|_| is_key || !has_order) {
            rows = rows.projected(vec![Expr::integer(0)], flag);
        }
        rows
    }

    pub(super) fn settle_arguments(&mut self) -> Result<()> {
        for position in 0..self.sources.len() {
            let (source, later) =
                self.sources[position..].split_first_mut().expect("it is in range");
            let SourceKind::Function(function) = &mut source.kind else { continue };
            let terms = if let Joining::Left(conditions) = &mut source.joining {
                conditions
            } else {
                &mut self.terms
            };
            let (own, inside) = (
                function.registers,
                later.iter().filter(|it| !matches!(it.joining, Joining::Inner)),
            );
            function.settle_arguments(terms, |it| {
                own.contains(it) || inside.clone().any(|source| source.owns(it))
            })?;
        }
        Ok(())
    }
}
