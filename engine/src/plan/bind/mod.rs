//! Name binding, with SQLite's rules and error texts.

mod call;
mod collation;
mod columns;
mod common;
mod comparison;
mod compound;
mod depth;
mod expression;
mod from;
mod function;
mod generated;
mod invalid;
mod join;
mod lookup;
mod missing;
mod nested;
mod query;
mod scope;
mod select;
mod shape;
mod subtype;
mod table;
mod trees;
mod values;
mod window;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::hazard::Survey;
use super::optimize::{self, Query, Source};
use super::{Expr, FrameSize, OutputColumn, Registers, Select, Usage};
use crate::catalog::{Catalog, DatabaseId, Schema, Table, TreeId, View};
use crate::function::{Functions, PragmaFunctions};
use crate::sql::ast;
use crate::storage::TransactionState;
use crate::value::{Affinity, Collation, TextEncoding};
use crate::{Error, Result};
use collation::Collations;
use columns::Naming;
use scope::{Reference, Scope};
use table::ScopeTable;
pub(crate) use trees::TreeCache;

/// What the meaning of a statement depends on.
#[derive(Clone, Copy)]
pub(crate) struct Environment<'a> {
    /// That of the database which the statement is about: `main`, but for DDL.
    pub schema: &'a Schema,
    pub catalog: Catalog<'a>,
    /// What has been planned so far needs this.
    pub usage: &'a Cell<Usage>,
    pub functions: &'a Functions,
    pub pragmas: &'a dyn PragmaFunctions,
    pub settings: PlanSettings,
    pub trees: Option<&'a TreeCache>,
}

impl Environment<'_> {
    /// Takes note that the statement needs a snapshot of a database, or its write lock.
    #[inline]
    pub(crate) fn need(&self, database: DatabaseId, state: TransactionState) {
        self.usage.update(|it| it.and(Usage::of(self.catalog.position(database), state)));
    }

    pub(crate) fn need_all_snapshots(&self) {
        self.usage.update(|it| it.and(Usage::READS_ALL));
    }
}

/// The pragmas that the plans of queries depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PlanSettings {
    /// Whether a table may be hashed for a join that has no index.
    pub automatic_index: bool,
    /// Whether the schema's views, triggers and expressions may call an embedder's functions.
    pub trusted_schema: bool,
}

impl Default for PlanSettings {
    fn default() -> Self {
        Self { automatic_index: true, trusted_schema: true }
    }
}

/// Where an expression stands, which decides what it may contain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Place {
    #[default]
    Statement,
    Trigger,
    Default,
    Check,
    IndexExpression,
    PartialIndex,
    GeneratedColumn,
}

impl Place {
    /// Whether neither the rowid nor the table may be named.
    fn names_only_columns(self) -> bool {
        matches!(self, Self::IndexExpression | Self::GeneratedColumn)
    }

    /// Refuses `what` if this place is part of a table's or an index's definition.
    fn prohibit(self, what: &str) -> Result<()> {
        let place = match self {
            Self::Statement | Self::Trigger | Self::Default => return Ok(()),
            Self::Check => "CHECK constraints",
            Self::IndexExpression => "index expressions",
            Self::PartialIndex => "partial index WHERE clauses",
            Self::GeneratedColumn => "generated columns",
        };
        Err(Error::sql(format!("{what} prohibited in {place}")))
    }
}

/// A row that the caller will put into registers, and that expressions may name like a table.
pub(crate) struct NamedRow<'r> {
    pub name: &'r str,
    pub shape: RowShape<'r>,
    /// The columns, then the rowid. A column that is the rowid is read from the latter.
    pub registers: Registers,
    pub role: RowRole,
}

