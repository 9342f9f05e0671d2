//! The uses of names in a SELECT, and the names of its columns.

use super::checks::{
    check_aliased_aggregates, check_aliased_windows, check_grouping, check_merged_columns, has,
};
use super::scope::{Scope, Source};
use super::{Finder, Pass, Use};
use crate::limits::MAX_EXPANDED_DEPTH;
use crate::sql::ast::{
    CommonTable, Expr, ExprKind, Name, Query, ResultColumn, Select, SelectCore, TableSource,
    values_width,
};
use crate::stack::with_stack_for_depth;
use crate::value::number::ordinal;
use crate::{Error, Result, Value};

/// The tables of one WITH. Each is walked when it is first used.
pub(super) type CommonTables = Vec<(CommonTable, Progress)>;

#[derive(Clone)]
pub(super) enum Progress {
    Unused,
    /// Its columns are known once its first term is done, and later terms may read it.
    Started(Option<Vec<String>>),
    Done(Vec<String>),
}

/// One term of a compound, as its ORDER BY sees it.
#[derive(Default)]
struct Term {
    columns: Vec<String>,
    scope: Scope,
    /// The sources that `*` or `table.*` takes whole.
    starred: Vec<Source>,
    /// The columns of its own sources that it lists by name.
    listed: Vec<String>,
}

impl Term {
    fn shows(&self, column: &str) -> bool {
        has(&self.listed, column) || self.starred.iter().any(|source| has(&source.columns, column))
    }

    /// Whether it may have more columns than are known.
    fn is_opaque(&self) -> bool {
        self.starred.iter().any(|source| source.is_opaque)
    }
}

