//! Arranges a history for replay: each record with its connection's settings, grouped into transactions.
//!
//! A *transaction* here is a stretch of one connection's records that must fit one version. It
//! begins where the connection takes a snapshot, and ends where it lets go of it or commits. An open
//! query keeps the snapshot, so the stretch may span several SQL transactions. Statements that come
//! before the snapshot, such as BEGIN or one that doesn't compile, each stand alone.

mod lane;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::cdc::Log;
use super::excuse::{self, is_from_the_world};
use super::replica::mirror;
use crate::case::{ConnectionId, Synchronous};
use crate::history::{History, Operation, Outcome, Record, Sql};
use crate::sql::{Capture, CaptureMode, Kind, Pragma, turso_log};
use crate::target::Capabilities;
use crate::value::ErrorClass;
use crate::world::Moment;
use lane::Lane;

/// Pragmas that belong to a connection and change what its statements do, with their defaults.
pub(super) const FLAGS: [(&str, &str); 7] = [
    ("case_sensitive_like", "0"),
    ("foreign_keys", "0"),
    ("ignore_check_constraints", "0"),
    ("legacy_alter_table", "0"),
    ("query_only", "0"),
    ("recursive_triggers", "0"),
    ("reverse_unordered_selects", "0"),
];

/// An index into [`Script::lines`].
pub(super) type LineId = usize;

pub(super) struct Script<'a> {
    pub history: &'a History,
    pub capabilities: &'a Capabilities,
    /// One for each record.
    pub lines: Vec<Line<'a>>,
    pub transactions: Vec<Transaction>,
    /// The names of all change logs that were ever asked for, in lower case.
    pub logs: BTreeSet<String>,
}

pub(super) struct Line<'a> {
    pub record: &'a Record,
    pub part: Part,
    /// For a prepared query, also what later fetches got from it.
    pub observed: Cow<'a, Outcome>,
    /// The connection's settings as the operation began.
    pub session: Rc<Session>,
    /// A fault has hit the connection since it was last at rest.
    pub after_fault: bool,
    /// The answer may stem from a change that failed, and that SQLite has undone only in the file.
    pub is_misled: bool,
    pub may_hold_write_lock: bool,
    /// No earlier than this, the connection took its snapshot.
    pub snapshot_since: Moment,
    /// No earlier than this, it last loaded the schema. None if that was within this transaction.
    pub schema_since: Option<Moment>,
    /// When the connection's next operation ended, or its process died.
    pub next_at: Moment,
}

/// What the replay does with a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    /// Runs it on the reference, and compares.
    Compared,
    /// Only follows it, if it ended the transaction.
    Aside,
    /// Rolls back and begins anew, as the target did without saying so.
    StartsOver,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Session {
    /// The values of [`FLAGS`].
    pub flags: [String; FLAGS.len()],
    pub synchronous: Synchronous,
    pub log: Option<String>,
    pub capture_mode: CaptureMode,
}

impl Session {
    pub fn capture(&self) -> Option<Log<'_>> {
        self.log.as_deref().map(|name| Log { name, mode: self.capture_mode })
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

impl<'a> Script<'a> {
    pub fn of(history: &'a History, capabilities: &'a Capabilities) -> Self {
        let mut script = Self {
            history,
            capabilities,
            lines: Vec::new(),
            transactions: Vec::new(),
            logs: BTreeSet::new(),
        };
        let first_session = script.first_session();
        let mut lanes: BTreeMap<ConnectionId, Lane> = BTreeMap::new();
        for record in &history.records {
            if matches!(record.operation, Operation::Connect) {
                let ended =
                    lanes.insert(record.conn, Lane::new(first_session.clone(), record.start));
                script.transactions.extend(ended.and_then(|lane| lane.open));
            }
            script.add(
                lanes.get_mut(&record.conn).expect("a connection's first record opens it"),
                record,
            );
        }
        script.transactions.extend(lanes.into_values().filter_map(|lane| lane.open));
        // A transaction that begins with its own connection's commit comes after that commit.
        script
            .transactions
            .sort_by_key(|transaction| (transaction.at, transaction.view == View::Newest));
        script
    }

