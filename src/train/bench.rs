//! Times the gradient and the step of a run's first stage.

use std::time::Instant;

use candle_core::{Device, Tensor};
use serde::Serialize;

use super::trainer::Trainer;
use super::{Event, nonfinite};
use crate::device;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Objective;
use crate::linalg::Symmetric;
use crate::plan::{self, Plan, Position, in_pool};
use crate::problem::Problem;
use crate::random::Random;
use crate::settings::{self, EngineKind, Settings};

/// A new `pirate` passes no gradient into its blocks until the last layer, and then each `alpha`,
/// has moved. A matrix without a gradient would make the step look cheap.
const WARM_UP_STEPS: usize = 4;
const WARM_UP_SECONDS: f64 = 0.2;
/// A larger Jacobian is not held whole for the sake of a comparison.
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
    pub device: settings::Device,
    pub engine: EngineKind,
    /// For `lm`, the median of a bare symmetric product and Cholesky factorisation of the same size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algebra_ms: Option<f64>,
}

pub fn bench(
    problem: &Problem,
    settings: &Settings,
    observer: &mut dyn FnMut(Event),
) -> Result<Bench> {
    let mut plan = Plan::new(problem, settings)?;
    if plan.has_patches() {
        let message =
            "`bench` times the steps of a network, and no two steps of `patches` are alike";
        let network = plan.fallback.ok_or_else(|| {
            Diagnostic::error("unused-option", message).help("state another network")
        })?;
        plan = Plan::new(problem, &network)?;
    }
    plan.device
        .note()
        .map(Event::Note)
        .into_iter()
        .for_each(&mut *observer);
    let device = &plan.engine.device;
    let bench = in_pool(plan.threads, || {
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
        let (size, rows) = (weights.elem_count(), trainer.loss.rows());
        let solves = plan.settings.stages[0].optimizer.takes("solver");
        let jacobian = (solves && size * rows <= MOST_ENTRIES)
            .then(|| random_matrix(size.min(rows), size.max(rows), device))
            .transpose()?;
        // They alternate, so that a busy spell of the machine slows all alike.
        let mut algebras = Vec::new();
        let (mut gradients, mut steps) = (Vec::new(), Vec::new());
        let clock = Instant::now();
        while steps.len() < SAMPLES || clock.elapsed().as_secs_f64() < SAMPLE_SECONDS {
            gradients.push(milliseconds(device, || trainer.loss.gradient(&weights))?);
            steps.push(milliseconds(device, || {
                trainer.step(&mut weights, step, rate)
            })?);
            step += 1;
            algebras.extend(
                jacobian
                    .as_ref()
                    .map(|jacobian| milliseconds(device, || algebra(jacobian)))
                    .transpose()?,
            );
        }
        Ok(Bench {
            algebra_ms: jacobian.map(|_| median(algebras)),
            samples: steps.len(),
            gradient_ms: median(gradients),
            step_ms: median(steps),
            parameters: weights.elem_count(),
            product_flops: trainer.product_flops,
            device: plan.device.setting,
            engine: plan.engine.kind,
        })
    })?;
    let warnings = plan.warning.into_iter().chain(device::take_warning(device));
    warnings.map(Event::Warning).for_each(observer);
    Ok(bench)
}

fn random_matrix(rows: usize, columns: usize, device: &Device) -> Result<Tensor> {
    let mut random = Random::new(0);
    let entries = (0..rows * columns)
        .map(|_| random.uniform() - 0.5)
        .collect();
    Ok(Tensor::from_vec(entries, (rows, columns), device)?)
}

fn algebra(jacobian: &Tensor) -> Result<()> {
    let mut gram = Symmetric::zeros(jacobian.dim(0)?, jacobian.device())?;
    gram.add_square(jacobian)?;
    gram.cholesky(1.0).map(drop)
}

fn milliseconds<T>(device: &Device, work: impl FnOnce() -> Result<T>) -> Result<f64> {
    device.synchronize()?;
    let clock = Instant::now();
    work()?;
    device.synchronize()?;
    Ok(clock.elapsed().as_secs_f64() * 1e3)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
