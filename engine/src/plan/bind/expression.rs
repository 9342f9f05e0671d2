//! Binding expressions. Each kind has a function of its own, to keep the recursion's frames small.

use std::sync::Arc;

use super::comparison::{misused_row, rule_for};
use super::select::{BoundSubquery, Purpose};
use super::{Binder, Place, Typed};
use crate::limits::MAX_EXPRESSION_DEPTH;
use crate::plan::expression::{Comparison, Operator, Subquery};
use crate::plan::{Expr, OutputColumn};
use crate::sql::ast::{self, BinaryOperator, ExprKind, RaiseKind, UnaryOperator};
use crate::stack::on_new_stack;
use crate::value::arithmetic::Arithmetic;
use crate::value::{Affinity, TextEncoding};
use crate::{Error, Result, Value};

/// Applies an operator. Its result has no affinity, and of collations only a COLLATE's.
pub(super) fn apply(
    operator: Operator,
    operands: impl IntoIterator<Item = Typed, IntoIter: ExactSizeIterator>,
) -> Typed {
    let operands = operands.into_iter();
    let (mut exprs, mut explicit) = (Vec::with_capacity(operands.len()), None);
    for operand in operands {
        explicit = explicit.or(operand.is_explicit.then_some(operand.collation));
        exprs.push(operand.expr);
    }
    let (expr, collation) = (operator.of(exprs), explicit.flatten());
    Typed { expr, affinity: None, collation, is_explicit: collation.is_some() }
}

/// As [`apply`], for the commonest number of operands.
#[inline]
pub(super) fn apply_to_pair(operator: Operator, [left, right]: [Typed; 2]) -> Typed {
    let explicit = |operand: &Typed| operand.collation.filter(|_| operand.is_explicit);
    let collation = explicit(&left).or(explicit(&right));
    let expr = Expr::Apply(operator, Box::new([left.expr, right.expr]));
    Typed { expr, affinity: None, collation, is_explicit: collation.is_some() }
}

pub(super) fn negate_if(negated: bool, condition: Typed) -> Typed {
    if negated { apply(Operator::Not, [condition]) } else { condition }
}

pub(super) fn wrong_width(actual: usize, expected: usize) -> Error {
    Error::sql(format!("sub-select returns {actual} columns - expected {expected}"))
}

enum Binary {
    Connective(Operator),
    Comparison(Comparison),
    Plain(Operator),
}

fn classify(operator: BinaryOperator) -> Binary {
    let arithmetic = |operator| Binary::Plain(Operator::Arithmetic(operator));
    match operator {
        BinaryOperator::Or => Binary::Connective(Operator::Or),
        BinaryOperator::And => Binary::Connective(Operator::And),
        BinaryOperator::Equal => Binary::Comparison(Comparison::Equal),
        BinaryOperator::NotEqual => Binary::Comparison(Comparison::NotEqual),
        BinaryOperator::Is => Binary::Comparison(Comparison::Is),
        BinaryOperator::IsNot => Binary::Comparison(Comparison::IsNot),
        BinaryOperator::Less => Binary::Comparison(Comparison::Less),
        BinaryOperator::LessOrEqual => Binary::Comparison(Comparison::LessOrEqual),
        BinaryOperator::Greater => Binary::Comparison(Comparison::Greater),
        BinaryOperator::GreaterOrEqual => Binary::Comparison(Comparison::GreaterOrEqual),
        BinaryOperator::BitAnd => arithmetic(Arithmetic::BitAnd),
        BinaryOperator::BitOr => arithmetic(Arithmetic::BitOr),
        BinaryOperator::ShiftLeft => arithmetic(Arithmetic::ShiftLeft),
        BinaryOperator::ShiftRight => arithmetic(Arithmetic::ShiftRight),
        BinaryOperator::Add => arithmetic(Arithmetic::Add),
        BinaryOperator::Subtract => arithmetic(Arithmetic::Subtract),
        BinaryOperator::Multiply => arithmetic(Arithmetic::Multiply),
        BinaryOperator::Divide => arithmetic(Arithmetic::Divide),
        BinaryOperator::Remainder => arithmetic(Arithmetic::Remainder),
        BinaryOperator::Concatenate => Binary::Plain(Operator::Concatenate),
    }
}

