//! Compiling a statement, and knowing when to compile it again.

use std::cell::Cell;
use std::sync::Arc;

use super::run::Run;
use super::snapshots::{MAIN, TEMP};
use super::{Session, warnings};
use crate::api::names::ColumnNames;
use crate::catalog::{Catalog, DatabaseId, Schema};
use crate::exec::pragma::Pragma;
use crate::exec::write::Workspace;
use crate::exec::{Frame, SelectRun, ddl};
use crate::plan::write::{self, WritePlan, WriteSettings};
use crate::plan::{Binder, Environment, PlanSettings, Select, Usage};
use crate::sql::Parsed;
use crate::sql::ast::{self, Statement, TableContent};
use crate::storage::TransactionState;
use crate::unsafety::{Hazards, UnsafeReason};
use crate::{Error, Result, Value};

/// A statement, with its parameters and the state of its run.
pub(in crate::api) struct Prepared {
    pub text: String,
    pub parameter_names: Vec<Option<String>>,
    pub parameters: Vec<Value>,
    /// `None` for a text without a statement.
    pub(super) statement: Option<Statement>,
    pub(super) compiled: Compiled,
    pub(super) run: Run,
    pub(super) now_ms: Cell<Option<i64>>,
}

pub(super) struct Compiled {
    pub plan: Plan,
    pub column_names: ColumnNames,
    /// What the statement must hold to run.
    pub usage: Usage,
    /// Why its text may be unsafe to replicate.
    pub hazards: Hazards,
    /// What the plan was made from. `None` if it is good for ever.
    basis: Option<Basis>,
}

struct Basis {
    schema: Arc<Schema>,
    settings: Settings,
}

#[derive(Clone, Copy, PartialEq)]
struct Settings {
    write: WriteSettings,
    plan: PlanSettings,
    writable_schema: bool,
    functions_epoch: u64,
    catalog_epoch: u64,
}

pub(super) enum Plan {
    /// Rows that are known without running anything.
    Rows(Vec<Vec<Value>>),
    Control,
    ShowWarnings,
    Query(Box<Query>),
    Write(Box<(WritePlan, Workspace)>),
    Ddl(Box<ddl::Change>),
    Pragma(Pragma),
    /// With the query for its operands.
    Attach(Box<Query>),
    Detach(Box<Query>),
    /// With the query for the file of VACUUM INTO.
    Vacuum(DatabaseId, Option<Box<Query>>),
}

pub(super) struct Query {
    pub select: Select,
    pub frame: Frame,
    /// The run that is under way, or else the last one, if the next can take it over.
    pub run: Option<SelectRun>,
}

impl Compiled {
    fn new(plan: Plan, column_names: ColumnNames) -> Self {
        Self {
            plan,
            column_names,
            usage: Usage::default(),
            hazards: Hazards::default(),
            basis: None,
        }
    }

    fn without_columns(plan: Plan) -> Self {
        Self::new(plan, ColumnNames::default())
    }

    fn nothing() -> Self {
        Self::without_columns(Plan::Rows(Vec::new()))
    }
}

impl Prepared {
    pub fn column_names(&self) -> &ColumnNames {
        &self.compiled.column_names
    }

    /// Whether it is an INSERT, UPDATE or DELETE.
    pub fn changes_rows(&self) -> bool {
        matches!(self.compiled.plan, Plan::Write(_))
    }
}

impl Session {
    /// `text` is what `parsed` was parsed from.
    pub(in crate::api) fn prepare(
        &mut self,
        text: &str,
        parsed: Option<Parsed>,
    ) -> Result<Box<Prepared>> {
        let (statement, parameter_names) =
            parsed.map_or((None, Vec::new()), |parsed| (Some(parsed.statement), parsed.parameters));
        let compiled = match &statement {
            Some(statement) => self.compile(statement, text)?,
            None => Compiled::nothing(),
        };
        Ok(Box::new(Prepared {
            text: text.to_owned(),
            parameters: parameter_names.iter().map(|_| Value::Null).collect(),
            parameter_names,
            statement,
            compiled,
            run: Run::Idle,
            now_ms: Cell::new(None),
        }))
    }

