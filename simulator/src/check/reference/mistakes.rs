//! A statement with several mistakes has several right errors.
//!
//! `SELECT missing_column FROM t JOIN missing_table` can be refused for either name, and SQLite's
//! documentation doesn't say for which. So where the reference refuses a statement for one thing and
//! the target for another, the reference is asked whether the target's complaint is true as well.
//! Two complaints about the same name must still be worded alike, unless the SQL spells that name
//! in both ways, as `a` and `t.a`.

use std::ffi::c_int;
use std::ops::Range;

use rusqlite::ffi::{SQLITE_DBCONFIG_ENABLE_FKEY, SQLITE_DBCONFIG_ENABLE_TRIGGER};

use super::Reference;
use super::row_order::without_placing;
use crate::diagnosis::Diagnosis::{
    self, AmbiguousColumn, AmbiguousUsing, CircularView, DuplicateColumn, JoinedColumn,
    MisplacedAggregate, MissingColumn, MissingStoredTable, MissingTable, MissingWindow,
    UnmatchedKey, UnsharedColumn,
};
use crate::diagnosis::is_bad_syntax;
use crate::sql::{Token, TokenKind, quote_name, tokens};
use crate::value::{ErrorClass, Row, SqlError, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Column<'a> {
    qualifier: Option<&'a str>,
    name: &'a str,
}

impl<'a> Column<'a> {
    fn of(spelling: &'a str) -> Self {
        let mut parts = spelling.rsplit('.');
        Self { name: parts.next().unwrap_or(spelling), qualifier: parts.next() }
    }

    /// Whether the SQL has it, spelled in just this way.
    fn stands_in(self, sql: &str) -> bool {
        let words = Vec::from_iter(tokens(sql));
        let is = |at: usize, name: &str| words[at].unquoted().eq_ignore_ascii_case(name);
        (0..words.len()).filter(|&at| is(at, self.name)).any(|at| {
            let is_qualified = at >= 2 && words[at - 1].is(".");
            self.qualifier.map_or(!is_qualified, |qualifier| is_qualified && is(at - 2, qualifier))
        })
    }
}

/// Each arm of a query, and each subquery whole.
fn subqueries(sql: &str) -> Vec<&str> {
    let words = Vec::from_iter(tokens(sql));
    let part = |at: usize, ends: &[&str]| {
        let goes_on = |it: &&Token| {
            it.depth > words[at].depth || it.depth == words[at].depth && !it.is_any(ends)
        };
        let last = words[at..].iter().take_while(goes_on).last()?;
        Some(&sql[words[at].start..last.span().end])
    };
    let starts = (0..words.len()).filter(|&at| words[at].is("SELECT"));
    let parts = starts.flat_map(|at| {
        let arm = part(at, &["UNION", "EXCEPT", "INTERSECT"]);
        arm.into_iter().chain(part(at, &[]).filter(|_| words[at].depth > 0))
    });
    parts.collect()
}

impl Reference {
    /// Whether `observed` names another mistake than `expected` does, and one that is really there.
    pub fn is_another_mistake(&self, sql: &str, expected: &SqlError, observed: &SqlError) -> bool {
        let complaint = Diagnosis::of(observed);
        let is_behind_key_or_trigger = || {
            let has_keys = self.must("PRAGMA foreign_keys")[0][0] == Value::Integer(1);
            let switches =
                [(SQLITE_DBCONFIG_ENABLE_FKEY, has_keys), (SQLITE_DBCONFIG_ENABLE_TRIGGER, true)];
            let mut in_force = switches.into_iter().filter_map(|(it, is_on)| is_on.then_some(it));
            in_force.any(|it| self.refusal_without(it, sql).as_ref() == Some(observed))
                || has_keys && self.is_behind_action(observed)
        };
        let is_behind_index = || {
            tokens(sql).any(|it| it.is("INDEXED"))
                && self.refusal(&without_placing(sql)).as_ref() == Some(observed)
        };
        let is_in_a_part = || {
            self.is_in_a_part(observed, sql)
                || self.views_read_by(sql).iter().any(|view| self.is_in_a_part(observed, view))
        };
        expected.class == ErrorClass::Sql
            && ((self.is_true(complaint, sql) || is_behind_key_or_trigger() || is_behind_index())
                && self.are_distinct(Diagnosis::of(expected), complaint, sql)
                || is_in_a_part())
    }

    /// Whether the reference makes the complaint of one subquery or arm alone, or for a mistake of
    /// syntax, of the statement in an empty database.
    fn is_in_a_part(&self, complaint: &SqlError, sql: &str) -> bool {
        let is_same = |refusal: Option<SqlError>| refusal.as_ref() == Some(complaint);
        match Diagnosis::of(complaint) {
            // A subquery alone lacks the names around it.
            MissingColumn(_) | MissingTable(_) => false,
            _ if is_bad_syntax(complaint) => {
                is_same(Self::new(&[], None, self.dialect).refusal(sql))
            }
            _ => subqueries(sql).into_iter().any(|it| is_same(self.refusal(it))),
        }
    }

