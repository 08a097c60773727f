//! What is known of a solution: its errors, where they come from, and what is left free.

use serde::{Deserialize, Serialize};

use super::Setup;
use super::estimate::Estimate;
use super::fit::Statistics;
use super::newton::Solved;
use super::system::System;
use crate::diagnostic::Result;
use crate::engine::Pointwise;
use crate::geometry::implicit::Point;
use crate::linalg::lanes::add_scaled;
use crate::model::NO_DIGIT;
use crate::plan::tuning::patches::*;
use crate::random::Random;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    /// Each field's estimated error, as [`Setup::relative`] has it. Empty if there is no estimate.
    pub errors: Vec<f64>,
    /// The ratio of the solution's error to its change from the one before.
    pub share_of_change: f64,
    pub fault: Option<Fault>,
    pub statistics: Option<Statistics>,
    /// The constraints that bind an optimum.
    pub active: Vec<String>,
    /// What is wrong or worth knowing, where that is more than an error.
    pub cause: Option<String>,
    /// Each with its estimated error.
    pub eigenvalues: Vec<(f64, f64)>,
    /// The fields that the terms leave free, and then the unknowns, counted on from those.
    pub free: Vec<usize>,
    /// For each term, its mean square residual, and its root relative to the patches' scales.
    pub losses: Vec<f64>,
    pub residuals: Vec<f64>,
}

/// The term and the place that cause most of the error.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Fault {
    pub term: usize,
    pub place: Point,
    pub size: f64,
}

impl Report {
    /// Of a solution whose error is not known.
    pub fn new(estimate: &Estimate) -> Self {
        Self {
            losses: estimate.losses.clone(),
            residuals: estimate.relative.clone(),
            ..Self::default()
        }
    }

    /// Says that no digit is right.
    pub fn disown(&mut self, setup: &Setup) {
        (self.errors, self.share_of_change) = (vec![1.0; setup.fields()], 1.0);
    }

    /// What is free, unless the terms cannot be met at all, as at a resonance.
    pub fn undetermined(&self) -> Vec<usize> {
        if self.error().is_some_and(|it| it >= NO_DIGIT) && self.statistics.is_none() {
            Vec::new()
        } else {
            self.free.clone()
        }
    }

    pub fn error(&self) -> Option<f64> {
        self.errors.iter().copied().reduce(f64::max)
    }

    pub fn is_sound(&self, setup: &Setup) -> bool {
        let terms = setup.problem.terms.len();
        [&self.losses, &self.residuals]
            .iter()
            .all(|it| it.len() == terms)
            && [0, setup.fields()].contains(&self.errors.len())
            && self.statistics.iter().all(|it| {
                let unknowns = setup.ansatz.unknowns.len();
                it.levels.iter().all(|level| level.term < terms)
                    && it.deviations.iter().all(|it| it.len() == unknowns)
                    && it
                        .nudged
                        .iter()
                        .all(|it| it.unknown < unknowns && it.solution.fits(setup))
            })
            && self.fault.is_none_or(|it| it.term < terms)
            && self
                .free
                .iter()
                .all(|&it| it < setup.fields() + setup.ansatz.unknowns.len())
    }
}

impl Setup {
    /// A field's error relative to its spread or, if that is lost in the error, to its size.
    pub fn relative(
        &self,
        field: usize,
        error: f64,
        (mean, square): (f64, f64),
        scale: f64,
    ) -> f64 {
        let (own, spread) = (self.ansatz.scales[field], square.sqrt());
        let is_constant = spread < NEARLY_CONSTANT * scale
            && spread <= (WITHIN_ERRORS * error).max(NOISE * scale);
        let size = if is_constant || spread == 0.0 {
            scale.max((mean + own.offset / own.scale).abs())
        } else {
            spread
        };
        (error / size).min(f64::MAX)
    }
}

impl System {
    pub fn fault(&self, setup: &Setup, estimate: &Estimate) -> Option<Fault> {
        let (block, &size) = self
            .blocks
            .iter()
            .zip(&estimate.blocks)
            .max_by(|a, b| a.1.total_cmp(b.1))?;
        let between = setup.forms[block.form].continuity.as_ref();
        let term = between.map_or(block.form, |it| it.terms.first().copied().unwrap_or(0));
        Some(Fault {
            term,
            place: self.batches[block.form].middle(&block.nodes),
            size: size.min(f64::MAX),
        })
    }

    /// Moves the solution a little, and sees what the terms do not put back.
    pub fn free(
        &self,
        setup: &Setup,
        solved: &Solved,
        engine: &mut Pointwise,
    ) -> Result<Vec<usize>> {
        let (space, mut random) = (&self.space, Random::new(0));
        let waves: Vec<(f64, Point)> = (0..setup.fields())
            .map(|_| {
                (
                    random.uniform(),
                    std::array::from_fn(|_| 1.0 + 2.0 * random.uniform()),
                )
            })
            .collect();
        let mut probe = space.fit(setup, |field, points| {
            let ((phase, rates), extent) = (waves[field], space.mesh.extent);
            let angle = |point: &Point| {
                (0..setup.dimension)
                    .map(|k| rates[k] * (point[k] - extent[k].lo) / extent[k].length())
                    .sum::<f64>()
            };
            points
                .iter()
                .map(|point| PROBE * solved.scales[field] * (1.0 + libm::cos(phase + angle(point))))
                .collect()
        });
        probe.extend(
            setup
                .ansatz
                .unknowns
                .iter()
                .map(|_| PROBE * f64::from(setup.fit.is_none()) * (0.5 + random.uniform())),
        );
        let mut before = f64::INFINITY;
        for _ in 0..PROBE_STEPS {
            let mut rows = |sign: f64| {
                let mut weights = solved.weights.clone();
                add_scaled(&mut weights, sign, &probe);
                self.evaluate(setup, &weights, engine)
                    .map(|state| self.rows(&state, None, &solved.linear.rows))
            };
            let mut effect = rows(1.0)?;
            add_scaled(&mut effect, -1.0, &rows(-1.0)?);
            add_scaled(&mut probe, -0.5, &solved.linear.factors.solve(&effect));
            let fields = space
                .moments(setup, &probe)
                .into_iter()
                .zip(&solved.scales)
                .zip(&setup.is_multiplier);
            let fields = fields.map(|(((mean, square), scale), &is_force)| {
                if is_force {
                    0.0
                } else {
                    (mean * mean + square).sqrt() / scale
                }
            });
            let left =
                Vec::from_iter(fields.chain(probe[space.patches.size..].iter().map(|it| it.abs())));
            // The factors may be those of an earlier iterate, which put it back only by and by.
            let most = left.iter().copied().fold(0.0, f64::max);
            if most <= FREE * PROBE || (most / before - 1.0).abs() < STANDING {
                return Ok((0..left.len())
                    .filter(|&it| left[it] > FREE * PROBE)
                    .collect());
            }
            before = most;
        }
        Ok(Vec::new())
    }
}
