//! A singular point of the solution, and the distance from it.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::geometry::Coordinate;
use crate::symbolic::{Expr, Graph, Unary};

/// As a fraction of the reach. It keeps directions finite at the point itself.
const LEAST_RADIUS: f64 = 1e-9;

/// A point where the solution is singular. Near it the solution is a smooth function of the
/// distance and the direction, which no smooth function of the coordinates can imitate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SingularPoint {
    /// Space axes, and its place on each.
    pub at: Vec<(usize, f64)>,
    /// For a point at the start time: the time axis, and how fast the squared distance grows along it.
    pub spread: Option<(usize, f64)>,
}

impl SingularPoint {
    pub fn reach(&self, coordinates: &[Coordinate]) -> f64 {
        let reach = |&(axis, _): &(usize, f64)| {
            (coordinates[axis].hi - coordinates[axis].lo)
                / if coordinates[axis].periodic { PI } else { 1.0 }
        };
        self.at.iter().map(reach).fold(0.0, f64::max)
    }

    /// The distance from the point, which is never exactly 0.
    pub fn radius(&self, graph: &mut Graph, coordinates: &[Coordinate]) -> Expr {
        let mut squares = vec![graph.number((LEAST_RADIUS * self.reach(coordinates)).powi(2))];
        for &(axis, at) in &self.at {
            let offset = offset(graph, coordinates, axis, at, 0.5);
            squares.push(graph.powi(offset, 2));
        }
        if let Some((time, rate)) = self.spread {
            let elapsed = graph.shifted(time, coordinates[time].lo);
            let elapsed = graph.unary(Unary::Abs, elapsed);
            squares.push(graph.scale(rate, elapsed));
        }
        let square = graph.sum(squares);
        graph.unary(Unary::Sqrt, square)
    }
}

/// `x − at` near `at`; on a periodic axis, as a sine with this many turns to a period.
pub fn offset(
    graph: &mut Graph,
    coordinates: &[Coordinate],
    axis: usize,
    at: f64,
    turns: f64,
) -> Expr {
    let (
        Coordinate {
            lo, hi, periodic, ..
        },
        shifted,
    ) = (&coordinates[axis], graph.shifted(axis, at));
    if !periodic {
        return shifted;
    }
    let rate = 2.0 * PI * turns / (hi - lo);
    let angle = graph.scale(rate, shifted);
    let sine = graph.unary(Unary::Sin, angle);
    graph.scale(rate.recip(), sine)
}
