//! Products of Legendre polynomials on a box, each with a mean square of 1.

use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;

use crate::geometry::implicit::{AXES, Cell, Point};

/// A degree, or an order of derivative, along each axis.
pub type Degrees = [u8; AXES];

pub const MOST_DEGREE: u8 = 32;
/// The norm whose unit ball holds a polynomial's modes: between total and tensor degree. Stored models rest on it.
pub const ROUNDNESS: f64 = 1.5;
/// A point is taken no further from the middle of a box than this many half widths.
pub const REACH: f64 = 1.25;

/// How far out a mode lies among those of some degrees, along each axis. The outermost sum to 1.
pub fn shares(mode: Degrees, degrees: Degrees) -> [f64; AXES] {
    std::array::from_fn(|axis| {
        (f64::from(mode[axis]) / f64::from(degrees[axis].max(1))).powf(ROUNDNESS)
    })
}

/// The modes of a polynomial with these degrees, from the constant outward.
pub fn modes(degrees: Degrees) -> Arc<[Degrees]> {
    remembered((degrees, None), || {
        let mut all = vec![[0; AXES]];
        for axis in 0..AXES {
            let raised = |mode: &Degrees| {
                let mode = *mode;
                (0..=degrees[axis]).map(move |degree| with_degree(mode, axis, degree))
            };
            let fits = |mode: &Degrees| shares(*mode, degrees).iter().sum::<f64>() <= 1.0 + 1e-9;
            all = all.iter().flat_map(raised).filter(fits).collect();
        }
        all.sort_by_key(|mode| (mode.iter().sum::<u8>(), *mode));
        all
    })
}

/// For each degree along an axis in turn, all the modes across it.
fn stepped_modes(degrees: Degrees, axis: usize) -> Arc<[Degrees]> {
    remembered((degrees, Some(axis)), || {
        let across = &modes(with_degree(degrees, axis, 0));
        (0..=degrees[axis])
            .flat_map(|degree| {
                across
                    .iter()
                    .map(move |&mode| with_degree(mode, axis, degree))
            })
            .collect()
    })
}

pub fn with_degree(mut degrees: Degrees, axis: usize, degree: u8) -> Degrees {
    degrees[axis] = degree;
    degrees
}

fn remembered(key: (Degrees, Option<usize>), make: impl Fn() -> Vec<Degrees>) -> Arc<[Degrees]> {
    type Known = FxHashMap<(Degrees, Option<usize>), Arc<[Degrees]>>;
    static KNOWN: LazyLock<RwLock<Known>> = LazyLock::new(Default::default);
    if let Some(modes) = KNOWN
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .get(&key)
    {
        return modes.clone();
    }
    let all = make();
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    known.entry(key).or_insert(all.into()).clone()
}

/// One polynomial, whose coefficients are weights from `offset` on.
#[derive(Clone, Debug, PartialEq)]
pub struct Polynomial {
    pub bounds: Cell,
    pub degrees: Degrees,
    pub modes: Arc<[Degrees]>,
    pub offset: usize,
}

impl Polynomial {
    pub fn new(bounds: Cell, degrees: Degrees, offset: usize) -> Self {
        Self {
            bounds,
            degrees,
            modes: modes(degrees),
            offset,
        }
    }

    /// One that has every mode across an axis at each degree along it.
    pub fn stepped(bounds: Cell, (degrees, axis): (Degrees, usize), offset: usize) -> Self {
        Self {
            bounds,
            degrees,
            modes: stepped_modes(degrees, axis),
            offset,
        }
    }

    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.modes.len()
    }
}

/// The factors of a polynomial's modes, and their derivatives, at some points.
pub struct Basis<'a> {
    polynomial: &'a Polynomial,
    count: usize,
    /// For each axis, by order, then degree, then point.
    factors: [Vec<f64>; AXES],
}

impl<'a> Basis<'a> {
    /// `orders` are the highest that will be asked for.
    pub fn new(polynomial: &'a Polynomial, points: &[Point], orders: Degrees) -> Self {
        let factors = std::array::from_fn(|axis| match polynomial.degrees[axis] {
            0 => Vec::new(),
            degree => {
                let side = polynomial.bounds[axis];
                let (middle, stretch) = (side.at(0.5), 2.0 / side.length());
                let place = |point: &Point| ((point[axis] - middle) * stretch).clamp(-REACH, REACH);
                let places: Vec<f64> = points.iter().map(place).collect();
                legendre(&places, degree.into(), orders[axis].into(), stretch)
            }
        });
        Self {
            polynomial,
            count: points.len(),
            factors,
        }
    }

