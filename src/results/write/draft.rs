//! A hidden file that takes its target's place once it is whole.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

/// The drafts that this process has made. Holding it keeps any from being made or published.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every draft, and then calls `end`, which ends the process.
pub fn abandon_drafts(end: impl FnOnce()) {
    let drafts = drafts();
    for path in drafts.iter() {
        let _ = fs::remove_file(path);
    }
    end();
}

/// Dropping it removes the file.
pub struct Draft {
    path: TempPath,
    target: PathBuf,
}

impl Draft {
    pub fn create(target: &Path) -> io::Result<(Self, File)> {
        let permissions = replaceable(target)?;
        // The target of a link is replaced, so that the link stays one.
        let target = fs::canonicalize(target).or_else(|_| std::path::absolute(target))?;
        let folder = target.parent().unwrap_or(&target);
        let mut drafts = drafts();
        let mut builder = tempfile::Builder::new();
        let made = (builder.prefix(".pdec-").suffix(".partial"))
            .make_in(folder, |path| File::create_new(path))?;
        let (file, path) = made.into_parts();
        drafts.push(path.to_path_buf());
        if let Some(permissions) = permissions {
            // Some file systems have none.
            let _ = file.set_permissions(permissions);
        }
        Ok((Self { path, target }, file))
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// Refuses what a new file must not replace. Gives the permissions of an old file.
pub fn replaceable(target: &Path) -> io::Result<Option<Permissions>> {
    match fs::metadata(target) {
        Ok(about) if about.is_dir() => Err(io::Error::other("it is a folder")),
        Ok(about) if !about.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(about) if about.permissions().readonly() => Err(io::Error::other("it is read-only")),
        Ok(about) => (File::options().write(true).open(target)).map(|_| Some(about.permissions())),
        Err(_) if target.to_string_lossy().ends_with(std::path::is_separator) => {
            Err(io::Error::other("it names a folder"))
        }
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(cause),
    }
}

/// Puts each draft in its place. [`abandon_drafts`] comes before all of them or after.
pub fn publish(whole: Vec<Draft>) -> io::Result<()> {
    for draft in &whole {
        File::options().write(true).open(&draft.path)?.sync_all()?;
    }
    let _held = drafts();
    for Draft { path, target } in whole {
        path.persist(target)?;
    }
    Ok(())
}
