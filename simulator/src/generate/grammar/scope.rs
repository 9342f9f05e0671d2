//! The names that an expression can see, and the pool of terms that its statement has used.
//!
//! Most of what a planner does needs one term in two places: in a query and in an index, in WHERE
//! and in ORDER BY, in two conditions. Terms drawn one by one would almost never meet.

use std::rc::Rc;

use super::{Grammar, when};
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Field, Index, Key, Table};
use crate::generate::tree::{Expr, Name, Window};

const ALIASES: [Name; 42] = [
    "x", "y", "z", "u", "v", "w", "x2", "y2", "z2", "u2", "v2", "w2", "x3", "y3", "z3", "u3", "v3",
    "w3", "x4", "y4", "z4", "u4", "v4", "w4", "x5", "y5", "z5", "u5", "v5", "w5", "x6", "y6", "z6",
    "u6", "v6", "w6", "x7", "y7", "z7", "u7", "v7", "w7",
];

/// One SELECT, or the row that a write or a definition is about.
#[derive(Default)]
pub(super) struct Level {
    pub relations: Vec<Relation>,
    /// The columns of its first relation go without their table's name.
    pub is_bare: bool,
    /// Its relations only keep their names from being given to others.
    pub is_hidden: bool,
    /// The terms and conditions that it has used, each with its tables' names.
    pub terms: Vec<Field>,
    pub conditions: Vec<Expr>,
    /// The index that it is built around, if any.
    pub index: Option<Index>,
    /// Each of its loops is to have an index to use, and its rows an order that they give.
    pub is_indexed: bool,
    /// The index that the condition of its last join was made for.
    pub joined_by: Option<Index>,
    /// Once its rows are grouped: the keys, and the aggregates so far.
    pub groups: Option<Vec<Field>>,
    pub key_count: usize,
    /// The columns that its last join has merged, by USING or NATURAL.
    pub merged: Vec<Name>,
    /// A RIGHT or FULL JOIN gives it rows that come last in SQLite, whatever their tables' order.
    pub has_late_rows: bool,
    pub has_outer_join: bool,
    pub has_merged: bool,
    pub takes_windows: bool,
    /// The part that is being grown can hold an aggregate of the query around.
    pub takes_outer_aggregates: bool,
    pub windows: Vec<(Name, Window)>,
}

#[derive(Clone)]
pub(super) struct Relation {
    pub alias: Name,
    pub table: Rc<Table>,
}

impl Relation {
    pub fn field(&self, column: Column) -> Field {
        Field::of(column, Some(self.alias))
    }

    /// Terms that tell its rows apart, as far as anything does.
    pub fn identity(&self) -> Vec<Field> {
        let is_keyed = self.table.key != Key::None;
        let columns = if is_keyed { self.table.key_columns() } else { self.table.columns.clone() };
        columns.into_iter().map(|column| self.field(column)).collect()
    }
}

impl Level {
    /// The row of one table, by its own name.
    pub fn of_row(table: &Rc<Table>) -> Self {
        let relation = Relation { alias: table.name, table: table.clone() };
        Self { relations: vec![relation], is_bare: true, ..Self::default() }
    }

    fn has_terms(&self) -> bool {
        !self.is_hidden && (!self.relations.is_empty() || self.groups.is_some())
    }

    fn bare_alias(&self) -> Option<Name> {
        self.relations.first().filter(|_| self.is_bare).map(|it| it.alias)
    }
}

