//! A run and its folder: the history, the checkpoints and the results. It observes a training session.

mod consistency;
mod container;
mod doubts;
mod finish;
mod folder;
mod history;
mod kept;
mod pictures;
mod recorder;
mod sources;
mod start;
mod storage;

#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use crate::model::{Embedded, SpecText};
use crate::problem::Problem;
use crate::settings::{Device, Settings};
use crate::train::Event;

pub use crate::report::summary::{Status, Summary};
pub use folder::{CHECKPOINT, Folder, HISTORY, MODEL, SUMMARY, own_files};
pub use kept::Kept;
pub use sources::precious;
pub use start::{folder_name, resume, run, run_in_memory};
pub use storage::{Checkpoint, load_model};

/// What to train.
pub struct Job {
    pub spec: SpecText,
    pub problem: Problem,
    /// The spec's settings under those of `--config` and the flags.
    pub settings: Settings,
    /// The file of `--config`.
    pub config: Option<PathBuf>,
    /// The model of `--from`.
    pub start: Option<crate::plan::Start>,
    /// Those of the lints, which the report repeats.
    pub warnings: Vec<crate::diagnostic::Diagnostic>,
}

/// What may change when a run goes on.
#[derive(Clone, Debug, Default)]
pub struct Resumption {
    /// Steps to take from now on. This and `seconds` replace what is left of the budget.
    pub steps: Option<u64>,
    /// Seconds to train from now on.
    pub seconds: Option<f64>,
    pub threads: Option<usize>,
    pub device: Option<Device>,
    /// Seconds between checkpoints.
    pub checkpoint_every: Option<f64>,
    /// The data files of the built-in specs. Other specs do not see them.
    pub embedded: Embedded,
}

/// The caller's hold on a run.
pub struct Control<'a> {
    /// Once set, the run saves its last whole step and ends as interrupted.
    pub interrupt: &'a AtomicBool,
    pub observer: &'a mut (dyn FnMut(Event) + Send),
}
