//! Weights the equations' points so that a stretch of time counts once the earlier ones are solved.

use candle_core::{DType, Tensor};

use crate::diagnostic::Result;
use crate::engine::Loss;
use crate::optim;
use crate::plan::tuning::{CAUSAL_CHUNKS, CAUSAL_TOLERANCE};
use crate::problem::{Problem, TermKind};
use crate::settings::{CausalSettings, Optimizer};

const WEIGHTS: &str = "causal.weights";

pub struct Causality {
    tolerance: f64,
    /// For each chunk, the part of its weight that never changes. Their mean is 1.
    standing: Vec<f64>,
    period: usize,
    times: [f64; 2],
    /// The groups of the equations.
    groups: Vec<usize>,
    /// One for each chunk of time.
    weights: Vec<f64>,
    /// The steps that this stage has taken.
    age: usize,
}

impl Causality {
    pub fn new(
        stated: CausalSettings,
        optimizer: Optimizer,
        problem: &Problem,
        loss: &Loss,
    ) -> Self {
        let groups = &loss.program().groups;
        let of_equations =
            |&group: &usize| problem.terms[groups[group].terms[0]].kind == TermKind::Equation;
        let (chunks, decay) = (
            stated.chunks.unwrap_or(CAUSAL_CHUNKS),
            stated.decay.unwrap_or(0.0),
        );
        let falling = (0..chunks).map(|chunk| libm::exp(-decay * chunk as f64 / chunks as f64));
        let mean = falling.clone().sum::<f64>() / chunks as f64;
        Self {
            standing: falling.map(|weight| weight / mean).collect(),
            tolerance: stated.tolerance.unwrap_or(CAUSAL_TOLERANCE),
            period: optimizer.traits().causal_period,
            times: [problem.coordinates[0].lo, problem.coordinates[0].hi],
            groups: (0..groups.len()).filter(of_equations).collect(),
            weights: vec![1.0; chunks],
            age: 0,
        }
    }

    /// Weights the points that the loss has, and says whether the chunks' weights have moved.
    /// `first` are the terms' weights before any balancing.
    pub fn apply(&mut self, loss: &mut Loss, first: &[f64], weights: &Tensor) -> Result<bool> {
        let due = self.tolerance > 0.0 && self.age.is_multiple_of(self.period);
        self.age += 1;
        if due {
            let (losses, mut earlier) = (self.losses(loss, first, weights)?, 0.0);
            for (weight, own) in self.weights.iter_mut().zip(losses) {
                *weight = libm::exp(-self.tolerance * earlier);
                earlier += own;
            }
        }
        for &group in &self.groups {
            let factors = loss
                .times(group)
                .iter()
                .map(|&t| self.weights[self.chunk(t)] * self.standing[self.chunk(t)]);
            loss.set_point_factors(group, factors.collect());
        }
        Ok(due)
    }

    /// The equations' loss on each chunk's points.
    fn losses(&self, loss: &mut Loss, first: &[f64], weights: &Tensor) -> Result<Vec<f64>> {
        let mut losses = vec![0.0; self.weights.len()];
        for &group in &self.groups {
            let residuals = loss.residuals_of(group, weights)?;
            let residuals = residuals.to_dtype(DType::F64)?.to_vec2::<f64>()?;
            let terms = &loss.program().groups[group].output_terms;
            let mut sums = vec![(0.0, 0.0); losses.len()];
            for (point, &t) in loss.times(group).iter().enumerate() {
                let squares = residuals
                    .iter()
                    .zip(terms)
                    .map(|(r, &term)| first[term] * r[point].powi(2));
                let weight = loss
                    .drawn_weights(group)
                    .map_or(1.0, |weights| weights[point]);
                let (sum, mass) = &mut sums[self.chunk(t)];
                *sum += weight * squares.sum::<f64>();
                *mass += weight;
            }
            for (total, (sum, mass)) in losses.iter_mut().zip(sums) {
                *total += if mass > 0.0 { sum / mass } else { 0.0 };
            }
        }
        Ok(losses)
    }

    fn chunk(&self, t: f64) -> usize {
        let ([start, end], count) = (self.times, self.weights.len());
        (((t - start) / (end - start) * count as f64) as usize).min(count - 1)
    }

    pub fn save(&self) -> Vec<(String, Tensor)> {
        let numbers = [&self.weights[..], &[self.age as f64]].concat();
        optim::save_numbers(&[(WEIGHTS, &numbers)])
    }

    pub fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        let mut numbers = vec![0.0; self.weights.len() + 1];
        optim::restore_numbers(state, WEIGHTS, &mut numbers)?;
        self.age = numbers.pop().unwrap_or(0.0) as usize;
        self.weights = numbers;
        Ok(())
    }
}
