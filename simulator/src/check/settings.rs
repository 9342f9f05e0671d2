//! The answers of pragmas about settings and files, those that open a connection included.
//!
//! A setting that belongs to a connection is put to real SQLite, on a scratch connection that is given
//! the same value first. One that belongs to the file must be one that was asked for.

use std::collections::BTreeMap;

use super::compare::outcome::{self, Observed};
use super::notes::Notes;
use super::reference::Answer;
use super::schedule::{Line, Role, Schedule};
use super::violation::{Checked, Gap, Problem, Shown, Violation};
use crate::allowance::Allowance;
use crate::case::{ConnectionId, JournalMode};
use crate::history::{ConnectionState, Operation, Origin, Outcome, Sql};
use crate::promise::Check;
use crate::sql::{FLAGS, Pragma, tokens};
use crate::target::{Sqlite, SqliteConnection};
use crate::value::{ErrorClass, Rows, Value};

/// Those that a database in memory answers for as one in a file does, besides the [`FLAGS`].
const OF_CONNECTION: [&str; 6] = [
    "busy_timeout",
    "cache_size",
    "journal_size_limit",
    "secure_delete",
    "synchronous",
    "wal_autocheckpoint",
];

/// Those that runs rest on, which no target may refuse.
const NEEDED: [&str; 7] = [
    "busy_timeout",
    "cache_size",
    "journal_mode",
    "page_size",
    "synchronous",
    "wal_autocheckpoint",
    "wal_checkpoint",
];

const JOURNAL_MODES: [&str; 6] = ["delete", "truncate", "persist", "memory", "wal", "off"];

pub(super) fn check(schedule: &Schedule, notes: &mut Notes) -> Option<Violation> {
    let scratch = Sqlite::bundled().in_memory().expect("memory for the reference");
    let mut settings =
        Settings { schedule, notes, scratch, setters: BTreeMap::new(), modes: BTreeMap::new() };
    let mut lines = schedule.lines.iter().filter(|line| line.role == Role::Setting);
    lines.find_map(|line| {
        settings.notes.speak_of(Some(line.part));
        let violation = settings.line(line).err()?;
        let sql = violation.sql.clone();
        let violation = violation.in_record(line.record);
        Some(Violation { sql: sql.or(violation.sql), ..violation })
    })
}

struct Settings<'a> {
    schedule: &'a Schedule<'a>,
    notes: &'a mut Notes,
    scratch: SqliteConnection,
    /// The statement that last set each of a connection's own settings.
    setters: BTreeMap<(ConnectionId, String), String>,
    /// What each connection last said of its journal mode and its locking mode.
    modes: BTreeMap<(ConnectionId, String), Value>,
}

/// One pragma, and what came of it.
struct PragmaCall<'a> {
    conn: ConnectionId,
    sql: &'a Sql,
    outcome: &'a Outcome,
    before: ConnectionState,
}

impl PragmaCall<'_> {
    fn values(&self) -> Option<Vec<Value>> {
        match self.outcome {
            Outcome::Done(result) | Outcome::Paused(result) => Some(result.rows.concat()),
            _ => None,
        }
    }

    fn is_at_rest(&self) -> bool {
        !self.before.in_transaction && !self.before.has_open_query
    }
}

