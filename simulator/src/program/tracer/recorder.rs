//! Decides what becomes of each call: it is recorded, failed on purpose, kept from the user's own files, or let pass.

use std::collections::{HashMap, HashSet};
use std::ffi::c_int;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use libc::{O_APPEND, O_CREAT, O_DSYNC, O_RDWR, O_TMPFILE, O_TRUNC};

use super::calls::{Call, Object, Source};
use super::ledger::Ledger;
use super::thread::Thread;
use crate::program::execution::{
    Action, Ending, Execution, FailableCall, Launch, MOST_RECORDED_BYTES, Output, Site, Unseen,
};
use crate::program::workspace::Place;
use crate::recording::{Event, FileId, HEADER, JOURNAL, WAL, WAL_INDEX, owner};

pub(super) enum Decision {
    Pass,
    Answer(i64),
    SeeThrough(Pending),
    Stop(Ending),
}

/// What to record if the call succeeds.
pub(super) enum Pending {
    Open {
        name: PathBuf,
        flags: c_int,
        before: Option<Metadata>,
    },
    OpenUnnamed,
    /// Makes a file outside the workspace.
    OpenOutside(PathBuf),
    Write {
        file: FileId,
        descriptor: c_int,
        offset: Option<u64>,
        source: Source,
    },
    Resize {
        file: FileId,
        path: PathBuf,
    },
    /// A name is None if it isn't one that is recorded. `below` is what moves, without that name.
    Rename {
        from: Option<PathBuf>,
        to: Option<PathBuf>,
        below: Vec<PathBuf>,
        replaced: Option<Metadata>,
    },
    Create(PathBuf),
    Remove {
        name: PathBuf,
        before: Metadata,
    },
    Describe(PathBuf),
}

/// Err is for a decision that comes early.
type Step<T> = Result<T, Decision>;

pub(super) struct Recorder<'a> {
    launch: &'a Launch<'a>,
    terminal: PathBuf,
    ledger: Ledger,
    output: Output,
    /// The files that were opened so that their writes go to the end, or sync themselves.
    flagged: HashSet<FileId>,
    made_outside: HashSet<PathBuf>,
    counts: HashMap<Site, usize>,
    calls: Vec<FailableCall>,
    injected: Option<FailableCall>,
    unseen: Option<Unseen>,
    refused: Option<PathBuf>,
    trouble: Option<io::Error>,
}

impl<'a> Recorder<'a> {
    pub fn new(launch: &'a Launch<'a>, terminal: PathBuf) -> Self {
        let (flagged, made_outside, counts, calls, injected, unseen, refused, trouble) =
            Default::default();
        let (ledger, output) = (Ledger::new(launch.workspace.root()), Output::default());
        Self {
            launch,
            terminal,
            ledger,
            output,
            flagged,
            made_outside,
            counts,
            calls,
            injected,
            unseen,
            refused,
            trouble,
        }
    }

    pub fn finish(mut self, ending: Ending, time: Duration) -> io::Result<Execution> {
        self.print(b"\n");
        if let Some(trouble) = self.trouble {
            return Err(trouble);
        }
        let is_checked = self.launch.verifies && ending == Ending::Exited(0);
        let unseen = self
            .unseen
            .or_else(|| is_checked.then(|| self.ledger.stray()).flatten().map(Unseen::Change));
        let Self { ledger, output, calls, injected, refused, .. } = self;
        Ok(Execution {
            recording: ledger.recording,
            ending,
            time,
            output,
            calls,
            injected,
            unseen,
            refused,
        })
    }

    pub fn enter(&mut self, thread: Thread, call: Call) -> Decision {
        if self.ledger.bytes > MOST_RECORDED_BYTES {
            return Decision::Stop(Ending::TooLarge);
        }
        self.decide(thread, call).map_or_else(|early| early, Decision::SeeThrough)
    }

