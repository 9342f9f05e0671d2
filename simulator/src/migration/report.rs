//! What a review finds, as plain data. Values stand as SQL literals, cut short.

use serde::{Deserialize, Serialize};

/// All that a migration changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Report {
    pub schema: Vec<SchemaChange>,
    /// Every table of either side, changed or not.
    pub tables: Vec<TableChange>,
    pub properties: Vec<PropertyChange>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SchemaChange {
    /// `table`, `index`, `view` or `trigger`.
    pub kind: String,
    pub name: String,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub(crate) enum Change {
    Gone {
        sql: String,
    },
    New {
        sql: String,
    },
    Renamed {
        from: String,
    },
    Redefined {
        before: String,
        after: String,
    },
    /// One column, constraint or option of a table.
    Part {
        before: Option<String>,
        after: Option<String>,
    },
    /// The columns that a table kept stand in another order.
    Reordered {
        before: Vec<String>,
        after: Vec<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TableChange {
    pub name: String,
    /// None if there was no such table.
    pub rows_before: Option<u64>,
    pub rows_after: Option<u64>,
    pub gone: Option<RowSample>,
    pub new: Option<RowSample>,
    pub columns: Vec<ColumnChange>,
    /// Whether a kept row has another rowid.
    pub renumbered: bool,
}

/// Some rows, and the first of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowSample {
    pub count: u64,
    pub example: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub(crate) enum ColumnChange {
    /// Its values that aren't NULL.
    Gone {
        name: String,
        values: Option<RowSample>,
    },
    New {
        name: String,
        values: Option<RowSample>,
        is_constant: bool,
        copy_of: Option<String>,
    },
    Values {
        name: String,
        difference: Difference,
    },
    /// `types` are the storage classes of the example, before and after.
    Types {
        name: String,
        difference: Difference,
        types: [String; 2],
    },
}

/// How many kept rows differ in a column, with one of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Difference {
    pub count: u64,
    /// Such as `id = 3`.
    pub row: String,
    pub before: String,
    pub after: String,
}

/// Something else that the file remembers, such as `user_version`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PropertyChange {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Warning {
    /// `file:line`, if one statement is the cause.
    pub at: Option<String>,
    #[serde(flatten)]
    pub slip: Slip,
}

/// What SQLite accepts, and hardly anybody means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "warning", rename_all = "snake_case")]
pub(crate) enum Slip {
    /// `within` is the view or trigger, if the statement makes one.
    NameTakenForString {
        name: String,
        within: Option<String>,
    },
    PragmaInTransaction,
    PageSizeIgnored,
    ComparisonWithNull,
    AndInSet {
        column: String,
    },
    TextAdded {
        text: String,
    },
    /// A subquery selects a column that its own table lacks, and so the outer query's.
    OuterColumn {
        column: String,
        table: String,
    },
    /// IF NOT EXISTS met another definition.
    ExistsAlready {
        kind: String,
        name: String,
    },
    DroppedWithTable {
        kind: String,
        name: String,
        table: String,
    },
    /// A column holds, in every kept row, what another held.
    ColumnsMixedUp {
        table: String,
        column: String,
        other: String,
    },
    NumericString {
        table: String,
        column: String,
    },
    /// Words that were meant for a constraint, or for the next column.
    WordsTakenForType {
        table: String,
        column: String,
        declared: String,
    },
    DefaultIsText {
        table: String,
        column: String,
        default: String,
    },
    KeyIsNoLongerRowid {
        table: String,
        column: String,
    },
    CounterFell {
        table: String,
    },
    /// A full-text index is out of step with its table before anything runs.
    Drifted {
        index: String,
    },
    LacksFunction {
        kind: String,
        name: String,
        error: String,
    },
    /// Only with foreign keys on, which nothing says that they are.
    WouldCascade {
        table: String,
        child: String,
        rows: u64,
        deletes: bool,
    },
}

/// What a migration must not leave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Damage {
    /// Dropping `table` deleted or changed rows of `child`, which survives.
    Cascade {
        at: String,
        table: String,
        child: String,
        rows: u64,
        deletes: bool,
    },
    /// A view or trigger no longer compiles.
    Unresolved {
        kind: String,
        name: String,
        error: String,
    },
    /// Likewise, but for a function or collation that the application may bring.
    LacksFunction {
        kind: String,
        name: String,
        error: String,
    },
    /// A quoted name in a view or trigger was a column, and is now taken for a string.
    NameBecameString {
        kind: String,
        name: String,
        column: String,
    },
    /// A trigger waits for the update of a column that is gone.
    NeverFires {
        trigger: String,
        column: String,
    },
    MissingParent {
        child: String,
        parent: String,
    },
    /// A foreign key's parent columns are missing, or are no key.
    MismatchedKey {
        child: String,
        error: String,
    },
    Orphans {
        child: String,
        parent: String,
        rows: RowSample,
    },
}

impl Report {
    pub fn changes_nothing(&self) -> bool {
        self.schema.is_empty()
            && self.properties.is_empty()
            && self.tables.iter().all(TableChange::is_unchanged)
    }
}

impl TableChange {
    pub fn is_unchanged(&self) -> bool {
        self.rows_before == self.rows_after
            && (&self.gone, &self.new) == (&None, &None)
            && self.columns.is_empty()
            && !self.renumbered
    }
}
