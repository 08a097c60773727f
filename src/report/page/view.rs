//! How much of a coordinate that reaches infinity is worth showing.

use super::Model;
use super::lattice::Lattice;
use crate::diagnostic::Result;
use crate::geometry::Points;
use crate::problem::Problem;
use crate::symbolic::{Expr, Interval};

const PROBES: usize = 4096;
/// A value has settled where its distance from the last one is under this share of the largest.
const SETTLED: f64 = 1e-2;
/// The view reaches this many times as far.
const ROOM: f64 = 1.5;

/// Shortens a box to where some expressions of the `varying` coordinates still change.
pub fn crop(
    problem: &Problem,
    hull: &mut [Interval],
    varying: &[usize],
    roots: &[Expr],
    model: &mut Model,
) -> Result<()> {
    let mut values = |points: &Points| {
        let fixed = problem.fixed_points(points, &mut |expressions, points| {
            model(problem, expressions, points)
        })?;
        model(problem, roots, &fixed)
    };
    for (axis, origin, end) in problem.far_ends().filter(|far| varying.contains(&far.0)) {
        let points = Lattice::new(&problem.coordinates, varying, hull, PROBES).points();
        let mut last = points.coordinates.clone();
        last[axis].fill(end);
        let mut reach: f64 = 0.0;
        for (own, last) in values(&points)?.iter().zip(values(&Points::new(last))?) {
            let distances = Vec::from_iter(own.iter().zip(last).map(|(a, b)| (a - b).abs()));
            let most = distances
                .iter()
                .copied()
                .filter(|it| it.is_finite())
                .fold(0.0, f64::max);
            let changing = points.coordinates[axis]
                .iter()
                .zip(distances)
                .filter(|it| it.1 > SETTLED * most);
            reach = changing
                .map(|it| (it.0 - origin) / (end - origin))
                .fold(reach, f64::max);
        }
        let side = if end > origin {
            &mut hull[axis].hi
        } else {
            &mut hull[axis].lo
        };
        if reach > 0.0 {
            *side = origin + (end - origin) * (ROOM * reach).min(1.0);
        }
    }
    Ok(())
}
