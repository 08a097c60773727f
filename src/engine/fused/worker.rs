//! One thread's share of an evaluation: its points, a tile at a time, through the whole pass.

use std::ops::Range;

use super::arena::{Buffer, Tile};
use super::gradient::{OuterProduct, RowSums, scratch_length};
use super::kernel::Pointwise;
use super::plan::{Action, FusedPass};
use super::product::Product;
use super::simd::{Simd, without_subnormals};
use super::tape::Uniform;
use super::vector::Real;
use crate::compile::{INPUT, JOIN_ADJOINT, OUTPUT, SEED};
use crate::diagnostic::Result;

/// What all threads read. Arrays are `rows × points`.
pub struct Evaluation<'a, T> {
    pub simd: Simd,
    pub plan: &'a FusedPass,
    pub weights: &'a [T],
    pub packed: &'a [T],
    pub points: usize,
    pub input: &'a [T],
    /// Without one, only the forward steps run.
    pub seed: Option<Seeding<'a, T>>,
}

#[derive(Clone, Copy)]
pub struct Seeding<'a, T> {
    pub values: &'a [T],
    pub times_output: bool,
}

/// A thread's points, and its part of each row of the results.
pub struct Share<'a, T> {
    pub points: Range<usize>,
    pub output: Vec<&'a mut [T]>,
    pub join_adjoint: Vec<&'a mut [T]>,
}

/// A thread's memory, kept from one evaluation to the next.
#[derive(Default)]
pub struct Worker<T> {
    arena: Buffer<T>,
    scratch: Buffer<T>,
    transposed: Buffer<T>,
    /// Longer than the weights, since products write whole vectors.
    pub gradient: Buffer<T>,
}

impl<T: Real> Worker<T> {
    pub fn run(&mut self, evaluation: &Evaluation<T>, mut share: Share<T>) -> Result<()> {
        self.prepare(evaluation)?;
        let Range { start, end } = share.points;
        let size = evaluation.plan.blocks * evaluation.plan.lanes;
        without_subnormals(|| {
            for first in (start..end).step_by(size) {
                self.run_tile(evaluation, first..end.min(first + size), &mut share);
            }
        });
        Ok(())
    }

    fn prepare(&mut self, evaluation: &Evaluation<T>) -> Result<()> {
        let Evaluation { plan, weights, .. } = *evaluation;
        let lanes = plan.lanes;
        assert_eq!(lanes, evaluation.simd.lanes::<T>());
        self.arena.reserve(plan.blocks * plan.rows * lanes)?;
        self.scratch.reserve(plan.scratch.rows * lanes)?;
        for (&uniform, &row) in &plan.scratch.uniforms {
            self.scratch[row * lanes..][..lanes].fill(match uniform {
                Uniform::Number(bits) => T::narrow(f64::from_bits(bits)),
                Uniform::Weight(index) => weights[index],
            });
        }
        if evaluation.seed.is_some() {
            self.transposed
                .reserve(scratch_length(plan.widest, plan.blocks * lanes, lanes))?;
            self.gradient.reserve(weights.len() + lanes)?;
            self.gradient.fill(T::default());
        }
        Ok(())
    }

    /// Lanes beyond the last point repeat it, with a seed of zero. So they hold no NaN that a real point does not,
    /// and add nothing to the gradient.
    fn run_tile(&mut self, evaluation: &Evaluation<T>, points: Range<usize>, share: &mut Share<T>) {
        let plan = evaluation.plan;
        let blocks = points.len().div_ceil(plan.lanes);
        // For each block and row of a port: the row, the points, and where their lanes start in the arena.
        let runs = |port: usize| {
            let rows = plan.ports[port].clone();
            let Range { start, end } = points;
            (0..blocks).flat_map(move |block| {
                let first = start + block * plan.lanes;
                let at = move |row| (block * plan.rows + row) * plan.lanes;
                (rows.clone().enumerate())
                    .map(move |(index, row)| (index, first..end.min(first + plan.lanes), at(row)))
            })
        };
        let first = share.points.start;
        let unload = |arena: &[T], port: usize, rows: &mut [&mut [T]]| {
            for (row, run, at) in runs(port) {
                rows[row][run.start - first..run.end - first]
                    .copy_from_slice(&arena[at..][..run.len()]);
            }
        };

        for (row, run, at) in runs(INPUT) {
            let values = &evaluation.input[row * evaluation.points..][run];
            let (real, padding) = self.arena[at..][..plan.lanes].split_at_mut(values.len());
            real.copy_from_slice(values);
            padding.fill(values[values.len() - 1]);
        }
        self.perform(evaluation, &plan.forward, blocks);
        unload(&self.arena, OUTPUT, &mut share.output);

        let Some(seed) = evaluation.seed else { return };
        for (row, run, at) in runs(SEED) {
            let output = &share.output[row][run.start - first..];
            let (real, padding) = self.arena[at..][..plan.lanes].split_at_mut(run.len());
            real.copy_from_slice(&seed.values[row * evaluation.points..][run]);
            padding.fill(T::default());
            if seed.times_output {
                real.iter_mut()
                    .zip(output)
                    .for_each(|(seed, &output)| *seed = *seed * output);
            }
        }
        self.perform(evaluation, &plan.reverse, blocks);
        unload(&self.arena, JOIN_ADJOINT, &mut share.join_adjoint);
    }

    fn perform(&mut self, evaluation: &Evaluation<T>, actions: &[Action], blocks: usize) {
        let Evaluation { simd, plan, .. } = *evaluation;
        let (lanes, stride) = (plan.lanes, plan.rows * plan.lanes);
        let tile = Tile {
            start: self.arena[..blocks * stride].as_mut_ptr(),
            blocks,
            stride,
            lanes,
        };
        for action in actions {
            // SAFETY: the plan has checked each action's rows and columns against its arrays and matrices, and
            // `prepare` has sized the buffers by the plan, for these lanes. Slicing checks the rest.
            unsafe {
                match *action {
                    Action::Kernel(ref tape) => simd.run(Pointwise {
                        tile,
                        tape,
                        scratch: self.scratch.as_mut_ptr(),
                    }),
                    Action::Product {
                        packing,
                        bias,
                        ref channels,
                    } => {
                        let packing = &plan.packings[packing];
                        let (rows, columns) = packing.shape();
                        let packed = &evaluation.packed[packing.range()];
                        let bias = bias.map(|offset| &evaluation.weights[offset..][..rows]);
                        simd.run(Product {
                            tile,
                            packed,
                            rows,
                            columns,
                            bias,
                            channels,
                        });
                    }
                    Action::OuterProduct {
                        ref pairs,
                        rows,
                        columns,
                        offset,
                        stride,
                    } => {
                        let gradient = &mut self.gradient[offset..]
                            [..rows.saturating_sub(1) * stride + columns + lanes];
                        let scratch = &mut *self.transposed;
                        simd.run(OuterProduct {
                            tile,
                            pairs,
                            rows,
                            columns,
                            gradient,
                            stride,
                            scratch,
                        });
                    }
                    Action::RowSums {
                        first,
                        rows,
                        offset,
                        stride,
                    } => {
                        simd.run(RowSums {
                            tile,
                            first,
                            rows,
                            gradient: &mut self.gradient[offset..],
                            stride,
                        });
                    }
                }
            }
        }
    }
}
