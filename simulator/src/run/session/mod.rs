//! The life of one connection: it does its jobs, and records each operation.

mod recorder;
mod transaction;

use std::collections::BTreeMap;
use std::time::Duration;

use super::stage::{Stage, Work};
use crate::case::{Action, ConnectionId, Slot};
use crate::content::{self, Ask, Audit, Content};
use crate::feature::Feature;
use crate::history::{ConnectionState, Inspection, Occasion, Operation, Origin, Outcome, Sql};
use crate::sql::{Capture, Dialect, Kind, Pragma, Rewrite, quote_name, rewrites};
use crate::target::{Connection, Statement, drain, read_on, rows_of};
use crate::value::{ErrorClass, Row, Rows, SqlError, Value};
use crate::world::{self, Host, World};
use recorder::Recorder;

/// About as long as a small commit takes.
const RETRY_PAUSE: Duration = Duration::from_micros(400);

/// Opens the connection for its first job, and serves until it is closed or the process dies.
pub(super) fn serve(stage: &Stage, conn: ConnectionId) {
    let mut recorder = Recorder { stage, conn, state: ConnectionState::default() };
    let closing = Work::Act(Action::Close);
    let Some(first) = recorder.next_job().filter(|work| *work != closing) else {
        return recorder.end_job();
    };
    let Some(link) = recorder.connect() else { return recorder.end_job() };
    let start = {
        let connection = link.connection.as_ref();
        let mut session =
            Session { recorder: &mut recorder, connection, slots: BTreeMap::new(), log: None };
        let mut work = Some(first);
        while let Some(job) = work.filter(|work| *work != closing) {
            session.perform(job);
            session.look_after_kill();
            session.recorder.end_job();
            work = session.recorder.next_job();
        }
        session.recorder.start()
    };
    drop(link);
    recorder.finish(
        start,
        Origin::Workload,
        Operation::Close,
        Outcome::Done(Rows::default()),
        None,
    );
    recorder.end_job();
}

fn is_dead() -> bool {
    world::with(|world| world.death.is_some())
}

/// Runs a statement to its end. A busy error finds it stepped again, up to `retries` times.
fn finish(statement: &mut dyn Statement, params: &[Value], retries: u8) -> Result<Rows, SqlError> {
    let is_busy = |result: &Result<_, SqlError>| {
        result.as_ref().is_err_and(|it| it.class == ErrorClass::Busy)
    };
    let mut result = drain(statement, params);
    for _ in 0..retries {
        if is_busy(&result) {
            // A try that met a lock has committed nothing, whatever it did to the journal.
            world::with(|world| world.current().effects.logged_at = None);
            Host::CURRENT.sleep(RETRY_PAUSE);
            result = read_on(statement);
        }
    }
    result.inspect_err(|_| give_up(statement))
}

/// After a busy error a statement stays active, waiting to be stepped again.
fn give_up(statement: &mut dyn Statement) {
    // The error that counts has been given.
    let _ = statement.restart(&[]);
}

struct Session<'a, 'stage> {
    recorder: &'a mut Recorder<'stage>,
    connection: &'a dyn Connection,
    slots: BTreeMap<Slot, Prepared<'a>>,
    /// The change log that the connection was last told to write.
    log: Option<String>,
}

struct Prepared<'a> {
    sql: Sql,
    /// None for a pragma, which may act as it is compiled, and so is compiled when it is fetched.
    statement: Option<Box<dyn Statement + 'a>>,
    half_read: bool,
}

