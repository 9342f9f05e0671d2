//! CREATE TABLE, INDEX, VIEW and TRIGGER.

use std::sync::Arc;

use super::confine::confine;
use super::{add_entry, is_internal};
use crate::catalog::{
    DatabaseId, Entry, Index, Relation, SEQUENCE_TABLE, Schema, Table, automatic_index_name,
};
use crate::change::{Operation, SchemaChange};
use crate::exec::{Context, write};
use crate::plan::{Binder, Environment, Place, Select};
use crate::sql::ast::{
    self, CreateIndex, CreateTable, CreateTrigger, CreateView, Expr, Name, ObjectKind, Part,
    QualifiedName, Span, TableContent, TriggerStep, trigger_parts,
};
use crate::storage::{TransactionState, TreeKind};
use crate::value::Affinity;
use crate::{Error, Result, sql};

/// A new object: its row, and what must fill it.
pub(crate) struct Create {
    pub(super) database: DatabaseId,
    /// For a trigger: the database of its table.
    target: Option<DatabaseId>,
    entry: Entry,
    tree: Option<TreeKind>,
    query: Option<Box<ast::Select>>,
}

pub(super) struct Planner<'a> {
    pub environment: Environment<'a>,
    pub text: &'a str,
    pub writable_schema: bool,
}

impl<'a> Planner<'a> {
    /// The database that a new table or view goes to.
    fn destination(&self, name: &QualifiedName, temporary: bool) -> Result<&'a Schema> {
        let Environment { catalog, schema, .. } = self.environment;
        match name.schema.as_ref().map(|database| catalog.require(database)).transpose()? {
            Some(named) if temporary && named.database() != DatabaseId::TEMP => {
                Err(Error::sql("temporary table name must be unqualified"))
            }
            Some(named) => Ok(named),
            None if temporary => Ok(catalog.schema(DatabaseId::TEMP)),
            None => Ok(schema),
        }
    }

    /// An index or trigger with a bare name is TEMP if its table is.
    fn destination_beside(
        &self,
        name: &QualifiedName,
        table: &QualifiedName,
        temporary: bool,
    ) -> Result<&'a Schema> {
        let found = self.environment.catalog.find_relation(table).filter(|_| name.schema.is_none());
        self.destination(
            name,
            temporary || found.is_some_and(|it| it.database() == DatabaseId::TEMP),
        )
    }

    /// The table or view that an index or trigger in `schema` is to be on.
    fn target(&self, schema: &Schema, table: &QualifiedName) -> Result<Relation<'a>> {
        let catalog = self.environment.catalog.seen_from(schema.database());
        catalog.find_relation(table).ok_or_else(|| catalog.missing(table))
    }

    fn confine(
        &self,
        schema: &Schema,
        kind: ObjectKind,
        name: &str,
        parts: Vec<Part<'_>>,
    ) -> Result<()> {
        confine(self.environment.catalog.name(schema.database()), kind, name, parts)
    }

    /// Checks a new object's name. Returns `false` if it exists and that is no error.
    fn claim(
        &self,
        schema: &Schema,
        kind: ObjectKind,
        name: &QualifiedName,
        if_not_exists: bool,
    ) -> Result<bool> {
        let bare = &name.name.text;
        self.environment.need(schema.database(), TransactionState::Read);
        if !self.writable_schema {
            require_unreserved(bare)?;
        }
        if if_not_exists && schema.contains(kind, bare) {
            return Ok(false);
        }
        schema.require_unused(kind, name, self.text).map(|()| true)
    }

    /// The SQL that is stored: the statement from the name on, after keywords in a fixed form.
    fn stored(&self, keywords: &str, body: Span) -> Option<String> {
        Some(format!("CREATE {keywords} {}", body.text(self.text)))
    }

    pub(super) fn table(&self, create: &CreateTable) -> Result<Option<Create>> {
        let schema = self.destination(&create.name, create.temporary)?;
        if !self.claim(schema, ObjectKind::Table, &create.name, create.if_not_exists)? {
            return Ok(None);
        }
        let name = &create.name.name.text;
        let (sql, tree, query) = match &create.source {
            TableContent::Definition(definition) => {
                let table = Arc::new(Table::define(name, definition, schema)?);
                table.require_collations()?;
                check_table(self.environment, &table)?;
                table.generation_order(false)?;
                (self.stored("TABLE", create.body), table.tree_kind(), None)
            }
            TableContent::AsSelect(select) => {
                let sql =
                    definition_from_query(name, &Binder::new(self.environment).select(select)?);
                (Some(sql), TreeKind::Table, Some(select.clone()))
            }
        };
        let entry = Entry::new(ObjectKind::Table, name, name, sql);
        Ok(Some(Create { query, ..Create::new(schema, entry, Some(tree)) }))
    }

    pub(super) fn index(&self, create: &CreateIndex) -> Result<Option<Create>> {
        let name = &create.name.name.text;
        let table = QualifiedName { schema: None, name: create.table.clone() };
        let schema = self.destination_beside(&create.name, &table, false)?;
        let target = self.target(schema, &table)?;
        if target.database() != schema.database() {
            let table = target.name();
            return Err(Error::sql(format!(
                "cannot create a TEMP index on non-TEMP table \"{table}\""
            )));
        }
        let table = schema.indexed_table(&create.table)?;
        if is_internal(&table.name) {
            return Err(Error::sql(format!("table {} may not be indexed", table.name)));
        }
        if !self.claim(schema, ObjectKind::Index, &create.name, create.if_not_exists)? {
            return Ok(None);
        }
        refuse(&table.unsupported)?;
        let index = Index::define(create, table, schema)?;
        check_expressions(self.environment, table, index_expressions(create))?;
        refuse(&index.unsupported)?;
        let sql = self.stored(if create.unique { "UNIQUE INDEX" } else { "INDEX" }, create.body);
        let entry = Entry::new(ObjectKind::Index, name, &table.name, sql);
        Ok(Some(Create::new(schema, entry, Some(TreeKind::Index))))
    }

    /// As in SQLite, the names in a view or trigger are not looked up until it is used.
    pub(super) fn view(&self, create: &CreateView) -> Result<Option<Create>> {
        let schema = self.destination(&create.name, create.temporary)?;
        if !self.claim(schema, ObjectKind::View, &create.name, create.if_not_exists)? {
            return Ok(None);
        }
        let Name { text: name, span, .. } = &create.name.name;
        self.confine(
            schema,
            ObjectKind::View,
            span.text(self.text),
            vec![Part::Select(&create.select)],
        )?;
        let entry = Entry::new(ObjectKind::View, name, name, self.stored("VIEW", create.body));
        Ok(Some(Create::new(schema, entry, None)))
    }

    pub(super) fn trigger(&self, create: &CreateTrigger) -> Result<Option<Create>> {
        if create.temporary && create.name.schema.is_some() {
            return Err(Error::sql("temporary trigger may not have qualified name"));
        }
        let schema = self.destination_beside(&create.name, &create.table, create.temporary)?;
        let (name, target) = (&create.name.name, &create.table.name);
        self.confine(
            schema,
            ObjectKind::Trigger,
            name.span.text(self.text),
            vec![Part::Table(&create.table)],
        )?;
        let relation = self.target(schema, &create.table)?;
        if matches!(relation, Relation::Table(table) if table.is_virtual()) {
            return Err(Error::sql("cannot create triggers on virtual tables"));
        }
        if !self.claim(schema, ObjectKind::Trigger, &create.name, create.if_not_exists)? {
            return Ok(None);
        }
        if is_internal(&target.text) {
            return Err(Error::sql("cannot create trigger on system table"));
        }
        self.environment.catalog.schema(relation.database()).check_trigger_target(create)?;
        if schema.database() != DatabaseId::TEMP && create.steps.iter().any(has_qualified_target) {
            return Err(Error::sql(
                "qualified table names are not allowed on INSERT, UPDATE, and DELETE statements \
                 within triggers",
            ));
        }
        self.confine(schema, ObjectKind::Trigger, &name.text, trigger_parts(create))?;
        let sql = Some(self.stored_trigger(create));
        let entry = Entry::new(ObjectKind::Trigger, &name.text, &target.text, sql);
        Ok(Some(Create { target: Some(relation.database()), ..Create::new(schema, entry, None) }))
    }

    fn stored_trigger(&self, create: &CreateTrigger) -> String {
        let mut body = create.body.text(self.text).to_owned();
        for step in create.steps.iter().rev() {
            if let TriggerStep::Insert(insert) = step
                && let Some(word) = insert.delayed.map(Span::range)
            {
                let offset = create.body.range().start;
                body.replace_range(word.start - offset..word.end - offset, ast::STORED_DELAYED);
            }
        }
        format!("CREATE TRIGGER {body}")
    }
}

