//! Patches as nodes: every point descends the tree, and gathers its polynomial's coefficients.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::Kind;
use super::pass::known;
use super::value::{ConstantArray, Value};
use crate::diagnostic::Result;
use crate::network::patches::{Branch, Degrees, Patches, Polynomial, REACH};
use crate::symbolic::Graph;

/// The entries of a table of indices at other indices.
fn follow<'a>(at: Value<'a>, table: impl Iterator<Item = f64>) -> Value<'a> {
    let table: Vec<f64> = table.collect();
    match at.number() {
        Some(index) => at.builder.number(table[index as usize]),
        None => (at.builder).node(
            "Gather",
            &[at.builder.constant(Kind::Index, &[table.len()], &table), at],
            Kind::Index,
            at.rows(),
        ),
    }
}

fn real<'a>(at: Value<'a>, table: impl Iterator<Item = f64>) -> Value<'a> {
    at.pick(&ConstantArray::new(at.builder, table.collect()))
}

/// The branch at which each point ends. A leaf is its own child.
fn descend<'a>(patches: &Patches, point: &[Value<'a>]) -> Result<Value<'a>> {
    let mut graph = Graph::new();
    let switches: Vec<_> = patches
        .switches
        .iter()
        .map(|it| it.build(&mut graph))
        .collect();
    let tested = [point.to_vec(), known(&graph, &switches, point)?].concat();
    let row = |(place, branch): (usize, &Branch)| match *branch {
        Branch::Plane { axis, at, children } => (axis, at, children),
        Branch::Switch { index, children } => (point.len() + index, 0.0, children),
        Branch::Patch(_) | Branch::Empty => (0, 0.0, [place; 2]),
    };
    let rows: Vec<_> = patches.tree.iter().enumerate().map(row).collect();
    let mut depths = vec![0; rows.len()];
    for (place, (.., children)) in rows
        .iter()
        .enumerate()
        .rev()
        .filter(|(place, row)| row.2[0] != *place)
    {
        depths[place] = 1 + depths[children[0]].max(depths[children[1]]);
    }
    let mut branch = point[0].builder.number(0.0);
    for _ in 0..depths[0] {
        let which = follow(branch, rows.iter().map(|row| row.0 as f64));
        let value = (tested.iter().enumerate().skip(1)).fold(tested[0], |rest, (k, &own)| {
            which.equals(k as f64).select(own, rest)
        });
        let [low, high] =
            [0, 1].map(|side| follow(branch, rows.iter().map(|row| row.2[side] as f64)));
        branch = real(branch, rows.iter().map(|row| row.1))
            .less(value)
            .select_as(Kind::Index, high, low);
    }
    Ok(branch)
}

