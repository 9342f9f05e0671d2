//! What JSON5 counts as white space.

/// The length of the line break that `text` starts with, or 0.
pub(super) fn line_break_length(text: &[u8]) -> usize {
    match text {
        [b'\r', b'\n', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        [0xE2, 0x80, 0xA8 | 0xA9, ..] => 3,
        _ => 0,
    }
}

/// The length of the space or comment that `text` starts with, or 0. JSON's own four don't count.
pub(super) fn extra_space_length(text: &[u8]) -> usize {
    match text {
        [0x0B | 0x0C, ..] => 1,
        [0xC2, 0xA0, ..] => 2,
        [0xE1, 0x9A, 0x80, ..]
        | [0xE2, 0x80, 0x80..=0x8A | 0xA8 | 0xA9 | 0xAF, ..]
        | [0xE2, 0x81, 0x9F, ..]
        | [0xE3, 0x80, 0x80, ..]
        | [0xEF, 0xBB, 0xBF, ..] => 3,
        [b'/', b'*', rest @ ..] => {
            let inside = rest.windows(2).take_while(|pair| pair[0] != 0).position(|it| it == b"*/");
            inside.map_or(0, |length| length + "/**/".len())
        }
        [b'/', b'/', ..] => {
            let is_end = |&at: &usize| text[at] == 0 || line_break_length(&text[at..]) > 0;
            (2..text.len()).find(is_end).unwrap_or(text.len())
        }
        _ => 0,
    }
}
