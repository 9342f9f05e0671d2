//! The records that one statement owes.

use std::collections::HashMap;
use std::rc::Rc;

use super::definition::{Definition, schema_of};
use super::generated::VirtualColumns;
use super::{DELETE, Entry, INSERT, Log, UPDATE, image};
use crate::check::reference::{Change, HookRow, Reference};
use crate::content;
use crate::history::Sql;
use crate::sql::{CaptureMode, Kind, quote_name, tokens};
use crate::value::{Row, Value};

/// Follows a captured statement on the reference, from before it runs.
pub(in crate::check) struct Watch<'a> {
    reference: &'a Reference,
    pub log: Log<'a>,
    sql: &'a Sql,
    /// Only for a statement that can change it.
    schema_before: Option<Vec<Row>>,
    shapes: HashMap<Rc<str>, Rc<Shape>>,
}

struct Shape {
    columns: Vec<String>,
    /// The columns of a WITHOUT ROWID table's key. Any other table has none.
    key: Vec<usize>,
    /// The columns of the declared primary key, in a table of either kind.
    declared_key: Vec<usize>,
    /// Which columns have REAL affinity.
    are_real: Vec<bool>,
    virtual_columns: Option<VirtualColumns>,
}

impl Shape {
    /// For a row that is older than a REAL column, the hook gives the default without that affinity.
    fn as_read(&self, values: &[Value]) -> Row {
        let as_read = |(value, is_real): (&Value, &bool)| match value {
            Value::Integer(integer) if *is_real => Value::Real(*integer as f64),
            other => other.clone(),
        };
        values.iter().zip(&self.are_real).map(as_read).collect()
    }

    fn image(&self, values: &[Value]) -> Value {
        let mut row = self.as_read(values);
        self.virtual_columns.iter().for_each(|columns| columns.fill_in(&mut row));
        image::of_row(&self.columns, &row)
    }

    fn keeps_declared_key(&self, old: &HookRow, new: &HookRow) -> bool {
        let (old, new) = (self.as_read(&old.values), self.as_read(&new.values));
        self.declared_key.iter().all(|&column| old.get(column) == new.get(column))
    }
}

fn has_real_affinity(declared_type: &Value) -> bool {
    let declared = declared_type.as_str().unwrap_or_default().to_ascii_uppercase();
    let has_any = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    !has_any(&["INT", "CHAR", "CLOB", "TEXT", "BLOB"]) && has_any(&["REAL", "FLOA", "DOUB"])
}

impl<'a> Watch<'a> {
    pub fn start(reference: &'a Reference, log: Log<'a>, sql: &'a Sql) -> Self {
        let schema_before = (sql.kind == Kind::Define).then(|| schema_of(reference));
        let mut watch = Self { reference, log, sql, schema_before: None, shapes: HashMap::new() };
        // A cascade can change the very table that is being dropped.
        if let Some(schema) = &schema_before
            && sql.begins_with("DROP")
        {
            let is_named =
                |name| tokens(&sql.text).any(|it| it.unquoted().eq_ignore_ascii_case(name));
            for table in
                content::objects(schema).filter(|it| it.kind == "table" && is_named(it.name))
            {
                watch.shape(&table.name.into());
            }
        }
        Self { schema_before, ..watch }
    }

    /// What is owed for the changes that the hook has told of, and that were kept.
    pub fn entries(mut self, mut changes: Vec<Change>, succeeded: bool) -> Vec<Entry> {
        let Some(before) = self.schema_before.take() else { return self.row_entries(&changes) };
        // The rows of a dropped table aren't logged, but its cascades are.
        changes.retain(|change| change.is_indirect);
        let mut entries = self.row_entries(&changes);
        let after = schema_of(self.reference);
        if let Some(definition) =
            Definition::of(&self.sql.text, &before, &after).filter(|_| succeeded)
        {
            entries.extend(definition.entry(self.log));
            if definition.operation == INSERT && definition.object.kind == "table" {
                entries.extend(self.row_entries(&self.first_rows(definition.object)));
            }
        }
        entries
    }

