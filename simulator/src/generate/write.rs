//! INSERT, UPDATE and DELETE.

use std::rc::Rc;

use super::author::{Author, Field, SMALL_TABLE_ROWS, commas, names};
use super::schema::{Column, Domain, Key, Table};
use super::source::Source;
use crate::feature::Feature;

/// A table that is thought to hold more rows than this gets no more in bulk.
const LARGE_TABLE_ROWS: usize = 300;

impl Author<'_> {
    pub fn write(&mut self) -> String {
        let views = self.schema.views.iter().filter(|view| self.schema.has_triggers(view.name));
        if let Some(view) = self.choices.any_of(views.cloned()).filter(|_| self.choices.percent(20))
        {
            return self.write_to_view(&view);
        }
        let table = self.any_table();
        let share = |feature, usual| self.profile.share(feature, usual);
        let growth = usize::from(table.rows < LARGE_TABLE_ROWS);
        let forms = [
            (if table.rows < 4 { 90 } else { 30 }, 0),
            (share(Feature::Bulk, 5) * growth, 1),
            (share(Feature::InsertSelect, 4) * growth, 2),
            (20, 3),
            (8, 4),
            (share(Feature::KeyChange, 12), 5),
            (10, 6),
            (share(Feature::UpdateFrom, 3), 7),
            (3 + share(Feature::Purge, 4), 8),
        ];
        let sql = match self.choices.weighted(&forms) {
            0 => self.insert(&table),
            1 => return self.bulk_insert(&table),
            2 => self.insert_select(&table),
            3 => self.update_one(&table, false),
            4 => self.update_many(&table),
            5 if self.choices.percent(70) => self.update_one(&table, true),
            5 => self.shift_keys(&table),
            6 => format!("DELETE FROM {} WHERE {}", table.name, self.one_row(&table)),
            7 => self.update_from(&table),
            _ => self.delete_many(&table),
        };
        sql + &self.returning(&table)
    }

    /// A write that is likely to change many pages.
    pub fn heavy_write(&mut self) -> String {
        let table = self.any_table();
        match self.choices.below(3) {
            _ if table.rows <= SMALL_TABLE_ROWS => self.bulk_insert(&table),
            0 => self.delete_many(&table),
            _ => self.update_many(&table),
        }
    }

    fn grow(&mut self, table: &Table, rows: impl FnOnce(usize) -> usize) {
        if let Some(table) = self.schema.table_mut(table.name) {
            table.rows = rows(table.rows);
        }
    }

    pub fn conflict_mode(&mut self) -> &'static str {
        let modes = [
            (4, " OR REPLACE"),
            (3, " OR IGNORE"),
            (2, " OR FAIL"),
            (1, " OR ROLLBACK"),
            (1, " OR ABORT"),
        ];
        if self.wants(Feature::ConflictMode, 35) { self.choices.weighted(&modes) } else { "" }
    }

    /// One of `modes`, for an insert that would mostly collide without one.
    pub fn lenient_mode(&mut self, modes: &[&'static str]) -> &'static str {
        let mode = self.choices.one_of(modes);
        if self.profile.allows(Feature::ConflictMode) { mode } else { "" }
    }

    fn returning(&mut self, table: &Table) -> String {
        if !self.wants(Feature::Returning, 12) {
            return String::new();
        }
        // What a subquery sees in RETURNING is left open.
        self.subqueries_left = 0;
        let scope = Field::all_of(table, "");
        let terms = if self.choices.percent(40) {
            "*".to_owned()
        } else {
            self.list(1, 2, |author| author.expression(&scope, 1))
        };
        format!(" RETURNING {terms}")
    }

    /// The columns that an INSERT gives values for.
    pub fn inserted_columns(&mut self, table: &Table) -> Vec<Column> {
        let gives_key = matches!(table.key, Key::Clustered(_))
            || self.choices.percent(if table.key == Key::Alias { 40 } else { 10 });
        let key = if gives_key { table.key_columns() } else { Vec::new() };
        let data = table
            .settable_columns()
            .filter(|column| column.is_required || self.choices.percent(85));
        let columns: Vec<Column> = key.into_iter().chain(data.copied()).collect();
        if columns.is_empty() { table.columns[..1].to_vec() } else { columns }
    }

    /// Makes an expression fail, on this row, after the rows before it have been written.
    fn overflow(operand: &str) -> String {
        format!("abs(-9223372036854775807 - ({operand}))")
    }

    fn insert(&mut self, table: &Table) -> String {
        let (mode, columns) = (self.conflict_mode(), self.inserted_columns(table));
        let count = self.choices.weighted(&[(6, 1), (2, 2), (2, 3), (1, 6)]);
        self.grow(table, |rows| rows + count);
        if self.wants(Feature::DefaultValue, 3) {
            return format!("INSERT{mode} INTO {} DEFAULT VALUES", table.name);
        }
        let mut rows: Vec<Vec<String>> = (0..count)
            .map(|_| columns.iter().map(|column| self.value_for(column)).collect())
            .collect();
        if self.wants(Feature::ExpressionError, 4) {
            rows[count - 1][0] = Self::overflow("1");
        }
        let rows = commas(rows.into_iter().map(|row| format!("({})", commas(row))));
        let listed = if columns.len() == table.columns.len()
            && table.key != Key::Hidden
            && self.choices.percent(30)
        {
            String::new()
        } else {
            format!("({})", names(&columns))
        };
        format!("INSERT{mode} INTO {}{listed} VALUES {rows}{}", table.name, self.upsert(table))
    }

    fn upsert(&mut self, table: &Table) -> String {
        if !self.wants(Feature::Upsert, 25) {
            return String::new();
        }
        let mut targets = vec![String::new()];
        if table.key != Key::Hidden {
            targets.push(format!("({})", names(&table.key_columns())));
        }
        targets.extend(
            table
                .data_columns()
                .iter()
                .filter(|column| column.is_unique)
                .map(|column| format!("({})", column.name)),
        );
        // Only the last clause may go without a target.
        let named = self.choices.any_of(&targets[1..]).filter(|_| self.choices.percent(20));
        let first = named.map_or(String::new(), |target| self.upsert_clause(table, target));
        let target = self.choices.any_of(targets.iter().filter(|it| Some(*it) != named));
        first + &self.upsert_clause(table, target.map_or("", String::as_str))
    }

    fn upsert_clause(&mut self, table: &Table, target: &str) -> String {
        // Older releases give the new row its columns' types and collations only if it goes in.
        let is_typed = self.profile.knows(55);
        if self.choices.percent(25) || !is_typed && table.is_strict() {
            return format!(" ON CONFLICT{target} DO NOTHING");
        }
        if !self.profile.allows(Feature::UpsertSubquery) {
            self.subqueries_left = 0;
        }
        let mut excluded = Field::all_of(table, "excluded.");
        for field in excluded.iter_mut().filter(|_| !is_typed) {
            field.sql = format!("coalesce({}, NULL)", field.sql);
        }
        let scope = [Field::all_of(table, ""), excluded].concat();
        let may_name_key = table.key != Key::Hidden || self.profile.allows(Feature::RowidName);
        let changes_key = may_name_key && self.wants(Feature::KeyChange, 20);
        let assignments = self.assignments(table, &scope, changes_key, true);
        format!(" ON CONFLICT{target} DO UPDATE SET {assignments}{}", self.filter(&scope, 20))
    }

    fn bulk_insert(&mut self, table: &Table) -> String {
        let has_long = table.columns.iter().any(|column| column.domain == Domain::Long);
        let most = if has_long && self.profile.settings.page_size > 4096 { 2 } else { 16 };
        let count = 4 + 6 * self.choices.magnitude(most);
        let counter = Self::counter(self.choices.below(self.profile.key_limit * 2) + 1, count);
        let columns = self.inserted_columns(table);
        let terms = commas(columns.iter().map(|column| {
            // Rising, falling and scattered keys split pages in different places.
            let number = self.choices.one_of(&["i", "i", "5000 - i", "i - 50", "i * 7919 % 1009"]);
            let number = if column.is_unique {
                number.to_owned()
            } else {
                format!("({number}) % {}", self.profile.key_limit)
            };
            match column.domain {
                _ if column.parent.is_some() => "NULL".to_owned(),
                Domain::Reference => "NULL".to_owned(),
                Domain::Text => format!("'w' || ({number})"),
                Domain::Blob => format!("CAST({number} AS BLOB)"),
                Domain::Long => {
                    let most = self.long_length().min(self.profile.settings.page_size as usize * 2);
                    let spread = self.choices.one_of(&[13, most / 2 + 1]);
                    let least = (most / 2).saturating_sub(spread / 2);
                    format!("printf('%0*d', {least} + i * 37 % {spread}, {number})")
                }
                _ => number,
            }
        }));
        self.grow(table, |rows| rows + count);
        let mode = self.lenient_mode(&["", " OR IGNORE", " OR IGNORE", " OR REPLACE"]);
        format!(
            "{counter} INSERT{mode} INTO {}({}) SELECT {terms} FROM n",
            table.name,
            names(&columns)
        )
    }

    fn insert_select(&mut self, table: &Table) -> String {
        let (mode, columns) = (self.conflict_mode(), self.inserted_columns(table));
        let Source { sql: from, scope, key, .. } = Source::of(&self.any_table(), "x");
        let terms = commas(columns.iter().map(|column| self.term_for(column, &scope)));
        let (filter, limit) = (self.filter(&scope, 50), self.choices.magnitude(20));
        self.grow(table, |rows| rows + limit / 2);
        format!(
            "INSERT{mode} INTO {}({}) SELECT {terms} FROM {from}{filter} ORDER BY {} LIMIT {limit}{}",
            table.name,
            names(&columns),
            commas(key),
            self.upsert(table)
        )
    }

    /// A value for a column, which may be computed from a row.
    pub fn term_for(&mut self, column: &Column, scope: &[Field]) -> String {
        let alike =
            self.choices.any_of(scope.iter().filter(|field| field.column.domain == column.domain));
        match (alike, column.domain) {
            (_, Domain::Any) if self.choices.percent(40) => self.expression(scope, 2),
            _ if !column.is_unique && self.wants(Feature::MixedTypes, 20) => {
                self.expression(scope, 2)
            }
            (Some(field), Domain::Integer | Domain::Real) if self.choices.percent(50) => {
                format!("{} + {}", field.sql, self.choices.magnitude(self.profile.key_limit))
            }
            (Some(field), Domain::Text) if self.choices.percent(30) => {
                format!("{} || '{}'", field.sql, self.choices.one_of(&["x", "y"]))
            }
            // A value of the same length can be written over the old one, in its own pages.
            (Some(field), Domain::Long) if self.choices.percent(30) => {
                let forms = ["zeroblob(length($))", "printf('%0*d', length($), 7)"];
                self.choices.one_of(&forms).replace('$', &field.sql)
            }
            (Some(field), _) if self.choices.percent(20) => field.sql.clone(),
            _ => self.value_for(column),
        }
    }

    pub fn assignments(
        &mut self,
        table: &Table,
        scope: &[Field],
        changes_key: bool,
        may_collide: bool,
    ) -> String {
        let count = if changes_key {
            self.choices.below(3)
        } else {
            self.choices.weighted(&[(3, 1), (2, 2), (1, 3)])
        };
        let mut columns = self.choices.some_of(
            table.settable_columns().copied().filter(|it| may_collide || !it.is_unique),
            count,
        );
        if changes_key || columns.is_empty() && may_collide {
            let key = self.choices.one_of(&table.key_columns());
            let is_renamed = table.key == Key::Alias
                && self.profile.allows(Feature::RowidName)
                && self.choices.percent(15);
            let at = self.choices.below(columns.len() + 1);
            columns.insert(
                at,
                Column {
                    name: if is_renamed { "rowid" } else { key.name },
                    is_required: true,
                    ..key
                },
            );
        }
        if columns.is_empty() {
            return format!("{0} = {0}", self.choices.one_of(&table.columns).name);
        }
        let terms: Vec<String> =
            columns.iter().map(|column| self.term_for(column, scope)).collect();
        if columns.len() > 1 && self.wants(Feature::RowValue, 10) {
            return format!("({}) = ({})", names(&columns), commas(terms));
        }
        commas(columns.iter().zip(terms).map(|(column, term)| format!("{} = {term}", column.name)))
    }

    fn update_one(&mut self, table: &Table, changes_key: bool) -> String {
        let (mode, assignments) = (
            self.conflict_mode(),
            self.assignments(table, &Field::all_of(table, ""), changes_key, true),
        );
        format!("UPDATE{mode} {} SET {assignments} WHERE {}", table.name, self.one_row(table))
    }

    /// Whether changing one of the table's rows can affect what happens to the next.
    fn is_order_sensitive(&self, table: &Table) -> bool {
        table.is_entangled || self.schema.has_triggers(table.name)
    }

    /// A WHERE clause for a write to many rows.
    fn many_rows(&mut self, table: &Table) -> String {
        if self.is_order_sensitive(table) && self.choices.percent(85) {
            return format!(" WHERE {}", self.one_row(table));
        }
        let scope = Field::all_of(table, "");
        match table.key_columns()[..] {
            [Column { name: key, domain: Domain::Integer, .. }] if self.choices.percent(40) => {
                let (comparison, bound) =
                    (self.choices.one_of(&["<", ">"]), self.choices.below(table.rows + 2));
                if self.choices.percent(50) {
                    format!(" WHERE {key} {comparison} {bound}")
                } else {
                    format!(" WHERE {key} % {} = 1", self.choices.between(2, 4))
                }
            }
            _ => self.filter(&scope, 85),
        }
    }

    fn update_many(&mut self, table: &Table) -> String {
        // Whether a subquery sees the rows that the statement has already changed is left open.
        self.subqueries_left = 0;
        let (scope, key) = (Field::all_of(table, ""), table.key_columns()[0].name);
        let unique =
            self.choices.any_of(table.settable_columns().filter(|column| column.is_unique));
        let assignments = match unique {
            // The second row collides with the first, whichever they are.
            Some(column) if self.choices.percent(15) => {
                format!("{} = {}", column.name, self.operand_for(column))
            }
            _ if self.wants(Feature::ExpressionError, 15) => {
                let failing = Self::overflow(&format!(
                    "{key} IS {}",
                    self.choices.between(2, table.rows.clamp(2, 9))
                ));
                format!(
                    "{} = {failing} % 7",
                    table.settable_columns().last().map_or(key, |column| column.name)
                )
            }
            _ => self.assignments(table, &scope, false, false),
        };
        format!("UPDATE {} SET {assignments}{}", table.name, self.many_rows(table))
    }

    /// Each row meets at most one of the other table's, as they are joined on its integer key.
    fn update_from(&mut self, table: &Table) -> String {
        let other = self.any_table();
        let is_keyed = matches!(other.key, Key::Alias | Key::Hidden);
        if !is_keyed
            || self.is_order_sensitive(table)
            || table.settable_columns().all(|it| it.is_unique)
        {
            return self.update_many(table);
        }
        self.subqueries_left = 0;
        let Source { sql: from, scope, key, .. } = Source::of(&other, "x");
        let own = Field::all_of(table, &format!("{}.", table.name));
        let link = format!("{} = {}", key[0], self.choices.one_of(&own).sql);
        let scope = [scope, own].concat();
        let assignments = self.assignments(table, &scope, false, false);
        let filter = self.filter(&scope, 40).replacen("WHERE", "AND", 1);
        format!("UPDATE {} SET {assignments} FROM {from} WHERE {link}{filter}", table.name)
    }

    /// Moves many keys at once, far enough that none lands on another that moves.
    fn shift_keys(&mut self, table: &Table) -> String {
        self.subqueries_left = 0;
        let key = table.key_columns()[0];
        let moved = match key.domain {
            Domain::Integer => format!(
                "{} {} {}",
                key.name,
                self.choices.one_of(&["+", "-"]),
                self.choices.between(7, 99) * 1013
            ),
            _ => format!("{} || '#{}'", key.name, self.choices.below(100)),
        };
        let others = if self.choices.percent(40) {
            format!(", {}", self.assignments(table, &Field::all_of(table, ""), false, false))
        } else {
            String::new()
        };
        format!("UPDATE {} SET {} = {moved}{others}{}", table.name, key.name, self.many_rows(table))
    }

    fn delete_many(&mut self, table: &Table) -> String {
        if table.rows > SMALL_TABLE_ROWS {
            self.subqueries_left = 0;
        }
        let filter = self.many_rows(table);
        self.grow(table, |rows| if filter.is_empty() { 0 } else { rows - rows / 4 });
        format!("DELETE FROM {}{filter}", table.name)
    }

    /// A write that a view's INSTEAD OF triggers carry out.
    fn write_to_view(&mut self, view: &Rc<Table>) -> String {
        let (name, column) = (view.name, view.columns[0]);
        let filter = format!("WHERE {} = {}", column.name, self.operand_for(&column));
        match self.choices.below(4) {
            0 => format!("DELETE FROM {name} {filter}"),
            1 => {
                format!("UPDATE {name} SET {} = {} {filter}", column.name, self.value_for(&column))
            }
            _ => format!(
                "INSERT INTO {name} VALUES ({})",
                commas(view.columns.iter().map(|column| self.value_for(column)))
            ),
        }
    }
}
