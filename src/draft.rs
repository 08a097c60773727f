//! A hidden file that takes the place of a user's once it is whole.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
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
        let old = replaceable(target)?;
        // The target of a link is replaced, so that the link stays one.
        let target = fs::canonicalize(target).or_else(|_| std::path::absolute(target))?;
        let folder = target.parent().unwrap_or(&target);
        let mut drafts = drafts();
        let mut builder = tempfile::Builder::new();
        let made = (builder.prefix(".pdec-").suffix(".partial"))
            .make_in(folder, |path| File::create_new(path))?;
        let (file, path) = made.into_parts();
        drafts.push(path.to_path_buf());
        // Not everyone may give a file away, and some file systems have no permissions.
        if let Some(old) = old {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(&file, None, Some(old.gid()));
                let _ = fchown(&file, Some(old.uid()), None);
            }
            let _ = file.set_permissions(old.permissions());
        }
        Ok((Self { path, target }, file))
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// Refuses what a new file must not replace. Describes an old file.
pub fn replaceable(target: &Path) -> io::Result<Option<Metadata>> {
    match fs::metadata(target) {
        Ok(about) if about.is_dir() => Err(io::Error::other("it is a folder")),
        Ok(about) if !about.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(about) if about.permissions().readonly() => Err(io::Error::other("it is read-only")),
        Ok(about) => (File::options().write(true).open(target)).map(|_| Some(about)),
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

/// Leaves either the old file or the whole new one.
pub fn replace(target: &Path, bytes: &[u8]) -> io::Result<()> {
    let (draft, mut file) = Draft::create(target)?;
    file.write_all(bytes)?;
    publish(vec![draft])
}
