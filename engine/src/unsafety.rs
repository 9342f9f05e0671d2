//! Why replaying a statement's text might give a replica other rows.

use std::cell::Cell;
use std::ops::{BitOr, BitOrAssign};

macro_rules! reasons {
    ($($reason:ident $name:literal $cause:literal,)*) => {
        /// One way in which a statement is unsafe to replicate as text.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum UnsafeReason {
            $(#[doc = concat!("Because ", $cause, ".")] $reason,)*
        }

        impl UnsafeReason {
            /// Every reason.
            pub fn all() -> &'static [Self] {
                &[$(Self::$reason,)*]
            }

            /// The name that stands in square brackets in a warning's message.
            pub fn name(self) -> &'static str {
                match self { $(Self::$reason => $name,)* }
            }

            /// A clause to follow "because".
            pub(crate) fn cause(self) -> &'static str {
                match self { $(Self::$reason => $cause,)* }
            }
        }
    };
}

reasons! {
    Uuid "uuid" "it makes a new UUID",
    Sysdate "sysdate" "it reads the clock at each call",
    Random "random" "it draws random values",
    Connection "connection" "it reads the connection's settings or count of changes",
    Machine "machine" "it reads the time zone, the build or the file's layout",
    RegisteredFunction "registered-function" "it calls a function that isn't declared deterministic",
    RegisteredCollation "registered-collation" "it compares by a collation that the connection has registered",
    Autoincrement "autoincrement" "it writes more than one AUTOINCREMENT table",
    Delayed "delayed" "it is marked DELAYED",
    Limit "limit" "it has a LIMIT without a unique order",
    ScalarSubquery "scalar-subquery" "a subquery stops at its first row without a unique order",
    GeneratedKeys "generated-keys" "it generates keys for rows that come in no unique order",
    ConflictOrder "conflict-order" "the order of its rows decides which are ignored, replaced or kept",
    UniqueUpdate "unique-update" "it sets a unique column in several rows",
    TriggerOrder "trigger-order" "triggers write for rows that come in no unique order",
    UpdateFrom "update-from" "several rows of its FROM may match one row of its target",
    SelfReference "self-reference" "it reads what it wrote for earlier rows, which come in no unique order",
    AggregateOrder "aggregate-order" "an aggregate or a window function depends on the order of its rows",
    BareColumn "bare-column" "a column beside an aggregate may come from any row of its group",
    RealSum "real-sum" "a sum of reals or huge integers depends on the order of its terms",
    EqualValues "equal-values" "it keeps one of several values that are equal but not the same",
    OtherDatabase "other-database" "it uses a TEMP object or an attached database",
}

/// A set of reasons. A statement is unsafe if its set isn't empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reasons(u32);

impl Reasons {
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(crate) fn contains(self, reason: UnsafeReason) -> bool {
        self.0 & Self::from(reason).0 != 0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = UnsafeReason> {
        UnsafeReason::all().iter().copied().filter(move |&reason| self.contains(reason))
    }
}

impl From<UnsafeReason> for Reasons {
    fn from(reason: UnsafeReason) -> Self {
        Self(1 << reason as u32)
    }
}

impl<Other: Into<Reasons>> BitOr<Other> for Reasons {
    type Output = Self;

    fn bitor(self, other: Other) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<Other: Into<Reasons>> BitOrAssign<Other> for Reasons {
    fn bitor_assign(&mut self, other: Other) {
        *self = *self | other;
    }
}

/// What compiling a statement has found out.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hazards {
    pub certain: Reasons,
    /// Those that hold only if the run meets certain values, which no declared type rules out:
    /// any column may hold a real, and any parameter `'localtime'`.
    pub possible: Reasons,
}

impl Hazards {
    pub(crate) fn may_be_unsafe(self) -> bool {
        !(self.certain | self.possible).is_empty()
    }
}

impl BitOrAssign for Hazards {
    fn bitor_assign(&mut self, other: Self) {
        self.certain |= other.certain;
        self.possible |= other.possible;
    }
}

/// Which of a statement's possible reasons its run has borne out.
#[derive(Debug, Default)]
pub(crate) struct Encounters {
    watched: Reasons,
    met: Cell<Reasons>,
}

impl Encounters {
    pub(crate) fn watching(hazards: Hazards) -> Self {
        Self { watched: hazards.possible, met: Cell::default() }
    }

    #[inline]
    pub(crate) fn watches_any(&self) -> bool {
        !self.watched.is_empty()
    }

    #[inline]
    pub(crate) fn watches(&self, reason: UnsafeReason) -> bool {
        self.watched.contains(reason)
    }

    #[inline]
    pub(crate) fn note(&self, reason: UnsafeReason) {
        if self.watches(reason) {
            self.met.set(self.met.get() | reason);
        }
    }

    pub(crate) fn met(&self) -> Reasons {
        self.met.get()
    }
}
