//! Labelled lines for a terminal. Their colours are stripped on the way out wherever they aren't wanted.

use anstyle::{AnsiColor, Style};

use super::words::{self, printable};
use crate::campaign::Conclusion;

const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const ODD: Style = AnsiColor::Yellow.on_default();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();

/// Lists wrap at this width, labels aside.
const WIDTH: usize = 86;
/// A longer value is cut. The JSON and the case have all of it.
const MAX_CHARACTERS: usize = 400;
pub(super) const MAX_LINES: usize = 12;

#[derive(Default)]
pub(super) struct Page(pub String);

impl Page {
    pub fn verdict(&mut self, conclusion: Conclusion, what: &str, ending: &str) {
        let style = match conclusion {
            Conclusion::Passed => GOOD,
            Conclusion::Failed => BAD,
            Conclusion::Incomplete => ODD.bold(),
        };
        let (word, what) = (words::verdict_of(conclusion), printable(what));
        self.0 += &format!("{style}{word}{style:#} {STRONG}{what}{STRONG:#}{ending}\n");
    }

    /// A label, and a line for each value.
    pub fn field(&mut self, label: &str, values: impl IntoIterator<Item = impl AsRef<str>>) {
        self.all(label, values, MAX_LINES);
    }

    /// The same, with a limit of its own on the lines.
    pub fn all(
        &mut self,
        label: &str,
        values: impl IntoIterator<Item = impl AsRef<str>>,
        most: usize,
    ) {
        let mut lines: Vec<String> =
            values.into_iter().map(|value| one_line(value.as_ref())).collect();
        if let more @ 2.. = lines.len().saturating_sub(most) {
            lines.splice(most.., [format!("… and {more} more")]);
        }
        for (index, line) in lines.iter().enumerate() {
            self.command(if index == 0 { label } else { "" }, line);
        }
    }

    /// A label, and its items with commas, wrapped.
    pub fn list(&mut self, label: &str, items: impl IntoIterator<Item = String>) {
        self.field(label, wrapped(items));
    }

    /// A label, and a line that is never cut.
    pub fn command(&mut self, label: &str, line: &str) {
        self.0 += &format!("  {FAINT}{label:<9}{FAINT:#} {}\n", printable(line));
    }
}

pub(super) fn wrapped(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() + 2 <= WIDTH => *line += &format!(", {item}"),
            Some(line) => {
                line.push(',');
                lines.push(item);
            }
            None => lines.push(item),
        }
    }
    lines
}

pub(super) fn one_line(text: &str) -> String {
    printable(&words::shorten(text, MAX_CHARACTERS).replace('\n', " "))
}
