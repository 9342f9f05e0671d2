//! Scopes, and the search for a column's name through them.

use std::ops::Range;

use compact_str::CompactString;
use smallvec::SmallVec;

use super::lookup::{Ambiguous, Sought};
use super::table::{Found, NOTHING, ScopeTable};
use super::{Binder, Place, Typed};
use crate::plan::node::AggregateCall;
use crate::plan::window::{Window, WindowCall};
use crate::plan::{Expr, Register};
use crate::sql::ast::{self, ColumnName, Name, Quote};
use crate::{Error, Result, Value};

/// The names that one query, or one set of rows given by the caller, brings in.
pub(super) struct Scope {
    pub tables: Vec<ScopeTable>,
    /// The result columns with AS, once they are bound.
    pub aliases: Vec<Alias>,
    /// Those that are just TRUE or FALSE, which after IS make a test of truth.
    pub truth_aliases: Vec<(CompactString, bool)>,
    pub aggregates: Vec<AggregateCall>,
    /// The results of those that stand outside HAVING and all window functions.
    pub plain_aggregates: SmallVec<[Register; 4]>,
    pub aggregate_use: AggregateUse,
    pub windows: Vec<Window>,
    /// Those of the WINDOW clause.
    pub named_windows: Vec<(Name, ast::Window)>,
    /// Whether a call with OVER may stand in the clause being bound.
    pub allows_windows: bool,
    /// Whether the clause being bound reads its columns and aggregates from the rows that a window has kept.
    pub is_above_window: bool,
    pub is_query: bool,
    /// Whether it has the row that a write is at.
    pub is_target: bool,
    /// Whether the arguments of an aggregate are being bound.
    pub is_in_aggregate: bool,
    /// NEW and OLD stay the same throughout a run, so reading them makes no subquery correlated.
    pub is_constant: bool,
    /// How many references there were when the scope opened.
    first_reference: usize,
}

pub(super) struct Alias {
    pub name: CompactString,
    pub value: Typed,
    /// Which of the binder's references its expression made.
    pub references: Range<usize>,
}

/// What becomes of an aggregate function in the clause being bound. SQLite has three ways to refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AggregateUse {
    Allowed,
    Forbidden,
    /// In the WHERE of an aggregate query, or the ORDER BY of another.
    Misplaced,
    InGroupBy,
}

/// SQLite finds this only as it makes code, after every mistake in a name.
pub(super) fn misplaced(function: &str) -> Error {
    Error::sql(format!("misuse of aggregate: {function}()"))
}

impl AggregateUse {
    pub(super) fn check(self, function: &str) -> Result<()> {
        Err(Error::sql(match self {
            Self::Allowed => return Ok(()),
            Self::Forbidden => format!("misuse of aggregate function {function}()"),
            Self::Misplaced => return Err(misplaced(function)),
            Self::InGroupBy => "aggregate functions are not allowed in the GROUP BY clause".into(),
        }))
    }
}

/// One reading of something that a scope provides.
#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub scope: usize,
    /// `None` for a subquery's column that turned out to be a constant.
    pub register: Option<Register>,
}

impl Scope {
    /// The commonest name: a bare one that just one of the tables has, none of them in parentheses.
    fn plain_column(&self, name: &ColumnName) -> Option<(&ScopeTable, usize)> {
        let mut found = None;
        for table in self.tables.iter().filter(|_| name.table.is_none()) {
            if !table.origins().is_empty() || table.needs_qualifier {
                return None;
            }
            if let Some(position) = table.position(&name.column.text)
                && found.replace((table, position)).is_some()
            {
                return None;
            }
        }
        found
    }

