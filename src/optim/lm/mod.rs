//! Levenberg-Marquardt with geodesic acceleration.

mod anderson;
mod damped;
mod lsmr;

use candle_core::Tensor;

use super::state::{restore_numbers, save_numbers};
use super::{Optimizer, Step};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::inner_products;
use crate::settings::{Solver, Stage};
use anderson::Anderson;
pub use damped::memory_bytes;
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
/// The least gain ratio of a published step. The paper leaves it under a quarter, and follows Gavin (2019), who has this.
const LEAST_GAIN: f64 = 0.1;
/// A published step only doubles its damping, so it needs more trials for the same range.
const PUBLISHED_TRIALS: usize = 3 * TRIALS;

pub struct LevenbergMarquardt {
    /// Zero until the first step has seen the problem's scale.
    damping: f64,
    corrections: usize,
    solver: Option<Solver>,
    /// Whether it is Algorithm 1 of the tangent kernel paper.
    is_published: bool,
}

/// The best step at one damping.
struct Attempt {
    step: Tensor,
    /// The loss that it is judged by, and the decrease that the linear model promised.
    loss: f64,
    promised: f64,
}

impl LevenbergMarquardt {
    pub fn new(stage: &Stage) -> Self {
        let is_plain = stage.geodesic == Some(false);
        Self {
            damping: 0.0,
            corrections: if is_plain { 0 } else { CORRECTIONS },
            solver: stage.solver,
            is_published: stage.published == Some(true),
        }
    }

    /// The residuals at the end of the plain step `v` show the second derivative `r_vv`, and the
    /// first correction is the geodesic `a/2` for it. Repeating the correction follows the curved
    /// valley to higher order for the price of a gradient each time, where a new `J` costs hundreds.
    ///
    /// All that a round decides by is read at once, since each read makes the host wait for a GPU.
    fn attempt(
        &self,
        objective: &mut dyn Objective,
        weights: &Tensor,
        system: &Damped,
        start: &Start,
    ) -> Result<Attempt> {
        let mut step = system.solve(objective, &start.residuals)?;
        let mut best = Attempt {
            step: step.clone(),
            loss: f64::NAN,
            promised: 0.0,
        };
        let (mut mixing, mut length) = (Anderson::default(), 0.0);
        // There a correction that is never used costs less than a second wait.
        let looks_ahead = !weights.device().is_cpu() && system.is_direct();
        for round in 0..=self.corrections {
            let residuals = objective.residuals(&(weights + &step)?)?;
            let mut correct = || -> Result<_> {
                let corrected = system.correct(objective, &step, &residuals)?;
                let change = (&corrected - &step)?;
                Ok((mixing.vectors(&change)?, corrected, change))
            };
            let ahead = (looks_ahead && round < self.corrections)
                .then(&mut correct)
                .transpose()?;
            let first = if round == 0 {
                vec![step.clone(), start.slope.clone()]
            } else {
                Vec::new()
            };
            let [of_residuals, of_first, of_ahead] = inner_products([
                std::slice::from_ref(&residuals),
                &first,
                ahead.as_ref().map_or(&[], |it| &it.0),
            ])?;
            let loss = of_residuals[0][0];
            if round == 0 {
                length = of_first[0][0];
                (best.loss, best.promised) = (loss, self.damping * length - of_first[0][1]);
            } else if loss < best.loss {
                (best.step, best.loss) = (step.clone(), loss);
            } else if round > 2 {
                break;
            }
            let is_enough = round > 0 && start.loss - best.loss > ENOUGH * best.promised;
            if round == self.corrections || !loss.is_finite() || is_enough {
                break;
            }
            let (products, corrected, change) = match ahead {
                Some((_, corrected, change)) => (of_ahead, corrected, change),
                None => {
                    let (vectors, corrected, change) = correct()?;
                    let [products] = inner_products([&vectors])?;
                    (products, corrected, change)
                }
            };
            let size = products[round][round];
            if self.is_published {
                // The change is a/2, and the paper adds it unseen if 2‖a‖ ≤ α‖v‖.
                if 16.0 * size <= CURVATURE * CURVATURE * length {
                    best.step = corrected;
                }
                break;
            }
            if !size.is_finite() || (round == 0 && size > CURVATURE * CURVATURE * length) {
                break;
            }
            step = mixing.next(corrected, change, &products)?;
        }
        Ok(best)
    }

    /// What the damping is multiplied by after a step with this gain ratio, if that step is taken.
    fn easing(&self, gain: f64) -> Option<f64> {
        match self.is_published {
            true => (gain >= LEAST_GAIN).then_some(1.0 / 3.0),
            // Nielsen's rule: a third for a gain ratio of 1, no change at a half.
            false => Some((1.0 - (2.0 * gain.max(0.0) - 1.0).powi(3)).max(1.0 / 3.0)),
        }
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
        let slope = objective.pullback(weights, &residuals)?;
        let [loss, steepness] =
            inner_products([&residuals, &slope].map(std::slice::from_ref))?.map(|it| it[0][0]);
        let start = Start {
            residuals,
            loss,
            slope,
        };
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
            .unwrap_or_else(|| damped::choose(objective, weights));
        let linearised = Linearised::new(objective, weights, solver)?;
        let before = self.damping;
        for trial in 0..if self.is_published {
            PUBLISHED_TRIALS
        } else {
            TRIALS
        } {
            if let Some(system) = linearised.damped(self.damping)? {
                let best = self.attempt(objective, weights, &system, &start)?;
                if best.loss < loss
                    && let Some(factor) = self.easing((loss - best.loss) / best.promised)
                {
                    self.damping = (self.damping * factor).clamp(*DAMPING.start(), *DAMPING.end());
                    *weights = (&*weights + best.step)?;
                    return Ok(Step::new(loss, true));
                }
            }
            self.damping *= if trial < 3 || self.is_published {
                2.0
            } else {
                8.0
            };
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
