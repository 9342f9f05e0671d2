//! Splits SQL text into tokens. It accepts anything: judging SQL is the reference's job.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// A keyword or bare name.
    Word,
    /// A name in double quotes, backquotes or brackets.
    QuotedName,
    String,
    Blob,
    Number,
    Parameter,
    /// Punctuation or an operator.
    Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// Its offset in the text.
    pub start: usize,
    /// How many parentheses are open around it. A parenthesis stands outside its own pair.
    pub depth: u32,
}

impl Token<'_> {
    /// Whether it is this keyword or symbol.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Symbol)
            && self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    /// Its text in upper case, if that fits the buffer.
    pub fn in_upper_case<'b>(&self, buffer: &'b mut [u8]) -> Option<&'b str> {
        let upper = buffer.get_mut(..self.text.len())?;
        upper.copy_from_slice(self.text.as_bytes());
        upper.make_ascii_uppercase();
        std::str::from_utf8(upper).ok()
    }

    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// The name or string that it stands for, without quotes.
    pub fn unquoted(&self) -> String {
        if !matches!(self.kind, TokenKind::QuotedName | TokenKind::String) {
            return self.text.to_owned();
        }
        let (open, rest) = self.text.split_at(1);
        let close = if open == "[" { "]" } else { open };
        rest.strip_suffix(close).unwrap_or(rest).replace(&close.repeat(2), close)
    }
}

/// The tokens of `sql`, without white space and comments.
pub(crate) fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut start, mut depth) = (0, 0u32);
    std::iter::from_fn(move || {
        start += blank_length(&sql.as_bytes()[start..]);
        let (kind, length) = scan(&sql.as_bytes()[start..])?;
        let text = &sql[start..start + length];
        depth = depth.saturating_sub(u32::from(text == ")"));
        let token = Token { kind, text, start, depth };
        depth += u32::from(text == "(");
        start += length;
        Some(token)
    })
}

/// The tokens of `sql`, or none if it can be told at a glance that none of them is this keyword.
pub(crate) fn tokens_if_with<'a>(sql: &'a str, keyword: &str) -> impl Iterator<Item = Token<'a>> {
    let keyword = keyword.as_bytes();
    let (upper, lower) = (keyword[0].to_ascii_uppercase(), keyword[0].to_ascii_lowercase());
    let mut starts = memchr::memchr2_iter(upper, lower, sql.as_bytes());
    let is_spelled = starts.any(|at| {
        sql.as_bytes()
            .get(at..at + keyword.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(keyword))
    });
    tokens(if is_spelled { sql } else { "" })
}

/// Whether the keyword stands anywhere outside all parentheses.
pub(crate) fn has_clause(sql: &str, keyword: &str) -> bool {
    tokens_if_with(sql, keyword).any(|token| token.depth == 0 && token.is(keyword))
}

fn blank_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match &bytes[length..] {
            [first, ..] if first.is_ascii_whitespace() => 1,
            [b'-', b'-', rest @ ..] => 2 + length_through(rest, b"\n"),
            [b'/', b'*', rest @ ..] => 2 + length_through(rest, b"*/"),
            _ => return length,
        };
    }
}

fn scan(bytes: &[u8]) -> Option<(TokenKind, usize)> {
    Some(match bytes {
        [] => return None,
        [b'\'', ..] => (TokenKind::String, quoted_length(bytes)),
        [b'"' | b'`', ..] => (TokenKind::QuotedName, quoted_length(bytes)),
        [b'[', ..] => (TokenKind::QuotedName, length_through(bytes, b"]")),
        [b'x' | b'X', b'\'', ..] => (TokenKind::Blob, 1 + quoted_length(&bytes[1..])),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(bytes)),
        [b'?' | b':' | b'@' | b'$', rest @ ..] => (TokenKind::Parameter, 1 + word_length(rest)),
        [first, ..] if is_word_byte(*first) => (TokenKind::Word, word_length(bytes)),
        [b'-', b'>', b'>', ..] => (TokenKind::Symbol, 3),
        [b'-', b'>', ..]
        | [b'<' | b'>' | b'!' | b'=', b'=', ..]
        | [b'<', b'>' | b'<', ..]
        | [b'>', b'>', ..]
        | [b'|', b'|', ..] => (TokenKind::Symbol, 2),
        _ => (TokenKind::Symbol, 1),
    })
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| is_word_byte(**byte)).count()
}

fn number_length(bytes: &[u8]) -> usize {
    let continues = |pair: &[u8]| match pair {
        [b'e' | b'E', b'+' | b'-'] => true,
        _ => pair[1] == b'.' || is_word_byte(pair[1]),
    };
    1 + bytes.windows(2).take_while(|pair| continues(pair)).count()
}

/// The length of a quoted token, in which a doubled quote stands for itself.
fn quoted_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    while bytes.get(length) == bytes.first() {
        length += 1 + length_through(&bytes[length + 1..], &bytes[..1]);
    }
    length
}

/// The length up to and including `end`, or all of `bytes` if it never comes.
fn length_through(bytes: &[u8], end: &[u8]) -> usize {
    let found = match end {
        [single] => bytes.iter().position(|byte| byte == single),
        _ => bytes.windows(end.len()).position(|window| window == end),
    };
    found.map_or(bytes.len(), |at| at + end.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_comments_hide_their_content() {
        let sql = "SELECT 'it''s;', [a b], x'00' /* ; */ FROM (t) -- ;\nWHERE é <= 1.5e-3";
        let texts: Vec<_> = tokens(sql).map(|token| token.text).collect();
        let expected = "SELECT|'it''s;'|,|[a b]|,|x'00'|FROM|(|t|)|WHERE|é|<=|1.5e-3";
        assert_eq!(texts.join("|"), expected);
        assert_eq!(tokens(sql).nth(1).unwrap().unquoted(), "it's;");
    }

    #[test]
    fn unfinished_tokens_end_with_the_text() {
        for sql in ["'abc", "\"", "[x", "x'0"] {
            assert_eq!(tokens(sql).map(|token| token.text).collect::<Vec<_>>(), [sql]);
        }
        assert_eq!(tokens("/* open").count(), 0);
    }
}
