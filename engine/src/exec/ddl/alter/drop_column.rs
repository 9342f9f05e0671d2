//! DROP COLUMN, which rewrites every row.

use std::ops::Range;
use std::sync::Arc;

use super::rewrite::Draft;
use super::uses::Quotes;
use crate::catalog::Table;
use crate::exec::Context;
use crate::sql::ast::{Name, TableDefinition};
use crate::storage::{IndexCursor, TableCursor, record};
use crate::{Error, Result, Value};

const WHEN: &str = " after drop column";

pub(super) fn check(table: &Table, position: usize, name: &Name) -> Result<()> {
    let column = &table.columns[position];
    Err(Error::sql(if column.primary_key_position != 0 {
        format!("cannot drop PRIMARY KEY column: \"{name}\"")
    } else if column.declared_unique {
        format!("cannot drop UNIQUE column: \"{name}\"")
    } else if table.columns.len() == 1 {
        format!("cannot drop column \"{name}\": no other columns exist")
    } else {
        return Ok(());
    }))
}

pub(super) fn apply(context: &mut Context<'_>, table: &Table, position: usize) -> Result<()> {
    let mut draft = Draft::read_with_temp(context)?;
    draft.requote(context)?;
    let (text, definition) = draft.table(&table.name)?;
    text.replace_range(extent(text, &definition, position), "");
    draft.install(context, WHEN)?;
    draft.verify(context, WHEN, Quotes::NameColumns)?;
    if table.columns[position].is_virtual() {
        return Ok(());
    }
    remove_field(context, table, table.columns[position].record_position)
}

/// The text that goes with a column: up to the next one, or for the last, from the comma before it.
fn extent(text: &str, definition: &TableDefinition, position: usize) -> Range<usize> {
    let start_of = |position: usize| definition.columns[position].name.span.start as usize;
    if position + 1 < definition.columns.len() {
        return start_of(position)..start_of(position + 1);
    }
    let mut rest = &text[definition.columns[position - 1].span.end as usize..start_of(position)];
    while let Some(comment) = rest.find([',', '-', '/']).map(|found| &rest[found..]) {
        let end = match comment.as_bytes()[0] {
            b',' => return start_of(position) - comment.len()..definition.columns_end as usize,
            b'-' => "\n",
            _ => "*/",
        };
        rest =
            comment.get(2..).and_then(|body| body.split_once(end)).map_or("", |(_, after)| after);
    }
    unreachable!("a comma separates two columns")
}

/// A record that is too short to have the field stays as it is: all later fields are missing too.
fn remove_field(context: &mut Context<'_>, table: &Table, field: usize) -> Result<()> {
    let mut bytes = Vec::new();
    let shorten = |stored: &[u8], bytes: &mut Vec<u8>| -> Result<Vec<Value>> {
        let mut values = record::decode(stored)?;
        if field < values.len() {
            values.remove(field);
        }
        // A record needs a field, so the column that moves up gets the value that it read as.
        if values.is_empty() {
            let next = table.columns.iter().filter(|it| !it.is_virtual()).nth(1);
            values.extend(next.map(|column| column.missing_value.clone()));
        }
        bytes.clear();
        record::encode(values.iter().map(Value::as_ref), bytes);
        Ok(values)
    };
    if let Some(key) = table.primary_key().filter(|key| key.is_table) {
        let [mut reader, mut writer] =
            [(); 2].map(|()| IndexCursor::new(key.root, Arc::clone(&key.order)));
        let mut on_row = reader.first(context.pager)?;
        while on_row {
            context.check_interrupt()?;
            let values = shorten(reader.record(), &mut bytes)?;
            let key: Vec<_> = values.iter().take(key.key_length).map(Value::as_ref).collect();
            writer.insert(context.pager, &key, &bytes)?;
            on_row = reader.next(context.pager)?;
        }
    } else {
        let [mut reader, mut writer] = [(); 2].map(|()| TableCursor::new(table.root));
        let mut on_row = reader.first(context.pager)?;
        while on_row {
            context.check_interrupt()?;
            shorten(reader.record(context.pager)?, &mut bytes)?;
            writer.insert(context.pager, reader.rowid(), &bytes)?;
            on_row = reader.next(context.pager)?;
        }
    }
    Ok(())
}