    pub fn is_log(&self, name: &str) -> bool {
        self.logs.contains(&name.to_ascii_lowercase())
    }

    fn first_session(&mut self) -> Rc<Session> {
        let flags = FLAGS.map(|(_, default)| default.to_owned());
        let mut session = Rc::new(Session {
            flags,
            synchronous: Synchronous::Full,
            log: None,
            capture_mode: CaptureMode::default(),
        });
        for pragma in self.history.settings.statements().iter().filter_map(|sql| Pragma::parse(sql))
        {
            self.apply(&mut session, &pragma, false);
        }
        session
    }

    /// Notes what a pragma that succeeded does to its connection. Returns whether it is one of [`FLAGS`] being set.
    fn apply(&mut self, session: &mut Rc<Session>, pragma: &Pragma, in_transaction: bool) -> bool {
        let Some(value) = &pragma.value else { return false };
        let flag = FLAGS.iter().position(|(name, _)| *name == pragma.name);
        let capture = match turso_log::switch(pragma).filter(|_| self.capabilities.turso_capture) {
            Some(true) => {
                Some(Capture::On { mode: CaptureMode::RowidOnly, log: turso_log::LOG.to_owned() })
            }
            Some(false) => Some(Capture::Off),
            None => pragma.capture().filter(|_| self.capabilities.change_capture),
        };
        match (flag, capture) {
            (Some(_), _) if in_transaction && pragma.name == "foreign_keys" => {}
            (Some(flag), _) => Rc::make_mut(session).flags[flag] = value.clone(),
            (_, Some(Capture::Off)) => Rc::make_mut(session).log = None,
            (_, Some(Capture::On { mode, log })) => {
                self.logs.insert(log.to_ascii_lowercase());
                Rc::make_mut(session).log = Some(log);
                Rc::make_mut(session).capture_mode = mode;
            }
            _ if pragma.name == "synchronous" => {
                Rc::make_mut(session).synchronous =
                    Synchronous::parse(value).unwrap_or(Synchronous::Normal);
            }
            _ => {}
        }
        flag.is_some()
    }

    fn add(&mut self, lane: &mut Lane, record: &'a Record) {
        let id = self.lines.len();
        lane.begin(record);
        if let Some(previous) = lane.previous.replace(id) {
            self.lines[previous].next_at = record.end;
        }
        let session = lane.session.clone();
        let pragma = record
            .executed()
            .filter(|_| record.rows().is_some())
            .and_then(|sql| Pragma::parse(&sql.text));
        let sets_flag = pragma
            .is_some_and(|it| self.apply(&mut lane.session, &it, record.before.in_transaction));
        let has_sqlite_bugs = self.capabilities.shares_sqlite_bugs;
        let is_misled = has_sqlite_bugs
            && (lane.after_failed_change && excuse::may_stem_from_undone_schema(record)
                || lane.after_fault && excuse::may_read_undone_header(record));
        let excused = is_from_the_world(record, lane.after_fault, self.capabilities)
            || record.outcome == Outcome::Interrupted;
        let is_compared = match &record.operation {
            _ if excused || sets_flag || is_misled => false,
            // The rows of the replication log are judged by what they do to a replica.
            _ if record.sql().is_some_and(mirror::reads_log) => false,
            // VACUUM is refused beside an open query, and the reference has none.
            Operation::Execute(sql)
                if record.before.has_open_query
                    && record.error().is_some()
                    && sql.begins_with("VACUUM") =>
            {
                false
            }
            // An integrity check reports a failed read as damage.
            Operation::Execute(sql)
                if sql.kind == Kind::Pragma && record.faulted && sql.text.contains("_check") =>
            {
                false
            }
            Operation::Execute(sql) | Operation::Start(_, sql) => sql.kind != Kind::Physical,
            Operation::Prepare(_) => record.error().is_some(),
            _ => false,
        };
        let hides_rollback = has_sqlite_bugs
            && matches!(record.error_class(), Some(ErrorClass::Io | ErrorClass::Full))
            && record.after.in_transaction
            && record.executed().is_some_and(|sql| sql.begins_with("RELEASE"));
        let part = match (is_compared, hides_rollback) {
            (true, _) => Part::Compared,
            (false, true) => Part::StartsOver,
            (false, false) => Part::Aside,
        };
        let inspections = &self.history.inspections;
        let death = inspections.get(inspections.partition_point(|it| it.at <= record.end));
        self.lines.push(Line {
            record,
            part,
            observed: Cow::Borrowed(&record.outcome),
            session,
            after_fault: lane.after_fault,
            is_misled,
            may_hold_write_lock: lane.may_hold_write_lock,
            snapshot_since: lane.snapshot_since,
            schema_since: (!lane.schema_is_current).then_some(lane.schema_since),
            next_at: death.map_or(Moment(u64::MAX), |inspection| inspection.at),
        });
        self.follow_queries(lane, id, excused);
        self.group(lane, id, excused);
        lane.end(record);
    }

