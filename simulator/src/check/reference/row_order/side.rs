//! Orders the rows of TEMP and attached tables. Stand-ins hide only those of `main`, but a common
//! table hides any from a query.

use super::{Order, PLACE};
use crate::check::reference::Reference;
use crate::history::Sql;
use crate::sql::{Kind, quote_name, tokens};
use crate::value::Value;

impl Reference {
    /// `sql` is a form of the `original` query.
    pub(super) fn with_side_tables_sorted(
        &self,
        order: Order,
        original: &Sql,
        sql: &str,
    ) -> Option<String> {
        let terms = order.terms(PLACE).filter(|_| original.kind == Kind::Query)?;
        let is_read = |name: &&str| tokens(sql).any(|it| it.unquoted().eq_ignore_ascii_case(name));
        let tables = |database: &str| {
            self.must(&format!(
                "SELECT lower(name) FROM {}.sqlite_schema WHERE type IN ('table', 'view')",
                quote_name(database)
            ))
            .concat()
        };
        let (mut hidden, mut common, rowids) =
            (Vec::new(), Vec::new(), rowid_columns(&original.text));
        for (database, _) in self.side_databases() {
            if database != "temp" {
                hidden.extend(tables("main"));
            }
            let mut own = tables(&database);
            own.retain(|name| !hidden.contains(name));
            for name in own.iter().filter_map(Value::as_str).filter(is_read).map(quote_name) {
                let table = format!("{}.{name} NOT INDEXED", quote_name(&database));
                let with_rowid = Some(format!("SELECT {rowids}* FROM {table}"));
                let rows = with_rowid.filter(|it| self.refusal(it).is_none());
                let rows = rows.unwrap_or_else(|| format!("SELECT * FROM {table}"));
                common.push(format!("{name} AS ({rows} ORDER BY {terms} LIMIT -1)"));
            }
            hidden.append(&mut own);
        }
        let first = tokens(sql).find(|it| !it.is_any(&["WITH", "RECURSIVE"]))?;
        let comma = if tokens(sql).next()?.is("WITH") { "," } else { "" };
        let text = format!("WITH {}{comma} {}", common.join(", "), &sql[first.start..]);
        self.refusal(&text).is_none().then_some(text)
    }
}

/// A column for each name of the rowid that the query uses, unless it would notice more columns.
fn rowid_columns(sql: &str) -> String {
    let words = Vec::from_iter(tokens(sql));
    let takes_all = words.windows(2).any(|it| {
        it[1].is("NATURAL")
            || it[1].is("*") && it[0].is_any(&["SELECT", "DISTINCT", "ALL", ",", "."])
    });
    let is_used = |name: &&str| !takes_all && words.iter().any(|it| it.is(name));
    let names = ["rowid", "oid", "_rowid_"].into_iter().filter(is_used);
    names.map(|name| format!("{name} AS {name}, ")).collect()
}
