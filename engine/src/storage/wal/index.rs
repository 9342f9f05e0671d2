//! Which frame holds which page: this process's copy of what the [shared index](super::shm) says.

use std::ops::Range;

use super::FrameIndex;
use crate::storage::page::{PageMap, PageNumber};

/// A state of the database, as this process counts them. It rises by one for each frame of the log,
/// and for each change that came by another way. It goes on rising when the log is reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(u64);

/// The committed frames.
#[derive(Default)]
pub(crate) struct LogIndex {
    start: Version,
    frames: Vec<Entry>,
    newest: PageMap<FrameIndex>,
}

struct Entry {
    number: PageNumber,
    /// The frame of the same page before this one.
    older: Option<FrameIndex>,
}

impl LogIndex {
    pub(crate) fn end(&self) -> Version {
        self.version_after(self.frame_count())
    }

    pub(crate) fn frame_count(&self) -> u32 {
        self.frames.len() as u32
    }

    pub(crate) fn version_after(&self, frame_count: u32) -> Version {
        Version(self.start.0 + u64::from(frame_count))
    }

    /// How many of the present frames belong to `version`.
    fn frames_in(&self, version: Version) -> u32 {
        version.0.saturating_sub(self.start.0) as u32
    }

    pub(crate) fn push(&mut self, number: PageNumber) {
        let older = self.newest.insert(number, FrameIndex(self.frame_count()));
        self.frames.push(Entry { number, older });
    }

    pub(crate) fn reset(&mut self) {
        *self = Self { start: self.end(), ..Self::default() };
    }

    /// Starts again at a new version, for a change whose frames aren't known.
    pub(crate) fn skip(&mut self) {
        self.reset();
        self.start.0 += 1;
    }

    /// The frame from which a snapshot of `version` reads the page.
    pub(crate) fn find(&self, number: PageNumber, version: Version) -> Option<FrameIndex> {
        let visible = self.frames_in(version);
        let newest = self.newest.get(&number).copied();
        std::iter::successors(newest, |frame| self.frames[frame.0 as usize].older)
            .find(|frame| frame.0 < visible)
    }

    /// Whether the frame came after `version`.
    pub(crate) fn is_after(&self, frame: FrameIndex, version: Version) -> bool {
        frame.0 >= self.frames_in(version)
    }

    /// The oldest version that is known to see the page as it is now.
    pub(crate) fn unchanged_since(&self, number: PageNumber) -> Version {
        self.version_after(self.newest.get(&number).map_or(0, |frame| frame.0 + 1))
    }

    /// Some of the frames with their pages, in the log's order.
    pub(crate) fn frames(&self, range: Range<u32>) -> Vec<(PageNumber, FrameIndex)> {
        let range = range.start..range.end.min(self.frame_count());
        range.map(|index| (self.frames[index as usize].number, FrameIndex(index))).collect()
    }
}
