//! Has the target and real SQLite audit files that the target would never write: damaged copies of
//! the run's database, and a sound one in a rare format. A target that guards its files is tried too.

mod damage;
mod format;
mod guards;

use super::DATABASE_PATH;
use super::isolated::{self, audit_copy};
use super::stage::Stage;
use crate::case::Case;
use crate::content::Audit;
use crate::history::{Breakdown, BreakdownCause, OddFile, Oddity};
use crate::world::{self, Dice, Files, World};

pub(super) fn audit(stage: &Stage, case: &Case, step: usize, seed: u32) {
    if let Err(cause) = audit_all(stage, case, step, &mut Dice::new(seed.into())) {
        stage.break_down(Breakdown { step: Some(step), conn: None, cause });
    }
}

fn audit_all(
    stage: &Stage,
    case: &Case,
    step: usize,
    dice: &mut Dice,
) -> Result<(), BreakdownCause> {
    let audit = |oddity: Oddity, files: &Files| {
        let by_target = audit_copy(&stage.target, files, Audit::take, stage.capabilities.dialect)?;
        // A target may be stricter about damage than SQLite is.
        let is_in_question = by_target.is_sound() || matches!(oddity, Oddity::Format(_));
        let by_sqlite = is_in_question.then(|| {
            audit_copy(&isolated::bundled(), files, Audit::take, stage.capabilities.dialect)
        });
        let (by_sqlite, at) = (by_sqlite.transpose()?, world::with(World::stamp));
        stage.note_odd_file(OddFile { step, at, oddity, by_target, by_sqlite });
        Ok(())
    };
    let sound: Files = world::with(|world| world.disk.files().collect());
    let file = sound.get(DATABASE_PATH).map(|file| file.to_vec()).unwrap_or_default();
    for (offset, byte) in damage::draw(&file, dice) {
        let mut files = sound.clone();
        files.entry(DATABASE_PATH.to_owned()).or_default().write(&[byte], offset);
        audit(Oddity::Damage { offset, byte }, &files)?;
    }
    let format = format::draw(dice);
    let files = format::fill(format, case.settings.page_size, &case.steps[..step])?;
    files.map_or(Ok(()), |files| audit(Oddity::Format(format), &files))?;
    if stage.capabilities.guards_files {
        let (target, page_size) = (&stage.target, case.settings.page_size);
        let moved = guards::move_files(target, &sound, dice)?;
        let reserved = guards::write_over_reserved_bytes(target, page_size, dice)?;
        moved.into_iter().chain([reserved]).for_each(|trial| stage.note_trial(Some(step), trial));
    }
    Ok(())
}
