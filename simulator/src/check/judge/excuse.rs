//! Statements that didn't match the reference and had no effect, for a reason that an allowance names.

use super::Judge;
use super::versions::Versions;
use crate::allowance::Allowance;
use crate::check::compare::outcome::{self, Observed};
use crate::check::evaluation::may_be_skipped;
use crate::check::replay::Mismatch;
use crate::check::schedule::{Line, LineId};
use crate::check::violation::Problem;
use crate::diagnosis::{Diagnosis, blames_json};
use crate::history::{Outcome, Record, Sql};
use crate::sql::{
    CAPTURE_PRAGMA, Kind, LOG_PRAGMA, PURGE_PRAGMA, Pragma, may_compile_to_nothing, tokens,
};
use crate::target::Capabilities;
use crate::value::{ErrorClass, Value};

const EXCUSES: [Allowance; 11] = [
    Allowance::IoError,
    Allowance::LockedError,
    Allowance::FullTable,
    Allowance::StaleSchema,
    Allowance::RefusedPragma,
    Allowance::PlannerError,
    Allowance::FailedAlter,
    Allowance::FailedRollback,
    Allowance::FaultInVirtualTable,
    Allowance::SkippedExpression,
    Allowance::MalformedJsonb,
];

impl Judge<'_> {
    pub(super) fn excuse(&mut self, mismatch: &Mismatch) -> Option<Allowance> {
        EXCUSES.into_iter().find(|&it| self.notes.applies(it) && self.explains(it, mismatch))
    }

    fn explains(&mut self, excuse: Allowance, mismatch: &Mismatch) -> bool {
        let line = &self.schedule.lines[mismatch.line];
        let (record, class) = (line.record, line.record.error_class());
        let Some(sql) = record.sql() else { return false };
        let diagnosis = mismatch.violation.actual.error().map(Diagnosis::of);
        match excuse {
            // An integrity check reports a failed read as damage.
            Allowance::IoError => {
                record.faulted && sql.pragma().is_some_and(|it| it.checks_integrity())
            }
            // The reference has no open query.
            Allowance::LockedError => {
                let is_in_use = match sql.begins_with("DETACH") {
                    true => record.before.has_open_query || self.follows_pragma(mismatch.line),
                    false => record.before.has_open_query && sql.begins_with("VACUUM"),
                };
                is_in_use && class == Some(ErrorClass::Sql)
            }
            Allowance::FullTable => {
                class == Some(ErrorClass::Full)
                    && mismatch.violation.problem == Problem::WrongTransactionState
            }
            Allowance::StaleSchema => self.is_from_stale_schema(line, sql),
            Allowance::RefusedPragma => {
                class == Some(ErrorClass::Sql)
                    && diagnosis == Some(Diagnosis::Other)
                    && (sql.kind == Kind::Physical
                        || sql.pragma().is_some_and(|it| self.is_foreign(&it, line.target)))
            }
            Allowance::SkippedExpression => {
                let is_early = diagnosis == Some(Diagnosis::FailedExpression)
                    && mismatch.violation.problem == Problem::ShouldHaveSucceeded;
                (class == Some(ErrorClass::Sql) || sql.kind == Kind::Query)
                    && may_be_skipped(self.schedule, sql, &mismatch.violation)
                    || is_early && self.reference.has_failing_constant(&sql.text)
            }
            Allowance::MalformedJsonb => {
                mismatch.violation.actual.error().is_some_and(blames_json)
                    && self.reference.meets_malformed_jsonb(&sql.text, &sql.params)
            }
            Allowance::PlannerError => diagnosis == Some(Diagnosis::PlannerFailure),
            Allowance::FailedAlter => {
                line.after_failed_change && is_decided_by_compiling(line, sql)
            }
            Allowance::FailedRollback => {
                let header = ["user_version", "schema_version"];
                let reads_header = sql
                    .pragma()
                    .is_some_and(|it| it.value.is_none() && header.contains(&&*it.name));
                reads_header && line.after_fault && record.before.has_open_query
            }
            Allowance::FaultInVirtualTable => {
                (record.faulted || record.waits.refused_at.is_some())
                    && matches!(class, Some(ErrorClass::Sql | ErrorClass::Corrupt))
                    && self.schedule.has_virtual_table
            }
            _ => false,
        }
    }

    /// Whether its transaction has asked a pragma. Nothing says which databases that looks into.
    fn follows_pragma(&self, line: LineId) -> bool {
        let conn = self.schedule.lines[line].record.conn;
        let earlier = self.schedule.lines[..line].iter().rev().map(|it| it.record);
        let own = earlier.filter(|it| it.conn == conn).take_while(|it| it.after.in_transaction);
        own.filter_map(Record::sql).any(|sql| {
            sql.kind == Kind::Pragma || tokens(&sql.text).any(|it| it.text.starts_with("pragma_"))
        })
    }

    /// Whether neither SQLite nor the target is known to have the pragma. SQLite ignores such a one.
    fn is_foreign(&self, pragma: &Pragma, target: &Capabilities) -> bool {
        let name = pragma.name.as_str();
        let is_declared = target.change_capture && name == CAPTURE_PRAGMA
            || target.replication && [LOG_PRAGMA, PURGE_PRAGMA].contains(&name)
            || target.dialect.commit_log.is_some_and(|log| log.pragma == name);
        !is_declared
            && !self.reference.must("PRAGMA pragma_list").concat().contains(&Value::text(name))
    }

    /// SQLite compiles against the schema that the connection last loaded, and checks that it is
    /// current only as the statement runs. So what compiling decides may stem from any schema since.
    fn is_from_stale_schema(&mut self, line: &Line, sql: &Sql) -> bool {
        let did_nothing = !line.record.wrote && may_compile_to_nothing(&sql.text);
        let Some(since) =
            line.schema_since.filter(|_| did_nothing || is_decided_by_compiling(line, sql))
        else {
            return false;
        };
        let mut versions: Vec<_> =
            self.heads.iter().flat_map(|&head| self.versions.current_since(head, since)).collect();
        let oldest = self.own_schemas.get(&line.record.conn).copied().unwrap_or(Versions::ROOT);
        versions.retain(|&version| version >= oldest);
        versions.dedup_by(|one, other| {
            self.versions[*one].state.image.has_schema_of(&self.versions[*other].state.image)
        });
        versions.into_iter().any(|version| {
            self.reference.load(&self.versions[version].state.image);
            self.reference.set_flags(line.session.flags.iter().map(String::as_str));
            let mut notes = self.notes.draft();
            match &line.record.outcome {
                Outcome::Rejected(error) => {
                    self.reference.refusal(&sql.text).is_some_and(|expected| {
                        expected == *error
                            || expected.class == error.class && notes.allow(Allowance::OwnWording)
                            || self.reference.is_another_mistake(&sql.text, &expected, error)
                    })
                }
                // A statement that was prepared earlier may be compiled again as it starts.
                Outcome::Failed(error) => self.reference.refusal(&sql.text).as_ref() == Some(error),
                // It did nothing, and running it here would change the reference.
                _ if matches!(sql.kind, Kind::Define | Kind::Physical) => {
                    self.reference.refusal(&sql.text).is_none()
                }
                outcome => {
                    let observed =
                        Observed { sql, outcome, is_probe: true, dialect: self.reference.dialect };
                    sql.text.contains('(')
                        && outcome::compare(
                            observed,
                            self.reference.answer(&sql.text, &[]),
                            &mut notes,
                        )
                        .is_ok()
                }
            }
        })
    }
}

fn is_decided_by_compiling(line: &Line, sql: &Sql) -> bool {
    matches!(line.record.outcome, Outcome::Rejected(_))
        // A statement that was prepared earlier is compiled again as it starts.
        || line.record.error_class() == Some(ErrorClass::Sql)
        || sql.kind == Kind::Physical
        || sql.pragma().is_some_and(|it| it.shows_schema())
}
