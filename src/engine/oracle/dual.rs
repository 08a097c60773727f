//! Numbers with several infinitesimals, each of square zero. Give one to a coordinate for each time
//! that it is differentiated by, and the coefficient of their product is that derivative, exactly.

use std::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_2};
use std::ops::{Add, Mul};

/// Entry `s` is the coefficient of the product of the infinitesimals in the bit set `s`.
#[derive(Clone)]
pub struct Dual(Vec<f64>);

impl Dual {
    /// The coordinate `axis`, for the derivative along `axes`.
    pub fn coordinate(value: f64, axis: usize, axes: &[usize]) -> Self {
        let mut parts = vec![0.0; 1 << axes.len()];
        parts[0] = value;
        for (bit, &along) in axes.iter().enumerate() {
            parts[1 << bit] = f64::from(along == axis);
        }
        Self(parts)
    }

    pub fn value(&self) -> f64 {
        self.0[0]
    }

    pub fn derivative(&self) -> f64 {
        self.0[self.0.len() - 1]
    }

    /// `factor * self + shift`.
    pub fn affine(&self, factor: f64, shift: f64) -> Self {
        let mut parts: Vec<f64> = self.0.iter().map(|part| factor * part).collect();
        parts[0] += shift;
        Self(parts)
    }

    /// Taylor's series of a function whose `n`th derivative at the value is `derivative(n)`.
    fn series(&self, derivative: impl Fn(i32) -> f64) -> Self {
        let step = self.affine(1.0, -self.value());
        let orders = (0..=self.0.len().ilog2() as i32).rev();
        orders.fold(self.affine(0.0, 0.0), |tail, n| {
            (&tail * &step).affine(1.0 / f64::from(n + 1), derivative(n))
        })
    }

    pub fn sin(&self) -> Self {
        self.series(|n| (self.value() + f64::from(n) * FRAC_PI_2).sin())
    }

    pub fn cos(&self) -> Self {
        self.affine(1.0, FRAC_PI_2).sin()
    }

    /// `1/(1 + exp(-x))`.
    pub fn logistic(&self) -> Self {
        let d = self
            .affine(-1.0, 0.0)
            .series(|_| (-self.value()).exp())
            .affine(1.0, 1.0);
        d.series(|n| (1..=n).map(|k| -f64::from(k)).product::<f64>() / d.value().powi(n + 1))
    }

    pub fn erf(&self) -> Self {
        let x = self.value();
        // The derivatives of the Gaussian follow Hermite's recurrence.
        let gaussian = |n| {
            (0..n)
                .fold((0.0, (-x * x).exp()), |(before, now), k| {
                    (now, -2.0 * (x * now + f64::from(k) * before))
                })
                .1
        };
        self.series(|n| {
            if n == 0 {
                libm::erf(x)
            } else {
                FRAC_2_SQRT_PI * gaussian(n - 1)
            }
        })
    }
}

impl Add for &Dual {
    type Output = Dual;

    fn add(self, other: Self) -> Dual {
        Dual(self.0.iter().zip(&other.0).map(|(a, b)| a + b).collect())
    }
}

impl Mul for &Dual {
    type Output = Dual;

    fn mul(self, other: Self) -> Dual {
        let part = |set: usize| {
            (0..=set)
                .filter(|left| left & set == *left)
                .map(|left| self.0[left] * other.0[set ^ left])
                .sum()
        };
        Dual((0..self.0.len()).map(part).collect())
    }
}
