//! Arranges a history for the checks: each record with what is known of its connection, grouped
//! into transactions.
//!
//! A *transaction* here is a stretch of one connection's records that must fit one version. It
//! begins where the connection takes a snapshot, and ends where it lets go of it or commits. An open
//! query keeps the snapshot, so the stretch may span several SQL transactions. Statements that come
//! before the snapshot, such as BEGIN or one that doesn't compile, each stand alone.

mod lane;
mod role;
mod session;
mod views;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::case::{ConnectionId, JournalMode, Synchronous};
use crate::content::objects;
use crate::history::{History, Operation, Origin, Outcome, Record, Sql};
use crate::sql::{
    Kind, NOISE_COLUMN, Pragma, begins_with, makes_side_database, reads_clock, tokens,
};
use crate::target::Capabilities;
use crate::value::Value;
use crate::world::Moment;
use lane::Lane;
pub(super) use lane::may_write;
pub(super) use role::{Hindrance, Role};
pub(super) use session::{Log, Session};
use views::Views;

/// An index into [`Schedule::lines`].
pub(super) type LineId = usize;

pub(super) struct Schedule<'a> {
    pub history: &'a History,
    pub capabilities: &'a Capabilities,
    /// One for each record.
    pub lines: Vec<Line<'a>>,
    pub transactions: Vec<Transaction>,
    /// The names of all change logs that were ever asked for, in lower case.
    pub logs: BTreeSet<String>,
    /// Whether the run keeps what can't be predicted in a [`NOISE_COLUMN`].
    pub has_noise: bool,
    pub has_virtual_table: bool,
    /// Whether the run makes a TEMP object, or a database beside the main one.
    pub has_side: bool,
    /// Whether it has one connection and no faults.
    pub is_solo: bool,
    /// It is an application's, and its connections have TEMP objects of their own.
    pub has_temps: bool,
    /// The SQL of each schema change, and of each object that the run began with.
    pub definitions: Vec<&'a str>,
    pub views: Views<'a>,
}

pub(super) struct Line<'a> {
    pub record: &'a Record,
    /// Which part of the target its connection runs, and what that claims.
    pub part: usize,
    pub target: &'a Capabilities,
    pub role: Role,
    /// For a prepared query, also what later fetches got from it.
    pub observed: Cow<'a, Outcome>,
    /// The connection's settings as the operation began.
    pub session: Rc<Session>,
    /// A fault has hit the connection since it was last at rest.
    pub after_fault: bool,
    /// A schema change has failed since then.
    pub after_failed_change: bool,
    /// It is a RELEASE of SQLite's that has rolled back, and says that its transaction is open.
    pub hides_rollback: bool,
    /// Such a RELEASE came earlier in its transaction.
    pub after_failed_release: bool,
    /// A fault has ended the connection's last transaction, in which SQLite may have had virtual tables open.
    pub after_virtual_fault: bool,
    /// The connection's previous statement slept, and this one may have failed while it was compiled.
    pub compiles_after_wait: bool,
    /// After it, and until [`Self::next_at`].
    pub may_hold_write_lock: bool,
    /// No earlier than this, the connection took its snapshot.
    pub snapshot_since: Moment,
    /// No earlier than this, it last loaded the schema. None if that was within this transaction.
    pub schema_since: Option<Moment>,
    /// When the connection's next operation ended, or its process died.
    pub next_at: Moment,
}

impl Line<'_> {
    /// Whether it is one of the workload's statements, as a verdict counts them.
    pub fn is_statement(&self) -> bool {
        self.record.origin == Origin::Workload
            && matches!(self.record.operation, Operation::Execute(_) | Operation::Start(..))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Transaction {
    /// The statements that opened the SQL transaction, before it had a snapshot.
    pub preamble: Vec<LineId>,
    pub lines: Vec<LineId>,
    /// When it is judged. By then, every commit that it may have seen has begun.
    pub at: Moment,
    pub view: View,
    /// `defer_foreign_keys` was switched on before it, outside any transaction.
    pub defers_early: bool,
}

/// Which versions a transaction may have seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    /// Any that was current at some time since then.
    Since(Moment),
    /// The newest: it began as its own connection committed.
    Newest,
    /// The newest: it held the write lock, and its last statement wrote to the log.
    Writer,
    /// As a writer, but its last statement failed or was cut short, and may or may not have committed.
    InDoubt,
}

