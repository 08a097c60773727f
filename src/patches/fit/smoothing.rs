//! How smooth an unknown function is taken to be: the Matérn spectrum under which the data are most
//! likely (MacKay's evidence, 1992), by the linearised problem.

use faer::{Col, Mat};

use crate::linalg::lanes::add_scaled;
use crate::plan::tuning::fit::*;
use crate::problem::Unknown;

/// For each unknown, the mean and the deviation of its value before the data.
pub type Priors = Vec<Option<(f64, f64)>>;

pub fn first_priors(unknowns: &[Unknown]) -> Priors {
    let of = |unknown: &Unknown| match unknown.wave {
        Some(wave) if wave.frequency == 0.0 => Some((0.0, MEAN_DEVIATION)),
        Some(_) => unknown.scale.map(|it| (0.0, it)),
        None => unknown.prior,
    };
    unknowns.iter().map(of).collect()
}

/// The data as one function's waves see them once all other unknowns have done their best: `right = matrix · waves + noise`.
struct Evidence {
    matrix: Mat<f64>,
    right: Col<f64>,
}

impl Evidence {
    /// −2 log of it, as a function of a factor on these deviations of the waves.
    fn along(&self, deviations: &[f64]) -> Option<impl Fn(f64) -> f64 + use<>> {
        let (rows, columns) = self.matrix.shape();
        let svd = Mat::from_fn(rows, columns, |row, k| {
            self.matrix[(row, k)] * deviations[k]
        })
        .thin_svd()
        .ok()?;
        let (values, parts) = (
            svd.S().column_vector().to_owned(),
            svd.U().transpose() * &self.right,
        );
        Some(move |size: f64| {
            let variances = values.iter().map(|value| 1.0 + (size * value).powi(2));
            variances
                .zip(parts.iter())
                .map(|(variance, part)| variance.ln() + part * part / variance)
                .sum()
        })
    }

    /// Better deviations than these, if there are any.
    fn improve(&self, waves: &[&Unknown], now: &[f64]) -> Option<Vec<f64>> {
        let sizes = Vec::from_iter(
            std::iter::successors(Some(SIZES[0]), |it| Some(it * SIZE_STEP))
                .take_while(|&it| it < SIZES[1]),
        );
        let mut best = (self.along(now)?(1.0) - STANDS, None);
        for (bend, smoothness) in BENDS
            .into_iter()
            .flat_map(|bend| SMOOTHNESS.map(|it| (bend, it)))
        {
            let each = waves.iter().filter_map(|it| it.wave);
            let shape = Vec::from_iter(each.map(|it| {
                (1.0 + (it.frequency / bend).powi(2) / (2.0 * smoothness))
                    .powf(-smoothness / 2.0 - it.arguments as f64 / 4.0)
            }));
            let (length, cost) = (super::readings::square(&shape).sqrt(), self.along(&shape)?);
            let costs = Vec::from_iter(sizes.iter().map(|size| cost(size / length)));
            let least = (0..costs.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b]))?;
            let size = sizes[(least..costs.len())
                .take_while(|&it| costs[it] <= costs[least] + CAUTION)
                .last()?];
            if costs[least] < best.0 {
                best = (
                    costs[least],
                    Some(Vec::from_iter(
                        shape
                            .iter()
                            .map(|it| (it * size / length).max(SIZES[0].powi(2))),
                    )),
                );
            }
        }
        best.1
    }
}

/// `columns` are the slopes of the weighted `misfits` in the unknowns' `values`.
pub fn choose(
    priors: &mut Priors,
    unknowns: &[Unknown],
    values: &[f64],
    columns: &[Vec<f64>],
    misfits: &[f64],
) {
    let is_of = |first: usize, index: usize| {
        index != first && unknowns[index].wave.is_some_and(|it| it.first == first)
    };
    for first in
        (0..unknowns.len()).filter(|&it| unknowns[it].wave.is_some_and(|wave| wave.first == it))
    {
        let (own, others): (Vec<usize>, Vec<usize>) =
            (0..unknowns.len()).partition(|&it| is_of(first, it));
        let mut right = Vec::from_iter(misfits.iter().map(|it| -it));
        own.iter()
            .for_each(|&it| add_scaled(&mut right, values[it], &columns[it]));
        let (order, count) = ([&others[..], &own].concat(), unknowns.len());
        let entry = |row: usize, k: usize| match (row.checked_sub(right.len()), order.get(k)) {
            (None, own) => own.map_or(right[row], |&it| columns[it][row]),
            (Some(row), own) => match others.get(row).and_then(|&it| Some((it, priors[it]?))) {
                Some((it, (mean, deviation))) => {
                    own.map_or(mean - values[it], |&own| f64::from(own == it)) / deviation
                }
                None => 0.0,
            },
        };
        let all = Mat::from_fn(right.len() + count + 1, count + 1, entry);
        if !all.is_all_finite() {
            continue;
        }
        let (factors, rows) = (all.qr(), others.len()..count);
        let evidence = Evidence {
            matrix: factors.thin_R().get(rows.clone(), rows.clone()).to_owned(),
            right: factors.thin_R().get(rows, count).to_owned(),
        };
        let now = Vec::from_iter(
            own.iter()
                .map(|&it| priors[it].map_or(1.0, |prior| prior.1)),
        );
        let better = evidence.improve(&Vec::from_iter(own.iter().map(|&it| &unknowns[it])), &now);
        own.iter()
            .zip(better.unwrap_or(now))
            .for_each(|(&it, deviation)| priors[it] = Some((0.0, deviation)));
    }
}
