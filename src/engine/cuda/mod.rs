//! The fused CUDA engine: tapes printed as kernels, products by cuBLAS, and all arrays in one arena.
//!
//! It only queues work, and every sum has a fixed order.

mod layout;
mod plan;
mod print;
#[cfg(test)]
mod tests;

use std::ops::Range;

use candle_core::{DType, Device, Tensor};

use super::{Backend, Reverse, Seed};
use crate::compile::{INPUT, JOIN_ADJOINT, OUTPUT, Program, SEED};
use crate::device::cuda::{Address, Gpu, Kernel, Library, Strided};
use crate::diagnostic::{Diagnostic, Result};
use layout::Lines;
use plan::{Action, Channels, CudaPass, CudaPasses};

const ROWS: Library = Library(include_str!("rows.cu"));
/// Full tiles have a multiple of this many points, which keeps every line aligned for cuBLAS.
const ALIGNMENT: usize = 32;

pub(super) fn backend(
    gpu: &'static Gpu,
    program: &Program,
    dtype: DType,
) -> Result<Box<dyn Backend>> {
    Ok(Box::new(Fused::new(gpu, program, dtype)?))
}

struct Fused {
    gpu: &'static Gpu,
    plans: Vec<CudaPass>,
    tapes: Vec<Kernel>,
    copy_rows: Kernel,
    add_bias: Kernel,
    sum_rows: Kernel,
    table: Tensor,
    fixed: Tensor,
    /// The most numbers in the lines of a tile.
    tile_numbers: usize,
}

impl Fused {
    fn new(gpu: &'static Gpu, program: &Program, dtype: DType) -> Result<Self> {
        let plans = CudaPasses::new(program);
        // Neither may be empty, or it would have no address.
        let table = Tensor::new([&plans.table[..], &[0]].concat(), gpu.device())?;
        let fixed = Tensor::new([&program.fixed[..], &[0.0]].concat(), &Device::Cpu)?;
        Ok(Self {
            gpu,
            tapes: gpu.load(&plans.source(dtype), &plans.names())?,
            plans: plans.passes,
            copy_rows: gpu.kernel(&ROWS, "copy_rows", dtype)?,
            add_bias: gpu.kernel(&ROWS, "add_bias", dtype)?,
            sum_rows: gpu.kernel(&ROWS, "sum_rows", dtype)?,
            table,
            fixed: fixed.to_dtype(dtype)?.to_device(gpu.device())?,
            tile_numbers: gpu.memory.tile / dtype.size_in_bytes(),
        })
    }

    /// Runs the forward steps on each tile in turn, then `finish`. Gives the outputs.
    fn sweep(
        &self,
        pass: usize,
        weights: &Tensor,
        input: &Tensor,
        finish: impl Fn(&Tile) -> Result<()>,
    ) -> Result<Tensor> {
        let (plan, count, dtype) = (&self.plans[pass], input.dim(1)?, self.fixed.dtype());
        let size = match self.tile_numbers / plan.lines.max(1) {
            fitting @ ALIGNMENT.. => fitting - fitting % ALIGNMENT,
            fitting => fitting.max(1),
        };
        let arena = self
            .gpu
            .arena(plan.lines * size.min(count) + plan.spare, dtype)?;
        let (weights, input) = (weights.contiguous()?, input.contiguous()?);
        let output = self.gpu.unset((plan.ports[OUTPUT].len(), count), dtype)?;
        for first in (0..count).step_by(size) {
            let tile = Tile {
                engine: self,
                plan,
                arena,
                weights: Address::of(&weights)?,
                points: first..count.min(first + size),
            };
            tile.fill(INPUT, &input, None)?;
            tile.run(&plan.forward, None)?;
            tile.empty(OUTPUT, &output)?;
            finish(&tile)?;
        }
        Ok(output)
    }
}

impl Backend for Fused {
    fn forward(&mut self, pass: usize, weights: &Tensor, input: &Tensor) -> Result<Tensor> {
        self.sweep(pass, weights, input, |_| Ok(()))
    }

    fn backward(
        &mut self,
        pass: usize,
        weights: &Tensor,
        input: &Tensor,
        seed: Seed,
    ) -> Result<Reverse> {
        let (seed, times) = match seed {
            Seed::Given(seed) => (seed.contiguous()?, None),
            Seed::TimesOutput(factors) => (factors.contiguous()?, Some(OUTPUT)),
        };
        let (joins, points) = (self.plans[pass].ports[JOIN_ADJOINT].len(), input.dim(1)?);
        let join_adjoint = (joins > 0).then(|| self.gpu.unset((joins, points), weights.dtype()));
        let (gradient, join_adjoint) = (weights.zeros_like()?, join_adjoint.transpose()?);
        let output = self.sweep(pass, weights, input, |tile| {
            tile.fill(SEED, &seed, times)?;
            tile.run(&tile.plan.reverse, Some(Address::of(&gradient)?))?;
            (join_adjoint.iter()).try_for_each(|adjoint| tile.empty(JOIN_ADJOINT, adjoint))
        })?;
        Ok(Reverse {
            output,
            gradient,
            join_adjoint,
        })
    }
}

