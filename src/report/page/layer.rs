//! Values as the page holds them: 16 bits each, between the least and the greatest.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::lattice::Lattice;
use crate::geometry::Points;

/// The codes above the greatest value's. `scales.js` has the same.
const NOT_FINITE: u16 = u16::MAX - 1;
const OUTSIDE: u16 = u16::MAX;
/// A larger value counts as infinite, so that the length of a range is finite.
const HUGE: f64 = 1e300;

/// What one panel shows.
#[derive(Serialize)]
pub struct Layer {
    title: String,
    /// Whether zero is the middle of its colours.
    signed: bool,
    knots: Vec<Vec<f64>>,
    /// The places of scattered values along each axis. Without them, there is a value for each node.
    dots: Option<Vec<Packed>>,
    values: Packed,
}

/// Where the values of a layer lie.
#[derive(Clone, Copy)]
pub enum Sites<'a> {
    Nodes(&'a [usize]),
    Dots(&'a Points),
}

impl Layer {
    pub fn new(title: &str, signed: bool, lattice: &Lattice, sites: Sites, values: &[f64]) -> Self {
        let (dots, values) = match sites {
            Sites::Nodes(nodes) => (
                None,
                Packed::new(lattice.count(), nodes.iter().copied(), values),
            ),
            Sites::Dots(points) => {
                let places =
                    |&c: &usize| Packed::whole(&lattice.place_all(c, &points.coordinates[c]));
                let dots = lattice.axes.iter().map(places).collect();
                (Some(dots), Packed::whole(values))
            }
        };
        Self {
            title: title.to_owned(),
            signed,
            knots: lattice.places(),
            dots,
            values,
        }
    }
}

#[derive(Serialize)]
pub struct Packed {
    lo: f64,
    hi: f64,
    /// Little-endian, in base 64.
    codes: String,
}

impl Packed {
    pub fn whole(values: &[f64]) -> Self {
        Self::new(values.len(), 0.., values)
    }

    /// `count` codes, of which those at `indices` have values.
    fn new(count: usize, indices: impl Iterator<Item = usize>, values: &[f64]) -> Self {
        let finite = values.iter().filter(|value| value.abs() < HUGE);
        let range = finite.map(|&value| (value, value));
        let (lo, hi) = range
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or_default();
        let mut codes = vec![OUTSIDE.to_le_bytes(); count];
        for (index, value) in indices.zip(values) {
            let code = if value.abs() < HUGE {
                // With one value the quotient is NaN, which becomes 0.
                ((value - lo) / (hi - lo) * f64::from(NOT_FINITE - 1) + 0.5) as u16
            } else {
                NOT_FINITE
            };
            codes[index] = code.to_le_bytes();
        }
        Self {
            lo,
            hi,
            codes: BASE64_STANDARD.encode(codes.as_flattened()),
        }
    }
}
