//! A disk that keeps what is durable apart from what is merely written.
//!
//! Reads see the written bytes. A sync copies the written sectors to the durable ones. Power loss
//! starts from the durable bytes, picks a length that the file has had since its last sync, and
//! lets each unsynced sector land or not, on its own, as the last write left it or as an earlier one
//! did. [Names](super::names) work alike.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::dice::Dice;
use super::memory::Memory;
use super::names::Names;
use crate::bytes::{Bytes, Payload, Store};

/// The unit in which writes are kept or lost.
pub(crate) const SECTOR_BYTES: usize = 512;

/// Of more unsynced writes than this, the oldest leave no version of their own.
const MOST_VERSIONS: usize = 4096;
/// Nor do those before a longer write than this, or those beyond so many bytes in all.
const MOST_VERSION_BYTES: usize = 68 << 10;
const MOST_REPLACED_BYTES: usize = 20 << 20;

/// Past this much that is unsynced, it lands or is lost in runs of sectors, so that what is left
/// shares its blocks with the file.
const MOST_SCATTERED_BYTES: usize = 8 << 20;
const RUN_BYTES: usize = 64 << 10;

pub(crate) type SharedInode = Rc<RefCell<Inode>>;

/// The content of each file, by name.
pub(crate) type Files = BTreeMap<String, Bytes>;

/// A file's content.
#[derive(Debug, Default)]
pub(crate) struct Inode {
    written: Bytes,
    durable: Bytes,
    unsynced: Vec<Range<usize>>,
    /// The latest writes since the last sync or truncation, each with the bytes that it replaced.
    replaced: VecDeque<(Range<usize>, Vec<u8>)>,
    /// Each truncation since the last sync: the length before, and after.
    truncations: Vec<(usize, usize)>,
    /// Created, and never synced.
    is_new: bool,
    /// A failed sync has dropped writes. They may have been made again since.
    has_forgotten: bool,
    pub memory: Memory,
}

/// What power loss does to unsynced writes, beyond losing some.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tearing {
    None,
    /// Garbage inside the range that was written.
    WithinWrite,
    /// Garbage anywhere in the sectors, of this size, that were written to.
    WithinSector(usize),
}

impl Inode {
    pub fn durable(bytes: Bytes) -> Self {
        Self { written: bytes.clone(), durable: bytes, ..Self::default() }
    }

    /// What is left if nothing lands that wasn't synced.
    pub fn synced_bytes(&self) -> &Bytes {
        &self.durable
    }

    pub fn bytes(&self) -> &Bytes {
        &self.written
    }

    /// The file's length, with what has been mapped.
    pub fn length(&self) -> u64 {
        self.written.len().max(self.memory.len()) as u64
    }

    /// Lets power loss leave this range as it is now, though it is about to be written.
    pub fn keep_version(&mut self, range: Range<usize>) {
        if range.len() > MOST_VERSION_BYTES {
            return self.replaced.clear();
        }
        let mut bytes = vec![0; within(range.clone(), self.written.len()).len()];
        self.written.read(&mut bytes, range.start);
        let most = MOST_VERSIONS.min(MOST_REPLACED_BYTES / bytes.len().max(1));
        self.replaced.drain(..(self.replaced.len() + 1).saturating_sub(most));
        self.replaced.push_back((range, bytes));
    }

    pub fn write(&mut self, bytes: &[u8], offset: usize) {
        self.written.write(bytes, offset);
        self.note_unsynced(offset..offset + bytes.len());
    }

    pub fn write_payload(&mut self, payload: &Payload, offset: usize) {
        self.written.write_payload(payload, offset);
        self.note_unsynced(offset..offset + payload.len());
    }

