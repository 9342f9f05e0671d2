//! Holds each transaction and each audit to the reference.
//!
//! A target has one writer at a time, so its commits form a sequence, and their order shows in the
//! order of their writes to the log. Replaying them on the reference gives a *version* of the
//! database for each. Every other transaction must match one version, from the newest that was
//! known to be visible when it began to the newest that had begun when it took its snapshot:
//!
//! ```text
//! commits   ──A──┤      ├──B──┤    ├───C───┤        ├─D─┤
//! a reader                       ├────┤                       may see B or C, not A or D
//! ```
//!
//! A commit that failed or was interrupted is in doubt. It branches from its parent, so versions
//! form a tree. The *heads* are the versions that may be the newest, and each is followed until an
//! observation rules it out. After a crash, the database must equal a version at or below the last
//! one whose durability was promised. A kill that leaves survivors takes nothing back: it only
//! puts its own commit in doubt, and may set off a recovery.
//!
//! Some SQL has several right outcomes. So a run that fails is judged again, with a [`search`]
//! through the other orders of rows, [where it needs one](thoroughness). Runs that agree with the reference never pay for that.

mod excuse;
mod inspection;
mod search;
mod temp;
mod thoroughness;
mod versions;

use std::collections::{BTreeMap, BTreeSet};

use super::cdc::Sightings;
use super::compare::content::masked;
use super::notes::Notes;
use super::open::OpenTables;
use super::reference::{Image, Reference};
use super::replay::{Fit, Mismatch, State};
use super::schedule::{Schedule, Transaction, View};
use super::violation::{Checked, Detail, Gap, Problem, Violation};
use crate::allowance::Allowance;
use crate::case::ConnectionId;
use crate::content::Content;
use crate::coverage::Counter;
use crate::history::{Inspection, Kill, Operation};
use crate::promise::Check;
use crate::value::SqlError;
use crate::world::{self, Disk, Moment};
use search::Fits;
use temp::Temps;
use thoroughness::Thoroughness;
use versions::{Promise, VersionId, Versions};

/// Beyond this many heads, the judge gives up.
const MAX_HEADS: usize = 256;

/// Beyond this many, another order of rows gets no head of its own. What it changes is open anyway.
const MAX_HEADS_FOR_ORDERS: usize = 8;

pub(super) fn check(schedule: &Schedule, notes: &mut Notes) -> Option<Violation> {
    if schedule.has_side && !schedule.is_solo && !schedule.has_temps {
        notes.gap.get_or_insert(Gap::SideDatabases);
        return None;
    }
    let (events, mut thoroughness) = (events(schedule), Thoroughness::default());
    loop {
        // The files that the pass before attached.
        world::with(|world| world.disk = Disk::default());
        let mut judge = Judge::new(schedule, notes.draft());
        let failure = judge.run(&events, &thoroughness).err();
        let is_inspection = |place: usize| matches!(events[place].1, Event::Inspection(_));
        if !failure.as_ref().is_some_and(|it| thoroughness.widen(it.0, events.len(), is_inspection))
        {
            notes.add(&judge.notes);
            return failure.map(|(_, violation)| *violation);
        }
    }
}

#[derive(Clone, Copy)]
enum Event<'a> {
    Transaction(&'a Transaction),
    Inspection(&'a Inspection),
    Opened(ConnectionId),
    Closing(ConnectionId),
    Kill(&'a Kill),
}

fn events<'a>(schedule: &'a Schedule) -> Vec<(Moment, Event<'a>)> {
    let transactions = schedule.transactions.iter().map(|it| (it.at, Event::Transaction(it)));
    let inspections = schedule.history.inspections.iter().map(|it| (it.at, Event::Inspection(it)));
    let connections = schedule.history.records.iter().filter_map(|record| match record.operation {
        Operation::Connect if record.rows().is_some() => {
            Some((record.end, Event::Opened(record.conn)))
        }
        Operation::Close => Some((record.start, Event::Closing(record.conn))),
        _ => None,
    });
    let kills = schedule.history.kills.iter().map(|it| (it.at, Event::Kill(it)));
    let mut events: Vec<_> =
        transactions.chain(inspections).chain(kills).chain(connections).collect();
    events.sort_by_key(|(at, _)| *at);
    events
}

struct Judge<'a> {
    schedule: &'a Schedule<'a>,
    sightings: Sightings<'a>,
    /// Whether to look for what SQL leaves open.
    is_thorough: bool,
    reference: Reference,
    versions: Versions,
    heads: Vec<VersionId>,
    /// Commits in doubt since the last inspection. One that isn't visible now may be after a recovery.
    limbo: Vec<VersionId>,
    /// Versions that an audit has found, each with a head that wasn't tried after it.
    passed_over: Vec<(VersionId, VersionId)>,
    open_connections: BTreeSet<ConnectionId>,
    /// The version that each connection's last schema change made. It can't be left with an older schema.
    own_schemas: BTreeMap<ConnectionId, VersionId>,
    temps: Temps,
    /// Why the reference could not read one of its states. Nothing can be judged from there on.
    unreadable: Option<SqlError>,
    notes: Notes,
}

