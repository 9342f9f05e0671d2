//! ORDER BY and LIMIT.

use super::Grammar;
use super::scope::Relation;
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Field, IndexTerm};
use crate::generate::tree::{Expr, Limit, Ordering, ResultColumn};
use crate::value::Value;

impl Grammar<'_> {
    fn direction(&mut self, is_descending: bool) -> &'static str {
        let forms = match is_descending {
            false => [(20, ""), (1, " ASC"), (3, " NULLS LAST"), (1, " NULLS FIRST")],
            true => [(20, " DESC"), (0, ""), (3, " DESC NULLS FIRST"), (1, " DESC NULLS LAST")],
        };
        self.pick("place of NULLs", &forms)
    }

    pub(super) fn ordering(&mut self, mut expr: Expr) -> Ordering {
        if self.wants(Feature::Collation, 8) {
            expr = expr.collate(self.collation());
        }
        let is_descending = self.choices.percent(35);
        Ordering(expr, self.direction(is_descending))
    }

    /// Terms to sort the innermost query's rows by: often those of an index, or of its groups.
    pub(super) fn orderings(&mut self) -> Vec<Ordering> {
        if self.is_grouped()
            || self.relations().is_empty()
            || !self.follows_index("order of an index", 30)
        {
            let count = self.few("terms of ORDER BY", 3);
            return self.repeat(count, |it| {
                let expr = it.sort_key();
                it.ordering(expr)
            });
        }
        if self.relations().len() > 1 && self.level().is_indexed {
            let (fields, is_descending) = (self.ordered_fields(), self.choices.percent(35));
            let ordering =
                |it: Field| Ordering(no_position(it.expr), self.direction(is_descending));
            return fields.into_iter().map(ordering).collect();
        }
        let (mut terms, is_backwards) = (self.any_index().terms, self.choices.percent(35));
        if self.choices.percent(25) {
            terms.extend(self.any_index().terms);
        }
        let first = usize::from(terms.len() > 1 && self.choices.percent(25));
        let count = self.choices.between(1, terms.len());
        let ordering = |IndexTerm { field, is_descending, .. }| {
            let is_descending = is_descending ^ is_backwards ^ self.choices.percent(12);
            Ordering(no_position(field.expr), self.direction(is_descending))
        };
        terms.into_iter().skip(first).take(count).map(ordering).collect()
    }

    /// A term for ORDER BY or GROUP BY.
    pub(super) fn sort_key(&mut self) -> Expr {
        no_position(self.subject().expr)
    }

    /// Terms that leave no ties among the innermost query's rows, but between equal ones.
    pub(super) fn tie_breakers(&mut self) -> Vec<Ordering> {
        let level = self.level();
        let fields = match &level.groups {
            Some(groups) => groups.clone(),
            None => level.relations.iter().flat_map(Relation::identity).collect(),
        };
        let direction = if self.choices.percent(25) { " DESC" } else { "" };
        fields.into_iter().map(|it| Ordering(no_position(self.local(it.expr)), direction)).collect()
    }

    /// Some of a result's columns, by their numbers or their aliases.
    pub(super) fn by_position(&mut self, columns: &[ResultColumn]) -> Vec<Ordering> {
        let count = self.few("positions in ORDER BY", columns.len());
        let places = self.choices.some_of(0..columns.len(), count);
        let ordering = |place: usize| {
            let alias = columns[place].1.filter(|_| self.choices.percent(50));
            self.ordering(alias.map_or(Expr::integer(place + 1), Expr::word))
        };
        places.into_iter().map(ordering).collect()
    }

    /// All of a result's columns, which leaves ties only between rows that look the same.
    pub(super) fn by_all(&mut self, width: usize) -> Vec<Ordering> {
        let is_collated = self.profile.has(Feature::Collation);
        let exact = |it: Expr| if is_collated { it.collate("BINARY") } else { it };
        (1..=width).map(|place| Ordering(exact(Expr::integer(place)), "")).collect()
    }

    pub(super) fn limit(&mut self) -> Limit {
        let count =
            self.pick("limit", &[(8, 1), (6, 2), (3, 3), (2, 5), (2, 0), (3, -1), (2, 100)]);
        let offset = self.chance("OFFSET", 35).then(|| {
            let offset = self.choices.weighted(&[(6, 1), (2, 2), (2, 0), (1, 5), (1, -1)]);
            (self.choices.weighted(&[(9, "OFFSET"), (1, ",")]), self.limit_term(offset))
        });
        Limit(self.limit_term(count), offset)
    }

    /// The number, perhaps in a form whose value a planner can't know.
    fn limit_term(&mut self, number: i64) -> Expr {
        let column = Column { is_typed: true, ..Column::plain("", Domain::Reference) };
        let literal = Expr::integer(number);
        match self.chance("computed limit", 8) {
            true if self.params.is_some() => self.spell(Value::Integer(number), &column),
            true => self
                .choices
                .one_of(&[literal.with("+", Expr::integer(0)), Expr::text(number.to_string())]),
            false => literal,
        }
    }
}

/// An integer by itself would stand for a column of the result.
pub(super) fn no_position(expr: Expr) -> Expr {
    fn is_literal(expr: &Expr) -> bool {
        match expr {
            Expr::Prefix(_, inner) => is_literal(inner),
            other => matches!(other, Expr::Value(_)) || is_number(other),
        }
    }
    fn is_number(expr: &Expr) -> bool {
        match expr {
            Expr::Value(value) => value.as_integer().is_some(),
            Expr::Word(word) => word.starts_with('0'),
            Expr::Prefix(_, inner) | Expr::Collate(inner, _) => is_number(inner),
            // Beside a window, SQLite takes even these for the number that they pass on.
            Expr::Call(call) if call.name.contains("likel") => is_number(&call.arguments[0]),
            // The parser folds some of these to 0 or 1.
            Expr::Postfix(inner, _) => is_literal(inner),
            Expr::Binary(_, operator, _) => *operator == "AND",
            _ => false,
        }
    }
    if is_number(&expr) { expr.with("+", Expr::integer(0)) } else { expr }
}
