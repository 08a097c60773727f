//! Moves the terms' weights so that each term pulls on the network as hard as the others.

use candle_core::Tensor;

use crate::diagnostic::Result;
use crate::engine::{Loss, Objective};
use crate::linalg::dot;
use crate::optim;
use crate::settings::{Balance, Optimizer};

const FACTORS: &str = "balance.factors";
/// The share of the way to its target that a weight moves at once.
const PACE: f64 = 0.1;

pub struct Balancer {
    measure: Balance,
    period: usize,
    /// What each term's first weight is multiplied by. Terms are measured with their first weights,
    /// so that the spec's units do not matter.
    factors: Vec<f64>,
    /// The steps that this stage has taken.
    age: usize,
}

impl Balancer {
    pub fn new(measure: Balance, optimizer: Optimizer, terms: usize) -> Self {
        Self {
            measure,
            period: optimizer.traits().balance_period,
            factors: vec![1.0; terms],
            age: 0,
        }
    }

    /// Gives the loss its weights for a step, and says whether they have moved.
    pub fn apply(&mut self, loss: &mut Loss, first: &[f64], weights: &Tensor) -> Result<bool> {
        let due = self.age.is_multiple_of(self.period);
        self.age += 1;
        if due {
            let sizes = self.sizes(loss, first, weights)?;
            // A term that pulls only by rounding, as a hard one does, has no target.
            let least = 1e-20 * sizes.iter().copied().fold(0.0, f64::max);
            let pulling = || {
                sizes
                    .iter()
                    .enumerate()
                    .filter(|&(_, &size)| size.is_normal() && size > least)
            };
            let mean = pulling().map(|(_, size)| size).sum::<f64>() / pulling().count() as f64;
            for (term, size) in pulling() {
                self.factors[term] += PACE * (mean / size - self.factors[term]);
            }
        }
        let balanced = first
            .iter()
            .zip(&self.factors)
            .map(|(weight, factor)| weight * factor);
        loss.set_weights(&balanced.collect::<Vec<_>>());
        Ok(due)
    }

    fn sizes(&self, loss: &mut Loss, first: &[f64], weights: &Tensor) -> Result<Vec<f64>> {
        if self.measure == Balance::Ntk {
            loss.set_weights(first);
            return loss.kernel_traces(weights);
        }
        let norm = |term: usize| {
            let mut alone = vec![0.0; first.len()];
            alone[term] = first[term];
            loss.set_weights(&alone);
            let gradient = loss.gradient(weights)?;
            Ok(dot(&gradient, &gradient)?.sqrt())
        };
        (0..first.len()).map(norm).collect()
    }

    pub fn save(&self) -> Vec<(String, Tensor)> {
        let numbers = [&self.factors[..], &[self.age as f64]].concat();
        optim::save_numbers(&[(FACTORS, &numbers)])
    }

    pub fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        let mut numbers = vec![0.0; self.factors.len() + 1];
        optim::restore_numbers(state, FACTORS, &mut numbers)?;
        self.age = numbers.pop().unwrap_or(0.0) as usize;
        self.factors = numbers;
        Ok(())
    }
}
