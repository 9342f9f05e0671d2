//! A campaign's verdict on a terminal.

use std::collections::BTreeSet;

use super::page::{BAD, FAINT, MAX_LINES, ODD, Page, STRONG, one_line, wrapped};
use super::processes::Layout;
use super::words::{self, counted, number, printable, seconds};
use super::{command, gaps, migration, transactions, warnings};
use crate::campaign::{Finding, Migrated, Summary};
use crate::case::Case;

const MAX_CAVEATS: usize = 40;
/// A longer case is left to its file.
const MAX_STEPS: usize = 30;

/// The counters that a verdict mentions, and what it calls them.
const HIGHLIGHTS: [(&str, &str, &str); 9] = [
    ("commits", "commit", ""),
    ("rollbacks", "rollback", ""),
    ("ddl_rolled_back", "schema change", " rolled back"),
    ("rows_written", "row", " written"),
    ("primary_key_changed", "key change", ""),
    ("statements_overlapped", "statement", " overlapped"),
    ("checkpoints", "checkpoint", ""),
    ("kills_beside_survivors", "kill", " beside survivors"),
    ("cdc_records_checked", "change record", ""),
];

/// What the verdict says beyond the summary.
#[derive(Default)]
pub(crate) struct Extras {
    /// The case, if only one was run.
    pub case: Option<Case>,
    /// Further lines, each with its label.
    pub notes: Vec<(&'static str, String)>,
}

pub(crate) fn text(summary: &Summary, extras: &Extras) -> String {
    let mut page = Page::default();
    summary.migrations.iter().for_each(|migrated| page.migration(migrated));
    for finding in &summary.failures {
        page.finding(summary, finding);
    }
    page.headline(summary);
    page.caveats(summary);
    page.what_ran(summary, extras.case.as_ref());
    page.transactions(summary);
    page.checks(summary);
    page.field("trace", [summary.tally.trace_hash.to_string()]);
    for (label, note) in &extras.notes {
        page.field(label, [note]);
    }
    if summary.replayed.len() <= 1 {
        page.command("repeat", &command::repeat(summary));
    }
    page.0
}

impl Page {
    fn headline(&mut self, summary: &Summary) {
        let tally = &summary.tally;
        let mut what = format!("{} on {}", words::subject(summary), summary.target);
        if tally.failed > 0 && tally.seeds > 1 {
            what = format!("{} of {what}", number(tally.failed));
        }
        let ending = words::ending(summary).map(|it| format!(", {it}")).unwrap_or_default();
        self.verdict(summary.conclusion(), &what, &ending);
    }

    /// What wasn't tested, and what is probably not meant.
    fn caveats(&mut self, summary: &Summary) {
        let (untested, mut advice) = (gaps::untested(summary), Vec::new());
        self.all("untested", untested.iter().map(|it| &it.what), MAX_CAVEATS);
        for gap in &untested {
            advice.extend((!advice.contains(&&gap.advice)).then_some(&gap.advice));
        }
        self.all("to do", advice, MAX_CAVEATS);
        self.all("warning", warnings::all(summary), MAX_CAVEATS);
    }

    fn transactions(&mut self, summary: &Summary) {
        let lines = transactions::lines(summary);
        let width = lines.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let lines = lines.iter().map(|(name, outcomes)| format!("{name:width$}  {outcomes}"));
        self.all("attempts", lines, usize::MAX);
    }

    fn migration(&mut self, migrated: &Migrated) {
        let changes = migration::changes(migrated);
        self.0 += &format!("{STRONG}{}{STRONG:#}\n", printable(&changes.title));
        for (label, lines) in &changes.groups {
            self.all(label, lines, usize::MAX);
        }
        self.all("same rows", wrapped(changes.unchanged), usize::MAX);
        self.0.push('\n');
    }

    fn what_ran(&mut self, summary: &Summary, case: Option<&Case>) {
        let tally = &summary.tally;
        let mut ran =
            format!("{} in {}", counted(tally.statements, "statement"), seconds(summary.seconds));
        if let Some(case) = case {
            let acting = case.steps.iter().filter(|step| step.action.has_connection());
            let connections = acting.map(|step| step.conn).collect::<BTreeSet<_>>().len();
            let steps = counted(case.steps.len() as u64, "step");
            ran = format!("{steps} on {}: {ran}", counted(connections as u64, "connection"));
        } else if summary.plan.is_some() {
            let rate = number((tally.seeds as f64 / summary.seconds.max(0.001)) as u64);
            ran += &format!(" ({} of CPU), {rate} seeds/s", seconds(summary.cpu_seconds));
        }
        self.field("ran", [ran]);
        self.field("tried", words::tried(summary));
        let of_case = case.filter(|_| summary.settings.is_empty());
        let of_case = of_case.iter().flat_map(|it| words::settings(&it.settings, false));
        self.list("settings", summary.settings.iter().cloned().chain(of_case));
        self.list("processes", case.iter().flat_map(|it| Layout::new(summary, it).processes()));
        let count_of = |name| words::counter(summary, name);
        let highlights = HIGHLIGHTS.iter().filter(|(name, ..)| count_of(*name) > 0);
        self.list(
            "saw",
            highlights.map(|(name, noun, rest)| counted(count_of(*name), noun) + rest),
        );
        let fired = tally.faults.iter().filter(|(_, count)| **count > 0);
        let fired = Vec::from_iter(
            fired.map(|(kind, count)| format!("{} {}", number(*count), kind.name())),
        );
        self.list("faults", if fired.is_empty() { vec!["none fired".to_owned()] } else { fired });
    }

