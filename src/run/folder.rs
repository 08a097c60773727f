//! The run folder: its files and its lock.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Result};
use crate::files::{draft, lock, unwritable, write_atomically};

pub const MODEL: &str = "model.safetensors";
pub const CHECKPOINT: &str = "checkpoint.safetensors";
pub const CONFIG: &str = "config.yaml";
pub const HISTORY: &str = "history.csv";
pub const SUMMARY: &str = "summary.json";
pub const PICTURE: &str = "solution.png";
pub const REPORT: &str = "report.html";

/// What only a run that has ended or was interrupted leaves. The summary goes first, since it vouches for the rest.
const RESULTS: &[&str] = &[SUMMARY, MODEL, PICTURE, REPORT];
/// With the results, all that `--force` may replace.
const RECORDS: &[&str] = &[CHECKPOINT, CONFIG, HISTORY];
/// Stays when the run ends: removing it would let two later runs lock different files.
const LOCK: &str = ".lock";

pub fn own_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    RESULTS.iter().chain(RECORDS).map(|name| folder.join(name))
}

/// A folder that no other run can use while this value lives, or its process does.
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Finds what would stop [`Folder::create`], and leaves no trace.
    pub fn check(path: &Path, force: bool) -> Result<()> {
        if path.is_dir() {
            require_unlocked(path)?;
            if !force {
                require_empty(path)?;
            }
        }
        let nearest = path.ancestors().find(|folder| folder.exists());
        let nearest = nearest.unwrap_or(Path::new("."));
        if !nearest.is_dir() {
            let why = format!("`{}` is a file, not a folder", nearest.display());
            return Err(unwritable(path, why).help("choose another `--out`"));
        }
        (tempfile::tempfile_in(nearest).map(drop)).map_err(|error| unwritable(path, error.kind()))
    }

    /// A folder for a new run. With `force` it may hold an old run, which is left as it is.
    pub fn create(path: &Path, force: bool) -> Result<Self> {
        Self::check(path, force)?;
        fs::create_dir_all(path).map_err(|error| unwritable(path, error))?;
        let folder = Self::open(path)?;
        if !force {
            require_empty(path)?;
        }
        Ok(folder)
    }

    /// The first of `NAME`, `NAME-2`, ... under `parent` that does not exist yet.
    pub fn create_under(parent: &Path, name: &str) -> Result<Self> {
        fs::create_dir_all(parent).map_err(|error| unwritable(parent, error))?;
        let mut path = parent.join(name);
        let mut number = 1;
        while let Err(error) = fs::create_dir(&path) {
            if error.kind() != ErrorKind::AlreadyExists {
                return Err(unwritable(&path, error));
            }
            number += 1;
            path = parent.join(format!("{name}-{number}"));
        }
        Self::open(&path)
    }

    /// The folder of an earlier run.
    pub fn open(path: &Path) -> Result<Self> {
        let lock = lock::take(&path.join(LOCK)).map_err(|error| unwritable(path, error))?;
        let folder = Self {
            path: path.to_owned(),
            _lock: lock.ok_or_else(|| locked(path))?,
        };
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            if is_draft(&entry.path()) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        write_atomically(&self.file(name), |file| file.write_all(content.as_ref()))
    }

    pub fn has_results(&self) -> bool {
        RESULTS.iter().all(|name| self.file(name).exists())
    }

    pub fn remove_results(&self) -> Result<()> {
        RESULTS.iter().try_for_each(|name| self.remove(name))
    }

    /// Fails unless the disk has room for files of these sizes at once.
    pub fn check_room(&self, sizes: &[u64]) -> Result<()> {
        let fill = |&size: &u64| {
            let mut file = tempfile::tempfile_in(&self.path)?;
            io::copy(&mut io::repeat(0).take(size), &mut file).map(|_| file)
        };
        let filled: io::Result<Vec<File>> = sizes.iter().map(fill).collect();
        filled
            .map(drop)
            .map_err(|error| unwritable(&self.path, error))
    }

    /// Removes a file if it is there.
    pub fn remove(&self, name: &str) -> Result<()> {
        let path = self.file(name);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(unwritable(&path, error)),
            _ => Ok(()),
        }
    }
}

/// Whether a killed run left this file half written.
fn is_draft(path: &Path) -> bool {
    own_files(Path::new("")).any(|own| draft::is_draft_of(path, &own))
}

/// The first of these files that a run folder holds.
pub fn find(folder: &Path, names: &[&str]) -> Result<PathBuf> {
    names
        .iter()
        .map(|name| folder.join(name))
        .find(|file| file.exists())
        .ok_or_else(|| {
            let fault = if folder.exists() {
                format!("holds no `{}`", names[0])
            } else {
                "does not exist".to_owned()
            };
            let help = if folder.join(LOCK).exists() && require_empty(folder).is_ok() {
                "its run ended before its first checkpoint: start it again with `pdec run`"
            } else if folder.join(MODEL).exists() {
                "training cannot go on without it; `pdec eval` and `pdec export` need only the model"
            } else {
                "name a folder that `pdec run` wrote"
            };
            Diagnostic::error("read", format!("`{}` {fault}", folder.display())).help(help)
        })
}

/// Fails if a run is using the folder.
pub fn require_unlocked(path: &Path) -> Result<()> {
    match lock::is_held(&path.join(LOCK)) {
        true => Err(locked(path)),
        false => Ok(()),
    }
}

fn locked(path: &Path) -> Diagnostic {
    let message = format!("`{}` is locked: another run is using it", path.display());
    Diagnostic::error("locked", message)
        .help("wait for that run to end, or start a new one in another folder with `--out`")
}

/// What a run leaves if it is killed before its first checkpoint counts as nothing.
fn require_empty(path: &Path) -> Result<()> {
    let mut entries = fs::read_dir(path).map_err(|error| unwritable(path, error))?;
    let is_debris = |path: PathBuf| path.ends_with(LOCK) || is_draft(&path);
    if entries.all(|entry| entry.is_ok_and(|entry| is_debris(entry.path()))) {
        return Ok(());
    }
    let help = if path.join(CHECKPOINT).exists() {
        "go on with `pdec resume`, replace the run with `--force`, or choose another `--out`"
    } else {
        "choose another `--out`, or add `--force`, which replaces only files that `pdec` writes"
    };
    Err(Diagnostic::error(
        "folder-not-empty",
        format!("`{}` is not empty", path.display()),
    )
    .help(help))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn force_admits_a_folder_and_removes_nothing() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path();
        fs::write(path.join("notes.txt"), "mine").unwrap();
        fs::write(path.join(MODEL), "old").unwrap();
        assert_eq!(
            Folder::create(path, false).err().unwrap().code,
            "folder-not-empty"
        );
        assert_eq!(fs::read_dir(path).unwrap().count(), 2);
        Folder::create(path, true).unwrap();
        assert!(path.join("notes.txt").exists() && path.join(MODEL).exists());
    }

    #[test]
    fn a_second_run_is_refused_until_the_first_ends() {
        let root = tempfile::tempdir().unwrap();
        let first = Folder::create_under(root.path(), "a").unwrap();
        let path = first.path().to_owned();
        first.write(CONFIG, "kept").unwrap();
        assert_eq!(Folder::create(&path, true).err().unwrap().code, "locked");
        assert!(path.join(CONFIG).exists());
        assert!(
            Folder::create_under(root.path(), "a")
                .unwrap()
                .path()
                .ends_with("a-2")
        );
        drop(first);
        Folder::open(&path).unwrap();
    }
}
