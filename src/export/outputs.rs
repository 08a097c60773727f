//! An `output` as an expression of the point at hand.
//!
//! No fixed graph can repeat an integral's refinement or a search. So each of those, and each value
//! elsewhere, becomes a number, or a polynomial in the coordinates that it leaves free.

use faer::Mat;
use faer::linalg::solvers::SolveLstsq;

use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::{Points, Region};
use crate::linalg::lanes::rms;
use crate::model::Model;
use crate::symbolic::{Evaluator, Expr, Interval, WaveSpan};

/// The degrees that are tried, by the number of free coordinates.
const DEGREES: [&[usize]; 3] = [&[8, 16, 32, 64, 128], &[6, 12, 24], &[4, 8, 12]];
/// The misfit at which no higher degree is tried, relative to the values' size.
const EXACT: f64 = 1e-11;
/// The largest that is accepted, unless the model's own error is larger.
const ACCEPTED: f64 = 1e-6;

pub fn local(model: &mut Model, e: Expr) -> Result<Expr> {
    let e = model.settle_numbers(&[e]);
    let mut polynomials = Vec::new();
    for leaf in model.problem.graph.joined_leaves(&e) {
        polynomials.push((leaf, polynomial(model, leaf)?));
    }
    Ok(model.problem.graph.substitute(&e, |_, e| {
        polynomials.iter().find(|it| it.0 == e).map(|it| it.1)
    })[0])
}

/// Least squares on twice as many points as terms, which crowd towards the ends as Chebyshev's do.
fn polynomial(model: &mut Model, leaf: Expr) -> Result<Expr> {
    let (axes, coordinates) = (
        model.problem.axes_of(leaf),
        model.problem.coordinates.clone(),
    );
    let spans = Vec::from_iter(axes.iter().map(|&axis| WaveSpan {
        argument: model.problem.graph.coordinate(axis),
        range: Interval::new(coordinates[axis].lo, coordinates[axis].hi),
        margin: None,
    }));
    let mut best = (
        model
            .assessment
            .estimated_errors
            .iter()
            .map(|it| it.1)
            .fold(ACCEPTED, f64::max)
            .min(ACCEPTED.sqrt()),
        None,
    );
    for &degree in DEGREES
        .get(axes.len().wrapping_sub(1))
        .copied()
        .unwrap_or_default()
    {
        let terms = Vec::from_iter(
            model
                .problem
                .graph
                .polynomials(&spans, degree)
                .into_iter()
                .map(|it| it.value),
        );
        let mut points: Points =
            Region::interior(&coordinates).fixed_sample(2 * terms.len() * axes.len())?;
        for (&axis, span) in axes
            .iter()
            .zip(&spans)
            .filter(|it| !coordinates[*it.0].is_listed())
        {
            let share = |at: f64| {
                if coordinates[axis].log {
                    (at / span.range.lo).ln() / (span.range.hi / span.range.lo).ln()
                } else {
                    (at - span.range.lo) / span.range.length()
                }
            };
            points.coordinates[axis].iter_mut().for_each(|at| {
                *at = span
                    .range
                    .at((1.0 - (std::f64::consts::PI * share(*at)).cos()) / 2.0)
            });
        }
        let (values, columns) = (
            model.evaluate(&[leaf], &points)?.concat(),
            points.evaluate(&Evaluator::new(&model.problem.graph, &terms)),
        );
        let (matrix, target) = (
            Mat::from_fn(points.count, terms.len(), |row, k| columns[k][row]),
            Mat::from_fn(points.count, 1, |row, _| values[row]),
        );
        let coefficients = matrix.qr().solve_lstsq(&target);
        let misfit =
            (&matrix * &coefficients - target).norm_max() / rms(&values).max(f64::MIN_POSITIVE);
        if misfit < best.0 {
            let graph = &mut model.problem.graph;
            let parts = Vec::from_iter(
                terms
                    .iter()
                    .enumerate()
                    .map(|(k, &term)| graph.scale(coefficients[(k, 0)], term)),
            );
            best = (misfit, Some(graph.sum(parts)));
        }
        if misfit < EXACT {
            break;
        }
    }
    best.1.ok_or_else(|| {
        Diagnostic::error(
            "export",
            "no polynomial follows its integral, search or value elsewhere closely enough",
        )
    })
}
