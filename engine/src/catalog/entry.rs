//! The rows of `sqlite_schema`.

use crate::sql::ast::ObjectKind;
use crate::storage::{PageNumber, Pager, Seek, TableCursor, record};
use crate::{Error, ErrorCode, Result, Value, ValueRef};

/// One row of `sqlite_schema`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub rowid: i64,
    pub kind: ObjectKind,
    pub name: String,
    /// The table or view that the object belongs to, or is.
    pub table: String,
    /// 0 for a view, a trigger or a virtual table.
    pub root: PageNumber,
    /// `None` for the index of a UNIQUE or PRIMARY KEY constraint.
    pub sql: Option<String>,
}

const KINDS: [ObjectKind; 4] =
    [ObjectKind::Table, ObjectKind::Index, ObjectKind::View, ObjectKind::Trigger];

/// The word for an object in `sqlite_schema.type`, and in errors.
pub(crate) fn kind_name(kind: ObjectKind) -> &'static str {
    match kind {
        ObjectKind::Table => "table",
        ObjectKind::Index => "index",
        ObjectKind::View => "view",
        ObjectKind::Trigger => "trigger",
    }
}

/// The error for a row that can't be understood. `reason` may be empty.
pub(super) fn malformed(name: &str, reason: &str) -> Error {
    let dash = if reason.is_empty() { "" } else { " - " };
    Error::new(ErrorCode::Corrupt, format!("malformed database schema ({name}){dash}{reason}"))
}

impl Entry {
    /// A row that has no rowid and no tree yet.
    pub(crate) fn new(kind: ObjectKind, name: &str, table: &str, sql: Option<String>) -> Self {
        let (name, table) = (name.to_owned(), table.to_owned());
        Self { rowid: 0, kind, name, table, root: PageNumber(0), sql }
    }

    /// All rows, oldest first.
    pub(crate) fn read_all(pager: &mut Pager) -> Result<Vec<Self>> {
        let mut entries = Vec::new();
        let mut cursor = TableCursor::new(PageNumber::SCHEMA_ROOT);
        let mut on_row = cursor.first(pager)?;
        while on_row {
            let values = record::decode(cursor.record(pager)?)?;
            entries.push(Self::from_values(cursor.rowid(), &values)?);
            on_row = cursor.next(pager)?;
        }
        Ok(entries)
    }

    pub(crate) fn from_values(rowid: i64, values: &[Value]) -> Result<Self> {
        let value = |position: usize| values.get(position).filter(|value| !value.is_null());
        let text = |position| {
            value(position).map(|value| String::from_utf8_lossy(&value.as_ref().to_text()).into())
        };
        let name: String = text(1).ok_or_else(|| malformed("?", ""))?;
        let (Some(kind), Some(table), Some(root)) = (text(0), text(2), value(3)) else {
            return Err(malformed(&name, ""));
        };
        let kind = KINDS.into_iter().find(|known| kind_name(*known).eq_ignore_ascii_case(&kind));
        let kind = kind.ok_or_else(|| malformed(&name, ""))?;
        let root = root.as_ref().to_exact_integer().and_then(|root| u32::try_from(root).ok());
        let root = PageNumber(root.ok_or_else(|| malformed(&name, "invalid rootpage"))?);
        Ok(Self { rowid, kind, name, table, root, sql: text(4).filter(|sql| !sql.is_empty()) })
    }

    /// Writes the row after all others.
    pub(crate) fn append(&mut self, pager: &mut Pager) -> Result<()> {
        let mut cursor = TableCursor::new(PageNumber::SCHEMA_ROOT);
        let last = if cursor.last(pager)? { cursor.rowid() } else { 0 };
        self.rowid = last.checked_add(1).ok_or(ErrorCode::Full)?;
        self.store(pager)
    }

    /// Writes the row at its rowid.
    pub(crate) fn store(&self, pager: &mut Pager) -> Result<()> {
        let values = [
            ValueRef::Text(kind_name(self.kind).as_bytes()),
            ValueRef::Text(self.name.as_bytes()),
            ValueRef::Text(self.table.as_bytes()),
            ValueRef::Integer(self.root.0.into()),
            self.sql.as_ref().map_or(ValueRef::Null, |sql| ValueRef::Text(sql.as_bytes())),
        ];
        let mut bytes = Vec::new();
        record::encode(values.into_iter(), &mut bytes);
        TableCursor::new(PageNumber::SCHEMA_ROOT).insert(pager, self.rowid, &bytes)
    }

    pub(crate) fn has_tree(&self) -> bool {
        self.root.0 != 0 && matches!(self.kind, ObjectKind::Table | ObjectKind::Index)
    }

    /// The row as the file has it, but for its root. Its texts needn't be well formed.
    pub(crate) fn record_with_root(&self, pager: &mut Pager, root: PageNumber) -> Result<Vec<u8>> {
        let mut cursor = TableCursor::new(PageNumber::SCHEMA_ROOT);
        cursor.seek(pager, self.rowid, Seek::Equal)?;
        let mut values = record::decode(cursor.record(pager)?)?;
        *values.get_mut(3).ok_or_else(|| malformed(&self.name, ""))? = root.0.into();
        let mut bytes = Vec::new();
        record::encode(values.iter().map(Value::as_ref), &mut bytes);
        Ok(bytes)
    }

    /// Notes in the row that its tree has another root page.
    pub(crate) fn move_root(&mut self, pager: &mut Pager, root: PageNumber) -> Result<()> {
        let record = self.record_with_root(pager, root)?;
        self.root = root;
        TableCursor::new(PageNumber::SCHEMA_ROOT).insert(pager, self.rowid, &record)
    }

    pub(crate) fn delete(&self, pager: &mut Pager) -> Result<()> {
        TableCursor::new(PageNumber::SCHEMA_ROOT).delete(pager, self.rowid).map(drop)
    }
}
