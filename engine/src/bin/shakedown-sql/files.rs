//! The files that the shell makes. They hold the database's content, so they are as private as it is.

use crate::failure::{Failure, Outcome};
use shakedown_engine::io::Permissions;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// The widest modes of a new file, before the umask.
pub const DATABASE_MODE: u32 = 0o644;
pub const TEXT_MODE: u32 = 0o666;

/// The open database's file.
pub struct DatabaseFile {
    /// Its one name. A database in memory has none.
    path: Option<PathBuf>,
    /// What had that name at first.
    identity: Option<(u64, u64)>,
}

impl DatabaseFile {
    pub fn at(path: Option<&Path>) -> Self {
        Self { path: path.map(resolved), identity: path.and_then(identity) }
    }

    /// Fails if the file has lost its name, after which no other process will write to it.
    pub fn require_in_place(&self) -> Outcome {
        match &self.path {
            Some(path) if identity(path) != self.identity => {
                Err(format!("\"{}\" has been moved, replaced or removed", path.display()).into())
            }
            _ => Ok(()),
        }
    }

    /// Makes an empty database, under a name that is free.
    pub fn create_new(&self, path: &Path) -> Outcome {
        self.require_other(path)?;
        self.create_private(path, DATABASE_MODE)
            .map(drop)
            .map_err(|error| format!("cannot create \"{}\": {error}", path.display()).into())
    }

    /// Makes the file if it is missing, so that whoever opens it next finds it private.
    pub fn create_if_missing(&self, path: &Path, mode: u32) -> Outcome {
        self.require_other(path)?;
        if !path.exists() {
            match self.create_private(&resolved(path), mode) {
                // If another process has come first, the file is no longer missing.
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(Failure::cannot_open(path, error));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn create_private(&self, path: &Path, mode: u32) -> io::Result<File> {
        let create = |withheld: u32| {
            File::options().write(true).create_new(true).mode(mode & !withheld).open(path)
        };
        let source = match self.path.as_ref().map(fs::metadata) {
            None => return create(0),
            Some(Ok(metadata)) => Permissions::from(&metadata),
            Some(Err(_)) => return create(0o077),
        };
        let withheld = source.withheld_from(source.group);
        let file = create(withheld)?;
        // Only now is its group known. Whoever has opened it meanwhile keeps an empty file.
        match source.withheld_from(file.metadata()?.gid()) | withheld {
            more if more == withheld => Ok(file),
            more => fs::remove_file(path).and_then(|()| create(more)),
        }
    }

    /// Fails if writing to `path` would harm the database.
    pub fn require_other(&self, path: &Path) -> Outcome {
        let Some(database) = &self.path else { return Ok(()) };
        let (name, own) = (resolved(path).into_os_string(), database.as_os_str());
        let suffix = name.as_encoded_bytes().strip_prefix(own.as_encoded_bytes());
        if matches!(suffix, Some(b"" | b"-wal" | b"-wal-new" | b"-journal" | b"-shm"))
            || identity(path).is_some_and(|file| Some(file) == identity(database))
        {
            return Err(Failure::cannot_open(
                path,
                "it is a file of the open database, and locked",
            ));
        }
        Ok(())
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|it| (it.dev(), it.ino()))
}

/// The absolute name, with links followed, of a file that may not exist yet.
fn resolved(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let follow = |path: &PathBuf| Some(path.with_file_name("").join(path.read_link().ok()?));
    let targets = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS);
    let target = targets.last().unwrap_or_default();
    let absolute = std::path::absolute(&target).unwrap_or(target);
    match (absolute.parent().map(fs::canonicalize), absolute.file_name()) {
        (Some(Ok(folder)), Some(name)) => folder.join(name),
        _ => absolute,
    }
}

/// A word that names a file. `sqlite3` gives some words other meanings, which this shell lacks.
pub fn file_name(word: &str) -> Outcome<&Path> {
    if word.starts_with('|') {
        return Err(format!("not supported: piping to or from a command: {word}").into());
    }
    if word.starts_with('-') {
        return Err(format!("unknown option: {word}").into());
    }
    Ok(Path::new(word))
}

/// The file that a database's name stands for. `None` is a database in memory.
pub fn database_name(name: Option<&Path>) -> Outcome<Option<&Path>> {
    match name.map(|name| name.as_os_str().as_encoded_bytes()) {
        None | Some(b"" | b":memory:") => Ok(None),
        Some([b'f', b'i', b'l', b'e', b':', ..]) => {
            Err("not supported: file: URIs; give the file's path, and --readonly if need be"
                .to_owned()
                .into())
        }
        Some(_) => Ok(name),
    }
}
