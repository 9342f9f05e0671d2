//! Finds the databases of a recording, and the points at which each has had a commit.
//!
//! Opening every prefix would take time in the square of the work, and would take half of a
//! transaction for a commit where there is no journal. So commits are told by SQLite's protocols:
//!
//! | The database has | It has committed when |
//! |---|---|
//! | a rollback journal | that is removed, emptied or has its header cleared, after a write to the database |
//! | a WAL | a frame that is marked as a commit is complete |
//! | neither, or is no file of SQLite's making | a row of writes to it has ended, or its name has gone to another file |

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::database::{belongs_to, has_header};
use super::pages::word;
use super::replay::{Cut, Replay, State};
use super::{Event, FileId, JOURNAL, Recording, WAL, beside};

const WAL_HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;

pub(crate) struct Commit {
    /// The first point at which it has happened.
    pub point: usize,
    /// The database's own files at that point.
    pub state: State,
    /// Another file has taken its name.
    pub is_replacement: bool,
    /// It was written with no journal and no WAL.
    pub is_unguarded: bool,
}

/// The start, and those of the points at which the database or its WAL isn't as at the one before.
/// It is for work whose recorder knows where no transaction is open.
pub(crate) fn commits_among(
    recording: &Recording,
    database: &Path,
    points: impl Iterator<Item = usize>,
) -> Vec<Commit> {
    let (mut replay, mut commits, mut last) = (Replay::new(recording), Vec::new(), None);
    let names = [database.to_owned(), beside(database, WAL)];
    for point in [0].into_iter().chain(points) {
        replay.advance(point);
        let hash =
            |name: &PathBuf| replay.bytes(name).filter(|it| it.len() > 0).map(|it| it.hash());
        let hashes = names.each_ref().map(hash);
        if last.replace(hashes) != Some(hashes) {
            let state = replay.part_of_state(Cut::Kill, |name| belongs_to(name, database));
            commits.push(Commit { point, state, is_replacement: false, is_unguarded: false });
        }
    }
    commits
}

/// The names that hold a database at the start, and those that hold one at the end and were opened as
/// one or renamed into place. What has a name only in between, or is merely a copy, is nobody's database.
pub(crate) fn databases(recording: &Recording) -> Vec<PathBuf> {
    let mut replay = Replay::new(recording);
    let with_header = |replay: &Replay| {
        let is_database = |name: &&PathBuf| {
            let is_logged = replay.bytes(&beside(name, WAL)).is_some_and(|it| it.len() > 0);
            replay.bytes(name).is_some_and(|it| has_header(it) || is_logged)
        };
        BTreeSet::from_iter(recording.start.keys().filter(is_database).cloned())
    };
    let mut names = with_header(&replay);
    replay.advance(recording.events.len());
    let targets = Vec::from_iter(recording.events.iter().filter_map(|event| match event {
        Event::Rename { to, .. } => Some(to),
        _ => None,
    }));
    let is_used = |name: &PathBuf| {
        recording.updated.contains(name) || targets.iter().any(|it| name.starts_with(it))
    };
    names.extend(with_header(&replay).into_iter().filter(is_used));
    names.into_iter().collect()
}

/// The first is the start of the recording.
pub(crate) fn commits(recording: &Recording, database: &Path) -> Vec<Commit> {
    let (journal, wal) = (beside(database, JOURNAL), beside(database, WAL));
    let mut replay = Replay::new(recording);
    let commit = |replay: &Replay, point, is_replacement, is_unguarded| {
        let state = replay.part_of_state(Cut::Kill, |name| belongs_to(name, database));
        Commit { point, state, is_replacement, is_unguarded }
    };
    let is_hot = |replay: &Replay| replay.bytes(&journal).is_some_and(|it| word(it, 0) != 0);
    let has_frames = |replay: &Replay| replay.bytes(&wal).is_some_and(|it| it.len() > 0);
    let mut commits = vec![commit(&replay, 0, false, false)];
    // The end of the writes that are under way, which isn't known to be one until something else follows.
    let mut unguarded = None;
    let mut is_written = false;
    for (place, event) in recording.events.iter().enumerate() {
        let (file, was_hot, point) = (replay.file(database), is_hot(&replay), place + 1);
        replay.advance(point);
        // SQLite cuts off the pages that a commit has freed only after that commit.
        let is_trim = matches!(event, Event::Resize { length: 1.., .. }) && unguarded.is_none();
        let is_change = file.is_some() && changed_file(event) == file && !is_trim;
        let starts_over = matches!(event, Event::Write { offset: 0, .. })
            && unguarded.as_ref().is_some_and(|it: &Commit| {
                it.state.get(database).is_some_and(|it| has_header(&it.bytes))
            });
        if !is_change && changed_file(event).is_none() || is_change && starts_over {
            commits.extend(unguarded.take());
        }
        if is_change && !was_hot && !has_frames(&replay) {
            unguarded = Some(commit(&replay, point, false, true));
        }
        is_written |= is_change && was_hot;
        let is_created = file.is_none() && replay.bytes(database).is_some_and(|it| it.len() == 0);
        if replay.file(database) != file && !is_created {
            commits.push(commit(&replay, point, true, false));
        } else if was_hot && !is_hot(&replay) && std::mem::take(&mut is_written)
            || ends_commit_frame(&replay, &wal, &recording.events[place..])
        {
            commits.push(commit(&replay, point, false, false));
        }
    }
    commits.extend(unguarded);
    commits.sort_by_key(|it| it.point);
    commits
}

fn changed_file(event: &Event) -> Option<FileId> {
    match event {
        Event::Write { file, .. } | Event::Resize { file, .. } => Some(*file),
        _ => None,
    }
}

/// Whether the first of the events, which has just happened, was the last write to such a frame.
fn ends_commit_frame(replay: &Replay, wal: &Path, events: &[Event]) -> bool {
    let (Some(own), Some(log)) = (replay.file(wal), replay.bytes(wal)) else { return false };
    let span = |event: &Event| match event {
        Event::Write { file, offset, bytes } if *file == own => {
            Some((*offset, offset + bytes.len()))
        }
        _ => None,
    };
    let Some((_, end)) = span(&events[0]).filter(|it| it.1 > WAL_HEADER_BYTES) else {
        return false;
    };
    let frame_bytes = FRAME_HEADER_BYTES + word(log, 8);
    let frame = end - 1 - (end - 1 - WAL_HEADER_BYTES) % frame_bytes;
    let goes_on = end < frame + frame_bytes
        && events[1..].iter().find_map(span).is_some_and(|next| next.0 == end);
    // A commit's frame has the size of the database, and one from before the log started over has another salt.
    let is_commit = word(log, frame + 4) != 0 && word(log, frame + 8) == word(log, 16);
    is_commit && !goes_on && frame + frame_bytes <= log.len()
}
