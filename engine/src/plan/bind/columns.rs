//! Result columns: expanding `*`, and their names and affinities.

use std::collections::BTreeSet;

use compact_str::{CompactString, format_compact};

use super::lookup::Sought;
use super::nested::Role;
use super::scope::Alias;
use super::table::{Found, NOTHING, ScopeTable};
use super::{Binder, Typed};
use crate::catalog::Catalog;
use crate::limits::MAX_COLUMNS;
use crate::plan::expression::Operator;
use crate::plan::{Expr, OutputColumn};
use crate::sql::ast::{self, ColumnName, ExprKind, Name, ResultColumn};
use crate::value::Affinity;
use crate::{Error, Result, Value};

/// What a query's column is called when the query is used as a table, if it shows a column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    /// As that column's table spells it: for views and `CREATE TABLE … AS`.
    Resolved,
    /// As the query spells it: for subqueries and common tables.
    Written,
}

/// A column of one SELECT.
pub(super) struct Heading {
    pub column: OutputColumn,
    pub value: Typed,
    /// Whether ORDER BY may use its name: it has AS, or comes from `*`.
    pub is_named: bool,
}

impl Heading {
    #[inline(always)]
    pub(super) fn new(
        name: &CompactString,
        declared_type: &CompactString,
        value: Typed,
        is_named: bool,
    ) -> Self {
        let column = OutputColumn {
            table_name: name.clone(),
            name: name.clone(),
            affinity: value.affinity,
            collation: value.collation,
            is_explicit: value.is_explicit,
            declared_type: declared_type.clone(),
        };
        Self { column, value, is_named }
    }
}

/// The columns that `*` or `table.*` stands for.
fn expand<'a>(
    catalog: Catalog<'_>,
    tables: &'a [ScopeTable],
    only: Option<&Name>,
) -> Result<Vec<Found<'a>>> {
    let mut found = Vec::with_capacity(tables.iter().map(ScopeTable::width).sum());
    for (index, table) in tables.iter().enumerate() {
        let later = &tables[index + 1..];
        for position in (0..table.width()).filter(|&position| is_shown(table, position, only)) {
            let name = table.column(position).name;
            // Left of a RIGHT or FULL join, `*` shows a merged column as its bare name would.
            let is_bare = only.is_none()
                && later.iter().any(ScopeTable::is_right_joined)
                && later.iter().any(|table| table.is_joined_by(name));
            let column = if is_bare || (tables.len() == 1 && !table.origins().is_empty()) {
                let column = Sought::bare(name).column_in(tables);
                let column =
                    column.map_err(|_| Error::sql(format!("ambiguous column name: {name}")))?;
                column.unwrap_or_else(|| table.column(position))
            } else {
                qualified_column(catalog, tables, table, position)?
            };
            found.push(Found { name, ..column });
        }
    }
    match only {
        _ if !found.is_empty() => Ok(found),
        Some(name) => Err(Error::sql(format!("no such table: {name}"))),
        None => Err(Error::sql("no tables specified")),
    }
}

fn is_shown(table: &ScopeTable, position: usize, only: Option<&Name>) -> bool {
    let is_merged = || !table.using.is_empty() && table.is_joined_by(table.column(position).name);
    match (table.origins().get(position), only) {
        (Some(origin), _) if origin.role == Role::Rowid => false,
        (Some(origin), Some(name)) => name.is(&origin.table),
        (Some(origin), None) => !origin.is_hidden && !is_merged(),
        (None, Some(name)) => table.is_named(&name.text),
        (None, None) => !is_merged(),
    }
}

/// A column of one of the `tables`, as it is found with its table's name in front.
pub(super) fn qualified_column<'a>(
    catalog: Catalog<'_>,
    tables: &'a [ScopeTable],
    table: &'a ScopeTable,
    position: usize,
) -> Result<Found<'a>> {
    let column = table.column(position);
    if table.name.is_empty() || tables.len() == 1 {
        return Ok(column);
    }
    let schema = table.origins().is_empty().then_some(table.database);
    match (Sought { schema, table: Some(&table.name), column: column.name }).column_in(tables) {
        Ok(found) => Ok(found.unwrap_or(column)),
        Err(_) => {
            let name = |database: Option<_>| database.map_or("*", |it| catalog.name(it));
            let prefix = schema.map(|schema| format!("{}.", name(schema))).unwrap_or_default();
            Err(Error::sql(format!(
                "ambiguous column name: {prefix}{}.{}",
                table.name, column.name
            )))
        }
    }
}