impl View {
    pub fn may_commit(self) -> bool {
        matches!(self, Self::Writer | Self::InDoubt)
    }
}

impl<'a> Schedule<'a> {
    pub fn of(history: &'a History, capabilities: &'a Capabilities) -> Self {
        let statements = history.records.iter().filter_map(Record::executed);
        let definitions = statements.filter(|it| it.kind == Kind::Define).map(|it| &*it.text);
        let stored = history.start().into_iter().flat_map(|it| objects(&it.content.schema));
        let definitions = Vec::from_iter(definitions.chain(stored.map(|it| it.sql)));
        let sides = Vec::from_iter(definitions.iter().filter(|it| makes_side_database(it)));
        let temporaries = history.start().map(|it| it.temporaries.len() + sides.len());
        let has_temps = temporaries > Some(0) && sides.iter().all(|it| begins_with(it, "CREATE"));
        let mut schedule = Self {
            history,
            capabilities,
            lines: Vec::new(),
            transactions: Vec::new(),
            logs: BTreeSet::new(),
            has_noise: definitions.iter().any(|it| it.contains(NOISE_COLUMN)),
            has_virtual_table: definitions
                .iter()
                .any(|it| tokens(it).take(2).any(|it| it.is("VIRTUAL"))),
            has_side: has_temps || !sides.is_empty(),
            has_temps,
            is_solo: history.faults.is_empty()
                && history.records.windows(2).all(|it| it[0].conn == it[1].conn),
            views: Views::among(&definitions),
            definitions,
        };
        let mut first_session = Rc::new(Session::new(history.settings.journal_mode));
        for pragma in history.settings.statements().iter().filter_map(|sql| Pragma::parse(sql)) {
            first_session.apply((&pragma, None), false, capabilities);
        }
        let mut lanes: BTreeMap<ConnectionId, Lane> = BTreeMap::new();
        for record in &history.records {
            if matches!(record.operation, Operation::Connect) {
                let ended =
                    lanes.insert(record.conn, Lane::new(first_session.clone(), record.start));
                schedule.transactions.extend(ended.and_then(|lane| lane.open));
            }
            let lane = lanes.get_mut(&record.conn).expect("a connection's first record opens it");
            schedule.add(lane, record);
        }
        schedule.transactions.extend(lanes.into_values().filter_map(|lane| lane.open));
        // A transaction that begins with its own connection's commit comes after that commit.
        schedule.transactions.sort_by_key(|it| (it.at, it.view == View::Newest));
        schedule
    }

    /// Whether the run's own SQL can lead to a true report of damage.
    pub fn may_do_damage(&self) -> bool {
        let mut pragmas = self.history.records.iter().filter_map(Record::pragma);
        self.has_virtual_table
            || self.history.settings.application.is_some()
            || pragmas.any(|it| it.name == "writable_schema")
    }

    fn part_of(&self, conn: ConnectionId) -> usize {
        let processes = &self.history.settings.processes;
        self.capabilities.part_of(processes.of(conn))
    }