impl Settings<'_> {
    fn line(&mut self, line: &Line) -> Checked {
        let (record, conn) = (line.record, line.record.conn);
        if let Some(sql) = record.sql() {
            if record.origin == Origin::Workload || record.error().is_some() {
                let is_compared = self.pragma(&PragmaCall {
                    conn,
                    sql,
                    outcome: &record.outcome,
                    before: record.before,
                })?;
                self.notes.statements += u64::from(is_compared && line.is_statement());
            }
            return Ok(());
        }
        if let Some(error) = record.error() {
            return Err(Violation::of_error(Check::Error, Problem::NotOpened, error).into());
        }
        self.setters.retain(|(owner, _), _| *owner != conn);
        self.modes.retain(|(owner, _), _| *owner != conn);
        for row in record.rows().iter().flat_map(|it| &it.rows) {
            let (sql, answer) = (Sql::new(row[0].as_str().unwrap_or_default(), &[]), &row[1..]);
            let rows = Vec::from_iter((!answer.is_empty()).then(|| answer.to_vec()));
            let outcome = Outcome::Done(Rows { rows, ..Rows::default() });
            // Other pragmas among a case's settings are the reference's to follow.
            if sql
                .pragma()
                .is_some_and(|it| OF_CONNECTION.contains(&&*it.name) || it.name.ends_with("_mode"))
            {
                self.pragma(&PragmaCall {
                    conn,
                    sql: &sql,
                    outcome: &outcome,
                    before: record.before,
                })
                .map_err(|violation| Violation { sql: Some(sql.text.clone()), ..*violation })?;
            }
        }
        Ok(())
    }

    /// Returns whether the answer was compared.
    fn pragma(&mut self, asked: &PragmaCall) -> Checked<bool> {
        let pragma = asked.sql.pragma().filter(|_| is_about_main(&asked.sql.text));
        let Some(pragma) = pragma else { return self.physical(asked, false) };
        let name = pragma.name.as_str();
        let is_flag = FLAGS.iter().any(|(flag, _)| *flag == name);
        let Some(values) = asked.values() else {
            let is_scratch_case =
                is_flag || NEEDED.contains(&name) && OF_CONNECTION.contains(&name);
            let may_refuse =
                !NEEDED.contains(&name) || name == "journal_mode" && !asked.is_at_rest();
            return if is_scratch_case {
                self.of_connection(asked, &pragma)
            } else {
                self.physical(asked, !may_refuse)
            };
        };
        match (name, &pragma.value) {
            _ if is_flag || OF_CONNECTION.contains(&name) => self.of_connection(asked, &pragma),
            ("journal_mode", _) => self.journal_mode(asked, &pragma, &values),
            ("locking_mode", _) => self.locking_mode(asked, &pragma, &values),
            ("page_size" | "auto_vacuum", None) if self.schedule.history.start().is_none() => {
                self.one_of(name, &values, self.asked_of_file(name))
            }
            ("wal_checkpoint", mode) => {
                checkpoint(mode.as_deref().unwrap_or_default(), &values)?;
                self.physical(asked, false)
            }
            _ => self.physical(asked, false),
        }
    }

    /// An answer that is each engine's own.
    fn physical(&mut self, asked: &PragmaCall, must_succeed: bool) -> Checked<bool> {
        match asked.outcome {
            Outcome::Rejected(error) | Outcome::Failed(error) => {
                let may_refuse = error.class == ErrorClass::Sql && !must_succeed;
                if !(may_refuse && self.notes.allow(Allowance::RefusedPragma)) {
                    return Err(Violation::of_error(
                        Check::Error,
                        Problem::ErrorWithoutReason,
                        error,
                    )
                    .into());
                }
            }
            _ => self.notes.allow_or(Allowance::PhysicalAnswer, || {
                Violation::of_denial(Allowance::PhysicalAnswer)
            })?,
        }
        Ok(false)
    }

    fn of_connection(&mut self, asked: &PragmaCall, pragma: &Pragma) -> Checked<bool> {
        let key = (asked.conn, pragma.name.clone());
        let run = |sql: &str| Answer::of(&self.scratch, sql, &[]);
        match self.setters.get(&key) {
            Some(setter) => drop(run(setter)),
            // Defaults are a build's own.
            None if pragma.value.is_none() => return self.physical(asked, true),
            None => {}
        }
        if asked.before.in_transaction {
            run("BEGIN");
        }
        let answer = run(&asked.sql.text);
        if asked.before.in_transaction {
            run("ROLLBACK");
        }
        let Some(values) = asked.values().filter(|_| answer.error.is_none()) else {
            let observed = Observed {
                sql: asked.sql,
                outcome: asked.outcome,
                is_probe: false,
                dialect: self.schedule.capabilities.dialect,
            };
            return outcome::compare(observed, answer, self.notes).map(|()| true);
        };
        match pragma.value.as_deref() {
            // SQLite goes back to the default size when it loads the schema.
            Some("0") if pragma.name == "cache_size" => drop(self.setters.remove(&key)),
            Some(_) => drop(self.setters.insert(key, asked.sql.text.to_string())),
            None => {}
        }
        let expected = answer.result.rows.concat();
        // The size is a suggestion, and an engine may have a least one.
        let has_larger_cache = pragma.name == "cache_size"
            && matches!((&expected[..], &values[..]), ([Value::Integer(asked @ 1..)], [Value::Integer(size)]) if size > asked);
        if has_larger_cache && self.notes.allow(Allowance::IgnoredPragma) {
            return Ok(false);
        }
        self.one_of(&pragma.name, &values, vec![expected])
    }

    fn journal_mode(
        &mut self,
        asked: &PragmaCall,
        pragma: &Pragma,
        values: &[Value],
    ) -> Checked<bool> {
        let target = self.schedule.target_of(asked.conn);
        let wanted = pragma.value.as_deref().map(str::to_ascii_lowercase);
        let wanted = wanted.filter(|it| JOURNAL_MODES.contains(&it.as_str()));
        let own = self.remember(asked, pragma, values);
        let settings = &self.schedule.history.settings;
        if !target.journal_modes.contains(&settings.journal_mode) {
            self.notes.gap.get_or_insert(Gap::JournalMode(settings.journal_mode));
            return Ok(false);
        }
        // A mode that can't be had is refused by answering with the old one.
        let is_offered = |mode: &str| {
            target.shares_sqlite_bugs || target.journal_modes.iter().any(|it| it.name() == mode)
        };
        let may_stay =
            wanted.as_deref().is_none_or(|mode| !is_offered(mode) || !asked.is_at_rest());
        let mut allowed = Vec::from_iter(wanted.map(Value::text));
        if may_stay {
            allowed.extend(own);
            // Whether the file has a WAL is every connection's business.
            let is_changed = self.asked_of_file("journal_mode").len() > 1;
            allowed.extend(
                [JournalMode::Wal, JournalMode::Delete]
                    .map(|it| Value::text(it.name()))
                    .into_iter()
                    .filter(|_| is_changed),
            );
        }
        self.one_of(&pragma.name, values, allowed.into_iter().map(|mode| vec![mode]).collect())
    }

    /// A connection that has opened a WAL in exclusive mode can't leave that mode.
    fn locking_mode(
        &mut self,
        asked: &PragmaCall,
        pragma: &Pragma,
        values: &[Value],
    ) -> Checked<bool> {
        let own = self.remember(asked, pragma, values).unwrap_or(Value::text("normal"));
        let allowed = match pragma.value.as_deref().map(str::to_ascii_lowercase).as_deref() {
            Some("exclusive") => vec![vec![Value::text("exclusive")]],
            Some("normal") => vec![vec![Value::text("normal")], vec![own]],
            _ => vec![vec![own]],
        };
        self.one_of(&pragma.name, values, allowed)
    }

    /// Gives what the connection said before.
    fn remember(&mut self, asked: &PragmaCall, pragma: &Pragma, values: &[Value]) -> Option<Value> {
        self.modes.insert((asked.conn, pragma.name.clone()), values.first()?.clone())
    }

    /// The answers that stand for the values that any connection ever asked for.
    fn asked_of_file(&self, name: &str) -> Vec<Vec<Value>> {
        let records = &self.schedule.history.records;
        let openings = records.iter().filter(|it| matches!(it.operation, Operation::Connect));
        let setups = openings.filter_map(|it| it.rows()).flat_map(|it| &it.rows);
        let setups = setups.filter_map(|row| Pragma::parse(row[0].as_str()?));
        let pragmas = setups.chain(records.iter().filter_map(|it| it.pragma()));
        let values = pragmas.filter(|it| it.name == name).filter_map(|it| it.value);
        let answer = |value: String| match value.to_ascii_lowercase().as_str() {
            "none" => Value::Integer(0),
            "full" => Value::Integer(1),
            "incremental" => Value::Integer(2),
            other => other.parse().map_or_else(|_| Value::text(other), Value::Integer),
        };
        let default = (name == "auto_vacuum").then_some(Value::Integer(0));
        let answers = std::collections::BTreeSet::from_iter(values.map(answer).chain(default));
        answers.into_iter().map(|value| vec![value]).collect()
    }

    fn one_of(&mut self, name: &str, values: &[Value], allowed: Vec<Vec<Value>>) -> Checked<bool> {
        if allowed.iter().any(|it| it == values) {
            return Ok(true);
        }
        if values.is_empty() && self.notes.allow(Allowance::IgnoredPragma) {
            return Ok(false);
        }
        let violation =
            Violation::new(Check::Result, Problem::WrongSetting { name: name.to_owned() });
        let [expected, actual] = [allowed, vec![values.to_vec()]].map(|mut rows| {
            rows.retain(|row| !row.is_empty());
            Shown::Ordered(rows)
        });
        Err(violation.showing(expected, actual).into())
    }
}

