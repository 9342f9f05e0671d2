//! Queries whose rows are fixed, whatever the plan.
//!
//! DISTINCT, UNION and LIMIT may keep any of several values that compare equal. Such a query is
//! *inexact*: its values are compared, or read by another query, only through `plain`.

use super::expression::COLLATIONS;
use super::{COLUMNS, DEPTH, Generator, Kind, Relation, Scope};

const JOINS: &str = "JOIN;LEFT JOIN;LEFT JOIN;CROSS JOIN;RIGHT JOIN;FULL JOIN";

struct Query {
    sql: String,
    is_exact: bool,
    is_ordered: bool,
}

impl Generator<'_> {
    pub(super) fn top_query(&mut self) {
        let known = self.relations.len();
        let with = self.maybe(6, Self::common_table);
        let width = 1 + self.below(COLUMNS.len());
        let Query { sql, is_exact, is_ordered } = self.query(width, false);
        self.relations.truncate(known);
        self.emit(Kind::Query { is_exact, is_ordered }, with + &sql);
    }

    fn common_table(&mut self) -> String {
        let mut body = self.subquery(COLUMNS.len());
        if self.one_in(3) {
            let scope = Scope { own: COLUMNS.map(String::from).into(), ..Scope::default() };
            let next = self.within(scope, |generator| generator.list(2, |it| it.expression(2)));
            let start = format!("SELECT 0, +b, +c FROM ({body})");
            body = format!("{start} UNION ALL SELECT a + 1, {next} FROM w WHERE a < 2");
        }
        self.relations.push(Relation { name: "w".into(), has_rowid: false, is_constrained: false });
        format!("WITH w(a, b, c) AS {}({body}) ", self.word(";MATERIALIZED ;NOT MATERIALIZED "))
    }

    /// A query with exact values.
    pub(super) fn subquery(&mut self, width: usize) -> String {
        self.subqueries_left = self.subqueries_left.saturating_sub(1);
        let query = self.query(width, true);
        if query.is_exact { query.sql } else { made_exact(&query.sql, width) }
    }

    /// A query with one row at most, or whose first row is fixed.
    pub(super) fn scalar_subquery(&mut self) -> String {
        self.subqueries_left -= 1;
        let table = self.pick(&self.relations.clone());
        if table.has_rowid && self.one_in(2) {
            let (alias, own) = self.alias(true);
            return self.within(self.inner_scope(own), |generator| {
                let (value, filter) = (generator.expression(1), generator.filter());
                let order = format!("ORDER BY {alias}.rowid{}", generator.word("; DESC"));
                format!("(SELECT {value} FROM {} {alias}{filter} {order})", table.name)
            });
        }
        let (from, own) = self.sources();
        self.within(self.inner_scope(own), |generator| {
            format!("(SELECT {} FROM {from}{})", generator.aggregate(), generator.filter())
        })
    }

    fn query(&mut self, width: usize, is_inner: bool) -> Query {
        let arms = self.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 3]);
        // Which arm gives a column of a compound subquery its affinity is open, so none has any.
        let hides_affinity = is_inner && arms > 1;
        let mut query = self.select(width, hides_affinity);
        for _ in 1..arms {
            let operator = self.word("UNION ALL;UNION ALL;UNION;INTERSECT;EXCEPT");
            let arm = self.select(width, hides_affinity);
            query.sql += &format!(" {operator} {}", arm.sql);
            query.is_exact &= arm.is_exact && operator == "UNION ALL";
        }
        if self.one_in(if is_inner { 6 } else { 2 }) {
            query.sql += &self.order(width);
            query.is_ordered = true;
            if self.one_in(if is_inner { 1 } else { 3 }) {
                let offset =
                    self.maybe(2, |generator| format!(" OFFSET {}", generator.small_integer()));
                query.sql += &format!(" LIMIT {}{offset}", self.small_integer());
                query.is_exact = false;
            }
        }
        query
    }

    /// By every column, so that only rows that compare equal can change places.
    fn order(&mut self, width: usize) -> String {
        let mut position = self.below(width);
        let terms = self.list(width, |generator| {
            let collation = generator.maybe(6, |it| format!(" COLLATE {}", it.word(COLLATIONS)));
            let direction = generator.word(";;; DESC; DESC; NULLS LAST; DESC NULLS FIRST");
            position += 1;
            format!("{}{collation}{direction}", (position - 1) % width + 1)
        });
        format!(" ORDER BY {terms}")
    }

    fn select(&mut self, width: usize, hides_affinity: bool) -> Query {
        let (from, own) = if self.one_in(12) { Default::default() } else { self.sources() };
        self.within(self.inner_scope(own), |generator| {
            let from = if from.is_empty() { from } else { format!(" FROM {from}") };
            let filter = generator.filter();
            let group = generator.maybe(4, Self::group);
            let mut names = COLUMNS.iter();
            let items = generator.list(width, |generator| {
                let value = generator.expression(DEPTH - 1);
                let value = if hides_affinity { format!("+({value})") } else { value };
                format!("{value} AS {}", names.next().unwrap_or(&"more"))
            });
            let distinct = generator.maybe(7, |_| "DISTINCT ".into());
            let sql = format!("SELECT {distinct}{items}{from}{filter}{group}");
            Query { sql, is_exact: distinct.is_empty(), is_ordered: false }
        })
    }

    pub(super) fn filter(&mut self) -> String {
        if self.below(4) == 0 {
            String::new()
        } else {
            format!(" WHERE {}", self.condition(DEPTH - 1))
        }
    }

    /// Makes the current query an aggregate one, and returns its GROUP BY and HAVING.
    fn group(&mut self) -> String {
        let scope = Scope { own: self.scope.own.clone(), ..Scope::default() };
        let count = if scope.own.is_empty() { 0 } else { self.below(3) };
        let keys =
            self.within(scope, |generator| Vec::from_iter((0..count).map(|_| generator.key())));
        self.scope.group = Some(keys.clone());
        if keys.is_empty() {
            return String::new();
        }
        let having = self.maybe(3, |generator| format!(" HAVING {}", generator.condition(1)));
        format!(" GROUP BY {}{having}", keys.join(", "))
    }

    /// Never a bare integer, which would name a result column.
    fn key(&mut self) -> String {
        match self.below(4) {
            0 | 1 => self.column(),
            2 => format!("{} COLLATE {}", self.column(), self.word(COLLATIONS)),
            _ => format!("coalesce({}, {})", self.expression(2), self.column()),
        }
    }

    /// The scope of a query that has these columns, inside the current one.
    pub(super) fn inner_scope(&self, own: Vec<String>) -> Scope {
        let mut outer = self.scope.outer.clone();
        if self.scope.group.is_none() {
            outer.extend_from_slice(&self.scope.own);
        }
        Scope { own, outer, group: None }
    }

    /// What follows FROM, and its columns.
    fn sources(&mut self) -> (String, Vec<String>) {
        let (mut from, mut columns) = self.source();
        for joined in 0..self.pick(&[0, 0, 0, 1, 1, 2]) {
            let (source, more) = self.source();
            columns.extend(more);
            let join = self.word(JOINS);
            from += &match self.below(8) {
                5 => format!(", {source}"),
                6 if joined == 0 => {
                    let shared = self.word("a;b;c");
                    format!(" {join} {source} USING ({shared})")
                }
                7 if joined == 0 => format!(" NATURAL {join} {source}"),
                _ => {
                    let scope = self.inner_scope(columns.clone());
                    format!(" {join} {source} ON {}", self.within(scope, |it| it.condition(1)))
                }
            };
        }
        (from, columns)
    }

    fn source(&mut self) -> (String, Vec<String>) {
        let (source, has_rowid) = if self.subqueries_left > 0 && self.one_in(5) {
            (format!("({})", self.subquery(COLUMNS.len())), false)
        } else {
            let relation = self.pick(&self.relations.clone());
            (relation.name, relation.has_rowid)
        };
        let (alias, columns) = self.alias(has_rowid);
        (format!("{source} {alias}"), columns)
    }

    fn alias(&mut self, has_rowid: bool) -> (String, Vec<String>) {
        self.aliases += 1;
        let alias = format!("s{}", self.aliases);
        let names = COLUMNS.iter().chain(&COLUMNS[..2]).chain(has_rowid.then_some(&"rowid"));
        let columns = names.map(|name| format!("{alias}.{name}")).collect();
        (alias, columns)
    }
}

fn made_exact(query: &str, width: usize) -> String {
    let items = COLUMNS.map(|name| format!("plain({name}) AS {name}"));
    format!("SELECT {} FROM ({query})", items[..width].join(", "))
}
