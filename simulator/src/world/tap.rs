//! What a recorder is told of a world's files.

use std::ops::Range;

use super::{Lock, Request};

/// An open file's number. It is given out again after the close.
pub(crate) type Handle = usize;

/// All but the first are told once they have happened.
#[derive(Clone, Copy)]
pub(crate) enum Change<'a> {
    /// A call that a fault could hit is about to take effect.
    Call(Request),
    /// A temporary file has no name.
    Open(Handle, Option<&'a str>),
    Close(Handle),
    Write(Handle, usize, &'a [u8]),
    Resize(Handle, usize),
    Sync(Handle),
    /// A sync has failed, and no later one will write what it should have.
    DropUnsynced(Handle),
    Lock(Handle, &'a Range<u64>, Lock),
    Remove(&'a str),
    Rename(&'a str, &'a str),
    SyncNames,
}

pub(crate) trait Tap {
    fn note(&mut self, change: Change);
}
