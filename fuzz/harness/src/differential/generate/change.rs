//! Schemas and writes. Each write is followed by a query for all that it left.

use super::expression::{COLLATIONS, TYPES};
use super::{COLUMNS, Generator, Kind, Relation, Scope};

const CONFLICT_MODES: &str = " OR IGNORE; OR IGNORE;; OR REPLACE; OR FAIL";

impl Generator<'_> {
    pub(super) fn create_table(&mut self) {
        let name = format!("t{}", self.relations.len());
        let is_strict = self.one_in(12);
        let mut columns = COLUMNS.map(|name| self.define_column(name, is_strict)).to_vec();
        let key = self.below(8);
        match key {
            4 | 5 => columns[0] = format!("a INTEGER PRIMARY KEY{}", self.word(";;; DESC")),
            6 | 7 => columns.push(format!("PRIMARY KEY ({})", self.some(2, Self::key_column))),
            _ => {}
        }
        if self.one_in(6) {
            columns.push(format!("UNIQUE ({})", self.some(2, Self::key_column)));
        }
        if self.one_in(10) {
            columns.push(format!("CHECK ({})", self.of_row(|generator| generator.condition(1))));
        }
        let (columns, has_rowid) = (columns.join(", "), key != 7);
        let options = [is_strict.then_some(" STRICT"), (!has_rowid).then_some(" WITHOUT ROWID")];
        let options = Vec::from_iter(options.into_iter().flatten()).join(",");
        self.emit(Kind::Change, format!("CREATE TABLE {name}({columns}){options}"));
        let constraints = ["KEY", "UNIQUE", "CHECK", "NOT NULL"];
        let is_constrained = is_strict || constraints.iter().any(|it| columns.contains(it));
        self.relations.push(Relation { name, has_rowid, is_constrained });
    }

    fn define_column(&mut self, name: &str, is_strict: bool) -> String {
        let kind = match is_strict {
            true => self.word("ANY;ANY;TEXT;INT;REAL;BLOB"),
            false if self.below(4) == 0 => "",
            false => self.word(TYPES),
        };
        let collation =
            self.maybe(4, |generator| format!(" COLLATE {}", generator.word(COLLATIONS)));
        let default = self.maybe(6, |generator| format!(" DEFAULT ({})", generator.literal()));
        format!("{name} {kind}{collation}{default}{}", self.maybe(10, |_| " NOT NULL".into()))
    }

    fn key_column(&mut self) -> String {
        let name = self.pick(&COLUMNS);
        let collation =
            self.maybe(5, |generator| format!(" COLLATE {}", generator.word(COLLATIONS)));
        format!("{name}{collation}{}", self.word(";; DESC"))
    }

    /// Writes what may read one row's columns, and nothing else.
    fn of_row(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let subqueries = std::mem::take(&mut self.subqueries_left);
        let sql =
            self.within(Scope { own: COLUMNS.map(String::from).into(), ..Scope::default() }, write);
        self.subqueries_left = subqueries;
        sql
    }

    pub(super) fn create_index(&mut self, table: usize, number: usize) {
        let unique = self.maybe(6, |_| "UNIQUE ".into());
        let keys = self.some(3, |generator| match generator.one_in(5) {
            true => generator.of_row(|generator| generator.operation(1)),
            false => generator.key_column(),
        });
        let filter = self.maybe(4, |it| format!(" WHERE {}", it.of_row(|it| it.condition(0))));
        self.relations[table].is_constrained |= !unique.is_empty();
        self.emit(
            Kind::Change,
            format!("CREATE {unique}INDEX i{number} ON t{table}({keys}){filter}"),
        );
    }

    pub(super) fn create_view(&mut self, number: usize) {
        let (name, body) = (format!("v{number}"), self.subquery(COLUMNS.len()));
        self.emit(Kind::Change, format!("CREATE VIEW {name} AS {body}"));
        self.relations.push(Relation { name, has_rowid: false, is_constrained: false });
    }

    pub(super) fn insert(&mut self, table: usize) {
        let mode = self.word(CONFLICT_MODES);
        let columns = self.pick(&[&COLUMNS[..], &COLUMNS[..], &COLUMNS[..], &COLUMNS[1..]]);
        let upsert = self.maybe(6, |generator| {
            let value = generator.of_row(|generator| generator.expression(1));
            format!(
                " ON CONFLICT DO UPDATE SET {} = {value}, c = excluded.b",
                generator.word("a;b")
            )
        });
        let rows = self.some(8, |generator| {
            // A rowid takes only integers.
            let first =
                if generator.one_in(2) { generator.literal() } else { generator.small_integer() };
            format!("({first}, {})", generator.list(columns.len() - 1, Self::literal))
        });
        let columns = columns.join(", ");
        self.write(table, format!("INSERT{mode} INTO t{table}({columns}) VALUES {rows}{upsert}"));
    }

    pub(super) fn update(&mut self, table: usize) {
        // Without indexes SQLite goes in the order of the table, as the engine always does.
        let scan = if self.relations[table].is_constrained { " NOT INDEXED" } else { "" };
        let mode = self.word(CONFLICT_MODES);
        let changes = self.of_row(|generator| {
            let set =
                generator.some(2, |it| format!("{} = {}", it.pick(&COLUMNS), it.expression(2)));
            set + &generator.filter()
        });
        self.write(table, format!("UPDATE{mode} t{table}{scan} SET {changes}"));
    }

    pub(super) fn delete(&mut self, table: usize) {
        let own = COLUMNS.map(|name| format!("t{table}.{name}")).into();
        let condition = self.within(Scope { own, ..Scope::default() }, |it| it.condition(2));
        self.write(table, format!("DELETE FROM t{table} WHERE {condition}"));
    }

    fn write(&mut self, table: usize, sql: String) {
        self.emit(Kind::Change, sql);
        let rowid = if self.relations[table].has_rowid { "rowid, " } else { "" };
        // As a change, so that the run ends if the tables differ for a good reason.
        self.emit(Kind::Change, format!("SELECT {rowid}* FROM t{table}"));
    }
}
