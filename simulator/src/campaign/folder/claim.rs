//! One command's hold on its folder: the lock, the names that it uses, and what it moved aside.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::manifest::{Entry, Manifest, is_intact};
use super::{Purpose, SHRUNK, Usage};
use crate::{privacy, whole_file};

const EARLIER: &str = "earlier-";

pub(super) struct Claim {
    path: PathBuf,
    /// Locked, so that no other command takes this one's results for earlier ones.
    _folder: File,
    manifest: Manifest,
    /// The names of the folder's files that the command was given.
    inputs: BTreeSet<String>,
    /// Some of the command's cases come from this folder.
    is_source: bool,
    has_made_way: bool,
    /// The stem that was given for each name that was asked for.
    stems: BTreeMap<String, String>,
    written: BTreeSet<String>,
    /// Where this command has put earlier results, and which.
    earlier: Option<(PathBuf, Manifest)>,
    notes: Vec<String>,
}

impl Claim {
    /// If another command is using the default folder, the claim is on one beside it.
    pub fn take(wanted: &Path, usage: &Usage) -> io::Result<Self> {
        let mut paths = variants(wanted.display().to_string()).skip(1).map(PathBuf::from);
        let mut path = wanted.to_owned();
        let folder = loop {
            fs::create_dir_all(&path)?;
            let folder = File::open(&path)?;
            // Some network file systems can't lock a folder. Even there, no name is used twice.
            if !matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) {
                break folder;
            }
            let is_busy = "another shakedown is using it: give each an --out of its own";
            path = paths.next().filter(|_| !usage.is_named).ok_or(io::Error::other(is_busy))?;
        };
        let here = path.canonicalize()?;
        let given = Vec::from_iter(usage.inputs.iter().filter_map(|it| it.canonicalize().ok()));
        let inside = given.iter().filter(|input| input.parent() == Some(&here));
        let inputs = BTreeSet::from_iter(
            inside.filter_map(|input| Some(input.file_name()?.to_str()?.to_owned())),
        );
        let has_file = inputs.iter().any(|name| here.join(name).is_file());
        Ok(Self {
            manifest: Manifest::of(&path)?,
            is_source: has_file || given.iter().any(|input| here.starts_with(input)),
            path,
            _folder: folder,
            inputs,
            has_made_way: false,
            stems: BTreeMap::new(),
            written: BTreeSet::new(),
            earlier: None,
            notes: Vec::new(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn notes(&self) -> Vec<String> {
        let earlier = self.earlier.iter();
        let moved =
            earlier.map(|(path, _)| format!("earlier results are now in {}", path.display()));
        moved.chain(self.notes.iter().cloned()).collect()
    }

    /// Moves the earlier results aside, once. A command that writes no reports only adds to them.
    pub fn make_way(&mut self, usage: &Usage) -> io::Result<()> {
        let follows_up = usage.purpose != Purpose::Search;
        if self.has_made_way || follows_up && !usage.is_named {
            return Ok(());
        }
        // Whoever replays or shrinks one of a folder's cases will want the next one too.
        let stays = |name: &String| {
            self.manifest.files[name].report.is_none()
                && (self.inputs.contains(name)
                    || follows_up && self.is_source
                    || usage.purpose == Purpose::Shrink && name.contains(SHRUNK))
        };
        let (staying, leaving): (Vec<_>, Vec<_>) =
            self.manifest.files.keys().cloned().partition(stays);
        if !leaving.is_empty() {
            // The earlier summary keeps all its cases beside it.
            self.set_aside(&staying, |from, to| {
                fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
            })?;
            self.move_aside(&leaving)?;
        }
        self.has_made_way = true;
        Ok(())
    }

    /// The stem under which files with these extensions can all be written: `wanted`, if it can be.
    pub fn reserve(&mut self, wanted: &str, extensions: &[&str]) -> io::Result<String> {
        let names = |stem: &str| Vec::from_iter(extensions.iter().map(|it| format!("{stem}.{it}")));
        let key = names(wanted).concat();
        if let Some(stem) = self.stems.get(&key) {
            return Ok(stem.clone());
        }
        let obstacle = |stem: &str| {
            let is_there = |name: &String| self.path.join(name).symlink_metadata().is_ok();
            names(stem).into_iter().filter(is_there).find(|name| !self.is_earlier(name))
        };
        let mut stems = variants(wanted.to_owned());
        let stem = stems.find(|stem| obstacle(stem).is_none()).expect("names don't run out");
        if let Some(taken) = obstacle(wanted) {
            let taken = self.path.join(taken);
            self.notes
                .push(format!("{} was left alone, and the name {stem} used", taken.display()));
        }
        self.move_aside(&Vec::from_iter(
            names(&stem).into_iter().filter(|it| self.is_earlier(it)),
        ))?;
        self.stems.insert(key, stem.clone());
        Ok(stem)
    }

    /// Writes a file whose name was reserved, and returns its path.
    pub fn write(&mut self, name: &str, text: &str, report: Option<&str>) -> io::Result<String> {
        let path = self.path.join(name);
        let write = if self.is_own(name) { whole_file::replace } else { whole_file::create };
        write(&path, text, privacy::readers())
            .map_err(|cause| io::Error::new(cause.kind(), format!("{name}: {cause}")))?;
        self.written.insert(name.to_owned());
        self.manifest.files.insert(name.to_owned(), Entry::new(text.as_bytes(), report));
        self.manifest.write(&self.path)?;
        Ok(path.display().to_string())
    }

    /// Makes a folder under the first free variant of a name.
    pub fn make_folder(&self, name: &str) -> io::Result<PathBuf> {
        let mut paths = variants(name.to_owned()).map(|it| self.path.join(it));
        let path = paths.find(|it| it.symlink_metadata().is_err()).expect("names don't run out");
        DirBuilder::new().mode(0o700).create(&path).map(|()| path)
    }

    /// Removes a file, if this command wrote it.
    pub fn remove(&mut self, name: &str) -> io::Result<()> {
        if !self.is_own(name) {
            return Ok(());
        }
        fs::remove_file(self.path.join(name))?;
        self.manifest.files.remove(name);
        self.manifest.write(&self.path)
    }

    /// Whether this command wrote the file, and nobody has changed it since.
    fn is_own(&self, name: &str) -> bool {
        self.written.contains(name) && self.is_intact(name)
    }

    /// Whether the file is an earlier result that may be moved.
    fn is_earlier(&self, name: &str) -> bool {
        !self.written.contains(name) && !self.inputs.contains(name) && self.is_intact(name)
    }

    fn is_intact(&self, name: &str) -> bool {
        self.manifest.files.get(name).is_some_and(|entry| is_intact(&self.path, name, entry))
    }

    fn move_aside(&mut self, names: &[String]) -> io::Result<()> {
        // Where a link to the file is there already, a rename does nothing.
        self.set_aside(names, |from, to| {
            if to.exists() { fs::remove_file(from) } else { fs::rename(from, to) }
        })?;
        self.manifest.files.retain(|name, _| !names.contains(name));
        if names.is_empty() { Ok(()) } else { self.manifest.write(&self.path) }
    }

    fn set_aside(
        &mut self,
        names: &[String],
        transfer: impl Fn(&Path, &Path) -> io::Result<()>,
    ) -> io::Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let (path, manifest) = match &mut self.earlier {
            Some(earlier) => earlier,
            none => {
                let manifest = Manifest { is_earlier: true, ..Manifest::default() };
                none.insert((make_earlier(&self.path)?, manifest))
            }
        };
        manifest.files.extend(names.iter().map(|it| (it.clone(), self.manifest.files[it].clone())));
        manifest.write(path)?;
        names.iter().try_for_each(|name| transfer(&self.path.join(name), &path.join(name)))
    }
}

/// `name`, `name-2`, `name-3` and so on.
fn variants(name: String) -> impl Iterator<Item = String> {
    (1_u64..).map(move |number| if number == 1 { name.clone() } else { format!("{name}-{number}") })
}

/// Makes a new folder for earlier results, with a higher number than any other.
fn make_earlier(folder: &Path) -> io::Result<PathBuf> {
    let number_of = |entry: io::Result<fs::DirEntry>| {
        entry.ok()?.file_name().to_str()?.strip_prefix(EARLIER)?.parse::<u32>().ok()
    };
    let mut number = u64::from(folder.read_dir()?.filter_map(number_of).max().unwrap_or(0));
    loop {
        number += 1;
        let path = folder.join(format!("{EARLIER}{number}"));
        match fs::create_dir(&path) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            made => return made.map(|()| path),
        }
    }
}
