//! How fast a GPU multiplies matrices.

use std::time::Instant;

use candle_core::{DType, Tensor};

use super::{Gpu, Strided};
use crate::diagnostic::Result;

/// The squares grow until their product takes so long that its launch does not count.
const SIDES: [usize; 4] = [64, 256, 1024, 4096];
const LONG_SECONDS: f64 = 2e-3;

impl Gpu {
    /// Operations in a second, in f32 and in f64. Each is a power of two, so that a plan seldom depends on noise.
    pub fn speeds(&self) -> Result<[f64; 2]> {
        Ok([self.speed(DType::F32)?, self.speed(DType::F64)?])
    }

    fn speed(&self, dtype: DType) -> Result<f64> {
        let mut speed = 0.0;
        for side in SIDES
            .into_iter()
            .take_while(|side| 16 * side * side <= self.memory.tile)
        {
            let square = || Tensor::zeros((1, side, side), dtype, self.device());
            let (factor, product, mut seconds) = (square()?, square()?, 0.0);
            let (a, c) = (Strided::stack(&factor)?, Strided::stack(&product)?);
            // The first product loads its kernel.
            for _ in 0..2 {
                let clock = Instant::now();
                self.multiply(1.0, a, a, 0.0, c)?;
                self.stream.synchronize()?;
                seconds = clock.elapsed().as_secs_f64();
            }
            speed = 2.0 * (side as f64).powi(3) / seconds;
            if seconds > LONG_SECONDS {
                break;
            }
        }
        Ok(speed.max(1.0).log2().round().exp2())
    }
}
