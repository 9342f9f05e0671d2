//! The tables that SQLite has without their being created.

use crate::Error;
use crate::sql::ast::QualifiedName;

/// The table-valued functions, besides those of pragmas.
const FUNCTIONS: [&str; 5] =
    ["json_each", "json_tree", "jsonb_each", "jsonb_tree", "generate_series"];

/// Whether it may be one of SQLite's table-valued functions, which need no arguments in FROM.
pub(crate) fn is_table_function(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.starts_with("pragma_") || name == "dbstat" || FUNCTIONS.contains(&name.as_str())
}

/// The error for a table that the schema lacks.
#[cold]
pub(crate) fn missing_table(name: &QualifiedName) -> Error {
    if name.name.is("dbstat") {
        return Error::unsupported("the virtual table dbstat");
    } else if let Some(function) = FUNCTIONS.iter().find(|function| name.name.is(function)) {
        return Error::sql(format!("table {function} may not be modified"));
    }
    Error::sql(format!("no such table: {name}"))
}
