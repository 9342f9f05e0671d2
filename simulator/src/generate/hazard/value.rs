//! Expressions, for the column that takes what can't be predicted.

use super::Builder;
use crate::generate::tree::List;
use crate::sql::UNDECLARED_FUNCTION;

const UNSAFE_CALLS: [&str; 9] = [
    "uuid()",
    "uuid()",
    "sysdate()",
    "random()",
    "randomblob(6)",
    "changes()",
    "total_changes()",
    "sqlite_version()",
    "datetime('now', 'localtime')",
];

const SAFE_CALLS: [&str; 5] = [
    "CURRENT_TIMESTAMP",
    "datetime('now')",
    "unixepoch('now', '+1 day')",
    "last_insert_rowid()",
    "hex(last_insert_rowid()) || CURRENT_TIME",
];

const COLUMNS: [&str; 7] = ["id", "code", "spare", "bin", "tag", "weight", "amount"];

impl Builder<'_> {
    pub(super) fn value(&mut self) -> String {
        match (self.choices.below(10), self.is_safe) {
            (0..5, _) => self.call(),
            (_, true) => self.safe_subquery(),
            (5..8, false) => self.unsafe_subquery(),
            (_, false) => self.any_subquery(),
        }
    }

    /// A value that can be a DEFAULT.
    pub(super) fn call(&mut self) -> String {
        match self.is_safe {
            true => self.choices.one_of(&SAFE_CALLS).to_owned(),
            false if self.may_register && self.choices.percent(10) => {
                format!("{UNDECLARED_FUNCTION}(8)")
            }
            false => self.choices.one_of(&UNSAFE_CALLS).to_owned(),
        }
    }

    pub(super) fn column(&mut self) -> &'static str {
        self.choices.one_of(&COLUMNS)
    }

    /// Nothing, or a WHERE that several rows of `stock` pass.
    pub(super) fn filter(&mut self) -> &'static str {
        self.choices.one_of(&["", "", " WHERE bin = 1", " WHERE tag = 'b'", " WHERE spare IS NULL"])
    }

    /// An ORDER BY without ties.
    pub(super) fn unique_order(&mut self) -> String {
        let key = self.choices.one_of(&["id", "code", "rowid"]);
        format!(" ORDER BY {key}{}", self.choices.one_of(&["", " DESC"]))
    }

    fn safe_subquery(&mut self) -> String {
        let (column, filter, order) = (self.column(), self.filter(), self.unique_order());
        match self.choices.below(7) {
            0 => format!("(SELECT {column} FROM stock{filter}{order} LIMIT 1)"),
            1 => format!("(SELECT {column} FROM stock{filter}{order})"),
            2 => format!("(SELECT {column} FROM stock WHERE id = {})", self.sink_key()),
            3 => format!("(SELECT count({column}) FROM stock{filter})"),
            4 => format!("(SELECT max(code) FROM stock{filter})"),
            5 => format!("EXISTS (SELECT {column} FROM stock{filter})"),
            _ => format!("2 IN (SELECT {column} FROM stock{filter})"),
        }
    }

    fn unsafe_subquery(&mut self) -> String {
        let (column, filter) = (self.column(), self.filter());
        let (list, clauses) = match self.choices.below(8) {
            0 => (column.to_owned(), ""),
            1 => (column.to_owned(), " LIMIT 1"),
            2 => (column.to_owned(), " ORDER BY spare LIMIT 1"),
            3 => (format!("group_concat({column})"), ""),
            4 => (format!("count(*) || {column}"), ""),
            5 | 6 => (self.choices.one_of(&["sum(weight)", "avg(amount)"]).to_owned(), ""),
            _ => (self.choices.one_of(&["min(tag)", "max(+amount)"]).to_owned(), ""),
        };
        format!("(SELECT {list} FROM stock{filter}{clauses})")
    }

    /// A query that is put together blindly. If the target takes it to be safe, the replica shows
    /// whether it is.
    fn any_subquery(&mut self) -> String {
        let (mut from, mut aliases) = (format!("{} AS a", self.any_source()), &["a"][..]);
        if self.choices.percent(40) {
            let join = self.choices.one_of(&["JOIN", "LEFT JOIN"]);
            let (source, left, right) = (self.any_source(), self.column(), self.column());
            from += &format!(" {join} {source} AS b ON b.{right} = a.{left}");
            aliases = &["a", "b"];
        }
        let field = |it: &mut Self| format!("{}.{}", it.choices.one_of(aliases), it.column());
        if self.choices.percent(50) {
            let test = self.choices.one_of(&["= 1", "= 2", "= 10", "= 'a'", "IS NULL", "> 0"]);
            from += &format!(" WHERE {} {test}", field(self));
        }
        let (value, count) = (field(self), self.choices.below(3));
        let keys = List(&Vec::from_iter((0..count).map(|_| field(self)))).to_string();
        let clause =
            |name: &str| if count == 0 { String::new() } else { format!(" {name} {keys}") };
        let (order, group) = (clause("ORDER BY"), clause("GROUP BY"));
        match self.choices.below(5) {
            0 | 1 => format!("(SELECT {value} FROM {from}{order})"),
            2 => format!("(SELECT group_concat({value}{order}) FROM {from})"),
            3 => format!("(SELECT {value} || count(*) FROM {from}{group}{order})"),
            _ => {
                let function = self.choices.one_of(&["min", "max", "sum"]);
                format!("(SELECT {function}({value}) FROM {from}{group}{order})")
            }
        }
    }

    /// Something with the columns of `stock`. An ORDER BY around a subquery doesn't stop the
    /// replica from scanning that backwards.
    fn any_source(&mut self) -> &'static str {
        self.choices.one_of(&[
            "stock",
            "stock",
            "(SELECT DISTINCT * FROM stock)",
            "(SELECT * FROM stock LIMIT -1)",
            "(SELECT * FROM stock ORDER BY code)",
            "(SELECT * FROM stock UNION ALL SELECT * FROM stock WHERE bin = 2)",
        ])
    }
}
