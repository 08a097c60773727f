//! Runs a Program on Candle tensors.

#[cfg(feature = "cuda")]
mod cuda;
mod fused;
mod jacobian;
mod loss;
mod objective;
mod placement;
mod plain;
mod pointwise;
mod runner;
mod sampling;
mod start;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use candle_core::{DType, Device, Tensor};

use crate::compile::Program;
use crate::device::on_gpu;
use crate::diagnostic::Result;
use crate::settings::{EngineKind, Precision};

pub use loss::{Given, Loss, Shares};
pub use objective::{FactorVisitor, KernelCost, Objective};
pub use pointwise::Pointwise;
pub use sampling::Sampling;
pub use start::fit_last_layers;

/// What runs a Program, and where.
#[derive(Clone, Debug)]
pub struct Engine {
    pub kind: EngineKind,
    pub device: Device,
}

impl Engine {
    /// The fused one.
    pub fn on_cpu() -> Self {
        Self {
            kind: EngineKind::Fused,
            device: Device::Cpu,
        }
    }

    #[cfg(test)]
    pub fn under_test(kind: EngineKind) -> Self {
        let device = crate::device::under_test();
        Self { kind, device }
    }

    fn backend(&self, program: &Arc<Program>, precision: Precision) -> Result<Box<dyn Backend>> {
        if self.kind == EngineKind::Plain {
            return plain::backend(program.clone(), precision, &self.device);
        }
        on_gpu!(&self.device, |gpu| cuda::backend(
            gpu,
            program,
            dtype(precision)
        ));
        fused::backend(program.clone(), precision)
    }
}

/// Runs single passes of one Program. Every tensor is contiguous and has the engine's device and precision;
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

pub fn dtype(precision: Precision) -> DType {
    match precision {
        Precision::F32 => DType::F32,
        Precision::F64 => DType::F64,
    }
}
