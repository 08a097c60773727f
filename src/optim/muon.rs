//! Muon (Jordan and others, 2024): roughly orthogonal updates for hidden matrices, Adam for the rest.

use candle_core::Tensor;

use super::adam::Adam;
use super::layers::{hidden_signs, join, matrix};
use super::momentum::Momentum;
use super::{Optimizer, Step};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::{Quintic, SignIteration, weighted_sum};
use crate::network::Role;

const NEWTON_SCHULZ: Quintic = Quintic(3.4445, -4.7750, 2.0315);

pub struct Muon {
    momentum: Momentum,
    iteration: SignIteration,
    adam: Adam,
}

impl Muon {
    pub fn new(momentum: Momentum, newton_schulz: Option<usize>, adam: Adam) -> Self {
        let iteration = SignIteration::Repeated(NEWTON_SCHULZ, newton_schulz.unwrap_or(5));
        Self {
            momentum,
            iteration,
            adam,
        }
    }
}

impl Optimizer for Muon {
    fn step(
        &mut self,
        objective: &mut dyn Objective,
        weights: &mut Tensor,
        rate: f64,
    ) -> Result<Step> {
        let (loss, gradient) = objective.gradient(weights)?;
        let blocks = objective.blocks();
        let momentum = self.momentum.look_ahead(&gradient)?;
        let mut pieces = hidden_signs(blocks, &momentum, self.iteration)?;
        for (block, sign) in pieces
            .iter_mut()
            .filter(|(block, _)| block.rows > block.columns)
        {
            *sign = (&*sign * (block.rows as f64 / block.columns as f64).sqrt())?;
        }
        let adam = self.adam.direction(&gradient)?;
        for block in blocks.iter().filter(|block| block.role != Role::Hidden) {
            pieces.push((block, matrix(&adam, block)?));
        }
        *weights = weighted_sum(1.0, weights, -rate, &join(pieces)?)?;
        Ok(Step { loss })
    }

    fn save(&self) -> Vec<(String, Tensor)> {
        let mut state = self.adam.save();
        state.push(self.momentum.save());
        state
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        self.adam.load(state)?;
        self.momentum.load(state)
    }
}
