//! SQLite enforces foreign keys by counting, and can miscount. Its rows tell whether a key is broken.

use super::Reference;
use crate::history::Sql;
use crate::sql::{Kind, quote_name};

impl Reference {
    /// Whether a row of any database lacks its parent, if that can be told.
    pub fn has_orphans(&self) -> Option<bool> {
        let databases = self.side_databases().map(|(name, _)| name).chain(["main".to_owned()]);
        let check = |name| self.ask(&format!("PRAGMA {name}.foreign_key_check"), &[]).ok();
        let found = databases.map(|name| check(quote_name(&name))).collect::<Option<Vec<_>>>()?;
        Some(found.iter().any(|rows| !rows.is_empty()))
    }

    /// Likewise after a statement that was refused for a foreign key, had it been let pass. RESTRICT
    /// needs no orphan to refuse one. The reference is left in a transaction, to be settled.
    pub fn would_leave_orphans(&self, sql: &Sql) -> Option<bool> {
        if !self.objects("1", "sql LIKE '%RESTRICT%'").is_empty() {
            return None;
        }
        if sql.kind != Kind::Commit {
            if self.connection().is_autocommit() {
                self.must("BEGIN");
            }
            self.defer_foreign_keys(true);
            if self.answer(&sql.text, &sql.params).error.is_some() {
                return None;
            }
        }
        self.has_orphans()
    }
}
