//! Small helpers for asking SQLite, and for reading statements.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Result;
use crate::sql::{Token, TokenKind, tokens};
use crate::target::{Connection, Statement, query};
use crate::value::{Row, Value};

const SHOWN_VALUE_CHARS: usize = 40;
const SHOWN_VALUES: usize = 8;

pub(super) fn ask(database: &dyn Connection, sql: &str) -> Result<Vec<Row>> {
    Ok(query(database, sql)?.rows)
}

/// Hands `visit` the rows of a query, one at a time.
pub(super) fn scan(
    database: &dyn Connection,
    sql: &str,
    mut visit: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let mut statement = database.prepare(sql)?;
    while let Some(row) = statement.step()? {
        visit(row)?;
    }
    Ok(())
}

pub(super) fn first_row(statement: &mut dyn Statement, params: &[Value]) -> Result<Option<Row>> {
    statement.restart(params)?;
    statement.step()
}

/// Why the statement doesn't compile.
pub(super) fn compile_error(database: &dyn Connection, sql: &str) -> Option<String> {
    database.prepare(sql).err().map(|error| error.message)
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A text value as it is, and any other as nothing.
pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(super) fn count(value: &Value) -> u64 {
    value.as_integer().unwrap_or(0).unsigned_abs()
}

/// The start of a value's literal.
pub(super) fn show(value: &Value) -> String {
    let literal = value.to_string();
    match literal.char_indices().nth(SHOWN_VALUE_CHARS) {
        Some((cut, _)) => format!("{}…", &literal[..cut]),
        None => literal,
    }
}

pub(super) fn show_row(values: &[Value]) -> String {
    let more = (values.len() > SHOWN_VALUES).then(|| "…".to_owned());
    format!(
        "({})",
        Vec::from_iter(values.iter().take(SHOWN_VALUES).map(show).chain(more)).join(", ")
    )
}

/// Names are the same in any letter case, as far as ASCII goes.
pub(super) fn fold(name: &str) -> String {
    name.to_ascii_lowercase()
}

pub(super) fn is_name(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Word | TokenKind::QuotedName)
}

pub(super) fn mentions(sql: &str, name: &str) -> bool {
    tokens(sql).any(|token| token.unquoted().eq_ignore_ascii_case(name))
}

/// The words on one line, without comments.
pub(super) fn spell(words: &[Token]) -> String {
    let mut line = String::new();
    for (index, word) in words.iter().enumerate() {
        let last = index.checked_sub(1).map(|index| words[index]);
        if last.is_some_and(|it| it.span().end < word.start && !it.is("(") && !word.is(")")) {
            line.push(' ');
        }
        line += word.text;
    }
    line
}

/// Whether two runs of words differ at most in spacing, quoting and letter case.
pub(super) fn is_alike(one: &[Token], other: &[Token]) -> bool {
    let plain =
        |word: &Token| if is_name(word) { fold(&word.unquoted()) } else { word.text.into() };
    one.iter().map(plain).eq(other.iter().map(plain))
}

/// A CREATE, DROP or ALTER statement, split at the name of its object.
pub(super) struct Ddl<'a> {
    pub verb: Token<'a>,
    /// `table`, `index`, `view` or `trigger`.
    pub kind: String,
    pub is_unique: bool,
    /// It says IF EXISTS or IF NOT EXISTS.
    pub is_conditional: bool,
    pub name: String,
    pub rest: Vec<Token<'a>>,
}

impl<'a> Ddl<'a> {
    pub fn parse(sql: &'a str) -> Option<Self> {
        let mut words = tokens(sql).peekable();
        let verb = words.next().filter(|it| it.is("CREATE") || it.is("DROP") || it.is("ALTER"))?;
        let modifier = words.next_if(|it| it.is("UNIQUE") || it.is("VIRTUAL"));
        let kind = fold(words.next()?.text);
        let is_conditional = words.next_if(|it| it.is("IF")).is_some();
        if is_conditional {
            words.find(|it| it.is("EXISTS"))?;
        }
        let mut name = words.next()?;
        if words.next_if(|it| it.is(".")).is_some() {
            name = words.next()?;
        }
        let (is_unique, name) = (modifier.is_some_and(|it| it.is("UNIQUE")), name.unquoted());
        Some(Self { verb, kind, is_unique, is_conditional, name, rest: words.collect() })
    }

    /// Whether the two define the same, whatever their names.
    pub fn is_alike(&self, other: &Self) -> bool {
        self.is_unique == other.is_unique && is_alike(&self.rest, &other.rest)
    }
}
