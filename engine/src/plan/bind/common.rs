//! Named queries: common tables and views.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Binder;
use super::columns::{Naming, make_table_names_unique};
use super::select::{Body, BoundSelect, Purpose};
use crate::catalog::View;
use crate::limits::MAX_EXPANSIONS;
use crate::plan::hazard::Shape;
use crate::plan::node::{Common, Node, Values};
use crate::plan::optimize::Planned;
use crate::plan::{Expr, OutputColumn, Register, Registers};
use crate::sql::ast::{self, CompoundOperator, Part, SelectCore, TableSource, tables_in};
use crate::storage::TransactionState;
use crate::{Error, Result, planted};

/// A common table. It is bound where it is used, so one that is unused may hold errors.
pub(super) struct Entry {
    definition: ast::CommonTable,
    /// Whether it is sure to be bound no more than once.
    has_one_use: bool,
    state: RefCell<State>,
}

#[derive(Clone)]
enum State {
    Idle,
    /// Its body is being bound.
    Open,
    /// Its recursive terms are being bound, at that depth of queries.
    Recursing {
        columns: Vec<OutputColumn>,
        current: Registers,
        depth: usize,
    },
    /// Planned once, for all its uses. `height` is how deep its expressions and queries nest.
    Shared {
        columns: Vec<OutputColumn>,
        common: Arc<Common>,
        rows: f64,
        shape: Shape,
        height: (usize, usize),
    },
}

impl Entry {
    pub(super) fn name(&self) -> &str {
        &self.definition.name.text
    }

    /// How many terms of the body come before those that name the table in their FROM.
    pub(super) fn initial_terms(&self) -> Result<usize> {
        let ast::CommonTable { name, select, .. } = &self.definition;
        let is_self = |term: &&ast::FromTerm| {
            matches!(&term.source, TableSource::Table { name: table, .. }
                if table.schema.is_none() && table.name.is(&name.text))
        };
        let last = select.compounds.last().map(|(operator, _)| *operator);
        let mut initial = select.compounds.len() + 1;
        for (operator, core) in select.compounds.iter().rev() {
            let is_union = matches!(operator, CompoundOperator::Union | CompoundOperator::UnionAll);
            let SelectCore::Query(query) = core else { break };
            match query.from.iter().filter(is_self).count() {
                _ if !is_union || Some(*operator) != last => break,
                0 => break,
                1 => initial -= 1,
                _ => {
                    return Err(Error::sql(format!(
                        "multiple references to recursive table: {name}"
                    )));
                }
            }
        }
        Ok(initial)
    }

    fn name_columns(&self, columns: &mut [OutputColumn]) -> Result<()> {
        let ast::CommonTable { name, columns: declared, .. } = &self.definition;
        if !declared.is_empty() && declared.len() != columns.len() {
            let (values, count) = (columns.len(), declared.len());
            return Err(Error::sql(format!(
                "table {name} has {values} values for {count} columns"
            )));
        }
        rename(columns, declared.iter().map(|name| name.text.as_str()));
        Ok(())
    }
}

fn rename<'n>(columns: &mut [OutputColumn], names: impl Iterator<Item = &'n str>) {
    for (column, name) in columns.iter_mut().zip(names) {
        column.table_name = name.into();
    }
    make_table_names_unique(columns);
    for column in columns {
        column.name.clone_from(&column.table_name);
    }
}

/// Its shape is that of one row.
fn planned(node: Node, rows: f64, output: Registers, columns: Vec<OutputColumn>) -> BoundSelect {
    BoundSelect {
        body: Body::Planned(Planned { node, rows }, output),
        columns,
        shape: Shape::listed(1),
    }
}

