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
/// By an integral's dimension, the borders of patches along an axis at which it is cut: for one value, and for many.
const MOST_CUTS: [[usize; 2]; 4] = [[0, 0], [4096, 128], [24, 8], [4, 2]];
/// The share of the way to an end at infinity past which nothing is cut. Nodes that crowd there would multiply the model's
/// least error by a huge measure.
const FARTHEST_CUT: f64 = 0.75;
/// An integrand that jumps with the fields gets this many times the usual order.
const ROUGH_ORDER: usize = 4;
/// Points whose limits differ are cut each on its own, up to this many.
const MOST_APART: usize = 256;
pub const LATE: &str = "slow-output";

/// Expressions that read each of their joined leaves from a further column of the points.
pub struct Nonlocal {
    problem: Problem,
    expressions: Vec<Expr>,
    gatherings: Vec<Gathering>,
    evaluation: Evaluation,
    /// For each gathering, its last cuts and itself with those.
    cut: Vec<(Vec<Vec<f64>>, Gathering)>,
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
            cut: gatherings
                .iter()
                .map(|it| (Vec::new(), it.clone()))
                .collect(),
            problem,
            expressions,
            gatherings,
            evaluation,
        }
    }

    /// `doubts` gets how much each value changed with the last refinement of its integrals.
    pub fn evaluate(
        &mut self,
        windows: &[Window],
        points: &Points,
        deadline: Option<Instant>,
        doubts: Option<&mut Vec<f64>>,
    ) -> Result<Vec<Vec<f64>>> {
        self.evaluation.deadline = deadline;
        let (mut extended, mut coarser) = (points.clone(), points.clone());
        for index in 0..self.gatherings.len() {
            let sums = self.column(index, windows, points)?;
            extended
                .coordinates
                .push(sums.iter().map(|it| it.value).collect());
            coarser.coordinates.extend(
                doubts
                    .is_some()
                    .then(|| sums.iter().map(|it| it.value - it.change).collect()),
            );
        }
        let mut at = |points| {
            self.evaluation
                .evaluate(&self.problem, windows, &self.expressions, points)
        };
        let values = at(&extended)?;
        if let Some(doubts) = doubts {
            let others = at(&coarser)?.concat();
            *doubts = values
                .concat()
                .iter()
                .zip(others)
                .map(|(a, b)| (a - b).abs())
                .collect();
        }
        Ok(values)
    }

    /// Points that differ only in what a leaf does not depend on share its value.
    fn column(
        &mut self,
        index: usize,
        windows: &[Window],
        points: &Points,
    ) -> Result<Vec<Estimate>> {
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
                .map(|slot| {
                    slot.map_or_else(Estimate::default, |slot| {
                        Estimate::of(&[1.0], &values[slot..])
                    })
                })
                .collect());
        }
        let mut sums =
            |gathering: &Gathering, rows: &[usize], order: usize| -> Result<Vec<Estimate>> {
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
                    let runs = (gathered.weights.chunks(gathered.nodes))
                        .zip(values[0].chunks(gathered.nodes));
                    sums.extend(runs.map(|(weights, values)| Estimate::of(weights, values)));
                }
                Ok(sums)
            };
        // The pictures fix the order, since they have no time for more.
        let is_one = distinct.len() == 1;
        let mut planes = match (&gathering.rule, windows) {
            (Some((rule, order)), [only]) if order.is_none() || is_one => only
                .ansatz
                .patches
                .as_ref()
                .map(|it| it.planes(MOST_CUTS[rule.dimension()][usize::from(!is_one)])),
            _ => None,
        };
        for (axis, origin, end) in self.problem.far_ends() {
            planes.iter_mut().for_each(|planes| {
                planes[axis].retain(|at| (at - origin) / (end - origin) <= FARTHEST_CUT)
            });
        }
        let cuts = |row: &usize| {
            planes
                .as_ref()
                .map_or(Vec::new(), |planes| gathering.cuts(points, *row, planes))
        };
        let is_shared = distinct.first().map(cuts) == distinct.last().map(cuts);
        let is_apart = !is_shared && distinct.len() <= MOST_APART;
        let mut values = Vec::new();
        for rows in distinct.chunks(if is_apart { 1 } else { distinct.len().max(1) }) {
            let (wanted, known) = (
                if is_shared || is_apart {
                    cuts(&rows[0])
                } else {
                    Vec::new()
                },
                &mut self.cut[index],
            );
            if known.0 != wanted {
                *known = (wanted.clone(), gathering.cut_at(wanted));
            }
            let own = &known.1;
            values.extend(match &own.rule {
                // Two even orders agree on any jump between their middle nodes, so doubling would end too soon.
                Some((rule, None)) if own.is_rough && is_one => {
                    let finest = (ROUGH_ORDER * rule.usual_order(true)).min(rule.finest());
                    let mut sum = sums(own, rows, finest)?;
                    for order in [finest * 3 / 4, finest * 4 / 7] {
                        let change = sum[0].value - sums(own, rows, order | 1)?[0].value;
                        sum[0].change = sum[0].change.hypot(change);
                    }
                    sum
                }
                Some((rule, None)) => {
                    let trial = Vec::from_iter(
                        rows.iter()
                            .rev()
                            .step_by(rows.len().div_ceil(TRIAL_POINTS))
                            .copied(),
                    );
                    let (order, tried) = rule.refine(|order| sums(own, &trial, order))?;
                    if rows.len() == 1 {
                        tried
                    } else {
                        sums(own, rows, order)?
                    }
                }
                _ => sums(own, rows, own.order())?,
            });
        }
        Ok(slots
            .into_iter()
            .map(|slot| slot.map_or_else(Estimate::default, |slot| values[slot]))
            .collect())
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
        let mut doubts = vec![0.0; names.len()];
        let values =
            self.with_doubts(problem, windows, &expressions, &anywhere, Some(&mut doubts))?;
        self.doubts = doubts;
        Ok(names.into_iter().zip(values.concat()).collect())
    }
}
