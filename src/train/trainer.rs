//! One stage's loss, points and optimizer, and the step that they take together.

use candle_core::Tensor;

use super::model::Window;
use super::plan::{self, Plan};
use super::points::PointSource;
use crate::compile;
use crate::diagnostic::Result;
use crate::engine::{self, Loss};
use crate::optim::{self, Optimizer};
use crate::settings::{Precision, Stage};

pub struct Trainer {
    pub loss: Loss,
    pub points: PointSource,
    pub optimizer: Box<dyn Optimizer>,
    pub precision: Precision,
    /// The operations in the matrix products of one gradient.
    pub product_flops: f64,
}

impl Trainer {
    /// Also brings the window's weights to the stage's precision.
    pub fn new(plan: &Plan, stage: &Stage, window: &mut Window) -> Result<Self> {
        let (problem, precision) = (&plan.problem, plan::precision(stage));
        window.weights = window.weights.to_dtype(engine::dtype(precision))?;
        let program = compile::training(problem, &window.ansatz)?;
        let points = PointSource::new(problem, &program, plan.seed);
        let product_flops = (program.groups.iter())
            .map(|group| {
                let points = problem.terms[group.terms[0]].points.unwrap_or(0);
                points as f64 * program.passes[group.pass].product_flops() as f64
            })
            .sum();
        let mut loss = Loss::new(program, plan.engine, precision)?;
        let weights: Vec<f64> = problem
            .terms
            .iter()
            .map(|term| term.weight.unwrap_or(1.0))
            .collect();
        loss.set_weights(&weights);
        let optimizer = optim::build(stage, &window.weights)?;
        Ok(Self {
            loss,
            points,
            optimizer,
            precision,
            product_flops,
        })
    }

    /// Takes the run's step number `step`, and gives the loss before it.
    pub fn step(&mut self, weights: &mut Tensor, step: usize, rate: f64) -> Result<f64> {
        self.points.fill(&mut self.loss, step)?;
        Ok(self.optimizer.step(&mut self.loss, weights, rate)?.loss)
    }

    /// The loss that step number `step` would see.
    pub fn measure(&mut self, weights: &Tensor, step: usize) -> Result<f64> {
        self.points.fill(&mut self.loss, step)?;
        self.loss.value(weights)
    }
}
