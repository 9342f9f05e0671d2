//! SELECT, VALUES and WITH.

use super::{Parser, too_deep};
use crate::limits::{MAX_COMPOUND_TERMS, MAX_QUERY_DEPTH};
use crate::sql::ast::{
    CommonTable, CompoundOperator, Expr, ExprKind, Limit, Name, OrderingTerm, Query, ResultColumn,
    Select, SelectCore, values_width,
};
use crate::sql::keyword::Keyword;
use crate::sql::lexer::Kind;
use crate::stack::with_stack_for_depth;
use crate::{Error, Result};
use std::collections::BTreeSet;

impl Parser<'_> {
    pub(super) fn at_select(&self) -> bool {
        matches!(self.keyword(), Some(Keyword::Select | Keyword::Values | Keyword::With))
    }

    /// Runs `inner` one level deeper, in a query or a join.
    pub(super) fn nested<T>(
        &mut self,
        limit: usize,
        inner: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.query_depth >= limit {
            return Err(too_deep("queries", limit));
        }
        self.query_depth += 1;
        let result = with_stack_for_depth(self.query_depth, || inner(self));
        self.query_depth -= 1;
        result
    }

    pub(super) fn select(&mut self) -> Result<Box<Select>> {
        self.nested(MAX_QUERY_DEPTH, |parser| {
            let start = parser.token.start;
            let with = parser.with()?;
            parser.select_after(with, start)
        })
    }

    /// The rest of a query that began at `start` with the given WITH clause.
    pub(super) fn select_after(
        &mut self,
        with: Vec<CommonTable>,
        start: usize,
    ) -> Result<Box<Select>> {
        let mut select = Select::of(self.select_core()?);
        select.with = with;
        while let Some(operator) = self.compound_operator() {
            select.compounds.push((operator, self.select_core()?));
        }
        self.select_tail(&mut select)?;
        select.span = self.span_from(start);
        Ok(select)
    }

    /// ORDER BY and LIMIT, which can't follow a VALUES.
    fn select_tail(&mut self, select: &mut Select) -> Result<()> {
        if select.compounds.len() >= MAX_COMPOUND_TERMS {
            return Err(Error::sql("too many terms in compound SELECT"));
        }
        if let SelectCore::Values(_) = select.compounds.last().map_or(&select.first, |last| &last.1)
        {
            return Ok(());
        }
        select.order_by = self.order_by()?;
        select.limit = self.limit()?;
        let Some(operator) = self.compound_operator() else { return Ok(()) };
        let clause = if select.order_by.is_empty() { "LIMIT" } else { "ORDER BY" };
        Err(Error::sql(format!("{clause} clause should come after {} not before", operator.name())))
    }

    pub(super) fn with(&mut self) -> Result<Vec<CommonTable>> {
        if !self.eat(Keyword::With) {
            return Ok(Vec::new());
        }
        self.eat(Keyword::Recursive);
        let mut seen = BTreeSet::new();
        self.list(|parser| {
            let table = parser.common_table()?;
            if !seen.insert(table.name.text.to_ascii_lowercase()) {
                return Err(Error::sql(format!("duplicate WITH table name: {}", table.name)));
            }
            Ok(table)
        })
    }

    fn common_table(&mut self) -> Result<CommonTable> {
        let name = self.name()?;
        let columns = self.optional_column_names()?;
        self.expect(Keyword::As)?;
        let materialized = match self.eat_phrase(&[Keyword::Not, Keyword::Materialized])? {
            true => Some(false),
            false => self.eat(Keyword::Materialized).then_some(true),
        };
        Ok(CommonTable { name, columns, materialized, select: self.parenthesized(Self::select)? })
    }

    fn compound_operator(&mut self) -> Option<CompoundOperator> {
        let operator = self.eat_choice(&[
            (Keyword::Union, CompoundOperator::Union),
            (Keyword::Intersect, CompoundOperator::Intersect),
            (Keyword::Except, CompoundOperator::Except),
        ])?;
        let all = operator == CompoundOperator::Union && self.eat(Keyword::All);
        Some(if all { CompoundOperator::UnionAll } else { operator })
    }

    fn select_core(&mut self) -> Result<SelectCore> {
        if self.eat(Keyword::Values) {
            return self.values().map(SelectCore::Values);
        }
        self.expect(Keyword::Select)?;
        let mut query = Box::<Query>::default();
        query.distinct = self.distinct();
        query.columns = self.list(Self::result_column)?;
        query.from = self.optional_from()?;
        query.filter = self.clause(Keyword::Where)?;
        if self.eat_phrase(&[Keyword::Group, Keyword::By])? {
            query.group_by = self.list(Self::expr)?;
        }
        query.having = self.clause(Keyword::Having)?;
        query.windows = self.window_clause()?;
        Ok(SelectCore::Query(query))
    }

    fn values(&mut self) -> Result<Vec<Vec<Expr>>> {
        let mut width = 12;
        let rows = self.list(|parser| {
            let row = parser.parenthesized(|parser| parser.list_of_about(width, Self::expr))?;
            width = row.len();
            Ok(row)
        })?;
        // SQLite compiles rows of constants as it parses them, and others only when they are used.
        let is_constant =
            |expr: &Expr| !matches!(expr.kind, ExprKind::Column(_)) && expr.subquery().is_none();
        match values_width(&rows) {
            Err(error) if rows.iter().flatten().flat_map(Expr::descendants).all(is_constant) => {
                Err(error)
            }
            _ => Ok(rows),
        }
    }

    pub(super) fn distinct(&mut self) -> bool {
        !self.eat(Keyword::All) && self.eat(Keyword::Distinct)
    }

    pub(super) fn result_column(&mut self) -> Result<ResultColumn> {
        if self.eat(Kind::Star) {
            return Ok(ResultColumn::All);
        }
        if self.at_name() && self.is_dot_next() && self.peek(2) == Kind::Star {
            let table = self.name()?;
            self.advance();
            self.advance();
            return Ok(ResultColumn::AllOf(table));
        }
        let start = self.token.start;
        let expr = self.expr()?;
        let text = self.trimmed_span_from(start).text(self.text).into();
        Ok(ResultColumn::Expr { expr, alias: self.alias()?, text })
    }

    pub(super) fn alias(&mut self) -> Result<Option<Name>> {
        let present = self.eat(Keyword::As) || (self.at_plain_name() && !self.at_call_suffix());
        if present { self.name().map(Some) } else { Ok(None) }
    }

    pub(super) fn order_by(&mut self) -> Result<Vec<OrderingTerm>> {
        let present = self.eat_phrase(&[Keyword::Order, Keyword::By])?;
        if present { self.list(Self::ordering_term) } else { Ok(Vec::new()) }
    }

    pub(super) fn ordering_term(&mut self) -> Result<OrderingTerm> {
        let expr = self.expr()?;
        let descending = self.descending();
        let mut nulls_first = None;
        if self.eat(Keyword::Nulls) {
            nulls_first =
                Some(self.expect_choice(&[(Keyword::First, true), (Keyword::Last, false)])?);
        }
        Ok(OrderingTerm { expr, descending, nulls_first })
    }

    pub(super) fn descending(&mut self) -> bool {
        !self.eat(Keyword::Asc) && self.eat(Keyword::Desc)
    }

    fn limit(&mut self) -> Result<Option<Limit>> {
        let Some(first) = self.clause(Keyword::Limit)? else { return Ok(None) };
        Ok(Some(if self.eat(Kind::Comma) {
            Limit { count: self.expr()?, offset: Some(first) }
        } else {
            Limit { count: first, offset: self.clause(Keyword::Offset)? }
        }))
    }
}
