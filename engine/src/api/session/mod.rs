//! The state of one connection: its databases, its transaction, and its open statements.

mod attach;
mod binlog;
mod capture;
mod commit;
mod compile;
mod leaks;
mod location;
mod replay;
mod run;
mod snapshots;
mod transaction;
mod vacuum;
mod wait;
mod warnings;

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::database::{Database, Shared};
use crate::catalog::{DatabaseId, NamedSchema};
use crate::exec::{Context, Counters, OpenDatabase, WriteState, ddl, pragma};
use crate::function::Functions;
use crate::io::{Io, OsIo};
use crate::limits::Allowance;
use crate::plan::{TreeCache, Usage};
use crate::storage::{Pager, Store, TransactionState};
use crate::unsafety::{Encounters, Reasons};
use crate::value::RegisteredCollations;
use crate::{Error, ErrorCode, Result, Value};
pub(super) use attach::AttachedFiles;
pub(super) use compile::Prepared;
pub(super) use leaks::Leaks;
pub(super) use replay::{NO_SNAPSHOT, Replay};
use transaction::Explicit;
use warnings::Warnings;

pub(super) struct Session {
    shared: Arc<Shared>,
    main: OpenDatabase,
    /// `temp` and then the attached ones. Empty until a statement names any of them.
    others: Vec<OpenDatabase>,
    /// The schemas of `main` and the others, or nothing while there are no others.
    catalog: Vec<NamedSchema>,
    /// Advances when that changes.
    catalog_epoch: u64,
    /// What the statement that is being compiled needs.
    usage: Cell<Usage>,
    trees: TreeCache,
    pub(super) may_attach_files: bool,
    /// The transaction that BEGIN or SAVEPOINT has opened.
    explicit: Option<Explicit>,
    /// How many unfinished queries need the snapshot.
    open_readers: usize,
    /// Advances when a rollback takes away the schema under unfinished queries.
    abort_epoch: u64,
    functions: Functions,
    /// Advances when a function is registered.
    functions_epoch: u64,
    collations: RegisteredCollations,
    options: pragma::Options,
    write: WriteState,
    /// Why the running statement, which has been logged as text, is unsafe. A rollback clears it.
    owed_warning: Reasons,
    /// What the last statement to start has met that makes it unsafe.
    encounters: Encounters,
    pub(super) warnings: Warnings,
    pub(super) counters: Counters,
    pub(super) interrupt: Arc<AtomicBool>,
    pub(super) allowance: Allowance,
}

impl Session {
    pub(super) fn new(database: &Database) -> Self {
        let shared = Arc::clone(&database.shared);
        let mut pager = Pager::new(Arc::clone(&shared.store));
        pager.settings.busy_timeout = shared.busy_timeout;
        Self {
            main: OpenDatabase::new(DatabaseId::MAIN, "main", shared.path.clone(), pager),
            shared,
            others: Vec::new(),
            catalog: Vec::new(),
            catalog_epoch: 0,
            usage: Cell::default(),
            trees: TreeCache::default(),
            may_attach_files: true,
            explicit: None,
            open_readers: 0,
            abort_epoch: 0,
            functions: Functions::default(),
            functions_epoch: 0,
            collations: RegisteredCollations::default(),
            options: pragma::Options::default(),
            write: WriteState::default(),
            owed_warning: Reasons::default(),
            encounters: Encounters::default(),
            warnings: Warnings::default(),
            counters: Counters::default(),
            interrupt: Arc::default(),
            allowance: Allowance::default(),
        }
    }

    pub(super) fn is_autocommit(&self) -> bool {
        self.explicit.is_none()
    }

    pub(super) fn holds_snapshot(&self) -> bool {
        self.databases().any(|it| it.pager.state() != TransactionState::None)
    }

    pub(super) fn store(&self) -> &Store {
        &self.shared.store
    }

    /// Where the database lies, or the operating system's files for one in memory.
    pub(super) fn file_system(&self) -> Arc<dyn Io> {
        if self.shared.path.is_some() { self.store().io().clone() } else { Arc::new(OsIo) }
    }

    pub(super) fn functions_mut(&mut self) -> &mut Functions {
        self.functions_epoch += 1;
        &mut self.functions
    }

    /// The next snapshot's schema will be read with them.
    pub(super) fn collations_mut(&mut self) -> Result<&mut RegisteredCollations> {
        if self.held().most() != TransactionState::None {
            let message = "cannot register a collation while a transaction or a query is under way";
            return Err(Error::new(ErrorCode::Busy, message));
        }
        self.for_each_database(|database| database.own_reading = None);
        self.functions_epoch += 1;
        Ok(&mut self.collations)
    }

    /// Lends the connection to a statement for one step.
    fn context<'a>(
        &'a mut self,
        parameters: &'a [Value],
        now_ms: &'a Cell<Option<i64>>,
    ) -> Context<'a> {
        Context {
            database: DatabaseId::MAIN,
            others: &mut self.others,
            catalog: &self.catalog,
            usage: &self.usage,
            pager: &mut self.main.pager,
            schema: &mut self.main.schema,
            functions: &self.functions,
            pragmas: &self.options,
            main_path: self.main.path.as_deref(),
            counters: &mut self.counters,
            write: &mut self.write,
            settings: self.options.query,
            interrupt: &self.interrupt,
            allowance: &self.allowance,
            parameters,
            now_ms,
            encounters: &self.encounters,
            define: ddl::create_from_sql,
            raised: None,
        }
    }
}
