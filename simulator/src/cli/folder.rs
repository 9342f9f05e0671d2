//! A folder of numbered migrations: which of its files are to run, in which order, and how.

use std::fs;
use std::path::{Path, PathBuf};

use crate::case::application::{MigrationFile, Migrations, Program, Text};
use crate::migration::Applied;
use crate::report::counted;
use crate::sql::Pragma;

/// What a tool's migration may be written in, if not in SQL.
const CODE: [&str; 7] = ["cjs", "go", "js", "mjs", "py", "rb", "ts"];

/// What a migration's own folder calls it: Diesel's name, and Prisma's.
const INNER_NAMES: [&str; 2] = ["up.sql", "migration.sql"];

/// A number this long is a time, which only a tool would put there.
const TIME_DIGITS: usize = 10;

pub(super) struct MigrationFolder {
    path: PathBuf,
    /// In their order.
    entries: Vec<Entry>,
    unnumbered: Vec<String>,
}

struct Entry {
    number: Number,
    /// In lower case.
    name: String,
    path: PathBuf,
}

/// The groups of digits with which a name begins, as in `V1.2__x` or `2024-01-31-120000_x`.
struct Number(Vec<String>);

impl Number {
    fn of(name: &str) -> Option<Self> {
        let mut groups = name.strip_prefix(['v', 'V']).unwrap_or(name).split(['_', '-', '.', ' ']);
        let first = String::from_iter(groups.next()?.chars().take_while(char::is_ascii_digit));
        let is_number = |it: &&str| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit());
        let rest = groups.take_while(is_number).map(str::to_owned);
        (!first.is_empty()).then(|| Self([first].into_iter().chain(rest).collect()))
    }

    fn values(&self) -> Vec<u128> {
        self.0.iter().map(|it| it.parse().unwrap_or(u128::MAX)).collect()
    }

    /// Whether a tool's note of a version means this one.
    fn is(&self, noted: &Self) -> bool {
        let whole = |number: &Self| number.0.concat().parse::<u128>().ok();
        self.values() == noted.values() || noted.0.len() == 1 && whole(self) == whole(noted)
    }
}

impl Entry {
    fn is_code(&self) -> bool {
        self.name.rsplit_once('.').is_some_and(|(_, extension)| CODE.contains(&extension))
    }

    /// Whether it is named as some tool that opens a transaction for each file has it.
    fn has_tools_name(&self) -> bool {
        let is_timed = self.number.0.concat().len() >= TIME_DIGITS;
        !self.path.ends_with(INNER_NAMES[1])
            && (is_timed
                || self.name.ends_with(".up.sql")
                || self.name.starts_with('v') && self.name.contains("__")
                || self.path.ends_with(INNER_NAMES[0]))
    }

    /// Diesel's way to say so.
    fn opts_out(&self) -> bool {
        let settings = fs::read_to_string(self.path.with_file_name("metadata.toml"));
        settings.is_ok_and(|it| it.replace(' ', "").contains("run_in_transaction=false"))
    }
}

/// `003_scale_down.sql` undoes nothing, unless there is a `003_scale_up.sql`.
fn is_down(name: &str, names: &[String]) -> bool {
    let has_twin = |down: &str, up: &str| {
        name.strip_suffix(down).is_some_and(|stem| names.contains(&format!("{stem}{up}")))
    };
    name.split('.').skip(1).any(|part| ["down", "undo", "rollback"].contains(&part))
        || has_twin("down.sql", "up.sql")
}

impl MigrationFolder {
    pub fn list(path: &Path) -> Result<Self, String> {
        let unreadable = |cause| format!("{}: {cause}", path.display());
        let found = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let found = found.map_err(unreadable)?;
        let name_of = |it: &fs::DirEntry| it.file_name().to_string_lossy().to_ascii_lowercase();
        let names = Vec::from_iter(found.iter().map(name_of));
        let mut folder =
            Self { path: path.to_owned(), entries: Vec::new(), unnumbered: Vec::new() };
        for (found, name) in found.iter().zip(&names).filter(|it| !is_down(it.1, &names)) {
            let inner = INNER_NAMES.iter().map(|it| found.path().join(it)).find(|it| it.is_file());
            let is_sql = inner.is_some() || name.ends_with(".sql") && !name.starts_with('.');
            let path = inner.unwrap_or_else(|| found.path());
            match Number::of(name).map(|number| Entry { number, name: name.clone(), path }) {
                Some(entry) if is_sql || entry.is_code() => folder.entries.push(entry),
                None if is_sql => {
                    folder.unnumbered.push(found.file_name().to_string_lossy().into())
                }
                _ => {}
            }
        }
        folder.entries.sort_by_cached_key(|it| (it.number.values(), it.name.clone()));
        folder.unnumbered.sort();
        if folder.entries.iter().all(Entry::is_code) {
            return Err(format!(
                "{}: the folder holds no numbered .sql file, such as 001_start.sql. For migrations \
                 in another language, use `shakedown run`",
                path.display()
            ));
        }
        Ok(folder)
    }

