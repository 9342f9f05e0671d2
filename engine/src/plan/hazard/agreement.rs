//! What else two rows of a join must share, if they agree in some expressions.
//!
//! If they agree in a unique key of one table, they hold the same row of it: that table is
//! *settled*. Its columns may then, through the join's equalities, give the key of another. Once
//! all are settled the two rows are one, so the expressions order the join uniquely. Starting from
//! no expressions at all, that proves that the join has at most one row.

use smallvec::SmallVec;

use super::{RowOrder, Shape};
use crate::function::TableKind;
use crate::plan::expression::{Comparison, Operator};
use crate::plan::optimize::{FunctionSource, Join, Joining, Source, SourceKind, TableSource, Tree};
use crate::plan::{Expr, Register, Registers};
use crate::value::{Affinity, Collation, Rule};

/// An expression whose values are compared by a collation, with NULL equal to NULL.
pub(super) type Compared<'q> = (&'q Expr, Collation);

pub(super) struct Agreement<'q> {
    join: &'q Join,
    given: Vec<Compared<'q>>,
    /// The conditions that both rows meet.
    terms: SmallVec<[&'q Expr; 6]>,
    settled: SmallVec<[&'q Source; 2]>,
    is_total: bool,
}

impl<'q> Agreement<'q> {
    pub(super) fn of(join: &'q Join, given: impl IntoIterator<Item = Compared<'q>>) -> Self {
        let (given, terms, settled) =
            (given.into_iter().collect(), SmallVec::new(), SmallVec::new());
        let mut agreement = Self { join, given, terms, settled, is_total: false };
        agreement.is_total = agreement.settle(join);
        agreement
    }

    /// Whether the two rows are one.
    pub(super) fn is_total(&self) -> bool {
        self.is_total
    }

    /// The order in which the join yields the rows that agree.
    pub(super) fn order(&self) -> RowOrder {
        let is_fixed = |source: &Source| match &source.kind {
            SourceKind::Derived(derived) if derived.shape.order != RowOrder::Any => true,
            SourceKind::Function(_) => true,
            _ => self.is_settled(source),
        };
        match self.is_total {
            true => RowOrder::AtMostOne,
            false if self.join.sources.iter().all(is_fixed) => RowOrder::Fixed,
            false => RowOrder::Any,
        }
    }

    /// Whether the register holds the very same value, and not only an equal one.
    pub(super) fn shares_register(&self, register: Register) -> bool {
        !self.join.owns(register) || self.settled.iter().any(|source| source.owns(register))
    }

    pub(super) fn shares(&self, expr: &Expr) -> bool {
        !expr.reads_any(|register| !self.shares_register(register))
    }

    /// Whether the expression's values are equal under that collation.
    pub(super) fn equates(&self, (expr, collation): Compared<'_>) -> bool {
        self.equates_stored(expr, Some(collation), affinity_of(self.join, expr))
    }

    /// `collation` is `None` for a rowid. `stored` is an affinity that changes none of the values.
    fn equates_stored(&self, expr: &Expr, collation: Option<Collation>, stored: Affinity) -> bool {
        let tells_apart =
            |used: Collation| used.is_binary() || collation.is_none_or(|own| own == used);
        // A conversion would make one of '1' and '01'.
        let converts_nothing = |rule: Rule| match rule.affinity {
            Affinity::Blob => true,
            Affinity::Text => stored == Affinity::Text,
            _ => stored.is_numeric(),
        };
        let pins = |(rule, left, right): (Rule, &Expr, &Expr)| {
            ((left.is(expr) && self.shares(right)) || (right.is(expr) && self.shares(left)))
                && tells_apart(rule.collation)
                && converts_nothing(rule)
        };
        self.shares(expr)
            || self.given.iter().any(|&(given, used)| given.is(expr) && tells_apart(used))
            || self.terms.iter().filter_map(|term| equality(term)).any(pins)
    }

    fn is_settled(&self, source: &Source) -> bool {
        self.settled.iter().any(|settled| std::ptr::eq(*settled, source))
    }

    /// Settles what it can of a join, and returns whether that is all.
    fn settle(&mut self, join: &'q Join) -> bool {
        self.terms.extend(&join.terms);
        loop {
            let (mut all_so_far, count) = (true, self.settled.len());
            for source in &join.sources {
                // Until its left side is settled, one row may have a partner and the other NULLs.
                let must_wait = !all_so_far && matches!(source.joining, Joining::Left(_));
                all_so_far &= self.is_settled(source) || (!must_wait && self.try_settle(source));
            }
            if all_so_far || self.settled.len() == count {
                return all_so_far;
            }
        }
    }

    fn try_settle(&mut self, source: &'q Source) -> bool {
        let term_count = self.terms.len();
        if let Joining::Left(conditions) = &source.joining {
            self.terms.extend(conditions);
        }
        let is_settled = match &source.kind {
            SourceKind::Table(table) => std::iter::once(&table.trees.own)
                .chain(&table.trees.indexes)
                .any(|it| self.has_key(table, it)),
            SourceKind::Derived(derived) => self.has_derived_key(&derived.shape, derived.output),
            SourceKind::Function(function) => self.has_function_key(function),
            SourceKind::Group(join) => self.settle(join),
            SourceKind::RightJoin(_) => false,
        };
        self.terms.truncate(term_count);
        self.settled.extend(is_settled.then_some(source));
        is_settled
    }

    fn has_key(&self, table: &TableSource, tree: &Tree) -> bool {
        let length = match &tree.index {
            Some(index) if !index.unique => return false,
            Some(index) => index.key_length,
            None => 1,
        };
        tree.conditions.iter().all(|condition| self.terms.contains(&condition))
            && tree.keys[..length].iter().all(|key| {
                // An index doesn't convert what an expression gives.
                let is_column = matches!(key.expr, Expr::Register(_));
                let stored = if is_column { key.affinity } else { Affinity::Blob };
                self.equates_stored(&key.expr, key.collation, stored)
                    && self.is_never_null(table, &key.expr)
            })
    }

    fn has_derived_key(&self, shape: &Shape, output: Registers) -> bool {
        shape.order == RowOrder::AtMostOne
            || shape.keys.iter().any(|key| {
                key.iter().all(|column| {
                    let expr = Expr::Register(output.get(column.position));
                    self.equates_stored(&expr, Some(column.collation), column.affinity)
                })
            })
    }

    /// The arguments must be the same, also those that conditions give.
    fn has_function_key(&self, source: &FunctionSource) -> bool {
        let is_same = |(position, argument): (usize, &Option<Expr>)| match argument {
            Some(argument) => self.shares(argument),
            None => {
                !self.terms.iter().any(|term| term.reads_any(|it| it == source.parameter(position)))
            }
        };
        let key = match source.function.kind {
            TableKind::Json { .. } => source.function.position("id"),
            TableKind::Series => source.function.position("value"),
            TableKind::Pragma { .. } => None,
        };
        let is_equal = |position| {
            self.equates_stored(
                &Expr::Register(source.registers.get(position)),
                None,
                Affinity::Integer,
            )
        };
        source.arguments.iter().enumerate().all(is_same)
            && key.into_iter().chain([source.function.rowid_position()]).any(is_equal)
    }

    /// A unique index holds any number of NULLs.
    fn is_never_null(&self, table: &TableSource, expr: &Expr) -> bool {
        let is_declared = slot_of(table, expr).is_some_and(|slot| {
            table.table.columns.get(slot).is_none_or(|column| column.not_null.is_some())
        });
        is_declared || self.terms.iter().any(|term| term.non_null_operands().contains(expr))
    }
}

/// The rule and the sides of a condition that holds only if they are equal.
fn equality(term: &Expr) -> Option<(Rule, &Expr, &Expr)> {
    let Expr::Apply(operator, operands) = term else { return None };
    match (operator, &operands[..]) {
        (
            Operator::Compare(Comparison::Equal | Comparison::Is, rule) | Operator::InList(rule, _),
            [left, right],
        ) => Some((*rule, left, right)),
        _ => None,
    }
}

fn slot_of(table: &TableSource, expr: &Expr) -> Option<usize> {
    let &Expr::Register(register) = expr else { return None };
    table.registers.contains(register).then(|| table.slot_of(register))
}

/// The affinity of a table's column, if the expression is one, and else the one that converts nothing.
pub(super) fn affinity_of(join: &Join, expr: &Expr) -> Affinity {
    let mut found = Affinity::Blob;
    join.for_each_source(&mut |source| {
        if let SourceKind::Table(table) = &source.kind
            && let Some(slot) = slot_of(table, expr)
        {
            found = table.table.columns.get(slot).map_or(Affinity::Integer, |it| it.affinity);
        }
    });
    found
}
