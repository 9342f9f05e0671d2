//! The states that the reference's file has had, each as its difference from the one before.
//!
//! ```text
//! empty ── A ── B ── C        to go from C to D, undo C and B, and then do D
//!           └── D
//! ```
//!
//! A difference is the exclusive or of the two, so undoing it is doing it again. Only what SQLite
//! has written since the last state is compared. So a commit costs what it changed, in time and memory.
//!
//! The `unsafe` here passes a live connection's handle, and calls its file's own methods.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::rc::Rc;

use rusqlite::ffi::{self, sqlite3, sqlite3_file, sqlite3_io_methods};
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// The unit in which states are compared. Any page is made of whole ones.
const CHUNK_BYTES: usize = 64;

type Chunk = [u8; CHUNK_BYTES];

/// The default is an empty file.
#[derive(Default)]
pub(super) struct State {
    parent: Option<Rc<State>>,
    depth: usize,
    /// Each with its place, in chunks.
    changes: Box<[(u32, Chunk)]>,
    length: usize,
    /// The sum of its chunks' hashes, less that of as many chunks of zeros.
    hash: u128,
}

impl State {
    pub fn has_bytes_of(&self, other: &Self) -> bool {
        (self.length, self.hash) == (other.length, other.hash)
    }
}

/// A long line of states would overflow the stack.
impl Drop for State {
    fn drop(&mut self) {
        let mut next = self.parent.take();
        while let Some(mut state) = next.and_then(Rc::into_inner) {
            next = state.parent.take();
        }
    }
}

/// SQLite's methods for a file, with one that notes each write.
#[repr(C)]
struct Watch {
    methods: sqlite3_io_methods,
    usual: *const sqlite3_io_methods,
    written: RefCell<Vec<Range<usize>>>,
}

/// It must outlive its connection, whose file it lends its methods to.
pub(super) struct File {
    state: Rc<State>,
    /// As the state has them, and then zeros.
    bytes: Vec<u8>,
    watch: Box<Watch>,
}

impl File {
    /// The connection's database has been deserialized from so many bytes.
    pub fn new(connection: *mut sqlite3, length: usize) -> Self {
        let usual = unsafe { (*file_of(connection)).pMethods };
        let methods = sqlite3_io_methods { xWrite: Some(write), ..unsafe { *usual } };
        let watch = Box::new(Watch { methods, usual, written: RefCell::default() });
        watch.written.borrow_mut().push(0..length);
        let file = Self { state: Rc::default(), bytes: Vec::new(), watch };
        file.watch(connection);
        file
    }

