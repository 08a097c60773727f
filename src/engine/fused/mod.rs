//! The fused CPU engine.
//!
//! Each thread takes tiles of points through a pass's forward and reverse steps, so memory follows the tile and not
//! the batch. Points are dealt to threads by position and their gradients are added in order, so the same
//! instruction set and thread count give the same bits.

mod arena;
mod functions;
mod gradient;
mod kernel;
#[cfg(target_arch = "aarch64")]
mod neon;
mod plan;
mod product;
mod simd;
mod tape;
#[cfg(test)]
mod tests;
mod vector;
mod weights;
mod worker;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::Arc;

use candle_core::{Device, Storage, Tensor, WithDType};
use rayon::prelude::*;

use super::{Backend, Reverse, Seed};
use crate::compile::{INPUT, JOIN_ADJOINT, OUTPUT, Program, SEED};
use crate::diagnostic::{Diagnostic, Result};
use crate::settings::Precision;
use arena::Buffer;
use plan::FusedPass;
use simd::Simd;
use vector::Real;
use weights::{GRAIN, pack_all};
use worker::{Evaluation, Seeding, Share, Worker};

pub(super) fn backend(program: Arc<Program>, precision: Precision) -> Result<Box<dyn Backend>> {
    let simd = Simd::from_environment()?;
    Ok(match precision {
        Precision::F32 => Box::new(Fused::<f32>::new(&program, simd)),
        Precision::F64 => Box::new(Fused::<f64>::new(&program, simd)),
    })
}

struct Fused<T> {
    simd: Simd,
    plans: Vec<FusedPass>,
    fixed: Vec<T>,
    packed: Buffer<T>,
    workers: Vec<Worker<T>>,
}

/// Arrays of `rows × points`. Without a seed, all but the output are empty.
struct Results<T> {
    output: Vec<T>,
    gradient: Vec<T>,
    join_adjoint: Vec<T>,
}

impl<T: Real> Fused<T> {
    fn new(program: &Program, simd: Simd) -> Self {
        Self {
            simd,
            plans: program
                .passes
                .iter()
                .map(|pass| FusedPass::new::<T>(pass, simd.lanes::<T>()))
                .collect(),
            fixed: program
                .fixed
                .iter()
                .map(|&entry| T::narrow(entry))
                .collect(),
            packed: Buffer::default(),
            workers: Vec::new(),
        }
    }

    fn evaluate(
        &mut self,
        pass: usize,
        weights: &[T],
        points: usize,
        input: &[T],
        seed: Option<Seeding<T>>,
    ) -> Result<Results<T>> {
        let plan = &self.plans[pass];
        let length = |port: usize| plan.ports[port].len() * points;
        assert_eq!(input.len(), length(INPUT));
        assert!(seed.is_none_or(|seed| seed.values.len() == length(SEED)));

        let packings = if seed.is_some() {
            &plan.packings
        } else {
            &plan.packings[..plan.forward_packings]
        };
        self.packed
            .reserve(packings.last().map_or(0, |last| last.range().end))?;
        pack_all(packings, weights, &self.fixed, &mut self.packed);

        let mut output = vec![T::default(); length(OUTPUT)];
        let mut join_adjoint = vec![T::default(); seed.map_or(0, |_| length(JOIN_ADJOINT))];
        let shares = deal(points, plan.lanes, &mut output, &mut join_adjoint);
        if self.workers.len() < shares.len() {
            self.workers.resize_with(shares.len(), Worker::default);
        }
        let workers = &mut self.workers[..shares.len()];
        let evaluation = Evaluation {
            simd: self.simd,
            plan,
            weights,
            packed: &self.packed,
            points,
            input,
            seed,
        };
        (workers.par_iter_mut().zip(shares).with_max_len(1))
            .try_for_each(|(worker, share)| worker.run(&evaluation, share))?;

        let gradient = add_gradients(workers, seed.map_or(0, |_| weights.len()));
        Ok(Results {
            output,
            gradient,
            join_adjoint,
        })
    }
}

