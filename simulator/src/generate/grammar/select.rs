//! One SELECT: its rows, its groups and its columns.

use super::ordering::no_position;
use super::query::{COLUMN_NAMES, Shape, Usage};
use super::scope::Level;
use super::{Grammar, Place, Rule, when};
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Field, Key};
use crate::generate::tree::{Expr, From, Ordering, Query, ResultColumn, Select};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Rows,
    /// Aggregates without GROUP BY, which give one row.
    Totals,
    Groups,
}

/// The ORDER BY of a query that is no compound, which sees what its SELECT does.
pub(super) struct Sorting {
    is_total: bool,
    /// The order of the rows decides which of them count.
    is_shown: bool,
    terms: Vec<Ordering>,
}

impl Grammar<'_> {
    pub(super) fn simple_query(
        &mut self,
        shape: Shape,
        is_total: bool,
        is_shown: bool,
    ) -> (Query, Vec<Column>) {
        let mut sorting = Sorting { is_total, is_shown, terms: Vec::new() };
        let (select, columns) = self.select(shape, Some(&mut sorting));
        (Query { order: sorting.terms, ..select.into_query() }, columns)
    }

    pub(super) fn select(
        &mut self,
        shape: Shape,
        sorting: Option<&mut Sorting>,
    ) -> (Select, Vec<Column>) {
        if shape.usage != Usage::Statement && self.chance("plain subquery", 22) {
            let needs_order =
                sorting.as_ref().is_some_and(|it| it.is_total || it.is_shown && self.is_portable);
            if let Some(plain) = (!needs_order)
                .then(|| self.within(Level::default(), |it| it.plain_select(shape)))
                .flatten()
            {
                return plain;
            }
        }
        self.within(Level::default(), |it| {
            let mut select = Select::default();
            let is_top = shape.usage == Usage::Statement;
            let is_indexed = it.wants(Feature::Lookup, if is_top { 14 } else { 5 });
            it.level().is_indexed = is_indexed;
            if !it.chance("no FROM", if is_top { 2 } else { 10 }) {
                select.from = it.from(if is_top { it.terse(72, 50) } else { 22 });
                it.level().is_bare = it.relations().len() == 1 && it.choices.percent(50);
            }
            if is_indexed && it.relations().len() == 1 || it.wants(Feature::Lookup, 18) {
                it.choose_index();
            }
            let totals = if shape.usage == Usage::Value { 25 } else { 5 };
            let kinds = [
                (26, Kind::Rows),
                (it.share(Feature::Grouping, totals), Kind::Totals),
                (it.share(Feature::Grouping, 6), Kind::Groups),
            ];
            let kind = it.pick("kind of SELECT", &kinds);
            let has_windows = it.wants(Feature::Window, it.terse(5, 10));
            let named = it.rows_and_groups(&mut select, kind, shape, has_windows);
            // Statistics let a planner skip from one distinct value to the next.
            let may_skip = is_indexed || it.profile.favours(Feature::Analyze);
            let distinct = if may_skip && kind == Kind::Rows { 35 } else { it.terse(13, 9) };
            select.quantifier =
                it.pick("quantifier", &[(50, ""), (distinct, "DISTINCT "), (1, "ALL ")]);
            it.level().takes_windows = has_windows;
            let may_show = it.may_show_order();
            let is_total =
                sorting.as_ref().is_some_and(|it| it.is_total || it.is_shown && !may_show);
            it.level().takes_outer_aggregates =
                kind == Kind::Rows && !has_windows && matches!(shape.usage, Usage::Value);
            let columns = it.result_columns(&mut select, (shape, kind), named, is_total);
            it.level().takes_outer_aggregates = false;
            if let Some(sorting) = sorting {
                sorting.terms = it.sort(&select, (shape, kind), is_total);
            }
            it.group_by_position(&mut select);
            select.windows = std::mem::take(&mut it.level().windows);
            (select, columns)
        })
    }

    /// Columns of one table, and perhaps a WHERE. A planner has its own ways with such a subquery.
    fn plain_select(&mut self, shape: Shape) -> Option<(Select, Vec<Column>)> {
        let from = From { first: self.table_source()?, joins: Vec::new() };
        let width = shape.width.unwrap_or_else(|| self.few("width", 3));
        let mut fields = if self.choices.percent(60) { self.index_fields() } else { Vec::new() };
        fields.truncate(width);
        fields.extend(self.uncorrelated(|it| it.repeat(width - fields.len(), Self::field)));
        fields.rotate_left(self.choices.below(width));
        let filter = self.filter(if shape.usage == Usage::Existence { 90 } else { 25 });
        let mut select = Select { from: Some(from), filter, ..Select::default() };
        let columns = add_results(&mut select, fields, shape.usage == Usage::Table);
        Some((select, columns))
    }

    /// Adds WHERE, GROUP BY and HAVING. Gives the term that they know by the alias `r`, if any.
    fn rows_and_groups(
        &mut self,
        select: &mut Select,
        kind: Kind,
        shape: Shape,
        has_windows: bool,
    ) -> Option<Field> {
        let may_name =
            kind == Kind::Rows && shape.width.is_none() && self.chance("alias in WHERE", 5);
        let named = may_name.then(|| self.term());
        let known = (self.level().terms.len(), self.level().conditions.len());
        if let Some(field) = &named {
            self.level().terms.extend(vec![Field { expr: Expr::word("r"), ..*field }; 2]);
        }
        let percent = match shape.usage {
            _ if select.from.is_none() => 15,
            _ if self.level().index.is_some() => 70,
            _ if self.level().is_indexed => 30,
            // Windows and groups need rows to work on.
            _ if has_windows || kind == Kind::Groups => 25,
            _ if kind == Kind::Totals && shape.usage != Usage::Value => 40,
            Usage::Table | Usage::Rows => 30,
            Usage::Set => 45,
            Usage::Statement if self.relations().len() > 1 => 50,
            Usage::Statement | Usage::Value => 65,
            Usage::Existence => 85,
        };
        select.filter = self.filter(percent);
        if named.is_some() {
            self.level().terms.truncate(known.0);
            self.level().conditions.truncate(known.1);
        }
        let keys = if kind == Kind::Groups { self.group_keys() } else { Vec::new() };
        select.group = keys.iter().map(|it| no_position(it.expr.clone())).collect();
        if kind != Kind::Rows {
            self.level().groups = Some(Vec::new());
            keys.iter().for_each(|key| self.note_term(key));
            self.level().key_count = keys.len();
            let percent = match kind {
                Kind::Groups => 35,
                // Beside a window, SQLite overlooks some aggregates and refuses the HAVING.
                _ if has_windows && !self.profile.capabilities.plans_as_reference() => 0,
                _ => self.since(39, 10),
            };
            select.having =
                self.chance("HAVING", percent * 3 / 4).then(|| self.filter(100)).flatten();
        }
        named
    }

    fn group_keys(&mut self) -> Vec<Field> {
        let count = self.few("terms of GROUP BY", 3);
        let mut keys = if self.follows_index("groups of an index", 25) {
            self.ordered_fields()
        } else {
            Vec::new()
        };
        keys.truncate(count);
        let missing = count - keys.len();
        keys.extend(self.uncorrelated(|it| it.repeat(missing, Self::subject)));
        if self.choices.percent(20) {
            keys.reverse();
        }
        keys
    }

    /// Now and then, a key that is a column of the result too goes by its number.
    fn group_by_position(&mut self, Select { columns, group, .. }: &mut Select) {
        for key in group.iter_mut().filter(|_| self.chance("group by position", 20)) {
            let place = columns.iter().position(|it| it.0.to_string() == key.to_string());
            *key = place.map_or(key.clone(), |place| Expr::integer(place + 1));
        }
    }

    fn result_columns(
        &mut self,
        select: &mut Select,
        (shape, kind): (Shape, Kind),
        named: Option<Field>,
        is_total: bool,
    ) -> Vec<Column> {
        let has_windows = self.level().takes_windows;
        let may_star = shape.width.is_none() && select.from.is_some() && !is_total && !has_windows;
        // A view would keep the random names that SQLite gives to many columns of one name.
        let is_plain = self.relations().len() < 4
            && self.relations().iter().all(|it| it.table.key != Key::None);
        // Beside a RIGHT JOIN, a merged column is refused if a third table has its name.
        let may_star = may_star
            && !(self.level().has_late_rows
                && self.level().has_merged
                && self.relations().len() > 2
                && self.choices.percent(85))
            && self
                .relations()
                .iter()
                .all(|it| !it.table.is_padded || shape.usage == Usage::Statement)
            && (self.place != Place::View || is_plain || self.relations().len() == 1);
        let star_percent = when(
            may_star && (kind == Kind::Rows || kind == Kind::Groups && self.takes_bare_columns()),
            if kind == Kind::Rows { self.terse(40, 25) } else { 4 },
        );
        let columns = if self.chance("star", star_percent) {
            self.star(select)
        } else {
            // An aggregate by itself may be read from an index, or from a tree's size.
            let lone = when(kind == Kind::Totals, 16);
            // Rows that come in order are made distinct in a way of their own.
            let percent = if select.quantifier == "DISTINCT " { 30 } else { 8 };
            let is_covered =
                kind == Kind::Rows && self.follows_index("columns of an index", percent);
            let ordered = if is_covered { self.ordered_fields() } else { Vec::new() };
            let exact = when(is_covered, 20);
            let widths =
                [(5 + lone, 1), (8, 2), (6, 3), (2, 4), (exact, ordered.len().clamp(1, 4))];
            let width = shape.width.unwrap_or_else(|| self.pick("width", &widths));
            // In FROM, SQLite gives no affinity or collation to an outer subquery's column.
            let mut relations = self.levels.iter().rev().skip(1).flat_map(|it| &it.relations);
            let is_apart = self.is_portable
                && shape.usage == Usage::Table
                && relations.any(|it| it.table.key == Key::None);
            let fields = |it: &mut Self| it.result_fields(ordered, width, kind);
            let mut fields = if is_apart { self.uncorrelated(fields) } else { fields(self) };
            // A column of each table shows which rows have met.
            let may_add = shape.usage == Usage::Statement && kind == Kind::Rows && !is_covered;
            if may_add && shape.width.is_none() && self.chance("witnesses", 40) {
                for relation in self.relations().to_vec().iter().take(4) {
                    let Field { expr, column } = self.field_of(relation);
                    fields.push(Field { expr: self.local(expr), column });
                }
            }
            if shape.usage == Usage::Existence && kind == Kind::Rows && self.choices.percent(50) {
                fields = vec![Field::computed(Expr::integer(1), Domain::Integer)];
            }
            let is_named = shape.usage == Usage::Table || self.chance("aliases", 12);
            add_results(select, fields, is_named)
        };
        select.columns.extend(named.map(|it| ResultColumn(it.expr, Some("r"))));
        columns
    }

    /// Cuts the fields down to the width, or fills them up.
    fn result_fields(&mut self, mut fields: Vec<Field>, width: usize, kind: Kind) -> Vec<Field> {
        let has_windows = self.level().takes_windows;
        fields.truncate(width - usize::from(has_windows));
        if has_windows {
            fields.push(self.window_call());
        }
        if kind == Kind::Totals && fields.len() < width {
            let total = self.aggregate();
            self.note_term(&total);
            fields.push(total);
        }
        while fields.len() < width {
            let rules: [(usize, Rule<_>); 3] =
                [(6, Self::term), (4, Self::field), (when(has_windows, 8), Self::window_call)];
            let is_repeated = |new: &Field| fields.iter().any(|it| it.expr.is_column(&new.expr));
            // Calls that look alike are worked out once, if they are taken for the same.
            let calls =
                fields.iter().filter(|it| matches!(it.expr, Expr::Call(_) | Expr::Subquery(_)));
            let field =
                match self.choices.any_of(calls).filter(|_| self.chance("similar column", 30)) {
                    Some(known) => known.clone().map(|it| self.variant_of(it)),
                    None => self.other_than(is_repeated, |it| it.rule("result column", &rules)),
                };
            fields.insert(self.choices.below(fields.len() + 1), field);
        }
        fields
    }

    /// `*`, or one relation's. Gives the columns that then have a name of their own.
    fn star(&mut self, select: &mut Select) -> Vec<Column> {
        let mut relations = self.relations().to_vec();
        let mut star = "*".to_owned();
        if self.choices.percent(25) {
            relations = vec![self.choices.one_of(&relations)];
            star = format!("{}.*", relations[0].alias);
        }
        select.columns.push(ResultColumn(Expr::word(&star), None));
        let mut columns: Vec<Column> = Vec::new();
        for column in relations.iter().flat_map(|it| &it.table.columns) {
            if columns.iter().all(|it| it.name != column.name) {
                columns.push(Column::plain(column.name, column.domain));
            }
        }
        columns
    }

    fn sort(
        &mut self,
        select: &Select,
        (shape, kind): (Shape, Kind),
        is_total: bool,
    ) -> Vec<Ordering> {
        let percent = match kind {
            Kind::Totals => 5,
            _ if is_total => 75,
            _ if shape.usage == Usage::Statement => {
                self.terse(18, 35) + when(self.level().index.is_some(), 25)
            }
            _ if shape.usage == Usage::Table => 22,
            _ => 14,
        };
        let is_distinct = select.quantifier == "DISTINCT ";
        let mut order = Vec::new();
        if self.chance("ORDER BY", percent) {
            order = if is_distinct && (self.is_settled || self.is_portable)
                || self.chance("order by position", 25)
            {
                self.by_position(&select.columns)
            } else if kind == Kind::Groups && self.choices.percent(40) {
                select.group.iter().map(|key| self.ordering(key.clone())).collect()
            } else {
                self.uncorrelated(Self::orderings)
            };
        }
        if is_total && kind != Kind::Totals {
            let is_keyed = kind == Kind::Rows && !is_distinct && self.choices.percent(50);
            order.extend(if is_keyed {
                self.tie_breakers()
            } else {
                self.by_all(select.columns.len())
            });
        }
        order
    }
}

/// Gives the columns that the fields make.
fn add_results(select: &mut Select, fields: Vec<Field>, is_named: bool) -> Vec<Column> {
    let add = |(place, Field { expr, column }): (usize, Field)| {
        let name = COLUMN_NAMES.get(place).copied().filter(|_| is_named);
        select.columns.push(ResultColumn(expr, name));
        Column::plain(name.unwrap_or("a"), column.domain)
    };
    fields.into_iter().enumerate().map(add).collect()
}