impl Finder<'_> {
    /// Returns the names of the result's columns.
    pub(super) fn select(&mut self, select: &Select) -> Result<Vec<String>> {
        if self.object.pass.is_some() {
            return self.select_for(select, None);
        }
        let found_count = self.object.found.len();
        self.object.pass = Some(Pass::Tables);
        self.select_for(select, None)?;
        self.object.found.truncate(found_count);
        self.object.pass = Some(Pass::Columns);
        let columns = self.select_for(select, None);
        self.object.pass = None;
        columns
    }

    /// `owner` is the place of the common table that this is the query of.
    fn select_for(
        &mut self,
        select: &Select,
        owner: Option<(usize, usize)>,
    ) -> Result<Vec<String>> {
        if self.depth == MAX_EXPANDED_DEPTH {
            return Err(
                Error::sql("Recursion limit").with_cause("views and queries nest too deeply")
            );
        }
        let (level, scope_count) = (self.object.common_tables.len(), self.object.scopes.len());
        let tables = select.with.iter().map(|table| (table.clone(), Progress::Unused));
        self.object.common_tables.push(tables.collect());
        self.depth += 1;
        let columns = with_stack_for_depth(self.depth, || self.compound(select, owner));
        self.object.scopes.truncate(scope_count);
        for position in 0..select.with.len() {
            if matches!(self.object.common_tables[level][position].1, Progress::Unused) {
                self.unread_table(&select.with[position], (level, position));
            }
        }
        self.depth -= 1;
        self.object.common_tables.truncate(level);
        columns
    }

    /// A common table that nothing reads is rewritten as far as it makes sense, but blocks nothing.
    /// SQLite looks up its tables first, from the last term back, and stops at a missing one.
    fn unread_table(&mut self, table: &CommonTable, (level, position): (usize, usize)) {
        let progress = |tables: &CommonTables| Vec::from_iter(tables.iter().map(|it| it.1.clone()));
        let pass = self.object.pass.replace(Pass::Tables);
        let before = (pass != Some(Pass::Tables))
            .then(|| Vec::from_iter(self.object.common_tables.iter().map(progress)));
        let declared = table.columns.iter().map(ToString::to_string).collect();
        self.object.common_tables[level][position].1 = Progress::Done(declared);
        let has_tables = self.select_for(&table.select, None).is_ok();
        self.object.pass = pass;
        if let Some(before) = before {
            let all = self.object.common_tables.iter_mut().flatten();
            all.zip(before.into_iter().flatten()).for_each(|(table, before)| table.1 = before);
            drop(has_tables.then(|| self.common_table(level, position)));
        }
    }

    /// SQLite works from the last term to the first, unless the query is recursive.
    fn terms_of(&mut self, select: &Select, owner: Option<(usize, usize)>) -> Result<Vec<Term>> {
        let mut first = None;
        let is_recursive = |&(level, position): &(usize, usize)| {
            let name = &self.object.common_tables[level][position].0.name;
            select.compounds.iter().any(|(_, core)| reads(core, name))
        };
        if let Some((level, position)) = owner.filter(is_recursive) {
            let term = first.insert(self.core(&select.first)?);
            let (table, progress) = &mut self.object.common_tables[level][position];
            *progress = Progress::Started(Some(declared_or(&table.columns, &term.columns)));
        }
        let later = select.compounds.iter().rev().map(|(_, core)| {
            let term = self.core(core)?;
            self.grouping(core, &term).map(|()| term)
        });
        let mut terms = later.collect::<Result<Vec<_>>>()?;
        terms.push(first.map_or_else(|| self.core(&select.first), Ok)?);
        terms.reverse();
        Ok(terms)
    }

    fn compound(&mut self, select: &Select, owner: Option<(usize, usize)>) -> Result<Vec<String>> {
        let mut terms = self.terms_of(select, owner)?;
        if self.object.pass == Some(Pass::Columns) {
            require_one_width(select, &terms)?;
        }
        for (position, ordering) in select.order_by.iter().enumerate() {
            self.ordering(&ordering.expr, position + 1, &terms)?;
        }
        if let (SelectCore::Query(query), [term]) = (&select.first, &terms[..])
            && self.object.pass == Some(Pass::Columns)
            && self.is_in_read_view()
        {
            let keys = select.order_by.iter().map(|ordering| &ordering.expr);
            check_aliased_aggregates(query, keys, |name| term.scope.has_column(name))?;
        }
        self.grouping(&select.first, &terms[0])?;
        if let Some(limit) = &select.limit {
            // Of all rows, LIMIT sees only a trigger's NEW and OLD.
            let is_image = |scope: &&Scope| {
                !scope.sources.is_empty() && scope.sources.iter().all(|it| it.needs_qualifier)
            };
            let kept = self.object.scopes.iter().take_while(is_image).count();
            let mut hidden = self.object.scopes.split_off(kept);
            let outcome = self.expressions([&limit.count].into_iter().chain(&limit.offset));
            self.object.scopes.append(&mut hidden);
            outcome?;
        }
        Ok(terms.swap_remove(0).columns)
    }

    /// SQLite sees some faults only in a view that another object reads.
    fn is_in_read_view(&self) -> bool {
        self.views.values().any(Option::is_none)
    }

    fn grouping(&mut self, core: &SelectCore, term: &Term) -> Result<()> {
        let SelectCore::Query(query) = core else { return Ok(()) };
        let outer = self.object.grouped.replace(self.object.scopes.len());
        let outcome = self.within(term.scope.clone(), |finder| finder.expressions(&query.group_by));
        self.object.grouped = outer;
        outcome
    }

    fn ordering(&mut self, expr: &Expr, number: usize, terms: &[Term]) -> Result<()> {
        if self.object.pass == Some(Pass::Tables) {
            return self.expression(expr);
        }
        let (bare, width) = (expr.without_collation().0, terms[0].columns.len());
        if let ExprKind::Literal(Value::Integer(column)) = bare.kind {
            // Only in a compound does SQLite look for that column now.
            let is_sought = terms.len() > 1 && !terms[0].is_opaque();
            if (1..=if is_sought { width as i64 } else { u16::MAX.into() }).contains(&column) {
                return Ok(());
            }
            let nth = ordinal(number as u64);
            return Err(Error::sql(format!(
                "{nth} ORDER BY term out of range - should be between 1 and {width}"
            )));
        }
        for term in terms {
            let name = bare.as_name();
            if name.is_some_and(|name| has(&term.scope.aliases, &name.text)) {
                return Ok(());
            }
            if terms.len() > 1 && name.is_some_and(|name| !term.shows(&name.text)) {
                continue;
            }
            let found_count = self.object.found.len();
            // A name that `*` has put into the result means that column, even if others share it.
            let starred = name.and_then(|name| {
                term.starred.iter().find(|source| has(&source.columns, &name.text))
            });
            let scope = starred
                .map_or_else(|| term.scope.clone(), |source| Scope::of(vec![source.clone()]));
            let outcome = self.within(scope, |finder| finder.expression(expr));
            if outcome.is_ok() || terms.len() == 1 {
                return outcome;
            }
            self.object.found.truncate(found_count);
        }
        let nth = ordinal(number as u64);
        Err(Error::sql(format!("{nth} ORDER BY term does not match any column in the result set")))
    }

    pub(super) fn within(
        &mut self,
        scope: Scope,
        walk: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.object.scopes.push(scope);
        let outcome = walk(self);
        self.object.scopes.pop();
        outcome
    }

    fn core(&mut self, core: &SelectCore) -> Result<Term> {
        match core {
            SelectCore::Query(query) => self.query(query),
            SelectCore::Values(rows) => {
                self.expressions(rows.iter().flatten())?;
                if self.object.pass == Some(Pass::Columns) {
                    values_width(rows)?;
                }
                let columns = (1..=rows[0].len()).map(|number| format!("column{number}")).collect();
                Ok(Term { columns, ..Term::default() })
            }
        }
    }

    fn query(&mut self, query: &Query) -> Result<Term> {
        let sources = self.sources(&query.from)?;
        let (mut columns, mut aliases, mut starred) = (Vec::new(), Vec::new(), Vec::new());
        for column in &query.columns {
            columns.extend(result_names(column, &sources)?);
            match column {
                ResultColumn::All => starred.extend_from_slice(&sources),
                ResultColumn::AllOf(name) => {
                    for source in sources.iter().filter(|source| name.is(&source.name)) {
                        if source.goes_by_table_name() {
                            self.object.found.push(Use::Table(name.clone()));
                        }
                        starred.push(source.clone());
                    }
                }
                ResultColumn::Expr { alias, .. } => {
                    aliases.extend(alias.iter().map(Name::to_string))
                }
            }
        }
        let listed =
            query.columns.iter().filter_map(|column| listed_name(column, &sources)).collect();
        let level = self.object.scopes.len();
        self.object.scopes.push(Scope::of(sources));
        if self.object.pass == Some(Pass::Columns) {
            require_distinct_names(&starred, &self.object.scopes[level].sources)?;
        }
        if self.is_in_read_view() {
            let sources = self.object.scopes[level].sources.iter();
            check_merged_columns(query, sources.map(|it| (&it.columns[..], &it.merged[..])))?;
        }
        for column in &query.columns {
            if let ResultColumn::Expr { expr, .. } = column {
                self.expression(expr)?;
            }
        }
        self.object.scopes[level].aliases = aliases;
        if self.object.pass == Some(Pass::Columns) {
            let scope = &self.object.scopes[level];
            check_grouping(query, self.depth == 1, |name| scope.has_column(name))?;
            let having = query.having.iter().filter(|_| self.is_in_read_view());
            check_aliased_aggregates(query, having, |name| scope.has_column(name))?;
            check_aliased_windows(query, |name| scope.has_column(name))?;
        }
        self.expressions(query.having.iter().chain(&query.filter))?;
        self.join_conditions(&query.from)?;
        self.expressions(query.windows.iter().flat_map(|(_, window)| window.exprs()))?;
        Ok(Term { columns, scope: self.object.scopes.swap_remove(level), starred, listed })
    }

    pub(super) fn common_table(&mut self, level: usize, position: usize) -> Result<Vec<String>> {
        let (table, progress) = &mut self.object.common_tables[level][position];
        match progress {
            Progress::Done(columns) | Progress::Started(Some(columns)) => {
                return Ok(columns.clone());
            }
            Progress::Started(None) => {
                return Err(Error::sql(format!("circular reference: {}", table.name)));
            }
            Progress::Unused => *progress = Progress::Started(None),
        }
        let table = table.clone();
        let inner_levels = self.object.common_tables.split_off(level + 1);
        let columns = self.select_for(&table.select, Some((level, position)));
        self.object.common_tables.extend(inner_levels);
        let (columns, declared) = (columns?, table.columns.len());
        if declared != 0 && declared != columns.len() && !self.object.has_opaque_source {
            let (name, values) = (&table.name, columns.len());
            return Err(Error::sql(format!(
                "table {name} has {values} values for {declared} columns"
            )));
        }
        let columns = declared_or(&table.columns, &columns);
        self.object.common_tables[level][position].1 = Progress::Done(columns.clone());
        Ok(columns)
    }
}

