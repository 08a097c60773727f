//! The matrix sign `A (AᵀA)^(−1/2)`: the same singular vectors, with every singular value 1.

use std::sync::LazyLock;

use candle_core::Tensor;
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::quintic::{self, Quintic};
use super::storage::{Real, by_precision, inverse_norm, with_slice};
use crate::diagnostic::Result;

/// How [`matrix_sign`] drives singular values to 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SignIteration {
    /// Until all that are not negligible have converged, by the fastest route.
    Converged,
    /// One quintic, so many times, from the matrix divided by its Frobenius norm.
    Repeated(Quintic, usize),
}

const FLOOR: f64 = 1e-6;
const TOLERANCE: f64 = 1e-3;

static SCHEDULE: LazyLock<Vec<Quintic>> = LazyLock::new(|| quintic::schedule(FLOOR, TOLERANCE));

/// The sign of each matrix. That of zero is zero.
///
/// A matrix is one task on one thread, so the bits do not depend on the scheduling.
pub fn matrix_sign(matrices: &[Tensor], iteration: SignIteration) -> Result<Vec<Tensor>> {
    matrices
        .par_iter()
        .with_max_len(1)
        .map(|matrix| by_precision!(matrix, sign(matrix, iteration)))
        .collect()
}

fn sign<T: Real>(matrix: &Tensor, iteration: SignIteration) -> Result<Tensor> {
    let (rows, columns) = matrix.dims2()?;
    let Some(mut iterate) = with_slice(matrix, |values| Iterate::<T>::new(values, rows, columns))?
    else {
        return Ok(matrix.zeros_like()?);
    };
    match iteration {
        SignIteration::Repeated(quintic, steps) => {
            for _ in 0..steps {
                iterate.form_gram();
                iterate.apply(quintic);
            }
        }
        SignIteration::Converged => {
            for (index, &quintic) in SCHEDULE.iter().enumerate() {
                iterate.form_gram();
                let scale = if index == 0 {
                    inverse_norm(&iterate.gram).sqrt()
                } else {
                    1.0
                };
                iterate.apply(quintic.of_scaled(scale));
            }
        }
    }
    Ok(Tensor::from_vec(
        iterate.x,
        (rows, columns),
        matrix.device(),
    )?)
}

/// A matrix `X` on its way to its sign, and room to work in.
struct Iterate<T> {
    rows: usize,
    columns: usize,
    x: Vec<T>,
    next: Vec<T>,
    /// `XXᵀ` or `XᵀX`, whichever is smaller.
    gram: Vec<T>,
    factor: Vec<T>,
}

impl<T: Real> Iterate<T> {
    /// Starts from a row-major matrix divided by its Frobenius norm, unless that is zero.
    fn new(values: &[T], rows: usize, columns: usize) -> Option<Self> {
        let scale = inverse_norm(values);
        let zeros = |count| vec![T::from_f64(0.0); count];
        (scale != 0.0).then(|| Self {
            rows,
            columns,
            x: values
                .iter()
                .map(|&x| (x * T::from_f64(scale)).flushed(negligible()))
                .collect(),
            next: zeros(values.len()),
            gram: zeros(rows.min(columns).pow(2)),
            factor: zeros(rows.min(columns).pow(2)),
        })
    }

    fn form_gram(&mut self) {
        let x = wide(&self.x, self.rows, self.columns);
        symmetric_product(&mut self.gram, Accum::Replace, x, T::from_f64(1.0));
    }

    /// `X ← (a I + b A + c A²) X`, where `A` is the Gram matrix.
    fn apply(&mut self, Quintic(a, b, c): Quintic) {
        let size = self.rows.min(self.columns);
        let [a, b, c] = [a, b, c].map(T::from_f64);
        for (factor, &gram) in self.factor.iter_mut().zip(&self.gram) {
            *factor = b * gram;
        }
        for diagonal in self.factor.iter_mut().step_by(size + 1) {
            *diagonal += a;
        }
        symmetric_product(
            &mut self.factor,
            Accum::Add,
            wide(&self.gram, size, size),
            c,
        );
        let next = wide_mut(&mut self.next, self.rows, self.columns);
        let (factor, x) = (
            wide(&self.factor, size, size),
            wide(&self.x, self.rows, self.columns),
        );
        matmul(next, Accum::Replace, factor, x, T::from_f64(1.0), Par::Seq);
        std::mem::swap(&mut self.x, &mut self.next);
    }
}

/// Entries under this cannot change a result, and the product of two above it is never subnormal.
fn negligible<T: Real>() -> T {
    T::from_f64(T::ROUNDING * T::ROUNDING)
}

/// A row-major matrix or its transpose, whichever is not tall. A square one is read by columns,
/// which faer prefers.
fn wide<T>(values: &[T], rows: usize, columns: usize) -> MatRef<'_, T> {
    let matrix = MatRef::from_row_major_slice(values, rows, columns);
    if rows < columns {
        matrix
    } else {
        matrix.transpose()
    }
}

fn wide_mut<T>(values: &mut [T], rows: usize, columns: usize) -> MatMut<'_, T> {
    let matrix = MatMut::from_row_major_slice_mut(values, rows, columns);
    if rows < columns {
        matrix
    } else {
        matrix.transpose_mut()
    }
}

