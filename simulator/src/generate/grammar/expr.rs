//! Expressions that give a value.

use super::query::{Shape, Usage};
use super::{Grammar, Place, when};
use crate::feature::Feature;
use crate::generate::schema::{Domain, Field};
use crate::generate::tree::{Expr, Name};
use crate::sql::HARNESS_COLLATION;

impl Grammar<'_> {
    pub(super) fn expr(&mut self) -> Expr {
        self.term().expr
    }

    /// An operand of an expression.
    pub(super) fn part(&mut self) -> Expr {
        self.nested(Self::expr)
    }

    /// Any expression, with a guess at its values.
    pub(super) fn term(&mut self) -> Field {
        if self.depth == 0 || !self.chance("computed term", 50) {
            return self.leaf();
        }
        let term = self.computed();
        self.note_term(&term);
        term
    }

    pub(super) fn leaf(&mut self) -> Field {
        if self.chance("constant leaf", 22) {
            return self.constant_field();
        }
        let field = self.field();
        if field.column.domain != Domain::Long {
            return field;
        }
        // Long values would multiply through the expressions and assignments built on them.
        let mut end = Expr::call("substr", [field.expr, Expr::integer(-8)]);
        if !self.profile.is_current() {
            end = Expr::call("nullif", [end, Expr::word("x''")]);
        }
        Field::computed(end, Domain::Text)
    }

    /// An expression that is more than a leaf.
    pub(super) fn computed(&mut self) -> Field {
        let takes_windows = self.levels.last().is_some_and(|level| level.takes_windows);
        self.rule(
            "expression",
            &[
                (10, Self::arithmetic),
                (2, Self::concatenation),
                (3, Self::signed),
                (8, Self::disguised_term),
                (9, |it| Field::computed(it.nested(Self::condition), Domain::Integer)),
                (4, Self::case),
                (self.share(Feature::Function, 7), Self::choice_call),
                (self.share(Feature::Function, 9), Self::core_call),
                (self.if_current(self.share(Feature::Math, 1)), Self::math_call),
                (self.share(Feature::Date, 1), Self::date_call),
                (self.share(Feature::Json, 3), Self::json_call),
                (self.subquery_weight(9), Self::scalar_subquery),
                (when(takes_windows, 12), Self::window_call),
                (
                    when(self.place == Place::Statement, self.share(Feature::Function, 1)),
                    Self::state_call,
                ),
            ],
        )
    }

    /// Mostly an expression of this domain.
    pub(super) fn typed(&mut self, domain: Domain) -> Expr {
        let strays = if matches!(domain, Domain::Json | Domain::Time) { 3 } else { 30 };
        if domain == Domain::Any || self.choices.percent(strays) {
            return self.expr();
        }
        if self.depth > 0 && self.chance("computed argument", 30) {
            return self.giving(domain);
        }
        let field = self.choices.percent(60).then(|| self.field_in(domain)).flatten();
        field.map_or_else(|| self.constant(domain), |field| field.expr)
    }

    pub(super) fn subquery_weight(&self, usual: usize) -> usize {
        when(self.queries_left > 0, self.share(Feature::Subquery, usual))
    }

    pub(super) fn arithmetic(&mut self) -> Field {
        // Products and quotients soon have more digits than all releases print alike.
        let operators = [
            (10, "+"),
            (6, "-"),
            (self.if_current(4), "*"),
            (self.if_current(3), "/"),
            (3, "%"),
            (1, "&"),
            (1, "|"),
            (self.if_current(1), "<<"),
            (1, ">>"),
        ];
        let (left, operator) = (self.part(), self.pick("arithmetic", &operators));
        let right = if self.choices.percent(40) { self.small() } else { self.part() };
        Field::computed(left.with(operator, right), Domain::Integer)
    }

    fn concatenation(&mut self) -> Field {
        let left = self.nested(Self::term);
        let right = if self.choices.percent(35) { Expr::text("") } else { self.part() };
        Field::computed(left.expr.with("||", right), Domain::Text)
    }

    fn signed(&mut self) -> Field {
        let operator = self.pick("sign", &[(3, "-"), (1, "~")]);
        Field::computed(self.part().after(operator), Domain::Integer)
    }

    fn disguised_term(&mut self) -> Field {
        let Field { expr, column } = self.nested(Self::term);
        Field::computed(self.disguised(expr), column.domain)
    }

    fn case(&mut self) -> Field {
        let operand = self.choices.percent(35).then(|| Box::new(self.part()));
        let count = self.few("arms of CASE", 3);
        let arms = self.repeat(count, |it| {
            [if operand.is_some() { it.part() } else { it.nested(Self::condition) }, it.part()]
        });
        let otherwise = self.choices.percent(70).then(|| Box::new(self.part()));
        Field::computed(Expr::Case { operand, arms, otherwise }, Domain::Any)
    }

    pub(super) fn scalar_subquery(&mut self) -> Field {
        let (query, table) = self.subquery(Shape::of(Usage::Value, 1));
        Field::computed(Expr::subquery(query), table.columns[0].domain)
    }

    pub(super) fn collation(&mut self) -> Name {
        let registered = when(
            self.profile.capabilities.registers_collations(),
            self.share(Feature::RegisteredCollation, 6),
        );
        self.pick(
            "collation",
            &[(5, "NOCASE"), (3, "RTRIM"), (3, "BINARY"), (registered, HARNESS_COLLATION.0)],
        )
    }

    pub(super) fn cast_type(&mut self) -> Name {
        self.pick("cast", &[(4, "INTEGER"), (4, "TEXT"), (3, "REAL"), (3, "NUMERIC"), (2, "BLOB")])
    }

    /// The expression, cut short if storing it again and again could make it grow without end.
    pub(super) fn bounded(&mut self, expr: Expr) -> Expr {
        const GROWING: [&str; 9] = [
            "concat",
            "hex",
            "quote",
            "replace",
            "printf",
            "format",
            "group_concat",
            "string_agg",
            "unistr_quote",
        ];
        let repeats = self.place == Place::Trigger;
        let grows = |part: &Expr| match part {
            Expr::Binary(left, "||", right) => {
                repeats || ![left, right].iter().any(|it| matches!(***it, Expr::Value(_)))
            }
            Expr::Call(call) => {
                GROWING.iter().any(|name| call.name.starts_with(name))
                    || repeats && call.name.starts_with("json")
            }
            Expr::Subquery(_) => repeats,
            _ => false,
        };
        if expr.has(grows) { self.cut_short(expr) } else { expr }
    }

    pub(super) fn cut_short(&mut self, expr: Expr) -> Expr {
        Expr::call("substr", [expr.cast("TEXT"), Expr::integer(1), Expr::integer(20)])
    }
}
