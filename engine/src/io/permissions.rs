//! Who may read a file.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const READ: u32 = 0o444;

/// A file's Unix mode and group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permissions {
    /// The nine permission bits.
    pub mode: u32,
    /// The id of the file's group.
    pub group: u32,
}

impl Permissions {
    /// The bits that a copy of this file must not have, if the copy's group is `group`.
    pub fn withheld_from(self, group: u32) -> u32 {
        let closed = [GROUP, OTHERS].into_iter().filter(|class| self.mode & class & READ == 0);
        match closed.sum() {
            // Either class of the copy may then hold members of either class of this file.
            1.. if group != self.group => GROUP | OTHERS,
            bits => bits,
        }
    }

    /// Whether anyone but its owner is kept from reading the file.
    pub(crate) fn is_private(self) -> bool {
        self.withheld_from(self.group) != 0
    }
}

impl From<&Metadata> for Permissions {
    fn from(metadata: &Metadata) -> Self {
        Self { mode: metadata.mode() & 0o777, group: metadata.gid() }
    }
}
