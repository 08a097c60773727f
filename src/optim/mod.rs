//! Optimizers, one file each. They see an [`Objective`], never a PDE.

mod adam;
mod layers;
mod lm;
mod momentum;
mod muon;
mod scaled_muon;
#[cfg(test)]
mod tests;

use candle_core::Tensor;

use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Objective;
use crate::settings::{Optimizer as Kind, Stage};
use adam::Adam;
use lm::LevenbergMarquardt;
pub use lm::MEMORY_BYTES as SOLVER_BYTES;
use momentum::Momentum;
use muon::Muon;
use scaled_muon::ScaledMuon;

pub const MOMENTUM: f64 = 0.95;
pub const BETAS: [f64; 2] = [0.95, 0.999];

/// What a step saw.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    /// The loss before the weights moved.
    pub loss: f64,
}

/// A rule that moves the flat vector of weights downhill.
pub trait Optimizer: Send {
    /// Replaces `weights` by a new tensor, so a clone taken earlier keeps its values.
    fn step(
        &mut self,
        objective: &mut dyn Objective,
        weights: &mut Tensor,
        rate: f64,
    ) -> Result<Step>;

    /// The points or the terms' weights are not those of the last step.
    fn loss_changed(&mut self) {}

    /// What the history shows in place of a learning rate.
    fn damping(&self) -> Option<f64> {
        None
    }

    /// All that the next step depends on, by name. Later steps leave these tensors unchanged.
    fn save(&self) -> Vec<(String, Tensor)>;

    /// Continues, bit for bit, from what [`Optimizer::save`] gave.
    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()>;
}

/// The stage's optimizer, for weights of this length and precision.
pub fn build(stage: &Stage, weights: &Tensor) -> Result<Box<dyn Optimizer>> {
    let zeros = weights.zeros_like()?;
    let momentum = Momentum::new(stage.momentum.unwrap_or(MOMENTUM), zeros.clone());
    let adam = Adam::new(stage.betas.unwrap_or(BETAS), zeros)?;
    Ok(match stage.optimizer {
        Kind::Lm | Kind::Soap | Kind::Kfac | Kind::Lbfgs | Kind::Ssbroyden => {
            Box::new(LevenbergMarquardt::new(stage))
        }
        Kind::Adam => Box::new(adam),
        Kind::Muon => Box::new(Muon::new(momentum, stage.newton_schulz, adam)),
        Kind::ScaledMuon | Kind::Auto => Box::new(ScaledMuon::new(momentum, stage.newton_schulz)),
    })
}

/// Replaces `slot` by the saved tensor of that name, which must be of the same shape and type.
pub fn restore(state: &[(String, Tensor)], name: &str, slot: &mut Tensor) -> Result<()> {
    let fits = |saved: &Tensor| saved.shape() == slot.shape() && saved.dtype() == slot.dtype();
    let Some((_, saved)) = state.iter().find(|(key, saved)| key == name && fits(saved)) else {
        let message =
            format!("the checkpoint holds no `{name}` that fits this optimizer and network");
        return Err(Diagnostic::error("checkpoint", message)
            .help("resume with the network, optimizer and precision that it was saved with"));
    };
    *slot = saved.to_device(slot.device())?;
    Ok(())
}
