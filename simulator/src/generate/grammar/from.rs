//! What queries read: tables, views, other queries, table-valued functions, and joins of them all.

use std::rc::Rc;

use super::query::{Shape, Usage};
use super::scope::{Level, Relation};
use super::{Cost, Grammar, Place, when};
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Field, Key, Table};
use crate::generate::tree::{Constraint, Expr, From, Join, Name, Operator, Source};

/// No part of a statement is meant to be evaluated more often than this.
const MOST_PASSES: usize = 1500;

impl Grammar<'_> {
    pub(super) fn add_loop(&mut self, rows: usize, loops: u32) {
        let passes = self.cost.passes.saturating_mul(rows.max(1)).min(MOST_PASSES.pow(2));
        self.cost = Cost { passes, loops: self.cost.loops.saturating_add(loops) };
    }

    /// A view's tables may have grown since it was made.
    pub(super) fn rows_of(&self, table: &Table) -> usize {
        let most = |table: &Table| {
            let is_fed = self.schema.triggers.iter().any(|it| {
                self.schema.table(it.table).is_none_or(|it| it.uses.contains(&table.name))
            });
            // Many inserts of a solo run collide.
            let rows = table.rows.max(table.inserted / if self.profile.is_solo { 3 } else { 1 });
            if is_fed && table.key != Key::None {
                2 * rows + self.profile.most_rows / 4
            } else {
                rows
            }
        };
        if table.loops == 0 {
            return most(table);
        }
        let used = self.schema.tables.iter().filter(|it| table.uses.contains(&it.name));
        used.map(|it| most(it)).max().unwrap_or(0).max(2).saturating_pow(table.loops)
    }

    /// Whether a trigger's tables have grown so much since it was made that it should fire only singly.
    pub(super) fn has_costly_trigger(&self, table: &Table) -> bool {
        let own = self.schema.triggers.iter().filter(|it| it.table == table.name);
        let Some(loops) = own.map(|it| it.loops).max() else { return false };
        let used = self.schema.tables.iter().filter(|it| table.uses.contains(&it.name));
        let rows = used.map(|it| self.rows_of(it)).max().unwrap_or(0);
        rows.saturating_pow(loops) > 100 * MOST_PASSES
    }

    /// A table, view or CTE that is small enough to be read here.
    pub(super) fn readable(&mut self, suits: impl Fn(&Table) -> bool) -> Option<Rc<Table>> {
        let views = self.schema.views.iter().filter(|it| {
            self.can_name(it)
                && !(it.is_open && self.is_settled)
                && !(it.is_particular && self.is_portable)
        });
        // A write must not see the rows that it has already changed.
        let all = (self.tables().map(|it| (if self.written == Some(it.name) { 8 } else { 3 }, it)))
            .chain(views.map(|it| (3, it)))
            .chain(self.ctes.iter().map(|it| (10, it)));
        let is_cheap = |table: &Table| {
            self.cost.passes == 1 && table.key != Key::None
                || self.cost.passes.saturating_mul(self.rows_of(table)) <= MOST_PASSES
        };
        let is_steady = |table: &Table| {
            let is_changing =
                |name| table.name == name || table.key == Key::None && table.uses.contains(&name);
            !(self.avoids_written && self.written.is_some_and(is_changing))
        };
        let fitting = Vec::from_iter(
            all.filter(|(_, it)| suits(it) && is_steady(it) && is_cheap(it))
                .map(|it| (it.0, it.1.clone())),
        );
        let table = (!fitting.is_empty()).then(|| self.choices.weighted(&fitting))?;
        self.named.push(table.name);
        self.named.extend(table.uses.iter().filter(|_| table.key == Key::None));
        Some(table)
    }

    /// Adds its relations to the innermost level. It is a join about this many times in a hundred.
    pub(super) fn from(&mut self, join_percent: usize) -> Option<From> {
        let mut from = From { first: self.source()?, joins: Vec::new() };
        if self.wants(Feature::Join, join_percent) {
            self.add_joins(&mut from);
        }
        Some(from)
    }

    /// Sources that see only each other, and their relations.
    pub(super) fn separate_from(&mut self, join_percent: usize) -> (Option<From>, Vec<Relation>) {
        self.within(Level::default(), |it| (it.from(join_percent), it.relations().to_vec()))
    }

    fn add_joins(&mut self, from: &mut From) {
        let has_right = self.profile.knows(39)
            && self.profile.allows(Feature::RightJoin)
            && self.chance("RIGHT JOIN", 50);
        let single = if self.level().is_indexed { 50 } else { 20 };
        for _ in 0..self
            .pick("joins", &[(single, 1), (self.terse(20, 12), 2), (self.terse(5, 3), 3), (1, 5)])
        {
            let left = self.relations().len();
            let Some(mut source) = self.source() else { break };
            let operator = self.join_operator(has_right);
            // SQLite finds no plan that scans some indexes for the rows without a match.
            if let (Source::Table { index, .. }, "RIGHT JOIN" | "FULL JOIN") =
                (&mut source, operator)
            {
                *index = index.filter(|named| named.is_none() || !self.is_portable);
            }
            self.level().has_late_rows |= matches!(operator, "RIGHT JOIN" | "FULL JOIN");
            let constraint = self.join_constraint(left, operator, has_right);
            self.level().has_outer_join |= operator.starts_with(['L', 'R', 'F']);
            from.joins.push(Join { operator, source, constraint });
        }
        // An inner join's ON is a part of WHERE, and may name the tables after it.
        if let [Join { operator: "JOIN" | "CROSS JOIN", constraint: Constraint::On(on), .. }, _, ..] =
            &mut from.joins[..]
            && !has_right
            && self.profile.is_current()
            && self.chance("ON looks ahead", 3)
        {
            *on = self.condition();
        }
    }

    fn join_operator(&mut self, has_right: bool) -> Operator {
        let sides = when(has_right, 2);
        let operators = [
            (12, "JOIN"),
            (16, "LEFT JOIN"),
            (8, ","),
            (3, "CROSS JOIN"),
            (9 * sides, "RIGHT JOIN"),
            (7 * sides, "FULL JOIN"),
        ];
        match self.pick("join", &operators) {
            "JOIN" if self.choices.percent(5) => "INNER JOIN",
            "LEFT JOIN" if self.choices.percent(5) => "LEFT OUTER JOIN",
            operator => operator,
        }
    }

    /// For the join of the first `left` relations with the rest.
    fn join_constraint(&mut self, left: usize, operator: Operator, has_right: bool) -> Constraint {
        self.level().joined_by = None;
        let relations = self.relations().to_vec();
        let (left, right) = relations.split_at(left);
        // Beside a RIGHT JOIN, a name that stands twice on the left is refused, unless it was merged.
        let (merged, most) = (self.level().merged.clone(), if has_right { 1 } else { usize::MAX });
        let count_in = |side: &[Relation], column: &Column| {
            side.iter().filter(|it| it.table.has_column(column.name)).count()
        };
        let is_shared = |column: &&Column| {
            merged.contains(&column.name) || (1..=most).contains(&count_in(left, column))
        };
        let common = Vec::from_iter(
            right.iter().flat_map(|it| &it.table.columns).filter(|it| count_in(left, it) > 0),
        );
        let shared = Vec::from_iter(
            common.iter().copied().filter(is_shared).filter(|it| count_in(right, it) == 1).copied(),
        );
        // Older releases let a column be renamed out of a stored NATURAL JOIN.
        let may_be_natural = self.place == Place::Statement || self.profile.is_current();
        let is_natural =
            may_be_natural && shared.len() == common.len() && self.chance("NATURAL", 30);
        if !shared.is_empty()
            && self.wants(Feature::JoinUsing, if merged.is_empty() { 15 } else { 60 })
        {
            let count = if is_natural { shared.len() } else { self.few("columns of USING", 2) };
            let merged = self.choices.some_of(shared, count);
            // The reference has a bug where a FULL JOIN merges a TEXT column with numbers.
            let may_mix = !(self.is_portable && has_right);
            let is_clear = |column: &&Column| {
                let mut namesakes = left
                    .iter()
                    .flat_map(|it| &it.table.columns)
                    .filter(|it| it.name == column.name);
                count_in(left, column) == 1
                    && (may_mix || namesakes.all(|it| it.domain == column.domain))
            };
            self.forget_bare_names();
            self.level().has_merged = true;
            self.level().merged = merged.iter().map(|it| it.name).collect();
            // Without a table's name, it is the value of whichever side has a row.
            self.level()
                .terms
                .extend(merged.iter().filter(is_clear).map(|it| Field::of(*it, None)));
            return match is_natural {
                true => Constraint::Natural,
                false => Constraint::Using(merged.iter().map(|it| it.name).collect()),
            };
        }
        self.forget_bare_names();
        if self.chance("no ON", if matches!(operator, "," | "CROSS JOIN") { 75 } else { 8 }) {
            return Constraint::None;
        }
        let own = self.choices.one_of(right);
        let other = |it: &mut Self, own: &Field| {
            let relation = it.choices.one_of(left);
            let field = it.field_like(&relation, &own.column);
            it.note_term(&field);
            field.expr
        };
        let form = if self.level().is_indexed { 4 } else { self.choices.below(12) };
        let first = match form {
            0..4 => {
                let field = self.field_of(&own);
                self.note_term(&field);
                let other = other(self, &field);
                self.link(field.expr, other)
            }
            4 | 5 => {
                let index = self.index_of(&own);
                self.level().joined_by = Some(index.clone());
                self.lookup_in(index, other)
            }
            6 | 7 => self.constant_condition(),
            8 | 9 => {
                let Field { expr, column } = self.field();
                let fixed = self.operand_for(&column);
                self.link(expr, fixed)
            }
            _ => self.condition(),
        };
        let second =
            self.chance("second condition of ON", self.terse(12, 18)).then(|| self.condition());
        self.note_condition(&first);
        Constraint::On(second.into_iter().fold(first, |first, second| first.with("AND", second)))
    }

    /// Another table with a merged column would make its bare name ambiguous.
    fn forget_bare_names(&mut self) {
        let level = self.level();
        if !std::mem::take(&mut level.merged).is_empty() {
            (level.terms, level.conditions) = Default::default();
        }
    }

    /// Adds its relations to the innermost level.
    fn source(&mut self) -> Option<Source> {
        let is_cheap = self.cost.passes * 4 <= MOST_PASSES;
        let nests = when(self.queries_left > 0 && is_cheap && !self.level().is_indexed, 1);
        // SQLite's ALTER TABLE can't follow the names in a stored join in parentheses.
        let may_nest_joins = self.profile.allows(Feature::NestedJoin)
            && (!self.is_portable || self.place == Place::Statement);
        let functions = when(is_cheap && self.place != Place::Definition, 1);
        self.rule(
            "source",
            &[
                (40, Self::table_source),
                (nests * self.share(Feature::Subquery, 18), Self::query_source),
                (when(may_nest_joins, nests * self.share(Feature::Join, 3)), Self::nested_join),
                (functions * self.share(Feature::Json, 1), Self::json_source),
                (
                    functions
                        * self.share(Feature::PragmaFunction, usize::from(self.profile.is_solo))
                        * usize::from(self.place == Place::Statement),
                    Self::pragma_source,
                ),
            ],
        )
    }

    fn add_relation(&mut self, alias: Name, table: Rc<Table>) {
        self.level().relations.push(Relation { alias, table });
    }

    pub(super) fn table_source(&mut self) -> Option<Source> {
        let is_indexed = self.level().is_indexed;
        let indexed = is_indexed.then(|| self.readable(|it| !it.indexes.is_empty()));
        let table = indexed.flatten().or_else(|| self.readable(|_| true))?;
        self.add_loop(self.rows_of(&table), table.loops.max(1));
        let is_taken =
            self.levels.iter().flat_map(|it| &it.relations).any(|it| it.alias == table.name);
        let alias =
            if is_taken || self.choices.percent(50) { self.new_alias() } else { table.name };
        let source = self.naming(&table, alias, 6);
        self.add_relation(alias, table);
        Some(source)
    }

    /// Names a table, perhaps with its database. It says which index to use this many times in a hundred.
    pub(super) fn naming(&mut self, table: &Table, alias: Name, index_percent: usize) -> Source {
        let is_stored = table.key != Key::None;
        let may_qualify =
            is_stored && self.place == Place::Statement && self.profile.allows(Feature::SchemaName);
        let schema =
            (may_qualify && self.chance("name of the database", 3)).then(|| table.home.name());
        let usable = table.indexes.iter().filter(|it| it.filter.is_none()).filter_map(|it| it.name);
        let may_force = self.place == Place::Statement && self.choices.percent(75);
        let named = self.choices.any_of(usable).filter(|_| may_force);
        let index = (is_stored && self.chance("INDEXED BY", index_percent)).then_some(named);
        Source::Table { schema, name: table.name, alias, index }
    }

    fn query_source(&mut self) -> Option<Source> {
        let (query, table) =
            self.beside(|it| it.inner_query(Shape { usage: Usage::Table, width: None }));
        let alias = self.new_alias();
        self.add_relation(alias, Rc::new(table));
        Some(Source::Query(Box::new(query), alias))
    }

    fn nested_join(&mut self) -> Option<Source> {
        self.queries_left -= 1;
        let (from, relations) = self.beside(|it| it.separate_from(90));
        for Relation { alias, table } in relations {
            // Not every release lets a rowid be named through the parentheses.
            let key = if table.key == Key::Hidden { Key::None } else { table.key };
            let key = if key == Key::Alias { Key::Declared } else { key };
            self.add_relation(alias, Rc::new(Table { key, ..Table::clone(&table) }));
        }
        // SQLite forgets the alias of a table that stands in parentheses by itself.
        from.map(
            |from| if from.joins.is_empty() { from.first } else { Source::Nested(Box::new(from)) },
        )
    }

    fn function_source(&mut self, call: Expr, columns: &[(Name, Domain)]) -> Option<Source> {
        let columns = columns.iter().map(|&(name, domain)| Column::plain(name, domain)).collect();
        let alias = self.new_alias();
        self.add_loop(4, 1);
        self.add_relation(alias, Rc::new(Table::new(alias, columns, Key::None)));
        Some(Source::Function(call, alias))
    }

    pub(super) fn json_source(&mut self) -> Option<Source> {
        use Domain::{Any, Text};
        let binary = self.if_current(1);
        let names =
            [(4, "json_each"), (4, "json_tree"), (binary, "jsonb_each"), (binary, "jsonb_tree")];
        let mut arguments = vec![self.nested(|it| it.typed(Domain::Json))];
        arguments.extend(self.choices.percent(35).then(|| Expr::text(self.json_path())));
        let call = Expr::call(self.choices.weighted(&names), arguments);
        let columns = [
            ("key", Any),
            ("value", Any),
            ("type", Text),
            ("atom", Any),
            ("fullkey", Text),
            ("path", Text),
        ];
        self.function_source(call, &columns)
    }

    fn pragma_source(&mut self) -> Option<Source> {
        use Domain::{Integer, Text};
        let table = self.any_table();
        let index = self.choices.any_of(self.schema.index_names()).unwrap_or("i0");
        let (name, argument, columns): (_, _, &[_]) = self.choices.one_of(&[
            (
                "pragma_table_info",
                table.name,
                &[("cid", Integer), ("name", Text), ("type", Text), ("pk", Integer)][..],
            ),
            (
                "pragma_index_list",
                table.name,
                &[("name", Text), ("origin", Text), ("partial", Integer)],
            ),
            ("pragma_index_xinfo", index, &[("seqno", Integer), ("cid", Integer), ("coll", Text)]),
        ]);
        self.function_source(Expr::call(name, [Expr::text(argument)]), columns)
    }
}
