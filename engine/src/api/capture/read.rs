//! From the rows of a change log to typed transactions.

use super::place::Places;
use super::{Change, Image, Operation, Record, Transaction};
use crate::change::{SCHEMA_RECORD, STATEMENT_KEY};
use crate::sql::quote_name;
use crate::{Connection, Error, ErrorCode, Result, Statement, Value};

/// The transactions of a change log, oldest first. It holds its connection's snapshot until it is
/// dropped, and ends after an error.
#[derive(Debug)]
pub struct Transactions<'connection> {
    connection: &'connection Connection,
    log: String,
    /// `None` once it has ended.
    rows: Option<Statement<'connection>>,
    /// The row that begins the next transaction.
    waiting: Option<Vec<Value>>,
    /// The id of the last record that was read, or else the one that the reading began after.
    reached: i64,
    places: Places,
    /// The id before that of the oldest record.
    purged_up_to: i64,
    /// The largest id that the log had given out as the reading began.
    pub(super) newest: i64,
    /// A query that is left unfinished, so that all others share its snapshot.
    _snapshot: Statement<'connection>,
}

impl Connection {
    /// Reads the committed records of the change log `log` whose ids are above `after`, a
    /// transaction at a time. With 0 it starts at the first.
    ///
    /// No record is passed over in silence. It is an error if the log has never reached `after`, or
    /// if a purge has overtaken it. A purge further on is an error when the reading gets there.
    pub fn captured_changes(&self, log: &str, after: i64) -> Result<Transactions<'_>> {
        let transactions = self.open_log(log, after.max(0))?;
        transactions.require_none_purged(transactions.purged_up_to)?;
        Ok(transactions)
    }

    pub(super) fn open_log(&self, log: &str, after: i64) -> Result<Transactions<'_>> {
        let uncommitted = self.session.borrow_mut().first_uncommitted_record(log)?;
        let table = quote_name(log);
        let end = |order| format!("SELECT operation_id FROM {table} ORDER BY 1 {order} LIMIT 1");
        let counter =
            "SELECT CAST(seq AS INTEGER) FROM sqlite_sequence WHERE name = ? COLLATE NOCASE";
        let mut snapshot = self.prepare(&format!(
            "SELECT ({}), max(ifnull(({}), 0), ifnull(({counter}), 0))",
            end("ASC"),
            end("DESC")
        ))?;
        snapshot.bind(1, log)?;
        let ends = snapshot.step()?.ok_or(ErrorCode::NoRows)?;
        let (oldest, newest): (Option<i64>, i64) = (ends.get(0)?, ends.get(1)?);
        let purged_up_to = oldest.map_or(newest, |oldest| oldest.saturating_sub(1));
        if after > newest {
            return Err(Error::sql(format!("{log} has no record {after}: it ends at {newest}")));
        }
        let newest = uncommitted.map_or(newest, |first| first - 1);
        let mut rows = self.prepare(&format!(
            "SELECT * FROM {table} WHERE operation_id > ? AND operation_id <= ? ORDER BY operation_id"
        ))?;
        rows.bind(1, after)?;
        rows.bind(2, newest)?;
        Ok(Transactions {
            connection: self,
            log: log.to_owned(),
            rows: Some(rows),
            waiting: None,
            reached: after,
            places: Places::default(),
            purged_up_to: purged_up_to.min(newest),
            newest,
            _snapshot: snapshot,
        })
    }
}

impl Iterator for Transactions<'_> {
    type Item = Result<Transaction>;

    fn next(&mut self) -> Option<Self::Item> {
        let outcome = self.next_transaction();
        if outcome.is_err() {
            (self.rows, self.waiting, self.reached) = (None, None, self.newest);
        }
        outcome.transpose()
    }
}

impl Transactions<'_> {
    fn next_transaction(&mut self) -> Result<Option<Transaction>> {
        let Some(first) = self.next_row()? else {
            return self.require_none_purged(self.newest).map(|()| None);
        };
        let (id, first) = (transaction_id(&first), self.record(&first)?);
        let mut records = vec![first];
        while let Some(row) = self.next_row()? {
            // A transaction that widened its log began among the records that have no transaction id.
            if !transaction_id(&row).map_or(id.is_none(), |began_at| began_at <= self.reached) {
                self.waiting = Some(row);
                break;
            }
            records.push(self.record(&row)?);
        }
        Ok(Some(Transaction { id, records }))
    }

    fn next_row(&mut self) -> Result<Option<Vec<Value>>> {
        let (None, Some(rows)) = (&self.waiting, &mut self.rows) else {
            return Ok(self.waiting.take());
        };
        let row = rows.step()?.map(|row| row.values().to_vec());
        if row.is_none() {
            self.rows = None;
        }
        Ok(row)
    }

    fn record(&mut self, row: &[Value]) -> Result<Record> {
        let &[Value::Integer(id), ref rest @ ..] = row else {
            return Err(ErrorCode::Mismatch.into());
        };
        self.require_none_purged(id - 1)?;
        self.reached = id;
        let mut record = parse_record(id, rest).map_err(|column| {
            let message = format!("record {id} of {} has a damaged {column}", self.log);
            Error::new(ErrorCode::Mismatch, message)
        })?;
        if let Some(first) = transaction_id(row) {
            let table = match &record.change {
                Change::Row { table, .. } => table,
                Change::Schema { .. } => SCHEMA_RECORD,
            };
            record.place =
                Some(self.places.next(self.connection, &self.log, (id, first), table)?);
        }
        Ok(record)
    }

    /// Fails unless the reading has reached the record `id`. A log's ids have no gaps but its purges.
    fn require_none_purged(&self, id: i64) -> Result<()> {
        if id <= self.reached {
            return Ok(());
        }
        let (first, log) = (self.reached + 1, &self.log);
        Err(Error::sql(format!("records {first} to {id} of {log} have been purged")))
    }
}

fn transaction_id(row: &[Value]) -> Option<i64> {
    if let [_, _, _, _, _, Value::Integer(id), ..] = row { Some(*id) } else { None }
}

/// Reads the columns after the id. The error is the name of one that can't be understood.
fn parse_record(id: i64, columns: &[Value]) -> Result<Record, &'static str> {
    let [time, operation, table, key, wide @ ..] = columns else { return Err("shape") };
    let &Value::Integer(time) = time else { return Err("operation_time") };
    let operations = [Operation::Insert, Operation::Update, Operation::Delete];
    let operation = operations.into_iter().find(|it| Value::Integer(*it as i64) == *operation);
    let operation = operation.ok_or("operation_type")?;
    let table = text(table).ok_or("table_name")?;
    let (before, after) = match wide {
        [] => (None, None),
        [Value::Null | Value::Integer(_), before, after] => {
            (image(before, "row_before")?, image(after, "row_after")?)
        }
        _ => return Err("transaction_id"),
    };
    let change = if table == SCHEMA_RECORD {
        let sql = after.and_then(|image| text(image.get(STATEMENT_KEY)?));
        Change::Schema { name: text(key).ok_or("id")?, sql: sql.ok_or("row_after")? }
    } else {
        Change::Row { table, key: key.clone(), before, after }
    };
    Ok(Record { id, time, operation, change, place: None })
}

fn text(value: &Value) -> Option<String> {
    if let Value::Text(bytes) = value { String::from_utf8(bytes.clone()).ok() } else { None }
}

fn image(value: &Value, column: &'static str) -> Result<Option<Image>, &'static str> {
    match value {
        Value::Null => Ok(None),
        Value::Text(json) => Image::parse(json).map(Some).ok_or(column),
        _ => Err(column),
    }
}
