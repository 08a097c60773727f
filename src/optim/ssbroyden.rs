//! The self-scaled Broyden method (Al-Baali, 1998; for PINNs, Urbán, Stefanou and Pons, 2025).
//!
//! It keeps a dense estimate `H` of the inverse Hessian. An update needs `H y`, so it is known only
//! after a pass over `H`. It therefore waits, and the next step's pass makes it on the way.

use candle_core::Tensor;

use super::state::{restore_numbers, save_numbers};
use super::wolfe::LineSearch;
use super::{Optimizer, Step};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::{Packed, RankTwo, inner};

pub struct SelfScaledBroyden {
    /// `H`, once `waiting` is applied.
    inverse: Packed,
    /// Its scale is zero when nothing is known: at first, and after a search has failed.
    waiting: RankTwo,
    /// `s`, the last step.
    step: Vec<f64>,
    /// `y`, the gradient's change over it.
    change: Vec<f64>,
    /// `sᵀH⁻¹s`.
    expected: f64,
    search: LineSearch,
}

impl SelfScaledBroyden {
    pub fn new(size: usize) -> Result<Self> {
        Ok(Self {
            inverse: Packed::zeros(size)?,
            waiting: RankTwo::scaling(0.0, size),
            step: vec![0.0; size],
            change: vec![0.0; size],
            expected: 0.0,
            search: LineSearch::default(),
        })
    }

    /// The update for the last step, given `H y`, in the symbols of Urbán and others. None if that
    /// step showed no curvature.
    fn update(&self, image: Vec<f64>) -> Option<RankTwo> {
        let (sy, yhy) = (inner(&self.step, &self.change), inner(&image, &self.change));
        if sy <= 0.0 || yhy <= 0.0 {
            return None;
        }
        let (b, h) = (self.expected / sy, yhy / sy);
        // Only rounding takes it below zero.
        let a = (b * h - 1.0).max(f64::EPSILON);
        let rho = (h * (1.0 - (a / (1.0 + a)).sqrt())).min(1.0);
        let theta = ((1.0 - b) / b).min(1.0 / rho).max((rho - 1.0) / a);
        let sigma = 1.0 + a * theta;
        let root = libm::pow(sigma, -1.0 / (image.len() as f64 - 1.0).max(1.0));
        let tau = match theta <= 0.0 {
            true => (b.recip().min(1.0) * root).min(sigma),
            false => b.recip().min(1.0) * root.min(1.0 / theta),
        };
        let phi = (1.0 - theta) / sigma;
        let coefficients = [
            (1.0 + phi * h / tau) / sy,
            -phi / (tau * sy),
            (phi - 1.0) / (tau * yhy),
        ];
        (tau > 0.0 && coefficients.iter().all(|c| c.is_finite())).then(|| RankTwo {
            scale: tau.recip(),
            vectors: [self.step.clone(), image],
            coefficients,
        })
    }
}

impl Optimizer for SelfScaledBroyden {
    fn step(
        &mut self,
        objective: &mut dyn Objective,
        weights: &mut Tensor,
        _rate: f64,
    ) -> Result<Step> {
        let start = self.search.start(objective, weights)?;
        if let Some(step) = start.dead_end() {
            return Ok(step);
        }
        let size = self.step.len();
        if self.waiting.scale == 0.0 {
            self.inverse.set_identity();
            self.waiting = RankTwo::scaling(start.natural_length(), size);
            self.change.fill(0.0);
        }
        let downhill: Vec<f64> = start.gradient.iter().map(|entry| -entry).collect();
        let [image, mut direction] = self
            .inverse
            .change_and_multiply(&self.waiting, [&self.change, &downhill]);
        self.waiting = (self.update(image)).unwrap_or_else(|| RankTwo::scaling(1.0, size));
        self.waiting.amend(&mut direction, &downhill);
        match self.search.run(objective, &start, &direction, weights)? {
            Some(moved) => {
                self.expected = moved.length * inner(&moved.step, &downhill);
                (self.step, self.change) = (moved.step, moved.change);
            }
            None => self.waiting.scale = 0.0,
        }
        Ok(Step { loss: start.loss })
    }

    fn loss_changed(&mut self) {
        self.search.forget();
    }

    fn save(&self) -> Vec<(String, Tensor)> {
        save_numbers(&[
            ("inverse", &self.inverse.entries),
            ("waiting.step", &self.waiting.vectors[0]),
            ("waiting.image", &self.waiting.vectors[1]),
            ("waiting.coefficients", &self.waiting.coefficients),
            ("waiting.scale", &[self.waiting.scale]),
            ("step", &self.step),
            ("change", &self.change),
            ("expected", &[self.expected]),
        ])
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        self.search.forget();
        let [step, image] = &mut self.waiting.vectors;
        let slots: [(&str, &mut [f64]); 8] = [
            ("inverse", &mut self.inverse.entries),
            ("waiting.step", step),
            ("waiting.image", image),
            ("waiting.coefficients", &mut self.waiting.coefficients),
            (
                "waiting.scale",
                std::slice::from_mut(&mut self.waiting.scale),
            ),
            ("step", &mut self.step),
            ("change", &mut self.change),
            ("expected", std::slice::from_mut(&mut self.expected)),
        ];
        (slots.into_iter()).try_for_each(|(name, slot)| restore_numbers(state, name, slot))
    }
}
