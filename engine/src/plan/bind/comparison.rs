//! Binding comparisons, BETWEEN and IN, of single values and of row values.

use std::sync::Arc;

use smallvec::SmallVec;

use super::collation::Collations;
use super::expression::{apply, apply_to_pair, negate_if, wrong_width};
use super::select::{Body, Purpose};
use super::{Binder, Place, Typed};
use crate::plan::expression::{Comparison, Operator, Subquery};
use crate::plan::{Expr, OutputColumn};
use crate::sql::ast::{self, BinaryOperator, ExprKind};
use crate::value::key::KeySet;
use crate::value::{Affinity, Collation, Rule};
use crate::{Error, Result, Value};

/// The length from which a list of constants after IN is hashed instead of searched.
const HASHED_LIST_LENGTH: usize = 8;

#[cold]
pub(super) fn misused_row() -> Error {
    Error::sql("row value misused")
}

/// A COLLATE outranks a column's collation, and the left operand the right.
pub(super) fn rule_for(left: &Typed, right: &Typed, orders: &Collations) -> Rule {
    let (first, second) =
        if right.is_explicit && !left.is_explicit { (right, left) } else { (left, right) };
    Rule {
        affinity: Affinity::for_comparison(left.affinity, right.affinity),
        collation: orders
            .order(first.collation.or(second.collation.filter(|_| !first.is_explicit))),
    }
}

/// Whether the expression is sure to be one value, and no row.
fn is_single(expr: &ast::Expr) -> bool {
    !matches!(expr.kind, ExprKind::Row(_) | ExprKind::Subquery(_))
}

pub(super) fn compare(
    comparison: Comparison,
    left: Typed,
    right: Typed,
    orders: &Collations,
) -> Typed {
    apply_to_pair(Operator::Compare(comparison, rule_for(&left, &right, orders)), [left, right])
}

/// What a row with a COLLATE anywhere in it passes on: the collation of its first term, if that has one.
fn row_collation(row: &[Typed]) -> Option<Option<Collation>> {
    row.iter().any(|term| term.is_explicit).then(|| row[0].collation)
}

fn with_collation(explicit: Option<Option<Collation>>, result: Typed) -> Typed {
    Typed { collation: explicit.flatten(), is_explicit: explicit.is_some(), ..result }
}

#[inline(never)]
fn compare_terms(
    comparison: Comparison,
    left: Vec<Typed>,
    right: Vec<Typed>,
    orders: &Collations,
) -> Result<Typed> {
    if left.len() != right.len() {
        return Err(misused_row());
    }
    let is_row = left.len() > 1;
    let explicit = row_collation(&left).or(row_collation(&right));
    let collated = |result| with_collation(explicit, result);
    let pairs = left.into_iter().zip(right);
    let connective = match comparison {
        Comparison::NotEqual | Comparison::IsNot => Operator::Or,
        Comparison::Equal | Comparison::Is => Operator::And,
        _ if is_row => {
            let pairs: Vec<_> = pairs.collect();
            let rules = pairs.iter().map(|(left, right)| rule_for(left, right, orders)).collect();
            let operands: Vec<_> =
                pairs.into_iter().flat_map(|(left, right)| [left, right]).collect();
            return Ok(collated(apply(Operator::CompareRows(comparison, rules), operands)));
        }
        _ => Operator::And,
    };
    let mut tests: Vec<_> =
        pairs.map(|(left, right)| compare(comparison, left, right, orders)).collect();
    Ok(if is_row { collated(apply(connective, tests)) } else { tests.remove(0) })
}

#[inline(never)]
fn between_values(operands: [Typed; 3], orders: &Collations) -> Typed {
    let [value, low, high] = &operands;
    apply(Operator::Between(rule_for(value, low, orders), rule_for(value, high, orders)), operands)
}

#[inline(never)]
fn finish_between([operand, low, high]: [Vec<Typed>; 3], orders: &Collations) -> Result<Typed> {
    if [&operand, &low, &high].iter().all(|terms| terms.len() == 1) {
        return Ok(between_values([operand, low, high].map(|mut only| only.remove(0)), orders));
    }
    let explicit = [&operand, &low, &high].into_iter().find_map(|row| row_collation(row));
    let above = compare_terms(Comparison::GreaterOrEqual, operand.clone(), low, orders)?;
    let below = compare_terms(Comparison::LessOrEqual, operand, high, orders)?;
    Ok(with_collation(explicit, apply(Operator::And, [above, below])))
}

/// `operands` are the value and then the list, whose own affinities and collations don't count.
#[inline(never)]
fn finish_in_list(mut operands: Vec<Typed>, orders: &Collations) -> Typed {
    if let [_, only] = &operands[..]
        && !only.expr.reads_any(|_| true)
        && !only.expr.has_subquery()
    {
        // Its COLLATE doesn't count here, but still does in the expression around.
        let explicit = operands.iter().find(|it| it.is_explicit).map(|it| it.collation);
        let only = Typed::from(operands.remove(1).expr);
        return with_collation(
            explicit,
            compare(Comparison::Equal, operands.remove(0), only, orders),
        );
    }
    let rule = rule_for(&operands[0], &Expr::NULL.into(), orders);
    let keys = (operands.len() > HASHED_LIST_LENGTH).then(|| hash_constants(&operands[1..], rule));
    apply(Operator::InList(rule, keys.flatten()), operands)
}

