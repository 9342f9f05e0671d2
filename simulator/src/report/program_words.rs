//! The sentences in which a program's failures are told.

use super::words::{counted, number, shorten};
use crate::allowance::Allowance;
use crate::program::summary::{
    Check, Cure, FileChange, Finding, Gap, Mishap, Occasion, Problem, Warning,
};
use crate::program::{Action, Errno, Unseen};
use crate::recording::content::{HEADER, SCHEMA};
use crate::recording::varying::Difference;
use crate::value::{Row, Value};

const MOST_ROW_CHARACTERS: usize = 100;
const MOST_COMMITS: usize = 12;

pub(super) struct Description {
    pub check: Check,
    /// It goes on from "fails".
    pub title: String,
    pub what: String,
    /// Each label, with its lines.
    pub lines: Vec<(&'static str, Vec<String>)>,
}

impl Description {
    pub fn message(&self) -> String {
        let lines = self.lines.iter().flat_map(|(label, lines)| {
            lines.iter().enumerate().map(move |(place, line)| {
                format!("{:9} {line}", if place == 0 { label } else { "" })
            })
        });
        Vec::from_iter([self.title.clone()].into_iter().chain(lines)).join("\n")
    }
}

pub(super) fn finding(finding: &Finding) -> Description {
    let Finding { problem, occasion, .. } = finding;
    let what = what(problem);
    let mut lines = vec![("what", vec![what.clone()]), ("when", when(occasion))];
    if let Some(progress) = occasion.progress.first() {
        lines
            .extend([("committed", changes(&progress.last)), ("up next", changes(&progress.next))]);
    }
    lines
        .push(("files", occasion.files.iter().map(|(name, change)| file(name, *change)).collect()));
    match problem {
        Problem::NoCommit { differences, .. } => lines.push(("half done", changes(differences))),
        Problem::Lost { differences, .. } => lines.push(("lost", changes(differences))),
        Problem::Unfinished { differences, output, .. } => {
            lines.extend([
                ("differs", differences.iter().flat_map(shortfall).collect()),
                ("printed", output.clone()),
            ]);
        }
        Problem::Stuck { output, .. } | Problem::Broken { output, .. } => {
            lines.push(("printed", output.clone()))
        }
        Problem::Damaged { .. } | Problem::FalsePromise { .. } => {}
    }
    lines.push(("alike", Vec::from_iter(alike(finding))));
    lines.push(("cure", Vec::from_iter(finding.cure.map(cure))));
    lines.push(("folder", Vec::from_iter(finding.folder.clone())));
    lines.retain(|it| !it.1.is_empty());
    let title = match occasion.mishap {
        Mishap::Kill => "after a kill".to_owned(),
        Mishap::PowerLoss => "after power loss".to_owned(),
        Mishap::Error(error) => format!("after {}", errno(error)),
        Mishap::ErrorAndPowerLoss(error) => {
            format!("after {}, and power loss at the program's end", errno(error))
        }
    };
    Description { check: problem.check(), title, what, lines }
}

fn errno(error: Errno) -> &'static str {
    match error {
        Errno::Io => "an I/O error (EIO)",
        Errno::NoSpace => "a full disk (ENOSPC)",
    }
}

fn what(problem: &Problem) -> String {
    let run = |is_next| if is_next { "the next run" } else { "the program" };
    match problem {
        Problem::Damaged { database, words } => format!("{database} is damaged: {words}"),
        Problem::NoCommit { database, .. } => format!("{database} holds what no commit left"),
        Problem::Lost { database, left: 0, line, .. } => {
            format!("{database} is as at the start, though the program had printed `{line}`")
        }
        Problem::Lost { database, left, line, .. } => {
            format!("{database} is back at commit {left}, though the program had printed `{line}`")
        }
        Problem::Stuck { is_next, ending, .. } => format!("{} {ending}", run(*is_next)),
        Problem::Unfinished { is_next, database, .. } => {
            format!(
                "{} exits with 0, and {database} isn't as an undisturbed run leaves it",
                run(*is_next)
            )
        }
        Problem::FalsePromise { line } => {
            format!("the program prints `{line}`, though the commit before it has failed")
        }
        Problem::Broken { ending, .. } => format!("the check {ending}"),
    }
}

