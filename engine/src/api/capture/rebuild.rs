//! Plays a `full` change log into an empty database.

use super::{Change, Operation, Record};
use crate::change::WIDE_LOG;
use crate::exec::binlog::complete_copy;
use crate::exec::ddl::internal::set_encoding;
use crate::exec::write::Restorer;
use crate::sql::ast::{ObjectKind, Statement, TableContent};
use crate::sql::{self, quote_name};
use crate::{Connection, Error, ErrorCode, Result, params_from_iter};

const CAPTURE: &str = "PRAGMA unstable_capture_data_changes_conn";

impl Connection {
    /// Fills this connection's empty database from the change log `log` in `source`: the schema, the
    /// rows with their rowids, and the log itself. Returns how many records that took. After an
    /// error the database is still empty.
    ///
    /// The log must have every change since the source was empty, captured in the mode `full`.
    /// Register the functions that the schema calls first.
    ///
    /// What no log tells is copied: `user_version`, `application_id` and SQLite's own tables. It is
    /// an error if the two databases then differ, unless `source` holds nothing but the log. This
    /// one's file is closed to those who may not read the source's.
    pub fn rebuild_from(&mut self, source: &Connection, log: &str) -> Result<u64> {
        if self.query_row(CAPTURE, [], |row| row.get::<String>(0))? != "off" {
            return Err(Error::new(ErrorCode::Misuse, "switch change capture off to rebuild"));
        }
        // DROP TABLE would run cascades that the log already has.
        let foreign_keys: i64 = self.query_row("PRAGMA foreign_keys", [], |row| row.get(0))?;
        self.execute_batch("PRAGMA foreign_keys = 0")?;
        let count = self.immediate_transaction().and_then(|target| {
            let count = Rebuild { target: &target, log, restorer: None }.run(source)?;
            target.commit().map(|()| count)
        });
        self.execute_batch(&format!("PRAGMA foreign_keys = {foreign_keys}"))?;
        count
    }
}

struct Rebuild<'a> {
    target: &'a Connection,
    log: &'a str,
    restorer: Option<Restorer>,
}

impl Rebuild<'_> {
    fn run(mut self, source: &Connection) -> Result<u64> {
        if self.target.prepare("SELECT 1 FROM sqlite_schema")?.step()?.is_some() {
            return Err(Error::sql("cannot rebuild into a database that isn't empty"));
        }
        self.target.restrict_to(source)?;
        let encoding = source.session.borrow_mut().read(|source| Ok(source.schema.encoding()))?;
        self.target.session.borrow_mut().read(|target| set_encoding(target, encoding))?;
        // It holds the source's snapshot to the end.
        let mut transactions = source.open_log(self.log, 0)?;
        let count = self.copy_log(source, transactions.newest_id())?;
        for transaction in &mut transactions {
            let is_schema = |record: &Record| matches!(record.change, Change::Schema { .. });
            for records in transaction?.records.split_inclusive(is_schema) {
                self.play(records)?;
            }
        }
        let mut target = self.target.session.borrow_mut();
        let names = source
            .session
            .borrow_mut()
            .read(|source| target.read(|target| complete_copy(source, target, self.log)))?;
        if !names.is_empty() {
            let names = names.join(", ");
            return Err(
                self.refusal(&format!("it lacks changes to {names}, so the copy would differ"))
            );
        }
        Ok(count)
    }

    /// Copies the records 1 to `newest`, which must all be there. It comes first, as the schema may
    /// name the log, and its triggers must not fire.
    fn copy_log(&self, source: &Connection, newest: i64) -> Result<u64> {
        let table = quote_name(self.log);
        let definition =
            "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ? COLLATE NOCASE";
        let definition: String = source.query_row(definition, [self.log], |row| row.get(0))?;
        let mut select = source.prepare(&format!("SELECT * FROM {table} ORDER BY operation_id"))?;
        if select.column_names().len() != WIDE_LOG {
            return Err(self.refusal("it has no images"));
        }
        self.target.execute(&definition, [])?;
        let values = ["?"; WIDE_LOG].join(", ");
        let mut insert = self.target.prepare(&format!("INSERT INTO {table} VALUES ({values})"))?;
        for id in 1..=newest {
            match select.step()? {
                Some(row) if row.get::<i64>(0)? == id => {
                    insert.execute(params_from_iter(row.values()))?
                }
                _ => return Err(self.refusal(&format!("record {id} has been purged"))),
            };
        }
        Ok(newest.unsigned_abs())
    }

    /// Plays row changes, and the schema change that may end them.
    fn play(&mut self, records: &[Record]) -> Result<()> {
        // DROP TABLE deletes rows without logging that, so what its cascades then do to that same
        // table needn't fit the rows that are known here.
        let dropped = records.last().and_then(dropped_table);
        for record in records {
            let played = match &record.change {
                Change::Row { table, .. } if dropped == Some(table) => Ok(()),
                Change::Row { table, key, before, after, .. } => {
                    if before.is_some() == (record.operation == Operation::Insert)
                        || after.is_some() == (record.operation == Operation::Delete)
                    {
                        Err(Error::sql("it wasn't captured in the mode full"))
                    } else {
                        let mut session = self.target.session.borrow_mut();
                        let (before, after) = (before.as_ref(), after.as_ref());
                        session.restore_row(&mut self.restorer, (table, key), before, after)
                    }
                }
                Change::Schema { sql, .. } => self.change_schema(sql),
            };
            played.map_err(|error| {
                let refusal = self.refusal(&format!("record {}: {error}", record.id));
                Error::new(error.code(), refusal.message())
            })?;
        }
        Ok(())
    }

    /// A log is data: it gets to run only the kinds of statement that capture writes.
    fn change_schema(&self, sql: &str) -> Result<()> {
        let is_allowed = match sql::parse(sql)?.statement {
            Statement::CreateTable(create) => matches!(create.source, TableContent::Definition(_)),
            Statement::CreateIndex(_)
            | Statement::CreateView(_)
            | Statement::CreateTrigger(_)
            | Statement::AlterTable(_)
            | Statement::Drop { .. } => true,
            _ => false,
        };
        if is_allowed {
            self.target.execute_batch(sql)
        } else {
            Err(Error::sql("it is no schema change"))
        }
    }

    fn refusal(&self, reason: &str) -> Error {
        Error::sql(format!("cannot rebuild from {}: {reason}", self.log))
    }
}

fn dropped_table(record: &Record) -> Option<&String> {
    let Change::Schema { name, sql } = &record.change else { return None };
    let statement = sql::parse(sql).ok()?.statement;
    matches!(statement, Statement::Drop { kind: ObjectKind::Table, .. }).then_some(name)
}
