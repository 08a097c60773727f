//! Runs passes that hold no network: the caller gives the value of every trained leaf.

use candle_core::{DType, Tensor};
use rayon::prelude::*;

use super::Engine;
use super::runner::Runner;
use crate::compile::{Pass, Program};
use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::settings::Precision;

/// Points whose known values one thread works out at once.
const CHUNK: usize = 2048;

pub struct Pointwise {
    runner: Runner,
    /// The engines want some.
    weights: Tensor,
}

impl Pointwise {
    pub fn new(passes: Vec<Pass>, engine: &Engine, precision: Precision) -> Result<Self> {
        let program = Program {
            passes,
            groups: Vec::new(),
            blocks: Vec::new(),
            fixed: Vec::new(),
        };
        let runner = Runner::new(program, engine, precision)?;
        Ok(Self {
            weights: runner.tensor(vec![0.0], 1)?,
            runner,
        })
    }

    /// Another that runs the same passes.
    pub fn twin(&self) -> Result<Self> {
        self.with(self.runner.program.passes.clone())
    }

    /// Another that runs other passes in the same way.
    pub fn with(&self, passes: Vec<Pass>) -> Result<Self> {
        Self::new(passes, &self.runner.engine, self.runner.precision)
    }

    /// The rows of a pass's input that depend on nothing trained, one after another.
    pub fn known(&self, pass: usize, points: &Points) -> Vec<f64> {
        let evaluator = &self.runner.program.passes[pass].known;
        if points.count <= CHUNK {
            return points.evaluate(evaluator).concat();
        }
        let chunk = |index: usize| {
            let start = index * CHUNK;
            let rest = |leaf: &_| points.column(leaf).get(start..).unwrap_or_default();
            evaluator.run(CHUNK.min(points.count - start), rest)
        };
        let chunks: Vec<_> = (0..points.count.div_ceil(CHUNK))
            .into_par_iter()
            .map(chunk)
            .collect();
        let mut known = Vec::with_capacity(chunks[0].len() * points.count);
        for row in 0..chunks[0].len() {
            chunks.iter().for_each(|chunk| known.extend(&chunk[row]));
        }
        known
    }

    /// The outputs, one row after another. `input` has the known rows and then the given ones.
    pub fn run(&mut self, pass: usize, input: Vec<f64>, count: usize) -> Result<Vec<f64>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let shape = (input.len() / count, count);
        let input = self.runner.tensor(input, shape)?;
        let output = self.runner.run(pass, &self.weights, &input)?;
        Ok(output.to_dtype(DType::F64)?.flatten_all()?.to_vec1()?)
    }
}
