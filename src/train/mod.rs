//! From a checked problem to a trained model in a run folder.
//!
//! Nothing here prints, and no choice that shapes the weights reads the truth.

mod adaptive;
mod balance;
mod bench;
mod budget;
mod causal;
mod consistency;
mod container;
mod cost;
mod describe;
mod ending;
mod folder;
mod growth;
mod guess;
mod judge;
mod memory;
mod model;
mod nonfinite;
mod nonlocal;
mod plan;
mod points;
mod recorder;
mod recovery;
mod run;
mod saving;
mod schedule;
mod second_order;
mod self_check;
mod session;
mod sizing;
mod storage;
mod summary;
mod supply;
mod team;
#[cfg(test)]
mod tests;
mod trainer;
mod windows;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Result, Source};
use crate::problem::{self, Inputs, LoadOptions, Problem};
use crate::settings::{Device, Settings};

pub use bench::bench;
pub use cost::{Size, channels};
pub use describe::steps;
pub use folder::{
    CHECKPOINT, Folder, HISTORY, MODEL, SUMMARY, own_files, unwritable, write_atomically,
};
pub use memory::Need;
pub use model::Model;
pub use model::values::{Values, rows_inside};
pub use run::{folder_name, resume, run};
pub use storage::Checkpoint;
pub use summary::{CONVERGED, Status, Summary};
pub use supply::address_space;
pub use team::assist;

/// Data files that are part of the binary, as in [`LoadOptions`].
type Embedded = &'static [(&'static str, &'static [u8])];

/// All that is needed to build a problem again, on any machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub name: String,
    pub text: String,
    /// The values of `--set`.
    pub set: Vec<(String, String)>,
    /// Whether the spec, and so its data, came with the binary.
    pub built_in: bool,
    /// Where data files are looked for, as in `LoadOptions`.
    #[serde(skip)]
    pub folder: PathBuf,
    /// A model file holds these as tensors of bytes.
    #[serde(skip)]
    pub inputs: Inputs,
}

impl Spec {
    fn source(&self) -> Source {
        Source::new(&self.name, &self.text)
    }

    /// The problem of a stored spec, whose truth may be missing.
    fn load(&self, embedded: Embedded) -> Result<Problem> {
        let options = LoadOptions {
            folder: self.folder.clone(),
            embedded: if self.built_in { embedded } else { &[] },
            stored: true,
            inputs: self.inputs.clone(),
            set: self.set.clone(),
        };
        let source = self.source();
        problem::load(&source, &options).map_err(|errors| {
            let first = errors.first().map_or("", |error| &error.message);
            Diagnostic::error(
                "stored-spec",
                format!("the stored spec `{}` cannot be read: {first}", self.name),
            )
        })
    }
}

/// What to train.
pub struct Job {
    pub spec: Spec,
    pub problem: Problem,
    /// The spec's settings under those of `--config` and the flags.
    pub settings: Settings,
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

/// What a run tells its caller on the way.
pub enum Event {
    /// The run is about to write its first file. Until now, ending the process would lose nothing.
    Starting,
    /// One line on what was chosen: the network, or a stage as it starts.
    Note(String),
    /// One line that is no progress: what was left out of a file, or done in place of the usual.
    Notice(String),
    /// Sent about ten times a second.
    Progress(Progress),
    Warning(Diagnostic),
    /// Sent for each step that has a row in the history.
    Update(Update),
}

/// What one step did to the weights.
pub struct Update {
    pub step: usize,
    pub rate: f64,
    pub blocks: Vec<crate::network::Block>,
    pub before: candle_core::Tensor,
    pub after: candle_core::Tensor,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub step: u64,
    pub seconds: f64,
    /// The share of the whole budget that is spent, from 0 to 1.
    pub fraction: f64,
    pub loss: f64,
    /// The largest relative L2 error of any field, when last measured.
    pub error: Option<f64>,
}
