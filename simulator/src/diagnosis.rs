//! What an error of SQLite's wording is about.
//!
//! Result codes don't tell these apart, so this is the one place that reads a database's messages.

use crate::value::{ErrorClass, Row, SqlError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Diagnosis<'a> {
    MissingTable(&'a str),
    /// One that a view, a trigger or a foreign key names.
    MissingStoredTable(&'a str),
    /// As the statement spells it, perhaps with its table.
    MissingColumn(&'a str),
    MissingWindow(&'a str),
    /// The view reads itself, perhaps through others.
    CircularView(&'a str),
    /// One that USING names, and that one side of the join lacks.
    UnsharedColumn(&'a str),
    DuplicateColumn(&'a str),
    /// Several tables have the column, which is named without its table.
    AmbiguousColumn(&'a str),
    /// Likewise, one that USING names.
    AmbiguousUsing(&'a str),
    /// A call of this aggregate names only the columns of a query that can't have one there.
    MisplacedAggregate(&'a str),
    /// A foreign key has no matching key in its parent. Both names are quoted.
    UnmatchedKey {
        child: &'a str,
        parent: &'a str,
    },
    /// A column can't be renamed, as a stored join with this keyword matches it by name.
    JoinedColumn(&'static str),
    /// Something else is missing from the schema, or is there already.
    OtherSchema,
    Violation(Constraint),
    /// A function has refused the values that it was given.
    FailedExpression,
    /// The schema calls a function that the connection lacks.
    StoredFunctionMissing,
    /// A generated column is computed from itself, which ADD COLUMN lets pass.
    ColumnLoop,
    TriggerDepth,
    PlannerFailure,
    /// A load of the schema has tripped over the first thing that a load defines.
    HalfLoadedSchema,
    NoDatabase,
    /// Any file, a temporary one too.
    UnopenedFile,
    /// The header asks for auto-vacuum or reserves bytes, and the target won't write such a file.
    UnwritableFormat,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Constraint {
    Check,
    Unique,
    NotNull,
    ForeignKey,
    StrictType,
    Raise,
}

const OTHER_SCHEMA: [&str; 7] = [
    "no such index",
    "no such view",
    "no such trigger",
    "already exists",
    "has no column",
    "values were supplied",
    "there is already",
];

const REFUSED_JSON: [&str; 2] = ["malformed JSON", "JSON cannot hold"];

const FAILED_EXPRESSIONS: [&str; 9] = [
    "integer overflow",
    "JSON path",
    "not an array element",
    "labels must be TEXT",
    "invalid Unicode escape",
    "ESCAPE expression",
    "argument of ntile",
    "argument to nth_value",
    "offset must be",
];

const CONSTRAINTS: [(&str, Constraint); 5] = [
    ("CHECK", Constraint::Check),
    ("UNIQUE", Constraint::Unique),
    ("NOT NULL", Constraint::NotNull),
    ("FOREIGN KEY", Constraint::ForeignKey),
    ("cannot store", Constraint::StrictType),
];

/// How targets say that they lack a feature. Any other error may be a bug, for a run to report.
const SIGNS_OF_LACK: &[&str] = &[
    "experimental",
    "implemented",
    "no such collation",
    "no such function",
    "no such module",
    "no such table: pragma_",
    "supported",
    "syntax error",
    "unknown table option",
];

impl<'a> Diagnosis<'a> {
    pub fn of(error: &'a SqlError) -> Self {
        match (error.class, error.message.as_str()) {
            (_, "too many levels of trigger recursion") => Self::TriggerDepth,
            (_, "malformed database schema (sqlite_master) - table x already exists") => {
                Self::HalfLoadedSchema
            }
            (ErrorClass::Sql, message)
                if FAILED_EXPRESSIONS
                    .iter()
                    .chain(&REFUSED_JSON)
                    .any(|it| message.contains(it)) =>
            {
                Self::FailedExpression
            }
            (ErrorClass::Sql, message) if message.starts_with("unknown function: ") => {
                Self::StoredFunctionMissing
            }
            (ErrorClass::Sql, message) if message.starts_with("generated column loop") => {
                Self::ColumnLoop
            }
            (ErrorClass::Sql, message) => Self::of_mistake(message),
            (ErrorClass::Constraint, message) => {
                let kind = CONSTRAINTS.iter().find(|(words, _)| message.contains(words));
                Self::Violation(kind.map_or(Constraint::Raise, |(_, kind)| *kind))
            }
            (_, "internal query planner error") => Self::PlannerFailure,
            (_, "file is not a database") => Self::NoDatabase,
            (_, "unable to open database file") => Self::UnopenedFile,
            (ErrorClass::Other, message)
                if ["auto-vacuum", "reserved bytes"].iter().any(|it| message.contains(it)) =>
            {
                Self::UnwritableFormat
            }
            _ => Self::Other,
        }
    }

    fn of_mistake(message: &'a str) -> Self {
        let after = |phrase| message.split_once(phrase).map(|(_, rest)| rest);
        let column = || after("no such column: ").or(after(" has no column named "));
        let unshared = || Some(after("cannot join using column ")?.split_once(" - ")?.0);
        let circular = || message.strip_prefix("view ")?.strip_suffix(" is circularly defined");
        let key = || after("foreign key mismatch - ")?.split_once(" referencing ");
        let is_other = || OTHER_SCHEMA.iter().any(|phrase| message.contains(phrase));
        (after("no such table: main.").map(Self::MissingStoredTable))
            .or_else(|| after("no such table: ").map(Self::MissingTable))
            .or_else(|| column().map(Self::MissingColumn))
            .or_else(|| after("no such window: ").map(Self::MissingWindow))
            .or_else(|| circular().map(Self::CircularView))
            .or_else(|| unshared().map(Self::UnsharedColumn))
            .or_else(|| after("duplicate column name: ").map(Self::DuplicateColumn))
            .or_else(|| {
                after("ambiguous column name: ")?.rsplit('.').next().map(Self::AmbiguousColumn)
            })
            .or_else(|| {
                after("ambiguous reference to ")?
                    .strip_suffix(" in USING()")
                    .map(Self::AmbiguousUsing)
            })
            .or_else(|| {
                after("misuse of aggregate: ")?.strip_suffix("()").map(Self::MisplacedAggregate)
            })
            .or_else(|| key().map(|(child, parent)| Self::UnmatchedKey { child, parent }))
            .or_else(|| {
                after("because it participates in a NATURAL").map(|_| Self::JoinedColumn("NATURAL"))
            })
            .or_else(|| after("because it appears in a USING").map(|_| Self::JoinedColumn("USING")))
            .unwrap_or_else(|| if is_other() { Self::OtherSchema } else { Self::Other })
    }

    /// Whether it shows which objects the connection takes the database to have.
    pub fn is_about_schema(self) -> bool {
        matches!(
            self,
            Self::MissingTable(_)
                | Self::MissingStoredTable(_)
                | Self::MissingColumn(_)
                | Self::DuplicateColumn(_)
                | Self::OtherSchema
        )
    }
}

/// Whether a target says that it lacks a feature.
pub(crate) fn is_lack(error: &SqlError) -> bool {
    let message = error.message.to_ascii_lowercase();
    SIGNS_OF_LACK.iter().any(|sign| message.contains(sign))
}

/// Whether a message tells of a function, collation or module that an application may bring.
pub(crate) fn is_own_code(message: &str) -> bool {
    let kinds = ["function", "collation sequence", "module", "tokenizer"];
    let has = |lack: &str| kinds.iter().any(|kind| message.contains(&format!("{lack} {kind}")));
    has("no such") || has("unknown")
}

pub(crate) fn is_bad_syntax(error: &SqlError) -> bool {
    ["syntax error", "incomplete input", "unrecognized token"]
        .iter()
        .any(|it| error.message.contains(it))
}

/// Whether an integrity check complains of the header's incremental-vacuum flag.
pub(crate) fn blames_vacuum_flag(report: &[Row]) -> bool {
    let mut lines = report.iter().flatten().filter_map(|line| line.as_str());
    let wordings = ["incremental_vacuum enabled with a max rootpage", "incremental vacuum is on"];
    lines.any(|line| wordings.iter().any(|it| line.contains(it)))
}

/// The indexes in which an integrity check misses a row.
pub(crate) fn blamed_indexes(report: &[Row]) -> impl Iterator<Item = &str> {
    let lines = report.iter().flatten().filter_map(|line| line.as_str());
    lines.filter_map(|line| Some(line.split_once(" missing from index ")?.1))
}

/// Whether ALTER TABLE finds a clash between two keys of a table that CREATE TABLE has accepted.
pub(crate) fn blames_stored_keys(error: &SqlError) -> bool {
    error.message.starts_with("error in table ")
        && error.message.ends_with(": conflicting ON CONFLICT clauses specified")
}

/// Whether it has only its code's words, as when an added column's CHECK fails to be worked out.
pub(crate) fn names_nothing(error: &SqlError) -> bool {
    error.message == "SQL logic error"
}

pub(crate) fn blames_group_number(error: &SqlError) -> bool {
    error.message.contains(" GROUP BY term out of range")
}

/// Whether a JSON function has refused its argument.
pub(crate) fn blames_json(error: &SqlError) -> bool {
    REFUSED_JSON.iter().any(|it| error.message.contains(it))
}

/// An error's first clause, with `_` for each run of names and values. Errors of one kind share it.
pub(crate) fn gist(error: &SqlError) -> String {
    let clause = error.message.split([':', ',']).next().unwrap_or_default();
    let mut words: Vec<&str> = Vec::new();
    for word in clause.split_whitespace() {
        let is_prose = word.chars().all(|it| it.is_ascii_alphabetic() || "'-/()".contains(it))
            && word.starts_with(|it: char| it.is_ascii_alphabetic() || it == '(');
        let kinds = ["in", "table", "index", "view", "trigger", "column", "named"];
        let is_name = words.last().is_some_and(|last| kinds.contains(last));
        words.push(if is_prose && !is_name { word } else { "_" });
    }
    words.dedup();
    words.join(" ")
}

/// The view or trigger in which a name is missing after a rename, if that is the error.
pub(crate) fn broken_by_rename(error: &SqlError) -> Option<&str> {
    let object = error.message.split_once(" after rename: no such ")?.0;
    object.strip_prefix("error in trigger ").or(object.strip_prefix("error in view "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gist_keeps_the_kind_of_an_error_and_drops_its_names() {
        let of = |message| gist(&SqlError::new(ErrorClass::Sql, message));
        assert_eq!(of("no such table: a"), of("no such table: b"));
        assert_ne!(of("no such table: a"), of("no such column: a"));
        assert_eq!(of("table log already exists"), of("table \"t 1\" already exists"));
        assert_eq!(of("2 values for 3 columns"), "_ values for _ columns");
    }
}
