//! What a running statement may use of its connection.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::OpenDatabase;
use super::state::WriteState;
use crate::catalog::{Catalog, DatabaseId, NamedSchema, Schema};
use crate::function::{CallContext, Functions, PragmaFunctions};
use crate::io::Io;
use crate::limits::{Allowance, LengthLimit};
use crate::plan::{Environment, PlanSettings, Usage};
use crate::sql::ast::RaiseKind;
use crate::storage::Pager;
use crate::unsafety::Encounters;
use crate::value::Collation;
use crate::{ErrorCode, Result, Value};

/// The connection's counters, as SQL functions show them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counters {
    pub changes: u64,
    pub total_changes: u64,
    pub last_insert_rowid: i64,
}

/// The pragmas that queries depend on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct QuerySettings {
    pub reverse_unordered_selects: bool,
    pub case_sensitive_like: bool,
    pub plan: PlanSettings,
}

/// Runs the pragmas that a query reads as tables.
pub(crate) trait PragmaRows: PragmaFunctions {
    fn rows(
        &self,
        context: &mut Context<'_>,
        pragma: &str,
        argument: Option<&str>,
        schema: Option<&str>,
    ) -> Result<Vec<Vec<Value>>>;
}

/// A connection, lent to one statement for one step.
pub(crate) struct Context<'a> {
    /// The one that is [in focus](super::databases), whose pager and schema follow.
    pub database: DatabaseId,
    pub pager: &'a mut Pager,
    /// The connection's view of the schema. A write that creates the change log replaces it.
    pub schema: &'a mut Arc<Schema>,
    /// All but `main`.
    pub others: &'a mut [OpenDatabase],
    /// The schemas as the statement found them.
    pub catalog: &'a [NamedSchema],
    pub usage: &'a Cell<Usage>,
    pub functions: &'a Functions,
    pub pragmas: &'a dyn PragmaRows,
    /// `None` for a database in memory.
    pub main_path: Option<&'a Path>,
    pub counters: &'a mut Counters,
    pub write: &'a mut WriteState,
    pub settings: QuerySettings,
    pub interrupt: &'a AtomicBool,
    pub allowance: &'a Allowance,
    /// Parameter 1 comes first. Those past the end are NULL.
    pub parameters: &'a [Value],
    /// The statement's time, once something has asked for it. Empty at the start of each run.
    pub now_ms: &'a Cell<Option<i64>>,
    pub encounters: &'a Encounters,
    /// Runs a CREATE or ALTER of the engine's own, for a write that finds its change log missing.
    pub define: fn(&mut Context<'_>, &str) -> Result<()>,
    /// Set beside the error with which a `RAISE` ends an evaluation.
    pub raised: Option<RaiseKind>,
}

impl<'a> Context<'a> {
    /// What a running statement compiles against. One that goes on to write passes a copy of its
    /// schema's pointer.
    pub(super) fn environment<'s>(&self, schema: &'s Schema) -> Environment<'s>
    where
        'a: 's,
    {
        Environment {
            schema,
            catalog: Catalog::new(schema, self.catalog),
            usage: self.usage,
            functions: self.functions,
            pragmas: self.pragmas,
            settings: self.settings.plan,
            trees: None,
        }
    }

    /// The same connection, lent on.
    pub(super) fn reborrow(&mut self) -> Context<'_> {
        Context {
            pager: self.pager,
            schema: self.schema,
            others: self.others,
            counters: self.counters,
            write: self.write,
            ..*self
        }
    }

    pub(crate) fn io(&self) -> &dyn Io {
        &**self.pager.io()
    }

    /// Where sorts and spools put what doesn't fit in their buffers.
    pub(crate) fn scratch_io(&self) -> &dyn Io {
        &**self.pager.scratch_io()
    }

    /// Every loop over rows calls this.
    #[inline]
    pub(crate) fn check_interrupt(&self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) || !self.allowance.take_row() {
            return Err(ErrorCode::Interrupt.into());
        }
        Ok(())
    }

    pub(super) fn for_call(
        &self,
        collation: Collation,
        pure_place: Option<&'static str>,
        limit: LengthLimit,
    ) -> CallContext<'_> {
        CallContext {
            io: self.io(),
            limit,
            encoding: self.schema.encoding(),
            now_ms: self.now_ms,
            encounters: self.encounters,
            collation,
            changes: self.counters.changes,
            total_changes: self.counters.total_changes,
            last_insert_rowid: self.counters.last_insert_rowid,
            case_sensitive_like: self.settings.case_sensitive_like,
            pure_place,
        }
    }
}
