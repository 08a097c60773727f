//! Tensor products of B-splines through the values on a grid. Cubic ones have not-a-knot ends.

use std::ops::RangeInclusive;

use super::Interpolation;
use crate::symbolic::{self, SplineAxis};

/// The B-splines that are not zero at a point: one more than the highest degree.
const ORDER: usize = 4;

pub struct Spline {
    axes: Vec<Axis>,
    /// In row-major order.
    coefficients: Vec<f64>,
}

struct Axis {
    degree: usize,
    knots: Vec<f64>,
    /// The step between its coefficients.
    stride: usize,
}

impl Spline {
    /// `values` are in row-major order over `lines`.
    pub fn new(lines: &[Vec<f64>], mut values: Vec<f64>, method: Interpolation) -> Self {
        let mut stride = values.len();
        let mut axes = Vec::new();
        for nodes in lines {
            stride /= nodes.len();
            let axis = Axis::new(nodes, method, stride);
            axis.solve(nodes, &mut values);
            axes.push(axis);
        }
        Self {
            axes,
            coefficients: values,
        }
    }

    pub fn view(&self, reaches: impl Iterator<Item = RangeInclusive<f64>>) -> symbolic::Spline<'_> {
        let axes = (self.axes.iter().zip(reaches)).map(|(axis, reach)| SplineAxis {
            degree: axis.degree,
            knots: &axis.knots,
            stride: axis.stride,
            reach,
        });
        symbolic::Spline {
            axes: axes.collect(),
            coefficients: &self.coefficients,
        }
    }

    /// The derivative of the given order along each axis, as a function of the point.
    pub fn derivative(&self, orders: &[usize]) -> impl FnMut(&[f64]) -> f64 {
        let (mut terms, mut longer) = (Vec::new(), Vec::new());
        move |point| {
            terms.clear();
            terms.push((0, 1.0));
            for ((axis, &x), &order) in self.axes.iter().zip(point).zip(orders) {
                let (first, basis) = axis.basis(x, order);
                longer.clear();
                for &(index, factor) in &terms {
                    let term = |i| (index + (first + i) * axis.stride, factor * basis[i]);
                    longer.extend((0..=axis.degree).map(term));
                }
                std::mem::swap(&mut terms, &mut longer);
            }
            let product = |&(index, factor): &(usize, f64)| factor * self.coefficients[index];
            terms.iter().map(product).sum()
        }
    }
}

impl Axis {
    fn new(nodes: &[f64], method: Interpolation, stride: usize) -> Self {
        let last = nodes.len() - 1;
        let degree = last.min(match method {
            Interpolation::Nearest => 0,
            Interpolation::Linear => 1,
            Interpolation::Cubic => 3,
        });
        let mut knots = vec![nodes[0]; degree + 1];
        match degree {
            0 => knots.extend(nodes.windows(2).map(|pair| pair[0].midpoint(pair[1]))),
            _ => knots.extend(&nodes[degree.div_ceil(2)..][..last - degree]),
        }
        knots.extend(vec![nodes[last]; degree + 1]);
        Self {
            degree,
            knots,
            stride,
        }
    }

    /// The first B-spline that is not zero at `x`, and the derivatives there of it and the next.
    fn basis(&self, x: f64, order: usize) -> (usize, [f64; ORDER]) {
        let Self { degree, knots, .. } = self;
        let inner = &knots[degree + 1..knots.len() - degree - 1];
        let first = inner.partition_point(|&knot| knot <= x);
        let span = first + degree;
        let mut basis = [0.0; ORDER];
        basis[0] = f64::from(order <= *degree);
        // De Boor's recurrence, whose last `order` steps take the derivative.
        for k in 1..=*degree {
            let mut carried = 0.0;
            for i in 0..k {
                let (lo, hi) = (knots[span + 1 + i - k], knots[span + 1 + i]);
                let share = basis[i] / (hi - lo);
                let (falling, rising) = match k + order > *degree {
                    true => (-(k as f64), k as f64),
                    false => (hi - x, x - lo),
                };
                basis[i] = carried + falling * share;
                carried = rising * share;
            }
            basis[k] = carried;
        }
        (first, basis)
    }

    /// Turns values into coefficients along this axis. The banded matrix of the B-splines at the
    /// nodes is totally positive, so elimination needs no pivoting and stays inside each row's span.
    fn solve(&self, nodes: &[f64], values: &mut [f64]) {
        let (width, stride) = (self.degree + 1, self.stride);
        let mut rows: Vec<_> = nodes.iter().map(|&x| self.basis(x, 0)).collect();
        for i in 0..rows.len() {
            let (first, mut row) = rows[i];
            for (j, &(start, above)) in rows.iter().enumerate().take(i).skip(first) {
                let factor = row[j - first] / above[j - start];
                row[j - first] = factor;
                for column in j + 1..start + width {
                    row[column - first] -= factor * above[column - start];
                }
            }
            rows[i].1 = row;
        }
        for block in values.chunks_mut(nodes.len() * stride) {
            for lane in 0..stride {
                let at = |i: usize| lane + i * stride;
                for (i, &(first, row)) in rows.iter().enumerate() {
                    for j in first..i {
                        block[at(i)] -= row[j - first] * block[at(j)];
                    }
                }
                for (i, &(first, row)) in rows.iter().enumerate().rev() {
                    for j in i + 1..first + width {
                        block[at(i)] -= row[j - first] * block[at(j)];
                    }
                    block[at(i)] /= row[i - first];
                }
            }
        }
    }
}
