//! Documents, paths and values: mostly sound, and now and then damaged.

use shakedown_engine::Value;

use crate::pair::Dice;

const NUMBERS: &str = "0|1|-1|-0|42|1.5|-0.0|1e3|1E-2|2.5e+300|1e999|9223372036854775807|\
    9223372036854775808|-9223372036854775808|-9223372036854775809|0.1000000000000000055|null|true|false";
const NUMBERS_5: &str = "+1|.5|-.5|5.|5.e2|+.5e1|0x1F|-0XaB|+0x0|-0x0|0x7fffffffffffffff|\
    -0x8000000000000000|0xffffffffffffffff|0x123456789abcdef012345|Infinity|-inf|+INF|NaN|qnan|SNaN";
const IN_STRINGS: &str =
    r#"a|b|é|𝄞| |'|/|\n|\"|\\|\/|\u0061|\u0000|\ud834\udd1e|\ud834|\udd1e|a longer piece of text"#;
const IN_STRINGS_5: &str = "\\'|\\v|\\0|\\x61|\\xe9|\\\n|\\\r\n|\\\u{2028}|\t|\u{1}|\"|a";
const LABELS: &str = r#""a"|"b"|"c"|"a"|"b"|"a b"|""|"\u0061"|"a.b"|"é"|"1"|"a\"b""#;
const LABELS_5: &str = r#"a|b|$_|é|\u0061|'a'|'\x62'|'a"b'|'\\"'|true|null1|inf|a1"#;
const SPACES_5: &str = " |\u{b}|\u{a0}|\u{2003}|\u{feff}|/* c */|/**/|// c\n|//\u{2029}";
const STEPS: &str = r#".a|.b|.c|.a|.b|[0]|[1]|[0]|[2]|[#]|[#-1]|[#-2]|[#-0]|."a"|."a b"|.""|."\u0061"|."a\"b"|.é|.1|[4294967296]"#;
const DAMAGE: &[u8] = b"[]{}\",:.\\'-+0019exEu/*# $\n\0\xff";

pub struct Generator {
    pub dice: Dice,
    /// Makes JSONB, so that none comes from the code under test.
    sqlite: rusqlite::Connection,
    is_json5: bool,
}

impl Generator {
    pub fn new() -> Self {
        let sqlite = rusqlite::Connection::open_in_memory().unwrap();
        Self { dice: Dice::new(), sqlite, is_json5: false }
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.dice.below(count) == 0
    }

    fn word(&mut self, json: &'static str, json5: &'static str) -> &'static str {
        let choices = if self.is_json5 && self.one_in(3) { json5 } else { json };
        self.dice.word(choices)
    }

    fn element(&mut self, depth: usize) -> String {
        let element = match self.dice.below(if depth == 0 { 2 } else { 3 + depth }) {
            0 => self.word(NUMBERS, NUMBERS_5).to_owned(),
            1 => {
                let (quote, most) = (self.word("\"", "'"), self.dice.pick(&[2, 3, 4, 60]));
                let parts = (0..self.dice.below(most)).map(|_| self.word(IN_STRINGS, IN_STRINGS_5));
                format!("{quote}{}{quote}", parts.collect::<String>())
            }
            choice => self.container(choice % 2 == 1, depth - 1),
        };
        format!("{}{element}{}", self.word("||| |\n", SPACES_5), self.word("|||\t", SPACES_5))
    }

    fn container(&mut self, is_object: bool, depth: usize) -> String {
        let mut items = Vec::new();
        for _ in 0..self.dice.below(5) {
            let label = is_object.then(|| self.word(LABELS, LABELS_5).to_owned() + ":");
            items.push(label.unwrap_or_default() + &self.element(depth));
        }
        let inside = items.join(",") + if items.is_empty() { "" } else { self.word("", ",") };
        if is_object { format!("{{{inside}}}") } else { format!("[{inside}]") }
    }

    fn damage(&mut self, bytes: &mut Vec<u8>) {
        let (at, byte) = (self.dice.below(bytes.len() + 1), self.dice.pick(DAMAGE));
        match self.dice.below(7) {
            0 => bytes.truncate(at),
            1 | 2 if at < bytes.len() => drop(bytes.remove(at)),
            3 | 4 if at < bytes.len() => bytes[at] = byte,
            _ => bytes.insert(at, byte),
        }
    }

    fn source(&mut self) -> Vec<u8> {
        self.is_json5 = self.one_in(2);
        let depth = self.dice.below(4);
        self.element(depth).into()
    }

    pub fn text(&mut self) -> Value {
        let mut text = self.source();
        while self.one_in(4) {
            self.damage(&mut text);
        }
        Value::Text(text)
    }

    pub fn jsonb(&mut self) -> Vec<u8> {
        loop {
            let text = String::from_utf8(self.source()).unwrap();
            if let Ok(blob) = self.sqlite.query_row("SELECT jsonb(?)", [text], |row| row.get(0)) {
                return blob;
            }
        }
    }

    /// It mostly keeps its length, without which it wouldn't be taken for JSONB at all.
    pub fn damaged_jsonb(&mut self) -> Value {
        let mut blob = self.jsonb();
        let at = self.dice.below(blob.len());
        match self.dice.below(5) {
            0 => self.damage(&mut blob),
            1 => blob[at] = self.dice.pick(DAMAGE),
            2 => blob[at] = self.dice.bits() as u8,
            _ => blob[at] ^= 1 << self.dice.below(8),
        }
        Value::Blob(blob)
    }

    pub fn document(&mut self) -> Value {
        match self.dice.below(30) {
            0 => self.value(),
            1 => Value::Blob(self.source()),
            2..12 => Value::Blob(self.jsonb()),
            _ => self.text(),
        }
    }

    pub fn path(&mut self) -> Value {
        let mut path = format!("${}", self.dice.words(STEPS, 3)).into_bytes();
        match self.dice.below(40) {
            0 => return self.value(),
            1..5 => self.damage(&mut path),
            _ => {}
        }
        // An error shows the path, and its text can't hold what isn't UTF-8.
        String::from_utf8_lossy(&path).as_ref().into()
    }

    pub fn short_path(&mut self) -> Value {
        match self.dice.below(3) {
            0 => self.path(),
            1 => Value::Integer(self.dice.below(7) as i64 - 3),
            _ => self.dice.word(r#"a|b|a b|a.b|1||[0]|[#-1]|[]|é|a"b|\u0061|[x]|-1"#).into(),
        }
    }

    pub fn value(&mut self) -> Value {
        match self.dice.below(12) {
            0 => Value::Null,
            1..4 => Value::Integer(self.dice.pick(&[0, 7, -12, 1000, i64::MIN])),
            4 | 5 => Value::Real(self.dice.pick(&[0.5, 1e100, 1.0 / 3.0, -f64::INFINITY, 2.0])),
            6 => Value::Blob(self.dice.pick(&[&b""[..], b"abc", b"\x0b", b"\x131"]).to_vec()),
            _ => self
                .dice
                .words("a|b|\"|\\|\n|\0|\u{1f}|\u{7f}|é|[1]|some more text", 4)
                .as_str()
                .into(),
        }
    }
}
