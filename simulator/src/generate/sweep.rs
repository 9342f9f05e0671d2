//! Every fault at every I/O call of one case, as a numbered list of cases.
//!
//! Case 0 is the case as it stands. Each of the others has one more fault, aimed at a call that the
//! case was seen to make. If `foreign_keys` is tried both ways, the list holds all that twice.

use serde::{Deserialize, Serialize};

use crate::case::{Action, Call, Case, Fault, FaultKind, Settings, Step};

/// Each has a seed of its own, for which sectors survive.
const CRASHES: [FaultKind; 7] = {
    use FaultKind::{PowerLoss, ProcessKill, TornWrite};
    [ProcessKill, PowerLoss, PowerLoss, PowerLoss, PowerLoss, TornWrite, TornWrite]
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sweep {
    pub settings: Settings,
    /// The last closes the database.
    pub steps: Vec<Step>,
    /// One for each way of `foreign_keys`.
    pub surveys: Vec<Survey>,
}

/// What a run of the case showed that there is to hit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Survey {
    pub foreign_keys: bool,
    pub sites: Vec<Site>,
    pub survives_lossy_sync: bool,
    /// The steps that fail even without faults.
    pub errors: Vec<StepError>,
    /// Whether a transaction was still open at the close.
    pub is_left_open: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StepError {
    pub step: usize,
    pub message: String,
    pub compiles: bool,
}

/// One step's calls of one kind. Those that don't reach the disk get only a kill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Site {
    pub step: usize,
    pub call: Call,
    pub count: u32,
}

enum Mishap {
    None,
    During(usize, Fault),
    /// A crash in place of the close.
    Afterwards(FaultKind),
}

impl Sweep {
    pub fn length(&self) -> u64 {
        self.mishaps().count() as u64
    }

    pub fn io_calls(&self) -> u64 {
        self.surveys.iter().flat_map(|it| &it.sites).map(|site| u64::from(site.count)).sum()
    }

    pub(super) fn case(&self, number: u64) -> Case {
        let (mut steps, seed) = (self.steps.clone(), number as u32);
        let crash = |kind| match kind {
            FaultKind::ProcessKill => Step::new(0, Action::ProcessKill),
            _ => Step::new(0, Action::PowerLoss { seed, torn: kind == FaultKind::TornWrite }),
        };
        let usual = (self.settings.foreign_keys, Mishap::None);
        let (foreign_keys, mishap) = self.mishaps().nth(number as usize).unwrap_or(usual);
        match mishap {
            Mishap::None => {}
            Mishap::During(step, fault) => {
                steps[step].faults.push(Fault { seed, ..fault });
                // What such a sync dropped stays readable until the power goes.
                steps.extend((fault.kind == FaultKind::LossySync).then(|| crash(fault.kind)));
            }
            Mishap::Afterwards(kind) => {
                steps.pop();
                steps.push(crash(kind));
            }
        }
        Case::new(Settings { foreign_keys, ..self.settings.clone() }, steps)
    }

    /// Each with its way of `foreign_keys`. The cases as they stand come first.
    fn mishaps(&self) -> impl Iterator<Item = (bool, Mishap)> {
        let undisturbed = self.surveys.iter().map(|survey| (survey.foreign_keys, Mishap::None));
        let faults =
            self.surveys.iter().flat_map(|it| it.faults().map(|fault| (it.foreign_keys, fault)));
        undisturbed.chain(faults)
    }
}

impl Survey {
    /// Kills come first, as theirs are the plainest cases to report.
    fn faults(&self) -> impl Iterator<Item = Mishap> {
        let Self { sites, survives_lossy_sync, .. } = self;
        let is_of_disk = |site: &&Site| Call::OF_DISK.contains(&site.call);
        let crashes = CRASHES.into_iter().flat_map(move |kind| {
            let sites =
                sites.iter().filter(move |it| kind == FaultKind::ProcessKill || is_of_disk(it));
            sites.map(move |it| (it, (kind, false)))
        });
        let errors = sites.iter().filter(is_of_disk).flat_map(|site| {
            FaultKind::errors_at(site.call, *survives_lossy_sync).map(move |error| (site, error))
        });
        let during = crashes.chain(errors).flat_map(|(site, (kind, until_healed))| {
            let fault = Fault { call: Some(site.call), until_healed, ..Fault::new(kind, 1) };
            (1..=site.count).map(move |at| Mishap::During(site.step, Fault { at, ..fault }))
        });
        let afterwards = CRASHES.into_iter().filter(|_| !sites.is_empty()).map(Mishap::Afterwards);
        during.chain(afterwards)
    }
}
