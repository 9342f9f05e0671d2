//! The columns and constraints of a table's definition.

use super::author::{Author, commas};
use super::schema::{Collation, Column, Domain, Key, Name, ParentColumn, Table};
use crate::feature::Feature;

/// What indexes and generated columns compute. `$` stands for a column.
pub(super) const STORED_FORMS: &[&str] =
    &["$ + 3", "$ % 5", "lower($)", "length($)", "coalesce($, 0)", "- $"];

impl Author<'_> {
    /// Gives a new table its key. Returns the columns' definitions, and the constraint that must follow all columns.
    pub fn key_columns(&mut self, table: &mut Table) -> (Vec<String>, Option<String>) {
        let id = Column { is_unique: true, ..Column::plain("id", Domain::Integer) };
        match table.key {
            Key::Alias => {
                table.columns.push(id);
                let counted =
                    if self.wants(Feature::Autoincrement, 35) { " AUTOINCREMENT" } else { "" };
                let mut sql = format!("id INTEGER PRIMARY KEY{counted}");
                let parents = self.schema.tables.iter().filter(|it| it.key == Key::Alias);
                if let Some(parent) = self.choices.any_of(parents.map(|it| it.name))
                    && self.wants(Feature::ForeignKey, 25)
                    && self.wants(Feature::RareConstraint, 30)
                {
                    sql += &format!(" {}", self.references(table, parent, ""));
                }
                (vec![sql], None)
            }
            Key::Clustered(count) => {
                let mut kinds = [(Domain::Integer, "INTEGER"), (Domain::Text, "TEXT")];
                kinds.rotate_left(self.choices.below(2));
                let mut parts = Vec::new();
                for (name, (domain, declared)) in ["id", "k"].into_iter().zip(kinds).take(count) {
                    table.columns.push(Column { name, domain, is_required: true, ..id });
                    parts.push(format!("{name} {declared}"));
                }
                let terms = commas(
                    table
                        .columns
                        .iter()
                        .map(|column| column.name.to_owned() + self.maybe(20, " DESC")),
                );
                (parts, Some(format!("PRIMARY KEY ({terms})")))
            }
            Key::Hidden | Key::None => (Vec::new(), None),
        }
    }

    /// Adds a column to the table, and returns its definition. ALTER TABLE allows fewer constraints.
    pub fn add_column(
        &mut self,
        table: &mut Table,
        name: Name,
        is_strict: bool,
        is_new_table: bool,
    ) -> String {
        let parent = self.choices.any_of(self.parent_keys(table));
        if let Some((parent, key)) = parent.filter(|_| self.wants(Feature::ForeignKey, 35)) {
            let parent_column = key.map(|name| ParentColumn { table: parent, name });
            let column = Column { parent: parent_column, ..Column::plain(name, Domain::Reference) };
            table.columns.push(column);
            let key = key.map_or(String::new(), |key| format!("({key})"));
            return format!("{name} INTEGER {}", self.references(table, parent, &key));
        }
        let short = table.columns.iter().filter(|column| column.domain != Domain::Long);
        let base = self.choices.any_of(short.map(|column| column.name));
        if let Some(base) = base.filter(|_| self.wants(Feature::GeneratedColumn, 15)) {
            table.columns.push(Column { is_generated: true, ..Column::plain(name, Domain::Any) });
            let declared =
                if is_strict { " ANY" } else { self.choices.one_of(&["", " INT", " TEXT"]) };
            let formula = self.choices.one_of(STORED_FORMS).replace('$', base);
            let kept = self.maybe(if is_new_table { 40 } else { 0 }, " STORED");
            return format!("{name}{declared} AS ({formula}){kept}");
        }
        let long = self.profile.share(Feature::LongValue, 5);
        let any = 1 + self.profile.share(Feature::MixedTypes, 3);
        let domain = self.choices.weighted(&[
            (8, Domain::Integer),
            (5 + self.profile.lookalike_percent / 10, Domain::Text),
            (2, Domain::Real),
            (1, Domain::Blob),
            (long, Domain::Long),
            (any, Domain::Any),
        ]);
        let declared = match (domain, is_strict) {
            (Domain::Any | Domain::Long, true) => " ANY",
            (Domain::Any, _) => self.choices.one_of(&["", " NUMERIC"]),
            (Domain::Text, false) if self.profile.allows(Feature::SizedType) => {
                self.choices.one_of(&[" TEXT", " TEXT", " VARCHAR(9)"])
            }
            (Domain::Text | Domain::Long, _) => " TEXT",
            (Domain::Real, _) => " REAL",
            (Domain::Blob, _) => " BLOB",
            _ => self.choices.one_of(&[" INTEGER", " INT"]),
        };
        let mut column = Column::plain(name, domain);
        let mut sql = format!("{name}{declared}");
        if domain == Domain::Text && self.wants(Feature::Collation, 40) {
            let (collation, spelled) = self
                .choices
                .one_of(&[(Collation::NoCase, "NOCASE"), (Collation::RightTrim, "RTRIM")]);
            column.collation = collation;
            sql += &format!(" COLLATE {spelled}");
        }
        let is_not_null = self.wants(Feature::NotNull, 20);
        if self.wants(Feature::DefaultValue, 30) || is_not_null && !is_new_table {
            let is_computed = self.profile.knows(55) && self.wants(Feature::RareConstraint, 20);
            let forms = ["($)", "(+ $)", "(- $)", "(CAST($ AS TEXT))", "(CAST($ AS INTEGER))"];
            let form = if is_computed { self.choices.one_of(&forms) } else { "$" };
            sql +=
                &format!(" DEFAULT {}", form.replace('$', &self.constant_for(&column).to_string()));
        } else {
            column.is_required = is_not_null;
        }
        if is_not_null {
            sql += &format!(" NOT NULL{}", self.conflict_clause(table));
        }
        if is_new_table && self.wants(Feature::Unique, 25) {
            column.is_unique = true;
            let may_be_key = table.key == Key::Hidden && table.columns.is_empty();
            let constraint = match declared {
                _ if !may_be_key || !self.wants(Feature::RareConstraint, 60) => " UNIQUE",
                // Without DESC, it would stand for the rowid.
                " INTEGER" => " PRIMARY KEY DESC",
                _ => " PRIMARY KEY",
            };
            sql += &format!("{constraint}{}", self.conflict_clause(table));
        }
        // Before 3.37, the rows that are there aren't held to a new column's CHECK.
        if (is_new_table || self.profile.knows(37)) && self.wants(Feature::Check, 15) {
            sql += &match domain {
                Domain::Integer | Domain::Real => {
                    format!(" CHECK ({name} % 7 <> {})", self.choices.below(7))
                }
                _ => format!(" CHECK (length({name}) <> {})", self.choices.between(2, 4)),
            };
        }
        table.columns.push(column);
        sql
    }

    /// Perhaps a constraint of the table that a column's own could stand for, or repeats.
    pub fn rare_constraint(&mut self, table: &mut Table) -> Option<String> {
        let column = self.choices.one_of(&table.columns);
        if !self.wants(Feature::RareConstraint, 25) {
            None
        } else if column.is_unique && self.profile.has(Feature::Unique) {
            table.is_entangled |= table.key == Key::Clustered(2);
            Some(format!("UNIQUE ({})", column.name))
        } else {
            let name = self.maybe(50, "CONSTRAINT lucky ");
            self.wants(Feature::Check, 50)
                .then(|| format!("{name}CHECK ({} IS NOT 13)", column.name))
        }
    }

    fn conflict_clause(&mut self, table: &mut Table) -> String {
        if !self.wants(Feature::ConflictMode, 12) {
            return String::new();
        }
        table.is_entangled = true;
        format!(" ON CONFLICT {}", self.choices.one_of(&["REPLACE", "IGNORE", "FAIL", "ROLLBACK"]))
    }

    /// The keys of one column that a table's column can refer to. A rowid needs no name.
    fn parent_keys(&self, child: &Table) -> Vec<(Name, Option<Name>)> {
        let tables = self.schema.tables.iter().map(|table| &**table);
        let rowids = tables.clone().chain([child]).filter(|table| table.key == Key::Alias);
        let mut keys: Vec<_> = rowids.map(|table| (table.name, None)).collect();
        let may_have_index = self.profile.allows(Feature::ParentIndex);
        for table in tables.filter(|table| may_have_index && table.name != child.name) {
            let columns =
                if table.key == Key::Clustered(1) { &table.columns } else { table.data_columns() };
            let unique = columns.iter().filter(|column| column.is_unique);
            keys.extend(unique.map(|column| (table.name, Some(column.name))));
        }
        keys
    }

    /// Perhaps adds two columns that refer to a key of two. Returns their definitions, and the constraint.
    pub fn add_wide_reference(&mut self, table: &mut Table) -> Vec<String> {
        let parents = self.schema.tables.iter().filter(|parent| parent.key == Key::Clustered(2));
        let Some(parent) = self.choices.any_of(parents.cloned()).filter(|_| {
            self.profile.allows(Feature::ParentIndex) && self.wants(Feature::ForeignKey, 60)
        }) else {
            return Vec::new();
        };
        let mut parts = Vec::new();
        for (name, key) in ["m", "n"].into_iter().zip(&parent.columns) {
            let parent = Some(ParentColumn { table: parent.name, name: key.name });
            table.columns.push(Column { parent, ..Column::plain(name, key.domain) });
            let declared = if key.domain == Domain::Text { "TEXT" } else { "INTEGER" };
            parts.push(format!("{name} {declared}"));
        }
        parts.push(format!("FOREIGN KEY (m, n) {}", self.references(table, parent.name, "")));
        parts
    }

    fn references(&mut self, table: &mut Table, parent: Name, key: &str) -> String {
        let mut sql = format!("REFERENCES {parent}{key}");
        for event in ["DELETE", "UPDATE"] {
            if self.choices.percent(65) {
                let action = self.choices.one_of(&[
                    "CASCADE",
                    "CASCADE",
                    "SET NULL",
                    "SET DEFAULT",
                    "RESTRICT",
                ]);
                sql += &format!(" ON {event} {action}");
            }
        }
        table.uses.push(parent);
        table.is_entangled |= parent == table.name;
        sql + self.maybe(30, " DEFERRABLE INITIALLY DEFERRED")
    }
}
