//! The test of a program, put into words: for a terminal, as JSON, as JUnit and as a page.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use minijinja::{Value, context};
use serde_json::json;

use super::command::{own_name, quote};
use super::markup::{STYLE, render};
use super::page::{BAD, Page, STRONG};
use super::program_words::{self as tell, Description};
use super::words::{counted, number, printable, seconds, verdict_of};
use crate::campaign::Share;
use crate::campaign::{Conclusion, Folder, Result, SUMMARY_FILE};
use crate::program::summary::{Check, Summary};
use crate::program::{Action, Errno};

pub(crate) struct ProgramReport<'a> {
    summary: &'a Summary,
    /// The program's command line, and Shakedown's.
    program: String,
    repeat: String,
    findings: Vec<Description>,
}

impl<'a> ProgramReport<'a> {
    pub fn new(summary: &'a Summary, program: &[OsString], arguments: &[OsString]) -> Self {
        let line = |words: &[OsString]| {
            Vec::from_iter(words.iter().map(|it| quote(&it.to_string_lossy()))).join(" ")
        };
        let (program, repeat) = (line(program), format!("{} {}", own_name(false), line(arguments)));
        let findings = summary.findings.iter().map(tell::finding).collect();
        Self { summary, program, repeat, findings }
    }

    pub fn text(&self, report: Option<&str>) -> String {
        let mut page = Page::default();
        for told in &self.findings {
            page.0 += &format!(
                "{BAD}✗ {}{BAD:#} fails {STRONG}{}{STRONG:#}\n",
                told.check.name(),
                printable(&told.title)
            );
            told.lines.iter().for_each(|(label, lines)| page.field(label, lines));
            page.0.push('\n');
        }
        page.verdict(self.summary.conclusion(), &self.program, "");
        let gaps = self.untested();
        page.field("untested", gaps.iter().map(|it| &it.1));
        page.field("to do", gaps.iter().map(|it| it.2));
        page.field("warning", self.warnings());
        self.facts().iter().for_each(|(label, lines)| page.field(label, lines));
        page.list("held", self.held().into_iter().map(str::to_owned));
        page.list("failed", self.failed().into_iter().map(|it| it.name().to_owned()));
        page.list(
            "allowed",
            self.summary.allowed.iter().map(|(it, &count)| format!("{} {it}", number(count))),
        );
        page.field("note", self.notes());
        page.field("report", report);
        page.command("repeat", &self.repeat);
        page.0
    }

    pub fn json(&self) -> String {
        let summary = self.summary;
        let failure = |(told, finding): (&Description, &crate::program::summary::Finding)| {
            json!({
                "seed": null,
                "check": told.check,
                "summary": told.what,
                "message": told.message(),
                "steps": finding.occasion.point,
                "case": finding.folder,
                "count": finding.count,
                "commits": finding.commits,
                "cure": finding.cure.map(tell::cure),
            })
        };
        let untested = self
            .untested()
            .into_iter()
            .map(|(kind, what, advice)| json!({"kind": kind, "what": what, "advice": advice}));
        let json = json!({
            "verdict": summary.conclusion(),
            "untested": Vec::from_iter(untested),
            "warnings": self.warnings(),
            "notes": self.notes(),
            "version": env!("CARGO_PKG_VERSION"),
            "program": self.program,
            "seeds": 0,
            "statements": 0,
            "inconclusive": 0,
            "allowed": summary.allowed,
            "trace_hash": self.trace_hash(),
            "faults": self.faults(),
            "coverage": {
                "commits": summary.databases.iter().map(|it| it.1).sum::<usize>(),
                "file_operations": summary.operations,
                "states": summary.kills + summary.power_losses,
            },
            "databases": BTreeMap::from_iter(summary.databases.iter().map(|(name, commits)| (name, json!({"commits": commits})))),
            "points": summary.points,
            "resumes": summary.resumes,
            "checks": summary.checks,
            "errors": summary.errors,
            "varying": summary.varying,
            "seconds": summary.time.as_secs_f64(),
            "recording_seconds": summary.recording_time.as_secs_f64(),
            "judging_seconds": summary.judging_time.as_secs_f64(),
            "failures": Vec::from_iter(self.findings.iter().zip(&summary.findings).map(failure)),
        });
        format!("{json:#}\n")
    }

    /// Writes every report, and returns the path of the one for people.
    pub fn write_all(&self, folder: &Folder) -> Result<String> {
        let page = self.context();
        folder.write(SUMMARY_FILE, &self.json())?;
        folder.write("junit.xml", &render(include_str!("templates/junit.xml"), &page)?)?;
        folder.write("report.html", &render(include_str!("templates/program.html"), &page)?)
    }

