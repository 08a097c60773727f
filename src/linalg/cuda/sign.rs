//! The matrix sign by Newton-Schulz steps, taken at once for all matrices of one shape.
//!
//! The CPU's Halley steps factorise a matrix, which a GPU does slowly and a graph cannot check.

use std::collections::BTreeMap;

use candle_core::Tensor;

use super::{PART_LENGTH, PARTS, kernel};
use crate::device::cuda::{Gpu, Strided};
use crate::diagnostic::Result;
use crate::linalg::sign::{FLOOR, TOLERANCE};
use crate::linalg::{Quintic, SignIteration};

/// No step is fitted to an interval that starts under this. It would throw the largest singular
/// values so near to zero that rounding could turn their vectors.
const CUSHION: f64 = 0.03;

pub fn matrix_sign(
    gpu: &Gpu,
    matrices: &[Tensor],
    iteration: SignIteration,
) -> Result<Vec<Tensor>> {
    let steps = match iteration {
        SignIteration::Converged => converging_steps(),
        SignIteration::Repeated(quintic, steps) => vec![quintic; steps],
    };
    let mut shapes = BTreeMap::<_, Vec<usize>>::new();
    for (index, matrix) in matrices.iter().enumerate() {
        shapes.entry(matrix.dims2()?).or_default().push(index);
    }
    let mut signs = matrices.to_vec();
    for members in shapes.values() {
        let stack: Vec<_> = members.iter().map(|&index| &matrices[index]).collect();
        let stack = iterate(gpu, &Tensor::stack(&stack, 0)?.contiguous()?, &steps)?;
        for (place, &index) in members.iter().enumerate() {
            signs[index] = stack.get(place)?;
        }
    }
    Ok(signs)
}

/// Each is the cubic whose least value on `[low, 1]` is greatest, where its greatest is 1 (Chen and
/// Chow, "A Newton-Schulz variant for improving the initial convergence in matrix sign computation", 2014).
fn converging_steps() -> Vec<Quintic> {
    let (mut steps, mut low) = (Vec::new(), FLOOR);
    while low < 1.0 - TOLERANCE {
        let from = low.max(CUSHION);
        let stretch = (3.0 / (1.0 + from + from * from)).sqrt();
        let (a, b) = (1.5 * stretch, -0.5 * stretch.powi(3));
        steps.push(Quintic(a, b, 0.0));
        low *= a + b * low * low;
    }
    steps
}

/// Scales each matrix of a contiguous stack to a Frobenius norm of 1.
fn with_unit_norms(gpu: &Gpu, stack: &Tensor) -> Result<Tensor> {
    let ((count, rows, columns), dtype) = (stack.dims3()?, stack.dtype());
    let (length, scaled) = (rows * columns, gpu.unset(stack.shape(), dtype)?);
    let parts = (4 * length / PART_LENGTH).clamp(1, PARTS);
    let found = gpu.unset(2 * count * parts, candle_core::DType::F64)?;
    kernel(gpu, "measure_parts", dtype)?
        .in_blocks(count * parts, &[&length, &parts, stack, &found])?;
    kernel(gpu, "scale_parts", dtype)?
        .in_blocks(count * parts, &[&length, &parts, &found, stack, &scaled])?;
    Ok(scaled)
}

/// `X ← (a I + b A + c A²) X` where `A = XXᵀ`, or the transpose of all that if `X` is tall.
fn iterate(gpu: &Gpu, stack: &Tensor, steps: &[Quintic]) -> Result<Tensor> {
    let ((count, rows, columns), dtype) = (stack.dims3()?, stack.dtype());
    let mut current = with_unit_norms(gpu, stack)?;
    let mut next = gpu.unset(stack.shape(), dtype)?;
    let (side, is_wide) = (rows.min(columns), rows <= columns);
    let square = || gpu.unset((count, side, side), dtype);
    let (gram, factor, entries) = (square()?, square()?, count * side * side);
    let (grams, factors) = (Strided::stack(&gram)?, Strided::stack(&factor)?);
    let linear_part = kernel(gpu, "linear_part", dtype)?;
    for Quintic(a, b, c) in steps {
        let x = Strided::stack(&current)?;
        let wide = if is_wide { x } else { x.t() };
        gpu.multiply(1.0, wide, wide.t(), 0.0, grams)?;
        let keep = usize::from(*c != 0.0);
        if keep == 1 {
            gpu.multiply(*c, grams, grams, 0.0, factors)?;
        }
        linear_part.for_each(entries, &[&entries, &side, a, b, &gram, &keep, &factor])?;
        let (left, right) = if is_wide { (factors, x) } else { (x, factors) };
        gpu.multiply(1.0, left, right, 0.0, Strided::stack(&next)?)?;
        std::mem::swap(&mut current, &mut next);
    }
    Ok(current)
}
