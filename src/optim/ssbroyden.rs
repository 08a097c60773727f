//! The self-scaled Broyden method (Al-Baali, 1998; for PINNs, Urbán, Stefanou and Pons, 2025).
//!
//! It keeps a dense estimate `H` of the inverse Hessian. An update needs `H y`, so it is known only
//! after a pass over `H`. It therefore waits, and the next step's pass makes it on the way.

use candle_core::{DType, Tensor};

use super::state::{restore, restore_numbers, save_numbers, saved};
use super::wolfe::{Method, Move, Point};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::{Packed, RankTwo, dot};

pub struct SelfScaledBroyden {
    /// `H`, once `waiting` is applied.
    inverse: Packed,
    /// Its scale is zero when nothing is known: at first, and after a search has failed.
    waiting: RankTwo,
    /// `s`, the last step.
    step: Tensor,
    /// `y`, the gradient's change over it.
    change: Tensor,
    /// `sᵀH⁻¹s`.
    expected: f64,
    zeros: Tensor,
}

impl SelfScaledBroyden {
    /// `zeros` is in f64, and as long as the weights.
    pub fn new(zeros: Tensor) -> Result<Self> {
        Ok(Self {
            inverse: Packed::zeros(zeros.elem_count(), zeros.device())?,
            waiting: RankTwo::scaling(0.0, &zeros),
            step: zeros.clone(),
            change: zeros.clone(),
            expected: 0.0,
            zeros,
        })
    }

    /// The update for the last step, given `H y`, in the symbols of Urbán and others. None if that
    /// step showed no curvature.
    fn update(&self, image: Tensor) -> Result<Option<RankTwo>> {
        let (sy, yhy) = (dot(&self.step, &self.change)?, dot(&image, &self.change)?);
        if sy <= 0.0 || yhy <= 0.0 {
            return Ok(None);
        }
        let (b, h) = (self.expected / sy, yhy / sy);
        // Only rounding takes it below zero.
        let a = (b * h - 1.0).max(f64::EPSILON);
        let rho = (h * (1.0 - (a / (1.0 + a)).sqrt())).min(1.0);
        let theta = ((1.0 - b) / b).min(1.0 / rho).max((rho - 1.0) / a);
        let sigma = 1.0 + a * theta;
        let root = libm::pow(sigma, -1.0 / (image.elem_count() as f64 - 1.0).max(1.0));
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
        let is_sound = tau > 0.0 && coefficients.iter().all(|c| c.is_finite());
        Ok(is_sound.then(|| RankTwo {
            scale: tau.recip(),
            vectors: [self.step.clone(), image],
            coefficients,
        }))
    }
}

impl Method for SelfScaledBroyden {
    fn direction(&mut self, _: &mut dyn Objective, start: &Point) -> Result<Tensor> {
        if self.waiting.scale == 0.0 {
            self.inverse.set_identity()?;
            self.waiting = RankTwo::scaling(start.natural_length(), &self.zeros);
            self.change = self.zeros.clone();
        }
        let downhill = start.gradient.neg()?;
        let [image, direction] = self
            .inverse
            .change_and_multiply(&self.waiting, [&self.change, &downhill])?;
        self.waiting = (self.update(image)?).unwrap_or_else(|| RankTwo::scaling(1.0, &self.zeros));
        self.waiting.amend(&direction, &downhill)
    }

    fn learn(&mut self, start: &Point, moved: Option<Move>) -> Result<()> {
        match moved {
            Some(moved) => {
                self.expected = moved.length * dot(&moved.step, &start.gradient.neg()?)?;
                (self.step, self.change) = (moved.step, moved.change);
            }
            None => self.waiting.scale = 0.0,
        }
        Ok(())
    }

    fn save(&self) -> Result<Vec<(String, Tensor)>> {
        let mut state = save_numbers(&[
            ("waiting.coefficients", &self.waiting.coefficients),
            ("waiting.scale", &[self.waiting.scale]),
            ("expected", &[self.expected]),
        ]);
        let [step, image] = self.waiting.vectors.clone();
        let tensors = [
            ("inverse", self.inverse.entries()?),
            ("waiting.step", step),
            ("waiting.image", image),
            ("step", self.step.clone()),
            ("change", self.change.clone()),
        ];
        state.extend(tensors.map(|(name, tensor)| (name.to_owned(), tensor)));
        Ok(state)
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        let size = self.zeros.elem_count();
        let inverse = saved(state, "inverse", &[size * (size + 1) / 2], DType::F64)?;
        self.inverse.set_entries(inverse)?;
        let ([step, image], scale) = (&mut self.waiting.vectors, &mut self.waiting.scale);
        let coefficients = &mut self.waiting.coefficients;
        restore(state, "waiting.step", step)?;
        restore(state, "waiting.image", image)?;
        restore(state, "step", &mut self.step)?;
        restore(state, "change", &mut self.change)?;
        restore_numbers(state, "waiting.coefficients", coefficients)?;
        restore_numbers(state, "waiting.scale", std::slice::from_mut(scale))?;
        restore_numbers(state, "expected", std::slice::from_mut(&mut self.expected))
    }
}
