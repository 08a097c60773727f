//! Runs a Program on Candle tensors.

mod fused;
mod jacobian;
mod loss;
mod objective;
mod plain;
mod runner;
mod sampling;
mod start;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use candle_core::{DType, Tensor};

use crate::compile::Program;
use crate::diagnostic::Result;
use crate::settings::{EngineKind, Precision};

pub use loss::{Given, Loss};
pub use objective::{FactorVisitor, KernelCost, Objective};
pub use sampling::Sampling;
pub use start::fit_last_layers;

/// Runs single passes of one Program. Every tensor is contiguous and of the engine's precision;
/// `input` is the pass's `INPUT` array, `rows × points`, with at least one point.
trait Backend: Send {
    /// The `OUTPUT` array.
    fn forward(&mut self, pass: usize, weights: &Tensor, input: &Tensor) -> Result<Tensor>;
    /// The forward steps, then the reverse steps.
    fn backward(
        &mut self,
        pass: usize,
        weights: &Tensor,
        input: &Tensor,
        seed: Seed,
    ) -> Result<Reverse>;
}

/// The `SEED` array, `outputs × points`.
#[derive(Clone, Copy)]
enum Seed<'a> {
    Given(&'a Tensor),
    /// This tensor times the outputs, entry by entry: a sum of squares needs only one sweep.
    TimesOutput(&'a Tensor),
}

struct Reverse {
    output: Tensor,
    /// As long as the weights.
    gradient: Tensor,
    /// The `JOIN_ADJOINT` array, if the pass has joins.
    join_adjoint: Option<Tensor>,
}

fn backend(
    program: &Arc<Program>,
    kind: EngineKind,
    precision: Precision,
) -> Result<Box<dyn Backend>> {
    match kind {
        EngineKind::Fused => fused::backend(program.clone(), precision),
        EngineKind::Plain => plain::backend(program.clone(), precision),
    }
}

pub fn dtype(precision: Precision) -> DType {
    match precision {
        Precision::F32 => DType::F32,
        Precision::F64 => DType::F64,
    }
}