/// Joins two conditions by AND or OR, extending a chain of the same operator.
#[inline(never)]
fn connect(operator: Operator, operands: [Typed; 2]) -> Typed {
    let decisive = matches!(operator, Operator::Or);
    let decides = |operand: &Typed| matches!(operand.expr, Expr::Constant(Value::Integer(value)) if (value != 0) == decisive);
    if operands.iter().any(decides) {
        return Expr::integer(decisive.into()).into();
    }
    let mut result = apply_to_pair(operator.clone(), operands);
    if let Expr::Apply(_, operands) = &mut result.expr
        && operands.iter().any(|it| matches!(it, Expr::Apply(inner, _) if *inner == operator))
    {
        let mut terms = Vec::new();
        for operand in std::mem::take(operands) {
            match operand {
                Expr::Apply(inner, chain) if inner == operator => terms.extend(chain),
                other => terms.push(other),
            }
        }
        *operands = terms.into();
    }
    result
}

#[inline(never)]
fn finish_unary(operator: UnaryOperator, operand: Typed, is_literal: bool) -> Typed {
    match (operator, &operand.expr) {
        (UnaryOperator::Plus, Expr::Constant(_)) => Typed { affinity: None, ..operand },
        (UnaryOperator::Plus, _) => Typed {
            expr: Operator::Plus(operand.affinity).of([operand.expr]),
            affinity: None,
            ..operand
        },
        (UnaryOperator::Not, _) => apply(Operator::Not, [operand]),
        (UnaryOperator::BitNot, _) => apply(Operator::BitNot, [operand]),
        (UnaryOperator::Negate, Expr::Constant(Value::Real(real))) if is_literal => {
            Expr::Constant(Value::Real(-real)).into()
        }
        (UnaryOperator::Negate, &Expr::Constant(Value::Integer(integer)))
            if integer != i64::MIN && !operand.is_explicit =>
        {
            Expr::integer(-integer).into()
        }
        (UnaryOperator::Negate, _) => {
            apply(Operator::Arithmetic(Arithmetic::Subtract), [Expr::integer(0).into(), operand])
        }
    }
}

/// Unoptimised, binding takes 2 KiB a level, so the deeper levels get a stack of their own.
const DEPTH_ON_CALLERS_STACK: usize = 256;

#[cold]
fn too_deep() -> Error {
    Error::sql(format!("Expression tree is too large (maximum depth {MAX_EXPRESSION_DEPTH})"))
}

