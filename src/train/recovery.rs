//! What a run falls back on when its loss stops being finite.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

/// How often a run goes back before it has diverged.
pub const RETRIES: u32 = 3;

/// Tensors are shared, not copied, so keeping these at every step costs nothing.
#[derive(Clone)]
pub struct Recovery {
    pub tally: Tally,
    /// The last weights whose loss was finite.
    pub last: Tensor,
    /// The weights whose loss was lowest.
    pub best: Tensor,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub setbacks: u32,
    pub best_loss: Option<f64>,
}

impl Recovery {
    pub fn new(weights: &Tensor) -> Self {
        Self {
            tally: Tally::default(),
            last: weights.clone(),
            best: weights.clone(),
        }
    }

    /// Notes the finite loss of these weights.
    pub fn accept(&mut self, weights: Tensor, loss: f64) {
        if self.tally.best_loss.is_none_or(|best| loss < best) {
            self.tally.best_loss = Some(loss);
            self.best = weights.clone();
        }
        self.last = weights;
    }

    /// Notes a loss that is not finite, and gives the weights to go on from or to end with.
    pub fn fall_back(&mut self) -> &Tensor {
        self.tally.setbacks += 1;
        if self.has_diverged() {
            &self.best
        } else {
            &self.last
        }
    }

    pub fn has_diverged(&self) -> bool {
        self.tally.setbacks > RETRIES
    }

    /// Each setback halves the rate.
    pub fn rate_factor(&self) -> f64 {
        0.5_f64.powi(self.tally.setbacks as i32)
    }
}
