//! All that an optimizer sees of a problem.

use candle_core::Tensor;

use crate::compile::Factor;
use crate::diagnostic::Result;
use crate::linalg::Symmetric;
use crate::network::Block;

/// A loss `‖r(weights)‖²`, and the Jacobian `J` of `r`. Weights and residuals are flat tensors.
pub trait Objective {
    /// The layout and roles of the weights.
    fn blocks(&self) -> &[Block];
    /// The length of `r`.
    fn rows(&self) -> usize;
    fn value(&mut self, weights: &Tensor) -> Result<f64>;
    /// `2Jᵀr`. It does not wait for a GPU.
    fn gradient(&mut self, weights: &Tensor) -> Result<Tensor>;
    /// The loss at the weights of the last gradient or residuals.
    fn last_value(&mut self) -> Result<f64>;
    /// `r`. It does not wait for a GPU.
    fn residuals(&mut self, weights: &Tensor) -> Result<Tensor>;
    /// `Jᵀ · vector`.
    fn pullback(&mut self, weights: &Tensor, vector: &Tensor) -> Result<Tensor>;
    /// `J · direction`.
    fn pushforward(&mut self, weights: &Tensor, direction: &Tensor) -> Result<Tensor>;
    /// `JᵀJ`.
    fn gram(&mut self, weights: &Tensor) -> Result<Symmetric>;
    /// `JJᵀ`.
    fn kernel(&mut self, weights: &Tensor) -> Result<Symmetric>;
    fn kernel_cost(&self) -> KernelCost;
    /// Shows `J` layer by layer, a chunk of rows at a time.
    fn factors(&mut self, weights: &Tensor, visit: &mut FactorVisitor) -> Result<()>;
}

/// Takes the index of a chunk's point set, and the layers that the chunk's rows depend on.
pub type FactorVisitor<'a> = dyn FnMut(usize, &[Factor<Tensor>]) -> Result<()> + 'a;

#[derive(Clone, Copy, Debug)]
pub struct KernelCost {
    /// The multiplications for one entry of `JJᵀ`.
    pub products: usize,
    /// The numbers that are held for one row while it is formed.
    pub values: usize,
}
