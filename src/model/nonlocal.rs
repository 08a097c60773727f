//! A model's values of expressions that hold integrals or values elsewhere.

use std::collections::HashMap;
use std::time::Instant;

use super::{Evaluation, Window};
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::Points;
use crate::problem::{Gathering, Problem};
use crate::symbolic::{Estimate, Expr, NODES_AT_ONCE};

/// The points on which an integral is refined; the others take the order that these needed.
const TRIAL_POINTS: usize = 16;
pub const LATE: &str = "slow-output";

/// Expressions that read each of their joined leaves from a further column of the points.
pub struct Nonlocal {
    problem: Problem,
    expressions: Vec<Expr>,
    gatherings: Vec<Gathering>,
    evaluation: Evaluation,
}

impl Nonlocal {
    /// `width` is the number of columns that the points have.
    pub fn new(problem: &Problem, roots: &[Expr], width: usize, evaluation: Evaluation) -> Self {
        let mut graph = problem.graph.clone();
        let gatherings = Gathering::all(problem, &mut graph, roots);
        let expressions = graph.substitute(roots, |graph, e| {
            let index = gatherings.iter().position(|own| own.leaf == e)?;
            Some(graph.column_at(width + index))
        });
        let mut problem = problem.clone();
        problem.graph = graph;
        Self {
            problem,
            expressions,
            gatherings,
            evaluation,
        }
    }

    pub fn evaluate(
        &mut self,
        windows: &[Window],
        points: &Points,
        deadline: Option<Instant>,
    ) -> Result<Vec<Vec<f64>>> {
        self.evaluation.deadline = deadline;
        let mut extended = points.clone();
        for index in 0..self.gatherings.len() {
            extended
                .coordinates
                .push(self.column(index, windows, points)?);
        }
        (self.evaluation).evaluate(&self.problem, windows, &self.expressions, &extended)
    }

    /// Points that differ only in what a leaf does not depend on share its value.
    fn column(&mut self, index: usize, windows: &[Window], points: &Points) -> Result<Vec<f64>> {
        let gathering = &self.gatherings[index];
        let context = gathering.context(points);
        let (mut distinct, mut seen) = (Vec::new(), HashMap::new());
        let slot = |(row, used): (usize, bool)| {
            let bits = |column: &&[f64]| column.get(row).map(|value| value.to_bits());
            used.then(|| {
                let key: Vec<_> = context.iter().map(bits).collect();
                *seen.entry(key).or_insert_with(|| {
                    distinct.push(row);
                    distinct.len() - 1
                })
            })
        };
        let slots: Vec<_> = gathering
            .used(points)
            .into_iter()
            .enumerate()
            .map(slot)
            .collect();

        let (problem, evaluation) = (&self.problem, &mut self.evaluation);
        let deadline = evaluation.deadline;
        let check_time = || match deadline.is_some_and(|it| Instant::now() > it) {
            true => Err(Diagnostic::error(LATE, "an integral takes too long")),
            false => Ok(()),
        };
        let model = &mut |expressions: &[Expr], points: &Points| {
            evaluation.evaluate(problem, windows, expressions, points)
        };
        if let Some((rule, _)) = gathering.rule.as_ref().filter(|it| it.0.is_search()) {
            let values = rule.highest(distinct.len(), &mut |rows, variables| {
                check_time()?;
                let gathered = gathering.gather_at(
                    &points.select(&Vec::from_iter(rows.iter().map(|&row| distinct[row]))),
                    variables,
                    model,
                )?;
                let values = model(&[gathering.body], &gathered.points)?.concat();
                Ok::<_, Diagnostic>(
                    values
                        .iter()
                        .zip(&gathered.weights)
                        .map(|(value, weight)| value * weight)
                        .collect(),
                )
            })?;
            return Ok(slots
                .into_iter()
                .map(|slot| slot.map_or(0.0, |slot| values[slot]))
                .collect());
        }
        let mut sums = |rows: &[usize], order: usize| -> Result<Vec<Estimate>> {
            let mut sums = Vec::new();
            for rows in rows.chunks((NODES_AT_ONCE / gathering.nodes(order)).max(1)) {
                if order > 1 {
                    check_time()?;
                }
                let gathered = gathering.gather_with(
                    &points.select(rows),
                    &vec![true; rows.len()],
                    order,
                    model,
                )?;
                let values = model(&[gathering.body], &gathered.points)?;
                let runs =
                    (gathered.weights.chunks(gathered.nodes)).zip(values[0].chunks(gathered.nodes));
                sums.extend(runs.map(|(weights, values)| Estimate::of(weights, values)));
            }
            Ok(sums)
        };
        let values = match &gathering.rule {
            Some((rule, None)) => {
                let stride = distinct.len().div_ceil(TRIAL_POINTS).max(1);
                let trial: Vec<usize> = distinct.iter().rev().step_by(stride).copied().collect();
                let (order, tried) = rule.refine(|order| sums(&trial, order))?;
                if distinct.len() == 1 {
                    tried
                } else {
                    sums(&distinct, order)?
                }
            }
            _ => sums(&distinct, gathering.order())?,
        };
        let value = |slot: Option<usize>| slot.map_or(0.0, |slot| values[slot].value);
        Ok(slots.into_iter().map(value).collect())
    }
}

impl Evaluation {
    /// The value of each `output` that has no free coordinate.
    pub fn numbers(&mut self, problem: &Problem, windows: &[Window]) -> Result<Vec<(String, f64)>> {
        let anywhere = Points::new(
            problem
                .coordinates
                .iter()
                .map(|axis| vec![axis.hi])
                .collect(),
        );
        let numbers = problem.outputs.iter().filter(|output| output.is_number);
        let (names, expressions): (Vec<_>, Vec<_>) = numbers
            .map(|output| (output.name.clone(), output.expr))
            .unzip();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let values = self.evaluate(problem, windows, &expressions, &anywhere)?;
        Ok(names.into_iter().zip(values.concat()).collect())
    }
}
