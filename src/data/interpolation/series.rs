//! Taylor series in several variables, cut to what one partial derivative needs.

/// The coefficients kept: those of every order up to a given one along each axis, in row-major
/// order. So the first is the value, and the index of a product is the sum of its factors'.
pub struct Series {
    orders: Vec<Vec<usize>>,
    /// Each coefficient with a pair whose product adds to it, ascending.
    products: Vec<(usize, usize, usize)>,
    radial: Vec<RadialTerm>,
}

/// A term of a coefficient of `f(|d + h|²)` in `h`: `factor · f⁽ᵏ⁾(|d|²) · Π (2d)^powers`.
struct RadialTerm {
    coefficient: usize,
    factor: f64,
    k: usize,
    powers: Vec<usize>,
}

/// All lists of whole numbers that are at most `highest`, in row-major order.
pub fn up_to(highest: &[usize]) -> Vec<Vec<usize>> {
    highest.iter().fold(vec![Vec::new()], |lists, &most| {
        let extend = |list: Vec<usize>| (0..=most).map(move |n| [&list[..], &[n]].concat());
        lists.into_iter().flat_map(extend).collect()
    })
}

/// `x (x − 1) … (x − count + 1)`
pub fn falling(x: f64, count: usize) -> f64 {
    (0..count).map(|i| x - i as f64).product()
}

pub fn factorial(orders: &[usize]) -> f64 {
    orders.iter().map(|&n| falling(n as f64, n)).product()
}

impl Series {
    pub fn new(highest: &[usize]) -> Self {
        let orders = up_to(highest);
        let (mut products, mut radial) = (Vec::new(), Vec::new());
        for (coefficient, order) in orders.iter().enumerate() {
            for (index, part) in orders.iter().enumerate() {
                if part.iter().zip(order).all(|(part, whole)| part <= whole) {
                    products.push((coefficient, index, coefficient - index));
                }
                // `part` counts the factors h² along each axis, and `powers` the factors 2dh.
                let powers = order.iter().zip(part).map(|(n, m)| n.checked_sub(2 * m));
                if let Some(powers) = powers.collect::<Option<Vec<usize>>>() {
                    radial.push(RadialTerm {
                        coefficient,
                        factor: (factorial(part) * factorial(&powers)).recip(),
                        k: part.iter().chain(&powers).sum(),
                        powers,
                    });
                }
            }
        }
        Self {
            orders,
            products,
            radial,
        }
    }

    pub fn zero(&self) -> Vec<f64> {
        vec![0.0; self.orders.len()]
    }

    /// Adds `f(|offset|²)`, where `f(k)` is the k-th derivative of `f` there.
    pub fn add_radial(&self, sum: &mut [f64], offset: &[f64], f: impl Fn(usize) -> f64) {
        for term in &self.radial {
            let mut value = term.factor * f(term.k);
            for (d, &power) in offset.iter().zip(&term.powers) {
                (0..power).for_each(|_| value *= 2.0 * d);
            }
            sum[term.coefficient] += value;
        }
    }

    /// Adds `factor · Π x^powers`.
    pub fn add_monomial(&self, sum: &mut [f64], factor: f64, x: &[f64], powers: &[usize]) {
        for (sum, orders) in sum.iter_mut().zip(&self.orders) {
            let mut value = factor;
            for ((x, &power), &order) in x.iter().zip(powers).zip(orders) {
                let binomial = falling(power as f64, order) / factorial(&[order]);
                value *= binomial * x.powi(power.saturating_sub(order) as i32);
            }
            *sum += value;
        }
    }

    /// From a series in `x / length` to one in `x`.
    pub fn stretch(&self, series: &mut [f64], length: f64) {
        for (coefficient, orders) in series.iter_mut().zip(&self.orders) {
            *coefficient /= length.powi(orders.iter().sum::<usize>() as i32);
        }
    }

    pub fn add_product(&self, sum: &mut [f64], a: &[f64], b: &[f64]) {
        for &(coefficient, i, j) in &self.products {
            sum[coefficient] += a[i] * b[j];
        }
    }

    pub fn divide(&self, series: &mut [f64], divisor: &[f64]) {
        for &(coefficient, i, j) in &self.products {
            if j == 0 {
                series[coefficient] /= divisor[0];
            } else {
                series[coefficient] -= series[i] * divisor[j];
            }
        }
    }
}
