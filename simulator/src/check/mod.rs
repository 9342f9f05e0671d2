//! Judges a history. Real SQLite is the specification: there is no model of SQL here.
//!
//! A target has one writer at a time, so its commits form a sequence, and their order shows in the
//! order of their writes to the log. Replaying them on the reference gives a *version* of the
//! database for each. Every other transaction must match one version, from the newest that was
//! known to be visible when it began to the newest that had begun when it took its snapshot:
//!
//! ```text
//! commits   ──A──┤      ├──B──┤    ├───C───┤        ├─D─┤
//! a reader                       ├────┤                       may see B or C, not A or D
//! ```
//!
//! A commit that failed or was interrupted is in doubt. It branches from its parent, so versions
//! form a tree, and the judge follows each branch until an observation rules it out. After a crash,
//! the database must equal a version at or below the last one whose durability was promised.
//!
//! Some SQL has several right outcomes. So a run that fails is judged once more, carefully: each
//! transaction is also tried in other row orders and with other randomness. If one of those fits,
//! it is accepted. If none fits but they disagree among themselves, the run is inconclusive.

mod cause;
mod cdc;
mod compare;
mod doubt;
mod excuse;
mod invariant;
mod judge;
mod mistakes;
mod noise;
mod reference;
mod replay;
mod replica;
mod row_order;
mod safety;
mod schema_text;
mod script;
mod state;
mod structure;
mod tally;
mod versions;

use crate::allowance::Policy;
use crate::history::{Breakdown, BreakdownCause, History, Record};
use crate::promise::Check;
use crate::target::Capabilities;
use crate::verdict::{Failure, Verdict};
use crate::world::{Disk, Moment, World};
use judge::{Care, Stop};
use script::Script;

/// A failure, and when it showed. The earliest is the one to report.
struct Finding {
    at: Moment,
    failure: Failure,
}

impl Finding {
    fn in_record(record: &Record, failure: Failure) -> Self {
        let sql = record.sql().map(|sql| compare::abridge(&sql.text, 2000));
        Self {
            at: record.end,
            failure: Failure { step: record.step, conn: Some(record.conn), sql, ..failure },
        }
    }
}

pub(crate) fn check(history: &History, capabilities: &Capabilities, policy: &Policy) -> Verdict {
    let _permits = policy.permits(capabilities, &history.settings);
    let mut verdict = Verdict {
        trace_hash: history.trace_hash,
        faults: history.faults.clone(),
        ..Verdict::default()
    };
    if let Some(breakdown) = &history.breakdown {
        verdict.failure = Some(describe(breakdown));
        return verdict;
    }
    if let Some(Err(problem)) = history.observations.as_ref().map(|it| &it.start) {
        verdict.inconclusive = Some(problem.clone());
        return verdict;
    }
    let script = Script::of(history, capabilities);
    tally::count(&script, &mut verdict);

    // The reference takes its time and randomness from a world, as a target does.
    let (judged, _) =
        World::new(Disk::default()).enter(|| match judge::judge(&script, Care::Quick) {
            Err(_) => judge::judge(&script, Care::Thorough),
            held => held,
        });
    let mut findings = structure::check(history, &mut verdict.coverage);
    findings.extend(excuse::check(&script));
    findings.extend(replica::check(&script, &mut verdict.coverage));
    match judged {
        Ok(coverage) => verdict.coverage += &coverage,
        Err(Stop::Failed(finding)) => match doubt::about(&script, &finding) {
            None => findings.push(*finding),
            doubt => verdict.inconclusive = doubt,
        },
        Err(Stop::Inconclusive(reason)) => verdict.inconclusive = Some(reason),
    }
    if findings.is_empty() {
        findings.extend(cdc::check_rebuild(&script, &mut verdict.coverage));
    }
    // On a tie the target is to blame, and not the application.
    findings.extend(invariant::check(history, &mut verdict.coverage));
    let first = findings.into_iter().min_by_key(|finding| finding.at);
    match first.as_ref().and_then(|finding| doubt::torn_header(&script, finding)) {
        None => verdict.failure = first.map(|finding| cause::name_setting(&script, finding)),
        doubt => verdict.inconclusive = doubt,
    }
    verdict
}

fn describe(breakdown: &Breakdown) -> Failure {
    let failure = match &breakdown.cause {
        BreakdownCause::Panic(message) => {
            Failure::new(Check::Panic, format!("the target panicked: {message}"))
        }
        BreakdownCause::Hang => {
            Failure::new(Check::Hang, "the target keeps making calls, and never finishes")
        }
    };
    Failure { step: breakdown.step, conn: breakdown.conn, ..failure }
}
