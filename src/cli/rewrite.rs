//! Replaces the text of a user's file, and nothing else about it.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;

use crate::diagnostic::{Diagnostic, Source};
use crate::input::text::encoded_like;

/// Leaves either the old file or the whole new one, which has the old one's encoding, line ends and
/// permissions. The lines of `text` end in LF. A file that holds this text already is not touched.
pub fn rewrite(path: &Path, text: &str) -> Result<(), Diagnostic> {
    let name = path.display().to_string();
    let failed = |cause| Diagnostic::error("write", format!("cannot write `{name}`: {cause}"));
    // The target of a link is replaced, so that the link stays one.
    let target = fs::canonicalize(path).map_err(failed)?;
    let about = fs::metadata(&target).map_err(failed)?;
    if !about.is_file() {
        return Err(failed(io::Error::other("it is not a regular file")));
    }
    let old = fs::read(&target).map_err(failed)?;
    if Source::decode(&name, &old)?.text == text {
        return Ok(());
    }
    if about.permissions().readonly() {
        return Err(failed(io::Error::other("it is read-only")));
    }
    replace(&target, &about, &encoded_like(&old, text)).map_err(failed)
}

fn replace(target: &Path, about: &Metadata, bytes: &[u8]) -> io::Result<()> {
    let draft = target.with_file_name(format!(".pdec-{}.partial", std::process::id()));
    let mut file = File::create_new(&draft)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Not everyone may give a file away, and the text is whole either way.
        let _ = fchown(&file, None, Some(about.gid()));
        let _ = fchown(&file, Some(about.uid()), None);
    }
    let written = (file.set_permissions(about.permissions()))
        .and_then(|()| file.write_all(bytes))
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(&draft, target));
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written
}
