//! The observations of a fit, by quantity: their misfits, and the levels of their noise.

use crate::diagnostic::Result;
use crate::engine::Pointwise;
use crate::geometry::Points;
use crate::patches::Setup;
use crate::patches::system::System;
use crate::plan::tuning::fit::*;
use crate::problem::{Support, Term};

/// One quantity of one `observe`.
pub struct Series {
    pub term: usize,
    pub residual: usize,
    /// The first series of the same quantity, whose level this one shares.
    pub leader: usize,
    /// Whether its misfits are divided by a stated `sigma`.
    pub has_sigma: bool,
    /// Whether it is a condition, and not a file's.
    pub is_exact: bool,
    pub count: usize,
    pub spread: f64,
}

pub struct Readings(pub Vec<Series>);

/// For each series, a number at each of its points. It is 0 where the file has none.
pub type Misfits = Vec<Vec<f64>>;

/// Those at which a term's misfits are taken.
pub fn points(term: &Term) -> Result<Points> {
    term.fixed_sample(term.listed().unwrap_or(EXACT_POINTS))
}

pub fn square(values: &[f64]) -> f64 {
    values.iter().map(|it| it * it).sum()
}

impl Readings {
    pub fn new(setup: &Setup) -> Self {
        let (terms, mut all) = (&setup.problem.terms, Vec::<Series>::new());
        for (index, term) in terms
            .iter()
            .enumerate()
            .filter(|it| !it.1.observed.is_empty() && setup.forms[it.0].weight > 0.0)
        {
            let list = match &term.support {
                Support::Listed(list) if list.coordinates.len() > setup.dimension => list,
                _ => {
                    let (leader, count) = (all.len(), term.listed().unwrap_or(EXACT_POINTS));
                    let spread = setup.fit.as_ref().map_or(1.0, |it| it[index]);
                    let series = |residual| Series {
                        term: index,
                        residual,
                        leader,
                        has_sigma: false,
                        is_exact: true,
                        count,
                        spread,
                    };
                    all.extend((0..term.residuals.len()).map(series));
                    continue;
                }
            };
            let (pairs, sigmas) = list.coordinates[setup.dimension..].as_chunks::<2>();
            for (residual, [values, given]) in pairs.iter().enumerate() {
                let rows = Vec::from_iter((0..list.count).filter(|&row| given[row] > 0.0));
                let mean = rows.iter().map(|&row| values[row]).sum::<f64>() / rows.len() as f64;
                let about = |centre: f64| {
                    let each = rows.iter().map(|&row| {
                        (values[row] - centre) / sigmas.first().map_or(1.0, |it| it[row])
                    });
                    (square(&Vec::from_iter(each)) / rows.len() as f64).sqrt()
                };
                let spread = [about(mean), about(0.0)]
                    .into_iter()
                    .find(|it| it.is_normal())
                    .unwrap_or(1.0);
                let is_same = |other: &Series| {
                    terms[other.term].residuals[other.residual] == term.residuals[residual]
                };
                let leader = all.iter().position(is_same).unwrap_or(all.len());
                all.push(Series {
                    term: index,
                    residual,
                    leader,
                    has_sigma: !sigmas.is_empty(),
                    is_exact: false,
                    count: rows.len(),
                    spread,
                });
            }
        }
        Self(all)
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|it| it.count).sum()
    }

    /// The readings that have noise.
    pub fn noisy(&self) -> usize {
        self.0
            .iter()
            .filter(|it| !it.is_exact)
            .map(|it| it.count)
            .sum()
    }

    /// Evaluates the observations' terms alone.
    pub fn misfits(
        &self,
        setup: &Setup,
        system: &System,
        weights: &[f64],
        engine: &mut Pointwise,
    ) -> Result<Misfits> {
        let mut misfits = Vec::new();
        for run in self.0.chunk_by(|a, b| a.term == b.term) {
            let (batch, kernel) = (
                &system.batches[run[0].term],
                &setup.forms[run[0].term].kernel,
            );
            let values = batch.evaluate(kernel, &system.space.patches, (weights, &[]), engine)?;
            misfits.extend(
                run.iter()
                    .map(|it| values.row(it.residual, &(0..batch.count)).to_vec()),
            );
        }
        Ok(misfits)
    }

    /// The levels before anything is known of the noise: a stated one, or else the data's spread.
    pub fn first_levels(&self) -> Vec<f64> {
        let has_all = self.0.iter().all(|it| it.has_sigma);
        self.0
            .iter()
            .map(|it| {
                if has_all {
                    1.0
                } else {
                    self.0[it.leader].spread
                }
            })
            .collect()
    }

    /// The misfit as a share of the data's spread.
    pub fn share(&self, misfits: &Misfits) -> f64 {
        let each = self
            .0
            .iter()
            .zip(misfits)
            .map(|(series, own)| square(own) / series.spread.powi(2));
        (each.sum::<f64>() / self.count() as f64).sqrt()
    }

    /// The levels that make these misfits most likely, corrected for the numbers that have been `fitted`.
    pub fn levels(&self, misfits: &Misfits, fitted: f64) -> Vec<f64> {
        let correction = (self.noisy() as f64 / (self.noisy() as f64 - fitted).max(1.0)).max(1.0);
        let level = |series: &Series| {
            let alike = self
                .0
                .iter()
                .zip(misfits)
                .filter(|it| it.0.leader == series.leader);
            let (count, sum) = alike.fold((0, 0.0), |(count, sum), (it, own)| {
                (count + it.count, sum + square(own))
            });
            let spread = self.0[series.leader].spread;
            let own = if count as f64 >= fitted + SPARE_READINGS || series.is_exact {
                (sum / count as f64).sqrt()
            } else {
                spread * self.share(misfits)
            };
            if series.has_sigma {
                1.0
            } else {
                (own * correction.sqrt()).max(LEAST_NOISE * spread)
            }
        };
        self.0.iter().map(level).collect()
    }

    /// Whether neighbouring misfits go together as noise would not.
    pub fn has_pattern(&self, index: usize, misfits: &[f64]) -> bool {
        let (series, given) = (
            &self.0[index],
            Vec::from_iter(misfits.iter().copied().filter(|&it| it != 0.0)),
        );
        let correlation =
            given.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>() / square(&given);
        let is_seen = !series.is_exact
            && square(&given) > (GOOD * series.spread).powi(2) * series.count as f64;
        is_seen
            && correlation > LEAST_PATTERN.max(PATTERN_DEVIATIONS / (series.count as f64).sqrt())
    }
}
