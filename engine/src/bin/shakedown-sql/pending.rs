//! Lines of SQL that wait for the semicolon that completes them.

use crate::failure::Outcome;
use crate::literal::append_text_from_hex;
use shakedown_engine::split_statement;

/// Follows quotes and comments from line to line, so that a long statement isn't scanned again
/// for each line that has a semicolon in a string.
#[derive(Default)]
pub struct Pending {
    text: Vec<u8>,
    /// What ends the quote or comment that the text ends in.
    closer: Option<&'static [u8]>,
    /// The last byte outside comments and spaces.
    last: Option<u8>,
    pub first_line: usize,
}

/// What opens a quote or comment, and what closes it.
const PAIRS: [(&[u8], &[u8]); 6] =
    [(b"'", b"'"), (b"\"", b"\""), (b"`", b"`"), (b"[", b"]"), (b"--", b"\n"), (b"/*", b"*/")];

fn opening(text: &[u8]) -> Option<(&'static [u8], &'static [u8])> {
    PAIRS.into_iter().find(|(opener, _)| text.first() == opener.first() && text.starts_with(opener))
}

/// The length of `text` up to and including the first `closer`.
fn length_through(text: &[u8], closer: &[u8]) -> Option<usize> {
    let start =
        text.windows(closer.len()).position(|window| window[0] == closer[0] && window == closer)?;
    Some(start + closer.len())
}

impl Pending {
    /// Whether there is nothing but spaces and finished comments.
    pub fn is_blank(&self) -> bool {
        self.last.is_none() && self.closer.is_none()
    }

    pub fn length(&self) -> usize {
        self.text.len()
    }

    pub fn push_line(&mut self, line: &[u8], number: usize) {
        if self.is_blank() {
            self.text.clear();
            self.first_line = number;
        }
        let start = self.text.len();
        self.text.extend_from_slice(line);
        self.text.push(b'\n');
        let mut rest = &self.text[start..];
        while let Some(&byte) = rest.first() {
            let length = if let Some(closer) = self.closer {
                let Some(length) = length_through(rest, closer) else { return };
                self.closer = None;
                length
            } else {
                let (opener, closer) = opening(rest).unzip();
                let length = opener.map_or(1, <[u8]>::len);
                if length == 1 && !byte.is_ascii_whitespace() {
                    self.last = Some(byte);
                }
                self.closer = closer;
                length
            };
            rest = &rest[length..];
        }
    }

    pub fn is_complete(&self) -> bool {
        if self.closer.is_some() || self.last != Some(b';') {
            return false;
        }
        // That semicolon may be one of those inside a trigger.
        let text = String::from_utf8_lossy(&self.text);
        let mut rest = &*text;
        while let Some((_, after)) = split_statement(rest) {
            rest = after;
        }
        let mut tail = Self::default();
        tail.push_line(rest.as_bytes(), 0);
        tail.is_blank()
    }

    /// The SQL, and whether some of its strings aren't UTF-8. A dump holds such strings if its
    /// database did, so they become expressions that give the same bytes.
    pub fn into_sql(mut self) -> Outcome<(String, bool)> {
        self.text.pop();
        let text = match String::from_utf8(self.text) {
            Ok(sql) => return Ok((sql, false)),
            Err(error) => error.into_bytes(),
        };
        let (mut sql, mut rest, mut has_raw_string) = (Vec::new(), &text[..], false);
        while let Some(piece) =
            rest.split_off(..piece_length(rest)).filter(|piece| !piece.is_empty())
        {
            match piece {
                _ if std::str::from_utf8(piece).is_ok() => sql.extend_from_slice(piece),
                [b'-', b'-', ..] | [b'/', b'*', ..] => {
                    sql.extend(String::from_utf8_lossy(piece).bytes())
                }
                [b'\'', inside @ .., b'\''] => {
                    let parts: Vec<_> = inside.split(|&byte| byte == b'\'').step_by(2).collect();
                    sql.push(b' ');
                    append_text_from_hex(&parts.join(&b'\''), &mut sql);
                    has_raw_string = true;
                }
                _ => sql.extend_from_slice(piece),
            }
        }
        let invalid = |_| "the SQL is not UTF-8: convert the script to UTF-8".to_owned();
        Ok((String::from_utf8(sql).map_err(invalid)?, has_raw_string))
    }
}

/// The length of the quote or comment that `text` starts with, or else of its first byte.
fn piece_length(text: &[u8]) -> usize {
    let Some((opener, closer)) = opening(text) else { return text.len().min(1) };
    let mut length = 0;
    // A doubled quote is a string that ends and another that starts at once.
    while length == 0 || (opener == b"'" && text[length..].starts_with(opener)) {
        length += opener.len();
        length += length_through(&text[length..], closer).unwrap_or(text.len() - length);
    }
    length
}
