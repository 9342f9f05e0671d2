//! Change data capture: the setting, and the shape of the log.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::catalog::{Schema, Table, TreeId};
use crate::sql::quote_name;
use crate::{Error, Result, planted};

/// The log of a connection that names none.
pub const DEFAULT_LOG: &str = "turso_cdc";

/// The definitions of a log's columns. A log has all of them, or only the first [`NARROW`].
const COLUMNS: [&str; 8] = [
    "operation_id INTEGER PRIMARY KEY AUTOINCREMENT",
    "operation_time INTEGER",
    "operation_type INTEGER",
    "table_name TEXT",
    "id",
    "transaction_id INTEGER",
    "row_before TEXT",
    "row_after TEXT",
];
const NARROW: usize = 5;
/// How many columns a log with images has.
pub(crate) const WIDE_LOG: usize = COLUMNS.len();

/// How much a record holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    RowidOnly,
    Before,
    After,
    Full,
}

impl Mode {
    const ALL: [Self; 4] = [Self::RowidOnly, Self::Before, Self::After, Self::Full];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::RowidOnly => "rowid-only",
            Self::Before => "before",
            Self::After => "after",
            Self::Full => "full",
        }
    }

    pub(super) fn keeps_before(self) -> bool {
        matches!(self, Self::Before | Self::Full)
    }

    pub(super) fn keeps_after(self) -> bool {
        matches!(self, Self::After | Self::Full)
    }

    pub(super) fn keeps_schema(self) -> bool {
        self == Self::Full
    }
}

/// One connection's capture setting, while capture is on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Capture {
    mode: Mode,
    log: String,
}

impl Capture {
    /// Reads the pragma's argument, `MODE` or `MODE,TABLE`. `off` gives `None`.
    pub(crate) fn parse(argument: &str) -> Result<Option<Self>> {
        let (word, log) = argument.split_once(',').unwrap_or((argument, ""));
        let (word, log) = (word.trim(), log.trim());
        if word.eq_ignore_ascii_case("off") {
            return Ok(None);
        }
        let mode = Mode::ALL.into_iter().find(|mode| word.eq_ignore_ascii_case(mode.name()));
        let mode =
            mode.ok_or_else(|| Error::sql(format!("unknown change capture mode: {word}")))?;
        Ok(Some(Self { mode, log: if log.is_empty() { DEFAULT_LOG } else { log }.to_owned() }))
    }

    pub(crate) fn mode(&self) -> Mode {
        self.mode
    }

    /// The name of the log table.
    pub(crate) fn log_name(&self) -> &str {
        &self.log
    }

    /// The statements that make the log, or give it the columns that the mode needs. None, as a rule.
    pub(crate) fn missing_definitions(&self, schema: &Schema) -> Result<Vec<String>> {
        let is_wide = self.mode != Mode::RowidOnly;
        let Some(log) = find_log(schema, &self.log)? else {
            return Ok(vec![create_log_sql(&self.log, is_wide)]);
        };
        let missing = if is_wide { &COLUMNS[log.columns.len()..] } else { &[] };
        let add = |column| format!("ALTER TABLE {} ADD COLUMN {column}", quote_name(&self.log));
        Ok(missing.iter().map(add).collect())
    }

    /// Whether changes to the table of that name are logged.
    pub(crate) fn covers(&self, table: &str) -> bool {
        let is_internal = table.get(..7).is_some_and(|it| it.eq_ignore_ascii_case("sqlite_"));
        let is_own_log = table.eq_ignore_ascii_case(&self.log) && !planted!(CdcLogsOwnTable);
        !is_internal && !is_own_log
    }
}

fn create_log_sql(name: &str, is_wide: bool) -> String {
    let columns = if is_wide { &COLUMNS[..] } else { &COLUMNS[..NARROW] };
    format!("CREATE TABLE {} ({})", quote_name(name), columns.join(", "))
}

/// The log of that name, unless it is missing. Anything else of that name is an error.
pub(crate) fn find_log<'s>(schema: &'s Schema, name: &str) -> Result<Option<&'s Arc<Table>>> {
    match schema.table(name) {
        Some(table) if is_log(table) => Ok(Some(table)),
        None if schema.view(name).is_none() => Ok(None),
        _ => Err(Error::sql(format!(
            "table {name} is not a change log: it needs the columns operation_id, operation_time, \
             operation_type, table_name and id"
        ))),
    }
}

/// Whether the table has the shape of a change log.
pub(crate) fn is_log(table: &Table) -> bool {
    let names = COLUMNS.iter().filter_map(|definition| definition.split(' ').next());
    table.unsupported.is_none()
        && table.autoincrement
        && table.rowid_alias == Some(0)
        && [NARROW, COLUMNS.len()].contains(&table.columns.len())
        && table.columns.iter().zip(names).all(|(it, name)| it.name.eq_ignore_ascii_case(name))
}

/// The `operation_id` of the open transaction's first record in each log that it has written.
///
/// It can't be read from the log, which the transaction may have purged since. A log is known by
/// its root page, which outlasts a change of name or of columns.
#[derive(Clone, Debug, Default)]
pub(crate) struct FirstRecords(SmallVec<[(TreeId, i64); 1]>);

impl FirstRecords {
    pub(crate) fn get(&self, log: TreeId) -> Option<i64> {
        self.0.iter().find(|(root, _)| *root == log).map(|&(_, id)| id)
    }

    pub(crate) fn note(&mut self, log: TreeId, id: i64) {
        self.0.push((log, id));
    }

    /// To be called when a tree gets another root page.
    pub(crate) fn follow(&mut self, former: TreeId, root: TreeId) {
        self.0.iter_mut().filter(|(log, _)| *log == former).for_each(|(log, _)| *log = root);
    }

    /// To be called when a tree is dropped, as a new log could get its root page.
    pub(crate) fn forget(&mut self, dropped: TreeId) {
        self.0.retain(|(root, _)| *root != dropped);
    }
}