    /// What runs in the connection's process.
    pub fn target_of(&self, conn: ConnectionId) -> &'a Capabilities {
        &self.capabilities.of_parts()[self.part_of(conn)]
    }

    /// When the record's process was next gone.
    fn death_after(&self, record: &Record) -> Moment {
        let History { inspections, kills, settings, .. } = self.history;
        let inspection = inspections.get(inspections.partition_point(|it| it.at <= record.end));
        let mut later = kills[kills.partition_point(|it| it.at <= record.end)..].iter();
        let kill = later.find(|it| it.process == settings.processes.of(record.conn));
        let ends = inspection.map(|it| it.at).into_iter().chain(kill.map(|it| it.at));
        ends.min().unwrap_or(Moment(u64::MAX))
    }

    pub fn is_log(&self, name: &str) -> bool {
        self.logs.contains(&name.to_ascii_lowercase())
    }

    /// The least safe settings that any connection had before `at`.
    pub fn laxest_before(&self, at: Moment) -> (JournalMode, Synchronous) {
        let sessions = self.lines.iter().filter(|it| it.record.start < at).map(|it| &it.session);
        let laxest =
            sessions.min_by_key(|it| (it.synchronous, it.journal_mode != JournalMode::Delete));
        let settings = &self.history.settings;
        laxest.map_or((settings.journal_mode, settings.synchronous), |it| {
            (it.journal_mode, it.synchronous)
        })
    }

    fn add(&mut self, lane: &mut Lane, record: &'a Record) {
        let (id, target) = (self.lines.len(), self.target_of(record.conn));
        lane.begin(record);
        if let Some(previous) = lane.previous.replace(id) {
            self.lines[previous].next_at = record.end;
        }
        let session = lane.session.clone();
        if let Some((pragma, answer)) = record.pragma().zip(record.rows()) {
            let answer = answer.rows.first().and_then(|row| row.first());
            lane.session.apply((&pragma, answer), record.before.in_transaction, target);
        }
        if id == 0 || !Rc::ptr_eq(&session, &lane.session) {
            self.logs.extend(lane.session.log.as_ref().map(|log| log.to_ascii_lowercase()));
        }
        let after_virtual_fault = lane.after_virtual_fault;
        let role =
            Role::of(record, lane.after_fault || after_virtual_fault, lane.after_corrupt_read);
        // The error stays, and the lock with it, until a statement has read the database.
        let keeps_error = self.has_virtual_table && target.shares_sqlite_bugs;
        lane.after_virtual_fault = match role {
            Role::Hindered(Hindrance::Fault) => {
                keeps_error && lane.after_fault && !record.after.in_transaction
            }
            _ => after_virtual_fault,
        };
        let hides_rollback = target.shares_sqlite_bugs
            && role == Role::Hindered(Hindrance::Fault)
            && record.after.in_transaction
            // Memory may run out before the statement has begun.
            && !(record.marks.allocation_failed && record.after.holds_snapshot)
            && record.executed().is_some_and(|sql| sql.begins_with("RELEASE"));
        self.lines.push(Line {
            record,
            part: self.part_of(record.conn),
            target,
            role,
            observed: Cow::Borrowed(&record.outcome),
            session,
            after_fault: lane.after_fault,
            after_failed_change: lane.after_failed_change,
            hides_rollback,
            after_failed_release: lane.after_failed_release,
            after_virtual_fault,
            compiles_after_wait: lane.after_wait && lane.may_fail_compiling(record),
            may_hold_write_lock: lane.may_hold_write_lock || lane.after_virtual_fault,
            snapshot_since: lane.snapshot_since,
            schema_since: (!lane.schema_is_current).then_some(lane.schema_since),
            next_at: self.death_after(record),
        });
        lane.after_failed_release |= hides_rollback;
        self.follow_queries(lane, id);
        self.group(lane, id);
        lane.end(record);
    }

    /// Whether a query does, or any view in a run where it names one.
    fn may_read_clock(&self, sql: &Sql) -> bool {
        let is_now = |it: &Value| it.as_str().is_some_and(|it| it.eq_ignore_ascii_case("now"));
        reads_clock(&sql.text, sql.params.iter().any(is_now))
            || self.views.may_lead_to(&sql.text, |view| reads_clock(view, false))
    }

    /// Adds the rows of a later fetch to the line that started the query. Once the connection has
    /// changed something, SQLite leaves open what its half-read queries see.
    fn follow_queries(&mut self, lane: &mut Lane, id: LineId) {
        let Line { record, role, .. } = self.lines[id];
        match &record.operation {
            // A statement that met a lock has changed nothing.
            Operation::Execute(_) if role == Role::Hindered(Hindrance::Rival) && !record.wrote => {}
            _ if matches!(role, Role::Hindered(_)) || record.outcome == Outcome::Interrupted => {
                lane.queries.clear();
            }
            // The time may differ from one fetch to the next.
            Operation::Start(slot, sql)
                if matches!(record.outcome, Outcome::Paused(_)) && !self.may_read_clock(sql) =>
            {
                lane.queries.insert(*slot, id);
            }
            Operation::Start(slot, _) => _ = lane.queries.remove(slot),
            Operation::Continue(slot) => {
                let Some(&start) = lane.queries.get(slot) else { return };
                let observed = self.lines[start].observed.to_mut();
                let Outcome::Paused(earlier) = observed else { return };
                let mut outcome = record.outcome.clone();
                if let Outcome::Done(later) | Outcome::Paused(later) = &mut outcome {
                    later.rows.splice(..0, std::mem::take(&mut earlier.rows));
                }
                *observed = outcome;
                self.lines[id].role = Role::Joined;
            }
            Operation::Execute(sql) => {
                let changes = matches!(sql.kind, Kind::Write | Kind::Define | Kind::Rollback);
                if changes || sql.kind == Kind::Pragma && sql.text.contains(['=', '\'']) {
                    lane.queries.clear();
                }
            }
            _ => {}
        }
    }

    fn group(&mut self, lane: &mut Lane, id: LineId) {
        let Line { record, role, hides_rollback, .. } = self.lines[id];
        let is_cut_short =
            matches!(role, Role::Hindered(_)) || record.outcome == Outcome::Interrupted;
        let mut transaction = lane.open.take().unwrap_or_else(|| Transaction {
            preamble: lane.preamble.clone(),
            lines: Vec::new(),
            at: record.end,
            view: View::Since(record.start),
            defers_early: lane.defers_early,
        });
        transaction.lines.push(id);
        // Its first statements may touch only its TEMP database, and leave the snapshot to a later one.
        if self.has_temps && transaction.view != View::Newest {
            transaction.at = record.end;
        }
        let logged_at =
            record.logged_at.filter(|_| record.executed().is_some_and(|sql| sql.kind.can_commit()));
        match logged_at {
            Some(at) if is_cut_short && role != Role::Hindered(Hindrance::Rival) => {
                self.transactions.push(Transaction {
                    at,
                    view: View::InDoubt,
                    ..transaction.clone()
                });
            }
            Some(at) if !is_cut_short && !record.after.in_transaction => {
                self.transactions.push(Transaction { at, view: View::Writer, ..transaction });
                let (preamble, lines) = (Vec::new(), Vec::new());
                transaction =
                    Transaction { preamble, lines, at, view: View::Newest, defers_early: false };
            }
            _ => {}
        }
        if hides_rollback {
            lane.preamble = vec![id];
        } else if !record.after.in_transaction {
            lane.preamble.clear();
        } else if !record.after.holds_snapshot
            && role == Role::Replayed
            && record.rows().is_some()
            && record.executed().is_some_and(shapes_transaction)
        {
            lane.preamble.push(id);
        }
        // Inside an SQL transaction, a snapshot once taken is owed until the end, whatever the target says.
        let is_owed = record.after.in_transaction
            && record.before.in_transaction
            && transaction.lines.len() > 1;
        if record.after.holds_snapshot || is_owed && !hides_rollback {
            lane.open = Some(transaction);
        } else if transaction.lines.iter().any(|&line| self.lines[line].role == Role::Replayed) {
            self.transactions.push(transaction);
        }
    }
}

/// Whether a statement that touches no data has an effect that lasts as long as the transaction.
fn shapes_transaction(sql: &Sql) -> bool {
    sql.kind.is_control() || sql.pragma().is_some_and(|it| it.name == "defer_foreign_keys")
}
