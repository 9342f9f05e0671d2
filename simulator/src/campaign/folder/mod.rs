//! The folder that results are written to.
//!
//! The folder may hold anything, so its [`Manifest`] lists what Shakedown wrote there. Then:
//!
//! - A file that isn't listed, or has changed since, is the user's. It is never touched, and a
//!   result that wanted its name gets the next free one.
//! - Listed files are an earlier command's results. They move to `earlier-N` before any new one
//!   is written.
//! - Only a file that this very command wrote is ever replaced or removed.

mod claim;
mod load;
mod manifest;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::{Error, Finding, Result};
use crate::case::SavedCase;
use claim::Claim;
use manifest::Manifest;

pub(crate) const SUMMARY_FILE: &str = "summary.json";

/// Beside each saved case, what `merge` needs to draw it without its target.
const TIMELINE_EXTENSION: &str = "timeline";

/// The files of one case, which share their name.
const CASE_EXTENSIONS: [&str; 3] = ["json", "sql", TIMELINE_EXTENSION];

/// What `shrink` adds to a case's name.
pub(crate) const SHRUNK: &str = ".shrunk";

/// It is created when it is first written to.
pub(crate) struct Folder {
    path: PathBuf,
    usage: Usage,
    claim: Mutex<Option<Claim>>,
}

/// How a command uses its folder.
#[derive(Default)]
pub(crate) struct Usage {
    pub purpose: Purpose,
    /// The user named the folder, so it gets reports whatever happens, and no other will do.
    pub is_named: bool,
    /// The cases, and folders of them, that the command was given. They stay where they are.
    pub inputs: Vec<PathBuf>,
    pub embeds_database: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Seeds, a sweep or a merge, whose cases are new.
    #[default]
    Search,
    Replay,
    Shrink,
}

impl Folder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self::used(path, Usage::default())
    }

    pub fn used(path: impl Into<PathBuf>, usage: Usage) -> Self {
        Self { path: path.into(), usage, claim: Mutex::new(None) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fails now, and not after an hour's work, if nothing can be written there.
    pub fn probe(&self) -> Result<()> {
        self.with_claim(|claim| tempfile::tempfile_in(claim.path()).map(drop))
    }

    /// Moves earlier results out of a named folder as the work begins. If this process were killed,
    /// they would pass for its own.
    pub fn begin(&self) -> Result<()> {
        if self.usage.is_named { self.writing(|_| Ok(())) } else { Ok(()) }
    }

    /// Writes a report whole or not at all, and returns its path.
    pub fn write(&self, name: &str, text: &str) -> Result<String> {
        self.writing(|claim| {
            let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
            let stem = claim.reserve(stem, &[extension])?;
            claim.write(&format!("{stem}.{extension}"), text, Some(name))
        })
    }

    /// Saves a case as `name.json`, and returns its path.
    pub fn save_case(&self, name: &str, saved: &SavedCase) -> Result<String> {
        let mut saved = saved.clone();
        saved.embeds_database = self.usage.embeds_database;
        self.writing(|claim| {
            let stem = claim.reserve(name, &CASE_EXTENSIONS)?;
            claim.write(&format!("{stem}.json"), &saved.to_json(), None)
        })
    }

    /// Saves a finding's case as `name.json`, with its script and timeline, and notes where.
    pub fn save(&self, name: &str, finding: &mut Finding) -> Result<()> {
        let evidence = &mut finding.evidence;
        if self.usage.embeds_database {
            evidence.saved.find_database(Path::new(&finding.case), None).map_err(Error::Input)?;
        }
        finding.case = self.save_case(name, &evidence.saved)?;
        let script =
            evidence.script.clone().map(|case| SavedCase { case, ..evidence.saved.clone() });
        finding.script = self.put(name, "sql", script.and_then(|it| it.to_script()))?;
        let timeline = evidence.timeline.as_ref().map(|it| serde_json::json!(it).to_string());
        self.put(name, TIMELINE_EXTENSION, timeline).map(drop)
    }

    /// Has `fill` fill a new folder that only its owner can enter, and returns its path. No later command moves it.
    pub fn save_folder(
        &self,
        name: &str,
        fill: impl FnOnce(&Path) -> io::Result<()>,
    ) -> Result<String> {
        self.writing(|claim| {
            let path = claim.make_folder(name)?;
            fill(&path.canonicalize()?).map(|()| path.display().to_string())
        })
    }

    /// Removes what `save` wrote for a finding that another now stands for.
    pub(super) fn discard(&self, name: &str) -> Result<()> {
        CASE_EXTENSIONS.iter().try_for_each(|extension| self.put(name, extension, None).map(drop))
    }

    /// What the user should know of what was moved, and of names that were taken.
    pub fn notes(&self) -> Vec<String> {
        let claim = self.claim.lock().unwrap_or_else(PoisonError::into_inner);
        claim.as_ref().map(Claim::notes).unwrap_or_default()
    }

    /// Writes one of a case's files, or else removes what this command wrote there before.
    fn put(&self, name: &str, extension: &str, text: Option<String>) -> Result<Option<String>> {
        self.writing(|claim| {
            let file = format!("{}.{extension}", claim.reserve(name, &CASE_EXTENSIONS)?);
            match text {
                Some(text) => claim.write(&file, &text, None).map(Some),
                None => claim.remove(&file).map(|()| None),
            }
        })
    }

    fn writing<T>(&self, work: impl FnOnce(&mut Claim) -> io::Result<T>) -> Result<T> {
        self.with_claim(|claim| claim.make_way(&self.usage).and_then(|()| work(claim)))
    }

    fn with_claim<T>(&self, work: impl FnOnce(&mut Claim) -> io::Result<T>) -> Result<T> {
        let unwritable = |path: &Path, cause| {
            Error::Input(format!("can't write to {}: {cause}", path.display()))
        };
        let mut slot = self.claim.lock().unwrap_or_else(PoisonError::into_inner);
        let claim = slot.take().map_or_else(|| Claim::take(&self.path, &self.usage), Ok);
        let claim = slot.insert(claim.map_err(|cause| unwritable(&self.path, cause))?);
        work(claim).map_err(|cause| unwritable(claim.path(), cause))
    }
}

/// Tells the entries of a folder that are no cases of its own: reports, and earlier results.
pub(crate) fn no_cases(folder: &Path) -> impl Fn(&Path) -> bool + use<> {
    let summary = Manifest::read(folder).ok().flatten().unwrap_or_default().summary();
    move |entry| {
        let is_earlier = || Manifest::read(entry).ok().flatten().is_some_and(|it| it.is_earlier);
        entry.ends_with(SUMMARY_FILE) || entry.ends_with(&summary) || is_earlier()
    }
}
