//! A recursive-descent parser with one token of lookahead.
//!
//! Most of SQLite's keywords may also be names. As there, a word counts as a keyword wherever the
//! grammar allows the keyword, so each rule tries its keywords first and a name last.
//!
//! Everything that walks a tree recurses, so the parser bounds the trees that it returns: see
//! [`crate::limits`].

mod call;
mod expression;
mod from;
mod literal;
mod select;
mod statement;
mod table;
mod trigger;
mod window;
mod write;

use super::Parsed;
use super::ast::{Name, QualifiedName, Quote, Span};
use super::keyword::{Keyword, Usage};
use super::lexer::{self, Kind, Token};
use crate::limits::MAX_SQL_LENGTH;
use crate::value::number::is_space;
use crate::{Error, ErrorCode, Result};
use literal::Parameters;

pub(super) struct Parser<'a> {
    text: &'a str,
    /// The next token, which hasn't been taken yet.
    token: Token,
    /// The end of the last token taken.
    previous_end: usize,
    parameters: Parameters<'a>,
    /// How many expressions enclose this point.
    nesting: usize,
    /// How many queries and parenthesised joins enclose this point.
    query_depth: usize,
    /// The height of the tallest tree so far in the expression that is being parsed.
    height: usize,
    /// Whether the statement's text goes into the schema.
    stored: bool,
    /// Whether `x AND 0` keeps its `x`, in which RENAME must find every name.
    pub keeps_all_names: bool,
}

