//! Plays a recording's events on the simulated disk, and cuts it off there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Event, FileId, Kind, Recording};
use crate::bytes::Bytes;
use crate::world::{Dice, Inode, Names, Tearing};

/// How the work is cut off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cut {
    Kill,
    /// Power loss, after which either all or none of what wasn't synced is there, of each of the two.
    PowerLoss {
        keeps_names: bool,
        keeps_bytes: bool,
    },
    /// Power loss, after which each name and sector is there or not, as the seed says.
    RandomLoss(u64),
    /// The same, with garbage inside some of the writes that weren't synced.
    TornLoss(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Crash {
    pub point: usize,
    pub cut: Cut,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub file: FileId,
    pub kind: Kind,
    pub mode: u32,
    /// None if it has changed since the start.
    pub modified: Option<SystemTime>,
    pub bytes: Bytes,
}

/// The files that are there, of those that a recording has had to do with.
pub(crate) type State = BTreeMap<PathBuf, Entry>;

pub(crate) struct Replay<'a> {
    recording: &'a Recording,
    point: usize,
    names: Names<PathBuf, FileId>,
    /// By [`FileId`], each with whether it has changed.
    inodes: Vec<(Inode, bool)>,
}

impl<'a> Replay<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let named =
            recording.start.iter().filter_map(|(name, file)| Some((name.clone(), (*file)?)));
        let inodes = recording.files.iter().map(|file| {
            let mut bytes = Bytes::in_store(Some(recording.store.clone()));
            bytes.write_payload(&file.bytes, 0);
            (Inode::durable(bytes), false)
        });
        Self { recording, point: 0, names: Names::new(named.collect()), inodes: inodes.collect() }
    }

    pub fn at(recording: &'a Recording, point: usize) -> Self {
        let mut replay = Self::new(recording);
        replay.advance(point);
        replay
    }

    /// The files before the first event.
    pub fn start_of(recording: &'a Recording) -> State {
        Self::new(recording).state(Cut::Kill)
    }

    /// At the point after the last event.
    pub fn whole(recording: &'a Recording) -> Self {
        Self::at(recording, recording.events.len())
    }

    /// To go back, it starts over.
    pub fn advance(&mut self, point: usize) {
        let recording = self.recording;
        if point < self.point {
            *self = Self::new(recording);
        }
        recording.events[self.point..point].iter().for_each(|event| self.apply(event));
        self.point = point;
    }

    pub fn file(&self, name: &Path) -> Option<FileId> {
        self.names.current.get(name).copied()
    }

    pub fn name(&self, file: FileId) -> Option<&Path> {
        self.names.current.iter().find(|it| *it.1 == file).map(|it| it.0.as_path())
    }

    pub fn bytes(&self, name: &Path) -> Option<&Bytes> {
        self.file(name).map(|file| self.inodes[file.0].0.bytes())
    }

    pub fn state(&self, cut: Cut) -> State {
        self.part_of_state(cut, |_| true)
    }

    /// It is a part of the whole state unless the cut is a random one.
    pub fn part_of_state(&self, cut: Cut, is_wanted: impl Fn(&Path) -> bool) -> State {
        let (keeps_names, keeps_bytes) = match cut {
            Cut::Kill => (true, true),
            Cut::PowerLoss { keeps_names, keeps_bytes } => (keeps_names, keeps_bytes),
            Cut::RandomLoss(seed) => return self.random_state(seed, Tearing::None),
            Cut::TornLoss(seed) => return self.random_state(seed, Tearing::WithinWrite),
        };
        let names = if keeps_names { &self.names.current } else { self.names.durable() };
        let entry = |(name, &file): (&PathBuf, &FileId)| {
            let inode = &self.inodes[file.0].0;
            let bytes = if keeps_bytes { inode.bytes() } else { inode.synced_bytes() };
            (name.clone(), self.entry(file, bytes.clone()))
        };
        names.iter().filter(|it| is_wanted(it.0)).map(entry).collect()
    }

    fn random_state(&self, seed: u64, tearing: Tearing) -> State {
        // A file with two names has one content.
        let mut left = BTreeMap::new();
        let survivors = self.names.survivors(&mut Dice::new(seed), |&file, dice| {
            let survive = || self.inodes[file.0].0.survivor(dice, tearing).0;
            self.entry(file, left.entry(file).or_insert_with(survive).clone())
        });
        survivors.into_iter().collect()
    }

    fn entry(&self, file: FileId, bytes: Bytes) -> Entry {
        let start = &self.recording.files[file.0];
        let modified = start.modified.filter(|_| !self.inodes[file.0].1);
        Entry { file, kind: start.kind.clone(), mode: start.mode, modified, bytes }
    }

    fn change(&mut self, file: FileId) -> &mut Inode {
        let (inode, has_changed) = &mut self.inodes[file.0];
        *has_changed = true;
        inode
    }

    fn apply(&mut self, event: &Event) {
        match event {
            Event::Create { name, file } => self.names.insert(name.clone(), *file),
            Event::Remove { name } => drop(self.names.remove(name.clone())),
            Event::Rename { from, to } => {
                let later = self.names.current.range(from.clone()..).map(|it| it.0);
                let moves = later.map_while(|name| {
                    let rest = name.strip_prefix(from).ok()?;
                    Some((name.clone(), PathBuf::from_iter(to.iter().chain(rest))))
                });
                self.names.rename(moves.collect());
            }
            Event::Write { file, offset, bytes } => {
                let inode = self.change(*file);
                inode.keep_version(*offset..offset + bytes.len());
                inode.write_payload(bytes, *offset);
            }
            Event::Resize { file, length } => self.change(*file).truncate(*length),
            Event::Sync { file } => _ = self.inodes[file.0].0.sync(),
            Event::DropUnsynced { file } => _ = self.inodes[file.0].0.forget_unsynced(),
            Event::SyncFolder { name: folder } => {
                self.names.sync(|name| name.parent() == Some(folder));
            }
            Event::SyncAll => {
                self.inodes.iter_mut().for_each(|(inode, _)| _ = inode.sync());
                self.names.sync(|_| true);
            }
            Event::Acknowledge { .. } => {}
        }
    }
}
