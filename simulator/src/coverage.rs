//! Counts of what happened in runs, as opposed to what was generated.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

macro_rules! counters {
    ($($counter:ident $name:literal,)* ; $($reason:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Counter { $($counter,)* }

        const NAMES: &[&str] = &[
            $($name,)*
            $(concat!("unsafe_", $reason),)*
            $(concat!("unsafe_but_equal_", $reason),)*
        ];
    };
}

counters! {
    RowsWritten "rows_written",
    RowsRead "rows_read",
    DdlRolledBack "ddl_rolled_back",
    DdlCommitted "ddl_committed",
    PrimaryKeyChanged "primary_key_changed",
    RowsDisplaced "rows_displaced",
    CdcToggled "cdc_toggled",
    CdcRecordsChecked "cdc_records_checked",
    CdcBeforeImagesChecked "cdc_before_images_checked",
    CdcAfterImagesChecked "cdc_after_images_checked",
    CdcSchemaChangesChecked "cdc_schema_changes_checked",
    CdcTransactionsContinued "cdc_transactions_continued",
    CdcLogsWidened "cdc_logs_widened",
    CdcRowidOnlyInWideLog "cdc_rowid_only_in_wide_log",
    CdcRebuilds "cdc_rebuilds",
    CdcRecordsRebuilt "cdc_records_rebuilt",
    TransactionsReplicated "transactions_replicated",
    ReplicatedInStatement "replicated_in_statement",
    ReplicatedInMixed "replicated_in_mixed",
    ReplicatedInRow "replicated_in_row",
    ReplicaSnapshots "replica_snapshots",
    ReplicaResynchronised "replica_resynchronised",
    ReplicaCrashes "replica_crashes",
    ReplicationRefusals "replication_refusals",
    ReplicaWritesTried "replica_writes_tried",
    SqliteVisits "sqlite_visits",
    SqliteVisitsNoticed "sqlite_visits_noticed",
    WarnedDifferences "warned_differences",
    SafeStatementsChecked "safe_statements_checked",
    StatementsOverlapped "statements_overlapped",
    StatementsFailed "statements_failed",
    FailedMidStatement "failed_mid_statement",
    Commits "commits",
    CommitsInDoubt "commits_in_doubt",
    CommitsLost "commits_lost",
    InvariantsChecked "invariants_checked",
    Rollbacks "rollbacks",
    SavepointRollbacks "savepoint_rollbacks",
    BusyErrors "busy_errors",
    IoErrors "io_errors",
    Checkpoints "checkpoints",
    Spills "spills",
    Recoveries "recoveries",
    RunsWithProcesses "runs_with_processes",
    RunsWithBothEngines "runs_with_both_engines",
    KillsBesideSurvivors "kills_beside_survivors",
    KillsMidCommit "kills_mid_commit",
    KillsMidCheckpoint "kills_mid_checkpoint",
    KillsMidRecovery "kills_mid_recovery",
    Reopens "reopens",
    DamagesNoticed "damages_noticed",
    RareFormatsRead "rare_formats_read",
    FilesMoved "files_moved",
    ReservedBytesTried "reserved_bytes_tried",
    IndexesProbed "indexes_probed",
    QueriesHalfRead "queries_half_read",
    ParametersBound "parameters_bound",
    Join "sql_join",
    LeftJoin "sql_left_join",
    CrossJoin "sql_cross_join",
    RightJoin "sql_right_join",
    Subquery "sql_subquery",
    GroupBy "sql_group_by",
    Having "sql_having",
    Distinct "sql_distinct",
    Compound "sql_compound",
    Cte "sql_cte",
    RecursiveCte "sql_recursive_cte",
    ViewRead "sql_view_read",
    TriggerFired "sql_trigger_fired",
    InsteadOfTrigger "sql_instead_of_trigger",
    Raise "sql_raise",
    InsertSelect "sql_insert_select",
    CreateTableAs "sql_create_table_as",
    Upsert "sql_upsert",
    Returning "sql_returning",
    OrAbort "sql_or_abort",
    OrFail "sql_or_fail",
    OrIgnore "sql_or_ignore",
    OrReplace "sql_or_replace",
    OrRollback "sql_or_rollback",
    CheckViolated "sql_check_violated",
    UniqueViolated "sql_unique_violated",
    NotNullViolated "sql_not_null_violated",
    ForeignKeyViolated "sql_foreign_key_violated",
    ForeignKeyDeferred "sql_foreign_key_deferred",
    ForeignKeyAction "sql_foreign_key_action",
    PartialIndex "sql_partial_index",
    ExpressionIndex "sql_expression_index",
    DescendingIndex "sql_descending_index",
    Collation "sql_collation",
    WithoutRowid "sql_without_rowid",
    StrictViolated "sql_strict_violated",
    AddColumn "sql_add_column",
    DropColumn "sql_drop_column",
    RenameColumn "sql_rename_column",
    RenameTable "sql_rename_table",
    ScalarFunction "sql_scalar_function",
    AggregateFunction "sql_aggregate_function",
    DateFunction "sql_date_function",
    RegisteredFunction "sql_registered_function",
    Pragma "sql_pragma",
    ExplainQueryPlan "sql_explain_query_plan",
    // The reasons for which a statement is unsafe to replicate as text. Each has two counters.
    ;
    "uuid" "sysdate" "random" "connection" "machine" "registered_function" "autoincrement" "delayed"
    "limit" "scalar_subquery" "generated_keys" "conflict_order" "unique_update" "trigger_order"
    "update_from" "self_reference" "aggregate_order" "bare_column" "real_sum" "equal_values"
    "registered_collation" "other_database"
}

/// How often each thing of interest happened. In JSON, an object by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "BTreeMap<String, u64>", into = "BTreeMap<String, u64>")]
pub struct Coverage([u64; NAMES.len()]);

impl Coverage {
    /// Every counter's name and count, zeros included.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
        NAMES.iter().copied().zip(self.0)
    }

    pub(crate) fn add(&mut self, counter: Counter, count: usize) {
        self.0[counter as usize] += count as u64;
    }

    pub(crate) fn mark(&mut self, counter: Counter, happened: bool) {
        self.add(counter, usize::from(happened));
    }

    /// Counts a warning that gave this reason.
    pub(crate) fn mark_unsafe(&mut self, reason: &str) {
        self.mark_reason("unsafe_", reason);
    }

    /// Counts a warning after which the replica was equal all the same.
    pub(crate) fn mark_harmless(&mut self, reason: &str) {
        self.mark_reason("unsafe_but_equal_", reason);
    }

    /// A target's reasons of its own have no counter.
    fn mark_reason(&mut self, prefix: &str, reason: &str) {
        let name = format!("{prefix}{}", reason.replace('-', "_"));
        if let Some(index) = NAMES.iter().position(|it| *it == name) {
            self.0[index] += 1;
        }
    }
}

impl Default for Coverage {
    fn default() -> Self {
        Self([0; NAMES.len()])
    }
}

impl AddAssign<&Self> for Coverage {
    fn add_assign(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
    }
}

impl From<BTreeMap<String, u64>> for Coverage {
    fn from(counts: BTreeMap<String, u64>) -> Self {
        Self(std::array::from_fn(|index| counts.get(NAMES[index]).copied().unwrap_or(0)))
    }
}

impl From<Coverage> for BTreeMap<String, u64> {
    fn from(coverage: Coverage) -> Self {
        coverage.iter().map(|(name, count)| (name.to_owned(), count)).collect()
    }
}
