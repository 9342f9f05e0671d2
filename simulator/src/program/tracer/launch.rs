//! Starts a program so that it is traced from its first call, with a terminal for its output.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::ptr;

use super::calls::filter;
use super::thread::Thread;
use crate::program::execution::Launch;

/// A program keeps its output back unless it goes to a terminal, and its acknowledgements would be late.
pub(super) struct Terminal {
    pub path: PathBuf,
    /// The tracer takes the output from the calls that write it, so nothing comes out here.
    _controller: File,
}

impl Terminal {
    fn open() -> io::Result<(Self, File)> {
        let open = |path: &PathBuf| {
            File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path)
        };
        let controller = open(&"/dev/ptmx".into())?;
        let size = libc::winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the descriptor is open, the size outlives the call, and the new descriptor is nobody else's.
        let end = unsafe {
            let descriptor = controller.as_raw_fd();
            libc::unlockpt(descriptor);
            libc::ioctl(descriptor, libc::TIOCSWINSZ, &size);
            match libc::ioctl(
                descriptor,
                libc::TIOCGPTPEER,
                libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC,
            ) {
                -1 => return Err(io::Error::last_os_error()),
                end => File::from_raw_fd(end),
            }
        };
        let path = std::fs::read_link(format!("/proc/self/fd/{}", end.as_raw_fd()))?;
        Ok((Self { path, _controller: controller }, end))
    }
}

/// The thread has stopped before its first instruction, or is about to.
pub(super) fn start(launch: &Launch) -> io::Result<(Thread, Terminal)> {
    let (terminal, end) = Terminal::open()
        .map_err(|cause| io::Error::other(format!("can't open a terminal for it: {cause}")))?;
    let folder = launch.workspace.folder();
    // A call that the filter stops fails until the tracer has taken over, so this first program must be there.
    let mut command = Command::new("/usr/bin/env");
    command.arg("--").args(launch.words).current_dir(&folder).env("PWD", &folder);
    command.env("TMPDIR", launch.workspace.temporary()).env("TERM", "dumb").env("PAGER", "cat");
    command.stdin(File::open(launch.input)?).stdout(end.try_clone()?).stderr(end);
    let filter = filter(launch.watches_reads);
    let prepare = move || {
        // SAFETY: neither touches memory.
        let has_failed = unsafe {
            libc::setsid();
            libc::ptrace(libc::PTRACE_TRACEME, 0, ptr::null_mut::<u8>(), ptr::null_mut::<u8>())
                == -1
        };
        if has_failed || seccompiler::apply_filter(&filter).is_err() {
            return Err(io::Error::last_os_error());
        }
        Ok(())
    };
    // SAFETY: between fork and exec it only makes system calls.
    let child = unsafe { command.pre_exec(prepare) }.spawn().map_err(|cause| {
        io::Error::other(format!(
            "ptrace with a seccomp filter isn't to be had here ({cause}). In a container, add --cap-add SYS_PTRACE. \
             Under a debugger or strace, run without it"
        ))
    })?;
    Ok((Thread(child.id() as libc::pid_t), terminal))
}
