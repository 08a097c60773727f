//! The training loop. It reports to an observer, and knows no folder, no report and no truth.

mod adaptive;
mod advice;
mod audit;
mod balance;
mod bench;
mod causal;
pub mod describe;
pub mod growth;
mod networks;
mod nonfinite;
mod patches;
mod points;
mod ranks;
mod recovery;
mod session;
pub mod trainer;
mod uncertainty;
mod validation;
mod windows;

use std::sync::atomic::AtomicBool;

use crate::diagnostic::{Diagnostic, Result, Severity};

pub use bench::bench;
pub use describe::steps;
pub use patches::SOLVER;
pub use ranks::{assist, brief};
pub use recovery::{RETRIES, Recovery, Tally};
pub use session::{Outcome, Session, State, resume, start, train};

/// Watches a session. Nothing that it does changes the weights.
pub trait Observer {
    fn tell(&mut self, event: Event);
    /// Once set, the session ends with its last whole step.
    fn interrupt(&self) -> &AtomicBool;
    /// Whether it wants this step's loss, even if a GPU must be waited for.
    fn wants_step(&self, step: usize) -> bool;
    /// Sees the loss of the session's weights, before a step replaces them.
    fn before_update(&mut self, session: &dyn Session, loss: f64) -> Result<()>;
    /// Sees a session that could be saved, and how long its last step took.
    fn between_steps(&mut self, session: &dyn Session, step_seconds: f64);

    fn warn(&mut self, diagnostic: Diagnostic) {
        self.tell(Event::Warning(Diagnostic {
            severity: Severity::Warning,
            ..diagnostic
        }));
    }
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
