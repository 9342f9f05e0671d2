//! A summary of results, by which the contenders are held to the same work.

use shakedown_engine::ValueRef;

/// Depends on the values, their types and their order. It is cheap, since it is timed too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digest {
    hash: u64,
    pub value_count: u64,
}

impl Digest {
    #[inline]
    pub fn add(&mut self, value: ValueRef<'_>) {
        let (class, content) = match value {
            ValueRef::Null => (1, 0),
            ValueRef::Integer(integer) => (2, integer as u64),
            ValueRef::Real(real) => (3, real.to_bits()),
            ValueRef::Text(text) => (4, fold(text)),
            ValueRef::Blob(blob) => (5, fold(blob)),
        };
        self.mix(content.wrapping_add(class << 56));
        self.value_count += 1;
    }

    pub fn followed_by(mut self, other: Self) -> Self {
        self.mix(other.hash);
        self.value_count += other.value_count;
        self
    }

    #[inline]
    fn mix(&mut self, word: u64) {
        self.hash = (self.hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
}

#[inline]
fn fold(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let words = words.iter().map(|&word| u64::from_le_bytes(word));
    let all = words.chain(rest.iter().map(|&byte| byte.into()));
    all.fold(bytes.len() as u64, |total, word| total.rotate_left(7).wrapping_add(word))
}
