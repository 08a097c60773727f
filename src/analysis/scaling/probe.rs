//! One residual on a few of its points, for estimates of size.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::local;
use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::problem::{Problem, TermKind};
use crate::symbolic::{Derivative, Evaluator, Expr, Graph, Node};

/// Enough for a root mean square that is right to a few percent.
const POINTS: usize = 512;

pub struct SampledResidual {
    pub term: usize,
    pub kind: TermKind,
    pub residual: Expr,
    pub points: Arc<Points>,
    /// The derivatives that the residual reads.
    pub phi: Vec<(usize, Derivative)>,
    /// The place of each leaf in `phi`, which repeats what is read at several points.
    leaves: FxHashMap<Node, usize>,
    /// The residual, then its slope in each of `phi`.
    evaluator: Evaluator,
}

impl SampledResidual {
    /// The points never depend on `--seed`, so neither do the scales.
    pub fn all(problem: &Problem, graph: &mut Graph) -> Result<Vec<Self>> {
        let mut probes = Vec::new();
        for (index, term) in problem.terms.iter().enumerate() {
            let points = term.fixed_sample(POINTS);
            let mut points = points.map_err(|error| error.at(term.span))?;
            let residuals = problem.trial.at_guesses(graph, &term.residuals);
            let residuals = local::without_integrals(graph, &residuals, &mut points);
            let points = Arc::new(points);
            for residual in graph.fold_constants(&residuals) {
                let leaves = graph.reachable(&[residual]).into_iter();
                let read = |e| graph.field_read(e).map(|(it, by)| (e, (it, by.clone())));
                let (leaves, phi): (Vec<Expr>, Vec<_>) = leaves.filter_map(read).unzip();
                let nodes = leaves.iter().map(|&leaf| graph.node(leaf).clone());
                let places = nodes.zip(0..).collect();
                let roots = [vec![residual], graph.slopes(residual, &leaves)].concat();
                let evaluator = Evaluator::new(graph, &roots);
                probes.push(Self {
                    term: index,
                    kind: term.kind,
                    residual: local::read_here(graph, residual, &leaves),
                    leaves: places,
                    points: points.clone(),
                    phi,
                    evaluator,
                });
            }
        }
        Ok(probes)
    }

    /// The position in `phi` of a field's derivative along these axes.
    pub fn position(&self, field: usize, axes: &[usize]) -> Option<usize> {
        (self.phi.iter()).position(|read| read.0 == field && read.1.axes() == axes)
    }

    /// [`SampledResidual::at`] with every field constant at its offset.
    pub fn at_rest(&self, offsets: &[f64]) -> (Vec<f64>, Vec<Vec<f64>>) {
        self.at(|field, derivative| resting(offsets, field, derivative))
    }

    /// The residual and its slopes at each point, where `value` gives each derivative.
    pub fn at(
        &self,
        mut value: impl FnMut(usize, &Derivative) -> f64,
    ) -> (Vec<f64>, Vec<Vec<f64>>) {
        let count = self.points.count;
        let column = |(field, derivative): &(usize, Derivative)| {
            (0..count).map(|_| value(*field, derivative)).collect()
        };
        let columns: Vec<Vec<f64>> = self.phi.iter().map(column).collect();
        let mut results = self.evaluator.run(count, |leaf| {
            let place = self.leaves.get(leaf).copied();
            place.map_or_else(|| self.points.column(leaf), |place| &columns[place])
        });
        (results.remove(0), results)
    }
}

/// A derivative of a field that is constant at its offset.
pub fn resting(offsets: &[f64], field: usize, by: &Derivative) -> f64 {
    if by.order() == 0 { offsets[field] } else { 0.0 }
}

pub fn of_kind(all: &[SampledResidual], kind: TermKind) -> impl Iterator<Item = &SampledResidual> {
    all.iter().filter(move |it| it.kind == kind)
}

/// The mean of the values that are finite, or 0.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let finite = values.into_iter().filter(|value| value.is_finite());
    let (count, sum) = finite.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    if count > 0.0 { sum / count } else { 0.0 }
}

pub fn rms(values: &[f64]) -> f64 {
    mean(values.iter().map(|value| value * value)).sqrt()
}
