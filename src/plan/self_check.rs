//! Before a GPU is trusted, what the optimizers will ask of it on a small batch must match the CPU's.

use candle_core::{DType, Device, Tensor};

use super::Plan;
use crate::compile::{self, Ansatz, Program};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{self, Engine, Loss, Objective};
use crate::geometry::Points;
use crate::model::{narrowed, window_end};
use crate::plan;
use crate::random::Random;
use crate::settings::{EngineKind, Optimizer, Precision, Sampler};

/// No multiple of any block.
const POINTS: usize = 37;
/// By this evaluation the GPU replays a recording, as it does in training.
const EVALUATIONS: usize = 4;
/// Past this many weights, the CPU would take seconds to check `JᵀJ`, and `JJᵀ` stands for it.
const MOST_GRAM: usize = 1500;
/// The damping of the solve, as a share of the trace, so that it does not amplify rounding.
const DAMPING: f64 = 1e-2;
/// A result may differ by this many roundings, and this many times as much as the CPU's own.
const ROUNDINGS: f64 = 2000.0;
const OVER_CPU: f64 = 20.0;

/// Turns the plan to the plain engine if the fused one fails, and says so.
pub fn check(plan: &mut Plan) -> Result<Option<Diagnostic>> {
    if plan.engine.device.is_cpu() {
        return Ok(None);
    }
    let batch = TestBatch::new(plan)?;
    let (mut warning, exact) = (None, batch.evaluate(&Engine::on_cpu(), Precision::F64, 1)?);
    for precision in [Precision::F32, Precision::F64] {
        if !(plan.settings.stages.iter()).any(|stage| plan::precision(stage) == precision) {
            continue;
        }
        let on_cpu = batch.evaluate(&Engine::on_cpu(), precision, 1)?;
        while let Err(fault) = batch.compare(&plan.engine, precision, &exact, &on_cpu) {
            let message = format!(
                "the {} engine fails its self-check on the GPU: {fault}",
                plan.engine.kind
            );
            if plan.engine.kind == EngineKind::Plain {
                return Err(Diagnostic::error("self-check", message).help("use `--device cpu`"));
            }
            plan.engine.kind = EngineKind::Plain;
            let help = "this run uses the plain engine, which passes it and is slower";
            warning = Some(Diagnostic::warning("self-check", message).help(help));
        }
    }
    Ok(warning)
}

struct TestBatch {
    program: Program,
    weights: Vec<f64>,
    term_weights: Vec<f64>,
    points: Vec<Points>,
    /// Whether a stage reads the Jacobian.
    has_jacobian: bool,
}

/// A result: its name, its numbers, and a size that errors are measured against beside its own.
type Found = (String, Vec<f64>, f64);

impl TestBatch {
    fn new(plan: &Plan) -> Result<Self> {
        let until = window_end(&plan.problem, 0, plan.settings.windows());
        let (problem, random) = (narrowed(&plan.problem, None, until), &mut Random::new(0));
        let ansatz = Ansatz::new(&problem, &plan.design, &plan.scaling, random);
        let program = compile::training(&problem, &ansatz)?;
        let mut weights = ansatz.initial_weights(random);
        // Weights that start at zero would hide whole layers.
        for weight in weights.iter_mut().filter(|weight| **weight == 0.0) {
            *weight = 0.1 * random.normal();
        }
        let points = program.groups.iter().map(|group| {
            let term = &problem.terms[group.terms[0]];
            let count = POINTS.min(term.listed().unwrap_or(POINTS));
            (term.sample(count, Sampler::Uniform, random)).map_err(|error| error.at(term.span))
        });
        Ok(Self {
            points: points.collect::<Result<_>>()?,
            term_weights: plan.term_weights.clone(),
            has_jacobian: plan
                .settings
                .stages
                .iter()
                .any(|stage| [Optimizer::Lm, Optimizer::Kfac].contains(&stage.optimizer)),
            program,
            weights,
        })
    }

    fn evaluate(&self, engine: &Engine, precision: Precision, times: usize) -> Result<Vec<Found>> {
        let mut loss = Loss::new(self.program.clone(), engine, precision)?;
        loss.set_weights(&self.term_weights);
        for (group, points) in self.points.iter().enumerate() {
            loss.set_points(group, points)?;
        }
        let weights = Tensor::new(&self.weights[..], &Device::Cpu)?;
        let weights = (weights.to_dtype(engine::dtype(precision))?).to_device(&engine.device)?;
        for _ in 1..times {
            loss.gradient(&(&weights * 0.5)?)?;
        }
        let numbers = |vector: &Tensor| vector.to_dtype(DType::F64)?.to_vec1::<f64>();
        let gradient = numbers(&loss.gradient(&weights)?)?;
        let mut found = vec![("loss".to_owned(), vec![loss.last_value()?], 0.0)];
        let floor = 0.01 * length(gradient.iter().copied());
        found.extend(self.program.blocks.iter().map(|block| {
            (
                format!("gradient for `{}`", block.name),
                gradient[block.range()].to_vec(),
                floor,
            )
        }));
        if !self.has_jacobian {
            return Ok(found);
        }
        let along = loss.pushforward(&weights, &weights)?;
        found.push(("Jacobian".to_owned(), numbers(&along)?, 0.0));
        let mut systems = vec![("JJᵀ", loss.kernel(&weights)?, &along)];
        if self.weights.len() <= MOST_GRAM {
            systems.push(("JᵀJ", loss.gram(&weights)?, &weights));
        }
        for (name, matrix, right) in systems {
            let entries = matrix.entries()?;
            let trace: f64 = entries.iter().enumerate().map(|(i, row)| row[i]).sum();
            let solution = match matrix.cholesky(DAMPING * trace)? {
                Some(factor) => numbers(&factor.solve(right)?)?,
                None => vec![f64::NAN; entries.len()],
            };
            found.extend([
                (format!("Gram matrix {name}"), entries.concat(), 0.0),
                (format!("factorisation of {name}"), solution, 0.0),
            ]);
        }
        Ok(found)
    }

    /// What the CPU cannot compute either is no fault of the GPU's: the run will say what is wrong.
    fn compare(
        &self,
        engine: &Engine,
        precision: Precision,
        exact: &[Found],
        on_cpu: &[Found],
    ) -> Result<(), String> {
        let found =
            (self.evaluate(engine, precision, EVALUATIONS)).map_err(|error| error.message)?;
        if !on_cpu
            .iter()
            .chain(exact)
            .flat_map(|it| &it.1)
            .all(|value| value.is_finite())
        {
            return Ok(());
        }
        let rounding = match precision {
            Precision::F32 => f64::from(f32::EPSILON),
            // The CPU's own error in f64 is not known.
            Precision::F64 => 1e4 * f64::EPSILON,
        };
        for (((name, exact, floor), found), on_cpu) in exact.iter().zip(&found).zip(on_cpu) {
            let error = |values: &Found| length(values.1.iter().zip(exact).map(|(a, b)| a - b));
            let scale = length(exact.iter().copied()) + floor;
            let (error, allowed) = (
                error(found),
                ROUNDINGS * rounding * scale + OVER_CPU * error(on_cpu),
            );
            if error > allowed || error.is_nan() {
                return Err(format!(
                    "in {precision}, its {name} differs from the CPU's by a share of {:.1e}",
                    error / scale
                ));
            }
        }
        Ok(())
    }
}

fn length(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}
