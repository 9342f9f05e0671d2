//! Binding a FROM clause: first its tables, and later, when all names are known, its conditions.

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::Binder;
use super::columns::expand;
use super::comparison::compare;
use super::table::{Columns, ListedColumn, ScopeTable, find_column};
use crate::limits::MAX_JOIN_TABLES;
use crate::plan::Expr;
use crate::plan::expression::Comparison;
use crate::plan::optimize::{Join, Joining, RightJoin, Source, SourceKind};
use crate::sql::ast::{self, FromTerm, JoinKind, TableSource};
use crate::{Error, Result};

/// A term of FROM whose ON is still to be bound.
pub(super) struct Item<'t> {
    syntax: &'t FromTerm,
    /// Several tables, if the term is in parentheses or a merged subquery.
    tables: Join,
    /// What USING or NATURAL asks for.
    conditions: Vec<Expr>,
}

type Items<'t> = SmallVec<[Item<'t>; 1]>;

fn keeps_right(term: &FromTerm) -> bool {
    matches!(term.join, JoinKind::Right | JoinKind::Full)
}

/// The names of the columns that a term is joined by.
fn shared_columns(
    term: &FromTerm,
    left: &[ScopeTable],
    right: &[ScopeTable],
) -> Result<Vec<SmolStr>> {
    if !term.natural {
        return Ok(term.using.iter().map(|name| name.text.clone()).collect());
    }
    if term.on.is_some() || !term.using.is_empty() {
        return Err(Error::sql("a NATURAL join may not have an ON or USING clause"));
    }
    let names = expand(right, None)?.into_iter().map(|column| column.name);
    let shared = names.filter(|name| left.iter().any(|table| table.position(name).is_some()));
    Ok(shared.cloned().collect())
}

/// The equalities of USING or NATURAL. The columns on the right are marked as merged.
#[inline(never)]
fn merge_columns(
    term: &FromTerm,
    left: &[ScopeTable],
    right: &mut [ScopeTable],
    has_right_join: bool,
) -> Result<Vec<Expr>> {
    let mut conditions = Vec::new();
    for name in shared_columns(term, left, right)? {
        // Among several unmerged columns of the name, the first is taken.
        let value = |tables: &[ScopeTable]| {
            let first =
                || tables.iter().find_map(|table| Some(table.column(table.position(&name)?)));
            find_column(tables.iter(), &name).unwrap_or_else(|_| first()).map(|found| found.value)
        };
        let (Some(left_value), Some(right_value)) = (value(left), value(right)) else {
            return Err(Error::sql(format!(
                "cannot join using column {name} - column not present in both tables"
            )));
        };
        if has_right_join && find_column(left.iter(), &name).is_err() {
            return Err(Error::sql(format!("ambiguous reference to {name} in USING()")));
        }
        conditions.push(compare(Comparison::Equal, left_value, right_value).expr);
        if let Some((position, table)) =
            right.iter_mut().find_map(|t| Some((t.position(&name)?, t)))
        {
            table.merged.push((position, term.join));
        }
    }
    Ok(conditions)
}

