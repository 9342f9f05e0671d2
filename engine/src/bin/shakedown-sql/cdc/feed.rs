//! Reading a change log into batches of events. Each batch comes from one snapshot of the database,
//! which is let go before the batch is given out.

use super::event::{Bookmark, Envelope, Stage};
use super::options::Options;
use crate::failure::Outcome;
use crate::interrupt;
use crate::spool::Spool;
use shakedown_engine::capture::{Change, Operation, Record, Transactions};
use shakedown_engine::{Connection, ErrorCode};
use std::io::Write;
use std::time::{SystemTime, UNIX_EPOCH};

/// A batch ends with the transaction that takes it past this, even if few records were wanted.
const BATCH_RECORDS: i64 = 10_000;

pub struct Feed<'a> {
    options: &'a Options<'a>,
    envelope: Envelope<'a>,
    /// The id of the last record that has been dealt with.
    pub position: i64,
    /// What that record was, if that is known.
    last: Option<Bookmark>,
    has_warned: bool,
}

impl<'a> Feed<'a> {
    /// Begins after the bookmark or the options' id, whichever is later.
    pub fn new(log: &'a str, options: &'a Options<'a>, bookmark: Option<Bookmark>) -> Self {
        let position = bookmark.as_ref().map(|it| it.lsn).max(options.after).unwrap_or(0);
        let last = bookmark.filter(|it| it.lsn == position && it.stage == Stage::Change);
        let envelope = Envelope { log, keys_by_rowid: options.keys_by_rowid };
        Self { options, envelope, position, last, has_warned: false }
    }

    /// Writes all that the database holds, or after an error keeps none of it.
    pub fn read_snapshot(&mut self, connection: &mut Connection, batch: &mut Spool) -> Outcome {
        let mut snapshot = connection.captured_snapshot(self.envelope.log)?;
        snapshot.retain_tables(|table| self.options.wants_rows_of(table));
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let origin = (snapshot.position(), now.as_millis() as i64);
        let is_wanted =
            |change: &Result<_, _>| change.as_ref().map_or(true, |it| self.options.wants(it));
        let mut changes = snapshot.filter(is_wanted).peekable();
        let mut stage = "first";
        while let Some(change) = changes.next() {
            interrupt::check()?;
            if changes.peek().is_none() {
                stage = "last";
            }
            writeln!(batch, "{}", self.envelope.of_snapshot(&change?, origin, stage))?;
            stage = "true";
        }
        batch.keep();
        self.position = origin.0;
        Ok(())
    }

    /// Writes whole transactions, and returns the id that the log ends at. After an error the
    /// batch keeps those before it.
    pub fn read_changes(&mut self, connection: &Connection, batch: &mut Spool) -> Outcome<i64> {
        let mut log = connection.captured_changes(self.envelope.log, self.position)?;
        self.require_same_history(connection)?;
        let mut last = None;
        let outcome = self.read_transactions(&mut log, batch, &mut last);
        if let Some(last) = last {
            (self.position, self.last) = (last.id, self.bookmark(&last));
        }
        outcome.map(|()| log.newest_id())
    }

    /// `last` gets the record that ends the last whole transaction.
    fn read_transactions(
        &mut self,
        log: &mut Transactions<'_>,
        batch: &mut Spool,
        last: &mut Option<Record>,
    ) -> Outcome {
        // An event waits until it is known whether it is the last of its transaction.
        let mut waiting = None;
        while let Some((record, ends_transaction)) = log.next_record()? {
            interrupt::check()?;
            let ending = ends_transaction.then(|| record.clone());
            if self.options.wants(&record.change) {
                self.warn_if_unknown_row(&record);
                if let Some(earlier) = waiting.replace(record) {
                    writeln!(batch, "{}", self.envelope.of_record(&earlier, false))?;
                }
            }
            let Some(ending) = ending else { continue };
            if let Some(record) = waiting.take() {
                writeln!(batch, "{}", self.envelope.of_record(&record, true))?;
            }
            batch.keep();
            if last.insert(ending).id - self.position >= BATCH_RECORDS || batch.is_large() {
                break;
            }
        }
        Ok(())
    }

    /// A log that was dropped, or restored from a backup, gives its ids out again.
    fn require_same_history(&self, connection: &Connection) -> Outcome {
        let Some(last) = &self.last else { return Ok(()) };
        let (log, id) = (self.envelope.log, self.position);
        let now = match connection.captured_changes(log, id - 1).and_then(|mut it| it.next_record())
        {
            Ok(record) => record.and_then(|(record, _)| self.bookmark(&record)),
            // It has been purged.
            Err(error) if error.code() == ErrorCode::Error => None,
            Err(error) => return Err(error.into()),
        };
        if now.is_some_and(|now| !now.is_of_same_record(last)) {
            return Err(format!(
                "fork in {log}: record {id} is not the one that was given out, as after a restore \
                 from a backup (start afresh with --snapshot)"
            )
            .into());
        }
        Ok(())
    }

    fn bookmark(&self, record: &Record) -> Option<Bookmark> {
        Bookmark::of(self.envelope.of_record(record, true).as_bytes())
    }

    fn warn_if_unknown_row(&mut self, record: &Record) {
        if let Change::Row { table, before: None, hidden_rowid: Some(_), .. } = &record.change
            && record.operation == Operation::Delete
            && !self.has_warned
            && self.envelope.key(&record.change).is_none()
        {
            self.has_warned = true;
            log::warn!(
                "record {} deletes a row of {table} and has only its rowid, so its event has no \
                 key: read with --rowid, or capture in the mode full",
                record.id
            );
        }
    }
}