impl Grammar<'_> {
    pub(super) fn within<T>(&mut self, level: Level, grow: impl FnOnce(&mut Self) -> T) -> T {
        self.levels.push(level);
        let part = grow(self);
        self.levels.pop();
        part
    }

    /// Grows a part that can't see the innermost level, as a subquery in its FROM can't.
    pub(super) fn beside<T>(&mut self, grow: impl FnOnce(&mut Self) -> T) -> T {
        self.level().is_hidden = true;
        let part = grow(self);
        self.level().is_hidden = false;
        part
    }

    /// Grows a part that can see no level at all.
    pub(super) fn apart<T>(&mut self, grow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.levels);
        let part = grow(self);
        self.levels = outer;
        part
    }

    /// Grows a part that can see only the innermost level, as its GROUP BY and ORDER BY do.
    pub(super) fn uncorrelated<T>(&mut self, grow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = Vec::from_iter(self.levels.drain(..self.levels.len() - 1));
        let part = grow(self);
        self.levels.splice(..0, outer);
        part
    }

    /// Grows a part that is evaluated for each row of a table.
    pub(super) fn over_rows_of<T>(
        &mut self,
        table: &Rc<Table>,
        grow: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let cost = self.cost;
        self.add_loop(self.rows_of(table), 1);
        let part = self.within(Level::of_row(table), grow);
        self.cost = cost;
        part
    }

    pub(super) fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("a part of a query is grown within its level")
    }

    pub(super) fn relations(&self) -> &[Relation] {
        self.levels.last().map_or(&[], |level| &level.relations)
    }

    pub(super) fn is_grouped(&self) -> bool {
        self.levels.last().is_some_and(|level| level.groups.is_some())
    }

    pub(super) fn new_alias(&mut self) -> Name {
        self.alias_count += 1;
        ALIASES[(self.alias_count - 1) % ALIASES.len()]
    }

    /// An expression from the pool, as the innermost level spells it.
    pub(super) fn local(&self, mut expr: Expr) -> Expr {
        if let Some(alias) = self.levels.last().and_then(Level::bare_alias) {
            expr.visit(&mut |part| match part {
                Expr::Column(table, _) if *table == Some(alias) => *table = None,
                _ => {}
            });
        }
        expr
    }

    /// Adds a term that the innermost level has spelled to its pool.
    pub(super) fn note_term(&mut self, field: &Field) {
        let Some(level) = self.levels.last_mut().filter(|it| !it.takes_outer_aggregates) else {
            return;
        };
        if !field.expr.has(|it| matches!(it, Expr::Call(call) if call.over.is_some())) {
            let field = Field { expr: field.expr.clone().qualified(level.bare_alias()), ..*field };
            level.groups.as_mut().unwrap_or(&mut level.terms).push(field);
        }
    }

    pub(super) fn note_condition(&mut self, condition: &Expr) {
        let level = self
            .levels
            .last_mut()
            .filter(|it| it.groups.is_none() && !it.takes_windows && !it.takes_outer_aggregates);
        if let Some(level) = level {
            level.conditions.push(condition.clone().qualified(level.bare_alias()));
        }
    }

    /// A column or a term from the pool, mostly of the innermost query. Without any, a constant.
    pub(super) fn field(&mut self) -> Field {
        let Some(index) = self.some_level() else { return self.constant_field() };
        self.field_at(index)
    }

    /// Likewise, of a query around the innermost one.
    pub(super) fn outer_field(&mut self) -> Option<Field> {
        let outer = &self.levels[..self.levels.len().saturating_sub(1)];
        let nearest = outer.iter().rposition(Level::has_terms)?;
        Some(self.field_at(nearest))
    }

    fn some_level(&mut self) -> Option<usize> {
        let innermost = self.levels.iter().rposition(Level::has_terms)?;
        if innermost == 0 || !self.chance("outer term", 15) {
            return Some(innermost);
        }
        self.choices.any_of((0..=innermost).filter(|&index| self.levels[index].has_terms()))
    }

    fn field_at(&mut self, index: usize) -> Field {
        let field = match self.levels[index].groups {
            Some(_) => self.group_field(index),
            None => self.row_field(index),
        };
        Field { expr: self.local(field.expr), ..field }
    }

    fn row_field(&mut self, index: usize) -> Field {
        if !self.levels[index].terms.is_empty() && self.chance("term again", 35) {
            return self.choices.one_of(&self.levels[index].terms);
        }
        let Some(relation) = self.choices.any_of(&self.levels[index].relations).cloned() else {
            return self.constant_field();
        };
        let field = self.field_of(&relation);
        self.levels[index].terms.push(field.clone());
        field
    }

    /// Whether a group may show a column of any one of its rows.
    pub(super) fn takes_bare_columns(&mut self) -> bool {
        !self.is_settled && self.may_show_order()
    }

    /// The judge tries other orders of a table's rows. It can't of a compound's arms, or of a RIGHT JOIN's parts.
    pub(super) fn may_show_order(&mut self) -> bool {
        let has_query = self.relations().iter().any(|it| it.table.key == Key::None);
        !(self.is_portable && (has_query || self.level().has_late_rows))
    }

    /// A key, an aggregate, or where the outcome may be open, a column of any row of the group.
    fn group_field(&mut self, index: usize) -> Field {
        let known = self.levels[index].groups.as_ref().map_or(0, Vec::len);
        if index + 1 < self.levels.len() {
            let has_place = index + 2 == self.levels.len() && self.level().takes_outer_aggregates;
            if has_place
                && !self.levels[index].relations.is_empty()
                && self.chance("outer aggregate", 40)
            {
                return self.outer_aggregate();
            }
            let Level { groups, key_count, .. } = &self.levels[index];
            let key = self.choices.any_of(groups.iter().flatten().take(*key_count)).cloned();
            return key.unwrap_or_else(|| self.constant_field());
        }
        if known > 0 && self.chance("group term again", 55) {
            return self.choices.one_of(self.levels[index].groups.as_deref().unwrap_or_default());
        }
        if self.takes_bare_columns() && self.chance("bare column", 20) {
            return self.row_field(index);
        }
        let field = self.aggregate();
        self.note_term(&field);
        field
    }

    /// An aggregate belongs to the innermost query whose columns it names.
    fn outer_aggregate(&mut self) -> Field {
        let relations = &self.levels[self.levels.len() - 2].relations;
        let relation = self.choices.one_of(relations);
        let column = relation.field(self.choices.one_of(&relation.table.columns));
        let name = self.choices.one_of(&["count", "min", "max", "total"]);
        column.map(|it| Expr::call(name, [it]))
    }

    /// One of a relation's columns, or an expression that its schema holds.
    pub(super) fn field_of(&mut self, relation: &Relation) -> Field {
        #[derive(Clone, Copy)]
        enum Kind {
            Column,
            Indexed,
            Formula,
            Rowid,
        }
        let table = &relation.table;
        let is_row = self.place == super::Place::Definition || relation.alias == "excluded";
        let has_rowid = matches!(table.key, Key::Hidden | Key::Alias) && !is_row;
        let kinds = [
            (20, Kind::Column),
            (when(!table.indexes.is_empty(), 12), Kind::Indexed),
            (when(!table.formulas.is_empty(), 2), Kind::Formula),
            (when(has_rowid, 2), Kind::Rowid),
        ];
        match self.pick("kind of field", &kinds) {
            Kind::Column => relation.field(self.choices.one_of(&table.columns)),
            Kind::Indexed => {
                let terms = &table.indexes[self.choices.below(table.indexes.len())].terms;
                terms[self.choices.magnitude(terms.len()) - 1].field.qualified(relation.alias)
            }
            Kind::Formula => self.choices.one_of(&table.formulas).qualified(relation.alias),
            Kind::Rowid => {
                let rare = when(self.profile.allows(Feature::RowidName), 1);
                let name =
                    self.choices.weighted(&[(10, "rowid"), (rare, "oid"), (rare, "_rowid_")]);
                relation.field(Column::rowid(name))
            }
        }
    }

    /// One that is likelier than others to have values in common with the column.
    pub(super) fn field_like(&mut self, relation: &Relation, column: &Column) -> Field {
        let first = self.field_of(relation);
        if first.column.domain == column.domain { first } else { self.field_of(relation) }
    }

    /// A field of this domain, if a few tries give one.
    pub(super) fn field_in(&mut self, domain: Domain) -> Option<Field> {
        if self.is_grouped() {
            return Some(self.field());
        }
        let index = self.some_level().filter(|&index| self.levels[index].groups.is_none())?;
        let relations = self.levels[index].relations.iter();
        let fields = relations.flat_map(|it| {
            let terms = it.table.indexes.iter().flat_map(|index| &index.terms);
            let computed = terms.filter(|term| !matches!(term.field.expr, Expr::Column(..)));
            let columns = it.table.columns.iter().map(|column| it.field(*column));
            columns.chain(computed.map(|term| term.field.qualified(it.alias)))
        });
        let field = self.choices.any_of(fields.filter(|it| it.column.domain == domain))?;
        Some(Field { expr: self.local(field.expr), ..field })
    }

    pub(super) fn constant_field(&mut self) -> Field {
        let domain =
            self.choices.weighted(&[(3, Domain::Integer), (1, Domain::Text), (1, Domain::Any)]);
        let column = Column::plain("", domain);
        Field { expr: self.operand_for(&column), column }
    }
}
