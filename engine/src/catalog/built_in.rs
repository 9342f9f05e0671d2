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

/// The error for a table that the schema lacks. `prefix` goes before its name.
#[cold]
pub(crate) fn missing_table(prefix: &str, name: &QualifiedName) -> Error {
    const FUNCTIONS: [&str; 4] = ["json_each", "json_tree", "jsonb_each", "jsonb_tree"];
    let bare = name.name.text.to_ascii_lowercase();
    if bare.starts_with("pragma_") || FUNCTIONS.contains(&bare.as_str()) {
        Error::unsupported(&format!("table-valued functions, such as {name}"))
    } else if bare == "dbstat" {
        Error::unsupported(&format!("virtual tables, such as {name}"))
    } else {
        Error::sql(format!("no such table: {prefix}{name}"))
    }
}
