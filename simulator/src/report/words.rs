//! Wording that the reports share.

use super::processes::Layout;
use crate::campaign::{Conclusion, Ending, Finding, Share, Summary};
use crate::case::Processes;
use crate::case::{Action, Call, FaultKind, Settings, Step, inline_parameters};
use crate::promise::Check;

/// `1234567` as `1,234,567`.
pub(super) fn number(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// `1 seed`, `2 seeds`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

pub(super) fn seconds(seconds: f64) -> String {
    format!("{seconds:.*} s", if seconds < 1.0 { 2 } else { usize::from(seconds < 100.0) })
}

/// Spells out what a terminal would obey, or XML can't hold. Tabs and line feeds stay.
pub(super) fn printable(text: &str) -> String {
    let is_special = |letter: char| {
        letter.is_control() && !"\n\t".contains(letter)
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let spell = |letter: char| {
        if is_special(letter) { letter.escape_unicode().to_string() } else { letter.into() }
    };
    text.chars().map(spell).collect()
}

/// The start of a long text, and its length.
pub(super) fn shorten(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((cut, _)) => format!("{}… ({} bytes)", &text[..cut], number(text.len() as u64)),
        None => text.to_owned(),
    }
}

/// The whole summary in a word.
pub(super) fn verdict(summary: &Summary) -> &'static str {
    verdict_of(summary.conclusion())
}

pub(super) fn verdict_of(conclusion: Conclusion) -> &'static str {
    match conclusion {
        Conclusion::Passed => "PASSED",
        Conclusion::Failed => "FAILED",
        Conclusion::Incomplete => "INCOMPLETE",
    }
}

/// What was run: `seed 7`, `200 seeds` or `3 cases`.
pub(super) fn subject(summary: &Summary) -> String {
    if let Some(sweep) = &summary.sweep {
        let (runs, calls) =
            (counted(summary.tally.seeds, "run"), counted(sweep.io_calls, "I/O call"));
        return format!("{runs} over the {calls} of {}", sweep.file);
    }
    match (&summary.plan, &summary.replayed[..]) {
        (Some(plan), _)
            if plan.range.end == plan.range.start.checked_add(1) && plan.length() == 1 =>
        {
            format!("seed {}", plan.range.start)
        }
        (Some(_), _) => counted(summary.tally.seeds, "seed"),
        (None, [only]) => only.case.clone(),
        (None, _) => counted(summary.tally.seeds, "case"),
    }
}

/// How much of a migration's sweep is a sample.
pub(super) fn tried(summary: &Summary) -> Option<String> {
    let (points, errors) = summary.sweep.as_ref().and_then(|it| it.points.zip(it.errors))?;
    let share = |it: Share, noun| {
        format!("{} of {}", number(it.tried as u64), counted(it.all as u64, noun))
    };
    let is_sample = points.tried < points.all || errors.tried < errors.all;
    let order = if is_sample { ", the likeliest first" } else { "" };
    Some(format!(
        "crashes at {}, and {}{order}",
        share(points, "point"),
        share(errors, "I/O error")
    ))
}

pub(super) fn ending(summary: &Summary) -> Option<&'static str> {
    match summary.ending {
        Ending::Complete => None,
        Ending::TimeUp => Some("stopped when the time was up"),
        Ending::FirstFailure => Some("stopped at the first failure"),
        Ending::Interrupted => Some("interrupted"),
        Ending::Error => Some("stopped by an error"),
    }
}

/// How often the counter of that name counted.
pub(super) fn counter(summary: &Summary, name: &str) -> u64 {
    summary.tally.coverage.iter().find(|it| it.0 == name).map_or(0, |it| it.1)
}

