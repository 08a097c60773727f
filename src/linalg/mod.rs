//! Dense algebra on Candle tensors, in f32 and f64. faer reads their storage in place.

mod basis;
mod halley;
mod kronecker;
mod least_squares;
mod packed;
mod product;
mod sign;
mod storage;
mod symmetric;
mod vector;

pub use basis::orthonormal;
pub use kronecker::{KroneckerSum, mean_diagonal};
pub use least_squares::least_squares;
pub use packed::{Packed, RankTwo, add_scaled, inner};
pub use product::{dot, product};
pub use sign::{Quintic, SignIteration, matrix_sign};
pub use symmetric::{Cholesky, Symmetric};
pub use vector::{unit_rms_columns, unit_rms_rows, weighted_sum};

use crate::diagnostic::Diagnostic;

impl From<candle_core::Error> for Diagnostic {
    fn from(error: candle_core::Error) -> Self {
        Diagnostic::error("tensor", format!("a tensor operation failed: {error}"))
    }
}
