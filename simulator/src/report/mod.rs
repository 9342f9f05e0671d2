//! A summary, put into words and pictures.

mod allowances;
mod command;
mod cost;
mod gaps;
mod lanes;
mod markup;
mod migration;
mod page;
mod processes;
mod program;
mod program_words;
mod progress;
mod text;
mod transactions;
mod warnings;
mod words;

pub(crate) use allowances::allowances;
pub(crate) use program::ProgramReport;
pub(crate) use progress::{MigrationProgress, ProgramProgress, Progress};
pub(crate) use text::{Extras, text};
pub(crate) use words::{counted, settings};

use serde::Serialize;

use crate::campaign::{Conclusion, Folder, Result, SUMMARY_FILE, Summary};

/// The summary, and what follows from it. `merge` reads only the former back.
#[derive(Serialize)]
struct Json<'a> {
    verdict: Conclusion,
    untested: Vec<gaps::Untested>,
    warnings: Vec<String>,
    #[serde(flatten)]
    summary: &'a Summary,
}

pub(crate) fn json(summary: &Summary) -> String {
    let (verdict, untested) = (summary.conclusion(), gaps::untested(summary));
    let json = Json { verdict, untested, warnings: warnings::all(summary), summary };
    serde_json::to_string_pretty(&json).expect("a summary holds only what JSON can") + "\n"
}

/// Writes every report, and returns the path of the one for people.
pub(crate) fn write_all(summary: &Summary, folder: &Folder) -> Result<String> {
    folder.write(SUMMARY_FILE, &json(summary))?;
    folder.write("junit.xml", &markup::junit(summary)?)?;
    folder.write("report.html", &markup::html(summary)?)
}
