//! Dense algebra on Candle tensors, in f32 and f64. On the CPU, faer reads their storage in place.

mod basis;
#[cfg(feature = "cuda")]
mod cuda;
mod halley;
mod kronecker;
pub mod lanes;
mod least_squares;
mod packed;
mod product;
pub mod quadratic;
mod sign;
pub mod sparse;
mod storage;
mod symmetric;
mod vector;

pub use basis::orthonormal;
#[cfg(all(test, feature = "cuda"))]
pub use cuda::KERNELS;
pub use kronecker::{KroneckerSum, mean_diagonal};
pub use least_squares::least_squares;
pub use packed::{Packed, RankTwo};
pub use product::{dot, inner_products, product};
pub use sign::{Quintic, SignIteration, matrix_sign};
pub use storage::with_slice;
pub use symmetric::{Cholesky, Symmetric};
pub use vector::{mean_squares, unit_rms_columns, unit_rms_rows, weighted_sum};

use crate::diagnostic::Diagnostic;

impl From<candle_core::Error> for Diagnostic {
    fn from(error: candle_core::Error) -> Self {
        if error.to_string().contains("CUDA_ERROR_OUT_OF_MEMORY") {
            return crate::device::out_of_memory();
        }
        Diagnostic::error("tensor", format!("a tensor operation failed: {error}"))
    }
}
