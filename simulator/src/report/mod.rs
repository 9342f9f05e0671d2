//! A summary, put into words and pictures.

mod allowances;
mod command;
mod lanes;
mod markup;
mod progress;
mod text;
mod words;

pub(crate) use allowances::allowances;
pub(crate) use progress::Progress;
pub(crate) use text::{Extras, text};

use crate::campaign::{Folder, Result, SUMMARY_FILE, Summary};

pub(crate) fn json(summary: &Summary) -> String {
    serde_json::to_string_pretty(summary).expect("a summary holds only what JSON can") + "\n"
}

/// Writes every report, and returns the path of the one for people.
pub(crate) fn write_all(summary: &Summary, folder: &Folder) -> Result<String> {
    folder.write(SUMMARY_FILE, &json(summary))?;
    folder.write("junit.xml", &markup::junit(summary)?)?;
    folder.write("report.html", &markup::html(summary)?)
}
