//! The run folder: its files, its lock, and writes that a power cut cannot tear.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Result};

pub const MODEL: &str = "model.safetensors";
pub const CHECKPOINT: &str = "checkpoint.safetensors";
pub const CONFIG: &str = "config.yaml";
pub const HISTORY: &str = "history.csv";
pub const SUMMARY: &str = "summary.json";
pub const PICTURE: &str = "solution.png";
pub const REPORT: &str = "report.html";

/// What only a run that has ended or was interrupted leaves. The summary goes first, since it vouches for the rest.
const RESULTS: &[&str] = &[SUMMARY, MODEL, PICTURE, REPORT];
/// With the results, all that `--force` may remove.
const RECORDS: &[&str] = &[CHECKPOINT, CONFIG, HISTORY];
/// Stays when the run ends: removing it would let two later runs lock different files.
const LOCK: &str = ".lock";

pub fn own_files() -> impl Iterator<Item = &'static str> {
    RESULTS.iter().chain(RECORDS).copied()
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
        match tempfile::tempfile_in(nearest) {
            // Replacing a run frees its space.
            Err(error) if !(force && error.kind() == ErrorKind::StorageFull) => {
                Err(unwritable(path, error.kind()))
            }
            _ => Ok(()),
        }
    }

    /// A folder for a new run.
    pub fn create(path: &Path, force: bool) -> Result<Self> {
        Self::check(path, force)?;
        fs::create_dir_all(path).map_err(|error| unwritable(path, error))?;
        let folder = Self::open(path)?;
        if force {
            folder.remove_results()?;
            RECORDS.iter().try_for_each(|name| folder.remove(name))?;
        } else {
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
        let lock = File::options()
            .append(true)
            .create(true)
            .open(path.join(LOCK));
        let lock = lock.map_err(|error| unwritable(path, error))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(locked(path)),
            // Some network file systems have no locks, and a run there is better than none.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self {
                path: path.to_owned(),
                _lock: lock,
            }),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn write_text(&self, name: &str, text: &str) -> Result<()> {
        write_atomically(&self.file(name), |file| file.write_all(text.as_bytes()))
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

    /// Removes a file, if it is there, and what a killed write of it left.
    fn remove(&self, name: &str) -> Result<()> {
        let path = self.file(name);
        for path in [temporary(&path), path] {
            match fs::remove_file(&path) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(unwritable(&path, error));
                }
                _ => {}
            }
        }
        Ok(())
    }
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
    match File::open(path.join(LOCK)).map(|lock| lock.try_lock_shared()) {
        Ok(Err(TryLockError::WouldBlock)) => Err(locked(path)),
        _ => Ok(()),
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
    let debris = [path.join(LOCK), temporary(&path.join(CHECKPOINT))];
    if entries.all(|entry| entry.is_ok_and(|entry| debris.contains(&entry.path()))) {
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

fn temporary(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(".partial");
    name.into()
}

/// Leaves either the old file or the whole new one.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let temporary = temporary(path);
    let written = File::create(&temporary).and_then(|file| {
        let mut file = BufWriter::new(file);
        write(&mut file)?;
        file.into_inner()?.sync_all()?;
        fs::rename(&temporary, path)
    });
    if let Err(error) = written {
        let _ = fs::remove_file(&temporary);
        return Err(unwritable(path, error));
    }
    // Makes the rename last. Not every system can sync a folder, and the file is whole either way.
    if let Ok(folder) = File::open(path.with_file_name(".")) {
        let _ = folder.sync_all();
    }
    Ok(())
}

pub fn unwritable(path: &Path, error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(
        "write",
        format!("cannot write `{}`: {error}", path.display()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn force_removes_only_a_runs_own_files() {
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
        assert!(path.join("notes.txt").exists() && !path.join(MODEL).exists());
    }

    #[test]
    fn a_second_run_is_refused_until_the_first_ends() {
        let root = tempfile::tempdir().unwrap();
        let first = Folder::create_under(root.path(), "a").unwrap();
        let path = first.path().to_owned();
        first.write_text(CONFIG, "kept").unwrap();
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

    #[test]
    fn a_failed_write_keeps_the_old_file() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("file");
        fs::write(&path, "old").unwrap();
        let failed = write_atomically(&path, |file| {
            file.write_all(b"half")?;
            Err(ErrorKind::StorageFull.into())
        });
        assert!(failed.unwrap_err().message.contains("file"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    }
}
