//! Gram matrices and their Cholesky factors, always in f64: forming one squares a condition number.

use candle_core::{DType, Tensor};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, solve};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, Par};

use super::product::{parallelism, with_matrix};
use super::storage::with_slice;
use crate::diagnostic::{Diagnostic, Result};

pub struct Symmetric {
    /// Only the lower triangle is kept up to date.
    lower: Mat<f64>,
}

impl Symmetric {
    pub fn zeros(size: usize) -> Result<Self> {
        let mut lower = Mat::new();
        lower.try_reserve(size, size).map_err(|_| {
            Diagnostic::error(
                "memory",
                format!("there is no memory for a {size} × {size} matrix"),
            )
            .help("lower `width` or `points`")
        })?;
        lower.resize_with(size, size, |_, _| 0.0);
        Ok(Self { lower })
    }

    pub fn size(&self) -> usize {
        self.lower.nrows()
    }

    #[cfg(test)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.lower[(row.max(column), row.min(column))]
    }

    /// Adds `A Aᵀ`.
    pub fn add_square(&mut self, a: &Tensor) -> Result<()> {
        let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        with_matrix(&a.to_dtype(DType::F64)?, |a: faer::MatRef<f64>| {
            triangular::matmul(
                &mut self.lower,
                lower,
                Accum::Add,
                a,
                whole,
                a.transpose(),
                whole,
                1.0,
                parallelism(),
            );
        })
    }

    /// Adds a block on or above the diagonal, times `factor` entry by entry if there is one.
    pub fn add_block(
        &mut self,
        [top, left]: [usize; 2],
        block: &Tensor,
        factor: Option<&Tensor>,
    ) -> Result<()> {
        let columns = block.dim(1)?;
        let mut add = |block: &[f64], factor: Option<&[f64]>| {
            for (row, values) in block.chunks(columns).enumerate() {
                let sums = self.lower.col_as_slice_mut(top + row)[left..]
                    .iter_mut()
                    .zip(values);
                match factor {
                    Some(factor) => sums
                        .zip(&factor[row * columns..])
                        .for_each(|((sum, a), b)| *sum += a * b),
                    None => sums.for_each(|(sum, a)| *sum += a),
                }
            }
        };
        with_slice(&block.to_dtype(DType::F64)?, |block| match factor {
            Some(factor) => with_slice(&factor.to_dtype(DType::F64)?, |factor| {
                add(block, Some(factor))
            }),
            None => {
                add(block, None);
                Ok(())
            }
        })?
    }

    /// The factor of this matrix plus `shift` times the identity, if that is positive definite to
    /// working precision. Each diagonal entry also grows by its own rounding error, so that large
    /// columns do not force a large shift on small ones.
    pub fn cholesky(&self, shift: f64) -> Result<Option<Cholesky>> {
        let size = self.size();
        let Self { mut lower } = Self::zeros(size)?;
        let rounding = 4.0 * f64::EPSILON;
        for column in 0..size {
            lower.col_as_slice_mut(column)[column..]
                .copy_from_slice(&self.lower.col_as_slice(column)[column..]);
            lower[(column, column)] += shift + rounding * self.lower[(column, column)];
        }
        let par = parallelism();
        let mut scratch = MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(
            size,
            par,
            Default::default(),
        ));
        let outcome = factor::cholesky_in_place(
            lower.as_mut(),
            Default::default(),
            par,
            MemStack::new(&mut scratch),
            Default::default(),
        );
        Ok(outcome.ok().map(|_| Cholesky { lower }))
    }
}

pub struct Cholesky {
    lower: Mat<f64>,
}

impl Cholesky {
    /// The solution for a vector, in the vector's precision.
    pub fn solve(&self, right: &Tensor) -> Result<Tensor> {
        let mut x = right.to_dtype(DType::F64)?.to_vec1::<f64>()?;
        let size = x.len();
        let column = MatMut::from_column_major_slice_mut(&mut x, size, 1);
        solve::solve_in_place(
            self.lower.as_ref(),
            column,
            Par::Seq,
            MemStack::new(&mut []),
        );
        Ok(Tensor::from_vec(x, size, right.device())?.to_dtype(right.dtype())?)
    }
}
