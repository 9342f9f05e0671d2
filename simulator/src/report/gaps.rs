//! What an INCOMPLETE verdict left untested, and what to do about it.

use serde::Serialize;

use super::words::{counted, number};
use crate::attempts::Attempts;
use crate::campaign::{Ending, Gap, Summary};

#[derive(Serialize)]
pub(super) struct Untested {
    #[serde(flatten)]
    gap: Gap,
    /// The file, if several were replayed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    pub what: String,
    pub advice: String,
}

pub(super) fn untested(summary: &Summary) -> Vec<Untested> {
    let word = |(case, gap): (Option<&str>, Gap)| {
        let (what, advice) = describe(summary, &gap);
        let what = case.map_or(what.clone(), |case| format!("{case}: {what}"));
        Untested { gap, case: case.map(str::to_owned), what, advice: advice.to_owned() }
    };
    summary.gaps().into_iter().map(word).collect()
}

fn describe(summary: &Summary, gap: &Gap) -> (String, &'static str) {
    match gap {
        Gap::NothingRan => (
            "nothing ran".to_owned(),
            "Give it more time, or a range that has a seed for each shard",
        ),
        Gap::NothingChecked => (
            "no statement was checked".to_owned(),
            "Give it statements that read or write, and not only settings",
        ),
        Gap::NeverMixed => (
            "no run had both the engine and SQLite".to_owned(),
            "Give a case connections in an even and in an odd process, by its setting `processes`, \
             or name one of the two as the target",
        ),
        Gap::Stopped { ending, ran, planned } => stopped(summary, *ending, *ran, *planned),
        Gap::Inconclusive { runs, of, reason } => (
            match of {
                1 => format!("the run is inconclusive: {reason}"),
                _ => format!(
                    "{} of {} are inconclusive, the first for this reason: {reason}",
                    number(*runs),
                    counted(*of, "run")
                ),
            },
            "Take away that reason. SQL whose outcome is open needs an ORDER BY, or values of your \
             own. `shakedown allowances` tells what is let go",
        ),
        Gap::NeverCommitted { transaction, attempts } => {
            let (why, advice) = never_committed(attempts);
            (format!("{transaction} never committed: {why}"), advice)
        }
        Gap::OnlyWithoutKeys { transaction } => (
            format!("with foreign_keys=on, {transaction} never committed: it breaks a constraint"),
            "Give it rows to refer to, or say --pragma foreign_keys=off if your application runs so",
        ),
        Gap::OneWayOnly { foreign_keys, problem } => (
            format!(
                "with foreign_keys={}, the SQL can't run: {problem}",
                if *foreign_keys { "on" } else { "off" }
            ),
            "State what your application runs with, by --pragma foreign_keys=on or off, or begin \
             the migration with that pragma",
        ),
        Gap::NeverCompiles { at, error } => (
            format!("{at} never runs, even without faults: {error}"),
            "Mend the statement. If the script changes a database that exists, name that with --from",
        ),
        Gap::LeftOpen { file } => (
            format!("{file} ends in a transaction that never commits"),
            "End it with COMMIT, or with ROLLBACK if that is meant",
        ),
        Gap::MissingShards { shards } => {
            (shards.clone(), "Run those, and merge all the shards again")
        }
    }
}

fn stopped(
    summary: &Summary,
    ending: Ending,
    ran: u64,
    planned: Option<u64>,
) -> (String, &'static str) {
    let noun = match (&summary.sweep, &summary.plan) {
        (Some(_), _) => "run",
        (None, Some(_)) => "seed",
        (None, None) => "case",
    };
    let what = match planned.filter(|&planned| planned > ran) {
        Some(planned) => {
            format!("{} of {} never ran", number(planned - ran), counted(planned, noun))
        }
        None => format!("it stopped early, after {}", counted(ran, noun)),
    };
    let advice = match ending {
        Ending::TimeUp => {
            "Give the sweep more --time or --jobs, or start from a copy with fewer rows"
        }
        Ending::Error => "Mend the error that stopped it, and run it again",
        _ => "Run it again, to its end",
    };
    (what, advice)
}

/// The commonest end of the attempts, of those that neither a fault nor a rival caused.
fn never_committed(attempts: &Attempts) -> (String, &'static str) {
    let share = |count| format!("{} of {}", number(count), counted(attempts.total(), "attempt"));
    let errors = attempts.errors.iter().filter(|(_, it)| !it.is_busy).map(|(message, it)| {
        let why = format!("{} failed with `{message}` ({})", share(it.count), it.at);
        (
            it.count,
            why,
            "Mend that statement, or give it @param values and rows with which it can succeed",
        )
    });
    let given_up = attempts.given_up_at.iter().map(|(at, &count)| {
        let why = format!("it was given up at {at}, for lack of a row, in {}", share(count));
        (
            count,
            why,
            "Give the setup a row that the statement can find, or choose other @param values",
        )
    });
    let ends = [
        (
            attempts.unchanged,
            format!("its writes met no row in {}", share(attempts.unchanged)),
            "Give the setup rows for it to change, or choose other @param values",
        ),
        (attempts.rolled_back, "it ends with ROLLBACK".to_owned(), "End it with COMMIT"),
    ];
    let commonest = errors.chain(given_up).chain(ends).filter(|it| it.0 > 0).max_by_key(|it| it.0);
    commonest.map(|(_, why, advice)| (why, advice)).unwrap_or_else(|| match attempts.total() {
        0 => ("no run got to it".to_owned(), "Run more seeds or --steps, or raise its @weight"),
        _ => (
            "a fault or a busy database stopped each attempt".to_owned(),
            "Run more seeds, or set a busy_timeout",
        ),
    })
}
