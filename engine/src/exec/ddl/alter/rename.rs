//! RENAME TO and RENAME COLUMN.

use super::rewrite::Draft;
use super::uses::{Quotes, Use};
use crate::catalog::{DatabaseId, Entry, SEQUENCE_TABLE, automatic_index_name};
use crate::exec::Context;
use crate::exec::ddl::rows;
use crate::sql::ast::{ObjectKind, Quote};
use crate::sql::quote_name;
use crate::{Error, Result};

const WHEN: &str = " after rename";

pub(super) fn table(context: &mut Context<'_>, old: &str, new: &str) -> Result<()> {
    let mut draft = Draft::read_with_temp(context)?;
    let renamed = |_: &Entry, found: &Use| match found {
        Use::Table(name) if name.is(old) => Ok(Some((name.span, quote_name(new)))),
        _ => Ok(None),
    };
    // SQLite checks a TEMP trigger on the table before it edits it, in the words of its later check.
    let when = |database, entry: &Entry| {
        if database == DatabaseId::TEMP && entry.table.eq_ignore_ascii_case(old) {
            WHEN
        } else {
            ""
        }
    };
    draft.edit(context, |entry| may_use(entry, old), when, renamed)?;
    let temp = context.environment(context.schema).catalog.schema(DatabaseId::TEMP);
    let triggers = draft.temp.iter_mut().flat_map(|temp| &mut temp.entries).filter(|entry| {
        entry.kind == ObjectKind::Trigger && temp.target_of(&entry.name) == context.database
    });
    let own = draft.entries.iter_mut().filter(|entry| context.schema.owns_table_of(entry));
    for entry in own.chain(triggers).filter(|entry| entry.table.eq_ignore_ascii_case(old)) {
        new.clone_into(&mut entry.table);
        if entry.kind == ObjectKind::Table {
            new.clone_into(&mut entry.name);
        } else if let (None, Some((_, number))) = (&entry.sql, entry.name.rsplit_once('_')) {
            entry.name = automatic_index_name(new, number.parse().unwrap_or(0));
        }
    }
    rows::replace_where(context, SEQUENCE_TABLE, 0, old, Some(new))?;
    draft.install(context, WHEN)?;
    draft.verify(context, WHEN, Quotes::MayBeText)
}

/// The new name is written in quotes if it came in quotes, and wherever the old one had them.
pub(super) fn column(
    context: &mut Context<'_>,
    table: &str,
    old: &str,
    new: &str,
    quoted: bool,
) -> Result<()> {
    let mut draft = Draft::read_with_temp(context)?;
    draft.requote(context)?;
    let is_old = |owner: &str, column: &str| {
        owner.eq_ignore_ascii_case(table) && column.eq_ignore_ascii_case(old)
    };
    let renamed = |entry: &Entry, found: &Use| match found {
        Use::Column { table, name } if is_old(table, &name.text) => {
            let is_bare = !quoted && name.quote == Quote::None;
            Ok(Some((name.span, if is_bare { new.to_owned() } else { quote_name(new) })))
        }
        Use::Joined { table, column, natural } if is_old(table, column) => {
            Err(joins_on(entry, old, *natural))
        }
        _ => Ok(None),
    };
    draft.edit(context, |entry| may_use(entry, table), |_, _| "", renamed)?;
    draft.install(context, WHEN)?;
    draft.verify(context, WHEN, Quotes::NameColumns)
}

fn may_use(entry: &Entry, table: &str) -> bool {
    entry.kind != ObjectKind::Index || entry.table.eq_ignore_ascii_case(table)
}

/// The error for a column whose name is what a join matches on.
fn joins_on(entry: &Entry, column: &str, natural: bool) -> Error {
    let role = if natural { "participates in a NATURAL JOIN" } else { "appears in a USING clause" };
    let place = match entry.kind {
        ObjectKind::View if natural => "in VIEW",
        ObjectKind::View => "of VIEW",
        _ => "within TRIGGER",
    };
    Error::sql(format!("cannot rename {column} because it {role} {place} {}", entry.name))
}
