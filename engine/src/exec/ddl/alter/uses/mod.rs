//! Finds where the SQL of a schema object names tables and their columns.
//!
//! This resolves names and plans nothing. Unlike the planner, it must reach every name, also in
//! parts that are never run and in SQL that the engine can't run, such as a virtual table. And
//! it must find fault with exactly what SQLite does at this point, which is less than running would.

mod checks;
mod from;
mod query;
mod scope;

use std::collections::BTreeMap;

use crate::Result;
use crate::catalog::{Catalog, DatabaseId};
use crate::exec::ddl::create::index_expressions;
use crate::plan::Environment;
use crate::sql::ast::{
    Assignment, ColumnConstraintKind, CreateIndex, CreateTrigger, Expr, Insert, Name, OrderingTerm,
    QualifiedName, References, Statement, TableConstraintKind, TableContent, TableDefinition,
    TriggerEvent, TriggerStep, WriteTarget,
};
use query::CommonTables;
use scope::{Scope, Source};

/// One place where an object depends on a name.
pub(super) enum Use {
    Table(Name),
    Column {
        table: String,
        name: Name,
    },
    /// A word in double quotes that is no column, and so is a string.
    Text(Name),
    /// USING or NATURAL matches this column by its name.
    Joined {
        table: String,
        column: String,
        natural: bool,
    },
}

/// How a word in double quotes is read if there is no such column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quotes {
    MayBeText,
    NameColumns,
}

pub(super) struct Finder<'a> {
    environment: Environment<'a>,
    /// As the object that is being walked sees it.
    catalog: Catalog<'a>,
    /// Only the uses of this database's tables are reported.
    altered: DatabaseId,
    quotes: Quotes,
    /// The columns of the views seen so far; `None` while a view is being worked out.
    views: BTreeMap<(u32, String), Option<Vec<String>>>,
    depth: usize,
    object: Object,
}

/// The state of the walk through one object.
#[derive(Default)]
struct Object {
    found: Vec<Use>,
    /// Innermost last.
    scopes: Vec<Scope>,
    common_tables: Vec<CommonTables>,
    /// The place in `scopes` of the query whose GROUP BY is being walked.
    grouped: Option<usize>,
    /// `None` outside any query.
    pass: Option<Pass>,
    /// Whether it has read something whose columns are unknown, so that a `*` may have come out short.
    has_opaque_source: bool,
}

/// A query is walked twice, because SQLite reports a missing table before a missing column.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Tables,
    Columns,
}

impl<'a> Finder<'a> {
    pub(super) fn new(environment: Environment<'a>, altered: DatabaseId, quotes: Quotes) -> Self {
        Self {
            environment,
            catalog: environment.catalog,
            altered,
            quotes,
            views: BTreeMap::new(),
            depth: 0,
            object: Object::default(),
        }
    }

    /// The uses in the CREATE statement of an object of `database`.
    pub(super) fn uses_in(
        &mut self,
        database: DatabaseId,
        statement: &Statement,
    ) -> Result<Vec<Use>> {
        self.object = Object::default();
        self.catalog = self.catalog.seen_from(database);
        match statement {
            Statement::CreateTable(create) => {
                if let TableContent::Definition(definition) = &create.source {
                    self.table(&create.name.name, definition)?;
                }
            }
            Statement::CreateIndex(create) => self.index(create)?,
            Statement::CreateView(create) => drop(self.select(&create.select)?),
            Statement::CreateTrigger(create) => self.trigger(database, create)?,
            _ => {}
        }
        Ok(std::mem::take(&mut self.object.found))
    }