fn when(occasion: &Occasion) -> Vec<String> {
    let commits = occasion.progress.iter().map(|it| match it.commit {
        0 => format!("before the first commit to {}", it.database),
        commit => format!(
            "after commit {} of {} to {}",
            number(commit as u64),
            number(it.commits as u64),
            it.database
        ),
    });
    let place = if matches!(occasion.mishap, Mishap::Kill | Mishap::PowerLoss) {
        "just before"
    } else {
        "at"
    };
    let call =
        occasion.call.as_ref().map_or("at the program's end".to_owned(), |(action, name)| {
            let call = match action {
                Action::Create => "the creation of",
                Action::Read => "a read of",
                Action::Write => "a write to",
                Action::Resize => "a change of the size of",
                Action::Sync => "a sync of",
                Action::SyncFolder if name == "." => {
                    return format!("{place} a sync of the folder");
                }
                Action::SyncFolder => "a sync of the folder",
                Action::Rename => "the renaming of",
                Action::Remove => "the removal of",
            };
            format!("{place} {call} {name}")
        });
    commits.chain([call]).collect()
}

fn alike(finding: &Finding) -> Option<String> {
    let more = counted(finding.count.checked_sub(1).filter(|&it| it > 0)? as u64, "more failure");
    let mut commits =
        Vec::from_iter(finding.commits.iter().take(MOST_COMMITS).map(usize::to_string));
    commits.extend((finding.commits.len() > MOST_COMMITS).then(|| "…".to_owned()));
    Some(if commits.len() > 1 {
        format!("{more}; in all after commits {}", commits.join(", "))
    } else {
        more
    })
}

fn file(name: &str, change: FileChange) -> String {
    match change {
        FileChange::New(bytes) => format!("{name} is new ({})", counted(bytes as u64, "byte")),
        FileChange::Changed(bytes) => {
            format!("{name} has changed ({})", counted(bytes as u64, "byte"))
        }
        FileChange::Gone => format!("{name} is gone"),
    }
}

fn row(row: &Row) -> String {
    format!(
        "({})",
        shorten(&Vec::from_iter(row.iter().map(Value::to_string)).join(", "), MOST_ROW_CHARACTERS)
    )
}

/// The objects of the schema or the fields of the header that differ, each with whether it is on the one side and on the other.
fn entries(difference: &Difference) -> Vec<(String, [Option<&Row>; 2])> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let name = |row: &Row| {
        if difference.table == SCHEMA {
            format!("{} {}", text(&row[0]), text(&row[1]))
        } else {
            text(&row[0])
        }
    };
    let mut entries = std::collections::BTreeMap::<_, [_; 2]>::new();
    for (side, rows) in [&difference.missing, &difference.extra].into_iter().enumerate() {
        rows.iter().for_each(|row| entries.entry(name(row)).or_default()[side] = Some(row));
    }
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_key(|it| !it.0.starts_with("table "));
    entries
}

fn field(side: Option<&Row>) -> String {
    side.map_or("0".to_owned(), |row| row[1].to_string())
}