    fn context(&self) -> Value {
        let summary = self.summary;
        let findings = self.findings.iter().zip(&summary.findings).map(|(told, finding)| {
            context! {
                check => told.check.name(),
                origin => told.title,
                summary => told.what,
                message => told.message(),
                lines => told.lines,
                count => finding.count,
                case => finding.folder.as_deref().unwrap_or("not saved"),
                size => "the folder as it was left",
                replay => self.repeat,
            }
        });
        let untested =
            self.untested().into_iter().map(|(kind, what, advice)| context! { kind, what, advice });
        let allowed = summary.allowed.iter().map(
            |(it, count)| context! { name => it.name(), count, description => it.description() },
        );
        let nothing = Value::from_iter(None::<Value>);
        context! {
            style => Value::from_safe_string(STYLE.to_owned()),
            version => env!("CARGO_PKG_VERSION"),
            verdict => verdict_of(summary.conclusion()),
            subject => self.program,
            target => "its own files",
            time => format!("{:.3}", summary.time.as_secs_f64()),
            trace_hash => self.trace_hash(),
            repeat => self.repeat,
            settings => "",
            facts => self.facts(),
            passed => self.held(),
            failed => Vec::from_iter(self.failed().into_iter().map(Check::name)),
            is_judged => true,
            findings => Value::from_iter(findings),
            untested => Value::from_iter(untested),
            warnings => [self.warnings(), self.notes()].concat(),
            allowed => Value::from_iter(allowed),
            inconclusive => nothing,
            known_bugs => nothing,
            transactions => nothing,
            migrations => nothing,
        }
    }

    fn facts(&self) -> Vec<(&'static str, Vec<String>)> {
        let summary = self.summary;
        let commits = summary
            .databases
            .iter()
            .map(|(name, commits)| format!("{} to {name}", counted(*commits as u64, "commit")));
        let operations = counted(summary.operations as u64, "file operation");
        let recorded = Vec::from_iter(
            [format!("{operations} in {}", seconds(summary.recording_time.as_secs_f64()))]
                .into_iter()
                .chain(commits),
        );
        let share = |share: Share, noun: &str| match share.tried < share.all {
            true => format!(
                "{} of {}, evenly spread",
                number(share.tried as u64),
                counted(share.all as u64, noun)
            ),
            false => counted(share.all as u64, noun),
        };
        let crashes = format!(
            "{} and {} power losses, at {}",
            counted(summary.kills, "kill"),
            number(summary.power_losses),
            share(summary.points, "point")
        );
        let line = |share: Share, text: String| Vec::from_iter((share.tried > 0).then_some(text));
        let facts = [
            ("recorded", vec![recorded.join(", ")]),
            ("crashed", line(summary.points, crashes)),
            ("checked", line(summary.checks, share(summary.checks, "different state"))),
            (
                "resumed",
                line(
                    summary.resumes,
                    format!("from {}", share(summary.resumes, "different state")),
                ),
            ),
            ("errors", line(summary.errors, share(summary.errors, "failed call"))),
            (
                "varying",
                Vec::from_iter(
                    (!summary.varying.is_empty())
                        .then(|| Vec::from_iter(summary.varying.iter().cloned()).join(", ")),
                ),
            ),
            ("took", vec![seconds(summary.time.as_secs_f64())]),
        ];
        facts.into_iter().filter(|it| !it.1.is_empty()).collect()
    }

    fn failed(&self) -> BTreeSet<Check> {
        self.findings.iter().map(|it| it.check).collect()
    }

    /// Those that have had something to look at, and haven't failed.
    fn held(&self) -> Vec<&'static str> {
        let summary = self.summary;
        let share = |check| match check {
            Check::Integrity | Check::Durability => summary.points,
            Check::Resume => summary.resumes,
            Check::Error => summary.errors,
            Check::Invariant => summary.checks,
        };
        let failed = self.failed();
        summary
            .applied
            .iter()
            .filter(|&&it| share(it).tried > 0 && !failed.contains(&it))
            .map(|it| it.name())
            .collect()
    }

    /// After a failure, there is nothing to learn from what else is missing.
    fn untested(&self) -> Vec<(&'static str, String, &'static str)> {
        let is_incomplete = self.summary.conclusion() == Conclusion::Incomplete;
        self.summary.gaps.iter().filter(|_| is_incomplete).map(tell::gap).collect()
    }

    fn warnings(&self) -> Vec<String> {
        self.summary.warnings.iter().map(tell::warning).collect()
    }

    fn notes(&self) -> Vec<String> {
        self.summary.allowed.keys().filter_map(|&it| tell::note(it)).collect()
    }

    fn trace_hash(&self) -> String {
        format!("{:016x}", self.summary.trace_hash)
    }

    fn faults(&self) -> BTreeMap<&'static str, u64> {
        let mut faults = BTreeMap::from([
            ("process_kill", self.summary.kills),
            ("power_loss", self.summary.power_losses),
        ]);
        for (call, count) in &self.summary.injected {
            let name = match call {
                (_, Errno::NoSpace) => "disk_full",
                (Action::Read, _) => "read_error",
                (Action::Create, _) => "open_error",
                (Action::Sync | Action::SyncFolder, _) => "sync_error",
                (Action::Write | Action::Resize | Action::Rename | Action::Remove, _) => {
                    "write_error"
                }
            };
            *faults.entry(name).or_default() += count;
        }
        faults
    }
}