    /// Adds the rows of a later fetch to the line that started the query. Once the connection has
    /// changed something, SQLite leaves open what its half-read queries see.
    fn follow_queries(&mut self, lane: &mut Lane, id: LineId, excused: bool) {
        let record = self.lines[id].record;
        match &record.operation {
            _ if excused => lane.queries.clear(),
            Operation::Start(slot, _) => drop(lane.queries.insert(*slot, id)),
            Operation::Continue(slot) => {
                let Some(&start) = lane.queries.get(slot) else { return };
                let observed = self.lines[start].observed.to_mut();
                let Outcome::Paused(earlier) = observed else { return };
                let mut outcome = record.outcome.clone();
                if let Outcome::Done(later) | Outcome::Paused(later) = &mut outcome {
                    later.rows.splice(..0, std::mem::take(&mut earlier.rows));
                }
                *observed = outcome;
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

    fn group(&mut self, lane: &mut Lane, id: LineId, excused: bool) {
        let record = self.lines[id].record;
        let mut transaction = lane.open.take().unwrap_or_else(|| Transaction {
            preamble: lane.preamble.clone(),
            lines: Vec::new(),
            at: record.end,
            view: View::Since(record.start),
        });
        transaction.lines.push(id);
        let logged_at =
            record.logged_at.filter(|_| record.executed().is_some_and(|sql| sql.kind.can_commit()));
        match logged_at {
            Some(at) if excused && record.error_class() != Some(ErrorClass::Busy) => {
                self.transactions.push(Transaction {
                    at,
                    view: View::InDoubt,
                    ..transaction.clone()
                });
            }
            Some(at) if !excused && !record.after.in_transaction => {
                self.transactions.push(Transaction { at, view: View::Writer, ..transaction });
                transaction =
                    Transaction { preamble: Vec::new(), lines: Vec::new(), at, view: View::Newest };
            }
            _ => {}
        }
        let starts_over = self.lines[id].part == Part::StartsOver;
        if starts_over {
            lane.preamble = vec![id];
        } else if !record.after.in_transaction {
            lane.preamble.clear();
        } else if !record.after.holds_snapshot
            && self.lines[id].part == Part::Compared
            && record.rows().is_some()
            && record.executed().is_some_and(shapes_transaction)
        {
            lane.preamble.push(id);
        }
        // Inside an SQL transaction, a snapshot once taken is owed until the end, whatever the target says.
        let is_owed = record.after.in_transaction
            && record.before.in_transaction
            && transaction.lines.len() > 1;
        if record.after.holds_snapshot || is_owed && !starts_over {
            lane.open = Some(transaction);
        } else if transaction.lines.iter().any(|&line| self.lines[line].part == Part::Compared) {
            self.transactions.push(transaction);
        }
    }
}

/// Whether a statement that touches no data has an effect that lasts as long as the transaction.
fn shapes_transaction(sql: &Sql) -> bool {
    sql.kind.is_control()
        || Pragma::parse(&sql.text).is_some_and(|it| it.name == "defer_foreign_keys")
}
