//! Keeps a program from the original of its folder, and from every database that isn't in the copy.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::program::execution::Ending;
use crate::program::workspace::{Place, Workspace};
use crate::recording::{HEADER, JOURNAL, WAL, owner};

/// What becomes of a call that isn't seen through.
pub(super) enum Decision {
    Pass,
    /// It isn't made, and gives this.
    Answer(i64),
    Stop(Ending),
}

pub(super) type Step<T> = Result<T, Decision>;

pub(super) struct Guard<'a> {
    workspace: &'a Workspace,
    /// The files that the program has made outside the workspace.
    pub made: HashSet<PathBuf>,
    /// The first file of the original that it was kept from changing.
    pub refused: Option<PathBuf>,
    /// The first database that it has changed among dependencies or caches.
    pub in_cache: Option<PathBuf>,
}

impl<'a> Guard<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, made: HashSet::new(), refused: None, in_cache: None }
    }

    /// For any change to a file.
    pub fn original(&mut self, path: &Path) -> Step<()> {
        if !matches!(self.workspace.place(path), Place::Original) {
            return Ok(());
        }
        // Python does without its cache.
        if !path.iter().any(|part| part == "__pycache__") {
            self.refused.get_or_insert(path.to_owned());
        }
        Err(Decision::Answer(-i64::from(libc::EROFS)))
    }

    /// For a change to a database that isn't recorded.
    pub fn database(&mut self, database: Option<PathBuf>) -> Step<()> {
        let Some(path) = database else { return Ok(()) };
        if let Place::Cache(name) = self.workspace.place(&path) {
            self.in_cache.get_or_insert(name);
            return Ok(());
        }
        if self.made.contains(&path) && fs::metadata(&path).is_ok_and(|it| it.len() == 0) {
            // It is left only if it can't be removed, and it is empty.
            let _ = fs::remove_file(&path);
        }
        Err(Decision::Stop(Ending::Outside(path)))
    }
}

pub(super) fn is_database(path: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    let is_read =
        path.is_file() && File::open(path).and_then(|it| it.read_exact_at(&mut start, 0)).is_ok();
    is_read && start == HEADER
}

/// The database that the file is, or is the journal or the WAL of.
pub(super) fn database_of(path: &Path) -> Option<PathBuf> {
    let is_new = |path: &Path| fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() == 0);
    let own = [JOURNAL, WAL].into_iter().find_map(|suffix| owner(path, suffix));
    own.filter(|it| is_database(it) || is_new(it))
        .or_else(|| is_database(path).then(|| path.to_owned()))
}