impl Binder<'_> {
    /// Makes the tables of a WITH clause known, until [`Self::pop_common_tables`].
    pub(crate) fn push_common_tables(&mut self, tables: &[ast::CommonTable]) {
        self.push_entries(tables, |_| false);
    }

    /// The same for a query's, which tells how often each is used.
    pub(super) fn push_common_tables_of(&mut self, select: &ast::Select) {
        let count_uses = |parts| {
            let mut counts = BTreeMap::<_, usize>::new();
            for table in tables_in(parts).filter(|table| table.schema.is_none()) {
                *counts.entry(table.name.text.to_ascii_lowercase()).or_default() += 1;
            }
            let count =
                |it: &ast::CommonTable| counts.get(&it.name.text.to_ascii_lowercase()).copied();
            Vec::from_iter(select.with.iter().map(|table| count(table).unwrap_or(0)))
        };
        let in_body = count_uses(vec![Part::Body(select)]);
        let in_tables = count_uses(select.with.iter().map(|it| Part::Select(&it.select)).collect());
        // A use within another common table is bound as often as that one.
        let are_all_single =
            in_body.iter().zip(&in_tables).all(|(body, tables)| body + tables <= 1);
        self.push_entries(&select.with, |at| {
            are_all_single || (in_body[at], in_tables[at]) == (1, 0)
        });
    }

    fn push_entries(&mut self, tables: &[ast::CommonTable], has_one_use: impl Fn(usize) -> bool) {
        let entry = |(position, table): (usize, &ast::CommonTable)| Entry {
            definition: table.clone(),
            has_one_use: has_one_use(position),
            state: State::Idle.into(),
        };
        self.with_clauses.push(tables.iter().enumerate().map(entry).collect::<Rc<[Entry]>>());
    }

    /// A window that no call uses is never bound. But not even that may name a recursive table.
    pub(super) fn check_window_tables(&self, windows: &[(ast::Name, ast::Window)]) -> Result<()> {
        let parts = windows.iter().map(|(_, window)| Part::Window(window)).collect();
        for ast::QualifiedName { name, .. } in tables_in(parts).filter(|it| it.schema.is_none()) {
            let mut entries = self.with_clauses.iter().rev().flat_map(|clause| clause.iter());
            let entry = entries.find(|entry| entry.definition.name.is(&name.text));
            if entry.is_some_and(|it| matches!(*it.state.borrow(), State::Recursing { .. })) {
                return Err(Error::sql(format!("multiple recursive references: {name}")));
            }
        }
        Ok(())
    }

    pub(crate) fn pop_common_tables(&mut self) {
        self.with_clauses.pop();
    }

    /// One use of the common table of that name, if there is one, and the registers that it reads
    /// besides those of enclosing queries.
    pub(super) fn common_table(
        &mut self,
        name: &ast::QualifiedName,
    ) -> Result<Option<(BoundSelect, Vec<Register>)>> {
        if self.with_clauses.is_empty() {
            return Ok(None);
        }
        let in_clause = |(depth, clause): (usize, &Rc<[Entry]>)| {
            let position =
                clause.iter().position(|entry| entry.definition.name.is(&name.name.text))?;
            Some((depth, clause.clone(), position))
        };
        let found = self.with_clauses.iter().enumerate().rev().find_map(in_clause);
        let Some((depth, clause, position)) = found.filter(|_| name.schema.is_none()) else {
            return Ok(None);
        };
        let entry = &clause[position];
        let name = &entry.definition.name;
        let state = entry.state.borrow().clone();
        match state {
            State::Idle => Ok(Some((self.expand_common_table(entry, depth)?, Vec::new()))),
            State::Open => Err(Error::sql(format!("circular reference: {name}"))),
            State::Recursing { depth, .. } if depth != self.query_depth - self.join_depth => {
                Err(Error::sql(format!("multiple recursive references: {name}")))
            }
            State::Recursing { columns, current, .. } => {
                let output = self.allocate(current.len());
                let rows = vec![current.iter().map(Expr::Register).collect()];
                let node = Node::Values(Arc::new(Values { rows, output }));
                Ok(Some((planned(node, 1.0, output, columns), current.iter().collect())))
            }
            State::Shared { columns, common, rows, shape, height } => {
                self.survey.reuse(&shape);
                self.reach_depth(height.0)?;
                let fits = self.reach_query_depth(height.1)?;
                let mut bound = self.use_shared(common, (rows, shape), columns);
                if let (false, Body::Planned(planned, _)) = (fits, &mut bound.body) {
                    planned.node = planned.node.clone().on_own_stack();
                }
                Ok(Some((bound, Vec::new())))
            }
        }
    }

    fn use_shared(
        &mut self,
        common: Arc<Common>,
        (rows, shape): (f64, Shape),
        columns: Vec<OutputColumn>,
    ) -> BoundSelect {
        common.uses.fetch_add(1, Ordering::Relaxed);
        let output = self.allocate(columns.len());
        BoundSelect { shape, ..planned(Node::Common(common, output), rows, output, columns) }
    }

    /// The body sees the WITH clauses up to its own, which is at `depth`.
    #[inline(never)]
    fn expand_common_table(&mut self, entry: &Entry, depth: usize) -> Result<BoundSelect> {
        self.count_expansions(entry.name(), 1)?;
        let mark = self.references.len();
        let mut inner_clauses = self.with_clauses.split_off(depth + 1);
        let here = (self.expression_depth, self.query_depth);
        let deepest = std::mem::replace(&mut self.deepest, here);
        entry.state.replace(State::Open);
        let mut bound = self.bind_select(&entry.definition.select, Purpose::Common(entry))?;
        entry.state.replace(State::Idle);
        let height = (self.deepest.0 - here.0, self.deepest.1 - here.1);
        self.deepest = (self.deepest.0.max(deepest.0), self.deepest.1.max(deepest.1));
        self.with_clauses.append(&mut inner_clauses);
        entry.name_columns(&mut bound.columns)?;
        let is_mergeable = matches!(&bound.body, Body::Query(query) if query.is_mergeable());
        let is_shared = !is_mergeable && !entry.has_one_use;
        let is_kept = entry.definition.materialized == Some(true);
        if !entry.definition.materialized.unwrap_or(is_shared) || self.references.len() > mark {
            return Ok(bound);
        }
        let (select, rows) = self.finish(bound)?;
        let (slot, uses) = (self.size.allocate_slot(), AtomicUsize::new(0));
        let common =
            Arc::new(Common { slot, root: select.root, output: select.output, uses, is_kept });
        entry.state.replace(State::Shared {
            columns: select.columns.clone(),
            common: common.clone(),
            rows,
            shape: select.shape.clone(),
            height,
        });
        Ok(self.use_shared(common, (rows, select.shape), select.columns))
    }

    /// Lets the terms that follow name the table. Returns the registers of the row that they see.
    pub(super) fn start_recursion(
        &mut self,
        entry: &Entry,
        mut columns: Vec<OutputColumn>,
    ) -> Result<Registers> {
        entry.name_columns(&mut columns)?;
        let current = self.allocate(columns.len());
        let depth = self.query_depth - self.join_depth;
        entry.state.replace(State::Recursing { columns, current, depth });
        Ok(current)
    }

    /// A view sees nothing of the statement that uses it.
    #[inline(never)]
    pub(super) fn bind_view(&mut self, view: &View) -> Result<BoundSelect> {
        let name = &view.name;
        if self.views.iter().any(|(database, known)| *database == view.database && known == name) {
            return Err(Error::sql(format!("view {name} is circularly defined")));
        }
        self.count_expansions(name, 1)?;
        // Even a view of constants is a snapshot's.
        self.environment.need(view.database, TransactionState::Read);
        self.views.push((view.database, name.clone()));
        let catalog = self.environment.catalog;
        self.environment.catalog = catalog.seen_from(view.database);
        let outside = (std::mem::take(&mut self.scopes), std::mem::take(&mut self.with_clauses));
        let hazards = self.survey.hazards;
        let bound = self.bind_select(&view.select, Purpose::Rows(Naming::Resolved));
        if planted!(UnsafetyNotInheritedThroughView) {
            self.survey.hazards = hazards;
        }
        (self.scopes, self.with_clauses) = outside;
        self.views.pop();
        self.environment.catalog = catalog;
        let mut bound = bound?;
        let (declared, actual) = (view.columns.len(), bound.columns.len());
        if declared != 0 && declared != actual {
            return Err(Error::sql(format!(
                "expected {declared} columns for '{name}' but got {actual}"
            )));
        }
        rename(&mut bound.columns, view.columns.iter().map(String::as_str));
        Ok(bound)
    }

    /// A few views that each use the one before twice would otherwise take for ever.
    pub(super) fn count_expansions(&mut self, name: &str, count: usize) -> Result<()> {
        self.expansions += count;
        if self.expansions > MAX_EXPANSIONS {
            return Err(Error::sql(format!(
                "too many references to \"{name}\": max {MAX_EXPANSIONS}"
            )));
        }
        Ok(())
    }
}