    fn find(&self, name: Sought<'_>, sees_rowid: bool) -> Result<Option<Found<'_>>, Ambiguous> {
        match name.column_in(&self.tables)? {
            None if sees_rowid => name.rowid_in(&self.tables),
            found => Ok(found),
        }
    }

    /// An aggregate of this scope whose result `expr` reads.
    pub(super) fn aggregate_in(&self, expr: &Expr) -> Option<&AggregateCall> {
        self.aggregates.iter().find(|call| expr.reads_any(|register| register == call.result))
    }

    /// A window function of this scope whose result `expr` reads.
    pub(super) fn window_in(&self, expr: &Expr) -> Option<&WindowCall> {
        let mut calls = self.windows.iter().flat_map(|window| &window.calls);
        calls.find(|call| expr.reads_any(|register| register == call.result))
    }

    /// Whether a window function that `expr` reads takes an aggregate, in its arguments or its window.
    pub(super) fn has_aggregate_in_window(&self, expr: &Expr) -> bool {
        self.windows.iter().any(|window| {
            let calls = window.calls.iter().filter(|call| expr.reads_any(|it| it == call.result));
            let keys = || window.keys().map(|key| &key.expr);
            let mut inputs = calls.flat_map(|call| call.exprs().chain(keys()));
            inputs.any(|input| self.aggregate_in(input).is_some())
        })
    }

    fn alias(&self, name: &Name) -> Option<&Alias> {
        self.aliases.iter().find(|alias| name.is(&alias.name))
    }

    fn find_alias(&self, name: &Name, is_innermost: bool) -> Result<Option<Typed>> {
        let Some(Alias { name: alias, value, .. }) = self.alias(name) else {
            return Ok(None);
        };
        if self.aggregate_use == AggregateUse::Forbidden && self.aggregate_in(&value.expr).is_some()
        {
            return Err(Error::sql(format!("misuse of aliased aggregate {alias}")));
        }
        if !(self.allows_windows && is_innermost) && self.window_in(&value.expr).is_some() {
            return Err(Error::sql(format!("misuse of aliased window function {alias}")));
        }
        Ok(Some(value.clone()))
    }
}

fn column_error(problem: &str, name: &ColumnName) -> Error {
    Error::sql(format!("{problem}: {name}"))
}

impl Binder<'_> {
    pub(super) fn open_scope(&mut self, tables: Vec<ScopeTable>, is_query: bool) {
        self.scopes.push(Scope {
            tables,
            aliases: Vec::new(),
            truth_aliases: Vec::new(),
            aggregates: Vec::new(),
            plain_aggregates: SmallVec::new(),
            aggregate_use: AggregateUse::Forbidden,
            windows: Vec::new(),
            named_windows: Vec::new(),
            allows_windows: false,
            is_above_window: false,
            is_query,
            is_target: false,
            is_in_aggregate: false,
            is_constant: false,
            first_reference: self.references.len(),
        });
    }

    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a query's clauses are bound inside its scope")
    }

    pub(super) fn close_scope(&mut self) {
        let (first_reference, open) = (self.scope().first_reference, self.scopes.len() - 1);
        self.scopes.truncate(open);
        if self.references.len() > first_reference {
            self.references.extract_if(first_reference.., |it| it.scope >= open).for_each(drop);
        }
    }

    #[inline]
    pub(super) fn note_reference(&mut self, scope: usize, expr: &Expr) {
        // That a query reads its own columns matters only for whom an aggregate belongs to.
        let Scope { is_constant, is_query, is_in_aggregate, .. } = self.scopes[scope];
        if !is_constant && (scope + 1 < self.scopes.len() || !is_query || is_in_aggregate) {
            self.add_references(scope, expr);
        }
    }

    fn add_references(&mut self, scope: usize, expr: &Expr) {
        let before = self.references.len();
        expr.for_each_register(&mut |register| {
            self.references.push(Reference { scope, register: Some(register) });
        });
        if self.references.len() == before {
            self.references.push(Reference { scope, register: None });
        }
    }

    /// An alias is found in its own query, but may stand for an outer one's values. This gives the
    /// references from `mark` on to the scopes that the alias took them from.
    fn trace_alias(&mut self, name: &ColumnName, scope: usize, expr: &Expr, mark: usize) {
        let alias = self.scopes[scope].alias(&name.column);
        let Some(alias) = alias.filter(|it| name.table.is_none() && it.value.expr == *expr) else {
            return;
        };
        let (earlier, new) = self.references.split_at_mut(mark);
        for made in &earlier[alias.references.clone()] {
            for reference in new.iter_mut().filter(|it| it.register == made.register) {
                reference.scope = reference.scope.min(made.scope);
            }
        }
    }

    /// The registers of the open scopes that were read since there were `mark` references.
    pub(super) fn registers_read_since(&self, mark: usize) -> Vec<Register> {
        let mut registers: Vec<_> =
            self.references[mark..].iter().filter_map(|reference| reference.register).collect();
        registers.sort_unstable();
        registers.dedup();
        registers
    }

    /// The innermost scope with that column or alias, and what it is there.
    /// An alias has no name of its own.
    #[inline(always)]
    pub(super) fn find(&self, name: &ColumnName) -> Result<Option<(usize, Found<'_>)>> {
        match self.scopes.last().and_then(|scope| scope.plain_column(name)) {
            Some((table, position)) => Ok(Some((self.scopes.len() - 1, table.column(position)))),
            None => self.search_scopes(name),
        }
    }

    #[inline(never)]
    fn search_scopes(&self, name: &ColumnName) -> Result<Option<(usize, Found<'_>)>> {
        // A table's own expressions must mean the same under any name of its database.
        let is_own = matches!(self.place, Place::Check | Place::PartialIndex);
        let Some(sought) = Sought::written(name, (!is_own).then_some(self.environment.catalog))
        else {
            return Ok(None);
        };
        for (depth, scope) in self.scopes.iter().enumerate().rev() {
            let found = scope.find(sought, !self.place.names_only_columns());
            if let Some(found) = found.map_err(|_| column_error("ambiguous column name", name))? {
                return Ok(Some((depth, found)));
            }
            if name.table.is_none()
                && let Some(value) =
                    scope.find_alias(&name.column, depth + 1 == self.scopes.len())?
            {
                return Ok(Some((depth, Found { name: &NOTHING, declared_type: &NOTHING, value })));
            }
        }
        Ok(None)
    }

    /// Takes note that `name` has been found in a scope, and stands for `value`.
    #[inline(never)]
    pub(super) fn note_use(
        &mut self,
        name: &ColumnName,
        scope: usize,
        value: &mut Typed,
    ) -> Result<()> {
        let owner = &self.scopes[scope];
        if owner.aggregate_use == AggregateUse::Misplaced
            && let Some(call) = owner.aggregate_in(&value.expr)
        {
            let error = misplaced(&call.name);
            return self.invalid(error).map(|placeholder| *value = placeholder);
        }
        if let Expr::Apply(..) = value.expr {
            // An alias is a copy of its expression, which may hold copies of others.
            let (height, size) = value.expr.dimensions();
            self.reach_depth(height)?;
            self.count_expansions(&name.column.text, size / 32)?;
        }
        let mark = self.references.len();
        self.note_reference(scope, &value.expr);
        if scope > 0 && self.references.len() > mark {
            self.trace_alias(name, scope, &value.expr, mark);
        }
        Ok(())
    }

    pub(super) fn column(&mut self, name: &ColumnName) -> Result<Typed> {
        if name.table.is_some() && self.place.names_only_columns() {
            self.place.prohibit("the \".\" operator")?;
        }
        if let Some((scope, Found { mut value, .. })) = self.find(name)? {
            return self.note_use(name, scope, &mut value).map(|()| value);
        }
        match (&name.table, name.column.quote, name.column.truth()) {
            (None, Quote::Double, _) => {
                Ok(Expr::Constant(Value::Text(name.column.text.as_bytes().to_vec())).into())
            }
            (None, _, Some(truth)) => Ok(Expr::integer(truth.into()).into()),
            _ => Err(column_error("no such column", name)),
        }
    }
}
