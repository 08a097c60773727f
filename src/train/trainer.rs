//! One stage's loss, points and optimizer, and the step that they take together.

use candle_core::Tensor;

use super::judge::Judge;
use super::model::Window;
use super::plan::{self, Plan, Stream};
use super::points::PointSource;
use crate::compile;
use crate::diagnostic::Result;
use crate::engine::{self, Loss, Objective};
use crate::optim::{self, Optimizer};
use crate::settings::{Precision, Stage};

/// A judge has this many times the points of a step.
const JUDGE_POINTS: usize = 4;

pub struct Trainer {
    pub loss: Loss,
    pub points: PointSource,
    pub optimizer: Box<dyn Optimizer>,
    pub judge: Option<Judge>,
    pub precision: Precision,
    /// The points of all terms at one step.
    pub point_count: usize,
    /// The operations in the matrix products of one gradient.
    pub product_flops: f64,
}

impl Trainer {
    /// Also brings the window's weights to the stage's precision.
    pub fn new(plan: &Plan, stage: &Stage, window: &mut Window) -> Result<Self> {
        let (problem, precision) = (
            &plan.sized_for(window.weights.elem_count()),
            plan::precision(stage),
        );
        window.weights = window.weights.to_dtype(engine::dtype(precision))?;
        let program = compile::training(problem, &window.ansatz)?;
        let points = PointSource::new(problem, &program, stage, plan.seed);
        let count = |group: &compile::Group| problem.terms[group.terms[0]].points.unwrap_or(0);
        let point_count = program.groups.iter().map(count).sum();
        let flops = |group: &compile::Group| {
            count(group) as f64 * program.passes[group.pass].product_flops() as f64
        };
        let product_flops = program.groups.iter().map(flops).sum();
        let weights: Vec<f64> = problem
            .terms
            .iter()
            .map(|term| term.weight.unwrap_or(1.0))
            .collect();
        let new_loss = || -> Result<Loss> {
            let mut loss = Loss::new(program.clone(), plan.engine, precision)?;
            loss.set_weights(&weights);
            Ok(loss)
        };
        let mut judge = None;
        if stage.optimizer.is_second_order() {
            let mut loss = new_loss()?;
            points.fill_fresh(
                &mut loss,
                Stream::Judge,
                crate::knob("JUDGE", JUDGE_POINTS as f64) as usize,
            )?;
            judge = Some(Judge::new(loss, &window.weights));
        }
        let optimizer = optim::build(stage, &window.weights)?;
        Ok(Self {
            loss: new_loss()?,
            points,
            optimizer,
            judge,
            precision,
            point_count,
            product_flops,
        })
    }

    /// Takes the run's step number `step`, and gives the loss before it.
    pub fn step(&mut self, weights: &mut Tensor, step: usize, rate: f64) -> Result<f64> {
        if self.points.fill(&mut self.loss, step, weights)? {
            self.optimizer.loss_changed();
        }
        Ok(self.optimizer.step(&mut self.loss, weights, rate)?.loss)
    }

    /// The loss on points that neither a step nor the judge has seen. No step may follow.
    pub fn measure(&mut self, weights: &Tensor) -> Result<f64> {
        self.points
            .fill_fresh(&mut self.loss, Stream::Summary, JUDGE_POINTS)?;
        self.loss.value(weights)
    }

    /// All that the next step depends on beside the weights.
    pub fn save(&self) -> Result<Vec<(String, Tensor)>> {
        let judge = self.judge.as_ref().map_or(Ok(Vec::new()), Judge::save)?;
        Ok([self.optimizer.save(), self.points.save()?, judge].concat())
    }

    pub fn load(&mut self, state: &[(String, Tensor)], weights: &Tensor) -> Result<()> {
        self.optimizer.load(state)?;
        self.points.load(state, weights)?;
        self.judge
            .as_mut()
            .map_or(Ok(()), |judge| judge.load(state))
    }
}
