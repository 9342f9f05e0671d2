//! The ingredients of generated cases, by name.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The areas that a run can dwell on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Area {
    Queries,
    Writes,
    Schema,
    Storage,
    Transactions,
    /// Connections that commit, read and checkpoint at the same time.
    Contention,
    Faults,
    Capture,
    /// What only a run of one connection has.
    Solo,
    /// Small parts of other features. Every run has them, unless they are switched off.
    Details,
}

macro_rules! features {
    ($($area:ident { $($feature:ident $name:literal $what:literal,)* })*) => {
        /// Something that a generated case may use much, little or not at all.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Feature { $($(#[doc = $what] #[serde(rename = $name)] $feature,)*)* }

        impl Feature {
            /// Every feature.
            pub const ALL: &[Self] = &[$($(Self::$feature,)*)*];

            /// Its name, as `--without` takes it.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$feature => $name,)*)* }
            }

            /// What it adds to a case.
            pub fn description(self) -> &'static str {
                match self { $($(Self::$feature => $what,)*)* }
            }

            pub(crate) fn area(self) -> Area {
                match self { $($(Self::$feature)|* => Area::$area,)* }
            }
        }
    };
}

features! {
    Queries {
        Query "query" "More queries, with computed columns",
        Lookup "lookup" "Queries on the terms of an index",
        Join "join" "Joins",
        Subquery "subquery" "Subqueries",
        Grouping "grouping" "GROUP BY and aggregates",
        Compound "compound" "UNION, INTERSECT and EXCEPT",
        Cte "cte" "WITH in queries",
        Function "function" "Scalar functions",
        Date "date" "Date and time functions",
        RegisteredCollation "registered-collation" "A collation that each connection registers",
        Math "math" "Mathematical functions",
        Json "json" "JSON functions and operators, json_each and json_tree",
        Parameter "parameter" "Bound parameters",
        MixedTypes "mixed-types" "Values of another type than their column's",
        Extremes "extremes" "The largest and smallest numbers",
        Collation "collation" "COLLATE",
        Window "window" "Window functions",
        Analyze "analyze" "ANALYZE",
        Explain "explain" "EXPLAIN",
    }
    Writes {
        KeyChange "key-change" "Updates of a rowid or a primary key",
        ConflictMode "conflict-mode" "OR REPLACE, OR FAIL and the other conflict modes",
        Upsert "upsert" "ON CONFLICT DO UPDATE and DO NOTHING",
        Returning "returning" "RETURNING",
        InsertSelect "insert-select" "INSERT from a table",
        TableCopy "table-copy" "Copies of a whole table into another of the same shape",
        UpdateFrom "update-from" "UPDATE with FROM",
        ExpressionError "expression-error" "Expressions that fail in mid-statement",
        Unique "unique" "UNIQUE constraints and indexes",
        NotNull "not-null" "NOT NULL constraints",
        Check "check" "CHECK constraints",
        DefaultValue "default-value" "Columns with defaults",
        Autoincrement "autoincrement" "AUTOINCREMENT",
        ForeignKey "foreign-key" "Foreign keys and their actions",
        Trigger "trigger" "Triggers",
        WithoutRowid "without-rowid" "WITHOUT ROWID tables",
        Strict "strict" "STRICT tables",
        GeneratedColumn "generated-column" "Generated columns",
    }
    Schema {
        Define "define" "Schema changes after the first tables are made",
        Index "index" "More indexes",
        ExoticIndex "exotic-index" "Partial, descending and expression indexes",
        View "view" "Views",
        Alter "alter" "ALTER TABLE",
        Drop "drop" "DROP and REINDEX",
        CreateAs "create-as" "CREATE TABLE AS SELECT",
        OddName "odd-name" "Names that need quotes",
        MissingObject "missing-object" "Statements on objects that don't exist",
        Mistake "mistake" "Definitions that must be refused",
        Introspect "introspect" "Reads of the schema, and integrity checks",
    }
    Storage {
        LongValue "long-value" "Values that overflow a page",
        Bulk "bulk" "Inserts of many rows",
        Purge "purge" "More deletes of many rows",
        Edge "edge" "Rows of over a hundred columns, and the last rowids",
        Vacuum "vacuum" "VACUUM",
        AutoVacuum "auto-vacuum" "Files that give back their free pages",
        Tuning "tuning" "Pragmas such as secure_delete, journal_size_limit and locking_mode",
    }
    Transactions {
        Transaction "transaction" "BEGIN",
        Rollback "rollback" "More rollbacks",
        Savepoint "savepoint" "Savepoints",
        Prepared "prepared" "Statements that are kept, run again or left half-read",
        Setting "setting" "Pragmas that change a connection's settings",
        RecursiveTriggers "recursive-triggers" "PRAGMA recursive_triggers",
    }
    Contention {
        Checkpoint "checkpoint" "Explicit checkpoints",
        Retry "retry" "Stepping a statement again after a busy error",
        LongReader "long-reader" "Transactions that only read, while others commit",
    }
    Faults {
        IoFault "io-fault" "I/O errors and a full disk",
        Crash "crash" "Process kills and power loss",
        Reconnect "reconnect" "Closing and reopening",
    }
    Capture {
        Capture "capture" "Change capture",
    }
    Solo {
        CrossCheck "cross-check" "Statements that are compared with their own rewritten forms",
        Spelling "spelling" "Names in other quotes and case, odd spaces, and comments",
        Temp "temp" "TEMP tables, views and triggers",
        Attach "attach" "ATTACH, DETACH and VACUUM INTO",
        Utf16 "utf-16" "Databases in UTF-16",
        CaseSensitiveLike "case-sensitive-like" "PRAGMA case_sensitive_like",
        PragmaFunction "pragma-function" "Pragmas as table-valued functions",
        LowMemory "low-memory" "Runs in which many statements run out of memory",
    }
    Details {
        Solo "solo" "Runs of one connection, with small tables and many statements",
        Shared "shared" "Runs with several connections, faults and crashes",
        Processes "processes" "In some runs, connections in several processes, one of which may be killed",
        Rounds "rounds" "Prepared queries that are run again on other rows",
        SchemaName "schema-name" "`main.` before a table's name",
        BlobPattern "blob-pattern" "LIKE and GLOB on blobs",
        AlterConstraint "alter-constraint" "ALTER TABLE on constraints, and REINDEX EXPRESSIONS",
        Statistics "statistics" "Made-up rows in sqlite_stat1",
        StrictDisk "strict-disk" "Power loss that leaves any unsynced version of a sector, or takes a new file's name",
        SystemFault "system-fault" "Errors from opening, locking and mapping",
        AllocationFault "allocation-fault" "Allocations that fail",
        InsteadOf "instead-of" "INSTEAD OF triggers",
        DeferForeignKeys "defer-foreign-keys" "PRAGMA defer_foreign_keys",
        ForeignKeyCheck "foreign-key-check" "PRAGMA foreign_key_check",
        OrderedAggregate "ordered-aggregate" "ORDER BY inside an aggregate",
        SizedType "sized-type" "Declared types with a size, such as VARCHAR(9)",
        RowidName "rowid-name" "`SET rowid` in an upsert, or on a table whose key has a name",
        UpsertSubquery "upsert-subquery" "Subqueries in DO UPDATE",
        RightJoin "right-join" "RIGHT and FULL joins",
        NestedJoin "nested-join" "Joins in parentheses",
        JoinUsing "join-using" "Joins with USING, and NATURAL joins",
        RareConstraint "rare-constraint" "Rare forms of keys, constraints and defaults",
        RowValue "row-value" "Row values in IN and SET",
        ParentIndex "parent-index" "Foreign keys to a parent key that isn't the rowid",
        Counters "counters" "In some runs, a table with one row to a page",
        Ballast "ballast" "In a few runs, a table of thousands of pages",
        Unsafe "unsafe" "Statements that are unsafe to replicate as text, and safe ones like them",
        Handover "handover" "In some runs, files that real SQLite began and was killed in",
        OddFiles "odd-files" "In some runs, audits of damaged copies and of a file in a rare format",
        Overlap "overlap" "Steps that begin before the last has ended",
    }
}

impl Feature {
    /// The features that a target gets only if it [offers](crate::target::Capabilities::offers) them.
    pub const OPTIONAL: &[Self] = &[
        Self::Window,
        Self::GeneratedColumn,
        Self::Vacuum,
        Self::AutoVacuum,
        Self::Tuning,
        Self::Math,
        Self::RegisteredCollation,
        Self::Json,
        Self::Retry,
        Self::Temp,
        Self::Attach,
        Self::Utf16,
        Self::CaseSensitiveLike,
        Self::PragmaFunction,
        Self::SchemaName,
        Self::BlobPattern,
        Self::AlterConstraint,
        Self::Statistics,
        Self::AllocationFault,
        Self::Handover,
        Self::OddFiles,
    ];
}

impl Display for Feature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl FromStr for Feature {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().copied().find(|feature| feature.name() == name.trim());
        found
            .ok_or_else(|| format!("no feature is named `{name}`: `shakedown features` lists them"))
    }
}