    /// `out += factor · weights · (a derivative of one mode)`, point by point.
    #[inline(always)]
    fn add(
        &self,
        mode: Degrees,
        orders: Degrees,
        factor: f64,
        weights: Option<&[f64]>,
        out: &mut [f64],
    ) {
        let (mut rows, mut used) = ([&[][..]; AXES + 1], 0);
        for axis in 0..AXES {
            if mode[axis] < orders[axis] {
                return;
            }
            if mode[axis] > 0 {
                let row = usize::from(orders[axis])
                    * (usize::from(self.polynomial.degrees[axis]) + 1)
                    + usize::from(mode[axis]);
                rows[used] = &self.factors[axis][row * self.count..][..self.count];
                used += 1;
            }
        }
        if let Some(weights) = weights {
            rows[used] = weights;
            used += 1;
        }
        macro_rules! product {
            ($($row:ident)*) => {{
                let [$($row,)* ..] = rows;
                $(let $row = &$row[..out.len()];)*
                for k in 0..out.len() {
                    out[k] += factor $(* $row[k])*;
                }
            }};
        }
        match used {
            0 => product!(),
            1 => product!(a),
            2 => product!(a b),
            3 => product!(a b c),
            4 => product!(a b c d),
            _ => product!(a b c d e),
        }
    }

    /// A derivative of the polynomial at each point.
    pub fn values(&self, weights: &[f64], orders: Degrees) -> Vec<f64> {
        let mut values = vec![0.0; self.count];
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for (&mode, &weight) in self
                    .polynomial
                    .modes
                    .iter()
                    .zip(&weights[self.polynomial.range()])
                {
                    self.add(mode, orders, weight, None, &mut values);
                }
            },
        );
        values
    }

    /// Adds a derivative of each mode, times a weight for each point, to its column of `points × modes`.
    pub fn add_columns(&self, orders: Degrees, weights: &[f64], columns: &mut [f64]) {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for (&mode, column) in self
                    .polynomial
                    .modes
                    .iter()
                    .zip(columns.chunks_mut(self.count))
                {
                    self.add(mode, orders, 1.0, Some(weights), column);
                }
            },
        );
    }
}

/// By order, then degree, then place. Each derivative is multiplied by `stretch`.
fn legendre(places: &[f64], degree: usize, order: usize, stretch: f64) -> Vec<f64> {
    let count = places.len();
    let mut table = vec![0.0; (order + 1) * (degree + 1) * count];
    let start = |order: usize, n: usize| (order * (degree + 1) + n) * count;
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            table[..count].fill(1.0);
            for m in 0..=order {
                for n in 1..=degree {
                    let (done, rest) = table.split_at_mut(start(m, n));
                    let row = |m: usize, n: usize| &done[start(m, n)..][..count];
                    let [now, last, before] =
                        [n, n - 1, n.max(2) - 2].map(|n| (2.0 * n as f64 + 1.0).sqrt());
                    let older = row(m, n.max(2) - 2);
                    let (out, k) = (&mut rest[..count], n as f64);
                    if m == 0 {
                        let (a, b) = (now * last / k, now / before * (k - 1.0) / k);
                        let each = out.iter_mut().zip(places).zip(row(0, n - 1)).zip(older);
                        each.for_each(|(((out, x), p), q)| *out = a * x * p - b * q);
                    } else {
                        // P′ₙ = (2n − 1) Pₙ₋₁ + P′ₙ₋₂
                        let (a, b) = (now * last * stretch, now / before);
                        let each = out.iter_mut().zip(row(m - 1, n - 1)).zip(older);
                        each.for_each(|((out, p), q)| *out = a * p + b * q);
                    }
                }
            }
        },
    );
    table
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::symbolic::Interval;

    #[test]
    fn a_mode_and_its_derivatives_match_their_closed_forms() {
        let mut bounds = [Interval::UNIT; AXES];
        bounds[0] = Interval::new(1.0, 5.0);
        let polynomial = Polynomial::new(bounds, [6, 6, 0, 0], 0);
        let weights: Vec<f64> = (polynomial
            .modes
            .iter()
            .map(|&mode| f64::from(mode == [3, 1, 0, 0])))
        .collect();
        let basis = Basis::new(&polynomial, &[[3.6, 0.9, 0.0, 0.0]], [3, 1, 0, 0]);
        let (x, y, norm) = (0.3, 0.8, 21f64.sqrt());
        for (orders, expected) in [
            ([0, 0, 0, 0], (2.5 * x * x - 1.5) * x * y),
            ([1, 0, 0, 0], (7.5 * x * x - 1.5) / 2.0 * y),
            ([2, 1, 0, 0], 15.0 * x / 4.0 * 2.0),
            ([3, 0, 0, 0], 15.0 / 8.0 * y),
        ] {
            let found = basis.values(&weights, orders)[0];
            assert!(
                (found - norm * expected).abs() < 1e-13,
                "{orders:?}: {found}"
            );
        }
    }
}