impl Binder<'_> {
    /// Makes sure that an expression of that height fits below the one being bound.
    pub(super) fn reach_depth(&mut self, height: usize) -> Result<()> {
        let depth = self.expression_depth + height;
        self.deepest.0 = self.deepest.0.max(depth);
        if depth > MAX_EXPRESSION_DEPTH { Err(too_deep()) } else { Ok(()) }
    }

    pub(super) fn typed(&mut self, expr: &ast::Expr) -> Result<Typed> {
        self.reach_depth(1)?;
        self.expression_depth += 1;
        let typed = if self.expression_depth == DEPTH_ON_CALLERS_STACK {
            on_new_stack(|| self.node(expr))
        } else {
            self.node(expr)
        };
        self.expression_depth -= 1;
        typed
    }

    fn node(&mut self, expr: &ast::Expr) -> Result<Typed> {
        match &expr.kind {
            ExprKind::Literal(_)
            | ExprKind::OversizedHex(_)
            | ExprKind::TargetColumn(_)
            | ExprKind::Parameter(_) => self.leaf(&expr.kind),
            ExprKind::Row(terms) => {
                self.typed_list(terms).and_then(|_| self.invalid(misused_row()))
            }
            ExprKind::Column(name) => self.column(name),
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand),
            ExprKind::Binary(operator, left, right) => match classify(*operator) {
                Binary::Comparison(comparison) => self.comparison(comparison, left, right),
                Binary::Connective(operator) => self.binary(operator, left, right, connect),
                Binary::Plain(operator) => self.binary(operator, left, right, apply_to_pair),
            },
            ExprKind::Between { negated, operand, low, high } => {
                self.between(*negated, [operand, low, high])
            }
            ExprKind::InList { negated, operand, list } => self.in_list(*negated, operand, list),
            ExprKind::InSelect { negated, operand, select } => {
                self.in_select(*negated, operand, select)
            }
            ExprKind::Exists(select) => self.exists(select),
            ExprKind::Subquery(select) => self.scalar_subquery(select),
            ExprKind::Case(case) => self.case(case),
            ExprKind::Cast { operand, type_name } => self.cast(operand, type_name),
            ExprKind::Collate { operand, collation } => self.collate(operand, collation),
            ExprKind::Function(call) => self.call(call),
            ExprKind::Raise { kind, message } => self.raise(*kind, message.as_deref()),
        }
    }

    pub(super) fn typed_list<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<Vec<Typed>> {
        let exprs = exprs.into_iter();
        let mut list = Vec::with_capacity(exprs.size_hint().0);
        for expr in exprs {
            list.push(self.typed(expr)?);
        }
        Ok(list)
    }

    #[inline(never)]
    fn leaf(&mut self, kind: &ExprKind) -> Result<Typed> {
        match kind {
            ExprKind::Literal(value) => Ok(Expr::Constant(value.clone()).into()),
            ExprKind::Parameter(number) => {
                self.place.prohibit("parameters")?;
                Ok(Expr::Parameter(number - 1).into())
            }
            ExprKind::OversizedHex(text) => {
                self.invalid(Error::sql(format!("hex literal too big: {text}")))
            }
            &ExprKind::TargetColumn(position) => {
                let target = &self.scope().tables[0];
                let column = position.map(|it| target.column(it)).or_else(|| target.rowid());
                Ok(column.expect("a table without a rowid has a key").value)
            }
            _ => unreachable!("only leaves are bound here"),
        }
    }

    #[inline(never)]
    fn unary(&mut self, operator: UnaryOperator, operand: &ast::Expr) -> Result<Typed> {
        let is_literal = matches!(operand.kind, ExprKind::Literal(_));
        let mut operand = self.typed(operand)?;
        if matches!(operator, UnaryOperator::Negate | UnaryOperator::BitNot) {
            self.read_as_text(&mut operand);
        }
        Ok(finish_unary(operator, operand, is_literal))
    }

    #[inline(never)]
    fn binary(
        &mut self,
        operator: Operator,
        left: &ast::Expr,
        right: &ast::Expr,
        combine: fn(Operator, [Typed; 2]) -> Typed,
    ) -> Result<Typed> {
        let mut operands = [self.typed(left)?, self.typed(right)?];
        if !matches!(operator, Operator::And | Operator::Or | Operator::Concatenate) {
            operands.iter_mut().for_each(|operand| self.read_as_text(operand));
        }
        Ok(combine(operator, operands))
    }

    /// For an operand whose blobs are taken for text or numbers: their bytes are in the file's encoding.
    #[inline]
    pub(super) fn read_as_text(&self, operand: &mut Typed) {
        let is_no_blob =
            matches!(&operand.expr, Expr::Constant(it) if !matches!(it, Value::Blob(_)));
        if self.encoding() != TextEncoding::Utf8 && !is_no_blob {
            let expr = std::mem::replace(&mut operand.expr, Expr::NULL);
            operand.expr = Operator::DecodeBlob.of([expr]);
        }
    }

    #[inline(never)]
    fn cast(&mut self, operand: &ast::Expr, type_name: &str) -> Result<Typed> {
        let affinity =
            if type_name.is_empty() { Affinity::Numeric } else { Affinity::of_type(type_name) };
        let mut operand = self.typed(operand)?;
        if affinity != Affinity::Blob {
            self.read_as_text(&mut operand);
        }
        let expr = Operator::Cast(affinity).of([operand.expr]);
        Ok(Typed { expr, affinity: Some(affinity), ..operand })
    }

    #[inline(never)]
    fn collate(&mut self, operand: &ast::Expr, name: &ast::Name) -> Result<Typed> {
        let operand = self.typed(operand)?;
        Ok(Typed {
            collation: Some(self.collations.named(&name.text)),
            is_explicit: true,
            ..operand
        })
    }

    #[inline(never)]
    fn raise(&mut self, kind: RaiseKind, message: Option<&ast::Expr>) -> Result<Typed> {
        if self.place != Place::Trigger {
            return self.invalid(Error::sql("RAISE() may only be used within a trigger-program"));
        }
        self.survey.raise(kind);
        let mut message = self.typed_list(message)?;
        message.iter_mut().for_each(|message| self.read_as_text(message));
        Ok(apply(Operator::Raise(kind), message))
    }

    #[inline(never)]
    fn case(&mut self, case: &ast::Case) -> Result<Typed> {
        let subject = case.operand.as_ref().map(|operand| self.terms(operand)).transpose()?;
        let mut operands = Vec::new();
        let mut rules = Vec::new();
        for (when, then) in &case.branches {
            operands.push(match subject.as_deref() {
                Some(row @ [_, _, ..]) => {
                    self.compare_with(Comparison::Equal, row.to_vec(), when)?
                }
                _ => self.typed(when)?,
            });
            if let (Some([subject]), Some(candidate)) = (subject.as_deref(), operands.last()) {
                rules.push(rule_for(subject, candidate, &self.collations));
            }
            operands.push(self.typed(then)?);
        }
        operands.push(match &case.otherwise {
            Some(otherwise) => self.typed(otherwise)?,
            None => Expr::NULL.into(),
        });
        if rules.is_empty() {
            return Ok(apply(Operator::Case, operands));
        }
        operands.splice(..0, subject.into_iter().flatten());
        Ok(apply(Operator::Switch(rules.into()), operands))
    }

    pub(super) fn subquery(
        &mut self,
        select: &ast::Select,
        purpose: Purpose<'_>,
    ) -> Result<(Subquery, Vec<OutputColumn>)> {
        let opened = self.open_subquery(select, purpose)?;
        self.plan_subquery(opened)
    }

    pub(super) fn open_subquery(
        &mut self,
        select: &ast::Select,
        purpose: Purpose<'_>,
    ) -> Result<BoundSubquery> {
        self.place.prohibit("subqueries")?;
        let (mark, first_read) = (self.references.len(), self.survey.reads.len());
        let bound = self.bind_select(select, purpose)?;
        let (outer, reads) =
            (self.registers_read_since(mark), self.survey.reads[first_read..].to_vec());
        Ok(BoundSubquery { bound, outer, reads })
    }

    pub(super) fn plan_subquery(
        &mut self,
        BoundSubquery { bound, outer, reads }: BoundSubquery,
    ) -> Result<(Subquery, Vec<OutputColumn>)> {
        let (select, _) = self.finish(bound)?;
        let subquery = Subquery {
            slot: self.size.allocate_slot(),
            root: select.root,
            output: select.output,
            declared_type: select
                .columns
                .first()
                .map(|it| it.declared_type.clone())
                .unwrap_or_default(),
            outer,
            rules: Vec::new(),
            subtype: self.subtypes.of_subquery.take(),
            reads,
            membership: None,
        };
        Ok((subquery, select.columns))
    }

    #[inline(never)]
    fn exists(&mut self, select: &ast::Select) -> Result<Typed> {
        let (subquery, ..) = self.subquery(select, Purpose::Existence)?;
        Ok(Operator::Exists(Arc::new(subquery)).of([]).into())
    }

    #[inline(never)]
    fn scalar_subquery(&mut self, select: &ast::Select) -> Result<Typed> {
        let mut terms = self.subquery_terms(select)?;
        if terms.len() == 1 {
            Ok(terms.remove(0))
        } else {
            self.invalid(wrong_width(terms.len(), 1))
        }
    }

    /// The columns of a subquery's first row. They have affinities, but no collations.
    pub(super) fn subquery_terms(&mut self, select: &ast::Select) -> Result<Vec<Typed>> {
        let (subquery, columns) = self.subquery(select, Purpose::FirstRow)?;
        let subquery = Arc::new(subquery);
        let term = |(position, column): (usize, &OutputColumn)| Typed {
            expr: Operator::Scalar(subquery.clone(), position).of([]),
            affinity: column.affinity,
            collation: None,
            is_explicit: false,
        };
        Ok(columns.iter().enumerate().map(term).collect())
    }
}