/// Some points of a batch, in the arena.
struct Tile<'a> {
    engine: &'a Fused,
    plan: &'a CudaPass,
    arena: Address,
    weights: Address,
    points: Range<usize>,
}

impl Tile<'_> {
    fn line(&self, line: usize) -> Address {
        self.arena.at(line * self.points.len())
    }

    /// Copies this tile's columns of a caller's array into a port, perhaps times another port.
    fn fill(&self, port: usize, array: &Tensor, times: Option<usize>) -> Result<()> {
        let (lines, points) = (&self.plan.ports[port], self.points.len());
        let (count, stride) = (lines.len() * points, array.dim(1)?);
        let (from, to) = (
            Address::of(array)?.at(self.points.start),
            self.line(lines.start),
        );
        let times = times.map(|port| self.line(self.plan.ports[port].start));
        (self.engine.copy_rows).for_each(
            count,
            &[&count, &points, &from, &stride, &times, &to, &points],
        )
    }

    /// Copies a port into this tile's columns of a caller's array.
    fn empty(&self, port: usize, array: &Tensor) -> Result<()> {
        let (lines, points) = (&self.plan.ports[port], self.points.len());
        let (count, stride) = (lines.len() * points, array.dim(1)?);
        let (from, to) = (
            self.line(lines.start),
            Address::of(array)?.at(self.points.start),
        );
        (self.engine.copy_rows).for_each(
            count,
            &[
                &count,
                &points,
                &from,
                &points,
                &None::<Address>,
                &to,
                &stride,
            ],
        )
    }

    /// The matrix in `store`, which is laid out like the weights, and the two sides of it.
    fn factors(&self, channels: &Channels, store: Address) -> Result<[Strided; 3]> {
        let Channels {
            matrix,
            columns,
            inner,
            outer,
            count,
        } = channels;
        let store = if matrix.fixed {
            Address::of(&self.engine.fixed)?
        } else {
            store
        };
        let points = self.points.len();
        let side = |lines: &Lines, rows| {
            Strided::new(
                self.line(lines.first),
                [rows, count * points],
                lines.step * points,
            )
        };
        Ok([
            Strided::new(
                store.at(matrix.offset + columns.start),
                [matrix.rows, columns.len()],
                matrix.columns,
            ),
            side(inner, columns.len()),
            side(outer, matrix.rows),
        ])
    }

    fn run(&self, actions: &[Action], gradient: Option<Address>) -> Result<()> {
        let (
            Fused {
                gpu,
                add_bias,
                sum_rows,
                ..
            },
            points,
        ) = (self.engine, self.points.len());
        let gradient = || {
            gradient
                .ok_or_else(|| Diagnostic::error("internal", "a forward step asks for a gradient"))
        };
        let rows_of = |lines: Lines| (self.line(lines.first), lines.step * points);
        for action in actions {
            match *action {
                Action::Tape {
                    kernel,
                    table,
                    rows,
                    copies,
                    entries,
                } => {
                    let (count, table) = (
                        copies * rows * points,
                        Address::of(&self.engine.table)?.at(table),
                    );
                    self.engine.tapes[kernel].for_each(
                        count,
                        &[
                            &count,
                            &points,
                            &rows,
                            &entries,
                            &table,
                            &self.weights,
                            &self.arena,
                            &self.arena,
                        ],
                    )
                }
                Action::Product(ref channels) => {
                    let [matrix, inner, outer] = self.factors(channels, self.weights)?;
                    gpu.multiply(1.0, matrix, inner, 0.0, outer)
                }
                Action::Pullback(ref channels) => {
                    let [matrix, inner, outer] = self.factors(channels, self.weights)?;
                    gpu.multiply(1.0, matrix.t(), outer, 0.0, inner)
                }
                Action::WeightGradient(ref channels) => {
                    let [matrix, inner, outer] = self.factors(channels, gradient()?)?;
                    gpu.multiply(1.0, outer, inner.t(), 1.0, matrix)
                }
                Action::Bias {
                    lines,
                    rows,
                    offset,
                } => {
                    let (count, (to, stride)) = (rows * points, rows_of(lines));
                    add_bias.for_each(
                        count,
                        &[&count, &points, &self.weights.at(offset), &to, &stride],
                    )
                }
                Action::BiasGradient {
                    lines,
                    rows,
                    offset,
                } => {
                    let (from, stride) = rows_of(lines);
                    sum_rows.in_blocks(
                        rows,
                        &[&points, &from, &stride, &1, &gradient()?.at(offset)],
                    )
                }
                Action::ScalarGradient {
                    lines,
                    rows,
                    offset,
                } => {
                    let ((from, stride), spare) = (rows_of(lines), self.line(self.plan.lines));
                    sum_rows.in_blocks(rows, &[&points, &from, &stride, &0, &spare])?;
                    sum_rows.in_blocks(1, &[&rows, &spare, &0, &1, &gradient()?.at(offset)])
                }
            }?;
        }
        Ok(())
    }
}
