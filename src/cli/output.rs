//! The file of `--output`.

use std::path::Path;

use super::{Failure, Result, signals};
use crate::diagnostic::Diagnostic;
use crate::results::{self, Target};

/// Checks the path. From here on, Ctrl-C removes what is half written and ends the process.
pub fn target(path: &Path) -> Result<Target> {
    signals::end_at_once("interrupted; no file is left half written".to_owned())?;
    Target::new(path).map_err(failure)
}

/// With the status of wrong usage where the flags are at fault.
pub fn failure(error: Diagnostic) -> Failure {
    match error.code {
        results::USAGE => Failure::usage(error),
        _ => error.into(),
    }
}
