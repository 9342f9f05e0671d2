//! Puts into words what a crash or an error has done.

use super::Judge;
use crate::allowance::Allowance;
use crate::case::{JournalMode, Synchronous};
use crate::check::{abridge, risk};
use crate::migrator::describe::changes;
use crate::migrator::undisturbed::Undisturbed;
use crate::promise::Check;
use crate::recording::crashes::Harm;
use crate::recording::replay::{Cut, State};
use crate::sql::Pragma;
use crate::verdict::Failure;

const SHOWN_SQL_CHARS: usize = 2000;

impl Judge<'_> {
    pub(super) fn damaged(&self, timeline: usize, words: String) -> Failure {
        let summary = format!("{} is damaged", self.undisturbed.name_of(timeline));
        Failure::new(Check::Integrity, summary).showing(vec!["ok".to_owned()], vec![words])
    }

    pub(super) fn harm(
        &mut self,
        place: usize,
        (last, ends): (usize, usize),
        state: &State,
        harm: Harm,
        cut: Cut,
    ) -> Failure {
        let name = self.undisturbed.name_of(place);
        let is_loss = matches!(harm, Harm::Lost { .. });
        let mut failure = match harm {
            Harm::Damaged(words) => self.damaged(place, words),
            Harm::Shrunk(words) => {
                let bug = Allowance::ShrinkingCommit;
                let (known_bug, symptom) = (bug.known_bug(), bug.to_string());
                return Failure { known_bug, symptom, ..self.damaged(place, words) };
            }
            Harm::NoCommit(_) => {
                let timeline = &mut self.undisturbed.timelines[place];
                let lines = changes(&mut timeline.database, &timeline.commits[last].state, state);
                let summary = format!("{name} holds what no commit of the migration left");
                let actual = headed("these changes since its last commit:", lines);
                Failure::new(Check::Durability, summary).showing(Vec::new(), actual)
            }
            Harm::Lost { left, owed, line } => {
                let lost = self.changes_in(place, left, owed);
                let expected = headed(&format!("what had been committed by {line}:"), lost);
                let summary = format!("{name} has lost a commit that was acknowledged");
                Failure::new(Check::Durability, summary)
                    .showing(expected, vec!["none of that".into()])
            }
        };
        failure.sql =
            self.undisturbed.statement_after(ends).map(|it| abridge(&it.sql, SHOWN_SQL_CHARS));
        failure.summary.extend(self.cause(cut, is_loss).map(|cause| format!(". {cause}")));
        failure
    }

    /// The setting that lets a crash do harm, if there is one.
    fn cause(&self, cut: Cut, is_loss: bool) -> Option<String> {
        let job = &self.undisturbed.job;
        let (mut mode, mut synchronous) = (job.settings.journal_mode, job.settings.synchronous);
        for pragma in job.migration.statements.iter().filter_map(|it| Pragma::parse(&it.sql)) {
            let value = pragma.value.unwrap_or_default().to_ascii_uppercase();
            match (pragma.name.as_str(), value.as_str()) {
                ("journal_mode", "OFF" | "MEMORY") => {
                    return Some(format!(
                        "The cause is journal_mode={value}, which leaves nothing to recover from"
                    ));
                }
                ("journal_mode", "WAL") => mode = JournalMode::Wal,
                ("synchronous", value) => {
                    synchronous = synchronous.min(Synchronous::parse(value).unwrap_or(synchronous));
                }
                _ => {}
            }
        }
        let is_lax = match synchronous {
            Synchronous::Off => true,
            Synchronous::Normal => is_loss || mode != JournalMode::Wal,
            _ => is_loss && !mode.promises_durability(synchronous),
        };
        (is_lax && cut != Cut::Kill).then(|| risk(mode, synchronous))
    }

    pub(super) fn changes(&mut self, from: &[usize], to: &[usize]) -> Vec<String> {
        let mut lines = Vec::new();
        for (place, (&from, &to)) in from.iter().zip(to).enumerate() {
            let name = self.undisturbed.name_of(place);
            let of_file = |line| if place == 0 { line } else { format!("in {name}, {line}") };
            lines.extend(self.changes_in(place, from, to).into_iter().map(of_file));
        }
        lines
    }

    fn changes_in(&mut self, place: usize, from: usize, to: usize) -> Vec<String> {
        let Undisturbed { timelines, descriptions, .. } = &mut *self.undisturbed;
        let timeline = &mut timelines[place];
        let [before, after] = [from, to].map(|it| &timeline.commits[it].state);
        let describe = || changes(&mut timeline.database, before, after);
        descriptions.entry([place, from, to]).or_insert_with(describe).clone()
    }
}

pub(super) fn headed(head: &str, lines: Vec<String>) -> Vec<String> {
    let lines = if lines.is_empty() { vec!["none but upkeep".to_owned()] } else { lines };
    [head.to_owned()].into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}
