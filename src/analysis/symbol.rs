//! The algebra of symbols: ranks, the degree of a determinant, and the growth of short waves.

use std::collections::BTreeMap;

use faer::{Mat, c64};

/// A sum is 0 if it is below this share of the sizes of its summands.
pub const CANCELLED: f64 = 1e-9;

/// Rows and columns may have any units.
pub fn rank(mut matrix: Vec<Vec<f64>>) -> usize {
    let columns = matrix.first().map_or(0, Vec::len);
    let mut rank = 0;
    while let Some(pivots) = matrix.pop() {
        let largest = (0..columns).max_by(|&a, &b| pivots[a].abs().total_cmp(&pivots[b].abs()));
        let Some(column) = largest.filter(|&column| pivots[column] != 0.0) else {
            continue;
        };
        rank += 1;
        for row in &mut matrix {
            let factor = row[column] / pivots[column];
            for (entry, pivot) in row.iter_mut().zip(&pivots) {
                let rest = *entry - factor * pivot;
                *entry = if rest.abs() <= CANCELLED * entry.abs() {
                    0.0
                } else {
                    rest
                };
            }
        }
    }
    rank
}

/// The degree of a determinant, from the degree and leading coefficient of each entry that is not
/// 0. It is the heaviest matching of rows to columns, less 2 for each rank lost at that degree.
pub fn degree(entries: &[Vec<Option<(usize, f64)>>]) -> Option<usize> {
    const ABSENT: i64 = 1 << 20;
    let n = entries.len();
    let cost =
        |row: usize, column: usize| entries[row][column].map_or(ABSENT, |entry| -(entry.0 as i64));
    // The Hungarian method. Column `n` holds the row that is being placed.
    let (mut of_row, mut of_column, mut owner) = (vec![0; n], vec![0; n + 1], vec![None; n + 1]);
    for row in 0..n {
        owner[n] = Some(row);
        let (mut slack, mut from, mut seen) = (vec![i64::MAX; n], vec![n; n], vec![false; n + 1]);
        let mut at = n;
        while let Some(row) = owner[at] {
            seen[at] = true;
            for column in (0..n).filter(|&column| !seen[column]) {
                let reduced = cost(row, column) - of_row[row] - of_column[column];
                if reduced < slack[column] {
                    (slack[column], from[column]) = (reduced, at);
                }
            }
            at = (0..n)
                .filter(|&column| !seen[column])
                .min_by_key(|&column| slack[column])?;
            let step = slack[at];
            for column in 0..=n {
                match owner[column].filter(|_| seen[column]) {
                    Some(row) => {
                        of_row[row] += step;
                        of_column[column] -= step;
                    }
                    None => slack[column] -= step,
                }
            }
        }
        while at != n {
            owner[at] = owner[from[at]];
            at = from[at];
        }
    }
    let total: i64 = (0..n)
        .filter_map(|column| Some(cost(owner[column]?, column)))
        .sum();
    let leading = |row: usize, column: usize| {
        let is_tight = cost(row, column) == of_row[row] + of_column[column];
        entries[row][column]
            .filter(|_| is_tight)
            .map_or(0.0, |entry| entry.1)
    };
    let leading = (0..n).map(|row| (0..n).map(|column| leading(row, column)).collect());
    let lost = n - rank(leading.collect());
    Some(usize::try_from(-total).ok()?.saturating_sub(2 * lost))
}

/// A real polynomial in `s`, for ∂/∂t, and `z = ik`, for the derivative along one direction. By
/// their powers, it holds each coefficient and the size of what was summed into it.
#[derive(Clone, Default)]
pub struct Polynomial(BTreeMap<(usize, usize), (f64, f64)>);

impl Polynomial {
    pub fn add(&mut self, powers: (usize, usize), value: f64) {
        self.accumulate(powers, value, value.abs());
    }

    fn accumulate(&mut self, powers: (usize, usize), value: f64, size: f64) {
        let sum = self.0.entry(powers).or_default();
        *sum = (sum.0 + value, sum.1 + size);
    }

    fn add_product(&mut self, sign: f64, a: &Self, b: &Self) {
        for (p, x) in &a.0 {
            for (q, y) in &b.0 {
                self.accumulate((p.0 + q.0, p.1 + q.1), sign * x.0 * y.0, x.1 * y.1);
            }
        }
    }

    fn terms(&self) -> impl DoubleEndedIterator<Item = ((usize, usize), f64)> {
        let left = self
            .0
            .iter()
            .filter(|(_, sum)| sum.0.abs() > CANCELLED * sum.1);
        left.map(|(&powers, sum)| (powers, sum.0))
    }