impl<'a> Parser<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        let mut parser = Self {
            text,
            token: Token { kind: Kind::End, start: 0, end: 0 },
            previous_end: 0,
            parameters: Parameters::default(),
            nesting: 0,
            query_depth: 0,
            height: 0,
            stored: false,
            keeps_all_names: false,
        };
        parser.read_next();
        parser
    }

    pub fn first_statement(mut self) -> Result<Option<(Parsed, &'a str)>> {
        while self.eat(Kind::Semicolon) {}
        if self.at(Kind::End) {
            return Ok(None);
        }
        let statement = self.statement()?;
        if !self.at_statement_end() {
            return Err(self.unexpected());
        }
        let rest = &self.text[self.token.end..];
        Ok(Some((Parsed { statement, parameters: self.parameters.into_names() }, rest)))
    }

    pub fn expect_end(&mut self) -> Result<()> {
        while self.eat(Kind::Semicolon) {}
        self.expect(Kind::End)
    }

    fn at_statement_end(&self) -> bool {
        matches!(self.token.kind, Kind::Semicolon | Kind::End)
    }

    /// Takes the next token.
    #[inline]
    fn advance(&mut self) -> Token {
        let taken = self.token;
        self.read_next();
        taken
    }

    #[inline(never)]
    fn read_next(&mut self) {
        self.previous_end = self.token.end;
        self.token = lexer::token_at(self.text, self.token.end);
        if self.token.end > MAX_SQL_LENGTH {
            // No rule takes this, so every span that is returned fits in 32 bits.
            self.token.kind = Kind::Illegal;
        }
    }

    /// The token `distance` places after the next one.
    #[inline(never)]
    fn peek(&self, distance: usize) -> Kind {
        (0..distance).fold(self.token, |token, _| lexer::token_at(self.text, token.end)).kind
    }

    /// Whether a dot follows the next token. Mostly two bytes tell that none does.
    fn is_dot_next(&self) -> bool {
        let is_other = matches!(
            self.text.as_bytes()[self.token.end..],
            [b',' | b'(' | b')', ..] | [b' ', b'0'..=b'z', ..]
        );
        !is_other && self.peek(1) == Kind::Dot
    }

    fn keyword(&self) -> Option<Keyword> {
        match self.token.kind {
            Kind::Keyword(keyword) => Some(keyword),
            _ => None,
        }
    }

    fn at(&self, kind: impl Into<Kind>) -> bool {
        self.token.kind == kind.into()
    }

    fn eat(&mut self, kind: impl Into<Kind>) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, kind: impl Into<Kind>) -> Result<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// Takes a phrase if its first word is next. The other words must then follow.
    fn eat_phrase(&mut self, words: &[Keyword]) -> Result<bool> {
        if !self.at(words[0]) {
            return Ok(false);
        }
        words.iter().try_for_each(|word| self.expect(*word))?;
        Ok(true)
    }

    /// Takes the next token if it is one of `choices`, and returns its meaning.
    fn eat_choice<T: Copy>(&mut self, choices: &[(Keyword, T)]) -> Option<T> {
        choices.iter().find(|(keyword, _)| self.eat(*keyword)).map(|(_, meaning)| *meaning)
    }

    fn expect_choice<T: Copy>(&mut self, choices: &[(Keyword, T)]) -> Result<T> {
        self.eat_choice(choices).ok_or_else(|| self.unexpected())
    }

    /// The error for a token that no rule can take.
    #[cold]
    fn unexpected(&self) -> Error {
        let text = self.text_of(self.token);
        match self.token.kind {
            _ if self.token.end > MAX_SQL_LENGTH => ErrorCode::TooBig.into(),
            Kind::End => Error::sql("incomplete input"),
            Kind::Illegal => Error::sql(format!("unrecognized token: \"{text}\"")),
            _ => Error::sql(format!("near \"{text}\": syntax error")),
        }
    }

    /// Whether the token is this word of MySQL's, which is no keyword and so remains a name.
    fn is_word(&self, token: Token, word: &str) -> bool {
        token.kind == Kind::Identifier && self.text_of(token).eq_ignore_ascii_case(word)
    }

    fn text_of(&self, token: Token) -> &'a str {
        &self.text[token.start..token.end]
    }

    /// From `start` to the end of the last token taken.
    fn span_from(&self, start: usize) -> Span {
        span(start, self.previous_end)
    }

    /// From `start` up to the next token, without the spaces at either end. SQLite takes the
    /// texts that it keeps this way, so they include trailing comments.
    fn trimmed_span_from(&self, start: usize) -> Span {
        let is_blank = |character| u8::try_from(character).is_ok_and(is_space);
        let text = self.text[start..self.token.start].trim_start_matches(is_blank);
        let start = self.token.start - text.len();
        span(start, start + text.trim_end_matches(is_blank).len())
    }

    /// One or more items with commas between them.
    fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.list_of_about(4, item)
    }

    fn list_of_about<T>(
        &mut self,
        count: usize,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::with_capacity(count);
        loop {
            items.push(item(self)?);
            if !self.eat(Kind::Comma) {
                return Ok(items);
            }
        }
    }

    fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::LeftParen)?;
        let value = inner(self)?;
        self.expect(Kind::RightParen)?;
        Ok(value)
    }

    /// Whether the next token can be the name of something.
    #[inline]
    fn at_name(&self) -> bool {
        is_name(self.token.kind) && !(self.at(Keyword::Window) && self.at_window_clause())
    }

    /// Whether the next token can be a word of a type, a collation, or an alias without `AS`.
    fn at_plain_name(&self) -> bool {
        self.at_name() && self.keyword().is_none_or(|keyword| keyword.usage() == Usage::Free)
    }

    fn name(&mut self) -> Result<Name> {
        if !self.at_name() {
            return Err(self.unexpected());
        }
        let token = self.advance();
        let text = self.text_of(token);
        let (text, quote) = match text.as_bytes()[0] {
            b'"' => (lexer::unquote(text).into(), Quote::Double),
            first @ (b'\'' | b'`' | b'[') => (lexer::unquote(text).into(), Quote::Other(first)),
            _ => (text.into(), Quote::None),
        };
        Ok(Name { text, span: span(token.start, token.end), quote })
    }

    fn plain_name(&mut self) -> Result<Name> {
        if self.at_plain_name() { self.name() } else { Err(self.unexpected()) }
    }

    fn qualified_name(&mut self) -> Result<QualifiedName> {
        let first = self.name()?;
        Ok(if self.eat(Kind::Dot) {
            QualifiedName { schema: Some(first), name: self.name()? }
        } else {
            QualifiedName { schema: None, name: first }
        })
    }

    /// `(a, b, …)`
    fn names(&mut self) -> Result<Vec<Name>> {
        self.parenthesized(|parser| parser.list(Self::name))
    }

    /// The column names of a view, common table or foreign key, or none without a parenthesis.
    fn optional_column_names(&mut self) -> Result<Vec<Name>> {
        if !self.at(Kind::LeftParen) {
            return Ok(Vec::new());
        }
        let column = |parser: &mut Self| {
            let name = parser.name()?;
            if matches!(parser.keyword(), Some(Keyword::Collate | Keyword::Asc | Keyword::Desc)) {
                return Err(Error::sql(format!("syntax error after column name \"{name}\"")));
            }
            Ok(name)
        };
        self.parenthesized(|parser| parser.list(column))
    }
}

fn span(start: usize, end: usize) -> Span {
    Span { start: start as u32, end: end as u32 }
}

fn is_name(kind: Kind) -> bool {
    match kind {
        Kind::Identifier | Kind::String => true,
        Kind::Keyword(keyword) => keyword.usage() != Usage::Reserved,
        _ => false,
    }
}

/// The error for nesting past a limit.
#[cold]
fn too_deep(what: &str, limit: usize) -> Error {
    Error::sql("Recursion limit").with_cause(format!("{what} nest at most {limit} deep"))
}
