//! What the checks note besides violations: the allowances that they use, and what they have covered.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::violation::{Checked, Gap, Violation};
use crate::allowance::{Allowance, Permits, Policy};
use crate::case::Settings;
use crate::coverage::Coverage;
use crate::target::Capabilities;

/// The only way to let something go is [`Self::allow`], so that each use is granted and counted.
#[derive(Clone)]
pub(super) struct Notes {
    run: Rc<RunPermits>,
    part: Option<usize>,
    uses: [u32; Allowance::ALL.len()],
    /// How many of the workload's statements had their outcome compared.
    pub statements: u64,
    pub coverage: Coverage,
    /// The first thing that wasn't judged.
    pub gap: Option<Gap>,
}

struct RunPermits {
    whole: Permits,
    parts: Vec<Permits>,
}

impl Notes {
    pub fn new(policy: &Policy, target: &Capabilities, settings: &Settings) -> Self {
        let of = |target| policy.permits(target, settings);
        let parts = target.of_parts().iter().map(of).collect();
        Self::blank(Rc::new(RunPermits { whole: of(target), parts }), None)
    }

    fn blank(run: Rc<RunPermits>, part: Option<usize>) -> Self {
        let uses = [0; Allowance::ALL.len()];
        Self { run, part, uses, statements: 0, coverage: Coverage::default(), gap: None }
    }

    /// Empty notes for an attempt that may be given up. Those of one that stands are [added](Self::add).
    pub fn draft(&self) -> Self {
        Self::blank(self.run.clone(), self.part)
    }

    /// From now on, grants only what is for this part of the target, or for any part. So where the
    /// engine runs beside SQLite, a bug of SQLite's excuses no statement of the engine's.
    pub fn speak_of(&mut self, part: Option<usize>) -> &mut Self {
        self.part = part;
        self
    }

    fn permits(&self) -> &Permits {
        self.part.map_or(&self.run.whole, |part| &self.run.parts[part])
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
        self.permits().applies(allowance)
    }

    pub fn grants(&self, allowance: Allowance) -> bool {
        self.permits().grants(allowance)
    }

    /// Uses an allowance, if the run was granted it.
    pub fn allow(&mut self, allowance: Allowance) -> bool {
        let is_granted = self.grants(allowance);
        self.uses[allowance as usize] += u32::from(is_granted);
        is_granted
    }

    /// Uses an allowance, or else gives the violation that it would have let go.
    pub fn allow_or(
        &mut self,
        allowance: Allowance,
        violation: impl FnOnce() -> Violation,
    ) -> Checked {
        if self.allow(allowance) { Ok(()) } else { Err(self.name(allowance, violation()).into()) }
    }

    /// Marks a violation as one that the allowance would have let go, if that is for this target.
    pub fn name(&self, allowance: Allowance, violation: Violation) -> Violation {
        Violation {
            named: violation.named.or(self.applies(allowance).then_some(allowance)),
            ..violation
        }
    }

    pub fn allowed(&self) -> BTreeMap<Allowance, u64> {
        let counts = Allowance::ALL.iter().copied().zip(self.uses.map(u64::from));
        counts.filter(|(_, count)| *count > 0).collect()
    }
}
