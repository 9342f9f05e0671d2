//! What can go wrong during a step, and at which of its calls.

use serde::{Deserialize, Serialize};

/// A fault, aimed at one of a step's calls: "fail this step's third write to the WAL".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Fault {
    /// What goes wrong.
    pub kind: FaultKind,
    /// Which of the calls that the fault could hit, counted from 1.
    #[serde(default = "first")]
    pub at: u32,
    /// Count only calls of this kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Call>,
    /// Count only calls on this file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<FileRole>,
    /// Once it has fired, it hits every connection until a `heal` step, a reopen or a crash.
    #[serde(default, skip_serializing_if = "is_default")]
    pub until_healed: bool,
    /// Decides the length of a short write, or which sectors survive power loss.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seed: u32,
}

fn first() -> u32 {
    1
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Fault {
    /// A fault that hits once, at the given one of all the calls that it could hit.
    pub fn new(kind: FaultKind, at: u32) -> Self {
        Self { kind, at, call: None, file: None, until_healed: false, seed: 0 }
    }
}

/// The kinds of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FaultKind {
    /// A read fails.
    ReadError,
    /// A write fails, and changes nothing.
    WriteError,
    /// A sync fails. What it should have synced is left for the next one.
    SyncError,
    /// A truncation, removal or renaming fails.
    TruncateError,
    /// A write that would make a file grow fails. It always lasts until healed.
    DiskFull,
    /// A prefix of a write lands, then it fails.
    ShortWrite,
    /// The process of the step's connection dies. Its memory and locks are gone; what was written stays.
    ProcessKill,
    /// The machine dies. Each unsynced sector is kept or lost on its own.
    PowerLoss,
    /// Power loss that also leaves garbage inside unsynced writes.
    TornWrite,
    /// A sync fails, and what it should have synced stays readable but never reaches the disk.
    LossySync,
    /// A read fails with EIO, which SQLite's Unix VFS reports as a damaged file system.
    CorruptRead,
    /// Opening or creating a file fails, or asking whether it exists or how long it is.
    OpenError,
    /// Taking a lock fails, with no rival in the way.
    LockError,
    /// Mapping shared memory fails.
    MapError,
    /// One allocation fails while a statement is compiled or run, in a target that lets it.
    AllocationError,
}

impl FaultKind {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::ReadError,
        Self::WriteError,
        Self::SyncError,
        Self::TruncateError,
        Self::DiskFull,
        Self::ShortWrite,
        Self::ProcessKill,
        Self::PowerLoss,
        Self::TornWrite,
        Self::LossySync,
        Self::CorruptRead,
        Self::OpenError,
        Self::LockError,
        Self::MapError,
        Self::AllocationError,
    ];

    /// The name in cases and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadError => "read_error",
            Self::WriteError => "write_error",
            Self::SyncError => "sync_error",
            Self::TruncateError => "truncate_error",
            Self::DiskFull => "disk_full",
            Self::ShortWrite => "short_write",
            Self::ProcessKill => "process_kill",
            Self::PowerLoss => "power_loss",
            Self::TornWrite => "torn_write",
            Self::LossySync => "lossy_sync",
            Self::CorruptRead => "corrupt_read",
            Self::OpenError => "open_error",
            Self::LockError => "lock_error",
            Self::MapError => "map_error",
            Self::AllocationError => "allocation_error",
        }
    }

    /// Whether it ends the process.
    pub fn is_crash(self) -> bool {
        matches!(self, Self::ProcessKill | Self::PowerLoss | Self::TornWrite)
    }

    /// The errors that a sweep aims at such a call, each with whether it lasts until healed.
    pub(crate) fn errors_at(
        call: Call,
        has_lossy_sync: bool,
    ) -> impl Iterator<Item = (Self, bool)> {
        let is_error = move |kind: &&Self| {
            !kind.is_crash() && kind.can_hit(call) && (**kind != Self::LossySync || has_lossy_sync)
        };
        let errors = Self::ALL.iter().filter(is_error).flat_map(|&it| [(it, false), (it, true)]);
        // A full disk stays full in any case.
        errors.filter(|&it| it != (Self::DiskFull, true))
    }

    /// Whether it can happen at this kind of call.
    pub fn can_hit(self, call: Call) -> bool {
        match self {
            Self::ReadError | Self::CorruptRead => call == Call::Read,
            Self::OpenError => call == Call::Inspect,
            Self::LockError => call == Call::Lock,
            Self::MapError => call == Call::Map,
            Self::AllocationError => false,
            Self::WriteError | Self::DiskFull | Self::ShortWrite => call == Call::Write,
            Self::SyncError | Self::LossySync => call == Call::Sync,
            Self::TruncateError => matches!(call, Call::Truncate | Call::Remove),
            Self::ProcessKill | Self::PowerLoss | Self::TornWrite => true,
        }
    }
}

/// The kinds of call that a target makes to the outside. Connections can switch at each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Call {
    /// Opening a file, or asking whether it exists or how long it is.
    Inspect,
    /// Reading.
    Read,
    /// Writing.
    Write,
    /// Syncing a file or the directory.
    Sync,
    /// Setting a file's length.
    Truncate,
    /// Removing or renaming a file.
    Remove,
    /// Taking or releasing a lock.
    Lock,
    /// Mapping or unmapping shared memory.
    Map,
    /// A memory barrier, or a hand-over of shared state.
    Barrier,
    /// Waiting.
    Sleep,
    /// No call, but a statement's report of success while a file holds something that isn't on the
    /// disk. Only a crash that names it can hit it.
    Return,
}

impl Call {
    /// A crash at any other call leaves what a crash at the next of these does.
    pub(crate) const OF_DISK: [Self; 6] =
        [Self::Write, Self::Sync, Self::Truncate, Self::Remove, Self::Read, Self::Inspect];

    /// Unless other processes live on: they also see what it leaves of locks and shared memory.
    pub(crate) const OF_SHARING: [Self; 3] = [Self::Lock, Self::Map, Self::Barrier];
}

/// What a file is to the database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FileRole {
    /// The database file.
    Database,
    /// The write-ahead log.
    Wal,
    /// The rollback journal.
    Journal,
    /// Any file of the replica, which has a machine of its own.
    Replica,
    /// Anything else.
    Other,
}
