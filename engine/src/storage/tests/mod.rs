//! Tests of the storage layer by itself, on files in memory.

mod auto_vacuum;
mod damage;
mod encodings;
mod log;
mod schedules;
mod trees;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::{PageNumber, Pager, Store, TableCursor, TreeKind, TreeToCheck};
use crate::Result;
use crate::io::{Access, Io};
use crate::value::properties::seeded;

const DATABASE: &str = "test.db";
const LOG: &str = "test.db-wal";
/// The root of the first tree that is created.
const TABLE: PageNumber = PageNumber(2);

type Rows = BTreeMap<i64, Vec<u8>>;

fn open(io: Arc<dyn Io>) -> Result<Pager> {
    Store::open(io, Path::new(DATABASE), false, Duration::ZERO).map(Pager::new)
}

/// A new database with one empty table.
fn create(io: Arc<dyn Io>, page_size: u32) -> Pager {
    let mut pager = open(io).unwrap();
    pager.request_page_size(page_size);
    pager.begin_write().unwrap();
    assert_eq!(pager.create_tree(TreeKind::Table).unwrap(), TABLE);
    commit(&mut pager);
    pager
}

fn commit(pager: &mut Pager) {
    pager.commit(None).unwrap();
    pager.end_read();
}

fn read_rows(pager: &mut Pager, root: PageNumber) -> Result<Rows> {
    pager.begin_read()?;
    let (mut cursor, mut rows) = (TableCursor::new(root), Rows::new());
    let mut found = cursor.first(pager)?;
    while found {
        rows.insert(cursor.rowid(), cursor.record(pager)?.to_vec());
        found = cursor.next(pager)?;
    }
    Ok(rows)
}

fn findings(pager: &mut Pager) -> Vec<String> {
    pager.begin_read().unwrap();
    pager.check_integrity(&[TreeToCheck { root: TABLE, order: None }], true, 100).unwrap()
}

fn read_file(io: &dyn Io, name: &str) -> Vec<u8> {
    let file = io.open(Path::new(name), Access::Read).unwrap();
    let mut bytes = vec![0; file.length().unwrap() as usize];
    file.read_at(&mut bytes, 0).unwrap();
    bytes
}

fn write_file(io: &dyn Io, name: &str, bytes: &[u8]) {
    io.open(Path::new(name), Access::Create).unwrap().write_at(bytes, 0).unwrap();
}

/// Bytes in which a misplaced piece shows.
fn pattern(seed: i64, length: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(length + 8);
    for index in 0..length.div_ceil(8) as i64 {
        bytes.extend_from_slice(
            &(seed ^ index << 20).wrapping_mul(0x2545_f491_4f6c_dd1d).to_be_bytes(),
        );
    }
    bytes.truncate(length);
    bytes
}
