//! A scratch copy of the user's folder, in which a program runs and states are laid out.
//!
//! ```text
//! ROOT/tmp                 the program's TMPDIR
//! ROOT/home/ann/shop       the copy of /home/ann/shop
//! ROOT/home/ann/orders.csv a link to the real one, so that ../orders.csv can still be read
//! ```
//!
//! A folder of dependencies is a link too, unless the program needs to write to it. A workspace is
//! copied once. After each run, only the files that the recording names are put back.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use crate::recording::replay::{Entry, Replay, State};
use crate::recording::{Kind, Recording, WAL_INDEX, beside, owner};

const TEMPORARY: &str = ".shakedown-tmp";

const DEPENDENCY_NAMES: [&str; 3] = [".git", ".hg", "node_modules"];
/// A virtual environment has the first of these files, and the output of many build tools the second.
const DEPENDENCY_MARKS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

/// Past these, the folder is more likely a home than a project.
const MOST_ENTRIES: usize = 500_000;
const MOST_BYTES: u64 = 20 << 30;
/// Of a folder above the user's, no more entries than this are in reach by `..`.
const MOST_NEIGHBOURS: usize = 5_000;

/// What is to be copied.
pub(super) struct Original {
    pub path: PathBuf,
    /// Those of Shakedown's own folders that may lie in it.
    pub left_out: Vec<PathBuf>,
    pub links_dependencies: bool,
}

pub(super) struct Workspace {
    root: PathBuf,
    original: PathBuf,
    /// The name of the copy.
    name: PathBuf,
    /// The names of its folders of dependencies.
    dependencies: Vec<PathBuf>,
}

/// What a path is to a workspace.
pub(super) enum Place {
    /// With its name in a recording.
    Recorded(PathBuf),
    /// It is in the copy, and left as the program leaves it. Its tool can make it again.
    Cache(PathBuf),
    Original,
    Outside,
}

impl Workspace {
    pub fn new(root: PathBuf, original: &Original) -> io::Result<Self> {
        let name = PathBuf::from_iter(
            original.path.components().filter(|it| matches!(it, Component::Normal(_))),
        );
        let mut workspace =
            Self { root, original: original.path.clone(), name, dependencies: Vec::new() };
        fs::create_dir_all(workspace.temporary())?;
        fs::create_dir_all(workspace.folder())?;
        for above in original.path.ancestors().skip(1) {
            let mirror = workspace.root.join(above.strip_prefix("/").unwrap_or(above));
            for entry in fs::read_dir(above).into_iter().flatten().flatten().take(MOST_NEIGHBOURS) {
                ignoring(
                    ErrorKind::AlreadyExists,
                    symlink(entry.path(), mirror.join(entry.file_name())),
                )?;
            }
        }
        let found = copy(original, &workspace.folder())?;
        workspace.dependencies = found.iter().map(|it| workspace.name.join(it)).collect();
        Ok(workspace)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder(&self) -> PathBuf {
        PathBuf::from_iter(self.root.iter().chain(&self.name))
    }

    pub fn temporary(&self) -> PathBuf {
        self.root.join(TEMPORARY)
    }

    pub fn has_dependencies(&self) -> bool {
        !self.dependencies.is_empty()
    }

    pub fn is_in_folder(&self, name: &Path) -> bool {
        name.starts_with(&self.name) && !name.starts_with(TEMPORARY)
    }

    /// A name as its user knows it.
    pub fn shown(&self, name: &Path) -> String {
        let shown = name.strip_prefix(&self.name).unwrap_or(name);
        if shown == Path::new("") { ".".to_owned() } else { shown.display().to_string() }
    }

    /// Where a path beside the copy would be, had the program run in the original.
    pub fn unmirrored(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.root).map_or(path.to_owned(), |rest| Path::new("/").join(rest))
    }

    pub fn place(&self, path: &Path) -> Place {
        let Ok(name) = path.strip_prefix(&self.root) else {
            return if path.starts_with(&self.original) { Place::Original } else { Place::Outside };
        };
        let own = name.strip_prefix(&self.name).map(|rest| Vec::from_iter(rest.iter()));
        let is_cache = |parts: &[&OsStr]| {
            parts.contains(&OsStr::new("__pycache__"))
                || parts.windows(2).any(|it| it == ["tmp", "cache"])
        };
        match own {
            _ if owner(name, WAL_INDEX).is_some() => Place::Cache(name.to_owned()),
            _ if name.starts_with(TEMPORARY) => Place::Recorded(name.to_owned()),
            Ok(parts)
                if is_cache(&parts) || self.dependencies.iter().any(|it| name.starts_with(it)) =>
            {
                Place::Cache(name.to_owned())
            }
            Ok(_) => Place::Recorded(name.to_owned()),
            Err(_) => Place::Outside,
        }
    }

    /// Lays out a state of the recording.
    pub fn put(&self, recording: &Recording, state: &State) -> io::Result<()> {
        lay_out(recording, state, |name| Some(self.root.join(name)))
    }