/// Whether the pragma names no other database than `main`.
fn is_about_main(sql: &str) -> bool {
    let words = Vec::from_iter(tokens(sql).take(3));
    !matches!(&words[..], [_, schema, dot] if dot.is(".") && !schema.unquoted().eq_ignore_ascii_case("main"))
}

/// A checkpoint that waits for others copies the whole log, or says that it was kept from it.
/// How many frames the log has is each engine's own. Without a log it is -1, and one that was kept
/// from the log may not know.
fn checkpoint(mode: &str, answer: &[Value]) -> Checked {
    let waits = ["FULL", "RESTART", "TRUNCATE"].iter().any(|it| mode.eq_ignore_ascii_case(it));
    match answer {
        [Value::Integer(0), frames, copied] if waits && frames != copied => {
            let [frames, copied] =
                [frames, copied].map(|it| Shown::line(format!("{it} frames copied")));
            Err(Violation::new(Check::Result, Problem::UnfinishedCheckpoint)
                .showing(frames, copied)
                .into())
        }
        [Value::Integer(1), Value::Null, Value::Null] => Ok(()),
        [Value::Integer(0 | 1), Value::Integer(frames), Value::Integer(copied)]
            if copied <= frames =>
        {
            Ok(())
        }
        _ => {
            let violation = Violation::new(
                Check::Result,
                Problem::WrongSetting { name: "wal_checkpoint".into() },
            );
            let expected = Shown::line("0 or 1, the log's frames, and no more frames copied");
            Err(violation.showing(expected, Shown::Ordered(vec![answer.to_vec()])).into())
        }
    }
}
