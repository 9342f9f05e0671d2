//! Statements that show the schema, check the database, or name what isn't there.

use super::define::VIEW_NAMES;
use super::index::INDEX_NAMES;
use super::query::COLUMN_NAMES;
use super::table::TABLE_NAMES;
use super::trigger::TRIGGER_NAMES;
use super::{Grammar, when};
use crate::content::SCHEMA_QUERY;
use crate::feature::Feature;

impl Grammar<'_> {
    pub fn introspection(&mut self) -> String {
        // Releases differ in the types that they show for a view's columns.
        let percent = self.if_current(30);
        let view =
            self.choices.any_of(&self.schema.views).filter(|_| self.choices.percent(percent));
        let (table, view) = (
            self.schema.tables[self.choices.below(self.schema.tables.len())].name,
            view.map(|it| it.name),
        );
        let index = self.choices.any_of(self.schema.index_names()).unwrap_or(table);
        let (shown, keys) =
            (view.unwrap_or(table), when(self.profile.allows(Feature::ForeignKeyCheck), 1));
        let is_solo = usize::from(self.profile.is_solo);
        let pragma = |weight, name: &str, argument: &str| match argument {
            "" => (weight, format!("PRAGMA {name}")),
            argument => (weight, format!("PRAGMA {name}({argument})")),
        };
        let statements = [
            (4, SCHEMA_QUERY.to_owned()),
            (
                when(self.profile.has(Feature::Autoincrement), 2),
                "SELECT * FROM sqlite_sequence".to_owned(),
            ),
            (2, "SELECT changes(), last_insert_rowid()".to_owned()),
            (
                self.share(Feature::Temp, 2),
                "SELECT type, name, sql FROM sqlite_temp_schema".to_owned(),
            ),
            pragma(4, "schema_version", ""),
            pragma(2, "user_version", ""),
            pragma(4, "table_info", shown),
            pragma(2 * is_solo, "table_xinfo", shown),
            pragma(2, "index_list", table),
            pragma(is_solo, "index_info", index),
            pragma(is_solo, "index_xinfo", index),
            pragma(is_solo, "foreign_key_list", table),
            pragma(self.since(37, is_solo), "table_list", table),
            pragma(1, "integrity_check", ""),
            pragma(1, "quick_check", ""),
            pragma(is_solo, "integrity_check", table),
            pragma(2 * keys, "foreign_key_check", table),
            pragma(is_solo * keys, "foreign_key_check", ""),
        ];
        self.choices.weighted(&statements)
    }

    /// A statement on a name that is free now, though a rollback or a drop may just have freed it.
    pub fn on_missing_object(&mut self) -> String {
        let (table, index) = (self.fresh(TABLE_NAMES), self.fresh(INDEX_NAMES));
        let (view, trigger) = (self.fresh(VIEW_NAMES), self.fresh(TRIGGER_NAMES));
        let (known, column) = (self.any_table().name, self.choices.one_of(&COLUMN_NAMES));
        self.choices.weighted(&[
            (3, format!("SELECT * FROM {table}")),
            (1, format!("INSERT INTO {table}(a) VALUES (1)")),
            (1, format!("DELETE FROM {table} WHERE 0")),
            (1, format!("UPDATE {table} SET a = a WHERE 0")),
            (1, format!("CREATE INDEX {index} ON {table}(a)")),
            (1, format!("ALTER TABLE {table} ADD COLUMN late")),
            (1, format!("SELECT count(*) FROM {view}")),
            (1, format!("SELECT count(*) FROM {known} INDEXED BY {index}")),
            (1, format!("DROP TRIGGER {trigger}")),
            (1, format!("SELECT count({column}) FROM {known}")),
        ])
    }
}
