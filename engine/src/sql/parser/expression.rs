//! Operators, by precedence climbing, and the operands between them.

use super::literal::negated_literal;
use super::{Parser, span, too_deep};
use crate::limits::{MAX_EXPRESSION_DEPTH, MAX_NESTING};
use crate::sql::ast::{
    BinaryOperator, Case, ColumnName, Expr, ExprKind, Name, QualifiedName, RaiseKind, UnaryOperator,
};
use crate::sql::keyword::Keyword;
use crate::sql::lexer::Kind;
use crate::stack::on_new_stack;
use crate::{Error, Result, Value};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Equality,
    Ordering,
    Bitwise,
    Sum,
    Product,
    Concatenation,
    Collation,
}

/// The precedence of a token that follows an operand, and its operator if it is a plain one.
#[inline(always)]
fn infix(kind: Kind) -> (Precedence, Option<BinaryOperator>) {
    use BinaryOperator as Operator;
    use Keyword::{Between, Glob, In, Is, Isnull, Like, Match, Not, Notnull, Regexp};
    let (precedence, operator) = match kind {
        Kind::Keyword(Keyword::Or) => (Precedence::Or, Operator::Or),
        Kind::Keyword(Keyword::And) => (Precedence::And, Operator::And),
        Kind::Equal => (Precedence::Equality, Operator::Equal),
        Kind::NotEqual => (Precedence::Equality, Operator::NotEqual),
        Kind::Less => (Precedence::Ordering, Operator::Less),
        Kind::LessOrEqual => (Precedence::Ordering, Operator::LessOrEqual),
        Kind::Greater => (Precedence::Ordering, Operator::Greater),
        Kind::GreaterOrEqual => (Precedence::Ordering, Operator::GreaterOrEqual),
        Kind::Ampersand => (Precedence::Bitwise, Operator::BitAnd),
        Kind::Bar => (Precedence::Bitwise, Operator::BitOr),
        Kind::ShiftLeft => (Precedence::Bitwise, Operator::ShiftLeft),
        Kind::ShiftRight => (Precedence::Bitwise, Operator::ShiftRight),
        Kind::Plus => (Precedence::Sum, Operator::Add),
        Kind::Minus => (Precedence::Sum, Operator::Subtract),
        Kind::Star => (Precedence::Product, Operator::Multiply),
        Kind::Slash => (Precedence::Product, Operator::Divide),
        Kind::Percent => (Precedence::Product, Operator::Remainder),
        Kind::Concatenate => (Precedence::Concatenation, Operator::Concatenate),
        Kind::Arrow => return (Precedence::Concatenation, None),
        Kind::Keyword(Keyword::Collate) => return (Precedence::Collation, None),
        Kind::Keyword(
            Between | Glob | In | Is | Isnull | Like | Match | Not | Notnull | Regexp,
        ) => {
            return (Precedence::Equality, None);
        }
        _ => return (Precedence::Lowest, None),
    };
    (precedence, Some(operator))
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Result<Expr> {
        self.expr_above(Precedence::Lowest)
    }

    /// The expression after `keyword`, if that is next.
    pub(super) fn clause(&mut self, keyword: Keyword) -> Result<Option<Expr>> {
        if self.eat(keyword) { self.expr().map(Some) } else { Ok(None) }
    }

    /// An expression whose operators all bind tighter than `floor`.
    fn expr_above(&mut self, floor: Precedence) -> Result<Expr> {
        const LEVELS_PER_STACK: usize = 200;
        if self.nesting == MAX_NESTING {
            return Err(too_deep("expressions", MAX_NESTING));
        }
        self.nesting += 1;
        let expr = match self.nesting.is_multiple_of(LEVELS_PER_STACK) {
            true => on_new_stack(|| self.operations(floor)),
            false => self.operations(floor),
        };
        self.nesting -= 1;
        expr
    }

    #[inline]
    fn operations(&mut self, floor: Precedence) -> Result<Expr> {
        let siblings_height = std::mem::take(&mut self.height);
        let start = self.token.start;
        let mut kind = self.operand()?;
        while infix(self.token.kind).0 > floor {
            kind = self.operation(Box::new(Expr { kind, span: self.span_from(start) }))?;
            self.grow()?;
        }
        self.height = self.height.max(siblings_height);
        Ok(Expr { kind, span: self.span_from(start) })
    }

    fn boxed_above(&mut self, floor: Precedence) -> Result<Box<Expr>> {
        self.expr_above(floor).map(Box::new)
    }

    /// Accounts for a new node above all that the current expression has so far.
    fn grow(&mut self) -> Result<()> {
        self.height += 1;
        if self.height > MAX_EXPRESSION_DEPTH {
            return Err(Error::sql(format!(
                "Expression tree is too large (maximum depth {MAX_EXPRESSION_DEPTH})"
            )));
        }
        Ok(())
    }

    fn operation(&mut self, left: Box<Expr>) -> Result<ExprKind> {
        let (precedence, Some(operator)) = infix(self.token.kind) else {
            return self.worded_operation(left);
        };
        self.advance();
        let right = self.boxed_above(precedence)?;
        if operator == BinaryOperator::And
            && !self.keeps_all_names
            && is_false_conjunction(&left, &right)
        {
            return Ok(ExprKind::Literal(Value::Integer(0)));
        }
        Ok(ExprKind::Binary(operator, left, right))
    }

    fn worded_operation(&mut self, operand: Box<Expr>) -> Result<ExprKind> {
        use Keyword::{Glob, Like, Match, Regexp};
        let negated = self.eat(Keyword::Not);
        match (negated, self.token.kind) {
            (_, Kind::Keyword(Keyword::Between)) => self.between(negated, operand),
            (_, Kind::Keyword(Keyword::In)) => self.membership(negated, operand),
            (_, Kind::Keyword(Glob | Like | Match | Regexp)) => self.pattern(negated, *operand),
            (false, Kind::Keyword(Keyword::Is)) => self.identity(operand),
            (false, Kind::Keyword(Keyword::Isnull)) => {
                Ok(self.null_test(BinaryOperator::Is, operand))
            }
            (false, Kind::Keyword(Keyword::Notnull)) | (true, Kind::Keyword(Keyword::Null)) => {
                Ok(self.null_test(BinaryOperator::IsNot, operand))
            }
            (false, Kind::Keyword(Keyword::Collate)) => {
                self.advance();
                Ok(ExprKind::Collate { operand, collation: Box::new(self.plain_name()?) })
            }
            (false, Kind::Arrow) => {
                let operator = self.advance();
                let right = self.expr_above(Precedence::Concatenation)?;
                Ok(self.implied_call(operator, vec![*operand, right]))
            }
            _ => Err(self.unexpected()),
        }
    }

    fn null_test(&mut self, operator: BinaryOperator, operand: Box<Expr>) -> ExprKind {
        let word = self.advance();
        let null = Expr { kind: ExprKind::Literal(Value::Null), span: span(word.start, word.end) };
        ExprKind::Binary(operator, operand, Box::new(null))
    }

    fn identity(&mut self, left: Box<Expr>) -> Result<ExprKind> {
        self.advance();
        let negated =
            self.eat(Keyword::Not) != self.eat_phrase(&[Keyword::Distinct, Keyword::From])?;
        let operator = if negated { BinaryOperator::IsNot } else { BinaryOperator::Is };
        Ok(ExprKind::Binary(operator, left, self.boxed_above(Precedence::Equality)?))
    }

    fn between(&mut self, negated: bool, operand: Box<Expr>) -> Result<ExprKind> {
        self.advance();
        let low = self.boxed_above(Precedence::And)?;
        self.expect(Keyword::And)?;
        let high = self.boxed_above(Precedence::Equality)?;
        Ok(ExprKind::Between { negated, operand, low, high })
    }

    fn pattern(&mut self, negated: bool, subject: Expr) -> Result<ExprKind> {
        let start = subject.span.start as usize;
        let operator = self.advance();
        let mut arguments = vec![self.expr_above(Precedence::Equality)?, subject];
        if self.eat(Keyword::Escape) {
            arguments.push(self.expr_above(Precedence::Equality)?);
        }
        let kind = self.implied_call(operator, arguments);
        if !negated {
            return Ok(kind);
        }
        self.grow()?;
        Ok(ExprKind::Unary(
            UnaryOperator::Not,
            Box::new(Expr { kind, span: self.span_from(start) }),
        ))
    }

    fn membership(&mut self, negated: bool, operand: Box<Expr>) -> Result<ExprKind> {
        self.advance();
        if !self.eat(Kind::LeftParen) {
            return Ok(ExprKind::InSelect { negated, operand, select: self.whole_table()? });
        }
        let kind = if self.at_select() {
            ExprKind::InSelect { negated, operand, select: self.select()? }
        } else {
            membership_in_list(negated, operand, self.optional_exprs()?)
        };
        self.expect(Kind::RightParen)?;
        Ok(kind)
    }

    /// A list of expressions, which is empty if a closing parenthesis is next.
    pub(super) fn optional_exprs(&mut self) -> Result<Vec<Expr>> {
        if self.at(Kind::RightParen) { Ok(Vec::new()) } else { self.list(Self::expr) }
    }

    #[inline(always)]
    fn operand(&mut self) -> Result<ExprKind> {
        use Keyword::{CurrentDate, CurrentTime, CurrentTimestamp};
        let kind = match self.token.kind {
            Kind::LeftParen => return self.parenthesized_operand(),
            Kind::String if self.is_dot_next() => self.column_or_call(),
            Kind::Integer | Kind::Real | Kind::String | Kind::Blob => self.constant(),
            Kind::Keyword(Keyword::Null | CurrentDate | CurrentTime | CurrentTimestamp) => {
                self.constant()
            }
            Kind::Parameter => self.parameter().map(ExprKind::Parameter),
            Kind::Minus => self.prefixed(UnaryOperator::Negate, Precedence::Collation),
            Kind::Plus => self.prefixed(UnaryOperator::Plus, Precedence::Collation),
            Kind::Tilde => self.prefixed(UnaryOperator::BitNot, Precedence::Collation),
            Kind::Keyword(Keyword::Not) => self.prefixed(UnaryOperator::Not, Precedence::Not),
            Kind::Keyword(Keyword::Case) => self.case(),
            Kind::Keyword(Keyword::Cast) => self.cast(),
            Kind::Keyword(Keyword::Raise) => self.raise(),
            Kind::Keyword(Keyword::Exists) => {
                self.advance();
                self.parenthesized(Self::select).map(ExprKind::Exists)
            }
            _ => self.column_or_call(),
        };
        if kind.is_ok() {
            self.grow()?;
        }
        kind
    }

    /// A literal, or one of the `CURRENT_…` keywords.
    pub(super) fn constant(&mut self) -> Result<ExprKind> {
        use Keyword::{CurrentDate, CurrentTime, CurrentTimestamp};
        if let Some(CurrentDate | CurrentTime | CurrentTimestamp) = self.keyword() {
            let word = self.advance();
            return Ok(self.implied_call(word, Vec::new()));
        }
        self.literal()
    }

    fn prefixed(&mut self, operator: UnaryOperator, floor: Precedence) -> Result<ExprKind> {
        self.advance();
        let operand = self.boxed_above(floor)?;
        self.unary(operator, operand)
    }

    pub(super) fn unary(
        &self,
        operator: UnaryOperator,
        mut operand: Box<Expr>,
    ) -> Result<ExprKind> {
        // A sign takes the place of a plus that follows it.
        if matches!(operator, UnaryOperator::Negate | UnaryOperator::Plus)
            && let ExprKind::Unary(UnaryOperator::Plus, inner) = operand.kind
        {
            operand = inner;
        }
        if let (UnaryOperator::Negate, ExprKind::Literal(value)) = (operator, &operand.kind)
            && let Some(negated) = negated_literal(value, operand.span.text(self.text))
        {
            return Ok(negated);
        }
        Ok(ExprKind::Unary(operator, operand))
    }

    fn parenthesized_operand(&mut self) -> Result<ExprKind> {
        self.advance();
        let kind = if self.at_select() {
            ExprKind::Subquery(self.select()?)
        } else {
            let first = self.expr()?;
            if self.eat(Kind::RightParen) {
                return Ok(first.kind);
            }
            self.row(first)?
        };
        self.expect(Kind::RightParen)?;
        self.grow()?;
        Ok(kind)
    }

    fn row(&mut self, first: Expr) -> Result<ExprKind> {
        self.expect(Kind::Comma)?;
        let mut terms = self.list(Self::expr)?;
        terms.insert(0, first);
        Ok(ExprKind::Row(terms))
    }

    #[inline]
    fn column_or_call(&mut self) -> Result<ExprKind> {
        let first = self.name()?;
        if self.at(Kind::LeftParen) {
            return self.call(first);
        }
        if self.eat(Kind::Dot) {
            return self.qualified_column(first);
        }
        Ok(ExprKind::Column(ColumnName { table: None, column: first }))
    }

    /// What follows the first dot.
    #[inline(never)]
    fn qualified_column(&mut self, first: Name) -> Result<ExprKind> {
        let second = self.name()?;
        let (table, column) = match self.eat(Kind::Dot) {
            true => (QualifiedName { schema: Some(first), name: second }, self.name()?),
            false => (QualifiedName { schema: None, name: first }, second),
        };
        Ok(ExprKind::Column(ColumnName { table: Some(Box::new(table)), column }))
    }

    fn case(&mut self) -> Result<ExprKind> {
        self.advance();
        let mut case = Box::new(Case { operand: None, branches: Vec::new(), otherwise: None });
        if !self.at(Keyword::When) {
            case.operand = Some(self.expr()?);
        }
        while case.branches.is_empty() || self.at(Keyword::When) {
            self.expect(Keyword::When)?;
            let condition = self.expr()?;
            self.expect(Keyword::Then)?;
            case.branches.push((condition, self.expr()?));
        }
        case.otherwise = self.clause(Keyword::Else)?;
        self.expect(Keyword::End)?;
        Ok(ExprKind::Case(case))
    }

    fn cast(&mut self) -> Result<ExprKind> {
        self.advance();
        self.parenthesized(|parser| {
            let operand = parser.boxed_above(Precedence::Lowest)?;
            parser.expect(Keyword::As)?;
            Ok(ExprKind::Cast { operand, type_name: parser.type_name()? })
        })
    }

    fn raise(&mut self) -> Result<ExprKind> {
        self.advance();
        self.parenthesized(|parser| {
            let kind = parser.expect_choice(&[
                (Keyword::Ignore, RaiseKind::Ignore),
                (Keyword::Rollback, RaiseKind::Rollback),
                (Keyword::Abort, RaiseKind::Abort),
                (Keyword::Fail, RaiseKind::Fail),
            ])?;
            if kind == RaiseKind::Ignore {
                return Ok(ExprKind::Raise { kind, message: None });
            }
            parser.expect(Kind::Comma)?;
            Ok(ExprKind::Raise { kind, message: Some(parser.boxed_above(Precedence::Lowest)?) })
        })
    }
}

