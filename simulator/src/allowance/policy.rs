//! Which allowances a run may use.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Allowance, Ground};
use crate::case::Settings;
use crate::target::Capabilities;

/// What a user has said of allowances: for each that they named, whether it may be used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Policy(pub BTreeMap<Allowance, bool>);

/// The allowances of one run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Permits {
    applies: [bool; Allowance::ALL.len()],
    is_granted: [bool; Allowance::ALL.len()],
}

impl Policy {
    /// A user's own program is owed its commits, and puts up with no bug that harms data.
    pub fn grants_program(&self, allowance: Allowance) -> bool {
        let is_open = matches!(allowance.terms().ground, Ground::Sqlite(_) | Ground::Manual(_));
        self.0.get(&allowance).copied().unwrap_or(is_open && allowance != Allowance::LostCommits)
    }

    /// A target that is made of several gets what any of them does.
    pub fn permits(&self, target: &Capabilities, settings: &Settings) -> Permits {
        let by_default = |allowance: Allowance| match allowance.terms().ground {
            _ if allowance == Allowance::LostCommits => {
                !settings.application.as_ref().is_some_and(|it| it.owes_commits())
            }
            Ground::Sqlite(_) | Ground::Manual(_) | Ground::Bug(_) => true,
            Ground::Loss { .. } => settings.allow_known_bugs,
            Ground::OnRequest(_) | Ground::Mended { .. } => false,
        };
        let applies = std::array::from_fn(|at| {
            target.of_parts().iter().any(|part| Allowance::ALL[at].terms().targets.include(part))
        });
        let is_granted = std::array::from_fn(|at| {
            let allowance = Allowance::ALL[at];
            applies[at] && self.0.get(&allowance).copied().unwrap_or_else(|| by_default(allowance))
        });
        Permits { applies, is_granted }
    }
}

impl Permits {
    /// Whether the target is among those that the allowance is for, granted or not.
    pub fn applies(&self, allowance: Allowance) -> bool {
        self.applies[allowance as usize]
    }

    pub fn grants(&self, allowance: Allowance) -> bool {
        self.is_granted[allowance as usize]
    }
}