    /// Whether nothing but a migration tool would keep such files.
    pub fn is_a_tools(&self) -> bool {
        let has_section = |it: &Entry| Text::read(&it.path).is_ok_and(|it| it.has_up_section());
        self.entries.iter().any(|it| it.has_tools_name() || has_section(it))
    }

    /// The files that the database has yet to get, and what the user should know of that choice.
    /// `wraps` is what the user has said of transactions.
    pub fn pending(
        &self,
        applied: &Applied,
        wraps: Option<bool>,
    ) -> Result<(Migrations, Vec<String>), String> {
        let read = |it: &Entry| (!it.is_code()).then(|| Text::read(&it.path)).transpose();
        let texts = self.entries.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let versions = texts.iter().map(|it| it.as_ref().map_or(Ok(None), version_set_by));
        let versions = versions.collect::<Result<Vec<_>, _>>()?;
        let is_done = self.done(applied, &versions);
        let mut is_by_hand = versions.iter().any(Option::is_some);
        for text in texts.iter().flatten() {
            is_by_hand |= text.begins_transaction()?;
        }
        let is_by_tool = self.entries.iter().any(Entry::has_tools_name)
            || self.path.join("meta/_journal.json").exists()
            || applied.has_table
                && !self.entries.iter().any(|it| it.path.ends_with(INNER_NAMES[1]));
        let wraps = wraps.unwrap_or(is_by_tool && !is_by_hand);
        let (mut files, mut has_unmarked) = (Vec::<MigrationFile>::new(), false);
        for ((entry, text), _) in self.entries.iter().zip(&texts).zip(&is_done).filter(|it| !it.1) {
            let text = text.as_ref().ok_or_else(|| {
                let path = entry.path.display();
                format!(
                    "{path}: this migration isn't SQL. Test the whole tool with `shakedown run`"
                )
            })?;
            has_unmarked |= !text.has_up_section();
            files.extend(text.migration_files(wraps && !entry.opts_out())?);
        }
        let (name, done) =
            (self.path.display().to_string(), is_done.iter().filter(|it| **it).count());
        let (Some(first), Some(last)) = (files.first(), files.last()) else {
            return Err(format!(
                "{name}: the database has had all of these migrations. Give --from an older copy"
            ));
        };
        let mut notes = vec![format!(
            "{} to run, from {} to {}{}",
            counted((is_done.len() - done) as u64, "file"),
            first.text.name,
            last.text.name,
            if done > 0 {
                format!(". The database has had the other {done}")
            } else {
                String::new()
            }
        )];
        notes.extend(has_unmarked.then(|| match wraps {
            true => "each file gets a transaction, as from most tools. If yours opens none, say --file-transactions off",
            false => "each file runs as it is written. If your tool opens a transaction for each, say --file-transactions on",
        }.to_owned()));
        let unnumbered = self.unnumbered.join(", ");
        notes.extend(
            (!unnumbered.is_empty())
                .then(|| format!("left out, for lack of a number: {unnumbered}")),
        );
        Ok((Migrations { name, files }, notes))
    }

    /// For each entry, whether the database has had it. `versions` has the `user_version` that each sets.
    fn done(&self, applied: &Applied, versions: &[Option<i64>]) -> Vec<bool> {
        let first = |entry: &Entry| i64::try_from(entry.number.values()[0]).ok();
        let version = Some(applied.user_version).filter(|&it| it > 0);
        let last_done = match version {
            _ if applied.has_table => self
                .entries
                .iter()
                .rposition(|it| applied.newest.is_some() && first(it) <= applied.newest),
            Some(_) if versions.iter().any(Option::is_some) => {
                versions.iter().rposition(|it| it.is_some() && *it <= version)
            }
            Some(_) => self.entries.iter().rposition(|it| first(it) == version),
            None => None,
        };
        let listed = Vec::from_iter(applied.listed.iter().filter_map(|it| Number::of(it)));
        let is_listed = |entry: &Entry| {
            let head = Number(entry.number.0[..1].to_vec());
            let is_only = self.entries.iter().filter(|it| first(it) == first(entry)).count() == 1;
            listed.iter().any(|it| entry.number.is(it) || is_only && head.is(it))
        };
        let entries = self.entries.iter().enumerate();
        entries.map(|(place, it)| Some(place) <= last_done || is_listed(it)).collect()
    }
}

fn version_set_by(text: &Text) -> Result<Option<i64>, String> {
    let statements = Program::of(text)?.setup;
    let mut pragmas = statements.iter().filter_map(|it| Pragma::parse(&it.sql));
    Ok(pragmas.rfind(|it| it.name == "user_version").and_then(|it| it.value?.parse().ok()))
}