/// Gives repeated names a number, as in `a`, `a:1`, `a:2`.
pub(super) fn make_table_names_unique(columns: &mut [OutputColumn]) {
    if are_few_and_unique(columns) {
        return;
    }
    let mut taken = BTreeSet::new();
    for (position, OutputColumn { table_name: name, .. }) in columns.iter_mut().enumerate() {
        if is_truth(name) {
            *name = format_compact!("column{}", position + 1);
        }
        let mut number = 0;
        while !taken.insert(name.to_ascii_lowercase()) {
            let stem =
                name.trim_end_matches(|digit: char| digit.is_ascii_digit()).strip_suffix(':');
            number += 1;
            *name = format_compact!("{}:{number}", stem.unwrap_or(name));
        }
    }
}

fn is_truth(name: &str) -> bool {
    name.eq_ignore_ascii_case("true") || name.eq_ignore_ascii_case("false")
}

/// A few names are quicker to compare in pairs than to put into a set.
fn are_few_and_unique(columns: &[OutputColumn]) -> bool {
    const FEW: usize = 16;
    let is_new = |(position, column): (usize, &OutputColumn)| {
        let name = column.table_name.as_str();
        !is_truth(name)
            && !columns[..position].iter().any(|it| it.table_name.eq_ignore_ascii_case(name))
    };
    columns.len() <= FEW && columns.iter().enumerate().all(is_new)
}

/// Whether the expression may be a number, and whether it may be text.
fn possible_classes(expr: &Expr, affinity: Option<Affinity>) -> (bool, bool) {
    match (affinity, expr) {
        (Some(affinity), _) => (affinity != Affinity::Text, !affinity.is_numeric()),
        (_, Expr::Apply(Operator::Plus(own), operand)) => possible_classes(&operand[0], *own),
        (_, Expr::Constant(Value::Null | Value::Blob(_))) => (false, false),
        (_, Expr::Constant(Value::Text(_)) | Expr::Apply(Operator::Concatenate, _)) => {
            (false, true)
        }
        (_, Expr::Apply(Operator::Case | Operator::Switch(_), operands)) => {
            // From the end: the ELSE, and then every other operand, are the results.
            let (otherwise, branches) = (operands.last(), &operands[1..operands.len() - 1]);
            let results = branches.iter().rev().step_by(2).chain(otherwise);
            let classes = results.map(|result| possible_classes(result, None));
            classes.fold((false, false), |all, one| (all.0 | one.0, all.1 | one.1))
        }
        (_, Expr::Parameter(_) | Expr::Register(_))
        | (_, Expr::Apply(Operator::Call(_) | Operator::Coalesce | Operator::Scalar(..), _)) => {
            (true, true)
        }
        _ => (true, false),
    }
}

/// The affinity of a compound's column: the first that a term has, unless it would convert the
/// values of another term.
pub(super) fn compound_affinity<'a>(
    terms: impl Iterator<Item = &'a Typed> + Clone,
) -> Option<Affinity> {
    let affinity = terms.clone().find_map(|term| term.affinity)?;
    let is_cast = |term: &Typed| matches!(term.expr, Expr::Apply(Operator::Cast(_), _));
    let starts_with_cast = terms.clone().next().is_some_and(is_cast);
    let mut classes = terms.map(|term| possible_classes(&term.expr, term.affinity));
    let converts =
        classes.any(|(number, text)| if affinity == Affinity::Text { number } else { text });
    Some(match affinity {
        _ if converts => Affinity::Blob,
        Affinity::Integer | Affinity::Real if starts_with_cast => Affinity::Numeric,
        _ => affinity,
    })
}

