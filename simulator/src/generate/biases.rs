//! How one run reweights the options of each of the grammar's choices.
//!
//! A bug that needs one rare form twice, or needs a common one to stay away, is seldom met at the
//! usual odds. So a run favours some options of every choice and drops others, all by one number.

use xxhash_rust::xxh3::xxh3_64_with_seed;

const USUAL: usize = 6;

/// Each is as likely as any other. They average about [`USUAL`].
const FACTORS: [usize; 16] = [0, 0, 1, 2, 3, 4, 6, 6, 6, 6, 6, 6, 8, 10, 14, 22];

/// Four bits for each option. Without any, all keep their usual odds.
#[derive(Clone, Copy)]
pub(super) struct Biases(Option<u64>);

impl Biases {
    pub fn of_choice(name: &str, salt: Option<u64>) -> Self {
        Self(salt.map(|salt| xxh3_64_with_seed(name.as_bytes(), salt)))
    }

    /// What the weight of the option at this place is multiplied by.
    pub fn of(self, place: usize) -> usize {
        let shift = 4 * place as u32 + place as u32 / 16 * 2;
        self.0.map_or(USUAL, |bits| FACTORS[bits.rotate_right(shift) as usize % FACTORS.len()])
    }

    /// The factors for yes and for no.
    pub fn odds(self) -> (usize, usize) {
        (self.of(0), USUAL)
    }
}
