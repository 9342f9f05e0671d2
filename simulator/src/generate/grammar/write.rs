//! UPDATE and DELETE, and what they share with INSERT.

use std::rc::Rc;

use super::query::{Shape, Usage};
use super::scope::Relation;
use super::{Grammar, Place, when};
use crate::feature::Feature;
use crate::generate::keys::Keys;
use crate::generate::schema::{Column, Domain, Event, Key, Table};
use crate::generate::tree::{Assignment, Change, Expr, From, ResultColumn, Source, Write};
use crate::value::Value;

/// A table with more rows than this is no longer small enough to be filled in bulk at once.
const SMALL_TABLE_ROWS: usize = 40;

impl<'a> Grammar<'a> {
    pub fn write(&mut self) -> Write {
        self.is_settled =
            self.is_portable || !self.choices.percent(self.profile.open_write_percent);
        self.queries_left = self.queries_left.min(3);
        let with = self.with(4);
        let mut write = self.write_to_any();
        if write.with.tables.is_empty() {
            write.with = with;
        }
        write
    }

    /// For real SQLite in another target's run, which isn't excused SQLite's bugs in RETURNING.
    pub fn write_without_returning(&mut self) -> Write {
        self.may_return = false;
        self.write()
    }

    /// A write that can stand in a trigger too.
    pub(super) fn write_to_any(&mut self) -> Write {
        let views = self.schema.views.iter().filter(|view| self.can_name(view));
        let writable = Vec::from_iter(views.flat_map(|view| {
            let triggers = self.schema.triggers.iter().filter(|it| it.table == view.name);
            triggers.map(|trigger| (view.clone(), trigger.event))
        }));
        let view = self.choices.any_of(writable);
        match view.filter(|_| self.choices.percent(25)) {
            Some((view, Event::Insert)) => self.insert(&view),
            // Its rows come in any order, and each fires the trigger.
            Some((view, _)) if view.loops > 1 + u32::from(!self.is_settled) => self.insert(&view),
            Some((view, Event::Update))
                if !self.is_settled && self.wants(Feature::UpdateFrom, 30) =>
            {
                self.update_from(&view)
            }
            Some((view, Event::Update)) => self.update_many(&view),
            Some((view, Event::Delete)) => self.delete_many(&view),
            None => {
                let table = self.any_table();
                self.write_to(&table)
            }
        }
    }

    pub(super) fn write_to(&mut self, table: &Rc<Table>) -> Write {
        let is_free = self.place == Place::Statement;
        let has_room =
            is_free && table.rows < self.profile.most_rows && !self.has_costly_trigger(table);
        let (one, many) = if self.profile.is_solo { (1, 3) } else { (2, 1) };
        let sweeps = when(is_free || !self.schema.has_triggers(table.name), many);
        let inserts = match table.rows {
            0 if is_free => 400,
            rows if rows < self.profile.least_rows => 90,
            _ => 30,
        };
        let forms: [(usize, super::RuleFor<Rc<Table>, Write>); 11] = [
            (inserts, Self::insert),
            (
                when(has_room, self.share(Feature::Bulk, if self.profile.is_solo { 1 } else { 5 })),
                Self::bulk_insert,
            ),
            (
                when(has_room || !is_free, self.share(Feature::InsertSelect, 4 * many)),
                Self::insert_select,
            ),
            (when(is_free, self.share(Feature::ConflictMode, 2 * many)), Self::insert_versions),
            (10 * one, |it, table| it.update_one(table, false)),
            (8 * sweeps, Self::update_many),
            (self.share(Feature::KeyChange, 4 * one), |it, table| it.update_one(table, true)),
            (when(is_free, self.share(Feature::KeyChange, 4)), Self::shift_keys),
            (5 * one, Self::delete_one),
            (self.share(Feature::UpdateFrom, 3 * sweeps), Self::update_from),
            (3 * sweeps + self.share(Feature::Purge, 4 * sweeps.min(1)), Self::delete_many),
        ];
        self.named.push(table.name);
        self.written = Some(table.name);
        let mut write = self.pick("write", &forms)(self, table);
        if is_free
            && self.may_return
            && write.with.tables.is_empty()
            && self.wants(Feature::Returning, 14)
        {
            write.returning = self.returning(table);
        }
        write
    }

