//! INSERT, UPDATE and DELETE.

use super::{Parser, span};
use crate::sql::ast::{
    Assignment, CommonTable, Conflict, Delete, Expr, ExprKind, IndexHint, Insert, ResultColumn,
    STORED_DELAYED, Span, Update, Upsert, WriteTarget,
};
use crate::sql::keyword::Keyword;
use crate::sql::lexer::Kind;
use crate::{Error, Result};

impl Parser<'_> {
    pub(super) fn insert(&mut self, with: Vec<CommonTable>) -> Result<Box<Insert>> {
        let replace = self.advance().kind == Keyword::Replace.into();
        let delayed = self.delayed();
        let conflict = if replace { Some(Conflict::Replace) } else { self.or_conflict()? };
        let delayed = delayed.or_else(|| self.delayed());
        self.expect(Keyword::Into)?;
        let target = self.write_target()?;
        let columns = if self.at(Kind::LeftParen) { self.names()? } else { Vec::new() };
        // A trigger's body can't have DEFAULT VALUES.
        let (source, upserts) =
            if !self.stored && self.eat_phrase(&[Keyword::Default, Keyword::Values])? {
                (None, Vec::new())
            } else {
                (Some(self.select()?), self.upserts()?)
            };
        let returning = self.returning()?;
        let insert =
            Insert { with, conflict, delayed, target, columns, source, upserts, returning };
        Ok(Box::new(insert))
    }

    fn delayed(&mut self) -> Option<Span> {
        if self.is_word(self.token, "delayed") {
            let word = self.advance();
            return Some(span(word.start, word.end));
        }
        let gap = &self.text[self.previous_end..self.token.start];
        let start = self.previous_end + gap.len() - gap.trim_start().len();
        (self.stored && gap.trim() == STORED_DELAYED)
            .then(|| span(start, start + STORED_DELAYED.len()))
    }

    pub(super) fn update(&mut self, with: Vec<CommonTable>) -> Result<Box<Update>> {
        self.advance();
        let conflict = self.or_conflict()?;
        let target = self.hinted_target()?;
        let assignments = self.assignments()?;
        let from = self.optional_from()?;
        let (filter, returning) = self.filter_and_returning()?;
        Ok(Box::new(Update { with, conflict, target, assignments, from, filter, returning }))
    }

    pub(super) fn delete(&mut self, with: Vec<CommonTable>) -> Result<Box<Delete>> {
        self.advance();
        self.expect(Keyword::From)?;
        let target = self.hinted_target()?;
        let (filter, returning) = self.filter_and_returning()?;
        Ok(Box::new(Delete { with, target, filter, returning }))
    }

    fn filter_and_returning(&mut self) -> Result<(Option<Expr>, Vec<ResultColumn>)> {
        let filter = self.clause(Keyword::Where)?;
        Ok((filter, if self.stored { Vec::new() } else { self.returning()? }))
    }

    fn returning(&mut self) -> Result<Vec<ResultColumn>> {
        if self.eat(Keyword::Returning) { self.list(Self::result_column) } else { Ok(Vec::new()) }
    }

    fn or_conflict(&mut self) -> Result<Option<Conflict>> {
        if self.eat(Keyword::Or) { self.conflict().map(Some) } else { Ok(None) }
    }

    pub(super) fn conflict(&mut self) -> Result<Conflict> {
        self.expect_choice(&[
            (Keyword::Rollback, Conflict::Rollback),
            (Keyword::Abort, Conflict::Abort),
            (Keyword::Fail, Conflict::Fail),
            (Keyword::Ignore, Conflict::Ignore),
            (Keyword::Replace, Conflict::Replace),
        ])
    }

    fn write_target(&mut self) -> Result<WriteTarget> {
        let name = self.qualified_name()?;
        let alias = if self.eat(Keyword::As) { Some(self.name()?) } else { None };
        Ok(WriteTarget { name, alias, hint: IndexHint::None })
    }

    fn hinted_target(&mut self) -> Result<WriteTarget> {
        let target = self.write_target()?;
        Ok(WriteTarget { hint: self.index_hint()?, ..target })
    }

    fn upserts(&mut self) -> Result<Vec<Upsert>> {
        let mut upserts = Vec::<Upsert>::new();
        while upserts.last().is_none_or(|last| !last.target.is_empty())
            && self.eat_phrase(&[Keyword::On, Keyword::Conflict])?
        {
            upserts.push(self.upsert()?);
        }
        Ok(upserts)
    }

    fn upsert(&mut self) -> Result<Upsert> {
        let (target, target_filter) = if self.at(Kind::LeftParen) {
            (self.parenthesized(Self::conflict_target)?, self.clause(Keyword::Where)?)
        } else {
            (Vec::new(), None)
        };
        self.expect(Keyword::Do)?;
        let (assignments, filter) = if self.eat(Keyword::Nothing) {
            (Vec::new(), None)
        } else {
            self.expect(Keyword::Update)?;
            (self.assignments()?, self.clause(Keyword::Where)?)
        };
        Ok(Upsert { target, target_filter, assignments, filter })
    }

    /// `SET …`
    fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.expect(Keyword::Set)?;
        let mut assignments = Vec::new();
        self.list(|parser| parser.assignment(&mut assignments))?;
        Ok(assignments)
    }

    fn assignment(&mut self, assignments: &mut Vec<Assignment>) -> Result<()> {
        let is_row = self.at(Kind::LeftParen);
        let columns = if is_row { self.names()? } else { vec![self.name()?] };
        self.expect(Kind::Equal)?;
        let value = self.expr()?;
        if !is_row || matches!(value.kind, ExprKind::Subquery(_)) {
            assignments.push(Assignment { columns, value });
            return Ok(());
        }
        let values = if let ExprKind::Row(values) = value.kind { values } else { vec![value] };
        if columns.len() != values.len() {
            let (columns, values) = (columns.len(), values.len());
            return Err(Error::sql(format!("{columns} columns assigned {values} values")));
        }
        let pairs = columns.into_iter().zip(values);
        assignments
            .extend(pairs.map(|(column, value)| Assignment { columns: vec![column], value }));
        Ok(())
    }
}
