//! Adam, with bias correction (Kingma and Ba, 2015).

use candle_core::{DType, Device, Tensor};

use super::descent::Rule;
use super::state::{restore, saved};
use crate::device::Operands;
use crate::diagnostic::Result;
use crate::linalg::weighted_sum;
use crate::network::Block;

const EPSILON: f64 = 1e-8;

#[derive(Clone)]
pub struct Adam {
    bias: Bias,
    mean: Tensor,
    mean_square: Tensor,
}

/// What starting from zero has done to the running means.
#[derive(Clone)]
pub struct Bias {
    pub betas: [f64; 2],
    pub steps: usize,
    /// What the root mean square is multiplied by, and what is then added. These change at every
    /// step, so they are a tensor: a graph would hold on to a plain number.
    pub correction: Tensor,
}

impl Bias {
    /// `zeros` has the precision and device of the gradients to come.
    pub fn new(betas: [f64; 2], zeros: &Tensor) -> Result<Self> {
        let correction = Tensor::zeros(2, zeros.dtype(), zeros.device())?;
        Ok(Self {
            betas,
            steps: 0,
            correction,
        })
    }

    pub fn count_step(&mut self) -> Result<()> {
        self.steps += 1;
        let [mean, square] = self.betas.map(|beta| 1.0 - beta.powf(self.steps as f64));
        let correction = Tensor::new(&[mean / square.sqrt(), mean * EPSILON], &Device::Cpu)?;
        self.correction =
            (correction.to_dtype(self.correction.dtype())?).to_device(self.correction.device())?;
        Ok(())
    }

    /// The mean over the root mean square, both freed of their bias.
    pub fn ratio(&self, mean: &Tensor, mean_square: &Tensor) -> Result<Tensor> {
        let size = mean_square
            .sqrt()?
            .broadcast_mul(&self.correction.get(0)?)?;
        Ok(mean.div(&size.broadcast_add(&self.correction.get(1)?)?)?)
    }
}

impl Adam {
    /// `zeros` has the length and precision of the gradients to come.
    pub fn new(betas: [f64; 2], zeros: Tensor) -> Result<Self> {
        Ok(Self {
            bias: Bias::new(betas, &zeros)?,
            mean: zeros.clone(),
            mean_square: zeros,
        })
    }
}

impl Operands for Adam {
    fn tensors(&mut self) -> Vec<&mut Tensor> {
        vec![
            &mut self.bias.correction,
            &mut self.mean,
            &mut self.mean_square,
        ]
    }
}

impl Rule for Adam {
    fn begin(&mut self) -> Result<()> {
        self.bias.count_step()
    }

    fn direction(&mut self, _: &[Block], gradient: &Tensor) -> Result<Tensor> {
        let [first, second] = self.bias.betas;
        self.mean = weighted_sum(first, &self.mean, 1.0 - first, gradient)?;
        self.mean_square = weighted_sum(second, &self.mean_square, 1.0 - second, &gradient.sqr()?)?;
        self.bias.ratio(&self.mean, &self.mean_square)
    }

    fn save(&self) -> Result<Vec<(String, Tensor)>> {
        let steps = Tensor::new(self.bias.steps as f64, &Device::Cpu)?;
        Ok(vec![
            ("steps".into(), steps),
            ("mean".into(), self.mean.clone()),
            ("mean_square".into(), self.mean_square.clone()),
        ])
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        self.bias.steps = saved(state, "steps", &[], DType::F64)?.to_scalar::<f64>()? as usize;
        restore(state, "mean", &mut self.mean)?;
        restore(state, "mean_square", &mut self.mean_square)
    }
}
