//! Finds lines that were meant for directives and aren't, which would leave something untested.
//!
//! Only files that a user names are searched. A saved case means what it meant when it was saved.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Domain;
use super::directive::{NAMES, SECTIONS, body, comments, split};
use crate::case::script::read_steps;
use crate::case::text::Flaw;
use crate::sql::{Kind, tokens};

const FORM: &str = "on a line of its own, after exactly two dashes";

/// `has_sections` tells whether the file is known to be a workload, in which a comment may be a
/// directive that lacks only its `@`.
pub(super) fn check(text: &str, has_sections: bool) -> Result<(), Flaw> {
    let mut search = Search { text, has_sections, once: BTreeSet::new() };
    let mut end = 0;
    for (offset, step) in read_steps(text)? {
        let Some(sql) = step.action.sql() else { continue };
        search.between_statements(end..offset, Some(sql))?;
        end = offset;
        if let Some(name) = sql.lines().next().and_then(meant_directive) {
            return Err(misspelled(offset, name));
        }
        for token in tokens(sql) {
            search.any_gap(end..offset + token.start)?;
            end = offset + token.span().end;
        }
    }
    search.between_statements(end..text.len(), None)
}

struct Search<'a> {
    text: &'a str,
    has_sections: bool,
    /// The directives that have been given, and may be only once.
    once: BTreeSet<String>,
}

impl Search<'_> {
    fn between_statements(&mut self, gap: Range<usize>, next: Option<&str>) -> Result<(), Flaw> {
        self.any_gap(gap.clone())?;
        let comments = comments(self.text, gap);
        let directives =
            comments.iter().filter_map(|&(offset, it)| Some((offset, split(body(it)?))));
        let directives = Vec::from_iter(directives);
        for (offset, (name, argument)) in &directives {
            self.directive(name, argument).map_err(|problem| Flaw::new(*offset, problem))?;
        }
        // Above a statement that has its directive, such words are prose.
        let has_section = directives.iter().any(|(_, (name, _))| SECTIONS.contains(&name.as_str()));
        let unmarked =
            comments.iter().filter(|_| self.has_sections).find_map(|&(offset, comment)| {
                let (name, argument) = split(comment.strip_prefix("--")?.trim());
                let is_covered = has_section && SECTIONS.contains(&name.as_str());
                (!is_covered && fits(&name, argument, next)).then(|| {
                    let advice = "if it is a remark, begin it with another word";
                    Flaw::new(
                        offset,
                        format!("a directive needs its @, as in `-- @{name}`; {advice}"),
                    )
                })
            });
        unmarked.map_or(Ok(()), Err)
    }

    fn directive(&mut self, name: &str, argument: &str) -> Result<(), String> {
        if name == "transaction" || name == "migration" {
            self.once.remove("weight");
        }
        if ["weight", "connections"].contains(&name) && !self.once.insert(name.to_owned()) {
            return Err(format!("@{name} is already given"));
        }
        let mut words = argument.split_whitespace().filter(|_| SECTIONS.contains(&name));
        match words.find_map(meant_directive) {
            Some(second) => Err(format!("@{second} needs a line of its own")),
            None if name == "migration" && argument.ends_with(';') => {
                Err("the migration's statements belong below this line".to_owned())
            }
            None => Ok(()),
        }
    }

    fn any_gap(&self, gap: Range<usize>) -> Result<(), Flaw> {
        let comments = comments(self.text, gap);
        for (index, &(offset, comment)) in comments.iter().enumerate() {
            let mut start = offset;
            for line in comment.split_inclusive('\n') {
                let is_proper = start == offset
                    && body(line).is_some_and(|it| NAMES.contains(&split(it).0.as_str()));
                let below = comments[index + 1..].iter().map(|it| it.1);
                let below = [&comment[start - offset..]].into_iter().chain(below);
                if let Some(name) = meant_directive(line).filter(|_| !is_proper)
                    && !is_switched_off(line, start > offset, below)
                {
                    return Err(match body(line).filter(|_| start == offset).map(split) {
                        Some((typed, _)) if !typed.is_empty() => Flaw::new(
                            start,
                            format!("there is no directive @{typed}: write `-- @{name}`"),
                        ),
                        _ => misspelled(start, name),
                    });
                }
                start += line.len();
            }
            let is_open = comment.strip_prefix("/*").is_some_and(|rest| !rest.ends_with("*/"));
            if is_open && comment.contains(';') {
                return Err(Flaw::new(
                    offset,
                    "this comment is never closed, and hides the statements below it",
                ));
            }
        }
        Ok(())
    }
}

fn misspelled(offset: usize, name: &str) -> Flaw {
    Flaw::new(
        offset,
        format!("this looks like a directive, and isn't one: write `-- @{name}` {FORM}"),
    )
}

/// The directive that a line names after an `@`, with nothing but marks before that.
fn meant_directive(line: &str) -> Option<&'static str> {
    let (marks, rest) = line.split_once(['@', '＠'])?;
    let letters = rest.trim_start_matches(['@', ' ']).chars().take_while(char::is_ascii_alphabetic);
    let word = String::from_iter(letters).to_ascii_lowercase();
    let is_near = |name: &&str| strsim::osa_distance(name, &word) <= name.len() / 5;
    NAMES.into_iter().find(is_near).filter(|_| !marks.contains(char::is_alphanumeric))
}

/// Whether a sound directive has been made a comment, together with its statement.
fn is_switched_off<'a>(
    line: &str,
    is_in_block: bool,
    below: impl Iterator<Item = &'a str>,
) -> bool {
    let inner =
        if is_in_block { Some(line) } else { line.strip_prefix("--").or(line.strip_prefix("/*")) };
    let mut lines = below.flat_map(str::lines).map(|it| it.trim_end_matches("*/").trim_end());
    inner.is_some_and(|inner| body(inner.trim_start()).is_some())
        && lines.any(|it| it.ends_with(';'))
}

/// Whether the words would make a sound directive above that statement.
fn fits(name: &str, argument: &str, next: Option<&str>) -> bool {
    let kind = next.map(Kind::of);
    let is_one_word = !argument.is_empty() && !argument.contains(char::is_whitespace);
    match name {
        "invariant" => !argument.is_empty() && matches!(kind, Some(Kind::Query | Kind::Pragma)),
        "transaction" => {
            is_one_word && kind.is_some_and(|it| !matches!(it, Kind::Commit | Kind::Rollback))
        }
        "migration" | "require" | "recovered" => argument.is_empty() && kind.is_some(),
        "weight" | "connections" => argument.parse::<u32>().is_ok(),
        "param" => argument.split_once(' ').is_some_and(|it| it.1.trim().parse::<Domain>().is_ok()),
        "allow" => argument == "lost-commits",
        _ => false,
    }
}