impl Binder<'_> {
    /// Subqueries may be merged into the join only where no outer join can put NULLs in their place.
    pub(super) fn join_items<'t>(
        &mut self,
        terms: &'t [FromTerm],
        may_merge: bool,
    ) -> Result<(Items<'t>, Vec<ScopeTable>)> {
        if terms.len() > MAX_JOIN_TABLES {
            return Err(Error::sql(format!("at most {MAX_JOIN_TABLES} tables in a join")));
        }
        // Each RIGHT or FULL join wraps all that precedes it.
        let right_joins = terms.iter().filter(|term| keeps_right(term)).count();
        let mut items = Items::with_capacity(terms.len());
        let mut tables = Vec::with_capacity(terms.len());
        let mut spare = MAX_JOIN_TABLES - terms.len();
        for term in terms {
            let may_merge = may_merge && right_joins == 0 && term.join != JoinKind::Left;
            let room = if may_merge { spare + 1 } else { 0 };
            let earlier = tables.len();
            let mut join =
                self.nested(right_joins, |binder| binder.join_term(term, room, &mut tables))?;
            if join.sources.len() > spare + 1 {
                join = Join { sources: vec![join.into_source()], terms: Vec::new() };
            }
            spare -= join.sources.len() - 1;
            let (left, right) = tables.split_at_mut(earlier);
            right.iter_mut().for_each(|table| table.is_right_joined |= keeps_right(term));
            let conditions = match term.natural || !term.using.is_empty() {
                true => merge_columns(term, left, right, right_joins > 0)?,
                false => Vec::new(),
            };
            items.push(Item { syntax: term, tables: join, conditions });
        }
        Ok((items, tables))
    }

    /// Adds the names that the term brings in to `tables`.
    fn join_term(
        &mut self,
        term: &FromTerm,
        room: usize,
        tables: &mut Vec<ScopeTable>,
    ) -> Result<Join> {
        let alias = term.alias.as_ref();
        let (join, names) = match &term.source {
            TableSource::Table { name, hint } => self.named_source(name, alias, hint, room)?,
            TableSource::Subquery(select) => self.subquery_source(select, alias, room)?,
            TableSource::Join(terms) => {
                let (join, names) = self.nested(1, |b| b.parenthesised(terms, alias, room > 0))?;
                tables.extend(names);
                return Ok(join);
            }
            TableSource::Function { name, .. } => return Err(self.refuse_table_function(name)),
        };
        tables.push(names);
        Ok(join)
    }

    fn refuse_table_function(&self, name: &ast::QualifiedName) -> Error {
        match self.environment.schema.find_relation(name) {
            Some(_) => Error::sql(format!("'{}' is not a function", name.name)),
            None => Error::unsupported(&format!("table-valued functions, such as {name}")),
        }
    }

    #[inline(never)]
    fn parenthesised(
        &mut self,
        terms: &[FromTerm],
        alias: Option<&ast::Name>,
        may_merge: bool,
    ) -> Result<(Join, Vec<ScopeTable>)> {
        let (items, tables) = self.join_items(terms, may_merge)?;
        self.open_scope(tables, true);
        let join = self.assemble_join(items)?;
        let mut tables = self.close_scope().tables;
        if let Some(alias) = alias {
            let columns = expand(&tables, None)?.into_iter().map(ListedColumn::from).collect();
            let whole = ScopeTable::new(&alias.text, Columns::Listed(columns));
            tables.push(ScopeTable { needs_qualifier: true, ..whole });
        }
        Ok((join, tables))
    }

    /// Binds each ON in the current scope, and puts the terms together.
    #[inline(never)]
    pub(super) fn assemble_join(&mut self, mut items: Items<'_>) -> Result<Join> {
        if let [only] = &mut items[..] {
            return Ok(std::mem::take(&mut only.tables));
        }
        let right_joins = items.iter().filter(|item| keeps_right(item.syntax)).count();
        let mut items = items.into_iter();
        let mut join = Join::default();
        while let Some(Item { syntax, tables, mut conditions }) = items.next() {
            if let Some(on) = &syntax.on {
                let on = self.nested(right_joins, |binder| binder.expression(on))?;
                let is_later =
                    |register| items.as_slice().iter().any(|item| item.tables.owns(register));
                if (right_joins > 0 || syntax.join == JoinKind::Left) && on.reads_any(is_later) {
                    return Err(Error::sql("ON clause references tables to its right"));
                }
                on.split_into(&mut conditions);
            }
            join = extend(join, syntax.join, tables, conditions);
        }
        Ok(join)
    }
}

fn extend(mut left: Join, kind: JoinKind, mut right: Join, conditions: Vec<Expr>) -> Join {
    match kind {
        JoinKind::Inner | JoinKind::Cross => {
            if kind == JoinKind::Cross {
                right.sources[0].joining = Joining::Cross;
            }
            append(&mut left.sources, right.sources);
            append(&mut left.terms, right.terms);
            append(&mut left.terms, conditions);
            left
        }
        JoinKind::Left => {
            left.sources.push(Source { joining: Joining::Left(conditions), ..right.into_source() });
            left
        }
        JoinKind::Right | JoinKind::Full => {
            let both = RightJoin { left, right, conditions, is_full: kind == JoinKind::Full };
            Join {
                sources: vec![Source::new(SourceKind::RightJoin(Box::new(both)))],
                terms: Vec::new(),
            }
        }
    }
}

/// An empty list takes over the other's buffer.
fn append<T>(list: &mut Vec<T>, mut more: Vec<T>) {
    if list.is_empty() { *list = more } else { list.append(&mut more) }
}
