//! The names by which SQL reaches the replication log.

use super::tokens;

/// The pragma that switches the log.
pub(crate) const LOG_PRAGMA: &str = "binlog";
pub(crate) const FORMAT_PRAGMA: &str = "binlog_format";
pub(crate) const PURGE_PRAGMA: &str = "binlog_purge";

/// Where a source keeps its log.
pub(crate) const LOG_TABLE: &str = "sqlite_binlog";

/// The tables whose rows are replication's own, and say nothing about the data.
pub(crate) const OWN_TABLES: [&str; 2] = [LOG_TABLE, "sqlite_replica"];

pub(crate) fn names_binlog(sql: &str) -> bool {
    sql.contains(LOG_TABLE) && tokens(sql).any(|it| it.is(LOG_TABLE))
}
