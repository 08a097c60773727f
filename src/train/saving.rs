//! When a run writes its checkpoint and its model, and in which order.
//!
//! A kill between any two writes leaves a folder that `resume` completes, and no result of an
//! earlier step.

use std::fs;

use candle_core::Tensor;

use super::describe;
use super::folder::{self, unwritable};
use super::session::Session;
use super::storage::{State, Stored};
use super::summary::Stop;
use crate::diagnostic::Result;

#[derive(Default)]
pub struct Saving {
    /// The run's age in seconds at its last checkpoint.
    last: f64,
    /// Whether that checkpoint failed. Only the first failure in a row is reported.
    failed: bool,
    /// Whether the folder already holds all that the run's end would write.
    pub is_done: bool,
}

impl Saving {
    pub fn done(is_done: bool) -> Self {
        Self {
            is_done,
            ..Self::default()
        }
    }
}

impl Session<'_> {
    /// Comes before the first step, so that a full disk costs no training.
    pub fn prepare_folder(&mut self) -> Result<()> {
        self.save_checkpoint()?;
        self.saving.last = self.position.now.seconds;
        self.folder.remove_results()?;
        let config = self.plan.settings.to_yaml()?;
        self.folder.write_text(folder::CONFIG, &config)?;
        self.recorder.open(&self.plan.problem)?;

        // The last checkpoint is written beside the model and the checkpoint before it.
        let path = self.folder.file(folder::CHECKPOINT);
        let checkpoint = fs::metadata(&path).map_err(|error| unwritable(&path, error))?;
        let weights = &self.window.weights;
        let model = weights.elem_count() * weights.dtype().size_in_bytes();
        let room = self.folder.check_room(&[checkpoint.len(), model as u64]);
        room.map_err(|error| {
            error.help("there is no room for the final save; free some, then use `pdec resume`")
        })
    }

    /// Saves a checkpoint if one more step of this many seconds would make it late.
    pub fn save_if_due(&mut self, step_seconds: f64) {
        let now = self.position.now.seconds;
        if now + step_seconds < self.saving.last + self.plan.checkpoint_every {
            return;
        }
        self.saving.last = now;
        let error = self.save_checkpoint().err();
        let failed_before = std::mem::replace(&mut self.saving.failed, error.is_some());
        if let Some(error) = error.filter(|_| !failed_before) {
            self.warn(error.help("training goes on, and the last checkpoint is kept"));
        }
    }

    /// Saves the window's weights as the model, and then the checkpoint, which goes on from `last`.
    pub fn save_end(&self, last: Tensor, state: &State) -> Result<()> {
        let save = || {
            let mut stored = self.stored();
            stored.write(&self.folder.file(folder::MODEL), None)?;
            stored.windows[self.earlier.len()].weights = last;
            stored.write(&self.folder.file(folder::CHECKPOINT), Some(state))
        };
        save().map_err(|error| error.help("`pdec resume` goes on from the last checkpoint"))?;
        if self.window.ansatz.design == self.plan.design {
            return Ok(());
        }
        let (config, points) = (self.plan.settings.to_yaml()?, self.trainer.point_count);
        let grown = describe::network(&self.plan.problem, &self.window.ansatz, points);
        (self.folder).write_text(folder::CONFIG, &format!("{config}# grown to: {grown}\n"))
    }

    pub fn state(&self, ended: Option<Stop>) -> Result<State> {
        Ok(State {
            position: self.position,
            recovery: self.recovery.clone(),
            optimizer: self.trainer.save()?,
            history_bytes: self.recorder.sync(),
            ended,
        })
    }

    fn stored(&self) -> Stored {
        Stored {
            spec: self.spec.clone(),
            settings: self.plan.settings.clone(),
            windows: self.windows(),
        }
    }

    fn save_checkpoint(&self) -> Result<()> {
        let path = self.folder.file(folder::CHECKPOINT);
        self.stored().write(&path, Some(&self.state(None)?))
    }
}
