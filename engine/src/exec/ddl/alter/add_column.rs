//! ADD COLUMN. No row is rewritten: a record that lacks the field reads as the column's DEFAULT.

use std::sync::Arc;

use super::refuse_rowid_name;
use super::rewrite::Draft;
use crate::catalog::{Column, Index, Schema, Table};
use crate::exec::ddl::create::check_table;
use crate::exec::{Context, verify, write};
use crate::limits::MAX_COLUMNS;
use crate::plan::Binder;
use crate::plan::Place;
use crate::sql::ast::{ColumnDefinition, Name, TableDefinition};
use crate::storage::{IndexCursor, TableCursor};
use crate::value::Affinity;
use crate::{Error, ErrorCode, Result, catalog};

const WHEN: &str = " after add column";

pub(super) struct AddColumn {
    /// The definition as written.
    text: String,
    column: Column,
    has_check: bool,
    has_foreign_key: bool,
}

impl AddColumn {
    pub(super) fn plan(
        schema: &Schema,
        table: &Table,
        definition: &ColumnDefinition,
        text: &str,
    ) -> Result<Self> {
        // SQLite tries the column out in a scratch table, whose name shows in its errors.
        let scratch_name = format!("sqlite_altertab_{}", table.name);
        if table.columns.len() == MAX_COLUMNS {
            return Err(Error::sql(format!("too many columns on {scratch_name}")));
        }
        if table.column_position(&definition.name.text).is_some() {
            return Err(Error::sql(format!("duplicate column name: {}", definition.name)));
        }
        let name = Name::new(format!("not {}", definition.name));
        let (type_name, constraints) = (String::from("ANY"), Vec::new());
        let ordinary = ColumnDefinition { name, type_name, constraints, ..definition.clone() };
        let alone = TableDefinition {
            columns: vec![ordinary, definition.clone()],
            constraints: Vec::new(),
            without_rowid: false,
            strict: false,
            columns_end: 0,
        };
        let mut scratch = Table::define(&scratch_name, &alone, schema)?;
        scratch.require_collations()?;
        let column = scratch.columns.remove(1);
        if column.primary_key_position != 0 {
            return Err(Error::sql("Cannot add a PRIMARY KEY column"));
        }
        if !scratch.indexes.is_empty() {
            return Err(Error::sql("Cannot add a UNIQUE column"));
        }
        refuse_rowid_name(table, &definition.name, "add")?;
        Ok(Self {
            text: definition.span.text(text).to_owned(),
            has_check: !scratch.checks.is_empty()
                || column.generated.is_some() && column.not_null.is_some(),
            has_foreign_key: !scratch.foreign_keys.is_empty(),
            column,
        })
    }

    pub(super) fn apply(&self, context: &mut Context<'_>, table: &Table) -> Result<()> {
        if let Some(objection) = self.objection_to_rows(context.write.settings.foreign_keys)
            && has_rows(context, table)?
        {
            return Err(Error::sql(objection));
        }
        let mut draft = Draft::read(context)?;
        let (text, definition) = draft.table(&table.name)?;
        text.insert_str(definition.columns_end as usize, &format!(", {}", self.text));
        draft.install(context, WHEN)?;
        let Some(altered) = context.schema.table(&table.name).map(Arc::clone) else {
            return Ok(());
        };
        self.check_rows(context, &altered)?;
        // A word in double quotes was text to such an index, and is the new column from now on.
        for index in
            altered.indexes.iter().filter(|it| !it.is_table && self.is_quoted_in(it, &draft))
        {
            context.pager.clear_tree(index.root)?;
            write::fill_index(context, &altered, index)?;
        }
        Ok(())
    }

    fn is_quoted_in(&self, index: &Index, draft: &Draft) -> bool {
        let quoted = format!("\"{}\"", self.column.name.replace('"', "\"\"")).to_ascii_lowercase();
        let entry = draft.entries.iter().find(|entry| entry.name == index.name);
        entry
            .and_then(|entry| entry.sql.as_ref())
            .is_some_and(|sql| sql.to_ascii_lowercase().contains(&quoted))
    }

    /// Why the column can't be added to a table that has rows.
    fn objection_to_rows(&self, foreign_keys: bool) -> Option<&'static str> {
        if let Some(generated) = &self.column.generated {
            return generated.is_stored.then_some("cannot add a STORED column");
        }
        let default = self.column.default.as_ref();
        let is_null = match default.map(|default| {
            catalog::literal_value(&default.expr, Affinity::Blob, Default::default())
        }) {
            Some(None) => return Some("Cannot add a column with non-constant default"),
            Some(Some(value)) => value.is_null(),
            None => true,
        };
        if foreign_keys && self.has_foreign_key && !is_null {
            return Some("Cannot add a REFERENCES column with non-NULL default value");
        }
        (self.column.not_null.is_some() && is_null)
            .then_some("Cannot add a NOT NULL column with default value NULL")
    }

    /// Fails if the value that the rows have just gained breaks a CHECK or a STRICT type.
    fn check_rows(&self, context: &mut Context<'_>, table: &Arc<Table>) -> Result<()> {
        if self.has_check || self.column.generated.is_some() {
            check_table(context.environment(context.schema), table).map_err(|error| {
                Error::sql(format!("error in table {}{WHEN}: {}", table.name, error.message()))
            })?;
        }
        if self.has_check {
            let (mut binder, _) = Binder::of_row(context.environment(context.schema), table);
            binder.place = Place::Check;
            table.checks.iter().try_for_each(|check| binder.expression(&check.expr).map(drop))?;
        } else if !table.strict || self.column.default.is_none() && self.column.generated.is_none()
        {
            return Ok(());
        }
        const WRONG_TYPE: &str = "type mismatch on DEFAULT";
        // SQLite gives no words for an expression that fails here.
        let faults = verify::row_faults(context, table).map_err(|error| match error.code() {
            ErrorCode::Error => Error::from(ErrorCode::Error).with_cause(error.message()),
            _ => error,
        })?;
        let objection = faults.iter().find_map(|fault| {
            let known = [
                ("CHECK", "CHECK constraint failed"),
                ("NULL", "NOT NULL constraint failed"),
                ("non-", WRONG_TYPE),
            ];
            let known = &known[if self.has_check { 0 } else { 2 }..];
            known.iter().find(|(start, _)| fault.starts_with(start)).map(|(_, message)| *message)
        });
        match objection {
            Some(WRONG_TYPE) if self.column.generated.is_some() => {
                Err(Error::new(ErrorCode::Constraint, "constraint failed"))
            }
            _ => objection.map_or(Ok(()), |message| Err(Error::sql(message))),
        }
    }
}

fn has_rows(context: &mut Context<'_>, table: &Table) -> Result<bool> {
    match table.primary_key().filter(|key| key.is_table) {
        Some(key) => IndexCursor::new(key.root, Arc::clone(&key.order)).first(context.pager),
        None => TableCursor::new(table.root).first(context.pager),
    }
}
