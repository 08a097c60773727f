//! Adam, with bias correction (Kingma and Ba, 2015).

use candle_core::{Device, Tensor};

use super::{Optimizer, Step, restore};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::weighted_sum;

const EPSILON: f64 = 1e-8;

pub struct Adam {
    betas: [f64; 2],
    /// One f64, held as a tensor to be saved like the rest.
    steps: Tensor,
    mean: Tensor,
    mean_square: Tensor,
}

impl Adam {
    /// `zeros` has the length and precision of the gradients to come.
    pub fn new(betas: [f64; 2], zeros: Tensor) -> Result<Self> {
        let steps = Tensor::new(0f64, &Device::Cpu)?;
        Ok(Self {
            betas,
            steps,
            mean: zeros.clone(),
            mean_square: zeros,
        })
    }

    /// Takes in a gradient, and gives what a unit learning rate would subtract.
    pub fn direction(&mut self, gradient: &Tensor) -> Result<Tensor> {
        let [first, second] = self.betas;
        self.steps = (&self.steps + 1.0)?;
        let steps = self.steps.to_scalar()?;
        self.mean = weighted_sum(first, &self.mean, 1.0 - first, gradient)?;
        self.mean_square = weighted_sum(second, &self.mean_square, 1.0 - second, &gradient.sqr()?)?;
        normalised(&self.mean, &self.mean_square, self.betas, steps)
    }
}

/// The mean over the root mean square, both freed of the bias that starting from zero gave them.
pub fn normalised(
    mean: &Tensor,
    mean_square: &Tensor,
    betas: [f64; 2],
    steps: f64,
) -> Result<Tensor> {
    let [mean_bias, square_bias] = betas.map(|beta| 1.0 - beta.powf(steps));
    let size = mean_square
        .sqrt()?
        .affine(mean_bias / square_bias.sqrt(), mean_bias * EPSILON)?;
    Ok(mean.div(&size)?)
}

impl Optimizer for Adam {
    fn step(
        &mut self,
        objective: &mut dyn Objective,
        weights: &mut Tensor,
        rate: f64,
    ) -> Result<Step> {
        let (loss, gradient) = objective.gradient(weights)?;
        *weights = weighted_sum(1.0, weights, -rate, &self.direction(&gradient)?)?;
        Ok(Step { loss })
    }

    fn save(&self) -> Vec<(String, Tensor)> {
        vec![
            ("steps".into(), self.steps.clone()),
            ("mean".into(), self.mean.clone()),
            ("mean_square".into(), self.mean_square.clone()),
        ]
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        restore(state, "steps", &mut self.steps)?;
        restore(state, "mean", &mut self.mean)?;
        restore(state, "mean_square", &mut self.mean_square)
    }
}