fn membership_in_list(negated: bool, mut operand: Box<Expr>, mut list: Vec<Expr>) -> ExprKind {
    match list.as_slice() {
        // SQLite drops the operand here, and with it any error in its names.
        [] if !operand.has_call() => operand.kind = ExprKind::Literal(Value::Null),
        // `x IN ((SELECT …))` looks at all the rows, not just the first.
        [Expr { kind: ExprKind::Subquery(_), .. }] => {
            if let ExprKind::Subquery(select) = list.remove(0).kind {
                return ExprKind::InSelect { negated, operand, select };
            }
        }
        _ => {}
    }
    ExprKind::InList { negated, operand, list }
}

/// Whether it is a literal other than NULL, with any signs before it.
fn is_signed_literal(mut expr: &Expr) -> bool {
    while let ExprKind::Unary(UnaryOperator::Plus | UnaryOperator::Negate, operand) = &expr.kind {
        expr = operand;
    }
    matches!(&expr.kind, ExprKind::Literal(value) if *value != Value::Null)
}

/// Whether SQLite reads `left AND right` as `0`, without looking up the names in it.
fn is_false_conjunction(left: &Expr, right: &Expr) -> bool {
    let is_false = |expr: &Expr| match &expr.kind {
        ExprKind::Literal(Value::Integer(0)) => true,
        ExprKind::InList { negated: false, list, .. } => list.is_empty(),
        ExprKind::Binary(BinaryOperator::Is, operand, null) => {
            matches!(null.kind, ExprKind::Literal(Value::Null)) && is_signed_literal(operand)
        }
        _ => false,
    };
    (is_false(left) || is_false(right)) && !left.has_call() && !right.has_call()
}
