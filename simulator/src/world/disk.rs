//! A disk that keeps what is durable apart from what is merely written.
//!
//! Reads see the written bytes. A sync copies the written sectors to the durable ones. Power loss
//! starts from the durable bytes, picks a length that the file has had since its last sync, and
//! lets each unsynced sector land or not, on its own. Names work alike: a creation or removal may
//! be undone until the directory is synced, which the first sync of a new file also does.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::bytes::Bytes;
use super::dice::Dice;

/// The unit in which writes are kept or lost.
pub(crate) const SECTOR_BYTES: usize = 512;

pub(crate) type SharedInode = Rc<RefCell<Inode>>;

/// The content of each file, by name.
pub(crate) type Files = BTreeMap<String, Bytes>;

/// A file's content.
#[derive(Debug, Default)]
pub(crate) struct Inode {
    written: Bytes,
    durable: Bytes,
    unsynced: Vec<Range<usize>>,
    /// Each truncation since the last sync: the length before, and after.
    truncations: Vec<(usize, usize)>,
    /// Created, and never synced.
    is_new: bool,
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
    pub fn bytes(&self) -> &Bytes {
        &self.written
    }

    pub fn write(&mut self, bytes: &[u8], offset: usize) {
        let range = offset..offset + bytes.len();
        self.written.write(bytes, offset);
        match self.unsynced.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => self.unsynced.push(range),
        }
    }

    pub fn truncate(&mut self, length: usize) {
        self.truncations.push((self.written.len(), length));
        self.written.resize(length);
    }

    /// Drops the unsynced writes from the disk's queue, as Linux does when a sync fails.
    pub fn forget_unsynced(&mut self) -> bool {
        !std::mem::take(&mut self.unsynced).is_empty()
    }

    fn sync(&mut self) {
        for (_, length) in self.truncations.drain(..) {
            self.durable.resize(length.min(self.durable.len()));
        }
        self.durable.resize(self.written.len());
        for range in self.unsynced.drain(..) {
            let sectors = within(whole_sectors(&range, SECTOR_BYTES), self.written.len());
            self.durable.copy_from(&self.written, sectors);
        }
    }

    /// The content after power loss, and whether garbage is part of it.
    fn survivor(&self, dice: &mut Dice, tearing: Tearing) -> (Bytes, bool) {
        let mut image = self.surviving_extent(dice);
        let end = image.len().min(self.written.len());
        // A long write only survives whole if the odds are sometimes extreme.
        let kept_in_16 = [0, 2, 8, 8, 14, 15, 16][dice.below(7)];
        let mut sectors: Vec<usize> = self
            .unsynced
            .iter()
            .flat_map(|range| whole_sectors(range, SECTOR_BYTES).step_by(SECTOR_BYTES))
            .collect();
        sectors.sort_unstable();
        sectors.dedup();
        for start in sectors {
            let sector = within(start..start + SECTOR_BYTES, end);
            if dice.below(16) < kept_in_16 {
                image.copy_from(&self.written, sector);
            }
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
    names: BTreeMap<String, SharedInode>,
    durable_names: BTreeMap<String, SharedInode>,
}

impl Disk {
    /// A disk on which these files are durable.
    pub fn with_files(files: impl IntoIterator<Item = (String, Bytes)>) -> Self {
        let inode =
            |bytes: Bytes| Inode { written: bytes.clone(), durable: bytes, ..Inode::default() };
        let names: BTreeMap<_, _> = files
            .into_iter()
            .map(|(name, bytes)| (name, Rc::new(RefCell::new(inode(bytes)))))
            .collect();
        Self { durable_names: names.clone(), names }
    }

    /// The files as a reader would find them now.
    pub fn files(&self) -> impl Iterator<Item = (String, Bytes)> {
        self.names.iter().map(|(name, inode)| (name.clone(), inode.borrow().written.clone()))
    }

    pub fn find(&self, name: &str) -> Option<SharedInode> {
        self.names.get(name).cloned()
    }

    pub fn create(&mut self, name: &str) -> SharedInode {
        let inode = Rc::new(RefCell::new(Inode { is_new: true, ..Inode::default() }));
        self.names.insert(name.to_owned(), inode.clone());
        inode
    }

    pub fn remove(&mut self, name: &str) -> bool {
        self.names.remove(name).is_some()
    }

    /// Gives a file another name, in place of any file that had it.
    pub fn rename(&mut self, from: &str, to: &str) -> bool {
        self.names.remove(from).map(|inode| self.names.insert(to.to_owned(), inode)).is_some()
    }

    pub fn sync(&mut self, inode: &SharedInode) {
        let mut inode = inode.borrow_mut();
        inode.sync();
        if std::mem::take(&mut inode.is_new) {
            self.sync_directory();
        }
    }

    pub fn sync_directory(&mut self) {
        self.durable_names = self.names.clone();
    }

    /// Cuts the power. Returns whether garbage was left.
    pub fn lose_power(&mut self, dice: &mut Dice, tearing: Tearing) -> bool {
        let mut names: Vec<&String> = self.names.keys().chain(self.durable_names.keys()).collect();
        names.sort_unstable();
        names.dedup();
        let mut any_torn = false;
        let mut survivors = Vec::new();
        for name in names {
            let directory = [&self.durable_names, &self.names][dice.below(2)];
            if let Some(inode) = directory.get(name) {
                let (bytes, torn) = inode.borrow().survivor(dice, tearing);
                any_torn |= torn;
                survivors.push((name.clone(), bytes));
            }
        }
        *self = Self::with_files(survivors);
        any_torn
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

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
            disk.sync(file);
            file.borrow_mut().write(&[2; 1024], 0);
        });
        let firsts: Vec<_> =
            outcomes.iter().flatten().map(|bytes| (bytes[0], bytes[512])).collect();
        assert_eq!(firsts, [(1, 1), (1, 2), (2, 1), (2, 2)]);
    }

    #[test]
    fn an_unsynced_removal_can_be_undone() {
        let outcomes = outcomes(Tearing::None, |disk, file| {
            file.borrow_mut().write(&[1], 0);
            disk.sync(file);
            disk.remove("f");
        });
        assert_eq!(outcomes, BTreeSet::from([None, Some(vec![1])]));
    }

    #[test]
    fn forgotten_writes_stay_readable_and_never_land() {
        let outcomes = outcomes(Tearing::None, |disk, file| {
            file.borrow_mut().write(&[1; 4], 0);
            file.borrow_mut().forget_unsynced();
            disk.sync(file);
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
            disk.sync(&file);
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
