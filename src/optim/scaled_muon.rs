//! Scaled Muon (Algorithm 1 of its paper): steepest descent in the norm that suits each layer, so
//! one learning rate serves every width.

use crate::settings::Stage;
use candle_core::Tensor;

use super::descent::Rule;
use super::layers::{hidden_signs, join, matrix};
use super::momentum::Momentum;
use crate::device::Operands;
use crate::diagnostic::Result;
use crate::linalg::{Quintic, SignIteration, unit_rms_columns, unit_rms_rows};
use crate::network::{Block, Role};

/// Algorithm 2 of the paper.
const NEWTON_SCHULZ: Quintic = Quintic(2.0, -1.5, 0.5);
/// Past this many Fourier features, the first layers' rule would let their updates' spectral norm grow
/// with the width. Below it, that rule trains much faster than the hidden layers' would.
const FULL_FAN_IN: f64 = 32.0;

#[derive(Clone)]
pub struct ScaledMuon {
    momentum: Momentum,
    iteration: SignIteration,
    /// The fan-in past which a matrix that reads Fourier features takes a shorter step.
    full_fan_in: f64,
}

impl ScaledMuon {
    pub fn new(momentum: Momentum, stage: &Stage) -> Self {
        let paper = |steps| SignIteration::Repeated(NEWTON_SCHULZ, steps);
        Self {
            momentum,
            iteration: stage.newton_schulz.map_or(SignIteration::Converged, paper),
            full_fan_in: if stage.published == Some(true) {
                f64::INFINITY
            } else {
                FULL_FAN_IN
            },
        }
    }
}

impl Operands for ScaledMuon {
    fn tensors(&mut self) -> Vec<&mut Tensor> {
        vec![&mut self.momentum.mean]
    }
}

impl Rule for ScaledMuon {
    fn direction(&mut self, blocks: &[Block], gradient: &Tensor) -> Result<Tensor> {
        let momentum = &self.momentum.look_ahead(gradient)?;
        let mut pieces = hidden_signs(blocks, momentum, self.iteration)?;
        for block in blocks {
            let piece = || matrix(momentum, block);
            let direction = match block.role {
                Role::Input => unit_rms_columns(&piece()?)?,
                Role::Embedded => {
                    let share = (self.full_fan_in / block.columns as f64).min(1.0);
                    (unit_rms_columns(&piece()?)? * share)?
                }
                Role::Hidden => continue,
                Role::Output => (unit_rms_rows(&piece()?)? / block.columns as f64)?,
                Role::Bias => unit_rms_rows(&piece()?.reshape((1, block.size()))?)?,
                Role::Scalar => unit_rms_rows(&piece()?.reshape((block.size(), 1))?)?,
            };
            pieces.push((block, direction));
        }
        join(pieces)
    }

    fn save(&self) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![self.momentum.save()])
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        self.momentum.load(state)
    }
}
