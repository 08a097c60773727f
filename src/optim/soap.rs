//! SOAP (Vyas and others, 2024): Adam in the eigenbases of each matrix's running `GGᵀ` and `GᵀG`.

use candle_core::Tensor;

use super::adam::Bias;
use super::descent::Rule;
use super::layers::{join, matrix};
use super::state::{restore, save_numbers, saved_steps};
use crate::device::{self, Operands};
use crate::diagnostic::Result;
use crate::linalg::{orthonormal, product, weighted_sum};
use crate::network::{Block, Role};

/// A longer side of a matrix keeps its own basis: its QR would cost more than it gains.
pub const LONGEST_SIDE: usize = 2048;

#[derive(Clone)]
pub struct Soap {
    bias: Bias,
    /// The steps between refreshes of the bases.
    frequency: usize,
    layers: Vec<Layer>,
}

#[derive(Clone)]
struct Layer {
    block: Block,
    /// In the weights' own basis, so it needs no care when the others turn.
    mean: Tensor,
    /// In the eigenbases.
    mean_square: Tensor,
    /// None for a vector, which leaves plain Adam.
    sides: Vec<Side>,
}

#[derive(Clone)]
struct Side {
    /// 0 for the rows, 1 for the columns.
    axis: usize,
    covariance: Tensor,
    /// Estimates of its eigenvectors, as columns.
    basis: Tensor,
}

impl Side {
    /// Applies `map` along this side of `matrix`.
    fn apply(&self, map: &Tensor, matrix: &Tensor) -> Result<Tensor> {
        match self.axis {
            0 => product(map, matrix),
            _ => product(matrix, &map.t()?),
        }
    }
}

impl Layer {
    fn new(block: &Block, zeros: &Tensor) -> Result<Self> {
        let mut sides = Vec::new();
        for (axis, length) in [block.rows, block.columns].into_iter().enumerate() {
            if block.role != Role::Bias && (2..=LONGEST_SIDE).contains(&length) {
                let basis = Tensor::eye(length, zeros.dtype(), zeros.device())?;
                sides.push(Side {
                    axis,
                    covariance: basis.zeros_like()?,
                    basis,
                });
            }
        }
        Ok(Self {
            block: block.clone(),
            mean: matrix(zeros, block)?,
            mean_square: matrix(zeros, block)?,
            sides,
        })
    }

    fn rotated(&self, matrix: &Tensor) -> Result<Tensor> {
        let turn = |matrix, side: &Side| side.apply(&side.basis.t()?, &matrix);
        self.sides.iter().try_fold(matrix.clone(), turn)
    }

    /// Takes in a gradient, and gives what a unit learning rate would subtract.
    fn direction(&mut self, gradient: &Tensor, bias: &Bias) -> Result<Tensor> {
        let ([first, second], square) = (bias.betas, self.rotated(gradient)?.sqr()?);
        self.mean = weighted_sum(first, &self.mean, 1.0 - first, gradient)?;
        self.mean_square = weighted_sum(second, &self.mean_square, 1.0 - second, &square)?;
        let mean = self.rotated(&self.mean)?;
        let mut direction = bias.ratio(&mean, &self.mean_square)?;
        for side in &mut self.sides {
            direction = side.apply(&side.basis, &direction)?;
            let along = gradient.transpose(0, side.axis)?;
            let square = product(&along, &along.t()?)?;
            side.covariance = weighted_sum(second, &side.covariance, 1.0 - second, &square)?;
        }
        Ok(direction)
    }

    /// One power step. A new direction's variance is that of the old ones, by their squared shares.
    fn refresh(&mut self) -> Result<()> {
        for side in &mut self.sides {
            let basis = orthonormal(&product(&side.covariance, &side.basis)?)?;
            let shares = product(&basis.t()?, &side.basis)?.sqr()?;
            self.mean_square = side.apply(&shares, &self.mean_square)?;
            side.basis = basis;
        }
        Ok(())
    }
}

impl Soap {
    /// `zeros` has the length and precision of the gradients to come.
    pub fn new(
        betas: [f64; 2],
        frequency: usize,
        blocks: &[Block],
        zeros: &Tensor,
    ) -> Result<Self> {
        let layers = blocks.iter().map(|block| Layer::new(block, zeros));
        Ok(Self {
            bias: Bias::new(betas, zeros)?,
            frequency,
            layers: layers.collect::<Result<_>>()?,
        })
    }

    /// The layers' tensors, by their names in a checkpoint.
    fn named(&mut self) -> Vec<(String, &mut Tensor)> {
        let mut named = Vec::new();
        for (index, layer) in self.layers.iter_mut().enumerate() {
            named.push((format!("{index}.mean"), &mut layer.mean));
            named.push((format!("{index}.mean_square"), &mut layer.mean_square));
            for side in &mut layer.sides {
                let name = |part| format!("{index}.{part}{}", side.axis);
                named.push((name("covariance"), &mut side.covariance));
                named.push((name("basis"), &mut side.basis));
            }
        }
        named
    }
}

impl Operands for Soap {
    fn tensors(&mut self) -> Vec<&mut Tensor> {
        let mut tensors = vec![&mut self.bias.correction];
        for layer in &mut self.layers {
            tensors.extend([&mut layer.mean, &mut layer.mean_square]);
            for side in &mut layer.sides {
                tensors.extend([&mut side.covariance, &mut side.basis]);
            }
        }
        tensors
    }
}

impl Rule for Soap {
    fn begin(&mut self) -> Result<()> {
        self.bias.count_step()
    }

    fn direction(&mut self, _: &[Block], gradient: &Tensor) -> Result<Tensor> {
        let (layers, bias) = (self.layers.iter_mut().collect(), &self.bias);
        join(device::each(
            gradient.device(),
            layers,
            |it: &mut Layer| {
                let direction = it.direction(&matrix(gradient, &it.block)?, bias)?;
                Ok((&it.block, direction))
            },
        )?)
    }

    fn end(&mut self) -> Result<()> {
        if (self.bias.steps - 1).is_multiple_of(self.frequency) {
            let layers = self.layers.iter_mut().collect();
            device::each(self.bias.correction.device(), layers, Layer::refresh)?;
        }
        Ok(())
    }

    fn save(&self) -> Result<Vec<(String, Tensor)>> {
        let mut state = save_numbers(&[("steps", &[self.bias.steps as f64])]);
        for (name, tensor) in self.clone().named() {
            state.push((name, tensor.clone()));
        }
        Ok(state)
    }

    fn load(&mut self, state: &[(String, Tensor)]) -> Result<()> {
        self.bias.steps = saved_steps(state)?;
        let mut named = self.named().into_iter();
        named.try_for_each(|(name, tensor)| restore(state, &name, tensor))
    }
}
