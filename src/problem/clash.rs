//! Whether two conditions give a field different values where they meet.

/// The fraction of the data's size by which two values may differ and still agree.
#[derive(Clone, Copy)]
pub struct Tolerance(f64);

impl Tolerance {
    /// `hard` conditions are met exactly, so they may differ only by rounding.
    pub const HARD: Self = Self(1e-9);
    /// A larger gap limits the accuracy of a run enough to deserve a warning.
    pub const WARNING: Self = Self(1e-3);
    /// A larger gap between initial and boundary data makes a singular point.
    pub const START: Self = Self(1e-2);
    /// The same between two parts of the boundary. It is wider, since their corner is only estimated.
    pub const CORNER: Self = Self(0.05);

    /// `gap` is the distance between the two values, and `size` the magnitude of the data.
    pub fn clashes(self, gap: f64, size: f64) -> bool {
        gap > self.0 * size
    }
}
