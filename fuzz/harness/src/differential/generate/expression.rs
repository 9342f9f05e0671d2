//! Expressions. `depth` is how many more operators may stand inside one another.

use super::Generator;

const COMPARISONS: &str = "=;=;=;<;<=;>;>=;<>;IS;IS NOT;==;IS DISTINCT FROM;IS NOT DISTINCT FROM";
const OPERATORS: &str = "+;-;*;/;%;||;&;|;<<;>>";
pub(super) const COLLATIONS: &str = "NOCASE;RTRIM;BINARY";
pub(super) const TYPES: &str = "INT;TEXT;REAL;NUMERIC;BLOB;INTEGER;VARCHAR(9);FLOATING POINT;DATE";

impl Generator<'_> {
    pub(super) fn expression(&mut self, depth: usize) -> String {
        let Some(inner) = depth.checked_sub(1) else { return self.leaf() };
        match self.below(12) {
            0..5 => self.leaf(),
            5..8 => self.operation(inner),
            8 | 9 => self.call(inner),
            10 => self.condition(inner),
            _ if self.subqueries_left > 0 => self.scalar_subquery(),
            _ => self.leaf(),
        }
    }

    fn leaf(&mut self) -> String {
        if self.one_in(3) { self.literal() } else { self.column() }
    }

    /// A value of the current row or group, if there is one.
    pub(super) fn column(&mut self) -> String {
        let is_outer = self.one_in(4) || self.scope.own.is_empty();
        let options = match self.scope.group.clone() {
            _ if is_outer && !self.scope.outer.is_empty() => self.scope.outer.clone(),
            Some(keys) if self.one_in(3) => keys.iter().map(|it| format!("plain({it})")).collect(),
            Some(_) => return self.aggregate(),
            None => self.scope.own.clone(),
        };
        if options.is_empty() { self.literal() } else { self.pick(&options) }
    }

    /// Now and then it has no parentheses, which leaves the grouping to precedence.
    fn operand(&mut self, depth: usize) -> String {
        let operand = self.expression(depth);
        if !operand.contains(' ') || self.one_in(6) { operand } else { format!("({operand})") }
    }

    pub(super) fn operation(&mut self, depth: usize) -> String {
        let first = self.operand(depth);
        match self.below(10) {
            0..3 => format!("{first} {} {}", self.word(OPERATORS), self.operand(depth)),
            3 => format!("{} {first}", self.word("+;-;~;NOT")),
            4 | 5 => format!("CAST({first} AS {})", self.word(TYPES)),
            6 => format!("{first} COLLATE {}", self.word(COLLATIONS)),
            7 => format!("{first} {} {}", self.word(COMPARISONS), self.operand(depth)),
            8 => {
                format!("CASE WHEN {} THEN {first}{} END", self.condition(depth), self.otherwise())
            }
            _ => {
                let (candidate, result) = (self.operand(depth), self.expression(depth));
                format!("CASE {first} WHEN {candidate} THEN {result}{} END", self.otherwise())
            }
        }
    }

    fn otherwise(&mut self) -> String {
        self.maybe(2, |generator| format!(" ELSE {}", generator.leaf()))
    }

    /// Mostly of the forms that a planner looks for.
    pub(super) fn condition(&mut self, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        let not = self.word(";;NOT ");
        let form = self.below(20);
        if (6..10).contains(&form) && depth > 0 {
            let (left, right) = (self.condition(inner), self.condition(inner));
            return format!("{not}({left} {} {right})", self.word("AND;OR"));
        }
        let subject = if self.one_in(3) { self.operand(depth) } else { self.column() };
        let has_subquery = self.subqueries_left > 0;
        match form {
            10 => format!(
                "{subject} {not}BETWEEN {} AND {}",
                self.operand(inner),
                self.operand(inner)
            ),
            11 | 12 => {
                let count = self.pick(&[2, 1, 3, 5, 0]);
                format!("{subject} {not}IN ({})", self.list(count, |it| it.expression(inner)))
            }
            13 => {
                format!("{subject} {}", self.word("IS NULL;NOT NULL;IS TRUE;IS NOT FALSE;IS FALSE"))
            }
            14 => {
                let pattern = if self.one_in(3) { self.operand(inner) } else { self.pattern() };
                match self.below(3) {
                    0 => format!("{subject} {not}LIKE {pattern}"),
                    1 => format!("{subject} {not}GLOB {pattern}"),
                    _ => format!(
                        "{subject} {not}LIKE {pattern} ESCAPE {}",
                        self.word("'\\';'a';'%'")
                    ),
                }
            }
            15 => format!("({})", self.row_condition(&subject, not, inner)),
            16 if has_subquery => format!("{subject} {not}IN ({})", self.subquery(1)),
            17 if has_subquery => format!("{not}EXISTS ({})", self.subquery(1)),
            18 => format!("{not}{subject}"),
            19 => format!("{} {} {subject}", self.operand(inner), self.word(COMPARISONS)),
            _ => format!("{subject} {} {}", self.word(COMPARISONS), self.operand(inner)),
        }
    }

    fn row_condition(&mut self, first: &str, not: &str, depth: usize) -> String {
        let subject = format!("({first}, {})", self.expression(depth));
        let row =
            |generator: &mut Self| format!("({})", generator.list(2, |it| it.expression(depth)));
        match self.below(5) {
            2 => format!("{subject} {not}BETWEEN {} AND {}", row(self), row(self)),
            3 => {
                // The list is a compound query. Which row gives it affinities is open, so none has any.
                let term = |generator: &mut Self| format!("+({})", generator.expression(depth));
                let rows = self.within(self.inner_scope(Vec::new()), |generator| {
                    generator.some(3, |generator| format!("({})", generator.list(2, term)))
                });
                format!("{subject} {not}IN ({rows})")
            }
            4 if self.subqueries_left > 0 => format!("{subject} {not}IN ({})", self.subquery(2)),
            _ => format!("{subject} {} {}", self.word(COMPARISONS), row(self)),
        }
    }
}
