//! What a database's migration tool has noted there as done.

use serde::{Deserialize, Serialize};

use super::Result;
use super::sql::ask;
use crate::target::Connection;

/// The tools' tables, each with a query for the versions or names of the files that are done.
const LISTS: [&str; 9] = [
    "SELECT version FROM schema_migrations",
    "SELECT version_id FROM (SELECT version_id, is_applied, max(id) FROM goose_db_version GROUP BY 1)
     WHERE is_applied",
    "SELECT version FROM _sqlx_migrations WHERE success",
    "SELECT version FROM __diesel_schema_migrations",
    "SELECT version FROM flyway_schema_history WHERE success",
    "SELECT version FROM refinery_schema_history",
    "SELECT migration_name FROM _prisma_migrations WHERE finished_at IS NOT NULL",
    "SELECT name FROM d1_migrations",
    "SELECT id FROM gorp_migrations",
];

/// golang-migrate keeps only the newest version. Drizzle has a row for each file, which it numbers from 0.
const NEWEST: [&str; 2] = [
    "SELECT version FROM schema_migrations WHERE dirty IS NOT NULL",
    "SELECT count(*) - 1 FROM __drizzle_migrations",
];

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Applied {
    /// Whether it has a tool's table at all.
    pub has_table: bool,
    pub listed: Vec<String>,
    /// All up to this number are done.
    pub newest: Option<i64>,
    pub user_version: i64,
}

impl Applied {
    pub fn read(database: &dyn Connection) -> Result<Self> {
        let version = ask(database, "PRAGMA user_version")?.concat();
        let answers = |queries: &[&str]| {
            Vec::from_iter(queries.iter().filter_map(|sql| Some(ask(database, sql).ok()?.concat())))
        };
        let (lists, newest) = (answers(&LISTS), answers(&NEWEST));
        let listed =
            lists.iter().flatten().map(|it| it.as_str().map_or(it.to_string(), str::to_owned));
        Ok(Self {
            has_table: !lists.is_empty() || !newest.is_empty(),
            listed: listed.collect(),
            newest: newest.iter().flatten().filter_map(|it| it.as_integer()).max(),
            user_version: version.first().and_then(|it| it.as_integer()).unwrap_or(0),
        })
    }
}
