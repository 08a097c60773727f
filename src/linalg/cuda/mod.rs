//! The operations of this folder on a GPU. Each is described where its form for the CPU is.

mod sign;

use candle_core::{DType, Tensor};

use super::RankTwo;
use crate::device::cuda::{Address, Gpu, Kernel, Library, Strided};
use crate::diagnostic::Result;

pub use sign::matrix_sign;

pub const KERNELS: Library = Library(include_str!("kernels.cu"));
/// An inner product is summed in at most this many parts, each at least this long.
const PARTS: usize = 256;
const PART_LENGTH: usize = 4096;

fn kernel(gpu: &Gpu, name: &'static str, dtype: DType) -> Result<Kernel> {
    gpu.kernel(&KERNELS, name, dtype)
}

pub fn weighted_sum(gpu: &Gpu, a: f64, x: &Tensor, b: f64, y: &Tensor) -> Result<Tensor> {
    let (x, y, count) = (x.contiguous()?, y.contiguous()?, x.elem_count());
    let sum = gpu.unset(x.shape(), x.dtype())?;
    kernel(gpu, "weighted_sum", x.dtype())?.for_each(count, &[&count, &a, &x, &b, &y, &sum])?;
    Ok(sum)
}

pub fn dot(gpu: &Gpu, a: &Tensor, b: &Tensor) -> Result<f64> {
    let (a, b, count) = (a.contiguous()?, b.contiguous()?, a.elem_count());
    let blocks = (count / PART_LENGTH).clamp(1, PARTS);
    let parts = gpu.unset(blocks, DType::F64)?;
    kernel(gpu, "inner_parts", a.dtype())?.in_blocks(blocks, &[&count, &a, &b, &parts])?;
    Ok(parts.to_vec1::<f64>()?.iter().sum())
}

pub fn mean_squares(gpu: &Gpu, matrix: &Tensor, weights: Option<&Tensor>) -> Result<Tensor> {
    let ((rows, length), matrix) = (matrix.dims2()?, matrix.contiguous()?);
    let (means, weights) = (gpu.unset(rows, DType::F64)?, weights.cloned());
    kernel(gpu, "mean_squares", matrix.dtype())?
        .in_blocks(rows, &[&length, &matrix, &weights, &means])?;
    Ok(means)
}

pub fn unit_rms(gpu: &Gpu, matrix: &Tensor, axis: usize) -> Result<Tensor> {
    let norm = (matrix.dim(axis)? as f64).sqrt();
    let ((rows, columns), matrix) = (matrix.dims2()?, matrix.contiguous()?);
    let (lines, length, between, within) = match axis {
        0 => (columns, rows, 1, columns),
        _ => (rows, columns, columns, 1),
    };
    let scaled = gpu.unset((rows, columns), matrix.dtype())?;
    kernel(gpu, "normalise", matrix.dtype())?.in_blocks(
        lines,
        &[&length, &between, &within, &norm, &matrix, &scaled],
    )?;
    Ok(scaled)
}

pub fn product(gpu: &Gpu, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let (mut a, mut b) = (a.clone(), b.clone());
    let mut c = gpu.unset((a.dim(0)?, b.dim(1)?), a.dtype())?;
    gpu.multiply(
        1.0,
        Strided::of(&mut a)?,
        Strided::of(&mut b)?,
        0.0,
        Strided::of(&mut c)?,
    )?;
    Ok(c)
}

/// A copy in f64 that cuSOLVER may overwrite.
fn column_major(gpu: &Gpu, matrix: &Tensor) -> Result<Tensor> {
    gpu.duplicate(&matrix.t()?.to_dtype(DType::F64)?)
}

fn row_major(columns: &Tensor, like: &Tensor) -> Result<Tensor> {
    Ok(columns.t()?.contiguous()?.to_dtype(like.dtype())?)
}

