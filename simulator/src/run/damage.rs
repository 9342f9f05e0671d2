//! Changes a byte in copies of the database, and has the target and real SQLite audit each.
//!
//! Most bytes of a page are free space or plain data, whose change nobody can notice. So the damage
//! goes where the format keeps its structure: a page's header, its cell pointers, and the start of a cell.

use super::inspect::audit_copy;
use super::stage::Stage;
use super::{DATABASE_PATH, start};
use crate::content::Audit;
use crate::history::{Breakdown, Damage};
use crate::world::{self, Dice, Files, World};

const COPIES: usize = 12;

/// Where the file's header keeps the page size, in which 1 stands for 65536.
const PAGE_SIZE_AT: usize = 16;

pub(super) fn audit_copies(stage: &Stage, step: usize, seed: u32) {
    let sound: Files = world::with(|world| world.disk.files().collect());
    let Some(file) = sound.get(DATABASE_PATH).map(|file| file.to_vec()) else { return };
    let mut dice = Dice::new(seed.into());
    for (offset, byte) in std::iter::from_fn(|| draw(&file, &mut dice)).take(COPIES) {
        let mut files = sound.clone();
        files.entry(DATABASE_PATH.to_owned()).or_default().write(&[byte], offset);
        let audits = audit_copy(&stage.target, &files, Audit::take).and_then(|by_target| {
            let by_sqlite =
                by_target.is_sound().then(|| audit_copy(&start::bundled(), &files, Audit::take));
            Ok((by_target, by_sqlite.transpose()?))
        });
        match audits {
            Ok((by_target, by_sqlite)) => {
                let at = world::with(World::stamp);
                stage.note_damage(Damage { step, at, offset, byte, by_target, by_sqlite });
            }
            Err(cause) => {
                return stage.break_down(Breakdown { step: Some(step), conn: None, cause });
            }
        }
    }
}

/// A place beyond the first page, and its new byte. A file of one page has none.
fn draw(file: &[u8], dice: &mut Dice) -> Option<(usize, u8)> {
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
    let old = page[within];
    let bytes = [old.wrapping_add(1), old.wrapping_sub(1), old ^ 1 << dice.below(8), 0, 255];
    let byte = bytes[dice.below(bytes.len())];
    Some((start + within, if byte == old { !old } else { byte }))
}

fn number_at(bytes: &[u8], at: usize) -> usize {
    bytes.get(at..at + 2).map_or(0, |pair| usize::from(pair[0]) << 8 | usize::from(pair[1]))
}