impl Binder<'_> {
    /// Binds the result columns in the query's scope, and then adds their aliases to it.
    pub(super) fn headings(
        &mut self,
        columns: &[ResultColumn],
        naming: Naming,
    ) -> Result<Vec<Heading>> {
        let is_star = matches!(columns, [ResultColumn::All]);
        let mut headings = Vec::with_capacity(if is_star { 0 } else { columns.len() });
        let (mut aliases, mut truths) = (Vec::new(), Vec::new());
        for column in columns {
            match column {
                ResultColumn::All => self.add_star(None, &mut headings)?,
                ResultColumn::AllOf(table) => self.add_star(Some(table), &mut headings)?,
                ResultColumn::Expr { expr, alias, text } => {
                    let mark = self.references.len();
                    let heading = self.add_heading(expr, text, &mut headings)?;
                    self.name_heading(heading, expr, alias.as_ref(), naming)?;
                    if let Some(alias) = alias {
                        aliases.push(Alias {
                            name: alias.text.clone(),
                            value: heading.value.clone(),
                            references: mark..self.references.len(),
                        });
                        truths.extend(self.truth_keyword(expr).map(|it| (alias.text.clone(), it)));
                    }
                }
            }
            if headings.len() > MAX_COLUMNS {
                return Err(Error::sql("too many columns in result set"));
            }
        }
        if !aliases.is_empty() {
            (self.scope().aliases, self.scope().truth_aliases) = (aliases, truths);
        }
        Ok(headings)
    }

    #[inline(never)]
    fn add_star(&mut self, only: Option<&Name>, headings: &mut Vec<Heading>) -> Result<()> {
        let found = expand(self.environment.catalog, &self.scope().tables, only)?.into_iter();
        headings
            .extend(found.map(|one| Heading::new(one.name, one.declared_type, one.value, true)));
        Ok(())
    }

    /// A heading is large, and so is finished where it will stay.
    fn add_heading<'h>(
        &mut self,
        expr: &ast::Expr,
        text: &CompactString,
        headings: &'h mut Vec<Heading>,
    ) -> Result<&'h mut Heading> {
        if let ExprKind::Column(name) = &expr.kind {
            return self.add_column_heading(name, text, headings);
        }
        let value = self.typed(expr)?;
        let declared_type = match (&expr.kind, &value.expr) {
            (ExprKind::Subquery(_), Expr::Apply(Operator::Scalar(subquery, _), _)) => {
                subquery.declared_type.clone()
            }
            _ => CompactString::default(),
        };
        Ok(headings.push_mut(Heading::new(text, &declared_type, value, false)))
    }

    fn name_heading(
        &self,
        heading: &mut Heading,
        expr: &ast::Expr,
        alias: Option<&Name>,
        naming: Naming,
    ) -> Result<()> {
        let column = &mut heading.column;
        match (alias, &expr.without_collation().0.kind) {
            (Some(alias), _) => {
                (column.name, column.table_name) = (alias.text.clone(), alias.text.clone());
                heading.is_named = true;
            }
            (None, ExprKind::Column(name)) if naming == Naming::Written => {
                column.table_name = name.column.text.clone();
            }
            (None, ExprKind::Column(name)) if matches!(expr.kind, ExprKind::Collate { .. }) => {
                if let Some((_, found)) = self.find(name)?.filter(|it| !it.1.name.is_empty()) {
                    column.table_name = found.name.clone();
                }
            }
            (None, _) => {}
        }
        Ok(())
    }

    /// A table's column is shown as the table spells it, and anything else as `text`.
    #[inline(never)]
    fn add_column_heading<'h>(
        &mut self,
        name: &ColumnName,
        text: &CompactString,
        headings: &'h mut Vec<Heading>,
    ) -> Result<&'h mut Heading> {
        self.reach_depth(1)?;
        let Some((scope, found)) = self.find(name)? else {
            return Ok(headings.push_mut(Heading::new(text, &NOTHING, self.column(name)?, false)));
        };
        // What a FULL JOIN merges is no table's column.
        let merges =
            |it: &ScopeTable| it.join == ast::JoinKind::Full && it.is_joined_by(found.name);
        let is_merged = name.table.is_none()
            && matches!(found.value.expr, Expr::Apply(Operator::Coalesce, _))
            && self.scopes[scope].tables.iter().any(merges);
        let shown = if found.name.is_empty() || is_merged { text } else { found.name };
        let heading =
            headings.push_mut(Heading::new(shown, found.declared_type, found.value, false));
        self.note_use(name, scope, &mut heading.value).map(|()| heading)
    }
}
