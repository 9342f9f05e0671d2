//! Editing the rows of `sqlite_schema`, and putting the result in force.

use std::sync::Arc;

use super::uses::{Finder, Quotes, Use};
use crate::catalog::{Catalog, DatabaseId, Entry, NamedSchema, kind_name};
use crate::exec::ddl::{advance_cookie, is_internal};
use crate::exec::{Context, Focus};
use crate::plan::Environment;
use crate::sql::ast::{CreateTable, ObjectKind, Span, Statement, TableContent, TableDefinition};
use crate::{Error, Result, sql};

/// The rows of `sqlite_schema`, while they are being edited.
pub(super) struct Draft {
    database: DatabaseId,
    stored: Vec<Entry>,
    pub entries: Vec<Entry>,
    /// Those of the TEMP database, whose views and triggers may name this one's tables.
    pub temp: Option<Box<Draft>>,
}

/// Whether altering a table of that database, which is another, may edit a TEMP object: one that
/// can name the table, or that is to be [requoted](Draft::requote).
pub(super) fn reaches_temp(catalog: Catalog<'_>, database: DatabaseId) -> bool {
    let temp = catalog.schema(DatabaseId::TEMP);
    database != DatabaseId::TEMP
        && (temp.has_views_or_triggers() || temp.tables().any(|table| table.has_quoted_text()))
}

/// Text to put in place of a span.
pub(super) type Edit = (Span, String);

type Parse = fn(&str) -> Result<sql::Parsed>;

impl Draft {
    /// Of the database in focus alone.
    pub(super) fn read(context: &mut Context<'_>) -> Result<Self> {
        let stored = Entry::read_all(context.pager)?;
        Ok(Self { database: context.database, entries: stored.clone(), stored, temp: None })
    }

    pub(super) fn read_with_temp(context: &mut Context<'_>) -> Result<Self> {
        let reaches = reaches_temp(context.environment(context.schema).catalog, context.database);
        let temp = reaches.then(|| context.within(DatabaseId::TEMP, Self::read)).transpose()?;
        Ok(Self { temp: temp.map(Box::new), ..Self::read(context)? })
    }

    /// Edits the SQL of the chosen rows, as `edit` says for each use of a name in them. Fails if
    /// one of them names something that doesn't exist, with its `when` in the error.
    pub(super) fn edit(
        &mut self,
        context: &Context<'_>,
        is_chosen: impl Fn(&Entry) -> bool,
        when: impl Fn(DatabaseId, &Entry) -> &'static str,
        edit: impl Fn(&Entry, &Use) -> Result<Option<Edit>>,
    ) -> Result<()> {
        let mut finder =
            Finder::new(context.environment(context.schema), context.database, Quotes::MayBeText);
        let own = self.entries.iter_mut().map(|entry| (self.database, entry));
        let temp = self
            .temp
            .iter_mut()
            .flat_map(|temp| &mut temp.entries)
            .filter(|entry| !has_tree(entry));
        let entries = own.chain(temp.map(|entry| (DatabaseId::TEMP, entry)));
        for (database, entry) in entries.filter(|(_, entry)| is_chosen(entry)) {
            let uses = uses_in(&mut finder, (database, entry), sql::parse_with_all_names)
                .map_err(|error| error_in(entry, when(database, entry), &error))?;
            let edits = uses.iter().filter_map(|found| edit(entry, found).transpose());
            let edits = edits.collect::<Result<_>>()?;
            apply_edits(entry, edits);
        }
        Ok(())
    }

    /// Turns each string in double quotes into one in single quotes. Once a column has been
    /// renamed or dropped, the first kind could turn into a column, or a column into one.
    pub(super) fn requote(&mut self, context: &Context<'_>) -> Result<()> {
        let requoted = |_: &Entry, found: &Use| match found {
            Use::Text(name) => {
                Ok(Some((name.span, format!("'{}'", name.text.replace('\'', "''")))))
            }
            _ => Ok(None),
        };
        self.edit(context, |_| true, |_, _| "", requoted)?;
        self.temp.as_mut().map_or(Ok(()), |temp| temp.edit(context, has_tree, |_, _| "", requoted))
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
        schema.load_statistics(context.pager)?;
        *context.schema = Arc::new(schema);
        let Some(temp) = self.temp.as_ref().filter(|temp| temp.entries != temp.stored) else {
            return Ok(());
        };
        context.within(DatabaseId::TEMP, |context| {
            temp.install(context, when).and_then(|()| advance_cookie(context))
        })
    }

    /// Fails if an object of the installed schema names something that doesn't exist.
    pub(super) fn verify(&self, context: &Context<'_>, when: &str, quotes: Quotes) -> Result<()> {
        // SQLite notices a broken table or index as it loads the schema, and so before the rest.
        let own = self.entries.iter().map(|entry| (self.database, entry));
        let first = own.clone().filter(|(_, entry)| has_tree(entry)).collect();
        let temp = self.temp.iter().flat_map(|temp| &temp.entries).filter(|entry| !has_tree(entry));
        let all = own.chain(temp.map(|entry| (DatabaseId::TEMP, entry))).collect();
        let mut listed = context.catalog.to_vec();
        if let (Some(NamedSchema { schema, .. }), Some(_)) = (listed.get_mut(1), &self.temp) {
            *schema = Arc::clone(&context.others[0].schema);
        }
        let catalog = Catalog::new(context.schema, &listed);
        let passes: [(Vec<_>, _, Parse); 2] =
            [(first, Quotes::MayBeText, sql::parse), (all, quotes, sql::parse_with_all_names)];
        for (entries, quotes, parse) in passes {
            let mut finder = Finder::new(
                Environment { catalog, ..context.environment(context.schema) },
                context.database,
                quotes,
            );
            for (database, entry) in entries {
                uses_in(&mut finder, (database, entry), parse)
                    .map_err(|error| error_in(entry, when, &error))?;
            }
        }
        Ok(())
    }
}

fn has_tree(entry: &Entry) -> bool {
    matches!(entry.kind, ObjectKind::Table | ObjectKind::Index)
}

fn uses_in(
    finder: &mut Finder<'_>,
    (database, entry): (DatabaseId, &Entry),
    parse: Parse,
) -> Result<Vec<Use>> {
    match entry.sql.as_ref().filter(|_| !is_internal(&entry.name)) {
        Some(text) => finder.uses_in(database, &parse(text)?.statement),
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
