//! Tells from a write's text and the real schema that it has one of the plainly safe forms.
//!
//! The generator builds such statements on purpose, but leaves no mark on them: a rollback, a wrong
//! guess at the schema or the shrinker could make a mark lie. This is no second analysis either.
//! It knows a few forms, and whatever it doesn't understand is simply not held to be safe.

mod select;
mod table;

use crate::content::{self, Object};
use crate::sql::{
    DATE_FUNCTIONS, HARNESS_COLLATION, Token, TokenKind, UNDECLARED_FUNCTION, tokens,
};
use crate::value::Row;
use table::Table;

/// Words that are unsafe wherever they stand, or that begin what isn't understood here.
const REFUSED_WORDS: [&str; 13] = [
    "changes",
    "delayed",
    "except",
    "intersect",
    "match",
    "raise",
    "random",
    "randomblob",
    "sysdate",
    "total_changes",
    "union",
    "uuid",
    "with",
];

/// Triggers that nest deeper may well be going round in a circle.
const MAX_TRIGGER_DEPTH: usize = 3;

/// `schema` holds the rows of `sqlite_schema`.
pub(super) fn is_built_safe(sql: &str, schema: &[Row]) -> bool {
    let words: Vec<Token> = tokens(sql).filter(|token| !token.is(";")).collect();
    let objects = Vec::from_iter(content::objects(schema));
    let mut texts = objects.iter().map(|it| it.sql).chain([sql]);
    !texts.any(|it| it.contains(HARNESS_COLLATION.0))
        && Prover { objects }.write(before(&words, "RETURNING"), 0)
}

struct Prover<'a> {
    objects: Vec<Object<'a>>,
}

/// Where the keyword first stands outside any parentheses that these words open.
fn position(words: &[Token], keyword: &str) -> Option<usize> {
    words.iter().position(|word| word.depth == words[0].depth && word.is(keyword))
}

fn before<'w>(words: &'w [Token<'w>], keyword: &str) -> &'w [Token<'w>] {
    &words[..position(words, keyword).unwrap_or(words.len())]
}

fn has_any(words: &[Token], keywords: &[&str]) -> bool {
    words.iter().any(|word| keywords.iter().any(|keyword| word.is(keyword)))
}

/// Whether the token may stand for that name, as even a string can.
fn names(token: &Token, name: &str) -> bool {
    token.unquoted().eq_ignore_ascii_case(name)
}

/// What stands between the parenthesis that comes first and its partner.
fn inside<'w>(words: &'w [Token<'w>]) -> &'w [Token<'w>] {
    let length = words[1..].iter().take_while(|word| word.depth > words[0].depth).count();
    &words[1..=length]
}

impl Prover<'_> {
    fn write(&self, words: &[Token], depth: usize) -> bool {
        let (has_mode, rest) = match words {
            [_, or, _, rest @ ..] if or.is("OR") => (true, rest),
            [verb, rest @ ..] => (verb.is("REPLACE"), rest),
            [] => return false,
        };
        let has_preposition = rest.first().is_some_and(|it| it.is("INTO") || it.is("FROM"));
        let [name, rest @ ..] = &rest[usize::from(has_preposition)..] else { return false };
        let Some(table) = self.table(name) else { return false };
        let triggers: Vec<_> = self.attached(&table, "trigger").collect();
        let is_one_row = table.is_named_by_key(rest);
        let is_order_free = match &words[0] {
            verb if verb.is("INSERT") || verb.is("REPLACE") => self.has_fixed_rows(rest),
            verb if verb.is("DELETE") => is_one_row || triggers.is_empty(),
            verb if verb.is("UPDATE") && position(rest, "FROM").is_none() => {
                is_one_row || (triggers.is_empty() && !has_mode && self.is_row_local(&table, rest))
            }
            _ => false,
        };
        // A trigger inherits the OR mode, also that of a REPLACE which a constraint asks for.
        let passes_on_mode = has_mode || has_any(&table.words, &["CONFLICT"]);
        is_order_free
            && rest.first().is_none_or(|next| !next.is(".") && !next.is("AS"))
            && self.is_calm(words)
            && self.is_calm(&table.words)
            && !self.is_parent(&table)
            && (depth == 0 || !has_any(&table.words, &["AUTOINCREMENT"]))
            && triggers.iter().all(|it| !passes_on_mode && self.trigger(it, depth + 1))
    }

    fn trigger(&self, trigger: &Object, depth: usize) -> bool {
        let words: Vec<Token> = tokens(trigger.sql).collect();
        let Some(begin) = position(&words, "BEGIN") else { return false };
        let steps = words[begin + 1..].split(|word| word.is(";"));
        let mut steps = steps.filter(|step| !matches!(step, [end] if end.is("END")));
        depth <= MAX_TRIGGER_DEPTH
            && !trigger.sql.contains("DELAYED")
            && self.is_calm(&words[..begin])
            && steps.all(|step| self.write(step, depth))
    }

    /// Whether the rows of an INSERT are written out, or come from a query in a unique order.
    fn has_fixed_rows(&self, rest: &[Token]) -> bool {
        position(rest, "SELECT").is_none_or(|start| self.is_fixed_select(&rest[start..]))
    }

    /// Whether what an UPDATE does to one row can't matter to another.
    fn is_row_local(&self, table: &Table, rest: &[Token]) -> bool {
        let indexes = self.attached(table, "index").map(|index| Vec::from_iter(tokens(index.sql)));
        let unique: Vec<_> = indexes.filter(|index| has_any(index, &["UNIQUE"])).collect();
        let is_in_key = |name: &String| {
            table.is_constrained(name) || unique.iter().flatten().any(|it| names(it, name))
        };
        let is_free = |column: &Token| !table.changed_with(column).iter().any(is_in_key);
        let Some((set, list)) = before(rest, "WHERE").split_first() else { return false };
        let is_plain = |assignment: &[Token]| matches!(assignment, [column, equals, ..] if equals.is("=") && is_free(column));
        set.is("SET")
            && list.split(|word| word.depth == 0 && word.is(",")).all(is_plain)
            && !(has_any(list, &["SELECT"]) && list.iter().any(|word| names(word, table.name)))
            && !has_any(&table.words, &["CONFLICT"])
    }

    /// Whether the expressions among the words depend on nothing but the rows.
    fn is_calm(&self, words: &[Token]) -> bool {
        words.iter().enumerate().all(|(index, word)| {
            let name = word.unquoted().to_ascii_lowercase();
            let is_call = words.get(index + 1).is_some_and(|next| next.is("("));
            let is_view = |it: &Object| it.kind == "view" && it.name.eq_ignore_ascii_case(&name);
            if word.is("SELECT") && word.depth > 0 {
                self.is_safe_subquery(&words[..index - 1], inside(&words[index - 1..]))
            } else if is_call && word.is_any(DATE_FUNCTIONS) {
                has_harmless_modifiers(inside(&words[index + 1..]))
            } else {
                !REFUSED_WORDS.contains(&name.as_str())
                    && name != UNDECLARED_FUNCTION
                    && !name.starts_with("sqlite_")
                    && !self.objects.iter().any(is_view)
            }
        })
    }

    fn table(&self, name: &Token) -> Option<Table<'_>> {
        self.objects.iter().find(|it| it.kind == "table" && names(name, it.name)).map(Table::of)
    }

    fn attached(&self, table: &Table, kind: &str) -> impl Iterator<Item = &Object<'_>> {
        let is_attached =
            move |it: &&Object| it.kind == kind && it.table.eq_ignore_ascii_case(table.name);
        self.objects.iter().filter(is_attached)
    }

    fn is_parent(&self, table: &Table) -> bool {
        self.objects.iter().filter(|object| object.sql.to_uppercase().contains("REFERENCES")).any(
            |object| {
                let mut pairs = tokens(object.sql).zip(tokens(object.sql).skip(1));
                pairs.any(|(first, second)| first.is("REFERENCES") && names(&second, table.name))
            },
        )
    }
}

