//! The definitions of columns.

use std::fmt::Write;
use std::rc::Rc;

use super::scope::Level;
use super::{Grammar, Place, when};
use crate::feature::{Area, Feature};
use crate::generate::schema::{Column, Domain, Field, Index, IndexTerm, Key, ParentColumn, Table};
use crate::generate::tree::{Expr, Name};

/// The names that constraints may have.
pub(super) const CONSTRAINT_NAMES: [Name; 2] = ["k0", "k1"];

impl Grammar<'_> {
    /// Grows an expression for a table's or an index's definition.
    pub(super) fn over_own_row<T>(
        &mut self,
        table: &Table,
        grow: impl FnOnce(&mut Self) -> T,
    ) -> T {
        (self.place, self.queries_left) = (Place::Definition, 0);
        let depth = self.pick("depth of a stored expression", &[(self.terse(30, 6), 1), (2, 2)]);
        self.within(Level::of_row(&Rc::new(table.clone())), |it| it.at_depth(depth, grow))
    }

    /// An expression to index or to generate. It names a column, and seldom fails.
    pub(super) fn formula(&mut self, table: &Table) -> Field {
        self.over_own_row(table, |it| {
            let mut tries = (0..4).map(|_| it.computed());
            let formula =
                tries.find(|field| field.expr.has(|part| matches!(part, Expr::Column(..))));
            formula.unwrap_or_else(|| it.field().map(|column| column.with("+", Expr::integer(1))))
        })
    }

    /// Adds a column to the table, and gives its definition. ALTER TABLE allows fewer constraints.
    pub(super) fn add_column(&mut self, table: &mut Table, name: Name, is_new: bool) -> String {
        let parent = self.choices.any_of(self.parent_keys(table));
        if let Some((parent, key)) =
            parent.filter(|_| self.wants(Feature::ForeignKey, self.profile.reference_percent))
        {
            let alias = self.schema.table(parent).map_or("id", |it| it.key_columns()[0].name);
            let parent_column = Some(ParentColumn { table: parent, name: key.unwrap_or(alias) });
            table
                .columns
                .push(Column { parent: parent_column, ..Column::plain(name, Domain::Reference) });
            let is_loose = !table.is_strict && self.wants(Feature::MixedTypes, 25);
            let declared = if is_loose {
                self.choices.one_of(&["", " TEXT", " REAL", " TEXT COLLATE NOCASE"])
            } else {
                " INTEGER"
            };
            let default =
                if self.wants(Feature::DefaultValue, when(is_new, 20)) { " DEFAULT 1" } else { "" };
            let key = key.map_or(String::new(), |key| format!("({key})"));
            let label = self.constraint_name();
            return format!(
                "{name}{declared}{default} {label}{}",
                self.references(table, parent, &key)
            );
        }
        let (mut column, mut sql) = self.typed_column(name, table.is_strict);
        let has_base = table.columns.iter().any(|it| !it.is_generated && it.domain != Domain::Long);
        // A name that seems to be taken may be free, and the formula would then read its own column.
        let may_generate =
            has_base && !table.has_column(name) && (!table.is_strict || self.profile.knows(51));
        if may_generate && self.wants(Feature::GeneratedColumn, 14) {
            let is_alias = self.choices.percent(20);
            let formula =
                if is_alias { self.over_own_row(table, Self::leaf) } else { self.formula(table) };
            let kept = self.pick(
                "generated column",
                &[(11, ""), (when(is_new, 7), " STORED"), (2, " VIRTUAL")],
            );
            _ = write!(
                sql,
                "{} AS ({}){}",
                self.maybe(15, " GENERATED ALWAYS"),
                formula.expr,
                kept
            );
            column = Column { is_generated: true, ..Column::plain(name, formula.column.domain) };
            table.formulas.push(formula);
        }
        sql += &self.column_constraints(table, &mut column, is_new);
        table.columns.push(column);
        // Before 3.37, the rows that are there aren't held to a new column's CHECK.
        if (is_new || self.profile.knows(37)) && self.wants(Feature::Check, 10) {
            sql += &format!(" {}", self.check(table, column));
        }
        sql
    }

    /// A column, and its definition up to its constraints.
    pub(super) fn typed_column(&mut self, name: Name, is_strict: bool) -> (Column, String) {
        let is_solo = self.profile.is_solo;
        let domains = [
            (8, Domain::Integer),
            (if self.profile.favours(Feature::Collation) { 25 } else { 5 }, Domain::Text),
            (2, Domain::Real),
            (1, Domain::Blob),
            (self.share(Feature::LongValue, if is_solo { 2 } else { 5 }), Domain::Long),
            (1 + self.share(Feature::MixedTypes, 3) + when(is_solo, 3), Domain::Any),
            (self.share(Feature::Json, usize::from(is_solo)), Domain::Json),
            (self.share(Feature::Date, usize::from(is_solo)) / 2, Domain::Time),
        ];
        let domain = self.pick("domain", &domains);
        let sized = when(self.profile.allows(Feature::SizedType), 1);
        let types: &[(usize, Name)] = match (domain, is_strict) {
            (Domain::Any | Domain::Long | Domain::Json | Domain::Time, true) => &[(1, " ANY")],
            (Domain::Any, _) => &[
                (10, ""),
                (3, " NUMERIC"),
                (1, " ANY"),
                (1, " BLOB"),
                (sized, " DECIMAL(9, 2)"),
                (1, " BOOLEAN"),
            ],
            (Domain::Json | Domain::Time, _) => &[(2, " TEXT"), (2, "")],
            (Domain::Text, false) => &[(10, " TEXT"), (2 * sized, " VARCHAR(9)"), (1, " CLOB")],
            (Domain::Text | Domain::Long, _) => &[(1, " TEXT")],
            (Domain::Real, false) => &[(8, " REAL"), (1, " DOUBLE PRECISION"), (1, " FLOAT")],
            (Domain::Real, true) => &[(1, " REAL")],
            (Domain::Blob, _) => &[(1, " BLOB")],
            (_, false) => &[(6, " INT"), (4, " INTEGER"), (1, " BIGINT")],
            (_, true) => &[(1, " INT"), (1, " INTEGER")],
        };
        let declared = self.choices.weighted(types);
        let mut sql = format!("{name}{declared}");
        if self.wants(
            Feature::Collation,
            match domain {
                // Collations matter where they differ, so even here many columns have none.
                _ if self.profile.favours(Feature::Collation) => 14,
                Domain::Text | Domain::Any => 30,
                _ => 5,
            },
        ) {
            _ = write!(sql, " COLLATE {}", self.collation());
        }
        (Column { is_typed: is_strict && declared != " ANY", ..Column::plain(name, domain) }, sql)
    }

    fn column_constraints(
        &mut self,
        table: &mut Table,
        column: &mut Column,
        is_new: bool,
    ) -> String {
        let mut sql = String::new();
        let is_not_null = self.wants(Feature::NotNull, if column.is_generated { 6 } else { 17 });
        if !column.is_generated && (self.wants(Feature::DefaultValue, 25) || is_not_null && !is_new)
        {
            _ = write!(
                sql,
                " {}DEFAULT {}",
                self.constraint_name(),
                self.default_for(column, is_new)
            );
        } else {
            column.is_required = is_not_null;
        }
        if is_not_null {
            _ = write!(sql, " {}NOT NULL{}", self.constraint_name(), self.conflict_clause(table));
        } else if self.wants(Feature::RareConstraint, 1) {
            sql += " NULL";
        }
        if is_new && self.wants(Feature::Unique, self.terse(25, 18)) {
            column.is_unique = true;
            table.indexes.push(Index {
                terms: vec![IndexTerm::of(*column)],
                is_unique: true,
                ..Index::default()
            });
            _ = write!(sql, " {}UNIQUE{}", self.constraint_name(), self.conflict_clause(table));
        }
        sql
    }

    fn default_for(&mut self, column: &Column, is_new: bool) -> String {
        let value = Expr::Value(self.constant_for(column));
        // A column that is added has its default worked out by other code than an INSERT's.
        let rare = self.if_current(self.share(Feature::RareConstraint, 1));
        let forms = [
            (20, value.clone()),
            (rare, value.clone().after("+")),
            (2 * rare, value.clone().after("-")),
            (2 * rare, value.clone().cast(self.cast_type())),
            (when(is_new, rare), value.with("+", Expr::integer(1))),
            (rare, Expr::NULL),
            (rare, Expr::word("TRUE")),
            (when(is_new, self.share(Feature::Date, rare)), Expr::word("CURRENT_DATE")),
        ];
        match self.choices.weighted(&forms) {
            Expr::Value(value) if !value.to_string().starts_with("CAST") => value.to_string(),
            Expr::Word(word) => word.to_string(),
            expr => format!("({expr})"),
        }
    }

    /// A CHECK that most rows pass.
    pub(super) fn check(&mut self, table: &mut Table, column: Column) -> String {
        let own = Expr::Column(None, column.name);
        let condition = match column.domain {
            _ if self.chance("any CHECK", self.profile.computed_percent * 2) => {
                let condition = self.over_own_row(table, Self::condition);
                let other = self.over_own_row(table, Self::condition);
                condition.with("OR", other.after("NOT "))
            }
            Domain::Integer | Domain::Real => {
                own.with("%", Expr::integer(7)).with("<>", self.count(0, 6))
            }
            _ => Expr::call("length", [own]).with("<>", self.count(2, 4)),
        };
        let sql = format!("{}CHECK ({condition})", self.constraint_name());
        table.conditions.push(condition);
        sql
    }

    /// What may stand before a constraint. It matters most to ALTER TABLE.
    pub(super) fn constraint_name(&mut self) -> String {
        let percent = if self.profile.dwells_on(Area::Schema) { 35 } else { 8 };
        let name = self.choices.one_of(&CONSTRAINT_NAMES);
        if self.wants(Feature::RareConstraint, percent) {
            format!("CONSTRAINT {name} ")
        } else {
            String::new()
        }
    }

    pub(super) fn conflict_clause(&mut self, table: &mut Table) -> String {
        if !self.wants(Feature::ConflictMode, 14) {
            return String::new();
        }
        table.is_entangled = true;
        let modes = [(4, "REPLACE"), (2, "IGNORE"), (2, "FAIL"), (1, "ROLLBACK"), (1, "ABORT")];
        format!(" ON CONFLICT {}", self.pick("conflict clause", &modes))
    }

    /// The keys of one column that a table's column can refer to. A rowid needs no name.
    fn parent_keys(&self, child: &Table) -> Vec<(Name, Option<Name>)> {
        let others = self.schema.tables.iter().map(|it| &**it);
        let tables =
            others.filter(|it| it.home == child.home && it.name != child.name).chain([child]);
        let may_have_index = self.profile.allows(Feature::ParentIndex);
        let mut keys = Vec::new();
        for table in tables {
            keys.extend((table.key == Key::Alias).then_some((table.name, None)));
            let is_plain = |it: &&Index| it.is_unique && it.filter.is_none() && may_have_index;
            for index in table.indexes.iter().filter(is_plain) {
                if let [
                    IndexTerm {
                        field: Field { expr: Expr::Column(_, name), .. },
                        collation: None,
                        ..
                    },
                ] = index.terms[..]
                {
                    keys.push((table.name, Some(name)));
                }
            }
        }
        keys
    }

    pub(super) fn references(&mut self, table: &mut Table, parent: Name, key: &str) -> String {
        let mut sql = format!("REFERENCES {parent}{key}");
        for event in ["DELETE", "UPDATE"] {
            if self.choices.percent(65) {
                let actions = [
                    (4, "CASCADE"),
                    (2, "SET NULL"),
                    (2, "SET DEFAULT"),
                    (2, "RESTRICT"),
                    (1, "NO ACTION"),
                ];
                _ = write!(sql, " ON {event} {}", self.pick("action of a foreign key", &actions));
            }
        }
        table.uses.push(parent);
        table.refers_to_itself |= parent == table.name;
        table.is_entangled |= parent == table.name;
        let rare = self.share(Feature::RareConstraint, 1);
        let endings = [
            (28, ""),
            (12, " DEFERRABLE INITIALLY DEFERRED"),
            (rare, " NOT DEFERRABLE"),
            (rare, " DEFERRABLE INITIALLY IMMEDIATE"),
            (rare, " MATCH SIMPLE"),
        ];
        sql + self.choices.weighted(&endings)
    }
}
