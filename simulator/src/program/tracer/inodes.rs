//! Keeps a recording in step with real files: which inode is which file, and what each name stood for at first.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::bytes::{Bytes, Payload};
use crate::recording::replay::{Cut, Replay};
use crate::recording::{Event, File, FileId, JOURNAL, Kind, Recording, WAL, beside, owner};

/// What an event takes in memory, beside the bytes of a write.
const EVENT_BYTES: u64 = 100;

const MOST_HELD: usize = 16;

/// A file that the tracer has open too.
pub(super) struct TracedFile {
    pub file: FileId,
    pub name: PathBuf,
    pub handle: fs::File,
}

pub(super) struct Inodes {
    pub recording: Recording,
    inodes: HashMap<(u64, u64), FileId>,
    held: HashMap<FileId, Rc<TracedFile>>,
    /// How many of the events are no acknowledgements.
    pub operations: usize,
    /// About how much room the recording takes.
    pub bytes: u64,
    /// The files that were opened so that their writes go to the end, or sync themselves.
    pub flagged: HashSet<FileId>,
    /// The one whose call is being recorded.
    pub thread: i32,
}

fn inode(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

impl Inodes {
    pub fn new(root: &Path) -> Self {
        let recording = Recording::new(root, Default::default());
        let (inodes, held, operations, bytes, flagged, thread) = Default::default();
        Self { recording, inodes, held, operations, bytes, flagged, thread }
    }

    pub fn add(&mut self, event: Event) {
        self.bytes += EVENT_BYTES
            + if let Event::Write { bytes, .. } = &event { bytes.len() as u64 } else { 0 };
        self.operations += usize::from(!matches!(event, Event::Acknowledge { .. }));
        self.recording.events.push(event);
        self.recording.threads.push(self.thread);
    }

    pub fn add_write(&mut self, file: FileId, offset: u64, bytes: Vec<u8>) {
        let event = self.recording.write(file, offset as usize, bytes);
        self.add(event);
    }

    pub fn file(&self, metadata: &Metadata) -> Option<FileId> {
        self.inodes.get(&inode(metadata)).copied()
    }

    /// Opens the file at `path` to write, if it can.
    pub fn hold(&mut self, file: FileId, name: PathBuf, path: &Path) {
        if self.held.len() == MOST_HELD {
            self.held.clear();
        }
        if let Ok(handle) = fs::File::options().write(true).open(path) {
            self.held.insert(file, Rc::new(TracedFile { file, name, handle }));
        }
    }

    /// None also if the program's writes to it may append or sync.
    pub fn held(&self, metadata: &Metadata) -> Option<Rc<TracedFile>> {
        self.held.get(&self.file(metadata).filter(|it| !self.flagged.contains(it))?).cloned()
    }

    pub fn metadata(&self, name: &Path) -> Option<Metadata> {
        self.recording.root.join(name).symlink_metadata().ok()
    }

    /// The size of what [`Self::keep`] would read.
    pub fn cost(&self, name: &Path) -> u64 {
        self.metadata(name).filter(|it| self.file(it).is_none()).map_or(0, |it| it.len())
    }

    /// Notes what a name stands for before the program first changes that. A database comes with its journal and its WAL.
    pub fn keep(&mut self, name: &Path) -> io::Result<()> {
        if self.recording.start.contains_key(name) {
            return Ok(());
        }
        let file = match self.metadata(name) {
            Some(metadata) => self
                .file(&metadata)
                .map_or_else(|| self.load(name, &metadata), |it| Ok(Some(it)))?,
            None => None,
        };
        self.recording.start.insert(name.to_owned(), file);
        let others = [JOURNAL, WAL]
            .map(|suffix| owner(name, suffix).unwrap_or_else(|| beside(name, suffix)));
        let others = Vec::from_iter(others.into_iter().filter(|it| self.metadata(it).is_some()));
        others.iter().try_for_each(|it| self.keep(it))
    }

    /// A name, and all that are below it, each without its start.
    pub fn tree(&self, name: &Path) -> io::Result<Vec<PathBuf>> {
        let mut names = vec![PathBuf::new()];
        if self.metadata(name).is_some_and(|it| it.is_dir()) {
            for entry in fs::read_dir(self.recording.root.join(name))? {
                let own = PathBuf::from(entry?.file_name());
                let below = self.tree(&name.join(&own))?.into_iter();
                names.extend(below.map(|rest| PathBuf::from_iter(own.iter().chain(&rest))));
            }
        }
        Ok(names)
    }

    /// Adds a file that the program has just made, or brought in from elsewhere with all its bytes.
    pub fn create(&mut self, name: &Path) -> io::Result<()> {
        let Some(metadata) = self.metadata(name) else { return Ok(()) };
        let linked = self.file(&metadata).filter(|_| metadata.is_file());
        if let Some(file) = linked.map_or_else(|| self.load(name, &metadata), |it| Ok(Some(it)))? {
            self.recording.files[file.0].modified.take_if(|_| linked.is_none());
            self.add(Event::Create { name: name.to_owned(), file });
        }
        Ok(())
    }

    /// Adds a file that has no name yet.
    pub fn create_unnamed(&mut self, metadata: &Metadata) {
        self.push(
            metadata,
            File {
                kind: Kind::Plain,
                mode: metadata.mode(),
                modified: None,
                bytes: Payload::Held(Vec::new()),
            },
        );
    }

    /// The file has lost a name. If that was its last, its inode may go to another.
    pub fn release(&mut self, before: &Metadata) {
        if before.is_dir() || before.nlink() <= 1 {
            self.inodes.remove(&inode(before));
        }
    }

    /// A file that the program has made keeps the mode that it gave it last.
    pub fn note_mode(&mut self, metadata: &Metadata) {
        let file = self.file(metadata).map(|it| &mut self.recording.files[it.0]);
        if let Some(file) = file.filter(|it| it.modified.is_none()) {
            file.mode = metadata.mode();
        }
    }

    /// A file that isn't as the events would have left it, if there is one.
    pub fn stray(&self, counts: impl Fn(&Path) -> bool) -> Option<PathBuf> {
        let end = Replay::whole(&self.recording).state(Cut::Kill);
        let differs = |name: &&PathBuf| match (end.get(*name), self.metadata(name)) {
            (Some(entry), Some(metadata)) if metadata.is_file() => self
                .read(&self.recording.root.join(name))
                .is_ok_and(|it| it.hash() != entry.bytes.hash()),
            (None, Some(metadata)) => metadata.is_file(),
            (entry, metadata) => entry.is_some() && metadata.is_none(),
        };
        self.recording.start.keys().filter(|it| counts(it)).find(differs).cloned()
    }

    /// None for a socket, a pipe or a device.
    fn load(&mut self, name: &Path, metadata: &Metadata) -> io::Result<Option<FileId>> {
        let path = self.recording.root.join(name);
        let (kind, bytes) = match metadata.file_type() {
            it if it.is_dir() => (Kind::Folder, Bytes::default()),
            it if it.is_symlink() => (Kind::Link(path.read_link()?), Bytes::default()),
            it if it.is_file() && metadata.len() == 0 => (Kind::Plain, Bytes::default()),
            it if it.is_file() => (Kind::Plain, self.read(&path)?),
            _ => return Ok(None),
        };
        let bytes = bytes.to_payload();
        Ok(Some(self.push(
            metadata,
            File { kind, mode: metadata.mode(), modified: Some(metadata.modified()?), bytes },
        )))
    }

    fn read(&self, path: &Path) -> io::Result<Bytes> {
        Bytes::read_from(fs::File::open(path)?, self.recording.store.clone())
    }

    fn push(&mut self, metadata: &Metadata, file: File) -> FileId {
        let id = FileId(self.recording.files.len());
        self.bytes += file.bytes.len() as u64;
        self.recording.files.push(file);
        self.inodes.insert(inode(metadata), id);
        id
    }
}