    fn checks(&mut self, summary: &Summary) {
        let tally = &summary.tally;
        let (held, failed): (Vec<_>, Vec<_>) =
            words::checks(summary).partition(|(_, count)| *count == 0);
        // A run ends at its first failure, so one that failed says nothing of the other checks.
        if tally.seeds > tally.failed + tally.inconclusive {
            self.list("held", held.iter().map(|(check, _)| check.name().to_owned()));
        }
        let times =
            |count| if tally.seeds > 1 { format!(" ({})", number(count)) } else { String::new() };
        self.list(
            "failed",
            failed.iter().map(|(check, count)| format!("{}{}", check.name(), times(*count))),
        );
        self.field("bugs", words::baselines(summary));
        self.allowed(summary);
        if tally.inconclusive > 0 {
            let listed = tally.inconclusive_runs.iter().take(MAX_LINES / 2);
            let lines = listed.map(|run| format!("{}: {}", run.source, run.reason));
            let head = format!("{} inconclusive", counted(tally.inconclusive, "run"));
            let more = (tally.inconclusive > MAX_LINES as u64 / 2)
                .then(|| "… (--json lists more)".to_owned());
            self.field("unjudged", [head].into_iter().chain(lines).chain(more));
        }
    }

    fn allowed(&mut self, summary: &Summary) {
        let uses = summary.tally.allowed.iter();
        self.list("allowed", uses.map(|(name, count)| format!("{} {name}", number(*count))));
        self.field("known bug", super::allowances::harmful_bugs(summary));
    }

    fn finding(&mut self, summary: &Summary, finding: &Finding) {
        let failure = &finding.failure;
        let origin = printable(&words::origin(summary, finding));
        let others = match finding.count - 1 {
            0 => String::new(),
            more => format!(" and {} more", number(more)),
        };
        self.0 += &format!(
            "{BAD}✗ {}{BAD:#} fails in {STRONG}{origin}{STRONG:#}{others}\n",
            failure.check.name()
        );
        self.field("what", [&failure.summary]);
        self.field("baseline", words::baseline(finding));
        if let Some(likeness) = words::likeness(summary, finding) {
            self.field("like", [likeness]);
            self.field("maybe", words::unexamined(finding));
            self.command("replay", &command::replay(summary, finding));
            return self.0.push('\n');
        }
        let layout = Layout::new(summary, &finding.evidence.saved.case);
        self.field("where", [words::place(finding, &layout)]);
        self.field("sql", &failure.sql);
        self.field("expected", &failure.expected);
        self.field("got", &failure.actual);
        if let Some(bug) = &failure.known_bug {
            self.field("cause", [format!("{}, a known bug of SQLite. {}", bug.name, bug.cause)]);
            self.field("cure", &bug.cure);
        }
        if finding.steps <= MAX_STEPS {
            self.steps(finding, &layout);
        }
        if finding.symptoms.len() > 1 {
            let symptoms = finding.symptoms.iter().map(|it| {
                let seed = it.seed.map(|seed| format!(", such as seed {seed}")).unwrap_or_default();
                format!("{}: {} ({}{seed})", it.check.name(), it.pattern, number(it.count))
            });
            self.field("shows as", symptoms);
        }
        self.field("maybe", words::unexamined(finding));
        self.field("case", [format!("{} ({})", finding.case, words::size(finding))]);
        self.field("script", &finding.script);
        self.command("replay", &command::replay(summary, finding));
        self.0.push('\n');
    }

    fn steps(&mut self, finding: &Finding, layout: &Layout) {
        let case = &finding.evidence.saved.case;
        self.0.push('\n');
        if case.settings != Case::default().settings {
            self.0 += &format!(
                "      {FAINT}{}{FAINT:#}\n",
                printable(&words::settings(&case.settings, false).join(", "))
            );
        }
        for process in layout.processes() {
            self.0 += &format!("      {FAINT}{process}{FAINT:#}\n");
        }
        let width = layout.tag(0).len() + 1;
        for (index, step) in case.steps.iter().enumerate() {
            let marker = if finding.failure.step == Some(index) { "✗" } else { " " };
            let conn =
                if step.action.has_connection() { layout.tag(step.conn) } else { String::new() };
            let notes: String =
                words::circumstances(step).iter().map(|it| format!("  [{it}]")).collect();
            self.0 += &format!(
                "   {BAD}{marker}{BAD:#} {FAINT}{:>2}  {conn:<width$}{FAINT:#} {}{ODD}{notes}{ODD:#}\n",
                index + 1,
                one_line(&words::step(step, &case.settings.processes)),
            );
        }
        self.0.push('\n');
    }
}
