//! Common table expressions.

use std::rc::Rc;

use super::query::{COLUMN_NAMES, Shape, Usage};
use super::scope::{Level, Relation};
use super::{Cost, Grammar, Place};
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Field, Key, Table};
use crate::generate::tree::{
    Constraint, Cte, Expr, Join, Name, Query, ResultColumn, Select, Source, With,
};

const CTE_NAMES: [Name; 4] = ["c0", "c1", "c2", "c3"];

/// A table `n`, whose column `i` counts from `first`.
pub(in crate::generate) fn counter(first: usize, count: usize) -> With {
    let number = Expr::Column(None, "i");
    let goes_on = number.clone().with("<", Expr::integer(first + count - 1));
    let next = Select::of(
        vec![number.with("+", Expr::integer(1))],
        Some(Source::table("n", "n")),
        Some(goes_on),
    );
    let mut query = Select::of(vec![Expr::integer(first)], None, None).into_query();
    query.rest.push(("UNION ALL", next.into_core()));
    With {
        is_recursive: true,
        tables: vec![Cte { name: "n", columns: vec!["i"], hint: "", query }],
    }
}

impl Grammar<'_> {
    /// Defines some tables this many times in a hundred. They stay in sight until `ctes` is cut back.
    pub(super) fn with(&mut self, percent: usize) -> With {
        let mut with = With::default();
        // SQLite's ALTER TABLE can't follow the names in a WITH inside a table that nothing reads.
        let may_nest = !self.is_portable || self.place == Place::Statement;
        let count = if (may_nest || self.cte_count == 0) && self.wants(Feature::Cte, percent) {
            self.few("common tables", 2)
        } else {
            0
        };
        // Inside its own body, a name that is given twice would make a recursion without end.
        let names = CTE_NAMES.iter().skip(self.cte_count).take(count);
        self.cte_count += count;
        for &name in names {
            let cost = std::mem::replace(&mut self.cost, Cost { passes: 1, loops: 0 });
            let is_recursive = self.chance("recursion", 22);
            let (query, mut table) = self.apart(|it| match is_recursive {
                true => it.recursive_query(name),
                false => it.inner_query(Shape { usage: Usage::Table, width: None }),
            });
            let Cost { passes: rows, loops } = std::mem::replace(&mut self.cost, cost);
            // The tables of a view or a trigger may grow, and their sizes then count.
            let loops = if self.place == Place::Statement { 0 } else { loops };
            let columns = self.renamed_columns(&query, &mut table, is_recursive);
            let hint =
                self.pick("CTE hint", &[(4, ""), (1, "MATERIALIZED "), (1, "NOT MATERIALIZED ")]);
            with.is_recursive |= is_recursive && self.choices.percent(80);
            with.tables.push(Cte { name, columns, hint, query });
            self.ctes.push(Rc::new(Table { name, rows, loops, uses: self.named.clone(), ..table }));
        }
        with
    }

    /// The list of names after a CTE's or a view's own, if it gets one.
    pub(super) fn renamed_columns(
        &mut self,
        query: &Query,
        table: &mut Table,
        is_needed: bool,
    ) -> Vec<Name> {
        let is_known = query.first.width() == Some(table.columns.len())
            && table.columns.len() <= COLUMN_NAMES.len();
        if !(is_needed || is_known && self.choices.percent(35)) {
            return Vec::new();
        }
        table.columns.iter_mut().zip(COLUMN_NAMES).for_each(|(column, name)| column.name = name);
        table.columns.iter().map(|column| column.name).collect()
    }

    /// Its first column counts the rounds, which is what ends it.
    fn recursive_query(&mut self, name: Name) -> (Query, Table) {
        let width = self.few("width of a recursion", 3);
        let mut first = match width {
            1 => Select::default(),
            _ => self.at_depth(1, |it| it.select(Shape::of(Usage::Set, width - 1), None).0),
        };
        first.columns.insert(0, ResultColumn(self.count(0, 1), None));
        let mut columns =
            Vec::from_iter(COLUMN_NAMES[..width].iter().map(|it| Column::plain(it, Domain::Any)));
        columns[0].domain = Domain::Integer;
        let table = Table::new(name, columns, Key::None);
        let mut query = first.into_query();
        let operator = self.pick("recursive compound", &[(3, "UNION ALL"), (2, "UNION")]);
        for _ in 0..self.pick("recursive arms", &[(8, 1), (1, 2)]) {
            let relation = Relation { alias: name, table: Rc::new(table.clone()) };
            let level = Level { relations: vec![relation.clone()], ..Level::default() };
            let step = self.within(level, |it| it.at_depth(1, |it| it.recursive_step(&relation)));
            query.rest.push((operator, step.into_core()));
        }
        self.agree_on_affinity(&mut query);
        if self.chance("ordered recursion", 20) {
            query.order = self.by_all(width);
            query.order[0].1 = self.choices.one_of(&["", " DESC"]);
            query.limit = self.choices.percent(50).then(|| self.limit());
        }
        (query, table)
    }

    fn recursive_step(&mut self, own: &Relation) -> Select {
        let round = own.field(own.table.columns[0]).expr;
        let mut select = Select::of(Vec::new(), Some(Source::table(own.alias, own.alias)), None);
        self.add_loop(3, 1);
        let other = self
            .chance("join in a recursion", 30)
            .then(|| self.readable(|it| it.key != Key::None && it.inserted < 12));
        if let Some((from, table)) = select.from.as_mut().zip(other.flatten()) {
            let relation = Relation { alias: self.new_alias(), table };
            self.add_loop(relation.table.rows.pow(2), 2);
            let (one, other) = (self.field_of(&relation).expr, self.field_of(own).expr);
            let source = Source::table(relation.table.name, relation.alias);
            let operator = self.choices.one_of(&["JOIN", "LEFT JOIN"]);
            from.joins.push(Join {
                operator,
                source,
                constraint: Constraint::On(one.with("=", other)),
            });
            self.level().relations.push(relation);
        }
        let last = self.count(2, if self.relations().len() > 1 { 2 } else { 3 });
        let rest = self.repeat(own.table.columns.len() - 1, |it| {
            let Field { expr, .. } = it.term();
            it.bounded(expr)
        });
        let terms = [vec![round.clone().with("+", Expr::integer(1))], rest].concat();
        let filter = Expr::all([round.with("<", last)].into_iter().chain(self.filter(15)));
        Select { from: select.from, ..Select::of(terms, None, filter) }
    }
}
