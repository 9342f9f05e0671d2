//! A busy error needs a rival that held the lock at the last try, and comes only after the timeout.
//!
//! For a target that locks through the host, the host tells when it refused a lock. One that locks in
//! its own memory is held to what its connections were doing: only a writer keeps a writer out of a WAL.

use std::time::Duration;

use super::notes::Notes;
use super::schedule::{Hindrance, Line, Role, Schedule, may_write};
use super::violation::{Checked, Problem, Shown, Violation};
use crate::allowance::Allowance;
use crate::case::JournalMode;
use crate::history::{Operation, Origin, Outcome, Record};
use crate::promise::Check;
use crate::sql::Kind;
use crate::value::Value;
use crate::world::Moment;

pub(super) fn check(schedule: &Schedule, notes: &mut Notes) -> Option<Violation> {
    schedule.lines.iter().find_map(|line| {
        let held = match line.role {
            Role::Hindered(Hindrance::Rival) => {
                busy_error(schedule, line, notes.speak_of(Some(line.part)))
            }
            Role::Setting => checkpoint(schedule, line),
            _ => Ok(()),
        };
        Some(held.err()?.in_record(line.record))
    })
}

/// A checkpoint reports a rival in its first column.
fn checkpoint(schedule: &Schedule, line: &Line) -> Checked {
    let is_checkpoint = line.record.pragma().is_some_and(|it| it.name == "wal_checkpoint");
    let answer = line.record.rows().map_or(&[][..], |it| &it.rows);
    let is_busy =
        is_checkpoint && answer.first().and_then(|row| row.first()) == Some(&Value::Integer(1));
    // It goes on with what it can do, so the lock may have been refused before a later wait.
    if is_busy && !met_lock(schedule, line, line.record.start) {
        let violation = Violation::new(Check::Error, Problem::BusyWithoutRival);
        return Err(violation.showing(Shown::SUCCESS, Shown::Ordered(answer.to_vec())).into());
    }
    Ok(())
}

fn busy_error(schedule: &Schedule, line: &Line, notes: &mut Notes) -> Checked {
    let record = line.record;
    let violation =
        |problem| Violation::of_error(Check::Error, problem, record.error().expect("a busy error"));
    let last_try = record.waits.slept_at.unwrap_or(record.start);
    if !met_lock(schedule, line, last_try) && !is_overtaken(schedule, line) {
        return Err(violation(Problem::BusyWithoutRival).into());
    }
    notes.allow_or(Allowance::BusyError, || violation(Problem::ShouldHaveSucceeded))?;

    let timeout_ms = match record.origin {
        Origin::Shipment => schedule.history.settings.busy_timeout_ms.into(),
        _ => line.session.busy_timeout_ms,
    };
    let (timeout, slept) = (Duration::from_millis(timeout_ms), record.waits.slept);
    if slept >= timeout
        || could_deadlock(record) && notes.allow(Allowance::BusyAtOnce)
        || slept.as_secs() >= timeout.as_secs() && notes.allow(Allowance::CoarseSleep)
    {
        return Ok(());
    }
    let [timeout, slept] =
        [timeout, slept].map(|it| Shown::line(format!("a wait of {} ms", it.as_millis())));
    let violation = violation(Problem::BusyBeforeTimeout).showing(timeout, slept);
    if line.compiles_after_wait {
        return notes.allow_or(Allowance::SkippedTimeout, || violation);
    }
    Err(violation.into())
}

/// Whether it asks for the write lock while it has a snapshot, which it may have taken to find its
/// schema out of date. Changing the journal mode does so too. A commit has the write lock already,
/// and waits for readers.
fn could_deadlock(record: &Record) -> bool {
    let is_commit = record.executed().is_some_and(|sql| sql.kind == Kind::Commit);
    (record.before.holds_snapshot || record.after.holds_snapshot) && !is_commit
        || sets_journal_mode(record)
}

fn sets_journal_mode(record: &Record) -> bool {
    matches!(record.operation, Operation::Connect)
        || record.pragma().is_some_and(|it| it.name == "journal_mode")
}

/// Whether it is about the files, and so may need any lock.
fn is_upkeep(record: &Record) -> bool {
    matches!(record.operation, Operation::Connect | Operation::Close)
        || record.sql().is_some_and(|sql| sql.kind == Kind::Physical && !sql.begins_with("EXPLAIN"))
}

fn is_write(record: &Record) -> bool {
    record.executed().is_some_and(may_write)
}

/// Whether another connection can have held a lock that it needed, at `last_try` or later.
fn met_lock(schedule: &Schedule, line: &Line, last_try: Moment) -> bool {
    let refused_at = line.record.waits.refused_at.filter(|&at| at >= last_try);
    // Where locks are also kept in memory, the host's last refusal may be of one that wasn't needed.
    refused_at.is_some_and(|at| has_rival(schedule, line, (at, at), true))
        || !line.target.locks_through_host
            && has_rival(schedule, line, (last_try, line.record.end), false)
}

/// Whether one can have held such a lock within this span, in which the host may have refused it.
fn has_rival(
    schedule: &Schedule,
    line: &Line,
    (from, to): (Moment, Moment),
    was_refused: bool,
) -> bool {
    let blocked = line.record;
    let readers_block = line.session.journal_mode != JournalMode::Wal || is_upkeep(blocked);
    let needs_write_lock = was_refused || readers_block || is_write(blocked);
    rivals(schedule, blocked, to).filter(|rival| rival.next_at > from).any(|rival| {
        let other = rival.record;
        // Even a reader takes file locks for a moment, and may have to recover the log first.
        let takes_lock =
            was_refused || readers_block || is_upkeep(other) || needs_write_lock && is_write(other);
        // An idle connection holds a shared lock on a file in WAL mode, and any in exclusive locking mode.
        let is_open = !matches!(other.operation, Operation::Close);
        let holds_lock = needs_write_lock && rival.may_hold_write_lock
            || readers_block && other.after.holds_snapshot
            || is_open
                && (rival.session.keeps_locks
                    || line.session.keeps_locks
                    || sets_journal_mode(blocked));
        other.end > from && takes_lock || holds_lock
    })
}

/// Whether another connection has moved the WAL past the snapshot from which it wants to write.
fn is_overtaken(schedule: &Schedule, line: &Line) -> bool {
    let blocked = line.record;
    let last_try = blocked.waits.slept_at.filter(|_| !blocked.before.holds_snapshot);
    let since = last_try.unwrap_or(line.snapshot_since);
    // A writer starts the log over in the index first, and may be killed before it writes.
    let is_cut_short = |other: &Record| other.outcome == Outcome::Interrupted && is_write(other);
    let moves_log = |other: &Record| {
        other.logged_at.is_some() || other.faulted || is_upkeep(other) || is_cut_short(other)
    };
    (is_write(blocked) || is_upkeep(blocked))
        && rivals(schedule, blocked, blocked.end)
            .any(|it| it.record.end > since && moves_log(it.record))
}

/// What other connections began by that moment.
fn rivals<'a>(
    schedule: &'a Schedule,
    blocked: &Record,
    by: Moment,
) -> impl Iterator<Item = &'a Line<'a>> {
    let is_apart = |other: &Record| {
        other.conn != blocked.conn
            || blocked.origin == Origin::Shipment && other.end < blocked.start
    };
    schedule.lines.iter().filter(move |it| is_apart(it.record) && it.record.start <= by)
}
