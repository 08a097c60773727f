//! Scaled Muon (Algorithm 1 of its paper): steepest descent in the norm that suits each layer, so
//! one learning rate serves every width.

use candle_core::Tensor;

use super::layers::{hidden_signs, join, matrix};
use super::momentum::Momentum;
use super::{Optimizer, Step};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::{Quintic, SignIteration, unit_rms_columns, unit_rms_rows, weighted_sum};
use crate::network::{Block, Role};

/// Algorithm 2 of the paper.
const NEWTON_SCHULZ: Quintic = Quintic(2.0, -1.5, 0.5);

pub struct ScaledMuon {
    momentum: Momentum,
    iteration: SignIteration,
}

impl ScaledMuon {
    /// `newton_schulz` asks for that many steps of the paper's own iteration.
    pub fn new(momentum: Momentum, newton_schulz: Option<usize>) -> Self {
        let paper = |steps| SignIteration::Repeated(NEWTON_SCHULZ, steps);
        Self {
            momentum,
            iteration: newton_schulz.map_or(SignIteration::Converged, paper),
        }
    }

    fn direction(&self, blocks: &[Block], momentum: &Tensor) -> Result<Tensor> {
        let mut pieces = hidden_signs(blocks, momentum, self.iteration)?;
        for block in blocks {
            let piece = || matrix(momentum, block);
            pieces.push((
                block,
                match block.role {
                    Role::Input => unit_rms_columns(&piece()?)?,
                    Role::Hidden => continue,
                    Role::Output => (unit_rms_rows(&piece()?)? / block.columns as f64)?,
                    Role::Bias => unit_rms_rows(&piece()?.reshape((1, block.size()))?)?,
                    Role::Scalar => unit_rms_rows(&piece()?.reshape((block.size(), 1))?)?,
                },
            ));
        }
        join(pieces)
    }
}

impl Optimizer for ScaledMuon {
    fn step(
        &mut self,
        objective: &mut dyn Objective,
        weights: &mut Tensor,
        rate: f64,
    ) -> Result<Step> {
        let (loss, gradient) = objective.gradient(weights)?;
        let momentum = self.momentum.look_ahead(&gradient)?;
        let direction = self.direction(objective.blocks(), &momentum)?;
        *weights = weighted_sum(1.0, weights, -rate, &direction)?;
        Ok(Step { loss })
    }

    fn save(&self) -> Vec<(String, Tensor)> {
        vec![self.momentum.save()]
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        self.momentum.load(state)
    }
}
