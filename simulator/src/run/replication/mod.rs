//! Keeps a replica on a machine of its own, and writes down what it and its source hold.
//!
//! ```text
//! the source's world                          the replica's world
//!   a connection ships entries ──── pipe ────→ applies them, one by one
//!   its files, copied before each write        its content, read after each
//! ```
//!
//! Asking a live connection what the source holds would miss the states that a rival replaces at
//! once, and would disturb the race. So the world copies the files whenever an operation is about to
//! write to the WAL: the commit before it is then whole, and nothing has come after. The target
//! opens each copy in a world apart, and tells its position and content.
//!
//! A replica that matches no state of the source, or refuses an entry, is given a snapshot made from
//! the copy at that entry's position, so that the next transaction is again compared by itself.
//! Whether the difference was allowed is for the check to say.

mod machine;
mod visit;

use std::collections::VecDeque;
use std::rc::Rc;

use super::isolated::on_copy;
use super::last_reading::LastReading;
use super::pipe::Parcel;
use super::stage::Stage;
use crate::case::Settings;
use crate::history::{Breakdown, BreakdownCause};
use crate::replication::{Delivery, Look, Replication, Sight, State};
use crate::target::LogEntry;
use crate::world::{self, Files, World};
use machine::Machine;

/// How many copies are kept to make snapshots from. Past that, the replica waits for the next shipment.
const KEPT_COPIES: usize = 32;

pub(super) struct Follower {
    stage: Rc<Stage>,
    machine: Machine,
    seen: Replication,
    /// The newest copies of the source's files, each with the number of its position.
    copies: VecDeque<(u64, Files)>,
    last_sight: LastReading<Sight>,
}

impl Follower {
    pub fn new(stage: Rc<Stage>, settings: &Settings) -> Self {
        world::with(|world| world.copies = Some(Vec::new()));
        let machine = Machine::new(stage.target.clone(), settings);
        let (seen, copies, last_sight) = Default::default();
        Self { stage, machine, seen, copies, last_sight }
    }

    /// Reads the copies that have been made, and gives the replica what has been shipped.
    pub fn keep_up(&mut self) {
        self.guard(None, |follower| follower.read_copies(None, false));
        if let Some(parcel) = self.stage.pipe.take_parcel() {
            self.guard(parcel.step, |follower| follower.deliver(parcel));
        }
    }

    /// Looks at what a crash has left of the source.
    pub fn after_crash(&mut self, step: Option<usize>) {
        self.keep_up();
        world::with(World::copy_files);
        self.guard(step, |follower| follower.read_copies(step, true));
    }

    pub fn finish(mut self) -> Replication {
        self.keep_up();
        if !self.seen.deliveries.is_empty() {
            self.guard(None, |follower| {
                follower.seen.audit = Some((world::with(World::stamp), follower.machine.audit()?));
                follower.let_others_visit()
            });
        }
        let (shipments, warnings) =
            (self.stage.pipe.shipments.take(), self.stage.pipe.warnings.take());
        let crashes = self.machine.crashes;
        world::with(|world| {
            world.trace(&(&shipments, &warnings));
            self.machine.report_to(world);
        });
        Replication { shipments, warnings, crashes, ..self.seen }
    }

    /// Does nothing unless the replica has ended up equal to its source.
    fn let_others_visit(&self) -> Result<(), BreakdownCause> {
        let last = self.seen.deliveries.last().and_then(|it| it.sight.as_ref().ok()?.as_ref());
        let (Some(state), Some((_, source))) = (last, self.copies.front()) else { return Ok(()) };
        if self.source_states().next() == Some(state) {
            let (target, replica) = (&self.stage.target, &self.machine.files());
            for trial in (visit::Pair { target, source, replica, state }).try_all()? {
                self.stage.note_trial(None, trial);
            }
        }
        Ok(())
    }

    /// A panic or a hang in another world ends the run, as one in its own does.
    fn guard(
        &mut self,
        step: Option<usize>,
        body: impl FnOnce(&mut Self) -> Result<(), BreakdownCause>,
    ) {
        if !self.stage.is_broken()
            && let Err(cause) = body(self)
        {
            self.stage.break_down(Breakdown { step, conn: None, cause });
        }
    }

    fn read_copies(
        &mut self,
        step: Option<usize>,
        follows_crash: bool,
    ) -> Result<(), BreakdownCause> {
        for (at, files) in world::with(|world| world.copies.replace(Vec::new())).unwrap_or_default()
        {
            let sight = self.last_sight.of(&files, || {
                let mut sight = on_copy(&self.stage.target, &files, |_, it| State::read(it))?;
                if let (Ok(Some(state)), Some(last)) = (&mut sight, self.source_states().next()) {
                    state.share_rows(last);
                }
                Ok(sight)
            })?;
            let look = Look { at, step, follows_crash, sight };
            if let Some(state) = look.state() {
                world::with(|world| world.trace(&state.position));
                self.copies.truncate(KEPT_COPIES - 1);
                self.copies.push_front((state.position.number, files));
            }
            self.seen.looks.push(look);
        }
        Ok(())
    }

    fn deliver(&mut self, parcel: Parcel) -> Result<(), BreakdownCause> {
        self.machine.begin(&parcel);
        for entry in parcel.entries {
            let (number, is_snapshot) = (entry.number, entry.is_snapshot);
            let mut is_in_step = self.give(parcel.step, entry)?;
            if !is_in_step
                && !is_snapshot
                && let Some(snapshot) = self.snapshot_at(number)?
            {
                is_in_step = self.give(parcel.step, snapshot)?;
            }
            self.stage.pipe.replica_at.set(is_in_step.then_some(number));
            if !is_in_step {
                break;
            }
        }
        self.machine.close()
    }

    /// Offers the entry until no fault gets in the way. Returns whether the replica is then in a state that the source had.
    fn give(&mut self, step: Option<usize>, entry: LogEntry) -> Result<bool, BreakdownCause> {
        let entry = Rc::new(entry);
        let mut was_interrupted = false;
        loop {
            let Some(mut sight) =
                self.machine.attempt((!was_interrupted).then(|| entry.clone()))?
            else {
                was_interrupted = true;
                continue;
            };
            let mut is_in_step = false;
            if let Ok(Some(state)) = &mut sight {
                if let Some(source) = self.source_states().find(|it| it.position == state.position)
                {
                    state.share_rows(source);
                }
                is_in_step = self.source_states().any(|it| it == state);
            }
            let at = world::with(World::stamp);
            self.seen.deliveries.push(Delivery {
                step,
                at,
                entry: entry.clone(),
                was_interrupted,
                sight,
            });
            if !std::mem::take(&mut was_interrupted) {
                return Ok(is_in_step);
            }
        }
    }

    /// The newest first.
    fn source_states(&self) -> impl Iterator<Item = &State> {
        self.seen.looks.iter().rev().filter_map(Look::state)
    }

    fn snapshot_at(&self, number: u64) -> Result<Option<LogEntry>, BreakdownCause> {
        let Some((_, files)) = self.copies.iter().find(|(it, _)| *it == number) else {
            return Ok(None);
        };
        Ok(on_copy(&self.stage.target, files, |database, _| database.source()?.snapshot())?.ok())
    }
}
