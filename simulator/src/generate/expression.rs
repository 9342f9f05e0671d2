//! Expressions. None of them can fail, as whether it is evaluated at all is each planner's choice.

use super::author::{Author, Field};
use super::schema::{Collation, Domain};
use crate::feature::Feature;
use crate::sql::HARNESS_FUNCTION;

/// Scalar functions and the SQLite release from which each gives the reference's results. `$` stands for any expression, `#` for a small integer.
const FUNCTIONS: &[(u32, &str)] = &[
    (0, "length($)"),
    (0, "typeof($)"),
    (0, "lower($)"),
    (0, "upper($)"),
    (39, "quote($)"),
    (0, "hex(substr($, 1, #))"),
    (55, "substr($, #)"),
    (55, "substr($, -#, #)"),
    // Before 3.55, a part of an empty blob is NULL.
    (0, "nullif(substr($, -#, #), x'')"),
    (0, "coalesce($, $)"),
    (0, "ifnull($, #)"),
    (0, "nullif($, $)"),
    (0, "iif($, $, $)"),
    (0, "abs($ % 100)"),
    (0, "sign($)"),
    (0, "max($, $)"),
    (0, "min($, $, #)"),
    (55, "round($ % 100 + 0.25, 1)"),
    // Sums of tenths have many digits, which earlier releases print differently.
    (0, "round($ % 100 + 0.5)"),
    (0, "instr($, 'x')"),
    (0, "replace($, 'x', '--')"),
    (0, "trim($)"),
    (0, "rtrim($, 'yz ')"),
    (0, "ltrim($, 'ab')"),
    (0, "unicode($)"),
    (0, "char(97 + #)"),
    (0, "printf('%d:%-4.3s|', $, $)"),
    (0, "likely($)"),
    (41, "unhex(hex(substr($, 1, 4)))"),
    (43, "octet_length($)"),
    (44, "concat($, #)"),
    (44, "concat_ws('-', $, #)"),
];

/// `@` stands for a moment in Unix seconds.
const DATE_FUNCTIONS: &[(u32, &str)] = &[
    (0, "date(@, 'unixepoch')"),
    (0, "date(@, 'unixepoch', '+# months', 'start of month')"),
    (0, "datetime(@, 'unixepoch', '-# days', 'weekday 2')"),
    (0, "time(@, 'unixepoch', '+# minutes')"),
    (0, "strftime('%Y %j %w %H:%M', @, 'unixepoch')"),
    (0, "julianday(date(@, 'unixepoch'))"),
    (38, "unixepoch(@, 'unixepoch', 'start of year')"),
];

const COMPARISONS: &[&str] = &["=", "=", "<", "<=", ">", ">=", "<>", "IS", "IS NOT"];

/// Conditions that tell apart values which compare equal: by their case, spaces or type.
const DISTINCTIONS: &[&str] = &["unicode($) > 96", "length($) % 2 = 0", "typeof($) = 'integer'"];

