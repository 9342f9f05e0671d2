//! Realistic bugs that can be switched on, to show that the simulator finds them.
//!
//! The switch belongs to a thread, because a simulation runs all its connections on one.

use std::cell::Cell;
use std::hint::black_box;

macro_rules! bugs {
    ($($bug:ident $name:literal $effect:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Bug { $($bug,)* Fatal(Fatality) }

        const BUGS: &[Plant] = &[$(Plant { bug: Bug::$bug, name: $name, effect: $effect },)*];
    };
}

bugs! {
    SchemaSurvivesRollback "schema-survives-rollback" "ROLLBACK keeps the transaction's schema",
    SchemaSurvivesRollbackTo "schema-survives-rollback-to" "ROLLBACK TO keeps the savepoint's schema changes",
    DdlCommits "ddl-commits" "a schema change commits the transaction around it",
    CookieNotAdvanced "cookie-not-advanced" "a schema change leaves the schema cookie as it was",
    UncommittedSchemaPublished "uncommitted-schema-published" "other connections take up a schema before it commits",
    IndexKeepsOldRowid "index-keeps-old-rowid" "after a key change, an index whose columns weren't set points to the old rowid",
    CdcKeyChangeAsUpdate "cdc-key-change-as-update" "a key change is logged as an update",
    CdcMissesDeclaredKeyChange "cdc-misses-declared-key-change" "a change to a primary key that isn't the rowid is logged as an update",
    CdcMissesDisplacedRow "cdc-misses-displaced-row" "a row that REPLACE displaces isn't logged",
    CdcLogsOwnTable "cdc-logs-own-table" "changes to the connection's own log are logged",
    CdcLeaksToOtherConnection "cdc-leaks-to-other-connection" "one connection's capture setting reaches another",
    CdcWrongBeforeImage "cdc-wrong-before-image" "an upsert's before image holds the new values",
    UpsertSkipsIndexes "upsert-skips-indexes" "DO UPDATE leaves the indexes as they were",
    PartialIndexIgnoresFilterUpdate "partial-index-ignores-filter-update" "an UPDATE of only a partial index's condition leaves that index as it was",
    ReplaceSkipsCascade "replace-skips-cascade" "a row that REPLACE displaces sets off no foreign-key action",
    FailedStatementKeepsViolations "failed-statement-keeps-violations" "an undone statement still counts towards the deferred foreign-key violations",
    UnsafetyNotInheritedThroughView "unsafety-not-inherited-through-view" "what makes a view's query unsafe doesn't count against a statement that reads the view",
    UnsafetyNotInheritedThroughTrigger "unsafety-not-inherited-through-trigger" "what makes a trigger unsafe doesn't count against a statement that fires it",
    PoolSharesBuffer "pool-shares-buffer" "the pool hands one buffer to two users",
    PoolServesStalePage "pool-serves-stale-page" "the pool serves an outdated copy of a page",
    EveryFrameCommits "every-frame-commits" "every WAL frame is marked as a commit",
    WalTruncatedBeforeSync "wal-truncated-before-sync" "the WAL is truncated before the database is synced",
    NoSyncAfterWalReset "no-sync-after-wal-reset" "the first commit after a WAL reset skips its sync",
    FailedSyncBelieved "failed-sync-believed" "a failed sync is retried and believed",
    CheckpointMissesWalReset "checkpoint-misses-wal-reset" "a checkpoint misses a concurrent WAL reset",
    CheckpointIgnoresOtherProcesses "checkpoint-ignores-other-processes" "a checkpoint goes past the snapshots of other processes",
    CloseIgnoresOtherProcesses "close-ignores-other-processes" "closing removes the WAL while another process has it open",
    PoolSurvivesForeignReset "pool-survives-foreign-reset" "cached pages are kept when another process has reset the WAL",
    ForeignSchemaChangeMissed "foreign-schema-change-missed" "the schema is kept when another process has changed it",
    TornIndexNotRecovered "torn-index-not-recovered" "survivors wait for a writer that died while it published a commit",
    SurvivorMissesHotJournal "survivor-misses-hot-journal" "a hot journal is looked for only when the file is opened",
    JournalSyncedLate "journal-synced-late" "the database is overwritten before its journal is synced",
    MovedDatabaseWritten "moved-database-written" "a database that has been moved or deleted still takes commits",
    CloseRemovesAnothersWal "close-removes-anothers-wal" "closing a moved database removes the WAL of the one that took its name",
    ReservedBytesSpoiled "reserved-bytes-spoiled" "a file whose reserved bytes are in use is written",
    FailedStatementKeepsRows "failed-statement-keeps-rows" "a failed statement keeps its first rows",
    OverflowPagesLeak "overflow-pages-leak" "a deleted row's overflow pages aren't freed",
    UnsyncedCommitShipped "unsynced-commit-shipped" "a source ships commits that power loss can take back",
    ReplicaTakesWrites "replica-takes-writes" "a replica takes a write of its own",
    ForeignWriteToSourceMissed "foreign-write-to-source-missed" "replicas aren't told that SQLite has written to their source",
    ForeignWriteToReplicaMissed "foreign-write-to-replica-missed" "a replica goes on following after SQLite has written to it",
    TransactionAppliedTwice "transaction-applied-twice" "a replica records its position in a commit of its own, so a crash makes it repeat a transaction",
}

/// How a fatal bug takes its process down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fatality {
    Abort,
    StackOverflow,
    Spin,
    Deadlock,
    Gluttony,
}