    fn decide(&mut self, thread: Thread, call: Call) -> Step<Pending> {
        match call {
            Call::Open { path, flags } => self.open(path, flags),
            Call::Read { descriptor } => {
                let (name, _) = self.opened(thread, descriptor).ok_or(Decision::Pass)?;
                self.may_fail(Action::Read, &name).and(Err(Decision::Pass))
            }
            Call::Write { descriptor, offset, source } => {
                self.write(thread, descriptor, offset, source)
            }
            Call::Resize(object) => {
                let (path, link) = locate(thread, object)?;
                let name = self.changing(&path)?;
                let file = fs::metadata(&link)
                    .ok()
                    .and_then(|it| self.ledger.file(&it))
                    .ok_or(Decision::Pass)?;
                self.may_fail(Action::Resize, &name).map(|()| Pending::Resize { file, path: link })
            }
            Call::Sync { descriptor } => self.sync(thread, descriptor),
            Call::SyncAll => {
                self.ledger.add(Event::SyncAll);
                Err(Decision::Answer(0))
            }
            Call::Rename { from, to } => self.rename(&from, &to),
            Call::Link { from, to } => {
                // A second name would let the program write to the user's own file.
                let source = self.launch.workspace.place(&from);
                if matches!(source, Place::Original)
                    || matches!(source, Place::Outside) && is_database(&from)
                {
                    return Err(Decision::Answer(-i64::from(libc::EXDEV)));
                }
                self.recorded(&from)?;
                self.make(&to)
            }
            Call::Make { path } => self.make(&path),
            Call::Remove { path } => {
                let name = self.changing(&path)?;
                let before = self.ledger.metadata(&name).ok_or(Decision::Pass)?;
                self.may_fail(Action::Remove, &name).map(|()| Pending::Remove { name, before })
            }
            Call::Describe(object) => {
                let (path, link) = locate(thread, object)?;
                self.guard_original(&path).map(|()| Pending::Describe(link))
            }
            Call::MapToWrite { descriptor } => {
                let opened = self.opened(thread, descriptor);
                self.unseen = self.unseen.take().or(opened.map(|(name, _)| Unseen::Mapping(name)));
                Err(Decision::Pass)
            }
            Call::Unsupported { objects, error } => {
                let paths = Vec::from_iter(
                    objects.into_iter().filter_map(|it| Some(locate(thread, it).ok()?.0)),
                );
                let is_on_disk = |path: &PathBuf| {
                    *path == self.terminal || path.is_absolute() && !path.starts_with("/dev")
                };
                Err(if paths.iter().any(is_on_disk) {
                    Decision::Answer(-i64::from(error))
                } else {
                    Decision::Pass
                })
            }
            Call::Queue => Err(Decision::Answer(-i64::from(libc::ENOSYS))),
        }
    }

    fn open(&mut self, path: PathBuf, flags: c_int) -> Step<Pending> {
        let before = path.symlink_metadata().ok();
        if flags & O_TMPFILE == O_TMPFILE {
            self.guard_original(&path)?;
            let is_recorded = matches!(self.launch.workspace.place(&path), Place::Recorded(_));
            return is_recorded.then_some(Pending::OpenUnnamed).ok_or(Decision::Pass);
        }
        // To open a pipe or a device changes nothing, and may wait for another process.
        if before.as_ref().map_or(flags & O_CREAT == 0, |it| !it.is_file()) {
            return Err(Decision::Pass);
        }
        let is_outside = matches!(self.launch.workspace.place(&path), Place::Outside);
        // A reader opens a database so too, and makes its WAL.
        if is_outside && flags & O_TRUNC == 0 && owner(&path, JOURNAL).is_none() {
            return before.is_none().then_some(Pending::OpenOutside(path)).ok_or(Decision::Pass);
        }
        let name = self.changing(&path)?;
        if flags & O_RDWR != 0 && flags & O_TRUNC == 0 {
            self.ledger.recording.updated.insert(name.clone());
        }
        if before.is_none() {
            self.may_fail(Action::Create, &name)?;
        }
        Ok(Pending::Open { name, flags, before })
    }

