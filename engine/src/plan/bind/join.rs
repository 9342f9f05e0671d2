//! Binding a FROM clause: first its tables, and later, when all names are known, its conditions.

use compact_str::CompactString;
use smallvec::SmallVec;

use super::Binder;
use super::collation::Collations;
use super::comparison::compare;
use super::lookup::first_not_null;
use super::nested;
use super::table::ScopeTable;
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

pub(super) type Items<'t> = SmallVec<[Item<'t>; 2]>;

fn keeps_right(term: &FromTerm) -> bool {
    matches!(term.join, JoinKind::Right | JoinKind::Full)
}

/// The names of the columns that a term is joined by.
fn shared_columns(
    term: &FromTerm,
    left: &[ScopeTable],
    right: &ScopeTable,
) -> Result<Vec<CompactString>> {
    if !term.natural {
        return Ok(term.using.iter().map(|name| name.text.clone()).collect());
    }
    if term.on.is_some() || !term.using.is_empty() {
        return Err(Error::sql("a NATURAL join may not have an ON or USING clause"));
    }
    let names = (0..right.width()).map(|position| right.column(position).name);
    let shared = names.filter(|name| left.iter().any(|table| table.shows(name)));
    Ok(shared.cloned().collect())
}

/// The equality of one column of USING or NATURAL. Its left side is the first table with that
/// column; or, where a RIGHT or FULL join may have left that one out, the first with a value.
fn equality_of(
    name: &str,
    left: &[ScopeTable],
    right: &ScopeTable,
    has_right_join: bool,
    orders: &Collations,
) -> Result<Expr> {
    let value = |table: &ScopeTable| Some(table.column(table.position(name)?).value);
    let mut holders = left.iter().filter_map(|table| Some((table, value(table)?)));
    let (Some((_, mut left_value)), Some(right_value)) = (holders.next(), value(right)) else {
        return Err(Error::sql(format!(
            "cannot join using column {name} - column not present in both tables"
        )));
    };
    for (table, value) in holders.filter(|_| has_right_join) {
        if !table.is_joined_by(name) {
            return Err(Error::sql(format!("ambiguous reference to {name} in USING()")));
        }
        left_value = first_not_null(left_value, value);
    }
    Ok(compare(Comparison::Equal, left_value, right_value, orders).expr)
}

