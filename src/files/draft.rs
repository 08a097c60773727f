//! Atomic writes: a hidden file that takes the place of another once it is whole.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use super::unwritable;
use crate::diagnostic::Result;

const SUFFIX: &str = ".partial";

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
    /// Absolute, in case the current folder changes.
    target: PathBuf,
    /// The target as messages name it.
    name: PathBuf,
}

impl Draft {
    /// For a user's file, which keeps its owner and permissions.
    pub fn create(target: &Path) -> io::Result<(Self, File)> {
        let old = replaceable(target)?;
        // The target of a link is replaced, so that the link stays one.
        let (draft, file) = Self::beside(&fs::canonicalize(target).unwrap_or(target.to_owned()))?;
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
        Ok((draft, file))
    }

    fn beside(name: &Path) -> io::Result<(Self, File)> {
        let (target, name) = (std::path::absolute(name)?, name.to_owned());
        let folder = target.parent().unwrap_or(&target);
        let (prefix, mut drafts) = (prefix(&target), drafts());
        let mut builder = tempfile::Builder::new();
        let made = (builder.prefix(&prefix).suffix(SUFFIX))
            .make_in(folder, |path| File::create_new(path))?;
        let (file, path) = made.into_parts();
        drafts.retain(|earlier| earlier.exists());
        drafts.push(path.to_path_buf());
        Ok((Self { path, target, name }, file))
    }

    /// A whole draft of a file that `pdec` owns. It replaces a link, and not the link's target.
    pub fn written(
        target: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self> {
        let written = Self::beside(target).and_then(|(draft, file)| {
            let mut file = BufWriter::new(file);
            write(&mut file)?;
            file.flush().map(|()| draft)
        });
        written.map_err(|error| unwritable(target, error))
    }

    pub fn bytes(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |about| about.len())
    }

    pub fn publish(self) -> Result<()> {
        let name = self.name.clone();
        publish(vec![self]).map_err(|error| unwritable(&name, error))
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
    for Draft { path, target, .. } in whole {
        path.persist(&target)?;
        // Makes the rename durable. Not every system can sync a folder.
        if let Some(folder) = target.parent().and_then(|it| File::open(it).ok()) {
            let _ = folder.sync_all();
        }
    }
    Ok(())
}

/// Leaves either the old file or the whole new one.
pub fn replace(target: &Path, bytes: &[u8]) -> io::Result<()> {
    let (draft, mut file) = Draft::create(target)?;
    file.write_all(bytes)?;
    publish(vec![draft])
}

/// [`replace`] for a file that `pdec` owns.
pub fn write_atomically(
    target: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    Draft::written(target, write)?.publish()
}

/// Holds a hash of the target's name, since the name itself may be as long as a name can be.
fn prefix(target: &Path) -> String {
    let name = target.file_name().unwrap_or_default();
    format!(".pdec-{:08x}-", crc32fast::hash(name.as_encoded_bytes()))
}

/// Whether `path` is a draft of `target`, as a killed process leaves one.
pub fn is_draft_of(path: &Path, target: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(&prefix(target)) && name.ends_with(SUFFIX)
}

#[cfg(test)]
mod tests {
    use super::*;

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
