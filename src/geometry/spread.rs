//! Points of a region within a box, its rim included, for a search that closes in on one place.

use super::Region;
use super::implicit::{AXES, Point};
use crate::random::Random;
use crate::settings::Sampler;
use crate::symbolic::{Binary, Graph, Interval};

/// Below this share of the extent, a box is within the tolerance of a surface.
const SMALLEST_ON_SURFACE: f64 = 1e-7;

/// The last point on the way from `inside` to `outside` that a set holds, by bisection.
pub fn crossing(inside: &[f64], outside: &[f64], holds: impl Fn(&[f64]) -> bool) -> Vec<f64> {
    let at =
        |share: f64| Vec::from_iter(inside.iter().zip(outside).map(|(a, b)| a + share * (b - a)));
    let mut share = 0.0;
    for halving in 1..45 {
        let next = share + 0.5f64.powi(halving);
        if holds(&at(next)) {
            share = next;
        }
    }
    at(share)
}

impl Region {
    /// About `count` points along each side of a box in space: their columns in space, and then their normals.
    pub fn spread_in(&self, window: &[Interval], count: usize) -> Vec<Vec<f64>> {
        if self.is_surface() {
            return self
                .spread_on_surface(window, count)
                .unwrap_or(vec![Vec::new(); 2 * window.len()]);
        }
        let holds = |place: &[f64]| {
            let mut point: Point = [0.0; AXES];
            point[self.space.clone()].copy_from_slice(place);
            self.holds(&point)
        };
        let step = |node: usize, axis: usize| node / count.pow(axis as u32) % count;
        let place = |node: usize| {
            Vec::from_iter(
                window
                    .iter()
                    .enumerate()
                    .map(|(axis, side)| side.at(step(node, axis) as f64 / (count - 1) as f64)),
            )
        };
        let inside =
            Vec::from_iter((0..count.pow(window.len() as u32)).map(|node| holds(&place(node))));
        let mut found = Vec::new();
        for node in (0..inside.len()).filter(|&node| inside[node]) {
            found.push(place(node));
            for axis in 0..window.len() {
                let (own, stride) = (step(node, axis), count.pow(axis as u32));
                let beside = [
                    (own > 0).then(|| node - stride),
                    (own + 1 < count).then(|| node + stride),
                ];
                found.extend(
                    beside
                        .into_iter()
                        .flatten()
                        .filter(|&other| !inside[other])
                        .map(|other| crossing(&place(node), &place(other), holds)),
                );
            }
        }
        (0..window.len())
            .map(|axis| found.iter().map(|place| place[axis]).collect())
            .collect()
    }

    fn spread_on_surface(&self, window: &[Interval], count: usize) -> Option<Vec<Vec<f64>>> {
        let (mut graph, mut tests) = (Graph::new(), Vec::new());
        for (axis, side) in self.space.clone().zip(window) {
            let least = SMALLEST_ON_SURFACE * self.extent[axis].length();
            let (x, side) = (graph.coordinate(axis), side.grown(least));
            let (lo, hi) = (graph.number(side.lo), graph.number(side.hi));
            tests.extend([
                graph.binary(Binary::LessEqual, lo, x),
                graph.binary(Binary::LessEqual, x, hi),
            ]);
        }
        let test = tests
            .into_iter()
            .reduce(|a, b| graph.binary(Binary::And, a, b))?;
        let count = 4 * count.pow(window.len() as u32 - 1).max(4);
        let points = self
            .clone()
            .filtered(&graph, test)
            .ok()?
            .sample(count, Sampler::Lhs, &mut Random::new(0))
            .ok()?;
        Some(
            [
                &points.coordinates[self.space.clone()],
                &points.normals[self.space.clone()],
            ]
            .concat(),
        )
    }
}
