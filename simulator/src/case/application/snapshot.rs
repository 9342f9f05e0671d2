//! A copy of a user's database, with its WAL or journal.
//!
//! The files are read as bytes. No SQLite ever opens the originals, as even a reader may recover
//! or checkpoint them.
//!
//! In a case file it takes one of two forms: [embedded](Snapshot::embedded), with the bytes, or a
//! [reference](Snapshot::reference), with their hashes and the places to look for them.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::case::JournalMode;
use crate::privacy;

/// A run keeps several readings of every row in memory.
const MAX_FILE_MIB: u64 = 16;

const MAGIC: &[u8] = b"SQLite format 3\0";
const PAGE_SIZE_OFFSET: usize = 16;
const READ_VERSION_OFFSET: usize = 19;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Snapshot {
    /// The path as the user gave it.
    pub name: String,
    /// The absolute path of the database, or of a case that embeds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// Only a reference has these, and then no bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<Hashes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wal: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    journal: Option<Bytes>,
}

/// What `sha256sum` prints for each file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Hashes {
    database: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    wal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    journal: Option<String>,
}

/// Where a database lies is no part of what it is, so shards on different machines agree.
impl Hash for Snapshot {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.name, &self.database, &self.wal, &self.journal).hash(hasher);
    }
}

impl Snapshot {
    pub fn read(path: &Path) -> Result<Self, String> {
        privacy::note_database();
        let named = |problem: &dyn std::fmt::Display| format!("{}: {problem}", path.display());
        let read = || Self::read_once(path).map_err(|cause| named(&cause));
        let snapshot = read()?;
        if read()? != snapshot {
            return Err(named(&"it changed while it was read: stop its writers, or use a backup"));
        }
        let bytes = snapshot.main_file();
        // A hot journal can restore even the header.
        if !bytes.is_empty() && !bytes.starts_with(MAGIC) && snapshot.journal.is_none() {
            return Err(named(&"this is not a SQLite database, or it is encrypted"));
        }
        Ok(snapshot)
    }

    fn read_once(path: &Path) -> io::Result<Self> {
        // The WAL and the journal lie beside the file that a link leads to.
        let real = fs::canonicalize(path)?;
        let beside = |suffix: &str| {
            let mut name = real.clone().into_os_string();
            name.push(suffix);
            match Bytes::read(Path::new(&name)) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
                Err(cause) => Err(io::Error::other(format!("its {suffix} file: {cause}"))),
                Ok(bytes) => Ok(Some(bytes)),
            }
        };
        Ok(Self {
            name: path.display().to_string(),
            path: Some(real.display().to_string()),
            sha256: None,
            database: Some(Bytes::read(&real)?),
            wal: beside("-wal")?,
            journal: beside("-journal")?,
        })
    }

    /// Whether it has the bytes, and is no mere reference.
    pub(in crate::case) fn is_whole(&self) -> bool {
        self.database.is_some()
    }

    /// The form that holds the bytes, and says nothing of this machine.
    pub(in crate::case) fn embedded(&self) -> Self {
        Self { path: None, ..self.clone() }
    }

    /// The form that holds none of the user's data.
    pub(in crate::case) fn reference(&self) -> Self {
        let (name, path) = (self.name.clone(), self.path.clone());
        Self { name, path, sha256: self.hashes(), ..Self::default() }
    }

    /// The same, as found in the case file at `path`.
    pub(in crate::case) fn held_by(&self, path: &Path) -> Self {
        let path = fs::canonicalize(path).ok().map(|path| path.display().to_string());
        Self { path, sha256: None, ..self.clone() }
    }

    /// Where the case at `case` looks for it: where it was, under the name that it was given, and
    /// beside the case.
    pub(in crate::case) fn places(&self, case: &Path) -> Vec<PathBuf> {
        let known = Vec::from_iter(self.path.iter().chain([&self.name]).map(PathBuf::from));
        let beside = known.iter().filter_map(|path| Some(case.with_file_name(path.file_name()?)));
        known.iter().cloned().chain(beside).collect()
    }

    /// The snapshot that this one stands for, if `found` has its bytes.
    pub(in crate::case) fn filled_from(&self, found: Self) -> Option<Self> {
        let is_same = found.is_whole() && found.hashes() == self.hashes();
        is_same.then(|| Self { name: self.name.clone(), ..found })
    }

    /// An empty WAL or journal comes and goes with readers, and means nothing.
    fn hashes(&self) -> Option<Hashes> {
        let hash = |bytes: &Bytes| format!("{:x}", Sha256::digest(&bytes.0));
        let beside = |file: &Option<Bytes>| file.as_ref().filter(|it| !it.0.is_empty()).map(hash);
        let Some(database) = self.database.as_ref().map(hash) else { return self.sha256.clone() };
        Some(Hashes { database, wal: beside(&self.wal), journal: beside(&self.journal) })
    }

    fn main_file(&self) -> &[u8] {
        self.database.as_ref().map_or(&[], |bytes| &bytes.0)
    }

    /// Each file's content, with what its name adds to the database's.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, &[u8])> {
        let files = [self.database.as_ref(), self.wal.as_ref(), self.journal.as_ref()];
        ["", "-wal", "-journal"]
            .into_iter()
            .zip(files)
            .filter_map(|(suffix, bytes)| Some((suffix, &*bytes?.0)))
    }

    pub fn size_bytes(&self) -> usize {
        self.files().map(|(_, bytes)| bytes.len()).sum()
    }

    /// An empty file has none yet.
    pub fn page_size(&self) -> Option<u32> {
        let field = self.main_file().get(PAGE_SIZE_OFFSET..)?.first_chunk()?;
        let size = u32::from(u16::from_be_bytes(*field));
        if size == 1 {
            Some(65536)
        } else {
            Some(size).filter(|it| it.is_power_of_two() && *it >= 512)
        }
    }

    /// The mode in which SQLite would open it. Of the modes, a file remembers only WAL.
    pub fn journal_mode(&self) -> JournalMode {
        match self.main_file().get(READ_VERSION_OFFSET) {
            Some(2) => JournalMode::Wal,
            _ => JournalMode::Delete,
        }
    }
}

/// In JSON, a string in Base64.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Bytes(Arc<[u8]>);

impl Bytes {
    fn read(path: &Path) -> io::Result<Self> {
        // Opening a pipe would wait for its writer.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let (mut bytes, most) = (Vec::new(), MAX_FILE_MIB << 20);
        File::open(path)?.take(most + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > most {
            return Err(io::Error::other(format!(
                "it is larger than {MAX_FILE_MIB} MiB: start from a copy with fewer rows"
            )));
        }
        Ok(Self(bytes.into()))
    }
}

impl TryFrom<String> for Bytes {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(|bytes| Self(bytes.into()))
    }
}

impl From<Bytes> for String {
    fn from(bytes: Bytes) -> Self {
        BASE64_STANDARD.encode(bytes.0)
    }
}
