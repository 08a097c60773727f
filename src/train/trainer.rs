//! One stage's loss, points and optimizer, and the step that they take together.

use candle_core::Tensor;

use super::balance::Balancer;
use super::causal::Causality;
use super::points::PointSource;
use super::ranks::Recipe;
use super::validation::Validation;
use super::windows::WindowProblem;
use crate::compile;
use crate::diagnostic::Result;
use crate::engine::{self, Given, Loss, Objective, Sampling};
use crate::model::Window;
use crate::model::narrowed;
use crate::optim::{self, Optimizer, Step};
use crate::plan::tuning::VALIDATION_POINTS;
use crate::plan::{self, Plan, Stream};
use crate::problem::TermKind;
use crate::settings::{Precision, Stage};

pub struct Trainer {
    /// The problem of the window that is trained.
    pub piece: WindowProblem,
    pub loss: Loss,
    pub points: PointSource,
    pub optimizer: Box<dyn Optimizer>,
    pub validation: Option<Validation>,
    pub balancer: Option<Balancer>,
    causality: Option<Causality>,
    /// The terms' weights as planned.
    term_weights: Vec<f64>,
    pub precision: Precision,
    /// The points of all terms at one step.
    pub point_count: usize,
    /// The operations in the matrix products of one gradient.
    pub product_flops: f64,
}

impl Trainer {
    /// Also brings the window's weights to the stage's precision and the plan's device.
    pub fn new(
        plan: &Plan,
        stage: &Stage,
        earlier: &[Window],
        window: &mut Window,
    ) -> Result<Self> {
        let whole = plan.sized_for(window.weights.elem_count());
        let piece = WindowProblem::new(&whole, &plan.scaling, earlier, window.until);
        let (problem, precision) = (&piece.problem, plan::precision(stage));
        window.weights =
            (window.weights.to_dtype(engine::dtype(precision))?).to_device(&plan.engine.device)?;
        let program = compile::training(problem, &window.ansatz)?;
        let points = PointSource::new(problem, &program, stage, plan.seed);
        let count = |group: &compile::Group| {
            let term = &problem.terms[group.terms[0]];
            term.batch.into_iter().chain(term.points).min().unwrap_or(0)
        };
        let point_count = program.groups.iter().map(count).sum();
        let flops = |group: &compile::Group| {
            count(group) as f64 * program.passes[group.pass].product_flops() as f64
        };
        let product_flops = program.groups.iter().map(flops).sum();
        let weights = plan.term_weights.clone();
        let recipe = Recipe {
            ansatz: window.ansatz.clone(),
            weights: window.weights.elem_count(),
            earlier: earlier.iter().map(|window| window.until).collect(),
            until: window.until,
            precision,
        };
        let new_loss = || -> Result<Loss> {
            let mut loss = Loss::new(program.clone(), &plan.engine, precision)?;
            loss.split(&recipe)?;
            loss.set_weights(&weights);
            if let [before @ .., last] = earlier {
                let mut problem = narrowed(&whole, before.last(), last.until);
                problem.graph = piece.problem.graph.clone();
                let groups = &program.groups;
                let is_initial = |&group: &usize| {
                    problem.terms[groups[group].terms[0]].kind == TermKind::Initial
                };
                loss.set_given(Given {
                    groups: (0..groups.len()).filter(is_initial).collect(),
                    sampling: Sampling::new(
                        &problem,
                        &last.ansatz,
                        &piece.carried,
                        &plan.engine,
                        Precision::F64,
                    )?,
                    weights: last.weights.clone(),
                });
            }
            Ok(loss)
        };
        let mut validation = None;
        if stage.optimizer.is_second_order() {
            let mut loss = new_loss()?;
            points.fill_fresh(&mut loss, Stream::Validation, VALIDATION_POINTS)?;
            validation = Some(Validation::new(loss, &window.weights));
        }
        let optimizer = optim::build(stage, &program.blocks, &window.weights)?;
        let loss = new_loss()?;
        Ok(Self {
            balancer: stage
                .balance
                .map(|measure| Balancer::new(measure, stage.optimizer, weights.len())),
            causality: stage
                .causal
                .map(|stated| Causality::new(stated, stage.optimizer, problem, &loss)),
            term_weights: weights,
            piece,
            loss,
            points,
            optimizer,
            validation,
            precision,
            point_count,
            product_flops,
        })
    }

    /// Takes the run's step number `step`.
    pub fn step(&mut self, weights: &mut Tensor, step: usize, rate: f64) -> Result<Step> {
        // Which points are drawn must not depend on weights that have moved since their pool was scored.
        self.loss.set_weights(&self.term_weights);
        let mut changed = self.points.fill(&mut self.loss, step, weights)?;
        if let Some(causality) = &mut self.causality {
            changed |= causality.apply(&mut self.loss, &self.term_weights, weights)?;
        }
        if let Some(balancer) = &mut self.balancer {
            changed |= balancer.apply(&mut self.loss, &self.term_weights, weights)?;
        }
        if changed {
            self.optimizer.loss_changed();
        }
        self.optimizer.step(&mut self.loss, weights, rate)
    }

    /// The loss on points that neither a step nor a validation has seen. No step may follow.
    pub fn measure(&mut self, weights: &Tensor) -> Result<f64> {
        self.loss.set_weights(&self.term_weights);
        self.points
            .fill_fresh(&mut self.loss, Stream::Summary, VALIDATION_POINTS)?;
        self.loss.value(weights)
    }

    /// All that the next step depends on beside the weights.
    pub fn save(&self) -> Result<Vec<(String, Tensor)>> {
        let mut state = self.optimizer.save()?;
        state.extend(self.balancer.iter().flat_map(Balancer::save));
        state.extend(self.causality.iter().flat_map(Causality::save));
        state.extend(self.points.save());
        state.extend(self.validation.iter().flat_map(Validation::save));
        Ok(state)
    }

    pub fn load(&mut self, state: &[(String, Tensor)], weights: &Tensor) -> Result<()> {
        self.optimizer.load(state)?;
        if let Some(balancer) = &mut self.balancer {
            balancer.load(state)?;
        }
        if let Some(causality) = &mut self.causality {
            causality.load(state)?;
        }
        self.points.load(state, weights)?;
        self.validation
            .as_mut()
            .map_or(Ok(()), |validation| validation.load(state))
    }
}