    /// The definitions of the views that the SQL names, and of those that they name.
    fn views_read_by(&self, sql: &str) -> Vec<String> {
        let mut unread = self.objects("name, sql", "type = 'view'");
        let (mut texts, mut done) = (vec![sql.to_owned()], 0);
        while let Some(text) = texts.get(done).cloned() {
            let is_named = |view: &mut Row| {
                tokens(&text).any(|it| {
                    view[0].as_str().is_some_and(|name| it.unquoted().eq_ignore_ascii_case(name))
                })
            };
            texts.extend(
                unread
                    .extract_if(.., is_named)
                    .filter_map(|view| Some(view[1].as_str()?.to_owned())),
            );
            done += 1;
        }
        texts.split_off(1)
    }

    /// Rows of the schemas of all databases, TEMP and attached ones too.
    pub(super) fn objects(&self, columns: &str, condition: &str) -> Vec<Row> {
        let databases = self.side_databases().map(|(name, _)| name).chain(["main".to_owned()]);
        let read = |name: String| {
            let schema = quote_name(&name);
            self.must(&format!("SELECT {columns} FROM {schema}.sqlite_schema WHERE {condition}"))
        };
        databases.flat_map(read).collect()
    }

    /// Whether the SQL has a call on literals that fails by itself. One engine may work that out
    /// beforehand, where another finds no row to need it.
    pub fn has_failing_constant(&self, sql: &str) -> bool {
        self.failing_constant(sql).is_some()
    }

    /// Whether a query has such calls, and with NULL in their places finds no row.
    pub fn finds_no_row_for_constant(&self, sql: &str, params: &[Value]) -> bool {
        let mut sound = sql.to_owned();
        while let Some(call) = self.failing_constant(&sound) {
            sound.replace_range(call, "NULL");
        }
        sound != sql && {
            let answer = self.answer(&sound, params);
            answer.error.is_none() && answer.result.rows.is_empty()
        }
    }

    fn failing_constant(&self, sql: &str) -> Option<Range<usize>> {
        let words = Vec::from_iter(tokens(sql));
        words.windows(2).enumerate().filter(|(_, it)| it[1].is("(")).find_map(|(at, call)| {
            let close = words[at + 2..].iter().find(|it| it.depth <= call[1].depth)?;
            let span = call[0].start..close.span().end;
            let alone = format!("SELECT {}", &sql[span.clone()]);
            let is_name = |it: Token| matches!(it.kind, TokenKind::Word | TokenKind::QuotedName);
            let fails = !tokens(&alone).skip(2).any(is_name)
                && (self.answer(&alone, &[]).error)
                    .is_some_and(|it| Diagnosis::of(&it) == Diagnosis::FailedExpression);
            fails.then_some(span)
        })
    }

    /// Whether the reference makes the complaint of a trigger that a foreign key's action can fire.
    fn is_behind_action(&self, complaint: &SqlError) -> bool {
        let keys = "SELECT \"from\" FROM pragma_foreign_key_list(?1) \
            WHERE on_update || on_delete GLOB '*SET*' OR 'CASCADE' IN (on_update, on_delete)";
        self.objects("tbl_name", "type = 'trigger'").iter().any(|table| {
            let name = quote_name(table[0].as_str().unwrap_or_default());
            let columns = self.ask(keys, table).unwrap_or_default().concat();
            let mut actions = columns.iter().filter_map(Value::as_str).flat_map(|column| {
                let update = format!("UPDATE {name} SET {} = NULL", quote_name(column));
                [update, format!("DELETE FROM {name}")]
            });
            actions.any(|it| {
                self.refusal_without(SQLITE_DBCONFIG_ENABLE_FKEY, &it).as_ref() == Some(complaint)
            })
        })
    }

    /// With an option switched off that is on.
    fn refusal_without(&self, option: c_int, sql: &str) -> Option<SqlError> {
        self.configure(option, false);
        let refusal = self.refusal(sql);
        self.configure(option, true);
        refusal
    }

    fn are_distinct(&self, one: Diagnosis, other: Diagnosis, sql: &str) -> bool {
        match (one, other) {
            (MissingColumn(one), MissingColumn(other)) => {
                let (one, other) = (Column::of(one), Column::of(other));
                let stored = self.objects("sql", "type IN ('view', 'trigger')").concat();
                let texts = || stored.iter().filter_map(Value::as_str).chain([sql]);
                let is_spelled = |column: Column| texts().any(|sql| column.stands_in(sql));
                one.name != other.name || one != other && is_spelled(one) && is_spelled(other)
            }
            (UnmatchedKey { child, .. }, UnmatchedKey { child: same, parent }) if child == same => {
                one != other && self.blames_key(child, parent)
            }
            // A star stands for the name with its table.
            (AmbiguousColumn(one), AmbiguousColumn(other)) if one == other => {
                tokens(sql).any(|it| it.is("*")) && Column::of(one).stands_in(sql)
            }
            _ => one != other,
        }
    }

