//! The misfits' Jacobian in the unknowns with the fields eliminated, as `U·S·Vᵀ·lengths`.

use faer::{Col, ColRef, Mat};

use super::readings::square;
use crate::plan::tuning::fit::PART_OF_FREE;

pub struct Reduced {
    /// The unknowns that the data press against a bound. Their columns are 0.
    pub held: Vec<usize>,
    lengths: Vec<f64>,
    /// The singular values that stand out from the Jacobian's own error.
    pub values: Vec<f64>,
    v: Mat<f64>,
    /// `Uᵀ · misfits`
    projected: Col<f64>,
    /// How many numbers the rows with noise have fixed.
    pub fitted: f64,
}

impl Reduced {
    /// `free` is the share of the largest singular value below which a combination is free.
    pub fn new(
        columns: &[Vec<f64>],
        mut misfits: Vec<f64>,
        is_noisy: &[bool],
        held: Vec<usize>,
        free: f64,
    ) -> Option<Self> {
        let lengths = Vec::from_iter(columns.iter().map(|it| {
            Some(square(it).sqrt())
                .filter(|it| it.is_normal())
                .unwrap_or(1.0)
        }));
        misfits.resize(misfits.len().max(columns.len()), 0.0);
        let entry = |row: usize, k: usize| {
            columns[k]
                .get(row)
                .filter(|_| !held.contains(&k))
                .map_or(0.0, |it| it / lengths[k])
        };
        let matrix = Mat::from_fn(misfits.len(), columns.len(), entry);
        let svd = matrix.is_all_finite().then(|| matrix.thin_svd().ok())??;
        let all = svd.S().column_vector();
        let values = Vec::from_iter(all.iter().copied().take_while(|&it| it > free * all[0]));
        let noisy = (0..is_noisy.len()).filter(|&row| is_noisy[row]);
        Some(Self {
            fitted: noisy
                .map(|row| svd.U().get(row, ..values.len()).squared_norm_l2())
                .sum(),
            projected: svd.U().transpose() * ColRef::from_slice(&misfits),
            v: svd.V().to_owned(),
            values,
            held,
            lengths,
        })
    }

    /// What a full step would take off the sum of squares.
    pub fn gain(&self) -> f64 {
        (0..self.values.len())
            .map(|k| self.projected[k].powi(2))
            .sum()
    }

    fn combined(&self, along: impl Fn(usize) -> f64) -> Vec<f64> {
        let of = |(unknown, length): (usize, &f64)| {
            (0..self.values.len())
                .map(|k| along(k) * self.v[(unknown, k)])
                .sum::<f64>()
                / length
        };
        self.lengths.iter().enumerate().map(of).collect()
    }

    /// Levenberg and Marquardt's, in the unknowns' weights.
    pub fn step(&self, damping: f64) -> Vec<f64> {
        self.combined(|k| -self.projected[k] * self.values[k] / (self.values[k].powi(2) + damping))
    }

    /// Independent changes of the unknowns' weights, each of one standard deviation.
    pub fn deviations(&self) -> Vec<Vec<f64>> {
        let deviation = |own: usize| {
            self.combined(|k| {
                if k == own {
                    self.values[k].recip()
                } else {
                    0.0
                }
            })
        };
        (0..self.values.len()).map(deviation).collect()
    }

    pub fn is_free(&self, unknown: usize) -> bool {
        !self.held.contains(&unknown)
            && (self.values.len()..self.lengths.len())
                .any(|k| self.v[(unknown, k)].abs() > PART_OF_FREE)
    }
}
