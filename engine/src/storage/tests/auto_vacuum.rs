//! Auto-vacuum files: the pointer maps stay right through every change, and the file shrinks.

use proptest::prelude::*;

use super::*;
use crate::ValueRef;
use crate::io::MemoryIo;
use crate::storage::record::{self, KeyColumn};
use crate::storage::{AutoVacuum, HeaderField, IndexCursor, KeyOrder};

#[derive(Clone, Copy, Debug)]
enum Operation {
    Create(TreeKind),
    Destroy,
    Insert { first: i64, count: i64, length: usize },
    Delete { first: i64, count: i64 },
    ReleasePages(u32),
    Savepoint,
    RollbackTo,
    Commit,
}

fn operation() -> impl Strategy<Value = Operation> {
    let length = prop_oneof![0..40_usize, 0..500_usize, 400..2500_usize];
    prop_oneof![
        3 => prop::sample::select(vec![TreeKind::Table, TreeKind::Index]).prop_map(Operation::Create),
        8 => (0..200_i64, 1..150_i64, length)
            .prop_map(|(first, count, length)| Operation::Insert { first, count, length }),
        5 => (0..200_i64, 1..200_i64).prop_map(|(first, count)| Operation::Delete { first, count }),
        3 => prop_oneof![1..4_u32, 1..400_u32].prop_map(Operation::ReleasePages),
        6 => prop::sample::select(vec![
            Operation::Destroy, Operation::Savepoint, Operation::RollbackTo, Operation::Commit,
        ]),
    ]
}

#[derive(Clone)]
struct Tree {
    root: PageNumber,
    kind: TreeKind,
    rows: Rows,
}

struct File {
    pager: Pager,
    order: Arc<KeyOrder>,
    trees: Vec<Tree>,
    saved: Option<Vec<Tree>>,
}

impl File {
    fn apply(&mut self, operation: Operation, choice: usize) {
        let pager = &mut self.pager;
        pager.begin_write().unwrap();
        let choice = choice.checked_rem(self.trees.len());
        match (operation, choice) {
            (Operation::Create(kind), _) => {
                let root = pager.create_tree(kind).unwrap();
                self.trees.push(Tree { root, kind, rows: Rows::new() });
            }
            (Operation::Destroy, Some(choice)) => {
                let root = self.trees.remove(choice).root;
                if let Some(former) = pager.destroy_tree(root).unwrap() {
                    self.trees.iter_mut().find(|it| it.root == former).unwrap().root = root;
                }
            }
            (Operation::Insert { first, count, length }, Some(choice)) => {
                (first..first + count).for_each(|key| self.write(choice, key, Some(length)));
            }
            (Operation::Delete { first, count }, Some(choice)) => {
                (first..first + count).for_each(|key| self.write(choice, key, None));
            }
            (Operation::ReleasePages(most), _) => {
                let free = pager.header_field(HeaderField::FreePageCount).unwrap();
                assert_eq!(pager.release_free_pages(most).unwrap(), free.min(most));
            }
            (Operation::Savepoint, _) => {
                pager.release_savepoint(0);
                pager.open_savepoint();
                self.saved = Some(self.trees.clone());
            }
            (Operation::RollbackTo, _) if self.saved.is_some() => {
                pager.rollback_to_savepoint(0);
                self.trees = self.saved.clone().unwrap();
            }
            (Operation::Commit, _) => {
                commit(pager);
                self.saved = None;
            }
            _ => {}
        }
    }

    fn write(&mut self, tree: usize, key: i64, length: Option<usize>) {
        let (pager, Tree { root, kind, rows }) = (&mut self.pager, &mut self.trees[tree]);
        let (mut table, mut index) =
            (TableCursor::new(*root), IndexCursor::new(*root, self.order.clone()));
        let (blob, mut row) = (pattern(key, length.unwrap_or(0)), Vec::new());
        let values = [ValueRef::Integer(key), ValueRef::Blob(&blob)];
        record::encode(values.into_iter(), &mut row);
        match (kind, length) {
            (TreeKind::Table, Some(_)) => table.insert(pager, key, &row).unwrap(),
            (TreeKind::Index, Some(_)) => index.insert(pager, &values[..1], &row).unwrap(),
            (TreeKind::Table, None) => drop(table.delete(pager, key).unwrap()),
            (TreeKind::Index, None) => drop(index.delete(pager, &values[..1]).unwrap()),
        }
        rows.remove(&key);
        rows.extend(length.map(|_| (key, row)));
    }

    fn check(&mut self) {
        let pager = &mut self.pager;
        pager.begin_read().unwrap();
        let trees = Vec::from_iter(self.trees.iter().map(|tree| TreeToCheck {
            root: tree.root,
            order: (tree.kind == TreeKind::Index).then_some(&*self.order),
        }));
        assert_eq!(pager.check_integrity(&trees, true, 5).unwrap(), [""; 0]);
        for Tree { root, kind, rows } in &self.trees {
            assert_eq!(pager.count_entries(*root).unwrap(), rows.len() as u64);
            assert!(*kind == TreeKind::Index || read_rows(pager, *root).unwrap() == *rows);
        }
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn pointer_maps_follow_every_change(
        operations in prop::collection::vec((operation(), 0..12_usize), 1..60),
        mode in prop::sample::select(vec![AutoVacuum::Full, AutoVacuum::Incremental]),
        cache_size in prop::sample::select(vec![2, 2000]),
        wal_mode: bool,
    ) {
        let io = Arc::new(MemoryIo::default());
        let mut pager = open(io.clone()).unwrap();
        pager.request_page_size(512);
        pager.request_auto_vacuum(mode);
        pager.set_wal_mode(wal_mode).unwrap();
        pager.settings.cache_size = cache_size;
        let order = Arc::new(KeyOrder { columns: vec![KeyColumn::default()] });
        let mut file = File { pager, order, trees: Vec::new(), saved: None };
        file.apply(Operation::Create(TreeKind::Index), 0);
        for (operation, choice) in operations {
            file.apply(operation, choice);
            file.check();
        }
        while !file.trees.is_empty() {
            file.apply(Operation::Destroy, 0);
        }
        if mode == AutoVacuum::Incremental {
            file.apply(Operation::ReleasePages(u32::MAX), 0);
        }
        file.apply(Operation::Commit, 0);
        file.check();
        drop(file);
        prop_assert_eq!(read_file(&*io, DATABASE).len(), 512);
    }
}
