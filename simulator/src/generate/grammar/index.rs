//! CREATE INDEX, and the statistics by which a planner chooses among indexes.

use std::fmt::{self, Display};

use super::Grammar;
use crate::feature::Feature;
use crate::generate::schema::{Column, Field, Home, Index, IndexTerm, Key, Table};
use crate::generate::tree::{Clause, Expr, List, Name};
use crate::value::Value;

pub(super) const INDEX_NAMES: &[Name] = &["i0", "i1", "i2", "i3", "i4", "i5", "i6", "i7"];

impl Display for IndexTerm {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let expr = self.collation.into_iter().fold(self.field.expr.clone(), Expr::collate);
        write!(out, "{expr}{}", if self.is_descending { " DESC" } else { "" })
    }
}

impl Grammar<'_> {
    pub(super) fn index_term(&mut self, field: Field) -> IndexTerm {
        let collation = self.wants(Feature::Collation, 14).then(|| self.collation());
        IndexTerm { field, collation, is_descending: self.wants(Feature::ExoticIndex, 22) }
    }

    pub fn create_index(&mut self) -> String {
        let (name, table) = (self.fresh(INDEX_NAMES), self.any_table());
        let count = self.pick("terms of an index", &[(8, 1), (7, 2), (3, 3), (1, 4)]);
        let has_keys = self.choices.percent(20) || table.columns.iter().all(|it| it.is_key);
        let mut columns =
            self.choices.some_of(table.columns.iter().filter(|it| has_keys || !it.is_key), count);
        // Indexes that begin alike compete for a query, and share work in a write.
        if let Some(index) =
            self.choices.any_of(&table.indexes).filter(|_| self.chance("like another index", 25))
        {
            let own = index.terms.iter().filter_map(|it| {
                table.columns.iter().find(|column| column.name == it.field.column.name)
            });
            columns = own.chain(columns).take(count).collect();
        }
        if self.chance("column twice in an index", 4) {
            columns.push(columns[0]);
        }
        let is_computed = self.wants(Feature::ExoticIndex, 28);
        let computed = self.choices.below(columns.len());
        let mut terms = Vec::new();
        for (place, &column) in columns.into_iter().enumerate() {
            let is_formula = is_computed && (place == computed || self.choices.percent(25));
            let field = if is_formula { self.formula(&table) } else { Field::of(column, None) };
            terms.push(self.index_term(field));
        }
        // A twin differs only in the rows that it holds, or in being unique.
        let twin = self.choices.any_of(&table.indexes).filter(|_| self.chance("twin index", 15));
        let is_computed = twin.map_or(is_computed, |twin| {
            terms.clone_from(&twin.terms);
            terms.iter().any(|it| !matches!(it.field.expr, Expr::Column(..)))
        });
        let percent = if twin.is_some_and(|it| it.filter.is_none()) { 70 } else { 30 };
        let filter =
            self.wants(Feature::ExoticIndex, percent).then(|| self.index_filter(&table, &terms));
        let is_unique = self.wants(Feature::Unique, 22);
        let unique = if is_unique { "UNIQUE INDEX" } else { "INDEX" };
        // An index is in its table's database, which needs saying only for an attached one.
        let home = if table.home == Home::Attached { table.home } else { Home::Main };
        let head = if table.home == Home::Temp {
            format!("CREATE {unique} {name}")
        } else {
            self.creating(unique, home, name)
        };
        let sql = format!(
            "{head} ON {}({}){}",
            table.name,
            List(&terms),
            Clause(" WHERE ", filter.as_slice())
        );
        let is_free = !self.schema.has(name);
        if let Some(table) = self.schema.table_mut(table.name).filter(|_| is_free) {
            let is_plain = terms.len() == 1 && !is_computed && filter.is_none();
            table.is_entangled |= is_unique && !is_plain;
            for column in
                table.columns.iter_mut().filter(|it| it.name == terms[0].field.column.name)
            {
                column.is_unique |= is_unique && is_plain;
            }
            table.indexes.push(Index { name: Some(name), terms, filter, is_unique });
        }
        sql
    }

    fn index_filter(&mut self, table: &Table, terms: &[IndexTerm]) -> Expr {
        self.over_own_row(table, |it| {
            terms.iter().for_each(|term| it.note_term(&term.field));
            // As often as not, people pick an index's rows by a flag that it doesn't hold.
            let is_outside = |own: &Column| terms.iter().all(|it| it.field.column.name != own.name);
            let flag = it.choices.any_of(table.settable_columns().filter(is_outside));
            let flag = flag.filter(|_| it.chance("flag of a partial index", 50));
            let Field { expr, column } = flag.map_or_else(|| it.field(), |it| Field::of(it, None));
            match it.choices.below(if flag.is_some() { 5 } else { 10 }) {
                // Planners prove the first from many other conditions, and read a value out of the second.
                0 | 1 => Expr::Postfix(Box::new(expr), "IS NOT NULL"),
                2 | 3 => expr.with(it.choices.one_of(&["=", "=", "IS"]), it.operand_for(&column)),
                4 if flag.is_some() => expr.with(it.comparison_operator(), it.operand_for(&column)),
                4 | 5 => it.computed().expr,
                _ => it.filter(100).unwrap_or(expr),
            }
        })
    }

    pub fn analyze(&mut self) -> String {
        let index = self.choices.any_of(self.schema.index_names());
        let (table, index) = (self.any_table().name, index.unwrap_or("main"));
        let scope = self.choices.weighted(&[(14, ""), (4, table), (1, index), (1, "main")]);
        self.schema.has_statistics |= scope.is_empty();
        format!("ANALYZE {scope}").trim_end().to_owned()
    }

    /// Rows for `sqlite_stat1` that make small tables look large, so that they get the plans of large ones.
    pub fn statistics(&mut self) -> String {
        let mut rows = Vec::new();
        for table in self.schema.tables.clone().iter().filter(|it| it.home == Home::Main) {
            let size = self.choices.one_of(&[1usize, 10, 100, 1000, 10_000, 1_000_000]);
            let name = table.name.trim_matches(['"', '[', ']', '`']);
            let mut automatic = (1..).map(|number| format!("sqlite_autoindex_{name}_{number}"));
            for index in &table.indexes {
                let (mut stat, mut matches) = (size.to_string(), size);
                for _ in &index.terms {
                    matches = (matches / self.choices.one_of(&[1, 2, 2, 10, 1000])).max(1);
                    stat += &format!(" {matches}");
                }
                stat += self.choices.weighted(&[
                    (20, ""),
                    (1, " unordered"),
                    (1, " sz=200"),
                    (1, " noskipscan"),
                ]);
                let own = index.name.map(str::to_owned).or_else(|| automatic.next());
                rows.push([
                    Value::text(name),
                    own.map_or(Value::Null, Value::text),
                    Value::text(stat),
                ]);
            }
            if table.indexes.is_empty() || table.key == Key::Alias {
                rows.push([Value::text(name), Value::Null, Value::text(size.to_string())]);
            }
        }
        rows.push([Value::text("gone"), Value::text("gone"), Value::text("1 1")]);
        // Releases differ in how many rows ANALYZE has left there.
        let rows = Vec::from_iter(
            rows.iter().zip(100..).map(|(row, id)| format!("({id}, {})", List(row))),
        );
        format!("REPLACE INTO main.sqlite_stat1(rowid, tbl, idx, stat) VALUES {}", List(&rows))
    }
}
