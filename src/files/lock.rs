//! Advisory locks, which end with their process.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Linux's "no locks available", which NFS gives without its lock service.
const ENOLCK: i32 = 37;

/// The lock on a file, which is made if it is missing. `None` if another process holds it.
pub fn take(path: &Path) -> io::Result<Option<File>> {
    let file = open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) if lacks_locks(&error) => Ok(Some(file)),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Waits until no other process holds the lock.
pub fn wait(path: &Path) -> io::Result<File> {
    let file = open(path)?;
    match file.lock() {
        Err(error) if !lacks_locks(&error) => Err(error),
        _ => Ok(file),
    }
}

/// Windows cannot lock a handle that is opened only to append.
fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    (options.read(true).write(true).create(true).truncate(false)).open(path)
}

pub fn is_held(path: &Path) -> bool {
    let tried = File::open(path).map(|file| file.try_lock_shared());
    matches!(tried, Ok(Err(TryLockError::WouldBlock)))
}

/// Some network file systems have no locks, and a run there is better than none.
fn lacks_locks(error: &io::Error) -> bool {
    error.kind() == ErrorKind::Unsupported
        || (cfg!(target_os = "linux") && error.raw_os_error() == Some(ENOLCK))
}
