//! Which of its connection's databases a statement reads and writes.

use crate::storage::TransactionState;

/// The position of `main` among the databases.
const MAIN: u16 = 1;

/// A bit for each position in the [`Catalog`](crate::catalog::Catalog).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    read: u16,
    written: u16,
    /// It looks into every database that there is.
    reads_all: bool,
}

impl Usage {
    pub(crate) const READS_ALL: Self = Self { read: 0, written: 0, reads_all: true };

    /// That of a statement which needs so much of one database.
    #[inline]
    pub(crate) fn of(position: usize, state: TransactionState) -> Self {
        let bit = |least| u16::from(state >= least) << position;
        Self {
            read: bit(TransactionState::Read),
            written: bit(TransactionState::Write),
            reads_all: false,
        }
    }

    #[inline]
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            read: self.read | other.read,
            written: self.written | other.written,
            reads_all: self.reads_all || other.reads_all,
        }
    }

    /// What must be held of one database.
    #[inline]
    pub(crate) fn at(self, position: usize) -> TransactionState {
        if self.written >> position & 1 != 0 {
            TransactionState::Write
        } else if self.reads_all || self.read >> position & 1 != 0 {
            TransactionState::Read
        } else {
            TransactionState::None
        }
    }

    /// The most that must be held of any.
    #[inline]
    pub(crate) fn most(self) -> TransactionState {
        match self {
            Self { written: 1.., .. } => TransactionState::Write,
            Self { read: 0, reads_all: false, .. } => TransactionState::None,
            _ => TransactionState::Read,
        }
    }

    /// Whether it names a database other than `main`, or an object of one.
    #[inline]
    pub(crate) fn goes_beyond_main(self) -> bool {
        self.read & !MAIN != 0
    }

    pub(crate) fn names(self, position: usize) -> bool {
        self.read >> position & 1 != 0
    }
}
