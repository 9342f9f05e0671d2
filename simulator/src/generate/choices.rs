//! The one source of all the generator's decisions: a seed, or a fuzzer's bytes.
//!
//! A fuzzer's bytes are cut into records, one for each *turn*: the profile, a statement of the
//! set-up, or one step of a connection.
//!
//! ```text
//! 07 9c 31 5a | f3 00 41 1b 00 00 78 | fe 22 | …
//!               ^ seed ^^^^ ^ nudges
//! ```
//!
//! A record's first bytes seed the turn's own random stream, and each further byte is added to one
//! choice of that stream. So any record, however short, gives as likely a statement as a seed
//! does; a changed nudge changes one choice; and no turn's length shifts the choices of the next.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

/// A byte from this one up begins a record.
const RECORD_START: u8 = 0xf0;
const SEED_BYTES: usize = 4;

/// A stream of choices.
pub(super) struct Choices {
    random: ChaCha8Rng,
    script: Option<FuzzerBytes>,
}

/// What is left of a fuzzer's bytes.
struct FuzzerBytes {
    nudges: std::vec::IntoIter<u8>,
    records: std::vec::IntoIter<Vec<u8>>,
}

impl Choices {
    pub fn from_seed(seed: u64) -> Self {
        Self { random: ChaCha8Rng::seed_from_u64(seed), script: None }
    }

    /// Choices that follow a fuzzer's bytes, with the first turn begun.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let records = bytes.chunk_by(|_, &next| next < RECORD_START).map(<[u8]>::to_vec);
        let script = FuzzerBytes {
            nudges: Default::default(),
            records: Vec::from_iter(records).into_iter(),
        };
        let mut choices = Self { script: Some(script), ..Self::from_seed(0) };
        choices.begin_turn();
        choices
    }

    /// Moves on to a fuzzer's next record, and tells whether there was one. A seed never runs out.
    pub fn begin_turn(&mut self) -> bool {
        let Some(script) = &mut self.script else { return true };
        let Some(record) = script.records.next() else { return false };
        script.nudges = record.into_iter();
        let seed = script.nudges.by_ref().take(SEED_BYTES);
        self.random =
            ChaCha8Rng::seed_from_u64(seed.fold(1, |seed, byte| seed << 8 | u64::from(byte)));
        true
    }

    /// A number below `bound`, or 0 if there is none. Every other choice is made of these.
    pub fn below(&mut self, bound: usize) -> usize {
        let nudge = self.script.as_mut().and_then(|script| script.nudges.next()).unwrap_or(0);
        let nudge = u32::from(nudge) * (u32::MAX / u32::from(RECORD_START));
        ((u64::from(self.random.next_u32().wrapping_add(nudge)) * bound as u64) >> 32) as usize
    }

    pub fn between(&mut self, low: usize, high: usize) -> usize {
        low + self.below(high.saturating_sub(low) + 1)
    }

    /// A number from 1 to `high`, with each order of magnitude about as likely as any other.
    pub fn magnitude(&mut self, high: usize) -> usize {
        let low = 1 << self.below(high.max(1).ilog2() as usize + 1);
        self.between(low, high.min(2 * low - 1))
    }

    pub fn percent(&mut self, percent: usize) -> bool {
        self.below(100) + percent >= 100
    }

    /// A seed for a step's own dice. It is small, so that cases stay readable.
    pub fn small_seed(&mut self) -> u32 {
        self.below(10_000) as u32
    }

    pub fn one_of<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    pub fn any_of<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        let mut options: Vec<T> = options.into_iter().collect();
        (!options.is_empty()).then(|| options.swap_remove(self.below(options.len())))
    }

    /// Up to `count` different options, in random order.
    pub fn some_of<T>(&mut self, options: impl IntoIterator<Item = T>, count: usize) -> Vec<T> {
        let mut options: Vec<T> = options.into_iter().collect();
        (0..count.min(options.len()))
            .map(|_| options.swap_remove(self.below(options.len())))
            .collect()
    }

    /// An option, as likely as its weight says. If all weights are 0, the first.
    pub fn weighted<T: Clone>(&mut self, options: &[(usize, T)]) -> T {
        options[self.index_by(options.len(), |index| options[index].0)].1.clone()
    }

    /// Likewise, the place of one of `count` options.
    pub fn index_by(&mut self, count: usize, weight: impl Fn(usize) -> usize) -> usize {
        let mut roll = self.below((0..count).map(&weight).sum());
        let is_hit =
            |&index: &usize| roll.checked_sub(weight(index)).map(|rest| roll = rest).is_none();
        (0..count).find(is_hit).unwrap_or(0)
    }
}
