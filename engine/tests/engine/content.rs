//! What a database holds, in a form that can be compared.

use shakedown_engine::{Connection, Value};

use super::pair::ask_engine;

#[track_caller]
pub fn values(connection: &Connection, sql: &str) -> Vec<Value> {
    ask_engine(connection, sql, &[]).unwrap()
}

/// All that a source and its replica must have in common: queries, each with its answer.
pub fn content(connection: &Connection) -> Vec<(String, Vec<Value>)> {
    let objects = "FROM sqlite_schema WHERE name NOT IN ('sqlite_binlog', 'sqlite_replica')";
    let schema = format!("SELECT type, name, tbl_name, sql {objects} ORDER BY 1, 2");
    let queries =
        [&schema, "PRAGMA user_version", "PRAGMA application_id", "PRAGMA integrity_check"];
    let mut content = queries.map(|sql| (sql.to_owned(), values(connection, sql))).to_vec();
    for name in values(connection, &format!("SELECT name {objects} AND type = 'table' ORDER BY 1"))
    {
        let name = String::from_utf8_lossy(&name.as_ref().to_text()).replace('"', "\"\"");
        let mut query = format!("SELECT _rowid_, * FROM \"{name}\" ORDER BY 1");
        if connection.prepare(&query).is_err() {
            let all = format!("SELECT * FROM \"{name}\"");
            let width = connection.prepare(&all).unwrap().column_names().len();
            let order: Vec<_> = (1..=width).map(|column| column.to_string()).collect();
            query = format!("{all} ORDER BY {}", order.join(","));
        }
        let rows = values(connection, &query);
        content.push((query, rows));
    }
    content
}