    /// Whether a plan holds for the schemas of the snapshots that have just been taken.
    #[inline]
    pub(super) fn fits(&mut self, compiled: &Compiled) -> Result<bool> {
        if self.others.is_empty() {
            return Ok(compiled
                .basis
                .as_ref()
                .is_none_or(|it| Arc::ptr_eq(&it.schema, &self.main.schema)));
        }
        self.update_catalog(false)?;
        Ok(compiled.basis.as_ref().is_none_or(|it| it.settings.catalog_epoch == self.catalog_epoch))
    }

    /// Compiles the statement again, if the schema or a setting that it depends on has changed.
    pub(super) fn refresh(&mut self, prepared: &mut Prepared) -> Result<()> {
        let Some(statement) = &prepared.statement else { return Ok(()) };
        let access = prepared.compiled.usage.most();
        let is_current = match (&prepared.compiled.plan, &prepared.compiled.basis) {
            // What a pragma needs depends on more than the schema, and finding it out is cheap.
            (Plan::Pragma(_), _) => false,
            (_, None) => true,
            (_, Some(basis)) if !self.others.is_empty() => {
                self.update_catalog(access == TransactionState::None)?;
                basis.settings == self.settings()
            }
            (_, Some(basis)) if basis.settings != self.settings() => false,
            (_, Some(basis)) if self.holds_snapshot() => {
                Arc::ptr_eq(&basis.schema, &self.main.schema)
            }
            // It will be compared with the schema of the snapshot that it takes.
            (_, Some(_)) if access == TransactionState::Read => true,
            (_, Some(basis)) => {
                // A write will find out about other processes when it takes its lock.
                let takes_none = access == TransactionState::None;
                Arc::ptr_eq(&basis.schema, &self.known_schema(MAIN, takes_none)?)
            }
        };
        if !is_current {
            prepared.compiled = self.compile(statement, &prepared.text)?;
        }
        Ok(())
    }

    fn settings(&self) -> Settings {
        Settings {
            write: self.write.settings,
            plan: self.options.query.plan,
            writable_schema: self.options.writable_schema,
            functions_epoch: self.functions_epoch,
            catalog_epoch: self.catalog_epoch,
        }
    }

    fn compile(&mut self, statement: &Statement, text: &str) -> Result<Compiled> {
        match statement {
            Statement::Begin(_)
            | Statement::Commit
            | Statement::Rollback
            | Statement::Savepoint(_)
            | Statement::Release(_)
            | Statement::RollbackTo(_) => Ok(Compiled::without_columns(Plan::Control)),
            Statement::ShowWarnings => {
                let names = ColumnNames::of(warnings::COLUMNS);
                Ok(Compiled::new(Plan::ShowWarnings, names))
            }
            Statement::Unsupported(feature) => Err(Error::unsupported(feature)),
            Statement::Pragma { name, value } => self.compile_pragma(name, value.as_deref()),
            Statement::ExplainQueryPlan(inner) => self.compile(inner, text).map(explained),
            _ => {
                let schema = self.schema_to_compile_against()?;
                self.usage.take();
                let mut compiled = self.compile_against(&schema, statement, text);
                let usage = self.usage.take();
                if usage.goes_beyond_main() && self.others.is_empty() {
                    self.open_temp()?;
                    return self.compile(statement, text);
                }
                if let Ok(compiled) = &mut compiled {
                    if usage.goes_beyond_main() {
                        self.others[0].is_listed |= usage.names(TEMP);
                        compiled.hazards.certain |= UnsafeReason::OtherDatabase;
                    }
                    compiled.usage = usage;
                    compiled.basis = Some(Basis { schema, settings: self.settings() });
                }
                compiled
            }
        }
    }

    /// That of `main`. The catalog is then as new.
    fn schema_to_compile_against(&mut self) -> Result<Arc<Schema>> {
        if self.others.is_empty() {
            return self.visible_schema();
        }
        self.update_catalog(true).map(|()| Arc::clone(&self.main.schema))
    }