    /// A write of one row, which can go on firing its own trigger for a thousand levels.
    pub(super) fn write_to_one(&mut self, table: &Rc<Table>) -> Write {
        self.queries_left = 0;
        self.named.push(table.name);
        match self.choices.weighted(&[(2, Event::Insert), (2, Event::Update), (1, Event::Delete)]) {
            Event::Insert => self.insert_rows(table, 1),
            Event::Update => self.update_one(table, false),
            Event::Delete => self.delete_one(table),
        }
    }

    /// A write that is likely to change many pages.
    pub fn heavy_write(&mut self) -> Write {
        let table = self.any_table();
        self.queries_left = 0;
        match self.choices.below(3) {
            _ if table.rows <= SMALL_TABLE_ROWS && !self.has_costly_trigger(&table) => {
                self.bulk_insert(&table)
            }
            0 => self.delete_many(&table),
            _ => self.update_many(&table),
        }
    }

    pub(super) fn grow(&mut self, table: &Table, rows: impl FnOnce(usize) -> usize) {
        if let Some(table) = self.schema.table_mut(table.name) {
            let rows = rows(table.rows);
            table.inserted += rows.saturating_sub(table.rows);
            table.rows = rows;
        }
    }

    /// What a trigger will do can't be told as it is written.
    pub(super) fn change_keys(&mut self, table: &Table, change: impl FnOnce(&mut Keys)) {
        if self.place == Place::Statement
            && let Some(table) = self.schema.table_mut(table.name)
        {
            change(&mut table.keys);
        }
    }

