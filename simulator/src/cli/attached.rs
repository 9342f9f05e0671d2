//! Finds the files that a migration attaches, so that it gets copies of them and not empty ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::case::application::{Application, MIGRATION, Snapshot};
use crate::run::DATABASE_PATH;
use crate::sql::{TokenKind, tokens};

/// By the names that SQLite opens them under. One that is missing is made, as by SQLite.
pub(super) fn files_of(application: &Application) -> Result<BTreeMap<String, Snapshot>, String> {
    let statements = application.program().transaction(MIGRATION).into_iter();
    let names = statements.flat_map(|it| &it.statements).filter_map(|it| file_name(&it.sql));
    let beside = application.snapshot().and_then(|it| Path::new(&it.name).parent());
    let mut files = BTreeMap::new();
    for name in names.filter(|name| name != DATABASE_PATH) {
        let mut places = [PathBuf::from(&name)].into_iter().chain(beside.map(|it| it.join(&name)));
        if let Some(path) = places.find(|it| it.is_file()) {
            files.insert(name, Snapshot::read(&path)?);
        }
    }
    Ok(files)
}

/// The file of `ATTACH 'name' AS …`. A URI that names a VFS has none that could be opened.
fn file_name(sql: &str) -> Option<String> {
    let mut words = tokens(sql).filter(|word| !word.is("DATABASE"));
    words.next().filter(|word| word.is("ATTACH"))?;
    let is_text = |kind| matches!(kind, TokenKind::String | TokenKind::QuotedName);
    let name = words.next().filter(|word| is_text(word.kind))?.unquoted();
    words.next().filter(|word| word.is("AS"))?;
    let Some(uri) = name.strip_prefix("file:") else { return Some(name) };
    let (path, options) = uri.split_once('?').unwrap_or((uri, ""));
    (!options.contains("vfs=")).then(|| path.strip_prefix("//").unwrap_or(path).to_owned())
}
