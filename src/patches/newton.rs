//! Gauss-Newton on one mesh, damped by Deuflhard's natural monotonicity test: a step must shorten
//! the next correction. Unlike the loss, that does not depend on the weights of the rows.

use super::estimate::Estimate;
use super::system::{Shift, State, System};
use super::weighting::Weights;
use super::{Limits, Setup};
use crate::diagnostic::Result;
use crate::engine::Pointwise;
use crate::linalg::sparse::SparseQr;
use crate::plan::tuning::patches::*;

#[derive(Clone, Copy)]
pub struct Newton<'a> {
    pub setup: &'a Setup,
    pub system: &'a System,
    pub shift: Shift<'a>,
    pub limits: &'a Limits<'a>,
    /// The length of a correction, relative to the fields' scales, at which it stops.
    pub tolerance: f64,
    /// The length below which corrections are rounding.
    pub noise: f64,
    pub most_factorisations: usize,
    /// The weight of observations. Where they are meant to bend the equations, means get no emphasis.
    pub data: f64,
}

pub struct Solved {
    pub weights: Vec<f64>,
    pub scales: Vec<f64>,
    pub estimate: Estimate,
    pub factorisations: usize,
    pub linear: Linearised,
}

/// The factors of the weighted Jacobian, with the weights and scales at which it was taken.
pub struct Linearised {
    pub factors: SparseQr,
    pub rows: Weights,
    pub at: (Vec<f64>, Vec<f64>),
}

pub enum Outcome {
    Solved(Box<Solved>),
    Diverged,
    /// By an interruption or the clock.
    Stopped,
}

/// Weights, with the residuals there and the correction that the last factors give.
struct Iterate {
    weights: Vec<f64>,
    state: State,
    correction: Vec<f64>,
}

fn moved(weights: &[f64], share: f64, correction: &[f64]) -> Vec<f64> {
    weights
        .iter()
        .zip(correction)
        .map(|(weight, own)| weight - share * own)
        .collect()
}

impl Newton<'_> {
    /// Nothing if it was stopped.
    pub fn linearise(&self, state: &State, weights: &[f64], scales: &[f64]) -> Option<Linearised> {
        let (setup, system) = (self.setup, self.system);
        let emphasis = if self.data > OBSERVATION_WEIGHT {
            1.0
        } else {
            EMPHASIS
        };
        let rows = system.weights(setup, state, scales, emphasis, self.data);
        let entries = |patch| system.entries(setup, state, &rows, patch);
        let factors = SparseQr::new(&system.pattern, &entries, &|| self.limits.says_stop())?;
        Some(Linearised {
            factors,
            rows,
            at: (weights.to_vec(), scales.to_vec()),
        })
    }

    /// `kept` are the factors of a system with the same outline, which are tried first.
    pub fn solve(
        &self,
        mut weights: Vec<f64>,
        scales: &[f64],
        mut kept: Option<Linearised>,
        engine: &mut Pointwise,
    ) -> Result<Outcome> {
        let (setup, system) = (self.setup, self.system);
        let (mut state, mut scales) = (system.evaluate(setup, &weights, engine)?, scales.to_vec());
        let mut share: f64 = 1.0;
        for factorisations in usize::from(kept.is_none())..=self.most_factorisations {
            scales = system.scales(setup, &state, &weights, &scales);
            let Some(linear) = kept
                .take()
                .or_else(|| self.linearise(&state, &weights, &scales))
            else {
                return Ok(Outcome::Stopped);
            };
            let (is_fresh, correct) = (factorisations > 0, |state: &State| {
                linear
                    .factors
                    .solve(&system.rows(state, self.shift, &linear.rows))
            });
            let mut at = |weights: Vec<f64>| -> Result<Iterate> {
                let state = system.evaluate(setup, &weights, engine)?;
                Ok(Iterate {
                    correction: correct(&state),
                    state,
                    weights,
                })
            };
            let step = correct(&state);
            let ahead = system.scales(setup, &state, &moved(&weights, 1.0, &step), &scales);
            let is_at_rest = weights.iter().all(|&weight| weight == 0.0);
            let size = |(now, ahead): (&f64, f64)| if is_at_rest { ahead } else { ahead.max(*now) };
            let sizes: Vec<f64> = scales.iter().zip(ahead).map(size).collect();
            let norm = |correction: &[f64]| system.space.norm(setup, correction, &sizes);
            let (length, is_exact) = (norm(&step), is_fresh && setup.is_linear());

            share = (2.0 * share).min(1.0);
            let mut taken = None;
            while taken.is_none()
                && length.is_finite()
                && share >= if is_fresh { LEAST_STEP } else { 1.0 }
            {
                let trial = at(moved(&weights, share, &step))?;
                let left = norm(&trial.correction);
                let enough = ((1.0 - share / 4.0) * length)
                    .max(self.noise)
                    .max(self.tolerance);
                taken = (left <= enough || is_exact && left.is_finite()).then_some(trial);
                share /= if taken.is_none() { 2.0 } else { 1.0 };
            }
            let mut now = match taken {
                Some(now) => now,
                None if is_fresh => break,
                None => continue,
            };
            // The same factors serve while they gain enough.
            let (mut before, mut left) = (length, norm(&now.correction));
            while left > self.tolerance && left < CHORD_GAIN * before && !self.limits.says_stop() {
                let next = at(moved(&now.weights, 1.0, &now.correction))?;
                before = left;
                if norm(&next.correction) < left {
                    (left, now, share) = (norm(&next.correction), next, 1.0);
                }
            }
            if left <= self.tolerance.max(self.noise) || is_exact {
                let scales = system.scales(setup, &now.state, &now.weights, &scales);
                let estimate = Estimate::new(
                    setup,
                    system,
                    (&now.state, self.shift),
                    &linear.rows,
                    &linear.factors,
                    &scales,
                );
                return Ok(Outcome::Solved(Box::new(Solved {
                    weights: now.weights,
                    scales,
                    estimate,
                    factorisations,
                    linear,
                })));
            }
            (weights, state) = (now.weights, now.state);
        }
        Ok(Outcome::Diverged)
    }
}
