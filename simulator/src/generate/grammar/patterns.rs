//! The little languages in strings: patterns of LIKE and GLOB, and formats of `printf`.

use super::{Grammar, Place, when};
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Field};
use crate::generate::tree::Expr;
use crate::value::Value;

const GLOB_SETS: &[&str] = &[
    "[a-c]", "[^a]", "[A-Z]", "[]a]", "[^]]", "[0-9]", "[-1]", "[a-]", "[*]", "[é]", "[", "[b-a]",
];

impl Grammar<'_> {
    /// LIKE or GLOB, mostly with a pattern that one of the subject's values begins like.
    pub(super) fn matching(&mut self, Field { expr, column }: Field) -> Expr {
        // The schema would change its meaning with the pragma.
        let may_like =
            self.place != Place::Definition || !self.profile.has(Feature::CaseSensitiveLike);
        let is_like = may_like && self.chance("LIKE", 65);
        // Whether a blob can match a pattern is a build option of SQLite's.
        let hides_blobs = !self.profile.allows(Feature::BlobPattern);
        let as_text = |expr: Expr| if hides_blobs { expr.cast("TEXT") } else { expr };
        let escape = (is_like && self.chance("ESCAPE", 15))
            .then(|| self.choices.one_of(&['\\', '/', 'a', '1', '%', '_', 'é']));
        let pattern = match self.chance("computed pattern", 20) {
            true => as_text(self.part()),
            false => {
                let pattern = Value::text(self.pattern(&column, is_like, escape));
                self.spell(pattern, &Column { is_typed: true, ..Column::plain("", Domain::Text) })
            }
        };
        let escape = escape.map(Expr::text);
        if self.wants(Feature::Function, 5) {
            let arguments = [pattern, as_text(expr)].into_iter().chain(escape);
            return Expr::call(if is_like { "like" } else { "glob" }, Vec::from_iter(arguments));
        }
        let operator =
            self.negated(if is_like { ["LIKE", "NOT LIKE"] } else { ["GLOB", "NOT GLOB"] });
        match escape {
            Some(escape) => {
                Expr::Ternary(Box::new([as_text(expr), pattern, escape]), [operator, "ESCAPE"])
            }
            None => as_text(expr).with(operator, pattern),
        }
    }

    fn pattern(&mut self, column: &Column, is_like: bool, escape: Option<char>) -> String {
        let text = match self.likely_in(column) {
            Value::Text(bytes) | Value::Blob(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            other => other.to_string(),
        };
        let (any, one) = if is_like { ("%", "_") } else { ("*", "?") };
        let length = if self.choices.percent(60) { 30 } else { self.choices.below(3) };
        let mut pattern = String::from(if self.choices.percent(15) { any } else { "" });
        for character in text.chars().take(length).filter(|&it| it != '\0') {
            let set = self.choices.one_of(GLOB_SETS);
            let escaped = escape.map(|it| format!("{it}{character}")).unwrap_or_default();
            let forms = [
                (12, character.to_string()),
                (2, character.to_ascii_uppercase().to_string()),
                (1, one.to_owned()),
                (1, any.to_owned()),
                (when(!is_like, 3), set.to_owned()),
                (when(escape.is_some(), 6), escaped),
            ];
            pattern += &self.choices.weighted(&forms);
        }
        pattern.extend(escape.filter(|_| self.choices.percent(15)));
        let ends =
            [(10, [any, ""]), (4, ["", ""]), (1, [one, ""]), (1, [any, one]), (1, [any, any])];
        pattern + &self.choices.weighted(&ends).concat()
    }

    /// A format, and the values for it.
    pub(super) fn format_arguments(&mut self) -> Vec<Expr> {
        let (mut format, mut values) = (String::new(), Vec::new());
        for _ in 0..self.few("conversions", 3) {
            format += self.choices.one_of(&["", "", "|", "é "]);
            format += &self.conversion(&mut values);
        }
        values.truncate(values.len().saturating_sub(usize::from(self.choices.percent(5))));
        [vec![Expr::text(format)], values].concat()
    }

    fn conversion(&mut self, values: &mut Vec<Expr>) -> String {
        let kinds = [
            (3, ("diuxXo", Domain::Integer)),
            (self.if_current(4), ("feEgG", Domain::Real)),
            (3, ("sqQwz", Domain::Text)),
            (self.if_current(1), ("c%p", Domain::Text)),
        ];
        let (letters, domain) = self.pick("kind of conversion", &kinds);
        let flags = if self.profile.is_current() { "-+ 0#,!" } else { "-" };
        let mut text: String =
            "%".chars().chain(flags.chars().filter(|_| self.choices.percent(15))).collect();
        for lead in ["", "."] {
            let size = self.choices.weighted(&[(8, 0), (5, 4), (3, 20), (1, 120)]);
            if size > 0 && self.choices.percent(15) {
                values.push(Expr::integer(self.choices.below(size) as i64 - 2));
                text += &format!("{lead}*");
            } else if size > 0 {
                text += &format!("{lead}{}", self.choices.below(size));
            }
        }
        text += self.choices.weighted(&[(20, ""), (1, "l"), (1, "ll")]);
        text.extend(self.choices.any_of(letters.chars()));
        // A value that no conversion takes would become the next one's width.
        if !text.ends_with('%') {
            values.push(self.nested(|it| it.typed(domain)));
        }
        text
    }
}
