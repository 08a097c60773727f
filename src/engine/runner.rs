//! Runs a pass together with the passes that it joins, on any backend.

use std::sync::Arc;

use candle_core::{DType, Device, Tensor};

use super::{Backend, Reverse, Seed, backend, dtype};
use crate::compile::Program;
use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::settings::{EngineKind, Precision};

/// Points whose known values are worked out at once, in f64, before they are rounded.
const CHUNK: usize = 1 << 14;

/// A pass's points, as the engine needs them.
#[derive(Clone)]
pub struct Batch {
    pub pass: usize,
    pub count: usize,
    /// The known rows of `INPUT`.
    pub known: Tensor,
    pub joins: Vec<Gather>,
}

/// How a join sums its pass's points: entry `i` adds `weight[i]` times the output at `from[i]` to
/// the joined value at `to[i]`.
#[derive(Clone)]
pub struct Gather {
    pub batch: Batch,
    pub from: Tensor,
    pub to: Tensor,
    pub weight: Tensor,
}

pub struct Runner {
    pub program: Arc<Program>,
    pub(super) backend: Box<dyn Backend>,
    dtype: DType,
}

impl Runner {
    pub fn new(program: Program, kind: EngineKind, precision: Precision) -> Result<Self> {
        let program = Arc::new(program);
        Ok(Self { backend: backend(&program, kind, precision)?, program, dtype: dtype(precision) })
    }

    pub fn tensor(&self, values: Vec<f64>, shape: impl Into<candle_core::Shape>) -> Result<Tensor> {
        Ok(Tensor::from_vec(values, shape.into(), &Device::Cpu)?.to_dtype(self.dtype)?)
    }

    pub fn batch(&self, pass: usize, points: &Points, joins: Vec<Gather>) -> Result<Batch> {
        let evaluator = &self.program.passes[pass].known;
        let known = |points: &Points| {
            let rows = points.evaluate(evaluator);
            self.tensor(rows.concat(), (rows.len(), points.count))
        };
        let known = if points.count <= CHUNK {
            known(points)?
        } else {
            let starts = (0..points.count).step_by(CHUNK);
            let chunk = |start: usize| known(&points.select(&(start..points.count.min(start + CHUNK)).collect::<Vec<_>>()));
            Tensor::cat(&starts.map(chunk).collect::<Result<Vec<_>>>()?, 1)?.contiguous()?
        };
        Ok(Batch { pass, count: points.count, known, joins })
    }

    /// The outputs, `outputs × points`.
    pub fn forward(&mut self, batch: &Batch, weights: &Tensor) -> Result<Tensor> {
        let input = self.input(batch, weights)?;
        self.backend.forward(batch.pass, weights, &input)
    }

    /// Joined passes run forward first, and once more on the way back.
    pub(super) fn backward(&mut self, batch: &Batch, weights: &Tensor, seed: Seed) -> Result<Reverse> {
        let input = self.input(batch, weights)?;
        let mut reverse = self.backend.backward(batch.pass, weights, &input, seed)?;
        let Some(adjoints) = reverse.join_adjoint.take() else { return Ok(reverse) };
        for (index, gather) in batch.joins.iter().enumerate() {
            let join = self.program.passes[batch.pass].joins[index];
            let spread = weighted_sum(&adjoints.get(index)?, &gather.to, &gather.from, &gather.weight, gather.batch.count)?;
            let after = self.program.passes[join.pass].outputs() - join.output - 1;
            let seed = spread.pad_with_zeros(0, join.output, after)?.contiguous()?;
            let joined = self.backward(&gather.batch, weights, Seed::Given(&seed))?;
            reverse.gradient = (reverse.gradient + joined.gradient)?;
        }
        Ok(reverse)
    }

    fn input(&mut self, batch: &Batch, weights: &Tensor) -> Result<Tensor> {
        let mut rows = vec![batch.known.clone()];
        for (index, gather) in batch.joins.iter().enumerate() {
            let output = self.program.passes[batch.pass].joins[index].output;
            let values = self.forward(&gather.batch, weights)?.get(output)?;
            rows.push(weighted_sum(&values, &gather.from, &gather.to, &gather.weight, batch.count)?);
        }
        Ok(Tensor::cat(&rows, 0)?)
    }
}

/// One row of `count` sums.
fn weighted_sum(values: &Tensor, from: &Tensor, to: &Tensor, weight: &Tensor, count: usize) -> Result<Tensor> {
    let terms = (values.index_select(from, 0)? * weight)?;
    Ok(Tensor::zeros(count, values.dtype(), values.device())?.index_add(to, &terms, 0)?.unsqueeze(0)?)
}
