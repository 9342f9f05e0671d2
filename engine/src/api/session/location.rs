//! What the file name in ATTACH or VACUUM INTO stands for.

use std::path::PathBuf;

use crate::{Error, Result};

pub(super) enum Location {
    Memory,
    /// In memory while it is small, and then in a scratch file.
    Temporary,
    File(PathBuf, Mode),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Read,
    /// The file must exist.
    Write,
    Create,
}

impl Location {
    /// A path, or one of SQLite's `file:` URIs.
    pub(super) fn parse(name: &str) -> Result<Self> {
        let Some(uri) = name.strip_prefix("file:") else { return Ok(Self::of(name, Mode::Create)) };
        let uri = uri.split_once('#').map_or(uri, |(before, _)| before);
        let (mut path, query) = uri.split_once('?').unwrap_or((uri, ""));
        if let Some(rest) = path.strip_prefix("//") {
            let authority;
            (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            if !["", "localhost"].contains(&authority) {
                return Err(Error::sql(format!("invalid uri authority: {authority}")));
            }
        }
        let (mut mode, mut is_in_memory) = (Mode::Create, false);
        for parameter in query.split('&') {
            match parameter {
                "mode=ro" => mode = Mode::Read,
                "mode=rw" => mode = Mode::Write,
                "mode=memory" => is_in_memory = true,
                "" | "mode=rwc" | "cache=private" => {}
                _ => return Err(Error::unsupported(&format!("the URI parameter {parameter}"))),
            }
        }
        let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        Ok(if is_in_memory { Self::Memory } else { Self::of(&path, mode) })
    }

    fn of(path: &str, mode: Mode) -> Self {
        match path {
            "" => Self::Temporary,
            ":memory:" => Self::Memory,
            _ => Self::File(path.into(), mode),
        }
    }
}
