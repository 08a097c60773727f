//! The training loss: `Σ weight · mean(residual²)` over the terms.

mod split;

use std::borrow::Cow;

use candle_core::{DType, Tensor};

use super::jacobian::{self, Jacobian, Rows};
use super::runner::{Batch, Runner};
use super::{Engine, FactorVisitor, KernelCost, Objective, Sampling, Seed};
use crate::compile::{Derived, Pass, Program, Reading};
use crate::device::{Operands, Replay};
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::Points;
use crate::linalg::{Symmetric, dot, mean_squares};
use crate::network::Block;
use crate::settings::{EngineKind, Precision};
pub use split::Shares;
use split::{Split, Task};

pub struct Loss {
    runner: Runner,
    jacobian: Jacobian,
    /// One for each group.
    batches: Vec<Option<Batch>>,
    /// For each group, its points' weights in the mean; none where all are 1.
    point_weights: Vec<Option<Vec<f64>>>,
    /// The same before [`Loss::set_point_factors`].
    drawn_weights: Vec<Option<Vec<f64>>>,
    /// For each group, the first coordinate of its points.
    times: Vec<Vec<f64>>,
    uploads: Vec<Uploads>,
    given: Option<Given>,
    term_weights: Vec<f64>,
    term_losses: Vec<f64>,
    /// The last gradient's mean square of every output, until someone asks for the loss.
    unread: Option<Tensor>,
    replay: Replay,
    /// With several ranks, their shares do the work, and `batches` are made only when needed.
    split: Option<Box<Split>>,
}

/// What a group's weights look like on the device, until they change.
#[derive(Clone, Default)]
struct Uploads {
    /// The number of points that they are for.
    count: usize,
    /// By [`Spread`].
    spreads: [Option<Tensor>; 2],
    point_weights: Option<Tensor>,
}

/// A function of each squared residual's weight in the loss.
#[derive(Clone, Copy)]
enum Spread {
    Root,
    Twice,
}

/// All that a gradient reads.
#[derive(Clone)]
struct Evaluation {
    weights: Tensor,
    /// For each group: its batch, what its residuals are multiplied by to seed the reverse steps,
    /// and its points' weights.
    groups: Vec<(Batch, Tensor, Option<Tensor>)>,
}

impl Operands for Evaluation {
    fn tensors(&mut self) -> Vec<&mut Tensor> {
        let mut tensors = vec![&mut self.weights];
        for (batch, factors, point_weights) in &mut self.groups {
            tensors.extend(
                batch
                    .tensors()
                    .into_iter()
                    .chain([factors])
                    .chain(point_weights),
            );
        }
        tensors
    }
}

impl Evaluation {
    /// The gradient, and the mean square of every output.
    fn run(self, runner: &mut Runner) -> Result<Vec<Tensor>> {
        let (mut sum, mut means) = (None, Vec::new());
        for (batch, factors, point_weights) in &self.groups {
            let reverse = runner.backward(batch, &self.weights, Seed::TimesOutput(factors))?;
            means.push(mean_squares(&reverse.output, point_weights.as_ref())?);
            sum = add(sum, reverse.gradient)?;
        }
        let gradient = sum.map_or_else(|| self.weights.zeros_like(), Ok)?;
        Ok(vec![gradient, Tensor::cat(&means, 0)?])
    }
}

/// Values of a model that is not trained, which some groups read as further coordinates.
pub struct Given {
    pub groups: Vec<usize>,
    pub sampling: Sampling,
    pub weights: Tensor,
}

impl Loss {
    /// Every term starts with weight 1, and no group has points.
    pub fn new(program: Program, engine: &Engine, precision: Precision) -> Result<Self> {
        let terms = program.groups.iter().map(|group| group.terms.len()).sum();
        Ok(Self {
            batches: vec![None; program.groups.len()],
            point_weights: vec![None; program.groups.len()],
            drawn_weights: vec![None; program.groups.len()],
            times: vec![Vec::new(); program.groups.len()],
            given: None,
            uploads: vec![Uploads::default(); program.groups.len()],
            runner: Runner::new(program, engine, precision)?,
            jacobian: Jacobian::default(),
            term_weights: vec![1.0; terms],
            term_losses: vec![f64::NAN; terms],
            unread: None,
            replay: Replay::default(),
            split: None,
        })
    }

    pub fn program(&self) -> &Program {
        &self.runner.program
    }

    /// Holds for all points that are set from now on.
    pub fn set_given(&mut self, given: Given) {
        self.given = Some(given);
    }

