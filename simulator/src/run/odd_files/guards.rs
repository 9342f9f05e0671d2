//! Asks the target for commits that it must refuse: in files that have been moved under it, and in
//! one whose reserved bytes are in use.

use std::rc::Rc;

use super::format::empty_file;
use crate::history::{BreakdownCause, FileFormat};
use crate::interference::{Interference, Move};
use crate::run::DATABASE_PATH;
use crate::run::isolated::{self, alone, on_copy};
use crate::target::{Target, query, rows_of};
use crate::value::SqlError;
use crate::world::{self, Dice, Disk, Files, Host, World};

const WAL_PATH: &str = "sim.db-wal";
const MOVED_PATH: &str = "moved.db";
const MOVED_WAL_PATH: &str = "moved.db-wal";
const STRANGERS_BYTES: &[u8] = b"the commits of another database";

pub(super) fn move_files(
    target: &Rc<dyn Target>,
    files: &Files,
    dice: &mut Dice,
) -> Result<Option<Interference>, BreakdownCause> {
    let how = [Move::Both, Move::Database, Move::Wal][dice.below(3)];
    let (mut world, target) = (World::new(Disk::with_files(files.clone())), target.clone());
    let outcome = alone(&mut world, move || -> Result<_, SqlError> {
        let database = target.open(Host::CURRENT, DATABASE_PATH)?;
        let connection = database.connect()?;
        query(connection.as_ref(), "CREATE TABLE before_the_move(a)")?;
        let has_wal = world::with(|world| world.disk.find(WAL_PATH).is_some());
        let how = if how == Move::Wal && !has_wal { Move::Database } else { how };
        world::with(|world| carry_out(how, &mut world.disk));
        Ok((how, query(connection.as_ref(), "CREATE TABLE after_the_move(a)").map(drop)))
    })?;
    // A database that takes no commit at all is for the other checks.
    let Ok((how, second_commit)) = outcome else { return Ok(None) };
    let mut left: Files = world.disk.files().collect();
    let at_old_name = left.remove(WAL_PATH).map(|file| file.to_vec());
    let disturbs_old_name =
        at_old_name.as_deref() != (how == Move::Both).then_some(STRANGERS_BYTES);
    for (moved, name) in [(MOVED_PATH, DATABASE_PATH), (MOVED_WAL_PATH, WAL_PATH)] {
        if let Some(file) = left.remove(moved) {
            left.insert(name.to_owned(), file);
        }
    }
    let first_commit = on_copy(&isolated::bundled(), &left, |_, connection| {
        let sql = "SELECT count(*) FROM sqlite_schema WHERE name = 'before_the_move'";
        rows_of(connection, sql)
    })?;
    Ok(Some(Interference::Move { how, second_commit, first_commit, disturbs_old_name }))
}

fn carry_out(how: Move, disk: &mut Disk) {
    match how {
        Move::Wal => _ = disk.remove(WAL_PATH),
        Move::Database => _ = disk.rename(DATABASE_PATH, MOVED_PATH),
        Move::Both => {
            for (name, moved) in [(DATABASE_PATH, MOVED_PATH), (WAL_PATH, MOVED_WAL_PATH)] {
                disk.rename(name, moved);
                disk.create(name).borrow_mut().write(STRANGERS_BYTES, 0);
            }
        }
    }
}

pub(super) fn write_over_reserved_bytes(
    target: &Rc<dyn Target>,
    page_size: u32,
    dice: &mut Dice,
) -> Result<Interference, BreakdownCause> {
    // The smallest page can spare 32.
    let count = 1 + dice.below(32);
    let mut page = empty_file(FileFormat::ReservedBytes(count as u8), page_size);
    page[page_size as usize - 1 - dice.below(count)] = 1 + dice.below(255) as u8;
    let mut files = Files::default();
    files.entry(DATABASE_PATH.to_owned()).or_default().write(&page, 0);
    let write =
        on_copy(target, &files, |_, connection| query(connection, "CREATE TABLE t(a)").map(drop))?;
    Ok(Interference::ReservedBytes { write })
}
