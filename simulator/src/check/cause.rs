//! Names the setting that lets power loss do what it did.
//!
//! SQLite's page on `PRAGMA synchronous` says what each value risks. With OFF, and with NORMAL
//! over a rollback journal, power loss may corrupt the database. With NORMAL over a WAL, it may
//! only take back the newest commits.

use super::Finding;
use super::compare;
use super::script::Script;
use crate::case::{JournalMode, Synchronous};
use crate::content::Content;
use crate::history::Occasion;
use crate::promise::Check;
use crate::verdict::Failure;
use crate::world::Moment;

const LOST: &str = "an acknowledged commit is lost";

/// Whether the application counts on its commits, and a lax setting could have lost them by `at`.
pub(super) fn reports_loss(script: &Script, at: Moment) -> bool {
    let application = script.history.settings.application.as_ref();
    application.is_some_and(|it| it.owes_commits()) && laxest(script, at) < Synchronous::Full
}

/// There is no failure if the lost commits changed nothing.
pub(super) fn of_loss(owed: &Content, found: &Content) -> Option<Failure> {
    let difference = compare::content(owed, found, |_| false)?;
    let summary = format!("{LOST}, which leaves {}", difference.summary);
    Some(Failure { check: Check::Durability, summary, ..difference })
}

/// Adds the setting to a failure that it explains.
pub(super) fn name_setting(script: &Script, finding: Finding) -> Failure {
    let Finding { at, mut failure } = finding;
    let mut earlier = script.history.inspections.iter().filter(|it| it.at <= at);
    // An invariant fails only in a state that the other checks found to be legal.
    if failure.check == Check::Invariant || !earlier.any(|it| it.occasion == Occasion::PowerLoss) {
        return failure;
    }
    let mode = script.history.settings.journal_mode;
    let safe = if mode == JournalMode::Delete { "EXTRA" } else { "FULL" };
    let risk = format!("lets power loss undo commits and corrupt the database: use {safe}");
    failure.summary += &match (laxest(script, at), mode) {
        (Synchronous::Off, _) => format!(". The cause is synchronous=OFF, which {risk}"),
        (Synchronous::Normal, JournalMode::Wal) if failure.summary.contains(LOST) => {
            ". The cause is synchronous=NORMAL, which doesn't sync a WAL at commit: use FULL, or \
             accept the loss with `-- @allow lost-commits`"
                .to_owned()
        }
        (Synchronous::Normal, _) if mode != JournalMode::Wal => {
            let mode = mode.name().to_ascii_uppercase();
            format!(". The cause is synchronous=NORMAL with journal_mode={mode}, which {risk}")
        }
        _ => String::new(),
    };
    failure
}

/// The least safe value that any connection had before `at`.
fn laxest(script: &Script, at: Moment) -> Synchronous {
    let earlier = script.lines.iter().filter(|line| line.record.start < at);
    earlier.map(|line| line.session.synchronous).min().unwrap_or(Synchronous::Full)
}
