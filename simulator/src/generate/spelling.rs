//! The same statement in other words: with other quotes, case and spaces, and with comments.
//!
//! It matters most to ALTER TABLE, which edits the text that the schema keeps.

use super::choices::Choices;
use crate::sql::{Token, TokenKind, tokens};

const TYPES: [&str; 5] = ["INT", "TEXT", "REAL", "BLOB", "NUMERIC"];
const SPACES: [&str; 5] = ["\n", "\t ", " /* c */ ", "/**/", " -- c\n"];

/// Whether the word is one of the generator's own short names.
fn is_name(word: &Token) -> bool {
    word.kind == TokenKind::Word
        && word.text.len() <= 2
        && word.text.starts_with(|it: char| it.is_ascii_lowercase())
}

pub(super) fn respell(choices: &mut Choices, sql: &str) -> String {
    let [quotes, capitals, tight, loose] =
        [60, 20, 100, 10].map(|most| choices.one_of(&[0, most / 2, most]));
    let (mut text, mut end, mut last) = (String::new(), 0, String::new());
    for token in tokens(sql) {
        let mut word = token.text.to_owned();
        if is_name(&token) && choices.percent(capitals) {
            word.make_ascii_uppercase();
        }
        if (is_name(&token) || TYPES.contains(&token.text)) && choices.percent(quotes) {
            let [open, close] = choices.one_of(&[['"', '"'], ['[', ']'], ['`', '`']]);
            word = format!("{open}{word}{close}");
        }
        let has_space = std::mem::replace(&mut end, token.span().end) < token.start;
        let stay_apart = || tokens(&format!("{last}{word}")).map(|it| it.text).eq([&last, &word]);
        if has_space && !(choices.percent(tight) && stay_apart()) {
            text += if choices.percent(loose) && !last.ends_with(['/', '*']) {
                choices.one_of(&SPACES)
            } else {
                " "
            };
        }
        text += &word;
        last = word;
    }
    text
}

/// The statement with a slip of the pen: a word is missing, doubled, or in another's place.
pub(super) fn misspell(choices: &mut Choices, sql: &str) -> String {
    let mut words = Vec::from_iter(tokens(sql).map(|it| it.text));
    if words.len() < 2 {
        words.push("");
    }
    let strays = [
        "NULL",
        "1",
        "'s'",
        "*",
        "(1, 2)",
        "z9",
        "rowid",
        "count(*)",
        "rank() OVER ()",
        "(SELECT 1, 2)",
        "?",
        ":n",
        "?99999",
        "main",
        "1x",
        "x'1'",
        "#",
        "COLLATE z9",
        "DISTINCT",
        "RAISE(IGNORE)",
    ];
    // The first word stays, and so does the kind of statement.
    let place = choices.between(1, words.len() - 1);
    let is_alike = |word: &&str| {
        word.chars().next().map(char::is_uppercase)
            == words[place].chars().next().map(char::is_uppercase)
            && word.starts_with(char::is_alphanumeric)
    };
    let alike = choices.any_of(words.iter().copied().filter(is_alike)).unwrap_or("");
    let stray = choices.one_of(&strays);
    let other = match words[place]
        .starts_with(|it: char| it.is_lowercase() || it.is_numeric() || it == '\'')
    {
        true => choices.weighted(&[(3, alike), (5, stray), (1, "")]),
        false => choices.weighted(&[(2, alike), (1, stray), (3, "")]),
    };
    words[place] = other;
    words.join(" ")
}
