//! Which of several errors in a query is reported.
//!
//! SQLite looks up all tables of a query and its subqueries before any other name, and goes through
//! a compound from the right. So when binding has failed, a missing table is looked for that way.

use std::rc::Rc;

use super::Binder;
use super::common::Entry;
use crate::Error;
use crate::catalog::{Catalog, Relation, View, is_table_function};
use crate::sql::ast::{Expr, FromTerm, ResultColumn, Select, SelectCore, TableSource};

/// Keeps the search's depth, and so its stack, small. Beyond it, the error that was met first stands.
const MAX_SEARCHED_QUERIES: usize = 16;

struct Search<'a> {
    catalog: Catalog<'a>,
    /// The common tables in scope, each with its query until that has been searched.
    common: Vec<(&'a str, Option<&'a Select>)>,
    /// The views that have been searched. Each is searched once.
    views: Vec<&'a str>,
    /// How many more views and common tables may be searched.
    queries_left: usize,
}

impl Binder<'_> {
    #[cold]
    pub(super) fn missing_table(&self, select: &Select, clauses: &[Rc<[Entry]>]) -> Option<Error> {
        let mut search = Search {
            catalog: self.environment.catalog,
            common: clauses
                .iter()
                .flat_map(|clause| clause.iter().map(|it| (it.name(), None)))
                .collect(),
            views: Vec::new(),
            queries_left: MAX_SEARCHED_QUERIES,
        };
        search.select(select)
    }
}

impl<'a> Search<'a> {
    fn select(&mut self, select: &'a Select) -> Option<Error> {
        let outside = self.common.len();
        self.common.extend(
            select.with.iter().map(|table| (table.name.text.as_str(), Some(&*table.select))),
        );
        let mut cores = select.compounds.iter().rev().map(|term| &term.1).chain([&select.first]);
        let limit =
            select.limit.iter().flat_map(|limit| [&limit.count].into_iter().chain(&limit.offset));
        let found = (cores.find_map(|core| self.core(core)))
            .or_else(|| self.exprs(select.order_by.iter().map(|term| &term.expr).chain(limit)));
        self.common.truncate(outside);
        found
    }

    fn core(&mut self, core: &'a SelectCore) -> Option<Error> {
        let query = match core {
            SelectCore::Values(rows) => return self.exprs(rows.iter().flatten()),
            SelectCore::Query(query) => query,
        };
        let columns = query.columns.iter().filter_map(|column| match column {
            ResultColumn::Expr { expr, .. } => Some(expr),
            ResultColumn::All | ResultColumn::AllOf(_) => None,
        });
        let conditions = query.filter.iter().chain(query.from.iter().flat_map(|term| &term.on));
        (self.terms(&query.from)).or_else(|| {
            self.exprs(columns.chain(conditions).chain(&query.group_by).chain(&query.having))
        })
    }

    fn terms(&mut self, terms: &'a [FromTerm]) -> Option<Error> {
        terms.iter().find_map(|term| match &term.source {
            TableSource::Table { name, .. } => {
                let common = self.common.iter().rposition(|common| name.name.is(common.0));
                if let Some(position) = common.filter(|_| name.schema.is_none()) {
                    return self.common_table(position);
                }
                match self.catalog.find_relation(name) {
                    None if is_table_function(&name.name.text) => None,
                    None => Some(self.catalog.missing(name)),
                    Some(Relation::View(view)) => self.view(view),
                    Some(Relation::Table(_)) => None,
                }
            }
            TableSource::Subquery(select) => self.select(select),
            TableSource::Join(terms) => self.terms(terms),
            TableSource::Function { .. } => None,
        })
    }

    fn common_table(&mut self, position: usize) -> Option<Error> {
        let select = self.common[position].1.take()?;
        self.queries_left = self.queries_left.checked_sub(1)?;
        self.select(select)
    }

    fn view(&mut self, view: &'a View) -> Option<Error> {
        if self.views.contains(&view.name.as_str()) {
            return None;
        }
        self.queries_left = self.queries_left.checked_sub(1)?;
        self.views.push(&view.name);
        let common = std::mem::take(&mut self.common);
        let outside = self.catalog;
        self.catalog = outside.seen_from(view.database);
        let found = self.select(&view.select);
        (self.common, self.catalog) = (common, outside);
        found
    }

    fn exprs(&mut self, exprs: impl Iterator<Item = &'a Expr>) -> Option<Error> {
        exprs
            .flat_map(Expr::descendants)
            .filter_map(Expr::subquery)
            .find_map(|select| self.select(select))
    }
}