impl Session<'_, '_> {
    fn perform(&mut self, work: Work) {
        match work {
            Work::Act(Action::Sql { sql, params }) => {
                if self.recorder.job(|job| job.cross_check) && self.is_undisturbed() {
                    self.run_rewrites(&sql, &params);
                }
                self.run(Sql { params, ..Sql::new(&sql, &[]) }, None);
            }
            Work::Act(Action::Audit) => {
                let state = self.recorder.state;
                if self.is_undisturbed() && !state.in_transaction && !state.has_open_query {
                    world::with(|world| world.current().shielded = true);
                    self.audit(Audit::take);
                }
            }
            Work::Act(Action::Prepare { slot, sql }) => self.prepare(slot, sql),
            Work::Act(Action::Fetch { slot, rows, params }) => self.fetch(slot, rows, &params),
            Work::Act(Action::Reset { slot }) => self.reset(slot),
            Work::Act(Action::Replicate) => self.replicate(),
            Work::Act(Action::Transaction { name, params }) => self.transaction(&name, &params),
            Work::Act(Action::Invariants) => self.read_invariants(),
            Work::Act(_) => unreachable!("the run keeps other events to itself"),
            Work::WindDown => self.wind_down(),
            Work::Audit => {
                self.audit(Audit::take_with_indexes);
                if self.recorder.stage.observer.is_some() {
                    self.probe(Origin::Probe, |ask| ask("PRAGMA query_only = OFF").map(drop));
                }
                self.probe(Origin::LivenessProbe, |ask| ask("PRAGMA user_version = -1").map(drop));
            }
        }
    }

    /// Does one operation and records it. `look` sees the outcome first.
    fn record<T>(
        &mut self,
        origin: Origin,
        operation: Operation,
        body: impl FnOnce(&mut Self) -> Outcome,
        look: impl FnOnce(&Outcome) -> T,
    ) -> T {
        let start = self.recorder.start();
        let outcome = if start.is_some() { body(self) } else { Outcome::Interrupted };
        let after = self.state_after(&operation, &outcome);
        let seen = look(&outcome);
        self.recorder.finish(start, origin, operation, outcome, Some(after));
        seen
    }

    fn state_after(&self, operation: &Operation, outcome: &Outcome) -> ConnectionState {
        let in_transaction = !self.connection.is_autocommit();
        let has_open_query = self.slots.values().any(|prepared| prepared.half_read);
        let holds_snapshot = self.connection.holds_snapshot().unwrap_or_else(|| {
            let ran = matches!(operation, Operation::Execute(sql) if !sql.kind.is_control());
            let took_one = ran && !matches!(outcome, Outcome::Rejected(_));
            has_open_query || in_transaction && (self.recorder.state.holds_snapshot || took_one)
        });
        let (changes, last_insert_rowid) =
            (self.connection.changes(), self.connection.last_insert_rowid());
        ConnectionState {
            in_transaction,
            holds_snapshot,
            has_open_query,
            changes,
            last_insert_rowid,
        }
    }

    /// Runs a statement to its end: the one that is prepared in `slot`, or a fresh one.
    fn execute<T>(
        &mut self,
        origin: Origin,
        sql: Sql,
        slot: Option<Slot>,
        look: impl FnOnce(&Outcome) -> T,
    ) -> T {
        let may_retry = origin == Origin::Workload
            && self.recorder.stage.capabilities.offers.contains(&Feature::Retry);
        let retries = if may_retry { self.recorder.job(|job| job.retries) } else { 0 };
        let body = |session: &mut Self| {
            let held = slot.and_then(|slot| session.slots.get_mut(&slot)?.statement.as_mut());
            let result = match held {
                Some(statement) => finish(statement.as_mut(), &sql.params, retries),
                None => match session.connection.prepare(&sql.text) {
                    Ok(mut statement) => finish(statement.as_mut(), &sql.params, retries),
                    Err(error) => return Outcome::Rejected(error),
                },
            };
            result.map_or_else(Outcome::Failed, Outcome::Done)
        };
        self.record(origin, Operation::Execute(sql.clone()), body, look)
    }

    /// Runs one of the workload's statements, then the probes that it calls for.
    fn run(&mut self, sql: Sql, slot: Option<Slot>) {
        let (kind, text) = (sql.kind, sql.text.clone());
        // If SQLite can't replace its LIKE, beside an open query or for want of memory, it alters the
        // one that the whole process shares. Every later run would then depend on this one.
        if sql.pragma().is_some_and(|it| it.name == "case_sensitive_like") {
            self.reset_all();
            world::with(|world| world.current().shielded = true);
        }
        let error = self.execute(Origin::Workload, sql, slot, |outcome| match outcome {
            Outcome::Rejected(error) | Outcome::Failed(error) => Some(error.class),
            _ => None,
        });
        if self.recorder.stage.replicates && kind != Kind::Physical {
            self.recorder.stage.pipe.note_warnings(self.connection);
        }
        if error.is_none() {
            world::with(World::note_success);
        }
        if kind == Kind::Pragma
            && error.is_none()
            && self.recorder.stage.capabilities.change_capture
        {
            match Pragma::parse(&text).and_then(|pragma| pragma.capture()) {
                Some(Capture::On { log, .. }) => self.log = Some(log),
                Some(Capture::Off) => self.log = None,
                _ => {}
            }
        }
        let effects = world::with(|world| world.current().effects);
        if error.is_some() && effects.faulted && effects.logged_at.is_some() && kind.can_commit() {
            // Whether this commit happened is open. Looking at once keeps the candidates few.
            let dialect = self.recorder.stage.capabilities.dialect;
            self.probe(Origin::Probe, |ask| Content::read(ask, dialect).map(drop));
        } else if matches!(kind, Kind::Write | Kind::Define)
            && matches!(error, None | Some(ErrorClass::Constraint))
        {
            self.probe_log();
        }
    }

