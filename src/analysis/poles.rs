//! Poles: of coefficients at a side of the box, and of residuals inside the region.

use super::samples::rounding;
use super::witness::{SAMPLES, Search};
use crate::geometry::{Coordinate, Points};
use crate::problem::Problem;
use crate::random::Random;
use crate::symbolic::{Evaluator, Expr, Graph, has_pole};

/// The fraction of an interval from its end at which coefficients are tested for a pole.
const NEAR_SIDE: f64 = 1e-4;
/// These four bound the cost of the search for a zero.
const MOST_AXES: usize = 4;
const MOST_RESIDUALS: usize = 16;
const STARTS: usize = 6;
const STEPS: usize = 120;
/// A smaller share of a residual may come from the error in the place of the zero.
const LEAST_RISE: f64 = 1e-4;
const DIRECTIONS: usize = 64;
/// From a zero, as shares of the region's box.
const DISTANCES: [f64; 3] = [1e-3, 1e-4, 1e-5];
/// The direction of approach. It is slanted, since a numerator may vanish along an axis or a diagonal.
const SLANT: [f64; MOST_AXES] = [0.8, 0.47, 0.29, 0.19];
/// Even a logarithm rises as much from one distance to the next as before. A bounded function does not.
const STEADY: f64 = 0.9;
/// A rise counts only if it is this many times the bound on rounding.
const ABOVE_ROUNDING: f64 = 100.0;
/// Newton's method ends at a step of this fraction of the box, or at this fraction of the bound on rounding.
const LAST_STEP: f64 = 1e-14;
const LAST_VALUE: f64 = 0.02;

/// The known coefficients of a residual that have a pole at a side of the box, as the `1/r²` of
/// polar coordinates has. Each comes with its median magnitude at the points.
pub fn singular_coefficients(
    graph: &mut Graph,
    coordinates: &[Coordinate],
    residual: Expr,
    points: &Points,
) -> Vec<(Expr, f64)> {
    let slopes = graph.slopes(residual, &graph.field_leaves(&[residual]));
    let varies = |&slope: &Expr| !graph.holds_field(slope) && graph.value(slope).is_none();
    let singular = |coefficient| {
        let evaluator = Evaluator::new(graph, &[coefficient]);
        let at_side = |axis: usize, side: f64, other: f64| {
            has_pole(NEAR_SIDE, |distance| {
                let mut moved = points.clone();
                moved.coordinates[axis].fill(side + distance * (other - side));
                median_size(&evaluator, &moved)
            })
        };
        let found = (coordinates.iter().enumerate())
            .any(|(axis, it)| at_side(axis, it.lo, it.hi) || at_side(axis, it.hi, it.lo));
        let median = median_size(&evaluator, points);
        (found && median.is_normal()).then_some((coefficient, median))
    };
    slopes
        .into_iter()
        .filter(varies)
        .filter_map(singular)
        .collect()
}

fn median_size(evaluator: &Evaluator, points: &Points) -> f64 {
    let mut sizes: Vec<f64> = points.evaluate(evaluator)[0]
        .iter()
        .map(|it| it.abs())
        .collect();
    sizes.sort_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).copied().unwrap_or(0.0)
}