    /// The points start with equal weights.
    pub fn set_points(&mut self, group: usize, points: &Points) -> Result<()> {
        self.batches[group] = None;
        self.weigh_points(group, None);
        self.drawn_weights[group] = None;
        self.times[group] = points.coordinates.first().cloned().unwrap_or_default();
        let points = self.with_given(group, points)?;
        if self.split.is_some() {
            return self.deal_points(group, points.into_owned());
        }
        self.batches[group] = Some(self.prepare(group, &points)?);
        Ok(())
    }

    /// What each point's squared residual is multiplied by before the mean is taken.
    pub fn set_point_weights(&mut self, group: usize, weights: Vec<f64>) {
        self.drawn_weights[group] = Some(weights.clone());
        self.weigh_points(group, Some(weights));
    }

    /// Multiplies the weights that the points were given, in place of any earlier factors.
    pub fn set_point_factors(&mut self, group: usize, mut factors: Vec<f64>) {
        for (factor, weight) in factors
            .iter_mut()
            .zip(self.drawn_weights[group].iter().flatten())
        {
            *factor *= weight;
        }
        self.weigh_points(group, Some(factors));
    }

    fn weigh_points(&mut self, group: usize, weights: Option<Vec<f64>>) {
        if self.point_weights[group] != weights {
            (self.point_weights[group], self.uploads[group]) = (weights, Uploads::default());
        }
    }

    pub fn drawn_weights(&self, group: usize) -> Option<&[f64]> {
        self.drawn_weights[group].as_deref()
    }

    /// The times of a group's points, in a problem that has a time.
    pub fn times(&self, group: usize) -> &[f64] {
        &self.times[group]
    }

    /// Each term's part of the trace of `JJᵀ`.
    pub fn kernel_traces(&mut self, weights: &Tensor) -> Result<Vec<f64>> {
        if self.split.is_some() {
            return self.combined(Task::Traces, &[weights], None);
        }
        let mut traces = vec![0.0; self.term_weights.len()];
        for (index, group) in self.program().groups.clone().into_iter().enumerate() {
            let (batch, scales) = (self.batch(index)?, self.spread(index, Spread::Root)?);
            for (output, term) in group.output_terms.into_iter().enumerate() {
                let rows = Rows {
                    batch: &batch,
                    output,
                    scale: scales.narrow(0, output, 1)?,
                };
                let mut add = |_: &Derived, chunk: Tensor| {
                    let entries = chunk.flatten_all()?;
                    traces[term] += dot(&entries, &entries)?;
                    Ok(())
                };
                self.jacobian.read(
                    &mut self.runner,
                    Reading::Row,
                    [weights; 2],
                    &rows,
                    &mut add,
                )?;
            }
        }
        Ok(traces)
    }

    pub fn set_weights(&mut self, weights: &[f64]) {
        if self.term_weights != weights {
            self.term_weights.copy_from_slice(weights);
            self.uploads.fill(Uploads::default());
        }
    }

    pub fn weights(&self) -> &[f64] {
        &self.term_weights
    }

    /// Each term's loss without its weight, as of the last time that the loss was asked for.
    pub fn term_losses(&self) -> &[f64] {
        &self.term_losses
    }

    /// A group's residuals without weights, `outputs × points`.
    pub fn residuals_of(&mut self, group: usize, weights: &Tensor) -> Result<Tensor> {
        if self.split.is_some() {
            let all = self.combined_vector(Task::ResidualsOf(group), &[weights], None)?;
            return Ok(all.reshape(((), self.count(group)))?);
        }
        self.runner.forward(&self.batch(group)?, weights)
    }

    /// A group's residuals without weights at other points than its own, a column for each output.
    pub fn residuals_at(
        &mut self,
        group: usize,
        points: &Points,
        weights: &Tensor,
    ) -> Result<Vec<Vec<f64>>> {
        let points = self.with_given(group, points)?;
        if self.split.is_some() {
            return self.joined_at(group, &points, weights);
        }
        let batch = self.prepare(group, &points)?;
        Ok(self
            .runner
            .forward(&batch, weights)?
            .to_dtype(DType::F64)?
            .to_vec2()?)
    }