    /// Runs the harness's own statements, shielded from faults. They are recorded and checked as any others.
    fn probe(&mut self, origin: Origin, body: impl FnOnce(Ask) -> Result<(), SqlError>) {
        world::with(|world| world.current().shielded = true);
        // An error ends the probe. It is in the history, where the checks will judge it.
        let _ = body(&mut |sql| {
            self.execute(origin, Sql::new(sql, &[]), None, |outcome| match outcome {
                Outcome::Done(result) => Ok(result.rows.clone()),
                _ => Err(SqlError::new(ErrorClass::Other, "the probe failed")),
            })
        });
    }

    /// Each commit that stays in doubt doubles the candidates. The look comes after a step, so that
    /// it is the workload that meets what the victim has left.
    fn look_after_kill(&mut self) {
        let (stage, state) = (self.recorder.stage, self.recorder.state);
        if !state.in_transaction && !state.has_open_query && stage.is_in_doubt.take() {
            self.probe(Origin::Probe, |ask| {
                let content = Content::read(ask, stage.capabilities.dialect);
                content.map(drop).inspect_err(|_| stage.is_in_doubt.set(true))
            });
        }
    }

    /// Reads the log backwards until it has seen all the records of this step.
    fn probe_log(&mut self) {
        let Some(log) = self.log.as_deref().map(quote_name) else { return };
        let now = Value::Integer(world::with(|world| world.current().clock));
        let mut limit = 2 * self.recorder.state.changes as usize + 2;
        self.probe(Origin::LogProbe, |ask| {
            loop {
                let rows: Vec<Row> =
                    ask(&format!("SELECT * FROM {log} ORDER BY _rowid_ DESC LIMIT {limit}"))?;
                if rows.get(limit - 1).is_none_or(|oldest| oldest.get(1) != Some(&now)) {
                    return Ok(());
                }
                limit *= 8;
            }
        });
    }

    fn prepare(&mut self, slot: Slot, text: String) {
        self.reset(slot);
        self.slots.remove(&slot);
        let sql = Sql::new(&text, &[]);
        if matches!(sql.kind, Kind::Pragma | Kind::Physical) {
            self.slots.insert(slot, Prepared { sql, statement: None, half_read: false });
            return;
        }
        let body = |session: &mut Self| match session.connection.prepare(&text) {
            Ok(statement) => {
                let (sql, statement) = (sql.clone(), Some(statement));
                session.slots.insert(slot, Prepared { sql, statement, half_read: false });
                Outcome::Done(Rows::default())
            }
            Err(error) => Outcome::Rejected(error),
        };
        self.record(Origin::Workload, Operation::Prepare(sql.clone()), body, |_| ());
    }

    fn fetch(&mut self, slot: Slot, wanted: u32, params: &[Value]) {
        let Some(prepared) = self.slots.get(&slot).filter(|_| wanted > 0) else { return };
        let sql = Sql { params: params.to_vec(), ..prepared.sql.clone() };
        if sql.kind != Kind::Query {
            return self.run(sql, Some(slot));
        }
        let operation = if prepared.half_read {
            Operation::Continue(slot)
        } else {
            Operation::Start(slot, sql)
        };
        let body = |session: &mut Self| {
            session.slots.get_mut(&slot).map_or(Outcome::Interrupted, |it| it.read(wanted, params))
        };
        self.record(Origin::Workload, operation, body, |_| ());
    }

