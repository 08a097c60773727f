//! How much error each patch causes: its residuals, times the solution's sensitivity to them.
//!
//! The sensitivity of the L2 norm to every row at once comes from a few adjoint solves with white
//! noise (Hutchinson's estimator). So a residual at an inward corner, which pollutes the whole
//! domain, counts more than the same residual at an outward one.

use rayon::prelude::*;

use super::Setup;
use super::sites::Place;
use super::system::{Block, Shift, State, System};
use super::weighting::Weights;
use crate::linalg::sparse::SparseQr;
use crate::plan::tuning::patches::{LEAST_INFLUENCE, SENSITIVITY_SAMPLES};

use crate::random::Random;

pub struct Estimate {
    /// For each block, the square of the error that it causes, relative to the fields' scales.
    pub blocks: Vec<f64>,
    /// For each term, its mean square residual, and the same relative to its patches' scales.
    pub losses: Vec<f64>,
    pub relative: Vec<f64>,
}

impl Estimate {
    pub fn new(
        setup: &Setup,
        system: &System,
        (state, shift): (&State, Shift),
        weights: &Weights,
        factors: &SparseQr,
        scales: &[f64],
    ) -> Self {
        let (space, mut random) = (&system.space, Random::new(0));
        let mut sensitivities = vec![0.0; weights.rows.len()];
        for _ in 0..SENSITIVITY_SAMPLES {
            let mut sign = || if random.uniform() < 0.5 { -1.0 } else { 1.0 };
            let mut functional = vec![0.0; system.pattern.shared.end];
            for (_, field, polynomial, volume) in space.polynomials(setup) {
                let size = space.share(setup, field, volume).sqrt() / scales[field];
                let noise: Vec<f64> = volume
                    .projector
                    .modes
                    .iter()
                    .map(|_| size * sign())
                    .collect();
                volume
                    .projector
                    .pull_back(polynomial, &noise, &mut functional);
            }
            functional[space.patches.size..].fill_with(sign);
            for (sum, slope) in sensitivities
                .iter_mut()
                .zip(factors.sensitivities(&functional))
            {
                *sum += slope * slope / SENSITIVITY_SAMPLES as f64;
            }
        }

        Self::with(setup, system, (state, shift), weights, &sensitivities)
    }

    /// As if each residual caused an error in its own patch alone.
    pub fn local(setup: &Setup, system: &System, state: &State, scales: &[f64]) -> Self {
        let (space, weights) = (
            &system.space,
            system.weights(setup, state, scales, 1.0, 0.0),
        );
        let whole: f64 = space.parts.iter().map(|patch| patch.nodes.measure()).sum();
        let mut sensitivities = vec![0.0; weights.rows.len()];
        for block in &system.blocks {
            let shares = block
                .beside
                .iter()
                .map(|&patch| space.parts[patch].volumes[0].measure / whole);
            sensitivities[block.rows.clone()].fill(shares.reduce(f64::min).unwrap_or(0.0));
        }
        Self::with(setup, system, (state, None), &weights, &sensitivities)
    }

    /// From the mean square sensitivity to each row.
    pub fn with(
        setup: &Setup,
        system: &System,
        (state, shift): (&State, Shift),
        weights: &Weights,
        sensitivities: &[f64],
    ) -> Self {
        let mut volumes = vec![0.0; setup.forms.len()];
        system
            .blocks
            .iter()
            .for_each(|block| volumes[block.form] += block.measure);
        let of = |block: &Block| {
            // The solution does not feel a mode that no polynomial can answer, but the error does.
            let least = if block.place == Place::Volume {
                LEAST_INFLUENCE * block.measure / volumes[block.form]
            } else {
                0.0
            };
            let (count, mut sums) = (block.projector.modes.len(), [0.0; 3]);
            for (residual, values) in system.at_nodes(block, state, shift).iter().enumerate() {
                let first = block.rows.start + residual * count;
                let influence = |k: usize| {
                    (sensitivities[first + k] * weights.rows[first + k].powi(2))
                        .max(least * weights.light[first + k].powi(2))
                };
                let (moments, square) = (
                    block.projector.project(values),
                    block.projector.mean_square(values),
                );
                // What no test function sees acts as the highest of them do.
                let unseen = (square - moments.iter().map(|it| it * it).sum::<f64>()).max(0.0);
                let highest = count - count.div_ceil(4)..count;
                sums[0] +=
                    unseen * highest.clone().map(influence).sum::<f64>() / highest.len() as f64;
                sums[0] += moments
                    .iter()
                    .enumerate()
                    .map(|(k, it)| it * it * influence(k))
                    .sum::<f64>();
                sums[1] += block.measure * square;
                sums[2] += block.measure * square * weights.light[first].powi(2);
            }
            sums
        };
        let each: Vec<[f64; 3]> = system.blocks.par_iter().with_min_len(32).map(of).collect();
        let (terms, mut blocks) = (&setup.problem.terms, Vec::new());
        let mut totals = vec![[0.0, 0.0, f64::MIN_POSITIVE]; terms.len()];
        for (block, [error, loss, relative]) in system.blocks.iter().zip(each) {
            let is_observed = terms
                .get(block.form)
                .is_some_and(|term| !term.observed.is_empty());
            blocks.push(if is_observed { 0.0 } else { error });
            if let Some(total) = totals.get_mut(block.form) {
                *total = [
                    total[0] + loss,
                    total[1] + relative,
                    total[2] + block.measure,
                ];
            }
        }
        let losses = totals.iter().map(|it| it[0] / it[2]).collect();
        Self {
            blocks,
            losses,
            relative: totals.iter().map(|it| (it[1] / it[2]).sqrt()).collect(),
        }
    }

    pub fn total(&self) -> f64 {
        self.blocks.iter().sum::<f64>().sqrt()
    }
}
