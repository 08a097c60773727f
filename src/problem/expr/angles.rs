//! Which coordinates are the radius and the angles.

use crate::geometry::Kind;
use crate::problem::Problem;

/// Indices of a problem's coordinates.
#[derive(Clone, Copy, Debug)]
pub struct Angles {
    pub radius: usize,
    /// From the pole. Only spherical coordinates have it.
    pub colatitude: Option<usize>,
    /// Around the axis.
    pub azimuth: usize,
}

impl Problem {
    /// Those of polar, cylindrical or spherical coordinates.
    pub fn angles(&self) -> Option<Angles> {
        let frame = self.scope.frame.as_ref()?;
        let start = (self.coordinates.iter()).position(|axis| axis.kind == Kind::Space)?;
        // The azimuth turns the basis last: from the colatitude if there is one.
        let last = frame.turns.last()?;
        Some(Angles {
            radius: start + frame.radial,
            colatitude: (last.from != frame.radial).then_some(start + last.from),
            azimuth: start + last.along,
        })
    }
}
