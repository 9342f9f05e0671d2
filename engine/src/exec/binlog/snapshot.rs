//! A snapshot, which is the whole database as one entry, and a check, which is its digests.
//!
//! Trees are copied record by record, those of indexes too. So no trigger fires, and the replica
//! needs none of the functions or settings that the source had when it wrote them.

use super::tree::Tree;
use super::{digests, replicated_entries};
use crate::Result;
use crate::change::binlog::{EntryKind, Event, Hash, Header, LogTable, PART_BYTES, Sink, chain};
use crate::exec::Context;
use crate::value::TextEncoding;

/// Sends the digests of the database as it is now.
pub(crate) fn send_check(context: &mut Context<'_>, sink: &mut dyn Sink) -> Result<()> {
    let base = LogTable::open(context.pager, context.schema)?.newest()?;
    let event = Event::Digests(digests(context)?);
    let mut parts = Parts::begin(sink, &Header { kind: EntryKind::Check, base })?;
    parts.push(&event)?;
    parts.end()
}

/// Returns the number of the last transaction that the snapshot includes.
pub(crate) fn send_snapshot(context: &mut Context<'_>, sink: &mut dyn Sink) -> Result<u64> {
    let base = LogTable::open(context.pager, context.schema)?.newest()?;
    let mut parts = Parts::begin(sink, &Header { kind: EntryKind::Snapshot, base })?;
    if let Some(permissions) = context.pager.permissions()?.filter(|it| it.is_private()) {
        parts.push(&Event::Permissions(permissions))?;
    }
    if context.pager.text_encoding() != TextEncoding::Utf8 {
        parts.push(&Event::Encoding(context.pager.text_encoding()))?;
    }
    for field in Event::HEADER_FIELDS {
        parts.push(&Event::Header { field, value: context.pager.header_field(field)? })?;
    }
    for entry in replicated_entries(context.pager)? {
        let tree = Tree::of(context.schema, &entry)?;
        parts.push(&Event::Object { entry, tree: tree.as_ref().map(Tree::kind) })?;
        if let Some(mut tree) = tree {
            tree.for_each(context, |rowid, bytes| parts.push(&Event::Record { rowid, bytes }))?;
        }
    }
    parts.end().map(|()| base.number)
}

/// Gathers events into parts.
struct Parts<'s> {
    sink: &'s mut dyn Sink,
    events: Vec<u8>,
    hash: Hash,
}

impl<'s> Parts<'s> {
    fn begin(sink: &'s mut dyn Sink, header: &Header) -> Result<Self> {
        sink.begin(header)?;
        Ok(Self { sink, events: Vec::new(), hash: header.hash() })
    }

    fn end(mut self) -> Result<()> {
        self.send()?;
        self.sink.end(&chain(&self.hash, &[]))
    }

    fn push(&mut self, event: &Event<'_>) -> Result<()> {
        if self.events.len() >= PART_BYTES {
            self.send()?;
        }
        event.append_to(&mut self.events);
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        self.hash = chain(&self.hash, &self.events);
        self.sink.part(&self.events, &self.hash)?;
        self.events.clear();
        Ok(())
    }
}
