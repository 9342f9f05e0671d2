//! What the checks note besides findings: the allowances that they use, and what they have covered.

use std::collections::BTreeMap;

use super::finding::{Finding, Gap, Held};
use crate::allowance::{Allowance, Permits};
use crate::coverage::Coverage;

/// The only way to let something go is [`Self::allow`], so that each use is granted and counted.
#[derive(Clone)]
pub(super) struct Notes {
    permits: Permits,
    uses: [u32; Allowance::ALL.len()],
    /// How many of the workload's statements had their outcome compared.
    pub statements: u64,
    pub coverage: Coverage,
    /// The first thing that wasn't judged.
    pub gap: Option<Gap>,
}

impl Notes {
    pub fn new(permits: Permits) -> Self {
        let uses = [0; Allowance::ALL.len()];
        Self { permits, uses, statements: 0, coverage: Coverage::default(), gap: None }
    }

    /// Empty notes for an attempt that may be given up. Those of one that stands are [added](Self::add).
    pub fn draft(&self) -> Self {
        Self::new(self.permits)
    }

    pub fn add(&mut self, draft: &Self) {
        self.uses.iter_mut().zip(draft.uses).for_each(|(sum, count)| *sum += count);
        self.statements += draft.statements;
        self.coverage += &draft.coverage;
        if self.gap.is_none() {
            self.gap.clone_from(&draft.gap);
        }
    }

    /// Whether the target is among those that the allowance is for, granted or not.
    pub fn applies(&self, allowance: Allowance) -> bool {
        self.permits.applies(allowance)
    }

    pub fn grants(&self, allowance: Allowance) -> bool {
        self.permits.grants(allowance)
    }

    /// Uses an allowance, if the run was granted it.
    pub fn allow(&mut self, allowance: Allowance) -> bool {
        let is_granted = self.grants(allowance);
        self.uses[allowance as usize] += u32::from(is_granted);
        is_granted
    }

    /// Uses an allowance, or else gives the finding that it would have let go.
    pub fn allow_or(&mut self, allowance: Allowance, finding: impl FnOnce() -> Finding) -> Held {
        if self.allow(allowance) { Ok(()) } else { Err(self.name(allowance, finding()).into()) }
    }

    /// Marks a finding as one that the allowance would have let go, if that is for this target.
    pub fn name(&self, allowance: Allowance, finding: Finding) -> Finding {
        Finding { named: finding.named.or(self.applies(allowance).then_some(allowance)), ..finding }
    }

    pub fn allowed(&self) -> BTreeMap<Allowance, u64> {
        let counts = Allowance::ALL.iter().copied().zip(self.uses.map(u64::from));
        counts.filter(|(_, count)| *count > 0).collect()
    }
}
