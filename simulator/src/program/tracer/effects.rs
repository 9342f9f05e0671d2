//! Turns a call that has succeeded into events.

use std::ffi::c_int;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use libc::{O_APPEND, O_DSYNC, O_TRUNC};

use super::calls::Source;
use super::inodes::Inodes;
use super::thread::Thread;
use crate::recording::{Event, FileId};

/// What to record if the call succeeds.
pub(super) enum Pending {
    Open {
        name: PathBuf,
        flags: c_int,
        before: Option<Metadata>,
    },
    OpenUnnamed,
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

/// `result` is what the call has given.
pub(super) fn record(
    inodes: &mut Inodes,
    thread: Thread,
    pending: Pending,
    result: u64,
) -> io::Result<()> {
    match pending {
        Pending::Open { name, flags, before } => {
            if before.is_none() {
                inodes.create(&name)?;
            }
            let Some(file) = inodes.metadata(&name).and_then(|it| inodes.file(&it)) else {
                return Ok(());
            };
            if flags & O_TRUNC != 0 && before.is_some_and(|it| it.len() > 0) {
                inodes.add(Event::Resize { file, length: 0 });
            }
            inodes.flagged.extend((flags & (O_APPEND | O_DSYNC) != 0).then_some(file));
        }
        Pending::OpenUnnamed => {
            inodes.create_unnamed(&fs::metadata(thread.descriptor(result as c_int))?)
        }
        // It fails only if the thread has been killed, and then the last check of the files tells.
        Pending::Write { file, descriptor, offset, source } => {
            record_write(inodes, thread, (file, descriptor), offset, &source, result as usize);
        }
        Pending::Resize { file, path } => {
            if let Ok(metadata) = fs::metadata(path) {
                inodes.add(Event::Resize { file, length: metadata.len() as usize });
            }
        }
        Pending::Rename { from, to, below, replaced } => {
            replaced.inspect(|it| inodes.release(it));
            match (from, to) {
                (Some(from), Some(to)) => inodes.add(Event::Rename { from, to }),
                (Some(from), None) => {
                    for rest in below.iter().rev() {
                        inodes.add(Event::Remove {
                            name: PathBuf::from_iter(from.iter().chain(rest)),
                        });
                    }
                }
                (None, to) => {
                    let to = to.expect("one of the names is recorded");
                    for rest in inodes.tree(&to)? {
                        let name = PathBuf::from_iter(to.iter().chain(&rest));
                        inodes.recording.start.entry(name.clone()).or_default();
                        inodes.recording.updated.insert(name.clone());
                        inodes.create(&name)?;
                    }
                }
            }
        }
        Pending::Create(name) => inodes.create(&name)?,
        Pending::Remove { name, before } => {
            inodes.release(&before);
            inodes.add(Event::Remove { name });
        }
        Pending::Describe(path) => drop(fs::metadata(path).inspect(|it| inodes.note_mode(it))),
    }
    Ok(())
}

fn record_write(
    inodes: &mut Inodes,
    thread: Thread,
    (file, descriptor): (FileId, c_int),
    offset: Option<u64>,
    source: &Source,
    length: usize,
) -> Option<()> {
    let is_plain = offset.is_some() && !inodes.flagged.contains(&file);
    let position = if is_plain { None } else { Some(thread.position(descriptor)?) };
    let flags = position.as_ref().map_or(0, |it| it.flags);
    let link = thread.descriptor(descriptor);
    let offset = match offset {
        _ if flags & O_APPEND != 0 => fs::metadata(&link).ok()?.len().checked_sub(length as u64)?,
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
        inodes.add_write(file, offset, bytes);
    }
    if flags & O_DSYNC != 0 {
        inodes.add(Event::Sync { file });
    }
    Some(())
}