    /// Takes back all that the recording, or a state of it, has changed.
    pub fn undo(&self, recording: &Recording) -> io::Result<()> {
        self.put(recording, &Replay::start_of(recording))
    }

    /// Makes a copy of the original at `path`, and lays out a state there.
    pub fn save(
        &self,
        original: &Original,
        recording: &Recording,
        state: &State,
        path: &Path,
    ) -> io::Result<()> {
        copy(original, path)?;
        lay_out(recording, state, |name| {
            Some(path.join(name.strip_prefix(&self.name).ok().filter(|_| self.is_in_folder(name))?))
        })
    }
}

fn ignoring(kind: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    result.or_else(|cause| if cause.kind() == kind { Ok(()) } else { Err(cause) })
}

fn at<T>(path: &Path, result: io::Result<T>) -> io::Result<T> {
    result.map_err(|cause| io::Error::new(cause.kind(), format!("{}: {cause}", path.display())))
}

fn lay_out(
    recording: &Recording,
    state: &State,
    path_of: impl Fn(&Path) -> Option<PathBuf>,
) -> io::Result<()> {
    for name in recording.start.keys().rev() {
        let Some(path) = path_of(name) else { continue };
        let stays = state.get(name).is_some_and(|it| it.kind == Kind::Folder);
        match path.symlink_metadata() {
            Ok(it) if it.is_dir() && stays => {}
            Ok(it) if it.is_dir() => at(&path, fs::remove_dir_all(&path))?,
            Ok(_) => at(&path, fs::remove_file(&path))?,
            Err(_) => {}
        }
        // Mostly there is none. SQLite would make it again from the WAL.
        let _ = fs::remove_file(beside(&path, WAL_INDEX));
    }
    let mut paths = state.iter().filter_map(|(name, entry)| Some((path_of(name)?, entry)));
    paths.try_for_each(|(path, entry)| at(&path, write(&path, entry)))
}

fn write(path: &Path, entry: &Entry) -> io::Result<()> {
    // Power loss may have taken a folder's name, and left those in it.
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match &entry.kind {
        Kind::Folder => fs::create_dir_all(path),
        Kind::Link(target) => symlink(target, path),
        Kind::Plain => {
            let mut file = File::create_new(path)?;
            entry.bytes.write_to(&mut file)?;
            entry.modified.map_or(Ok(()), |it| file.set_modified(it))?;
            file.set_permissions(Permissions::from_mode(entry.mode))
        }
    }
}

/// Gives the folders of dependencies that it met.
fn copy(original: &Original, to: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut folders, mut files, mut dependencies) =
        (vec![PathBuf::new()], Vec::new(), Vec::<PathBuf>::new());
    let (mut entries, mut bytes) = (0, 0);
    while let Some(folder) = folders.pop() {
        let source = original.path.join(&folder);
        for entry in at(&source, fs::read_dir(&source))? {
            let entry = entry?;
            let (name, path, metadata) =
                (folder.join(entry.file_name()), entry.path(), entry.metadata()?);
            (entries, bytes) = (entries + 1, bytes + metadata.len());
            if entries > MOST_ENTRIES || bytes > MOST_BYTES {
                let limit = format!("{MOST_ENTRIES} files or {} GiB", MOST_BYTES >> 30);
                return Err(io::Error::other(format!(
                    "it holds more than {limit}: name a smaller one with --dir"
                )));
            }
            if metadata.is_symlink() {
                symlink(retargeted(&original.path, &path, to)?, to.join(name))?;
            } else if metadata.is_file() {
                files.push((name, metadata));
            } else if metadata.is_dir() && !original.left_out.contains(&path) {
                let is_dependency = DEPENDENCY_NAMES.iter().any(|it| name.ends_with(it))
                    || DEPENDENCY_MARKS.iter().any(|it| path.join(it).exists());
                if is_dependency && !dependencies.iter().any(|it| name.starts_with(it)) {
                    dependencies.push(name.clone());
                }
                if is_dependency && original.links_dependencies {
                    symlink(&path, to.join(name))?;
                } else {
                    fs::create_dir(to.join(&name))?;
                    folders.push(name);
                }
            }
        }
    }
    for (name, metadata) in files {
        let (source, copy) = (original.path.join(&name), to.join(&name));
        at(&source, fs::copy(&source, &copy))?;
        File::open(&copy)?.set_modified(metadata.modified()?)?;
    }
    Ok(dependencies)
}

/// A link into the folder must lead into the copy, and one out of it must still find its way.
fn retargeted(original: &Path, link: &Path, copy: &Path) -> io::Result<PathBuf> {
    let target = link.read_link()?;
    let mut whole = PathBuf::new();
    for part in link.with_file_name(&target).components() {
        match part {
            Component::ParentDir => _ = whole.pop(),
            part => whole.push(part),
        }
    }
    Ok(match whole.strip_prefix(original) {
        Ok(_) if target.is_relative() => target,
        Ok(rest) => copy.join(rest),
        Err(_) => link.with_file_name(target),
    })
}
