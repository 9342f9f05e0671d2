//! Switches the replication log and its formats, purges it, and brings the replica up to date.

use super::generator::Generator;
use super::guess::Traffic;
use crate::case::{Action, Call, Fault, FaultKind, FileRole};
use crate::feature::Feature;
use crate::sql::{FORMAT_PRAGMA, LOG_PRAGMA, PURGE_PRAGMA};

const FORMATS: [&str; 3] = ["statement", "mixed", "row"];

impl Generator<'_> {
    /// Switches the log on, and makes the replica.
    pub(super) fn start_replication(&mut self) {
        self.change(true, |_| format!("PRAGMA {LOG_PRAGMA} = on"));
        self.replicate();
    }

    pub(super) fn tend_replication(&mut self) {
        let switches_off = self.choices.percent(15);
        match self.choices.weighted(&[
            (60, 0),
            (20, 1),
            (8, 2),
            (6, 3),
            (3, 4),
            (usize::from(switches_off) * 6, 5),
        ]) {
            0 => self.replicate(),
            1 => {
                let format = self.choices.one_of(&FORMATS);
                self.say(format!("PRAGMA {FORMAT_PRAGMA} = {format}"), Traffic::None);
            }
            2 => self.purge_log(),
            // A fault, a rollback or a crash may have taken the log away.
            3 => self.start_replication(),
            4 => self.read(|_| format!("PRAGMA {LOG_PRAGMA}")),
            _ => {
                self.change(true, |_| format!("PRAGMA {LOG_PRAGMA} = off"));
                self.change(false, |it| it.write());
                self.start_replication();
            }
        }
    }

    fn purge_log(&mut self) {
        let bound = if self.choices.percent(20) {
            "'all'".to_owned()
        } else {
            self.choices.magnitude(32).to_string()
        };
        if self.choices.percent(70) {
            self.replicate();
        }
        self.change(false, |_| format!("PRAGMA {PURGE_PRAGMA} = {bound}"));
    }

    /// The source may have to sync, so it gets a commit's faults. The replica's are drawn apart.
    fn replicate(&mut self) {
        self.emit(Action::Replicate, Traffic::Commits);
        let index = self.steps.iter().rposition(|it| it.action == Action::Replicate);
        let index = index.expect("the step that was just made");
        // A second fault hits the recovery from the first.
        for _ in 0..self.choices.weighted(&[(4, 0), (4, 1), (2, 2)]) {
            let fault = self.replica_fault();
            self.steps[index].faults.extend(fault);
        }
    }

    fn replica_fault(&mut self) -> Option<Fault> {
        let feature =
            |kind: &FaultKind| if kind.is_crash() { Feature::Crash } else { Feature::IoFault };
        let calls = [Call::Read, Call::Write, Call::Sync, Call::Truncate];
        let kinds = self.profile.fault_kinds.iter().copied();
        let kinds = kinds.filter(|kind| calls.into_iter().any(|call| kind.can_hit(call)));
        let kinds = kinds.filter(|kind| self.profile.allows(feature(kind)));
        // There are many kinds of error, and few of crash.
        let (crashes, errors): (Vec<_>, Vec<_>) = kinds.partition(|kind| kind.is_crash());
        let kinds = if errors.is_empty() || self.choices.percent(60) { crashes } else { errors };
        let kind = self.choices.any_of(kinds)?;
        let call = self.choices.any_of(calls.into_iter().filter(|&call| kind.can_hit(call)));
        // A shipment holds several commits.
        let at = self.choices.magnitude(if call == Some(Call::Truncate) { 2 } else { 12 }) as u32;
        let has_dice =
            kind == FaultKind::ShortWrite || kind.is_crash() && kind != FaultKind::ProcessKill;
        Some(Fault {
            call: call.filter(|_| kind.is_crash()),
            file: Some(FileRole::Replica),
            seed: if has_dice { self.choices.small_seed() } else { 0 },
            ..Fault::new(kind, at)
        })
    }
}
