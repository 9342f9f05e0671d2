//! Cases as scripts for a SQL shell.
//!
//! Each statement is a step, on the connection that the last `.connection` line named. A script
//! has no place for settings, so they stand as the pragmas with which every connection begins.
//! Labels stand in the opening comments, as `-- check: index`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use super::saved::SavedCase;
use super::text::Flaw;
use super::{Action, Case, ConnectionId, Settings, Step};
use crate::promise::Check;
use crate::sql::{
    HARNESS_COLLATION, HARNESS_FUNCTION, Pragma, Token, TokenKind, UNDECLARED_FUNCTION,
    first_statement, tokens,
};
use crate::value::Value;

/// Shell commands that change only what is printed.
const DISPLAY_COMMANDS: &[&str] = &[
    "bail",
    "changes",
    "echo",
    "header",
    "headers",
    "mode",
    "nullvalue",
    "print",
    "separator",
    "timer",
    "width",
];

/// The pragmas that set up the file, and so need only one connection to run them.
const DATABASE_PRAGMAS: &[&str] = &["page_size", "journal_mode"];

/// The other pragmas that have a field in [`Settings`].
const CONNECTION_PRAGMAS: &[&str] =
    &["busy_timeout", "cache_size", "foreign_keys", "synchronous", "wal_autocheckpoint"];

/// In `sqlite3`, each connection needs to be told its database. In `shakedown-sql` they share one.
const SQLITE3_OPEN: &str = "-- for sqlite3: .open case.db\n";

/// A step, and the offset of its text.
type Placed = (usize, Step);

pub(super) fn parse(text: &str) -> Result<SavedCase, Flaw> {
    let mut steps = read_steps(text)?;
    if steps.is_empty() {
        return Err(Flaw::new(0, "the script holds no statement"));
    }
    let settings = take_settings(&mut steps)?;
    let case = Case::new(settings, steps.into_iter().map(|(_, step)| step).collect());
    let label = |name: &str| {
        let comments = text.lines().map_while(|line| line.strip_prefix("--"));
        let values = comments.filter_map(|it| it.trim().strip_prefix(name)?.strip_prefix(':'));
        Some(values.map(str::trim).collect::<Vec<_>>().join("\n")).filter(|it| !it.is_empty())
    };
    let check_named = |name: String| Check::ALL.iter().copied().find(|check| check.name() == name);
    Ok(SavedCase {
        embeds_database: false,
        case,
        plant: label("plant"),
        check: label("check").and_then(check_named),
        seed: label("seed").and_then(|seed| seed.parse().ok()),
        note: label("note"),
    })
}

pub(super) fn read_steps(text: &str) -> Result<Vec<Placed>, Flaw> {
    let (mut steps, mut conn, mut offset) = (Vec::new(), 0, 0);
    while let Some(first) = tokens(&text[offset..]).find(|token| !token.is(";")) {
        offset += first.start;
        let rest = &text[offset..];
        if first.is(".") || first.is("#") {
            let line = rest.lines().next().unwrap_or_default();
            if let Some(command) = line.strip_prefix('.') {
                let step = obey(command, &mut conn).map_err(|why| Flaw::new(offset, why))?;
                steps.extend(step.map(|step| (offset, step)));
            }
            offset += line.len();
        } else {
            let sql = first_statement(rest).map_or(rest, |span| &rest[span]);
            check_complete(sql).map_err(|flaw| Flaw::new(offset + flaw.offset, flaw.message))?;
            steps.push((offset, Step::sql(conn, sql)));
            offset += sql.len();
        }
    }
    Ok(steps)
}

/// Follows one of the shell's commands, given without its dot.
fn obey(command: &str, conn: &mut ConnectionId) -> Result<Option<Step>, String> {
    let number = |word: &str| {
        word.parse().map_err(|_| format!("`{word}` is not a connection's number, from 0 to 255"))
    };
    match command.split_whitespace().collect::<Vec<_>>()[..] {
        ["connection", "close", word] => return Ok(Some(Step::new(number(word)?, Action::Close))),
        ["connection", word] => *conn = number(word)?,
        ["connection", ..] => {
            return Err("expected `.connection N` or `.connection close N`".into());
        }
        ["replicate", file] if !file.starts_with('-') => {
            return Ok(Some(Step::new(*conn, Action::Replicate)));
        }
        [name, ..] if DISPLAY_COMMANDS.contains(&name) => {}
        _ => return Err(format!("the shell command `.{}` can't be simulated", command.trim_end())),
    }
    Ok(None)
}

/// Finds what shows that a statement was cut short, or has swallowed the lines after it.
/// Other bad SQL is a valid step: the target has to reject it as the reference does.
fn check_complete(sql: &str) -> Result<(), Flaw> {
    let all: Vec<Token> = tokens(sql).collect();
    let begins_line = |token: &Token| sql[..token.start].ends_with('\n');
    let is_command = |pair: &&[Token]| pair[0].is(".") && pair[1].is("connection");
    if let Some(pair) = all.windows(2).filter(is_command).find(|pair| begins_line(&pair[0])) {
        return Err(Flaw::new(pair[0].start, "the statement before this line has no semicolon"));
    }
    let Some(last) = all.last() else { return Ok(()) };
    // A quote that is never closed takes in whatever follows.
    if tokens(&format!("{} ;", last.text)).count() == 1 {
        return Err(Flaw::new(last.start, "this quote is never closed"));
    }
    let is_open = last.depth > 0 || last.is("(");
    match all.iter().rfind(|token| token.depth == 0).filter(|_| is_open) {
        Some(open) => Err(Flaw::new(open.start, "this parenthesis is never closed")),
        None => Ok(()),
    }
}