/// Whether every argument of a date function but the first is a string that names no time zone.
fn has_harmless_modifiers(arguments: &[Token]) -> bool {
    let rest = &arguments[before(arguments, ",").len()..];
    rest.iter().all(|word| {
        let text = word.text.to_ascii_lowercase();
        let names_zone = text.contains("localtime") || text.contains("utc");
        word.is(",") || (word.kind == TokenKind::String && !names_zone)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Value;

    const SCHEMA: [(&str, &str, &str, &str); 7] = [
        ("table", "t", "t", "CREATE TABLE t(id INTEGER PRIMARY KEY, u UNIQUE, v)"),
        ("table", "d", "d", "CREATE TABLE d(a, b DEFAULT (uuid()))"),
        ("view", "w", "w", "CREATE VIEW w AS SELECT random()"),
        ("table", "calm", "calm", "CREATE TABLE calm(a)"),
        ("trigger", "g", "calm", "CREATE TRIGGER g AFTER DELETE ON calm BEGIN DELETE FROM t; END"),
        ("table", "wild", "wild", "CREATE TABLE wild(a)"),
        (
            "trigger",
            "h",
            "wild",
            "CREATE TRIGGER h INSERT ON wild BEGIN INSERT INTO d(a) VALUES (1); END",
        ),
    ];

    fn is_safe(sql: &str) -> bool {
        let row = |(kind, name, table, sql)| [kind, name, table, sql].map(Value::text).to_vec();
        is_built_safe(sql, &SCHEMA.map(row))
    }

    #[test]
    fn the_common_forms_are_safe() {
        for sql in [
            "REPLACE INTO t VALUES (1, ?, datetime('now')), (2, 2, last_insert_rowid());",
            "INSERT INTO t(v) SELECT v FROM t WHERE u > 0 ORDER BY id DESC LIMIT 2",
            "UPDATE OR IGNORE t SET u = (SELECT max(id) FROM t) WHERE id = 3 RETURNING random()",
            "UPDATE t SET v = 1 WHERE u IN (SELECT a FROM calm)",
            "DELETE FROM calm WHERE rowid = 1",
        ] {
            assert!(is_safe(sql), "{sql}");
        }
    }

    #[test]
    fn what_is_left_of_one_need_not_be() {
        for sql in [
            "INSERT INTO t(v) SELECT v FROM t LIMIT 2",
            "INSERT INTO t(v) SELECT v FROM t ORDER BY u LIMIT 2",
            "INSERT INTO t(v) SELECT v id FROM t ORDER BY id",
            "INSERT INTO t(v) VALUES (date('now', ?))",
            "INSERT INTO t(v) VALUES (1 IN w)",
            "INSERT DELAYED INTO t(v) VALUES (1)",
            "INSERT INTO wild VALUES (1)",
            "UPDATE t SET u = 1",
            "UPDATE t SET v = (SELECT max(v) FROM t) WHERE id = 3",
            "UPDATE t SET v = 1 WHERE EXISTS (SELECT a FROM calm WHERE abs(a))",
            "DELETE FROM calm",
            "DELETE FROM missing",
            "UPDATE",
            "",
        ] {
            assert!(!is_safe(sql), "{sql}");
        }
    }
}
