//! What a CREATE, ALTER or DROP did, told by the reference's schema before and after it.

use super::{DELETE, Entry, INSERT, Log, SCHEMA, UPDATE, image};
use crate::check::reference::Reference;
use crate::content::{self, Object};
use crate::sql::{CaptureMode, Token, first_statement, quote_name, tokens};
use crate::value::{Row, Value};

pub(super) struct Definition<'a> {
    pub operation: i64,
    pub object: Object<'a>,
    /// A renamed table's new name.
    new_name: Option<&'a str>,
    statement: String,
}

pub(super) fn schema_of(reference: &Reference) -> Vec<Row> {
    content::read_schema(&mut |sql| reference.ask(sql, &[]), reference.dialect).unwrap_or_default()
}

impl<'a> Definition<'a> {
    /// None if the statement, which succeeded, changed nothing.
    pub fn of(sql: &str, before: &'a [Row], after: &'a [Row]) -> Option<Self> {
        let words: Vec<Token> = tokens(sql).take(5).collect();
        let [verb, kind, rest @ ..] = &words[..] else { return None };
        let kind = if kind.is("UNIQUE") { "index" } else { kind.text };
        let is_kind = |object: &Object| object.kind.eq_ignore_ascii_case(kind);
        let only_in = |one: &'a [Row], other: &[Row]| {
            let is_in_other = |it: &Object| {
                content::objects(other).any(|known| is_kind(&known) && known.name == it.name)
            };
            // The first AUTOINCREMENT table brings `sqlite_sequence` along.
            let candidates = content::objects(one).filter(|it| is_kind(it) && !is_in_other(it));
            candidates.min_by_key(|it| it.name == "sqlite_sequence")
        };
        let (operation, object, new_name, statement) = if verb.is("CREATE") {
            let object = only_in(after, before)?;
            (INSERT, object, None, object.sql.to_owned())
        } else if verb.is("DROP") {
            let object = only_in(before, after)?;
            let statement = format!("DROP {} {}", kind.to_uppercase(), quote_name(object.name));
            (DELETE, object, None, statement)
        } else if verb.is("ALTER") {
            let name = rest.get(if rest.get(1)?.is(".") { 2 } else { 0 })?.unquoted();
            let is_named = |it: &Object| is_kind(it) && it.name.eq_ignore_ascii_case(&name);
            let object = content::objects(before).find(is_named)?;
            let new_name = only_in(after, before).map(|renamed| renamed.name);
            (UPDATE, object, new_name, sql[first_statement(sql)?].to_owned())
        } else {
            return None;
        };
        Some(Self { operation, object, new_name, statement })
    }

    /// Its record, if it gets one. Making, altering and dropping the log itself get none.
    pub fn entry(&self, log: Log) -> Option<Entry> {
        let mut names = std::iter::once(self.object.name).chain(self.new_name);
        let is_covered =
            matches!(self.object.kind, "index" | "trigger") || names.all(|name| log.covers(name));
        (log.mode == CaptureMode::Full && is_covered).then(|| Entry {
            operation: self.operation,
            table: SCHEMA.into(),
            id: Value::text(self.object.name),
            images: [Value::Null, image::of_statement(&self.statement)],
            follows_previous: false,
        })
    }
}
