//! The file of `--output`.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{process, thread};

use super::{Exit, Failure, Result, signals};
use crate::diagnostic::Diagnostic;
use crate::draft;
use crate::results::{self, Target};

/// Checks the path. From here on, Ctrl-C removes what is half written and ends the process.
pub fn target(path: &Path) -> Result<Target> {
    let interrupt = signals::catch()?;
    let watch = move || {
        while !interrupt.load(Ordering::Relaxed) {
            thread::sleep(Duration::from_millis(20));
        }
        draft::abandon_drafts(|| process::exit(Exit::Interrupted as i32));
    };
    let failed = |cause| Diagnostic::error("io", format!("cannot prepare for Ctrl-C: {cause}"));
    thread::Builder::new().spawn(watch).map_err(failed)?;
    Target::new(path).map_err(failure)
}

/// With the status of wrong usage where the flags are at fault.
pub fn failure(error: Diagnostic) -> Failure {
    match error.code {
        results::USAGE => Failure::usage(error),
        _ => error.into(),
    }
}
