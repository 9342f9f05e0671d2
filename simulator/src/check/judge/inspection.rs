//! Judges what a crash, a reopen or the run's end has left of the database.

use super::Judge;
use super::versions::{NEVER, Promise, VersionId};
use crate::allowance::Allowance;
use crate::case::{ConnectionId, JournalMode, Synchronous};
use crate::check::compare::content::{difference, first_difference, masked};
use crate::check::notes::Notes;
use crate::check::open::OpenTables;
use crate::check::reference::Side;
use crate::check::violation::{Checked, Detail, Violation, Witness};
use crate::content::Content;
use crate::coverage::Counter;
use crate::history::{Auditor, Inspection, Kill, Occasion};
use crate::promise::Check;
use crate::world::Moment;

impl Judge<'_> {
    /// Once nobody is sure to have the database open, the next connection may recover it.
    pub(super) fn closing(&mut self, conn: ConnectionId) {
        self.open_connections.remove(&conn);
        self.heads.iter().for_each(|&head| self.versions.set_side(head, Side::closed));
        if self.open_connections.is_empty() {
            self.may_recover(NEVER);
        }
    }

    /// The victim may have left the WAL's index half written, and then a survivor builds it anew
    /// before it takes another snapshot.
    pub(super) fn kill(&mut self, kill: &Kill) {
        let processes = &self.schedule.history.settings.processes;
        self.open_connections.retain(|&conn| processes.of(conn) != kill.process);
        // Until now, survivors may have missed a commit that this recovery brings back.
        self.limbo.iter().for_each(|&id| self.versions.note_hidden_until(id, kill.at));
        self.may_recover(kill.at);
    }

    /// A recovery may bring back a commit that follows a head. One that follows that commit in turn
    /// would have been made on it, so it would have been seen.
    fn may_recover(&mut self, visible_by: Moment) {
        let heads = self.heads.clone();
        for &id in &self.limbo {
            if !heads.contains(&id)
                && self.versions.parent(id).is_some_and(|it| heads.contains(&it))
            {
                self.versions.note_revived(id, visible_by);
                self.heads.push(id);
            }
        }
        for id in self.revivable(&self.heads.clone()) {
            self.versions.note_returned(id);
            self.heads.push(id);
        }
    }

    pub(super) fn inspection(&mut self, inspection: &Inspection) -> Checked {
        let candidates = match inspection.occasion {
            Occasion::Live => self.heads.clone(),
            Occasion::Reopen | Occasion::ProcessKill => {
                self.versions.survivors(&self.heads, Promise::Process)
            }
            Occasion::PowerLoss => self.versions.survivors(&self.heads, Promise::Power),
        };
        // A database that can't be read fails the integrity check, unless the reference can't either.
        if inspection.audits().any(|(_, audit)| audit.content.is_err()) {
            for &id in &candidates {
                self.content_of(&self.versions[id].state.image.clone());
            }
        }
        let audits = inspection.audits();
        let mut contents =
            Vec::from_iter(audits.filter_map(|(by, it)| Some((by, it.content.as_ref().ok()?))));
        contents.dedup_by_key(|(_, content)| *content);
        let (mut found, head_count) = (None, self.heads.len());
        for (auditor, content) in contents {
            let (heads, older) = candidates.split_at(head_count);
            let is_lossy = inspection.occasion == Occasion::PowerLoss;
            let version = (self.find(content, heads).or_else(|| self.find(content, older)))
                .or_else(|| is_lossy.then(|| self.find_behind_twin(content, &candidates))?)
                .or_else(|| {
                    let revivable = self.revivable(&candidates);
                    self.find(content, &revivable).inspect(|&id| self.versions.note_returned(id))
                });
            if version.is_none() {
                return Err(self.explain(inspection, auditor, content, &candidates).into());
            }
            found = found.or(version);
        }
        if let Some(version) = found {
            self.note_loss(inspection, version)?;
            self.versions.note_seen(version, inspection.at);
            self.heads = vec![version];
            if inspection.occasion == Occasion::PowerLoss {
                self.passed_over.clear();
            }
            let untried = candidates[..head_count].iter().skip_while(|&&id| id != version).skip(1);
            self.passed_over.extend(untried.map(|&other| (version, other)));
        }
        if inspection.occasion != Occasion::Live {
            self.limbo.clear();
            self.own_schemas.clear();
            self.open_connections.clear();
        }
        Ok(())
    }

    /// The first of the versions that has this content, or else one that has it but for what is open.
    fn find(&mut self, content: &Content, versions: &[VersionId]) -> Option<VersionId> {
        let mut nearest: Option<(VersionId, Notes)> = None;
        for &id in versions {
            let state = self.versions[id].state.clone();
            let expected = self.content_of(&state.image);
            let notes_if_equal = |open: &OpenTables| {
                let mut notes = self.notes.draft();
                let [expected, content] =
                    masked([&expected, content], self.schedule, open, &mut notes);
                (expected == content).then_some(notes)
            };
            if let Some(notes) = notes_if_equal(&OpenTables::default()) {
                self.notes.add(&notes);
                self.versions.note_audited(id);
                return Some(id);
            }
            if !state.open.is_empty()
                && nearest.as_ref().is_none_or(|(_, notes)| notes.gap.is_some())
            {
                let notes =
                    notes_if_equal(&state.open).filter(|it| nearest.is_none() || it.gap.is_none());
                nearest = notes.map(|notes| (id, notes)).or(nearest);
            }
        }
        let (id, notes) = nearest?;
        self.notes.add(&notes);
        Some(id)
    }

    /// An earlier audit may have taken one version for another with the same content, behind which
    /// power loss can bare other states.
    fn find_behind_twin(
        &mut self,
        content: &Content,
        candidates: &[VersionId],
    ) -> Option<VersionId> {
        self.passed_over.clone().into_iter().find_map(|(taken, other)| {
            let [one, twin] = [taken, other].map(|id| self.versions[id].state.image.clone());
            if !(candidates.contains(&taken) && self.hold_the_same(&one, &twin)) {
                return None;
            }
            let found = self.find(content, &self.versions.survivors(&[other], Promise::Power))?;
            self.heads.iter_mut().filter(|head| **head == taken).for_each(|head| *head = other);
            Some(found)
        })
    }

    /// Lost versions that follow a lost twin of a candidate. Writing the twin's frames again mends
    /// the chain of checksums that led to them.
    fn revivable(&mut self, candidates: &[VersionId]) -> Vec<VersionId> {
        let is_wal = self.schedule.history.settings.journal_mode == JournalMode::Wal;
        if !self.notes.applies(Allowance::LostCommitReturns) || !is_wal {
            return Vec::new();
        }
        let (lost, mut followers) = (self.versions.lost(candidates), Vec::new());
        for &id in &lost {
            let Some(parent) = self.versions.parent(id) else { continue };
            let image = self.versions[parent].state.image.clone();
            let is_twin = |&other: &VersionId| {
                lost.contains(&parent)
                    && other > id
                    && self.hold_the_same(&image, &self.versions[other].state.image.clone())
            };
            if followers.contains(&parent) || candidates.iter().any(is_twin) {
                followers.push(id);
            }
        }
        followers
    }

    /// Power loss may have taken acknowledged commits back, if the settings didn't promise to keep them.
    fn note_loss(&mut self, inspection: &Inspection, found: VersionId) -> Checked {
        let whole = self.versions.survivors(&self.heads, Promise::Acknowledged);
        let Some(&owed) = whole.iter().min().filter(|_| !whole.contains(&found)) else {
            return Ok(());
        };
        let (mode, synchronous) = self.schedule.laxest_before(inspection.at);
        let allowance = match synchronous {
            Synchronous::Off | Synchronous::Normal => Allowance::LostCommits,
            Synchronous::Full | Synchronous::Extra => Allowance::JournalReturns,
        };
        self.notes.coverage.mark(Counter::CommitsLost, true);
        if self.notes.allow(allowance) {
            return Ok(());
        }
        let [owed, found] =
            [owed, found].map(|id| self.content_of(&self.versions[id].state.image.clone()));
        // There is no loss if the commits changed nothing.
        let Some(violation) = difference(Check::Durability, Witness::Loss, &owed, &found) else {
            return Ok(());
        };
        let violation = violation.in_inspection(inspection).with(Detail::Risk(mode, synchronous));
        Err(self.notes.name(allowance, violation).into())
    }

    fn explain(
        &mut self,
        inspection: &Inspection,
        auditor: Auditor,
        content: &Content,
        candidates: &[VersionId],
    ) -> Violation {
        let state = self.versions[candidates[0]].state.clone();
        let expected = self.content_of(&state.image);
        let [expected, content] =
            masked([&expected, content], self.schedule, &state.open, &mut self.notes.draft());
        let is_log = |name: &str| self.schedule.is_log(name);
        let mut violation = first_difference(Witness::Audit(auditor), &expected, &content, is_log)
            .expect("contents that differ");
        if inspection.occasion != Occasion::Live && violation.check != Check::Cdc {
            violation.check = Check::Durability;
        }
        violation
            .details
            .extend((candidates.len() > 1).then(|| Detail::OtherStates(candidates.len() - 1)));
        violation.in_inspection(inspection)
    }
}