/// Whether the term's own FROM names the table.
fn reads(core: &SelectCore, table: &Name) -> bool {
    let SelectCore::Query(query) = core else { return false };
    query.from.iter().any(
        |term| matches!(&term.source, TableSource::Table { name, .. } if name.name.is(&table.text)),
    )
}

/// The name, if the result column is a plain column of one of the sources.
fn listed_name(column: &ResultColumn, sources: &[Source]) -> Option<String> {
    let ResultColumn::Expr { expr, .. } = column else { return None };
    let ExprKind::Column(reference) = &expr.without_collation().0.kind else { return None };
    let is_own = |table: &Name| sources.iter().any(|source| table.is(&source.name));
    reference
        .table
        .as_ref()
        .is_none_or(|table| is_own(&table.name))
        .then(|| reference.column.text.to_string())
}

/// `*` stands for qualified names, so two sources of one name must have no column in common.
fn require_distinct_names(starred: &[Source], sources: &[Source]) -> Result<()> {
    for source in starred {
        let Some(table) = &source.table else { continue };
        let name = if source.is_aliased { &source.name } else { table };
        let namesakes = sources
            .iter()
            .filter(|other| other.table.is_some() && other.name.eq_ignore_ascii_case(name));
        for column in &source.columns {
            let offers =
                |other: &&Source| has(&other.columns, column) && !has(&other.merged, column);
            if namesakes.clone().filter(offers).count() > 1 {
                return Err(Error::sql(format!("ambiguous column name: main.{name}.{column}")));
            }
        }
    }
    Ok(())
}

