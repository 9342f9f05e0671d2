//! The arguments of a dot-command.

use crate::failure::Outcome;

/// Splits at spaces. A word may be in quotes, and in double ones `\t`, `\n` and `\r` are escapes.
pub fn split_words(line: &str) -> Outcome<Vec<String>> {
    let (mut words, mut characters) = (Vec::new(), line.chars());
    while let Some(first) = characters.find(|character| !character.is_whitespace()) {
        if first != '"' && first != '\'' {
            let rest = characters.by_ref().take_while(|character| !character.is_whitespace());
            let word: String = std::iter::once(first).chain(rest).collect();
            // Elsewhere a bare backslash stays, for the sake of Windows paths.
            words.push(if word == "\\t" { "\t".to_owned() } else { word });
            continue;
        }
        let mut word = String::new();
        loop {
            word.push(
                match characters.next().ok_or_else(|| format!("missing closing {first}"))? {
                    character if character == first => break,
                    '\\' if first == '"' => match characters.next() {
                        Some('t') => '\t',
                        Some('n') => '\n',
                        Some('r') => '\r',
                        other => other.unwrap_or('\\'),
                    },
                    character => character,
                },
            );
        }
        words.push(word);
    }
    Ok(words)
}

pub fn boolean(word: &str) -> Outcome<bool> {
    match &*word.to_ascii_lowercase() {
        "on" | "yes" | "true" | "1" => Ok(true),
        "off" | "no" | "false" | "0" => Ok(false),
        _ => Err(format!("expected on or off, not \"{word}\"").into()),
    }
}

pub fn number<T: std::str::FromStr<Err = std::num::ParseIntError>>(word: &str) -> Outcome<T> {
    word.parse().map_err(|error| format!("bad number \"{word}\": {error}").into())
}
