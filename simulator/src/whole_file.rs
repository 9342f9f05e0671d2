//! Writes a file whole or not at all: as a draft beside its place, which is then renamed.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::NamedTempFile;

/// Who may read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Readers {
    Owner,
    /// Whoever the umask lets.
    Usual,
}

/// Writes the file, in place of any that is there.
pub(crate) fn replace(path: &Path, text: &str, readers: Readers) -> io::Result<()> {
    draft(path, text, readers)?.persist(path)?;
    Ok(())
}

/// Writes the file, unless anything has its name.
pub(crate) fn create(path: &Path, text: &str, readers: Readers) -> io::Result<()> {
    draft(path, text, readers)?.persist_noclobber(path)?;
    Ok(())
}

fn draft(path: &Path, text: &str, readers: Readers) -> io::Result<NamedTempFile> {
    let mode = if readers == Readers::Owner { 0o600 } else { 0o666 };
    let mut builder = tempfile::Builder::new();
    let builder = builder.permissions(Permissions::from_mode(mode));
    let mut draft = builder.tempfile_in(path.parent().unwrap_or(path))?;
    draft.write_all(text.as_bytes())?;
    Ok(draft)
}