/// A row for each derivative of a field, as [`Patches::read`] gives it.
pub fn read<'a>(
    patches: &Patches,
    weights: &[f64],
    field: usize,
    derivatives: &[Degrees],
    coordinates: &[Value<'a>],
) -> Result<Vec<Value<'a>>> {
    let (builder, like) = (coordinates[0].builder, coordinates[0]);
    let wrapped = |(axis, &x): (usize, &Value<'a>)| {
        let (side, turns) = (
            patches.extent[axis],
            (x - patches.extent[axis].at(0.5)) / patches.extent[axis].length(),
        );
        if patches.periodic[axis] {
            x - turns.round() * side.length()
        } else {
            x
        }
    };
    let point: Vec<Value> = coordinates.iter().enumerate().map(wrapped).collect();
    let own = |branch: &Branch| match *branch {
        Branch::Patch(patch) => patches.of_patch(patch)[field].as_ref(),
        _ => None,
    };
    let polynomials: Vec<Option<&Polynomial>> = patches.tree.iter().map(own).collect();
    let has_gaps = (patches.tree.iter().zip(&polynomials))
        .any(|(branch, own)| own.is_none() && matches!(branch, Branch::Patch(_) | Branch::Empty));
    let mut branch = descend(patches, &point)?;
    for offset in patches.offsets().into_iter().skip(1).filter(|_| has_gaps) {
        let moved: Vec<Value> = point.iter().zip(offset).map(|(&x, by)| x + by).collect();
        let is_missing =
            follow(branch, polynomials.iter().map(|it| f64::from(it.is_none()))).equals(1.0);
        branch = is_missing.select_as(Kind::Index, descend(patches, &moved)?, branch);
    }

    // Every point takes all the modes that any polynomial has, with 0 for those that its own lacks.
    let kinds: BTreeMap<Degrees, &Polynomial> = polynomials
        .iter()
        .flatten()
        .map(|&it| (it.degrees, it))
        .collect();
    let modes = Vec::from_iter(BTreeSet::from_iter(
        kinds.values().flat_map(|it| it.modes.iter().copied()),
    ));
    let rank = |own: &Polynomial, mode: &Degrees| {
        own.modes
            .iter()
            .position(|it| it == mode)
            .map_or(-1.0, |rank| rank as f64)
    };
    let ranks = (kinds
        .values()
        .flat_map(|own| modes.iter().map(|mode| rank(own, mode))))
    .chain(modes.iter().map(|_| -1.0));
    let kind =
        |own: &Option<&Polynomial>| own.map_or(kinds.len(), |it| kinds.range(..it.degrees).count());
    let first = follow(
        branch,
        polynomials
            .iter()
            .map(|own| (kind(own) * modes.len()) as f64),
    );
    let places: Vec<f64> = (0..modes.len())
        .map(|place| place as f64 + first.number().unwrap_or(0.0))
        .collect();
    let places = builder.constant(Kind::Index, &[modes.len(), 1], &places);
    let places = match first.number() {
        Some(_) => places,
        None => builder.node("Add", &[places, first], Kind::Index, modes.len()),
    };
    let rank = follow(places, ranks);
    let offset = follow(
        branch,
        polynomials
            .iter()
            .map(|own| own.map_or(0.0, |it| it.offset as f64)),
    );
    let index = rank.less(0.0).select_as(
        Kind::Index,
        builder.number(patches.size as f64),
        rank + offset,
    );
    let coefficients = real(index, weights[..patches.size].iter().copied().chain([0.0]));

    let derivative = |orders: &Degrees| {
        let mut product = coefficients;
        for (axis, &x) in point.iter().enumerate() {
            let side = |of: fn(&Polynomial, usize) -> f64| {
                real(
                    branch,
                    polynomials
                        .iter()
                        .map(|own| own.map_or(0.0, |it| of(it, axis))),
                )
            };
            let (middle, stretch) = (
                side(|it, axis| it.bounds[axis].at(0.5)),
                side(|it, axis| 2.0 / it.bounds[axis].length()),
            );
            let place = (x - middle) * stretch;
            let place = place.less(-REACH).select(
                -REACH,
                builder.number(REACH).less(place).select(REACH, place),
            );
            let degrees: Vec<usize> = modes.iter().map(|mode| mode[axis].into()).collect();
            let rows = legendre(
                place,
                degrees.iter().copied().max().unwrap_or(0),
                orders[axis],
                stretch,
            );
            let rows: Vec<Value> = rows.into_iter().map(|row| row.spread(1, like)).collect();
            let table = builder.node("Concat", &rows, Kind::Real, rows.len());
            product = product
                * builder.node(
                    "Gather",
                    &[table, builder.indices(&degrees)],
                    Kind::Real,
                    modes.len(),
                );
        }
        let ones = builder.constant(Kind::Real, &[1, modes.len()], &vec![1.0; modes.len()]);
        builder.node("Gemm", &[ones, product], Kind::Real, 1)
    };
    Ok(derivatives.iter().map(derivative).collect())
}

/// A derivative of each normalised polynomial up to a degree.
fn legendre<'a>(x: Value<'a>, degree: usize, order: u8, stretch: Value<'a>) -> Vec<Value<'a>> {
    let mut rows = vec![x.builder.number(1.0), x];
    for (n, k) in (2..=degree).map(|n| (n, n as f64)) {
        rows.push((2.0 * k - 1.0) / k * x * rows[n - 1] - (k - 1.0) / k * rows[n - 2]);
    }
    for _ in 0..order {
        let mut slopes = vec![x.builder.number(0.0), stretch * rows[0]];
        for n in 2..=degree {
            slopes.push((2.0 * n as f64 - 1.0) * stretch * rows[n - 1] + slopes[n - 2]);
        }
        rows = slopes;
    }
    (0..=degree)
        .map(|n| (2.0 * n as f64 + 1.0).sqrt() * rows[n])
        .collect()
}