    pub(super) fn conflict_mode(&mut self) -> &'static str {
        let modes = [
            (5, " OR REPLACE"),
            (3, " OR IGNORE"),
            (2, " OR FAIL"),
            (1, " OR ROLLBACK"),
            (1, " OR ABORT"),
        ];
        if self.wants(Feature::ConflictMode, 35) { self.pick("conflict mode", &modes) } else { "" }
    }

    fn returning(&mut self, table: &Rc<Table>) -> Vec<ResultColumn> {
        if self.choices.percent(30) {
            return vec![ResultColumn(Expr::word("*"), None)];
        }
        // What a subquery sees of the tables that are being written is left open.
        self.queries_left = when(!self.is_settled, 2);
        let count = self.few("terms of RETURNING", 3);
        self.over_rows_of(table, |it| {
            let term = |it: &mut Self| match it.subquery_weight(1) > 0 && it.choices.percent(20) {
                true => it.scalar_subquery().expr,
                false => it.expr(),
            };
            it.repeat(count, |it| ResultColumn(term(it), it.choices.percent(10).then_some("r")))
        })
    }

    /// A value for a column, which may be computed from the rows in sight.
    pub(super) fn term_for(&mut self, column: &Column) -> Expr {
        // A huge rowid would make the next ones random.
        let is_huge = |value: &Value| value.to_string().len() > 18;
        let has_huge = self.profile.has(Feature::Extremes)
            && self.profile.palettes.iter().flatten().any(is_huge);
        let is_rowid = |column: &Column| has_huge && column.is_key && column.is_typed;
        let is_plain = column.is_typed || column.is_unique || column.parent.is_some();
        let percent = if is_plain {
            self.profile.computed_percent * 2 / 3
        } else {
            self.profile.computed_percent
        };
        if column.domain != Domain::Long && self.chance("computed value", percent) {
            let expr = match column.domain {
                Domain::Json | Domain::Time if self.depth > 0 => self.giving(column.domain),
                _ => self.expr(),
            };
            return if is_rowid(column) {
                expr.with("%", Expr::integer(1000))
            } else {
                self.bounded(expr)
            };
        }
        let alike = self.field_in(column.domain).map(|it| {
            match is_rowid(column) && !is_rowid(&it.column) {
                true => it.expr.with("%", Expr::integer(1000)),
                false => it.expr,
            }
        });
        match (alike, column.domain) {
            (Some(own), Domain::Integer | Domain::Real) if self.choices.percent(50) => {
                own.with("+", Expr::integer(self.choices.magnitude(self.profile.key_limit)))
            }
            (Some(own), Domain::Text) if self.choices.percent(30) => {
                own.with("||", Expr::text(self.choices.one_of(&["x", "y"])))
            }
            // A value of the same length can be written over the old one, in its own pages.
            (Some(own), Domain::Long) if self.choices.percent(30) && !self.is_grouped() => {
                let length = Expr::call("length", [own]);
                let digits =
                    Expr::call("printf", [Expr::text("%0*d"), length.clone(), Expr::integer(7)]);
                self.choices.one_of(&[Expr::call("zeroblob", [length]), digits])
            }
            (Some(own), _) if self.choices.percent(20) => own,
            _ => {
                let value = self.value_for(column);
                self.roundabout(value)
            }
        }
    }

    pub(super) fn assignments(
        &mut self,
        table: &Table,
        changes_key: bool,
        may_collide: bool,
    ) -> Vec<Assignment> {
        let count = if changes_key {
            self.choices.below(3)
        } else {
            self.choices.weighted(&[(3, 1), (2, 2), (1, 3)])
        };
        let settable = || table.settable_columns().filter(|it| may_collide || !it.is_unique);
        // What is computed from a column must follow it, though nothing else of the row changes.
        let source = self.choices.any_of(settable().filter(|it| table.derives_from(it.name)));
        let mut columns = match source.filter(|_| !changes_key && self.choices.percent(40)) {
            Some(source) => vec![source],
            None => self.choices.some_of(settable(), count),
        };
        // Changing what the WHERE tests moves rows under the loop that finds them.
        let is_tested = |column: &Column| {
            let mut terms = self.levels.last().into_iter().flat_map(|level| &level.terms);
            terms.any(|it| it.column.name == column.name) && (may_collide || !column.is_unique)
        };
        let tested = Vec::from_iter(table.settable_columns().filter(is_tested));
        if let Some(tested) = self.choices.any_of(tested).filter(|_| self.choices.percent(50))
            && columns.iter().all(|it| it.name != tested.name)
        {
            columns.pop();
            columns.push(tested);
        }
        let key = self.choices.any_of(table.key_columns());
        if let Some(key) = key.filter(|_| changes_key || columns.is_empty() && may_collide) {
            let is_renamed = table.key == Key::Alias
                && self.profile.allows(Feature::RowidName)
                && self.choices.percent(15);
            let name = if is_renamed { "rowid" } else { key.name };
            columns.insert(
                self.choices.below(columns.len() + 1),
                Column { name, is_required: true, ..key },
            );
        }
        let Some(&first) = columns.first() else {
            let name = self.choices.one_of(&table.columns).name;
            return vec![Assignment(
                vec![name],
                Expr::Column(Some(self.relations()[0].alias), name),
            )];
        };
        // Of two assignments to one column, the last counts.
        columns.extend((!first.is_key && self.chance("column set twice", 2)).then_some(first));
        let names = Vec::from_iter(columns.iter().map(|it| it.name));
        let is_row = columns.len() > 1 && self.wants(Feature::RowValue, 14);
        if is_row && !changes_key && self.subquery_weight(1) > 0 && self.choices.percent(40) {
            let (query, _) = self.subquery(Shape::of(Usage::Value, names.len()));
            return vec![Assignment(names, Expr::subquery(query))];
        }
        let terms = Vec::from_iter(columns.iter().map(|column| self.new_value_for(table, column)));
        match is_row {
            true => vec![Assignment(names, Expr::Row(terms))],
            false => {
                names.into_iter().zip(terms).map(|(name, it)| Assignment(vec![name], it)).collect()
            }
        }
    }

    /// What a column is set to. It is seldom what the column has, as that changes nothing.
    fn new_value_for(&mut self, table: &Table, column: &Column) -> Expr {
        let may_turn = !column.is_key && !column.is_required && self.choices.percent(50);
        if may_turn && let Some(turn) = self.choices.any_of(table.turning_points(column.name)) {
            return self.spell(turn, column);
        }
        match self.term_for(column) {
            Expr::Column(table, name)
                if name == column.name && table != Some("excluded") && self.choices.percent(75) =>
            {
                self.value_for(column)
            }
            term => term,
        }
    }

    /// Grows an UPDATE or a DELETE within the sight of its table's row.
    fn changing(
        &mut self,
        (table, mode): (&Rc<Table>, &'static str),
        grow: impl FnOnce(&mut Self) -> Change,
    ) -> Write {
        let is_free = self.place == Place::Statement;
        let has_alias =
            is_free && table.key != Key::None && self.chance("alias of the written table", 6);
        let alias = if has_alias { self.new_alias() } else { table.name };
        let source = self.naming(table, alias, when(is_free, 4));
        let change = self.over_rows_of(table, |it| {
            it.level().relations[0].alias = alias;
            grow(it)
        });
        Write::of(mode, source, change)
    }

    fn update_one(&mut self, table: &Rc<Table>, changes_key: bool) -> Write {
        let mode = self.conflict_mode();
        self.changing((table, mode), |it| {
            let assignments = it.assignments(table, changes_key, true);
            let row = if changes_key { it.last_of_row(table) } else { it.one_row(table) };
            Change::Update { assignments, from: None, filter: Some(row) }
        })
    }

    fn update_many(&mut self, table: &Rc<Table>) -> Write {
        let mode = if self.is_settled { "" } else { self.conflict_mode() };
        self.changing((table, mode), |it| {
            let filter = it.many_rows(table);
            // Whether a subquery sees the rows that the statement has already changed is left open.
            it.queries_left = when(!it.is_settled, it.queries_left);
            Change::Update { assignments: it.assignments_to_many(table), from: None, filter }
        })
    }

    fn assignments_to_many(&mut self, table: &Table) -> Vec<Assignment> {
        let unique = self.choices.any_of(table.settable_columns().filter(|it| it.is_unique));
        match (unique, table.settable_columns().last(), table.key_columns().first()) {
            // The second row collides with the first, whichever they are.
            (Some(column), ..) if self.choices.percent(15) => {
                vec![Assignment(vec![column.name], self.operand_for(&column))]
            }
            (_, Some(column), Some(key))
                if self
                    .wants(Feature::ExpressionError, if self.profile.is_solo { 4 } else { 15 }) =>
            {
                let is_hit =
                    Expr::Column(None, key.name).with("IS", self.count(2, table.rows.clamp(2, 9)));
                vec![Assignment(vec![column.name], overflow_if(is_hit).with("%", Expr::integer(7)))]
            }
            _ => {
                let changes_key = !self.is_settled && self.wants(Feature::KeyChange, 25);
                self.assignments(table, changes_key, !self.is_settled)
            }
        }
    }

    fn update_from(&mut self, table: &Rc<Table>) -> Write {
        let other = self.readable(|it| matches!(it.key, Key::Alias | Key::Hidden));
        let collides = self.is_settled && table.settable_columns().all(|it| it.is_unique);
        let Some(other) = other.filter(|_| !self.is_order_sensitive(table) && !collides) else {
            return self.update_many(table);
        };
        self.note_sweep(table);
        let mode = if self.is_settled { "" } else { self.conflict_mode() };
        self.changing((table, mode), |it| {
            it.level().is_bare = false;
            let own = it.relations()[0].clone();
            let (from, link) =
                if it.is_settled { it.by_key(&own, other) } else { it.by_anything(&own) };
            let filter = Expr::all(link.into_iter().chain(it.filter(40)));
            it.queries_left = when(!it.is_settled, it.queries_left);
            Change::Update {
                assignments: it.assignments(table, false, !it.is_settled),
                from,
                filter,
            }
        })
    }

    /// Each row meets at most one of the other table's, as they are joined on its integer key.
    fn by_key(&mut self, own: &Relation, table: Rc<Table>) -> (Option<From>, Option<Expr>) {
        let other = Relation { alias: self.new_alias(), table };
        let link = other.identity().remove(0).expr.with("=", self.field_of(own).expr);
        let first = Source::table(other.table.name, other.alias);
        self.level().relations.push(other);
        (Some(From { first, joins: Vec::new() }), Some(link))
    }

    fn by_anything(&mut self, own: &Relation) -> (Option<From>, Option<Expr>) {
        let (from, relations) = self.beside(|it| it.separate_from(25));
        let other = self.choices.any_of(&relations).map(|it| self.field_of(it).expr);
        let one = self.field_of(own).expr;
        self.level().relations.extend(relations);
        (from, other.map(|other| self.link(one, other)))
    }

    /// Moves many keys at once, far enough that none lands on another that moves.
    fn shift_keys(&mut self, table: &Rc<Table>) -> Write {
        self.queries_left = 0;
        let key = table.key_columns()[0];
        let own = Expr::Column(None, key.name);
        let moved = match key.domain {
            Domain::Integer if self.profile.is_solo && !self.is_settled => {
                own.with("-", self.small())
            }
            Domain::Integer => own.with(
                self.choices.one_of(&["+", "-"]),
                Expr::integer(self.choices.between(7, 99) * 1013),
            ),
            _ => own.with("||", Expr::text(format!("#{}", self.choices.below(100)))),
        };
        self.change_keys(table, |keys| *keys = Keys::default());
        self.changing((table, ""), |it| {
            let mut assignments = vec![Assignment(vec![key.name], moved)];
            if it.choices.percent(40) && table.settable_columns().any(|it| !it.is_unique) {
                assignments.extend(it.assignments(table, false, false));
            }
            Change::Update { assignments, from: None, filter: it.many_rows(table) }
        })
    }

    pub fn clear(&mut self, table: &Table) -> Write {
        // A foreign key may keep the rows.
        let is_sure = !table.is_entangled
            && self.schema.tables.iter().all(|it| !it.uses.contains(&table.name));
        if let Some(table) = self.schema.table_mut(table.name) {
            (table.rows, table.inserted) = (0, when(!is_sure, table.inserted));
            table.keys = Keys::default();
        }
        Write::of("", Source::table(table.name, table.name), Change::Delete { filter: None })
    }

    fn delete_one(&mut self, table: &Rc<Table>) -> Write {
        self.grow(table, |rows| rows - usize::from(rows > 1 && rows <= 8));
        self.changing((table, ""), |it| Change::Delete { filter: Some(it.last_of_row(table)) })
    }

    fn delete_many(&mut self, table: &Rc<Table>) -> Write {
        let write = self.changing((table, ""), |it| Change::Delete { filter: it.many_rows(table) });
        let is_emptied = matches!(write.change, Change::Delete { filter: None });
        if is_emptied {
            self.change_keys(table, |keys| *keys = Keys::default());
        }
        if self.place == Place::Statement {
            self.grow(table, |rows| if is_emptied { 0 } else { rows - rows.div_ceil(4) });
        }
        write
    }
}

/// An expression that fails on a row that meets the condition, after the rows before it were written.
pub(super) fn overflow_if(condition: Expr) -> Expr {
    Expr::call("abs", [Expr::integer(-i64::MAX).with("-", condition)])
}
