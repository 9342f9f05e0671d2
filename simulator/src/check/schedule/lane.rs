//! Follows one connection's faults, locks and schema from record to record.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::session::Session;
use super::{LineId, Transaction};
use crate::case::Slot;
use crate::history::{Operation, Outcome, Record, Sql};
use crate::sql::{Kind, TokenKind, may_compile_to_nothing, switch, tokens};
use crate::world::Moment;

/// What is known of one connection, part-way through its records.
pub(super) struct Lane {
    pub session: Rc<Session>,
    pub open: Option<Transaction>,
    pub preamble: Vec<LineId>,
    pub previous: Option<LineId>,
    /// Half-read queries that nothing has disturbed, by the line that started them.
    pub queries: BTreeMap<Slot, LineId>,
    pub after_fault: bool,
    /// One of those faults was a read that SQLite takes for damage.
    pub after_corrupt_read: bool,
    /// Since the connection last loaded the schema at rest, an ALTER TABLE has failed, or another schema change
    /// beside an open query, which keeps SQLite from loading the schema again.
    pub after_failed_change: bool,
    /// Its open transaction has changed the schema.
    has_changed_schema: bool,
    /// It has loaded that schema again after such a failure, which makes SQLite forget that a rollback must drop it.
    keeps_undone_schema: bool,
    /// An I/O error in RELEASE has left a transaction open, with nothing in it.
    pub after_failed_release: bool,
    /// `defer_foreign_keys` was switched on outside a transaction, and may still be on.
    pub defers_early: bool,
    pub after_virtual_fault: bool,
    pub after_wait: bool,
    /// The statements that it has prepared for later.
    prepared: BTreeSet<Rc<str>>,
    pub may_hold_write_lock: bool,
    pub snapshot_since: Moment,
    pub schema_since: Moment,
    pub schema_is_current: bool,
}

impl Lane {
    pub fn new(session: Rc<Session>, opened_at: Moment) -> Self {
        Self {
            session,
            open: None,
            preamble: Vec::new(),
            previous: None,
            queries: BTreeMap::new(),
            after_fault: false,
            after_corrupt_read: false,
            after_failed_change: false,
            has_changed_schema: false,
            keeps_undone_schema: false,
            after_failed_release: false,
            defers_early: false,
            after_virtual_fault: false,
            after_wait: false,
            prepared: BTreeSet::new(),
            may_hold_write_lock: false,
            snapshot_since: opened_at,
            schema_since: opened_at,
            schema_is_current: false,
        }
    }

    pub fn begin(&mut self, record: &Record) {
        if !record.before.holds_snapshot {
            self.snapshot_since = record.start;
        }
        self.after_fault = record.faulted
            || self.after_fault && (record.before.in_transaction || record.before.has_open_query);
        self.after_corrupt_read = record.marks.read_corrupt
            || self.after_corrupt_read
                && (record.before.in_transaction || record.before.has_open_query);
        let may_write = record.executed().is_some_and(may_write);
        // An implicit transaction lasts until the last statement finishes. After a fault, SQLite
        // may put off its rollback until then, and keep the lock meanwhile.
        let goes_on =
            record.after.in_transaction || self.after_fault && record.after.has_open_query;
        self.may_hold_write_lock = goes_on && (self.may_hold_write_lock || may_write);
    }

    /// A statement that was prepared earlier may be compiled again as it starts.
    pub fn may_fail_compiling(&self, record: &Record) -> bool {
        matches!(record.outcome, Outcome::Rejected(_))
            || record.sql().is_some_and(|sql| self.prepared.contains(&sql.text))
    }

    pub fn end(&mut self, record: &Record) {
        let was_stale = self.after_failed_change;
        self.after_failed_change |= matches!(record.outcome, Outcome::Failed(_))
            && record.executed().is_some_and(|sql| {
                sql.begins_with("ALTER") || sql.kind == Kind::Define && record.after.has_open_query
            });
        self.after_failed_release &= record.after.in_transaction;
        let checked_schema = record.rows().is_some()
            && record.executed().is_some_and(|sql| match sql.kind {
                Kind::Write | Kind::Define => !may_compile_to_nothing(&sql.text),
                Kind::Query => reads_a_table(&sql.text),
                _ => false,
            });
        // A commit leaves the schema in memory as it is, until a statement finds its cookie wrong.
        let is_a = |kind| record.executed().is_some_and(|sql| sql.kind == kind);
        let is_mended = checked_schema || is_a(Kind::Rollback) && !self.keeps_undone_schema;
        self.after_failed_change &=
            record.after.in_transaction || record.after.has_open_query || was_stale && !is_mended;
        self.has_changed_schema |= is_a(Kind::Define) && record.rows().is_some();
        self.has_changed_schema &= record.after.in_transaction;
        self.keeps_undone_schema |= was_stale && self.has_changed_schema;
        self.keeps_undone_schema &= self.after_failed_change;
        if record.sql().is_some() {
            self.after_wait = record.waits.slept_at.is_some();
        }
        if let Operation::Prepare(sql) = &record.operation {
            self.prepared.insert(sql.text.clone());
        }
        if checked_schema {
            self.after_virtual_fault = false;
            self.schema_since = self.snapshot_since;
        }
        self.schema_is_current =
            record.after.in_transaction && (self.schema_is_current || checked_schema);
        let deferral = record.pragma().filter(|it| it.name == "defer_foreign_keys");
        let has_ended =
            !record.after.in_transaction && (record.before.in_transaction || checked_schema);
        match deferral.and_then(|it| it.value).filter(|_| !record.before.in_transaction) {
            Some(value) => self.defers_early = switch(&value) == Some(true),
            None => self.defers_early &= !has_ended,
        }
    }
}

/// Whether the statement may ask for the write lock.
pub(in crate::check) fn may_write(sql: &Sql) -> bool {
    const READERS: [&str; 3] = ["foreign_key_check", "integrity_check", "quick_check"];
    match (sql.kind, sql.pragma()) {
        // BEGIN IMMEDIATE takes the lock first, even if it then fails as a transaction is open.
        (Kind::Begin, _) => tokens(&sql.text).any(|it| it.is("IMMEDIATE") || it.is("EXCLUSIVE")),
        (Kind::Physical, Some(pragma)) => {
            pragma.name.ends_with("_vacuum") || pragma.name == "optimize"
        }
        (Kind::Pragma, Some(pragma)) if pragma.name == "schema_version" => pragma.value.is_some(),
        (Kind::Pragma, Some(pragma)) => {
            pragma.value.is_some() && !pragma.shows_schema() && !READERS.contains(&&*pragma.name)
        }
        (kind, _) => kind.can_commit(),
    }
}

/// Whether the query surely reads a table or view. A name after FROM could also be a CTE's.
fn reads_a_table(sql: &str) -> bool {
    let mut rest = tokens(sql)
        .take_while(|token| !token.is("WITH"))
        .skip_while(|it| it.depth > 0 || !it.is("FROM"));
    rest.nth(1).is_some_and(|token| matches!(token.kind, TokenKind::Word | TokenKind::QuotedName))
}
