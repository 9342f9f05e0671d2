//! Conditions. Most are of the forms that a planner takes apart.

use std::rc::Rc;

use super::query::{Shape, Usage, drop_affinity};
use super::{Grammar, Place, Rule, when};
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Field};
use crate::generate::tree::{Expr, Operator, Query, Set};

impl Grammar<'_> {
    /// The condition of a WHERE, this many times in a hundred.
    pub(super) fn filter(&mut self, percent: usize) -> Option<Expr> {
        if !self.choices.percent(percent) {
            return None;
        }
        let link = self.chance("correlation", 65).then(|| self.correlation()).flatten();
        let count = self.pick("conditions", &[(self.terse(40, 24), 1), (6, 2), (1, 3)])
            - usize::from(link.is_some());
        let mut conditions = self.repeat(count, Self::condition);
        if let Some(first) =
            conditions.first_mut().filter(|_| !self.is_grouped() && self.follows_index("lookup", 0))
        {
            let forms: [(usize, Rule<_>); 4] = [
                (12, Self::lookup),
                (3, Self::lookups),
                (self.share(Feature::RowValue, 3), Self::row_comparison),
                (3, |it| it.any_index().filter.unwrap_or(Expr::integer(1))),
            ];
            *first = self.rule("condition on an index", &forms);
        }
        if let Some(link) = link {
            conditions.insert(self.choices.below(count + 1), link);
        }
        Expr::all(conditions)
    }

    /// Ties a subquery's rows to the row of the query around it.
    fn correlation(&mut self) -> Option<Expr> {
        let (outer, relation) =
            (self.outer_field()?, self.choices.any_of(self.relations().to_vec())?);
        let own = self.field_like(&relation, &outer.column);
        Some(self.link(self.local(own.expr), outer.expr))
    }

    /// Mostly an equality, with its sides in either order.
    pub(super) fn link(&mut self, one: Expr, other: Expr) -> Expr {
        let operator = if self.chance("equality", 70) { "=" } else { self.comparison_operator() };
        let one = if self.chance("disguised link", 8) { self.disguised(one) } else { one };
        if self.choices.percent(50) { one.with(operator, other) } else { other.with(operator, one) }
    }

    pub(super) fn condition(&mut self) -> Expr {
        let nests = |weight| when(self.depth > 0, weight);
        let has_rows = !self.is_grouped() && !self.relations().is_empty();
        let condition = self.rule(
            "condition",
            &[
                (self.terse(50, 30), Self::comparison),
                (self.terse(22, 11), Self::null_test),
                (when(has_rows && self.level_has_gaps(), 14), Self::gap_test),
                (3, Self::truth_test),
                (4, Self::between),
                (7, Self::in_list),
                (3, Self::pattern_match),
                (4, Self::bare_condition),
                (3, Self::constant_condition),
                (nests(self.share(Feature::Function, 1)) + nests(1), Self::guarded_condition),
                (nests(4), |it| it.pair("AND")),
                (nests(9), |it| it.pair("OR")),
                (nests(4), |it| it.nested(Self::condition).after("NOT ")),
                (nests(self.share(Feature::Function, 1)), |it| {
                    let inner = it.nested(Self::condition);
                    it.hinted(inner)
                }),
                (7, Self::equality_chain),
                (when(has_rows, self.share(Feature::Lookup, 5)), Self::lookups),
                (when(has_rows, 6), Self::same_operands),
                (self.share(Feature::RowValue, 5), Self::row_comparison),
                (self.subquery_weight(7), Self::exists),
                (self.subquery_weight(10), Self::in_query),
                (when(has_rows, 7), Self::known_condition),
                (when(has_rows, self.share(Feature::Lookup, 12)), Self::lookup),
            ],
        );
        self.note_condition(&condition);
        condition
    }

    pub(super) fn comparison_operator(&mut self) -> Operator {
        let spelled_out = self.since(39, 1);
        let operators = [
            (30, "="),
            (9, "<"),
            (9, "<="),
            (9, ">"),
            (9, ">="),
            (9, "<>"),
            (12, "IS"),
            (8, "IS NOT"),
            (1, "=="),
            (1, "!="),
            (spelled_out, "IS DISTINCT FROM"),
            (spelled_out, "IS NOT DISTINCT FROM"),
        ];
        self.pick("comparison", &operators)
    }

    pub(super) fn test_operator(&mut self) -> Operator {
        let tests =
            [(8, "IS NULL"), (8, "IS NOT NULL"), (2, "ISNULL"), (2, "NOTNULL"), (1, "NOT NULL")];
        self.pick("null test", &tests)
    }

    /// What a condition is about: mostly a column, or a term from the pool.
    pub(super) fn subject(&mut self) -> Field {
        if self.chance("computed subject", 25) {
            return self.term();
        }
        let Field { expr, column } = self.field();
        let expr = if self.chance("disguised subject", 8) { self.disguised(expr) } else { expr };
        Field { expr, column }
    }

    /// What a term is compared with.
    pub(super) fn counterpart(&mut self, column: &Column) -> Expr {
        let expr = match self.choices.below(100) {
            0..60 => self.operand_for(column),
            60..85 => {
                let (one, other) = (self.field(), self.field());
                if one.column.domain == column.domain { one.expr } else { other.expr }
            }
            _ => return self.part(),
        };
        if self.chance("disguised counterpart", 8) { self.disguised(expr) } else { expr }
    }

    fn comparison(&mut self) -> Expr {
        let (subject, operator) = (self.subject(), self.comparison_operator());
        let other = self.other_than(
            |it: &Expr| it.is_column(&subject.expr),
            |it| it.counterpart(&subject.column),
        );
        match self.choices.percent(20) {
            true => other.with(operator, subject.expr),
            false => subject.expr.with(operator, other),
        }
    }

    fn null_test(&mut self) -> Expr {
        Expr::Postfix(Box::new(self.subject().expr), self.test_operator())
    }

    fn level_has_gaps(&self) -> bool {
        self.levels.last().is_some_and(|level| level.has_outer_join)
    }

    /// A test of a term that the joins have used, which a row of NULLs may pass.
    fn gap_test(&mut self) -> Expr {
        let known = self.level().terms.clone();
        let known = self.choices.any_of(known).filter(|_| self.choices.percent(70));
        let Field { expr, column } = known.unwrap_or_else(|| self.field());
        let (expr, other) = (self.local(expr), self.operand_for(&column));
        let null_test = Expr::Postfix(Box::new(expr.clone()), "IS NULL");
        match self.choices.below(8) {
            0 => expr.with("IS NOT", other),
            1 => Expr::Postfix(
                Box::new(expr.with("=", other)),
                self.choices.one_of(&["IS NOT TRUE", "IS NOT FALSE", "IS NULL"]),
            ),
            2 => null_test.with("OR", expr.with(self.comparison_operator(), other)),
            _ => null_test,
        }
    }

    /// One condition that chooses whether another counts.
    fn guarded_condition(&mut self) -> Expr {
        let [guard, then] = [(); 2].map(|()| self.nested(Self::condition));
        let otherwise = self.choices.percent(60).then(|| self.constant_condition());
        let is_call =
            self.profile.has(Feature::Function) && (otherwise.is_some() || self.profile.knows(48));
        if is_call && self.choices.percent(50) {
            return Expr::call("iif", Vec::from_iter([guard, then].into_iter().chain(otherwise)));
        }
        Expr::Case { operand: None, arms: vec![[guard, then]], otherwise: otherwise.map(Box::new) }
    }

    fn truth_test(&mut self) -> Expr {
        let is_nested = self.depth > 0 && self.choices.percent(60);
        let tested = if is_nested { self.nested(Self::condition) } else { self.subject().expr };
        let tests =
            ["IS TRUE", "IS FALSE", "IS NOT TRUE", "IS NOT FALSE", "IS NULL", "IS NOT NULL"];
        Expr::Postfix(Box::new(tested), self.any("truth test", &tests))
    }

    pub(super) fn negated(&mut self, forms: [Operator; 2]) -> Operator {
        forms[usize::from(self.chance(forms[1], 22))]
    }

    fn between(&mut self) -> Expr {
        let Field { expr, column } = self.subject();
        let parts = [expr, self.counterpart(&column), self.counterpart(&column)];
        Expr::Ternary(Box::new(parts), [self.negated(["BETWEEN", "NOT BETWEEN"]), "AND"])
    }

    fn in_list(&mut self) -> Expr {
        let subject = self.subject();
        let operator = self.negated(["IN", "NOT IN"]);
        self.member_of(subject, operator)
    }

    pub(super) fn member_of(&mut self, subject: Field, operator: Operator) -> Expr {
        let count = self.pick("length of IN", &[(6, 2), (5, 3), (4, 1), (2, 5), (2, 0), (1, 12)]);
        let is_constant = self.choices.percent(65);
        let members = self.repeat(count, |it| match is_constant {
            true => it.operand_for(&subject.column),
            false => it.counterpart(&subject.column),
        });
        Expr::In(Box::new(subject.expr), operator, Set::List(members))
    }

    fn bare_condition(&mut self) -> Expr {
        self.subject().expr
    }

    pub(super) fn constant_condition(&mut self) -> Expr {
        let one_is = |other| Expr::integer(1).with("=", Expr::integer(other));
        let forms = [Expr::integer(0), Expr::integer(1), Expr::NULL, one_is(0), one_is(1)];
        let words = [Expr::word("TRUE"), Expr::word("FALSE")];
        self.choices.one_of(&[&forms[..], &words].concat())
    }

    fn pair(&mut self, operator: Operator) -> Expr {
        let mut first = self.nested(Self::condition);
        if operator == "OR" && self.chance("AND within OR", 20) {
            first = first.with("AND", self.nested(Self::condition));
        }
        let count = self.pick("further operands", &[(5, 1), (1, 2)]);
        (0..count).fold(first.clone(), |all, _| {
            let next =
                match self.pick("next operand", &[(5, None), (2, Some(true)), (2, Some(false))]) {
                    None => self.nested(Self::condition),
                    Some(true) => self.variant_of(first.clone()),
                    Some(false) => self.recompared(first.clone()),
                };
            // A planner takes an OR of ANDs apart too.
            let extra = (operator == "OR" && self.chance("AND within OR", 20))
                .then(|| self.nested(Self::condition));
            let next = extra.into_iter().fold(next, |next, extra| next.with("AND", extra));
            all.with(operator, next)
        })
    }

    fn same_operands(&mut self) -> Expr {
        let known = self.level().conditions.clone();
        match self
            .choices
            .any_of(known)
            .filter(|_| self.choices.percent(60))
            .map(|it| self.local(it))
        {
            Some(condition) => self.recompared(condition),
            None => self.pair_of_comparisons(),
        }
    }

    fn pair_of_comparisons(&mut self) -> Expr {
        let first = match self.choices.percent(50) {
            true => self.comparison(),
            false => {
                let (one, other) = self.two_fields();
                one.expr.with(self.comparison_operator(), other.expr)
            }
        };
        let pair = [first.clone(), self.recompared(first)];
        let has_more = self.chance("AND within OR", 35);
        let [first, second] = pair.map(|it| match has_more {
            true => it.with("AND", self.at_depth(0, Self::null_test)),
            false => it,
        });
        first.with(self.choices.one_of(&["OR", "OR", "AND"]), second)
    }

    fn two_fields(&mut self) -> (Field, Field) {
        let first = self.field();
        let second = self.other_than(|it: &Field| it.expr.is_column(&first.expr), Self::field);
        (first, second)
    }

    /// Another comparison of the two operands that one in this condition has.
    fn recompared(&mut self, mut condition: Expr) -> Expr {
        let mut pairs = Vec::new();
        condition.visit(&mut |part| match part {
            Expr::Binary(left, operator, right) if !matches!(*operator, "AND" | "OR") => {
                pairs.push([*left.clone(), *right.clone()])
            }
            Expr::Ternary(parts, [_, "AND"]) => {
                pairs.extend([1, 2].map(|bound| [parts[0].clone(), parts[bound].clone()]))
            }
            _ => {}
        });
        pairs.retain(|pair| !pair.iter().any(|it| matches!(it, Expr::Row(_))));
        let Some(mut pair) = self.choices.any_of(pairs) else { return self.comparison() };
        pair.rotate_left(self.choices.below(2));
        let [left, right] = pair;
        if !self.choices.percent(25) {
            return left.with(self.comparison_operator(), right);
        }
        let mut parts = [left, right, self.constant_field().expr];
        parts[1..].rotate_left(self.choices.below(2));
        Expr::Ternary(Box::new(parts), ["BETWEEN", "AND"])
    }

    /// `a = b AND b = 1`: a planner may put one for another only if all compare alike.
    fn equality_chain(&mut self) -> Expr {
        let (first, second) = self.two_fields();
        let fixed = self.operand_for(&second.column);
        let other = match self.choices.below(10) {
            0..4 => self.link(first.expr, second.expr.clone()),
            4..7 => self.telling_apart(second.clone(), fixed.clone()),
            _ => {
                self.note_term(&second);
                self.at_depth(1, Self::comparison)
            }
        };
        let fixing = self.link(second.expr, fixed);
        if self.choices.percent(50) { other.with("AND", fixing) } else { fixing.with("AND", other) }
    }

    /// A condition that can differ between values that are equal.
    fn telling_apart(&mut self, Field { expr, column }: Field, fixed: Expr) -> Expr {
        let probe = self.choices.below(if self.profile.has(Feature::Function) { 5 } else { 3 });
        let seen = |value: Expr| match probe {
            0 => value.with("||", Expr::text("")),
            1 => value.cast("BLOB"),
            2 => value.collate("BINARY"),
            3 => Expr::call("typeof", [value]),
            _ => Expr::call("length", [value]),
        };
        let other = if self.choices.percent(70) { fixed } else { self.operand_for(&column) };
        seen(expr).with(self.choices.one_of(&["=", "<>"]), seen(other))
    }

    /// Terms for a row value, often the leading ones of an index.
    fn row_members(&mut self) -> Vec<Field> {
        let count = self.pick("width of a row value", &[(4, 2), (1, 3)]);
        let is_indexed = !self.is_grouped() && self.follows_index("row of an index", 50);
        let mut members = if is_indexed { self.index_fields() } else { Vec::new() };
        members.truncate(count);
        while members.len() < count {
            let is_repeated = |new: &Field| members.iter().any(|it| it.expr.is_column(&new.expr));
            let member = self.other_than(is_repeated, Self::subject);
            members.push(member);
        }
        if self.choices.percent(25) {
            members.swap(0, 1);
        }
        members
    }

    fn row_like(&mut self, members: &[Field]) -> Expr {
        if self.subquery_weight(1) > 0 && self.choices.percent(20) {
            return Expr::subquery(self.subquery(Shape::of(Usage::Value, members.len())).0);
        }
        Expr::Row(members.iter().map(|it| self.counterpart(&it.column)).collect())
    }

    fn row_comparison(&mut self) -> Expr {
        #[derive(Clone, Copy)]
        enum Form {
            Comparison,
            Between,
            List,
        }
        let members = self.row_members();
        let row = Expr::Row(members.iter().map(|it| it.expr.clone()).collect());
        // SQLite makes a subquery of such a list.
        let is_free =
            self.levels.last().is_none_or(|it| !it.takes_windows && !it.takes_outer_aggregates);
        let lists = when(
            self.place != Place::Definition && !self.is_grouped() && is_free,
            self.since(39, 2),
        );
        match self
            .pick("row value", &[(7, Form::Comparison), (1, Form::Between), (lists, Form::List)])
        {
            Form::Comparison => {
                let (other, operator) = (self.row_like(&members), self.comparison_operator());
                if self.choices.percent(20) {
                    other.with(operator, row)
                } else {
                    row.with(operator, other)
                }
            }
            Form::Between => {
                let parts = [row, self.row_like(&members), self.row_like(&members)];
                Expr::Ternary(Box::new(parts), [self.negated(["BETWEEN", "NOT BETWEEN"]), "AND"])
            }
            Form::List => {
                let count = self.few("rows in IN", 3);
                let rows = self.repeat(count, |it| {
                    let mut terms =
                        Vec::from_iter(members.iter().map(|member| it.counterpart(&member.column)));
                    // As in any VALUES, each column would take the affinity of one of the rows.
                    terms
                        .iter_mut()
                        .filter(|_| it.is_portable && count > 1)
                        .for_each(drop_affinity);
                    Expr::Row(terms)
                });
                Expr::In(Box::new(row), self.negated(["IN", "NOT IN"]), Set::List(rows))
            }
        }
    }

    fn exists(&mut self) -> Expr {
        let shape = Shape { usage: Usage::Existence, width: None };
        let exists = Expr::Exists(Rc::new(self.subquery(shape).0));
        if self.chance("NOT EXISTS", 25) { exists.after("NOT ") } else { exists }
    }

    pub(super) fn in_query(&mut self) -> Expr {
        let is_row = self.wants(Feature::RowValue, 35);
        let mut members = if is_row { self.row_members() } else { vec![self.subject()] };
        for member in &mut members {
            if self.choices.percent(20) {
                member.expr = if self.choices.percent(50) {
                    Expr::NULL
                } else {
                    self.operand_for(&member.column)
                };
            }
        }
        let operator = self.negated(["IN", "NOT IN"]);
        let first = self.in_rows(members, operator);
        let Expr::In(tested, _, set) = &first else { return first };
        if !self.chance("one set for two tests", 12) {
            return first;
        }
        let other = if is_row { self.variant_of(*tested.clone()) } else { self.subject().expr };
        let second = Expr::In(Box::new(other), self.negated(["IN", "NOT IN"]), set.clone());
        first.with(self.choices.one_of(&["AND", "OR"]), second)
    }

    pub(super) fn in_rows(&mut self, members: Vec<Field>, operator: Operator) -> Expr {
        let width = members.len();
        let table = self.chance("IN a table", 8).then(|| {
            self.readable(|it| it.columns.len() == width && !it.is_padded && !it.is_altered)
        });
        let conditions = self.levels.last().map_or(&[][..], |level| &level.conditions);
        let earlier = Vec::from_iter(conditions.iter().filter_map(|it| set_of(it, width)));
        let set = match (table.flatten(), self.choices.any_of(earlier)) {
            (Some(table), _) => Set::Table(table.name),
            (None, Some(query)) if self.choices.percent(60) => Set::Query(query),
            (None, _) => Set::Query(Rc::new(self.subquery(Shape::of(Usage::Set, width)).0)),
        };
        Expr::In(
            Box::new(Expr::row(members.into_iter().map(|it| it.expr).collect())),
            operator,
            set,
        )
    }

    /// One that the query or the schema has already, or a variant of it.
    fn known_condition(&mut self) -> Expr {
        let mut known = self.level().conditions.clone();
        for relation in self.relations() {
            let filters = relation.table.indexes.iter().filter_map(|index| index.filter.as_ref());
            let stored = filters.chain(&relation.table.conditions);
            known.extend(stored.map(|it| it.clone().qualified(Some(relation.alias))));
        }
        match self.choices.any_of(known).map(|it| self.local(it)) {
            Some(condition) if self.choices.percent(60) => self.variant_of(condition),
            Some(condition) => condition,
            None => self.comparison(),
        }
    }

    fn pattern_match(&mut self) -> Expr {
        let subject = self.choices.percent(50).then(|| self.field_in(Domain::Text)).flatten();
        let subject = subject.unwrap_or_else(|| self.subject());
        self.matching(subject)
    }
}

/// The query after a condition's IN, if it has this many columns.
fn set_of(condition: &Expr, width: usize) -> Option<Rc<Query>> {
    let Expr::In(tested, _, Set::Query(query)) = condition else { return None };
    let own = if let Expr::Row(members) = &**tested { members.len() } else { 1 };
    (own == width).then(|| query.clone())
}
