//! Chooses bytes of a database to change.
//!
//! Most bytes of a page are free space or plain data, whose change nobody can notice. So the damage
//! goes where the format keeps its structure: the file's header, a page's header, its cell pointers,
//! and the start of a cell.

use std::ops::Range;

use crate::world::Dice;

const IN_PAGES: usize = 12;
const IN_HEADER: usize = 3;

/// The fields of the file's header that a reader heeds.
const HEADER_FIELDS: Range<usize> = 16..68;

/// Where the file's header keeps the page size, in which 1 stands for 65536.
const PAGE_SIZE_AT: usize = 16;

/// Places, each with its new byte.
pub(super) fn draw(file: &[u8], dice: &mut Dice) -> Vec<(usize, u8)> {
    let mut damages = Vec::from_iter(std::iter::from_fn(|| in_page(file, dice)).take(IN_PAGES));
    for _ in 0..IN_HEADER {
        let offset = HEADER_FIELDS.start + dice.below(HEADER_FIELDS.len());
        damages.extend(file.get(offset).map(|&old| (offset, other_byte(old, dice))));
    }
    damages
}

/// A place beyond the first page, and its new byte. A file of one page has none.
fn in_page(file: &[u8], dice: &mut Dice) -> Option<(usize, u8)> {
    let page_bytes = match number_at(file, PAGE_SIZE_AT) {
        1 => 65536,
        bytes => bytes.max(512),
    };
    let start = (1 + dice.below((file.len() / page_bytes).saturating_sub(1))) * page_bytes;
    let page = file.get(start..start + page_bytes)?;
    // On a page that is no B-tree's, these are just places near its start, or anywhere.
    let pointers = if page[0] & 8 == 0 { 12 } else { 8 };
    let pointer = pointers + 2 * dice.below(number_at(page, 3).min(200));
    let within = match dice.below(5) {
        0 | 1 => dice.below(pointers),
        2 => pointer + dice.below(2),
        3 => number_at(page, pointer) + dice.below(7),
        // The first freeblock, if there is one.
        _ => number_at(page, 1) + dice.below(4),
    } % page_bytes;
    Some((start + within, other_byte(page[within], dice)))
}

fn other_byte(old: u8, dice: &mut Dice) -> u8 {
    let bytes = [old.wrapping_add(1), old.wrapping_sub(1), old ^ 1 << dice.below(8), 0, 255];
    let byte = bytes[dice.below(bytes.len())];
    if byte == old { !old } else { byte }
}

fn number_at(bytes: &[u8], at: usize) -> usize {
    bytes.get(at..at + 2).map_or(0, |pair| usize::from(pair[0]) << 8 | usize::from(pair[1]))
}
