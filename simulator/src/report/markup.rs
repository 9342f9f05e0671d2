//! The HTML page and the JUnit XML.
//!
//! Templates get only plain text, and every value is escaped as it is written, so no SQL and no
//! value can become markup.

use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, context, escape_formatter};

use super::processes::Layout;
use super::words::{self, counted, number, printable, seconds};
use super::{allowances, command, gaps, lanes, migration, transactions, warnings};
use crate::allowance::Allowance;
use crate::campaign::{Error, Finding, Result, Summary};
use crate::case::{Case, Step};

pub(super) const STYLE: &str = include_str!("templates/report.css");

/// A longer case is left to its file.
const MAX_STEPS: usize = 300;
const MAX_CHARACTERS: usize = 2000;

pub(super) fn html(summary: &Summary) -> Result<String> {
    let tally = &summary.tally;
    let faults = tally.faults.iter().map(|(kind, &count)| (kind.name(), count));
    let (sql, events): (Vec<_>, Vec<_>) =
        tally.coverage.iter().partition(|it| it.0.starts_with("sql_"));
    let sql = sql.into_iter().map(|(name, count)| (name.trim_start_matches("sql_"), count));
    let page = context! {
        style => Value::from_safe_string(STYLE.to_owned()),
        figures => figures(summary),
        counters => [counters("Faults", faults), counters("Events", events), counters("SQL", sql)],
        ..common(summary)
    };
    render(include_str!("templates/report.html"), &page)
}

pub(super) fn junit(summary: &Summary) -> Result<String> {
    let passed: Vec<String> = match summary.replayed[..] {
        [] => {
            words::checks(summary).filter(|it| it.1 == 0).map(|it| it.0.name().to_owned()).collect()
        }
        _ => summary.replayed.iter().filter(|it| it.passed).map(|it| it.case.clone()).collect(),
    };
    let page = context! { passed, time => format!("{:.3}", summary.seconds), ..common(summary) };
    render(include_str!("templates/junit.xml"), &page)
}

pub(super) fn render(template: &str, page: &Value) -> Result<String> {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.set_keep_trailing_newline(true);
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    templates.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => escape_formatter(out, state, &printable(text).into()),
        _ => escape_formatter(out, state, value),
    });
    let parts = templates.add_template("parts.html", include_str!("templates/parts.html"));
    parts
        .and_then(|()| templates.render_str(template, page))
        .map_err(|error| Error::Harness(format!("{error:#}")))
}

fn common(summary: &Summary) -> Value {
    let tally = &summary.tally;
    let checks =
        words::checks(summary).map(|(check, failed)| context! { name => check.name(), failed });
    let inconclusive =
        tally.inconclusive_runs.iter().map(|run| format!("{}: {}", run.source, run.reason));
    context! {
        version => summary.version,
        target => summary.target,
        verdict => words::verdict(summary),
        subject => words::subject(summary),
        ending => words::ending(summary),
        trace_hash => tally.trace_hash,
        repeat => command::repeat(summary),
        checks => Value::from_iter(checks),
        is_judged => tally.seeds > tally.failed + tally.inconclusive,
        inconclusive => Value::from_iter(inconclusive),
        inconclusive_count => tally.inconclusive,
        untested => Value::from_serialize(gaps::untested(summary)),
        warnings => warnings::all(summary),
        settings => summary.settings.join(", "),
        transactions => transactions::lines(summary),
        migrations => Value::from_serialize(Vec::from_iter(summary.migrations.iter().map(migration::changes))),
        allowed => Value::from_iter(tally.allowed.iter().map(|(name, &count)| allowance(name, count))),
        known_bugs => Value::from_iter(allowances::harmful_bugs(summary)),
        findings => Value::from_iter(summary.failures.iter().map(|it| finding(summary, it))),
    }
}

/// A later release's results may name an allowance that this one lacks.
fn allowance(name: &str, count: u64) -> Value {
    let description = name.parse().map_or("", Allowance::description);
    context! { name, count, description }
}

