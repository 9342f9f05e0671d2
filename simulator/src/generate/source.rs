//! What queries read: tables, views, joins and other queries.

use std::rc::Rc;

use super::author::{Author, Field, SMALL_TABLE_ROWS, commas};
use super::schema::{Column, Domain, Key, Name, Table};
use crate::feature::Feature;

/// A join that could give more rows than this is made on a key, or not at all.
const MOST_JOINED_ROWS: usize = SMALL_TABLE_ROWS * 10;

/// What a query reads: the text after FROM, and the columns that it offers.
pub(super) struct Source {
    pub sql: String,
    pub scope: Vec<Field>,
    /// Terms that tell its rows apart, if there are such.
    pub key: Vec<String>,
    pub is_join: bool,
}

impl Source {
    /// A table or view, under an alias if one is given.
    pub fn of(table: &Table, alias: &str) -> Self {
        let (sql, prefix) = match alias {
            "" => (table.name.to_owned(), String::new()),
            alias => (format!("{} {alias}", table.name), format!("{alias}.")),
        };
        let key =
            table.key_columns().into_iter().map(|column| Field::of(column, &prefix).sql).collect();
        Self { sql, scope: Field::all_of(table, &prefix), key, is_join: false }
    }
}

impl Author<'_> {
    /// A query over a table, a view, a join, a subquery or a CTE.
    pub fn with_source(&mut self, body: fn(&mut Self, Source) -> String) -> String {
        if self.wants(Feature::Cte, 12) {
            let (inner, table) = self.derived("w");
            let hint = self.choices.one_of(&["", "", "MATERIALIZED ", "NOT MATERIALIZED "]);
            let source = self.joined_to(&table);
            return format!("WITH w AS {hint}({inner}) {}", body(self, source));
        }
        let source = if self.wants(Feature::Subquery, 10) {
            let (inner, table) = self.derived("d");
            Source { sql: format!("({inner}) d"), ..Source::of(&table, "d") }
        } else {
            let table = self.readable();
            self.joined_to(&table)
        };
        body(self, source)
    }

    pub fn readable(&mut self) -> Rc<Table> {
        if !self.schema.views.is_empty() && self.choices.percent(35) {
            let view = self.choices.one_of(&self.schema.views);
            // Its table has grown since it was made.
            let base = self.schema.tables.iter().find(|it| view.uses.first() == Some(&it.name));
            Rc::new(Table { rows: base.map_or(view.rows, |it| it.rows), ..Table::clone(&view) })
        } else {
            self.any_table()
        }
    }

    fn joined_to(&mut self, first: &Table) -> Source {
        if !self.wants(Feature::Join, 40) {
            let mut source = Source::of(first, "");
            let indexes = self
                .schema
                .indexes
                .iter()
                .filter(|index| index.table == first.name && !index.columns.is_empty());
            match self.choices.any_of(indexes) {
                Some(index) if self.choices.percent(20) => {
                    source.sql += &format!(" INDEXED BY {}", index.name)
                }
                Some(_) if self.choices.percent(5) => source.sql += " NOT INDEXED",
                _ => {}
            }
            return source;
        }
        let mut source = Source::of(first, "x");
        let mut rows = first.rows;
        for alias in &["y", "z"][..self.choices.weighted(&[(4, 1), (1, 2)])] {
            let (next, next_rows) = self.join_partner(alias);
            let is_large = rows * next_rows > MOST_JOINED_ROWS;
            let by_key = next.key.len() == 1 && (is_large || self.choices.percent(30));
            if is_large && !by_key {
                break;
            }
            rows *= if by_key { 1 } else { next_rows.max(1) };
            source = self.join(source, next, by_key);
        }
        source
    }

    /// A table, a view or a subquery, and about how many rows it has.
    fn join_partner(&mut self, alias: Name) -> (Source, usize) {
        if !self.wants(Feature::Subquery, 15) {
            let table = self.readable();
            return (Source::of(&table, alias), table.rows);
        }
        let (inner, table) = self.derived(alias);
        (Source { sql: format!("({inner}) {alias}"), ..Source::of(&table, alias) }, table.rows)
    }

    fn join(&mut self, left: Source, right: Source, by_key: bool) -> Source {
        let sides = usize::from(self.profile.knows(39) && self.profile.allows(Feature::RightJoin));
        let kind = self.choices.weighted(&[
            (5, "JOIN"),
            (5, "LEFT JOIN"),
            (2, "CROSS JOIN"),
            (sides, "RIGHT JOIN"),
            (sides, "FULL JOIN"),
        ]);
        let mut scope = [&left.scope[..], &right.scope].concat();
        // USING needs a name that stands once on each side.
        let shared = right.scope.iter().map(|field| field.column).filter(|column| {
            left.scope.iter().filter(|field| field.column.name == column.name).count() == 1
        });
        let shared = self.choices.any_of(shared).filter(|_| !by_key && left.key.len() < 2);
        let condition = match shared.filter(|_| self.wants(Feature::JoinUsing, 20)) {
            Some(_) if self.choices.percent(15) => String::new(),
            Some(column) => {
                // Without a table's name, it is the value of whichever side has a row.
                scope.push(Field::of(column, ""));
                format!(" USING ({})", column.name)
            }
            None => {
                let (own, comparison) = match by_key {
                    true => (right.key[0].clone(), "="),
                    false => (
                        self.choices.one_of(&right.scope).sql,
                        self.choices.one_of(&["=", "=", "=", "<", "IS"]),
                    ),
                };
                let other = self.choices.one_of(&left.scope).sql;
                let more = self.filter(&scope, 30).replacen("WHERE", "AND", 1);
                format!(" ON {own} {comparison} {other}{more}")
            }
        };
        let natural = if condition.is_empty() { "NATURAL " } else { "" };
        let has_key = !left.key.is_empty() && !right.key.is_empty();
        Source {
            sql: format!("{} {natural}{kind} {}{condition}", left.sql, right.sql),
            scope,
            key: if has_key { [left.key, right.key].concat() } else { Vec::new() },
            is_join: true,
        }
    }

    /// A query to read from, and its columns, under the given name.
    ///
    /// Planners merge such a query into the outer one, or push conditions into it. Most of the
    /// forms here are ones for which that is right only in part.
    pub fn derived(&mut self, name: Name) -> (String, Table) {
        let table = self.any_table();
        let source = Source::of(&table, "");
        let share = |feature, usual| self.profile.share(feature, usual);
        let forms = [
            (12, 0),
            (share(Feature::Query, 3), 1),
            (share(Feature::Grouping, 6), 2),
            (share(Feature::Query, 2), 3),
            (share(Feature::Compound, 4), 4),
            (share(Feature::Window, 3), 5),
        ];
        let pair = ["p", "q"].map(|name| Column::plain(name, Domain::Integer)).to_vec();
        let (sql, columns) = match self.choices.weighted(&forms) {
            0 => self.some_columns(&table),
            1 => {
                let (sql, columns) = self.some_columns(&table);
                let order = commas(source.key.iter().map(|term| term.clone() + self.direction()));
                (format!("{sql} ORDER BY {order} LIMIT {}", self.choices.magnitude(12)), columns)
            }
            2 => (self.two_terms(&source, "", "count(*)") + " GROUP BY 1", pair),
            3 => {
                let second = self.exact_term(&source.scope, false);
                (self.two_terms(&source, "DISTINCT ", &second), pair)
            }
            4 => {
                let arms = [(); 2].map(|()| {
                    let second = self.exact_term(&source.scope, false);
                    self.two_terms(&source, "", &second)
                });
                let all = self.choices.percent(50);
                (arms.join(if all { " UNION ALL " } else { self.compound_operator() }), pair)
            }
            _ => {
                let call = format!("CAST({} AS INTEGER)", self.window(&source));
                (self.two_terms(&source, "", &call), pair)
            }
        };
        let (rows, uses) = (table.rows, vec![table.name]);
        (sql, Table { rows, uses, ..Table::new(name, columns, Key::None) })
    }

    /// A query for an integer `p`, and for `second` as `q`.
    fn two_terms(&mut self, source: &Source, distinct: &str, second: &str) -> String {
        let (first, filter) =
            (self.exact_term(&source.scope, false), self.filter(&source.scope, 40));
        format!("SELECT {distinct}{first} AS p, {second} AS q FROM {}{filter}", source.sql)
    }

    /// A query for up to two columns, as `p` and `q`, and an expression as `r`.
    fn some_columns(&mut self, table: &Table) -> (String, Vec<Column>) {
        let scope = Field::all_of(table, "");
        let picked = self.choices.some_of(&table.columns, 2).into_iter().zip(["p", "q"]);
        let terms =
            commas(picked.clone().map(|(column, name)| format!("{} AS {name}", column.name)));
        let columns = picked.map(|(column, name)| Column { name, is_unique: false, ..*column });
        let (computed, filter) = (self.expression(&scope, 1), self.filter(&scope, 50));
        let sql = format!("SELECT {terms}, {computed} AS r FROM {}{filter}", table.name);
        (sql, columns.chain([Column::plain("r", Domain::Any)]).collect())
    }
}
