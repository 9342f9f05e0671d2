//! Sorts records by the check that judges their outcome. Each has one, or says why it needs none.

use crate::diagnosis::Diagnosis;
use crate::history::{Operation, Origin, Outcome, Record, Sql};
use crate::sql::{FLAGS, Kind, names_binlog};
use crate::value::ErrorClass;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) enum Role {
    /// The judge runs it on the reference, and compares.
    Replayed,
    /// It is about a connection's settings, or the files. So is the opening of a connection.
    Setting,
    /// It failed for a reason of which the reference knows nothing.
    Hindered(Hindrance),
    /// It reads on in a query, and its rows are judged with those of the query's start.
    Joined,
    /// It reads on in a query whose connection has changed something meanwhile.
    Disturbed,
    /// It is another form of the next statement, and is compared with that alone.
    Rewritten,
    /// It reads in a transaction that met damage, which can't commit and may hold half a statement.
    Doomed,
    /// It has no outcome to judge, unless it failed: a close, a reset, or a statement cut short.
    Silent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) enum Hindrance {
    Fault,
    Rival,
    /// A query or the transaction of the same connection.
    OwnConnection,
    /// A schema that a fault has left half loaded.
    HalfLoadedSchema,
}

impl Role {
    /// `after_fault` tells whether a fault has hit the connection since it was last at rest: SQLite
    /// can stay in an error state until its transaction and statements have ended.
    pub(super) fn of(record: &Record, after_fault: bool, after_corrupt_read: bool) -> Self {
        if after_corrupt_read && record.error_class() == Some(ErrorClass::Corrupt) {
            return Self::Hindered(Hindrance::Fault);
        }
        if let Some(hindrance) = Hindrance::of(record, after_fault) {
            return Self::Hindered(hindrance);
        }
        match &record.operation {
            _ if record.outcome == Outcome::Interrupted => Self::Silent,
            _ if matches!(record.origin, Origin::Rewrite(_)) => Self::Rewritten,
            Operation::Execute(sql) | Operation::Start(_, sql)
                if after_corrupt_read
                    && sql.kind == Kind::Query
                    && record.before.in_transaction =>
            {
                Self::Doomed
            }
            Operation::Connect => Self::Setting,
            Operation::Execute(sql) | Operation::Start(_, sql) if is_setting(sql) => Self::Setting,
            Operation::Execute(_) | Operation::Start(..) => Self::Replayed,
            Operation::Prepare(_) if record.error().is_some() => Self::Replayed,
            Operation::Continue(_) => Self::Disturbed,
            Operation::Prepare(_) | Operation::Reset(_) | Operation::Close => Self::Silent,
        }
    }
}

impl Hindrance {
    fn of(record: &Record, after_fault: bool) -> Option<Self> {
        let (error, before) = (record.error()?, record.before);
        let is_physical = record.sql().is_some_and(|sql| sql.kind == Kind::Physical);
        match error.class {
            ErrorClass::Busy => Some(Self::Rival),
            ErrorClass::Io => Some(Self::Fault),
            // Not every part of SQLite has a code of its own for that.
            ErrorClass::Sql if record.marks.allocation_failed => Some(Self::Fault),
            // Without a fault, it may be a table that has run out of rowids.
            ErrorClass::Full if after_fault => Some(Self::Fault),
            ErrorClass::Locked if before.has_open_query || before.in_transaction && is_physical => {
                Some(Self::OwnConnection)
            }
            ErrorClass::Corrupt | ErrorClass::Sql if after_fault && before.has_open_query => {
                let is_half_loaded = Diagnosis::of(error) == Diagnosis::HalfLoadedSchema;
                is_half_loaded.then_some(Self::HalfLoadedSchema)
            }
            _ => None,
        }
    }
}

fn is_setting(sql: &Sql) -> bool {
    let is_flag = |name: &str| FLAGS.iter().any(|(flag, _)| *flag == name);
    match sql.kind {
        Kind::Physical => !sql.begins_with("EXPLAIN"),
        Kind::Pragma => sql.pragma().is_some_and(|it| it.value.is_some() && is_flag(&it.name)),
        // The rows of the replication log are judged by what they do to a replica.
        Kind::Query => names_binlog(&sql.text),
        _ => false,
    }
}
