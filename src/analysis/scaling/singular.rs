//! Finds the points where the data are not smooth, and so neither is the solution.

use std::collections::BTreeMap;

use super::probe::{SampledResidual, mean, of_kind, rms};
use crate::analysis::SingularPoint;
use crate::analysis::samples::known_values;
use crate::geometry::{Kind, Points};
use crate::problem::{Problem, TermKind, Tolerance};
use crate::symbolic::{Evaluator, Graph};

/// Odd, so that no node lies on the middle of the interval, where data often jump.
const CELLS: usize = 2047;
/// More would crowd the network's inputs; rough data of that kind are left to the network.
const MOST: usize = 4;
/// A smaller jump, as a fraction of a function's largest value, is left to the network.
const LEAST_BREAK: f64 = 1e-3;
/// A jump changes a function this many times more in its cell than in the two beside it.
const ABRUPT: f64 = 4.0;

/// Kinks and jumps in the initial data of a field that diffuses along a line, each with whether it
/// is a jump. Boundary values that differ from the initial ones make a jump too.
pub fn singular_points(
    problem: &Problem,
    graph: &mut Graph,
    probes: &[SampledResidual],
    offsets: &[f64],
) -> Vec<(SingularPoint, bool)> {
    let along = |kind| {
        (0..problem.coordinates.len())
            .filter(|&axis| problem.coordinates[axis].kind == kind)
            .collect::<Vec<_>>()
    };
    let (&[time], &[axis]) = (&along(Kind::Time)[..], &along(Kind::Space)[..]) else {
        return Vec::new();
    };
    let mut walls: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for wall in of_kind(probes, TermKind::Boundary) {
        if let Some((field, held)) = graph.stated_value(wall.residual) {
            walls.entry(field).or_default().push((wall, held));
        }
    }
    let mut found: Vec<(SingularPoint, bool)> = Vec::new();
    for probe in of_kind(probes, TermKind::Initial) {
        let Some((field, value)) = graph.stated_value(probe.residual) else {
            continue;
        };
        let Some(diffusivity) = probes
            .iter()
            .find_map(|probe| diffusivity(probe, field, [time, axis], offsets))
        else {
            continue;
        };
        let slope = graph.diff(value, axis);
        let functions = Evaluator::new(graph, &[value, slope]);
        let mut places = breaks(problem, &functions, &probe.points, axis);
        let size = rms(&known_values(graph, &[value], &probe.points).concat());
        for &(wall, held) in walls.get(&field).into_iter().flatten() {
            let both = Evaluator::new(graph, &[value, held]);
            let mut start = Points::clone(&wall.points);
            let size = size.max(rms(&start.evaluate(&both)[1]));
            start.coordinates[time].fill(problem.coordinates[time].lo);
            let values = start.evaluate(&both);
            let clashing = (0..start.count).filter(|&point| {
                Tolerance::START.clashes((values[0][point] - values[1][point]).abs(), size)
            });
            places.extend(clashing.map(|point| (start.coordinates[axis][point], true)));
        }
        for (at, jumps) in places {
            let point = SingularPoint {
                at: vec![(axis, at)],
                // The heat kernel depends on `x²/(4·D·t)`.
                spread: Some((time, 4.0 * diffusivity)),
            };
            if found.iter().all(|other| other.0.at != point.at) {
                found.push((point, jumps));
            }
        }
        if found.len() > MOST {
            return Vec::new();
        }
    }
    found
}

/// `D` of `u_t = D·u_xx + …`.
fn diffusivity(
    probe: &SampledResidual,
    field: usize,
    [time, axis]: [usize; 2],
    offsets: &[f64],
) -> Option<f64> {
    let place = |axes: &[usize]| probe.position(field, axes);
    let (rate, curvature) = (place(&[time])?, place(&[axis, axis])?);
    let (_, slopes) = probe.at_rest(offsets);
    let ratio = -mean(slopes[curvature].iter().copied()) / mean(slopes[rate].iter().copied());
    (place(&[time, time]).is_none() && ratio.is_normal() && ratio > 0.0).then_some(ratio)
}

/// Where any of the evaluator's functions jumps along the axis, and whether the first does.
/// A periodic axis's ends are one place.
fn breaks(
    problem: &Problem,
    functions: &Evaluator,
    region: &Points,
    axis: usize,
) -> Vec<(f64, bool)> {
    let coordinate = &problem.coordinates[axis];
    let at = |places: Vec<f64>| {
        let mut points = region.select(&vec![0; places.len()]);
        points.coordinates[axis] = places;
        points.evaluate(functions)
    };
    let place =
        |cell: usize| coordinate.lo + (coordinate.hi - coordinate.lo) * cell as f64 / CELLS as f64;
    let mut found: Vec<(f64, bool)> = Vec::new();
    for (index, values) in at((0..=CELLS).map(place).collect()).into_iter().enumerate() {
        let least = LEAST_BREAK * values.iter().map(|it| it.abs()).fold(0.0, f64::max);
        if coordinate.periodic && (values[CELLS] - values[0]).abs() > least {
            found.push((coordinate.lo, index == 0));
        }
        let change = |cell: usize| (values[cell + 1] - values[cell]).abs();
        for cell in (1..CELLS - 1).filter(|&cell| {
            change(cell) > least && change(cell) > ABRUPT * (change(cell - 1) + change(cell + 1))
        }) {
            let (mut lo, mut hi) = (place(cell), place(cell + 1));
            for _ in 1..f64::MANTISSA_DIGITS {
                let middle = (lo + hi) / 2.0;
                let three = &at(vec![lo, middle, hi])[index];
                let is_left = (three[1] - three[0]).abs() > (three[2] - three[1]).abs();
                *if is_left { &mut hi } else { &mut lo } = middle;
            }
            found.push((lo, index == 0));
        }
    }
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    found.dedup_by(|later, kept| {
        let same = later.0 - kept.0 < coordinate.tolerance();
        kept.1 |= same && later.1;
        same
    });
    found
}
