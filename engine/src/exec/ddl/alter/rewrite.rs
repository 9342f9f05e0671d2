//! Editing the rows of `sqlite_schema`, and putting the result in force.

use std::sync::Arc;

use super::uses::{Finder, Quotes, Use};
use crate::catalog::{Entry, Schema, kind_name};
use crate::exec::Context;
use crate::exec::ddl::is_internal;
use crate::sql::ast::{CreateTable, ObjectKind, Span, Statement, TableContent, TableDefinition};
use crate::{Error, Result, sql};

/// The rows of `sqlite_schema`, while they are being edited.
pub(super) struct Draft {
    stored: Vec<Entry>,
    pub entries: Vec<Entry>,
}

/// Text to put in place of a span.
pub(super) type Edit = (Span, String);

type Parse = fn(&str) -> Result<sql::Parsed>;

impl Draft {
    pub(super) fn read(context: &mut Context<'_>) -> Result<Self> {
        let stored = Entry::read_all(context.pager)?;
        Ok(Self { entries: stored.clone(), stored })
    }

    /// Edits the SQL of the chosen rows, as `edit` says for each use of a name in them. Fails if
    /// one of them names something that doesn't exist.
    pub(super) fn edit(
        &mut self,
        schema: &Schema,
        is_chosen: impl Fn(&Entry) -> bool,
        edit: impl Fn(&Entry, &Use) -> Result<Option<Edit>>,
    ) -> Result<()> {
        let mut finder = Finder::new(schema, Quotes::MayBeText);
        for entry in self.entries.iter_mut().filter(|entry| is_chosen(entry)) {
            let uses = uses_in(&mut finder, entry, sql::parse_with_all_names)
                .map_err(|error| error_in(entry, "", &error))?;
            let edits = uses.iter().filter_map(|found| edit(entry, found).transpose());
            let edits = edits.collect::<Result<_>>()?;
            apply_edits(entry, edits);
        }
        Ok(())
    }

    /// Turns each string in double quotes into one in single quotes. Once a column has been
    /// renamed or dropped, the first kind could turn into a column, or a column into one.
    pub(super) fn requote(&mut self, schema: &Schema) -> Result<()> {
        let requoted = |_: &Entry, found: &Use| match found {
            Use::Text(name) => {
                Ok(Some((name.span, format!("'{}'", name.text.replace('\'', "''")))))
            }
            _ => Ok(None),
        };
        self.edit(schema, |_| true, requoted)
    }

    /// A table's SQL, to be edited, and what it says.
    pub(super) fn table(&mut self, name: &str) -> Result<(&mut String, TableDefinition)> {
        let mut tables = self.entries.iter_mut().filter(|entry| entry.kind == ObjectKind::Table);
        let entry = tables.find(|entry| entry.name.eq_ignore_ascii_case(name));
        if let Some(text) = entry.and_then(|entry| entry.sql.as_mut())
            && let Statement::CreateTable(create) = sql::parse(text)?.statement
            && let CreateTable { source: TableContent::Definition(definition), .. } = *create
        {
            return Ok((text, definition));
        }
        Err(Error::corrupt(format!("sqlite_schema lacks the table {name}")))
    }

    /// Stores the rows that differ, and gives the connection the schema that they describe.
    /// `when` goes into errors, as in " after rename".
    pub(super) fn install(&self, context: &mut Context<'_>, when: &str) -> Result<()> {
        let mut schema = context.schema.emptied();
        for (entry, stored) in self.entries.iter().zip(&self.stored) {
            schema.add(entry).map_err(|error| error_in(entry, when, &error))?;
            if entry != stored {
                entry.store(context.pager)?;
            }
        }
        *context.schema = Arc::new(schema);
        Ok(())
    }

    /// Fails if an object of the installed schema names something that doesn't exist.
    pub(super) fn verify(&self, context: &Context<'_>, when: &str, quotes: Quotes) -> Result<()> {
        // SQLite notices a broken table or index as it loads the schema, and so before the rest.
        let has_tree = |entry: &&Entry| matches!(entry.kind, ObjectKind::Table | ObjectKind::Index);
        let first = self.entries.iter().filter(has_tree).collect();
        let passes: [(Vec<_>, _, Parse); 2] = [
            (first, Quotes::MayBeText, sql::parse),
            (Vec::from_iter(&self.entries), quotes, sql::parse_with_all_names),
        ];
        for (entries, quotes, parse) in passes {
            let mut finder = Finder::new(context.schema, quotes);
            for entry in entries {
                uses_in(&mut finder, entry, parse)
                    .map_err(|error| error_in(entry, when, &error))?;
            }
        }
        Ok(())
    }
}

fn uses_in(finder: &mut Finder<'_>, entry: &Entry, parse: Parse) -> Result<Vec<Use>> {
    match entry.sql.as_ref().filter(|_| !is_internal(&entry.name)) {
        Some(text) => finder.uses_in(&parse(text)?.statement),
        None => Ok(Vec::new()),
    }
}

fn error_in(entry: &Entry, when: &str, error: &Error) -> Error {
    let (kind, name) = (kind_name(entry.kind), &entry.name);
    Error::sql(format!("error in {kind} {name}{when}: {}", error.message()))
}

fn apply_edits(entry: &mut Entry, mut edits: Vec<Edit>) {
    let Some(text) = &mut entry.sql else { return };
    edits.sort();
    edits.dedup_by_key(|(span, _)| *span);
    for (span, mut replacement) in edits.into_iter().rev() {
        // Two like quotes in a row would run two tokens together.
        let next = text[span.end as usize..].chars().next();
        if next.is_some_and(|next| matches!(next, '"' | '\'') && replacement.ends_with(next)) {
            replacement.push(' ');
        }
        text.replace_range(span.range(), &replacement);
    }
}
