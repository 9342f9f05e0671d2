//! The search for a column among the tables of one FROM clause.
//!
//! Columns that USING or NATURAL has merged count as one. Its value is that of the left table,
//! after a RIGHT join that of the right one, and after a FULL join the first that isn't NULL.

use super::Typed;
use super::nested::Role;
use super::table::{Found, ScopeTable};
use crate::catalog::{Catalog, DatabaseId, ROWID_NAMES};
use crate::plan::expression::Operator;
use crate::sql::ast::{ColumnName, JoinKind};
use crate::value::Affinity;

/// `[[schema.]table.]column`
#[derive(Clone, Copy)]
pub(super) struct Sought<'n> {
    /// `Some(None)` for subqueries and common tables, whose schema SQLite's errors call `*`.
    pub schema: Option<Option<DatabaseId>>,
    pub table: Option<&'n str>,
    pub column: &'n str,
}

/// More than one column has the name.
pub(super) struct Ambiguous;

impl<'n> Sought<'n> {
    pub(super) fn bare(column: &'n str) -> Self {
        Self { schema: None, table: None, column }
    }

    /// `None` if it names a database that there isn't. Without a catalog, any database will do.
    pub(super) fn written(name: &'n ColumnName, catalog: Option<Catalog<'_>>) -> Option<Self> {
        let table = name.table.as_deref();
        let schema = match table.and_then(|table| table.schema.as_ref()).zip(catalog) {
            Some((schema, _)) if schema.is("*") => Some(None),
            Some((schema, catalog)) => Some(Some(catalog.find(&schema.text)?.database())),
            None => None,
        };
        Some(Self {
            schema,
            table: table.map(|it| it.name.text.as_str()),
            column: &name.column.text,
        })
    }

    fn allows_schema(self, own: Option<DatabaseId>) -> bool {
        self.schema.is_none_or(|schema| schema == own)
    }

    fn allows(self, table: &ScopeTable) -> bool {
        let Some(name) = self.table else { return !table.needs_qualifier };
        table.is_named(name) && self.allows_schema(table.database)
    }

    /// The columns of a join in parentheses whose tables it allows, with their positions.
    fn within(self, join: &ScopeTable) -> impl Iterator<Item = (usize, Role, &str)> {
        let origins = join.origins().iter().enumerate().filter(move |(_, origin)| {
            self.table.is_none_or(|name| name.eq_ignore_ascii_case(&origin.table))
                && self.allows_schema(origin.database)
        });
        origins.map(|(position, origin)| (position, origin.role, origin.column.as_str()))
    }

    pub(super) fn column_in(self, tables: &[ScopeTable]) -> Result<Option<Found<'_>>, Ambiguous> {
        let mut result = Ok(None);
        for table in tables {
            let mut hits = 0;
            for (position, role, name) in self.within(table) {
                if role == Role::Rowid || !name.eq_ignore_ascii_case(self.column) {
                    continue;
                }
                let is_merged = table.is_joined_by(self.column);
                let is_passed_over = is_merged
                    && hits == 0
                    && !table.is_right_joined()
                    && !matches!(result, Ok(None));
                if is_passed_over {
                    continue;
                }
                result = add(result, table, position, is_merged && hits == 0);
                hits += 1;
                if role == Role::Merged {
                    break;
                }
            }
            // A join in parentheses is one table only to its alias.
            let is_table = table.origins().is_empty() || (hits == 0 && self.table.is_some());
            if is_table
                && self.allows(table)
                && let Some(position) = table.position(self.column)
            {
                result = add(result, table, position, table.is_joined_by(self.column));
            }
        }
        result
    }

    /// For a name that no column has.
    pub(super) fn rowid_in(self, tables: &[ScopeTable]) -> Result<Option<Found<'_>>, Ambiguous> {
        if !ROWID_NAMES.iter().any(|rowid| rowid.eq_ignore_ascii_case(self.column)) {
            return Ok(None);
        }
        let mut rowids = Vec::new();
        for table in tables {
            let nested = self.within(table).filter(|(_, role, _)| *role == Role::Rowid);
            rowids.extend(nested.map(|(position, ..)| table.column(position)));
            rowids.extend(table.rowid().filter(|_| self.allows(table)));
        }
        if rowids.len() > 1 { Err(Ambiguous) } else { Ok(rowids.pop()) }
    }
}

/// What a name means once a further table turns out to have it.
#[inline]
fn add<'t>(
    earlier: Result<Option<Found<'t>>, Ambiguous>,
    table: &'t ScopeTable,
    position: usize,
    is_merged: bool,
) -> Result<Option<Found<'t>>, Ambiguous> {
    match (earlier, is_merged.then_some(table.join)) {
        (Ok(None), _) | (_, Some(JoinKind::Right)) => Ok(Some(table.column(position))),
        (Err(_), _) | (_, None) => Err(Ambiguous),
        (Ok(Some(left)), Some(JoinKind::Full)) => {
            let value = first_not_null(left.value, table.column(position).value);
            Ok(Some(Found { value, ..left }))
        }
        (left, Some(_)) => left,
    }
}

/// It compares as `first` does. It isn't REAL, which would convert the integers of `second`.
/// If it is TEXT and may hold numbers, it gets the sign that `Expr::is_mixed_text` looks for.
pub(super) fn first_not_null(first: Typed, second: Typed) -> Typed {
    let affinity =
        first.affinity.map(|it| if it == Affinity::Real { Affinity::Numeric } else { it });
    let expr = Operator::Coalesce.of([first.expr, second.expr]);
    let is_mixed = affinity == Some(Affinity::Text) && second.affinity != affinity;
    Typed {
        expr: if is_mixed { Operator::Plus(affinity).of([expr]) } else { expr },
        affinity,
        ..first
    }
}
