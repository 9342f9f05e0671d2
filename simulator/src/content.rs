//! Reads all that a database holds, by plain SQL, so that any two engines can be compared.

use crate::sql::{Dialect, OWN_TABLES, has_clause, quote_name, tokens};
use crate::value::{Row, SqlError, Value};

/// Runs one statement for its rows.
pub(crate) type Ask<'a> = &'a mut dyn FnMut(&str) -> Result<Vec<Row>, SqlError>;

/// Root pages are left out: engines may place trees as they like. So is `sqlite_stat4`, which
/// ANALYZE makes only in builds with SQLITE_ENABLE_STAT4.
pub(crate) const SCHEMA_QUERY: &str =
    "SELECT type, name, tbl_name, sql FROM sqlite_schema WHERE name <> 'sqlite_stat4'";

/// A database's logical content. All rows are sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Content {
    /// The schema cookie and the user version.
    pub header: Row,
    pub schema: Vec<Row>,
    pub tables: Vec<(String, Vec<Row>)>,
}

/// A row of `sqlite_schema`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Object<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub table: &'a str,
    /// Empty for an index that a constraint made.
    pub sql: &'a str,
}

/// One index beside what its table says that it should hold. Both are sorted.
#[derive(Clone, Debug, Hash)]
pub(crate) struct IndexProbe {
    pub sql: String,
    pub is_partial: bool,
    pub from_index: Result<Vec<Row>, SqlError>,
    pub from_table: Result<Vec<Row>, SqlError>,
}

/// A database's content, and the evidence of whether it is sound.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Audit {
    pub integrity: Result<Vec<Row>, SqlError>,
    pub indexes: Vec<IndexProbe>,
    pub content: Result<Content, SqlError>,
}

fn sorted(ask: Ask, sql: &str) -> Result<Vec<Row>, SqlError> {
    let mut rows = ask(sql)?;
    rows.sort_unstable();
    Ok(rows)
}

pub(crate) fn read_schema(ask: Ask, dialect: Dialect) -> Result<Vec<Row>, SqlError> {
    let mut schema = sorted(ask, SCHEMA_QUERY)?;
    schema.retain(|row| !dialect.is_private(row));
    Ok(schema)
}

pub(crate) fn objects(schema: &[Row]) -> impl Iterator<Item = Object<'_>> {
    schema.iter().map(|row| {
        let text =
            |column: usize| row.get(column).and_then(|value| value.as_str()).unwrap_or_default();
        Object { kind: text(0), name: text(1), table: text(2), sql: text(3) }
    })
}

impl Object<'_> {
    /// Whether it is a table whose rows every engine must agree on. Statistics are each
    /// engine's own, and so is the replication log.
    pub fn is_compared_table(&self) -> bool {
        self.kind == "table"
            && !self.name.starts_with("sqlite_stat")
            && !OWN_TABLES.contains(&self.name)
    }

    pub fn has_rowid(&self) -> bool {
        !has_clause(self.sql, "WITHOUT")
    }
}

impl Content {
    pub fn read(ask: Ask, dialect: Dialect) -> Result<Self, SqlError> {
        let header = [ask("PRAGMA schema_version")?, ask("PRAGMA user_version")?].concat().concat();
        let schema = read_schema(ask, dialect)?;
        let mut tables = Vec::new();
        for table in objects(&schema).filter(Object::is_compared_table) {
            let rowid =
                if table.has_rowid() && table.name != "sqlite_sequence" { "_rowid_, " } else { "" };
            let all = format!(
                "SELECT {rowid}* FROM {}{} NOT INDEXED",
                dialect.main(),
                quote_name(table.name)
            );
            let sql = dialect.digest_of(table.name, table.sql).unwrap_or(&all);
            tables.push((table.name.to_owned(), sorted(ask, sql)?));
        }
        Ok(Self { header, schema, tables })
    }
}

impl Audit {
    pub fn take(ask: Ask, dialect: Dialect) -> Self {
        Self {
            content: Content::read(ask, dialect),
            integrity: ask("PRAGMA integrity_check"),
            indexes: Vec::new(),
        }
    }

    /// Also reads each index by itself, without leaning on the database's own integrity check.
    pub fn take_with_indexes(ask: Ask, dialect: Dialect) -> Self {
        let mut audit = Self::take(ask, dialect);
        let schema = audit.content.as_ref().map_or(&[][..], |content| &content.schema);
        let indexes = objects(schema).filter(|object| object.kind == "index");
        audit.indexes =
            indexes.map(|index| probe_index(ask, index, schema, dialect.main())).collect();
        audit
    }

    pub fn is_sound(&self) -> bool {
        self.content.is_ok() && self.integrity.as_ref().is_ok_and(|it| *it == [[Value::text("ok")]])
    }

    /// The audit of a database that could not be opened.
    pub fn failed(error: SqlError) -> Self {
        Self { integrity: Err(error.clone()), indexes: Vec::new(), content: Err(error) }
    }
}

fn probe_index(ask: Ask, index: Object, schema: &[Row], main: &str) -> IndexProbe {
    let (mut terms, filter) = if index.sql.is_empty() {
        (constraint_columns(ask, index, main), "")
    } else {
        declared_terms(index.sql)
    };
    let table = objects(schema).find(|table| table.kind == "table" && table.name == index.table);
    terms
        .push(if table.is_none_or(|table| table.has_rowid()) { "_rowid_" } else { "*" }.to_owned());
    let select = format!("SELECT {} FROM {main}{}", terms.join(", "), quote_name(index.table));
    let sql = format!("{select} INDEXED BY {} {filter}", quote_name(index.name));
    let from_table = sorted(ask, &format!("{select} NOT INDEXED {filter}"));
    IndexProbe {
        from_index: sorted(ask, &sql),
        from_table,
        is_partial: !filter.trim().is_empty(),
        sql,
    }
}

fn constraint_columns(ask: Ask, index: Object, main: &str) -> Vec<String> {
    let columns =
        ask(&format!("PRAGMA {main}index_info({})", quote_name(index.name))).unwrap_or_default();
    columns.iter().filter_map(|column| column.get(2)?.as_str()).map(quote_name).collect()
}

/// The expressions that a CREATE INDEX statement lists, and its WHERE clause.
fn declared_terms(sql: &str) -> (Vec<String>, &str) {
    let mut terms = vec![String::new()];
    for token in tokens(sql).skip_while(|token| !token.is("(")).skip(1) {
        match (token.depth, terms.last_mut()) {
            (0, _) => return (terms, &sql[token.span().end..]),
            (1, _) if token.is(",") => terms.push(String::new()),
            (1, _) if token.is("ASC") || token.is("DESC") => {}
            (_, Some(term)) => term.extend([if term.is_empty() { "" } else { " " }, token.text]),
            (_, None) => {}
        }
    }
    (terms, "")
}
