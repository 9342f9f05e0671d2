//! From the rows of a change log to typed transactions.

use std::sync::Arc;

use super::extent::Extent;
use super::place::Places;
use super::{Change, Image, Operation, Record, Transaction};
use crate::catalog::Schema;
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
    /// The row after the last record that was read.
    waiting: Option<Vec<Value>>,
    /// The id of the last record that was read, or else the one that the reading began after.
    reached: i64,
    places: Places,
    extent: Extent,
    schema: Arc<Schema>,
    _pinned: Statement<'connection>,
}

impl Connection {
    /// Reads the committed records of the change log `log` whose ids are above `after`, a
    /// transaction at a time. With 0 it starts at the first.
    ///
    /// No record is passed over in silence. It is an error if the log has never reached `after`, or
    /// if a purge has overtaken it. A purge further on is an error when the reading gets there.
    ///
    /// It gives out only what a crash can't take back. If commits haven't reached the disk, as under
    /// `PRAGMA synchronous = NORMAL`, it syncs them first.
    pub fn captured_changes(&self, log: &str, after: i64) -> Result<Transactions<'_>> {
        let transactions = self.open_log(log, after.max(0))?;
        transactions.require_none_purged(transactions.extent.purged_up_to)?;
        if transactions.newest_id() > transactions.reached {
            self.session.borrow_mut().read(|context| context.pager.make_snapshot_durable())?;
        }
        Ok(transactions)
    }

    pub(super) fn open_log(&self, log: &str, after: i64) -> Result<Transactions<'_>> {
        let pinned = self.pin_snapshot()?;
        let (extent, schema) = (self.session.borrow_mut())
            .read(|context| Ok((Extent::of(context, log, after)?, Arc::clone(context.schema))))?;
        let table = quote_name(log);
        let mut rows = self.prepare(&format!(
            "SELECT * FROM {table} WHERE operation_id > ? AND operation_id <= ? ORDER BY operation_id"
        ))?;
        rows.bind(1, after)?;
        rows.bind(2, extent.newest)?;
        Ok(Transactions {
            connection: self,
            log: log.to_owned(),
            rows: Some(rows),
            waiting: None,
            reached: after,
            places: Places::default(),
            extent,
            schema,
            _pinned: pinned,
        })
    }
}

impl Iterator for Transactions<'_> {
    type Item = Result<Transaction>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_transaction().transpose()
    }
}

impl Transactions<'_> {
    /// The id of the last record that there was as the reading began, or 0.
    pub fn newest_id(&self) -> i64 {
        self.extent.newest
    }

    /// Reads one record, and tells whether it ends its transaction. Unlike the iterator, it needs no
    /// memory for a whole transaction.
    pub fn next_record(&mut self) -> Result<Option<(Record, bool)>> {
        self.read_record().inspect_err(|_| {
            (self.rows, self.waiting, self.reached) = (None, None, self.extent.newest);
        })
    }

    fn next_transaction(&mut self) -> Result<Option<Transaction>> {
        let mut records = Vec::new();
        while let Some((record, is_last)) = self.next_record()? {
            records.push(record);
            if is_last {
                break;
            }
        }
        let id = records.first().map(|first| first.place.map(|place| place.transaction_id));
        Ok(id.map(|id| Transaction { id, records }))
    }

    fn read_record(&mut self) -> Result<Option<(Record, bool)>> {
        let Some(row) = self.next_row()? else {
            return self.require_none_purged(self.extent.newest).map(|()| None);
        };
        let record = self.record(&row)?;
        self.waiting = self.next_row()?;
        // A transaction that widened its log began among the records that have no transaction id.
        let goes_on = self.waiting.as_deref().is_some_and(|next| {
            transaction_id(next).map_or(record.place.is_none(), |began_at| began_at <= record.id)
        });
        Ok(Some((record, !goes_on)))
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
        let mut record = parse_record(id, rest, &self.schema).map_err(|column| {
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
fn parse_record(id: i64, columns: &[Value], schema: &Schema) -> Result<Record, &'static str> {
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
        let definition = schema.table(&table).map(Arc::as_ref);
        Change::row(table, definition, key.clone(), before, after)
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
