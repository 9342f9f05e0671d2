//! What a table's definition plainly says about its keys.

use super::{has_any, inside, names, position};
use crate::content::Object;
use crate::sql::{Token, TokenKind, tokens};

const ROWID_NAMES: [&str; 3] = ["rowid", "_rowid_", "oid"];

pub(super) struct Table<'a> {
    pub name: &'a str,
    pub words: Vec<Token<'a>>,
    has_rowid: bool,
}

impl<'a> Table<'a> {
    pub fn of(object: &Object<'a>) -> Self {
        let words = tokens(object.sql).collect();
        Self { name: object.name, words, has_rowid: object.has_rowid() }
    }

    /// The definitions of its columns and constraints.
    fn parts(&self) -> impl Iterator<Item = &[Token<'_>]> {
        let list = position(&self.words, "(").map_or(&[][..], |at| inside(&self.words[at..]));
        list.split(|word| word.depth == 1 && word.is(",")).filter(|part| !part.is_empty())
    }

    /// Whether the word names a column of numbers that is unique and never NULL.
    pub fn is_key(&self, word: &Token) -> bool {
        let Some(part) = self.parts().find(|part| names(&part[0], &word.unquoted())) else {
            return self.has_rowid && ROWID_NAMES.iter().any(|rowid| word.is(rowid));
        };
        let starts_with = |phrase: &[&str]| {
            part.len() > phrase.len() && phrase.iter().zip(&part[1..]).all(|(a, b)| b.is(a))
        };
        matches!(word.kind, TokenKind::Word | TokenKind::QuotedName)
            && !has_any(part, &["DESC", "COLLATE"])
            && (starts_with(&["INTEGER", "PRIMARY", "KEY"])
                || starts_with(&["INTEGER", "NOT", "NULL", "UNIQUE"]))
    }

    /// Whether the clauses end in `WHERE key = value`.
    pub fn is_named_by_key(&self, clauses: &[Token]) -> bool {
        let [.., keyword, key, equals, value] = clauses else { return false };
        keyword.is("WHERE")
            && self.is_key(key)
            && equals.is("=")
            && matches!(value.kind, TokenKind::Number | TokenKind::Parameter)
            && !has_any(clauses, &["INDEXED"])
    }

    /// The column's name, and those of all that may be generated from it.
    pub fn changed_with(&self, column: &Token) -> Vec<String> {
        let mut changed = vec![column.unquoted()];
        let mut generated = Vec::from_iter(self.parts().filter(|part| has_any(part, &["AS"])));
        while let Some(place) = (generated.iter())
            .position(|part| part.iter().any(|word| changed.iter().any(|it| names(word, it))))
        {
            changed.push(generated.swap_remove(place)[0].unquoted());
        }
        changed
    }

    /// Whether the name may be that of the rowid, or of a column in a PRIMARY KEY or UNIQUE.
    pub fn is_constrained(&self, name: &str) -> bool {
        let keys = self.parts().filter(|part| has_any(part, &["PRIMARY", "UNIQUE"]));
        ROWID_NAMES.iter().any(|rowid| rowid.eq_ignore_ascii_case(name))
            || keys.flatten().any(|word| names(word, name))
    }
}
