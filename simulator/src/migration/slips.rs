//! Finds SQL that SQLite accepts, and that hardly anybody means.

use std::collections::BTreeSet;

use super::lineage::Sides;
use super::schema::{Column, Table};
use super::sql::{Ddl, first_row, fold, is_name, text};
use super::{Result, Slip};
use crate::sql::{Kind, Pragma, Token, TokenKind, quote_name, tokens};
use crate::target::Connection;
use crate::value::Value;

/// One statement is searched for this many names that are taken for strings.
const MOST_STRINGS: usize = 5;

/// The words that may follow the first in the name of a type.
const TYPE_WORDS: &[&str] = &[
    "big",
    "binary",
    "char",
    "character",
    "int",
    "integer",
    "large",
    "local",
    "object",
    "precision",
    "signed",
    "time",
    "unsigned",
    "varying",
    "with",
    "without",
    "zone",
];

/// As a default, each is an expression only without quotes, or only inside a function.
const NOT_TEXT: &[&str] =
    &["current_date", "current_time", "current_timestamp", "now", "now()", "null"];

/// The slips of a statement that is about to run.
pub(crate) fn in_statement(database: &dyn Connection, sql: &str) -> Result<Vec<Slip>> {
    if let Some(pragma) = Pragma::parse(sql) {
        let is_void =
            pragma.name == "foreign_keys" && pragma.value.is_some() && !database.is_autocommit();
        return Ok(Vec::from_iter(is_void.then_some(Slip::PragmaInTransaction)));
    }
    if !matches!(Kind::of(sql), Kind::Query | Kind::Write | Kind::Define) {
        return Ok(Vec::new());
    }
    let names = taken_for_strings(sql, |sql| database.prepare(sql).is_ok()).into_iter();
    let mut slips =
        Vec::from_iter(names.map(|name| Slip::NameTakenForString { name, within: None }));
    let words = Vec::from_iter(tokens(sql));
    slips.extend(in_conditions(&words));
    slips.extend(added_text(&words));
    slips.extend(outer_column(database, &words));
    slips.extend(void_creation(database, sql)?);
    slips.dedup();
    Ok(slips)
}

/// The names in double quotes that resolve to nothing, which makes them strings. In backquotes, they
/// would be an error.
pub(super) fn taken_for_strings(sql: &str, compiles: impl Fn(&str) -> bool) -> Vec<String> {
    let quoted = Vec::from_iter(tokens(sql).filter(|word| word.text.starts_with('"')));
    let compiles_strictly = |only: Option<&str>| {
        let (mut strict, mut copied) = (String::new(), 0);
        for word in quoted.iter().filter(|word| only.is_none_or(|only| word.unquoted() == only)) {
            strict +=
                &format!("{}`{}`", &sql[copied..word.start], word.unquoted().replace('`', "``"));
            copied = word.span().end;
        }
        compiles(&(strict + &sql[copied..]))
    };
    if quoted.is_empty() || compiles_strictly(None) || !compiles(sql) {
        return Vec::new();
    }
    let mut seen = BTreeSet::new();
    let names = quoted.iter().map(Token::unquoted).filter(|name| seen.insert(name.clone()));
    names.filter(|name| !compiles_strictly(Some(name))).take(MOST_STRINGS).collect()
}

/// `WHERE a = NULL`, and `SET a = 1 AND b = 2`.
fn in_conditions(words: &[Token]) -> Vec<Slip> {
    const CLAUSE_ENDS: [&str; 5] = ["FROM", "WHERE", "RETURNING", "ON", ";"];
    // The depths of the open SET clauses, and how many `=` and CASE the current assignment has had.
    let (mut slips, mut sets, mut equals, mut cases) = (Vec::new(), Vec::new(), 0, 0u32);
    for (at, word) in words.iter().enumerate() {
        let next = |ahead: usize, text: &str| words.get(at + ahead).is_some_and(|it| it.is(text));
        let ends_clause = CLAUSE_ENDS.iter().any(|it| word.is(it));
        sets.retain(|&depth| depth < word.depth || depth == word.depth && !ends_clause);
        let is_in_set = sets.last() == Some(&word.depth);
        if word.is("SET") && !next(1, "NULL") && !next(1, "DEFAULT") {
            sets.push(word.depth);
            (equals, cases) = (0, 0);
        } else if is_in_set && word.is(",") {
            equals = 0;
        } else if is_in_set && word.is("CASE") {
            cases += 1;
        } else if is_in_set && word.is("END") {
            cases = cases.saturating_sub(1);
        } else if is_in_set && word.is("AND") && (equals, cases) == (1, 0) && next(2, "=") {
            let is_lone_value = at >= 2 && words[at - 2].is("=");
            slips
                .extend(is_lone_value.then(|| Slip::AndInSet { column: words[at + 1].unquoted() }));
        } else if ["=", "==", "<>", "!="].iter().any(|sign| word.is(sign)) {
            equals += u32::from(is_in_set);
            let is_assignment = is_in_set && equals == 1;
            slips.extend((!is_assignment && next(1, "NULL")).then_some(Slip::ComparisonWithNull));
        }
    }
    slips
}

