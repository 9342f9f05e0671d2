//! The list of the files that Shakedown wrote in a folder.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{SHRUNK, SUMMARY_FILE, TIMELINE_EXTENSION};
use crate::{privacy, whole_file};

const FILE: &str = ".shakedown-files";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// The folder holds results that were moved aside.
    #[serde(default)]
    pub is_earlier: bool,
    pub files: BTreeMap<String, Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    hash: String,
    /// Which report it is, by its usual name. A case's files are none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
}

impl Entry {
    pub fn new(content: &[u8], report: Option<&str>) -> Self {
        Self { hash: hash(content), report: report.map(str::to_owned) }
    }
}

impl Manifest {
    pub fn read(folder: &Path) -> io::Result<Option<Self>> {
        let damaged =
            |cause| io::Error::other(format!("its {FILE} is damaged ({cause}): remove it"));
        match fs::read(folder.join(FILE)) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(damaged),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(io::Error::new(cause.kind(), format!("{FILE}: {cause}"))),
        }
    }

    /// The files in the folder that Shakedown wrote, and that are still as it left them.
    pub fn of(folder: &Path) -> io::Result<Self> {
        let mut manifest = Self::read(folder)?.unwrap_or_else(|| Self::from_summary(folder));
        manifest.files.retain(|name, entry| is_intact(folder, name, entry));
        Ok(manifest)
    }

    pub fn write(&self, folder: &Path) -> io::Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
        whole_file::replace(&folder.join(FILE), &text, privacy::readers())
    }

    /// What the summary is called.
    pub fn summary(&self) -> String {
        let is_summary = |entry: &Entry| entry.report.as_deref() == Some(SUMMARY_FILE);
        let name = self.files.iter().find(|(_, entry)| is_summary(entry)).map(|(name, _)| name);
        name.map_or(SUMMARY_FILE.to_owned(), String::clone)
    }

    /// Version 0.1 wrote no manifest, and a copy of a folder may lack it. Then the summary tells.
    fn from_summary(folder: &Path) -> Self {
        let summary = content(folder, SUMMARY_FILE).and_then(|it| serde_json::from_slice(&it).ok());
        let Some(summary): Option<NamedFiles> = summary else { return Self::default() };
        let mut files = BTreeMap::new();
        let marks = [
            (SUMMARY_FILE, ""),
            ("junit.xml", "<testsuites name=\"shakedown\""),
            ("report.html", "<p class=\"brand\">Shakedown "),
        ];
        for (name, mark) in marks {
            let ours =
                content(folder, name).filter(|it| String::from_utf8_lossy(it).contains(mark));
            files.extend(ours.map(|it| (name.to_owned(), Entry::new(&it, Some(name)))));
        }
        for name in summary.cases() {
            files.extend(content(folder, &name).map(|it| (name, Entry::new(&it, None))));
        }
        Self { is_earlier: false, files }
    }
}

/// Enough of a summary to know it for one, and to find its files.
#[derive(Deserialize)]
struct NamedFiles {
    #[serde(rename = "trace_hash")]
    _trace_hash: String,
    failures: Vec<NamedCase>,
    replayed: Option<Vec<NamedCase>>,
    case: Option<String>,
}

#[derive(Deserialize)]
struct NamedCase {
    case: String,
    script: Option<String>,
}

impl NamedFiles {
    fn cases(&self) -> impl Iterator<Item = String> {
        // The failures of a replay name the user's own files.
        let was_saved = |it: &&NamedCase| {
            self.replayed.as_ref().is_none_or(|replayed| {
                it.case.contains(SHRUNK) && replayed.iter().all(|given| given.case != it.case)
            })
        };
        let paths = self.failures.iter().filter(was_saved).flat_map(|it| {
            let timeline = Path::new(&it.case).with_extension(TIMELINE_EXTENSION);
            [Some(it.case.clone()), it.script.clone(), Some(timeline.display().to_string())]
        });
        let paths = paths.chain([self.case.clone()]).flatten();
        paths.filter_map(|path| Some(Path::new(&path).file_name()?.to_str()?.to_owned()))
    }
}

pub(super) fn is_intact(folder: &Path, name: &str, entry: &Entry) -> bool {
    content(folder, name).is_some_and(|content| hash(&content) == entry.hash)
}

/// None for a link, and for a name that leads out of the folder.
fn content(folder: &Path, name: &str) -> Option<Vec<u8>> {
    let path = folder.join(name);
    let is_plain = !name.contains('/') && fs::symlink_metadata(&path).ok()?.is_file();
    is_plain.then(|| fs::read(path).ok()).flatten()
}

fn hash(content: &[u8]) -> String {
    format!("{:032x}", xxh3_128(content))
}