/// Takes out the pragmas with which every connection begins, as far as settings can stand for them.
fn take_settings(steps: &mut Vec<Placed>) -> Result<Settings, Flaw> {
    let mut openings: BTreeMap<ConnectionId, Vec<(usize, Pragma)>> = BTreeMap::new();
    let mut begun = BTreeSet::new();
    for (offset, step) in steps.iter() {
        let opening = openings.entry(step.conn).or_default();
        let pragma = step.action.sql().and_then(Pragma::parse);
        match pragma.filter(is_setting) {
            Some(pragma) if !begun.contains(&step.conn) => opening.push((*offset, pragma)),
            _ => drop(begun.insert(step.conn)),
        }
    }
    let first = steps.first().map_or(&[][..], |(_, step)| &openings[&step.conn]);
    let mut settings = Settings::default();
    for (offset, pragma) in first {
        let has_it = |opening: &Vec<(usize, Pragma)>| opening.iter().any(|(_, it)| it == pragma);
        if DATABASE_PRAGMAS.contains(&pragma.name.as_str()) || openings.values().all(has_it) {
            let setting = format!("{}={}", pragma.name, pragma.value.as_deref().unwrap_or(""));
            settings.set_pragma(&setting).map_err(|message| Flaw::new(*offset, message))?;
            for (repeat, _) in openings.values().flatten().filter(|(_, it)| it == pragma) {
                steps.retain(|(offset, _)| offset != repeat);
            }
        }
    }
    Ok(settings)
}

/// Whether a field of [`Settings`] stands for the pragma. A negative cache size is in KiB, and has none.
fn is_setting(pragma: &Pragma) -> bool {
    let name = pragma.name.as_str();
    (DATABASE_PRAGMAS.contains(&name) || CONNECTION_PRAGMAS.contains(&name))
        && pragma.value.as_ref().is_some_and(|value| !value.starts_with('-'))
}

pub(super) fn write(saved: &SavedCase) -> Option<String> {
    let Case { settings, steps } = &saved.case;
    let is_plain = settings.powersafe_overwrite && !settings.processes.are_several();
    if !is_plain || settings.application.is_some() || steps.is_empty() {
        return None;
    }
    let mut text = write_labels(saved);
    let (mut current, mut opened) = (0, BTreeSet::new());
    for step in steps {
        let line = plain_line(step)?;
        if std::mem::replace(&mut current, step.conn) != step.conn {
            let _ = writeln!(text, ".connection {current}");
        }
        if opened.insert(step.conn) {
            if steps.iter().any(|other| other.conn != 0) {
                text += SQLITE3_OPEN;
            }
            text.extend(opening_pragmas(settings).map(|pragma| pragma + ";\n"));
        }
        let _ = writeln!(text, "{line}");
    }
    Some(text)
}

fn write_labels(saved: &SavedCase) -> String {
    let labels = [
        ("note", saved.note.clone()),
        ("plant", saved.plant.clone()),
        ("check", saved.check.map(|check| check.name().to_owned())),
        ("seed", saved.seed.map(|seed| seed.to_string())),
    ];
    let mut text = String::new();
    for (name, value) in labels {
        for line in value.iter().flat_map(|value| value.lines()) {
            let _ = writeln!(text, "-- {name}: {line}");
        }
    }
    text
}

/// The settings that differ from the defaults, and the journal mode, whose default is not a shell's.
fn opening_pragmas(settings: &Settings) -> impl Iterator<Item = String> {
    let defaults = Settings::default().statements();
    let statements = settings.statements().into_iter();
    statements.filter(move |sql| sql.contains("journal_mode") || !defaults.contains(sql))
}

/// The step as a shell would run it, if one can.
fn plain_line(step: &Step) -> Option<String> {
    match &step.action {
        _ if !step.faults.is_empty() || step.timing.is_some() => None,
        _ if step.retries > 0 || step.cross_check => None,
        Action::Sql { sql, params } => Some(plain_statement(sql, params)? + ";"),
        Action::Replicate => Some(".replicate replica.db".to_owned()),
        _ => None,
    }
}

fn plain_statement(sql: &str, params: &[Value]) -> Option<String> {
    let sql = inline_parameters(&sql[first_statement(sql)?], params);
    let is_plain = check_complete(&sql).is_ok()
        && !sql.starts_with(['.', '#'])
        && !tokens(&sql).any(|token| {
            token.is_any(&[HARNESS_FUNCTION.0, UNDECLARED_FUNCTION, HARNESS_COLLATION.0])
        });
    is_plain.then_some(sql)
}

/// The statement with each parameter's value in its place, numbered as SQLite numbers them.
pub(crate) fn inline_parameters(sql: &str, params: &[Value]) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    let (mut numbers, mut highest) = (BTreeMap::new(), 0usize);
    for token in tokens(sql).filter(|token| token.kind == TokenKind::Parameter) {
        let next = highest.saturating_add(1);
        let number = match token.text.strip_prefix('?') {
            Some(digits) => digits.parse().unwrap_or(next),
            None => *numbers.entry(token.text).or_insert(next),
        };
        highest = highest.max(number);
        let value = number.checked_sub(1).and_then(|index| params.get(index));
        let literal = value.unwrap_or(&Value::Null).to_string();
        text += &sql[copied..token.start];
        // Two minus signs would begin a comment, and two words would run together.
        if text.ends_with(|last: char| last == '-' || last.is_alphanumeric()) {
            text.push(' ');
        }
        text += &literal;
        copied = token.span().end;
    }
    text + &sql[copied..]
}