/// `first + ' ' + last`.
fn added_text(words: &[Token]) -> Option<Slip> {
    let is_prose =
        |it: &&Token| it.kind == TokenKind::String && it.unquoted().trim().parse::<f64>().is_err();
    let mut sums = words.windows(2).filter(|pair| pair.iter().any(|it| it.is("+")));
    let text = sums.find_map(|pair| pair.iter().find(is_prose))?;
    Some(Slip::TextAdded { text: text.text.to_owned() })
}

/// `WHERE id IN (SELECT id FROM other)`, where `other` has no `id`.
fn outer_column(database: &dyn Connection, words: &[Token]) -> Option<Slip> {
    let words = Vec::from_iter(words.iter().filter(|word| !word.is("DISTINCT")));
    words.windows(7).find_map(|window| {
        let [within, open, select, column, from, table, end] = window else { return None };
        let fits = within.is("IN") && open.is("(") && select.is("SELECT") && from.is("FROM");
        let is_plain = is_name(column) && is_name(table) && (end.is(")") || end.is("WHERE"));
        let (column, table) = (fits && is_plain).then(|| (column.unquoted(), table.unquoted()))?;
        let compiles = |term: &str| {
            database.prepare(&format!("SELECT {term} FROM {} AS own", quote_name(&table))).is_ok()
        };
        let is_outer = compiles("*")
            && !compiles(window[3].text)
            && !compiles(&format!("own.{}", quote_name(&column)));
        is_outer.then_some(Slip::OuterColumn { column, table })
    })
}

/// `CREATE … IF NOT EXISTS`, where something else has that name.
fn void_creation(database: &dyn Connection, sql: &str) -> Result<Option<Slip>> {
    let Some(ddl) = Ddl::parse(sql).filter(|it| it.verb.is("CREATE") && it.is_conditional) else {
        return Ok(None);
    };
    let lookup = "SELECT sql FROM sqlite_schema WHERE type = ? AND name = ? COLLATE NOCASE";
    let params = [Value::text(&ddl.kind), Value::text(&ddl.name)];
    let existing = first_row(database.prepare(lookup)?.as_mut(), &params)?.map(|row| text(&row[0]));
    let differs = existing.is_some_and(|sql| Ddl::parse(&sql).is_some_and(|it| !it.is_alike(&ddl)));
    Ok(differs.then_some(Slip::ExistsAlready { kind: ddl.kind, name: ddl.name }))
}

/// The slips in the columns that a table has gained or changed.
pub(super) fn in_table(sides: &Sides, former: Option<&Table>, table: &Table) -> Vec<Slip> {
    let origins = former.map(|former| sides.column_origins(former, table)).unwrap_or_default();
    let mut slips = Vec::new();
    for (at, new) in table.columns.iter().enumerate() {
        let origin = origins.get(at).copied().flatten();
        let old: Option<&Column> = former.zip(origin).map(|(former, at)| &former.columns[at]);
        let (name, column) = (|| table.name.clone(), || new.name.clone());
        if !old.is_some_and(|old| old.declared.eq_ignore_ascii_case(&new.declared)) {
            if new.declared.eq_ignore_ascii_case("STRING") {
                slips.push(Slip::NumericString { table: name(), column: column() });
            } else if is_no_type(&new.declared) {
                let declared = new.declared.clone();
                slips.push(Slip::WordsTakenForType { table: name(), column: column(), declared });
            }
        }
        let default =
            new.default.as_ref().filter(|_| old.is_none_or(|old| old.default != new.default));
        if let Some(default) = default.filter(|it| is_mistaken_for_text(it)).cloned() {
            slips.push(Slip::DefaultIsText { table: name(), column: column(), default });
        }
        let was_rowid = origin.is_some() && former.and_then(Table::rowid_alias) == origin;
        let is_number = fold(&new.declared).contains("int");
        if was_rowid
            && is_number
            && table.rowid.is_some()
            && table.key == [at]
            && table.rowid_alias().is_none()
        {
            slips.push(Slip::KeyIsNoLongerRowid { table: name(), column: column() });
        }
    }
    slips
}

fn is_no_type(declared: &str) -> bool {
    let mut words =
        tokens(declared).filter(|it| it.kind == TokenKind::Word).map(|it| fold(it.text));
    let first = words.next().unwrap_or_default();
    first.ends_with("serial") || words.any(|word| !TYPE_WORDS.contains(&word.as_str()))
}

fn is_mistaken_for_text(default: &str) -> bool {
    let [only] = Vec::from_iter(tokens(default))[..] else { return false };
    let is_text = only.kind != TokenKind::Word || only.is("now");
    let word = fold(&only.unquoted());
    is_text && (NOT_TEXT.contains(&word.as_str()) || word.starts_with("datetime("))
}
