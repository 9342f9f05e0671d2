//! The folder that results are written to.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Error, Finding, Result, Summary};
use crate::case::{Case, SavedCase};
use crate::whole_file::{self, Readers};

pub(crate) const SUMMARY_FILE: &str = "summary.json";

/// Beside each saved case, what `merge` needs to draw it without its target.
const TIMELINE_EXTENSION: &str = "timeline";

/// It is created when it is first written to.
#[derive(Clone, Debug)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Fails now, and not after an hour's work, if nothing can be written there.
    pub fn probe(&self) -> Result<()> {
        let probe = fs::create_dir_all(&self.0).and_then(|()| tempfile::tempfile_in(&self.0));
        probe.map(drop).map_err(|cause| unwritable(&self.0, &cause))
    }

    /// Writes a file whole or not at all, and returns its path.
    pub fn write(&self, name: &str, text: &str) -> Result<String> {
        let path = self.0.join(name);
        fs::create_dir_all(&self.0)
            .and_then(|()| whole_file::replace(&path, text, Readers::Usual))
            .map_err(|cause| unwritable(&path, &cause))?;
        Ok(path.display().to_string())
    }

    /// Saves a finding's case as `name.json`, with its script and timeline, and notes where.
    pub fn save(&self, name: &str, finding: &mut Finding) -> Result<()> {
        let evidence = &finding.evidence;
        finding.case = self.write(&format!("{name}.json"), &evidence.saved.to_json())?;
        let script =
            evidence.script.clone().map(|case| SavedCase { case, ..evidence.saved.clone() });
        finding.script = self.put(&format!("{name}.sql"), script.and_then(|it| it.to_script()))?;
        let timeline = evidence.timeline.as_ref().map(|it| serde_json::json!(it).to_string());
        self.put(&format!("{name}.{TIMELINE_EXTENSION}"), timeline).map(drop)
    }

    /// Removes what `save` wrote for a finding that another now stands for.
    pub(super) fn discard(&self, name: &str) -> Result<()> {
        let extensions = ["json", "sql", TIMELINE_EXTENSION];
        extensions.iter().try_for_each(|it| self.put(&format!("{name}.{it}"), None).map(drop))
    }

    /// Reads the summary and its findings' files, wherever the folder was when they were written.
    pub(super) fn load(&self) -> Result<Summary> {
        let path = self.0.join(SUMMARY_FILE);
        let unreadable =
            |cause: &dyn std::fmt::Display| Error::Input(format!("{}: {cause}", path.display()));
        let text = fs::read_to_string(&path).map_err(|cause| unreadable(&cause))?;
        let mut summary: Summary =
            serde_json::from_str(&text).map_err(|cause| unreadable(&cause))?;
        if summary.plan.is_none() {
            return Err(unreadable(&"this is not the summary of a campaign"));
        }
        summary.failures.iter_mut().try_for_each(|finding| self.load_evidence(finding))?;
        Ok(summary)
    }

    fn load_evidence(&self, finding: &mut Finding) -> Result<()> {
        let here = |path: &str| self.0.join(Path::new(path).file_name().unwrap_or_default());
        let load = |path: &Path| Case::load(path).map_err(|error| Error::Input(error.to_string()));
        let (case, script) = (here(&finding.case), finding.script.as_deref().map(here));
        finding.evidence.saved = load(&case)?;
        finding.evidence.script = script.as_deref().map(load).transpose()?.map(|saved| saved.case);
        // Without its timeline, a failure is still worth reporting.
        let timeline = fs::read(case.with_extension(TIMELINE_EXTENSION)).ok();
        finding.evidence.timeline = timeline.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        finding.case = case.display().to_string();
        finding.script = script.map(|path| path.display().to_string());
        Ok(())
    }

    /// Writes the file, or else removes what an earlier case of the same name left.
    fn put(&self, name: &str, text: Option<String>) -> Result<Option<String>> {
        let path = self.0.join(name);
        match text {
            Some(text) => self.write(name, &text).map(Some),
            None if path.exists() => {
                fs::remove_file(&path).map(|()| None).map_err(|cause| unwritable(&path, &cause))
            }
            None => Ok(None),
        }
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::Input(format!("can't write to {}: {cause}", path.display()))
}
