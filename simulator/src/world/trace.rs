//! The hash of all that a run has done and seen.
//!
//! It is fed millions of single numbers, for which a streaming hasher's buffer costs more than the mixing.

use std::hash::Hasher;

use xxhash_rust::xxh3::xxh3_64;

#[derive(Default)]
pub(super) struct Trace(u64);

impl Hasher for Trace {
    fn finish(&self) -> u64 {
        xxh3_64(&self.0.to_le_bytes())
    }

    fn write(&mut self, bytes: &[u8]) {
        self.write_u64(xxh3_64(bytes));
    }

    /// For one state, no two numbers lead to the same next one, nor do two states for one number.
    fn write_u64(&mut self, number: u64) {
        self.0 =
            (self.0.rotate_left(23) ^ number).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
    }

    fn write_u8(&mut self, number: u8) {
        self.write_u64(number.into());
    }

    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }
}
