//! A polyharmonic spline through a few points near the origin: `Σ wᵢ |x − xᵢ|^p` and a polynomial.

use super::MAX_ARGUMENTS;
use super::neighbours::squared_distance;
use super::series::{Series, falling};

/// The least part of a monomial's values that the lower ones must leave unexplained. Points on a
/// line or on two planes cannot tell all monomials apart.
const INDEPENDENT: f64 = 1e-3;

/// What all the patches of a table are made of.
pub struct Basis {
    /// The odd power p.
    pub power: usize,
    /// The powers of the coordinates in each monomial, by rising degree.
    pub monomials: Vec<Vec<usize>>,
}

pub struct Patch {
    /// Point after point.
    nodes: Vec<f64>,
    weights: Vec<f64>,
    /// The index and the coefficient of each monomial.
    polynomial: Vec<(usize, f64)>,
}

impl Basis {
    /// The k-th derivative of `s^(p/2)`. Where it is infinite, at a node, it counts as 0.
    fn kernel(&self, s: f64, k: usize) -> f64 {
        if s == 0.0 {
            return 0.0;
        }
        let whole = (self.power / 2) as i32 - k as i32;
        falling(self.power as f64 / 2.0, k) * s.powi(whole) * s.sqrt()
    }

    pub fn fit(&self, nodes: Vec<f64>, values: &[f64]) -> Patch {
        let count = values.len();
        let points: Vec<&[f64]> = nodes.chunks(nodes.len() / count).collect();
        let columns = self.independent(&points);
        let size = count + columns.len();
        let entry = |i: usize, j: usize| match (i.min(j), i.max(j)) {
            _ if j == size => values.get(i).copied().unwrap_or(0.0),
            (i, j) if j < count => self.kernel(squared_distance(points[i], points[j]), 0),
            (i, j) if i < count => columns[j - count].1[i],
            _ => 0.0,
        };
        let row = |i| (0..=size).map(|j| entry(i, j)).collect();
        let mut weights = solve((0..size).map(row).collect());
        let monomials = columns.iter().map(|column| column.0);
        Patch {
            polynomial: monomials.zip(weights.split_off(count)).collect(),
            weights,
            nodes,
        }
    }

    /// The number of directions in which the nodes spread.
    pub fn slopes(&self, nodes: &[f64]) -> usize {
        let dimension = self.monomials[0].len();
        let kept = self.independent(&nodes.chunks(dimension).collect::<Vec<_>>());
        let is_linear = |column: &&(usize, _)| (1..=dimension).contains(&column.0);
        kept.iter().filter(is_linear).count()
    }

    /// The monomials that the points determine, each with its values there, by Gram-Schmidt.
    fn independent(&self, points: &[&[f64]]) -> Vec<(usize, Vec<f64>)> {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let (mut kept, mut orthogonal) = (Vec::new(), Vec::<Vec<f64>>::new());
        for (index, powers) in self.monomials.iter().enumerate() {
            let at = |x: &&[f64]| {
                x.iter()
                    .zip(powers)
                    .map(|(x, &n)| x.powi(n as i32))
                    .product()
            };
            let column: Vec<f64> = points.iter().map(at).collect();
            let mut rest = column.clone();
            for unit in &orthogonal {
                let share = dot(&rest, unit);
                rest.iter_mut().zip(unit).for_each(|(r, u)| *r -= share * u);
            }
            let length = dot(&rest, &rest).sqrt();
            if length > INDEPENDENT {
                orthogonal.push(rest.iter().map(|r| r / length).collect());
                kept.push((index, column));
            }
        }
        kept
    }
}

impl Patch {
    /// Adds its series at `x` to `sum`.
    pub fn expand(&self, basis: &Basis, series: &Series, x: &[f64], sum: &mut [f64]) {
        let offset = &mut [0.0; MAX_ARGUMENTS][..x.len()];
        for (node, weight) in self.nodes.chunks(x.len()).zip(&self.weights) {
            (0..x.len()).for_each(|axis| offset[axis] = x[axis] - node[axis]);
            let s = squared_distance(x, node);
            series.add_radial(sum, offset, |k| weight * basis.kernel(s, k));
        }
        for &(monomial, coefficient) in &self.polynomial {
            series.add_monomial(sum, coefficient, x, &basis.monomials[monomial]);
        }
    }
}

/// Gaussian elimination of rows that end in their right-hand side. An unknown without a pivot, as
/// when two nodes differ only by rounding, is 0.
fn solve(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    const LEAST_PIVOT: f64 = 1e-15;
    let size = rows.len();
    for k in 0..size {
        let pivot = (k..size).max_by(|&a, &b| rows[a][k].abs().total_cmp(&rows[b][k].abs()));
        rows.swap(k, pivot.unwrap_or(k));
        let (done, below) = rows.split_at_mut(k + 1);
        let top = &done[k][k..];
        for row in below.iter_mut().filter(|_| top[0].abs() > LEAST_PIVOT) {
            let factor = row[k] / top[0];
            (row[k..].iter_mut().zip(top)).for_each(|(entry, top)| *entry -= factor * top);
        }
    }
    let mut solution = vec![0.0; size];
    for (k, row) in rows.iter().enumerate().rev() {
        let known: f64 = (k + 1..size).map(|j| row[j] * solution[j]).sum();
        if row[k].abs() > LEAST_PIVOT {
            solution[k] = (row[size] - known) / row[k];
        }
    }
    solution
}
