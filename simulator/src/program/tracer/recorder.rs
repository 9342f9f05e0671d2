//! Decides what becomes of each call: it is recorded, failed on purpose, kept from the user's own files, or let pass.

use std::collections::HashMap;
use std::ffi::c_int;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use libc::{O_CREAT, O_RDWR, O_TMPFILE, O_TRUNC};

use super::calls::{Call, Object, Source};
use super::effects::{self, Pending};
use super::guard::{Decision, Guard, Step, database_of, is_database};
use super::inodes::Inodes;
use super::thread::Thread;
use crate::program::execution::{
    Action, Ending, Execution, FailableCall, Launch, MOST_RECORDED_BYTES, Output, Site, Unseen,
};
use crate::program::workspace::Place;
use crate::recording::{Event, HEADER, JOURNAL, WAL, WAL_INDEX, owner};

pub(super) struct Recorder<'a> {
    launch: &'a Launch<'a>,
    terminal: PathBuf,
    inodes: Inodes,
    output: Output,
    guard: Guard<'a>,
    counts: HashMap<Site, usize>,
    calls: Vec<FailableCall>,
    injected: Option<FailableCall>,
    unseen: Option<Unseen>,
    trouble: Option<io::Error>,
}

impl<'a> Recorder<'a> {
    pub fn new(launch: &'a Launch<'a>, terminal: PathBuf) -> Self {
        let (counts, calls, injected, unseen, trouble) = Default::default();
        let (inodes, guard) = (Inodes::new(launch.workspace.root()), Guard::new(launch.workspace));
        let output = Output::default();
        Self { launch, terminal, inodes, output, guard, counts, calls, injected, unseen, trouble }
    }

    pub fn finish(mut self, ending: Ending, time: Duration) -> io::Result<Execution> {
        self.print(b"\n");
        if let Some(trouble) = self.trouble {
            return Err(trouble);
        }
        let is_checked = self.launch.is_first && ending == Ending::Exited(0);
        let stray = || self.inodes.stray(|name| self.launch.workspace.is_in_folder(name));
        let unseen = self
            .unseen
            .or(self.guard.in_cache.map(Unseen::Cache))
            .or_else(|| is_checked.then(stray).flatten().map(Unseen::Change));
        let Self { inodes, output, calls, injected, .. } = self;
        let refused = self.guard.refused;
        Ok(Execution {
            recording: inodes.recording,
            ending,
            time,
            output,
            calls,
            injected,
            unseen,
            refused,
        })
    }