fn require_one_width(select: &Select, terms: &[Term]) -> Result<()> {
    for ((operator, _), pair) in select.compounds.iter().zip(terms.windows(2)).rev() {
        if pair[0].columns.len() != pair[1].columns.len() && !pair.iter().any(Term::is_opaque) {
            return Err(Error::sql(format!(
                "SELECTs to the left and right of {} do not have the same number of result columns",
                operator.name()
            )));
        }
    }
    Ok(())
}

fn declared_or(declared: &[Name], derived: &[String]) -> Vec<String> {
    if declared.is_empty() {
        derived.to_vec()
    } else {
        declared.iter().map(Name::to_string).collect()
    }
}

pub(super) fn result_names(column: &ResultColumn, sources: &[Source]) -> Result<Vec<String>> {
    match column {
        ResultColumn::All if sources.is_empty() => Err(Error::sql("no tables specified")),
        ResultColumn::All => {
            let own = |source: &Source| {
                let columns = source.columns.iter().filter(|column| !has(&source.merged, column));
                columns.cloned().collect::<Vec<_>>()
            };
            Ok(sources.iter().flat_map(own).collect())
        }
        ResultColumn::AllOf(name) => {
            let source = sources.iter().find(|source| name.is(&source.name));
            Ok(source.ok_or_else(|| Error::sql(format!("no such table: {name}")))?.columns.clone())
        }
        ResultColumn::Expr { alias: Some(alias), .. } => Ok(vec![alias.text.to_string()]),
        ResultColumn::Expr { expr, text, .. } => Ok(vec![match &expr.without_collation().0.kind {
            ExprKind::Column(reference) => reference.column.text.to_string(),
            _ => text.to_string(),
        }]),
    }
}
