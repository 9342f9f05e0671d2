//! Migrations as tools keep them: with up and down sections, and each in a transaction of the tool's.

use serde::{Deserialize, Serialize};

use super::{MIGRATION, Program, Statement, Text, Transaction};
use crate::sql::{Kind, begins_with};

/// Files that run one after the other. The tool notes each that is done.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Migrations {
    pub name: String,
    pub files: Vec<MigrationFile>,
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MigrationFile {
    pub text: Text,
    /// It runs between a BEGIN and a COMMIT that it doesn't have.
    pub is_wrapped: bool,
}

/// A line that a tool reads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Up { is_wrapped: bool },
    Down,
    NoTransaction,
    Variables,
}

/// Those of dbmate, goose, sql-migrate and sqlx. Bare words count only in a file that has both.
fn mark(line: &str, has_bare_marks: bool) -> Option<Mark> {
    let comment = line.trim().strip_prefix("--")?.to_ascii_lowercase().replacen(": ", ":", 1);
    let words = Vec::from_iter(comment.split_whitespace());
    let up = |options: &[&str]| {
        let opts_out = options.iter().any(|it| ["transaction:false", "notransaction"].contains(it));
        Mark::Up { is_wrapped: !opts_out }
    };
    Some(match words[..] {
        ["migrate:up", ref options @ ..] | ["+goose" | "+migrate", "up", ref options @ ..] => {
            up(options)
        }
        ["migrate:down", ..] | ["+goose" | "+migrate", "down", ..] => Mark::Down,
        ["+goose", "no", "transaction"] | ["no-transaction"] => Mark::NoTransaction,
        ["+goose", "envsub", "on"] => Mark::Variables,
        ["up"] if has_bare_marks => up(&[]),
        ["down"] if has_bare_marks => Mark::Down,
        _ => return None,
    })
}

/// The text with empty lines in the place of each down section.
pub(super) fn without_downs(text: &str) -> String {
    let has = |wanted| text.lines().any(|it| mark(it, false).is_none() && mark(it, true) == wanted);
    let has_bare_marks = has(Some(Mark::Up { is_wrapped: true })) && has(Some(Mark::Down));
    let mut is_down = false;
    let lines = text.lines().map(|line| {
        let found = mark(line, has_bare_marks);
        is_down = found == Some(Mark::Down) || is_down && !matches!(found, Some(Mark::Up { .. }));
        match found {
            Some(Mark::Up { .. }) if mark(line, false).is_none() => "-- migrate:up",
            // goose takes it for the whole file, wherever it stands.
            Some(Mark::NoTransaction) => line,
            _ if is_down => "",
            _ => line,
        }
    });
    Vec::from_iter(lines).join("\n")
}

impl Text {
    fn marks(&self) -> impl Iterator<Item = (usize, Mark)> {
        self.lines.iter().enumerate().filter_map(|(at, line)| Some((at, mark(line, false)?)))
    }

    pub fn has_up_section(&self) -> bool {
        self.marks().any(|(_, mark)| matches!(mark, Mark::Up { .. }))
    }

    /// One for each up section, or else the whole. `is_wrapped` is for a file that doesn't say.
    pub fn migration_files(&self, is_wrapped: bool) -> Result<Vec<MigrationFile>, String> {
        if let Some((at, _)) = self.marks().find(|it| it.1 == Mark::Variables) {
            return Err(format!(
                "{}:{}: goose would fill in variables here. Sweep a copy that has their values",
                self.name,
                at + 1
            ));
        }
        let ups = self.marks().filter_map(|(at, mark)| match mark {
            Mark::Up { is_wrapped } => Some((at, is_wrapped)),
            _ => None,
        });
        let mut ups = Vec::from_iter(ups);
        let first = (0, ups.first().map_or(is_wrapped, |it| it.1));
        ups.splice(..ups.len().min(1), [first]);
        let opts_out = self.marks().any(|it| it.1 == Mark::NoTransaction);
        let file = |(place, &(start, is_wrapped)): (usize, &(usize, bool))| {
            let end = ups.get(place + 1).map_or(self.lines.len(), |it| it.0);
            let lines = [&vec![String::new(); start][..], &self.lines[start..end]].concat();
            let text = Self { name: self.name.clone(), lines };
            let is_wrapped = is_wrapped && !opts_out && !text.begins_transaction()?;
            Ok(MigrationFile { text, is_wrapped })
        };
        ups.iter().enumerate().map(file).collect()
    }

    /// Whether it has a BEGIN of its own. One after a COMMIT makes up for having ended the tool's.
    pub fn begins_transaction(&self) -> Result<bool, String> {
        let statements = Program::of(self)?.setup;
        let is_border = |it: &&Statement| {
            Kind::of(&it.sql) == Kind::Commit && !begins_with(&it.sql, "RELEASE")
                || begins_with(&it.sql, "BEGIN")
        };
        Ok(statements.iter().find(is_border).is_some_and(|it| begins_with(&it.sql, "BEGIN")))
    }
}

impl Migrations {
    pub(super) fn program(&self) -> Result<Program, String> {
        let (mut whole, mut migration) =
            (Program::default(), Transaction::new(MIGRATION, self.name.clone()));
        for MigrationFile { text, is_wrapped } in &self.files {
            let mut program = Program::of(text)?;
            if let Some(transaction) = program.transactions.first() {
                let place = &transaction.place;
                return Err(format!(
                    "{place}: all of this file is a migration, so it needs no such line"
                ));
            }
            let mut statements = std::mem::take(&mut program.setup);
            if *is_wrapped && !statements.is_empty() {
                let own = |sql: &str| Statement::new(sql.to_owned(), text.name.clone());
                statements = [vec![own("BEGIN")], statements, vec![own("COMMIT")]].concat();
            }
            statements.last_mut().into_iter().for_each(|last| last.ends_file = true);
            migration.statements.extend(statements);
            whole.overlay(program);
        }
        if migration.statements.is_empty() {
            return Err(format!("{}: there is no statement to run", self.name));
        }
        whole.transactions.push(migration);
        Ok(whole)
    }
}
