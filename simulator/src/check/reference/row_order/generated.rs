//! Before an UPDATE's BEFORE triggers, SQLite loads only the columns that they read, and yet works out
//! every generated column. It may then fail on a value that no row has. A trigger that reads those
//! columns has it load what they need.

use crate::check::reference::Reference;
use crate::sql::{quote_name, tokens};
use crate::value::Value;

impl Reference {
    /// Puts such a trigger beside each of those. Gives the statements that undo that.
    pub(super) fn read_generated_columns(&self) -> Vec<String> {
        let mut undoing = Vec::new();
        for trigger in self.objects("tbl_name, sql", "type = 'trigger'") {
            let [table, sql] = [0, 1].map(|it| trigger[it].as_str().unwrap_or_default());
            let Some(event) = before_update(sql) else { continue };
            let generated = "SELECT name FROM pragma_table_xinfo(?1) WHERE hidden > 1";
            let generated = self.ask(generated, &[Value::text(table)]).unwrap_or_default().concat();
            let reads = generated.iter().filter_map(Value::as_str).map(quote_name);
            let reads = String::from_iter(reads.map(|column| format!("SELECT new.{column}; ")));
            let name = quote_name(&format!("shakedown {}", undoing.len()));
            let table = quote_name(table);
            let creation = format!("CREATE TEMP TRIGGER {name} {event} {table} BEGIN {reads} END");
            if !generated.is_empty() && self.aside(&creation) {
                undoing.push(format!("DROP TRIGGER IF EXISTS temp.{name}"));
            }
        }
        undoing
    }
}

/// The words of a trigger from UPDATE to ON, if it fires before an UPDATE.
fn before_update(sql: &str) -> Option<&str> {
    let first = tokens(sql).find(|it| it.is_any(&["AFTER", "INSTEAD", "UPDATE", "ON"]))?;
    let last = tokens(sql).find(|it| it.is("ON"))?;
    first.is("UPDATE").then(|| &sql[first.start..last.span().end])
}