    fn reset(&mut self, slot: Slot) {
        if self.slots.get(&slot).is_some_and(|prepared| prepared.half_read) {
            let body = |session: &mut Self| {
                session.slots.get_mut(&slot).map_or(Outcome::Interrupted, Prepared::abandon)
            };
            self.record(Origin::Workload, Operation::Reset(slot), body, |_| ());
        }
    }

    /// It is recorded as a statement about files, so that its errors need a fault behind them.
    fn replicate(&mut self) {
        let (stage, conn) = (self.recorder.stage, self.recorder.conn);
        if stage.replicates {
            let sql = Sql { kind: Kind::Physical, ..Sql::new(".replicate", &[]) };
            let done = |()| Outcome::Done(Rows::default());
            let body = |_: &mut Self| stage.ship(conn).map_or_else(Outcome::Failed, done);
            let is_done = |it: &Outcome| matches!(it, Outcome::Done(_));
            if self.record(Origin::Shipment, Operation::Execute(sql), body, is_done) {
                world::with(World::note_success);
            }
        }
    }

    fn reset_all(&mut self) {
        for slot in self.slots.keys().copied().collect::<Vec<_>>() {
            self.reset(slot);
        }
    }

    fn wind_down(&mut self) {
        self.reset_all();
        let in_transaction = self.recorder.state.in_transaction;
        let dialect = self.recorder.stage.capabilities.dialect;
        self.probe(Origin::Probe, |ask| {
            if in_transaction {
                ask("ROLLBACK")?;
            }
            let schema = content::read_schema(ask, dialect)?;
            let mut tables = content::objects(&schema).filter(content::Object::is_compared_table);
            tables.try_for_each(|table| {
                ask(&format!("PRAGMA table_info({})", quote_name(table.name))).map(drop)
            })
        });
    }

    fn audit(&mut self, take: fn(Ask, Dialect) -> Audit) {
        let dialect = self.recorder.stage.capabilities.dialect;
        let by_target = Some(take(&mut |sql| rows_of(self.connection, sql), dialect));
        let (at, step) = (world::with(World::stamp), self.recorder.job(|job| job.step));
        let inspection =
            Inspection { occasion: Occasion::Live, step, at, by_target, by_sqlite: None };
        self.recorder.stage.note_inspection(inspection);
    }

    /// Whether nothing else can change the database, or end the process, before this step is done.
    fn is_undisturbed(&self) -> bool {
        self.recorder.stage.has_one_connection() && self.recorder.job(|job| job.timing.is_none())
    }

    /// They come before the statement, which may change what they read.
    fn run_rewrites(&mut self, sql: &str, params: &[Value]) {
        world::with(|world| world.current().shielded = true);
        for (rewrite, text) in rewrites(sql) {
            self.connection.set_optimising(matches!(rewrite, Rewrite::Rest | Rewrite::Whole));
            self.execute(Origin::Rewrite(rewrite), Sql::new(&text, params), None, |_| ());
        }
        self.connection.set_optimising(true);
        world::with(|world| world.current().shielded = false);
    }
}

impl Prepared<'_> {
    fn read(&mut self, wanted: u32, params: &[Value]) -> Outcome {
        let statement = self.statement.as_mut().expect("a query is compiled as it is prepared");
        let started = if self.half_read { Ok(()) } else { statement.restart(params) };
        let next = std::iter::from_fn(|| statement.step().transpose());
        let rows: Result<Vec<Row>, _> = started.and_then(|()| next.take(wanted as usize).collect());
        self.half_read = rows.as_ref().is_ok_and(|rows| rows.len() == wanted as usize);
        match rows.map(|rows| Rows { columns: statement.column_names(), rows }) {
            Ok(rows) if self.half_read => Outcome::Paused(rows),
            Ok(rows) => Outcome::Done(rows),
            Err(error) => {
                give_up(statement.as_mut());
                Outcome::Failed(error)
            }
        }
    }

    fn abandon(&mut self) -> Outcome {
        self.half_read = false;
        let reset = self.statement.as_mut().map_or(Ok(()), |statement| statement.restart(&[]));
        reset.map_or_else(Outcome::Failed, |()| Outcome::Done(Rows::default()))
    }
}
