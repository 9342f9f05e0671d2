//! Whole queries: their common tables, the arms of a compound, and the order and limit of all.

use super::{Grammar, Rule, when};
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Field, Key, Table};
use crate::generate::tree::{Core, Expr, Name, Ordering, Query, ResultColumn, Select, Source};
use crate::value::Value;

/// The names of a query's columns. They are those of tables too, for NATURAL and USING to match.
pub(super) const COLUMN_NAMES: [Name; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

/// What the place of a query asks of it.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub usage: Usage,
    /// How many columns it must have.
    pub width: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Statement,
    /// It is read like a table.
    Table,
    /// Only its first row counts.
    Value,
    /// It stands after IN.
    Set,
    Existence,
    /// Its rows are stored, in their order.
    Rows,
}

impl Shape {
    pub fn of(usage: Usage, width: usize) -> Self {
        Self { usage, width: Some(width) }
    }
}

impl Grammar<'_> {
    pub fn query(&mut self) -> Query {
        self.is_settled = !self.choices.percent(self.profile.open_percent);
        self.settled_query()
    }

    pub fn settled_query(&mut self) -> Query {
        self.rule(
            "statement that reads",
            &[
                (self.profile.function_weight, Self::function_values),
                (if self.profile.is_solo { 2 } else { 40 }, Self::plain_query),
                (self.share(Feature::Query, 20) + when(self.profile.is_solo, 50) + 10, |it| {
                    it.any_query(Shape { usage: Usage::Statement, width: None }).0
                }),
            ],
        )
    }

    /// Whole rows of one table.
    fn plain_query(&mut self) -> Query {
        let table = self.any_table();
        let filter = self.over_rows_of(&table, |it| match it.choices.percent(30) {
            true => Some(it.one_row(&table)),
            false => it.filter(if table.rows > 40 { 90 } else { 40 }),
        });
        Select::of(vec![Expr::word("*")], Some(Source::table(table.name, table.name)), filter)
            .into_query()
    }

    /// Calls with nothing around them that could hide their values.
    fn function_values(&mut self) -> Query {
        let calls = |it: &mut Self| {
            let count = it.choices.between(2, 5);
            let rules: [(usize, Rule<_>); 7] = [
                (4, Self::computed),
                // Only as a value does a condition show whether it is false or NULL.
                (6, |it| Field::computed(it.condition(), Domain::Integer)),
                (it.subquery_weight(2), |it| Field::computed(it.in_query(), Domain::Integer)),
                (it.share(Feature::Function, 6), Self::core_call),
                (it.if_current(it.share(Feature::Math, 1)), Self::math_call),
                (it.share(Feature::Date, 5), Self::date_call),
                (it.share(Feature::Json, 8), Self::json_call),
            ];
            let rule = it.pick("family of functions", &rules);
            it.repeat(count, |it| rule(it).expr)
        };
        let table =
            self.readable(|table| table.key != Key::None).filter(|_| self.choices.percent(65));
        let Some(table) = table else { return Select::of(calls(self), None, None).into_query() };
        let terms = self.over_rows_of(&table, calls);
        Select::of(terms, Some(Source::table(table.name, table.name)), None).into_query()
    }

    /// A query inside an expression, whose loops end with it.
    pub(super) fn subquery(&mut self, shape: Shape) -> (Query, Table) {
        let cost = self.cost;
        let result = self.inner_query(shape);
        self.peak = self.peak.max(std::mem::replace(&mut self.cost, cost));
        result
    }

    /// A query inside another, whose rows are one more loop of that.
    pub(super) fn inner_query(&mut self, shape: Shape) -> (Query, Table) {
        self.queries_left = self.queries_left.saturating_sub(1);
        let depth = self.choices.weighted(&[(self.terse(8, 2), 0), (6, 1), (self.terse(0, 1), 2)]);
        self.at_depth(depth, |it| it.any_query(shape))
    }

    /// Gives the query, and a nameless table with its columns.
    pub(super) fn any_query(&mut self, shape: Shape) -> (Query, Table) {
        let known = self.ctes.len();
        let with = self.with(if shape.usage == Usage::Statement { 14 } else { 4 });
        let is_limited =
            self.chance("LIMIT", if shape.usage == Usage::Value { 25 } else { self.terse(8, 12) });
        let shows_order = is_limited && shape.usage != Usage::Existence
            || matches!(shape.usage, Usage::Value | Usage::Rows);
        let needs_order = shows_order && (self.is_settled || self.choices.percent(60));
        let percent = if shape.usage == Usage::Table { 24 } else { 10 };
        let (mut query, columns) = if self.wants(Feature::Compound, percent) {
            // Whether its arms get sorted is each planner's choice.
            self.compound(shape, needs_order || shows_order && self.is_portable)
        } else if !is_limited && self.chance("VALUES", 3) {
            let (mut values, columns) = self.values(shape.width);
            // In a write, SQLite refuses several rows for a row value.
            if let Core::Values(rows) = &mut values
                && shape.usage == Usage::Value
                && self.is_portable
            {
                rows.truncate(1);
            }
            (Query::of(values), columns)
        } else {
            self.simple_query(shape, needs_order, shows_order)
        };
        // SQLite makes a subquery of a compound that is sorted under a collation.
        let is_collated = |term: &Ordering| matches!(term.0, Expr::Collate(..));
        if shape.usage != Usage::Statement || query.order.iter().any(is_collated) {
            self.agree_on_affinity(&mut query);
        }
        query.with = with;
        query.limit = is_limited.then(|| self.limit());
        self.ctes.truncate(known);
        (query, Table::new("", columns, Key::None))
    }

    fn compound(&mut self, shape: Shape, needs_order: bool) -> (Query, Vec<Column>) {
        let width = shape.width.unwrap_or_else(|| self.few("width of a compound", 3));
        let usage = if shape.usage == Usage::Table { Usage::Table } else { Usage::Set };
        let (before, mut most) = (self.cost, self.cost);
        let (first, columns) = self.select(Shape::of(usage, width), None);
        let (mut query, named) = (Query::of(first.clone().into_core()), first.columns.clone());
        let mut operator = self.compound_operator();
        let has_order = needs_order || self.chance("ordered compound", 25);
        for _ in 0..self.pick("arms", &[(12, 1), (4, 2), (1, 3), (1, 4)]) {
            most = most.max(std::mem::replace(&mut self.cost, before));
            let arm = match self.choices.below(10) {
                // Arms that share no rows would leave INTERSECT and EXCEPT nothing to do.
                0 | 1 => self.variant_of_select(first.clone()).into_core(),
                _ => self.select(Shape::of(Usage::Set, width), None).0.into_core(),
            };
            query.rest.push((operator, arm));
            if self.choices.percent(40) {
                operator = self.compound_operator();
            }
        }
        // The last arm can't be VALUES, which takes neither ORDER BY nor LIMIT.
        if self.chance("VALUES in a compound", 6) {
            let mut values = self.values(Some(width)).0;
            // Whether several rows give the compound a collation depends on how SQLite compiles them.
            if let Core::Values(rows) = &mut values
                && self.is_portable
            {
                rows.truncate(1);
            }
            query.rest.insert(0, (operator, values));
        }
        self.cost = self.cost.max(most);
        if has_order {
            query.order = self.by_position(&named);
        }
        if needs_order {
            query.order.extend(self.by_all(width));
        }
        (query, columns)
    }

    /// A compound's column takes the affinity of any one of its arms, and a row of VALUES is an arm.
    pub(super) fn agree_on_affinity(&mut self, query: &mut Query) {
        let Some(width) = query.first.width() else { return };
        let is_single = query.rest.is_empty() && matches!(query.first, Core::Select(_));
        // Whether the rows of a VALUES have any depends on how SQLite compiles them.
        let has_list = matches!(&query.first, Core::Values(rows) if rows.len() > 1);
        for place in (0..width).filter(|_| self.is_portable && !is_single) {
            let declared = self
                .choices
                .percent(when(!has_list, 25))
                .then(|| self.choices.one_of(&["INTEGER", "TEXT"]));
            let cores =
                [&mut query.first].into_iter().chain(query.rest.iter_mut().map(|(_, core)| core));
            for expr in cores.flat_map(|core| core.column_mut(place)) {
                match declared {
                    Some(declared) => *expr = std::mem::replace(expr, Expr::NULL).cast(declared),
                    None => drop_affinity(expr),
                }
            }
        }
    }

    pub(super) fn variant_of_select(&mut self, mut select: Select) -> Select {
        let place = self.choices.below(select.columns.len() + 1);
        match select.columns.get_mut(place) {
            Some(ResultColumn(expr, _)) => *expr = self.variant_of(expr.clone()),
            None => {
                select.filter =
                    select.filter.filter(|_| self.choices.percent(70)).map(|it| self.variant_of(it))
            }
        }
        select
    }

    pub(super) fn compound_operator(&mut self) -> &'static str {
        self.pick("compound", &[(10, "UNION ALL"), (5, "UNION"), (2, "INTERSECT"), (3, "EXCEPT")])
    }

    pub(super) fn values(&mut self, width: Option<usize>) -> (Core, Vec<Column>) {
        const NAMES: [Name; 8] = [
            "column1", "column2", "column3", "column4", "column5", "column6", "column7", "column8",
        ];
        let width = width.unwrap_or_else(|| self.few("width of VALUES", 3));
        let count = self.few("rows of VALUES", 5) + usize::from(self.choices.percent(50));
        let level = super::scope::Level::default();
        let mut rows = self.within(level, |it| {
            it.repeat(count, |it| {
                it.repeat(width, |it| {
                    if it.chance("computed VALUES", 20) {
                        it.expr()
                    } else {
                        it.constant_field().expr
                    }
                })
            })
        });
        // SQLite would name a column after the one in the first row.
        for expr in &mut rows[0] {
            if matches!(expr, Expr::Column(..) | Expr::Collate(..) | Expr::Word(_)) {
                *expr = expr.clone().after("+");
            }
        }
        self.add_loop(count, 1);
        let columns =
            (0..width).map(|place| Column::plain(NAMES[place % NAMES.len()], Domain::Any));
        (Core::Values(rows), columns.collect())
    }
}

pub(super) fn drop_affinity(expr: &mut Expr) {
    // Text with a NUL is spelled as a CAST.
    let is_cast = matches!(expr, Expr::Value(Value::Text(bytes)) if bytes.contains(&0));
    if is_cast
        || matches!(expr, Expr::Column(..) | Expr::Cast(..) | Expr::Collate(..) | Expr::Subquery(_))
    {
        *expr = std::mem::replace(expr, Expr::NULL).after("+");
    }
}