    /// The rows of CREATE TABLE AS, for which the hook is silent.
    fn first_rows(&self, table: content::Object) -> Vec<Change> {
        if !tokens(&self.sql.text).any(|token| token.depth == 0 && token.is("AS")) {
            return Vec::new();
        }
        let select = format!("SELECT * FROM {} ORDER BY _rowid_", quote_name(table.name));
        let name: Rc<str> = table.name.into();
        let insert = |(rowid, values)| Change {
            table: name.clone(),
            old: None,
            new: Some(HookRow { rowid, values }),
            is_indirect: false,
        };
        (1..).zip(self.reference.must(&select)).map(insert).collect()
    }

    fn row_entries(&mut self, changes: &[Change]) -> Vec<Entry> {
        let (mut entries, log) = (Vec::new(), self.log);
        for Change { table, old, new, .. } in changes.iter().filter(|it| log.covers(&it.table)) {
            let keeps_key = (old.as_ref().zip(new.as_ref()))
                .is_some_and(|(old, new)| self.shape(table).keeps_declared_key(old, new));
            let is_full = log.mode == CaptureMode::Full;
            let old = old
                .as_ref()
                .map(|row| self.describe(table, row, is_full || log.mode == CaptureMode::Before));
            let new = new
                .as_ref()
                .map(|row| self.describe(table, row, is_full || log.mode == CaptureMode::After));
            let entry = |operation, id, images, follows_previous| Entry {
                operation,
                table: table.clone(),
                id,
                images,
                follows_previous,
            };
            match (old, new) {
                (Some((old_id, before)), Some((id, after))) if old_id == id && keeps_key => {
                    entries.push(entry(UPDATE, id, [before, after], false));
                }
                (old, new) => {
                    let is_key_change = old.is_some();
                    entries.extend(
                        old.map(|(id, before)| entry(DELETE, id, [before, Value::Null], false)),
                    );
                    entries.extend(
                        new.map(|(id, after)| {
                            entry(INSERT, id, [Value::Null, after], is_key_change)
                        }),
                    );
                }
            }
        }
        entries
    }

    /// A row's id, and its image if that is wanted.
    fn describe(&mut self, table: &Rc<str>, row: &HookRow, wants_image: bool) -> (Value, Value) {
        let image = match wants_image {
            true => self.shape(table).image(&row.values),
            false => Value::Null,
        };
        // The hook gives 0 for a row without a rowid.
        if row.rowid != 0 {
            return (Value::Integer(row.rowid), image);
        }
        let shape = self.shape(table);
        let key: Row =
            shape.key.iter().filter_map(|&column| row.values.get(column).cloned()).collect();
        let id = match &key[..] {
            [] => Value::Integer(row.rowid),
            [single] => single.clone(),
            several => {
                // `quote` would end a text at its first NUL, and so give two keys one id.
                let literal = |value: &Value| match value {
                    Value::Text(_) => "'''' || replace(?, '''', '''''') || ''''",
                    _ => "quote(?)",
                };
                let literals = Vec::from_iter(several.iter().map(literal)).join(" || ',' || ");
                let spelled =
                    self.reference.ask(&format!("SELECT '(' || {literals} || ')'"), several);
                spelled.ok().and_then(|rows| rows.concat().pop()).unwrap_or(Value::Null)
            }
        };
        (id, image)
    }

    fn shape(&mut self, table: &Rc<str>) -> Rc<Shape> {
        let ask = |pragma| self.reference.must(&format!("PRAGMA {pragma}({})", quote_name(table)));
        let name = |column: &Row| column[1].as_str().unwrap_or_default().to_owned();
        let position = |column: &Row| usize::try_from(column[1].as_integer()?).ok();
        let read = || {
            let columns = ask("table_xinfo");
            Shape {
                columns: columns.iter().map(name).collect(),
                // Only a WITHOUT ROWID table is an index itself.
                key: ask("index_info").iter().filter_map(position).collect(),
                declared_key: (0..columns.len())
                    .filter(|&column| columns[column][5] != Value::Integer(0))
                    .collect(),
                are_real: columns.iter().map(|column| has_real_affinity(&column[2])).collect(),
                virtual_columns: VirtualColumns::of(self.reference, table, &columns),
            }
        };
        self.shapes.entry(table.clone()).or_insert_with(|| read().into()).clone()
    }
}
