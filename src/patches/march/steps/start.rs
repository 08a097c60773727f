//! The initial data on a mesh.

use super::super::sums::Sums;
use crate::geometry::Points;
use crate::geometry::implicit::Point;
use crate::patches::setup::Stated;
use crate::patches::space::Space;
use crate::patches::{Setup, Solution, Workshop};

/// The rows of some points at which an initial condition holds, with its values.
fn stated(setup: &Setup, own: &Stated, points: &[Point]) -> Vec<(usize, f64)> {
    let mut points = points.to_vec();
    points
        .iter_mut()
        .for_each(|point| point[0] = setup.extent[0].lo);
    let values = Points::from_rows(&points, setup.dimension)
        .evaluate(&own.value)
        .concat();
    let rows = setup.problem.terms[own.term].region.rows_held(&points);
    rows.into_iter().map(|row| (row, values[row])).collect()
}

/// A field that has no initial data starts from its guess, or at rest.
pub fn weights(shop: &Workshop, space: &Space) -> Vec<f64> {
    let setup = &*shop.setup;
    let guessed = Solution {
        weights: shop.start(space, false),
        patches: space.patches.clone(),
    };
    space.fit(setup, |field, points| {
        let (mut values, scale) = (guessed.values(field, points), setup.ansatz.scales[field]);
        for own in setup.stated.iter().filter(|it| it.field == field) {
            for (row, value) in stated(setup, own, points) {
                values[row] = (value - scale.offset) / scale.scale;
            }
        }
        values
    })
}

/// Adds what the first weights miss of the initial conditions to their terms.
pub fn add_misfits(
    sums: &mut Sums,
    setup: &Setup,
    space: &Space,
    first: &Solution,
    scales: &[f64],
) {
    for own in &setup.stated {
        let (scale, mut sum, mut measure) =
            (setup.ansatz.scales[own.field], 0.0, f64::MIN_POSITIVE);
        for (.., volume) in space.polynomials(setup).filter(|it| it.1 == own.field) {
            let values = first.values(own.field, &volume.points);
            for (row, value) in stated(setup, own, &volume.points) {
                let weight = volume.measure * volume.projector.weights[row];
                sum += weight * (scale.offset + scale.scale * values[row] - value).powi(2);
                measure += weight;
            }
        }
        sums.losses[own.term] += sum / measure;
        sums.residuals[own.term] += sum / measure / (scale.scale * scales[own.field]).powi(2);
    }
}
