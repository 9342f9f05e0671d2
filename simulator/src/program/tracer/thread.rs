//! One thread of a traced program: its registers, its memory, and what `/proc` knows of it.
//!
//! A thread may be killed at any time. Then each of these finds nothing or does nothing, and the
//! tracer hears of its end.

use std::ffi::{c_int, c_long, c_uint, c_void};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io, ptr};

use libc::{iovec, pid_t, user_regs_struct};

const PAGE_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Thread(pub pid_t);

/// How an open file is being written.
pub(super) struct Position {
    pub offset: u64,
    pub flags: c_int,
}

impl Thread {
    /// The next of this thread's own tracees to stop or end, with its status. None if there are no more.
    /// It polls at first, for as long as `spin` says.
    pub fn wait(spin: Duration) -> Option<(Self, c_int)> {
        let began = Instant::now();
        loop {
            let (mut status, polls) = (0, if began.elapsed() < spin { libc::WNOHANG } else { 0 });
            // SAFETY: the status outlives the call.
            match unsafe {
                libc::waitpid(-1, &mut status, libc::__WALL | libc::__WNOTHREAD | polls)
            } {
                0 => std::thread::yield_now(),
                -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                -1 => return None,
                id => return Some((Self(id), status)),
            }
        }
    }

    /// Its children are traced too, and all of them die if the tracer does.
    pub fn follow(self) -> bool {
        use libc::*;
        let children =
            PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
        let options = children | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL;
        self.request(PTRACE_SETOPTIONS, ptr::without_provenance_mut(options as usize))
    }

    /// Lets it go on, with a signal unless that is 0.
    pub fn resume(self, signal: c_int) {
        self.request(libc::PTRACE_CONT, ptr::without_provenance_mut(signal as usize));
    }

    /// Lets it make the call that it stands before, and stops it after that.
    pub fn step(self) {
        self.request(libc::PTRACE_SYSCALL, ptr::null_mut());
    }

    /// Lets it go on as if the call had given this, which is the negative of an error's number.
    pub fn answer(self, result: i64) {
        if let Some(mut registers) = self.registers() {
            (registers.orig_rax, registers.rax) = (u64::MAX, result as u64);
            self.request(libc::PTRACE_SETREGS, (&raw mut registers).cast());
        }
        self.resume(0);
    }

    /// Ends its whole process.
    pub fn kill(self) {
        // SAFETY: it touches no memory. The id can't have been given out again before it is waited for.
        unsafe { libc::kill(self.0, libc::SIGKILL) };
    }

    /// The number and the arguments of the call that it stands before.
    pub fn call(self) -> Option<(c_long, [u64; 6])> {
        let it = self.registers()?;
        Some((it.orig_rax as c_long, [it.rdi, it.rsi, it.rdx, it.r10, it.r8, it.r9]))
    }

    pub fn result(self) -> Option<i64> {
        self.registers().map(|it| it.rax as i64)
    }

    /// The id that it had before it ran another program.
    pub fn former_id(self) -> Option<Self> {
        let mut id: libc::c_ulong = 0;
        self.request(libc::PTRACE_GETEVENTMSG, (&raw mut id).cast()).then_some(Self(id as pid_t))
    }

    /// Whether its stop is for a signal that it has yet to get, and not for one that has stopped its process.
    pub fn has_signal(self) -> bool {
        // SAFETY: all zeros is a valid value.
        let mut signal: libc::siginfo_t = unsafe { std::mem::zeroed() };
        self.request(libc::PTRACE_GETSIGINFO, (&raw mut signal).cast())
    }

    /// The first `length` bytes of these pieces of its memory.
    pub fn bytes(self, pieces: &[(u64, usize)], length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0u8; length];
        let own = iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let piece = |&(address, iov_len): &(u64, usize)| iovec {
            iov_base: ptr::without_provenance_mut(address as usize),
            iov_len,
        };
        let pieces = Vec::from_iter(pieces.iter().map(piece));
        // SAFETY: the kernel writes only to `bytes`, and checks the other process's addresses itself.
        let count = unsafe {
            libc::process_vm_readv(self.0, &own, 1, pieces.as_ptr(), pieces.len() as _, 0)
        };
        (count == length as isize).then_some(bytes)
    }

    pub fn word(self, address: u64) -> Option<u64> {
        self.bytes(&[(address, 8)], 8)?.try_into().ok().map(u64::from_ne_bytes)
    }

    /// A C string no longer than a path may be.
    pub fn text(self, mut address: u64) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let length = (PAGE_BYTES - address % PAGE_BYTES) as usize;
            let page = self.bytes(&[(address, length)], length)?;
            text.extend(page.iter().take_while(|&&byte| byte != 0));
            if page.contains(&0) {
                return Some(text);
            }
            address += length as u64;
        }
        None
    }

    pub fn own(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    /// A link to the open file.
    pub fn descriptor(self, descriptor: c_int) -> PathBuf {
        format!("/proc/{}/fd/{descriptor}", self.0).into()
    }

    pub fn position(self, descriptor: c_int) -> Option<Position> {
        let text = fs::read_to_string(self.own(&format!("fdinfo/{descriptor}"))).ok()?;
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        Some(Position {
            offset: field("pos:")?.parse().ok()?,
            flags: c_int::from_str_radix(field("flags:")?, 8).ok()?,
        })
    }

    fn registers(self) -> Option<user_regs_struct> {
        // SAFETY: all zeros is a valid value.
        let mut registers: user_regs_struct = unsafe { std::mem::zeroed() };
        self.request(libc::PTRACE_GETREGS, (&raw mut registers).cast()).then_some(registers)
    }

    fn request(self, request: impl TryInto<c_uint>, data: *mut c_void) -> bool {
        let Ok(request) = request.try_into() else { return false };
        // SAFETY: each caller passes what its request takes: a number, or memory that outlives the call.
        unsafe { libc::ptrace(request as _, self.0, ptr::null_mut::<c_void>(), data) != -1 }
    }
}
