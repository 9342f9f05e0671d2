//! JSON texts and paths. Both draw on a few labels, so that paths lead somewhere.

use super::Grammar;
use crate::generate::schema::Domain;
use crate::generate::tree::Expr;

const LABELS: &[&str] = &["a", "a", "a", "b", "b", "c"];

/// As they stand between double quotes. Some are other spellings of the plain ones.
const ODD_LABELS: &[&str] =
    &["", "A", "0", "a.b", "a b", "\\u0061", "a\\\"", "\\\\", "é", "a[0]", "\\n", "ab"];

const SCALARS: &[&str] =
    &["0", "1", "2", "-1", "1.5", "null", "null", "true", "false", "\"a\"", "\"\"", "\"1\""];

const ODD_SCALARS: &[&str] = &[
    "-0",
    "1.0",
    "1e2",
    "-1.5E-2",
    "1e+999",
    "9223372036854775807",
    "9223372036854775808",
    "-9223372036854775808",
    "-9223372036854775809",
    "\"\\u00e9\\ud83d\\ude00\"",
    "\"\\ud83d\"",
    "\"\\u0000a\"",
    "\"\\\"\\\\\\/\\b\\f\\n\\r\\t\"",
    "\"é😀\"",
    "\"[1]\"",
    "\"it's\"",
    "\"\\u20ac\\u007f\"",
];

/// What JSON5 adds.
const LENIENT_SCALARS: &[&str] = &[
    "0x1F",
    "-0xa",
    "+0X0",
    "0xffffffffffffffff",
    "0x10000000000000000",
    "+1",
    ".5",
    "5.",
    "-.5e1",
    "5.e1",
    "+1.5",
    "Infinity",
    "-Infinity",
    "+inf",
    "NaN",
    "QNaN",
    "'a'",
    "'\"'",
    "'\\''",
    "\"\\x41\\v\\0\"",
    "\"a\\\nb\"",
    "\"a\\\r\nb\"",
    "\"a\\\u{2028}b\"",
    "\"\t\u{1}\"",
    "\"\\x00\\x7f\"",
];

const LENIENT_SPACES: &[&str] = &[
    "/* c */",
    "/***/",
    "// c\n",
    "// c\u{2029}",
    "\u{b}",
    "\u{c}",
    "\u{a0}",
    "\u{1680}",
    "\u{2003}",
    "\u{2028}",
    "\u{202f}",
    "\u{205f}",
    "\u{3000}",
    "\u{feff}",
];

impl Grammar<'_> {
    pub(super) fn json_text(&mut self) -> String {
        let mut text = self.json_node(2);
        if self.profile.is_current() && self.chance("malformed JSON", 2) {
            let places = text.char_indices().map(|it| it.0).chain([text.len()]);
            let place = self.choices.any_of(places).unwrap_or(0);
            match self
                .choices
                .one_of(&["", "", ",", ":", "\"", "\\", "]", "}", "0", "-", ".", "e", "x", "/"])
            {
                "" => text.truncate(place),
                stray => text.insert_str(place, stray),
            }
        }
        text
    }

    fn is_lenient(&mut self) -> bool {
        self.profile.is_current() && self.chance("JSON5", 6)
    }

    fn json_node(&mut self, depth: usize) -> String {
        let count = self.choices.weighted(&[(2, 0), (4, 1), (5, 2), (3, 3)]);
        let node = match self.choices.weighted(&[
            (3, None),
            (depth * 3, Some(true)),
            (depth * 3, Some(false)),
        ]) {
            None => self.json_scalar(),
            Some(is_object) => {
                let members = self.repeat(count, |it| {
                    let label = if is_object { it.spelled_label() + ":" } else { String::new() };
                    label + &it.json_node(depth - 1)
                });
                let comma = if count > 0 && self.is_lenient() { "," } else { "" };
                let (open, close) = if is_object { ('{', '}') } else { ('[', ']') };
                format!("{open}{}{comma}{close}", members.join(","))
            }
        };
        format!("{}{node}{}", self.json_space(), self.json_space())
    }

    fn json_space(&mut self) -> &'static str {
        match self.choices.percent(12) {
            true if self.is_lenient() => self.choices.one_of(LENIENT_SPACES),
            true => self.choices.one_of(&[" ", "\n\t"]),
            false => "",
        }
    }

    fn json_scalar(&mut self) -> String {
        if self.is_lenient() {
            self.choices.one_of(LENIENT_SCALARS).to_owned()
        } else if self.profile.is_current() && self.chance("odd JSON scalar", 15) {
            self.choices.one_of(ODD_SCALARS).to_owned()
        } else if self.chance("long JSON string", 4) {
            // Around the sizes at which JSONB's headers and SQLite's buffers grow.
            let length = self.choices.one_of(&[9, 95, 250]) + self.choices.below(8);
            format!("\"{}\"", "x".repeat(length))
        } else {
            self.choices.one_of(SCALARS).to_owned()
        }
    }

    fn label(&mut self) -> &'static str {
        let is_odd = self.profile.is_current() && self.chance("odd label", 10);
        self.choices.one_of(if is_odd { ODD_LABELS } else { LABELS })
    }

    fn spelled_label(&mut self) -> String {
        let (space, label) = (self.json_space(), self.label());
        let quote = if self.is_lenient() { self.choices.one_of(&["", "'"]) } else { "\"" };
        format!("{space}{quote}{label}{quote}{}", self.json_space())
    }

    pub(super) fn json_label(&mut self) -> Expr {
        if self.choices.percent(25) { self.typed(Domain::Text) } else { Expr::text(self.label()) }
    }

    /// JSON, or a value that becomes JSON.
    pub(super) fn json_value(&mut self) -> Expr {
        match self.choices.below(10) {
            0..3 if self.depth > 0 => self.giving(Domain::Json),
            3 => Expr::call("json", [self.typed(Domain::Json)]),
            _ => self.expr(),
        }
    }

    pub(super) fn json_path(&mut self) -> String {
        let count = self.choices.weighted(&[(2, 0), (10, 1), (5, 2), (1, 3)]);
        let path = format!("${}", self.repeat(count, Self::path_step).concat());
        match self.profile.is_current() && self.chance("malformed path", 1) {
            true => {
                path + self.choices.one_of(&[".", "[", "[x]", "[#+1]", "[-1]", ".\"a", "a", "[1"])
            }
            false => path,
        }
    }

    fn path_step(&mut self) -> String {
        let (label, place) = (self.label(), self.choices.below(3));
        let is_plain = label.chars().all(|it| it.is_alphanumeric()) && !label.is_empty();
        let steps = [
            (if is_plain { 10 } else { 0 }, format!(".{label}")),
            (if is_plain { 1 } else { 10 }, format!(".\"{label}\"")),
            (7, format!("[{place}]")),
            (2, "[#]".to_owned()),
            (2, format!("[#-{place}]")),
            (
                usize::from(self.profile.is_current() && self.choices.percent(20)),
                format!("[{}]", (1 << 32) + place),
            ),
        ];
        self.choices.weighted(&steps)
    }

    /// The right side of `->` or `->>`.
    pub(super) fn json_selector(&mut self) -> Expr {
        let place = self.choices.below(3) as i64;
        let forms = [
            (5, Expr::text(self.json_path())),
            (4, Expr::text(self.label())),
            (2, Expr::integer(place)),
            (self.if_current(1), Expr::integer(-1 - place)),
            (self.if_current(1), Expr::text(format!("[{place}]"))),
            (self.if_current(1), self.leaf().expr),
        ];
        self.choices.weighted(&forms)
    }
}
