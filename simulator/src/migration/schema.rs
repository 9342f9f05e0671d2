//! A database's objects, as SQLite describes them.

use std::collections::BTreeMap;

use super::Result;
use super::sql::{ask, count, fold, text};
use crate::sql::quote_name;
use crate::target::Connection;
use crate::value::Row;

/// The user's objects. SQLite's own tables, and those in which a virtual table keeps its data, are
/// left out.
pub(super) struct Schema {
    /// By kind and folded name.
    pub objects: BTreeMap<(String, String), Object>,
    /// By folded name.
    pub tables: BTreeMap<String, Table>,
}

pub(super) struct Object {
    pub kind: String,
    pub name: String,
    /// What an index or trigger is on.
    pub table: String,
    pub sql: String,
}

pub(super) struct Table {
    pub name: String,
    pub sql: String,
    pub is_virtual: bool,
    /// A name of the rowid that no column has taken.
    pub rowid: Option<&'static str>,
    pub columns: Vec<Column>,
    /// The positions of the primary key's columns, in its order.
    pub key: Vec<usize>,
    pub foreign_keys: Vec<ForeignKey>,
}

pub(super) struct Column {
    pub name: String,
    pub declared: String,
    pub default: Option<String>,
    pub is_generated: bool,
    /// Its place in the primary key, from 1, or else 0.
    key_place: u64,
}

pub(super) struct ForeignKey {
    pub parent: String,
    pub from: Vec<String>,
    /// Empty for the parent's primary key.
    pub to: Vec<String>,
}

impl Schema {
    pub fn read(database: &dyn Connection) -> Result<Self> {
        // Each row is: schema, name, type, columns, without rowid, strict.
        let listed = ask(database, "PRAGMA main.table_list")?;
        let listed = BTreeMap::from_iter(listed.iter().map(|row| (text(&row[1]), row)));
        let (mut objects, mut tables) = (BTreeMap::new(), BTreeMap::new());
        for row in ask(database, "SELECT type, name, tbl_name, sql FROM sqlite_schema")? {
            let [kind, name, table, sql] = [0, 1, 2, 3].map(|column| text(&row[column]));
            let listing = listed.get(&name).filter(|_| kind == "table");
            if name.starts_with("sqlite_") || listing.is_some_and(|it| text(&it[2]) == "shadow") {
                continue;
            }
            if let Some(listing) = listing {
                tables.insert(fold(&name), Table::read(database, listing, &sql)?);
            }
            objects.insert((kind.clone(), fold(&name)), Object { kind, name, table, sql });
        }
        Ok(Self { objects, tables })
    }

    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.get(&fold(name))
    }

    pub fn object(&self, kind: &str, name: &str) -> Option<&Object> {
        self.objects.get(&(kind.to_owned(), fold(name)))
    }
}

impl Table {
    fn read(database: &dyn Connection, listing: &Row, sql: &str) -> Result<Self> {
        let name = text(&listing[1]);
        let columns = columns(database, &name)?;
        let is_free = |it: &&str| columns.iter().all(|column| fold(&column.name) != *it);
        let has_rowid = count(&listing[4]) == 0;
        let rowid = ["rowid", "_rowid_", "oid"].into_iter().find(is_free).filter(|_| has_rowid);
        let mut key = Vec::from_iter((0..columns.len()).filter(|&at| columns[at].key_place > 0));
        key.sort_by_key(|&at| columns[at].key_place);
        let (is_virtual, sql) = (text(&listing[2]) == "virtual", sql.to_owned());
        let foreign_keys = foreign_keys(database, &name)?;
        Ok(Self { name, sql, is_virtual, rowid, columns, key, foreign_keys })
    }

    pub fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|it| it.name.eq_ignore_ascii_case(column))
    }

    /// The column that is the rowid under another name.
    pub fn rowid_alias(&self) -> Option<usize> {
        let &[only] = &self.key[..] else { return None };
        let is_integer = self.columns[only].declared.eq_ignore_ascii_case("INTEGER");
        (is_integer && self.rowid.is_some()).then_some(only)
    }
}

/// The columns that `SELECT *` gives of a table or view.
pub(super) fn columns(database: &dyn Connection, table: &str) -> Result<Vec<Column>> {
    // Each row is: position, name, type, not null, default, place in the key, and how it is hidden.
    let rows = ask(database, &format!("PRAGMA table_xinfo({})", quote_name(table)))?;
    let column = |row: &Row| Column {
        name: text(&row[1]),
        declared: text(&row[2]),
        default: row[4].as_str().map(str::to_owned),
        key_place: count(&row[5]),
        is_generated: count(&row[6]) > 1,
    };
    Ok(rows.iter().filter(|row| count(&row[6]) != 1).map(column).collect())
}

fn foreign_keys(database: &dyn Connection, table: &str) -> Result<Vec<ForeignKey>> {
    // Each row is: key, place in it, parent, child column, parent column.
    let rows = ask(database, &format!("PRAGMA foreign_key_list({})", quote_name(table)))?;
    let key = |rows: &[Row]| ForeignKey {
        parent: text(&rows[0][2]),
        from: rows.iter().map(|row| text(&row[3])).collect(),
        to: rows.iter().filter_map(|row| row[4].as_str().map(str::to_owned)).collect(),
    };
    Ok(rows.chunk_by(|one, other| one[0] == other[0]).map(key).collect())
}