/// Deals whole blocks of points to the threads, as evenly as they go.
fn deal<'a, T>(
    points: usize,
    lanes: usize,
    output: &'a mut [T],
    join_adjoint: &'a mut [T],
) -> Vec<Share<'a, T>> {
    let size = points
        .div_ceil(rayon::current_num_threads())
        .next_multiple_of(lanes);
    let mut shares: Vec<_> = (0..points)
        .step_by(size)
        .map(|first| Share {
            points: first..points.min(first + size),
            output: Vec::new(),
            join_adjoint: Vec::new(),
        })
        .collect();
    for row in output.chunks_mut(points) {
        shares
            .iter_mut()
            .zip(row.chunks_mut(size))
            .for_each(|(share, part)| share.output.push(part));
    }
    for row in join_adjoint.chunks_mut(points) {
        shares
            .iter_mut()
            .zip(row.chunks_mut(size))
            .for_each(|(share, part)| share.join_adjoint.push(part));
    }
    shares
}

fn add_gradients<T: Real>(workers: &[Worker<T>], length: usize) -> Vec<T> {
    let mut total = vec![T::default(); length];
    total
        .par_chunks_mut(GRAIN)
        .enumerate()
        .for_each(|(index, sums)| {
            for worker in workers {
                sums.iter_mut()
                    .zip(&worker.gradient[index * GRAIN..])
                    .for_each(|(sum, &part)| *sum += part);
            }
        });
    total
}

/// Lends a tensor's numbers without copying them.
fn with_numbers<T: WithDType, R>(
    tensor: &Tensor,
    work: impl FnOnce(&[T]) -> Result<R>,
) -> Result<R> {
    let tensor = tensor.contiguous()?;
    let (storage, layout) = tensor.storage_and_layout();
    match &*storage {
        Storage::Cpu(storage) => {
            work(&storage.as_slice()?[layout.start_offset()..][..tensor.elem_count()])
        }
        _ => Err(Diagnostic::error("internal", "a tensor is not on the CPU")),
    }
}

fn array<T: WithDType>(numbers: Vec<T>, points: usize) -> Result<Tensor> {
    let rows = numbers.len() / points;
    Ok(Tensor::from_vec(numbers, (rows, points), &Device::Cpu)?)
}

impl<T: Real + WithDType> Fused<T> {
    fn evaluate_tensors(
        &mut self,
        pass: usize,
        weights: &Tensor,
        input: &Tensor,
        seed: Option<Seeding<T>>,
    ) -> Result<Results<T>> {
        let points = input.dim(1)?;
        with_numbers(weights, |weights| {
            with_numbers(input, |input| {
                self.evaluate(pass, weights, points, input, seed)
            })
        })
    }
}

impl<T: Real + WithDType> Backend for Fused<T> {
    fn forward(&mut self, pass: usize, weights: &Tensor, input: &Tensor) -> Result<Tensor> {
        array(
            self.evaluate_tensors(pass, weights, input, None)?.output,
            input.dim(1)?,
        )
    }

    fn backward(
        &mut self,
        pass: usize,
        weights: &Tensor,
        input: &Tensor,
        seed: Seed,
    ) -> Result<Reverse> {
        let (values, times_output) = match seed {
            Seed::Given(values) => (values, false),
            Seed::TimesOutput(values) => (values, true),
        };
        let Results {
            output,
            gradient,
            join_adjoint,
        } = with_numbers(values, |values| {
            self.evaluate_tensors(
                pass,
                weights,
                input,
                Some(Seeding {
                    values,
                    times_output,
                }),
            )
        })?;
        let points = input.dim(1)?;
        Ok(Reverse {
            output: array(output, points)?,
            gradient: Tensor::from_vec(gradient, weights.elem_count(), &Device::Cpu)?,
            join_adjoint: (!join_adjoint.is_empty())
                .then(|| array(join_adjoint, points))
                .transpose()?,
        })
    }
}