pub fn orthonormal(gpu: &Gpu, matrix: &Tensor) -> Result<Tensor> {
    let columns = column_major(gpu, matrix)?;
    gpu.orthonormalise(&columns)?;
    row_major(&columns, matrix)
}

pub fn eigen(gpu: &Gpu, matrix: &Tensor) -> Result<Option<(Vec<f64>, Tensor)>> {
    if dot(gpu, matrix, &matrix.zeros_like()?)?.is_nan() {
        return Ok(None);
    }
    let columns = column_major(gpu, matrix)?;
    let with_vectors = |values| Ok((values, row_major(&columns, matrix)?));
    gpu.diagonalise(&columns)?.map(with_vectors).transpose()
}

/// The lower triangle of a column-major square of f64, which is changed in place.
pub struct Lower {
    gpu: &'static Gpu,
    pub square: Tensor,
}

impl Lower {
    pub fn zeros(gpu: &'static Gpu, size: usize) -> Result<Self> {
        let square = Tensor::zeros((size, size), DType::F64, gpu.device())?;
        Ok(Self { gpu, square })
    }

    pub fn add_square(&mut self, a: &Tensor) -> Result<()> {
        let mut a = a.to_dtype(DType::F64)?;
        self.gpu
            .add_square(Strided::of(&mut a)?, Address::of(&self.square)?)
    }

    pub fn add_block(
        &mut self,
        [top, left]: [usize; 2],
        block: &Tensor,
        factor: Option<&Tensor>,
    ) -> Result<()> {
        let plain = |matrix: &Tensor| matrix.to_dtype(DType::F64)?.contiguous();
        let (block, factor) = (plain(block)?, factor.map(plain).transpose()?);
        let (count, columns, stride) = (block.elem_count(), block.dim(1)?, self.square.dim(0)?);
        let corner = Address::of(&self.square)?.at(top * stride + left);
        kernel(self.gpu, "add_block", DType::F64)?.for_each(
            count,
            &[&count, &columns, &block, &factor, &stride, &corner],
        )
    }

    /// Each diagonal entry first grows by `shift`, and by `share` of itself.
    pub fn cholesky(&self, shift: f64, share: f64) -> Result<Option<Self>> {
        let (gpu, square, size) = (
            self.gpu,
            self.gpu.duplicate(&self.square)?,
            self.square.dim(0)?,
        );
        kernel(gpu, "raise_diagonal", DType::F64)?
            .for_each(size, &[&size, &shift, &share, &square])?;
        Ok(gpu.cholesky(&square)?.then_some(Self { gpu, square }))
    }

    /// For a Cholesky factor.
    pub fn solve(&self, right: &Tensor) -> Result<Tensor> {
        let x = self.gpu.duplicate(&right.to_dtype(DType::F64)?)?;
        self.gpu.solve(&self.square, &x)?;
        Ok(x.to_dtype(right.dtype())?)
    }
}

pub fn set_identity(gpu: &Gpu, packed: &Tensor, size: usize) -> Result<()> {
    kernel(gpu, "packed_identity", DType::F64)?.in_blocks(size, &[packed])
}

pub fn change_and_multiply(
    gpu: &Gpu,
    packed: &Tensor,
    change: &RankTwo,
    xs: [&Tensor; 2],
) -> Result<[Tensor; 2]> {
    let (
        RankTwo {
            scale,
            vectors: [u, v],
            coefficients: [first, cross, second],
        },
        size,
    ) = (change, xs[0].elem_count());
    kernel(gpu, "packed_change", DType::F64)?
        .in_blocks(size, &[scale, u, v, first, cross, second, packed])?;
    let times = |x: &Tensor| -> Result<Tensor> {
        let y = gpu.unset(size, DType::F64)?;
        gpu.multiply_packed(
            size,
            Address::of(packed)?,
            Address::of(x)?,
            Address::of(&y)?,
        )?;
        Ok(y)
    };
    Ok([times(xs[0])?, times(xs[1])?])
}
