//! Users' files: where they are, what kind they are, the text in them, and how they are replaced.

pub mod cache;
pub mod cells;
pub mod draft;
pub mod foreign;
pub mod lock;
pub mod number;
pub mod path;
pub mod text;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Result};
pub use draft::write_atomically;

pub fn unwritable(path: &Path, error: impl Display) -> Diagnostic {
    let message = format!("cannot write `{}`: {error}", path.display());
    Diagnostic::error("write", message)
}

/// Whether two paths lead to one existing file.
pub fn is_same(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// Fails if writing any of `targets` would replace one of the files that a command `reads`.
pub fn spare(reads: &[PathBuf], targets: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let is_read = |target: &PathBuf| reads.iter().any(|read| is_same(read, target));
    let Some(target) = targets.into_iter().find(is_read) else {
        return Ok(());
    };
    let message = format!(
        "writing `{}` would replace a file that this command or its spec reads",
        target.display()
    );
    Err(Diagnostic::error("overwrite", message).help("write elsewhere, or move that file"))
}
