//! The training loss: `Σ weight · mean(residual²)` over the terms.

use candle_core::{DType, Tensor};

use super::runner::{Batch, Runner};
use super::{Objective, Seed};
use crate::compile::{Group, Program};
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::Points;
use crate::network::Block;
use crate::settings::{EngineKind, Precision};

pub struct Loss {
    runner: Runner,
    /// One for each group.
    batches: Vec<Option<Batch>>,
    term_weights: Vec<f64>,
    term_losses: Vec<f64>,
}

impl Loss {
    /// Every term starts with weight 1, and no group has points.
    pub fn new(program: Program, kind: EngineKind, precision: Precision) -> Result<Self> {
        let terms = program.groups.iter().map(|group| group.terms.len()).sum();
        Ok(Self {
            batches: vec![None; program.groups.len()],
            runner: Runner::new(program, kind, precision)?,
            term_weights: vec![1.0; terms],
            term_losses: vec![f64::NAN; terms],
        })
    }

    pub fn program(&self) -> &Program {
        &self.runner.program
    }

    pub fn set_points(&mut self, group: usize, points: &Points) -> Result<()> {
        self.batches[group] = None;
        self.batches[group] = Some(self.runner.batch(self.program().groups[group].pass, points, Vec::new())?);
        Ok(())
    }

    pub fn set_weights(&mut self, weights: &[f64]) {
        self.term_weights.copy_from_slice(weights);
    }

    /// Each term's loss without its weight, as of the last evaluation.
    pub fn term_losses(&self) -> &[f64] {
        &self.term_losses
    }

    pub fn value(&mut self, weights: &Tensor) -> Result<f64> {
        for group in 0..self.batches.len() {
            let residuals = self.residuals_of(group, weights)?;
            self.record(group, &residuals)?;
        }
        Ok(self.total())
    }

    /// A group's residuals without weights, `outputs × points`.
    pub fn residuals_of(&mut self, group: usize, weights: &Tensor) -> Result<Tensor> {
        self.runner.forward(&self.batch(group)?, weights)
    }

    fn batch(&self, group: usize) -> Result<Batch> {
        let batch = self.batches[group].clone().filter(|batch| batch.count > 0);
        batch.ok_or_else(|| Diagnostic::error("internal", "a term has no points"))
    }

    fn record(&mut self, group: usize, residuals: &Tensor) -> Result<()> {
        let Group { terms, output_terms, .. } = &self.runner.program.groups[group];
        let means = residuals.to_dtype(DType::F64)?.sqr()?.mean(1)?.to_vec1::<f64>()?;
        for &term in terms {
            self.term_losses[term] = 0.0;
        }
        for (&term, mean) in output_terms.iter().zip(means) {
            self.term_losses[term] += mean;
        }
        Ok(())
    }

    fn total(&self) -> f64 {
        self.term_losses.iter().zip(&self.term_weights).map(|(loss, weight)| loss * weight).sum()
    }
}

impl Objective for Loss {
    fn blocks(&self) -> &[Block] {
        &self.program().blocks
    }

    fn gradient(&mut self, weights: &Tensor) -> Result<(f64, Tensor)> {
        let mut sum: Option<Tensor> = None;
        for group in 0..self.batches.len() {
            let batch = self.batch(group)?;
            let terms = &self.program().groups[group].output_terms;
            let factors = terms.iter().map(|&term| 2.0 * self.term_weights[term] / batch.count as f64);
            let factors = factors.flat_map(|factor| std::iter::repeat_n(factor, batch.count)).collect();
            let factors = self.runner.tensor(factors, (terms.len(), batch.count))?;
            let reverse = self.runner.backward(&batch, weights, Seed::TimesOutput(&factors))?;
            self.record(group, &reverse.output)?;
            sum = Some(match sum {
                Some(sum) => (sum + reverse.gradient)?,
                None => reverse.gradient,
            });
        }
        Ok((self.total(), sum.map_or_else(|| weights.zeros_like(), Ok)?))
    }
}