    /// Whether the reference names this very key, when a write involves few others.
    fn blames_key(&self, child: &str, parent: &str) -> bool {
        let keys = self.ask(&format!("PRAGMA foreign_key_list({child})"), &[]).unwrap_or_default();
        let columns = keys.iter().filter_map(|key| key[3].as_str()).map(quote_name);
        let updates = columns.map(|column| format!("UPDATE {child} SET {column} = NULL"));
        updates.chain([format!("DELETE FROM {parent}")]).any(|sql| {
            self.refusal(&sql)
                .is_some_and(|it| Diagnosis::of(&it) == UnmatchedKey { child, parent })
        })
    }

    fn has_column(&self, table: &str, name: &str) -> bool {
        let (name, table) = (quote_name(name), quote_name(table));
        self.refusal(&format!("SELECT t.{name} FROM {table} t")).is_none()
    }

    fn is_true(&self, complaint: Diagnosis, sql: &str) -> bool {
        let stored = self.objects("sql", "TRUE").concat();
        let mentions =
            |text, name| tokens(text).any(|token| token.unquoted().eq_ignore_ascii_case(name));
        let is_stored =
            |name| stored.iter().filter_map(Value::as_str).any(|text| mentions(text, name));
        let is_missing =
            |name| self.refusal(&format!("SELECT 1 FROM {}", quote_name(name))).is_some();
        match complaint {
            MissingTable(name) => mentions(sql, name) && is_missing(name),
            MissingStoredTable(name) => {
                (is_stored(name) || mentions(sql, name)) && is_missing(name)
            }
            MissingColumn(spelling) | UnsharedColumn(spelling) => {
                let name = Column::of(spelling).name;
                let tables = self.objects("name", "type IN ('table', 'view')").concat();
                let tables = || tables.iter().filter_map(Value::as_str);
                let reads_none = !tables().any(|table| mentions(sql, table));
                // What ALTER TABLE takes away is missing only while it runs.
                let is_taken = mentions(sql, name) && tokens(sql).take(1).any(|it| it.is("ALTER"));
                (mentions(sql, name) || is_stored(name))
                    && (is_taken || reads_none || tables().any(|it| !self.has_column(it, name)))
            }
            // SQLite goes on after this mistake, and a later message takes the place of its own.
            MisplacedAggregate(name) => {
                tokens(sql).any(|it| it.depth > 0 && it.is(name))
                    || tokens(sql).skip_while(|it| !it.is("ORDER")).any(|it| it.is(name))
            }
            // It takes two tables, or one twice, and a name that the statement or the schema has.
            AmbiguousColumn(name) | AmbiguousUsing(name) => {
                let is_join = |word: Token| word.is("JOIN") || word.is(",");
                (mentions(sql, name) || is_stored(name))
                    && tokens(sql).skip_while(|it| !it.is("FROM")).any(is_join)
            }
            DuplicateColumn(name) => {
                let words = Vec::from_iter(tokens(sql));
                words
                    .windows(2)
                    .any(|it| it[1].is("RENAME") && self.has_column(&it[0].unquoted(), name))
                    && words
                        .windows(2)
                        .any(|it| it[0].is("TO") && it[1].unquoted().eq_ignore_ascii_case(name))
            }
            MissingWindow(name) => {
                let lacks_it = |sql: &str| {
                    // The message keeps the name's quotes.
                    let is_it = |word: &Token| word.text.eq_ignore_ascii_case(name);
                    let words = Vec::from_iter(tokens(sql));
                    let defines = |it: &[Token]| is_it(&it[0]) && it[1].is("AS") && it[2].is("(");
                    words.iter().any(is_it) && !words.windows(3).any(defines)
                };
                // A window belongs to one SELECT.
                let has_lack =
                    |sql: &str| lacks_it(sql) || subqueries(sql).into_iter().any(lacks_it);
                has_lack(sql) || self.views_read_by(sql).iter().any(|view| has_lack(view))
            }
            CircularView(name) => {
                let own = self.views_read_by(&quote_name(name)).into_iter().next();
                own.is_some_and(|own| {
                    let query =
                        tokens(&own).find(|it| it.is("AS")).map_or("", |it| &own[it.start..]);
                    [sql, query].iter().all(|sql| self.views_read_by(sql).contains(&own))
                })
            }
            JoinedColumn(keyword) => is_stored(keyword),
            UnmatchedKey { child, .. } => {
                let refusal = self.refusal(&format!("PRAGMA foreign_key_check({child})"));
                refusal.is_some_and(|it| matches!(Diagnosis::of(&it), UnmatchedKey { .. }))
            }
            _ => false,
        }
    }
}
