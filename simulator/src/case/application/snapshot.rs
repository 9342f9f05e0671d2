//! A copy of a user's database, with its WAL or journal.
//!
//! The files are read as bytes. No SQLite ever opens the originals, as even a reader may recover
//! or checkpoint them.
//!
//! In a case file it takes one of two forms: [embedded](Snapshot::embedded), with the bytes, or a
//! [reference](Snapshot::reference), with their hashes and the places to look for them.
//!
//! A large one is never held in memory. It is read where it is needed, and held to its hashes there.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::bytes::{self, Store};
use crate::case::JournalMode;
use crate::privacy;

/// A database with a larger file can't be embedded in a case.
pub(crate) const MOST_HELD_MIB: u64 = 16;

const SUFFIXES: [&str; 3] = ["", "-wal", "-journal"];
const CHANGED: &str = "it changed while it was read: stop its writers, or use a backup";

const MAGIC: &[u8] = b"SQLite format 3\0";
const HEADER_BYTES: u64 = 100;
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
    /// In place of the bytes of a large one, beside its path and its hashes. No case file has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    large: Option<Large>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Large {
    size_bytes: usize,
    header: Vec<u8>,
}

/// What `sha256sum` prints for each file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
        self.large.as_ref().and(self.sha256.as_ref()).hash(hasher);
    }
}

impl Snapshot {
    pub fn read(path: &Path) -> Result<Self, String> {
        privacy::note_database();
        let named = |problem: &dyn std::fmt::Display| format!("{}: {problem}", path.display());
        let read = || Self::read_once(path).map_err(|cause| named(&cause));
        let snapshot = read()?;
        if !snapshot.is_large() && read()? != snapshot {
            return Err(named(&CHANGED));
        }
        let bytes = snapshot.main_file();
        let has_journal = snapshot.journal.is_some()
            || snapshot.sha256.as_ref().is_some_and(|it| it.journal.is_some());
        // A hot journal can restore even the header.
        if !bytes.is_empty() && !bytes.starts_with(MAGIC) && !has_journal {
            return Err(named(&"this is not a SQLite database, or it is encrypted"));
        }
        Ok(snapshot)
    }

    fn read_once(path: &Path) -> io::Result<Self> {
        // The WAL and the journal lie beside the file that a link leads to.
        let real = fs::canonicalize(path)?;
        let mut files = [None, None, None];
        for (file, suffix) in files.iter_mut().zip(SUFFIXES) {
            *file = match open(&real, suffix) {
                Err(cause) if suffix.is_empty() => return Err(cause),
                Err(cause) if cause.kind() == ErrorKind::NotFound => None,
                Err(cause) => return Err(io::Error::other(format!("its {suffix} file: {cause}"))),
                Ok(opened) => Some(opened),
            };
        }
        let (name, path) = (path.display().to_string(), Some(real.display().to_string()));
        let sizes = files.iter().flatten().map(|(_, size)| *size);
        if sizes.clone().all(|size| size <= MOST_HELD_MIB << 20) {
            let [database, wal, journal] =
                files.map(|it| it.map(|it| Bytes::read(it.0)).transpose());
            let (database, wal, journal) = (database?, wal?, journal?);
            return Ok(Self { name, path, database, wal, journal, ..Self::default() });
        }
        let mut large = Large { size_bytes: sizes.sum::<u64>() as usize, header: Vec::new() };
        open(&real, "")?.0.take(HEADER_BYTES).read_to_end(&mut large.header)?;
        let hash = |(file, _): (File, u64)| {
            sha256(|hasher| {
                io::copy(&mut BufReader::with_capacity(1 << 20, file), hasher).map(drop)
            })
        };
        let [database, wal, journal] = files;
        let beside = |file: Option<(File, u64)>| file.filter(|it| it.1 > 0).map(hash).transpose();
        let database = database.map(hash).transpose()?.unwrap_or_default();
        let sha256 = Some(Hashes { database, wal: beside(wal)?, journal: beside(journal)? });
        Ok(Self { name, path, sha256, large: Some(large), ..Self::default() })
    }

    /// Whether it has the bytes or has found them, and is no mere reference.
    pub(in crate::case) fn is_whole(&self) -> bool {
        self.database.is_some() || self.is_large()
    }

    pub fn is_large(&self) -> bool {
        self.large.is_some()
    }

    /// The real files that [`Self::files`] reads.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let path = self.path.iter().filter(|_| self.is_large());
        path.flat_map(|path| SUFFIXES.map(|suffix| format!("{path}{suffix}").into()))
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
        let header = self.large.as_ref().map(|it| &it.header[..]);
        self.database.as_ref().map(|bytes| &*bytes.0).or(header).unwrap_or_default()
    }

    /// Each file's content, with what its name adds to the database's.
    pub fn files(&self, store: &Arc<Store>) -> Result<Vec<(&'static str, bytes::Bytes)>, String> {
        let held = SUFFIXES.into_iter().zip(self.held()).filter_map(|(suffix, bytes)| {
            Some((suffix, bytes::Bytes::read_from(&*bytes?.0, store.clone())))
        });
        let large = self.path.iter().zip(&self.sha256).filter(|_| self.is_large());
        let found = large.flat_map(|(path, Hashes { database, wal, journal })| {
            let hashes = SUFFIXES.into_iter().zip([Some(database), wal.as_ref(), journal.as_ref()]);
            hashes
                .filter_map(move |(suffix, hash)| Some((suffix, copy(path, suffix, hash?, store))))
        });
        let files = held.chain(found).map(|(suffix, bytes)| Ok((suffix, bytes?)));
        files.collect::<io::Result<_>>().map_err(|cause| format!("{}: {cause}", self.name))
    }

    fn held(&self) -> [Option<&Bytes>; 3] {
        [self.database.as_ref(), self.wal.as_ref(), self.journal.as_ref()]
    }

    pub fn size_bytes(&self) -> usize {
        let held = self.held().into_iter().flatten().map(|bytes| bytes.0.len());
        held.chain(self.large.iter().map(|it| it.size_bytes)).sum()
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

/// The file of that suffix, and its size.
fn open(database: &Path, suffix: &str) -> io::Result<(File, u64)> {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    // Opening a pipe would wait for its writer.
    let metadata = fs::metadata(&name)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok((File::open(name)?, metadata.len()))
}

fn copy(database: &str, suffix: &str, hash: &str, store: &Arc<Store>) -> io::Result<bytes::Bytes> {
    let bytes = bytes::Bytes::read_from(open(database.as_ref(), suffix)?.0, store.clone())?;
    let is_same = sha256(|hasher| bytes.write_to(hasher))? == hash;
    is_same.then_some(bytes).ok_or(io::Error::other(CHANGED))
}

fn sha256(feed: impl FnOnce(&mut Sha256) -> io::Result<()>) -> io::Result<String> {
    let mut hasher = Sha256::new();
    feed(&mut hasher).map(|()| format!("{:x}", hasher.finalize()))
}

/// In JSON, a string in Base64.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Bytes(Arc<[u8]>);

impl Bytes {
    fn read(mut file: File) -> io::Result<Self> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map(|_| Self(bytes.into()))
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