/// How many runs failed each check. A check that had nothing to look at is left out.
pub(super) fn checks(summary: &Summary) -> impl Iterator<Item = (Check, u64)> {
    let failures = Check::ALL.iter().map(|&check| {
        let symptoms = summary.failures.iter().flat_map(|finding| &finding.symptoms);
        (check, symptoms.filter(|it| it.check == check).map(|it| it.count + it.unexamined).sum())
    });
    // A migration by itself is held to no reference.
    let is_recorded =
        summary.replayed.len() <= 1 && summary.migrations.iter().any(|it| it.cost.is_some());
    failures.filter(move |pair| match pair {
        (
            Check::Result | Check::Error | Check::Schema | Check::Equivalence | Check::Determinism,
            0,
        ) => !is_recorded,
        (Check::Cdc, 0) => counter(summary, "cdc_records_checked") > 0,
        (Check::Replica, 0) => counter(summary, "replica_snapshots") > 0,
        (Check::Invariant, 0) => counter(summary, "invariants_checked") > 0,
        (Check::Index, 0) => counter(summary, "indexes_probed") > 0,
        _ => true,
    })
}

/// Where a finding came from: `seed 17`, or its file.
pub(super) fn origin(summary: &Summary, finding: &Finding) -> String {
    let seed = finding.seed.filter(|_| summary.plan.is_some());
    seed.map_or_else(|| finding.case.clone(), |seed| format!("seed {seed}"))
}

/// Tells of the more frequent finding that one resembles, if there is such.
pub(super) fn likeness(summary: &Summary, finding: &Finding) -> Option<String> {
    let model =
        summary.failures.iter().find(|it| it.seed.is_some() && it.seed == finding.resembles)?;
    let more = Vec::from_iter(finding.ingredients.difference(&model.ingredients).cloned());
    let needs = if more.is_empty() { "less".to_owned() } else { more.join(", ") };
    Some(format!("{}, and perhaps the same bug, but it needs {needs}", origin(summary, model)))
}

/// Whose bug it is.
pub(super) fn baseline(finding: &Finding) -> Option<String> {
    let baseline = finding.baseline.as_ref()?;
    Some(match (baseline.inherited, &baseline.failure) {
        (true, _) => format!("inherited: the case fails on {} too", baseline.target),
        (false, None) => format!("new: the case passes on {}", baseline.target),
        (false, Some(other)) => {
            format!("new: on {} the case fails another check, as {other}", baseline.target)
        }
    })
}

/// How many findings are new, and how many inherited, if a baseline was asked.
pub(super) fn baselines(summary: &Summary) -> Option<String> {
    let baselines = Vec::from_iter(summary.failures.iter().filter_map(|it| it.baseline.as_ref()));
    let inherited = baselines.iter().filter(|it| it.inherited).count();
    Some(format!(
        "{} new, {inherited} inherited from {}",
        baselines.len() - inherited,
        baselines.first()?.target
    ))
}

/// Tells of the runs that fail as a finding does, and may or may not be the same bug.
pub(super) fn unexamined(finding: &Finding) -> Option<String> {
    let count = finding.symptoms.iter().map(|symptom| symptom.unexamined).sum();
    let words = "failed alike, with no time to shrink them. They may hide another bug";
    (count > 0).then(|| format!("{} {words}", counted(count, "more run")))
}

/// `step 4, connection 1`.
pub(super) fn place(finding: &Finding, layout: &Layout) -> String {
    let step = finding
        .failure
        .step
        .map_or("after the last step".to_owned(), |step| format!("step {}", step + 1));
    finding.failure.conn.map_or(step.clone(), |conn| format!("{step}, {}", layout.connection(conn)))
}

/// `4 steps, shrunk from 80 in 0.31 s`.
pub(super) fn size(finding: &Finding) -> String {
    let steps = counted(finding.steps as u64, "step");
    match finding.shrink_seconds {
        Some(time) => {
            format!("{steps}, shrunk from {} in {}", finding.original_steps, seconds(time))
        }
        None if finding.recurs => steps,
        None => format!("{steps}; run again by itself, it passed"),
    }
}