fn hash_constants(list: &[Typed], rule: Rule) -> Option<Arc<KeySet>> {
    if rule.collation.is_registered() {
        return None;
    }
    let mut keys = KeySet::default();
    let mut key = Vec::new();
    for item in list {
        let Expr::Constant(value) = &item.expr else { return None };
        key.clear();
        rule.append_key(value.as_ref(), &mut key);
        keys.insert(&key);
    }
    Some(Arc::new(keys))
}

/// The list after a row value's IN, as `VALUES`.
fn rows_as_select(list: &[ast::Expr], width: usize) -> Result<Box<ast::Select>> {
    let row = |item: &ast::Expr| match &item.kind {
        ExprKind::Row(terms) if terms.len() == width => Ok(terms.clone()),
        other => {
            let count = if let ExprKind::Row(terms) = other { terms.len() } else { 1 };
            let plural = if count == 1 { "" } else { "s" };
            Err(Error::sql(format!("IN(...) element has {count} term{plural} - expected {width}")))
        }
    };
    Ok(ast::Select::of(ast::SelectCore::Values(list.iter().map(row).collect::<Result<_>>()?)))
}

impl Binder<'_> {
    /// A WHERE. Each of its terms must be valid, even beside a false one, which is tested first.
    pub(super) fn conditions(&mut self, expr: &ast::Expr) -> Result<Vec<Expr>> {
        let (mut pending, mut terms) = (SmallVec::<[_; 8]>::new(), Vec::with_capacity(4));
        pending.push(expr);
        while let Some(expr) = pending.pop() {
            if let ExprKind::Binary(BinaryOperator::And, left, right) = &expr.kind {
                pending.push(right);
                pending.push(left);
                continue;
            }
            match self.conjunct(expr)? {
                never @ Expr::Constant(Value::Integer(0)) => terms.insert(0, never),
                term => term.split_into(&mut terms),
            }
        }
        Ok(terms)
    }

    /// SQLite takes an equality of two rows apart first, so their terms may be rows.
    fn conjunct(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let (comparison, left, right) = match &expr.kind {
            ExprKind::Binary(BinaryOperator::Equal, left, right) => {
                (Comparison::Equal, left, right)
            }
            ExprKind::Binary(BinaryOperator::Is, left, right) => (Comparison::Is, left, right),
            _ => return self.expression(expr),
        };
        if !matches!((&left.kind, &right.kind), (ExprKind::Row(_), ExprKind::Row(_))) {
            return self.expression(expr);
        }
        self.equal_rows(comparison, left, right)
    }

    #[inline(never)]
    fn equal_rows(
        &mut self,
        comparison: Comparison,
        left: &ast::Expr,
        right: &ast::Expr,
    ) -> Result<Expr> {
        let (mut pending, mut tests) = (vec![(left, right)], Vec::new());
        while let Some((left, right)) = pending.pop() {
            match (&left.kind, &right.kind) {
                (ExprKind::Row(left), ExprKind::Row(right)) if left.len() == right.len() => {
                    pending.extend(left.iter().zip(right).rev());
                }
                // In a row, TRUE is just 1.
                _ => {
                    let left = self.terms(left)?;
                    tests.push(self.compare_with(comparison, left, right)?.expr);
                }
            }
        }
        Ok(if tests.len() == 1 { tests.remove(0) } else { Operator::And.of(tests) })
    }

    /// The terms of a row value or subquery; of any other expression, itself.
    pub(super) fn terms(&mut self, expr: &ast::Expr) -> Result<Vec<Typed>> {
        match &expr.kind {
            ExprKind::Row(terms) => self.typed_list(terms),
            ExprKind::Subquery(select) => self.subquery_terms(select),
            _ => self.typed_list([expr]),
        }
    }

    #[inline(never)]
    pub(super) fn comparison(
        &mut self,
        comparison: Comparison,
        left: &ast::Expr,
        right: &ast::Expr,
    ) -> Result<Typed> {
        let is_identity = matches!(comparison, Comparison::Is | Comparison::IsNot);
        if !is_identity && is_single(left) && is_single(right) {
            return Ok(compare(
                comparison,
                self.typed(left)?,
                self.typed(right)?,
                &self.collations,
            ));
        }
        let mut left = self.terms(left).map_err(|error| {
            // SQLite looks at a bare name after IS first, as it could be TRUE or FALSE.
            let is_first = is_identity && right.as_name().is_some();
            is_first.then(|| self.typed(right).err()).flatten().unwrap_or(error)
        })?;
        if is_identity
            && left.len() == 1
            && let Some(truth) = self.truth_keyword(right)
        {
            let test = apply(Operator::HasTruth(truth), left);
            return Ok(negate_if(comparison == Comparison::IsNot, test));
        }
        if let (true, [operand], ExprKind::Literal(Value::Null)) =
            (is_identity, &mut left[..], &right.kind)
            && matches!(operand.collation, Some(Collation::Unknown(_)))
        {
            (operand.collation, operand.is_explicit) = (None, false);
        }
        self.compare_with(comparison, left, right)
    }

    #[inline(never)]
    pub(super) fn truth_keyword(&self, expr: &ast::Expr) -> Option<bool> {
        let expr = expr.without_collation().0;
        let name = expr.as_name()?;
        if let Some(scope) = self.scopes.last()
            && let Some((_, truth)) = scope.truth_aliases.iter().find(|it| name.is(&it.0))
            && scope.tables.iter().all(|table| table.position(&name.text).is_none())
        {
            return Some(*truth);
        }
        let truth = name.truth()?;
        matches!(&expr.kind, ExprKind::Column(name) if matches!(self.find(name), Ok(None)))
            .then_some(truth)
    }

    pub(super) fn compare_with(
        &mut self,
        comparison: Comparison,
        left: Vec<Typed>,
        right: &ast::Expr,
    ) -> Result<Typed> {
        compare_terms(comparison, left, self.terms(right)?, &self.collations)
    }

    #[inline(never)]
    pub(super) fn between(&mut self, negated: bool, operands: [&ast::Expr; 3]) -> Result<Typed> {
        let [operand, low, high] = operands;
        if operands.into_iter().all(is_single) {
            let values = [self.typed(operand)?, self.typed(low)?, self.typed(high)?];
            return Ok(negate_if(negated, between_values(values, &self.collations)));
        }
        let terms = [self.terms(operand)?, self.terms(low)?, self.terms(high)?];
        // SQLite works out the whole row first, and would fail on a stored row that was let through.
        let is_kept = |term: &&Typed| {
            self.place == Place::PartialIndex && matches!(term.expr, Expr::Apply(..))
        };
        let evaluated =
            |term: &Typed| compare(Comparison::Is, term.clone(), term.clone(), &self.collations);
        let mut parts = Vec::from_iter(terms[0].iter().filter(is_kept).map(evaluated));
        parts.push(finish_between(terms, &self.collations)?);
        let all = if parts.len() == 1 { parts.remove(0) } else { apply(Operator::And, parts) };
        Ok(negate_if(negated, all))
    }

    #[inline(never)]
    pub(super) fn in_list(
        &mut self,
        negated: bool,
        operand: &ast::Expr,
        list: &[ast::Expr],
    ) -> Result<Typed> {
        match (&operand.kind, list) {
            (_, []) => {
                // An aggregate in the operand still makes its query an aggregate one.
                self.terms(operand)?;
                Ok(Expr::integer(negated.into()).into())
            }
            (_, [ast::Expr { kind: ExprKind::Subquery(select), .. }]) => {
                self.in_select(negated, operand, select)
            }
            (ExprKind::Row(terms), _) => self.in_rows(negated, operand, terms.len(), list),
            _ => {
                let operands = self.typed_list(std::iter::once(operand).chain(list))?;
                Ok(negate_if(negated, finish_in_list(operands, &self.collations)))
            }
        }
    }

    #[inline(never)]
    fn in_rows(
        &mut self,
        negated: bool,
        operand: &ast::Expr,
        width: usize,
        list: &[ast::Expr],
    ) -> Result<Typed> {
        self.in_select(negated, operand, &*rows_as_select(list, width)?)
    }

    #[inline(never)]
    pub(super) fn in_select(
        &mut self,
        negated: bool,
        operand: &ast::Expr,
        select: &ast::Select,
    ) -> Result<Typed> {
        // The query comes first, as it does when SQLite picks which unknown name to report.
        let opened = self.open_subquery(select, Purpose::Set)?;
        let (terms, columns) = (self.terms(operand)?, &opened.bound.columns);
        if columns.len() != terms.len() {
            return self.invalid(wrong_width(columns.len(), terms.len()));
        }
        let rule = |(term, &OutputColumn { affinity, collation, is_explicit, .. })| {
            let column = Typed { expr: Expr::NULL, affinity, collation, is_explicit };
            rule_for(term, &column, &self.collations)
        };
        let rules = Vec::from_iter(terms.iter().zip(columns).map(rule));
        // Between two rows of a write the table may change, and the rows after IN must not.
        let is_stable = !self.is_in_write || self.scopes.iter().all(|scope| scope.is_constant);
        let membership = match &opened.bound.body {
            Body::Query(query) if is_stable => query.membership(self.allocate(1).get(0), rules[0]),
            _ => None,
        };
        let subquery = Subquery { rules, membership, ..self.plan_subquery(opened)?.0 };
        let collation = row_collation(&terms);
        let test = apply(Operator::InSelect(Arc::new(subquery)), terms);
        Ok(negate_if(negated, with_collation(collation, test)))
    }
}
