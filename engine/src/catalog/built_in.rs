//! The tables that SQLite has without their being created.

use std::sync::{Arc, LazyLock};

use super::{SCHEMA_TABLE, View};
use crate::sql::ast::{QualifiedName, Statement};
use crate::{Error, sql};

/// The name of the table that lists TEMP objects.
pub(crate) const TEMP_SCHEMA_TABLE: &str = "sqlite_temp_schema";

/// There are no TEMP objects, so the table that lists them is a view without rows.
pub(super) fn temp_schema(name: &QualifiedName) -> Option<&'static Arc<View>> {
    static VIEW: LazyLock<Arc<View>> = LazyLock::new(|| {
        let parsed = sql::parse(&format!("SELECT * FROM main.{SCHEMA_TABLE} WHERE 0"));
        let Ok(Statement::Select(select)) = parsed.map(|parsed| parsed.statement) else {
            unreachable!("it is a valid query")
        };
        let name = "sqlite_temp_master".to_owned();
        Arc::new(View { name, columns: Vec::new(), select: select.into(), triggers: Vec::new() })
    });
    let is_one_of = |names: [&str; 2]| names.iter().any(|known| name.name.is(known));
    let is_temp_name = is_one_of([TEMP_SCHEMA_TABLE, "sqlite_temp_master"]);
    let is_meant = name.schema.as_ref().map_or(is_temp_name, |schema| {
        schema.is("temp") && (is_temp_name || is_one_of([SCHEMA_TABLE, "sqlite_schema"]))
    });
    is_meant.then(|| &*VIEW)
}

/// The table-valued functions, besides those of pragmas.
const FUNCTIONS: [&str; 5] =
    ["json_each", "json_tree", "jsonb_each", "jsonb_tree", "generate_series"];

/// Whether it may be one of SQLite's table-valued functions, which need no arguments in FROM.
pub(crate) fn is_table_function(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.starts_with("pragma_") || name == "dbstat" || FUNCTIONS.contains(&name.as_str())
}

/// The error for a table that the schema lacks. `prefix` goes before its name.
#[cold]
pub(crate) fn missing_table(prefix: &str, name: &QualifiedName) -> Error {
    if name.name.is("dbstat") {
        return Error::unsupported("the virtual table dbstat");
    } else if let Some(function) = FUNCTIONS.iter().find(|function| name.name.is(function)) {
        return Error::sql(format!("table {function} may not be modified"));
    }
    Error::sql(format!("no such table: {prefix}{name}"))
}
