//! A join in parentheses, as the query around it sees it.
//!
//! It is one table there, so that USING and NATURAL treat it as a whole. That table has every column
//! and rowid of the tables inside, under names made unique. Before the left table of each USING
//! stands one more column, for the merged value:
//!
//! ```text
//! (a FULL JOIN b USING (k))      k   k:1   x     _ROWID_   k:2   y     _ROWID_:1
//! found by the names             k   a.k   a.x   a.rowid   b.k   b.y   b.rowid
//! shown by *                     k         x                     y
//! ```

use compact_str::CompactString;

use super::columns::{make_table_names_unique, qualified_column};
use super::lookup::Sought;
use super::table::{Columns, Found, ListedColumn, NOTHING, ScopeTable};
use crate::catalog::{Catalog, DatabaseId};
use crate::limits::MAX_COLUMNS;
use crate::plan::OutputColumn;
use crate::{Error, Result};

/// SQLite draws the numbers after this one at random, so a name that has one meets no other.
const LAST_TRIED: u32 = 4;

/// What a column of such a table is inside the parentheses.
#[derive(Clone)]
pub(super) struct Origin {
    /// Empty for a merged value.
    pub table: CompactString,
    pub database: Option<DatabaseId>,
    pub column: CompactString,
    pub role: Role,
    /// Whether `*` leaves it out, for the merged value that stands for it.
    pub is_hidden: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Column,
    Merged,
    Rowid,
}

#[derive(Default)]
struct Builder {
    columns: Vec<ListedColumn>,
    origins: Vec<Origin>,
}

/// The columns of the join of `tables`.
pub(super) fn columns_of(catalog: Catalog<'_>, tables: &[ScopeTable]) -> Result<Columns> {
    let mut builder = Builder::default();
    for (index, table) in tables.iter().enumerate() {
        let next = tables.get(index + 1);
        for name in next.iter().flat_map(|next| &next.using) {
            builder.add_merged(tables, name)?;
        }
        let is_merged =
            |name: &str| table.is_joined_by(name) || next.is_some_and(|it| it.is_joined_by(name));
        let origin = |column: &CompactString, role| Origin {
            table: table.name.clone(),
            database: table.database,
            column: column.clone(),
            role,
            is_hidden: is_merged(column),
        };
        for position in 0..table.width() {
            let name = table.column(position).name;
            let origin = match table.origins().get(position) {
                None => origin(name, Role::Column),
                Some(inner) if inner.role == Role::Rowid => continue,
                Some(inner) => Origin {
                    role: Role::Column,
                    is_hidden: inner.is_hidden || is_merged(name),
                    ..inner.clone()
                },
            };
            builder.add(name, qualified_column(catalog, tables, table, position)?, origin);
        }
        let free_name =
            ["_ROWID_", "ROWID", "OID"].into_iter().find(|it| table.position(it).is_none());
        if let (Some(rowid), Some(name)) = (table.rowid(), free_name.map(CompactString::const_new))
        {
            let sought =
                Sought { schema: Some(table.database), table: Some(&table.name), column: &name };
            if sought.rowid_in(tables).is_err() {
                return Err(Error::sql(format!(
                    "ambiguous column name: {}.{}.{name}",
                    catalog.name(table.database.unwrap_or_default()),
                    table.name
                )));
            }
            builder.add(&name, rowid, origin(&name, Role::Rowid));
        }
    }
    builder.finish()
}

impl Builder {
    fn add(&mut self, name: &CompactString, mut found: Found<'_>, origin: Origin) {
        found.value.collation.get_or_insert_default();
        self.columns.push(Found { name, ..found }.into());
        self.origins.push(origin);
    }

    fn add_merged(&mut self, tables: &[ScopeTable], name: &CompactString) -> Result<()> {
        let found = Sought::bare(name).column_in(tables);
        let found = found.map_err(|_| Error::sql(format!("ambiguous column name: {name}")))?;
        let found = found.ok_or_else(|| Error::sql(format!("no such column: {name}")))?;
        let (table, column) = (NOTHING.clone(), name.clone());
        let origin = Origin { table, database: None, column, role: Role::Merged, is_hidden: false };
        self.add(name, found, origin);
        Ok(())
    }

    fn finish(self) -> Result<Columns> {
        let Self { mut columns, mut origins } = self;
        if columns.len() > MAX_COLUMNS {
            return Err(Error::sql("too many columns in result set"));
        }
        let named = |column: &ListedColumn| OutputColumn {
            table_name: column.name.clone(),
            ..OutputColumn::default()
        };
        let mut unique: Vec<_> = columns.iter().map(named).collect();
        make_table_names_unique(&mut unique);
        for (position, OutputColumn { table_name: name, .. }) in unique.into_iter().enumerate() {
            let written = std::mem::replace(&mut columns[position].name, name);
            let (stem, number) = numbered(&written);
            if written != columns[position].name && number <= LAST_TRIED {
                // It is hidden if a merged value holds one of the names that were tried for it.
                let is_tried = |name: &str| {
                    let (own, number) = numbered(name);
                    name.eq_ignore_ascii_case(&written)
                        || own.eq_ignore_ascii_case(stem) && (1..=LAST_TRIED).contains(&number)
                };
                let mut earlier = columns.iter().zip(&origins).take(position);
                let is_held =
                    earlier.any(|(it, origin)| origin.role == Role::Merged && is_tried(&it.name));
                origins[position].is_hidden |= is_held;
            }
        }
        Ok(Columns::Nested(columns, origins))
    }
}

/// The stem and the number of a name such as `k:2`. Any other has the number 0.
fn numbered(name: &str) -> (&str, u32) {
    name.split_once(':').map_or((name, 0), |(stem, number)| (stem, number.parse().unwrap_or(0)))
}
