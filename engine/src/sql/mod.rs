//! SQL text to syntax tree.
//!
//! The parser knows all of SQLite's grammar, also the parts that the engine lacks, so that those
//! are refused by name and a schema that holds them still loads. It resolves no names.

pub(crate) mod ast;
mod keyword;
mod lexer;
mod parser;
mod split;

pub(crate) use split::bare_statement;
pub use split::split_statement;

use crate::{Error, Result};
use ast::Statement;
use parser::Parser;

/// One statement and what the parser learned about it.
#[derive(Clone, Debug)]
pub(crate) struct Parsed {
    pub statement: Statement,

    /// One entry for each parameter number from 1 to the largest in use: its name with the
    /// prefix (`:a`, `?3`), or `None` for a bare or unused one.
    pub parameters: Vec<Option<String>>,
}

/// Parses the first statement of `text`, and returns it with the text after its semicolon.
/// `None` means that `text` has only spaces, comments and semicolons.
pub(crate) fn parse_first(text: &str) -> Result<Option<(Parsed, &str)>> {
    if text.is_empty() {
        return Ok(None);
    }
    Parser::new(text).first_statement()
}

/// Parses a text that holds exactly one statement.
pub(crate) fn parse(text: &str) -> Result<Parsed> {
    parse_whole(Parser::new(text))
}

/// Likewise, but with the parts too that can have no effect, whose names are never looked up.
pub(crate) fn parse_with_all_names(text: &str) -> Result<Parsed> {
    let mut parser = Parser::new(text);
    parser.keeps_all_names = true;
    parse_whole(parser)
}

fn parse_whole(parser: Parser<'_>) -> Result<Parsed> {
    let (parsed, rest) = parser.first_statement()?.ok_or_else(|| Error::sql("incomplete input"))?;
    Parser::new(rest).expect_end()?;
    Ok(parsed)
}

/// Whether `word` is one of SQLite's keywords, in any case.
pub(crate) fn is_keyword(word: &str) -> bool {
    keyword::Keyword::find(word.as_bytes()).is_some()
}

/// `name` in double quotes, as SQL.
pub(crate) fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
