//! Replaces the text of a user's file, and nothing else about it.

use std::path::Path;
use std::{fs, io};

use crate::diagnostic::{Diagnostic, Source};
use crate::files::draft;
use crate::files::text::encoded_like;

/// Leaves either the old file or the whole new one, which has the old one's encoding, line ends and
/// permissions. The lines of `text` end in LF. A file that holds this text already is not touched.
pub fn rewrite(path: &Path, text: &str) -> Result<(), Diagnostic> {
    let name = path.display().to_string();
    let failed = |cause| Diagnostic::error("write", format!("cannot write `{name}`: {cause}"));
    if !fs::metadata(path).map_err(failed)?.is_file() {
        return Err(failed(io::Error::other("it is not a regular file")));
    }
    let old = fs::read(path).map_err(failed)?;
    if Source::decode(&name, &old)?.text == text {
        return Ok(());
    }
    draft::replace(path, &encoded_like(&old, text)).map_err(failed)
}
