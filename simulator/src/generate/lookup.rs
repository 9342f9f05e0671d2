//! Queries that an index invites the planner to serve.
//!
//! A condition on a random column seldom meets an index, and an expression or partial index almost
//! never. These queries are built from an index's own terms, and then often changed a little: another
//! collation, another direction, another filter. So they fall on both sides of the planner's
//! decision whether the index may be used.

use super::author::{Author, Field, commas, joined};
use super::schema::{Column, Domain, Table};
use crate::feature::Feature;
use crate::sql::tokens;
use crate::value::Value;

impl Author<'_> {
    /// None if no index is thought to exist.
    pub fn lookup(&mut self) -> Option<String> {
        let index = self.choices.any_of(self.schema.indexes.iter())?.clone();
        let table = self.schema.tables.iter().find(|table| table.name == index.table)?.clone();
        let still_there =
            |field: &&Field| table.columns.iter().any(|it| it.name == field.column.name);
        let terms: Vec<Field> = index.terms.iter().take_while(still_there).cloned().collect();
        self.subqueries_left = 0;

        let equal = self.choices.below(terms.len());
        let mut conditions: Vec<String> = Vec::new();
        // With statistics, a planner may skip through the values of a first term that is left open.
        let skipped = usize::from(equal > 0 && self.wants(Feature::Analyze, 25));
        for Field { sql, column } in &terms[skipped..equal] {
            if self.choices.percent(20) {
                let values = self.list(2, 4, |author| author.value_to_seek(column));
                conditions.push(format!("{sql} IN ({values})"));
                continue;
            }
            let comparison = self.choices.one_of(&["=", "=", "IS"]);
            conditions.push(format!("{sql} {comparison} {}", self.value_to_seek(column)));
        }
        if let Some(last) = terms.get(equal).filter(|_| self.choices.percent(75)) {
            let is_indirect = self.choices.percent(8 + self.profile.lookalike_percent / 2);
            conditions.push(if is_indirect {
                self.via_column(&table, last)
            } else {
                self.range_of(last)
            });
        }
        if let Some(filter) = index.filter {
            conditions.extend(self.variant_of(filter, &table));
        }
        if self.wants(Feature::Join, 15) {
            // The index may choose the rows that match, but not decide whether there are any.
            let (on, rest) = conditions.into_iter().partition(|_| self.choices.percent(50));
            let (on, rest) = (clause("ON", on), clause("WHERE", rest));
            return Some(format!(
                "SELECT * FROM (SELECT 1 AS one) LEFT JOIN {}{on}{rest}",
                table.name
            ));
        }
        if !conditions.is_empty() && self.choices.percent(20) {
            // A row that two indexes both find must be given once.
            let other = self.other_lookup(&table);
            conditions = vec![format!("({} OR {other})", joined(conditions, " AND "))];
        }
        let from = format!("FROM {}{}", table.name, clause("WHERE", conditions));
        if !terms.is_empty() && self.wants(Feature::Subquery, 15) {
            // A unique index may make DISTINCT needless. Any of the equal rows may stand for them.
            let shown = commas(terms.iter().map(|term| self.collated(term)));
            return Some(format!("SELECT count(*) FROM (SELECT DISTINCT {shown} {from})"));
        }
        let shown = match terms.first().filter(|_| self.choices.percent(40)) {
            Some(covered) => &covered.sql,
            None => "*",
        };
        let mut sql = format!("SELECT {shown} {from}");
        if self.choices.percent(50) {
            let direction = self.maybe(40, " DESC");
            let leading: Vec<String> = terms[equal..].iter().map(|it| self.collated(it)).collect();
            let key = table.key_columns().into_iter().map(|column| column.name.to_owned());
            let order = commas(leading.into_iter().chain(key).map(|term| term + direction));
            sql += &format!(" ORDER BY {order} LIMIT {}", self.choices.magnitude(40));
        }
        Some(sql)
    }

    /// A partial index's condition, another one about the same columns, or none.
    fn variant_of(&mut self, filter: String, table: &Table) -> Option<String> {
        let mut scope = Field::all_of(table, "");
        scope.retain(|field| tokens(&filter).any(|token| token.text == field.sql));
        match self.choices.below(10) {
            0..5 => Some(filter),
            5..9 if !scope.is_empty() => Some(self.predicate(&scope, 0)),
            _ => None,
        }
    }

    /// Ties a term to another column, and that to a value, which a planner may then seek.
    fn via_column(&mut self, table: &Table, term: &Field) -> String {
        let Field { sql: other, column } = self.choices.one_of(&Field::all_of(table, ""));
        let column = self.choices.one_of(&[column, term.column]);
        format!("{} = {other} AND {other} = {}", term.sql, self.operand_for(&column))
    }

    /// A condition that the table's key, or any of its indexes, can serve.
    fn other_lookup(&mut self, table: &Table) -> String {
        let indexes = self.schema.indexes.iter().filter(|index| index.table == table.name);
        let leading = indexes.filter_map(|index| index.terms.first().cloned());
        let key = Field::of(table.key_columns()[0], "");
        let Field { sql, column } =
            self.choices.any_of(leading).filter(|_| self.choices.percent(50)).unwrap_or(key);
        match self.choices.below(3) {
            0 => format!("{sql} = {}", self.operand_for(&column)),
            1 => format!("{sql} IN ({})", self.list(2, 6, |author| author.operand_for(&column))),
            _ => format!("{sql} BETWEEN 0 AND {}", self.operand_for(&column)),
        }
    }

    fn value_to_seek(&mut self, column: &Column) -> String {
        if self.choices.percent(10) { "NULL".to_owned() } else { self.operand_for(column) }
    }

    fn collated(&mut self, field: &Field) -> String {
        if self.wants(Feature::Collation, 35) {
            format!("{} COLLATE {}", field.sql, self.collation_name())
        } else {
            field.sql.clone()
        }
    }

    fn range_of(&mut self, field: &Field) -> String {
        if field.column.domain == Domain::Text && self.choices.percent(25) {
            let (operator, any) = self.choices.one_of(&[("LIKE", '%'), ("GLOB", '*')]);
            let start = self.choices.one_of(&["a", "B", "cx", "d", "w1", "7", "-"]);
            let end = self.choices.one_of(&["", "", "y", "z"]);
            let pattern = self.spell(Value::text(format!("{start}{any}{end}")));
            let escape = self.maybe(if any == '%' { 20 } else { 0 }, " ESCAPE 'c'");
            // Whether a blob can match a pattern is a build option of SQLite's.
            return format!("{0} {operator} {pattern}{escape} AND typeof({0}) = 'text'", field.sql);
        }
        let term = self.collated(field);
        self.predicate(&[Field { sql: format!("({term})"), column: field.column }], 0)
    }
}

fn clause(keyword: &str, conditions: Vec<String>) -> String {
    if conditions.is_empty() {
        return String::new();
    }
    format!(" {keyword} {}", joined(conditions, " AND "))
}