/// What a commit does.
fn changes(differences: &[Difference]) -> Vec<String> {
    let lines =
        |it: &Difference| match (it.table.as_str(), it.counts.map(Option::unwrap_or_default)) {
            (SCHEMA, _) => {
                let verb = |sides: [Option<_>; 2]| {
                    ["creates", "drops", "changes"]
                        [sides[0].map_or(0, |_| 1 + usize::from(sides[1].is_some()))]
                };
                entries(it)
                    .into_iter()
                    .map(|(name, sides)| format!("{} {name}", verb(sides)))
                    .collect()
            }
            (HEADER, _) => entries(it)
                .into_iter()
                .map(|(name, [_, new])| format!("sets {name} to {}", field(new)))
                .collect(),
            (_, [0, 0]) => Vec::new(),
            (_, [_, 0]) if it.counts[1].is_none() => Vec::new(),
            (table, [before, after]) => {
                let (verb, count, rows) = match after.cmp(&before) {
                    std::cmp::Ordering::Greater => ("adds", after - before, &it.extra),
                    std::cmp::Ordering::Less => ("deletes", before - after, &it.missing),
                    std::cmp::Ordering::Equal => ("changes", it.extra.len() as u64, &it.extra),
                };
                let rows_told = if count == 0 { "rows".to_owned() } else { counted(count, "row") };
                vec![format!("{verb} {rows_told} in {table}{}", example(rows))]
            }
        };
    let (schema, rest): (Vec<_>, Vec<_>) = differences.iter().partition(|it| it.table == SCHEMA);
    schema.into_iter().chain(rest).flat_map(lines).collect()
}

fn example(rows: &[Row]) -> String {
    match rows {
        [] => String::new(),
        [only] => format!(": {}", row(only)),
        [first, ..] => format!(", such as {}", row(first)),
    }
}

/// How a table differs from that of an undisturbed run.
fn shortfall(it: &Difference) -> Vec<String> {
    match (it.table.as_str(), it.counts) {
        (SCHEMA, _) => {
            let how = |sides: [Option<_>; 2]| {
                ["shouldn't be there", "is missing", "has another definition"]
                    [sides[0].map_or(0, |_| 1 + usize::from(sides[1].is_some()))]
            };
            entries(it).into_iter().map(|(name, sides)| format!("{name} {}", how(sides))).collect()
        }
        (HEADER, _) => entries(it)
            .into_iter()
            .map(|(name, [due, own])| format!("{name} is {}, not {}", field(own), field(due)))
            .collect(),
        (table, [Some(due), Some(own)]) => {
            let count = (due != own)
                .then(|| format!("{table} has {}, not {}", counted(own, "row"), number(due)));
            let told = |rows: &[Row], verb, rest| {
                (!rows.is_empty() && own > 0).then(|| {
                    format!(
                        "{table} {verb} {}{rest}{}",
                        counted(rows.len() as u64, "row"),
                        example(rows)
                    )
                })
            };
            let lines = Vec::from_iter(
                [
                    count,
                    told(&it.missing, "lacks", ""),
                    told(&it.extra, "has", " that it shouldn't"),
                ]
                .into_iter()
                .flatten(),
            );
            if lines.is_empty() { vec![format!("{table} has other values")] } else { lines }
        }
        _ => Vec::new(),
    }
}

pub(super) fn cure(cure: Cure) -> String {
    let text = match cure {
        Cure::Known(bug) => {
            let bug = bug.known_bug().expect("a known bug");
            return format!(
                "{}, a known bug of SQLite. {}. {}",
                bug.name,
                bug.cause,
                bug.cure.unwrap_or_default()
            );
        }
        Cure::SyncBeforeRename => {
            "Sync the new file before renaming it into place, and its folder afterwards"
        }
        Cure::SyncAfterRename => "Sync the folder after the rename, before saying that it is done",
        Cure::KeepJournal => {
            "Keep a journal on disk: no journal_mode of OFF or MEMORY. To replace a database, write another file, sync it and rename it"
        }
        Cure::SyncCommits => {
            "Use PRAGMA synchronous = FULL on every connection that writes, or EXTRA with journal_mode=DELETE. Some drivers make NORMAL the default"
        }
        Cure::OneTransaction => {
            "Put the steps that belong together, and the record that they are done, in one transaction"
        }
        Cure::SkipWhatIsDone => {
            "Have the program skip what an earlier run has committed, or do it all in one transaction. If it isn't meant to be run twice, give --no-resume"
        }
        Cure::NotRepeatable => {
            "The program fails even after a run that did all its work. If it isn't meant to be run twice, give --no-resume"
        }
        Cure::CopeWithFiles => {
            "Keep such state in the database, in the same transaction. Or else write the file under another name, sync it and rename it, and let a run clear up what the last has left"
        }
        Cure::CheckResults => {
            "Check the result of every statement and call, COMMIT, close and fsync too, and exit with another status than 0. In a script: set -e, and sqlite3 -bail"
        }
    };
    text.to_owned()
}