/// These test the simulator's worker processes and not its checks, so [`Plant::all`] leaves them out.
const FATAL_BUGS: &[Plant] = &[
    Plant::fatal(Fatality::Abort, "drop-aborts", "DROP aborts the process"),
    Plant::fatal(Fatality::StackOverflow, "drop-overflows-stack", "DROP recurses without end"),
    Plant::fatal(Fatality::Spin, "drop-spins", "DROP loops without any I/O"),
    Plant::fatal(Fatality::Deadlock, "drop-blocks", "DROP waits for a thread that doesn't exist"),
    Plant::fatal(Fatality::Gluttony, "drop-eats-memory", "DROP allocates without end"),
];

thread_local! {
    static ACTIVE: Cell<[Option<Bug>; 2]> = const { Cell::new([None; 2]) };
}

/// One bug that can be switched on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plant {
    bug: Bug,
    name: &'static str,
    effect: &'static str,
}

impl Plant {
    const fn fatal(fatality: Fatality, name: &'static str, effect: &'static str) -> Self {
        Self { bug: Bug::Fatal(fatality), name, effect }
    }

    /// Every bug.
    pub fn all() -> &'static [Plant] {
        BUGS
    }

    /// The bug of that name.
    pub fn named(name: &str) -> Option<Plant> {
        BUGS.iter().chain(FATAL_BUGS).copied().find(|plant| plant.name == name)
    }

    /// The name that `--plant` takes.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// What goes wrong, in one line.
    pub fn effect(self) -> &'static str {
        self.effect
    }
}

/// Switches one bug on for this thread, and any other off.
pub fn activate(plant: Option<Plant>) {
    activate_both([plant, None]);
}

/// Switches two bugs on at once, to show that the simulator tells them apart.
pub fn activate_both(plants: [Option<Plant>; 2]) {
    ACTIVE.set(plants.map(|plant| Some(plant?.bug)));
}

pub(crate) fn is_on(bug: Bug) -> bool {
    ACTIVE.get().contains(&Some(bug))
}

/// Never returns, if a fatal bug is on and `sql` sets it off.
pub(crate) fn strike(sql: &str) {
    let ([Some(Bug::Fatal(fatality)), _] | [_, Some(Bug::Fatal(fatality))]) = ACTIVE.get() else {
        return;
    };
    if !sql.starts_with("DROP") {
        return;
    }
    loop {
        match fatality {
            Fatality::Abort => std::process::abort(),
            Fatality::StackOverflow => black_box(strike as fn(&str))(sql),
            Fatality::Spin => std::hint::spin_loop(),
            Fatality::Deadlock => std::thread::park(),
            Fatality::Gluttony => std::mem::forget(black_box(vec![1_u8; 1 << 20])),
        }
    }
}
