//! The tree of states that the database has had, or may have had.

use std::collections::BTreeSet;

use crate::allowance::Allowance;
use crate::check::open::OpenTables;
use crate::check::reference::Side;
use crate::check::replay::State;
use crate::world::Moment;

/// An index into the tree. A parent's is lower than its children's.
pub(super) type VersionId = usize;

/// For a time that nobody knows.
pub(super) const NEVER: Moment = Moment(u64::MAX);

pub(super) struct Version {
    parent: Option<VersionId>,
    pub state: State,
    /// From then on, no new snapshot on this branch is older.
    visible_by: Moment,
    promise: Promise,
    /// The allowance that it takes to get here from the parent, until the run has shown that it did.
    needs: Option<Allowance>,
    /// It has been on the one branch that fits the run.
    is_confirmed: bool,
}

/// What a version is sure to outlast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Promise {
    /// Nothing: its commit is in doubt.
    None,
    /// The process: someone has seen it.
    Process,
    /// The process too, and the application takes it for safe.
    Acknowledged,
    /// The power: it was acknowledged after a promised sync.
    Power,
}

pub(super) struct Versions(Vec<Version>);

impl std::ops::Index<VersionId> for Versions {
    type Output = Version;

    fn index(&self, id: VersionId) -> &Version {
        &self.0[id]
    }
}

impl Versions {
    pub const ROOT: VersionId = 0;

    pub fn new(state: State) -> Self {
        let (visible_by, promise) = (Moment::default(), Promise::Power);
        Self(vec![Version {
            parent: None,
            state,
            visible_by,
            promise,
            needs: None,
            is_confirmed: true,
        }])
    }

    pub fn add(
        &mut self,
        parent: VersionId,
        state: State,
        (visible_by, promise): (Moment, Promise),
        needs: Option<Allowance>,
    ) -> VersionId {
        let parent = Some(parent);
        self.0.push(Version { parent, state, visible_by, promise, needs, is_confirmed: false });
        self.0.len() - 1
    }

    /// Only this head's branch fits the run. Gives the allowances that this takes, each once.
    pub fn confirm(&mut self, head: VersionId) -> Vec<Allowance> {
        let new = Vec::from_iter(self.ancestry(head).take_while(|&id| !self[id].is_confirmed));
        let confirm = |id: VersionId| {
            self.0[id].is_confirmed = true;
            self.0[id].needs.take()
        };
        new.into_iter().filter_map(confirm).collect()
    }

    /// An audit has found all of its content, so nothing in it is open any more.
    pub fn note_audited(&mut self, id: VersionId) {
        self.0[id].state.open = Default::default();
    }

    /// A connection's own databases change with no commit of the main one.
    pub fn set_side(&mut self, id: VersionId, change: impl FnOnce(&Side) -> Side) {
        let side = &mut self.0[id].state.image.side;
        *side = change(side);
    }

    pub fn leave_open(&mut self, id: VersionId, tables: &OpenTables) {
        self.0[id].state.open.merge(tables);
    }

    pub fn next_id(&self) -> VersionId {
        self.0.len()
    }

    pub fn parent(&self, id: VersionId) -> Option<VersionId> {
        self[id].parent
    }

    /// Someone saw this version by `at`. That owes it to later readers and past a kill, but not past power loss.
    pub fn note_seen(&mut self, id: VersionId, at: Moment) {
        let version = &mut self.0[id];
        version.visible_by = version.visible_by.min(at);
        version.promise = version.promise.max(Promise::Process);
    }

    /// A failed commit that a recovery may bring back.
    pub fn note_revived(&mut self, id: VersionId, visible_by: Moment) {
        self.0[id].visible_by = visible_by;
    }

    /// Unless someone has seen it, a snapshot from before `at` may lack it.
    pub fn note_hidden_until(&mut self, id: VersionId, at: Moment) {
        let version = &mut self.0[id];
        if version.promise == Promise::None {
            version.visible_by = version.visible_by.max(at);
        }
    }

    /// A commit that power loss has taken, and that a recovery may bring back.
    pub fn note_returned(&mut self, id: VersionId) {
        self.note_revived(id, NEVER);
        (self.0[id].needs, self.0[id].is_confirmed) = (Some(Allowance::LostCommitReturns), false);
    }

    fn ancestry(&self, head: VersionId) -> impl Iterator<Item = VersionId> {
        std::iter::successors(Some(head), |&id| self[id].parent)
    }

    /// The versions on `head`'s branch that were current at some time since `moment`, oldest first.
    pub fn current_since(&self, head: VersionId, moment: Moment) -> Vec<VersionId> {
        let newer = self.ancestry(head).take_while(|&id| self[id].visible_by >= moment).count();
        let mut window: Vec<_> = self.ancestry(head).take(newer + 1).collect();
        window.reverse();
        window
    }

    /// The versions that none of `living` is or descends from, oldest first.
    pub fn lost(&self, living: &[VersionId]) -> Vec<VersionId> {
        let kept: BTreeSet<_> = living.iter().flat_map(|&id| self.ancestry(id)).collect();
        (0..self.0.len()).filter(|id| !kept.contains(id)).collect()
    }

    /// The versions that may be found after a failure that `promise` outlasts: the heads, then the newest first.
    pub fn survivors(&self, heads: &[VersionId], promise: Promise) -> Vec<VersionId> {
        let mut allowed = vec![false; self.0.len()];
        for floor in heads
            .iter()
            .filter_map(|&head| self.ancestry(head).find(|&id| self[id].promise >= promise))
        {
            allowed[floor] = true;
        }
        for id in 0..allowed.len() {
            allowed[id] |= self[id].parent.is_some_and(|parent| allowed[parent]);
        }
        let others = (0..allowed.len()).rev().filter(|id| allowed[*id] && !heads.contains(id));
        heads.iter().copied().chain(others).collect()
    }
}