/// Its kind, what it is, and what to do.
pub(super) fn gap(gap: &Gap) -> (&'static str, String, &'static str) {
    match gap {
        Gap::NoDatabase => (
            "no_database",
            "the program wrote to no SQLite database in the folder".to_owned(),
            "Give --dir the folder that has the database. An encrypted one can't be read",
        ),
        Gap::NoCommit(names) => (
            "no_commit",
            format!("the program committed nothing to {}", names.join(", ")),
            "Start from a folder in which it has work to do",
        ),
        Gap::Unseen(Unseen::Mapping(name)) => (
            "shared_mapping",
            format!(
                "{} is written through a shared mapping, and such writes can't be seen",
                name.display()
            ),
            "Switch the program's memory-mapped writes off, or have it keep that file outside the folder",
        ),
        Gap::Unseen(Unseen::Change(name)) => (
            "unseen_change",
            format!("{} has changed in a way that wasn't seen", name.display()),
            "Have the program write it by plain calls, and not through a mapping or a process that was there before",
        ),
        Gap::Unseen(Unseen::Cache(name)) => (
            "database_in_cache",
            format!("{} lies among dependencies or caches, which aren't recorded", name.display()),
            "Have the program keep it in another folder",
        ),
        Gap::NothingAcknowledged => (
            "nothing_acknowledged",
            "no line of the program's output matches --ack".to_owned(),
            "Mend the pattern. Only what goes to standard output or standard error counts",
        ),
        Gap::OpenTable(table) => (
            "open_table",
            format!(
                "undisturbed runs differ in the number of rows of {table}, so no run can be held to it"
            ),
            "Give the program a fixed seed or a fixed clock",
        ),
        Gap::Unrepeatable(count) => (
            "unrepeatable",
            format!("{} never got to the call that was to fail", counted(*count as u64, "run")),
            "Give the program a fixed seed, or one thread",
        ),
        Gap::TimeUp => (
            "stopped",
            "the time was up before all that was planned had run".to_owned(),
            "Give it more --time, or fewer --runs",
        ),
        Gap::Interrupted => (
            "stopped",
            "it was interrupted before all that was planned had run".to_owned(),
            "Let it run to its end",
        ),
    }
}

pub(super) fn warning(warning: &Warning) -> String {
    match warning {
        Warning::EmptyPromise(line) => format!(
            "`{line}` matches --ack, and comes before any commit. Does the program say so too early?"
        ),
        Warning::NotDurableAtEnd(name) => format!(
            "power loss just after the program has ended can take back commits to {name}. To make that a failure, give --ack a line that it prints after them"
        ),
        Warning::Refused(path) => {
            format!("the program was kept from changing {}, in the original folder", path.display())
        }
        Warning::CutShort(name) => format!(
            "after an error, the program exits with 0 and leaves {name} incomplete. If that file matters, have --check look at it"
        ),
        Warning::Unconfirmed(count) => format!(
            "{} failed, and passed when repeated alone. If runs share something outside the folder, give --jobs 1",
            counted(*count as u64, "run")
        ),
    }
}

/// What a user should know of an allowance that was used.
pub(super) fn note(allowance: Allowance) -> Option<String> {
    match allowance {
        Allowance::JournalReturns => Some(
            "with journal_mode=DELETE and synchronous=FULL, power loss can take back the last acknowledged commit. EXTRA prevents that".to_owned(),
        ),
        _ => allowance.known_bug().map(|_| cure(Cure::Known(allowance))),
    }
}
