//! The table. Each row has a test in which it is needed, and one with a bug just beside it.

// Releases are a list of ranges, and most lists have one.
#![expect(clippy::single_range_in_vec_init)]

use serde::{Deserialize, Serialize};

use super::Claim::{ExactSchema, ExactTexts, FreshSchema, SamePlans};
use super::Ground::{Bug, Loss, Manual, Mended, OnRequest, Sqlite};
use super::Targets::{self, Every, Programs, Without};
use super::{Effect, Scope, Terms, UNMENDED};

/// The oldest release that can be a target.
const OLDEST: u32 = 3_035_000;

/// Seen in 3.40.1 and in 3.55.0.
const ALL_RELEASES: Targets = Targets::Sqlite(&[OLDEST..UNMENDED]);

/// Seen in 3.55.0, and not in 3.40.1.
const LATER_RELEASES: Targets = Targets::Sqlite(&[3_041_000..UNMENDED]);

/// Seen in 3.55.0, and not in 3.50.4.
const LATEST_RELEASES: Targets = Targets::Sqlite(&[3_051_000..UNMENDED]);

macro_rules! allowances {
    ($($allowance:ident $name:literal: $effect:ident $scope:ident, $targets:expr, $ground:expr, $what:literal;)*) => {
        /// A reason for which the judge accepts a difference from real SQLite, or doesn't look.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Allowance { $(#[doc = $what] #[serde(rename = $name)] $allowance,)* }

        impl Allowance {
            /// Every allowance.
            pub const ALL: &[Self] = &[$(Self::$allowance,)*];

            /// Its name, as `--allow` and `--deny` take it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$allowance => $name,)* }
            }

            /// What it lets go.
            pub fn description(self) -> &'static str {
                match self { $(Self::$allowance => $what,)* }
            }

            pub(crate) fn terms(self) -> Terms {
                match self {
                    $(Self::$allowance => Terms {
                        ground: $ground,
                        targets: $targets,
                        scope: Scope::$scope,
                        effect: Effect::$effect,
                    },)*
                }
            }
        }
    };
}