    fn note_unsynced(&mut self, range: Range<usize>) {
        match self.unsynced.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => self.unsynced.push(range),
        }
    }

    pub fn truncate(&mut self, length: usize) {
        self.replaced.clear();
        self.truncations.push((self.written.len(), length));
        self.written.resize(length);
        self.memory.truncate(length);
    }

    /// Drops the unsynced writes from the disk's queue, as Linux does when a sync fails.
    pub fn forget_unsynced(&mut self) -> bool {
        self.replaced.clear();
        let forgets = !std::mem::take(&mut self.unsynced).is_empty();
        self.has_forgotten |= forgets;
        forgets
    }

    /// Returns whether it was the first sync of a file that was created.
    pub fn sync(&mut self) -> bool {
        self.replaced.clear();
        for (_, length) in self.truncations.drain(..) {
            self.durable.resize(length.min(self.durable.len()));
        }
        self.durable.resize(self.written.len());
        for range in self.unsynced.drain(..) {
            let sectors = within(whole_sectors(&range, SECTOR_BYTES), self.written.len());
            self.durable.copy_from(&self.written, sectors);
        }
        std::mem::take(&mut self.is_new)
    }

    /// The content after power loss, and whether garbage is part of it.
    pub fn survivor(&self, dice: &mut Dice, tearing: Tearing) -> (Bytes, bool) {
        let mut image = self.surviving_extent(dice);
        let end = image.len().min(self.written.len());
        // A long write only survives whole if the odds are sometimes extreme.
        let kept_in_16 = [0, 2, 8, 8, 14, 15, 16][dice.below(7)];
        if self.unsynced.iter().map(|it| whole_sectors(it, SECTOR_BYTES).len()).sum::<usize>()
            > MOST_SCATTERED_BYTES
        {
            self.land_runs(&mut image, dice, kept_in_16);
        } else {
            self.land_sectors(&mut image, dice, kept_in_16);
        }
        let tears = if tearing == Tearing::None || self.unsynced.is_empty() {
            0
        } else {
            1 + dice.below(3)
        };
        let mut torn = false;
        for _ in 0..tears {
            let write = self.unsynced[dice.below(self.unsynced.len())].clone();
            let reach = match tearing {
                Tearing::WithinSector(bytes) => within(whole_sectors(&write, bytes), end),
                _ => within(write, end),
            };
            let start = reach.start + dice.below(reach.len());
            let mut garbage = start..reach.end.min(start + 1 + dice.below(SECTOR_BYTES));
            // It is the first sector that a write shares with older data.
            if matches!(tearing, Tearing::WithinSector(_)) && dice.below(2) == 0 {
                garbage = within(reach.start..reach.start + SECTOR_BYTES, end);
            }
            torn |= !garbage.is_empty();
            let mut noise = vec![0; garbage.len()];
            dice.fill(&mut noise);
            image.write(&noise, garbage.start);
        }
        (image, torn)
    }

    fn land_sectors(&self, image: &mut Bytes, dice: &mut Dice, kept_in_16: usize) {
        let end = image.len().min(self.written.len());
        let mut sectors: Vec<usize> = self
            .unsynced
            .iter()
            .flat_map(|range| whole_sectors(range, SECTOR_BYTES).step_by(SECTOR_BYTES))
            .collect();
        sectors.sort_unstable();
        sectors.dedup();
        let versions = self.writes_by_sector();
        for start in sectors {
            let sector = within(start..start + SECTOR_BYTES, end);
            if dice.below(16) < kept_in_16 {
                image.copy_from(&self.written, sector.clone());
                let writes = versions.get(&start).map_or(&[][..], Vec::as_slice);
                if writes.len() > 1 && dice.below(2) == 0 {
                    let undone = &writes[1 + dice.below(writes.len() - 1)..];
                    undone.iter().rev().for_each(|&write| self.undo(write, &sector, image));
                }
            }
        }
    }

    fn land_runs(&self, image: &mut Bytes, dice: &mut Dice, kept_in_16: usize) {
        let end = image.len().min(self.written.len());
        let runs =
            self.unsynced.iter().flat_map(|it| whole_sectors(it, RUN_BYTES).step_by(RUN_BYTES));
        for start in BTreeSet::from_iter(runs) {
            if dice.below(16) < kept_in_16 {
                image.copy_from(&self.written, within(start..start + RUN_BYTES, end));
            }
        }
    }

    /// By the start of each sector, the places in `replaced` of the writes to it.
    fn writes_by_sector(&self) -> BTreeMap<usize, Vec<usize>> {
        let mut writes = BTreeMap::<_, Vec<_>>::new();
        for (place, (range, _)) in self.replaced.iter().enumerate() {
            let starts = whole_sectors(range, SECTOR_BYTES).step_by(SECTOR_BYTES);
            starts.for_each(|start| writes.entry(start).or_default().push(place));
        }
        writes
    }

    fn undo(&self, write: usize, sector: &Range<usize>, image: &mut Bytes) {
        let (range, old) = &self.replaced[write];
        let part = range.start.max(sector.start)..range.end.min(sector.end);
        let bytes =
            Vec::from_iter(part.clone().map(|at| old.get(at - range.start).copied().unwrap_or(0)));
        if !bytes.is_empty() {
            image.write(&bytes, part.start);
        }
    }

    /// The durable bytes, after the truncations and growth that reached the disk.
    fn surviving_extent(&self, dice: &mut Dice) -> Bytes {
        let mut image = self.durable.clone();
        let (landed, lost) = self.truncations.split_at(dice.below(self.truncations.len() + 1));
        for &(_, length) in landed {
            image.resize(length);
        }
        let grown = lost.first().map_or(self.written.len(), |&(before, _)| before);
        let growth = grown.saturating_sub(image.len());
        let kept = [0, dice.below(growth + 1), growth, growth][dice.below(4)];
        image.resize(image.len() + kept);
        image
    }
}

