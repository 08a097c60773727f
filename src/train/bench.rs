//! Times the gradient and the step of a run's first stage.

use std::time::Instant;

use candle_core::{Device, Tensor};
use serde::Serialize;

use super::budget::Position;
use super::plan::{self, Plan, in_pool};
use super::trainer::Trainer;
use super::{Job, nonfinite};
use crate::diagnostic::Result;
use crate::engine::Objective;
use crate::linalg::Symmetric;
use crate::random::Random;
use crate::settings::Optimizer;

/// A new `pirate` passes no gradient into its blocks until the last layer, and then each `alpha`,
/// has moved. A matrix without a gradient would make the step look cheap.
const WARM_UP_STEPS: usize = 4;
const WARM_UP_SECONDS: f64 = 0.2;
const MOST_ENTRIES: usize = 1 << 25;
const SAMPLES: usize = 5;
const SAMPLE_SECONDS: f64 = 1.5;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bench {
    /// The median of one loss-and-gradient evaluation.
    pub gradient_ms: f64,
    /// The median of one whole step: new points, gradient and update.
    pub step_ms: f64,
    pub parameters: usize,
    /// The operations in the matrix products of one gradient.
    pub product_flops: f64,
    pub samples: usize,
    /// For `lm`, the median of a bare symmetric product and Cholesky factorisation of the same size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algebra_ms: Option<f64>,
}

pub fn bench(job: &Job) -> Result<Bench> {
    let plan = Plan::new(&job.problem, &job.settings)?;
    in_pool(plan.threads, || {
        let mut window = plan.untrained()?;
        let mut trainer = Trainer::new(&plan, &plan.settings.stages[0], &[], &mut window)?;
        nonfinite::check_start(&plan, &mut trainer, &window)?;
        let (mut weights, rate) = (
            window.weights,
            plan::rate(&plan.settings, Position::default()),
        );

        let mut step = 0;
        let clock = Instant::now();
        while step < WARM_UP_STEPS || clock.elapsed().as_secs_f64() < WARM_UP_SECONDS {
            trainer.step(&mut weights, step, rate)?;
            step += 1;
        }
        // The two alternate, so that a busy spell of the machine slows both alike.
        let (mut gradients, mut steps) = (Vec::new(), Vec::new());
        let clock = Instant::now();
        while steps.len() < SAMPLES || clock.elapsed().as_secs_f64() < SAMPLE_SECONDS {
            gradients.push(milliseconds(|| trainer.loss.gradient(&weights))?);
            steps.push(milliseconds(|| trainer.step(&mut weights, step, rate))?);
            step += 1;
        }
        let is_lm = plan.settings.stages[0].optimizer == Optimizer::Lm;
        let algebra_ms = is_lm
            .then(|| algebra(weights.elem_count(), trainer.loss.rows()))
            .transpose()?;
        Ok(Bench {
            algebra_ms: algebra_ms.flatten(),
            samples: steps.len(),
            gradient_ms: median(gradients),
            step_ms: median(steps),
            parameters: weights.elem_count(),
            product_flops: trainer.product_flops,
        })
    })
}

/// None where the Jacobian would be too large to hold whole.
fn algebra(weights: usize, rows: usize) -> Result<Option<f64>> {
    if weights * rows > MOST_ENTRIES {
        return Ok(None);
    }
    let mut random = Random::new(0);
    let entries = (0..weights * rows)
        .map(|_| random.uniform() - 0.5)
        .collect();
    let jacobian = Tensor::from_vec(
        entries,
        (weights.min(rows), weights.max(rows)),
        &Device::Cpu,
    )?;
    let solve = || {
        let mut gram = Symmetric::zeros(weights.min(rows))?;
        gram.add_square(&jacobian)?;
        gram.cholesky(1.0)
    };
    Ok(Some(median(
        (0..SAMPLES)
            .map(|_| milliseconds(solve))
            .collect::<Result<_>>()?,
    )))
}

fn milliseconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let clock = Instant::now();
    work()?;
    Ok(clock.elapsed().as_secs_f64() * 1e3)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
