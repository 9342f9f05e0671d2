//! Compares two database files without reading the pages that they share.
//!
//! SQLite doesn't journal a free page that it reuses. So a rollback leaves other bytes there, in a
//! file that is otherwise the old one.

use crate::bytes::Bytes;

/// Where the header keeps these.
const PAGE_SIZE: usize = 16;
const CHANGE_COUNTER: usize = 24;
const PAGE_COUNT: usize = 28;
const FIRST_TRUNK: usize = 32;
const PAGE_COUNT_VALID_FOR: usize = 92;

pub(super) fn word(bytes: &Bytes, offset: usize) -> usize {
    let mut word = [0; 4];
    bytes.read(&mut word, offset);
    u32::from_be_bytes(word) as usize
}

pub(super) fn page_count(file: &Bytes) -> usize {
    word(file, PAGE_COUNT)
}

/// Whether `other` has every page that `sound` uses, byte for byte.
pub(super) fn has_pages_of(other: &Bytes, sound: &Bytes) -> bool {
    let page_bytes = match word(sound, PAGE_SIZE) >> 16 {
        1 => 1 << 16,
        bytes => bytes,
    };
    let end = page_count(sound) * page_bytes;
    let is_count_valid = word(sound, CHANGE_COUNTER) == word(sound, PAGE_COUNT_VALID_FOR);
    if !is_count_valid || page_bytes < 512 || end == 0 || end > sound.len().min(other.len()) {
        return false;
    }
    let is_free = free_leaves(sound, page_bytes);
    let page = |file: &Bytes, index: usize| {
        let mut page = vec![0; page_bytes];
        file.read(&mut page, index * page_bytes);
        page
    };
    let mut suspects = sound
        .differences(other)
        .flat_map(|bytes| bytes.start / page_bytes..bytes.end.min(end).div_ceil(page_bytes));
    suspects.all(|index| is_free[index] || page(sound, index) == page(other, index))
}

/// By the page's number less one. A trunk has the next trunk's number, a count, and its leaves' numbers.
fn free_leaves(file: &Bytes, page_bytes: usize) -> Vec<bool> {
    let mut is_free = vec![false; page_count(file)];
    let mut trunk = vec![0; page_bytes];
    let mut next = word(file, FIRST_TRUNK);
    for _ in 0..is_free.len() {
        if next == 0 || file.read(&mut trunk, (next - 1) * page_bytes) < page_bytes {
            break;
        }
        let mut words = trunk.as_chunks().0.iter().map(|it| u32::from_be_bytes(*it) as usize);
        next = words.next().unwrap_or(0);
        let count = words.next().unwrap_or(0);
        for leaf in words.take(count) {
            is_free.get_mut(leaf.wrapping_sub(1)).into_iter().for_each(|it| *it = true);
        }
    }
    is_free
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Four pages, of which the second is a trunk that lists the fourth.
    fn file() -> Bytes {
        let mut file = Bytes::from(&[0; 4 * 512][..]);
        let words = [(PAGE_SIZE, 512 << 16), (PAGE_COUNT, 4), (FIRST_TRUNK, 2), (516, 1), (520, 4)];
        words.into_iter().for_each(|(offset, word)| file.write(&u32::to_be_bytes(word), offset));
        file
    }

    #[test]
    fn only_free_leaves_and_what_lies_past_the_end_may_differ() {
        let is_same_with_byte_in = |page: usize| {
            let mut other = file();
            other.write(&[1], page * 512 - 1);
            has_pages_of(&other, &file())
        };
        assert_eq!([1, 2, 3, 4, 5].map(is_same_with_byte_in), [false, false, false, true, true]);
        let mut short = file();
        short.resize(3 * 512);
        assert!(!has_pages_of(&short, &file()));
    }
}
