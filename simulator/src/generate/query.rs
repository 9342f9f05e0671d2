//! Queries, each with exactly one right answer.

use super::author::{Author, Field, SMALL_TABLE_ROWS, commas};
use super::schema::{Collation, Key, Table};
use super::source::Source;
use crate::content::SCHEMA_QUERY;
use crate::feature::Feature;

impl Author<'_> {
    pub fn query(&mut self) -> String {
        if let Some(lookup) = self.wants(Feature::Lookup, 25).then(|| self.lookup()).flatten() {
            return lookup;
        }
        let share = |feature, usual| self.profile.share(feature, usual);
        let forms = [
            (8, 0),
            (3, 1),
            (3, 2),
            (share(Feature::Query, 10), 3),
            (share(Feature::Grouping, 6), 4),
            (share(Feature::Compound, 3), 5),
            (share(Feature::Window, 3), 6),
            (share(Feature::Cte, 1), 7),
        ];
        match self.choices.weighted(&forms) {
            0 => {
                let table = self.any_table();
                let filter = self.filter(
                    &Field::all_of(&table, ""),
                    if table.rows > SMALL_TABLE_ROWS { 90 } else { 40 },
                );
                format!("SELECT * FROM {}{filter}", table.name)
            }
            1 => {
                let table = self.any_table();
                format!("SELECT * FROM {} WHERE {}", table.name, self.one_row(&table))
            }
            2 => {
                let source = Source::of(&self.any_table(), "");
                let totals = self.list(1, 3, |author| author.aggregate(&source.scope));
                let filter = self.filter(&source.scope, 40);
                let may_have = self.profile.knows(39) && self.profile.allows(Feature::Grouping);
                let having = if may_have { self.having(&source.scope) } else { String::new() };
                format!("SELECT {totals} FROM {}{filter}{having}", source.sql)
            }
            3 => self.with_source(Self::projection),
            4 => self.with_source(Self::grouping),
            5 => self.compound(),
            6 => self.with_source(Self::windowing),
            _ => self.recursion(),
        }
    }

    /// A WHERE clause, this many times in a hundred.
    pub fn filter(&mut self, scope: &[Field], percent: usize) -> String {
        let depth = self.choices.below(3);
        if self.choices.percent(percent) {
            format!(" WHERE {}", self.predicate(scope, depth))
        } else {
            String::new()
        }
    }

    /// A condition that at most one row of the table meets.
    pub fn one_row(&mut self, table: &Table) -> String {
        let key = table.key_columns();
        let (columns, name) = (commas(key.iter().map(|column| column.name)), table.name);
        if key.len() > 1
            || table.key != Key::Alias && self.choices.percent(50)
            || self.wants(Feature::Subquery, 30)
        {
            let order =
                commas(key.iter().map(|column| column.name.to_owned() + self.maybe(30, " DESC")));
            let skipped = self.choices.below(table.rows.clamp(1, 30)) / 2;
            let left = if key.len() > 1 { format!("({columns})") } else { columns.clone() };
            return format!(
                "{left} = (SELECT {columns} FROM {name} ORDER BY {order} LIMIT 1 OFFSET {skipped})"
            );
        }
        format!("{columns} = {}", self.existing_key(table, &key[0]))
    }

    fn projection(&mut self, source: Source) -> String {
        let Source { sql: from, scope, key, .. } = source;
        let filter = self.filter(&scope, 70);
        if self.choices.percent(8) {
            return format!(
                "SELECT {} FROM {from}{filter}",
                self.choices.one_of(&["*", "count(*)"])
            );
        }
        if self.choices.percent(25) {
            let (count, as_text) = (self.choices.between(1, 3), self.choices.percent(30));
            let terms = self.list(count, count, |author| author.exact_term(&scope, as_text));
            return format!(
                "SELECT {}{terms} FROM {from}{filter}{}",
                self.maybe(70, "DISTINCT "),
                self.order_by_position(count)
            );
        }
        let terms = self.list(1, 4, |author| {
            let depth = author.choices.below(3);
            author.expression(&scope, depth)
        });
        if key.is_empty() || self.choices.percent(45) {
            return format!("SELECT {terms} FROM {from}{filter}");
        }
        let count = self.choices.below(3);
        let leading =
            self.choices.some_of(&scope, count).into_iter().map(|field| field.sql.clone());
        let order: Vec<String> = leading.chain(key).collect();
        let order = commas(order.into_iter().map(|term| term + self.direction()));
        format!("SELECT {terms} FROM {from}{filter} ORDER BY {order}{}", self.limit())
    }

    pub fn direction(&mut self) -> &'static str {
        self.choices.weighted(&[
            (10, ""),
            (6, " DESC"),
            (1, " NULLS LAST"),
            (1, " DESC NULLS FIRST"),
        ])
    }

    fn limit(&mut self) -> String {
        match self.choices.below(5) {
            0 | 1 => format!(" LIMIT {}", self.choices.below(8)),
            2 => format!(" LIMIT {} OFFSET {}", self.choices.between(1, 8), self.choices.below(4)),
            _ => String::new(),
        }
    }

    /// Perhaps an ORDER BY over all the result's columns, and a LIMIT.
    fn order_by_position(&mut self, count: usize) -> String {
        if self.choices.percent(50) {
            return String::new();
        }
        let positions = self.choices.some_of(1..=count, count);
        // A term may have taken a collation from a column inside it.
        let order = commas(
            positions
                .into_iter()
                .map(|position| format!("{position} COLLATE BINARY{}", self.direction())),
        );
        format!(" ORDER BY {order}{}", self.limit())
    }

    fn windowing(&mut self, source: Source) -> String {
        let calls = self.list(1, 2, |author| author.window(&source));
        let Source { sql: from, scope, .. } = source;
        let shown = self.expression(&scope, 0);
        format!("SELECT {shown}, {calls} FROM {from}{}", self.filter(&scope, 50))
    }

    fn grouping(&mut self, source: Source) -> String {
        let Source { sql: from, scope, .. } = source;
        let field = self.choices.one_of(&scope);
        // Any member may stand for its group, so what is shown must be the same for all of them.
        let (shown, group) = match field.column.collation {
            Collation::NoCase => (format!("lower({})", field.sql), field.sql),
            Collation::RightTrim => (format!("rtrim({})", field.sql), field.sql),
            Collation::Binary => {
                let as_text = self.choices.percent(30);
                (self.exact_term(&scope, as_text), "1".to_owned())
            }
        };
        let totals = self.list(1, 3, |author| author.aggregate(&scope));
        let filter = self.filter(&scope, 40);
        let having = self.having(&scope);
        format!("SELECT {shown}, {totals} FROM {from}{filter} GROUP BY {group}{having}")
    }

    fn having(&mut self, scope: &[Field]) -> String {
        match self.choices.below(5) {
            0 => format!(" HAVING count(*) > {}", self.choices.magnitude(8) - 1),
            1 => format!(" HAVING {} >= {}", self.aggregate(scope), self.choices.below(4)),
            _ => String::new(),
        }
    }

    pub fn compound_operator(&mut self) -> &'static str {
        self.choices.one_of(&[" UNION ", " UNION ALL ", " INTERSECT ", " EXCEPT "])
    }

    fn compound(&mut self) -> String {
        let kinds: Vec<bool> =
            (0..self.choices.between(1, 2)).map(|_| self.choices.percent(30)).collect();
        let mut sql = String::new();
        for index in 0..self.choices.between(2, 3) {
            if index > 0 {
                sql += self.compound_operator();
            }
            let Source { sql: from, scope, .. } = Source::of(&self.readable(), "");
            let terms = commas(kinds.iter().map(|&as_text| self.exact_term(&scope, as_text)));
            sql += &format!("SELECT {terms} FROM {from}{}", self.filter(&scope, 60));
        }
        sql + &self.order_by_position(kinds.len())
    }

    /// A CTE called `n`, whose column `i` counts from `first`.
    pub fn counter(first: usize, count: usize) -> String {
        format!(
            "WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {})",
            first + count - 1
        )
    }

    fn recursion(&mut self) -> String {
        let Some(table) = self.small_table() else {
            return Self::counter(1, 5) + " SELECT sum(i) FROM n";
        };
        let Source { sql: from, scope, .. } = Source::of(&table, "x");
        let (one, other) = (self.choices.one_of(&scope).sql, self.choices.one_of(&scope).sql);
        if self.choices.percent(50) {
            let counter = Self::counter(0, self.choices.between(1, 9));
            return format!(
                "{counter} SELECT i, count({other}) FROM n LEFT JOIN {from} ON {one} = i GROUP BY i"
            );
        }
        let step = format!("SELECT CAST({other} AS INTEGER) FROM r JOIN {from} ON {one} = r.i");
        // Older releases take the column's affinity from the first term alone.
        let first = self.choices.between(1, 4);
        let first = if self.profile.knows(41) {
            first.to_string()
        } else {
            format!("CAST({first} AS INTEGER)")
        };
        format!("WITH RECURSIVE r(i) AS (SELECT {first} UNION {step}) SELECT i FROM r")
    }

    /// A small table for a subquery, with a WHERE clause that may refer to the outer query.
    fn inner_source(&mut self, outer: &[Field]) -> Option<Source> {
        self.subqueries_left -= 1;
        let mut source = Source::of(&*self.small_table()?, &format!("s{}", self.subqueries_left));
        let outer = self.choices.one_of(outer).sql;
        source.sql += &if self.choices.percent(60) {
            format!(
                " WHERE {} {} {outer}",
                self.choices.one_of(&source.scope).sql,
                self.choices.one_of(&["=", "=", "<", ">="])
            )
        } else {
            self.filter(&source.scope, 60)
        };
        Some(source)
    }

    pub fn scalar_subquery(&mut self, outer: &[Field]) -> String {
        let Some(Source { sql: from, scope, key, .. }) = self.inner_source(outer) else {
            return "(SELECT 1)".to_owned();
        };
        if self.choices.percent(60) {
            return format!("(SELECT {} FROM {from})", self.aggregate(&scope));
        }
        format!(
            "(SELECT {} FROM {from} ORDER BY {} LIMIT 1)",
            self.expression(&scope, 0),
            commas(key)
        )
    }

    pub fn subquery_test(&mut self, outer: &[Field]) -> String {
        let Some(Source { sql: from, scope, .. }) = self.inner_source(outer) else {
            return "EXISTS (SELECT 1)".to_owned();
        };
        let not = self.maybe(30, "NOT ");
        if self.choices.percent(50) {
            return format!("{not}EXISTS (SELECT 1 FROM {from})");
        }
        if self.wants(Feature::Compound, 15) {
            let (left, right) = (self.exact_term(&scope, false), self.exact_term(&scope, false));
            let (operator, tested) = (self.compound_operator(), self.choices.one_of(outer).sql);
            return format!(
                "{tested} {not}IN (SELECT {left} FROM {from}{operator}SELECT {right} FROM {from})"
            );
        }
        let width = if self.wants(Feature::RowValue, 20) { 2 } else { 1 };
        let [tested, given] = [outer, &scope]
            .map(|fields| self.list(width, width, |author| author.choices.one_of(fields).sql));
        format!("({tested}) {not}IN (SELECT {given} FROM {from})")
    }

    /// A statement that shows the schema, or checks the database.
    pub fn introspection(&mut self) -> String {
        let table = self.any_table().name;
        match self.choices.below(12) {
            0 | 1 => SCHEMA_QUERY.to_owned(),
            2 | 3 => "PRAGMA schema_version".to_owned(),
            4 | 5 => format!("PRAGMA table_info({table})"),
            6 => format!("PRAGMA index_list({table})"),
            7 if self.profile.has(Feature::Autoincrement) => {
                "SELECT * FROM sqlite_sequence".to_owned()
            }
            8 => format!("PRAGMA {}", self.choices.one_of(&["integrity_check", "quick_check"])),
            9 if self.profile.allows(Feature::ForeignKeyCheck) => {
                format!("PRAGMA foreign_key_check({table})")
            }
            10 => "PRAGMA user_version".to_owned(),
            _ => "SELECT changes(), last_insert_rowid()".to_owned(),
        }
    }
}
