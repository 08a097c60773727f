//! What a run sees of training, whether of networks or of patches.

use std::sync::atomic::AtomicBool;

use candle_core::Tensor;

use super::networks::NetworkSession;
use super::patches::PatchSession;
use super::{Event, Observer, Recovery};
use crate::diagnostic::Result;
use crate::model::{Assessment, Window};
use crate::plan::{Plan, Position, Stop};

pub trait Session: Send {
    fn plan(&self) -> &Plan;
    fn position(&self) -> Position;
    /// The model so far.
    fn windows(&self) -> Vec<Window>;
    fn state(&self) -> Result<State>;
    fn train(&mut self, observer: &mut dyn Observer) -> Result<Outcome>;
    /// Ends a session that has no step left to take.
    fn finish(&mut self, stop: Stop, observer: &mut dyn Observer) -> Result<Outcome>;
    /// Of a finished session, on points that it has not fitted: each term's loss as a mean over the
    /// windows, and its relative residual in the worst one.
    fn measure(&self) -> Result<(Vec<f64>, Vec<f64>)>;
    /// Each term's unweighted loss at the last evaluation.
    fn term_losses(&self) -> &[f64];
    /// The damping of an optimizer that has one, or else the learning rate.
    fn pace(&self) -> f64;
    fn has_grown(&self) -> bool;
    fn describe_network(&self) -> String;
    /// Estimates the error of what a finished session leaves. The time for that counts as the run's.
    fn assess(&mut self, outcome: &Outcome, interrupt: &AtomicBool) -> Result<Assessment>;
    /// The session that should take over from one that ended in this way.
    fn successor(&self, _: Stop) -> Result<Option<Box<dyn Session>>> {
        Ok(None)
    }
}

/// All that a session needs beside its plan to go on with the same bits.
pub struct State {
    /// At least one, in order of time.
    pub windows: Vec<Window>,
    pub position: Position,
    pub recovery: Recovery,
    /// Empty for a stage that starts afresh.
    pub optimizer: Vec<(String, Tensor)>,
}

/// What a session leaves.
pub struct Outcome {
    pub stop: Stop,
    /// The weights that did best on the validation points.
    pub model: Vec<Window>,
    /// Goes on from the last weights.
    pub state: State,
}

/// Fails if the first step could not be taken.
pub fn start(plan: Plan) -> Result<Box<dyn Session>> {
    Ok(match plan.has_patches() {
        true => PatchSession::start(plan)?,
        false => Box::new(NetworkSession::new(plan, Position::default())?),
    })
}

pub fn resume(plan: Plan, state: State) -> Result<Box<dyn Session>> {
    Ok(match plan.has_patches() {
        true => Box::new(PatchSession::resume(plan, state)?),
        false => Box::new(NetworkSession::resume(plan, state)?),
    })
}

/// Trains a session, and then any that takes over from it.
pub fn train(session: &mut Box<dyn Session>, observer: &mut dyn Observer) -> Result<Outcome> {
    let outcome = session.train(observer)?;
    let Some(next) = session.successor(outcome.stop)? else {
        return Ok(outcome);
    };
    *session = next;
    let note = format!(
        "the patches found no solution, so a {}",
        session.describe_network()
    );
    observer.tell(Event::Note(note.replacen(':', " takes over:", 1)));
    session.train(observer)
}