fn whole_sectors(range: &Range<usize>, bytes: usize) -> Range<usize> {
    range.start / bytes * bytes..range.end.next_multiple_of(bytes)
}

fn within(range: Range<usize>, length: usize) -> Range<usize> {
    range.start.min(length)..range.end.min(length)
}

/// One directory of files.
#[derive(Debug, Default)]
pub(crate) struct Disk {
    names: Names<String, SharedInode>,
    /// That of the files with which it began, for those that are made.
    pub store: Option<Arc<Store>>,
}

impl Disk {
    /// A disk on which these files are durable.
    pub fn with_files(files: impl IntoIterator<Item = (String, Bytes)>) -> Self {
        Self::with_inodes(files.into_iter().map(|(name, it)| (name, Inode::durable(it))).collect())
    }

    fn with_inodes(files: Vec<(String, Inode)>) -> Self {
        let shared = |(name, inode)| (name, Rc::new(RefCell::new(inode)));
        let store = files.iter().find_map(|(_, inode)| inode.bytes().store().cloned());
        Self { names: Names::new(files.into_iter().map(shared).collect()), store }
    }

    /// The files as a reader would find them now.
    pub fn files(&self) -> impl Iterator<Item = (String, Bytes)> {
        self.names
            .current
            .iter()
            .map(|(name, inode)| (name.clone(), inode.borrow().written.clone()))
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.names.current.keys()
    }

    /// The files of which power loss may take back a write, or the creation.
    pub fn names_at_risk(&self) -> impl Iterator<Item = &String> {
        let is_at_risk = |(name, inode): &(&String, &SharedInode)| {
            let inode = inode.borrow();
            inode.has_forgotten || !inode.unsynced.is_empty() || !self.names.is_synced(name)
        };
        self.names.current.iter().filter(is_at_risk).map(|(name, _)| name)
    }

    pub fn find(&self, name: &str) -> Option<SharedInode> {
        self.names.current.get(name).cloned()
    }

    pub fn create(&mut self, name: &str) -> SharedInode {
        let inode = self.create_unnamed();
        inode.borrow_mut().is_new = true;
        self.names.insert(name.to_owned(), inode.clone());
        inode
    }

    pub fn create_unnamed(&self) -> SharedInode {
        Rc::new(RefCell::new(Inode::durable(Bytes::in_store(self.store.clone()))))
    }

    pub fn remove(&mut self, name: &str) -> bool {
        self.names.remove(name.to_owned()).is_some()
    }

    /// Gives a file another name, in place of any file that had it.
    pub fn rename(&mut self, from: &str, to: &str) -> bool {
        let is_there = self.names.current.contains_key(from);
        self.names.rename(vec![(from.to_owned(), to.to_owned())]);
        is_there
    }

    pub fn sync_directory(&mut self) {
        self.names.sync(|_| true);
    }

