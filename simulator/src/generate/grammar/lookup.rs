//! Conditions that an index invites the planner to serve.
//!
//! They are built from an index's own terms, and then often changed a little: another collation,
//! another filter, a term left out. So they fall on both sides of the planner's decision.

use super::Grammar;
use super::scope::Relation;
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Field, Index, IndexTerm, Key};
use crate::generate::tree::Expr;

impl Grammar<'_> {
    /// One of a relation's indexes, with its terms as the innermost query spells them. A rowid is an
    /// index too, and the end of every other.
    pub(super) fn index_of(&mut self, relation: &Relation) -> Index {
        let table = &relation.table;
        let index = self.choices.any_of(&table.indexes).filter(|_| self.choices.percent(88));
        let mut index = index.cloned().unwrap_or_default();
        let has_key = table.key != Key::None && self.place != super::Place::Definition;
        if has_key && (index.terms.is_empty() || self.choices.percent(20)) {
            index.terms.extend(table.key_columns().into_iter().map(IndexTerm::of));
        } else if index.terms.is_empty() {
            index.terms.extend(
                self.choices.some_of(table.columns.clone(), 2).into_iter().map(IndexTerm::of),
            );
        }
        for term in &mut index.terms {
            let mut expr = self.local(term.field.qualified(relation.alias).expr);
            if let Some(collation) = term.collation.filter(|_| self.choices.percent(70)) {
                expr = expr.collate(collation);
            } else if self.wants(Feature::Collation, 4) {
                expr = expr.collate(self.collation());
            }
            term.field.expr = expr;
        }
        index.filter = index.filter.map(|it| self.local(it.qualified(Some(relation.alias))));
        index
    }

    /// Mostly the one that the innermost query is built around.
    pub(super) fn any_index(&mut self) -> Index {
        let own = self.levels.last().and_then(|level| level.index.clone());
        if let Some(index) = own.filter(|_| self.choices.percent(80)) {
            return index;
        }
        let weigh = |it: &Relation| (1 + 3 * it.table.indexes.len(), it.clone());
        let relations = Vec::from_iter(self.relations().iter().map(weigh));
        if relations.is_empty() {
            return Index::default();
        }
        let relation = self.choices.weighted(&relations);
        self.index_of(&relation)
    }

    /// Builds the innermost query around one index: its conditions, columns, groups and order.
    pub(super) fn choose_index(&mut self) {
        let index = self.any_index();
        index.terms.iter().for_each(|term| self.note_term(&term.field));
        self.level().index = Some(index).filter(|it| !it.terms.is_empty());
    }

    /// Whether to follow an index here, which a query that isn't built around one does this often.
    pub(super) fn follows_index(&mut self, name: &str, percent: usize) -> bool {
        let is_built_around =
            self.levels.last().is_some_and(|level| level.index.is_some() || level.is_indexed);
        self.chance(name, if is_built_around { 65 } else { percent })
    }

    /// Conditions that several indexes can serve, or one several times.
    pub(super) fn lookups(&mut self) -> Expr {
        let count = self.pick("branches of OR", &[(3, 2), (1, 3)]);
        let subject = self.index_fields().into_iter().next().filter(|_| self.choices.percent(45));
        let branches = self.repeat(count, |it| match &subject {
            Some(Field { expr, column }) => {
                let other = it.counterpart(column);
                it.link(expr.clone(), other)
            }
            None => it.lookup(),
        });
        branches.into_iter().reduce(|all, next| all.with("OR", next)).unwrap_or(Expr::NULL)
    }

    pub(super) fn index_fields(&mut self) -> Vec<Field> {
        self.any_index().terms.into_iter().map(|term| term.field).collect()
    }

    /// Terms in whose order the rows may come: those of an index, or in a join, of one for each loop.
    pub(super) fn ordered_fields(&mut self) -> Vec<Field> {
        let relations = self.relations().to_vec();
        let percent = if self.level().is_indexed { 85 } else { 30 };
        if relations.len() < 2 || !self.chance("order of several loops", percent) {
            return self.index_fields();
        }
        let mut fields = Vec::new();
        for relation in &relations[..relations.len() - 1] {
            let terms = self.index_of(relation).terms.into_iter().map(|term| term.field);
            let is_keyed = relation.table.key != Key::None && self.choices.percent(65);
            fields.extend(if is_keyed { relation.identity() } else { terms.take(1).collect() });
        }
        let last = self.level().joined_by.clone();
        let last = last.unwrap_or_else(|| self.index_of(&relations[relations.len() - 1]));
        fields.extend(last.terms.into_iter().map(|term| term.field));
        fields
    }

    pub(super) fn lookup(&mut self) -> Expr {
        let index = self.any_index();
        self.lookup_in(index, |it, field| it.counterpart(&field.column))
    }

    /// Equalities on an index's first terms, and a range on the next. `sought` gives their operands.
    pub(super) fn lookup_in(
        &mut self,
        Index { terms, filter, .. }: Index,
        mut sought: impl FnMut(&mut Self, &Field) -> Expr,
    ) -> Expr {
        let last = self.choices.below(terms.len()).min(self.choices.below(terms.len() + 1));
        // With statistics, a planner may skip through the values of a first term that is left open.
        let skipped = usize::from(last > 0 && self.wants(Feature::Analyze, 25));
        let mut conditions = Vec::new();
        for (place, IndexTerm { field, .. }) in terms.into_iter().enumerate() {
            self.note_term(&field);
            if place == last && self.chance("range", 60) {
                conditions.push(self.range_of(field, &mut sought));
            } else if (skipped..=last).contains(&place) {
                conditions.push(self.equality_of(field, &mut sought));
            }
        }
        // A planner may look at a parameter's value, and must then plan again for the next.
        let filter = filter.map(|mut filter| {
            filter.visit(&mut |part| {
                if let (Expr::Value(value), Some(_)) = (&part, &self.params) {
                    *part = self.spell(value.clone(), &Column::plain("", Domain::Any));
                }
            });
            filter
        });
        match filter.filter(|_| self.choices.percent(85)) {
            Some(filter) if self.choices.percent(35) => conditions.push(self.variant_of(filter)),
            filter => conditions.extend(filter),
        }
        let turn = self.choices.below(conditions.len());
        conditions.rotate_left(turn);
        Expr::all(conditions).unwrap_or(Expr::integer(1))
    }

    fn equality_of(
        &mut self,
        field: Field,
        sought: &mut impl FnMut(&mut Self, &Field) -> Expr,
    ) -> Expr {
        #[derive(Clone, Copy)]
        enum Form {
            Operator(&'static str),
            Null,
            List,
            Query,
        }
        let forms = [
            (10, Form::Operator("=")),
            (3, Form::Operator("IS")),
            (2, Form::Null),
            (4, Form::List),
            (self.subquery_weight(2), Form::Query),
        ];
        match self.pick("equality on an index", &forms) {
            Form::Operator(operator) => field.expr.clone().with(operator, sought(self, &field)),
            Form::Null => Expr::Postfix(Box::new(field.expr), "IS NULL"),
            Form::List => self.member_of(field, "IN"),
            Form::Query => self.in_rows(vec![field], "IN"),
        }
    }

    fn range_of(
        &mut self,
        field: Field,
        sought: &mut impl FnMut(&mut Self, &Field) -> Expr,
    ) -> Expr {
        #[derive(Clone, Copy)]
        enum Form {
            Above,
            Below,
            Both,
            Between,
            NotNull,
            Pattern,
        }
        use Form::{Above, Below, Between, Both, NotNull, Pattern};
        let forms = [(5, Above), (5, Below), (2, Both), (2, Between), (1, NotNull), (3, Pattern)];
        let form = self.pick("range on an index", &forms);
        let mut bound = |it: &mut Self, operators: [&'static str; 2]| {
            field.expr.clone().with(it.choices.one_of(&operators), sought(it, &field))
        };
        match form {
            Above => bound(self, [">", ">="]),
            Below => bound(self, ["<", "<="]),
            Both => bound(self, [">", ">="]).with("AND", bound(self, ["<", "<="])),
            Between => {
                let parts = [field.expr.clone(), sought(self, &field), sought(self, &field)];
                Expr::Ternary(Box::new(parts), ["BETWEEN", "AND"])
            }
            NotNull => Expr::Postfix(Box::new(field.expr), "IS NOT NULL"),
            Pattern => self.matching(field),
        }
    }
}