/// How a transaction fits the branch of one head.
struct Placement {
    head: VersionId,
    /// The oldest version that it fits, which asks the least of later readers.
    version: VersionId,
    fits: Fits,
}

impl<'a> Judge<'a> {
    fn new(schedule: &'a Schedule<'a>, notes: Notes) -> Self {
        // An R-tree's nodes are as large as a page lets them be.
        let page_bytes = schedule.has_virtual_table.then_some(schedule.history.settings.page_size);
        let blank = Reference::blank_file(&schedule.history.settings.pragmas).unwrap_or_default();
        let file = schedule.history.start().map_or(&blank, |it| &it.image);
        let mut reference = Reference::new(file, page_bytes, schedule.capabilities.dialect);
        if schedule.capabilities.replication {
            reference.learn_unsafe_functions();
        }
        if schedule.history.settings.application.is_some() {
            reference.connection().repeat_chance();
        }
        Self {
            schedule,
            temps: Temps::new(schedule, &mut reference),
            sightings: Sightings::of(schedule),
            is_thorough: false,
            versions: Versions::new(State {
                image: reference.settle(),
                open: OpenTables::default(),
            }),
            reference,
            heads: vec![Versions::ROOT],
            limbo: Vec::new(),
            passed_over: Vec::new(),
            open_connections: BTreeSet::new(),
            own_schemas: BTreeMap::new(),
            unreadable: None,
            notes,
        }
    }

    /// A violation comes with the place of its event.
    fn run(
        &mut self,
        events: &[(Moment, Event)],
        thoroughness: &Thoroughness,
    ) -> Result<(), (usize, Box<Violation>)> {
        for (place, &(_, event)) in events.iter().enumerate() {
            self.is_thorough = thoroughness.covers(place) || self.is_thorough && !self.is_settled();
            let held = self.event(event);
            if let Some(error) = self.unreadable.take() {
                self.notes.gap = Some(Gap::Unreadable(error));
                break;
            }
            held.map_err(|violation| (place, violation))?;
            if self.heads.len().max(self.temps.most_candidates()) > MAX_HEADS {
                self.notes.gap = Some(Gap::TooManyStates { limit: MAX_HEADS });
                break;
            }
        }
        Ok(())
    }

    /// Whether all of the database's content is known.
    fn is_settled(&self) -> bool {
        matches!(self.heads[..], [head] if self.versions[head].state.open.is_empty())
    }

    fn event(&mut self, event: Event) -> Checked {
        match event {
            Event::Transaction(transaction) => {
                let last = transaction.lines.last().map(|&id| &self.schedule.lines[id]);
                self.notes.speak_of(last.map(|line| line.part));
                self.transaction(transaction)?;
                self.notes.speak_of(None);
                last.map_or(Ok(()), |last| {
                    self.confirm(|violation| violation.in_record(last.record))
                })?;
            }
            Event::Inspection(inspection) => {
                self.inspection(inspection)?;
                self.confirm(|violation| violation.in_inspection(inspection))?;
            }
            Event::Opened(conn) => {
                self.open_connections.insert(conn);
                self.temps.open(conn);
            }
            Event::Closing(conn) => self.closing(conn),
            Event::Kill(kill) => self.kill(kill),
        }
        Ok(())
    }

    /// Once one head is left, uses the allowances that its branch takes.
    fn confirm(&mut self, place: impl Fn(Violation) -> Violation) -> Checked {
        let [head] = self.heads[..] else { return Ok(()) };
        self.versions.confirm(head).into_iter().try_for_each(|allowance| {
            self.notes.allow_or(allowance, || {
                place(match allowance {
                    Allowance::CommitInDoubt => {
                        Violation::new(Check::Durability, Problem::FailedCommitIsThere)
                    }
                    Allowance::LostCommitReturns => {
                        Violation::new(Check::Durability, Problem::LostCommitIsBack)
                    }
                    other => Violation::of_denial(other),
                })
            })
        })
    }

