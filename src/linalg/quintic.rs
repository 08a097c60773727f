//! Odd quintics whose composition approaches the sign function.
//!
//! Each is the best fit to 1 on the interval that those before it leave, which is the best that
//! any composition of quintics can do (Amsel, Persson, Musco and Gower, "The Polar Express", 2025).

/// `a x + b x³ + c x⁵`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Quintic(pub f64, pub f64, pub f64);

/// A fit to all of a wide interval would send some large values nearly to zero, where rounding
/// could flip their sign. So no fit reaches below this fraction of its upper end.
const CUSHION: f64 = 0.02;

/// Room above the interval for rounding errors, which the steep upper end would magnify.
const MARGIN: f64 = 1.001;

impl Quintic {
    fn at(self, x: f64) -> f64 {
        x * (self.0 + x * x * (self.1 + x * x * self.2))
    }

    /// `x ↦ self(scale · x)`.
    pub(super) fn of_scaled(self, scale: f64) -> Self {
        Self(
            self.0 * scale,
            self.1 * scale.powi(3),
            self.2 * scale.powi(5),
        )
    }

    /// The closest to 1 on `[low, 1]`, by Remez's exchange: the error alternates in sign at the
    /// two ends and the two turning points.
    fn minimax(low: f64) -> Self {
        let (mut peak, mut dip) = (0.75 * low + 0.25, 0.25 * low + 0.75);
        let mut fit = Self(0.0, 0.0, 0.0);
        for _ in 0..20 {
            // p(low) = p(dip) and p(peak) = p(1) fix the direction of the coefficients.
            let gap = |x: f64, y: f64| [1, 3, 5].map(|power| x.powi(power) - y.powi(power));
            let (u, v) = (gap(dip, low), gap(1.0, peak));
            let shape = Self(
                u[1] * v[2] - u[2] * v[1],
                u[2] * v[0] - u[0] * v[2],
                u[0] * v[1] - u[1] * v[0],
            );
            fit = shape.times(2.0 / (shape.at(low) + shape.at(1.0)));
            let root = (9.0 * fit.1 * fit.1 - 20.0 * fit.0 * fit.2).sqrt();
            [peak, dip] = [-root, root].map(|root| ((root - 3.0 * fit.1) / (10.0 * fit.2)).sqrt());
        }
        fit
    }

    fn times(self, factor: f64) -> Self {
        Self(self.0 * factor, self.1 * factor, self.2 * factor)
    }
}

/// The fewest quintics that take all of `[floor, 1]` to within `tolerance` of 1.
pub fn schedule(floor: f64, tolerance: f64) -> Vec<Quintic> {
    let (mut low, mut high) = (floor, 1.0);
    let mut steps = Vec::new();
    while high - low > 2.0 * tolerance {
        let top = high * MARGIN;
        let fit = Quintic::minimax((low / top).max(CUSHION)).of_scaled(top.recip());
        let step = fit.times(2.0 / (fit.at(low) + fit.at(top)));
        (low, high) = (step.at(low), step.at(top));
        steps.push(step);
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_fit_is_the_classical_newton_schulz_quintic() {
        let Quintic(a, b, c) = Quintic::minimax(0.98).of_scaled(0.99);
        assert!((a - 1.875).abs() < 1e-3 && (b + 1.25).abs() < 1e-3 && (c - 0.375).abs() < 1e-3);
    }

    #[test]
    fn a_schedule_converges_on_its_whole_interval_and_never_overshoots() {
        let steps = schedule(1e-6, 1e-4);
        for i in 0..=8000 {
            let x = 10f64.powf(-f64::from(i) / 1000.0);
            let end = steps.iter().fold(x, |x, step| step.at(x));
            assert!(end > 0.0 && end < 1.0 + 1e-4, "{x} -> {end}");
            assert!(x < 1e-6 || end > 1.0 - 1e-4, "{x} -> {end}");
        }
    }
}
