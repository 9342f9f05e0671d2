//! Values that pass for JSONB or JSON only at first sight. What JSON functions make of them is open.

use super::Reference;
use crate::sql::{TokenKind, quote_name, tokens};
use crate::value::Value;

/// SQL that tells whether a value is such a blob, or is JSONB that has been cast to text.
fn is_malformed(value: &str) -> String {
    format!(
        "CASE typeof({value}) \
         WHEN 'blob' THEN json_valid({value}, 4) AND NOT json_valid({value}, 8) \
         WHEN 'text' THEN json_valid(CAST({value} AS BLOB), 8) AND NOT json_valid({value}) END"
    )
}

impl Reference {
    /// Whether one is in the statement, or in the rows or definitions of what it reads and writes.
    pub fn meets_malformed_jsonb(&self, sql: &str, params: &[Value]) -> bool {
        let makes_blobs =
            Vec::from_iter(tokens(sql)).windows(2).any(|it| it[0].is("AS") && it[1].is("BLOB"));
        let finds = |value: &str, from: &str, params: &[Value]| {
            let (as_it_is, as_blob) =
                (is_malformed(value), is_malformed(&format!("CAST({value} AS BLOB)")));
            let ask =
                format!("SELECT 1 {from} WHERE {as_it_is} OR {makes_blobs} AND {as_blob} LIMIT 1");
            self.ask(&ask, params).is_ok_and(|rows| !rows.is_empty())
        };
        let is_in_text = |sql: &str| {
            let words = Vec::from_iter(tokens(sql));
            let may_be_one =
                |kind| kind == TokenKind::Blob || makes_blobs && kind == TokenKind::String;
            words.windows(3).any(|it| it[0].is("CAST") && it[2].text.starts_with("jsonb"))
                || words.iter().any(|it| may_be_one(it.kind) && finds(it.text, "", &[]))
        };
        let footprint = self.footprint(sql);
        let stored = self.objects("lower(tbl_name), sql", "sql NOTNULL");
        let is_in_table = |table: &String| {
            let columns =
                self.ask("SELECT name FROM pragma_table_xinfo(?1)", &[Value::text(table)]);
            let (columns, from) =
                (columns.unwrap_or_default().concat(), format!("FROM {}", quote_name(table)));
            let mut own = stored.iter().filter(|object| object[0].as_str() == Some(table));
            own.any(|object| object[1].as_str().is_some_and(is_in_text))
                || columns
                    .iter()
                    .filter_map(Value::as_str)
                    .any(|it| finds(&quote_name(it), &from, &[]))
        };
        is_in_text(sql)
            || params.iter().any(|it| finds("?1", "", std::slice::from_ref(it)))
            || footprint.reads.keys().chain(&footprint.writes).any(is_in_table)
    }
}