impl Binder<'_> {
    /// Subqueries may be merged into the join only where no outer join can put NULLs in their place.
    pub(super) fn join_items<'t>(
        &mut self,
        terms: &'t [FromTerm],
        may_merge: bool,
        items: &mut Items<'t>,
    ) -> Result<Vec<ScopeTable>> {
        if terms.len() > MAX_JOIN_TABLES {
            return Err(Error::sql(format!("at most {MAX_JOIN_TABLES} tables in a join")));
        }
        // Each RIGHT or FULL join wraps all that precedes it.
        let right_joins = terms.iter().filter(|term| keeps_right(term)).count();
        let mut tables = Vec::with_capacity(terms.len());
        let mut spare = MAX_JOIN_TABLES - terms.len();
        for term in terms {
            let may_merge = may_merge && right_joins == 0 && term.join != JoinKind::Left;
            let room = if may_merge { spare + 1 } else { 0 };
            let (mut join, mut table) =
                self.within_right_joins(right_joins, |binder| binder.join_term(term, room))?;
            if join.sources.len() > spare + 1 {
                join = Join { sources: vec![join.into_source()], terms: Vec::new() };
            }
            spare -= join.sources.len() - 1;
            table.join = term.join;
            let conditions = match term.natural || !term.using.is_empty() {
                true => self.equate_shared_columns(term, (&tables, &mut table), right_joins > 0)?,
                false => Vec::new(),
            };
            tables.push(table);
            items.push(Item { syntax: term, tables: join, conditions });
        }
        Ok(tables)
    }

    /// The conditions of USING or NATURAL.
    #[inline(never)]
    fn equate_shared_columns(
        &self,
        term: &FromTerm,
        (left, right): (&[ScopeTable], &mut ScopeTable),
        has_right_join: bool,
    ) -> Result<Vec<Expr>> {
        right.using = shared_columns(term, left, right)?;
        let equality =
            |name: &CompactString| equality_of(name, left, right, has_right_join, &self.collations);
        right.using.iter().map(equality).collect()
    }

    fn join_term(&mut self, term: &FromTerm, room: usize) -> Result<(Join, ScopeTable)> {
        let alias = term.alias.as_ref();
        match &term.source {
            TableSource::Table { name, hint } => self.named_source(name, alias, hint, room),
            TableSource::Subquery(select) => self.subquery_source(select, alias, room),
            TableSource::Join(terms) => self.nested(1, |b| b.parenthesised(terms, alias, room > 0)),
            TableSource::Function { name, .. } => {
                self.function_source(name, alias)?.ok_or_else(|| self.no_function(name))
            }
        }
    }

    #[inline(never)]
    fn parenthesised(
        &mut self,
        terms: &[FromTerm],
        alias: Option<&ast::Name>,
        may_merge: bool,
    ) -> Result<(Join, ScopeTable)> {
        let mut items = Items::new();
        let tables = self.join_items(terms, may_merge, &mut items)?;
        self.open_scope(tables, true);
        let join = self.assemble_join(&mut items)?;
        let columns = nested::columns_of(self.environment.catalog, &self.scope().tables)?;
        self.close_scope();
        Ok((join, ScopeTable::new(alias.map_or("", |alias| &alias.text), columns)))
    }

    /// Binds each ON in the current scope, and puts the terms together.
    #[inline(never)]
    pub(super) fn assemble_join(&mut self, items: &mut [Item<'_>]) -> Result<Join> {
        for item in &mut *items {
            if let (TableSource::Function { arguments, .. }, SourceKind::Function(function)) =
                (&item.syntax.source, &mut item.tables.sources[0].kind)
            {
                self.function_arguments(function, arguments)?;
            }
        }
        if let [only] = items {
            return Ok(std::mem::take(&mut only.tables));
        }
        let right_joins = items.iter().filter(|item| keeps_right(item.syntax)).count();
        let mut join = Join { sources: Vec::with_capacity(items.len()), terms: Vec::new() };
        let mut items = items.iter_mut();
        while let Some(Item { syntax, tables, conditions }) = items.next() {
            let (tables, mut conditions) = (std::mem::take(tables), std::mem::take(conditions));
            if let Some(on) = &syntax.on {
                let on = self.within_right_joins(right_joins, |binder| binder.expression(on))?;
                let is_later =
                    |register| items.as_slice().iter().any(|item| item.tables.owns(register));
                if (right_joins > 0 || syntax.join == JoinKind::Left) && on.reads_any(is_later) {
                    return Err(Error::sql("ON clause references tables to its right"));
                }
                on.split_into(&mut conditions);
            }
            check_arguments(syntax.join, &tables, items.as_slice(), right_joins > 0)?;
            join = extend(join, syntax.join, tables, conditions);
        }
        Ok(join)
    }
}

/// In an outer join, a function's arguments can't read the terms that come `later`.
fn check_arguments(
    kind: JoinKind,
    term: &Join,
    later: &[Item<'_>],
    has_right_join: bool,
) -> Result<()> {
    let [Source { kind: SourceKind::Function(function), .. }] = &term.sources[..] else {
        return Ok(());
    };
    let is_outer =
        |item: &&Item<'_>| has_right_join || [kind, item.syntax.join].contains(&JoinKind::Left);
    if later.iter().filter(is_outer).any(|item| function.reads_any(|it| item.tables.owns(it))) {
        return Err(Error::sql("table-function argument references tables to its right"));
    }
    Ok(())
}

fn extend(mut left: Join, kind: JoinKind, mut right: Join, conditions: Vec<Expr>) -> Join {
    match kind {
        JoinKind::Inner | JoinKind::Cross => {
            if kind == JoinKind::Cross {
                right.sources[0].joining = Joining::Cross;
            }
            left.sources.append(&mut right.sources);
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
