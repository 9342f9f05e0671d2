//! Turso's own tables, and the SQL of its change capture.

use crate::target::{CommitLog, Dialect};

pub(super) const DIALECT: Dialect = Dialect {
    private_prefix: Some("__turso_internal_"),
    commit_log: Some(&LOG),
    has_schemas: false,
    takes_samples: false,
    makes_sample_table: false,
};

/// A record of type 2 marks each commit.
const LOG: CommitLog = CommitLog {
    pragma: "capture_data_changes_conn",
    modes: &["id", "before", "after", "full"],
    table: "turso_cdc",
    column: "change_txn_id",
    // For each row change: its time, type, table and rowid, and the time of the commit record that
    // closes its transaction. Also any commit record that came before its statement had ended.
    // A row's delete with its insert right after is an update: Turso logs one so if it sets the key.
    digest: "\
        WITH halves AS (SELECT d.change_id FROM turso_cdc d JOIN turso_cdc i \
        ON i.change_id = d.change_id + 1 WHERE d.change_type = -1 AND i.change_type = 1 \
        AND i.id = d.id AND i.table_name = d.table_name AND i.change_time = d.change_time) \
        SELECT r.change_time, CASE WHEN r.change_id IN (SELECT change_id FROM halves) THEN 0 \
        ELSE r.change_type END, lower(r.table_name), r.id, \
        (SELECT c.change_time FROM turso_cdc c WHERE c.change_id > r.change_id AND c.change_type = 2 \
        AND c.change_txn_id = r.change_txn_id ORDER BY c.change_id LIMIT 1) \
        FROM turso_cdc r WHERE r.change_type <> 2 AND r.table_name NOT LIKE 'sqlite%' \
        AND r.change_id - 1 NOT IN (SELECT change_id FROM halves) \
        UNION ALL SELECT c.change_time, 2, 'an early commit record', NULL, NULL \
        FROM turso_cdc c JOIN turso_cdc n ON n.change_id = c.change_id + 1 \
        WHERE c.change_type = 2 AND n.change_time = c.change_time",
    set_up: &[
        "CREATE TABLE IF NOT EXISTS turso_cdc (change_id INTEGER PRIMARY KEY AUTOINCREMENT, \
         change_time INTEGER, change_txn_id INTEGER, change_type INTEGER, table_name TEXT, id, \
         before BLOB, after BLOB, updates BLOB)",
        "CREATE TABLE IF NOT EXISTS turso_cdc_version (table_name TEXT PRIMARY KEY, version TEXT NOT NULL)",
        "INSERT OR IGNORE INTO turso_cdc_version VALUES ('turso_cdc', 'v2')",
    ],
    append_change: "INSERT INTO turso_cdc (change_time, change_txn_id, change_type, table_name, id) \
        VALUES (?1, ?2, ?3, ?4, ?5)",
    append_commit: "INSERT INTO turso_cdc (change_time, change_txn_id, change_type) \
        SELECT ?1, ?2, 2 FROM turso_cdc WHERE change_txn_id = ?2 \
        AND change_type <> 2 AND change_id = (SELECT max(change_id) FROM turso_cdc)",
    // Turso numbers its records without the sequence.
    after_append: "DELETE FROM sqlite_sequence WHERE name = 'turso_cdc'",
};
