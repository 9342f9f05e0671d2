//! Reads a campaign's results back.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use super::{Folder, Manifest, TIMELINE_EXTENSION};
use crate::campaign::{Error, Finding, Result, Summary};
use crate::case::Case;
use crate::privacy;

impl Folder {
    /// Reads the summary and its findings' files, wherever the folder was when they were written.
    pub(in crate::campaign) fn load(&self) -> Result<Summary> {
        let manifest = Manifest::read(&self.path).ok().flatten().unwrap_or_default();
        let path = self.path.join(manifest.summary());
        let unreadable = |cause: &dyn Display| Error::Input(format!("{}: {cause}", path.display()));
        let bytes = fs::read(&path).map_err(|cause| unreadable(&cause))?;
        let mut summary: Summary =
            serde_json::from_slice(&bytes).map_err(|cause| unreadable(&cause))?;
        let Some(plan) = &summary.plan else {
            return Err(unreadable(&"this is not the summary of a campaign"));
        };
        if plan.recipe.inputs.iter().flat_map(|inputs| &inputs.words).any(|it| it == "--from") {
            privacy::note_database();
        }
        summary.failures.iter_mut().try_for_each(|finding| self.load_evidence(finding))?;
        Ok(summary)
    }

    fn load_evidence(&self, finding: &mut Finding) -> Result<()> {
        let here = |path: &str| self.path.join(Path::new(path).file_name().unwrap_or_default());
        // Nothing is run, so the machine that merges needn't have the user's database.
        let load = |path: &Path| {
            Case::load_without_database(path).map_err(|error| Error::Input(error.to_string()))
        };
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
}
