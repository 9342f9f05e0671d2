//! The arguments of `.cdc`.

use crate::failure::Outcome;
use crate::files::file_name;
use crate::words::number;
use shakedown_engine::capture::Change;
use std::path::Path;

const USAGE: &str = "usage: .cdc [--log TABLE] [--follow] [--append FILE] [--table TABLE]... \
                     [--events rows|schema|all] [--rowid] [--snapshot|ID]";

#[derive(Clone, Copy, Default, PartialEq)]
enum Events {
    #[default]
    Rows,
    Schema,
    All,
}

#[derive(Default)]
pub struct Options<'a> {
    pub log: Option<&'a str>,
    pub after: Option<i64>,
    pub follows: bool,
    pub begins_with_snapshot: bool,
    pub append_to: Option<&'a Path>,
    /// Whether a hidden rowid is the key even where the table declares another.
    pub keys_by_rowid: bool,
    /// Those whose rows are wanted; all if there are none.
    pub tables: Vec<&'a str>,
    events: Events,
}

impl<'a> Options<'a> {
    pub fn parse(arguments: &[&'a str]) -> Outcome<Self> {
        let (mut options, mut words) = (Self::default(), arguments.iter().copied());
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or_else(|| format!("{word} needs a value; {USAGE}"));
            match word {
                "--log" => options.log = Some(value()?),
                "--follow" => options.follows = true,
                "--snapshot" => options.begins_with_snapshot = true,
                "--append" => options.append_to = Some(file_name(value()?)?),
                "--rowid" => options.keys_by_rowid = true,
                "--table" => options.tables.push(value()?),
                "--events" => {
                    options.events = match value()? {
                        "rows" => Events::Rows,
                        "schema" => Events::Schema,
                        "all" => Events::All,
                        other => return Err(format!("unknown events: {other}; {USAGE}").into()),
                    }
                }
                _ if word.starts_with("--") => {
                    return Err(format!("unknown option: {word}; {USAGE}").into());
                }
                _ if options.after.is_some() => return Err(USAGE.to_owned().into()),
                id => options.after = Some(number::<i64>(id)?.max(0)),
            }
        }
        if options.begins_with_snapshot && options.after.is_some() {
            return Err(format!("a snapshot has a position of its own; {USAGE}").into());
        }
        Ok(options)
    }

    pub fn wants(&self, change: &Change) -> bool {
        match change {
            Change::Row { table, .. } => self.wants_rows_of(table),
            _ => self.events != Events::Rows,
        }
    }

    pub fn wants_rows_of(&self, table: &str) -> bool {
        let is_named = self.tables.iter().any(|name| name.eq_ignore_ascii_case(table));
        self.events != Events::Schema && (is_named || self.tables.is_empty())
    }
}
