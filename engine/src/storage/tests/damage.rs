//! Damaged files give errors and findings, never a panic or an endless loop.

use std::ops::Range;
use std::sync::LazyLock;

use proptest::prelude::*;

use super::*;
use crate::io::MemoryIo;
use crate::storage::record::{self, KeyColumn};
use crate::storage::{HeaderField, IndexCursor, KeyOrder, Seek};
use crate::{ErrorCode, ValueRef};

const INDEX: PageNumber = PageNumber(3);
const PAGE_SIZE: usize = 512;

/// A table and an index of several levels, with overflow chains and a free list.
static SOUND_FILE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let io = Arc::new(MemoryIo::default());
    let mut pager = create(io.clone(), PAGE_SIZE as u32);
    pager.begin_write().unwrap();
    pager.create_tree(TreeKind::Index).unwrap();
    write_keys(&mut pager, 0..150, 100..130).unwrap();
    commit(&mut pager);
    drop(pager);
    read_file(&*io, DATABASE)
});

fn order() -> Arc<KeyOrder> {
    Arc::new(KeyOrder { columns: vec![KeyColumn::default()] })
}

fn write_keys(pager: &mut Pager, inserted: Range<i64>, deleted: Range<i64>) -> Result<()> {
    let (mut table, mut index) = (TableCursor::new(TABLE), IndexCursor::new(INDEX, order()));
    for key in inserted {
        let (blob, mut row) = (pattern(key, if key % 20 == 0 { 1200 } else { 40 }), Vec::new());
        record::encode([ValueRef::Integer(key), ValueRef::Blob(&blob)].into_iter(), &mut row);
        table.insert(pager, key, &row)?;
        index.insert(pager, &[ValueRef::Integer(key)], &row)?;
    }
    for key in deleted {
        table.delete(pager, key)?;
        index.delete(pager, &[ValueRef::Integer(key)])?;
    }
    Ok(())
}

fn open_bytes(bytes: &[u8]) -> Result<Pager> {
    let io = Arc::new(MemoryIo::default());
    write_file(&*io, DATABASE, bytes);
    open(io)
}

fn check(pager: &mut Pager) -> Result<Vec<String>> {
    pager.begin_read()?;
    let order = order();
    let trees = [
        TreeToCheck { root: TABLE, order: None },
        TreeToCheck { root: INDEX, order: Some(&order) },
    ];
    pager.check_integrity(&trees, true, 100)
}

fn scan_index(pager: &mut Pager) -> Result<()> {
    let mut cursor = IndexCursor::new(INDEX, order());
    cursor.seek(pager, &[ValueRef::Integer(70)], Seek::Before)?;
    while cursor.previous(pager)? {}
    cursor.first(pager)?;
    while cursor.next(pager)? {}
    Ok(())
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn whatever_fails_on_a_damaged_file_was_reported_by_the_check(
        changes in prop::collection::vec(
            (any::<prop::sample::Index>(), prop_oneof![0..24_usize, 0..PAGE_SIZE], prop_oneof![0..60_u8, any::<u8>()]),
            1..4,
        ),
    ) {
        let mut bytes = SOUND_FILE.clone();
        for (page, offset, byte) in changes {
            let page = page.index(bytes.len() / PAGE_SIZE);
            bytes[page * PAGE_SIZE + offset] = byte;
        }
        let Ok(mut pager) = open_bytes(&bytes) else { return Ok(()) };
        let findings = check(&mut pager).unwrap();
        let mut outcomes = vec![read_rows(&mut pager, TABLE).map(drop), scan_index(&mut pager)];
        if pager.begin_write().is_ok() {
            let savepoint = pager.open_savepoint();
            outcomes.push(write_keys(&mut pager, 90..170, 0..170));
            pager.rollback_to_savepoint(savepoint);
            outcomes.extend([TABLE, INDEX].map(|root| pager.destroy_tree(root).map(drop)));
        }
        for error in outcomes.into_iter().filter_map(Result::err) {
            prop_assert_eq!(error.code(), ErrorCode::Corrupt);
            prop_assert!(!findings.is_empty(), "{error}");
        }
    }
}

fn findings_after(damage: impl FnOnce(&mut Pager) -> Result<()>) -> String {
    let mut pager = open_bytes(&SOUND_FILE).unwrap();
    assert_eq!(check(&mut pager).unwrap(), [""; 0]);
    pager.begin_write().unwrap();
    damage(&mut pager).unwrap();
    check(&mut pager).unwrap().join("\n")
}

/// Exchanges the first two cells of the tree's first leaf.
fn swap_cells(pager: &mut Pager, root: PageNumber) -> Result<()> {
    let mut node = pager.node(root)?;
    while !node.kind.leaf {
        node = pager.node(node.child(0)?)?;
    }
    pager.page_mut(node.number)?[8..12].rotate_left(2);
    Ok(())
}

#[test]
fn the_check_names_each_kind_of_damage() {
    type Damage = fn(&mut Pager) -> Result<()>;
    let cases: [(&str, Damage); 7] = [
        ("never used", |pager| pager.allocate_page().map(drop)),
        ("2nd reference to page 3", |pager| pager.free_page(INDEX)),
        ("but should be 1", |pager| pager.set_header_field(HeaderField::FreePageCount, 1)),
        ("rowid 0 out of order", |pager| swap_cells(pager, TABLE)),
        ("cell 1 out of order", |pager| swap_cells(pager, INDEX)),
        ("fragmentation of 0 bytes reported as 9", |pager| {
            pager.page_mut(TABLE).map(|page| page[7] = 9)
        }),
        ("depth differs", |pager| {
            let interior = pager.node(INDEX)?.child(0)?;
            let leaf = pager.node(interior)?.child(0)?;
            let cell = pager.node(INDEX)?.cell(0)?.extent.start;
            pager.page_mut(INDEX)?[cell..cell + 4].copy_from_slice(&leaf.0.to_be_bytes());
            Ok(())
        }),
    ];
    for (expected, damage) in cases {
        let findings = findings_after(damage);
        assert!(findings.contains(expected), "{expected}: {findings}");
    }
}
