//! The pragmas that describe the schema. For an object that doesn't exist they return no rows.

use super::{Connection, Rows};
use crate::catalog::{
    Column, IndexOrigin, IndexSource, Relation, SCHEMA_TABLE, TEMP_SCHEMA_TABLE, Table, View,
};
use crate::function::TableFunction;
use crate::plan::{Binder, OutputColumn};
use crate::sql::ast::ForeignKeyAction;
use crate::value::{Affinity, Collation};
use crate::{Result, Value};

fn number(count: usize) -> Value {
    Value::Integer(count as i64)
}

/// Puts each row's position in front of it.
fn numbered(rows: impl IntoIterator<Item = Vec<Value>>) -> Result<Rows> {
    let rows = rows.into_iter().enumerate();
    Ok(rows.map(|(position, row)| [number(position)].into_iter().chain(row).collect()).collect())
}

fn named_table<'a>(connection: &'a Connection<'_>, name: Option<&str>) -> Option<&'a Table> {
    connection.context.schema.table(name?).map(AsRef::as_ref)
}

fn view_columns(connection: &Connection<'_>, view: &View) -> Result<Vec<OutputColumn>> {
    Binder::new(connection.context.environment(connection.context.schema)).view_columns(view)
}

/// The type of the table's column that a view shows, if that would give the same affinity.
fn view_type(column: &OutputColumn) -> &str {
    let declared = column.declared_type.as_str();
    match column.affinity {
        Some(affinity) if !declared.is_empty() && affinity == Affinity::of_type(declared) => {
            declared
        }
        Some(Affinity::Blob) => "BLOB",
        Some(Affinity::Text) => "TEXT",
        Some(Affinity::Numeric) => "NUM",
        Some(Affinity::Integer) => "INT",
        Some(Affinity::Real) => "REAL",
        None => "",
    }
}

pub(super) fn collation_list(connection: &mut Connection<'_>, _: Option<&str>) -> Result<Rows> {
    let registered = connection.context.schema.collations().names();
    let built_in = [Collation::RTrim, Collation::NoCase, Collation::Binary].map(Collation::name);
    let names = registered.filter(|name| Collation::named(name).is_none()).chain(built_in);
    numbered(names.map(|name| vec![name.into()]))
}

pub(super) fn table_xinfo(connection: &mut Connection<'_>, name: Option<&str>) -> Result<Rows> {
    let of_table = |column: &Column| {
        vec![
            column.name.as_str().into(),
            column.type_name.as_str().into(),
            column.not_null.is_some().into(),
            column.default.as_ref().map(|default| default.text.as_str()).into(),
            number(column.primary_key_position),
            column.generated.as_ref().map_or(0, |it| if it.is_stored { 3 } else { 2 }).into(),
        ]
    };
    let of_view = |column: OutputColumn| {
        let type_name = view_type(&column).into();
        vec![
            column.table_name.as_str().into(),
            type_name,
            number(0),
            Value::Null,
            number(0),
            number(0),
        ]
    };
    match name.and_then(|name| connection.context.schema.relation_named(name)) {
        Some(Relation::Table(table)) => numbered(table.columns.iter().map(of_table)),
        Some(Relation::View(view)) => {
            numbered(view_columns(connection, view)?.into_iter().map(of_view))
        }
        None => name.map_or(Ok(Vec::new()), |name| function_columns(connection, name)),
    }
}

fn function_columns(connection: &Connection<'_>, name: &str) -> Result<Rows> {
    let Some(function) = TableFunction::find(name, connection.context.pragmas)? else {
        return Ok(Vec::new());
    };
    numbered(function.columns.iter().enumerate().map(|(position, &name)| {
        let is_hidden = position >= function.shown;
        vec![name.into(), "".into(), number(0), Value::Null, number(0), is_hidden.into()]
    }))
}

pub(super) fn table_info(connection: &mut Connection<'_>, name: Option<&str>) -> Result<Rows> {
    let rows = table_xinfo(connection, name)?.into_iter();
    numbered(rows.filter_map(|mut row| (row.pop()? == number(0)).then(|| row.split_off(1))))
}