    fn with_given<'a>(&mut self, group: usize, points: &'a Points) -> Result<Cow<'a, Points>> {
        let mut points = Cow::Borrowed(points);
        if let Some(given) = self
            .given
            .as_mut()
            .filter(|given| given.groups.contains(&group))
        {
            let columns = given.sampling.at(&given.weights, &points)?;
            points.to_mut().coordinates.extend(columns);
        }
        Ok(points)
    }

    fn prepare(&self, group: usize, points: &Points) -> Result<Batch> {
        self.runner.batch(self.program().groups[group].pass, points)
    }

    fn count(&self, group: usize) -> usize {
        match &self.split {
            Some(split) => split.points[group].count,
            None => self.batches[group].as_ref().map_or(0, |batch| batch.count),
        }
    }

    fn batch(&self, group: usize) -> Result<Batch> {
        let batch = self.batches[group].clone().filter(|batch| batch.count > 0);
        batch.ok_or_else(|| Diagnostic::error("internal", "a term has no points"))
    }

    /// `outputs × points`.
    fn spread(&mut self, group: usize, kind: Spread) -> Result<Tensor> {
        let count = self.batch(group)?.count;
        if self.uploads[group].count != count {
            self.uploads[group] = Uploads {
                count,
                ..Uploads::default()
            };
        }
        if let Some(known) = &self.uploads[group].spreads[kind as usize] {
            return Ok(known.clone());
        }
        let terms = &self.program().groups[group].output_terms;
        let shape = |weight: f64| match kind {
            Spread::Root => weight.sqrt(),
            Spread::Twice => 2.0 * weight,
        };
        let mut values = Vec::with_capacity(terms.len() * count);
        for &term in terms {
            let share = self.term_weights[term] / count as f64;
            match &self.point_weights[group] {
                Some(weights) => values.extend(weights.iter().map(|weight| shape(share * weight))),
                None => values.extend(std::iter::repeat_n(shape(share), count)),
            }
        }
        let spread = self.runner.tensor(values, (terms.len(), count))?;
        Ok(self.uploads[group].spreads[kind as usize]
            .insert(spread)
            .clone())
    }

    fn point_weights(&mut self, group: usize) -> Result<Option<Tensor>> {
        let uploaded = &mut self.uploads[group].point_weights;
        if let (None, Some(weights)) = (&uploaded, &self.point_weights[group]) {
            *uploaded = Some(Tensor::new(&weights[..], &self.runner.engine.device)?);
        }
        Ok(uploaded.clone())
    }

    /// Every group's residuals without weights. The next [`Objective::last_value`] is theirs.
    fn forward(&mut self, weights: &Tensor) -> Result<Vec<Tensor>> {
        let (mut all, mut means) = (Vec::new(), Vec::new());
        for group in 0..self.batches.len() {
            let residuals = self.residuals_of(group, weights)?;
            means.push(mean_squares(
                &residuals,
                self.point_weights(group)?.as_ref(),
            )?);
            all.push(residuals);
        }
        self.unread = Some(Tensor::cat(&means, 0)?);
        Ok(all)
    }

    /// Reads all rows of the Jacobian in order; `visit` also learns each chunk's group.
    fn read(
        &mut self,
        reading: Reading,
        weights: [&Tensor; 2],
        visit: &mut dyn FnMut(usize, &Derived, Tensor) -> Result<()>,
    ) -> Result<()> {
        self.prepare_whole()?;
        for group in 0..self.batches.len() {
            let (batch, scales) = (self.batch(group)?, self.spread(group, Spread::Root)?);
            for output in 0..scales.dim(0)? {
                let rows = Rows {
                    batch: &batch,
                    output,
                    scale: scales.narrow(0, output, 1)?,
                };
                let mut visit = |derived: &Derived, chunk| visit(group, derived, chunk);
                self.jacobian
                    .read(&mut self.runner, reading, weights, &rows, &mut visit)?;
            }
        }
        Ok(())
    }

    /// Whether `JJᵀ` costs less from factors than from whole rows.
    fn factors_pay(&self) -> bool {
        /// The factors' products are thin, so each multiplication takes about this much longer.
        const THIN: usize = 4;
        let (passes, size) = (&self.program().passes, self.program().size());
        (passes.iter()).all(|pass| pass.joins.is_empty() && THIN * pass.factor_products() < size)
    }
}

fn add(sum: Option<Tensor>, part: Tensor) -> Result<Option<Tensor>> {
    Ok(Some(sum.map_or(Ok(part.clone()), |sum| sum + part)?))
}

impl Objective for Loss {
    fn blocks(&self) -> &[Block] {
        &self.program().blocks
    }

    fn rows(&self) -> usize {
        self.runs().iter().sum()
    }

    fn value(&mut self, weights: &Tensor) -> Result<f64> {
        if self.split.is_some() {
            self.combined(Task::Value, &[weights], None)?;
            return self.last_value();
        }
        self.forward(weights)?;
        self.last_value()
    }

    fn gradient(&mut self, weights: &Tensor) -> Result<Tensor> {
        if self.split.is_some() {
            return self.combined_vector(Task::Gradient, &[weights], None);
        }
        let groups = (0..self.batches.len()).map(|group| {
            let factors = self.spread(group, Spread::Twice)?;
            Ok((self.batch(group)?, factors, self.point_weights(group)?))
        });
        let evaluation = Evaluation {
            weights: weights.clone(),
            groups: groups.collect::<Result<_>>()?,
        };
        let mut results = match self.runner.engine.kind {
            // It is what a run falls back on, so it stays as plain as can be.
            EngineKind::Plain => evaluation.run(&mut self.runner)?,
            EngineKind::Fused => {
                let mut work = |evaluation: Evaluation| evaluation.run(&mut self.runner);
                self.replay.run(weights.device(), evaluation, &mut work)?
            }
        };
        self.unread = results.pop();
        Ok(results.swap_remove(0))
    }

