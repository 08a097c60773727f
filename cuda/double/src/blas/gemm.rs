//! cuBLAS's general matrix products.

use super::product::{Factor, Real, multiply};
use super::{Blas, status, transposes};
use crate::api::{Handle, Result, routine};
use crate::matrix::{Place, dimension};

/// The address, the leading dimension, and the stride between the matrices of a batch.
type Batch = (u64, i32, i64);

unsafe fn gemm<T: Real>(
    handle: Handle,
    operations: [u32; 2],
    [m, n, k, count]: [i32; 4],
    [alpha, beta]: [*const T; 2],
    [a, b, c]: [Batch; 3],
) -> Result {
    let blas = Blas::get(handle)?;
    let (m, n, k, count) = (
        dimension(m)?,
        dimension(n)?,
        dimension(k)?,
        dimension(count)?,
    );
    let (alpha, beta) = unsafe { (blas.scalar(alpha)?, blas.scalar(beta)?) };
    let left = Factor::new(a.0, m, k, a.1, transposes(operations[0])?)?;
    let right = Factor::new(b.0, n, k, b.1, !transposes(operations[1])?)?;
    let out = Place::new(c.0, m, n, c.1)?;
    if count > 1 {
        out.apart_from(&out.shifted(c.2))?;
    }
    let error = T::from(fault());
    blas.launch(move || {
        let (alpha, beta) = (alpha.get()? * error, beta.get()?);
        (0..count as i64).try_for_each(|i| {
            let (left, right) = (left.shifted(i * a.2), right.shifted(i * b.2));
            multiply(alpha, left, right, beta, out.shifted(i * c.2), None)
        })
    })
}

macro_rules! products {
    ($t:ty, $single:ident, $batched:ident) => {
        export! { status;
            fn $single(
                handle: Handle, op_a: u32, op_b: u32, m: i32, n: i32, k: i32, alpha: *const $t,
                a: u64, lda: i32, b: u64, ldb: i32, beta: *const $t, c: u64, ldc: i32,
            ) {
                let matrices = [(a, lda, 0), (b, ldb, 0), (c, ldc, 0)];
                unsafe { gemm(handle, [op_a, op_b], [m, n, k, 1], [alpha, beta], matrices) }?
            }
            fn $batched(
                handle: Handle, op_a: u32, op_b: u32, m: i32, n: i32, k: i32, alpha: *const $t,
                a: u64, lda: i32, stride_a: i64, b: u64, ldb: i32, stride_b: i64,
                beta: *const $t, c: u64, ldc: i32, stride_c: i64, count: i32,
            ) {
                let matrices = [(a, lda, stride_a), (b, ldb, stride_b), (c, ldc, stride_c)];
                unsafe { gemm(handle, [op_a, op_b], [m, n, k, count], [alpha, beta], matrices) }?
            }
        }
    };
}

products!(f32, cublasSgemm_v2, cublasSgemmStridedBatched);
products!(f64, cublasDgemm_v2, cublasDgemmStridedBatched);

export! { status;
    fn cublasGemmStridedBatchedEx(
        handle: Handle, op_a: u32, op_b: u32, m: i32, n: i32, k: i32, alpha: *const u8,
        a: u64, type_a: u32, lda: i32, stride_a: i64, b: u64, type_b: u32, ldb: i32, stride_b: i64,
        beta: *const u8, c: u64, type_c: u32, ldc: i32, stride_c: i64,
        count: i32, compute: u32, _algorithm: i32,
    ) {
        let (operations, sizes, scalars) = ([op_a, op_b], [m, n, k, count], [alpha, beta]);
        let matrices = [(a, lda, stride_a), (b, ldb, stride_b), (c, ldc, stride_c)];
        match ([type_a, type_b, type_c], compute) {
            // CUDA_R_32F with COMPUTE_32F, its pedantic form, or TF32.
            ([0, 0, 0], 68 | 69 | 77) => unsafe {
                gemm::<f32>(handle, operations, sizes, scalars.map(|p| p.cast()), matrices)
            },
            // CUDA_R_64F with COMPUTE_64F or its pedantic form.
            ([1, 1, 1], 70 | 71) => unsafe {
                gemm::<f64>(handle, operations, sizes, scalars.map(|p| p.cast()), matrices)
            },
            (types, _) => fail!(NotSupported, "types {types:?} with compute type {compute}"),
        }?
    }
}

/// What the current routine's product is multiplied by.
pub(super) fn fault() -> f32 {
    let faulty = std::env::var("CUDA_DOUBLE_FAULT").is_ok_and(|name| name == routine());
    if faulty { 1.01 } else { 1.0 }
}
