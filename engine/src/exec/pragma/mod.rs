//! PRAGMA. Each one is a row of [`DEFINITIONS`]. Any other is [`refused`], or else is
//! unknown to SQLite too, and does nothing.

mod binlog;
mod definitions;
mod describe;
mod file;
mod fixed;
mod function;
mod integrity;
mod layout;
mod reach;
mod refused;
mod settings;

use super::{Context, QuerySettings};
use crate::catalog::{Catalog, DatabaseId, Schema};
use crate::change::binlog::Format;
use crate::plan::Usage;
use crate::sql::ast::QualifiedName;
use crate::storage::{Layout, Pager, TransactionState};
use crate::value::number::parse_integer_prefix;
use crate::{Error, Result, Value};
use definitions::DEFINITIONS;
use reach::Reach;

/// The settings that no lower layer keeps.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    pub query: QuerySettings,
    pub query_only: bool,
    pub writable_schema: bool,
    pub binlog_format: Format,
    /// With `synchronous = EXTRA`, which in WAL mode is FULL.
    pub is_extra_synchronous: bool,
    /// With `temp_store = FILE`, which is the default by another name.
    pub names_temp_file: bool,
    pub tuning: fixed::Tuning,
    /// What the next VACUUM is to change.
    pub layout: Layout,
}

/// A connection, lent to a pragma.
pub(crate) struct Connection<'a> {
    pub context: Context<'a>,
    pub options: &'a mut Options,
    pub in_transaction: bool,
    pub has_open_readers: bool,
    /// Whether the pragma has asked for the write lock.
    pub is_writing: bool,
}

type Rows = Vec<Vec<Value>>;

/// What a pragma must hold to run.
#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    Snapshot,
    /// A snapshot to read it, and the write lock to set it.
    Header,
    /// The write lock, if the log is to be created or widened.
    ChangeLog,
    /// The write lock if the log is to be switched on or off, and else a snapshot.
    ReplicationLog,
    WriteLock,
    /// The write lock, if the file is one whose header can take the argument at once.
    NewFormat(fn(&Pager, &str) -> bool),
}

struct Definition {
    name: &'static str,
    /// Separated by spaces. Empty for one column with the pragma's name.
    columns: &'static str,
    /// Whether an argument sets a value, so that no rows are returned.
    is_setting: bool,
    needs: Needs,
    reach: Reach,
    run: Run,
}

const NO_COLUMNS: &str = " ";

type Run = fn(&mut Connection<'_>, Option<&str>) -> Result<Rows>;

/// A known pragma, with its argument.
pub(crate) struct Pragma {
    definition: &'static Definition,
    database: Option<DatabaseId>,
    argument: Option<String>,
}

impl Pragma {
    /// `None` for a pragma that does nothing.
    pub(crate) fn find(
        catalog: Catalog<'_>,
        name: &QualifiedName,
        argument: Option<&str>,
    ) -> Result<Option<Self>> {
        let database = name.schema.as_ref().map(|it| catalog.require(it)).transpose()?;
        let (database, name) = (database.map(Schema::database), &name.name);
        match DEFINITIONS.iter().find(|definition| name.is(definition.name)) {
            Some(definition) => {
                Ok(Some(Self { definition, database, argument: argument.map(String::from) }))
            }
            None => refused::refusal(&name.text, argument).map_or(Ok(None), Err),
        }
    }

    pub(crate) fn column_names(&self) -> Vec<String> {
        match self.definition {
            Definition { is_setting: true, .. } if self.argument.is_some() => Vec::new(),
            Definition { columns: "", name, .. } => vec![(*name).to_owned()],
            Definition { columns, .. } => columns.split_whitespace().map(String::from).collect(),
        }
    }

    /// Whether [`Self::usage`] depends on the schemas.
    pub(crate) fn reads_schema(&self) -> bool {
        self.argument.as_deref().is_some_and(|argument| match self.definition.needs {
            Needs::ChangeLog => settings::switches_capture_on(argument),
            needs => matches!(needs, Needs::ReplicationLog | Needs::NewFormat(_)),
        })
    }

    /// What the connection must hold to run the pragma now. `pager` is that of [`Self::database`].
    pub(crate) fn usage(&self, catalog: Catalog<'_>, pager: &Pager) -> Result<Usage> {
        let database = self.database();
        let Definition { name, needs, reach, .. } = *self.definition;
        let is_misplaced = match needs {
            Needs::ChangeLog => database == DatabaseId::TEMP,
            _ => name.starts_with("binlog") && database != DatabaseId::MAIN,
        };
        if is_misplaced && self.argument.is_some() {
            let database = catalog.name(database);
            return Err(Error::unsupported(&format!("PRAGMA {name} on the database {database}")));
        }
        let access = self.access(self.reads_schema().then(|| catalog.schema(database)), pager)?;
        let searches = self.database.is_none() && reach.searches();
        Ok(if searches { Usage::READS_ALL } else { Usage::of(catalog.position(database), access) })
    }

    /// The one that it names, or else `main`.
    pub(crate) fn database(&self) -> DatabaseId {
        self.database.unwrap_or_default()
    }

    /// If so, it depends on the schemas of databases that it takes no snapshot of.
    pub(crate) fn may_read_temp_view(&self) -> bool {
        self.database() == DatabaseId::TEMP && self.definition.reach.searches()
    }

    fn access(&self, schema: Option<&Schema>, pager: &Pager) -> Result<TransactionState> {
        let argument = self.argument.as_deref();
        let writes = match self.definition.needs {
            Needs::Nothing => false,
            Needs::WriteLock => true,
            Needs::NewFormat(writes) => argument.is_some_and(|argument| writes(pager, argument)),
            Needs::Header if argument.is_some() => true,
            Needs::ReplicationLog if binlog::switches(schema, argument)? => true,
            Needs::Header | Needs::ReplicationLog | Needs::Snapshot => {
                return Ok(TransactionState::Read);
            }
            Needs::ChangeLog => settings::lacks_log(schema, argument)?,
        };
        Ok(if writes { TransactionState::Write } else { TransactionState::None })
    }

    pub(crate) fn run(&self, connection: &mut Connection<'_>) -> Result<Rows> {
        let rows = self.definition.run_in(connection, self.database, self.argument.as_deref())?;
        Ok(if self.definition.is_setting && self.argument.is_some() { Vec::new() } else { rows })
    }
}

/// One row of one column.
fn single(value: impl Into<Value>) -> Result<Rows> {
    Ok(vec![vec![value.into()]])
}

/// An argument as a 32-bit integer, decimal or hexadecimal; 0 if it is none.
fn integer(argument: &str) -> i32 {
    match argument.strip_prefix("0x").or_else(|| argument.strip_prefix("0X")) {
        Some(digits) => i32::from_str_radix(digits, 16).unwrap_or(0),
        None => parse_integer_prefix(argument.as_bytes()).try_into().unwrap_or(0),
    }
}
