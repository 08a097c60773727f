//! Values of a model's expressions at given points.

use std::sync::Arc;

use candle_core::{DType, Tensor};

use super::runner::Runner;
use super::{Engine, Pointwise, dtype};
use crate::compile::{self, Ansatz, OnPatches};
use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::linalg::with_slice;
use crate::network::patches::Patches;
use crate::problem::Problem;
use crate::settings::Precision;
use crate::symbolic::Expr;

pub struct Sampling {
    source: Source,
    outputs: usize,
}

enum Source {
    Networks(Runner),
    Patches(Pointwise, Box<OnPatches>, Arc<Patches>),
}

impl Sampling {
    pub fn new(
        problem: &Problem,
        ansatz: &Ansatz,
        expressions: &[Expr],
        engine: &Engine,
        precision: Precision,
    ) -> Result<Self> {
        let source = match &ansatz.patches {
            Some(patches) => {
                let compiled = OnPatches::new(problem, ansatz, expressions);
                Source::Patches(
                    Pointwise::new(vec![compiled.pass.clone()], engine, precision)?,
                    compiled.into(),
                    patches.clone(),
                )
            }
            None => Source::Networks(Runner::new(
                compile::evaluation(problem, ansatz, expressions)?,
                engine,
                precision,
            )?),
        };
        Ok(Self {
            source,
            outputs: expressions.len(),
        })
    }

    /// One column for each expression.
    pub fn at(&mut self, weights: &Tensor, points: &Points) -> Result<Vec<Vec<f64>>> {
        if points.count == 0 || self.outputs == 0 {
            return Ok(vec![Vec::new(); self.outputs]);
        }
        match &mut self.source {
            Source::Networks(runner) => {
                let batch = runner.batch(runner.program.passes.len() - 1, points)?;
                let weights = weights
                    .to_device(&runner.engine.device)?
                    .to_dtype(dtype(runner.precision))?;
                Ok(runner
                    .forward(&batch, &weights)?
                    .to_dtype(DType::F64)?
                    .to_vec2()?)
            }
            Source::Patches(engine, compiled, patches) => {
                let (mut input, rows) = (engine.known(0, points), points.rows(patches.dimension));
                with_slice(&weights.to_dtype(DType::F64)?, |weights: &[f64]| {
                    for (field, derivatives) in &compiled.reads {
                        input.extend(patches.read(weights, *field, derivatives, &rows).concat());
                    }
                    for index in &compiled.unknowns {
                        input.resize(input.len() + points.count, weights[patches.size + index]);
                    }
                })?;
                let outputs = engine.run(0, input, points.count)?;
                Ok(outputs.chunks(points.count).map(<[f64]>::to_vec).collect())
            }
        }
    }
}
