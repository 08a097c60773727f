//! Piecewise polynomials: the splines of a spec's tables, and fits that stand in for functions.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use super::value::{ConstantArray, Value, partition_point};
use crate::symbolic::{Spline, SplineAxis};

/// The terms of each piece's Chebyshev series.
const TERMS: usize = 16;

/// `f` at the point of `range` that is nearest to `x`.
///
/// `step` gives the length of the piece that starts at a point. The fit is exact to rounding where
/// `f` grows by at most e² along a piece, and has no singular point within three lengths of it.
pub fn tabulated(
    f: impl Fn(f64) -> f64,
    range: RangeInclusive<f64>,
    step: impl Fn(f64) -> f64,
    x: Value,
) -> Value {
    let (builder, (lo, hi)) = (x.builder, range.into_inner());
    let next = |&start: &f64| Some(start + step(start)).filter(|&end| end < hi);
    let starts: Vec<f64> = std::iter::successors(Some(lo), next).collect();
    let lengths: Vec<f64> = starts.iter().map(|&start| step(start)).collect();
    // The angle is reduced in whole numbers, which keeps its rounding from growing with the term.
    let chebyshev = |term: usize, node: usize| {
        (PI * (term * (2 * node + 1) % (4 * TERMS)) as f64 / (2 * TERMS) as f64).cos()
    };
    let basis: [[f64; TERMS]; TERMS] =
        std::array::from_fn(|term| std::array::from_fn(|node| chebyshev(term, node)));
    let mut columns = vec![Vec::new(); TERMS];
    for (start, length) in starts.iter().zip(&lengths) {
        let samples = basis[1].map(|node| f(start + length * (1.0 + node) / 2.0));
        // What the samples share would only add rounding to the other terms.
        let level = samples[TERMS / 2];
        for (term, (column, basis)) in columns.iter_mut().zip(&basis).enumerate() {
            let parts = samples.iter().zip(basis);
            let mean: f64 = parts.map(|(y, t)| (y - level) * t / TERMS as f64).sum();
            column.push(if term == 0 { level + mean } else { 2.0 * mean });
        }
    }

    let x = x
        .less(lo)
        .select(lo, builder.number(hi).less(x).select(hi, x));
    let piece = partition_point(builder, &starts[1..], |start| start.at_most(x));
    let own = |column: Vec<f64>| piece.pick(&ConstantArray::new(builder, column));
    let twice = 4.0 * (x - own(starts)) / own(lengths) - 2.0;
    // Clenshaw's recurrence.
    let (mut last, mut before) = (builder.number(0.0), builder.number(0.0));
    let constant = own(columns.remove(0));
    for column in columns.into_iter().rev() {
        (last, before) = (own(column) + twice * last - before, last);
    }
    constant + (0.5 * twice * last - before)
}

/// A spline's derivative of the given order in each argument. It is NaN outside the data.
pub fn spline<'a>(spline: &Spline, arguments: &[Value<'a>], orders: &[usize]) -> Value<'a> {
    let builder = arguments[0].builder;
    let mut corner = builder.number(0.0);
    let mut bases = Vec::new();
    for ((axis, &x), &order) in spline.axes.iter().zip(arguments).zip(orders) {
        let (first, basis) = basis(axis, x, order);
        corner = corner + first * axis.stride as f64;
        bases.push(basis);
    }
    // The coefficients that the point reads, in row-major order, summed from the last axis on.
    let offsets = spline.axes.iter().fold(vec![0], |offsets, axis| {
        let along = |offset: usize| (0..=axis.degree).map(move |i| offset + i * axis.stride);
        offsets.into_iter().flat_map(along).collect()
    });
    let coefficients = ConstantArray::new(builder, spline.coefficients.to_vec());
    let read = |offset: usize| (corner + offset as f64).pick(&coefficients);
    let mut sums: Vec<Value> = offsets.into_iter().map(read).collect();
    for basis in bases.iter().rev() {
        let sum = |line: &[Value<'a>]| {
            let terms = line.iter().zip(basis).map(|(&c, &b)| c * b);
            terms.reduce(|sum, term| sum + term)
        };
        sums = sums.chunks(basis.len()).filter_map(sum).collect();
    }
    (spline.axes.iter().zip(arguments)).fold(sums[0], |value, (axis, &x)| {
        let value = x.less(*axis.reach.start()).select(f64::NAN, value);
        x.at_most(*axis.reach.end()).select(value, f64::NAN)
    })
}

/// The first B-spline that is not zero at `x`, and the derivatives there of it and the next.
fn basis<'a>(axis: &SplineAxis, x: Value<'a>, order: usize) -> (Value<'a>, Vec<Value<'a>>) {
    let (builder, degree, knots) = (x.builder, axis.degree, axis.knots);
    let inner = &knots[degree + 1..knots.len() - degree - 1];
    let first = partition_point(builder, inner, |knot| knot.at_most(x));
    let knots = ConstantArray::new(builder, knots.to_vec());
    let knot = |offset: usize| (first + offset as f64).pick(&knots);
    let mut basis = vec![builder.number(f64::from(order <= degree))];
    // De Boor's recurrence, whose last `order` steps take the derivative.
    for k in 1..=degree {
        let mut carried = builder.number(0.0);
        for (i, value) in basis.iter_mut().enumerate() {
            let (lo, hi) = (knot(degree + 1 + i - k), knot(degree + 1 + i));
            let share = *value / (hi - lo);
            let (falling, rising) = match k + order > degree {
                true => (builder.number(-(k as f64)), builder.number(k as f64)),
                false => (hi - x, x - lo),
            };
            (*value, carried) = (carried + falling * share, rising * share);
        }
        basis.push(carried);
    }
    (first, basis)
}
