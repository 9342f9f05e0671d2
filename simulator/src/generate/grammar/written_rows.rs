//! The conditions that choose the rows of an UPDATE or a DELETE.

use super::scope::Relation;
use super::{Grammar, Place, when};
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Key, Table};
use crate::generate::tree::{Expr, Limit, Ordering, Query, Select, Source};
use crate::value::Value;

impl Grammar<'_> {
    /// A condition that at most one row of the table meets.
    pub(super) fn one_row(&mut self, table: &Table) -> Expr {
        self.known_row(table).0
    }

    /// The same, for a write after which that row's key is gone.
    pub(super) fn last_of_row(&mut self, table: &Table) -> Expr {
        let (condition, key) = self.known_row(table);
        key.into_iter().for_each(|key| self.change_keys(table, |keys| keys.remove(key)));
        condition
    }

    /// With the row's key, if it is one that the table is thought to have.
    fn known_row(&mut self, table: &Table) -> (Expr, Option<i64>) {
        let key = table.key_columns();
        let terms = Vec::from_iter(key.iter().map(|column| Expr::Column(None, column.name)));
        if let [only] = key[..]
            && self.choices.percent(30)
            && let Some(referred) = self.referred_value(table.name, only.name)
        {
            return (Expr::row(terms).with("=", referred), None);
        }
        let is_constant = key.len() == 1
            && (!self.profile.allows(Feature::Subquery)
                || self.choices.percent(if table.keys.is_empty() { 15 } else { 45 }));
        let known =
            table.keys.draw(self.choices).filter(|_| is_constant && self.choices.percent(90));
        let sought = if let Some(known) = known {
            self.spell(Value::Integer(known), &key[0])
        } else if is_constant {
            self.operand_for(&key[0])
        } else {
            let direction = if self.choices.percent(30) { " DESC" } else { "" };
            let order = terms.iter().map(|it| Ordering(it.clone(), direction)).collect();
            let skipped = Expr::integer(self.choices.magnitude((table.rows / 3).clamp(1, 15)) - 1);
            let limit = Some(Limit(Expr::integer(1), Some(("OFFSET", skipped))));
            let select =
                Select::of(terms.clone(), Some(Source::table(table.name, table.name)), None);
            Expr::subquery(Query { order, limit, ..select.into_query() })
        };
        (Expr::row(terms).with("=", sought), known)
    }

    /// Whether changing one of the table's rows can affect what happens to the next.
    pub(super) fn is_order_sensitive(&self, table: &Table) -> bool {
        self.is_settled && (table.is_entangled || self.schema.has_triggers(table.name))
    }

    /// A table whose every row a trigger may change must get no trigger that writes.
    pub(super) fn note_sweep(&mut self, table: &Table) {
        if let Some(table) = self.schema.table_mut(table.name) {
            table.is_swept |= self.place == Place::Trigger;
        }
    }

    /// The WHERE of a write to many rows. Triggers can multiply rows faster than any guess follows,
    /// so once they may have, it counts the rows first.
    pub(super) fn many_rows(&mut self, table: &Table) -> Option<Expr> {
        let most = 4 * self.profile.most_rows;
        let may_be_many = self.place == Place::Statement
            && self.schema.has_triggers(table.name)
            && self.schema.tables.iter().any(|it| it.inserted > most)
            && [Feature::Subquery, Feature::Grouping].iter().all(|it| self.profile.allows(*it));
        let count = vec![Expr::call("count", [Expr::word("*")])];
        let count = Select::of(count, Some(Source::table(table.name, table.name)), None);
        let are_few = Expr::subquery(count.into_query()).with("<", Expr::integer(2 * most));
        Expr::all(self.some_rows(table).into_iter().chain(may_be_many.then_some(are_few)))
    }

    fn some_rows(&mut self, table: &Table) -> Option<Expr> {
        self.note_sweep(table);
        // Each row may fire triggers that insert more, so the next such write has more to do.
        let fired = when(self.schema.has_triggers(table.name), self.rows_of(table));
        let is_avoided = self.is_order_sensitive(table) && self.choices.percent(85);
        if table.key != Key::None
            && (is_avoided || fired > 4 * self.profile.most_rows || self.has_costly_trigger(table))
        {
            return Some(self.one_row(table));
        }
        for name in &table.uses {
            let (growth, fired) =
                (if self.profile.is_solo { 8 } else { 2 }, fired.min(4 * self.profile.most_rows));
            self.schema.table_mut(name).into_iter().for_each(|it| it.inserted += growth * fired);
        }
        if table.key == Key::None && (self.is_settled || fired > 4 * self.profile.most_rows) {
            let column = self.choices.one_of(&table.columns);
            return Some(Expr::Column(None, column.name).with("=", self.operand_for(&column)));
        }
        match table.key_columns()[..] {
            [Column { name, domain: Domain::Integer, .. }]
                if table.rows > 8 && self.choices.percent(50) =>
            {
                let (key, bound) =
                    (Expr::Column(None, name), Expr::integer(self.choices.below(table.rows + 2)));
                let spread = key.clone().with("%", self.count(2, 4)).with("=", Expr::integer(1));
                let range = key.with(self.choices.one_of(&["<", ">"]), bound);
                Some(self.choices.one_of(&[range, spread]))
            }
            _ if self.profile.is_solo && self.wants(Feature::Subquery, 12) => {
                Some(self.against_other_rows(table))
            }
            _ => self.filter(if self.profile.is_solo { 60 } else { 80 }),
        }
    }

    /// A condition on how a row stands to the others of its table, which the write is changing.
    fn against_other_rows(&mut self, table: &Table) -> Expr {
        let own = self.relations()[0].clone();
        let other = Relation { alias: self.new_alias(), ..own.clone() };
        let (tested, linked) =
            (self.choices.one_of(&table.columns), self.choices.one_of(&table.columns));
        self.note_term(&own.field(tested));
        let operator = self.choices.one_of(&["<", ">", "<>", "=", "<="]);
        let link = other.field(linked).expr.with(operator, own.field(linked).expr);
        let name = self.choices.one_of(&["min", "max", "count", "total"]);
        let total = Expr::call(name, [other.field(tested).expr]);
        let rows =
            Select::of(vec![total], Some(Source::table(table.name, other.alias)), Some(link));
        let condition = own
            .field(tested)
            .expr
            .with(self.comparison_operator(), Expr::subquery(rows.into_query()));
        self.chance("lookup beside a subquery", 40)
            .then(|| self.lookup())
            .into_iter()
            .fold(condition, |it, lookup| lookup.with("AND", it))
    }
}