    /// Cuts the power. Returns whether garbage was left.
    pub fn lose_power(&mut self, dice: &mut Dice, tearing: Tearing) -> bool {
        let mut any_torn = false;
        let left = self.names.survivors(dice, |inode, dice| {
            let (bytes, torn) = inode.borrow().survivor(dice, tearing);
            any_torn |= torn;
            Inode { memory: inode.borrow().memory.clone(), ..Inode::durable(bytes) }
        });
        *self = Self::with_inodes(left);
        any_torn
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sync(disk: &mut Disk, file: &SharedInode) {
        file.borrow_mut().sync();
        disk.sync_directory();
    }

    /// What `prepare` leaves of the file "f", after power loss under many seeds.
    fn outcomes(
        tearing: Tearing,
        prepare: impl Fn(&mut Disk, &SharedInode),
    ) -> BTreeSet<Option<Vec<u8>>> {
        let outcome = |seed| {
            let mut disk = Disk::default();
            let file = disk.create("f");
            prepare(&mut disk, &file);
            disk.lose_power(&mut Dice::new(seed), tearing);
            disk.find("f").map(|file| file.borrow().bytes().to_vec())
        };
        (0..200).map(outcome).collect()
    }

    #[test]
    fn unsynced_sectors_survive_in_every_combination() {
        let outcomes = outcomes(Tearing::None, |disk, file| {
            file.borrow_mut().write(&[1; 1024], 0);
            sync(disk, file);
            file.borrow_mut().write(&[2; 1024], 0);
        });
        let firsts: Vec<_> =
            outcomes.iter().flatten().map(|bytes| (bytes[0], bytes[512])).collect();
        assert_eq!(firsts, [(1, 1), (1, 2), (2, 1), (2, 2)]);
    }

    #[test]
    fn a_sector_survives_as_any_of_its_writes_left_it() {
        let outcomes = outcomes(Tearing::None, |disk, file| {
            file.borrow_mut().write(&[0, 0], 0);
            sync(disk, file);
            for (byte, offset) in [(1, 0), (2, 1), (3, 0)] {
                file.borrow_mut().keep_version(offset..offset + 1);
                file.borrow_mut().write(&[byte], offset);
            }
        });
        assert_eq!(
            Vec::from_iter(outcomes.into_iter().flatten()),
            [[0, 0], [1, 0], [1, 2], [3, 2]]
        );
    }

    #[test]
    fn a_renamed_file_has_exactly_one_of_its_names() {
        let names = |seed| {
            let mut disk = Disk::with_files([("old".to_owned(), Bytes::default())]);
            disk.rename("old", "new");
            disk.lose_power(&mut Dice::new(seed), Tearing::None);
            String::from_iter(disk.files().map(|(name, _)| name))
        };
        assert_eq!(Vec::from_iter(BTreeSet::from_iter((0..50).map(names))), ["new", "old"]);
    }

    #[test]
    fn an_unsynced_removal_can_be_undone() {
        let outcomes = outcomes(Tearing::None, |disk, file| {
            file.borrow_mut().write(&[1], 0);
            sync(disk, file);
            disk.remove("f");
        });
        assert_eq!(outcomes, BTreeSet::from([None, Some(vec![1])]));
    }

    #[test]
    fn forgotten_writes_stay_readable_and_never_land() {
        let outcomes = outcomes(Tearing::None, |disk, file| {
            file.borrow_mut().write(&[1; 4], 0);
            file.borrow_mut().forget_unsynced();
            sync(disk, file);
            assert_eq!(file.borrow().bytes().to_vec(), [1; 4]);
        });
        assert_eq!(outcomes, BTreeSet::from([Some(vec![0; 4])]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_synced_byte_is_never_lost(
            synced in prop::collection::vec(any::<u8>(), 1..3000),
            writes in prop::collection::vec((0..4000usize, 1..1500usize), 0..5),
            seed: u64,
        ) {
            let mut disk = Disk::default();
            let file = disk.create("f");
            file.borrow_mut().write(&synced, 0);
            sync(&mut disk, &file);
            for &(offset, length) in &writes {
                file.borrow_mut().write(&vec![0xAA; length], offset);
            }
            disk.lose_power(&mut Dice::new(seed), Tearing::WithinWrite);
            let file = disk.find("f").expect("a synced file keeps its name");
            let kept = file.borrow().bytes().to_vec();
            for (at, byte) in synced.iter().enumerate() {
                let overwritten = writes.iter().any(|&(offset, length)| (offset..offset + length).contains(&at));
                prop_assert!(overwritten || kept[at] == *byte);
            }
        }
    }
}
