//! The system calls that can change a file, and what each asks for. The numbers are those of x86-64.

use std::collections::BTreeMap;
use std::ffi::{OsString, c_int, c_long};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

use super::thread::Thread;

/// The C library has no names for these.
const SYS_FCHMODAT2: c_long = 452;
const FICLONERANGE: u64 = 0x4020_940d;
const FICLONE: u64 = 0x4004_9409;

const WRITING_FLAGS: [c_int; 4] = [O_WRONLY, O_RDWR, O_CREAT, O_TRUNC];

#[rustfmt::skip]
const ALWAYS_WATCHED: &[c_long] = &[
    SYS_creat, SYS_openat2, SYS_write, SYS_pwrite64, SYS_writev, SYS_pwritev, SYS_pwritev2,
    SYS_copy_file_range, SYS_sendfile, SYS_splice, SYS_truncate, SYS_ftruncate, SYS_fallocate,
    SYS_fsync, SYS_fdatasync, SYS_sync, SYS_syncfs, SYS_rename, SYS_renameat, SYS_renameat2,
    SYS_link, SYS_linkat, SYS_symlink, SYS_symlinkat, SYS_mkdir, SYS_mkdirat, SYS_mknod, SYS_mknodat,
    SYS_unlink, SYS_unlinkat, SYS_rmdir, SYS_chmod, SYS_fchmod, SYS_fchmodat, SYS_FCHMODAT2,
    SYS_chown, SYS_lchown, SYS_fchown, SYS_fchownat, SYS_utime, SYS_utimes, SYS_futimesat,
    SYS_utimensat, SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr,
    SYS_fremovexattr, SYS_io_uring_setup, SYS_io_setup,
];

/// Has the kernel stop a program at the calls that [`Call::of`] knows, and at no others.
pub(super) fn filter(watches_reads: bool) -> BpfProgram {
    let rule = |argument, test, value| {
        let condition = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value);
        SeccompRule::new(vec![condition.expect("a valid condition")]).expect("a valid rule")
    };
    let has =
        |argument, flag: c_int| rule(argument, SeccompCmpOp::MaskedEq(flag as u64), flag as u64);
    let mut rules = BTreeMap::from_iter(ALWAYS_WATCHED.iter().map(|&call| (call, Vec::new())));
    rules.extend(watches_reads.then(|| (SYS_pread64, Vec::new())));
    rules.insert(SYS_open, WRITING_FLAGS.map(|flag| has(1, flag)).into());
    rules.insert(SYS_openat, WRITING_FLAGS.map(|flag| has(2, flag)).into());
    rules.insert(SYS_prctl, vec![rule(0, SeccompCmpOp::Eq, PR_SET_DUMPABLE as u64)]);
    rules.insert(SYS_mmap, vec![has(3, MAP_SHARED)]);
    rules.insert(SYS_ioctl, [FICLONE, FICLONERANGE].map(|it| rule(1, SeccompCmpOp::Eq, it)).into());
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        SeccompAction::Trace(0),
        TargetArch::x86_64,
    );
    filter.and_then(BpfProgram::try_from).expect("a valid filter")
}

/// Paths are whole, and have no links in them.
#[derive(Debug)]
pub(super) enum Call {
    Open {
        path: PathBuf,
        flags: c_int,
    },
    Read {
        descriptor: c_int,
    },
    /// Without an offset, it writes where the descriptor stands.
    Write {
        descriptor: c_int,
        offset: Option<u64>,
        source: Source,
    },
    Resize(Object),
    Sync {
        descriptor: c_int,
    },
    SyncAll,
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    Link {
        from: PathBuf,
        to: PathBuf,
    },
    /// A folder, a symbolic link or a special file.
    Make {
        path: PathBuf,
    },
    Remove {
        path: PathBuf,
    },
    /// Changes a file's mode, owner, times or attributes.
    Describe(Object),
    MapToWrite {
        descriptor: c_int,
    },
    /// A way to change these files that can't be followed. Programs take another on this error.
    Unsupported {
        objects: Vec<Object>,
        error: c_int,
    },
    /// It would let the program do its I/O without system calls.
    Queue,
    /// It would close the program's memory and descriptors to the tracer.
    Hide,
}

#[derive(Debug)]
pub(super) enum Object {
    Path(PathBuf),
    Descriptor(c_int),
}

/// Where the bytes of a write come from.
#[derive(Debug)]
pub(super) enum Source {
    /// Each piece's address and length.
    Memory(Vec<(u64, usize)>),
    File,
}

