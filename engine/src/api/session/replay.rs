//! A connection at work for a replica: each entry that it is handed becomes one transaction.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use super::Session;
use super::compile::{Plan, Prepared};
use crate::change::binlog::diverged;
use crate::change::binlog::{
    EntryKind, Event, Events, Hash, Header, Position, Pragmas, Sink, Text, damaged,
    write_replica_position,
};
use crate::exec::binlog::{Applier, covering_position, seal};
use crate::exec::ddl::{self, internal};
use crate::exec::pragma::Options;
use crate::exec::write::{self, Failure, Recovery};
use crate::exec::{Context, DeferredViolations, OpenDatabase, WriteState};
use crate::sql::ast::{Statement, TransactionKind};
use crate::value::TextEncoding;
use crate::{Error, ErrorCode, Result, Value, planted, sql};

/// How many compiled statements are kept for when their text comes again.
const KEPT_STATEMENTS: usize = 64;

pub(in crate::api) const NO_SNAPSHOT: &str = "only a snapshot can resynchronise a replica";

/// Dropping it rolls back an unfinished entry, and gives the connection its own settings back.
pub(in crate::api) struct Replay<'s> {
    session: &'s mut Session,
    own_options: Options,
    own_write_state: WriteState,
    /// No TEMP object may hide a table from a logged statement, or be set off by one.
    own_databases: Vec<OpenDatabase>,
    /// Whether the next entry must be a snapshot, which replaces the replica whatever its position.
    starts_over: bool,
    state: State,
    has_warned: bool,
    time_ms: i64,
    applier: Applier,
    statements: BTreeMap<String, Box<Prepared>>,
}

#[derive(Clone, Copy)]
enum State {
    BetweenEntries,
    Applying(Header),
    /// The replica, which is at that position, has this entry already.
    PassingOver(Header, Position),
}

impl<'s> Replay<'s> {
    pub fn new(session: &'s mut Session) -> Self {
        session.interrupt.store(false, Ordering::Relaxed);
        // This also suspends change capture: the source's records arrive as rows.
        let own_write_state = std::mem::take(&mut session.write);
        session.write.is_replaying = true;
        let own_databases = std::mem::take(&mut session.others);
        session.list_databases();
        Self {
            own_databases,
            own_options: session.options,
            own_write_state,
            session,
            starts_over: false,
            state: State::BetweenEntries,
            has_warned: false,
            time_ms: 0,
            applier: Applier::default(),
            statements: BTreeMap::new(),
        }
    }

    pub fn starting_over(session: &'s mut Session) -> Self {
        let mut replay = Self::new(session);
        replay.starts_over = true;
        replay
    }

    /// Whether the snapshot that it was to start over with has come.
    pub fn has_started_over(&self) -> bool {
        !self.starts_over
    }

    /// Makes sure that no crash can take back the entries that have been applied.
    pub fn make_durable(&mut self) -> Result<()> {
        self.session.read(|context| context.pager.make_snapshot_durable())
    }

    fn apply(&mut self, kind: EntryKind, event: Event<'_>) -> Result<()> {
        use EntryKind::{Check, Snapshot, Transaction};
        let now_ms = Cell::new(Some(self.time_ms));
        let context = &mut self.session.context(&[], &now_ms);
        context.check_interrupt()?;
        match (kind, event) {
            (Transaction | Snapshot, Event::Header { field, value }) => {
                context.pager.set_header_field(field, value)?;
            }
            (Transaction | Check, Event::Digests(source)) => {
                seal::compare_replica(context, &source)?
            }
            (Snapshot, Event::Encoding(source)) => internal::make_empty_replica(context, source)?,
            (Snapshot, Event::Permissions(source)) => context.pager.restrict_to(source),
            (Transaction, Event::Statement { pragmas, time_ms }) => {
                self.time_ms = time_ms;
                self.adopt(pragmas);
            }
            (Transaction, Event::Text(text)) => self.run_again(&text)?,
            (Transaction, Event::Definition(sql)) => {
                self.run_again(&Text { sql, ..Text::default() })?;
            }
            (Transaction, Event::Table(name)) => self.applier.choose_table(name),
            (Transaction, Event::Row { key, image }) => {
                self.applier.change_row(context, &key, &image)?;
            }
            (Snapshot, Event::Object { entry, tree }) => {
                self.applier.add_object(context, &entry, tree)?;
            }
            (Snapshot, Event::Record { rowid, bytes }) => {
                self.applier.add_record(context, rowid, bytes)?;
            }
            _ => return Err(damaged("an event is in the wrong kind of entry")),
        }
        Ok(())
    }

    /// A replica that reverses unordered scans does so relative to its source, so that it always
    /// shows up a statement that depends on their order.
    fn adopt(&mut self, pragmas: Pragmas) {
        let Session { write, options, .. } = &mut *self.session;
        write.settings.foreign_keys = pragmas.foreign_keys;
        write.settings.defer_foreign_keys = pragmas.defer_foreign_keys;
        write.settings.recursive_triggers = pragmas.recursive_triggers;
        options.writable_schema = pragmas.writable_schema;
        options.query.case_sensitive_like = pragmas.case_sensitive_like;
        options.query.reverse_unordered_selects =
            pragmas.reverse_unordered_selects != self.own_options.query.reverse_unordered_selects;
    }

