//! Truncated Taylor series in several variables, with a coefficient for every monomial.

use std::collections::BTreeSet;
use std::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_2};

/// The monomials that a series keeps. Each is a sorted list of variables, with repeats.
pub struct Basis {
    /// Ascending, so the constant comes first.
    monomials: Vec<Vec<usize>>,
    /// `[i, j, k]` where monomial `i` times monomial `j` is monomial `k`.
    products: Vec<[usize; 3]>,
    degree: usize,
}

impl Basis {
    /// The given monomials and all their divisors.
    pub fn spanning(wanted: impl IntoIterator<Item = Vec<usize>>) -> Self {
        let mut pending: Vec<_> = wanted.into_iter().chain([Vec::new()]).collect();
        let mut found = BTreeSet::new();
        while let Some(monomial) = pending.pop() {
            if found.insert(monomial.clone()) {
                let without = |i| [&monomial[..i], &monomial[i + 1..]].concat();
                pending.extend((0..monomial.len()).map(without));
            }
        }
        let monomials: Vec<_> = found.into_iter().collect();
        let mut products = Vec::new();
        for (i, left) in monomials.iter().enumerate() {
            for (j, right) in monomials.iter().enumerate() {
                let mut product = [&left[..], right].concat();
                product.sort();
                products.extend(monomials.binary_search(&product).map(|k| [i, j, k]));
            }
        }
        let degree = monomials.iter().map(Vec::len).max().unwrap();
        Self {
            monomials,
            products,
            degree,
        }
    }

    pub fn constant(&self, value: f64) -> Series<'_> {
        let mut coefficients = vec![0.0; self.monomials.len()];
        coefficients[0] = value;
        Series {
            basis: self,
            coefficients,
        }
    }

    /// `value + slope · variable`.
    pub fn line(&self, value: f64, variable: usize, slope: f64) -> Series<'_> {
        let mut series = self.constant(value);
        if let Some(index) = self
            .monomials
            .iter()
            .position(|monomial| monomial == &[variable])
        {
            series.coefficients[index] = slope;
        }
        series
    }
}

#[derive(Clone)]
pub struct Series<'a> {
    basis: &'a Basis,
    coefficients: Vec<f64>,
}

impl Series<'_> {
    pub fn value(&self) -> f64 {
        self.coefficients[0]
    }

    /// The partial derivative by a sorted list of variables.
    pub fn derivative(&self, variables: &[usize]) -> f64 {
        let index = self
            .basis
            .monomials
            .iter()
            .position(|monomial| monomial == variables)
            .unwrap();
        let powers = variables.chunk_by(|a, b| a == b);
        self.coefficients[index] * powers.map(|run| factorial(run.len())).product::<f64>()
    }

    /// `scale · self + shift`.
    pub fn affine(&self, scale: f64, shift: f64) -> Self {
        self.basis.constant(shift).plus(scale, self)
    }

    /// `self + scale · other`.
    pub fn plus(mut self, scale: f64, other: &Self) -> Self {
        for (sum, term) in self.coefficients.iter_mut().zip(&other.coefficients) {
            *sum += scale * term;
        }
        self
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut product = self.basis.constant(0.0);
        for &[i, j, k] in &self.basis.products {
            if self.coefficients[i] != 0.0 {
                product.coefficients[k] += self.coefficients[i] * other.coefficients[j];
            }
        }
        product
    }

    /// `f(self)`, from the derivatives of `f` at the value, by Horner's rule.
    fn compose(&self, derivative: impl Fn(usize) -> f64) -> Self {
        let change = self.affine(1.0, -self.value());
        (0..=self.basis.degree)
            .rev()
            .fold(self.basis.constant(0.0), |sum, order| {
                let mut sum = sum.times(&change);
                sum.coefficients[0] = derivative(order) / factorial(order);
                sum
            })
    }

    pub fn pow(&self, exponent: f64) -> Self {
        self.compose(|order| {
            let falling: f64 = (0..order).map(|k| exponent - k as f64).product();
            if falling == 0.0 {
                0.0
            } else {
                falling * self.value().powf(exponent - order as f64)
            }
        })
    }

    pub fn exp(&self) -> Self {
        self.compose(|_| self.value().exp())
    }

    pub fn sin(&self) -> Self {
        self.compose(|order| (self.value() + order as f64 * FRAC_PI_2).sin())
    }

    pub fn cos(&self) -> Self {
        self.affine(1.0, FRAC_PI_2).sin()
    }

    pub fn logistic(&self) -> Self {
        self.affine(-1.0, 0.0).exp().affine(1.0, 1.0).pow(-1.0)
    }

    pub fn tanh(&self) -> Self {
        self.affine(2.0, 0.0).logistic().affine(2.0, -1.0)
    }

    /// The derivatives of a Gaussian follow Hermite's recurrence.
    pub fn erf(&self) -> Self {
        let x = self.value();
        let mut derivatives = vec![libm::erf(x), FRAC_2_SQRT_PI * (-x * x).exp()];
        for n in 1..self.basis.degree {
            derivatives.push(-2.0 * (x * derivatives[n] + (n - 1) as f64 * derivatives[n - 1]));
        }
        self.compose(|order| derivatives[order])
    }
}

fn factorial(n: usize) -> f64 {
    (1..=n).product::<usize>() as f64
}