    fn write(
        &mut self,
        thread: Thread,
        descriptor: c_int,
        offset: Option<u64>,
        source: Source,
    ) -> Step<Pending> {
        let (path, link) = locate(thread, Object::Descriptor(descriptor))?;
        if path == self.terminal {
            return Err(self.take_output(thread, &source));
        }
        let metadata = path.is_absolute().then(|| fs::metadata(link).ok()).flatten();
        let metadata = metadata.filter(Metadata::is_file).ok_or(Decision::Pass)?;
        let place = self.launch.workspace.place(&path);
        if let Place::Recorded(name) = place {
            let file = self.ledger.file(&metadata).ok_or(Decision::Pass)?;
            self.may_fail(Action::Write, &name)?;
            return Ok(Pending::Write { file, descriptor, offset, source });
        }
        let starts_database = || match &source {
            Source::Memory(pieces) => {
                offset == Some(0)
                    && thread.bytes(pieces, HEADER.len()).is_some_and(|it| it == HEADER)
            }
            Source::File => false,
        };
        // Neither a temporary file nor a WAL's index holds anybody's data.
        if metadata.nlink() > 0 && owner(&path, WAL_INDEX).is_none() {
            let is_start = starts_database();
            self.guard_database(database_of(&path).or(is_start.then_some(path)))?;
        }
        Err(Decision::Pass)
    }

    fn take_output(&mut self, thread: Thread, source: &Source) -> Decision {
        /// A longer write is a short one.
        const MOST_BYTES: usize = 16 << 20;
        let Source::Memory(pieces) = source else {
            return Decision::Answer(-i64::from(libc::EINVAL));
        };
        let length = pieces.iter().fold(0usize, |sum, it| sum.saturating_add(it.1)).min(MOST_BYTES);
        let Some(bytes) = thread.bytes(pieces, length) else {
            return Decision::Answer(-i64::from(libc::EFAULT));
        };
        self.print(&bytes);
        Decision::Answer(length as i64)
    }

    fn print(&mut self, bytes: &[u8]) {
        for line in self.output.add(bytes, self.launch.acknowledgement) {
            self.ledger.add(Event::Acknowledge { line });
        }
    }

    /// Nothing in a workspace has to last, so the real call is spared.
    fn sync(&mut self, thread: Thread, descriptor: c_int) -> Step<Pending> {
        let (path, link) = locate(thread, Object::Descriptor(descriptor))?;
        let (Place::Recorded(name), Ok(metadata)) =
            (self.launch.workspace.place(&path), fs::metadata(link))
        else {
            return Err(Decision::Pass);
        };
        if metadata.is_dir() {
            self.may_fail(Action::SyncFolder, &name)?;
            self.ledger.add(Event::SyncFolder { name });
        } else if let Some(file) = self.ledger.file(&metadata) {
            self.may_fail(Action::Sync, &name)?;
            self.ledger.add(Event::Sync { file });
        }
        Err(Decision::Answer(0))
    }

    fn rename(&mut self, from: &Path, to: &Path) -> Step<Pending> {
        let is_outside = |path| matches!(self.launch.workspace.place(path), Place::Outside);
        if is_outside(to) && is_database(from) {
            self.guard_database(Some(to.to_owned()))?;
        }
        let (from_path, (from, to)) = (from, (self.recorded(from)?, self.recorded(to)?));
        let name = to.as_ref().or(from.as_ref()).ok_or(Decision::Pass)?.clone();
        from_path.symlink_metadata().map_err(|_| Decision::Pass)?;
        // What comes from elsewhere is looked at when it is there.
        let below = from.as_ref().map_or(Ok(Vec::new()), |it| self.ledger.tree(it));
        let below = below.map_err(|cause| self.give_up(cause))?;
        for (start, rest) in
            from.iter().chain(&to).flat_map(|start| below.iter().map(move |rest| (start, rest)))
        {
            self.keep(&PathBuf::from_iter(start.iter().chain(rest)))?;
        }
        self.may_fail(Action::Rename, &name)?;
        let replaced = to.as_ref().and_then(|it| self.ledger.metadata(it));
        Ok(Pending::Rename { from, to, below, replaced })
    }

    fn make(&mut self, path: &Path) -> Step<Pending> {
        // It fails by itself, as it does each time that a program makes sure of a folder.
        if path.symlink_metadata().is_ok() {
            return Err(Decision::Pass);
        }
        let name = self.changing(path)?;
        self.may_fail(Action::Create, &name).map(|()| Pending::Create(name))
    }

    /// Tells whether the call has changed a recorded file.
    pub fn leave(&mut self, thread: Thread, pending: Pending, result: u64) -> bool {
        let count = self.ledger.recording.events.len();
        if let Err(cause) = self.record(thread, pending, result) {
            self.trouble.get_or_insert(cause);
        }
        self.ledger.recording.events.len() > count
    }

