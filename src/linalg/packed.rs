//! A symmetric matrix too large for the caches, and the arithmetic on slices that goes with it.

use rayon::prelude::*;

use crate::diagnostic::{Diagnostic, Result};

/// The rows are cut into bands of at least this many entries,
const BAND_ENTRIES: usize = 1 << 16;
/// and at most about this many bands. The cuts fix the order of every sum, whatever the threads do.
const BANDS: usize = 32;

/// The inner product, in lanes that the compiler can vectorise.
pub fn inner(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b[..a.len()].as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
    lanes.into_iter().chain(rest).sum()
}

/// `sum += factor · x`, as far as the shorter goes.
pub fn add_scaled(sum: &mut [f64], factor: f64, x: &[f64]) {
    sum.iter_mut()
        .zip(x)
        .for_each(|(sum, x)| *sum += factor * x);
}

/// The change `M ← scale · M + V C Vᵀ`, where `V` has two columns and `C` is symmetric.
pub struct RankTwo {
    pub scale: f64,
    pub vectors: [Vec<f64>; 2],
    /// `C₀₀`, `C₀₁` and `C₁₁`.
    pub coefficients: [f64; 3],
}

impl RankTwo {
    pub fn scaling(scale: f64, size: usize) -> Self {
        Self {
            scale,
            vectors: [vec![0.0; size], vec![0.0; size]],
            coefficients: [0.0; 3],
        }
    }

    fn mix(&self, [p, q]: [f64; 2]) -> [f64; 2] {
        let [first, cross, second] = self.coefficients;
        [first * p + cross * q, cross * p + second * q]
    }

    /// Turns the product `M x` into that of the changed matrix.
    pub fn amend(&self, product: &mut [f64], x: &[f64]) {
        product.iter_mut().for_each(|entry| *entry *= self.scale);
        let shares = self.mix(self.vectors.each_ref().map(|vector| inner(vector, x)));
        for (share, vector) in shares.into_iter().zip(&self.vectors) {
            add_scaled(product, share, vector);
        }
    }
}

pub struct Packed {
    size: usize,
    /// The lower triangle, row by row.
    pub entries: Vec<f64>,
}

impl Packed {
    pub fn zeros(size: usize) -> Result<Self> {
        let (mut entries, count) = (Vec::new(), size.saturating_mul(size + 1) / 2);
        entries.try_reserve_exact(count).map_err(|_| {
            let message = format!("there is no memory for a {size} × {size} matrix");
            Diagnostic::error("memory", message).help("lower `width` or `depth`")
        })?;
        entries.resize(count, 0.0);
        Ok(Self { size, entries })
    }

    pub fn set_identity(&mut self) {
        self.entries.fill(0.0);
        (0..self.size).for_each(|row| self.entries[row * (row + 3) / 2] = 1.0);
    }

    /// Makes the change and multiplies the result by two vectors, in one pass over memory.
    pub fn change_and_multiply(&mut self, change: &RankTwo, xs: [&[f64]; 2]) -> [Vec<f64>; 2] {
        let least = BAND_ENTRIES.max(self.entries.len() / BANDS);
        let (mut bands, mut rest) = (Vec::new(), &mut self.entries[..]);
        let (mut first, mut count) = (0, 0);
        for end in 1..=self.size {
            count += end;
            if count >= least || end == self.size {
                let band;
                (band, rest) = rest.split_at_mut(count);
                bands.push((first..end, band));
                (first, count) = (end, 0);
            }
        }
        let (scale, [u, v]) = (change.scale, &change.vectors);
        let of_band = |(rows, mut rest): (std::ops::Range<usize>, &mut [f64])| {
            let mut products = [vec![0.0; rows.end], vec![0.0; rows.end]];
            for i in rows {
                let row;
                (row, rest) = rest.split_at_mut(i + 1);
                let [p, q] = change.mix([u[i], v[i]]);
                for ((entry, u), v) in row.iter_mut().zip(u).zip(v) {
                    *entry = scale * *entry + (p * u + q * v);
                }
                for (product, x) in products.iter_mut().zip(xs) {
                    product[i] += inner(row, x);
                    add_scaled(product, x[i], &row[..i]);
                }
            }
            products
        };
        let parts: Vec<[Vec<f64>; 2]> = bands.into_par_iter().map(of_band).collect();
        [0, 1].map(|which| {
            let mut sum = vec![0.0; self.size];
            for part in &parts {
                add_scaled(&mut sum, 1.0, &part[which]);
            }
            sum
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn bands_give_the_whole_product_with_any_number_of_threads() {
        const SIZE: usize = 701;
        let mut random = Random::new(1);
        let [u, v, x, y] = [(); 4].map(|_| (0..SIZE).map(|_| random.normal()).collect::<Vec<_>>());
        let change = RankTwo {
            scale: 0.5,
            vectors: [u.clone(), v.clone()],
            coefficients: [2.0, -1.0, 3.0],
        };
        let [alone, shared] = [1, 3].map(|threads| {
            let mut matrix = Packed::zeros(SIZE).unwrap();
            matrix.set_identity();
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            let pass = || matrix.change_and_multiply(&change, [&x, &y]);
            pool.build().unwrap().install(pass)
        });
        assert_eq!(alone, shared);
        for (found, x) in alone.iter().zip([&x, &y]) {
            let mut amended = x.clone();
            change.amend(&mut amended, x);
            for i in 0..SIZE {
                let entry = |j: usize| (2.0 * u[i] - v[i]) * u[j] + (3.0 * v[i] - u[i]) * v[j];
                let expected = 0.5 * x[i] + (0..SIZE).map(|j| entry(j) * x[j]).sum::<f64>();
                assert!((found[i] - expected).abs() < 1e-10);
                assert!((amended[i] - expected).abs() < 1e-10);
            }
        }
    }
}
