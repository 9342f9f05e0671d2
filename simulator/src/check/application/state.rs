//! A database's state in a few lines: how it differs from the one that the run began with.

use crate::check::wording::abridge;
use crate::content::{Content, Object, objects};
use crate::value::{Row, without};

/// Of SQLite's own tables, the one that an application can tell by. Its rows come without rowids.
const SEQUENCES: &str = "sqlite_sequence";

const SHOWN_ROWS: usize = 3;
const SHOWN_ROW_CHARS: usize = 70;
const SHOWN_SQL_CHARS: usize = 160;

pub(super) fn changes(before: &Content, after: &Content) -> Vec<String> {
    let mut lines = Vec::new();
    for old in objects(&before.schema).filter(|old| namesake(after, old).is_none()) {
        lines.push(format!("{} {} is gone", old.kind, old.name));
    }
    for new in objects(&after.schema)
        .filter(|new| !new.name.starts_with("sqlite_") || new.name == SEQUENCES)
    {
        let old = namesake(before, &new);
        let words: Vec<&str> = new.sql.split_whitespace().collect();
        let sql = abridge(&words.join(" "), SHOWN_SQL_CHARS);
        let rows = rows_of(after, &new);
        match old {
            Some(old) if old.sql == new.sql => {
                let old_rows = rows_of(before, &old);
                for (verb, these, those) in [("lost", old_rows, rows), ("gained", rows, old_rows)] {
                    let own = without(these, those);
                    let line = || format!("{} {verb} {}", new.name, list(&new, &own));
                    lines.extend((!own.is_empty()).then(line));
                }
            }
            _ => {
                lines.push(format!("{}: {sql}", if old.is_some() { "changed" } else { "new" }));
                let line = || format!("{} holds {}", new.name, list(&new, &without(rows, &[])));
                lines.extend(new.is_compared_table().then(line));
            }
        }
    }
    if let (Some(old), Some(new)) = (before.header.get(1), after.header.get(1))
        && old != new
    {
        lines.push(format!("user_version is {new}, and was {old}"));
    }
    if lines.is_empty() {
        lines.push("none but to SQLite's statistics and its count of schema changes".to_owned());
    }
    lines.into_iter().map(|line| format!("  {line}")).collect()
}

fn namesake<'a>(content: &'a Content, object: &Object) -> Option<Object<'a>> {
    objects(&content.schema).find(|other| (other.kind, other.name) == (object.kind, object.name))
}

fn rows_of<'a>(content: &'a Content, object: &Object) -> &'a [Row] {
    let table =
        content.tables.iter().find(|(name, _)| object.kind == "table" && name == object.name);
    table.map_or(&[], |(_, rows)| rows)
}

/// `5 rows: (1, 'a') (2, 'b') (3, 'c') …`
fn list(table: &Object, rows: &[&Row]) -> String {
    let show = |row: &&Row| {
        let values = row
            .iter()
            .skip((table.has_rowid() && table.name != SEQUENCES).into())
            .map(ToString::to_string);
        format!(" ({})", abridge(&Vec::from_iter(values).join(", "), SHOWN_ROW_CHARS))
    };
    let shown: String = rows.iter().take(SHOWN_ROWS).map(show).collect();
    match rows.len() {
        0 => "no rows".to_owned(),
        1 => format!("1 row:{shown}"),
        count => format!("{count} rows:{shown}{}", if count > SHOWN_ROWS { " …" } else { "" }),
    }
}