    fn compile_against(
        &self,
        schema: &Schema,
        statement: &Statement,
        text: &str,
    ) -> Result<Compiled> {
        let environment = Environment {
            schema,
            catalog: Catalog::new(schema, &self.catalog),
            usage: &self.usage,
            functions: &self.functions,
            pragmas: &self.options,
            settings: self.options.query.plan,
            trees: Some(&self.trees),
        };
        Ok(match statement {
            Statement::Select(select) => {
                let query = plan_query(environment, select)?;
                let names = ColumnNames::of(query.select.columns.iter().map(|it| it.name.clone()));
                Compiled::new(Plan::Query(query), names)
            }
            Statement::Attach(operands) => {
                Compiled::without_columns(Plan::Attach(plan_query(environment, operands)?))
            }
            Statement::Detach(operands) => {
                Compiled::without_columns(Plan::Detach(plan_query(environment, operands)?))
            }
            Statement::Vacuum { schema: name, into } => {
                let named = name.as_ref().map(|name| environment.catalog.require(name));
                let database = named.transpose()?.unwrap_or(schema).database();
                let into = into.as_ref().map(|file| plan_query(environment, file)).transpose()?;
                Compiled::without_columns(Plan::Vacuum(database, into))
            }
            Statement::Insert(_) | Statement::Update(_) | Statement::Delete(_) => {
                if self.options.writable_schema {
                    write::refuse_schema_target(environment.catalog, statement)?;
                }
                let plan = write::plan(environment, self.write.settings, statement)?;
                let (names, hazards) = (ColumnNames::of(plan.column_names()), plan.hazards);
                let plan = Plan::Write(Box::new((plan, Workspace::default())));
                Compiled { hazards, ..Compiled::new(plan, names) }
            }
            _ => match ddl::plan(environment, statement, text, self.options.writable_schema)? {
                Some(change) => {
                    change.note_cascades(environment, self.write.settings);
                    let hazards = ddl_hazards(environment, statement)?;
                    Compiled { hazards, ..Compiled::without_columns(Plan::Ddl(change.into())) }
                }
                None => Compiled::nothing(),
            },
        })
    }

    fn compile_pragma(
        &mut self,
        name: &ast::QualifiedName,
        argument: Option<&str>,
    ) -> Result<Compiled> {
        let catalog = Catalog::new(&self.main.schema, &self.catalog);
        let Some(pragma) = Pragma::find(catalog, name, argument)? else {
            return Ok(Compiled::nothing());
        };
        if pragma.database() == DatabaseId::TEMP {
            self.open_temp()?;
            self.others[0].is_listed = true;
        }
        let reads_schema = pragma.reads_schema() || pragma.may_read_temp_view();
        let schema = reads_schema.then(|| self.schema_to_compile_against()).transpose()?;
        let catalog = Catalog::new(schema.as_ref().unwrap_or(&self.main.schema), &self.catalog);
        let database = self.databases().nth(catalog.position(pragma.database()));
        let usage = pragma.usage(catalog, &database.unwrap_or(&self.main).pager)?;
        let names = ColumnNames::of(pragma.column_names());
        let basis = schema.map(|schema| Basis { schema, settings: self.settings() });
        Ok(Compiled { basis, usage, ..Compiled::new(Plan::Pragma(pragma), names) })
    }
}

#[inline]
fn plan_query(environment: Environment<'_>, select: &ast::Select) -> Result<Box<Query>> {
    let mut binder = Binder::new(environment);
    let select = binder.select(select)?;
    Ok(Box::new(Query { select, frame: Frame::new(binder.frame_size()), run: None }))
}

fn ddl_hazards(environment: Environment<'_>, statement: &Statement) -> Result<Hazards> {
    if let Statement::CreateTable(create) = statement
        && let TableContent::AsSelect(select) = &create.source
    {
        return crate::plan::hazards_of_table_from(environment, select);
    }
    Ok(Hazards::default())
}

/// Turns a statement into its EXPLAIN QUERY PLAN.
fn explained(compiled: Compiled) -> Compiled {
    let lines = match &compiled.plan {
        Plan::Query(query) => query.select.explain(),
        _ => Vec::new(),
    };
    let rows = lines.into_iter().map(|line| {
        vec![line.id.into(), line.parent.into(), Value::Integer(0), line.detail.into()]
    });
    let names = ColumnNames::of(["id", "parent", "notused", "detail"]);
    let plan = Plan::Rows(rows.collect());
    Compiled { basis: compiled.basis, ..Compiled::new(plan, names) }
}