/// One step in a line, without its connection.
pub(super) fn step(step: &Step, processes: &Processes) -> String {
    match &step.action {
        Action::Sql { sql, params } => inline_parameters(sql, params),
        Action::Prepare { slot, sql } => format!("prepare statement {slot}: {sql}"),
        Action::Fetch { slot, rows, params } => {
            let values = params.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            let with = if params.is_empty() { String::new() } else { format!(" with {values}") };
            format!("fetch {} from statement {slot}{with}", counted((*rows).into(), "row"))
        }
        Action::Reset { slot } => format!("reset statement {slot}"),
        Action::Replicate => "bring the replica up to date".to_owned(),
        Action::Transaction { name, params } => {
            let values = params.iter().map(|(name, value)| format!("{name}={value}"));
            format!("{name}({})", values.collect::<Vec<_>>().join(", "))
        }
        Action::Invariants => "check the invariants".to_owned(),
        Action::Audit => "audit the database".to_owned(),
        Action::Close => "close".to_owned(),
        Action::Reopen => "reopen".to_owned(),
        Action::OddFiles { .. } => "reopen, and audit odd files".to_owned(),
        Action::Heal => "the disk heals".to_owned(),
        Action::KillOne { process } => format!("process {process} is killed"),
        Action::ProcessKill if processes.are_several() => "every process is killed".to_owned(),
        Action::ProcessKill => "the process is killed".to_owned(),
        Action::Handover { journal_mode } => format!(
            "SQLite, which ran the steps so far with journal_mode={}, is killed",
            journal_mode.name()
        ),
        Action::PowerLoss { torn: false, .. } => "power loss".to_owned(),
        Action::PowerLoss { torn: true, .. } => "power loss, with torn writes".to_owned(),
    }
}

/// A step's faults and timing: `write_error at wal write 2`, `overlaps`.
pub(super) fn circumstances(step: &Step) -> Vec<String> {
    let faults = step.faults.iter().map(|fault| {
        let file = fault.file.map(|file| format!("{file:?} ").to_lowercase()).unwrap_or_default();
        if fault.call == Some(Call::Return) && fault.at == 1 {
            return format!("{} as it returns, with {file}changes unsynced", fault.kind.name());
        }
        let mut calls =
            [Call::Read, Call::Write, Call::Sync, Call::Truncate, Call::Lock, Call::Map]
                .into_iter();
        let implied = calls.find(|&call| !fault.kind.is_crash() && fault.kind.can_hit(call));
        let unnamed = if fault.kind == FaultKind::AllocationError { "allocation" } else { "call" };
        let call = fault
            .call
            .or(implied)
            .map_or(unnamed.to_owned(), |call| format!("{call:?}").to_lowercase());
        let lasting = if fault.until_healed { ", until healed" } else { "" };
        format!("{} at {file}{call} {}{lasting}", fault.kind.name(), fault.at)
    });
    let retries = (step.retries > 0).then(|| {
        format!("stepped again after up to {}", counted(step.retries.into(), "busy error"))
    });
    let others = [step.timing.map(|_| "overlaps"), step.cross_check.then_some("cross-checked")];
    faults.chain(retries).chain(others.into_iter().flatten().map(str::to_owned)).collect()
}

/// The settings that matter most, and whatever else differs from the defaults. With `both_ways`,
/// `foreign_keys` stands for off and on.
pub(crate) fn settings(settings: &Settings, both_ways: bool) -> Vec<String> {
    let usual = Settings::default();
    let mut words = vec![
        format!("journal_mode={}", settings.journal_mode.name()),
        format!("synchronous={}", settings.synchronous.name()),
        format!("page_size={}", settings.page_size),
    ];
    if settings.foreign_keys || settings.application.is_some() {
        let way = if settings.foreign_keys { "on" } else { "off" };
        words.push(format!("foreign_keys={}", if both_ways { "off and on" } else { way }));
    }
    let numbers = [
        ("cache_size", settings.cache_pages, usual.cache_pages),
        ("busy_timeout", settings.busy_timeout_ms, usual.busy_timeout_ms),
        ("wal_autocheckpoint", settings.autocheckpoint_frames, usual.autocheckpoint_frames),
        (
            "powersafe_overwrite",
            settings.powersafe_overwrite.into(),
            usual.powersafe_overwrite.into(),
        ),
        ("sector_bytes", settings.sector_bytes, usual.sector_bytes),
    ];
    let unusual = numbers.iter().filter(|(_, value, usual)| value != usual);
    words.extend(unusual.map(|(name, value, _)| format!("{name}={value}")));
    words.extend(settings.pragmas.iter().cloned());
    words
}
