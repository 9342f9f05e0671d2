//! The FROM clause.

use super::Parser;
use crate::limits::MAX_FROM_DEPTH;
use crate::sql::ast::{
    FromTerm, IndexHint, JoinKind, Query, ResultColumn, Select, SelectCore, TableSource,
};
use crate::sql::keyword::Keyword;
use crate::sql::lexer::Kind;
use crate::{Error, Result};

const JOIN_WORDS: [Keyword; 7] = {
    use Keyword::{Cross, Full, Inner, Left, Natural, Outer, Right};
    [Natural, Left, Right, Full, Outer, Inner, Cross]
};

impl Parser<'_> {
    pub(super) fn optional_from(&mut self) -> Result<Vec<FromTerm>> {
        if self.eat(Keyword::From) { self.joined_terms() } else { Ok(Vec::new()) }
    }

    /// The query that the table in `x IN table` stands for.
    pub(super) fn whole_table(&mut self) -> Result<Box<Select>> {
        let start = self.token.start;
        let from = vec![FromTerm::of(self.named_source()?)];
        let query = Query { columns: vec![ResultColumn::All], from, ..Query::default() };
        let mut select = Select::of(SelectCore::Query(Box::new(query)));
        select.span = self.span_from(start);
        Ok(select)
    }

    fn joined_terms(&mut self) -> Result<Vec<FromTerm>> {
        let mut terms = Vec::with_capacity(2);
        let first = self.join_term(&mut terms)?;
        if first.on.is_some() || !first.using.is_empty() {
            return Err(self.constraint_without_join(first));
        }
        if let FromTerm { source: TableSource::Join(inner), alias: None, .. } = first {
            terms = std::mem::take(inner);
        }
        while let Some(operator) = self.join_operator()? {
            let term = self.join_term(&mut terms)?;
            (term.join, term.natural) = operator;
        }
        Ok(terms)
    }

    fn constraint_without_join(&self, term: &FromTerm) -> Error {
        // `INSERT … SELECT … FROM t ON CONFLICT … DO` reads as a join up to the DO.
        if self.at(Keyword::Do) {
            return self.unexpected();
        }
        let clause = if term.on.is_some() { "ON" } else { "USING" };
        Error::sql(format!("a JOIN clause is required before {clause}"))
    }

    /// Adds one to the `terms`. It is large, and so is filled where it will stay.
    fn join_term<'t>(&mut self, terms: &'t mut Vec<FromTerm>) -> Result<&'t mut FromTerm> {
        let parenthesized = self.at(Kind::LeftParen);
        let term = match parenthesized {
            true => terms.push_mut(self.parenthesized(Self::inner_term)?),
            false => terms.push_mut(FromTerm::of(self.named_source()?)),
        };
        if let Some(alias) = self.alias()? {
            term.alias = Some(alias);
        }
        if let (false, TableSource::Table { hint, .. }) = (parenthesized, &mut term.source) {
            *hint = self.index_hint()?;
        }
        term.on = self.clause(Keyword::On)?;
        if term.on.is_none() && self.eat(Keyword::Using) {
            term.using = self.names()?;
        }
        Ok(term)
    }

    /// What stands in parentheses in place of a table.
    #[inline(never)]
    fn inner_term(&mut self) -> Result<FromTerm> {
        if self.at_select() {
            return Ok(FromTerm::of(TableSource::Subquery(self.select()?)));
        }
        let mut terms = self.nested(MAX_FROM_DEPTH, Self::joined_terms)?;
        Ok(if terms.len() == 1 { terms.remove(0) } else { FromTerm::of(TableSource::Join(terms)) })
    }

    fn named_source(&mut self) -> Result<TableSource> {
        let name = self.qualified_name()?;
        Ok(if self.at(Kind::LeftParen) {
            TableSource::Function { name, arguments: self.parenthesized(Self::optional_exprs)? }
        } else {
            TableSource::Table { name, hint: IndexHint::None }
        })
    }

    pub(super) fn index_hint(&mut self) -> Result<IndexHint> {
        Ok(if self.eat_phrase(&[Keyword::Indexed, Keyword::By])? {
            IndexHint::IndexedBy(self.name()?)
        } else if self.eat_phrase(&[Keyword::Not, Keyword::Indexed])? {
            IndexHint::NotIndexed
        } else {
            IndexHint::None
        })
    }

    /// The kind of the next join, and whether it is natural. Its words may come in any order.
    fn join_operator(&mut self) -> Result<Option<(JoinKind, bool)>> {
        if self.eat(Kind::Comma) || self.eat(Keyword::Join) {
            return Ok(Some((JoinKind::Inner, false)));
        }
        if !self.keyword().is_some_and(|word| JOIN_WORDS.contains(&word)) {
            return Ok(None);
        }
        let mut words = Vec::new();
        while words.len() < 3 && self.at_name() {
            words.push(self.advance());
        }
        self.expect(Keyword::Join)?;
        let kinds: Vec<_> = words.iter().map(|word| word.kind).collect();
        join_kind(&kinds).map(Some).ok_or_else(|| {
            let texts: Vec<_> = words.iter().map(|word| self.text_of(*word)).collect();
            Error::sql(format!("unknown join type: {}", texts.join(" ")))
        })
    }
}

fn join_kind(words: &[Kind]) -> Option<(JoinKind, bool)> {
    if !words.iter().all(|word| matches!(word, Kind::Keyword(word) if JOIN_WORDS.contains(word))) {
        return None;
    }
    let [natural, left, right, full, outer, inner, cross] =
        JOIN_WORDS.map(|word| words.contains(&word.into()));
    let kind = match (left || full, right || full) {
        (false, false) if outer => return None,
        (false, false) if cross => JoinKind::Cross,
        (false, false) => JoinKind::Inner,
        _ if inner || cross => return None,
        (true, false) => JoinKind::Left,
        (false, true) => JoinKind::Right,
        (true, true) => JoinKind::Full,
    };
    Some((kind, natural))
}