    fn record(&mut self, thread: Thread, pending: Pending, result: u64) -> io::Result<()> {
        let ledger = &mut self.ledger;
        match pending {
            Pending::Open { name, flags, before } => {
                if before.is_none() {
                    ledger.create(&name)?;
                }
                let Some(file) = ledger.metadata(&name).and_then(|it| ledger.file(&it)) else {
                    return Ok(());
                };
                if flags & O_TRUNC != 0 && before.is_some_and(|it| it.len() > 0) {
                    ledger.add(Event::Resize { file, length: 0 });
                }
                self.flagged.extend((flags & (O_APPEND | O_DSYNC) != 0).then_some(file));
            }
            Pending::OpenUnnamed => {
                ledger.create_unnamed(&fs::metadata(thread.descriptor(result as c_int))?)
            }
            Pending::OpenOutside(path) => drop(self.made_outside.insert(path)),
            // It fails only if the thread has been killed, and then the last check of the files tells.
            Pending::Write { file, descriptor, offset, source } => {
                self.record_write(thread, (file, descriptor), offset, &source, result as usize);
            }
            Pending::Resize { file, path } => {
                if let Ok(metadata) = fs::metadata(path) {
                    ledger.add(Event::Resize { file, length: metadata.len() as usize });
                }
            }
            Pending::Rename { from, to, below, replaced } => {
                replaced.inspect(|it| ledger.release(it));
                match (from, to) {
                    (Some(from), Some(to)) => ledger.add(Event::Rename { from, to }),
                    (Some(from), None) => {
                        for rest in below.iter().rev() {
                            ledger.add(Event::Remove {
                                name: PathBuf::from_iter(from.iter().chain(rest)),
                            });
                        }
                    }
                    (None, to) => {
                        let to = to.expect("one of the names is recorded");
                        for rest in ledger.tree(&to)? {
                            let name = PathBuf::from_iter(to.iter().chain(&rest));
                            ledger.recording.start.entry(name.clone()).or_default();
                            ledger.recording.updated.insert(name.clone());
                            ledger.create(&name)?;
                        }
                    }
                }
            }
            Pending::Create(name) => ledger.create(&name)?,
            Pending::Remove { name, before } => {
                ledger.release(&before);
                ledger.add(Event::Remove { name });
            }
            Pending::Describe(path) => drop(fs::metadata(path).inspect(|it| ledger.note_mode(it))),
        }
        Ok(())
    }

    fn record_write(
        &mut self,
        thread: Thread,
        (file, descriptor): (FileId, c_int),
        offset: Option<u64>,
        source: &Source,
        length: usize,
    ) -> Option<()> {
        let is_plain = offset.is_some() && !self.flagged.contains(&file);
        let position = if is_plain { None } else { Some(thread.position(descriptor)?) };
        let flags = position.as_ref().map_or(0, |it| it.flags);
        let link = thread.descriptor(descriptor);
        let offset = match offset {
            _ if flags & O_APPEND != 0 => {
                fs::metadata(&link).ok()?.len().checked_sub(length as u64)?
            }
            Some(offset) => offset,
            None => position?.offset.checked_sub(length as u64)?,
        };
        let bytes = match source {
            Source::Memory(pieces) => thread.bytes(pieces, length)?,
            Source::File => {
                let mut bytes = vec![0; length];
                File::open(&link).and_then(|it| it.read_exact_at(&mut bytes, offset)).ok()?;
                bytes
            }
        };
        if length > 0 {
            self.ledger.add(Event::Write { file, offset: offset as usize, bytes });
        }
        if flags & O_DSYNC != 0 {
            self.ledger.add(Event::Sync { file });
        }
        Some(())
    }

    /// The name and the file behind a descriptor, if that is recorded.
    fn opened(&self, thread: Thread, descriptor: c_int) -> Option<(PathBuf, FileId)> {
        let (path, link) = locate(thread, Object::Descriptor(descriptor)).ok()?;
        let Place::Recorded(name) = self.launch.workspace.place(&path) else { return None };
        Some((name, self.ledger.file(&fs::metadata(link).ok()?)?))
    }

    /// The name of a file that is about to change. A call on any that isn't recorded just passes.
    fn changing(&mut self, path: &Path) -> Step<PathBuf> {
        self.recorded(path)?.ok_or(Decision::Pass)
    }