    fn run_again(&mut self, text: &Text<'_>) -> Result<()> {
        let outcome = self.compile(text.sql).map_err(Failure::from).and_then(|prepared| {
            let outcome = self.run(&prepared, text);
            self.statements.insert(text.sql.to_owned(), prepared);
            outcome
        });
        let sql = text.sql.trim();
        if text.warned && !std::mem::replace(&mut self.has_warned, true) {
            log::warn!(
                "the replica has run an unsafe statement, and may differ from its source: \
                 .replicate --verify tells, and --resync mends it"
            );
        }
        match outcome {
            Ok(()) if text.failed => {
                Err(diverged(format!("this failed only on the source: {sql}")))
            }
            Ok(()) => Ok(()),
            Err(Failure { recovery: Recovery::KeepRows, .. }) if text.failed => Ok(()),
            Err(Failure { error, .. }) => Err(match error.code() {
                ErrorCode::Error | ErrorCode::Constraint | ErrorCode::Mismatch => {
                    diverged(format!("{error}, in: {sql}"))
                }
                _ => error,
            }),
        }
    }

    fn compile(&mut self, text: &str) -> Result<Box<Prepared>> {
        if let Some(mut prepared) = self.statements.remove(text) {
            return self.session.refresh(&mut prepared).map(|()| prepared);
        }
        if self.statements.len() >= KEPT_STATEMENTS {
            self.statements.clear();
        }
        self.session.prepare(text, Some(sql::parse(text)?))
    }

    fn run(&mut self, prepared: &Prepared, text: &Text<'_>) -> Result<(), Failure> {
        self.session.acquire_all(prepared.compiled.usage)?;
        let parameters: Vec<Value> = text.parameters.iter().copied().map(Value::from).collect();
        let now_ms = Cell::new(Some(self.time_ms));
        let context = &mut self.session.context(&parameters, &now_ms);
        context.counters.last_insert_rowid = text.last_insert_rowid;
        context.write.logged_rowids = text.random_rowids.iter().copied().collect();
        let outcome = match &prepared.compiled.plan {
            Plan::Write(plan) => {
                write::run(&plan.0, &mut write::Workspace::default(), context).map(drop)
            }
            Plan::Ddl(change) => apply_without_cascades(change, context),
            Plan::Rows(_) => Err(Error::sql("there is nothing to do").into()),
            _ => Err(damaged("a logged statement is no write").into()),
        };
        context.write.deferred = DeferredViolations::default();
        outcome
    }

    fn begin_transaction(&mut self) -> Result<()> {
        self.session.control(&Statement::Begin(TransactionKind::Immediate))
    }
}

/// What DROP TABLE set off has been logged as rows.
fn apply_without_cascades(change: &ddl::Change, context: &mut Context<'_>) -> Result<(), Failure> {
    let foreign_keys = std::mem::take(&mut context.write.settings.foreign_keys);
    let outcome = change.apply(context, false);
    context.write.settings.foreign_keys = foreign_keys;
    outcome
}

impl Sink for Replay<'_> {
    fn begin(&mut self, header: &Header) -> Result<()> {
        if self.session.shared.store.is_read_only() {
            return Err(ErrorCode::ReadOnly.into());
        }
        let starts_over = std::mem::take(&mut self.starts_over);
        if starts_over && header.kind != EntryKind::Snapshot {
            return Err(Error::new(ErrorCode::Misuse, NO_SNAPSHOT));
        }
        self.begin_transaction()?;
        self.state = State::Applying(*header);
        let now_ms = Cell::new(None);
        let context = &mut self.session.context(&[], &now_ms);
        if let Some(position) = covering_position(context, header, starts_over)? {
            self.session.roll_back();
            self.state = State::PassingOver(*header, position);
        } else if header.kind == EntryKind::Snapshot {
            internal::make_empty_replica(context, TextEncoding::Utf8)?;
        }
        Ok(())
    }

    fn part(&mut self, events: &[u8], _: &Hash) -> Result<()> {
        let State::Applying(header) = self.state else { return Ok(()) };
        Events(events).try_for_each(|event| self.apply(header.kind, event?))
    }

    fn end(&mut self, hash: &Hash) -> Result<()> {
        match self.state {
            State::PassingOver(header, position) if header.number() == position.number => {
                position.require_hash(&header.outcome(*hash).hash)?;
            }
            State::PassingOver(..) | State::BetweenEntries => {}
            State::Applying(header) => {
                if planted!(TransactionAppliedTwice) && header.kind == EntryKind::Transaction {
                    self.session.control(&Statement::Commit)?;
                    self.begin_transaction()?;
                }
                let OpenDatabase { pager, schema, .. } = &mut self.session.main;
                write_replica_position(pager, schema, &header.outcome(*hash))?;
                self.session.control(&Statement::Commit)?;
            }
        }
        self.applier.end_entry();
        self.state = State::BetweenEntries;
        Ok(())
    }
}

impl Drop for Replay<'_> {
    fn drop(&mut self) {
        if matches!(self.state, State::Applying(_)) && !self.session.is_autocommit() {
            self.session.roll_back();
        }
        self.session.others = std::mem::take(&mut self.own_databases);
        self.session.list_databases();
        self.session.options = self.own_options;
        self.session.write = std::mem::take(&mut self.own_write_state);
    }
}