    /// Gives what to record once the call is through, unless it needn't be seen through.
    pub fn enter(&mut self, thread: Thread, call: Call) -> Step<Pending> {
        if self.inodes.bytes > MOST_RECORDED_BYTES {
            return Err(Decision::Stop(Ending::TooLarge));
        }
        self.inodes.thread = thread.0;
        match call {
            Call::Open { path, flags } => self.open(path, flags),
            Call::Read { descriptor } => {
                let name = self.opened(thread, descriptor).ok_or(Decision::Pass)?;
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
                    .and_then(|it| self.inodes.file(&it))
                    .ok_or(Decision::Pass)?;
                self.may_fail(Action::Resize, &name).map(|()| Pending::Resize { file, path: link })
            }
            Call::Sync { descriptor } => self.sync(thread, descriptor),
            Call::SyncAll => {
                self.inodes.add(Event::SyncAll);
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
                let before = self.inodes.metadata(&name).ok_or(Decision::Pass)?;
                self.may_fail(Action::Remove, &name).map(|()| Pending::Remove { name, before })
            }
            Call::Describe(object) => {
                let (path, link) = locate(thread, object)?;
                self.guard.original(&path).map(|()| Pending::Describe(link))
            }
            Call::MapToWrite { descriptor } => {
                let opened = self
                    .opened(thread, descriptor)
                    .filter(|it| self.launch.workspace.is_in_folder(it));
                self.unseen = self.unseen.take().or(opened.map(Unseen::Mapping));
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
            Call::Hide => Err(Decision::Answer(0)),
            Call::Queue => Err(Decision::Answer(-i64::from(libc::ENOSYS))),
        }
    }

    fn open(&mut self, path: PathBuf, flags: c_int) -> Step<Pending> {
        let before = path.symlink_metadata().ok();
        if flags & O_TMPFILE == O_TMPFILE {
            self.guard.original(&path)?;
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
            self.guard.made.extend(before.is_none().then_some(path));
            return Err(Decision::Pass);
        }
        let name = self.changing(&path)?;
        if flags & O_RDWR != 0 && flags & O_TRUNC == 0 {
            self.inodes.recording.updated.insert(name.clone());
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
        if let (Some(offset), Source::Memory(pieces)) = (offset, &source) {
            self.write_in_its_place(thread, descriptor, offset, pieces)?;
        }
        let (path, link) = locate(thread, Object::Descriptor(descriptor))?;
        if path == self.terminal {
            return Err(self.take_output(thread, &source));
        }
        let metadata = path.is_absolute().then(|| fs::metadata(link).ok()).flatten();
        let metadata = metadata.filter(Metadata::is_file).ok_or(Decision::Pass)?;
        let place = self.launch.workspace.place(&path);
        if let Place::Recorded(name) = place {
            let file = self.inodes.file(&metadata).ok_or(Decision::Pass)?;
            self.may_fail(Action::Write, &name)?;
            if offset.is_some() && self.inodes.recording.updated.contains(&name) {
                self.inodes.hold(file, name, &thread.descriptor(descriptor));
            }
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
            self.guard.database(database_of(&path).or(is_start.then_some(path)))?;
        }
        Err(Decision::Pass)
    }

    /// SQLite's writes are most of all calls. Making them here spares the program one of its two stops.
    fn write_in_its_place(
        &mut self,
        thread: Thread,
        descriptor: c_int,
        offset: u64,
        pieces: &[(u64, usize)],
    ) -> Step<()> {
        const MOST_BYTES: usize = 1 << 20;
        let &[(_, length @ 1..=MOST_BYTES)] = pieces else { return Ok(()) };
        let held =
            fs::metadata(thread.descriptor(descriptor)).ok().and_then(|it| self.inodes.held(&it));
        let Some((held, bytes)) = held.and_then(|it| Some((it, thread.bytes(pieces, length)?)))
        else {
            return Ok(());
        };
        self.may_fail(Action::Write, &held.name)?;
        held.handle.write_all_at(&bytes, offset).map_err(|cause| self.give_up(cause))?;
        self.inodes.add_write(held.file, offset, bytes);
        Err(Decision::Answer(length as i64))
    }

    pub fn operations(&self) -> usize {
        self.inodes.operations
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
            self.inodes.add(Event::Acknowledge { line });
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
            self.inodes.add(Event::SyncFolder { name });
        } else if let Some(file) = self.inodes.file(&metadata) {
            self.may_fail(Action::Sync, &name)?;
            self.inodes.add(Event::Sync { file });
        }
        Err(Decision::Answer(0))
    }

    fn rename(&mut self, from: &Path, to: &Path) -> Step<Pending> {
        let is_outside = |path| matches!(self.launch.workspace.place(path), Place::Outside);
        if is_outside(to) && is_database(from) {
            self.guard.database(Some(to.to_owned()))?;
        }
        let (from_path, (from, to)) = (from, (self.recorded(from)?, self.recorded(to)?));
        let name = to.as_ref().or(from.as_ref()).ok_or(Decision::Pass)?.clone();
        from_path.symlink_metadata().map_err(|_| Decision::Pass)?;
        // What comes from elsewhere is looked at when it is there.
        let below = from.as_ref().map_or(Ok(Vec::new()), |it| self.inodes.tree(it));
        let below = below.map_err(|cause| self.give_up(cause))?;
        for (start, rest) in
            from.iter().chain(&to).flat_map(|start| below.iter().map(move |rest| (start, rest)))
        {
            self.keep(&PathBuf::from_iter(start.iter().chain(rest)))?;
        }
        self.may_fail(Action::Rename, &name)?;
        let replaced = to.as_ref().and_then(|it| self.inodes.metadata(it));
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

    pub fn leave(&mut self, thread: Thread, pending: Pending, result: u64) {
        if let Err(cause) = effects::record(&mut self.inodes, thread, pending, result) {
            self.trouble.get_or_insert(cause);
        }
    }

    /// The name of the file behind a descriptor, if that is recorded.
    fn opened(&self, thread: Thread, descriptor: c_int) -> Option<PathBuf> {
        let (path, link) = locate(thread, Object::Descriptor(descriptor)).ok()?;
        let Place::Recorded(name) = self.launch.workspace.place(&path) else { return None };
        self.inodes.file(&fs::metadata(link).ok()?).map(|_| name)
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
            self.guard.database(database_of(path))?;
        }
        self.guard.original(path).map(|()| None)
    }

    fn keep(&mut self, name: &Path) -> Step<()> {
        if self.inodes.recording.start.contains_key(name) {
            return Ok(());
        }
        if self.inodes.bytes.saturating_add(self.inodes.cost(name)) > MOST_RECORDED_BYTES {
            return Err(Decision::Stop(Ending::TooLarge));
        }
        self.inodes.keep(name).map_err(|cause| self.give_up(cause))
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
            point: self.inodes.recording.events.len(),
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