fn figures(summary: &Summary) -> Vec<(&'static str, String)> {
    let tally = &summary.tally;
    vec![
        (if summary.plan.is_some() { "seeds" } else { "cases" }, number(tally.seeds)),
        ("failed", number(tally.failed)),
        ("inconclusive", number(tally.inconclusive)),
        ("statements checked", number(tally.statements)),
        ("faults fired", number(tally.faults.values().sum())),
        ("elapsed", seconds(summary.seconds)),
        ("CPU time", seconds(summary.cpu_seconds)),
    ]
}

/// Bars are on a logarithmic scale, as counts differ by orders of magnitude.
fn counters<'a>(title: &str, counts: impl IntoIterator<Item = (&'a str, u64)>) -> Value {
    let (reached, missed): (Vec<_>, Vec<_>) = counts.into_iter().partition(|(_, count)| *count > 0);
    let scale = |count: u64| (count as f64).ln_1p();
    let longest = scale(reached.iter().map(|(_, count)| *count).max().unwrap_or(1));
    let bars = reached.iter().map(|&(name, count)| {
        context! { name, count => number(count), percent => (100.0 * scale(count) / longest) as u8 }
    });
    context! { title, bars => Value::from_iter(bars), missed => Value::from_iter(missed.iter().map(|it| it.0)) }
}

fn finding(summary: &Summary, finding: &Finding) -> Value {
    let (failure, evidence) = (&finding.failure, &finding.evidence);
    let case = &evidence.saved.case;
    let steps = case.steps.iter().take(MAX_STEPS).enumerate();
    let (effort, layout) = (finding.effort, Layout::new(summary, case));
    let settings = [words::settings(&case.settings, false), layout.processes()].concat();
    let found = format!(
        "{} and {} of CPU",
        counted(effort.seeds_to_find, "seed"),
        seconds(effort.cpu_seconds_to_find)
    );
    context! {
        check => failure.check.name(),
        summary => failure.summary,
        message => finding.message,
        known_bug => failure.known_bug,
        origin => words::origin(summary, finding),
        count => finding.count,
        place => words::place(finding, &layout),
        sql => failure.sql.as_deref().map(shorten),
        expected => lines(&failure.expected, &failure.actual),
        actual => lines(&failure.actual, &failure.expected),
        size => words::size(finding),
        found => (summary.plan.is_some() && summary.tally.seeds > 1).then_some(found),
        case => finding.case,
        script => finding.script,
        replay => command::replay(summary, finding),
        symptoms => finding.symptoms,
        baseline => words::baseline(finding),
        likeness => words::likeness(summary, finding),
        unexamined => words::unexamined(finding),
        settings => settings.join(", "),
        steps => Value::from_iter(steps.map(|(index, it)| step(it, case, &layout, failure.step == Some(index)))),
        more_steps => case.steps.len().saturating_sub(MAX_STEPS),
        timeline => evidence.timeline.as_ref().map(|it| lanes::draw(it, &layout, case.settings.page_size)),
    }
}

fn step(step: &Step, case: &Case, layout: &Layout, has_failed: bool) -> Value {
    context! {
        conn => step.action.has_connection().then(|| layout.tag(step.conn)),
        text => shorten(&words::step(step, &case.settings.processes)),
        circumstances => words::circumstances(step),
        has_failed,
    }
}

/// Each line, and whether the other side lacks it.
fn lines(own: &[String], other: &[String]) -> Value {
    let mut unmatched: Vec<&String> = other.iter().collect();
    let line = |text: &String| {
        let twin = unmatched.iter().position(|it| *it == text).map(|at| unmatched.swap_remove(at));
        context! { text => shorten(text), differs => twin.is_none() }
    };
    own.iter().map(line).collect()
}

fn shorten(text: &str) -> String {
    words::shorten(text, MAX_CHARACTERS)
}