    /// Its name, if it is recorded. It also keeps the change from what is the user's own.
    fn recorded(&mut self, path: &Path) -> Step<Option<PathBuf>> {
        if let Place::Recorded(name) = self.launch.workspace.place(path) {
            return self.keep(&name).map(|()| Some(name));
        }
        // A reader makes and removes these.
        let is_empty_wal =
            owner(path, WAL).is_some() && fs::metadata(path).is_ok_and(|it| it.len() == 0);
        if !is_empty_wal && owner(path, WAL_INDEX).is_none() {
            self.guard_database(database_of(path))?;
        }
        self.guard_original(path).map(|()| None)
    }

    fn keep(&mut self, name: &Path) -> Step<()> {
        if self.ledger.recording.start.contains_key(name) {
            return Ok(());
        }
        if self.ledger.bytes.saturating_add(self.ledger.cost(name)) > MOST_RECORDED_BYTES {
            return Err(Decision::Stop(Ending::TooLarge));
        }
        self.ledger.keep(name).map_err(|cause| self.give_up(cause))
    }

    fn guard_original(&mut self, path: &Path) -> Step<()> {
        if !matches!(self.launch.workspace.place(path), Place::Original) {
            return Ok(());
        }
        // Python does without its cache.
        if !path.iter().any(|part| part == "__pycache__") {
            self.refused.get_or_insert(path.to_owned());
        }
        Err(Decision::Answer(-i64::from(libc::EROFS)))
    }

    /// For a change to a database that isn't recorded.
    fn guard_database(&mut self, database: Option<PathBuf>) -> Step<()> {
        let Some(path) = database else { return Ok(()) };
        if let Place::Cache(name) = self.launch.workspace.place(&path) {
            self.unseen.get_or_insert(Unseen::Cache(name));
            return Ok(());
        }
        if self.made_outside.contains(&path) && fs::metadata(&path).is_ok_and(|it| it.len() == 0) {
            // It is left only if it can't be removed, and it is empty.
            let _ = fs::remove_file(&path);
        }
        Err(Decision::Stop(Ending::Outside(path)))
    }

    /// Counts a call that can be made to fail, and fails it if it is the one.
    fn may_fail(&mut self, action: Action, name: &Path) -> Step<()> {
        if !self.launch.workspace.is_in_folder(name) {
            return Ok(());
        }
        let site = Site::of(action, name);
        let count = self.counts.entry(site).or_default();
        let call = FailableCall {
            site,
            number: *count,
            name: name.to_owned(),
            point: self.ledger.recording.events.len(),
        };
        *count += 1;
        match self.launch.injection.filter(|it| (it.site, it.number) == (call.site, call.number)) {
            Some(injection) => {
                self.injected = Some(call);
                Err(Decision::Answer(-i64::from(injection.error.number())))
            }
            None => {
                self.calls.extend(
                    (self.launch.watches_reads && self.launch.injection.is_none()).then_some(call),
                );
                Ok(())
            }
        }
    }

    fn give_up(&mut self, cause: io::Error) -> Decision {
        self.trouble.get_or_insert(cause);
        Decision::Stop(Ending::Interrupted)
    }
}

/// Where the object is, and a path that leads to it even if it has lost its name.
fn locate(thread: Thread, object: Object) -> Step<(PathBuf, PathBuf)> {
    match object {
        Object::Path(path) => Ok((path.clone(), path)),
        Object::Descriptor(descriptor) => {
            let link = thread.descriptor(descriptor);
            Ok((link.read_link().map_err(|_| Decision::Pass)?, link))
        }
    }
}

fn is_database(path: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    let is_read =
        path.is_file() && File::open(path).and_then(|it| it.read_exact_at(&mut start, 0)).is_ok();
    is_read && start == HEADER
}

/// The database that the file is, or is the journal or the WAL of.
fn database_of(path: &Path) -> Option<PathBuf> {
    let is_new = |path: &Path| fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() == 0);
    let own = [JOURNAL, WAL].into_iter().find_map(|suffix| owner(path, suffix));
    own.filter(|it| is_database(it) || is_new(it))
        .or_else(|| is_database(path).then(|| path.to_owned()))
}
