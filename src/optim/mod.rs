//! Optimizers, one file each. They see an [`Objective`], never a PDE.

mod adam;
mod descent;
mod kfac;
mod layers;
mod lbfgs;
mod lm;
mod momentum;
mod muon;
mod scaled_muon;
mod soap;
mod ssbroyden;
mod state;
#[cfg(test)]
mod tests;
mod wolfe;

use candle_core::{DType, Tensor};

use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::network::Block;
use crate::settings::{Optimizer as Kind, Stage};
use adam::Adam;
use descent::Descent;
use kfac::Kfac;
use lbfgs::Lbfgs;
use lm::LevenbergMarquardt;
pub use lm::memory_bytes as solver_bytes;
use momentum::Momentum;
use muon::Muon;
use scaled_muon::ScaledMuon;
use soap::Soap;
use ssbroyden::SelfScaledBroyden;
use wolfe::LineSearch;

pub use state::{restore, restore_numbers, save_numbers};

pub const FREQUENCY: usize = 1;
pub const MOMENTUM: f64 = 0.95;
pub const BETAS: [f64; 2] = [0.95, 0.999];

/// What a step saw.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    /// The loss before the weights moved. None if that is the objective's last, and nobody has looked.
    loss: Option<f64>,
    /// False if no trial lowered the loss, so that the weights stayed where they were.
    pub succeeded: bool,
}

impl Step {
    fn new(loss: f64, succeeded: bool) -> Self {
        let loss = Some(loss);
        Self { loss, succeeded }
    }

    /// The loss before the weights moved. A GPU must first finish its work.
    pub fn loss(self, objective: &mut dyn Objective) -> Result<f64> {
        // This also brings the losses of the terms up to date.
        let last = objective.last_value()?;
        Ok(self.loss.unwrap_or(last))
    }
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
    fn save(&self) -> Result<Vec<(String, Tensor)>>;

    /// Continues, bit for bit, from what [`Optimizer::save`] gave.
    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()>;
}

/// The stage's optimizer, for weights of this layout and precision.
pub fn build(stage: &Stage, blocks: &[Block], weights: &Tensor) -> Result<Box<dyn Optimizer>> {
    let zeros = weights.zeros_like()?;
    let fine_zeros = || zeros.to_dtype(DType::F64);
    let betas = stage.betas.unwrap_or(BETAS);
    let momentum = Momentum::new(stage.momentum.unwrap_or(MOMENTUM), zeros.clone());
    let adam = Adam::new(betas, zeros.clone())?;
    Ok(match stage.optimizer {
        Kind::Lm => Box::new(LevenbergMarquardt::new(stage)),
        Kind::Ssbroyden => LineSearch::by(SelfScaledBroyden::new(fine_zeros()?)?),
        Kind::Lbfgs => LineSearch::by(Lbfgs::new(fine_zeros()?)),
        Kind::Kfac => LineSearch::by(Kfac::new(blocks, fine_zeros()?)),
        Kind::Soap => {
            let frequency = stage.frequency.unwrap_or(FREQUENCY);
            Descent::by(Soap::new(betas, frequency, blocks, &zeros)?)
        }
        Kind::Adam => Descent::by(adam),
        Kind::Muon => Descent::by(Muon::new(momentum, stage.newton_schulz, adam)),
        Kind::ScaledMuon | Kind::Auto => Descent::by(ScaledMuon::new(momentum, stage)),
    })
}

/// The bytes that an optimizer holds beyond a few copies of the weights, for a network of `layers`
/// hidden layers and a loss of `terms` terms. `lm` has none: it picks a solver that fits.
pub fn state_bytes(kind: Kind, weights: f64, width: f64, layers: f64, terms: usize) -> f64 {
    // The state itself, and two more while a checkpoint is written or read.
    const COPIES: f64 = 3.0;
    let squares = |side: f64| 2.0 * layers * side * side;
    let numbers = match kind {
        Kind::Ssbroyden => weights * weights / 2.0,
        Kind::Lbfgs => 2.0 * lbfgs::HISTORY as f64 * weights,
        Kind::Kfac => (terms + 1) as f64 * squares(width),
        Kind::Soap => 2.0 * squares(width.min(soap::LONGEST_SIDE as f64)),
        Kind::Lm | Kind::Adam | Kind::Muon | Kind::ScaledMuon | Kind::Auto => 0.0,
    };
    COPIES * size_of::<f64>() as f64 * numbers
}
