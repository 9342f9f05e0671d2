//! Judges what a crash, a reopen or the run's end has left of the database.

use std::borrow::Cow;

use super::{Judge, Stop};
use crate::case::JournalMode;
use crate::check::schema_text::comparable;
use crate::check::structure::{at_inspection, audits};
use crate::check::versions::{Promise, VersionId};
use crate::check::{cause, compare, noise};
use crate::content::Content;
use crate::coverage::Counter;
use crate::history::{Inspection, Occasion};
use crate::promise::Check;

impl Judge<'_> {
    /// Once nobody is sure to have the database open, the next connection may recover it.
    pub(super) fn closing(&mut self) {
        self.open_connections = self.open_connections.saturating_sub(1);
        if self.open_connections > 0 {
            return;
        }
        for &id in &self.limbo {
            if !self.heads.contains(&id)
                && self.versions.parent(id).is_some_and(|parent| self.heads.contains(&parent))
            {
                self.versions.note_revived(id);
                self.heads.push(id);
            }
        }
        for id in self.revivable(&self.heads.clone()) {
            self.versions.note_revived(id);
            self.heads.push(id);
        }
    }

    pub(super) fn inspection(&mut self, inspection: &Inspection) -> Result<(), Stop> {
        let candidates = match inspection.occasion {
            Occasion::End => self.heads.clone(),
            Occasion::Reopen | Occasion::ProcessKill => {
                self.versions.survivors(&self.heads, Promise::Process)
            }
            Occasion::PowerLoss => self.versions.survivors(&self.heads, Promise::Power),
        };
        // A database that can't be read has already failed the integrity check.
        let mut contents: Vec<_> = audits(inspection)
            .filter_map(|(auditor, it)| Some((auditor, it.content.as_ref().ok()?)))
            .collect();
        contents.dedup_by_key(|(_, content)| *content);
        let mut found = None;
        for (auditor, content) in contents {
            let content = &*noise::blanked(Cow::Borrowed(content));
            let is_match = |judge: &mut Self, id: VersionId| {
                let expected = judge.content_of(&judge.versions[id].image.clone());
                let target = judge.script.capabilities;
                comparable(&expected, target) == comparable(content, target)
            };
            let allowed = candidates.iter().copied().find(|&id| is_match(self, id));
            let revived = || self.revivable(&candidates).into_iter().find(|&id| is_match(self, id));
            match allowed.or_else(revived) {
                Some(version) => found = found.or(Some(version)),
                None => {
                    return Err(self.explain_content(inspection, auditor, content, &candidates));
                }
            }
        }
        if let Some(version) = found {
            self.note_loss(inspection, version)?;
            self.versions.note_seen(version, inspection.at);
            self.heads = vec![version];
        }
        if inspection.occasion != Occasion::End {
            self.limbo.clear();
            self.own_schemas.clear();
            self.open_connections = 0;
        }
        Ok(())
    }

    /// Lost versions that follow a lost twin of a candidate. Writing the twin's frames again mends
    /// the chain of checksums that led to them.
    fn revivable(&mut self, candidates: &[VersionId]) -> Vec<VersionId> {
        let is_wal = self.script.history.settings.journal_mode == JournalMode::Wal;
        if !self.script.capabilities.shares_sqlite_bugs || !is_wal {
            return Vec::new();
        }
        let (lost, mut followers) = (self.versions.lost(candidates), Vec::new());
        for &id in &lost {
            let Some(parent) = self.versions.parent(id) else { continue };
            let image = self.versions[parent].image.clone();
            let is_twin = |&other: &VersionId| {
                lost.contains(&parent)
                    && other > id
                    && self.hold_the_same(&image, &self.versions[other].image.clone())
            };
            if followers.contains(&parent) || candidates.iter().any(is_twin) {
                followers.push(id);
            }
        }
        followers
    }

    /// Power loss may have taken acknowledged commits back. That is the settings' doing, and a
    /// failure only for an application that counts on them.
    fn note_loss(&mut self, inspection: &Inspection, found: VersionId) -> Result<(), Stop> {
        let whole = self.versions.survivors(&self.heads, Promise::Acknowledged);
        let Some(&owed) = whole.iter().min().filter(|_| !whole.contains(&found)) else {
            return Ok(());
        };
        self.coverage.mark(Counter::CommitsLost, true);
        if !cause::reports_loss(self.script, inspection.at) {
            return Ok(());
        }
        let [owed, found] =
            [owed, found].map(|id| self.content_of(&self.versions[id].image.clone()));
        let finding = cause::of_loss(&owed, &found).map(|it| at_inspection(inspection, it));
        finding.map_or(Ok(()), |finding| Err(Stop::Failed(Box::new(finding))))
    }

    fn explain_content(
        &mut self,
        inspection: &Inspection,
        auditor: &str,
        content: &Content,
        candidates: &[VersionId],
    ) -> Stop {
        let expected = self.content_of(&self.versions[candidates[0]].image.clone());
        let target = self.script.capabilities;
        let (expected, content) = (comparable(&expected, target), comparable(content, target));
        let mut failure = compare::content(&expected, &content, |name| self.script.is_log(name))
            .expect("contents that differ");
        failure.summary = format!("{auditor} finds {}", failure.summary);
        if inspection.occasion != Occasion::End && failure.check != Check::Cdc {
            failure.check = Check::Durability;
        }
        if candidates.len() > 1 {
            failure.summary += &format!(
                ", and none of the {} other states that are allowed",
                candidates.len() - 1
            );
        }
        self.stop(at_inspection(inspection, failure), None, expected.schema == content.schema)
    }
}
