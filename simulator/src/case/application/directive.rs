//! Splits a workload file into its statements and its `-- @` comments.

use std::ops::Range;

use crate::case::script::read_steps;
use crate::case::text::Flaw;
use crate::sql::tokens;

/// The directives that begin a part of the file.
pub(super) const SECTIONS: [&str; 3] = ["transaction", "migration", "invariant"];

pub(super) const NAMES: [&str; 9] = [
    "transaction",
    "migration",
    "invariant",
    "param",
    "weight",
    "require",
    "recovered",
    "connections",
    "allow",
];

pub(super) enum Item<'a> {
    /// Its name in lower case, and the rest of its line.
    Directive(String, &'a str),
    Statement(String),
    /// What a shell's `.connection` command leads to.
    OtherConnection,
}

/// The file's items in order, each with its offset.
pub(super) fn items(text: &str) -> Result<Vec<(usize, Item<'_>)>, Flaw> {
    let (mut items, mut end) = (Vec::new(), 0);
    // In a file that is only SQL, `-- @author` is a remark.
    let is_workload = has_sections(text);
    let directives = |gap| {
        let mut found = directives(text, gap);
        found.retain(|(_, body)| is_workload || NAMES.contains(&split(body).0.as_str()));
        found
    };
    for (offset, step) in read_steps(text)? {
        push_directives(text, directives(end..offset), &mut items)?;
        end = offset;
        if step.conn != 0 || step.action.sql().is_none() {
            items.push((offset, Item::OtherConnection));
        }
        let Some(sql) = step.action.sql() else { continue };
        for token in tokens(sql) {
            if let Some((inside, _)) = directives(end..offset + token.start).first() {
                return Err(Flaw::new(*inside, "the statement before this line has no semicolon"));
            }
            end = offset + token.span().end;
        }
        items.push((offset, Item::Statement(sql.to_owned())));
    }
    push_directives(text, directives(end..text.len()), &mut items)?;
    Ok(items)
}

pub(super) fn has_sections(text: &str) -> bool {
    let mut bodies = text.lines().filter_map(|line| body(line.trim_start()));
    bodies.any(|body| SECTIONS.contains(&split(body).0.as_str()))
}

fn push_directives<'a>(
    text: &'a str,
    directives: Vec<(usize, &'a str)>,
    items: &mut Vec<(usize, Item<'a>)>,
) -> Result<(), Flaw> {
    for (offset, body) in directives {
        if text[..offset].rsplit('\n').next().is_some_and(|before| !before.trim().is_empty()) {
            return Err(Flaw::new(offset, "a directive needs a line of its own"));
        }
        let (name, argument) = split(body);
        items.push((offset, Item::Directive(name, argument)));
    }
    Ok(())
}

/// The directives in a stretch that holds no SQL: each one's offset, and what follows its `@`.
fn directives(text: &str, gap: Range<usize>) -> Vec<(usize, &str)> {
    comments(text, gap).into_iter().filter_map(|(offset, it)| Some((offset, body(it)?))).collect()
}

/// The comments in such a stretch, each with its offset. A shell also takes `#` to begin one.
pub(super) fn comments(text: &str, gap: Range<usize>) -> Vec<(usize, &str)> {
    let (mut found, mut rest) = (Vec::new(), &text[gap.clone()]);
    while let Some(start) = rest.find(['-', '/', '#']) {
        rest = &rest[start..];
        let length = if rest.starts_with("--") || rest.starts_with('#') {
            rest.lines().next().unwrap_or(rest).len()
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").map_or(rest.len(), |end| end + 4)
        } else {
            rest = &rest[1..];
            continue;
        };
        found.push((gap.end - rest.len(), &rest[..length]));
        rest = &rest[length..];
    }
    found
}

/// What follows the `@` of a directive.
pub(super) fn body(line: &str) -> Option<&str> {
    line.strip_prefix("--")?.trim().strip_prefix('@')
}

pub(super) fn split(body: &str) -> (String, &str) {
    let (name, argument) = body.split_once(char::is_whitespace).unwrap_or((body, ""));
    (name.trim_end_matches(':').to_ascii_lowercase(), argument.trim())
}
