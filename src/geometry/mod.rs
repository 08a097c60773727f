//! Where a term holds, and points drawn from there. This folder knows nothing of fields.

mod cut;
mod domain;
mod face;
mod facets;
pub mod implicit;
mod levels;
mod membership;
mod points;
mod quadrature;
mod region;
mod room;
mod sample;
mod selection;
mod shape;
mod sobol;
mod solid;
mod spans;
mod spread;
mod stl;
mod surface;
#[cfg(test)]
mod tests;
mod tree;
mod vector;
mod volume;
mod wall;

pub use domain::Domain;
pub use levels::Border;
pub use points::Points;
pub use region::{EMPTY, Placed, Region, RegionError, Side};
pub use selection::BoundaryPiece;
pub use shape::Shape;
pub use spread::crossing;
pub use wall::Wall;

use serde::{Deserialize, Serialize};

/// One input of the fields, with its interval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coordinate {
    pub name: String,
    pub kind: Kind,
    pub lo: f64,
    pub hi: f64,
    pub periodic: bool,
    /// Whether it is sampled, and given to the network, by its logarithm.
    pub log: bool,
    /// Whether its lower and upper end lie on the axis or centre of curvilinear coordinates. Such
    /// an end is boundary only where a condition names it.
    pub poles: [bool; 2],
    /// The only values that it takes, ascending, if it is a list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<f64>,
}

/// The axis or centre of curvilinear coordinates, by the indices of those that a field depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Centre {
    pub radius: usize,
    pub colatitude: Option<usize>,
    pub azimuth: Option<usize>,
}

impl Centre {
    pub fn axes(self) -> impl Iterator<Item = usize> {
        [Some(self.radius), self.colatitude, self.azimuth]
            .into_iter()
            .flatten()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Time,
    Space,
    Parameter,
}

impl Coordinate {
    /// Whether a value is on the interval, within the tolerance. A periodic coordinate takes any.
    pub fn admits(&self, value: f64) -> bool {
        let slack = self.tolerance();
        match self.is_listed() {
            true => (self.nearest(value) - value).abs() <= slack.min(1e-6 * value.abs()),
            false => self.periodic || (self.lo - slack..=self.hi + slack).contains(&value),
        }
    }

    pub fn is_listed(&self) -> bool {
        !self.values.is_empty()
    }

    /// The nearest value of its list; any value, if it has none.
    pub fn nearest(&self, value: f64) -> f64 {
        let each = self.values.iter().copied();
        each.min_by(|a, b| (a - value).abs().total_cmp(&(b - value).abs()))
            .unwrap_or(value)
    }

    /// How far off a value may be and still count as on the interval: files and probes are rounded.
    pub fn tolerance(&self) -> f64 {
        let slack = 1e-6 * (self.hi - self.lo);
        if self.log {
            slack.min(self.lo / 2.0)
        } else {
            slack
        }
    }
}