impl Author<'_> {
    pub fn expression(&mut self, scope: &[Field], depth: usize) -> String {
        if depth == 0 {
            return self.leaf(scope);
        }
        let depth = self.choices.below(depth);
        let share = |feature, usual| self.profile.share(feature, usual);
        let subquery = if self.subqueries_left > 0 { share(Feature::Subquery, 3) } else { 0 };
        let forms = [
            (8, 0),
            (6, 1),
            (2, 2),
            (2, 3),
            (2, 4),
            (1, 5),
            (share(Feature::Function, 8), 6),
            (share(Feature::Date, 2), 7),
            (subquery, 8),
        ];
        match self.choices.weighted(&forms) {
            0 => self.leaf(scope),
            1 => self.arithmetic(scope, depth),
            2 => format!("({})", self.predicate(scope, depth)),
            3 => {
                let target = self.choices.one_of(&["INTEGER", "TEXT", "REAL", "NUMERIC", "BLOB"]);
                format!("CAST({} AS {target})", self.expression(scope, depth))
            }
            4 => {
                let test = self.predicate(scope, depth);
                format!("CASE WHEN {test} {}", self.fill("THEN $ ELSE $ END", scope, depth))
            }
            5 => self.fill("CASE $ WHEN # THEN $ WHEN $ THEN # END", scope, depth),
            6 if !self.is_stored
                && self.profile.capabilities.registered_functions
                && self.choices.percent(8) =>
            {
                format!("{}({})", HARNESS_FUNCTION.0, self.expression(scope, depth))
            }
            6 => self.call(FUNCTIONS, scope, depth),
            7 if !self.is_stored && self.choices.percent(25) => self
                .choices
                .one_of(&["datetime('now')", "CURRENT_TIMESTAMP", "strftime('%s', 'now')"])
                .to_owned(),
            7 => self.call(DATE_FUNCTIONS, scope, depth),
            _ => self.scalar_subquery(scope),
        }
    }

    fn leaf(&mut self, scope: &[Field]) -> String {
        let field = self.choices.one_of(scope);
        match field.column.domain {
            _ if self.choices.percent(25) => self.operand_for(&field.column),
            // Long values would multiply through the expressions and assignments built on them.
            Domain::Long if self.profile.knows(55) => format!("substr({}, -8)", field.sql),
            Domain::Long => format!("nullif(substr({}, -8), x'')", field.sql),
            _ => field.sql,
        }
    }

    fn arithmetic(&mut self, scope: &[Field], depth: usize) -> String {
        let forms = [
            "($ + $)", "($ - $)", "($ + #)", "($ * #)", "($ % #)", "($ || #)", "(- $)", "($ & #)",
            "($ | #)", "($ >> #)", "(~ $)",
        ];
        let form = if self.profile.prints_reals_alike() && self.choices.percent(12) {
            self.choices.one_of(&["($ / $)", "($ * $)", "($ << #)"])
        } else {
            self.choices.one_of(&forms)
        };
        self.fill(form, scope, depth)
    }

    fn call(&mut self, functions: &[(u32, &str)], scope: &[Field], depth: usize) -> String {
        let known = functions.iter().filter(|(release, _)| self.profile.knows(*release));
        let (_, template) = self.choices.any_of(known).unwrap_or(&functions[0]);
        self.fill(template, scope, depth)
    }

    fn fill(&mut self, template: &str, scope: &[Field], depth: usize) -> String {
        let mut text = String::new();
        for symbol in template.chars() {
            match symbol {
                '$' => text += &self.expression(scope, depth),
                '#' => text += &self.choices.between(1, 7).to_string(),
                '@' => text += &self.fill("1700000000 + $ % 1000 * 90001", scope, 0),
                other => text.push(other),
            }
        }
        text
    }

    /// A condition. Most are of the forms that an index can serve.
    pub fn predicate(&mut self, scope: &[Field], depth: usize) -> String {
        let Field { sql: field, column } = self.choices.one_of(scope);
        let compound = if depth > 0 { 5 } else { 0 };
        let subquery =
            if self.subqueries_left > 0 { self.profile.share(Feature::Subquery, 4) } else { 0 };
        let forms = [
            (12, 0),
            (3, 1),
            (3, 2),
            (2, 3),
            (2, 4),
            (2, 5),
            (1, 6),
            (compound + compound * self.profile.lookalike_percent / 15, 7),
            (compound, 8),
            (compound / 4, 9),
            (compound, 10),
            (subquery, 11),
        ];
        let comparison = self.choices.one_of(COMPARISONS);
        let not = self.maybe(15, "NOT ");
        match self.choices.weighted(&forms) {
            0 if self.wants(Feature::Collation, 15) => {
                format!(
                    "{field} COLLATE {} {comparison} {}",
                    self.collation_name(),
                    self.operand_for(&column)
                )
            }
            0 if self.choices.percent(15) => {
                format!("{} {comparison} {field}", self.operand_for(&column))
            }
            0 => format!("{field} {comparison} {}", self.operand_for(&column)),
            1 => format!(
                "{field} {not}BETWEEN {} AND {}",
                self.operand_for(&column),
                self.operand_for(&column)
            ),
            2 => format!(
                "{field} {not}IN ({}{})",
                self.list(1, 5, |author| author.operand_for(&column)),
                self.maybe(10, ", NULL")
            ),
            3 if self.choices.percent(40) => {
                let forms =
                    ["$", "NOT $", "$ IS TRUE", "$ IS NOT TRUE", "$ IS FALSE", "$ IS NOT FALSE"];
                self.choices.one_of(&forms).replace('$', &field)
            }
            3 => format!("{field} IS {}NULL", self.maybe(60, "NOT ")),
            4 => format!("{field} % {} = {}", self.choices.between(2, 4), self.choices.below(2)),
            5 => format!("{field} {comparison} {}", self.choices.one_of(scope).sql),
            6 => {
                let pattern = self.choices.one_of(&[
                    "LIKE 'a%'",
                    "LIKE '%X_'",
                    "LIKE 'bx%'",
                    "GLOB 'c*'",
                    "GLOB '[a-c]x*'",
                ]);
                // Whether a blob can match a pattern is a build option of SQLite's.
                format!("CAST({field} AS TEXT) {not}{pattern}")
            }
            7 => self.two_conditions(scope, depth - 1).join(" AND "),
            8 => format!("({})", self.two_conditions(scope, depth - 1).join(" OR ")),
            9 => format!("NOT ({})", self.predicate(scope, depth - 1)),
            10 if self.choices.percent(20) => {
                let other = self.choices.one_of(scope);
                let operands =
                    format!("{}, {}", self.operand_for(&column), self.operand_for(&other.column));
                format!("({field}, {}) {comparison} ({operands})", other.sql)
            }
            10 => format!(
                "{} {comparison} {}",
                self.expression(scope, depth),
                self.expression(scope, depth - 1)
            ),
            _ => self.subquery_test(scope),
        }
    }

    /// Planners reason from one condition to another about the same column, so many pairs share theirs.
    fn two_conditions(&mut self, scope: &[Field], depth: usize) -> [String; 2] {
        if self.choices.percent(50 - self.profile.lookalike_percent / 3) {
            return [(); 2].map(|()| self.predicate(scope, depth));
        }
        let pair = [(); 2].map(|()| self.choices.one_of(scope));
        let fixed = self.choices.one_of(&pair);
        let mut conditions = vec![
            format!("{} = {}", fixed.sql, self.operand_for(&fixed.column)),
            format!("{} = {}", pair[0].sql, pair[1].sql),
            if self.choices.percent(10 + self.profile.lookalike_percent) {
                self.choices.one_of(DISTINCTIONS).replace('$', &fixed.sql)
            } else {
                self.predicate(&pair, depth)
            },
        ];
        [3, 2].map(|left| conditions.swap_remove(self.choices.below(left)))
    }

    pub fn collation_name(&mut self) -> &'static str {
        self.choices.one_of(&["NOCASE", "RTRIM", "BINARY"])
    }

    /// An expression whose values are equal only if they are the same, so that it doesn't matter
    /// which of several equal ones an engine keeps. All its values are integers, or else all are text.
    pub fn exact_term(&mut self, scope: &[Field], as_text: bool) -> String {
        let field = self.choices.one_of(scope);
        let is_plain =
            !self.profile.has(Feature::MixedTypes) && field.column.collation == Collation::Binary;
        match (field.column.domain, as_text) {
            (Domain::Integer | Domain::Reference, false) | (Domain::Text, true) if is_plain => {
                field.sql
            }
            (_, true) if self.profile.knows(39) => format!("quote({})", self.expression(scope, 1)),
            // In older releases, quote() leaves a number a number.
            (_, true) => format!("(quote({}) || '')", self.expression(scope, 1)),
            (_, false) => format!("CAST({} AS INTEGER)", self.expression(scope, 1)),
        }
    }

    /// An aggregate whose value doesn't depend on the order of its rows.
    pub fn aggregate(&mut self, scope: &[Field]) -> String {
        let (field, as_text) = (self.choices.one_of(scope).sql, self.choices.percent(30));
        let distinct = self.maybe(20, "DISTINCT ");
        let call = match self.choices.below(9) {
            0 | 1 => "count(*)".to_owned(),
            2 => format!("count({distinct}{field})"),
            3 => format!("sum({distinct}CAST({field} AS INTEGER) % 1000)"),
            4 => format!("total(length({field}))"),
            5 if self.profile.prints_reals_alike() => format!("avg({distinct}{field} % 100)"),
            6 if self.profile.knows(44) && self.profile.allows(Feature::OrderedAggregate) => {
                format!("group_concat(hex(substr({field}, 1, 2)), '/' ORDER BY hex({field}))")
            }
            _ => format!(
                "{}({})",
                self.choices.one_of(&["min", "max"]),
                self.exact_term(scope, as_text)
            ),
        };
        if self.choices.percent(8) {
            format!("{call} FILTER (WHERE {field} IS NOT {})", self.choices.below(4))
        } else {
            call
        }
    }
}
