//! Statements that change the schema.

use std::rc::Rc;

use super::author::{Author, Field, commas, joined, names};
use super::column::STORED_FORMS;
use super::schema::{Attachment, Column, Domain, Key, Name, Table};
use super::source::Source;
use super::trigger::TRIGGER_NAMES;
use crate::feature::Feature;

const TABLE_NAMES: &[Name] = &["t0", "t1", "t2", "t3", "t4"];
const ODD_TABLE_NAMES: &[Name] =
    &["\"order\"", "\"two words\"", "[Mixed]", "\"q\"\"uote\"", "tâble"];
const VIEW_NAMES: &[Name] = &["v0", "v1", "v2"];
const INDEX_NAMES: &[Name] = &["i0", "i1", "i2", "i3", "i4", "i5"];
const COLUMN_NAMES: &[Name] = &["a", "b", "c", "d", "e", "f", "g", "h"];

const MOST_TABLES: usize = 4;

impl Author<'_> {
    pub fn define(&mut self) -> String {
        let share = |feature, usual| self.profile.share(feature, usual);
        let room = usize::from(self.schema.tables.len() < MOST_TABLES);
        let forms = [
            (5 * room, 0),
            (share(Feature::CreateAs, 2) * room, 1),
            (1 + share(Feature::Index, 6), 2),
            (share(Feature::View, 3), 3),
            (share(Feature::Trigger, 4), 4),
            (share(Feature::Alter, 8), 5),
            (usize::from(self.profile.allows(Feature::Drop)) + share(Feature::Drop, 6), 6),
        ];
        match self.choices.weighted(&forms) {
            0 => self.create_table(),
            1 => self.create_table_as(),
            2 => self.create_index(),
            3 => self.create_view(),
            4 => self.create_trigger(),
            5 => self.alter(),
            _ => self.drop_object(),
        }
    }

    /// A name from the pool: nearly always a free one, so that a name is reused as soon as it is given up.
    pub fn fresh(&mut self, pool: &[Name]) -> Name {
        let free = pool.iter().copied().find(|name| !self.schema.has(name));
        free.filter(|_| self.schema.tables.is_empty() || self.choices.percent(96))
            .unwrap_or_else(|| self.choices.one_of(pool))
    }

    fn fresh_table_name(&mut self) -> Name {
        let odd = self.choices.one_of(ODD_TABLE_NAMES);
        if self.wants(Feature::OddName, 25) { odd } else { self.fresh(TABLE_NAMES) }
    }

    fn add_table(&mut self, table: Table) {
        if !self.schema.has(table.name) {
            self.schema.tables.push(Rc::new(table));
        }
    }

    pub fn create_table(&mut self) -> String {
        let is_strict = self.profile.knows(37) && self.wants(Feature::Strict, 20);
        let key = if self.wants(Feature::WithoutRowid, 25) {
            Key::Clustered(self.choices.between(1, 2))
        } else {
            self.choices.weighted(&[(3, Key::Alias), (1, Key::Hidden)])
        };
        let mut table = Table::new(self.fresh_table_name(), Vec::new(), key);
        let (mut parts, key_constraint) = self.key_columns(&mut table);
        // Change capture must tell a new declared key from a new rowid.
        let captures =
            self.profile.capabilities.change_capture && self.profile.has(Feature::Capture);
        let is_clustered =
            matches!(key, Key::Clustered(_)) && !(captures && self.choices.percent(50));
        if matches!(key, Key::Clustered(_)) && !is_clustered {
            parts.iter_mut().for_each(|column| *column += " NOT NULL");
        }
        // A table that is all key has the smallest cells.
        let is_all_key = key != Key::Hidden && self.choices.percent(4);
        for name in &COLUMN_NAMES[..if is_all_key { 0 } else { self.choices.between(1, 4) }] {
            parts.push(self.add_column(&mut table, name, is_strict, true));
        }
        parts.extend(self.add_wide_reference(&mut table));
        let mut constraints = [key_constraint, self.rare_constraint(&mut table)];
        constraints.rotate_left(self.choices.below(2));
        parts.extend(constraints.into_iter().flatten());
        if table.data_columns().len() > 1 && self.wants(Feature::Unique, 15) {
            let pair = self.choices.some_of(table.data_columns(), 2);
            parts.push(format!("UNIQUE ({})", names(pair)));
            table.is_entangled = true;
        }
        let options = [(is_clustered, " WITHOUT ROWID"), (is_strict, " STRICT")];
        let options = joined(
            options.into_iter().filter_map(|(is_set, option)| is_set.then_some(option)),
            ",",
        );
        table.definition = format!("({}){options}", commas(parts));
        let sql = format!(
            "CREATE TABLE {}{}{}",
            self.maybe(10, "IF NOT EXISTS "),
            table.name,
            table.definition
        );
        self.add_table(table);
        sql
    }

    fn create_table_as(&mut self) -> String {
        let (name, source) = (self.fresh_table_name(), self.any_table());
        let Source { sql: from, scope, key, .. } = Source::of(&source, "");
        let mut columns: Vec<Column> =
            source.columns.iter().map(|column| Column::plain(column.name, column.domain)).collect();
        let mut terms = names(&columns);
        if self.choices.percent(50) && !columns.iter().any(|column| column.name == "z") {
            terms += &format!(", {} AS z", self.expression(&scope, 2));
            columns.push(Column::plain("z", Domain::Any));
        }
        let definition = format!("({})", names(&columns));
        self.add_table(Table {
            rows: source.rows.min(30),
            definition,
            ..Table::new(name, columns, Key::Hidden)
        });
        format!(
            "CREATE TABLE {name} AS SELECT {terms} FROM {from}{} ORDER BY {} LIMIT 30",
            self.filter(&scope, 40),
            commas(key)
        )
    }

    /// Makes or empties a table of the same shape as another, and gives the statement that then copies that one.
    pub fn table_copy(&mut self) -> (String, Option<String>) {
        // Without a key, the copies' rowids would depend on the order of the scan.
        let is_fit = |table: &&Rc<Table>| {
            !table.is_altered
                && !table.is_entangled
                && table.key != Key::Hidden
                && !self.schema.has_triggers(table.name)
        };
        let fit: Vec<Rc<Table>> = self.schema.tables.iter().filter(is_fit).cloned().collect();
        let Some(source) = self.choices.any_of(&fit) else { return (self.write(), None) };
        let twin =
            fit.iter().find(|it| it.name != source.name && it.definition == source.definition);
        let (name, clearing) = match twin {
            Some(twin) => (twin.name, format!("DELETE FROM {}", twin.name)),
            None if self.schema.tables.len() < MOST_TABLES => {
                let name = self.fresh_table_name();
                self.add_table(Table { name, ..Table::clone(source) });
                (name, format!("CREATE TABLE {name}{}", source.definition))
            }
            None => return (self.write(), None),
        };
        if let Some(twin) = self.schema.table_mut(name) {
            twin.rows = source.rows;
        }
        let mode = self.conflict_mode();
        (clearing, Some(format!("INSERT{mode} INTO {name} SELECT * FROM {}", source.name)))
    }

    pub fn analyze(&mut self) -> String {
        match self.choices.percent(70) {
            true => "ANALYZE".to_owned(),
            false => format!("ANALYZE {}", self.any_table().name),
        }
    }

    pub fn create_index(&mut self) -> String {
        let (name, table) = (self.fresh(INDEX_NAMES), self.any_table());
        self.subqueries_left = 0;
        let count = self.choices.weighted(&[(4, 1), (2, 2), (1, 3)]);
        let candidates = if self.choices.percent(80) && !table.data_columns().is_empty() {
            table.data_columns()
        } else {
            &table.columns
        };
        let columns = self.choices.some_of(candidates, count);
        let (is_computed, is_partial) =
            (self.wants(Feature::ExoticIndex, 20), self.wants(Feature::ExoticIndex, 25));
        let mut fields = Vec::new();
        let terms = commas(columns.iter().map(|column| {
            let mut term = if is_computed { self.choices.one_of(STORED_FORMS) } else { "$" }
                .replace('$', column.name);
            let sql = if is_computed { format!("({term})") } else { term.clone() };
            fields.push(Field { sql, column: **column });
            if self.wants(Feature::Collation, 15) {
                term += &format!(" COLLATE {}", self.collation_name());
            }
            term + if self.wants(Feature::ExoticIndex, 30) { " DESC" } else { "" }
        }));
        let filter = is_partial.then(|| {
            // Planners prove this one from many other conditions.
            if self.choices.percent(30) {
                return format!("{} IS NOT NULL", columns[0].name);
            }
            self.predicate(&Field::all_of(&table, ""), 0)
        });
        let clause = filter.as_ref().map_or(String::new(), |filter| format!(" WHERE {filter}"));
        let is_unique = self.wants(Feature::Unique, 30);
        if !self.schema.has(name) {
            let columns: Vec<Name> = columns
                .iter()
                .filter(|_| !is_computed && !is_partial)
                .map(|column| column.name)
                .collect();
            if let Some(table) = self.schema.table_mut(table.name).filter(|_| is_unique) {
                table.is_entangled |= columns.len() != 1;
                table
                    .columns
                    .iter_mut()
                    .filter(|column| columns == [column.name])
                    .for_each(|column| column.is_unique = true);
            }
            let index = Attachment { name, table: table.name, columns, terms: fields, filter };
            self.schema.indexes.push(index);
        }
        format!(
            "CREATE {}INDEX {name} ON {}({terms}){clause}",
            if is_unique { "UNIQUE " } else { "" },
            table.name
        )
    }

    pub fn create_view(&mut self) -> String {
        let name = self.fresh(VIEW_NAMES);
        let (query, view) = self.derived(name);
        if !self.schema.has(name) {
            self.schema.views.push(Rc::new(view));
        }
        format!("CREATE VIEW {name} AS {query}")
    }

    fn alter(&mut self) -> String {
        let old = self.any_table();
        let (mut table, name) = (Table::clone(&old), old.name);
        let free = COLUMN_NAMES
            .iter()
            .copied()
            .find(|free| table.columns.iter().all(|column| column.name != *free));
        let at = self.choices.below(table.columns.len());
        let column = table.columns[at];
        let change = match (self.choices.below(8), free) {
            (0..=2, Some(free)) => {
                format!("ADD COLUMN {}", self.add_column(&mut table, free, old.is_strict(), false))
            }
            (3 | 4, Some(free)) => {
                table.columns[at].name = free;
                format!("RENAME COLUMN {} TO {free}", column.name)
            }
            (5, _) => {
                let is_indexed = self
                    .schema
                    .indexes
                    .iter()
                    .any(|index| index.table == name && index.columns.contains(&column.name));
                if !column.is_unique && !is_indexed && table.columns.len() > 1 {
                    table.columns.remove(at);
                }
                format!("DROP COLUMN {}", column.name)
            }
            _ => {
                let new = self.fresh_table_name();
                if !self.schema.has(new) {
                    self.schema.rename_table(name, new);
                }
                return format!("ALTER TABLE {name} RENAME TO {new}");
            }
        };
        if let Some(old) = self.schema.table_mut(name) {
            *old = Table { is_altered: true, ..table };
        }
        format!("ALTER TABLE {name} {change}")
    }

    fn drop_object(&mut self) -> String {
        let (schema, breaks_others) = (&*self.schema, self.choices.percent(25));
        let tables = schema.tables.iter().filter(|table| {
            schema.tables.len() > 1 && (breaks_others || !schema.is_used(table.name))
        });
        let objects = (tables.map(|table| ("TABLE", table.name)))
            .chain(schema.views.iter().map(|view| ("VIEW", view.name)))
            .chain(schema.indexes.iter().map(|index| ("INDEX", index.name)))
            .chain(schema.triggers.iter().map(|trigger| ("TRIGGER", trigger.name)));
        let Some((kind, name)) = self.choices.any_of(objects).filter(|_| self.choices.percent(92))
        else {
            return format!("REINDEX {}", self.any_table().name);
        };
        self.schema.remove(name);
        format!("DROP {kind} {}{name}", self.maybe(15, "IF EXISTS "))
    }

    /// A statement on a name that is free now, though a rollback or a drop may just have freed it.
    pub fn on_missing_object(&mut self) -> String {
        let (table, index) = (self.fresh(TABLE_NAMES), self.fresh(INDEX_NAMES));
        let column = self.choices.one_of(COLUMN_NAMES);
        match self.choices.below(12) {
            0..=2 => format!("SELECT * FROM {table}"),
            3 => format!("INSERT INTO {table}(a) VALUES (1)"),
            4 => format!("DELETE FROM {table} WHERE 0"),
            5 => format!("UPDATE {table} SET a = a WHERE 0"),
            6 => format!("CREATE INDEX {index} ON {table}(a)"),
            7 => format!("ALTER TABLE {table} ADD COLUMN late"),
            8 => format!("SELECT count(*) FROM {}", self.fresh(VIEW_NAMES)),
            9 => format!("SELECT count(*) FROM {} INDEXED BY {index}", self.any_table().name),
            10 => format!("DROP TRIGGER {}", self.fresh(TRIGGER_NAMES)),
            _ => format!("SELECT count({column}) FROM {}", self.any_table().name),
        }
    }
}