    /// Goes on watching after the database has been deserialized again.
    pub fn watch(&self, connection: *mut sqlite3) {
        unsafe { (*file_of(connection)).pMethods = std::ptr::from_ref(&*self.watch).cast() };
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.state.length]
    }

    /// Some of the bytes that SQLite has now.
    pub fn read<const LENGTH: usize>(
        &self,
        connection: *mut sqlite3,
        offset: usize,
    ) -> [u8; LENGTH] {
        let mut bytes = [0; LENGTH];
        self.read_into(file_of(connection), &mut bytes, offset);
        bytes
    }

    /// What lies past the file's end reads as zeros.
    fn read_into(&self, file: *mut sqlite3_file, buffer: &mut [u8], offset: usize) {
        let read = self.watch.methods.xRead.expect("a file can be read");
        unsafe { read(file, buffer.as_mut_ptr().cast(), buffer.len() as c_int, offset as i64) };
    }

    /// Makes a state of what SQLite has now.
    pub fn commit(&mut self, connection: *mut sqlite3) -> Rc<State> {
        let (file, mut length) = (file_of(connection), 0);
        unsafe { self.watch.methods.xFileSize.expect("a file has a size")(file, &mut length) };
        let (length, mut hash) = (length as usize, self.state.hash);
        let mut written = self.watch.written.take();
        written.push(length.min(self.state.length)..self.state.length);
        self.bytes.resize(self.bytes.len().max(length), 0);
        let (mut changes, mut buffer) = (Vec::new(), Vec::new());
        for range in written {
            let chunks =
                range.start / CHUNK_BYTES..range.end.min(self.bytes.len()).div_ceil(CHUNK_BYTES);
            let start = chunks.start * CHUNK_BYTES;
            buffer.clear();
            buffer.resize(chunks.len() * CHUNK_BYTES, 0);
            let there = length.saturating_sub(start).min(buffer.len());
            if there > 0 {
                self.read_into(file, &mut buffer[..there], start);
            }
            let known: &mut [Chunk] = self.bytes.as_chunks_mut().0;
            for (place, new) in chunks.zip(buffer.as_chunks().0) {
                let old = std::mem::replace(&mut known[place], *new);
                if old != *new {
                    let [gone, come] = [&old, new].map(|it| xxh3_128_with_seed(it, place as u64));
                    hash = hash.wrapping_sub(gone).wrapping_add(come);
                    changes.push((place as u32, std::array::from_fn(|at| old[at] ^ new[at])));
                }
            }
        }
        let (parent, depth) = (Some(self.state.clone()), self.state.depth + 1);
        self.state = Rc::new(State { parent, depth, changes: changes.into(), length, hash });
        self.state.clone()
    }

    /// Takes its own bytes to another state, and gives the ranges that have changed.
    pub fn go_to(&mut self, state: &Rc<State>) -> Vec<Range<usize>> {
        let (mut ends, mut changed) = ([&self.state, state], self.watch.written.take());
        while !Rc::ptr_eq(ends[0], ends[1]) {
            let deeper = &mut ends[usize::from(ends[0].depth < ends[1].depth)];
            for (place, change) in &deeper.changes {
                let range = *place as usize * CHUNK_BYTES..(*place as usize + 1) * CHUNK_BYTES;
                self.bytes[range.clone()].iter_mut().zip(change).for_each(|(byte, it)| *byte ^= it);
                changed.push(range);
            }
            *deeper = deeper.parent.as_ref().expect("all states come from the empty one");
        }
        changed.push(self.state.length.min(state.length)..state.length);
        self.state = state.clone();
        changed
    }

    /// Gives SQLite's file these ranges of its own bytes, and their length.
    pub fn write_out(&self, connection: *mut sqlite3, ranges: Vec<Range<usize>>) {
        let (file, usual, bytes) =
            (file_of(connection), unsafe { &*self.watch.usual }, self.bytes());
        let (write, truncate) = usual.xWrite.zip(usual.xTruncate).expect("a file can be written");
        for range in ranges.into_iter().filter(|it| it.start < it.end.min(bytes.len())) {
            let piece = &bytes[range.start..range.end.min(bytes.len())];
            let code = unsafe {
                write(file, piece.as_ptr().cast(), piece.len() as c_int, range.start as i64)
            };
            assert_eq!(code, ffi::SQLITE_OK);
        }
        assert_eq!(unsafe { truncate(file, bytes.len() as i64) }, ffi::SQLITE_OK);
    }
}

fn file_of(connection: *mut sqlite3) -> *mut sqlite3_file {
    let (mut file, request) =
        (std::ptr::null_mut::<sqlite3_file>(), ffi::SQLITE_FCNTL_FILE_POINTER);
    unsafe {
        ffi::sqlite3_file_control(connection, c"main".as_ptr(), request, (&raw mut file).cast())
    };
    file
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    bytes: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    unsafe {
        let watch = &*(*file).pMethods.cast::<Watch>();
        watch.written.borrow_mut().push(offset as usize..offset as usize + length as usize);
        (*watch.usual)
            .xWrite
            .map_or(ffi::SQLITE_IOERR_WRITE, |write| write(file, bytes, length, offset))
    }
}
