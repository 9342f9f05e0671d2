//! INSERT, and its upsert clauses.

use std::rc::Rc;

use super::cte::counter;
use super::query::{Shape, Usage};
use super::scope::{Level, Relation};
use super::write::overflow_if;
use super::{Grammar, Place, when};
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Index, IndexTerm, Key, Table};
use crate::generate::tree::{
    Change, Core, Expr, Limit, Name, Ordering, Query, Select, Source, Upsert, Write,
};
use crate::value::Value;

const UPSERT_PERCENT: usize = 25;

impl Grammar<'_> {
    /// The columns that an INSERT gives values for.
    fn inserted_columns(&mut self, table: &Table) -> Vec<Column> {
        self.columns_to_insert(table, false)
    }

    fn columns_to_insert(&mut self, table: &Table, needs_key: bool) -> Vec<Column> {
        let gives_key = table.key == Key::Declared
            || needs_key && table.key == Key::Alias
            || self.choices.percent(if table.key == Key::Alias { 55 } else { 10 });
        let hidden = (gives_key && table.key == Key::Hidden).then(|| Column::rowid("rowid"));
        let mut is_given = |column: &&Column| match column.is_key {
            true => gives_key,
            false => !column.is_generated && (column.is_required || self.choices.percent(90)),
        };
        let mut columns = Vec::from_iter(
            hidden.into_iter().chain(table.columns.iter().filter(&mut is_given).copied()),
        );
        if columns.is_empty() {
            columns.extend(table.columns.iter().find(|it| !it.is_generated));
        }
        if self.chance("columns in another order", 8) {
            columns.reverse();
        }
        columns
    }

    /// Values for a new row, which takes the key of an old one if it is to collide.
    fn new_row(&mut self, table: &Table, columns: &[Column], collides: bool) -> Vec<Expr> {
        let taken = table.keys.draw(self.choices).filter(|_| self.choices.percent(50));
        let mut key = (table.key != Key::Declared).then_some(Value::Null);
        let mut value = |column: &Column| {
            let old = collides.then(|| self.old_value(table, column, taken)).flatten();
            let (expr, value) = old.map_or_else(|| self.known_value_for(column), |it| (it, None));
            if column.is_key {
                key = value;
            }
            expr
        };
        let row = Vec::from_iter(columns.iter().map(&mut value));
        match key {
            Some(Value::Null) => self.change_keys(table, |keys| keys.add_next(1)),
            Some(Value::Integer(key)) => self.change_keys(table, |keys| keys.add(key)),
            _ => {}
        }
        row
    }

    /// What an old row has in a column of the key, or in one that others refer to.
    fn old_value(&mut self, table: &Table, column: &Column, key: Option<i64>) -> Option<Expr> {
        let referred = self.referred_value(table.name, column.name);
        match (referred.filter(|_| self.choices.percent(60)), key) {
            (Some(referred), _) => Some(referred),
            _ if !column.is_key => None,
            (None, Some(key)) => Some(self.spell(Value::Integer(key), column)),
            (None, None) => self.first_value(table.name, column.name),
        }
    }

    fn insert_of(
        &mut self,
        table: &Table,
        mode: &'static str,
        columns: &[Column],
        rows: Option<Query>,
    ) -> Write {
        let all = table.columns.iter().filter(|it| !it.is_generated).map(|it| it.name);
        let mut columns = Vec::from_iter(columns.iter().map(|it| it.name));
        if rows.is_none()
            || !table.is_padded
                && all.eq(columns.iter().copied())
                && self.choices.percent(if self.profile.is_solo { 75 } else { 30 })
        {
            columns.clear();
        }
        let (verb, mode) = match mode {
            " OR REPLACE" if self.choices.percent(25) => ("REPLACE", ""),
            mode => ("INSERT", mode),
        };
        let change = Change::Insert { verb, columns, rows, upserts: Vec::new() };
        Write::of(mode, self.naming(table, table.name, 0), change)
    }

    pub(super) fn insert(&mut self, table: &Rc<Table>) -> Write {
        let most = if self.profile.is_solo { 4 } else { 6 };
        let several = if self.place == Place::Statement { 2 } else { 0 };
        let count = self.choices.weighted(&[(6, 1), (2, 2), (several, 3), (several / 2, most)]);
        self.insert_rows(table, count)
    }

    pub(super) fn insert_rows(&mut self, table: &Rc<Table>, count: usize) -> Write {
        let is_doomed = self.chance("doomed insert", if count > 1 { 8 } else { 1 });
        self.insert_values(table, count, is_doomed)
    }

    /// An insert that is likely to fail at its last row, and so must undo the others.
    pub fn doomed_write(&mut self) -> Write {
        let (table, count) = (self.any_table(), self.choices.between(2, 4));
        self.insert_values(&table, count, true)
    }

    fn insert_values(&mut self, table: &Rc<Table>, count: usize, is_doomed: bool) -> Write {
        let mode = if is_doomed && self.choices.percent(70) { "" } else { self.conflict_mode() };
        let has_upsert = self.wants(Feature::Upsert, if is_doomed { 5 } else { UPSERT_PERCENT });
        // A way to resolve conflicts is tested only by one.
        let collides = (has_upsert || !mode.is_empty()) && self.chance("taken key", 50);
        let columns = self.columns_to_insert(table, collides || is_doomed);
        self.grow(table, |rows| rows + count);
        if self.place == Place::Statement && self.wants(Feature::DefaultValue, 3) {
            return self.insert_of(table, mode, &columns, None);
        }
        let is_computed = self.place == Place::Trigger
            || self.chance("computed rows", self.profile.computed_percent / 2);
        let mut rows = self.repeat(count, |it| match (is_computed, is_doomed) {
            (true, _) => Vec::from_iter(columns.iter().map(|column| it.term_for(column))),
            // Rows that won't stay needn't have parents.
            (false, true) => Vec::from_iter(
                columns.iter().map(|own| it.value_for(&Column { parent: None, ..*own })),
            ),
            (false, false) => it
                .new_row(table, &columns, collides)
                .into_iter()
                .map(|value| it.roundabout(value))
                .collect(),
        });
        // Rows of one statement that collide with each other.
        if count > 1 && self.chance("repeated value", 15) {
            let place = self.choices.below(columns.len());
            let value = rows[0][place].clone();
            rows.iter_mut().for_each(|row| row[place] = value.clone());
        }
        if is_doomed && self.wants(Feature::ExpressionError, 50) {
            rows[count - 1][0] = overflow_if(Expr::integer(1));
        } else if is_doomed {
            rows.push(rows[0].clone());
        }
        let insert = self.insert_of(table, mode, &columns, Some(Query::of(Core::Values(rows))));
        if has_upsert { self.with_upserts(table, insert) } else { insert }
    }

    /// Several versions of one row, so that the statement meets what it has just written.
    pub(super) fn insert_versions(&mut self, table: &Rc<Table>) -> Write {
        let mut columns = self.inserted_columns(table);
        let keys = table.key_columns();
        columns.retain(|it| keys.iter().all(|key| key.name != it.name));
        let key = Vec::from_iter(keys.iter().map(|column| self.value_for(column)));
        let count = self.choices.between(2, 5);
        let rows = self.repeat(count, |it| {
            key.iter().cloned().chain(columns.iter().map(|column| it.value_for(column))).collect()
        });
        self.grow(table, |rows| rows + 1);
        let mode = self.lenient_mode(&[" OR REPLACE", " OR REPLACE", " OR IGNORE"]);
        let rows = Some(Query::of(Core::Values(rows)));
        let insert = self.insert_of(table, mode, &[keys, columns].concat(), rows);
        self.perhaps_with_upserts(table, insert)
    }

    /// A table's first few rows, of which as many get in as can.
    pub fn fill(&mut self, table: &Table) -> Write {
        let count = self.pick(
            "first rows",
            &[
                (4, 3),
                (self.terse(5, 2), 2),
                (5, 4),
                (2, 1),
                (self.terse(1, 6), 6),
                (self.terse(0, 2), 9),
            ],
        );
        self.fill_with(table, count)
    }

    pub fn fill_with(&mut self, table: &Table, count: usize) -> Write {
        let columns = self.inserted_columns(table);
        self.grow(table, |rows| rows + count);
        let rows = self.repeat(count, |it| it.new_row(table, &columns, false));
        let mode = self.lenient_mode(&[" OR IGNORE"]);
        self.insert_of(table, mode, &columns, Some(Query::of(Core::Values(rows))))
    }

    /// One of `modes`, for an insert that would mostly collide without one.
    fn lenient_mode(&mut self, modes: &[&'static str]) -> &'static str {
        let mode = self.choices.one_of(modes);
        if self.profile.allows(Feature::ConflictMode) { mode } else { "" }
    }

    fn perhaps_with_upserts(&mut self, table: &Rc<Table>, write: Write) -> Write {
        if self.wants(Feature::Upsert, UPSERT_PERCENT) {
            self.with_upserts(table, write)
        } else {
            write
        }
    }

    fn with_upserts(&mut self, table: &Rc<Table>, mut write: Write) -> Write {
        let Change::Insert { rows: Some(rows), upserts, .. } = &mut write.change else {
            return write;
        };
        if table.key == Key::None {
            return write;
        }
        let mut targets = Vec::from_iter(table.indexes.iter().filter(|it| it.is_unique).cloned());
        if table.key == Key::Alias {
            targets.push(Index {
                terms: vec![IndexTerm::of(table.key_columns()[0])],
                ..Index::default()
            });
        }
        // SQLite keeps the value of a subquery for each key that a clause without a target meets.
        let is_one_row =
            matches!(&rows.first, Core::Values(it) if it.len() == 1) && rows.rest.is_empty();
        let may_omit = is_one_row || !self.is_portable || targets.len() < 2;
        // Whether a subquery sees the rows that the statement has already written is left open.
        self.avoids_written = self.is_portable && !is_one_row;
        let may_rename =
            self.place == Place::Statement && self.chance("alias of the written table", 8);
        let mut own = table.name;
        if let Source::Table { alias, .. } = &mut write.table
            && may_rename
        {
            own = self.new_alias();
            *alias = own;
        }
        let count = self.pick(
            "upsert clauses",
            &[(8, 1), (2 + 2 * targets.len().min(3), 2), (targets.len().min(3) * 2, 3)],
        );
        for place in 1..=count {
            // Only the last clause may go without a target.
            let target =
                self.choices.any_of(&targets).filter(|_| place < count || self.choices.percent(65));
            let mut upsert = self.upsert(table, own);
            let has_query =
                |part: &Expr| matches!(part, Expr::Subquery(_) | Expr::Exists(_) | Expr::In(..));
            let mut terms = upsert.assignments.iter().map(|it| &it.1).chain(&upsert.filter);
            let needs_target = !may_omit && terms.any(|it| it.has(has_query));
            let target = target.or(targets.first().filter(|_| needs_target));
            upsert.target = target.iter().flat_map(|it| &it.terms).map(spelled).collect();
            upsert.target_filter = target.and_then(|it| it.filter.clone());
            if self.choices.percent(15) {
                upsert.target.reverse();
            }
            upserts.push(upsert);
            if target.is_none() {
                break;
            }
        }
        self.avoids_written = false;
        // Without a WHERE, the parser takes ON for a join's.
        let last = rows.rest.last_mut().map_or(&mut rows.first, |(_, core)| core);
        if let Core::Select(select) = last {
            select.filter.get_or_insert(Expr::word("TRUE"));
        }
        write
    }

    /// Without its target.
    fn upsert(&mut self, table: &Rc<Table>, alias: Name) -> Upsert {
        let mut upsert = Upsert::default();
        // Older releases give the new row its columns' types and collations only if it goes in.
        let is_typed = self.profile.is_current();
        if self.choices.percent(25) || !is_typed && table.is_strict {
            return upsert;
        }
        self.queries_left = when(self.profile.allows(Feature::UpsertSubquery), self.queries_left);
        let mut level = Level::of_row(table);
        level.relations[0].alias = alias;
        let excluded = Relation { alias: "excluded", table: table.clone() };
        if is_typed {
            level.relations.push(excluded);
        } else {
            let plain = |it: &Column| {
                excluded.field(*it).map(|it| Expr::call("coalesce", [it, Expr::NULL]))
            };
            level.terms.extend(table.columns.iter().map(plain));
        }
        let may_name_key = table.key != Key::Hidden || self.profile.allows(Feature::RowidName);
        let changes_key = may_name_key && self.wants(Feature::KeyChange, 20);
        self.within(level, |it| {
            upsert.assignments = it.assignments(table, changes_key, true);
            upsert.filter = it.filter(20);
        });
        upsert
    }

    pub(super) fn bulk_insert(&mut self, table: &Rc<Table>) -> Write {
        let has_long = table.columns.iter().any(|column| column.domain == Domain::Long);
        let most = match has_long && self.profile.settings.page_size > 4096 {
            true => 2,
            false => 16.min(self.profile.most_rows / 2),
        };
        let count = 4 + 6 * self.choices.magnitude(most);
        let with = counter(self.choices.below(self.profile.key_limit * 2) + 1, count);
        let columns = self.inserted_columns(table);
        let terms = columns.iter().map(|column| self.series_for(column)).collect();
        self.grow(table, |rows| rows + count);
        if columns.iter().all(|it| !it.is_key) {
            self.change_keys(table, |keys| keys.add_next(count));
        }
        let mode = self.lenient_mode(&["", " OR IGNORE", " OR IGNORE", " OR REPLACE"]);
        let rows = Select::of(terms, Some(Source::table("n", "n")), None).into_query();
        Write { with, ..self.insert_of(table, mode, &columns, Some(rows)) }
    }

    /// A column's values, as they follow from a counter `i`.
    fn series_for(&mut self, column: &Column) -> Expr {
        let (counter, of) = (|| Expr::Column(None, "i"), |number: usize| Expr::integer(number));
        // Rising, falling and scattered keys split pages in different places.
        let mut number = self.choices.weighted(&[
            (2, counter()),
            (1, of(5000).with("-", counter())),
            (1, counter().with("-", of(50))),
            (1, counter().with("*", of(7919)).with("%", of(1009))),
        ]);
        if !column.is_unique {
            number = number.with("%", of(self.profile.key_limit));
        } else if self.chance("series that repeats", 20) {
            number = number.with("%", self.count(1, 3));
        }
        if let Some(parent) = column.parent {
            // One change of that parent then reaches many children.
            let key = self.first_value(parent.table, parent.name);
            return key
                .filter(|_| !column.is_unique && self.choices.percent(50))
                .unwrap_or(Expr::NULL);
        }
        match column.domain {
            Domain::Reference => Expr::NULL,
            Domain::Text => Expr::text("w").with("||", number),
            Domain::Blob => number.cast("BLOB"),
            Domain::Long => {
                let pages = if self.profile.is_solo { 12 } else { 2 };
                let most = self.long_length().min(self.profile.settings.page_size as usize * pages);
                let spread = self.choices.one_of(&[13, most / 2 + 1]);
                let stride = self.choices.one_of(&[37, 509]);
                let extra = counter().with("*", of(stride)).with("%", of(spread));
                let width = of((most / 2).saturating_sub(spread / 2)).with("+", extra);
                Expr::call("printf", [Expr::text("%0*d"), width, number])
            }
            _ => number,
        }
    }

    pub(super) fn insert_select(&mut self, table: &Rc<Table>) -> Write {
        let (mode, mut columns) = (self.conflict_mode(), self.inserted_columns(table));
        let most = if self.place == Place::Statement { self.profile.most_rows.min(20) } else { 2 };
        let limit = self.choices.magnitude(most);
        let mut rows = if self.chance("any query in INSERT", self.profile.computed_percent * 2) {
            columns.retain(|it| it.name != "rowid" && !(it.is_key && table.key == Key::Alias));
            columns.extend(columns.is_empty().then(|| table.columns[0]));
            let mut query = self.subquery(Shape::of(Usage::Rows, columns.len())).0;
            let cores =
                [&mut query.first].into_iter().chain(query.rest.iter_mut().map(|it| &mut it.1));
            for core in cores {
                for place in 0..columns.len() {
                    core.column_mut(place)
                        .into_iter()
                        .for_each(|it| *it = self.bounded(it.clone()));
                }
            }
            query
        } else {
            self.rows_for(&columns)
        };
        let is_values = matches!(rows.first, Core::Values(_)) && rows.rest.is_empty();
        if !is_values
            && (!rows.order.is_empty() || self.peak.passes > 12 || self.place != Place::Statement)
        {
            rows.limit = Some(Limit(Expr::integer(limit), None));
        }
        self.grow(table, |rows| rows + limit.div_ceil(2));
        let insert = self.insert_of(table, mode, &columns, Some(rows));
        self.perhaps_with_upserts(table, insert)
    }

    /// Values that suit the columns, from the rows of a table in the order of its key.
    fn rows_for(&mut self, columns: &[Column]) -> Query {
        let table = self.any_table();
        self.named.push(table.name);
        self.over_rows_of(&table, |it| {
            let terms = columns.iter().map(|column| it.term_for(column)).collect();
            let select =
                Select::of(terms, Some(Source::table(table.name, table.name)), it.filter(50));
            it.level().is_bare = false;
            Query { order: it.tie_breakers(), ..select.into_query() }
        })
    }

    /// `INSERT INTO table SELECT * FROM source`, which engines do by a path of its own.
    pub(super) fn copy_of(&mut self, source: &Table, table: &Table) -> Write {
        let rows =
            Select::of(vec![Expr::word("*")], Some(Source::table(source.name, source.name)), None);
        let change = Change::Insert {
            verb: "INSERT",
            columns: Vec::new(),
            rows: Some(rows.into_query()),
            upserts: Vec::new(),
        };
        Write::of(self.conflict_mode(), Source::table(table.name, table.name), change)
    }
}

fn spelled(term: &IndexTerm) -> Ordering {
    Ordering(term.collation.into_iter().fold(term.field.expr.clone(), Expr::collate), "")
}
