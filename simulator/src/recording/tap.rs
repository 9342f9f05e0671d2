//! Makes a recording of what happens to the files of a simulated world.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Event, File, FileId, Kind, Recording};
use crate::bytes::{Payload, Store};
use crate::case::Call;
use crate::world::{Change, Files, Handle, Tap};

/// In a large recording, writes that follow on from each other are one event, of up to this length.
const MOST_JOINED_BYTES: usize = 256 << 10;

/// One call of a case, as a fault is aimed at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    pub step: u8,
    pub call: Call,
    /// Among the step's calls of that kind, from 1.
    pub at: u32,
}

#[derive(Default)]
pub(crate) struct Recorder {
    recording: Recording,
    /// For each event, the call that it is the first effect of.
    sites: Vec<Option<Site>>,
    /// The last call of each kind, in each step.
    last_calls: Vec<Site>,
    step: u8,
    /// The call that is under way, until it has had an effect.
    site: Option<Site>,
    names: BTreeMap<PathBuf, FileId>,
    open: HashMap<Handle, FileId>,
    joined: Option<Joined>,
    /// How many writes have become part of the one before.
    joined_writes: u64,
}

/// Writes that the next may follow on from.
struct Joined {
    site: Option<Site>,
    file: FileId,
    offset: usize,
    bytes: Vec<u8>,
}

/// A recording, with the calls that it came of.
pub(crate) struct Recorded {
    pub recording: Recording,
    pub sites: Vec<Option<Site>>,
    pub last_calls: Vec<Site>,
    /// One before each call that has had an effect, and one at the end.
    pub points: u64,
}

impl Recorder {
    /// The files must have their blocks in that store.
    pub fn new(files: &Files, store: Arc<Store>) -> Self {
        let recording = Recording::new(Path::new(""), store);
        let mut recorder = Self { recording, ..Self::default() };
        for (name, bytes) in files {
            let file = recorder.add_file(name.as_ref(), bytes.to_payload());
            recorder.recording.start.insert(name.into(), Some(file));
        }
        recorder
    }

    pub fn begin_step(&mut self, step: u8) {
        self.step = step;
    }

    /// Promises the commits so far.
    pub fn acknowledge(&mut self, line: String) {
        self.site = None;
        self.add(Event::Acknowledge { line });
    }

    pub fn point(&mut self) -> usize {
        self.end_writes();
        self.recording.events.len()
    }

    pub fn finish(mut self) -> Recorded {
        self.end_writes();
        let points = self.sites.iter().flatten().count() as u64 + self.joined_writes + 1;
        Recorded {
            recording: self.recording,
            sites: self.sites,
            last_calls: self.last_calls,
            points,
        }
    }

    fn add_file(&mut self, name: &Path, bytes: Payload) -> FileId {
        let file = FileId(self.recording.files.len());
        self.recording.files.push(File { kind: Kind::Plain, mode: 0o600, modified: None, bytes });
        self.names.insert(name.to_owned(), file);
        file
    }

    fn add(&mut self, event: Event) {
        self.end_writes();
        let site = self.site.take();
        self.push(event, site);
    }

    fn push(&mut self, event: Event, site: Option<Site>) {
        self.recording.events.push(event);
        self.recording.threads.push(0);
        self.sites.push(site);
    }

    fn end_writes(&mut self) {
        if let Some(Joined { site, file, offset, bytes }) = self.joined.take() {
            let event = self.recording.write(file, offset, bytes);
            self.push(event, site);
        }
    }

    fn count(&mut self, call: Call) {
        let (step, calls) = (self.step, &mut self.last_calls);
        let place = calls.iter().position(|it| (it.step, it.call) == (step, call));
        let place = place.unwrap_or_else(|| {
            calls.push(Site { step, call, at: 0 });
            calls.len() - 1
        });
        calls[place].at = calls[place].at.saturating_add(1);
        self.site = Some(calls[place]);
    }

    fn write(&mut self, file: FileId, offset: usize, bytes: &[u8]) {
        let is_large = self.recording.is_large();
        let follows = |it: &&mut Joined| {
            (it.file, it.offset + it.bytes.len()) == (file, offset)
                && it.bytes.len() < MOST_JOINED_BYTES
        };
        match self.joined.as_mut().filter(follows).filter(|_| is_large) {
            Some(joined) => {
                joined.bytes.extend_from_slice(bytes);
                self.joined_writes += 1;
            }
            None => {
                self.end_writes();
                let (site, bytes) = (self.site.take(), bytes.to_vec());
                self.joined = Some(Joined { site, file, offset, bytes });
            }
        }
    }

    fn open(&mut self, handle: Handle, name: &Path) {
        let file = self.names.get(name).copied().unwrap_or_else(|| {
            let file = self.add_file(name, Payload::Held(Vec::new()));
            self.add(Event::Create { name: name.to_owned(), file });
            self.recording.start.entry(name.to_owned()).or_default();
            file
        });
        self.open.insert(handle, file);
    }

    fn add_for(&mut self, handle: Handle, event: impl FnOnce(FileId) -> Event) {
        if let Some(&file) = self.open.get(&handle) {
            self.add(event(file));
        }
    }
}

/// A temporary file is gone after any crash, and so isn't recorded.
impl Tap for Recorder {
    fn note(&mut self, change: Change) {
        match change {
            Change::Call(request) => self.count(request.call),
            Change::Open(handle, Some(name)) => self.open(handle, name.as_ref()),
            Change::Close(handle) => drop(self.open.remove(&handle)),
            Change::Write(handle, offset, bytes) => {
                if let Some(&file) = self.open.get(&handle) {
                    self.write(file, offset, bytes);
                }
            }
            Change::Resize(handle, length) => {
                self.add_for(handle, |file| Event::Resize { file, length });
            }
            Change::Sync(handle) => self.add_for(handle, |file| Event::Sync { file }),
            Change::DropUnsynced(handle) => {
                self.add_for(handle, |file| Event::DropUnsynced { file });
            }
            Change::Remove(name) => {
                self.names.remove(Path::new(name));
                self.add(Event::Remove { name: name.into() });
            }
            Change::Rename(from, to) => {
                let file = self.names.remove(Path::new(from));
                self.names.extend(file.map(|file| (to.into(), file)));
                self.recording.start.entry(to.into()).or_default();
                self.add(Event::Rename { from: from.into(), to: to.into() });
            }
            // The simulated disk has one directory, whatever the names look like.
            Change::SyncNames => {
                let folders = self.recording.start.keys().filter_map(|name| name.parent());
                for name in BTreeSet::from_iter(folders.map(Path::to_owned)) {
                    self.add(Event::SyncFolder { name });
                }
            }
            Change::Open(_, None) | Change::Lock(..) => {}
        }
    }
}