    /// By minors, so for small matrices only.
    pub fn determinant(matrix: &[Vec<Self>]) -> Self {
        let mut minors = vec![Self::default(); 1 << matrix.len()];
        minors[0].add((0, 0), 1.0);
        for columns in 1..minors.len() {
            let (row, mut minor) = (&matrix[columns.count_ones() as usize - 1], Self::default());
            let mut sign = 1.0;
            for column in (0..matrix.len())
                .rev()
                .filter(|column| columns >> column & 1 == 1)
            {
                minor.add_product(sign, &row[column], &minors[columns ^ 1 << column]);
                sign = -sign;
            }
            minors[columns] = minor;
        }
        minors.pop().unwrap_or_default()
    }

    pub fn is_finite(&self) -> bool {
        self.0.values().all(|sum| sum.1.is_finite())
    }

    /// The power p ≥ 1 of the wavenumber if a root has Re s ~ kᵖ. Each edge of the Newton polygon
    /// gives the roots of one power.
    pub fn growth(&self) -> Option<f64> {
        let leading: BTreeMap<usize, (usize, f64)> = self
            .terms()
            .map(|((s, z), value)| (s, (z, value)))
            .collect();
        let mut top = *leading.keys().next_back()?;
        loop {
            let (z, first) = leading[&top];
            let slope = |s: usize| (leading[&s].0 as f64 - z as f64) / (top - s) as f64;
            let lower = leading.range(..top).map(|(&s, _)| s);
            let power = lower
                .clone()
                .map(slope)
                .reduce(f64::max)
                .filter(|&power| power >= 1.0)?;
            let edge: Vec<usize> = lower.filter(|&s| slope(s) == power).collect();
            let order = top - edge[0];
            // The unit of time that makes the product of the roots 1.
            let unit = (leading[&edge[0]].1 / first).abs().powf(1.0 / order as f64);
            let mut companion = Mat::from_fn(order, order, |i, j| c64::from(f64::from(i == j + 1)));
            for &s in &edge {
                let (own, value) = leading[&s];
                let size = -value / first / unit.powi((top - s) as i32);
                companion[(0, top - s - 1)] = c64::new(0.0, 1.0).powi((own - z) as i32) * size;
            }
            if !companion.is_all_finite() {
                return None;
            }
            // A root of multiplicity m has only the m-th root of the precision.
            let noise = 10.0 * 1e-14_f64.powf(1.0 / order as f64);
            let roots = companion.eigenvalues().ok()?;
            let largest = roots.iter().map(|root| root.norm()).fold(0.0, f64::max);
            if roots
                .iter()
                .any(|root| root.re > noise * root.norm() + 1e-12 * largest)
            {
                return Some(power);
            }
            top = edge[0];
        }
    }

    /// The same for a polynomial `a s + b`, even where dispersion is of a higher order.
    pub fn hidden_growth(&self) -> Option<f64> {
        let ((1, top), _) = self.terms().next_back()? else {
            return None;
        };
        // Re s = −Re(b ā)/|a|²
        let mut real = Self::default();
        for ((_, p), a) in self.terms().filter(|term| term.0.0 == 1) {
            for ((_, q), b) in self
                .terms()
                .filter(|term| term.0.0 == 0 && term.0.1 % 2 == p % 2)
            {
                let sign = if p.abs_diff(q) % 4 == 0 { -1.0 } else { 1.0 };
                real.add((0, p + q), sign * a * b);
            }
        }
        let ((_, power), value) = real.terms().next_back()?;
        (value > 0.0 && power > 2 * top).then(|| (power - 2 * top) as f64)
    }
}

/// How many waves of `M u_t + A u_n = 0` run against `n`. None if `M` is singular.
pub fn incoming(mass: &[Vec<f64>], flux: &[Vec<f64>]) -> Option<usize> {
    use faer::linalg::solvers::Solve;
    let n = mass.len();
    if rank(mass.to_vec()) < n {
        return None;
    }
    let [mass, flux] = [mass, flux].map(|rows| Mat::from_fn(n, n, |i, j| rows[i][j]));
    let mut speeds = mass.partial_piv_lu().solve(flux);
    // Balancing takes out the fields' units.
    for i in (0..n).cycle().take(4 * n) {
        let others = (0..n).filter(|&j| j != i);
        let (row, column) = others.fold((0.0, 0.0), |sum: (f64, f64), j| {
            (sum.0 + speeds[(i, j)].abs(), sum.1 + speeds[(j, i)].abs())
        });
        let factor = (row / column).sqrt();
        for j in (0..n).filter(|&j| j != i && factor.is_normal()) {
            speeds[(i, j)] /= factor;
            speeds[(j, i)] *= factor;
        }
    }
    let speeds = speeds
        .is_all_finite()
        .then(|| speeds.eigenvalues().ok())??;
    let fastest = speeds.iter().map(|speed| speed.norm()).fold(0.0, f64::max);
    Some(
        speeds
            .iter()
            .filter(|speed| speed.re < -1e-4 * fastest)
            .count(),
    )
}
