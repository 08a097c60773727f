//! Levenberg-Marquardt with geodesic acceleration.

mod damped;
mod lsmr;

use candle_core::Tensor;

use super::state::{restore_numbers, save_numbers};
use super::{Optimizer, Step};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::{dot, least_squares, weighted_sum};
use crate::settings::{Solver, Stage};
pub use damped::MEMORY_BYTES;
use damped::{Damped, Linearised};

/// Doubling the damping this often covers every scale that rounding leaves to try.
const TRIALS: usize = 24;
const DAMPING: std::ops::RangeInclusive<f64> = 1e-200..=1e200;
/// A first correction longer than this share of the step means that the step is too long.
const CURVATURE: f64 = 0.75;
/// The most corrections of one step.
const CORRECTIONS: usize = 8;
/// Corrections end once the step has this share of the decrease that the linear model promised.
const ENOUGH: f64 = 0.8;

pub struct LevenbergMarquardt {
    /// Zero until the first step has seen the problem's scale.
    damping: f64,
    corrections: usize,
    solver: Option<Solver>,
}

struct Trial {
    step: Tensor,
    residuals: Tensor,
    loss: f64,
}

impl Trial {
    fn new(objective: &mut dyn Objective, weights: &Tensor, step: Tensor) -> Result<Self> {
        let residuals = objective.residuals(&(weights + &step)?)?;
        Ok(Self {
            loss: dot(&residuals, &residuals)?,
            step,
            residuals,
        })
    }
}

impl LevenbergMarquardt {
    pub fn new(stage: &Stage) -> Self {
        let is_plain = stage.geodesic == Some(false);
        Self {
            damping: 0.0,
            corrections: if is_plain { 0 } else { CORRECTIONS },
            solver: stage.solver,
        }
    }

    /// The best step at one damping, and the decrease that the linear model promised.
    ///
    /// The residuals at the end of the plain step `v` show the second derivative `r_vv`, and the
    /// first correction is the geodesic `a/2` for it. Repeating the correction follows the curved
    /// valley to higher order for the price of a gradient each time, where a new `J` costs hundreds.
    fn attempt(
        &self,
        objective: &mut dyn Objective,
        weights: &Tensor,
        system: &Damped,
        start: &Start,
    ) -> Result<(Tensor, f64, f64)> {
        let velocity = system.solve(objective, &start.residuals)?;
        let length = dot(&velocity, &velocity)?;
        let promised = self.damping * length - dot(&velocity, &start.slope)?;
        let mut trial = Trial::new(objective, weights, velocity)?;
        let (mut step, mut loss) = (trial.step.clone(), trial.loss);
        let mut mixing = Anderson::default();
        for round in 0..self.corrections {
            if !trial.loss.is_finite() || (round > 0 && start.loss - loss > ENOUGH * promised) {
                break;
            }
            let corrected = system.correct(objective, &trial.step, &trial.residuals)?;
            let change = (&corrected - &trial.step)?;
            let size = dot(&change, &change)?;
            if !size.is_finite() || (round == 0 && size > CURVATURE * CURVATURE * length) {
                break;
            }
            trial = Trial::new(objective, weights, mixing.next(corrected, change)?)?;
            if trial.loss < loss {
                (step, loss) = (trial.step.clone(), trial.loss);
            } else if round > 1 {
                break;
            }
        }
        Ok((step, loss, promised))
    }
}

struct Start {
    residuals: Tensor,
    loss: f64,
    /// `Jᵀr`.
    slope: Tensor,
}

impl Optimizer for LevenbergMarquardt {
    fn step(
        &mut self,
        objective: &mut dyn Objective,
        weights: &mut Tensor,
        _rate: f64,
    ) -> Result<Step> {
        let residuals = objective.residuals(weights)?;
        let loss = dot(&residuals, &residuals)?;
        let start = Start {
            slope: objective.pullback(weights, &residuals)?,
            residuals,
            loss,
        };
        let steepness = dot(&start.slope, &start.slope)?;
        if !steepness.is_finite() {
            return Ok(Step::new(f64::NAN, false));
        }
        if steepness == 0.0 {
            return Ok(Step::new(loss, false));
        }
        if self.damping == 0.0 {
            self.damping = steepness / loss;
        }
        let solver = self
            .solver
            .unwrap_or_else(|| damped::choose(objective, weights.elem_count()));
        let linearised = Linearised::new(objective, weights, solver)?;
        let before = self.damping;
        for trial in 0..TRIALS {
            if let Some(system) = linearised.damped(self.damping)? {
                let (step, reached, promised) =
                    self.attempt(objective, weights, &system, &start)?;
                if reached < loss {
                    // Nielsen's rule: a third for a gain ratio of 1, no change at a half.
                    let gain = ((loss - reached) / promised).max(0.0);
                    let factor = (1.0 - (2.0 * gain - 1.0).powi(3)).max(1.0 / 3.0);
                    self.damping = (self.damping * factor).clamp(*DAMPING.start(), *DAMPING.end());
                    *weights = (&*weights + step)?;
                    return Ok(Step::new(loss, true));
                }
            }
            self.damping *= if trial < 3 { 2.0 } else { 8.0 };
        }
        // No step helps on these points, which says nothing of the damping that the next need.
        self.damping = before;
        Ok(Step::new(loss, false))
    }

    fn damping(&self) -> Option<f64> {
        Some(self.damping)
    }

    fn save(&self) -> Result<Vec<(String, Tensor)>> {
        Ok(save_numbers(&[("damping", &[self.damping])]))
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        restore_numbers(state, "damping", std::slice::from_mut(&mut self.damping))
    }
}

/// Anderson mixing: speeds up a fixed-point iteration by the combination of its past iterates whose
/// changes cancel best.
#[derive(Default)]
struct Anderson {
    /// Each image, and how far it lay from its argument.
    past: Vec<(Tensor, Tensor)>,
}

impl Anderson {
    fn next(&mut self, image: Tensor, change: Tensor) -> Result<Tensor> {
        let differences = self.past.iter().map(|(_, past)| Ok((&change - past)?));
        let differences = differences.collect::<Result<Vec<_>>>()?;
        let mut mixed = image.clone();
        if !differences.is_empty() {
            let products = |of: &Tensor| -> Result<Vec<f64>> {
                differences.iter().map(|it| dot(it, of)).collect()
            };
            let gram = differences.iter().map(products);
            let gram = gram.collect::<Result<Vec<_>>>()?.concat();
            // Numbers that overflow leave the plain iterate.
            let shares = least_squares(&gram, differences.len(), &[products(&change)?], 1e-14)
                .unwrap_or_default();
            for ((past, _), &share) in self.past.iter().zip(shares.iter().flatten()) {
                mixed = weighted_sum(1.0, &mixed, -share, &(&image - past)?)?;
            }
        }
        self.past.push((image, change));
        Ok(mixed)
    }
}
