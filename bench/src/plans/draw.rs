//! Random choices that follow from a seed.

use crate::items::scramble;

pub struct Draw(u64);

impl Draw {
    pub fn new(seed: u64) -> Self {
        Self(scramble(!seed))
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(1);
        scramble(self.0) % bound
    }

    pub fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == 0
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len() as u64) as usize]
    }
}