/// Describes a zero of `factor` inside the region, at which `guard` holds and a residual has no
/// bound. A bounded one does no harm, since no point is drawn exactly there.
pub fn pole(problem: &mut Problem, search: &Search, factor: Expr, guard: Expr) -> Option<String> {
    let axes = search.axes(problem, factor);
    let residuals = &search.term.residuals[..search.term.residuals.len().min(MOST_RESIDUALS)];
    let graph = &problem.graph;
    if !(1..=MOST_AXES).contains(&axes.len())
        || graph.holds_field(factor)
        || graph.integral_depth(&search.term.residuals) > 0
    {
        return None;
    }
    let zeros = zeros(problem, search, factor, &axes);
    let mut inside = search.well_inside(problem, &zeros, &axes);
    inside.retain(|&row| is_surrounded(problem, search, &zeros.select(&[row]), &axes));
    let zero = zeros.select(&[*inside.first()?]);

    let mut roots = vec![guard];
    for &residual in residuals {
        roots.extend([residual, rounding(&mut problem.graph, residual)]);
    }
    // Use the last trial: its fields are the smallest, so they mask a pole the least.
    let mut trials =
        (search.trials(problem, &roots, &[], &[])).select(&[SAMPLES - 1; DISTANCES.len() + 1]);
    let shares = DISTANCES.iter().chain(&[0.0]);
    let offsets: Vec<_> = (shares.map(|it| SLANT.map(|by| by * it))).collect();
    trials.points = around(search, &zero, &axes, &offsets);
    let columns = trials.values(problem, &roots);
    let grows = |pair: &[Vec<f64>]| {
        let [far, near] = [0, 1].map(|k| (pair[0][k + 1] - pair[0][k]).abs());
        near > STEADY * far
            && near > ABOVE_ROUNDING * pair[1][2]
            && near > LEAST_RISE * pair[0][2].abs()
    };
    let is_used = columns[0].iter().all(|&used| used != 0.0);
    let is_guarded =
        (problem.graph).substitute(&[guard], |_, e| (e == factor).then_some(Expr::ZERO))[0];
    let is_used = is_used && trials.values(problem, &[is_guarded])[0][DISTANCES.len()] != 0.0;
    (is_used && columns[1..].chunks(2).any(grows))
        .then(|| trials.place(problem, factor, DISTANCES.len()))
}

/// The zeros that Newton's method reaches from a few samples, each axis scaled by its curvature.
fn zeros(problem: &mut Problem, search: &Search, factor: Expr, axes: &[usize]) -> Points {
    let graph = &mut problem.graph;
    let mut roots = vec![factor, rounding(graph, factor)];
    for &axis in axes {
        let slope = graph.diff(factor, axis);
        roots.extend([slope, graph.diff(slope, axis)]);
    }
    let evaluator = Evaluator::new(graph, &roots);
    let mut open: Vec<usize> = (0..STARTS.min(search.samples.count)).collect();
    let (mut points, mut found) = (search.samples.select(&open), Vec::new());
    for _ in 0..STEPS {
        let columns = evaluator.run(points.count, |leaf| points.column(leaf));
        open.retain(|&row| {
            let value = columns[0][row];
            let (mut direction, mut rise) = ([0.0; MOST_AXES], 0.0);
            for (k, &axis) in axes.iter().enumerate() {
                let [slope, bend] = [2, 3].map(|at| columns[at + 2 * k][row]);
                if slope != 0.0 && search.term.region.slides(&points, row, axis) {
                    let least = slope.abs() / search.hull[axis].length();
                    direction[k] = slope / bend.abs().max(least);
                    rise += slope * direction[k];
                }
            }
            let steps = direction.map(|it| it * value / rise);
            let is_tiny =
                |(&axis, step): (&usize, f64)| step.abs() < LAST_STEP * search.hull[axis].length();
            if !value.is_finite() {
                return false;
            }
            if value.abs() <= LAST_VALUE * columns[1][row] || axes.iter().zip(steps).all(is_tiny) {
                found.push(row);
                return false;
            }
            for (&axis, step) in axes.iter().zip(steps) {
                let to = (points.coordinates[axis][row] - step).max(search.hull[axis].lo);
                search.slide(&mut points, row, axis, to.min(search.hull[axis].hi));
            }
            steps.iter().all(|step| step.is_finite())
        });
        if open.is_empty() {
            break;
        }
    }
    points.select(&found)
}

/// Whether the region lies all around a point, as it does not at the inner corner of an L.
fn is_surrounded(problem: &Problem, search: &Search, point: &Points, axes: &[usize]) -> bool {
    let mut random = Random::new(0);
    let offsets: Vec<_> = (0..DIRECTIONS)
        .map(|_| [(); MOST_AXES].map(|()| DISTANCES[0] * random.normal()))
        .collect();
    let ring = around(search, point, axes, &offsets);
    search.well_inside(problem, &ring, axes).len() == DIRECTIONS
}

/// Copies of a point, moved by shares of the region's box.
fn around(search: &Search, point: &Points, axes: &[usize], offsets: &[[f64; MOST_AXES]]) -> Points {
    let mut points = point.select(&vec![0; offsets.len()]);
    for (row, offset) in offsets.iter().enumerate() {
        for (&axis, share) in axes.iter().zip(offset) {
            let to = point.coordinates[axis][0] + share * search.hull[axis].length();
            search.slide(&mut points, row, axis, to);
        }
    }
    points
}
