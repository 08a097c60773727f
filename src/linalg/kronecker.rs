//! Solves `Σ_k B_k X A_k = R`, whose matrix is the sum of Kronecker products `Σ_k A_k ⊗ B_k`.

use candle_core::Tensor;

use super::basis::diagonalise_pair;
use super::{dot, product, weighted_sum};
use crate::diagnostic::Result;

const ITERATIONS: usize = 10;
/// The share of the squared residual, in the preconditioner's norm, at which a solve ends.
const TOLERANCE: f64 = 1e-8;

/// Two terms are diagonal in common bases, which solves them exactly. More are solved by conjugate
/// gradients, preconditioned by the first term and a blend of the others.
pub struct KroneckerSum {
    terms: Vec<[Tensor; 2]>,
    bases: [Tensor; 2],
    eigenvalues: Tensor,
}

/// The mean eigenvalue of a square matrix.
pub fn mean_diagonal(matrix: &Tensor) -> Result<f64> {
    let identity = Tensor::eye(matrix.dim(0)?, matrix.dtype(), matrix.device())?;
    Ok(dot(matrix, &identity)? / matrix.dim(0)? as f64)
}

fn sandwich(left: &Tensor, middle: &Tensor, right: &Tensor) -> Result<Tensor> {
    product(&product(left, middle)?, right)
}

impl KroneckerSum {
    /// Each term is `[A, B]` in f64, and the `A`s are of like size. None if there is no term, or if
    /// a factor is not positive definite.
    pub fn new(terms: Vec<[Tensor; 2]>) -> Result<Option<Self>> {
        let Some(([a, b], others)) = terms.split_first() else {
            return Ok(None);
        };
        let (mut blend, mut sum, mut total) = (a.zeros_like()?, b.zeros_like()?, 0.0);
        for [a, b] in others {
            let size = mean_diagonal(b)?;
            total += size;
            blend = weighted_sum(1.0 - size / total, &blend, size / total, a)?;
            sum = (sum + b)?;
        }
        let (Some((columns, right)), Some((rows, left))) =
            (diagonalise_pair(a, &blend)?, diagonalise_pair(b, &sum)?)
        else {
            return Ok(None);
        };
        let of_row = |row: &f64| -> Vec<f64> {
            let each = |column: &f64| 1.0 + (row * column).max(0.0);
            columns.iter().map(each).collect()
        };
        Ok(Some(Self {
            eigenvalues: Tensor::new(rows.iter().map(of_row).collect::<Vec<_>>(), a.device())?,
            bases: [right, left],
            terms,
        }))
    }

    fn solve_two(&self, target: &Tensor) -> Result<Tensor> {
        let [right, left] = &self.bases;
        let diagonal = (sandwich(&left.t()?, target, right)? / &self.eigenvalues)?;
        sandwich(left, &diagonal, &right.t()?)
    }

    pub fn solve(&self, target: &Tensor) -> Result<Tensor> {
        let mut direction = self.solve_two(target)?;
        if self.terms.len() <= 2 {
            return Ok(direction);
        }
        let (mut x, mut residual) = (target.zeros_like()?, target.clone());
        let mut size = dot(&residual, &direction)?;
        let goal = TOLERANCE * size;
        for _ in 0..ITERATIONS {
            if size <= goal {
                break;
            }
            let mut image = target.zeros_like()?;
            for [a, b] in &self.terms {
                image = (image + sandwich(b, &direction, a)?)?;
            }
            let length = size / dot(&direction, &image)?;
            x = weighted_sum(1.0, &x, length, &direction)?;
            residual = weighted_sum(1.0, &residual, -length, &image)?;
            let next = self.solve_two(&residual)?;
            let earlier = std::mem::replace(&mut size, dot(&residual, &next)?);
            direction = weighted_sum(1.0, &next, size / earlier, &direction)?;
        }
        Ok(x)
    }
}
