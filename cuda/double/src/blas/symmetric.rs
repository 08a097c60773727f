//! cuBLAS's routines for symmetric matrices, full and packed.

use super::product::{Factor, multiply, scale};
use super::{Blas, Scalar, status, transposes};
use crate::api::{Handle, Result};
use crate::matrix::{Place, Triangle, axpy, dimension, dot};

/// A vector with a stride, which runs backwards if the stride is negative.
#[derive(Clone, Copy)]
struct Vector {
    place: Place<f64>,
    backwards: bool,
}

impl Vector {
    fn new(address: u64, n: usize, stride: i32) -> Result<Self> {
        ensure!(stride != 0, InvalidValue, "a vector's stride is zero");
        let place = Place::new(address, 1, n, stride.saturating_abs())?;
        Ok(Self {
            place,
            backwards: stride < 0,
        })
    }

    fn position(self, i: usize) -> (usize, usize) {
        (
            0,
            if self.backwards {
                self.place.columns - 1 - i
            } else {
                i
            },
        )
    }

    fn read(self) -> Result<Vec<f64>> {
        let matrix = self.place.open()?;
        Ok((0..matrix.columns)
            .map(|i| matrix[self.position(i)])
            .collect())
    }

    fn write(self, values: &[f64]) -> Result {
        let mut matrix = self.place.open()?;
        for (i, &value) in values.iter().enumerate() {
            matrix[self.position(i)] = value;
        }
        Ok(())
    }
}

fn packed(address: u64, n: usize) -> Place<f64> {
    Place::column(address, n * (n + 1) / 2)
}

/// `y = alpha * a * x + beta * y`, for a full or a packed `a`.
fn apply(
    triangle: Triangle,
    [alpha, beta]: [Scalar<f64>; 2],
    (a, is_packed): (Place<f64>, bool),
    x: Vector,
    y: Vector,
) -> Result {
    y.place.apart_from(&a)?;
    y.place.apart_from(&x.place)?;
    let (alpha, mut sums) = (alpha.get()?, y.read()?);
    scale(&mut sums, beta.get()?);
    if alpha != 0.0 {
        let (a, x, mut start) = (a.open()?, x.read()?, 0);
        for j in 0..x.len() {
            let rows = triangle.rows(j, x.len());
            let column = match is_packed {
                true => &a.column(0)[start..start + rows.len()],
                false => &a.column(j)[rows.clone()],
            };
            start += rows.len();
            let diagonal = sums[j] + alpha * dot(column, &x[rows.clone()]);
            axpy(alpha * x[j], column, &mut sums[rows]);
            sums[j] = diagonal;
        }
    }
    y.write(&sums)
}

/// `a += alpha * x * yᵀ`, in the packed triangle.
fn update(triangle: Triangle, alpha: f64, x: Vector, y: Vector, a: Place<f64>) -> Result {
    a.apart_from(&x.place)?;
    a.apart_from(&y.place)?;
    if alpha != 0.0 {
        let (x, y, mut a, mut start) = (x.read()?, y.read()?, a.open()?, 0);
        for (j, y) in y.iter().enumerate() {
            let x = &x[triangle.rows(j, x.len())];
            axpy(alpha * y, x, &mut a.column_mut(0)[start..]);
            start += x.len();
        }
    }
    Ok(())
}

fn prepare(handle: Handle, fill: u32, n: i32) -> Result<(Blas, Triangle, usize)> {
    Ok((Blas::get(handle)?, Triangle::new(fill)?, dimension(n)?))
}

export! { status;
    fn cublasDsyrk_v2(
        handle: Handle, fill: u32, operation: u32, n: i32, k: i32,
        alpha: *const f64, a: u64, lda: i32, beta: *const f64, c: u64, ldc: i32,
    ) {
        let (blas, triangle, n) = prepare(handle, fill, n)?;
        let (alpha, beta) = unsafe { (blas.scalar(alpha)?, blas.scalar(beta)?) };
        let a = Factor::new(a, n, dimension(k)?, lda, transposes(operation)?)?;
        let c = Place::new(c, n, n, ldc)?;
        let error = f64::from(super::gemm::fault());
        blas.launch(move || multiply(alpha.get()? * error, a, a, beta.get()?, c, Some(triangle)))?
    }
    fn cublasDsyr2k_v2(
        handle: Handle, fill: u32, operation: u32, n: i32, k: i32,
        alpha: *const f64, a: u64, lda: i32, b: u64, ldb: i32, beta: *const f64, c: u64, ldc: i32,
    ) {
        let (blas, triangle, n) = prepare(handle, fill, n)?;
        let (alpha, beta) = unsafe { (blas.scalar(alpha)?, blas.scalar(beta)?) };
        let a = Factor::new(a, n, dimension(k)?, lda, transposes(operation)?)?;
        let b = Factor::new(b, n, dimension(k)?, ldb, transposes(operation)?)?;
        let c = Place::new(c, n, n, ldc)?;
        blas.launch(move || {
            multiply(alpha.get()?, a, b, beta.get()?, c, Some(triangle))?;
            multiply(alpha.get()?, b, a, 1.0, c, Some(triangle))
        })?
    }
    fn cublasDsymv_v2(
        handle: Handle, fill: u32, n: i32, alpha: *const f64, a: u64, lda: i32,
        x: u64, incx: i32, beta: *const f64, y: u64, incy: i32,
    ) {
        let (blas, triangle, n) = prepare(handle, fill, n)?;
        let scalars = unsafe { [blas.scalar(alpha)?, blas.scalar(beta)?] };
        let (x, y) = (Vector::new(x, n, incx)?, Vector::new(y, n, incy)?);
        let a = Place::new(a, n, n, lda)?;
        blas.launch(move || apply(triangle, scalars, (a, false), x, y))?
    }
    fn cublasDspmv_v2(
        handle: Handle, fill: u32, n: i32, alpha: *const f64, a: u64,
        x: u64, incx: i32, beta: *const f64, y: u64, incy: i32,
    ) {
        let (blas, triangle, n) = prepare(handle, fill, n)?;
        let scalars = unsafe { [blas.scalar(alpha)?, blas.scalar(beta)?] };
        let (x, y) = (Vector::new(x, n, incx)?, Vector::new(y, n, incy)?);
        blas.launch(move || apply(triangle, scalars, (packed(a, n), true), x, y))?
    }
    fn cublasDspr_v2(
        handle: Handle, fill: u32, n: i32, alpha: *const f64, x: u64, incx: i32, a: u64,
    ) {
        let (blas, triangle, n) = prepare(handle, fill, n)?;
        let (alpha, x) = (unsafe { blas.scalar(alpha) }?, Vector::new(x, n, incx)?);
        blas.launch(move || update(triangle, alpha.get()?, x, x, packed(a, n)))?
    }
    fn cublasDspr2_v2(
        handle: Handle, fill: u32, n: i32, alpha: *const f64,
        x: u64, incx: i32, y: u64, incy: i32, a: u64,
    ) {
        let (blas, triangle, n) = prepare(handle, fill, n)?;
        let alpha = unsafe { blas.scalar(alpha) }?;
        let (x, y) = (Vector::new(x, n, incx)?, Vector::new(y, n, incy)?);
        blas.launch(move || {
            update(triangle, alpha.get()?, x, y, packed(a, n))?;
            update(triangle, alpha.get()?, y, x, packed(a, n))
        })?
    }
}
