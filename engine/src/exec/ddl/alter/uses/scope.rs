//! What the names in an expression stand for.

use super::checks::{aggregate_in_group_by, check_widths, has, is_aggregate};
use super::{Finder, Pass, Quotes, Use};
use crate::function::TableFunction;
use crate::sql::ast::{BinaryOperator, ColumnName, Expr, ExprKind, Name, Quote};
use crate::{Error, Result};

/// The tables of one FROM clause, and the aliases of its result where those may be used.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub sources: Vec<Source>,
    pub aliases: Vec<String>,
}

/// Something with columns: a table, a view, a subquery or a trigger's row.
#[derive(Clone, Default)]
pub(super) struct Source {
    /// What qualifies its columns; empty for a subquery without an alias.
    pub name: String,
    /// The name of a table's or view's database.
    pub database: String,
    /// The table that the columns belong to, if it is in the database that is being altered.
    pub table: Option<String>,
    pub is_aliased: bool,
    pub columns: Vec<String>,
    /// Those of a table-valued function that `*` leaves out.
    pub hidden: Vec<String>,
    /// Its columns aren't known (it is a virtual table), so it may have any.
    pub is_opaque: bool,
    pub has_rowid: bool,
    pub needs_qualifier: bool,
    /// Columns that USING has merged with those of an earlier source.
    pub merged: Vec<String>,
}

impl Scope {
    pub(super) fn of(sources: Vec<Source>) -> Self {
        Self { sources, aliases: Vec::new() }
    }
}

impl Source {
    /// A table-valued function, or a virtual table that is read as one.
    pub(super) fn of_function(name: &Name) -> Self {
        let source = Self { name: name.text.to_string(), ..Self::default() };
        let Some(function) = TableFunction::built_in(&name.text) else {
            return Self { is_opaque: true, ..source };
        };
        let mut columns = Vec::from_iter(function.columns.iter().copied().map(String::from));
        Self { hidden: columns.split_off(function.shown), columns, has_rowid: true, ..source }
    }

    pub(super) fn with_alias(self, alias: Option<&Name>) -> Self {
        match alias {
            Some(alias) => Self { name: alias.text.to_string(), is_aliased: true, ..self },
            None => self,
        }
    }

    pub(super) fn goes_by_table_name(&self) -> bool {
        self.table.is_some() && !self.is_aliased
    }

    /// One row of it, such as NEW.
    pub(super) fn as_row(&self, name: &str) -> Self {
        Self { name: name.to_owned(), is_aliased: true, needs_qualifier: true, ..self.clone() }
    }
}

/// What one scope knows of a name.
enum Lookup<'a> {
    Column(&'a Source),
    /// A rowid, a hidden column, or a column of an opaque source.
    Hidden(&'a Source),
    Alias,
    Ambiguous,
}

impl Scope {
    pub(super) fn has_column(&self, reference: &ColumnName) -> bool {
        self.look_up(reference).is_some_and(|it| !matches!(it, Lookup::Alias))
    }

    fn look_up(&self, reference: &ColumnName) -> Option<Lookup<'_>> {
        let name = &reference.column;
        let is_alone = self.sources.iter().all(|it| it.database == self.sources[0].database);
        let visible = self.sources.iter().filter(|source| match &reference.table {
            Some(qualifier) => {
                qualifier.name.is(&source.name)
                    && (qualifier.schema.as_ref())
                        .is_none_or(|it| is_alone || it.is(&source.database))
            }
            None => !source.needs_qualifier,
        });
        let mut owners = visible.clone().filter(|source| has(&source.columns, &name.text));
        if let Some(owner) = owners.next() {
            let is_ambiguous = owners.any(|other| !has(&other.merged, &name.text));
            return Some(if is_ambiguous { Lookup::Ambiguous } else { Lookup::Column(owner) });
        }
        let is_rowid = ["rowid", "_rowid_", "oid"].iter().any(|rowid| name.is(rowid));
        let mut owners = visible.filter(|source| {
            source.is_opaque || has(&source.hidden, &name.text) || (is_rowid && source.has_rowid)
        });
        match owners.next() {
            Some(owner) if !owner.is_opaque && owners.next().is_some() => Some(Lookup::Ambiguous),
            Some(owner) => Some(Lookup::Hidden(owner)),
            None => (reference.table.is_none() && has(&self.aliases, &name.text))
                .then_some(Lookup::Alias),
        }
    }
}

impl Finder<'_> {
    pub(super) fn expression(&mut self, expr: &Expr) -> Result<()> {
        let mut pending = vec![expr];
        while let Some(node) = pending.pop() {
            if self.object.pass != Some(Pass::Tables) {
                check_widths(node)?;
                self.check_aggregate(node)?;
            }
            match &node.kind {
                ExprKind::Column(_) if self.object.pass == Some(Pass::Tables) => {}
                ExprKind::Column(reference) => self.column(reference)?,
                // SQLite's parser drops the operand of `IN ()`, unless it calls a function.
                ExprKind::InList { operand, list, .. }
                    if list.is_empty() && !operand.has_call() =>
                {
                    continue;
                }
                // SQLite looks at these before the left operand, which decides the name in an error.
                ExprKind::InSelect { select, .. }
                | ExprKind::Exists(select)
                | ExprKind::Subquery(select) => drop(self.select(select)?),
                ExprKind::Binary(BinaryOperator::Is | BinaryOperator::IsNot, left, right)
                    if right.as_name().is_some() =>
                {
                    pending.extend([&**left, &**right]);
                    continue;
                }
                _ => {}
            }
            pending.extend(node.children().into_iter().rev());
        }
        Ok(())
    }

    /// Even in a subquery, an aggregate belongs to the innermost query whose columns it names.
    fn check_aggregate(&self, call: &Expr) -> Result<()> {
        let level = |node: &Expr| match &node.kind {
            ExprKind::Column(name) => self.object.scopes.iter().rposition(|it| it.has_column(name)),
            _ => None,
        };
        let is_misplaced = self.object.grouped.is_some()
            && is_aggregate(call) == Some(true)
            && call.descendants().filter_map(level).max() == self.object.grouped;
        if is_misplaced { Err(aggregate_in_group_by()) } else { Ok(()) }
    }

    fn column(&mut self, reference: &ColumnName) -> Result<()> {
        let (name, found) = (&reference.column, &mut self.object.found);
        let lookup = self.object.scopes.iter().rev().find_map(|scope| scope.look_up(reference));
        let is_bare = reference.table.is_none();
        match lookup {
            Some(Lookup::Column(source) | Lookup::Hidden(source)) => {
                let Some(table) = &source.table else { return Ok(()) };
                found.extend(
                    reference
                        .table
                        .clone()
                        .filter(|_| source.goes_by_table_name())
                        .map(|table| Use::Table(table.name)),
                );
                found.push(Use::Column { table: table.clone(), name: name.clone() });
            }
            Some(Lookup::Alias) => {}
            Some(Lookup::Ambiguous) => {
                return Err(Error::sql(format!("ambiguous column name: {reference}")));
            }
            None if is_bare && name.quote == Quote::Double => {
                if self.quotes == Quotes::NameColumns {
                    return Err(Error::sql(format!(
                        "no such column: \"{name}\" - should this be a string literal in single-quotes?"
                    )));
                }
                found.push(Use::Text(name.clone()));
            }
            None if is_bare
                && name.quote == Quote::None
                && (name.is("true") || name.is("false")) => {}
            None => return Err(Error::sql(format!("no such column: {reference}"))),
        }
        Ok(())
    }
}
