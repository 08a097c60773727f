//! Finds the points where the data are not smooth, and so neither is the solution.

use std::collections::BTreeMap;

use super::probe::{Probe, mean, rms, stated_value};
use crate::analysis::SingularPoint;
use crate::geometry::{Kind, Points};
use crate::problem::{Problem, TermKind};
use crate::symbolic::{Evaluator, Graph};

const CELLS: usize = 2047;
/// More would crowd the network's inputs; rough data of that kind are left to the network.
const MOST: usize = 4;

/// Kinks and jumps in the initial data of a field that diffuses along a line, each with whether it
/// is a jump. Boundary values that differ from the initial ones make a jump too.
pub fn apexes(
    problem: &Problem,
    graph: &mut Graph,
    probes: &[Probe],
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
    for wall in probes.iter().filter(|wall| wall.kind == TermKind::Boundary) {
        if let Some((field, held)) = stated_value(graph, wall.residual) {
            walls.entry(field).or_default().push((wall, held));
        }
    }
    let mut apexes = Vec::new();
    for probe in probes
        .iter()
        .filter(|probe| probe.kind == TermKind::Initial)
    {
        let Some((field, value)) = stated_value(graph, probe.residual) else {
            continue;
        };
        let Some(diffusivity) = probes
            .iter()
            .find_map(|probe| diffusivity(probe, field, [time, axis], offsets))
        else {
            continue;
        };
        let slope = graph.diff(value, axis);
        let mut places = breaks(
            problem,
            &Evaluator::new(graph, &[value, slope]),
            &probe.points,
            axis,
        );
        let size = rms(&probe
            .points
            .evaluate(&Evaluator::new(graph, &[value]))
            .concat());
        for &(wall, held) in walls.get(&field).into_iter().flatten() {
            let both = Evaluator::new(graph, &[value, held]);
            let mut start = Points::clone(&wall.points);
            let least = 1e-2 * size.max(rms(&start.evaluate(&both)[1]));
            start.coordinates[time].fill(problem.coordinates[time].lo);
            let values = start.evaluate(&both);
            let clashing = (0..start.count)
                .filter(|&point| (values[0][point] - values[1][point]).abs() > least);
            places.extend(clashing.map(|point| (start.coordinates[axis][point], true)));
        }
        for (at, jumps) in places {
            let apex = SingularPoint {
                at: vec![(axis, at)],
                spread: Some((time, 4.0 * diffusivity)),
            };
            if apexes
                .iter()
                .all(|(other, _): &(SingularPoint, bool)| other.at != apex.at)
            {
                apexes.push((apex, jumps));
            }
        }
        if apexes.len() > MOST {
            return Vec::new();
        }
    }
    apexes
}

/// `D` of `u_t = D·u_xx + …`.
fn diffusivity(
    probe: &Probe,
    field: usize,
    [time, axis]: [usize; 2],
    offsets: &[f64],
) -> Option<f64> {
    let place = |axes: &[usize]| {
        probe
            .phi
            .iter()
            .position(|read| read.0 == field && read.1.axes() == axes)
    };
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
        let least = 1e-3
            * values
                .iter()
                .fold(0.0, |most: f64, value| most.max(value.abs()));
        if coordinate.periodic && (values[CELLS] - values[0]).abs() > least {
            found.push((coordinate.lo, index == 0));
        }
        let change = |cell: usize| (values[cell + 1] - values[cell]).abs();
        for cell in (1..CELLS - 1).filter(|&cell| {
            change(cell) > least && change(cell) > 4.0 * (change(cell - 1) + change(cell + 1))
        }) {
            let (mut lo, mut hi) = (place(cell), place(cell + 1));
            for _ in 0..52 {
                let middle = (lo + hi) / 2.0;
                let three = &at(vec![lo, middle, hi])[index];
                *if (three[1] - three[0]).abs() > (three[2] - three[1]).abs() {
                    &mut hi
                } else {
                    &mut lo
                } = middle;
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