fn has_qualified_target(step: &TriggerStep) -> bool {
    let target = match step {
        TriggerStep::Select(_) => return false,
        TriggerStep::Insert(insert) => &insert.target,
        TriggerStep::Update(update) => &update.target,
        TriggerStep::Delete(delete) => &delete.target,
    };
    target.name.schema.is_some()
}

impl Create {
    fn new(schema: &Schema, entry: Entry, tree: Option<TreeKind>) -> Self {
        Self { database: schema.database(), target: None, entry, tree, query: None }
    }

    /// A table of the engine's own, whose columns have no types. It goes to the database in focus.
    pub(super) fn internal_table(name: &str, columns: &str) -> Self {
        let sql = Some(format!("CREATE TABLE {name}({columns})"));
        let entry = Entry::new(ObjectKind::Table, name, name, sql);
        Self {
            database: DatabaseId::MAIN,
            target: None,
            entry,
            tree: Some(TreeKind::Table),
            query: None,
        }
    }

    /// Whether [`Self::apply`] logs the change itself, ahead of the table's rows.
    pub(super) fn has_query(&self) -> bool {
        self.query.is_some()
    }

    pub(super) fn described(&self) -> SchemaChange<'_> {
        let Entry { kind, name, sql, .. } = &self.entry;
        let sql = sql.as_deref().unwrap_or_default();
        SchemaChange { operation: Operation::Insert, kind: *kind, name, new_name: None, sql }
    }

    pub(super) fn apply(&self, context: &mut Context<'_>) -> Result<()> {
        let query = self.query.as_deref().map(|select| (select, Arc::clone(context.schema)));
        let mut entry = self.entry.clone();
        if let Some(kind) = self.tree {
            entry.root = context.pager.create_tree(kind)?;
        }
        if let Some(target) = self.target {
            Arc::make_mut(context.schema).aim_trigger(&entry.name, target);
        }
        add_entry(context, entry)?;
        let Some(table) = context.schema.table(&self.entry.table).map(Arc::clone) else {
            return Ok(());
        };
        match (self.entry.kind, query) {
            (ObjectKind::Table, None) => create_companions(context, &table),
            (ObjectKind::Table, Some((select, before))) => {
                write::insert_selected(context, &table, (select, &before), &self.described())
            }
            (ObjectKind::Index, _) => table
                .index(&self.entry.name)
                .map_or(Ok(()), |index| write::fill_index(context, &table, index)),
            (ObjectKind::View | ObjectKind::Trigger, _) => Ok(()),
        }
    }
}