pub(super) fn table_list(connection: &mut Connection<'_>, wanted: Option<&str>) -> Result<Rows> {
    let schema = &connection.context.schema;
    let is_wanted =
        |name: &str| wanted.is_none_or(|wanted| wanted.eq_ignore_ascii_case(preferred(name)));
    let row = |name: &str, kind: &str, width, without_rowid: bool, strict: bool| {
        vec![
            connection.context.database_name().into(),
            preferred(name).into(),
            kind.into(),
            number(width),
            without_rowid.into(),
            strict.into(),
        ]
    };
    let tables = schema.tables().filter(|table| is_wanted(&table.name)).map(|table| {
        let kind = if table.is_virtual() { "virtual" } else { "table" };
        row(&table.name, kind, table.columns.len(), table.without_rowid, table.strict)
    });
    let views = schema.views().filter(|view| is_wanted(&view.name)).map(|view| {
        let width = view_columns(connection, view).map_or(0, |columns| columns.len());
        row(&view.name, "view", width, false, false)
    });
    Ok(tables.chain(views).collect())
}

/// The name by which a table is listed.
fn preferred(name: &str) -> &str {
    match name {
        SCHEMA_TABLE => "sqlite_schema",
        TEMP_SCHEMA_TABLE => "sqlite_temp_schema",
        _ => name,
    }
}

pub(super) fn index_list(connection: &mut Connection<'_>, name: Option<&str>) -> Result<Rows> {
    let table = named_table(connection, name).into_iter();
    let indexes = table.flat_map(|table| table.unusable_indexes.iter().chain(&table.indexes));
    numbered(indexes.map(|index| {
        let origin = match index.origin {
            IndexOrigin::CreateIndex => "c",
            IndexOrigin::Unique => "u",
            IndexOrigin::PrimaryKey => "pk",
        };
        let partial = index.filter.is_some();
        vec![index.name.as_str().into(), index.unique.into(), origin.into(), partial.into()]
    }))
}

/// The name may also be that of a WITHOUT ROWID table.
pub(super) fn index_xinfo(connection: &mut Connection<'_>, name: Option<&str>) -> Result<Rows> {
    let schema = &connection.context.schema;
    let as_table = || named_table(connection, name)?.primary_key().filter(|key| key.is_table);
    let index = name.and_then(|name| schema.index(name)).or_else(as_table);
    let Some((index, table)) = index.and_then(|index| Some((index, schema.table(&index.table)?)))
    else {
        return Ok(Vec::new());
    };
    numbered(index.columns.iter().enumerate().map(|(position, field)| {
        let (id, name) = match field.source {
            IndexSource::Column(column) => {
                (number(column), table.columns[column].name.as_str().into())
            }
            IndexSource::Rowid => (Value::Integer(-1), Value::Null),
            IndexSource::Expr(_) => (Value::Integer(-2), Value::Null),
        };
        let is_key = position < index.key_length;
        vec![id, name, field.descending.into(), field.collation_name.as_str().into(), is_key.into()]
    }))
}

pub(super) fn index_info(connection: &mut Connection<'_>, name: Option<&str>) -> Result<Rows> {
    let mut rows = index_xinfo(connection, name)?;
    rows.retain(|row| row.last() == Some(&number(1)));
    rows.iter_mut().for_each(|row| row.truncate(3));
    Ok(rows)
}

pub(super) fn foreign_key_list(
    connection: &mut Connection<'_>,
    name: Option<&str>,
) -> Result<Rows> {
    let Some(table) = named_table(connection, name) else { return Ok(Vec::new()) };
    let mut rows = Vec::new();
    for (id, key) in table.foreign_keys.iter().rev().enumerate() {
        rows.extend(key.columns.iter().enumerate().map(|(position, &column)| {
            vec![
                number(id),
                number(position),
                key.parent.as_str().into(),
                table.columns[column].name.as_str().into(),
                key.parent_columns.get(position).map(String::as_str).into(),
                action_name(key.on_update).into(),
                action_name(key.on_delete).into(),
                "NONE".into(),
            ]
        }));
    }
    Ok(rows)
}

fn action_name(action: ForeignKeyAction) -> &'static str {
    match action {
        ForeignKeyAction::NoAction => "NO ACTION",
        ForeignKeyAction::Restrict => "RESTRICT",
        ForeignKeyAction::SetNull => "SET NULL",
        ForeignKeyAction::SetDefault => "SET DEFAULT",
        ForeignKeyAction::Cascade => "CASCADE",
    }
}