impl Call {
    /// None for one that changes no file, or that is bound to fail.
    pub fn of(thread: Thread, number: c_long, arguments: [u64; 6]) -> Option<Self> {
        let integer = |place: usize| arguments[place] as c_int;
        // A path with the place of its folder's descriptor, and whether a link at its end is followed.
        let path = |folder: Option<usize>, place: usize, follows: bool| {
            let text = PathBuf::from(OsString::from_vec(thread.text(arguments[place])?));
            resolve(thread, folder.map_or(AT_FDCWD, integer), &text, follows)
        };
        let (plain, within) =
            (|place| path(None, place, false), |place: usize| path(Some(place - 1), place, false));
        let open = |folder, place, flags: c_int| {
            let path = path(folder, place, flags & (O_NOFOLLOW | O_EXCL) == 0)?;
            WRITING_FLAGS.iter().any(|it| flags & it != 0).then_some(Self::Open { path, flags })
        };
        let write =
            |place, offset, source| Self::Write { descriptor: integer(place), offset, source };
        let one = || Source::Memory(vec![(arguments[1], arguments[2] as usize)]);
        let several = || {
            let piece = |it: u64| Some((thread.word(it)?, thread.word(it + 8)? as usize));
            let places = (0..arguments[2].min(UIO_MAXIOV as u64))
                .map(|it| arguments[1].wrapping_add(16 * it));
            places.map(piece).collect::<Option<_>>().map(Source::Memory)
        };
        let (first, describe) =
            (Object::Descriptor(integer(0)), |path| Self::Describe(Object::Path(path)));
        let follows = |place| integer(place) & AT_SYMLINK_NOFOLLOW == 0;
        #[expect(non_upper_case_globals)]
        Some(match number {
            SYS_open => open(None, 0, integer(1))?,
            SYS_creat => open(None, 0, O_CREAT | O_WRONLY | O_TRUNC)?,
            SYS_openat => open(Some(0), 1, integer(2))?,
            SYS_openat2 => open(Some(0), 1, thread.word(arguments[2])? as c_int)?,
            SYS_pread64 => Self::Read { descriptor: integer(0) },
            SYS_write => write(0, None, one()),
            SYS_pwrite64 => write(0, Some(arguments[3]), one()),
            SYS_writev => write(0, None, several()?),
            SYS_pwritev | SYS_pwritev2 => {
                write(0, Some(arguments[3]).filter(|&it| it != u64::MAX), several()?)
            }
            SYS_sendfile => write(0, None, Source::File),
            SYS_copy_file_range => write(2, thread.word(arguments[3]), Source::File),
            // It may wait for another process, which could then not write.
            SYS_splice => {
                Self::Unsupported { objects: vec![Object::Descriptor(integer(2))], error: EINVAL }
            }
            SYS_truncate => Self::Resize(Object::Path(path(None, 0, true)?)),
            SYS_ftruncate => Self::Resize(first),
            SYS_fallocate if integer(1) & !FALLOC_FL_KEEP_SIZE == 0 => Self::Resize(first),
            SYS_fallocate | SYS_ioctl => {
                Self::Unsupported { objects: vec![first], error: EOPNOTSUPP }
            }
            SYS_fsync | SYS_fdatasync => Self::Sync { descriptor: integer(0) },
            SYS_sync | SYS_syncfs => Self::SyncAll,
            SYS_rename => Self::Rename { from: plain(0)?, to: plain(1)? },
            SYS_renameat2 if arguments[4] as u32 & !RENAME_NOREPLACE != 0 => Self::Unsupported {
                objects: [within(1)?, within(3)?].map(Object::Path).into(),
                error: EINVAL,
            },
            SYS_renameat | SYS_renameat2 => Self::Rename { from: within(1)?, to: within(3)? },
            SYS_link => Self::Link { from: plain(0)?, to: plain(1)? },
            SYS_linkat => {
                let follows = integer(4) & AT_SYMLINK_FOLLOW != 0;
                Self::Link { from: path(Some(0), 1, follows).unwrap_or_default(), to: within(3)? }
            }
            SYS_mkdir | SYS_mknod => Self::Make { path: plain(0)? },
            SYS_mkdirat | SYS_mknodat => Self::Make { path: within(1)? },
            SYS_symlink => Self::Make { path: plain(1)? },
            SYS_symlinkat => Self::Make { path: within(2)? },
            SYS_unlink | SYS_rmdir => Self::Remove { path: plain(0)? },
            SYS_unlinkat => Self::Remove { path: within(1)? },
            SYS_chmod | SYS_chown | SYS_utime | SYS_utimes | SYS_setxattr | SYS_removexattr => {
                describe(path(None, 0, true)?)
            }
            SYS_lchown | SYS_lsetxattr | SYS_lremovexattr => describe(plain(0)?),
            SYS_fchmod | SYS_fchown | SYS_fsetxattr | SYS_fremovexattr => Self::Describe(first),
            SYS_utimensat | SYS_futimesat if arguments[1] == 0 => Self::Describe(first),
            SYS_fchmodat | SYS_futimesat => describe(path(Some(0), 1, true)?),
            SYS_FCHMODAT2 | SYS_utimensat => describe(path(Some(0), 1, follows(3))?),
            SYS_fchownat => describe(path(Some(0), 1, follows(4))?),
            SYS_mmap if integer(2) & PROT_WRITE != 0 && integer(3) & MAP_ANONYMOUS == 0 => {
                Self::MapToWrite { descriptor: integer(4) }
            }
            SYS_io_uring_setup | SYS_io_setup => Self::Queue,
            SYS_prctl => Self::Hide,
            _ => return None,
        })
    }
}

/// Where a path leads for the thread, though its last part may not be there yet.
fn resolve(thread: Thread, folder: c_int, path: &Path, follows: bool) -> Option<PathBuf> {
    /// As many links as the kernel follows.
    const MOST_LINKS: usize = 40;
    let base = if folder == AT_FDCWD { thread.own("cwd") } else { thread.descriptor(folder) };
    let mut path = base.join(path);
    for _ in 0..MOST_LINKS {
        // These lead to the descriptors of whoever looks.
        for (alias, own) in [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd")] {
            if let Ok(rest) = path.strip_prefix(alias) {
                path = thread.own(own).join(rest);
            }
        }
        let Some(name) = path.file_name() else { return path.canonicalize().ok() };
        let parent = path.parent()?.canonicalize().ok()?;
        let whole = parent.join(name);
        match follows.then(|| whole.read_link()) {
            Some(Ok(target)) => path = parent.join(target),
            _ => return Some(whole),
        }
    }
    None
}
