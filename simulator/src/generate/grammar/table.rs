//! CREATE TABLE.

use std::rc::Rc;

use super::query::{COLUMN_NAMES, Shape, Usage};
use super::{Grammar, when};
use crate::feature::Feature;
use crate::generate::schema::{Column, Domain, Home, Index, IndexTerm, Key, ParentColumn, Table};
use crate::generate::tree::{Core, Expr, Limit, List, Name, Write};

pub(super) const TABLE_NAMES: &[Name] = &["t0", "t1", "t2", "t3", "t4"];
const ODD_TABLE_NAMES: &[Name] =
    &["\"order\"", "\"two words\"", "[Mixed]", "\"q\"\"uote\"", "tâble", "`t'5`"];
pub(super) const MOST_TABLES: usize = 4;

/// A table as it is being defined.
struct Draft {
    table: Table,
    columns: Vec<String>,
    constraints: Vec<String>,
    is_clustered: bool,
}

impl Grammar<'_> {
    pub(super) fn fresh_table_name(&mut self) -> Name {
        let odd = self.choices.one_of(ODD_TABLE_NAMES);
        if self.wants(Feature::OddName, if self.profile.is_solo { 8 } else { 25 }) {
            odd
        } else {
            self.fresh(TABLE_NAMES)
        }
    }

    fn add_table(&mut self, table: Table) {
        // A TEMP table hides one of the same name.
        if table.home == Home::Temp
            && self.schema.table(table.name).is_some_and(|it| it.home != Home::Temp)
        {
            self.schema.remove(table.name);
        }
        if !self.schema.has(table.name) {
            self.schema.tables.push(Rc::new(table));
        }
    }

    pub fn create_table(&mut self) -> String {
        let is_strict = self.profile.knows(37) && self.wants(Feature::Strict, 14);
        let table = Table {
            home: self.new_home(),
            is_strict,
            ..Table::new(self.fresh_table_name(), Vec::new(), Key::Hidden)
        };
        let mut draft =
            Draft { table, columns: Vec::new(), constraints: Vec::new(), is_clustered: false };
        let is_solo = self.profile.is_solo;
        let forms: [(usize, super::Edit<Draft, ()>); 5] = [
            (if is_solo { 4 } else { 9 }, Self::with_rowid_alias),
            (if is_solo { 8 } else { 3 }, Self::add_columns),
            (self.share(Feature::WithoutRowid, if is_solo { 1 } else { 3 }), Self::with_own_key),
            (self.share(Feature::WithoutRowid, if is_solo { 3 } else { 1 }), |it, draft| {
                it.with_declared_key(draft, true)
            }),
            (self.share(Feature::Unique, 1 + usize::from(is_solo)), |it, draft| {
                it.with_declared_key(draft, false)
            }),
        ];
        self.pick("kind of key", &forms)(self, &mut draft);
        self.add_wide_reference(&mut draft);
        self.add_constraints(&mut draft);
        let Draft { mut table, mut columns, mut constraints, is_clustered } = draft;
        // A generated column may come before those that it is computed from.
        if !table.formulas.is_empty() && self.chance("columns turned", 35) {
            let turn = self.choices.below(columns.len());
            columns.rotate_left(turn);
            table.columns.rotate_left(turn);
        }
        // Engines keep sets of columns in words of 32 or 64 bits.
        if self.wants(Feature::Edge, when(is_solo, 2)) {
            let count = self.choices.one_of(&[30, 31, 61, 62, 63]);
            columns.splice(..0, (0..count).map(|number| format!("p{number} INT")));
            table.is_padded = true;
        }
        let turn = self.choices.below(constraints.len());
        constraints.rotate_left(turn);
        let options = [(is_clustered, " WITHOUT ROWID"), (is_strict, " STRICT")];
        let options =
            Vec::from_iter(options.into_iter().filter_map(|(is_set, it)| is_set.then_some(it)));
        table.definition =
            format!("({}){}", List(&[columns, constraints].concat()), options.join(","));
        let sql = self.creating("TABLE", table.home, table.name) + &table.definition;
        self.add_table(table);
        sql
    }

    fn add_columns(&mut self, draft: &mut Draft) {
        // A table that is all key has the smallest cells.
        let least = usize::from(draft.columns.is_empty() || !self.choices.percent(4));
        let count = self.pick(
            "columns",
            &[
                (8, 2),
                (self.terse(2, 7), 3),
                (self.terse(8, 3), 1),
                (self.terse(0, 3), 4),
                (self.terse(0, 1), 6),
            ],
        ) * least;
        for name in &COLUMN_NAMES[..count] {
            draft.columns.push(self.add_column(&mut draft.table, name, true));
        }
    }

    fn with_rowid_alias(&mut self, draft: &mut Draft) {
        let table = &mut draft.table;
        table.key = Key::Alias;
        table.columns.push(Column::rowid("id"));
        let counted = if self.wants(Feature::Autoincrement, 30) { " AUTOINCREMENT" } else { "" };
        let clause = self.conflict_clause(table);
        let mut sql = format!("id INTEGER PRIMARY KEY{clause}{counted}");
        if self.wants(Feature::RareConstraint, 8) {
            draft
                .constraints
                .push(format!("PRIMARY KEY (id{}{counted}){clause}", self.maybe(30, " DESC")));
            sql = "id INTEGER".to_owned();
        }
        if self.wants(Feature::RareConstraint, 6) && self.profile.has(Feature::Unique) {
            sql += self.choices.one_of(&[" UNIQUE", " NOT NULL"]);
        }
        let parents =
            self.schema.tables.iter().filter(|it| it.key == Key::Alias && it.home == table.home);
        if let Some(parent) = self.choices.any_of(parents.map(|it| it.name))
            && self.wants(Feature::ForeignKey, 25)
            && self.wants(Feature::RareConstraint, 30)
        {
            sql += &format!(" {}", self.references(table, parent, ""));
        }
        draft.columns.push(sql);
        self.add_columns(draft);
        if self.chance("rowid in a later column", 25) {
            let place = self.choices.below(draft.columns.len());
            draft.columns[..=place].rotate_left(1);
            draft.table.columns[..=place].rotate_left(1);
        }
    }

    /// A key of one or two columns that are there for nothing else.
    fn with_own_key(&mut self, draft: &mut Draft) {
        let mut kinds = [(Domain::Integer, "INTEGER"), (Domain::Text, "TEXT")];
        kinds.rotate_left(self.choices.below(2));
        // Change capture must tell a new declared key from a new rowid.
        let captures =
            self.profile.capabilities.change_capture && self.profile.has(Feature::Capture);
        draft.is_clustered = !(captures && self.choices.percent(50));
        let not_null = if draft.is_clustered { "" } else { " NOT NULL" };
        for (name, (domain, declared)) in
            ["id", "k"].into_iter().zip(kinds).take(self.choices.between(1, 2))
        {
            let plain = Column::plain(name, domain);
            draft.table.columns.push(Column {
                is_key: true,
                is_required: true,
                is_unique: true,
                ..plain
            });
            draft.columns.push(format!("{name} {declared}{not_null}"));
        }
        draft.table.key = Key::Declared;
        let columns = draft.table.columns.clone();
        let terms = self.constraint_terms(&mut draft.table, columns);
        draft.constraints.push(format!("PRIMARY KEY ({terms})"));
        self.add_columns(draft);
    }

    /// A primary key of any columns, in any order. In a rowid table it may hold NULLs.
    fn with_declared_key(&mut self, draft: &mut Draft, is_clustered: bool) {
        (draft.is_clustered, draft.table.key) =
            (is_clustered, if is_clustered { Key::Declared } else { Key::Hidden });
        self.add_columns(draft);
        let count = self.few("columns of a key", 3);
        let mut columns = self.choices.some_of(draft.table.settable_columns(), count);
        for column in draft
            .table
            .columns
            .iter_mut()
            .filter(|it| columns.iter().any(|key| key.name == it.name))
        {
            column.is_unique |= columns.len() == 1;
            (column.is_key, column.is_required) =
                (is_clustered, column.is_required || is_clustered);
        }
        let clause = self.conflict_clause(&mut draft.table);
        let place =
            draft.table.columns.iter().position(|it| it.name == columns[0].name).unwrap_or(0);
        let is_integer = draft.columns[place].split(' ').nth(1) == Some("INTEGER");
        if columns.len() == 1 && (is_integer || self.choices.percent(50)) {
            // Without DESC, an INTEGER would stand for the rowid.
            let order =
                if is_integer && !is_clustered || self.choices.percent(20) { " DESC" } else { "" };
            draft.columns[place] += &format!(" PRIMARY KEY{order}{clause}");
            let terms =
                vec![IndexTerm { is_descending: !order.is_empty(), ..IndexTerm::of(columns[0]) }];
            return draft.table.indexes.push(Index { terms, is_unique: true, ..Index::default() });
        }
        if self.wants(Feature::RareConstraint, 8) {
            columns.push(columns[0]);
        }
        let terms = self.constraint_terms(&mut draft.table, columns);
        draft.constraints.push(format!("PRIMARY KEY ({terms}){clause}"));
    }

    /// Adds the index that a constraint on these columns makes, and gives the list of its terms.
    fn constraint_terms(&mut self, table: &mut Table, columns: Vec<Column>) -> String {
        table.is_entangled |= columns.len() > 1 && !columns.iter().all(|it| it.is_unique);
        let terms =
            Vec::from_iter(columns.into_iter().map(|it| self.index_term(IndexTerm::of(it).field)));
        let sql = List(&terms).to_string();
        table.indexes.push(Index { terms, is_unique: true, ..Index::default() });
        sql
    }

    fn add_constraints(&mut self, Draft { table, constraints, .. }: &mut Draft) {
        for percent in [15, 4] {
            if self.wants(Feature::Unique, percent) {
                let count = self.pick("columns of UNIQUE", &[(5, 2), (2, 1), (1, 3)]);
                let columns = self.choices.some_of(table.columns.clone(), count);
                table.is_entangled = true;
                let terms = self.constraint_terms(table, columns);
                let (name, clause) = (self.constraint_name(), self.conflict_clause(table));
                constraints.push(format!("{name}UNIQUE ({terms}){clause}"));
            }
        }
        if self.wants(Feature::Check, 8) {
            let column = self.choices.one_of(&table.columns);
            constraints.push(self.check(table, column));
        }
    }

    /// Perhaps adds two columns that refer to a key of two.
    fn add_wide_reference(&mut self, Draft { table, columns, constraints, .. }: &mut Draft) {
        let parents = self.schema.tables.iter().filter(|it| it.home == table.home);
        let keys =
            parents.flat_map(|it| it.indexes.iter().map(|index| (it.clone(), index.clone())));
        let is_pair = |index: &Index| index.name.is_none() && index.terms.len() == 2;
        let Some((parent, index)) =
            self.choices.any_of(keys.filter(|it| is_pair(&it.1))).filter(|_| {
                self.profile.allows(Feature::ParentIndex)
                    && self.wants(Feature::ForeignKey, self.profile.reference_percent + 15)
            })
        else {
            return;
        };
        let mut key = Vec::from_iter(index.terms.iter().map(|it| it.field.column));
        let is_implied = key.iter().all(|it| it.is_key) && self.choices.percent(50);
        key.rotate_left(self.choices.below(when(!is_implied, 2)));
        for (name, key) in ["m", "n"].into_iter().zip(&key) {
            let parent = Some(ParentColumn { table: parent.name, name: key.name });
            table.columns.push(Column { parent, ..Column::plain(name, key.domain) });
            columns.push(format!(
                "{name} {}",
                if key.domain == Domain::Text { "TEXT" } else { "INTEGER" }
            ));
        }
        let named =
            if is_implied { String::new() } else { format!("({}, {})", key[0].name, key[1].name) };
        constraints
            .push(format!("FOREIGN KEY (m, n) {}", self.references(table, parent.name, &named)));
    }

    pub(super) fn create_table_as(&mut self) -> String {
        let (home, name) = (self.new_home(), self.fresh_table_name());
        let width = self.few("width of a new table", 3);
        let (mut query, mut table) = self.inner_query(Shape::of(Usage::Rows, width));
        if let Core::Select(select) = &mut query.first {
            for ((result, column), name) in
                select.columns.iter_mut().zip(&mut table.columns).zip(COLUMN_NAMES)
            {
                (result.1, column.name) = (Some(name), name);
            }
            query.limit = Some(Limit(Expr::integer(self.profile.most_rows.min(30)), None));
        }
        let names = Vec::from_iter(table.columns.iter().map(|it| it.name));
        let (rows, definition) =
            (self.cost.passes.min(self.profile.most_rows).min(30), format!("({})", List(&names)));
        self.add_table(Table { name, home, rows, definition, key: Key::Hidden, ..table });
        format!("{} AS {query}", self.creating("TABLE", home, name))
    }

    /// Makes or empties a table of the same shape as another, and gives the statement that then copies that one.
    pub fn table_copy(&mut self) -> (String, Option<Write>) {
        // Without a key, the copies' rowids would depend on the order of the scan.
        let is_loose = self.choices.percent(self.profile.open_write_percent);
        let is_fit = |table: &&Rc<Table>| {
            let is_settled = !table.is_entangled
                && table.key != Key::Hidden
                && !self.schema.has_triggers(table.name);
            // Before 3.46, a copy of generated columns was let through although its count of values is wrong.
            let is_refused_alike = self.profile.is_current() || table.formulas.is_empty();
            !table.is_altered && is_refused_alike && (is_settled || is_loose)
        };
        let fit = Vec::from_iter(self.schema.tables.iter().filter(is_fit).cloned());
        let Some(source) = self.choices.any_of(&fit) else {
            return (self.write().to_string(), None);
        };
        let twin =
            fit.iter().find(|it| it.name != source.name && it.definition == source.definition);
        let (copy, clearing) = match twin {
            Some(twin) => (Table::clone(twin), format!("DELETE FROM {}", twin.name)),
            None if self.schema.tables.len() <= MOST_TABLES => {
                let (name, definition) = (self.fresh_table_name(), self.like(&source.definition));
                let indexes =
                    source.indexes.iter().filter(|it| it.name.is_none()).cloned().collect();
                let copy = Table { name, indexes, definition, ..Table::clone(source) };
                self.add_table(copy.clone());
                let sql = self.creating("TABLE", copy.home, name) + &copy.definition;
                (copy, sql)
            }
            None => return (self.write().to_string(), None),
        };
        self.grow(&copy, |_| source.rows);
        (clearing, Some(self.copy_of(source, &copy)))
    }

    /// Mostly the same definition, or else one that differs in a word.
    fn like(&mut self, definition: &str) -> String {
        const CHANGES: &[(&str, &str)] = &[
            (" NOT NULL", ""),
            (" DESC", ""),
            (" UNIQUE,", ","),
            ("NOCASE", "RTRIM"),
            ("BINARY", "NOCASE"),
            (" TEXT", " INT"),
            (" INT,", " TEXT,"),
            (" INT,", " INTEGER,"),
            (" INTEGER,", " INT,"),
            (" REAL", " INT"),
            (" ANY", " INT"),
            (" STORED", ""),
            (" <> ", " = "),
            (" DEFAULT ", " DEFAULT -"),
            (") STRICT", ")"),
            (", STRICT", ""),
            (", b", " NOT NULL, b"),
            (", b", " UNIQUE, b"),
            (", b", " CHECK (a), b"),
        ];
        if !self.chance("unlike copy", self.profile.computed_percent * 2) {
            return definition.to_owned();
        }
        match self.choices.any_of(CHANGES.iter().filter(|(old, _)| definition.contains(old))) {
            Some((old, new)) if self.choices.percent(80) => definition.replacen(old, new, 1),
            _ if self.profile.knows(37)
                && self.profile.allows(Feature::Strict)
                && definition.ends_with(')') =>
            {
                format!("{definition} STRICT")
            }
            _ => definition.to_owned(),
        }
    }
}