    fn note_columns<'n>(&mut self, table: &Name, names: impl IntoIterator<Item = &'n Name>) {
        let column =
            |name: &Name| Use::Column { table: table.text.to_string(), name: name.clone() };
        self.object.found.extend(names.into_iter().map(column));
    }

    /// The same, of a table that may be in another database.
    fn note_columns_of(&mut self, table: &QualifiedName, names: &[Name]) {
        if self.catalog.find_relation(table).is_some_and(|it| it.database() == self.altered) {
            self.note_columns(&table.name, names);
        }
    }

    /// Opens the scope in which a table's own constraints and indexes are read.
    fn enter_table(&mut self, name: &Name) -> Result<()> {
        let source = self.stored_source(&QualifiedName { schema: None, name: name.clone() })?;
        self.object.scopes.push(Scope::of(vec![source]));
        Ok(())
    }

    fn table(&mut self, name: &Name, definition: &TableDefinition) -> Result<()> {
        self.enter_table(name)?;
        for column in &definition.columns {
            self.note_columns(name, [&column.name]);
            for constraint in &column.constraints {
                match &constraint.kind {
                    ColumnConstraintKind::Check(check) => self.expression(&check.expr)?,
                    ColumnConstraintKind::Generated { expr, .. } => self.expression(expr)?,
                    ColumnConstraintKind::References(references) => self.parent(references),
                    _ => {}
                }
            }
        }
        for constraint in &definition.constraints {
            match &constraint.kind {
                TableConstraintKind::PrimaryKey { columns, .. }
                | TableConstraintKind::Unique { columns, .. } => self.terms(columns)?,
                TableConstraintKind::Check(check) => self.expression(&check.expr)?,
                TableConstraintKind::ForeignKey { columns, references } => {
                    self.note_columns(name, columns);
                    self.parent(references);
                }
            }
        }
        Ok(())
    }

    /// A foreign key's parent need not exist.
    fn parent(&mut self, references: &References) {
        self.object.found.push(Use::Table(references.table.clone()));
        self.note_columns(&references.table, &references.columns);
    }

    fn index(&mut self, create: &CreateIndex) -> Result<()> {
        self.enter_table(&create.table)?;
        self.expressions(index_expressions(create).map(|(_, expr)| expr))
    }

    fn trigger(&mut self, database: DatabaseId, create: &CreateTrigger) -> Result<()> {
        let target = self.catalog.schema(database).target_of(&create.name.name.text);
        let holder = self.catalog.all().find(|(_, schema)| schema.database() == target);
        let name = create.table.name.clone();
        // A TEMP trigger can outlive its table, and is idle until there is another of that name.
        let holder =
            holder.filter(|(_, it)| target == database || it.relation_named(&name.text).is_some());
        let Some((holder, _)) = holder else { return Ok(()) };
        let table = &QualifiedName { schema: Some(Name::new(holder)), name };
        let row = self.stored_source(table)?;
        let names: &[&str] = match &create.event {
            TriggerEvent::Insert => &["new"],
            TriggerEvent::Delete => &["old"],
            TriggerEvent::Update(columns) => {
                self.note_columns_of(table, columns);
                &["new", "old"]
            }
        };
        self.object.scopes.push(Scope::of(names.iter().map(|name| row.as_row(name)).collect()));
        self.expressions(&create.when)?;
        create.steps.iter().try_for_each(|step| {
            self.step(step)?;
            self.object.scopes.truncate(1);
            Ok(())
        })
    }

    fn step(&mut self, step: &TriggerStep) -> Result<()> {
        match step {
            TriggerStep::Select(select) => self.select(select).map(drop),
            TriggerStep::Insert(insert) => self.insert(insert),
            TriggerStep::Update(update) => {
                let known = self.object.found.len();
                let mut sources = self.sources(&update.from)?;
                // Here SQLite lets a rename change what a NATURAL join matches.
                let is_natural =
                    |found: &mut Use| matches!(found, Use::Joined { natural: true, .. });
                self.object.found.extract_if(known.., is_natural).for_each(drop);
                sources.push(self.target(&update.target)?);
                self.object.scopes.push(Scope::of(sources));
                self.assignments(&update.target, &update.assignments)?;
                self.join_conditions(&update.from)?;
                self.expressions(&update.filter)
            }
            TriggerStep::Delete(delete) => {
                let target = self.target(&delete.target)?;
                self.object.scopes.push(Scope::of(vec![target]));
                self.expressions(&delete.filter)
            }
        }
    }

    fn insert(&mut self, insert: &Insert) -> Result<()> {
        if let Some(select) = &insert.source {
            self.select(select)?;
        }
        let target = self.target(&insert.target)?;
        self.note_columns_of(&insert.target.name, &insert.columns);
        self.object.scopes.push(Scope::of(vec![target.as_row("excluded"), target]));
        for upsert in &insert.upserts {
            self.terms(&upsert.target)?;
            self.assignments(&insert.target, &upsert.assignments)?;
            self.expressions(upsert.filter.iter().chain(&upsert.target_filter))?;
        }
        Ok(())
    }

    fn target(&mut self, target: &WriteTarget) -> Result<Source> {
        Ok(self.stored_source(&target.name)?.with_alias(target.alias.as_ref()))
    }

    fn assignments(&mut self, target: &WriteTarget, assignments: &[Assignment]) -> Result<()> {
        assignments.iter().try_for_each(|assignment| {
            self.note_columns_of(&target.name, &assignment.columns);
            self.expression(&assignment.value)
        })
    }

    fn terms(&mut self, terms: &[OrderingTerm]) -> Result<()> {
        self.expressions(terms.iter().map(|term| &term.expr))
    }

    fn expressions<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr>) -> Result<()> {
        expressions.into_iter().try_for_each(|expr| self.expression(expr))
    }
}