    fn transaction(&mut self, transaction: &Transaction) -> Checked {
        let (mut placements, mut mismatches, mut heads) = (Vec::new(), Vec::new(), Vec::new());
        for head in self.heads.clone() {
            match self.place(transaction, head, &mut mismatches) {
                Some(placement) => placements.push(placement),
                // Its statements are also judged as a transaction that didn't commit.
                None if transaction.view == View::InDoubt => heads.push(head),
                None => {}
            }
        }
        self.temps.end(self.connection_of(transaction), transaction.view);
        // A head that needs nothing skipped is the true one, unless the heads differ by a commit in doubt.
        placements.sort_by_key(|it| !it.fits.is_exact);
        if self.limbo.is_empty() && placements.first().is_some_and(|it| it.fits.is_exact) {
            placements.retain(|it| it.fits.is_exact);
        }
        if let Some(best) = placements.first().filter(|_| transaction.view != View::InDoubt) {
            self.notes.add(&best.fits.outcomes[0].notes);
        }
        let is_certain = placements.len() == 1 && transaction.view != View::InDoubt;
        for placement in placements {
            if let Some(&first) = transaction.lines.first().filter(|_| is_certain) {
                let seen_at = transaction.at.max(self.schedule.lines[first].record.end);
                self.versions.note_seen(placement.version, seen_at);
            }
            self.accept(transaction, placement, &mut heads);
        }
        if heads.is_empty() {
            let count = mismatches.len();
            let furthest = mismatches.into_iter().max_by_key(|mismatch| mismatch.line);
            let violation =
                furthest.expect("a transaction that fits nowhere has a mismatch").violation;
            return Err(if count > 1 {
                violation.with(Detail::Versions(count))
            } else {
                violation
            }
            .into());
        }
        self.heads = heads;
        Ok(())
    }

    /// Adds a mismatch for each version that it tries in vain.
    fn place(
        &mut self,
        transaction: &Transaction,
        head: VersionId,
        mismatches: &mut Vec<Mismatch>,
    ) -> Option<Placement> {
        let window = match transaction.view {
            View::Since(moment) => self.versions.current_since(head, moment),
            _ => vec![head],
        };
        if self.schedule.has_temps {
            return self.place_with_temp(transaction, (head, &window), mismatches);
        }
        let mut placement: Option<Placement> = None;
        for version in window {
            match (self.search(transaction, version), &mut placement) {
                (Err(mismatch), _) => mismatches.push(*mismatch),
                (Ok(fits), None) => placement = Some(Placement { head, version, fits }),
                (Ok(fits), Some(older)) if fits.is_exact => older.fits = fits,
                (Ok(_), Some(_)) => {}
            }
            if placement.as_ref().is_some_and(|it| it.fits.is_exact) {
                break;
            }
        }
        placement
    }

    /// Adds the heads that follow from a placement.
    fn accept(
        &mut self,
        transaction: &Transaction,
        placement: Placement,
        heads: &mut Vec<VersionId>,
    ) {
        let (Placement { head, fits, .. }, lines) = (placement, &self.schedule.lines);
        let Some(last) = transaction.lines.last().map(|&id| &lines[id]) else {
            return heads.push(head);
        };
        if !transaction.view.may_commit() || !fits.outcomes[0].committed {
            self.versions.set_side(head, |_| fits.outcomes[0].state.image.side.clone());
            self.versions.leave_open(head, &fits.outcomes[0].open_on_side);
        }
        if transaction.view != View::Writer || fits.outcomes.iter().any(|fit| !fit.committed) {
            heads.push(head);
        }
        let base = self.versions[head].state.clone();
        let commits =
            fits.outcomes.into_iter().filter(|fit| fit.committed && transaction.view.may_commit());
        for (index, Fit { state, .. }) in commits.enumerate() {
            if index > 0 && heads.len() >= MAX_HEADS_FOR_ORDERS {
                break;
            }
            if transaction.view == View::Writer {
                let is_durable =
                    last.session.journal_mode.promises_durability(last.session.synchronous);
                let changes_schema = !state.image.has_schema_of(&base.image);
                if heads.is_empty() {
                    self.own_schemas.extend(
                        changes_schema.then(|| (last.record.conn, self.versions.next_id())),
                    );
                    self.notes.coverage.mark(Counter::Commits, true);
                    self.notes.coverage.mark(Counter::DdlCommitted, changes_schema);
                }
                let promise = if is_durable { Promise::Power } else { Promise::Acknowledged };
                let needs = (index > 0).then_some(Allowance::RowOrder);
                heads.push(self.versions.add(head, state, (last.record.end, promise), needs));
            } else if state.open != base.open || !self.hold_the_same(&state.image, &base.image) {
                let needs = Some(Allowance::CommitInDoubt);
                let child = self.versions.add(head, state, (last.record.end, Promise::None), needs);
                self.notes.coverage.mark(Counter::CommitsInDoubt, true);
                self.limbo.push(child);
                heads.push(child);
            }
        }
    }

    fn content_of(&mut self, image: &Image) -> Content {
        self.reference.load(image);
        self.reference.content().map_err(|error| self.unreadable = Some(error)).unwrap_or_default()
    }

    /// Whether no audit could tell two of the reference's states apart.
    fn hold_the_same(&mut self, one: &Image, other: &Image) -> bool {
        self.hold_the_same_beside(one, other, &OpenTables::default())
    }

    fn hold_the_same_beside(&mut self, one: &Image, other: &Image, open: &OpenTables) -> bool {
        one.has_bytes_of(other) || {
            let (one, other) = (self.content_of(one), self.content_of(other));
            let [one, other] = masked([&one, &other], self.schedule, open, &mut self.notes.draft());
            one == other
        }
    }
}
