//! The weighted Halley iteration for the sign function (Nakatsukasa, Bai and Gygi, "Optimizing
//! Halley's iteration for computing the matrix polar decomposition", 2010).

/// `x (a + b x²) / (1 + c x²)`, which maps `[0, 1]` onto itself.
#[derive(Debug, Clone, Copy)]
pub struct Halley {
    pub a: f64,
    pub b: f64,
    pub c: f64,
}

impl Halley {
    /// The one whose least value on `[low, 1]` is greatest. That value is at `low`.
    pub fn best_from(low: f64) -> Self {
        let square = low * low;
        let d = (4.0 * (1.0 - square) / (square * square)).cbrt();
        let root = (1.0 + d).sqrt();
        let a = root + (2.0 - d + 2.0 * (2.0 - square) / (square * root)).sqrt();
        let b = (a - 1.0) * (a - 1.0) / 4.0;
        Self {
            a,
            b,
            c: a + b - 1.0,
        }
    }

    pub fn at(self, x: f64) -> f64 {
        x * (self.a + self.b * x * x) / (1.0 + self.c * x * x)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn at_convergence_it_is_halleys_method() {
        let Halley { a, b, c } = Halley::best_from(1.0);
        assert_eq!([a, b, c], [3.0, 1.0, 3.0]);
    }

    #[test]
    fn its_range_has_two_minima_and_two_maxima_as_the_best_fit_must() {
        for low in [1e-3, 0.03, 0.5] {
            let step = Halley::best_from(low);
            let values: Vec<_> = (0..=4000)
                .map(|i| step.at(low.powf(1.0 - f64::from(i) / 4000.0)))
                .collect();
            let turns = values
                .windows(3)
                .filter(|v| (v[1] - v[0]) * (v[2] - v[1]) < 0.0);
            let [peak, dip] = turns.map(|v| v[1]).collect::<Vec<_>>()[..] else {
                panic!("{step:?}")
            };
            assert!(
                (peak - 1.0).abs() < 1e-5 && (dip - step.at(low)).abs() < 1e-5,
                "{step:?}"
            );
        }
    }
}