#[derive(Clone, Copy)]
pub(crate) enum RowShape<'r> {
    Table(&'r Arc<Table>),
    View(&'r [OutputColumn]),
}

impl<'r> RowShape<'r> {
    /// The number of columns.
    pub(super) fn width(self) -> usize {
        match self {
            Self::Table(table) => table.columns.len(),
            Self::View(columns) => columns.len(),
        }
    }

    pub(super) fn name_of(self, column: usize) -> &'r str {
        match self {
            Self::Table(table) => &table.columns[column].name,
            Self::View(columns) => &columns[column].table_name,
        }
    }

    pub(super) fn is_generated(self, slot: usize) -> bool {
        matches!(self, Self::Table(table) if table.columns.get(slot).is_some_and(|it| it.generated.is_some()))
    }

    pub(super) fn position(self, name: &str) -> Option<usize> {
        (0..self.width()).find(|&column| self.name_of(column).eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowRole {
    /// Its columns need no qualifier.
    Target,
    /// The same, in RETURNING.
    Returned,
    Excluded,
    /// NEW and OLD, whose columns have no affinity.
    Trigger,
}

/// An expression, with what decides how it is compared.
#[derive(Clone, Debug)]
struct Typed {
    expr: Expr,
    affinity: Option<Affinity>,
    collation: Option<Collation>,
    /// Whether the collation comes from a COLLATE, which outranks a column's.
    is_explicit: bool,
}

impl From<Expr> for Typed {
    fn from(expr: Expr) -> Self {
        Self { expr, affinity: None, collation: None, is_explicit: false }
    }
}

/// Binds and plans expressions and queries that will share one frame of registers.
/// After an error it is good for nothing more.
pub(crate) struct Binder<'a> {
    pub place: Place,
    pub(super) survey: Survey,
    is_in_write: bool,
    /// A view is bound only for its columns.
    is_listing_view: bool,
    environment: Environment<'a>,
    collations: Collations,
    size: FrameSize,
    /// From the outermost query to the one being bound.
    scopes: Vec<Scope>,
    /// What has been read of the scopes that are still open, from which correlation is told.
    references: Vec<Reference>,
    with_clauses: Vec<Rc<[common::Entry]>>,
    /// The views being expanded.
    views: Vec<(DatabaseId, String)>,
    subtypes: subtype::Subtypes,
    tables_read: SmallVec<[TreeId; 4]>,
    expression_depth: usize,
    query_depth: usize,
    /// How much of that is due to RIGHT and FULL joins, each of which wraps all that precedes it.
    join_depth: usize,
    /// How much of it is on stacks other than the current one.
    depth_below_stack: usize,
    /// The greatest depths of expressions and queries so far.
    deepest: (usize, usize),
    /// How often a view, a common table or part of an aliased column has been expanded.
    expansions: usize,
    /// The faults of the placeholders that have been made.
    invalid: Vec<Weak<Error>>,
}

impl<'a> Binder<'a> {
    pub(crate) fn new(environment: Environment<'a>) -> Self {
        Self {
            place: Place::default(),
            survey: Survey::default(),
            is_in_write: false,
            is_listing_view: false,
            environment,
            collations: Collations::new(environment.schema),
            size: FrameSize::default(),
            scopes: Vec::new(),
            references: Vec::new(),
            with_clauses: Vec::new(),
            views: Vec::new(),
            subtypes: subtype::Subtypes::default(),
            tables_read: SmallVec::new(),
            expression_depth: 0,
            query_depth: 0,
            join_depth: 0,
            depth_below_stack: 0,
            deepest: (0, 0),
            expansions: 0,
            invalid: Vec::new(),
        }
    }

    /// A binder that also finds out what makes a write unsafe to replicate.
    pub(super) fn of_write(environment: Environment<'a>) -> Self {
        let mut binder = Self::new(environment);
        (binder.survey, binder.is_in_write) = (Survey::of_write(environment.schema), true);
        binder
    }

    /// A binder in which bare names are the columns of one row of `table`, and that row's registers.
    pub(crate) fn of_row(environment: Environment<'a>, table: &Arc<Table>) -> (Self, Registers) {
        let mut binder = Self::new(environment);
        let registers = binder.allocate(table.columns.len() + 1);
        let shape = RowShape::Table(table);
        binder.push_rows(&[NamedRow {
            name: &table.name,
            shape,
            registers,
            role: RowRole::Target,
        }]);
        (binder, registers)
    }

    pub(crate) fn allocate(&mut self, count: usize) -> Registers {
        self.size.allocate(count)
    }

    /// The room for all that has been bound so far.
    pub(crate) fn frame_size(&self) -> FrameSize {
        self.size
    }

    /// Whether something bound so far reads `table`.
    pub(crate) fn reads(&self, table: &Table) -> bool {
        self.tables_read.contains(&table.tree())
    }

    /// Whether something bound so far reads any table.
    pub(crate) fn reads_any_table(&self) -> bool {
        !self.tables_read.is_empty()
    }

    /// Binds what is no part of a write's own work, though it shares the common tables: RETURNING.
    /// [`Self::reads`] tells of it alone meanwhile.
    pub(super) fn apart<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outside = (std::mem::take(&mut self.survey), std::mem::take(&mut self.tables_read));
        let is_in_write = std::mem::take(&mut self.is_in_write);
        let bound = bind(self);
        ((self.survey, self.tables_read), self.is_in_write) = (outside, is_in_write);
        bound
    }

    /// Opens a scope, which is searched before those that are open already.
    pub(crate) fn push_rows(&mut self, rows: &[NamedRow<'_>]) {
        self.open_scope(rows.iter().map(ScopeTable::of_row).collect(), false);
        self.scope().is_constant = rows.iter().all(|row| row.role == RowRole::Trigger);
        self.scope().is_target = rows.iter().any(|row| row.role == RowRole::Target);
    }

    pub(crate) fn pop_rows(&mut self) {
        self.close_scope();
    }

    pub(crate) fn expression(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let bound = self.typed(expr)?.expr;
        self.validated(bound)
    }

    /// Checks the names in an expression that is only being defined.
    pub(crate) fn check_names(&mut self, expr: &ast::Expr) -> Result<()> {
        self.typed(expr).map(drop)
    }

    /// The terms of a row value or subquery; of any other expression, itself.
    pub(crate) fn row_value(&mut self, expr: &ast::Expr) -> Result<Vec<Expr>> {
        let terms = self.terms(expr)?.into_iter().map(|term| term.expr).collect();
        self.validated(terms)
    }

    pub(crate) fn select(&mut self, select: &ast::Select) -> Result<Select> {
        let bound = self.bind_select(select, select::Purpose::Rows(Naming::Resolved))?;
        let (select, _) = self.finish(bound)?;
        self.validated(select)
    }

    pub(crate) fn view_columns(&mut self, view: &View) -> Result<Vec<OutputColumn>> {
        self.is_listing_view = true;
        let bound = self.bind_view(view)?;
        self.is_listing_view = false;
        bound.columns.iter().for_each(|column| _ = self.collations.order(column.collation));
        self.check_collations().map(|()| bound.columns)
    }

    /// The rowids, or else primary keys, of the rows that an UPDATE or DELETE changes, in order.
    /// The columns have no names.
    pub(crate) fn target_rows(
        &mut self,
        table: &Arc<Table>,
        alias: Option<&ast::Name>,
        hint: &ast::IndexHint,
        filter: Option<&ast::Expr>,
    ) -> Result<Select> {
        let label = alias.map_or(table.name.as_str(), |alias| &alias.text);
        let (source, names) = self.table_source(table, label, hint)?;
        let mut query = Query {
            columns: source.trees.own.keys.iter().map(|key| key.expr.clone()).collect(),
            ..Query::default()
        };
        let order = source.row_key().collect();
        let output = match table.without_rowid {
            true => self.allocate(query.columns.len()),
            false => source.registers.last(),
        };
        query.join.sources = vec![Source::table(source)];
        if let Some(filter) = filter {
            self.open_scope(vec![names], true);
            query.join.terms = self.conditions(filter)?;
            self.close_scope();
        }
        // The statement doesn't ask for an order, so the survey isn't told of one.
        let shape = self.survey.query(&query, &[]);
        let root = optimize::plan_keys(&mut query, order, output)?;
        self.validated(Select { columns: Vec::new(), output, root, shape })
    }

    fn encoding(&self) -> TextEncoding {
        self.environment.schema.encoding()
    }
}
