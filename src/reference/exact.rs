//! Truth from a closed form.

use super::{SEED, Samples};
use crate::diagnostic::{Diagnostic, Result};
use crate::geometry::Kind;
use crate::problem::{Problem, Quantity};
use crate::random::Random;
use crate::settings::Sampler;
use crate::symbolic::Evaluator;

/// Samples `formula` on a Latin hypercube, which serves any dimension and aliases no wave.
pub fn sample(problem: &Problem, quantity: &Quantity, formula: &Evaluator) -> Result<Samples> {
    const POINTS_AN_INSTANT: usize = 256;
    let coordinates = &problem.coordinates;
    let count = ((1 << 22) / coordinates.len().max(1)).clamp(1024, 16_384);
    let domain = problem.home(&[quantity.expr]);
    let mut points = domain.sample(count, Sampler::Lhs, &mut Random::new(SEED))?;
    if quantity.up_to_constant {
        // A spatial mean needs many points that share their time.
        for (coordinate, column) in coordinates.iter().zip(&mut points.coordinates) {
            if coordinate.kind != Kind::Space {
                column
                    .chunks_mut(POINTS_AN_INSTANT)
                    .for_each(|chunk| chunk.fill(chunk[0]));
            }
        }
    }
    let values = points.evaluate(formula).concat();
    if let Some(point) = values.iter().position(|value| !value.is_finite()) {
        let named = coordinates.iter().zip(&points.coordinates).take(6);
        let place: Vec<String> = named
            .map(|(coordinate, column)| format!("{} = {:?}", coordinate.name, column[point]))
            .collect();
        let (name, value, place) = (&quantity.name, values[point], place.join(", "));
        return Err(Diagnostic::error(
            "reference",
            format!("the exact `{name}` is {value} at {place}"),
        )
        .help("an exact solution must be finite throughout the domain"));
    }
    Ok(Samples { points, values })
}
