//! Validates a second-order stage on points that it never trains on, and keeps its best weights.
//!
//! These optimizers fit their own points so closely that the training loss says little, and their
//! error jumps now and then when the points change.

use candle_core::Tensor;

use crate::diagnostic::Result;
use crate::engine::{Loss, Objective};
use crate::optim;

const BEST: &str = "judge.best";
const NUMBERS: &str = "judge.numbers";

pub struct Validation {
    loss: Loss,
    pub best: Tensor,
    pub record: Record,
}

#[derive(Clone, Copy)]
pub struct Record {
    /// The loss of the best weights.
    pub loss: f64,
    /// Their largest residual of any term, relative to that term's scale.
    pub residual: f64,
    /// The best loss at the last review.
    reviewed: f64,
    /// The steps taken and seconds spent with this network.
    pub steps: usize,
    pub seconds: f64,
}

impl Validation {
    /// `loss` has its points already.
    pub fn new(loss: Loss, weights: &Tensor) -> Self {
        let unseen = f64::INFINITY;
        let record = Record {
            loss: unseen,
            residual: unseen,
            reviewed: unseen,
            steps: 0,
            seconds: 0.0,
        };
        Self {
            loss,
            best: weights.clone(),
            record,
        }
    }

    pub fn consider(&mut self, weights: &Tensor, scales: &[f64]) -> Result<()> {
        let loss = self.loss.value(weights)?;
        if loss < self.record.loss {
            self.best = weights.clone();
            self.record.loss = loss;
            self.record.residual = relative_residuals(&self.loss, scales)
                .into_iter()
                .fold(0.0, f64::max);
        }
        Ok(())
    }

    /// The factor by which the best loss has fallen since the last review.
    pub fn review(&mut self) -> f64 {
        let earlier = std::mem::replace(&mut self.record.reviewed, self.record.loss);
        if self.record.loss < earlier {
            earlier / self.record.loss
        } else {
            1.0
        }
    }

    pub fn save(&self) -> Vec<(String, Tensor)> {
        let Record {
            loss,
            residual,
            reviewed,
            steps,
            seconds,
        } = self.record;
        let numbers = [loss, residual, reviewed, steps as f64, seconds];
        let mut state = vec![(BEST.to_owned(), self.best.clone())];
        state.extend(optim::save_numbers(&[(NUMBERS, &numbers)]));
        state
    }

    pub fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        let mut numbers = [0.0; 5];
        optim::restore_numbers(state, NUMBERS, &mut numbers)?;
        let [loss, residual, reviewed, steps, seconds] = numbers;
        self.record = Record {
            loss,
            residual,
            reviewed,
            steps: steps as usize,
            seconds,
        };
        optim::restore(state, BEST, &mut self.best)
    }
}

/// Each term's root mean square residual over its scale, as of the last evaluation. A term of
/// weight 0 is not asked to hold.
pub fn relative_residuals(loss: &Loss, scales: &[f64]) -> Vec<f64> {
    let terms = loss.term_losses().iter().zip(scales).zip(loss.weights());
    terms
        .map(|((loss, scale), &weight)| {
            if weight > 0.0 {
                loss.sqrt() / scale
            } else {
                0.0
            }
        })
        .collect()
}
