//! Matrix products by faer, which unlike Candle's own uses AVX-512 where there is some.

use candle_core::{Storage, Tensor};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::storage::{Real, by_precision, check_alike, inner, with_slice};
use crate::device::on_gpu;
use crate::diagnostic::Result;

/// Under this many multiplications, waking another thread costs more than it saves.
const PARALLEL_WORK: usize = 1 << 20;

pub(super) fn parallelism() -> Par {
    match rayon::current_num_threads() {
        1 => Par::Seq,
        threads => Par::rayon(threads),
    }
}

/// Lends a matrix, without a copy if its rows or its columns are runs of numbers.
pub(super) fn with_matrix<T: Real, R>(
    tensor: &Tensor,
    read: impl FnOnce(MatRef<T>) -> R,
) -> Result<R> {
    let (rows, columns) = tensor.dims2()?;
    let (storage, layout) = tensor.storage_and_layout();
    if let Storage::Cpu(storage) = &*storage {
        let values = &storage.as_slice::<T>()?[layout.start_offset()..];
        match *layout.stride() {
            [stride, 1] if stride >= columns => {
                return Ok(read(MatRef::from_row_major_slice_with_stride(
                    values, rows, columns, stride,
                )));
            }
            [1, stride] if stride >= rows => {
                return Ok(read(MatRef::from_column_major_slice_with_stride(
                    values, rows, columns, stride,
                )));
            }
            _ => {}
        }
    }
    with_slice(tensor, |values| {
        read(MatRef::from_row_major_slice(values, rows, columns))
    })
}

/// `a · b`. Transposed and narrowed views are read in place.
pub fn product(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    fn typed<T: Real>(a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let ((rows, inner), columns) = (a.dims2()?, b.dim(1)?);
        let mut values = vec![T::from_f64(0.0); rows * columns];
        let par = if rows * inner * columns < PARALLEL_WORK {
            Par::Seq
        } else {
            parallelism()
        };
        let result = MatMut::from_row_major_slice_mut(&mut values, rows, columns);
        with_matrix(a, |a: MatRef<T>| {
            with_matrix(b, |b: MatRef<T>| {
                matmul(result, Accum::Replace, a, b, T::from_f64(1.0), par)
            })
        })??;
        Ok(Tensor::from_vec(values, (rows, columns), a.device())?)
    }
    on_gpu!(a.device(), |gpu| super::cuda::product(gpu, a, b));
    by_precision!(a, typed(a, b))
}

/// The inner product of two tensors of one shape, summed in f64.
pub fn dot(a: &Tensor, b: &Tensor) -> Result<f64> {
    fn typed<T: Real>(a: &Tensor, b: &Tensor) -> Result<f64> {
        with_slice(a, |a: &[T]| with_slice(b, |b: &[T]| inner(a, b)))?
    }
    check_alike(a, b)?;
    on_gpu!(a.device(), |gpu| super::cuda::dot(gpu, a, b));
    by_precision!(a, typed(a, b))
}

/// For each list of vectors of one length, the inner products of all its pairs. A GPU is waited for once.
pub fn inner_products<const N: usize>(lists: [&[Tensor]; N]) -> Result<[Vec<Vec<f64>>; N]> {
    let mut found = lists.map(|list| vec![vec![0.0; list.len()]; list.len()]);
    if lists
        .iter()
        .copied()
        .flatten()
        .all(|vector| vector.device().is_cpu())
    {
        for (list, square) in lists.iter().zip(&mut found) {
            for (i, j) in (0..list.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                square[i][j] = dot(&list[i], &list[j])?;
                square[j][i] = square[i][j];
            }
        }
        return Ok(found);
    }
    let mut squares = Vec::new();
    for list in lists.into_iter().filter(|list| !list.is_empty()) {
        let rows = Tensor::stack(list, 0)?.to_dtype(candle_core::DType::F64)?;
        squares.push(product(&rows, &rows.t()?)?.flatten_all()?);
    }
    let numbers = Tensor::cat(&squares, 0)?.to_vec1::<f64>()?;
    found
        .iter_mut()
        .flatten()
        .flatten()
        .zip(numbers)
        .for_each(|(place, number)| *place = number);
    Ok(found)
}