/// Makes the indexes of a new table's constraints, and `sqlite_sequence` if it needs that.
fn create_companions(context: &mut Context<'_>, table: &Table) -> Result<()> {
    for number in 1..=table.indexes.len() {
        let name = automatic_index_name(&table.name, number);
        if table.index(&name).is_some_and(|index| !index.is_table) {
            let root = context.pager.create_tree(TreeKind::Index)?;
            let entry = Entry::new(ObjectKind::Index, &name, &table.name, None);
            add_entry(context, Entry { root, ..entry })?;
        }
    }
    if table.autoincrement && context.schema.table(SEQUENCE_TABLE).is_none() {
        Create::internal_table(SEQUENCE_TABLE, "name,seq").apply(context)?;
    }
    Ok(())
}

pub(super) fn require_unreserved(name: &str) -> Result<()> {
    if is_internal(name) {
        return Err(Error::sql(format!("object name reserved for internal use: {name}")));
    }
    Ok(())
}

pub(super) fn refuse(unsupported: &Option<String>) -> Result<()> {
    unsupported.as_ref().map_or(Ok(()), |reason| Err(Error::sql(reason.clone())))
}

fn check_expressions<'e>(
    environment: Environment<'_>,
    table: &Arc<Table>,
    expressions: impl IntoIterator<Item = (Place, &'e Expr)>,
) -> Result<()> {
    let (mut binder, _) = Binder::of_row(environment, table);
    expressions.into_iter().try_for_each(|(place, expr)| {
        binder.place = place;
        binder.check_names(expr)
    })
}

/// Checks what the catalog can't: that the table is supported, and the names in its CHECKs.
pub(super) fn check_table(environment: Environment<'_>, table: &Arc<Table>) -> Result<()> {
    refuse(&table.unsupported)?;
    let checks = table.checks.iter().map(|check| (Place::Check, &check.expr));
    let generated = table.columns.iter().filter_map(|column| column.generated.as_ref());
    let generated = generated.map(|it| (Place::GeneratedColumn, &it.expr));
    check_expressions(environment, table, checks.chain(generated))
}

/// An index's terms and its WHERE, in the order in which SQLite would report their faults.
pub(super) fn index_expressions(create: &CreateIndex) -> impl Iterator<Item = (Place, &Expr)> {
    let terms = create.columns.iter().map(|term| (Place::IndexExpression, &term.expr));
    let mut terms = terms.peekable();
    let first_name = terms.next_if(|(_, expr)| expr.as_name().is_some());
    let filter = create.filter.as_ref().map(|filter| (Place::PartialIndex, filter));
    first_name.into_iter().chain(filter).chain(terms)
}

/// The definition that SQLite writes for CREATE TABLE … AS: on one line if the names are short.
fn definition_from_query(name: &str, select: &Select) -> String {
    const ONE_LINE_BELOW: usize = 50;
    let columns = select.columns.iter().map(|column| {
        let type_name = match column.affinity.unwrap_or_default() {
            Affinity::Blob => "",
            Affinity::Text => " TEXT",
            Affinity::Numeric => " NUM",
            Affinity::Integer => " INT",
            Affinity::Real => " REAL",
        };
        identifier(&column.table_name) + type_name
    });
    let columns: Vec<String> = columns.collect();
    let widths = select.columns.iter().map(|column| sql::quote_name(&column.table_name).len() + 5);
    if widths.sum::<usize>() + sql::quote_name(name).len() < ONE_LINE_BELOW {
        format!("CREATE TABLE {}({})", identifier(name), columns.join(","))
    } else {
        format!("CREATE TABLE {}(\n  {}\n)", identifier(name), columns.join(",\n  "))
    }
}

/// A name, in quotes unless it is a plain ASCII word.
fn identifier(name: &str) -> String {
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name.bytes().next().is_some_and(|first| !first.is_ascii_digit());
    if is_word && !sql::is_keyword(name) { name.to_owned() } else { sql::quote_name(name) }
}
