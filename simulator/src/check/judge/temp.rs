//! Follows the TEMP database of each of an application's connections.
//!
//! It is no part of a version, as no other connection sees it and no commit is needed to change it.
//! A reader may fill it from any version that it could have seen, and show only later which that
//! was. So a connection has several candidates, of which each transaction keeps those that it fits.

use std::collections::BTreeMap;

use super::versions::VersionId;
use super::{Judge, Placement};
use crate::case::ConnectionId;
use crate::check::reference::{Reference, Side};
use crate::check::replay::Mismatch;
use crate::check::schedule::{Schedule, Transaction, View};

#[derive(Default)]
pub(super) struct Temps {
    /// What a new connection has.
    first: Side,
    candidates: BTreeMap<ConnectionId, Vec<Side>>,
    /// The one that is being tried.
    pub current: Option<Side>,
    /// Those that the transaction at hand may leave.
    left: Vec<Side>,
}

impl Temps {
    pub fn new(schedule: &Schedule, reference: &mut Reference) -> Self {
        for sql in schedule.history.start().iter().flat_map(|it| &it.temporaries) {
            reference.note_side();
            // If it fails, so does each connection's opening.
            let _ = reference.ask(sql, &[]);
        }
        Self { first: reference.settle().side, ..Self::default() }
    }

    pub fn open(&mut self, conn: ConnectionId) {
        self.candidates.insert(conn, vec![self.first.clone()]);
    }

    /// A commit in doubt is also judged as one that failed, and that is what its connection has.
    pub fn end(&mut self, conn: Option<ConnectionId>, view: View) {
        let left = std::mem::take(&mut self.left);
        self.candidates.extend(
            conn.filter(|_| view != View::InDoubt && !left.is_empty()).map(|it| (it, left)),
        );
    }

    pub fn most_candidates(&self) -> usize {
        self.candidates.values().map(Vec::len).max().unwrap_or(0)
    }
}

impl Judge<'_> {
    pub(super) fn connection_of(&self, transaction: &Transaction) -> Option<ConnectionId> {
        transaction.lines.first().map(|&id| self.schedule.lines[id].record.conn)
    }

    /// Tries every version of the window with every candidate, as each pair may leave another.
    pub(super) fn place_with_temp(
        &mut self,
        transaction: &Transaction,
        (head, window): (VersionId, &[VersionId]),
        mismatches: &mut Vec<Mismatch>,
    ) -> Option<Placement> {
        let known = self.connection_of(transaction).and_then(|it| self.temps.candidates.get(&it));
        let candidates = known.cloned().unwrap_or_else(|| vec![self.temps.first.clone()]);
        let mut placement: Option<Placement> = None;
        for (&version, side) in
            window.iter().flat_map(|it| candidates.iter().map(move |side| (it, side)))
        {
            self.temps.current = Some(side.clone());
            let fits = match self.search(transaction, version) {
                Ok(fits) => fits,
                Err(mismatch) => {
                    mismatches.push(*mismatch);
                    continue;
                }
            };
            for side in fits.outcomes.iter().map(|it| &it.state.image.side) {
                if !self.temps.left.iter().any(|it| it.has_bytes_of(side)) {
                    self.temps.left.push(side.clone());
                }
            }
            match &mut placement {
                None => placement = Some(Placement { head, version, fits }),
                Some(first) if transaction.view.may_commit() => {
                    for fit in fits.outcomes {
                        let mut known = first.fits.outcomes.iter();
                        if !known.any(|it| self.hold_the_same(&it.state.image, &fit.state.image)) {
                            first.fits.outcomes.push(fit);
                        }
                    }
                }
                Some(first) if fits.is_exact && !first.fits.is_exact => first.fits = fits,
                Some(_) => {}
            }
        }
        placement
    }
}