allowances! {
    // SQL with several right outcomes.
    RowOrder "row-order": Accept Statement, Every, Sqlite("lang_select.html#the_order_by_clause"),
        "The outcome is the reference's with its rows in another order";
    OpenResult "open-result": Skip Statement, Every, Sqlite("lang_select.html#the_order_by_clause"),
        "The reference's outcome changes with the order of rows, or rests on values that are open";
    Chance "chance": Skip Statement, Every, Sqlite("lang_corefunc.html#random"),
        "The statement draws random numbers";
    OpenColumn "open-column": Skip Value, Every, Sqlite("autoinc.html"),
        "A column holds random values, or rowids that were given out in an open order";
    OpenTable "open-table": Skip Table, Every, Sqlite("lang_update.html"),
        "A statement with an open outcome wrote to the table, which makes the run inconclusive";
    NoiseColumn "noise-column": Skip Value, Every, Manual("unsafe-statements.md"),
        "A column named shakedown_noise holds what only the replica check compares";
    OtherMistake "other-mistake": Accept Statement, Every, Sqlite("rescode.html#error"),
        "A statement has several mistakes, and the target names another that the reference confirms";
    SkippedExpression "skipped-expression": Skip Statement, Without(SamePlans), Sqlite("optoverview.html"),
        "An expression fails under one plan, and another has no need to evaluate it";
    MalformedJsonb "malformed-jsonb": Skip Statement, Without(SamePlans), Sqlite("json1.html#handling_of_malformed_jsonb"),
        "A JSON function refuses a blob that only looks like JSONB, or JSONB cast to text, where the reference makes something of it";
    InvalidUtf16 "invalid-utf16": Accept Value, Without(SamePlans), Sqlite("invalidutf.html"),
        "Text keeps half of a surrogate pair, which the reference joins with the next character";
    EqualValue "equal-value": Accept Value, Every, Sqlite("lang_select.html#removal_of_duplicate_rows_distinct_processing_"),
        "Of values that compare equal, such as 1 and 1.0, a rewritten form of a query keeps another, or DISTINCT or a compound that of another group";
    HalfReadQuery "half-read-query": Skip Statement, Every, Sqlite("isolation.html"),
        "A query goes on after its connection has changed the database or as the clock that it reads moves, or stops short of its error";
    EarlyDeferral "early-deferral": Accept Transaction, Every, Sqlite("pragma.html#pragma_defer_foreign_keys"),
        "defer_foreign_keys was set outside a transaction, and has lapsed before the next";
    FullTable "full-table": Accept Transaction, Every, Sqlite("lang_transaction.html#response_to_errors_within_a_transaction"),
        "A table that has no rowid left undoes the statement where the reference undoes the transaction, or the reverse";
    UnspecifiedCounter "unspecified-counter": Skip Value, Every, Sqlite("c3ref/last_insert_rowid.html"),
        "changes() or last_insert_rowid() differs after a schema change or a statement that failed";
    NumberedColumns "numbered-columns": Skip Value, Every, Sqlite("c3ref/column_name.html"),
        "Columns of one name are told apart by other numbers, which SQLite draws at random after the fifth";
    UnusedColumns "unused-columns": Skip Value, Every, Sqlite("c3ref/column_count.html"),
        "A pragma or a schema change gives no rows, and names other columns";
    PhysicalAnswer "physical-answer": Skip Value, Every, Sqlite("eqp.html"),
        "The answer tells of plans, pages, statistics, a log's bytes or a build's defaults";
    RefusedPragma "refused-pragma": Accept Statement, Every, Sqlite("pragma.html"),
        "The target refuses EXPLAIN, a pragma about files that no run needs, or one that SQLite doesn't have";
    PartialIndexRefused "partial-index-refused": Skip Index, Every, Sqlite("partialindex.html#queries_using_partial_indexes"),
        "The planner won't scan a partial index under its own WHERE clause";
    UnusedIndex "unused-index": Accept Statement, Every, Sqlite("lang_delete.html#the_truncate_optimization"),
        "A DELETE of all rows scans none, and so runs though the index after its INDEXED BY couldn't serve";

    // Faults and rivals, of which the reference knows nothing.
    BusyError "busy-error": Accept Statement, Every, Sqlite("rescode.html#busy"),
        "The statement fails and changes nothing, as a rival holds its lock or has overtaken its snapshot";
    BusyAtOnce "busy-at-once": Accept Statement, Every, Sqlite("c3ref/busy_handler.html"),
        "A busy error comes before the timeout, where the connection reads already and waiting could deadlock";
    CoarseSleep "coarse-sleep": Accept Statement, Targets::Sqlite(&[OLDEST..3_042_000]), Sqlite("compile.html#have_usleep"),
        "A build that sleeps in whole seconds rounds its busy timeout down";
    LockedError "locked-error": Accept Statement, Every, Sqlite("rescode.html#locked"),
        "The statement is refused and changes nothing, as its own connection's query or transaction is in the way";
    IoError "io-error": Accept Statement, Every, Sqlite("lang_transaction.html#response_to_errors_within_a_transaction"),
        "A fault makes the statement fail, and undoes it or its whole transaction";
    CommitInDoubt "commit-in-doubt": Accept Transaction, Every, Sqlite("atomiccommit.html"),
        "A commit that failed or was cut short is there all the same, whole";
    LostCommits "lost-commits": Accept Transaction, Every, Sqlite("pragma.html#pragma_synchronous"),
        "Power loss takes the newest commits, as synchronous below FULL allows. In your own SQL, only on request";
    JournalReturns "journal-returns": Accept Transaction, Every, Sqlite("pragma.html#pragma_synchronous"),
        "Power loss takes the newest commit, as journal_mode=DELETE with synchronous=FULL allows";

    // What a program may do otherwise, when it is run again.
    VaryingValue "varying-value": Skip Value, Programs, Manual("programs.md"),
        "A column, or the name of a database, holds times or random values, which differ between two undisturbed runs";
    RenumberedRows "renumbered-rows": Skip Value, Programs, Sqlite("autoinc.html"),
        "Rows have other AUTOINCREMENT keys than in an undisturbed run, as an insert that is ignored uses one up";

    // What a target doesn't claim.
    StaleSchema "stale-schema": Accept Statement, Without(FreshSchema), Sqlite("rescode.html#schema"),
        "A statement is compiled against the schema that its connection last loaded";
    OwnWording "own-wording": Skip Value, Without(ExactTexts), Sqlite("c3ref/column_name.html"),
        "An error has the right class and other words, or a column another name";
    IgnoredPragma "ignored-pragma": Skip Statement, Without(ExactTexts), Sqlite("pragma.html"),
        "A pragma about a setting gives no answer, as one that the target doesn't know, or its cache stays larger than was asked";
    SchemaText "schema-text": Skip Value, Without(ExactSchema), Sqlite("schematab.html"),
        "The schema's SQL is spelled another way, indexes are listed in another order, or a sequence at 0 has no row";

    // Replication.
    UnsafeStatement "unsafe-statement": Skip Transaction, Every, Manual("unsafe-statements.md"),
        "A replica differs after a statement that was logged as text with a warning";
    LogGone "log-gone": Accept Transaction, Every, Manual("replication.md"),
        "A replica can't follow, as the log was purged or switched off";

    // A user's migration.
    Upkeep "upkeep": Accept Table, Every, Sqlite("lang_vacuum.html"),
        "A crash leaves a migration whole or absent but for a commit that changes no content, such as VACUUM or ANALYZE";
    OwnFunction "own-function": Skip Statement, Every, Sqlite("appfunc.html"),
        "A view or trigger that a migration leaves needs a function or collation that SQLite lacks";
    UnstatedCascade "unstated-cascade": Accept Table, Every, Sqlite("foreignkeys.html#fk_enable"),
        "A DROP TABLE would cascade with foreign keys on, but nothing mentions them, and SQLite's default is off";
    DropCascade "drop-cascade": Accept Table, Every, OnRequest("workloads.md"),
        "A migration's DROP TABLE deletes or changes rows of a table that survives";
    DanglingNames "dangling-names": Accept Table, Every, OnRequest("workloads.md"),
        "A migration leaves a view, trigger or foreign key that doesn't resolve";
    Orphans "orphans": Accept Table, Every, OnRequest("workloads.md"),
        "A migration leaves new foreign key violations";
    SearchDrift "search-drift": Accept Index, Every, OnRequest("workloads.md"),
        "A full-text index with external content doesn't match its table";

    // Bugs of SQLite that give a wrong answer.
    ReturningLosesReal "returning-case-loses-real": Accept Value, ALL_RELEASES, Bug("returning-case-loses-real.sql"),
        "RETURNING gives an integer for a whole number that an expression passes on from a REAL column";
    NegativeZero "partial-index-negative-zero": Accept Value, LATEST_RELEASES, Bug("partial-index-negative-zero.sql"),
        "A query through a partial index on `x = -0.0` gives a real for the integer 0 that the row holds";
    LeastInteger "update-changes-least-integer": Accept Value, LATEST_RELEASES, Bug("update-changes-least-integer.json"),
        "An UPDATE turns the real -2^63 in another column into an integer, and leaves the real in its index";
    SharedExpression "any-column-takes-other-type": Skip Run, ALL_RELEASES, Bug("any-column-takes-other-type.json"),
        "A generated ANY column is read from an index on another column with the same expression, and has that one's type";
    CountedView "dropped-view-is-counted": Skip Run, LATER_RELEASES, Bug("dropped-view-is-counted.json"),
        "count(*) of a compound view that reads no table doesn't notice that another connection has dropped the view";
    ShadowedTable "prepared-statement-misses-new-table": Skip Run, ALL_RELEASES, Bug("prepared-statement-misses-new-table.json"),
        "A prepared statement keeps to an attached table, though main has since got one of that name";
    IndexLosesReal "index-case-loses-real": Accept Value, ALL_RELEASES, Bug("index-case-loses-real.json"),
        "An index on a CASE, or another expression that passes its operand on, gives an integer for a whole number from a generated REAL column";
    WindowSum "window-sum-stays-real": Accept Value, ALL_RELEASES, Bug("window-sum-stays-real.json"),
        "A window's sum stays a real after the last real has left its frame, and is NULL after an infinity has";
    PlannerError "planner-error": Skip Statement, LATER_RELEASES, Bug("planner-error.json"),
        "A query through a partial index fails with an internal error, beside a generated column or a row value";
    FailedAlter "failed-alter-stays-in-memory": Skip Statement, ALL_RELEASES, Bug("failed-alter-stays-in-memory.sql"),
        "After a schema change has failed, its connection compiles against what it would have made";
    FailedRollback "failed-rollback-shows-header": Skip Statement, ALL_RELEASES, Bug("failed-rollback-shows-header.json"),
        "After a rollback has failed beside an open query, user_version and schema_version are the undone ones";
    FailedLoad "failed-load-feigns-corruption": Accept Statement, LATER_RELEASES, Bug("failed-load-feigns-corruption.json"),
        "After a schema load has failed beside an open query, statements report a malformed schema";
    KeyCheck "key-check-feigns-corruption": Skip Run, LATEST_RELEASES, Bug("key-check-feigns-corruption.json"),
        "An UPDATE of a table that refers to itself, and has a partial index on an expression, reports a sound file as malformed";
    ReplacedParent "replace-action-feigns-corruption": Skip Run, ALL_RELEASES, Bug("replace-action-feigns-corruption.json"),
        "An UPDATE that replaces the parent of its own row, whose foreign key then changes that row, reports a sound file as malformed";
    FaultInVirtualTable "fault-in-virtual-table": Accept Statement, ALL_RELEASES, Bug("fault-in-virtual-table.json"),
        "An I/O error or a lock that a virtual table meets comes back under another code, or again in the next statement";
    SkippedTimeout "timeout-skipped-after-timeout": Accept Statement, ALL_RELEASES, Bug("timeout-skipped-after-timeout.json"),
        "After a statement has waited out the busy timeout, the next doesn't wait if it must load the schema";

    // Bugs of SQLite that lose or damage data.
    FailedRelease "failed-release-hides-rollback": Accept Transaction, ALL_RELEASES, Loss {
            case: "failed-release-hides-rollback.json",
            cure: "Open the transaction with BEGIN, or run ROLLBACK after any error from RELEASE",
        },
        "An I/O error in the outermost RELEASE rolls back but leaves a transaction open, whose COMMIT saves nothing";
    LostCommitReturns "lost-commit-returns": Accept Transaction, ALL_RELEASES, Loss {
            case: "lost-commit-returns.json",
            cure: "Use synchronous=FULL, or run PRAGMA wal_checkpoint(TRUNCATE) when the program starts",
        },
        "Repeating a commit that power loss took mends the WAL's checksums, and a later lost commit comes back";
    HalfPlayedJournal "failed-rollback-to-damages-file": Skip Run, ALL_RELEASES, Loss {
            case: "failed-rollback-to-damages-file.json",
            cure: "Run ROLLBACK, and nothing before it, after a ROLLBACK TO has failed",
        },
        "ROLLBACK TO meets EIO halfway through the journal, a later statement writes on from there, and the transaction is only half undone";
    UnreadStatistics "unread-statistics-lose-commit": Skip Run, ALL_RELEASES, Loss {
            case: "unread-statistics-lose-commit.json",
            cure: "Check that a schema change is there after it has succeeded, or drop sqlite_stat1 and any sqlite_stat4 before it and run ANALYZE after",
        },
        "An I/O error while statistics are read rolls back and is ignored, so a statement succeeds and saves nothing";
    OvertakenAlter "failed-alter-outlives-transaction": Skip Run, ALL_RELEASES, Loss {
            case: "failed-alter-outlives-transaction.json",
            cure: "Run ROLLBACK after an ALTER TABLE has failed, or reopen the connection",
        },
        "A connection keeps the schema of its failed ALTER TABLE for good, once another's change has brought the file to the same version";
    StaleDeferral "stale-deferral-keeps-row": Skip Run, ALL_RELEASES, Loss {
            case: "stale-deferral-keeps-row.json",
            cure: "Prepare a statement again after the transaction in which defer_foreign_keys was on",
        },
        "A write that was prepared under defer_foreign_keys fails in a later transaction, and keeps its row";
    UnopenedJournal "unopened-journal-keeps-rows": Skip Run, ALL_RELEASES, Loss {
            case: "unopened-journal-keeps-rows.json",
            cure: "Set temp_store to MEMORY, or roll the transaction back after SQLITE_CANTOPEN",
        },
        "After a SAVEPOINT, a write that can't open a temporary file fails, and keeps its earlier rows";
    TornHeader "torn-header": Skip Run, ALL_RELEASES, Loss {
            case: "torn-header-sets-vacuum-flag.json",
            cure: "Create a database under another name and rename it, or reopen one that recovery has left empty",
        },
        "A new database takes a vacuum flag or reserved bytes from a torn header that recovery has rolled back";
    ShrinkingCommit "shrinking-commit": Skip Run, ALL_RELEASES, Loss {
            case: "shrinking-commit.json",
            cure: "Use synchronous=EXTRA, or another journal_mode than DELETE",
        },
        "A commit cuts the file short before its journal's removal is durable, and after power loss the journal is played into a file that lacks pages";
    ReusedJournal "reused-journal-undoes-half": Skip Run, ALL_RELEASES, Loss {
            case: "reused-journal-undoes-half.json",
            cure: "Use journal_mode=WAL or DELETE",
        },
        "A process dies before it has synced its emptied journal, the next writes over that, and after power loss half of the old journal is played back";
    TornJournal "torn-journal-sets-size": Skip Run, ALL_RELEASES, Loss {
            case: "torn-journal-sets-size.json",
            cure: "Use another journal_mode than PERSIST",
        },
        "Power loss tears the zeroing of a kept journal's header, and recovery gives the database whatever size is left there";
    PaddedCommit "padded-commit-is-torn": Skip Run, ALL_RELEASES, Loss {
            case: "padded-commit-is-torn.json",
            cure: "Run PRAGMA wal_checkpoint(TRUNCATE) when the program starts, on a disk without powersafe overwrite",
        },
        "Power loss takes the padding of a WAL commit, so the next is written into its sector, and tearing that loses both";
    Utf16Blob "utf-16-blob-changes-value": Skip Run, LATER_RELEASES, Loss {
            case: "utf-16-blob-changes-value.json",
            cure: "In a UTF-16 database, CAST a blob to TEXT before a text function gets it",
        },
        "In UTF-16, a blob that a function has read as text has another value for the next, which can damage an index";
    JsonSubtype "json-subtype-damages-index": Skip Run, LATER_RELEASES, Loss {
            case: "json-subtype-damages-index.json",
            cure: "In an index or a generated column, give a JSON function json(x) or x || '', and not a bare column",
        },
        "A value that a JSON function has made counts as JSON while its row is written, and as text afterwards, which can damage an index";
    QuotedText "added-column-damages-index": Skip Run, ALL_RELEASES, Loss {
            case: "added-column-damages-index.json",
            cure: "Write text in single quotes, or run REINDEX after ADD COLUMN",
        },
        "An index takes a word in double quotes for text, and ADD COLUMN makes that a column's name without building the index again";
    LeastReal "least-real-damages-index": Skip Run, LATEST_RELEASES, Loss {
            case: "least-real-damages-index.json",
            cure: "Store no number at or below -2^63 as text in a numeric column",
        },
        "Text that reads as the real -2^63 is stored as a real, and is an integer to a generated column or an index";
    WalResetRace "wal-reset-race": Skip Run,
        Targets::Sqlite(&[OLDEST..3_044_006, 3_045_000..3_050_007, 3_051_000..3_051_003]),
        Mended { case: "wal-reset-race.json", cure: "Upgrade to SQLite 3.51.3, 3.50.7 or 3.44.6" },
        "A checkpoint goes on after another connection has started the WAL over, and marks frames as copied that weren't";
    KeptRows "aborted-statement-keeps-rows": Skip Run, Targets::Sqlite(&[OLDEST..3_055_000]), Mended {
            case: "strict-error-keeps-rows.sql",
            cure: "Upgrade to SQLite 3.55.0, or run ROLLBACK after a statement has failed",
        },
        "Inside a transaction, a write that fails on a value's type or on the depth of its triggers keeps its earlier rows";
    SpilledSavepoint "rollback-to-breaks-checksums": Skip Run, Targets::Sqlite(&[OLDEST..3_050_004]), Mended {
            case: "rollback-to-breaks-checksums.json",
            cure: "Upgrade to SQLite 3.50.4 or later, or set cache_spill=OFF",
        },
        "After ROLLBACK TO has undone pages that were spilled to the WAL, recovery rejects the transaction's commit";
}