    fn last_value(&mut self) -> Result<f64> {
        if let Some(means) = self.unread.take() {
            self.term_losses.fill(0.0);
            let groups = self.runner.program.groups.iter();
            let terms = groups.flat_map(|group| &group.output_terms);
            for (&term, mean) in terms.zip(means.to_vec1::<f64>()?) {
                self.term_losses[term] += mean;
            }
        }
        let weighted = self.term_losses.iter().zip(&self.term_weights);
        Ok(weighted.map(|(loss, weight)| loss * weight).sum())
    }

    fn residuals(&mut self, weights: &Tensor) -> Result<Tensor> {
        if self.split.is_some() {
            return self.combined_vector(Task::Residuals, &[weights], None);
        }
        let mut parts = Vec::new();
        for (group, residuals) in self.forward(weights)?.into_iter().enumerate() {
            parts.push((residuals * self.spread(group, Spread::Root)?)?.flatten_all()?);
        }
        Ok(Tensor::cat(&parts, 0)?)
    }

    fn pullback(&mut self, weights: &Tensor, vector: &Tensor) -> Result<Tensor> {
        if self.split.is_some() {
            return self.combined_vector(Task::Pullback, &[weights], Some(vector));
        }
        let (mut sum, mut start) = (None, 0);
        for group in 0..self.batches.len() {
            let scales = self.spread(group, Spread::Root)?;
            let seed = (vector
                .narrow(0, start, scales.elem_count())?
                .reshape(scales.shape())?
                * &scales)?;
            start += scales.elem_count();
            sum = add(
                sum,
                self.runner
                    .backward(&self.batch(group)?, weights, Seed::Given(&seed))?
                    .gradient,
            )?;
        }
        Ok(sum.map_or_else(|| weights.zeros_like(), Ok)?)
    }

    fn pushforward(&mut self, weights: &Tensor, direction: &Tensor) -> Result<Tensor> {
        if self.split.is_some() {
            return self.combined_vector(Task::Pushforward, &[weights, direction], None);
        }
        let (extended, mut parts) = (Tensor::cat(&[weights, direction], 0)?, Vec::new());
        self.read(Reading::Along, [weights, &extended], &mut |_, _, chunk| {
            parts.push(chunk.flatten_all()?);
            Ok(())
        })?;
        Ok(Tensor::cat(&parts, 0)?)
    }

    fn gram(&mut self, weights: &Tensor) -> Result<Symmetric> {
        if self.split.is_some() {
            let columns = self.combined(Task::Gram, &[weights], None)?;
            return Symmetric::from_columns(columns, weights.device());
        }
        let mut gram = Symmetric::zeros(weights.elem_count(), weights.device())?;
        self.read(Reading::Row, [weights; 2], &mut |_, _, chunk| {
            gram.add_square(&chunk)
        })?;
        Ok(gram)
    }

    fn kernel(&mut self, weights: &Tensor) -> Result<Symmetric> {
        if self.factors_pay() {
            let mut chunks = Vec::new();
            self.read(Reading::Factors, [weights; 2], &mut |_, derived, chunk| {
                chunks.push((
                    chunk.dim(1)?,
                    jacobian::factors(derived, &chunk.to_dtype(DType::F64)?)?,
                ));
                Ok(())
            })?;
            return jacobian::kernel_of_factors(&chunks, weights.device());
        }
        let mut chunks = Vec::new();
        self.read(Reading::Row, [weights; 2], &mut |_, _, chunk| {
            chunks.push(chunk.to_dtype(DType::F64)?);
            Ok(())
        })?;
        jacobian::kernel_of_rows(&chunks, weights.device())
    }

    fn kernel_cost(&self) -> KernelCost {
        let size = self.program().size();
        let most = |of: fn(&Pass) -> usize| self.program().passes.iter().map(of).max().unwrap_or(0);
        match self.factors_pay() {
            true => KernelCost {
                products: most(Pass::factor_products),
                values: most(Pass::factor_values),
            },
            false => KernelCost {
                products: size,
                values: size,
            },
        }
    }

    fn factors(&mut self, weights: &Tensor, visit: &mut FactorVisitor) -> Result<()> {
        self.read(
            Reading::Factors,
            [weights; 2],
            &mut |group, derived, chunk| visit(group, &jacobian::factors(derived, &chunk)?),
        )
    }
}