/// `scale · XXᵀ` for half the arithmetic: one triangle, then its mirror image.
fn symmetric_product<T: Real>(product: &mut [T], accumulate: Accum, x: MatRef<'_, T>, scale: T) {
    use BlockStructure::{Rectangular, TriangularLower};
    const TILE: usize = 8;

    let size = x.nrows();
    let lower = wide_mut(product, size, size);
    triangular::matmul(
        lower,
        TriangularLower,
        accumulate,
        x,
        Rectangular,
        x.transpose(),
        Rectangular,
        scale,
        Par::Seq,
    );
    for first in (0..size).step_by(TILE) {
        for row in first + 1..size {
            for column in first..row.min(first + TILE) {
                product[row * size + column] = product[column * size + row];
            }
        }
    }
    for entry in product {
        *entry = entry.flushed(negligible());
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{DType, Device::Cpu};
    use faer::Mat;

    use super::*;
    use crate::random::Random;

    /// Orthonormal columns from the SVD of a random matrix.
    fn singular_vectors(rows: usize, columns: usize) -> (Mat<f64>, Mat<f64>) {
        let mut random = Random::new(7);
        let svd = Mat::from_fn(rows, columns, |_, _| random.normal())
            .thin_svd()
            .unwrap();
        (svd.U().to_owned(), svd.V().to_owned())
    }

    fn compose(
        (u, v): &(Mat<f64>, Mat<f64>),
        singular: impl Fn(usize) -> f64,
        dtype: DType,
    ) -> Tensor {
        let entry = |i, j| {
            (0..u.ncols())
                .map(|k| u[(i, k)] * singular(k) * v[(j, k)])
                .sum()
        };
        let rows: Vec<Vec<f64>> = (0..u.nrows())
            .map(|i| (0..v.nrows()).map(|j| entry(i, j)).collect())
            .collect();
        Tensor::new(rows, &Cpu).unwrap().to_dtype(dtype).unwrap()
    }

    fn converged(matrix: Tensor) -> Mat<f64> {
        host(&matrix_sign(&[matrix], SignIteration::Converged).unwrap()[0])
    }

    fn host(matrix: &Tensor) -> Mat<f64> {
        let rows = matrix
            .to_dtype(DType::F64)
            .unwrap()
            .to_vec2::<f64>()
            .unwrap();
        Mat::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j])
    }

    fn spectral_norm(matrix: Mat<f64>) -> f64 {
        matrix.singular_values().unwrap()[0]
    }

    #[test]
    fn agrees_with_the_svd_at_any_shape_and_scale() {
        for (rows, columns) in [
            (1, 1),
            (1, 9),
            (9, 1),
            (5, 37),
            (37, 20),
            (32, 32),
            (83, 83),
        ] {
            let vectors = singular_vectors(rows, columns);
            let exact = host(&compose(&vectors, |_| 1.0, DType::F64));
            let rank = rows.min(columns) as f64;
            for (dtype, smallest, scale) in [
                (DType::F32, 1.0f64, 1e30),
                (DType::F32, 1e-3, 1e-30),
                (DType::F64, 1e-5, 1e-250),
                (DType::F64, 1e-5, 1e250),
            ] {
                let matrix = compose(&vectors, |k| scale * smallest.powf(k as f64 / rank), dtype);
                let error = spectral_norm(converged(matrix) - &exact);
                assert!(
                    error < 2.0 * TOLERANCE,
                    "{rows} × {columns} {dtype:?} {scale}: {error}"
                );
            }
        }
    }

    #[test]
    fn a_matrix_of_low_rank_keeps_its_range_and_stays_bounded() {
        let vectors = singular_vectors(64, 64);
        for dtype in [DType::F32, DType::F64] {
            let matrix = compose(&vectors, |k| f64::from(k < 1), dtype);
            let sign = converged(matrix);
            assert!((&sign * vectors.1.col(0) - vectors.0.col(0)).norm_l2() < 2.0 * TOLERANCE);
            assert!(spectral_norm(sign) < 1.0 + 2.0 * TOLERANCE);
        }
    }

    #[test]
    fn zero_stays_zero_and_nan_spreads() {
        let sign =
            |corner: f32| converged(Tensor::new(&[[corner, 0.0], [0.0, 0.0]], &Cpu).unwrap());
        assert_eq!(sign(0.0).norm_max(), 0.0);
        assert_eq!(sign(1e-42).norm_max(), 0.0);
        assert!(sign(f32::NAN)[(0, 0)].is_nan() && sign(f32::INFINITY)[(0, 0)].is_nan());
    }

    #[test]
    fn the_bits_do_not_depend_on_the_threads() {
        let matrices = [20, 70, 33].map(|size| {
            compose(
                &singular_vectors(size, 40),
                |k| 0.8f64.powi(k as i32),
                DType::F32,
            )
        });
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            let signs = pool
                .install(|| matrix_sign(&matrices, SignIteration::Converged))
                .unwrap();
            signs.iter().map(host).collect::<Vec<_>>()
        });
        assert_eq!(one, three);
    }
}
